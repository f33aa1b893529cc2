"""Case 55: a feature takes new categories for ever, as rare and old ones make way."""

import collections
import pickle

import numpy as np
import pandas as pd
import pytest

import river_extra_drift as red
from river_extra_drift import limits

from .helpers import CLASSIFIERS, assert_valid, every_classifier, snapshot, teach

FEW = 80  # more than a young self-tuning model has rows


@pytest.fixture
def few_categories(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CATEGORIES", FEW)


def shops(n_rows=900, seed=0):
    """Rows with an ID, a long tail of shops and gaps. A feature and a class come late."""
    rng, rows = np.random.default_rng(seed), []
    for i in range(n_rows):
        shop = int(rng.zipf(1.2))
        x = {"shop": f"s{shop}", "amount": rng.normal(shop % 2), "order": f"o{i}"}
        x |= {"till": f"t{rng.integers(200)}"} if i > 300 else {}
        x = {name: value for name, value in x.items() if rng.random() > 0.05}
        rows.append((x, "C" if i > 500 and i % 7 == 0 else "AB"[shop % 2]))
    return rows


def as_table(rows):
    return pd.DataFrame([x for x, _ in rows]), [y for _, y in rows]


def saved(model, path):
    red.save(model, path)
    return path.read_bytes()


@pytest.mark.parametrize("make", CLASSIFIERS)
def test_the_10001st_category_is_learnt(make):
    rng, model = np.random.default_rng(0), make()
    rare = [({"a": f"m{i}"}, "AB"[rng.integers(2)]) for i in range(10_000 - 2)]
    teach(model, [("good", "A"), ("bad", "B")] * 50).learn_many(*as_table(rare))
    assert len(model.features["a"]) == 10_000
    teach(model, [[("good", "A"), ("new", "B")][k] for k in rng.integers(2, size=300)])
    assert {"good", "bad", "new"} <= set(model.features["a"]) and len(model.features["a"]) == 7501
    assert [model.predict_one({"a": name}) for name in ("good", "new")] == ["A", "B"]


def test_the_categories_that_stay_are_those_of_a_slow_count(few_categories):
    model, uses, last = red.NaiveBayes(), collections.Counter(), {}
    for i, (x, y) in enumerate(shops(3000)):
        model.learn_one(x, y)
        if shop := x.get("shop"):
            if shop not in uses and len(uses) == FEW:
                kept = sorted(uses, key=lambda s: (uses[s], last[s]))[FEW // 4 :]
                uses = collections.Counter({s: uses[s] / 2 for s in kept})
            uses[shop], last[shop] = uses[shop] + 1, i
            assert set(model.features["shop"]) == set(uses)


def test_a_category_that_was_frequent_goes_in_the_end(few_categories):
    model = teach(red.NaiveBayes(), [("old", "A")] * 100 + [(f"a{i}", "A") for i in range(2 * FEW)])
    assert "old" in model.features["a"]
    n_bytes = model._n_bytes
    teach(model, [(f"b{i}", "A") for i in range(10 * FEW)])
    assert "old" not in model.features["a"] and model._n_bytes == n_bytes


@every_classifier
def test_rows_and_batches_agree_through_sweeps(make, few_categories, tmp_path):
    rows, by_row, whole, in_parts = shops(), make(), make(), make()
    answers = []
    for x, y in rows:
        answers.append([by_row.predict_proba_one(x).get(label, 0.0) for label in "ABC"])
        by_row.learn_one(dict(reversed(x.items())), y)
    replayed = red.progressive_predictions(whole, *as_table(rows), probabilities=True)
    assert (np.nan_to_num(replayed.to_numpy()) == answers).all()
    for start in range(0, len(rows), 70):
        in_parts.learn_many(*as_table(rows[start : start + 70]))
    assert len({saved(model, tmp_path / "m.json") for model in (by_row, whole, in_parts)}) == 1


@every_classifier
def test_copies_go_on_alike_after_sweeps(make, few_categories, tmp_path):
    rows, path = shops(), tmp_path / "m.json"
    model = teach(make(), rows[:610])
    assert len(model.features["order"]) < FEW
    red.save(model, path)
    twins = [model, red.load(path), pickle.loads(pickle.dumps(model))]
    assert twins[1].features == model.features
    assert len({saved(teach(twin, rows[610:]), path) for twin in twins}) == 1


@every_classifier
def test_a_refused_batch_sweeps_nothing(make, few_categories):
    model = teach(make(), shops(200))
    before, (X, y) = snapshot(model), as_table(shops(seed=1))
    X["shop"] = [*X["shop"][:-1], 3.5]
    with pytest.raises(TypeError, match="shop"):
        model.learn_many(X, y)
    assert snapshot(model) == before


@pytest.mark.parametrize("make", [red.NBCD, red.NaiveBayes, red.LVQ1, red.AdaptiveNBCD])
def test_what_made_way_is_missing_and_leaves_the_reports(make, few_categories):
    model = teach(make(), [({"id": f"o{i}", "b": i % 2}, "AB"[i % 2]) for i in range(FEW + 1)])
    kept = {f"o{i}" for i in range(FEW // 4, FEW + 1)}
    assert set(model.features["id"]) == kept
    assert model.predict_proba_one({"id": "o0", "b": 1}) == model.predict_proba_one({"b": 1})
    assert_valid(model.predict_proba_one({"id": f"o{FEW}"}))
    assert {trend.category for trend in model.drift_report().trends} == {None, *kept}
    assert "id = o1" in model.debug_one({"id": "o1", "b": 1})
    if make is red.LVQ1:
        assert set(model.prototypes["A"][0]["id"]) == kept


def test_a_newcomer_inherits_nothing_from_its_slot(few_categories):
    rows = [(f"o{i}", "A") for i in range(FEW)] + [("new", "B")] * 3
    model = teach(red.NaiveBayes(threshold=1e-9), rows)
    assert model.predict_proba_one({"a": "new"})["A"] < 1e-6


def test_the_model_hears_of_freed_slots_once_they_are_blank(few_categories):
    heard = []

    class Listener(red.LVQ1):
        def _forget_slots(self, slots):
            heard.append((slots.tolist(), np.isnan(self._state.prototypes[..., slots]).all()))
            super()._forget_slots(slots)

    teach(Listener(init="random"), [(f"o{i}", "A") for i in range(FEW + 1)])
    assert heard == [(list(range(FEW // 4)), True)]
