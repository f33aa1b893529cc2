from numpy.testing import assert_allclose

from .linear import Linear
from .recording import record
from .streams import N_CLASSES


def test_weights_and_votes():
    steps = record()
    reference = Linear(N_CLASSES, steps[-1].slot_columns, steps[-1].is_category)
    for step in steps:
        reference.learn(step)
        learnt, n_classes, probe = step.experts["linear"], step.lesson.n_classes, step.probe
        n_inputs = 1 + len(step.slot_columns)
        expected = [*reference.weights, reference.smooth, reference.smoother]
        for weights, own in zip(learnt.weights, expected, strict=True):
            assert_allclose(weights[:, :n_inputs], own[:n_classes, :n_inputs], atol=1e-9)
        votes = reference.votes(probe.values, probe.horizon, n_classes)
        assert_allclose(probe.votes["linear"], votes, atol=1e-9)
