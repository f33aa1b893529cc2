import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import base, ensemble, linear_model, preprocessing

import river_extra_drift as red
from river_extra_drift import NaiveBayes, PerKey
from river_extra_drift.importance import feature_importance


class Linear(base.Classifier):
    """P(True) = 0.6 a + 0.3 b, and 0.1 more where c is "up"."""

    def __init__(self):
        self.times = []

    def learn_one(self, x, y):
        pass

    def predict_proba_one(self, x, t=None):
        self.times.append(t)
        p = 0.6 * x.get("a", 0) + 0.3 * x.get("b", 0) + 0.1 * (x.get("c") == "up")
        return {True: p, False: 1 - p}


@pytest.fixture
def X():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((1000, 3)), columns=["unused", "b", "a"])
    return frame.assign(c=rng.choice(["up", "down"], 1000))


def test_matches_the_closed_form_for_each_kind_of_input(X):
    found = feature_importance(Linear(), X)
    # Two uniform numbers differ by 1/3 on average, and two fair coins half the time.
    assert found == pytest.approx({"a": 0.2, "b": 0.1, "c": 0.05, "unused": 0}, rel=0.1)
    assert list(found) == ["a", "b", "c", "unused"]
    assert feature_importance(Linear(), X.to_dict("records")) == found
    assert feature_importance(Linear(), pl.DataFrame(X.to_dict("list"))) == found
    assert feature_importance(Linear(), X, seed=1) != found


def test_a_key_that_is_seldom_there_counts_for_its_share():
    rows = [{"a": 1.0} if i % 10 == 0 else {"b": None} for i in range(1000)]
    assert feature_importance(Linear(), rows) == pytest.approx({"a": 0.6 * 2 * 0.09}, rel=0.1)


def test_a_model_with_no_probabilities_counts_its_changes_of_mind(X):
    class Threshold(base.Classifier):
        def learn_one(self, x, y):
            pass

        def predict_one(self, x):
            return x["a"] > 0.5

    assert feature_importance(Threshold(), X)["a"] == pytest.approx(0.5, abs=0.05)


def test_the_model_stays_as_it_was(X):
    rows = X.drop(columns="c").to_dict("records")[:100]
    member = preprocessing.StandardScaler() | linear_model.LogisticRegression()
    model = ensemble.BaggingClassifier(member, n_models=2, seed=0)
    for x in rows:
        model.learn_one({"a": x["a"], "b": x["b"]}, x["a"] > 0.5)
    before = pickle.dumps(model)
    assert next(iter(feature_importance(model, rows))) == "a"
    assert pickle.dumps(model) == before


def test_a_wrapper_that_remembers_is_bypassed_and_times_are_passed_on(X):
    class Timed(Linear):
        def predict_proba_one(self, x, t=None):
            return super().predict_proba_one(x if t < 500 else {})

    model = red.Live(Timed(), id="b")
    found = feature_importance(model, X, t=np.arange(1000))
    assert found == pytest.approx({"a": 0.1, "c": 0.025, "unused": 0}, rel=0.15)
    assert not model.n_waiting


def test_times_and_keys_are_no_features(X):
    X = X.drop(columns="c").assign(t=np.arange(1000.0), shop=["x", "y"] * 500)
    model = PerKey(NaiveBayes(time="t"), key="shop")
    model.learn_many(X, X["a"] + 0.5 * X["b"] > 0.75)
    assert list(feature_importance(model, X)) == ["a", "b", "unused"]


def test_bad_input_is_named(X):
    with pytest.raises(TypeError, match="River classifier"):
        feature_importance("model", X)
    with pytest.raises(TypeError, match="must be a dict"):
        feature_importance(Linear(), [[1, 2]])
    with pytest.raises(ValueError, match="no rows"):
        feature_importance(Linear(), [])
    with pytest.raises(ValueError, match="1000 rows but t has 2"):
        feature_importance(Linear(), X, t=[1, 2])
