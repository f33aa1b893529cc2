"""Small inputs from users' reports about other naive Bayes and LVQ libraries."""

import copy
import datetime as dt
import math
import pickle

import pandas as pd
import polars as pl
import pytest

from river_extra_drift import LVQ1, NBCD

from .helpers import assert_valid, every_classifier, snapshot, teach

S = [(0, "A"), (10, "B"), (2, "A"), (12, "B"), (1, "A"), (11, "B")] * 5
MIRRORED = [({"a": a, "b": -a}, y) for a, y in S]


def ask(model, x, **options):
    x = x if isinstance(x, dict) else {"a": x}
    assert_valid(model.predict_proba_one(x, **options))
    return model.predict_one(x, **options)


@every_classifier
def test_no_answer_before_learning_and_none_is_no_class(make):
    model = make()
    assert (model.predict_one({"a": 1}), model.predict_proba_one({"a": 1})) == (None, {})
    before = snapshot(teach(model, S))
    assert snapshot(teach(model, [(5, None), (5, math.nan), (5, pd.NA)])) == before
    assert_valid(model.predict_proba_one({"a": 5}), "AB")


@every_classifier
def test_one_row(make):
    assert teach(make(), [(3, "A")]).predict_proba_one({"a": -7}) == {"A": 1.0}


@every_classifier
def test_constant_classes(make):
    model = teach(make(), [(2, "A"), (4, "B")] * 5)
    assert (ask(model, 2), ask(model, 4)) == ("A", "B")


def test_nbcd_is_sure_of_constant_classes_and_far_points():
    assert teach(NBCD(), [(2, "A"), (4, "B")] * 5).predict_proba_one({"a": 4})["B"] > 0.9
    assert teach(NBCD(), S).predict_proba_one({"a": 20})["B"] > 0.9
    assert teach(NBCD(), S).predict_proba_one({"a": -8})["A"] > 0.9


@every_classifier
def test_a_class_with_one_row(make):
    model = teach(make(), [*S, (30, "C")])
    assert (ask(model, 30), ask(model, 1)) == ("C", "A")


@every_classifier
@pytest.mark.parametrize("unit", [1e-10, 1e10])
def test_units(make, unit):
    scaled, plain = teach(make(), [(a * unit, y) for a, y in S]), teach(make(), S)
    assert ask(scaled, 11 * unit) == "B"
    for a in (11, 5.9):
        expected = plain.predict_proba_one({"a": a})
        assert scaled.predict_proba_one({"a": a * unit}) == pytest.approx(expected, abs=1e-6)


@every_classifier
def test_far_points(make):
    model = teach(make(), S)
    assert (ask(model, 20), ask(model, -8)) == ("B", "A")
    # Far out the wider class wins, and a window of 25 rows makes that A.
    assert ask(model, 1e6) == ("A" if getattr(model, "window", None) == 25 else "B")


@every_classifier
@pytest.mark.parametrize("unit", [1, 0.001])
def test_800_features(make, unit):
    model = teach(make(), [(dict.fromkeys(range(800), a * unit), y) for a, y in S])
    assert ask(model, dict.fromkeys(range(800), 11 * unit)) == "B"


@every_classifier
def test_a_feature_that_is_always_missing(make):
    model = teach(make(), [({"a": a, "b": math.nan}, y) for a, y in S])
    expected = teach(make(), S).predict_proba_one({"a": 11})
    assert model.predict_proba_one({"a": 11, "b": math.nan}) == expected
    assert ask(model, 11) == "B"


@every_classifier
@pytest.mark.parametrize("missing", [None, math.nan, math.inf, -math.inf, pd.NA, 10**400])
def test_a_missing_value_is_no_zero(make, missing):
    model = teach(make(), [*S, (missing, "B")])
    assert ask(model, 11) == "B"
    assert model.predict_proba_one({"a": missing}) == model.predict_proba_one({})


def test_an_empty_row_gets_the_priors():
    model = teach(NBCD(), [(0, "A"), (2, "A"), (1, "A"), (11, "B")] * 10)
    assert model.predict_proba_one({})["A"] == pytest.approx(0.75)


@every_classifier
def test_features_go_by_name(make):
    model = teach(make(), MIRRORED)
    expected = model.predict_proba_one({"a": 5.9, "b": -5.9})
    assert model.predict_proba_one({"b": -5.9, "a": 5.9}) == expected
    assert model.predict_proba_one({"new": 1, "b": -5.9, "a": 5.9}) == expected
    assert ask(model, {"b": -11}) == "B"


@every_classifier
@pytest.mark.parametrize("first, second", [("red", "blue"), (True, False)])
def test_categories(make, first, second):
    model = teach(make(), [({"c": first}, "A"), ({"c": second}, "B")] * 5)
    assert (ask(model, {"c": second}), ask(model, {"c": first})) == ("B", "A")
    assert model.predict_proba_one({"c": "unseen"}) == model.predict_proba_one({})


@every_classifier
def test_a_refused_row_changes_nothing(make):
    model = teach(make(), S)
    before = snapshot(model)
    with pytest.raises(TypeError, match="'b'"):
        model.learn_one({"a": 11, "b": [1, 2]}, "B")
    assert snapshot(model) == before


@every_classifier
def test_labels_are_not_positions(make):
    model = teach(make(), [(40, 4), (41, 4), (10, 1)])
    assert ask(model, 40) == 4
    assert_valid(model.predict_proba_one({"a": 40}), [1, 4])


@every_classifier
@pytest.mark.parametrize("labels", [(False, True), (0, 7)])
def test_frames_keep_their_backend_index_and_label_types(make, labels):
    values, y = [a for a, _ in S], [labels[y == "B"] for _, y in S]
    index = range(100, 130)
    frames = (
        (pd.DataFrame({"a": values}, index), pd.Series(y, index)),
        (pl.DataFrame({"a": values}), pl.Series(y)),
    )
    for X, series in frames:
        model = make()
        model.learn_many(X, series)
        predicted = model.predict_many(X)
        assert (type(predicted), predicted.dtype) == (type(series), series.dtype)
        assert predicted.to_list() == y
        assert list(getattr(predicted, "index", index)) == list(index)


@every_classifier
def test_batches_go_by_column_name(make):
    X, y = pd.DataFrame([x for x, _ in MIRRORED]), pd.Series([y for _, y in S])
    model = make()
    model.learn_many(X[:20], y[:20])
    model.learn_many(X[20:][["b", "a"]], y[20:])
    x = {"a": 5.9, "b": -5.9}
    assert model.predict_proba_one(x) == teach(make(), MIRRORED).predict_proba_one(x)


@every_classifier
def test_a_zero_weight_changes_nothing(make):
    model = teach(make(), S)
    before = snapshot(model)
    model.learn_one({"a": 500, "new": 1}, "new", w=0)
    assert snapshot(model) == before


def test_a_weight_of_two_is_the_row_twice():
    once, twice = teach(NBCD(), S), teach(NBCD(), S)
    once.learn_one({"a": 5}, "A", t=31, w=2)
    twice.learn_one({"a": 5}, "A", t=31)
    twice.learn_one({"a": 5}, "A", t=31)
    assert once.predict_proba_one({"a": 7}) == pytest.approx(twice.predict_proba_one({"a": 7}))
    assert once.windows == twice.windows


@every_classifier
def test_predicting_changes_nothing(make):
    model = teach(make(), S)
    first, before = model.predict_proba_one({"a": 5.9}), snapshot(model)
    for _ in range(100):
        ask(model, {"a": 200000, "new": "text"})
    assert (model.predict_proba_one({"a": 5.9}), snapshot(model)) == (first, before)


@every_classifier
def test_copies_continue_alike(make):
    model = teach(make(), S[:15])
    copies = [
        pickle.loads(pickle.dumps(model)),
        copy.deepcopy(model),
        model.clone(include_attributes=True),
    ]
    expected = teach(model, S[15:]).predict_proba_one({"a": 5.9})
    assert [teach(twin, S[15:]).predict_proba_one({"a": 5.9}) for twin in copies] == [expected] * 3


@every_classifier
def test_one_time_stamp_for_all_rows(make):
    model, noon = make(), dt.datetime(2026, 5, 1, 12)
    for a, y in S:
        model.learn_one({"a": a}, y, t=noon)
    assert ask(model, 11, t=noon + dt.timedelta(days=1)) == "B"


def test_one_time_stamp_invents_no_trend():
    model = NBCD(window=6)
    for a, y in S:
        model.learn_one({"a": a}, y, t=5)
    assert model.predict_proba_one({"a": 6.1}, t=1e6) == model.predict_proba_one({"a": 6.1}, t=5)


@pytest.mark.parametrize("make", [lambda: NBCD(window=6), NBCD])
def test_labels_out_of_order(make):
    model = make()
    for t in sorted(range(30), key=lambda t: t + (9 if S[t][1] == "A" else 1)):
        model.learn_one({"a": S[t][0]}, S[t][1], t=t)
    assert (ask(model, 1, t=30), ask(model, 11, t=30)) == ("A", "B")
    assert model.windows["a"][0] == 30 % model.window


@every_classifier
def test_a_shrinking_variance(make):
    model = teach(make(), [(138, "A"), (136, "A"), (137, "A")])
    assert all(ask(teach(model, [(135, "A"), (150, "B")]), 135) == "A" for _ in range(200))


def test_every_distance_zero():
    assert ask(teach(LVQ1(n_prototypes=2), [(1, "B"), (1, "A")] * 5), 1) == "A"


def test_a_class_on_both_sides_of_another():
    model = teach(LVQ1(n_prototypes=2), [(0, "A"), (20, "A"), (10, "B"), (11, "B")] * 10)
    assert [ask(model, a) for a in (0, 10, 20)] == ["A", "B", "A"]


def test_346_classes_of_one_row():
    model = teach(LVQ1(), [(10 * k, k) for k in range(346)])
    assert [ask(model, 10 * k) for k in range(346)] == list(range(346))
