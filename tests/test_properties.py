"""Seeded properties of every classifier."""

import datetime as dt
import decimal
import sys
import zoneinfo
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest

from river_extra_drift import (
    LVQ1,
    NBCD,
    DriftForecastingClassifier,
    limits,
    progressive_predictions,
    synth,
)

from .helpers import ADAPTIVE, MAKERS, assert_valid, every_classifier, messy_rows, snapshot, teach

EXOTIC = {
    "auto NBCD": lambda: NBCD(5, auto_window=True, n_windows=None, laplace=1, cuts={"late": [-1]}),
    "noisy LVQ": lambda: LVQ1(0.3, 0.01, 0.01, "lvq21", 2, "random", seed=0),
}
with_exotic = pytest.mark.parametrize("make", (MAKERS | EXOTIC).values(), ids=MAKERS | EXOTIC)


def frames(rows, backend):
    table = {
        name: [x.get(name) for x, *_ in rows] for name in sorted({n for x, *_ in rows for n in x})
    }
    X = pd.DataFrame(table) if backend == "pandas" else pl.DataFrame(table, strict=False)
    return X, *([row[i] for row in rows] for i in (1, 2, 3))


@with_exotic
@pytest.mark.parametrize("seed", range(4))
def test_probabilities_are_valid_on_messy_rows(make, seed):
    model = make()
    for x, y, t, w in messy_rows(seed):
        answer = model.predict_proba_one(x, t=t)
        if answer:
            assert_valid(answer, getattr(model, "classes", None))
        model.learn_one(x, y, t=t, w=w)
    assert len(answer) > 1


@with_exotic
@pytest.mark.parametrize("seed, backend", [(0, "pandas"), (1, "polars")])
def test_batches_equal_single_rows(make, seed, backend):
    rows, one, many = list(messy_rows(seed)), make(), make()
    for start, end in ((0, 1), (1, 40), (40, 41), (41, 300)):
        X, y, t, w = frames(rows[start:end], backend)
        many.learn_many(X, y, t=t, w=w)
        for x, label, time, weight in rows[start:end]:
            one.learn_one(x, label, t=time, w=weight)
        X, _, t, _ = frames(rows[::7], backend)
        found = many.predict_proba_many(X, t=t)
        for line, (x, _, time, _) in zip(found.to_numpy().tolist(), rows[::7], strict=False):
            answer = {k: p for k, p in zip(found.columns, line, strict=True) if p}
            assert answer == one.predict_proba_one(x, t=time)


BAD_CALLS = [
    ({"x": {"number": "text"}}, "'number' is numeric"),
    ({"x": {"text": 1.5}}, "'text' has held categories"),
    ({"x": {"number": [1]}}, "'number' must be a"),
    ({"x": {"text": {}}}, "'text' must be a"),
    ({"x": {"fresh": 1j}}, "'fresh' must be a number"),
    ({"x": {"when": dt.date(2026, 1, 1)}}, "set time='when'"),
    ({"x": {"when": np.datetime64("2026-01-01")}}, "set time='when'"),
    ({"t": "noon"}, "a time must be"),
    ({"t": dt.datetime(2026, 1, 1)}, "cannot be mixed"),
    ({"w": -1}, "weight"),
    ({"w": float("nan")}, "weight"),
    ({"w": "2"}, "weight"),
    ({"y": ["list"]}, "a label must be"),
]


@every_classifier
@pytest.mark.parametrize("bad, cause", BAD_CALLS, ids=[cause for _, cause in BAD_CALLS])
def test_a_refusal_names_its_cause_and_changes_nothing(make, bad, cause):
    model = make()
    for x, y, t, w in messy_rows(0, 80):
        model.learn_one(x | {"device": "p"}, y, t=t, w=w)
    before = snapshot(model)
    good = {"x": {"added": 1.0, "text": "new", "device": "p"}, "y": "new class", "t": 99, "w": 1.0}
    call = good | bad | {"x": good["x"] | bad.get("x", {})}
    with pytest.raises((TypeError, ValueError), match=cause):
        model.learn_one(**call)
    with pytest.raises((TypeError, ValueError), match=cause):
        model.learn_many(*frames([tuple(good.values()), tuple(call.values())], "pandas"))
    assert snapshot(model) == before


@every_classifier
def test_threads_get_their_own_answers(make):
    rows = list(synth.RotatingGaussians(n_classes=3, n_features=6, seed=0).take(400))
    model = teach(make(), rows)

    def answers(_):
        return [model.predict_proba_one(x) for x, _ in rows]

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(answers, range(8))) == [answers(0)] * 8
    finally:
        sys.setswitchinterval(interval)


START = dt.datetime(2026, 3, 28, tzinfo=dt.UTC)
CLOCKS = {
    "epoch": lambda t: 1.7e9 + 60 * t,
    "tiny": lambda t: t * 1e-9,
    "nanoseconds": lambda t: 1_700_000_000 * 10**9 + t * 10**12,
    "numpy": lambda t: np.datetime64("2026-01-01", "ns") + np.timedelta64(t, "s"),
    "date": lambda t: dt.date(2026, 1, 1) + dt.timedelta(days=t),
    "naive": lambda t: dt.datetime(2026, 1, 1) + dt.timedelta(milliseconds=t),
    "summer time": lambda t: (START + dt.timedelta(minutes=7 * t)).astimezone(
        zoneinfo.ZoneInfo("Europe/Berlin")
    ),
    "pandas": lambda t: pd.Timestamp(START) + pd.Timedelta(hours=t),
    "decimal": decimal.Decimal,
}


@every_classifier
@pytest.mark.parametrize("clock", CLOCKS.values(), ids=CLOCKS)
def test_the_origin_unit_and_type_of_time_change_nothing(make, clock):
    X, y = synth.RotatingGaussians(speed=0.3, seed=0, time="t").to_frame(500)
    expected = progressive_predictions(
        make(time="t"), X, y, delay=30, probabilities=True
    ).to_numpy()
    X["t"] = times = [clock(t) for t in range(500)]
    model = make(time="t")
    found = progressive_predictions(model, X, y, delay=30, probabilities=True).to_numpy()
    if make is DriftForecastingClassifier and not isinstance(times[0], (int, float)):
        assert abs(found - expected).mean() < 0.02  # dates also give it the calendar
    else:
        assert found == pytest.approx(expected, abs=1e-6)
    by_row = make()
    for x, label, t in zip(X[["x1", "x2"]].to_dict("records"), y, times, strict=True):
        by_row.learn_one(x, label, t=t)
    assert by_row.predict_proba_one(x, t=clock(520)) == model.predict_proba_one(
        x | {"t": clock(520)}
    )
    assert by_row.predict_proba_one(x) == by_row.predict_proba_one(x, t=times[-1])


@pytest.mark.parametrize("make", [NBCD, *ADAPTIVE])
@pytest.mark.parametrize("unit, origin", [(1e-12, 0), (-3.7e9, 5e11), (1.8, 32)])
def test_one_features_unit_and_origin_change_nothing(make, unit, origin):
    X, y, _ = synth.RotatingGaussians(n_classes=3, n_features=4, seed=1).to_arrays(1500)
    X[:, 3] = X[:, 3].round()
    expected = progressive_predictions(make(), X, y, probabilities=True)
    X[:, [0, 3]] = X[:, [0, 3]] * unit + origin
    assert progressive_predictions(make(), X, y, probabilities=True) == pytest.approx(
        expected, abs=1e-6
    )


@every_classifier
def test_memory_is_flat(make):
    X, y, _ = synth.RotatingGaussians(n_features=10, seed=0).to_arrays(22_000)
    model = make()
    model.learn_many(X[:5000], y[:5000])
    early = model._raw_memory_usage
    model.learn_many(X[5000:], y[5000:])
    has_trees = isinstance(model, DriftForecastingClassifier)  # they keep 32,768 rows
    assert model._raw_memory_usage <= early + 100 < (10e6 if has_trees else 2e6)


FORGETFUL = [NBCD, LVQ1, *ADAPTIVE]


@pytest.mark.parametrize("make", FORGETFUL)
@pytest.mark.parametrize("row", [0, 1, 2, 7, 500])
@pytest.mark.parametrize(
    "column, wild", [("x1", 1e300), ("x1", 1e30), ("x1", -9999), ("t", 0), ("t", 4.1e9)]
)
def test_one_wild_value_spoils_no_model_for_good(make, row, column, wild):
    X, y = synth.RotatingGaussians(speed=0.05, seed=2, time="t").to_frame(3000)
    X["t"] = 1.77e9 + X["t"]
    clean = (progressive_predictions(make(time="t"), X, y, delay=200) == y)[1500:].mean()
    X.loc[row, column] = wild
    spoilt = (progressive_predictions(make(time="t"), X, y, delay=200) == y)[1500:].mean()
    assert spoilt > clean - 0.01


@every_classifier
def test_a_continuous_target_is_refused(make, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CLASSES", 20)
    X, y = pd.DataFrame({"c": "same", "a": range(50)}), [f"{i / 7}" for i in range(50)]
    model, cause = make(), "continuous"
    before = snapshot(model)
    with pytest.raises(ValueError, match=cause):
        model.learn_many(X, y)
    assert snapshot(model) == before
    with pytest.raises(ValueError, match=cause):
        teach(model, zip(X.to_dict("records"), y, strict=True))


@every_classifier
def test_too_many_features_or_bytes_are_refused(make, monkeypatch):
    with pytest.raises(ValueError, match="limit of 50,000 features"):
        make().learn_one(dict.fromkeys(range(50_001), 1.0), "A")
    model = make()
    monkeypatch.setattr(limits, "MAX_MODEL_BYTES", 10**6)
    with pytest.raises(ValueError, match="past its limit"):
        model.learn_one(dict.fromkeys(range(49_000), 1.0), "A")


@pytest.mark.parametrize("make", FORGETFUL)
@pytest.mark.parametrize("n_features, n_classes", [(1000, 2), (8, 300), (70, 5)])
def test_wide_rows_and_many_classes(make, n_features, n_classes):
    rng = np.random.default_rng(0)
    y = np.tile(np.arange(n_classes), 8 if n_classes > 100 else 60)
    X = 8 * rng.normal(size=(n_classes, n_features))[y] + rng.normal(size=(len(y), n_features))
    order = rng.permutation(len(y))
    # NBCD's window must hold several rows of each class.
    model = NBCD(window=max(100, 6 * n_classes)) if make is NBCD else make()
    predicted = progressive_predictions(model, X[order], y[order])
    assert (predicted == y[order])[-len(y) // 5 :].mean() > 0.95


@pytest.mark.parametrize("make", [NBCD, *ADAPTIVE])
def test_with_no_features_the_answer_is_the_class_shares(make):
    model = make()
    model.learn_many(np.empty((2000, 0)), np.random.default_rng(0).random(2000) < 0.8)
    assert model.predict_proba_one({})[True] == pytest.approx(0.8, abs=0.07)


@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda: NBCD(forecast="all"), "'none', 'mean', 'both'"),
        (lambda: NBCD(window=0), "window"),
        (lambda: NBCD(window={"a": 2.5}), r"window\['a'\]"),
        (lambda: NBCD(n_windows=1), "n_windows"),
        (lambda: NBCD(cuts={"a": [2, 1]}), "rising"),
        (lambda: NBCD(threshold=0), "threshold"),
        (lambda: NBCD(drift_detector="adwin"), "ADWIN"),
        (lambda: NBCD(categorical="zip"), "list of feature names"),
        (lambda: LVQ1(rule="lvq3"), "'lvq1', 'lvq_plus', 'lfm', 'lvq21'"),
        (lambda: LVQ1(learning_rate=float("nan")), "learning_rate"),
        (lambda: LVQ1(init=None), "'data', 'random'"),
        (lambda: ADAPTIVE[0](horizon=-1), "horizon"),
        (lambda: ADAPTIVE[1](time=["t"]), "one column"),
    ],
)
def test_bad_arguments_fail_at_once(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
