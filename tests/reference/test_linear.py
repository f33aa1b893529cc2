import numpy as np
from numpy.testing import assert_allclose

from .linear import Linear
from .recording import record
from .streams import N_CLASSES


def test_weights_and_votes():
    steps = record()
    reference = Linear(N_CLASSES, len(steps[-1].slot_columns), steps[-1].is_category)
    for step in steps:
        reference.learn(step)
        learnt, n_classes, probe = step.experts["linear"], step.lesson.n_classes, step.probe
        n_dense, n_slots = reference.n_dense, len(step.slot_columns)
        expected = np.array([*reference.weights, reference.smooth, reference.smoother])
        # The categories' weights are in single precision, and their rounding reaches the rest.
        assert_allclose(learnt.weights, expected[:, :n_classes, :n_dense], atol=2e-5)
        by_slot = np.moveaxis(expected[:, :n_classes, n_dense:], -1, 0)
        assert_allclose(learnt.category_weights[:n_slots], by_slot[:n_slots], atol=2e-5)
        votes = reference.votes(probe.values, probe.horizon, n_classes)
        assert_allclose(probe.votes["linear"], votes, atol=1e-4)
