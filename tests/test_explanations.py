"""What `debug_one` prints must add up to the prediction."""

import re

import numpy as np
import pytest
from scipy import special

from river_extra_drift import LVQ1, NBCD, NaiveBayes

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
