"""Sparse rows and text in the self-tuning models."""

import pickle

import numpy as np
import pandas as pd
import pytest
from river import feature_extraction, naive_bayes

import river_extra_drift as red
from river_extra_drift import limits

from .helpers import ADAPTIVE, snapshot

every_model = pytest.mark.parametrize("make", ADAPTIVE)


def messages(n_rows, seed=0, n_words=5000, has_clue=True):
    """Words by Zipf's law. Either one word gives the label, or each class has its own law."""
    rng = np.random.default_rng(seed)
    laws = np.exp(rng.normal(0, 0 if has_clue else 1, (2, n_words))) / np.arange(1, n_words + 1)
    laws = laws.cumsum(axis=1) / laws.sum(axis=1, keepdims=True)
    for y in rng.integers(2, size=n_rows).tolist():
        words = [f"w{i}" for i in np.searchsorted(laws[y], rng.random(rng.integers(3, 25)))]
        yield " ".join(words + ["prize"] * (y and has_clue)), y


def bags(n_rows, **options):
    words = feature_extraction.BagOfWords()
    return [(dict(words.transform_one(text)), y) for text, y in messages(n_rows, **options)]


def answers(model, rows):
    found = []
    for x, y in rows:
        found.append(model.predict_proba_one(x))
        model.learn_one(x, y)
    return found


def accuracy(model, rows):
    pairs = zip(answers(model, rows), rows, strict=True)
    return np.mean([answer.get(y, 0) > 0.5 for answer, (_, y) in pairs])


@every_model
@pytest.mark.parametrize("has_clue", [True, False])
def test_case_54_text_is_learnt_as_well_as_by_multinomial_bayes(make, has_clue):
    rows, model = list(messages(2000, has_clue=has_clue)), feature_extraction.BagOfWords() | make()
    theirs = accuracy(feature_extraction.BagOfWords() | naive_bayes.MultinomialNB(), rows)
    assert accuracy(model, rows) > theirs - 0.02
    assert len(model[-1].features) < 5 and model[-1]._n_bytes < 10e6


def test_a_text_model_never_meets_the_limit_on_features():
    model = red.AdaptiveNBCD()
    for i in range(3 * limits.MAX_FEATURES // 100):
        model.learn_one({f"{i} {j}": 1 for j in range(100)} | {f"clue {i % 5}": 1}, i % 5)
    assert [model.predict_one({f"clue {k}": 1}) for k in range(5)] == list(range(5))
    for i in range(100):  # a newcomer finds room in the full table
        model.learn_one({f"late {i % 5}": 1}, i % 5)
    assert [model.predict_one({f"late {k}": 1}) for k in range(5)] == list(range(5))


@every_model
def test_none_is_absent_and_the_order_of_keys_means_nothing(make):
    rows = bags(150)
    padded = [
        (
            {"w1": None, "never": np.nan}
            | ({"w99": 0, "no": False} if i > 64 else {})
            | dict(reversed(x.items())),
            y,
        )
        for i, (x, y) in enumerate(rows)
    ]
    assert answers(make(), padded) == answers(make(), rows)


@every_model
@pytest.mark.parametrize("ends", [(3, 150), (150,), (100, 150)])
def test_batches_equal_single_rows(make, ends):
    rows, one, many = bags(170), make(), make()
    X, y = pd.DataFrame([x for x, _ in rows]), [y for _, y in rows]
    for start, end in zip((0, *ends), ends, strict=False):
        many.learn_many(X[start:end], y[start:end])
    answers(one, rows[:150])
    expected = [one.predict_proba_one(x) for x, _ in rows[150:]]
    assert many.predict_proba_many(X[150:]).to_dict("records") == expected


@every_model
@pytest.mark.parametrize("n_rows", [5, 30, 200])
def test_it_continues_bit_for_bit_after_saving(make, n_rows, tmp_path):
    rows, model = bags(260), make()
    answers(model, rows[:n_rows])
    red.save(model, tmp_path / "m.json.gz")
    twins = red.load(tmp_path / "m.json.gz"), pickle.loads(pickle.dumps(model))
    expected = answers(model, rows[n_rows:])
    assert [answers(twin, rows[n_rows:]) for twin in twins] == [expected] * 2


@pytest.mark.parametrize("n_in_table", [0, 150, 300])
def test_a_pipelines_tables_of_words_equal_its_rows(n_in_table):
    texts, y = map(pd.Series, zip(*messages(350), strict=True))
    one, many = (feature_extraction.BagOfWords() | red.AdaptiveNBCD() for _ in range(2))
    answers(one, zip(texts[:300], y[:300], strict=True))
    if n_in_table:
        many.learn_many(texts[:n_in_table], y[:n_in_table])
    answers(many, zip(texts[n_in_table:300], y[n_in_table:300], strict=True))
    expected = [one.predict_proba_one(text) for text in texts[300:]]
    assert many.predict_proba_many(texts[300:]).to_dict("records") == expected


def test_a_refused_row_or_table_changes_nothing():
    answers(model := red.AdaptiveNBCD(), bags(100))
    before = snapshot(model)
    with pytest.raises(TypeError, match="'odd' must be a number"):
        model.learn_one({"fine": 1, "odd": [1]}, 0)
    with pytest.raises(TypeError, match="'odd' must be a number"):
        model.learn_many(pd.DataFrame([{"fine": 1}, {"odd": 1j}], dtype=object), [0, 1])
    assert snapshot(model) == before


def test_common_features_beside_text_are_columns():
    rng, model = np.random.default_rng(1), red.DriftForecastingClassifier()
    rows = [
        (x | {"size": rng.normal(), "kind": "a"} | ({"late": rng.normal()} if i > 100 else {}), y)
        for i, (x, y) in enumerate(bags(700))
    ]
    answers(model, rows[:100])
    assert {"size", "kind"} <= model.features.keys() and len(model.features) < 6
    answers(model, rows[100:])
    assert "late" in model.features
    assert model.debug_one({"prize": 1, "w9": 1}).split("Feature")[1].split()[2] == "prize"


def test_the_values_and_categories_of_keys_count_too():
    rng, rows = np.random.default_rng(2), []
    for y in rng.integers(2, size=6000).tolist():
        test = int(rng.integers(100))
        rows.append(({test: 50 * test + rng.normal(4 * y) if test % 2 else "NP"[y]}, y))
    answers(model := red.DriftForecastingClassifier(), rows[:5000])
    assert model._is_sparse and accuracy(model, rows[5000:]) > 0.93


def test_a_table_with_many_gaps_stays_a_table():
    rng, model = np.random.default_rng(3), red.AdaptiveNBCD()
    X = np.where(rng.random((300, 200)) < 0.2, rng.normal(size=(300, 200)), np.nan)
    model.learn_many(X, rng.integers(2, size=300))
    assert len(model.features) == 200


@pytest.mark.parametrize("make", [red.NBCD, red.LVQ1])
def test_an_absent_key_is_missing_for_the_published_models(make):
    answers(model := make(), rows := bags(60))
    assert model.features.keys() == {name for x, _ in rows for name in x}
