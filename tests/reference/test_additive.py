import numpy as np
from numpy.testing import assert_allclose
from scipy.special import expit

from river_extra_drift._core.storage import allocate
from river_extra_drift._kernels.adaptive import delays
from river_extra_drift._kernels.adaptive.experts import additive as kernel
from river_extra_drift._kernels.adaptive.horizons import PRESENT
from river_extra_drift._kernels.adaptive.readings import GAP
from river_extra_drift._kernels.common import Sizes

from .additive import Additive, calendar_inputs
from .direct import lesson_of, shared_of, votes_of
from .recording import record
from .streams import N_CLASSES

SIZES = Sizes(2, 1, 1)
NO_DELAYS = allocate(delays.blueprint(SIZES))


def row(number, calendar=(GAP, GAP, GAP)):
    values, readings = np.array([number]), np.array([*calendar, number], np.float32)
    return shared_of(
        values=values, numbers=values, readings=readings, categories=[], delays=NO_DELAYS
    )


def test_weights_factors_and_votes():
    steps = record()
    reference = Additive(N_CLASSES, steps[-1].slot_columns, steps[-1].is_category)
    for step in steps:
        reference.learn(step)
        learnt, n_classes = step.experts["additive"], step.lesson.n_classes
        n_slots = len(step.slot_columns)
        own = np.s_[:n_classes, : reference.n_terms + n_slots]
        weights = np.hstack([learnt.weights, learnt.category_weights[:n_slots].T])
        precisions = np.hstack([learnt.precisions, learnt.category_precisions[:n_slots].T])
        assert_allclose(weights, reference.weights[own], atol=1e-5)
        assert_allclose(precisions, reference.precisions[own], rtol=1e-4, atol=1e-6)
        factors = np.c_[reference.factors, reference.factor_precisions]
        assert_allclose(learnt.factors.tolist(), factors, rtol=1e-5, atol=1e-5)
        votes = reference.votes(step.probe.values, n_classes)
        assert_allclose(step.probe.votes["additive"], votes, atol=2e-5)


def test_the_calendar_is_a_broken_line_around_each_cycle():
    rng = np.random.default_rng(0)
    state, work = allocate(kernel.blueprint(SIZES)), allocate(kernel.workspace(SIZES))
    weights = state.weights[PRESENT, :, 1 : kernel.FIRST_COLUMN_TERM]
    weights[:] = rng.normal(size=weights.shape)
    for calendar in [(0, 0, 0), (1, 1, 1), *rng.random((50, 3))]:
        votes_of(kernel.EXPERT, state, work, row(np.nan, calendar), 2)
        assert_allclose(work.scores, weights @ calendar_inputs(calendar), atol=1e-5)


def test_it_finds_the_true_odds_of_a_skewed_feature():
    def log_odds(z):
        return z + abs(z) - 1

    rng = np.random.default_rng(0)
    state, work = allocate(kernel.blueprint(SIZES)), allocate(kernel.workspace(SIZES))
    for n, z in enumerate(rng.normal(size=3000), 1):
        shared, label = row(np.exp(z)), int(rng.random() < expit(log_odds(z)))
        votes_of(kernel.EXPERT, state, work, shared, 2)
        kernel.learn(state, work, shared, lesson_of(label, n, 2))
    for z in np.linspace(-1.5, 1.5, 7):
        votes_of(kernel.EXPERT, state, work, row(np.exp(z)), 2)
        assert abs(expit(work.scores[1] - work.scores[0]) - expit(log_odds(z))) < 0.08
