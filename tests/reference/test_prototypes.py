import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from .prototypes import Store
from .recording import record


@pytest.mark.parametrize("name", ["recent_prototypes", "lasting_prototypes"])
def test_store_metric_and_votes(name):
    steps = record()
    reference = Store(name == "lasting_prototypes", steps[0].is_category)
    for step in steps:
        reference.learn(step)
        learnt, lesson, used = (
            step.experts[name],
            step.lesson,
            np.flatnonzero(reference.labels >= 0),
        )
        assert learnt.store["n_used"] == len(used)
        assert_array_equal(learnt.prototypes["label"][used], reference.labels[used])
        assert_allclose(learnt.prototypes["birth"][used], reference.births[used])
        assert_allclose(learnt.prototypes["mass"][used], reference.masses[used])
        assert_allclose(learnt.points.T[used], reference.points[used], rtol=1e-6, atol=1e-6)
        assert_allclose(learnt.metric, reference.metric, rtol=1e-5)
        votes = reference.votes(
            step.probe.values, lesson.moment + lesson.lateness, lesson.n_classes
        )
        assert_allclose(step.probe.votes[name], votes, atol=2e-5)
    assert len(used) == reference.size
