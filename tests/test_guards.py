"""Slips that would give a wrong model or answer in silence get an error, and change nothing."""

import copy
import datetime as dt
import pickle

import numpy as np
import pandas as pd
import pytest
from river import naive_bayes, preprocessing

import river_extra_drift as red

from .helpers import CLASSIFIERS, every_classifier, snapshot, teach

S = [(0, "A"), (10, "B"), (2, "A"), (12, "B")]
WITH_LABELS = {kind.__name__: kind for kind in CLASSIFIERS} | {
    "Frozen": lambda labels: red.Frozen(red.NBCD(), 50, labels),
    "PerKey": lambda labels: red.PerKey(red.NBCD(), "device", labels),
    "inside PerKey": lambda labels: red.PerKey(red.NBCD(labels=labels), "device"),
    "around River's": lambda labels: red.Frozen(naive_bayes.GaussianNB(), 50, labels),
    "around a pipeline": lambda labels: red.PerKey(
        preprocessing.StandardScaler() | red.LVQ1(), "device", labels
    ),
}
LOOK_ALIKES = [("ok", "OK"), ("ok", "ok."), ("ok", "ok "), (1, "1"), ("1.0", 1), (True, "true")]


@every_classifier
@pytest.mark.parametrize("known, slip", LOOK_ALIKES)
def test_a_label_that_looks_like_another(make, known, slip):
    model = teach(make(), [(1, known)])
    before, names_both = snapshot(model), f"{known!r} and {slip!r}"
    with pytest.raises(ValueError, match=names_both):
        model.learn_one({"a": 2, "new": 1, "device": "another"}, slip)
    with pytest.raises(ValueError, match=names_both):
        model.learn_many(pd.DataFrame({"a": [1, 2]}), ["other", slip])
    with pytest.raises(ValueError, match=names_both):
        make().learn_many(pd.DataFrame({"a": [1, 2], "device": ["p", "q"]}), [known, slip])
    assert snapshot(model) == before


def test_labels_that_only_resemble_each_other_are_classes():
    labels = [1, 10, 1.5, "01", "1.10", "1.1", "a.b", "ab", "", -1]
    assert len(teach(red.NBCD(), enumerate(labels)).classes) == len(labels)


@pytest.mark.parametrize("make", WITH_LABELS.values(), ids=WITH_LABELS)
def test_labels_allows_exactly_those_given(make):
    model = make(labels=np.array(["a", "A", "unused"])).clone()
    model = pickle.loads(pickle.dumps(teach(model, [(1.0, "a"), (2.0, None)])))
    teach(model, [(9.0, "A")])
    assert model.all_classes == ["A", "a"]
    with pytest.raises(ValueError, match="'b' is not among the allowed"):
        model.learn_one({"a": 1.0}, "b")
    with pytest.raises(ValueError, match="'b' is not among the allowed"):
        model.learn_many(pd.DataFrame({"a": [1.0, 2.0]}), ["unused", "b"])
    assert model.all_classes == ["A", "a"]


def test_labels_and_a_fleets_classes_are_saved(tmp_path):
    for labels, refused in ((["a", "A"], "b"), (None, "A")):
        red.save(teach(red.PerKey(red.NBCD(), "k", labels), [(1, "a")]), tmp_path / "m.json")
        with pytest.raises(ValueError, match=repr(refused)):
            red.load(tmp_path / "m.json").learn_one({"a": 1, "k": "new"}, refused)


@pytest.mark.parametrize("labels", ["ab", [], 3, [None], [["a"]]])
def test_labels_must_be_a_list_of_labels(labels):
    with pytest.raises((ValueError, TypeError), match="labels"):
        red.NBCD(labels=labels)


@pytest.mark.parametrize("known, slip", [(0, "0"), ("7", 7.0)])
def test_a_key_that_changes_its_type(known, slip):
    model = teach(red.PerKey(red.NBCD(), "k"), [({"k": known, "a": 1}, "A")])
    with pytest.raises(ValueError, match="differ only in type"):
        model.learn_one({"k": slip, "a": 1}, "A")
    assert list(model.models) == [known]


@every_classifier
def test_a_batch_whose_features_are_all_renamed(make):
    model, X = make(time="t"), pd.DataFrame({"t": range(4), "a": [a for a, _ in S], "b": 1.0})
    assert model.predict_many(X).isna().all()
    model.learn_many(X, [y for _, y in S])
    for predict in (model.predict_many, model.predict_proba_many):
        with pytest.raises(ValueError, match="features, 'a', 'b': its columns are 't', 'A', 'B'"):
            predict(X.rename(columns={"a": "A", "b": "B"}))
    assert model.predict_many(X.rename(columns={"b": "B"})).tolist() == [y for _, y in S]


@every_classifier
def test_a_misspelt_time_column(make):
    model = make(time="tim")
    with pytest.raises(ValueError, match="no time column 'tim'; the columns are 'time', 'a'"):
        model.learn_one({"time": 1, "a": 1}, "A")
    with pytest.raises(ValueError, match="no time column 'tim'"):
        model.learn_many(pd.DataFrame({"time": [1], "a": [1]}), ["A"])
    assert not model.all_classes
    model.learn_one({"tim": None, "a": 1}, "A")
    with pytest.raises(ValueError, match="no time column 'tim'"):
        model.learn_one({"a": 1}, "A")
    model.learn_one({"a": 1}, "A", t=5)
    model.learn_one({"a": 2}, "B")
    assert (model.all_classes, model.last_time) == (["A", "B"], 5)


@every_classifier
@pytest.mark.parametrize("kind", [float, int, object])
def test_masked_values_are_missing(make, kind):
    rng, hours = np.random.default_rng(0), np.datetime64("2026-01-01T00") + np.arange(40)
    X = np.ma.array(rng.integers(9, size=(40, 2)).astype(kind), mask=rng.random((40, 2)) < 0.3)
    y = np.ma.array(rng.integers(2, size=40), mask=rng.random(40) < 0.3)
    t = np.ma.array(hours, mask=np.arange(40) % 5 == 4)
    masked, plain = make(), make()
    masked.learn_many(X, y, t)
    for row, label, time in zip(X.tolist(), y.tolist(), t.tolist(), strict=True):
        plain.learn_one(dict(enumerate(row)), label, time)
    assert plain.last_time > dt.datetime(2026, 1, 2)
    expected = [list(plain.predict_proba_one(dict(enumerate(row))).values()) for row in X.tolist()]
    assert masked.predict_proba_many(X).tolist() == expected


@every_classifier
def test_a_shallow_copy_stands_alone(make):
    original = teach(make(), S)
    before, twin = snapshot(original), copy.copy(original)
    teach(twin, [({"a": 30, "b": "new"}, "C")])
    assert snapshot(original) == before
    assert (twin.predict_one({"a": 30}), original.predict_one({"a": 30})) == ("C", "B")
