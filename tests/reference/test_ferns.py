import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from river_extra_drift._core.storage import allocate
from river_extra_drift._kernels.adaptive.experts import ferns as kernel
from river_extra_drift._kernels.common import Sizes

from .ferns import Ferns, least_useful
from .recording import record
from .streams import N_CLASSES


def test_questions_leaves_and_votes():
    steps = record()
    reference = Ferns(N_CLASSES, steps[0].is_category)
    for step in steps:
        reference.learn(step)
        learnt, n_classes = step.experts["ferns"], step.lesson.n_classes
        room = len(learnt.ferns)
        assert_array_equal(learnt.columns, reference.columns[:room])
        assert_array_equal(learnt.thresholds, reference.thresholds[:room])
        assert_allclose(learnt.leaves, reference.leaves[:room, :, :n_classes], atol=1e-5)
        assert_allclose(learnt.ferns["usefulness"], reference.usefulness[:room], atol=1e-6)
        votes = reference.votes(step.probe.values, n_classes)
        assert_allclose(step.probe.votes["ferns"], votes, atol=2e-5)
    assert reference.n_grown > kernel.N_FERNS


def test_the_least_useful_grown_up_fern_is_replaced():
    """No fern outgrows its youth within the recording."""
    rng, state = np.random.default_rng(0), allocate(kernel.blueprint(Sizes(1, 1, 1)))
    for rows in np.linspace(1, 3, 20) * kernel.YOUTH:
        state.ferns["usefulness"] = usefulness = rng.random(kernel.N_FERNS)
        state.ferns["birth"] = births = rng.uniform(0, rows, kernel.N_FERNS)
        assert kernel._least_useful(state, rows) == least_useful(usefulness, births, rows)
