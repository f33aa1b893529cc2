"""An expert is its file and one line: pooling, snapshots, explanations and saving all follow."""

import numpy as np
import pytest

import river_extra_drift as red
from river_extra_drift._core.self_tuning import SelfTuningClassifier
from river_extra_drift._kernels.adaptive.engine import Engine
from river_extra_drift._kernels.adaptive.experts import priors

from . import toy


class Plain(SelfTuningClassifier):
    _engine = Engine([priors.EXPERT], say=1.0)


class WithToy(SelfTuningClassifier):
    _engine = Engine([toy.EXPERT, priors.EXPERT], say=1.0)


LABELS = np.arange(300) % 2  # the last label is always the wrong one


def teach(model, labels=LABELS):
    right = []
    for y in labels.tolist():
        right.append(model.predict_one({"a": 0.0}) == y)
        model.learn_one({"a": 0.0}, y)
    return np.mean(right)


def reopened(model, kind):
    fresh = kind()
    fresh.from_state(model.to_state())
    return fresh


def test_the_pool_learns_what_a_new_vote_is_worth():
    teach(model := WithToy())
    assert teach(model) == 1
    assert model.to_state()["parts"]["pool.weights"].whole("band", "vote")[0, 0] < -1
    lines = dict(line.split("  ", 1) for line in model.debug_one({"a": 0.0}).splitlines()[:4])
    assert float(lines["Last label"].split()[1]) < -1 and "Priors" in lines


def test_its_snapshots_are_taken_and_its_state_is_saved():
    teach(model := WithToy(), np.arange(100) % 3)
    saved = model.to_state()["parts"]["experts.last_label.is_last"].whole("snapshot", "label")
    newest_rows = np.array([100, 88, 80, 96, 64])  # the present's, then each copy's
    assert saved.argmax(axis=1).tolist() == ((newest_rows - 1) % 3).tolist()
    assert reopened(model, WithToy).predict_proba_one({}) == model.predict_proba_one({})


def test_an_expert_that_a_file_lacks_starts_blank_with_no_say():
    teach(old := Plain(), np.arange(100) // 25 % 2)
    new = reopened(old, WithToy)
    assert new.predict_proba_one({"a": 0.0}) == pytest.approx(old.predict_proba_one({"a": 0.0}))
    teach(new)
    assert new.to_state()["parts"]["pool.weights"].whole("band", "vote")[0, 0] < -0.1


def test_a_file_with_an_unknown_expert_is_refused():
    teach(model := WithToy())
    with pytest.raises(ValueError, match="'last_label.repeats' is unknown"):
        reopened(model, Plain)


@pytest.mark.parametrize(
    "wrap", [lambda m: m, lambda m: red.Frozen(m, 9), lambda m: red.PerKey(m, 7)]
)
def test_rows_with_no_label_are_observed(wrap):
    model = wrap(WithToy())
    model.learn_one({0: 1.0}, "A")
    model.learn_one({0: 1.0}, None)
    model.learn_many(np.ones((4, 1)), [None, "B", None, None], w=[1, 1, 1, 0])
    model.predict_many(np.ones((5, 1)))
    [learner] = model._learners()
    assert learner._state.experts[0].n_observed == 3 and learner.classes == ["A", "B"]
