"""What `explain_one` gives and `debug_one` prints must add up to the prediction."""

import datetime as dt
import decimal
import enum
import json
import re

import numpy as np
import pandas as pd
import pytest
from river import naive_bayes
from scipy import special

from river_extra_drift import LVQ1, NBCD, AdaptiveLVQ, Frozen, NaiveBayes, PerKey
from river_extra_drift._core.text import jsonable

from .helpers import ADAPTIVE, CLASSIFIERS, every_classifier, messy_rows, snapshot

QUERY = {"number": 2.5, "text": "c1", "count": 1, "flag": None, "device": "p"}


def taught(make, has_zeros=True):
    model = make()
    for x, y, t, w in messy_rows(0, wild=False):
        # Now and then a messy row has a 0 in place of a number.
        x = x if has_zeros else {name: v for name, v in x.items() if v != 0}
        model.learn_one(x, y, t=t, w=w)
    return model


def lines(table):
    cells = (re.split(r"\s{2,}", line) for line in table.splitlines()[1:])
    return {name: np.array(values, dtype=float) for name, *values in cells}


@pytest.mark.parametrize("make", [NBCD, NaiveBayes, *ADAPTIVE])
def test_the_terms_add_up_to_the_probabilities(make):
    model = taught(make)
    terms = lines(model.debug_one(QUERY, t=320).split("\n\n")[0])
    expected = list(model.predict_proba_one(QUERY, t=320).values())
    assert terms.pop("Probability") == pytest.approx(expected, abs=1e-4)
    assert special.softmax(sum(terms.values())) == pytest.approx(expected, abs=5e-3)


def test_lvq_shows_each_features_share_of_the_distance():
    model = taught(LVQ1)
    expected = [(2.5 - prototypes[0]["number"]) ** 2 for prototypes in model.prototypes.values()]
    terms = lines(model.debug_one(QUERY))
    assert terms["number = 2.5"] == pytest.approx(expected, rel=1e-3)
    assert model.classes[terms["Total"].argmin()] == model.predict_one(QUERY)


@every_classifier
def test_explaining_names_the_features_and_changes_nothing(make):
    model = taught(make)
    before = snapshot(model)
    assert "text = c1" in model.debug_one(QUERY) and snapshot(model) == before
    assert "\x1b" not in model.debug_one(QUERY | {"text": "\x1b[2J"})
    assert "No row" in make().debug_one(QUERY)


@pytest.mark.parametrize("make", [NBCD, NaiveBayes, *ADAPTIVE])
def test_the_data_add_up_to_the_probabilities(make):
    model = taught(make)
    found = model.explain_one(QUERY, t=320)
    parts = [own["scores"] for own in found["experts"] or found["features"]] + [found["priors"]]
    totals = [sum(part.get(label, 0) for part in parts) for label in model.classes]
    assert special.softmax(totals) == pytest.approx(list(found["probabilities"].values()), abs=1e-6)


@every_classifier
def test_every_explanation_has_one_shape(make):
    model, blank = taught(make), make().explain_one(QUERY)
    found = model.explain_one(QUERY, t=320)
    assert found["prediction"] == model.predict_one(QUERY, t=320)
    assert found["probabilities"] == model.predict_proba_one(QUERY, t=320)
    assert found.keys() == blank.keys() and not any(blank.values())
    assert {own["feature"]: own["value"] for own in found["features"]}["text"] == "c1"
    ranges = [np.ptp(list(own["scores"].values())) for own in found["features"]]
    assert ranges == sorted(ranges, reverse=True) and ranges[0] > 0


@pytest.mark.parametrize("make", [LVQ1, AdaptiveLVQ])
def test_the_nearest_prototype_is_a_row_like_this_one(make):
    model = make()
    for size, colour, y in [(1.0, "red", "berry"), (9.0, "green", "melon")] * 30:
        model.learn_one({"size": size, "colour": colour}, y)
    prototypes = model.explain_one({"size": 8.5, "colour": "green"})["prototypes"]
    melon = next(own["values"] for own in prototypes if own["label"] == "melon")
    assert melon == {"size": pytest.approx(9), "colour": "green"}


@every_classifier
def test_json_takes_an_explanation_of_any_types(make):
    day, name = dt.date(2026, 1, 2), ("sensor", np.int64(1))
    model, labels = make(categorical=[day]), [np.int64(3), ("a", 1), day]
    for i in range(30):
        model.learn_one({name: np.int8(i % 3), day: (i % 2, day), b"gap": 1.0}, labels[i % 3])
    found = model.explain_one({name: np.int8(1), day: (1, day), b"gap": np.nan})
    found = json.loads(json.dumps(found, allow_nan=False))
    assert found["prediction"] == ["a", 1]
    assert set(found["probabilities"]) == {"3", '["a", 1]', "2026-01-02"}
    values = {str(own["feature"]): own["value"] for own in found["features"]}
    assert values == {"['sensor', 1]": 1, "2026-01-02": [1, "2026-01-02"], "gap": None}


@pytest.mark.parametrize("wrap", [lambda m: Frozen(m, 99), lambda m: PerKey(m, "device")])
def test_a_river_model_is_explained_by_its_probabilities(wrap):
    model, alone = wrap(naive_bayes.GaussianNB()), naive_bayes.GaussianNB()
    for a in range(10):
        model.learn_one({"a": a}, a > 4)
        alone.learn_one({"a": a}, a > 4)
    found = model.explain_one({"a": 6}, t=3)
    assert found["probabilities"] == alone.predict_proba_one({"a": 6})
    assert found["prediction"] is True and found["features"] == []


@pytest.mark.parametrize(
    "value, text",
    [
        ([np.nan, -np.inf, pd.NA, pd.NaT, np.datetime64("NaT")], "[null, null, null, null, null]"),
        ((np.bool_(True), np.uint8(2), np.float32(0.5), np.str_("a")), '[true, 2, 0.5, "a"]'),
        ([decimal.Decimal("1.5"), 1e300, b"\xff"], r'[1.5, 1e+300, "\\xff"]'),
        ([np.datetime64("2026-01-02"), pd.Timestamp(0)], '["2026-01-02", "1970-01-01T00:00:00"]'),
        ([dt.timedelta(minutes=1), np.timedelta64(2, "m")], "[60.0, 120.0]"),
        ([{2, 1}, np.eye(1), enum.Enum("Colour", "red").red], '[[1, 2], [[1.0]], "red"]'),
        ({1: 0, "1": 1, b"1": 2}, '{"1 (int)": 0, "1": 1, "1 (bytes)": 2}'),
    ],
)
def test_jsonable(value, text):
    assert json.dumps(jsonable(value), allow_nan=False) == text


@pytest.mark.parametrize("make", CLASSIFIERS)
def test_a_report_covers_every_feature_and_class(make):
    model = taught(make, has_zeros=False)
    frame = model.drift_report().to_frame()
    assert frame.query("feature == 'constant'").level.tolist() == pytest.approx([7] * 4)
    # LVQ1's prototypes are pushed off their class's mean.
    slack = 0.35 if make is LVQ1 else 0.01
    late = frame.query("feature == 'late'").set_index("label").level
    assert late.to_dict() == pytest.approx({f"class {-k}": -k for k in range(4)}, abs=slack)
    assert frame.groupby("label").prior.first().sum() == pytest.approx(1)
    assert make().drift_report().to_frame().empty
