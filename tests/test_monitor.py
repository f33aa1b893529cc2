import copy
import dataclasses
import datetime as dt
import decimal
import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import signal, special

from river_extra_drift import synth
from river_extra_drift._core.batch import Batch, Predictions
from river_extra_drift._core.named_arrays import NamedArray
from river_extra_drift.monitor import Monitor, columns
from river_extra_drift.persistence.values import from_plain, to_plain

START = dt.datetime(2026, 3, 1, 7)


def no_model(rows):
    return [{}] * len(rows)


def steady(n, seed=0, n_features=20, correlation=0.0):
    rng = np.random.default_rng(seed)
    shocks = rng.normal(size=(n, n_features)) * math.sqrt(1 - correlation**2)
    X = pd.DataFrame(signal.lfilter([1], [1, -correlation], shocks, axis=0)).add_prefix("x")
    return X.assign(
        colour=rng.choice(["red", "green", "blue"], n),
        shop=[f"shop {k}" for k in rng.integers(100, size=n)],
        p=special.expit(rng.normal(size=n)),
    )


def stamp(X, rows_a_day):
    return X.assign(t=START + pd.to_timedelta(np.arange(len(X)) * 86_400 / rows_a_day, "s"))


def watch(X, monitor=None):
    """The column `t` is the time, and `p` the model's probability of "yes"."""
    monitor, batch = monitor or Monitor(), Batch.read(X)
    moments, kind = batch.row_times("t")
    monitor.ignored, monitor.time_kind = {"t", "p"}, kind
    p = np.nan_to_num(np.c_[1 - X["p"], X["p"]]) if "p" in X else np.zeros((len(X), 2))
    monitor.watch_table(batch, moments, Predictions(["no", "yes"], p))
    return monitor


def watch_rows(rows, monitor=None):
    monitor = monitor or Monitor()
    for row in rows:
        monitor.watch_row(tuple(row), tuple(row.values()), math.nan, (), ())
    return monitor


def named(monitor):
    return [(shift.feature, shift.kind) for shift in monitor.shifts(no_model)]


def frozen(monitor):
    state = monitor.to_state()
    parts = {name: part.whole(*part.axes).tobytes() for name, part in state.pop("parts").items()}
    return json.dumps(to_plain(state)), parts


def every(n):
    return lambda column: np.arange(len(column)) % n == 0


@pytest.mark.parametrize(
    ("column", "change", "kind", "before", "after"),
    [
        ("x3", lambda x: x + 1, "values", 0, 1),
        ("x3", lambda x: 3 * x, "spread", 2 / math.sqrt(math.pi), 6 / math.sqrt(math.pi)),
        ("x3", lambda x: x.mask(every(4)), "gaps", 0, 0.25),
        ("x3", lambda x: x * np.nan, "vanished", 0, 1),
        ("colour", lambda x: x.mask(every(2), "red"), "categories", 1 / 3, 2 / 3),
        ("shop", lambda x: x.mask(every(2), "shop 77"), "categories", 0.01, 0.5),
        ("shop", lambda x: x.mask(every(2), x.index.astype(str)), "new categories", 0, 0.5),
        ("p", lambda p: (1 + p) / 2, "predictions", 0.5, 0.75),
    ],
)
def test_a_shift_is_named_alone_within_500_rows(column, change, kind, before, after):
    X = stamp(steady(1520), 1440)
    X.loc[1020:, column] = change(X[column])[1020:]
    [shift] = watch(X).shifts(no_model)
    assert (shift.feature, shift.kind) == (None if column == "p" else column, kind)
    tolerance = 0.2 if kind in ("values", "spread") else 0.07
    assert (shift.before, shift.after) == pytest.approx((before, after), abs=tolerance, rel=0.1)
    assert shift.category == {"colour": "red", "p": "yes"}.get(column, shift.category)
    assert abs(shift.since_row - 1020) <= 100
    assert abs(shift.since_time - X["t"][shift.since_row]) < dt.timedelta(minutes=20)
    assert json.dumps(to_plain(dataclasses.asdict(shift)))


def test_a_new_column_and_a_change_of_type_are_named():
    rows = steady(1500, n_features=2).to_dict("records")
    for row in rows[1000:]:
        row.update(x0=str(round(row["x0"])), extra=1.0)
    found = {s.feature: s for s in watch_rows(rows).shifts(no_model)}
    assert {name: s.kind for name, s in found.items()} == {"x0": "vanished", "extra": "appeared"}
    assert found["x0"].description == "'x0' now holds text, since row 1,000"


def test_a_shift_is_found_among_correlated_rows():
    found = 0
    for seed in range(10):
        X = steady(2500, seed, correlation=0.8)
        X.loc[2000:, "x0"] += 1
        found += named(watch(X)) == [("x0", "values")]
    assert found >= 8


@pytest.mark.parametrize("correlation", [0.0, 0.8])
def test_a_steady_stream_raises_at_most_one_alarm_in_100_000_rows(correlation):
    assert watch(steady(200_000, correlation=correlation)).n_alarms <= 2


def test_transactions_are_steady():
    X, _ = synth.Transactions(seed=0, time="t").to_frame(30_000)
    assert watch(X).n_alarms == 0  # with its id among the features, too


@pytest.mark.parametrize("rows_a_day", [24, 700, 20_000])
def test_a_daily_cycle_is_no_shift_and_hides_none(rows_a_day):
    settled, since = 2 * rows_a_day + 100, 2 * rows_a_day + 30_000
    X = stamp(steady(since + 10_000, n_features=3), rows_a_day)
    is_night = X["t"].dt.hour + X["t"].dt.minute / 60 < 5.4
    X["x0"] += 5 * np.sin(2 * np.pi * X.index / rows_a_day)
    X["x1"] += 8 * is_night
    X["x2"] = X["x2"].mask(is_night & (X["x2"] > 0))
    X["colour"], X["p"] = X["colour"].mask(is_night, "red"), X["p"].mask(is_night, X["p"] / 4)
    X.loc[since:, "x0"] += 1
    X.loc[::997, "t"] = dt.datetime(2099, 1, 1)
    X.loc[::13, "t"] = pd.NaT
    monitor = watch(X[:settled])
    assert named(monitor) == []
    n_early = monitor.n_alarms
    assert named(watch(X[settled:since], monitor)) == []
    assert named(watch(X[since : since + 500], monitor)) == [("x0", "values")]
    [shift] = watch(X[since + 500 :], monitor).shifts(no_model)
    assert shift.after - shift.before == pytest.approx(1, abs=0.15)
    assert monitor.n_alarms == n_early + 1


@pytest.mark.parametrize("unit", [1, 1e3, 1e9])
def test_unix_times_give_the_day(unit):
    X = steady(5500, n_features=1).assign(t=(1.8e9 + 60 * np.arange(5500)) * unit)
    X["x0"] += 10 * np.sin(2 * np.pi * X.index / 1440) + (X.index >= 5000)
    assert named(watch(X)) == [("x0", "values")]


def test_a_cycle_with_no_times_is_learnt_from_its_repeats():
    X = steady(60_000, n_features=1)
    X["x0"] += 6 * (X.index % 7000 < 2000) + 1.5 * (X.index >= 52_000)
    monitor = watch(X[:15_000])
    n_early = monitor.n_alarms
    assert named(monitor) == []
    assert watch(X[15_000:52_000], monitor).n_alarms == n_early
    assert named(watch(X[52_000:], monitor)) == [("x0", "values")]


def test_a_jump_stays_in_the_report_and_then_becomes_normal():
    X = steady(46_000, n_features=2)
    X.loc[2000:44_999, "x0"] += 10
    monitor = watch(X[:12_000])
    [shift] = monitor.shifts(no_model)
    assert (shift.since_row, shift.since_time, shift.until_row) == (2000, None, None)
    assert (shift.before, shift.after) == pytest.approx((0, 10), abs=0.1)
    assert named(watch(X[12_000:45_000], monitor)) == []
    [shift] = watch(X[45_000:], monitor).shifts(no_model)
    assert (shift.since_row, round(shift.after), monitor.n_alarms) == (45_000, 0, 2)


def test_a_brief_outage_is_reported_with_its_end():
    X = steady(5000, n_features=2)
    X.loc[2000:2299, "x0"] = np.nan
    monitor = watch(X)
    [shift] = monitor.shifts(no_model)
    assert (shift.kind, shift.since_row, shift.until_row) == ("gaps", 2000, 2300)
    assert (shift.after, monitor.n_alarms) == (1, 1)


def test_a_gradual_shift_is_found():
    X = steady(40_000, n_features=2)
    X["x1"] += np.clip((X.index - 20_000) / 20_000, 0, 1)
    assert named(watch(X)) == [("x1", "values")]


@pytest.mark.parametrize("wild", [1e30, -9999.0, math.inf])
@pytest.mark.parametrize("rows", [[0], [1990], [1500, 1501, 1502, 1503]])
def test_wild_values_raise_no_alarm_and_blind_nothing(wild, rows):
    X = stamp(steady(2500, n_features=2), 500)
    X.loc[2000:, "x0"] += 1
    X.loc[rows, ["x0", "x1"]] = wild
    monitor = watch(X[:2000])
    assert monitor.n_alarms == 0
    assert named(watch(X[2000:], monitor)) == [("x0", "values")]


def test_a_young_model_raises_no_alarm():
    X = steady(12_000, n_features=1)
    X["p"] = special.expit(special.logit(X["p"]) - 3 * X.index / (X.index + 300))
    assert watch(X).n_alarms == 0
    X.loc[:5000, "p"] = 1.0  # only one class is known so far
    X.loc[:2000, "p"] = np.nan  # and before that, none
    assert watch(X).n_alarms == 0


def test_shifts_are_ranked_by_their_effect_and_features_by_their_weight():
    weights, n_asked = {"x0": 0.04, "x1": 0.002, "x2": 0.01, "x3": 0.0}, []

    def predict(rows):
        n_asked.append(len(rows))
        sums = [sum(w * row[name] for name, w in weights.items()) for row in rows]
        return [{"no": 0.5 - s, "yes": 0.5 + s} for s in sums]

    X = steady(4000, n_features=300).drop(columns=["colour", "shop"])
    X.loc[2000:, list(weights)] += [1, 5, 8, 20]
    monitor = watch(X)
    effects = {shift.feature: shift.effect for shift in monitor.shifts(predict)}
    assert list(effects) == ["x2", "x0", "x1", "x3"]
    assert effects == pytest.approx({"x2": 0.08, "x0": 0.04, "x1": 0.01, "x3": 0}, rel=0.25)
    assert list(monitor.importance(predict))[:3] == ["x0", "x2", "x1"]
    assert sum(n_asked) < 4000


def test_sparse_words_raise_no_alarm_and_rare_ones_are_not_watched():
    rng = np.random.default_rng(0)
    rows = [dict.fromkeys(map(str, rng.zipf(1.2, 12)), 1) for _ in range(20_000)]
    monitor = watch_rows(rows)
    assert monitor.n_alarms == 0
    assert 5 < len(monitor.to_state()["columns"]) < 60
    assert named(watch_rows([row | {"prize": 1} for row in rows[:500]], monitor)) == [
        ("prize", "appeared")
    ]


def test_odd_values_are_passed_over():
    odd = [[1], {}, np.ones(2), START, dt.timedelta(1), 10**400, 1j, b"\xff", "\ud800", "1.5"]
    odd += [decimal.Decimal("NaN"), decimal.Decimal(2), pd.NA, pd.NaT, np.timedelta64(1), True]
    rows = [
        {"mixed": odd[i % len(odd)], ("when", 1): START, None: [i], "x": i % 7 + 9 * (i >= 1000)}
        for i in range(1500)
    ]
    monitor = watch_rows(rows)
    assert named(monitor) == [("x", "values")]
    assert "x" in monitor.importance(no_model)
    assert frozen(monitor)


def test_columns_that_are_long_gone_make_way(monkeypatch):
    monkeypatch.setattr(columns, "MOST_FEATURES", 3)
    X = steady(50_000, n_features=1).drop(columns="p")
    X["y"] = X["x0"] + 5 * (X.index >= 45_000)
    X.loc[1000:, "colour"], X.loc[:500, "y"] = None, np.nan
    X.loc[45_000:, "shop"] = "shop 1"
    monitor = watch(X[:5000])
    assert named(monitor) == [("colour", "vanished")]
    assert set(named(watch(X[5000:], monitor))) == {("y", "values"), ("shop", "categories")}


@pytest.fixture(scope="module")
def eventful():
    X = stamp(steady(10_533, n_features=3), 900)
    X["x0"] += 4 * np.sin(2 * np.pi * X.index / 900) + 3 * (X.index > 7000)
    X["x1"] = X["x1"].where(X["x2"] < 1).where(X.index > 1234)
    X["colour"] = X["colour"].where((X["x2"] < 0) | (X.index < 4000))
    X.loc[:320, "p"], X.loc[:700, "t"] = np.nan, pd.NaT
    return X.assign(flag=X["x2"] > 0.5, count=(X.index * 7) % 5)


def test_the_state_depends_on_the_rows_alone(eventful):
    whole, rng = watch(eventful), np.random.default_rng(0)
    assert {name for name, _ in named(whole)} == {"x0", "x1", "colour"}
    pieces, cuts = Monitor(), [0, *sorted(rng.integers(len(eventful), size=25)), len(eventful)]
    for start, stop in zip(cuts, cuts[1:], strict=False):
        watch(eventful[start:stop], pieces).shifts(no_model)
    assert frozen(pieces) == frozen(whole)

    by_row = Monitor()
    by_row.ignored, by_row.time_kind = whole.ignored, whole.time_kind
    moments = Batch.read(eventful).row_times("t")[0].tolist()
    for i, (row, moment) in enumerate(zip(eventful.to_dict("records"), moments, strict=True)):
        answer = {} if math.isnan(row["p"]) else {"yes": row["p"], "no": 1 - row["p"]}
        if i % 3000 > 2000:
            row = {name: value for name, value in reversed(row.items()) if not pd.isna(value)}
        elif i % 2:
            row = {name: None if pd.isna(value) else value for name, value in row.items()}
        by_row.watch_row(tuple(row), (*row.values(),), moment, tuple(answer), (*answer.values(),))
    assert frozen(by_row) == frozen(whole)
    assert by_row.shifts(no_model) == whole.shifts(no_model)


def reloaded(monitor):
    state, twin = monitor.to_state(), Monitor()
    parts = state.pop("parts")
    twin.from_state(from_plain(json.loads(json.dumps(to_plain(state)))) | {"parts": parts})
    return twin


@pytest.mark.parametrize(
    "duplicate", [reloaded, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
@pytest.mark.parametrize("cut", [0, 30, 777, 7123])
def test_a_copy_continues_bit_for_bit(eventful, duplicate, cut):
    twin = duplicate(watch(eventful[:cut]))
    assert frozen(watch(eventful[cut:], twin)) == frozen(watch(eventful))


@pytest.mark.parametrize(
    ("part", "field", "value"),
    [
        ("series", "n_cells", 96),
        ("series", "n_entries", -1),
        ("series", "doublings", 70),
        ("signals", "in_view", 2),
        ("alarms", "after", math.nan),
        ("header", "n_blocks", 3),
    ],
)
def test_a_damaged_state_is_refused(eventful, part, field, value):
    monitor = watch(eventful[:1000])
    state, before = monitor.to_state(), frozen(monitor)
    axes = state["parts"][part].axes
    values = state["parts"][part].whole(*axes)
    values[field] = value
    damaged = state | {"parts": state["parts"] | {part: NamedArray.of(values, *axes)}}
    for own in (damaged, state | {"columns": state["columns"][1:]}, state | {"has_times": False}):
        with pytest.raises(ValueError, match="array"):
            monitor.from_state(own)
    assert frozen(monitor) == before
