"""A change to an argument takes effect, or is refused. It is never just stored."""

import inspect

import numpy as np
import pytest

import river_extra_drift as red

from .helpers import every_classifier, snapshot, teach

START = [(0.0, "low"), (10.0, "high")]


@pytest.mark.parametrize(
    "change",
    [lambda m: setattr(m, "learning_rate", 0.5), lambda m: m.mutate({"learning_rate": 0.5})],
)
def test_a_new_learning_rate_takes_effect_and_is_saved(change, tmp_path):
    change(model := teach(red.LVQ1(), START))
    red.save(model, tmp_path / "m.json")
    for own in (model, red.load(tmp_path / "m.json")):
        assert teach(own, [(2.0, "low")]).prototypes["low"] == [{"a": 1.0}]


@pytest.mark.parametrize("kind", [red.NBCD, red.AdaptiveNBCD])
def test_a_new_horizon_takes_effect(kind):
    X, y, _ = red.synth.RotatingGaussians(seed=0).to_arrays(2000)
    changed, built = kind(), kind(horizon=300)
    for model in (changed, built):
        model.learn_many(X, y)
    before = changed.predict_proba_many(X[:9])
    changed.horizon = 300
    assert np.array_equal(changed.predict_proba_many(X[:9]), built.predict_proba_many(X[:9]))
    assert not np.allclose(before, built.predict_proba_many(X[:9]))


def test_a_bad_value_is_refused():
    model = red.LVQ1()
    with pytest.raises(ValueError, match="learning_rate must be"):
        model.learning_rate = -1
    assert model.learning_rate == 0.05


@every_classifier
def test_every_other_argument_is_fixed(make):
    model = teach(make(), START)
    before = snapshot(model)
    for name in inspect.signature(type(model)).parameters.keys() - model._mutable_attributes:
        with pytest.raises(AttributeError, match=f"{name} cannot be changed"):
            setattr(model, name, getattr(model, name))
    assert snapshot(model) == before
