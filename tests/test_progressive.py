"""`progressive_predictions` against River's own loop, and the wrappers against their parts."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from river import compose, ensemble, evaluate, metrics, naive_bayes

from river_extra_drift import (
    NBCD,
    Frozen,
    NaiveBayes,
    PerKey,
    limits,
    progressive_predictions,
    synth,
)

from .helpers import MAKERS, messy_rows, snapshot, teach


def rivers_predictions(model, rows, **options):
    """What `progressive_val_score` asks of the model, in the order of the rows."""
    answers, predict = [], model.predict_proba_one

    def record(x, **keywords):
        answers.append(predict(x, **keywords))
        return answers[-1]

    model.predict_proba_one = record
    evaluate.progressive_val_score(rows, model, metrics.CrossEntropy(), **options)
    return answers


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"delay": 0},
        {"delay": 25},
        {"delay": "wait"},
        {"delay": dt.timedelta(minutes=30), "moment": "at"},
    ],
    ids=str,
)
def test_it_returns_what_river_would_score(make, options):
    rng, start = np.random.default_rng(0), dt.datetime(2026, 1, 1)
    rows = [
        (x | {"wait": int(rng.integers(40)), "at": start + dt.timedelta(minutes=t or 0)}, y)
        for x, y, t, _ in messy_rows(3, wild=False)
        if y is not None
    ]
    rivers_rows, rivers_options = rows, options
    if options.get("delay") == "wait":  # River would keep the column as a feature
        waits = iter([x["wait"] for x, _ in rows])
        rivers_rows = [({name: x[name] for name in x if name != "wait"}, y) for x, y in rows]
        rivers_options = {"delay": lambda x, y: next(waits)}
    expected = rivers_predictions(make(time="at"), rivers_rows, **rivers_options)
    model = make(time="at")
    X, y = pd.DataFrame([x for x, _ in rows]), [y for _, y in rows]
    found = progressive_predictions(model, X, y, probabilities=True, **options)
    assert [{k: p for k, p in row.items() if p} for row in found.to_dict("records")] == expected


def test_any_river_classifier_goes_through_its_row_methods():
    stream = synth.RotatingGaussians(seed=0, n_samples=200)
    expected = rivers_predictions(naive_bayes.GaussianNB(), stream, delay=10)
    found = progressive_predictions(
        naive_bayes.GaussianNB(), *stream.to_frame(), delay=10, t=range(200)
    )
    assert found.fillna("").tolist() == [max(p, key=p.get, default="") for p in expected]


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"delay": -1}, "negative"),
        ({"delay": "nowhere"}, "'x1'"),
        ({"delay": dt.timedelta(1)}, "a number"),
    ],
)
def test_a_bad_delay_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        progressive_predictions(NBCD(), *synth.ClassDrift().to_frame(5), **options)


def late_table(n_rows=150):
    """Times with ties, and label times that may equal or precede them. A tenth has no label."""
    rng = np.random.default_rng(5)
    y, at = rng.integers(2, size=n_rows), np.cumsum(rng.integers(3, size=n_rows))
    came = at + rng.integers(-2, 30, size=n_rows)
    X = pd.DataFrame({"at": at, "a": rng.normal(y), "came": came, "key": 1})
    X["came"] = X["came"].where(rng.random(n_rows) > 0.1)
    return X, [None if np.isnan(time) else int(k) for time, k in zip(X["came"], y, strict=True)]


def by_the_protocol(X, y, moments):
    """The probability of label 1, from a model that is taught afresh for each row."""
    answers = []
    for i, moment in enumerate(moments):
        known = X[:i][X["came"][:i] <= moment]
        model = NaiveBayes()
        model.learn_many(known[["a"]], [y[row] for row in known.index])
        answers.append(model.predict_proba_one({"a": X["a"][i]}).get(1, 0.0))
    return pytest.approx(answers)


def with_dates(X, zone=None):
    start = pd.Timestamp("2026-01-01", tz=zone)
    return X.assign(**{name: start + pd.to_timedelta(X[name], "h") for name in ("at", "came")})


def ones(model, X, y, **options):
    return list(progressive_predictions(model, X, y, probabilities=True, **options)[1])


@pytest.mark.parametrize(
    "convert", [lambda X: X, with_dates, lambda X: with_dates(X, "Asia/Tokyo")]
)
def test_labels_are_learnt_when_they_came(convert):
    numbers, y = late_table()
    expected, X = by_the_protocol(numbers, y, numbers["at"]), convert(numbers)
    untimed, bare = X.drop(columns="at"), X.drop(columns="came")
    assert ones(NaiveBayes(time="at"), X, y, label_time="came") == expected
    assert ones(NaiveBayes(time="at"), bare, y, label_time=X["came"]) == expected
    assert ones(NaiveBayes(time="at"), bare, y, label_time=list(X["came"])) == expected
    assert ones(NaiveBayes(), untimed, y, label_time="came", t=X["at"]) == expected
    assert ones(NaiveBayes(), untimed, y, label_time="came", moment=X["at"]) == expected
    waits = X["came"].clip(lower=X["at"]) - X["at"]
    for table, delay in (bare, waits), (bare, waits.to_numpy()), (bare.assign(w=waits), "w"):
        assert ones(NaiveBayes(time="at"), table, y, delay=delay, moment="at") == expected


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: Frozen(PerKey(model, "key"), 1000),
        lambda model: compose.Discard("key") | model,
        lambda model: ensemble.VotingClassifier([model, model.clone()]),
    ],
)
def test_label_times_meet_the_time_column_of_a_wrapped_model(wrap):
    X, y = late_table()
    found, expected = (
        progressive_predictions(wrap(NaiveBayes(time="at")), X, y, label_time="came", moment=moment)
        for moment in (None, "at")
    )
    assert found.equals(expected)


def test_label_times_meet_the_row_numbers_where_there_is_no_time():
    X, y = late_table()
    found = progressive_predictions(
        NaiveBayes(), X[["came", "a"]].to_numpy(), y, label_time=0, probabilities=True
    )
    assert list(found[:, 1]) == by_the_protocol(X, y, range(len(X)))


@pytest.mark.parametrize("role", ["label_time", "delay"])
def test_the_column_of_a_labels_lateness_is_no_feature(role):
    (X, y), ours, rivers = late_table(), NBCD(time="at"), naive_bayes.GaussianNB()
    for model in (ours, rivers):
        progressive_predictions(model, X.abs(), y, **{role: "came"})
    assert set(ours.features) == {"a", "key"} and "came" not in rivers.gaussians[0]


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"label_time": [1, 2, 3], "delay": 0}, "not both"),
        ({"label_time": "nowhere"}, "'x1'"),
        ({"label_time": [1, None, 3]}, "row 1 has a label but no label_time"),
        ({"delay": [1, 1, np.nan]}, "row 2 has a label but no delay"),
        ({"delay": np.array([1, -1, 1])}, "negative"),
        ({"label_time": pd.date_range("2026", periods=3)}, "'naive', but .* 'number'"),
        ({"label_time": [1, 2, 3], "t": [1, None, 3]}, "row 1 has no moment"),
    ],
)
def test_a_bad_label_time_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        progressive_predictions(NBCD(), *synth.ClassDrift().to_frame(3), **options)


@pytest.mark.parametrize("backend", ["pandas", "polars", "numpy"])
def test_batches_before_learning_and_of_no_rows(backend):
    stream = synth.ClassDrift(seed=0)
    X, y = stream.to_arrays(3)[:2] if backend == "numpy" else stream.to_frame(3, backend)
    model = NBCD()
    model.learn_many(X[:0], y[:0])
    assert list(model.predict_many(X)) == [None] * 3 and model.predict_proba_many(X).shape[1] == 0
    model.learn_many(X, y)
    assert len(model.predict_many(X[:0])) == 0
    with pytest.raises(ValueError, match="3 rows but y has 2"):
        model.learn_many(X, y[:2])


@pytest.mark.parametrize("inner", [NaiveBayes, naive_bayes.GaussianNB])
def test_frozen_is_its_model_on_the_first_rows(inner):
    stream = synth.RotatingGaussians(speed=1, seed=0, n_samples=100)
    rows, batched = list(stream), Frozen(inner(), 30)
    batched.learn_many(*stream.to_frame(), t=range(100))
    expected = teach(inner(), rows[:30]).predict_proba_one(rows[50][0])
    for model in (batched, teach(Frozen(inner(), 30), [(rows[0][0], None), *rows])):
        assert model.predict_proba_one(rows[50][0], t=3) == expected


@pytest.mark.parametrize("inner", [NBCD, naive_bayes.GaussianNB])
def test_each_key_has_a_model_of_its_own(inner):
    rows = list(synth.RotatingGaussians(speed=1, seed=0).take(300))
    keys = [{"key": 1}, {"key": "b"}, {}, {"key": None}, {"key": float("nan")}]
    model = teach(PerKey(inner(), "key"), [(x | keys[i % 5], y) for i, (x, y) in enumerate(rows)])
    x = rows[0][0]
    for key, places in ((1, {0}), ("b", {1}), (None, {2, 3, 4})):
        alone = teach(inner(), [row for i, row in enumerate(rows) if i % 5 in places])
        assert model.predict_proba_one(x | {"key": key}) == alone.predict_proba_one(x)
    assert model.predict_one(x | {"key": "unseen"}) is None and set(model.models) == {1, "b", None}


def test_a_refused_row_or_key_adds_no_model(monkeypatch):
    monkeypatch.setattr(limits, "MAX_KEYS", 2)
    model = teach(PerKey(NBCD(), "key"), [({"key": 1, "a": 1.0}, "A")])
    before = snapshot(model)
    with pytest.raises(TypeError, match="'a'"):
        model.learn_one({"key": 2, "a": []}, "A")
    with pytest.raises(ValueError, match="column 'key' is past the limit of 2 keys"):
        model.learn_many(pd.DataFrame({"key": [1, 2, 3], "a": 1.0}), list("AAA"))
    assert snapshot(model) == before


@pytest.mark.parametrize("labels", [[1, 2], [2**63 + 1, -1], [1, "b"], [(1, 2), (3, 4)]])
def test_batches_take_pandas_indexes_and_arrays_and_any_labels(labels):
    X, model = pd.DataFrame({"a": pd.array([0, 5, None], "Float64")}), NBCD(categorical=()).clone()
    y = pd.array([*labels, None], object)
    model.learn_many(X, y, t=pd.date_range("2026", periods=3, tz="UTC"))
    assert model.predict_many(X[:2]).tolist() == labels
    assert model.drift_report().time == dt.datetime(2026, 1, 2, tzinfo=dt.UTC)
