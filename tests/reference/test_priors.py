import numpy as np
from numpy.testing import assert_allclose

from . import priors
from .recording import lessons_of, record


def test_shares_and_votes():
    steps = record()
    for n, step in enumerate(steps, 1):
        lessons = lessons_of(steps[:n])
        assert_allclose(step.experts["priors"].shares, priors.shares(lessons), atol=1e-12)
        assert_allclose(step.probe.votes["priors"], priors.votes(lessons), atol=1e-12)


def test_the_slow_shares_start_as_weighted_frequencies():
    steps = record()[:13]
    lessons = lessons_of(steps)
    frequencies = np.bincount(lessons.label, lessons.weight) / lessons.weight.sum()
    assert_allclose(steps[-1].experts["priors"].shares[-1], frequencies, rtol=1e-12)
