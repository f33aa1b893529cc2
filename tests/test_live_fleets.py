"""`Live` inside and outside `PerKey`, against one `Live` for each key."""

import concurrent.futures
import copy
import json

import numpy as np
import pandas as pd
import pytest
from river import compose, naive_bayes

from river_extra_drift import (
    NBCD,
    Decider,
    DriftForecastingClassifier,
    Frozen,
    Live,
    PerKey,
    feature_importance,
    limits,
    load,
    progressive_predictions,
    save,
)
from river_extra_drift.wrappers.keepers import find_live

from .helpers import snapshot

DELAY = 20


def table(n=300):
    rng = np.random.default_rng(0)
    y, shop = rng.integers(2, size=n), rng.choice(["u", "v", "w"], n)
    X = pd.DataFrame({"shop": shop, "t": np.arange(n), "a": rng.normal(2 * y * (shop != "u"))})
    return X.assign(order=[f"A{i}" for i in range(n)]), pd.Series(np.array(["ok", "bad"])[y])


def inside(model, **options):
    return PerKey(Live(model, **options), "shop")


def outside(model, **options):
    return Live(PerKey(model, "shop"), **options)


def by_row(model, X, y, by_id=False):
    rows, answers = X.to_dict("records"), []
    for i in range(len(rows) + DELAY):
        if i >= DELAY and by_id:
            model.label_one(rows[i - DELAY]["order"], y[i - DELAY])
        elif i >= DELAY:
            model.learn_one(rows[i - DELAY], y[i - DELAY])
        if i < len(rows):
            answers.append(model.predict_proba_one(rows[i]))
    return pd.DataFrame(answers, columns=["bad", "ok"]).fillna(0.0).to_numpy(float)


@pytest.mark.parametrize("nest", [inside, outside])
@pytest.mark.parametrize("id", ["order", None])
@pytest.mark.parametrize("kind", [NBCD, DriftForecastingClassifier])
def test_rows_tables_and_saved_fleets_agree(tmp_path, nest, id, kind):
    X, y = table()
    X = X if id else X.drop(columns="order")
    rows, tables = (nest(kind(time="t"), id=id) for _ in range(2))
    expected = by_row(rows, X[:200], y, by_id=bool(id))
    found = progressive_predictions(tables, X[:200], y[:200], DELAY, probabilities=True)
    assert found.to_numpy() == pytest.approx(expected, abs=1e-6)
    for model in (rows, tables):
        model.predict_many(X[200:250])
    save(tables, tmp_path / "fleet.json")
    loaded = load(tmp_path / "fleet.json")
    assert loaded.n_waiting == 50 and set(loaded.features) == {"a"}
    for model in (rows, tables, loaded):
        model.learn_many(X[200:250], y[200:250])
        assert model.n_waiting == 0
    first, second, third = (model.predict_proba_many(X[250:]) for model in (rows, tables, loaded))
    assert second.equals(third) and first.to_numpy() == pytest.approx(second.to_numpy(), abs=1e-6)


@pytest.mark.parametrize("nest", [inside, outside])
def test_around_a_plain_model_the_answers_are_the_bare_fleets(nest):
    X, y = table()
    expected = by_row(PerKey(NBCD(time="t"), "shop"), X.drop(columns="order"), y)
    assert (by_row(nest(NBCD(time="t"), id="order"), X, y, by_id=True) == expected).all()


@pytest.mark.parametrize(
    "give",
    [
        lambda fleet, X: [fleet.predict_one(x) for x in X.to_dict("records")],
        lambda fleet, X: [fleet.predict_proba_one(x) for x in X.to_dict("records")],
        lambda fleet, X: [fleet.learn_one(x, None) for x in X.to_dict("records")],
        lambda fleet, X: fleet.predict_many(X),
        lambda fleet, X: fleet.learn_many(X, [None] * len(X)),
    ],
)
def test_a_key_starts_at_its_first_row_unless_that_is_refused(monkeypatch, give):
    X, fleet = table(30)[0], inside(NBCD(), id="order")
    with pytest.raises(ValueError, match="no id column"):
        give(fleet, X.drop(columns="order"))
    assert not fleet.models
    give(fleet, X)
    assert {k: own.n_waiting for k, own in fleet.models.items()} == dict(X.shop.value_counts())
    assert fleet._untaught.n_waiting == fleet.model.n_waiting == 0
    before = snapshot(fleet)
    monkeypatch.setattr(limits, "MAX_KEYS", 3)
    with pytest.raises(ValueError, match="limit of 3 keys"):
        give(fleet, X.assign(shop="z"))
    assert snapshot(fleet) == before


def live():
    return Live(NBCD(), id="order")


@pytest.mark.parametrize(
    "member",
    [
        live(),
        Decider(live(), alert=("bad", 0.1)),
        compose.Discard("t") | live(),
        PerKey(live(), "till"),
        Live(naive_bayes.GaussianNB(), id="order"),
    ],
    ids=["Live", "Decider", "pipeline", "PerKey", "GaussianNB"],
)
def test_labels_find_their_keys_and_looking_keeps_nothing(member):
    X, y = table(90)
    fleet = PerKey(member, "shop")
    for part in (X[:30], X[30:60]):  # the second comes after the index is built
        fleet.predict_many(part)
        for id, label in zip(part.order, y[part.index], strict=True):
            fleet.label_one(id, label)
    assert fleet.n_waiting == 0 and fleet.all_classes == ["bad", "ok"]
    others = pd.concat([X[60:], X[60:65].assign(shop="new")])
    ranking = feature_importance(fleet, others)
    assert next(iter(ranking)) == "a" and not {"shop", "order"} & set(ranking)
    for x in others.to_dict("records"):
        assert json.dumps(fleet.explain_one(x)) and fleet.debug_one(x)
    assert len(fleet.models) == 3 and fleet.n_waiting == 0
    assert find_live(fleet._untaught).n_waiting == 0


def test_labels_that_a_fleet_refuses():
    fleet = inside(NBCD(), id="order")
    for shop, order in [("u", 1), ("v", 2), ("u", 3)]:
        fleet.predict_one({"shop": shop, "order": order, "a": 1.0})
    fleet.label_one(1, "ok")
    fleet.label_one(1, "ok")
    fleet.predict_many(pd.DataFrame({"shop": ["v"], "order": [3], "a": [1.0]}))
    before = snapshot(fleet)
    for id, label, error, cause in [
        (9, "ok", KeyError, "under any key"),
        (1, "bad", ValueError, "already has the label"),
        (2, "OK", ValueError, "differ only in"),  # from a label under another key
        (2, None, ValueError, "missing"),
        (3, "ok", ValueError, "each have a row"),
    ]:
        with pytest.raises(error, match=cause):
            fleet.label_one(id, label)
    assert snapshot(fleet) == before
    copy.deepcopy(fleet).label_one(2, "ok")
    assert fleet.n_waiting == 3
    with pytest.raises(ValueError, match="needs a Live with id="):
        inside(NBCD()).label_one(0, "ok")
    assert not hasattr(PerKey(NBCD(), "shop"), "label_one")


def test_threads_lose_no_row_of_a_new_key():
    fleet = inside(NBCD(), id="order")
    rows = [{"shop": i // 4, "order": i, "a": 1.0} for i in range(400)]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(fleet.predict_one, rows))
    assert [own.n_waiting for own in fleet.models.values()] == [4] * 100


def test_an_unknown_key_spends_no_alert():
    fleet, X = PerKey(Decider(NBCD(), alert=("bad", 0.1)), "shop"), table(50)[0]
    before = snapshot(fleet._untaught)
    assert [fleet.predict_one(x) for x in X.to_dict("records")] == [None] * 50
    assert fleet.predict_many(X).isna().all()
    assert snapshot(fleet._untaught) == before and not fleet.models


def test_frozen_goes_inside_live():
    with pytest.raises(ValueError, match=r"write Live\(Frozen"):
        Frozen(inside(NBCD()), 10)
    X, y = table()
    expected = by_row(Frozen(NBCD(time="t"), 50), X.drop(columns="order"), y)
    assert (by_row(Live(Frozen(NBCD(time="t"), 50), id="order"), X, y, True) == expected).all()
