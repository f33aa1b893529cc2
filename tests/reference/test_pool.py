import itertools

import numpy as np
from numpy.testing import assert_allclose

from river_extra_drift import DriftForecastingClassifier
from river_extra_drift._core.storage import allocate
from river_extra_drift._kernels.adaptive import pool as kernel
from river_extra_drift._kernels.common import Sizes

from . import pool
from .recording import record


def test_a_prediction_is_the_softmax_of_the_weighted_votes():
    for step in record():
        votes = np.hstack(list(step.probe.votes.values()))
        expected = pool.probabilities(step.pool.weights, step.probe.position, votes)
        assert_allclose(step.probe.probabilities, expected, rtol=1e-10)


def test_a_model_learns_its_nearest_band_from_the_presents_votes():
    variances = np.array([v.variance for v in DriftForecastingClassifier._engine.votes.values()])
    n_compared = 0
    for n_rows, (before, step) in enumerate(itertools.pairwise(record()), 1):
        # An older snapshot's votes are overwritten, so rows on which they count here are left out.
        if [own for own in step.scorings if own.position < 1] != [(n_rows, 0)]:
            continue
        lesson, old = step.lesson, before.pool
        right = pool.probabilities(old.weights, 0, step.votes)[lesson.label]
        weight = pool.sampled_weight(right, lesson.weight, n_rows)
        weights, covariances = pool.learn(
            old.weights, old.covariance, 0, step.votes, lesson.label, weight, variances
        )
        assert_allclose(step.pool.weights[0], weights[0], atol=1e-11)
        assert_allclose(step.pool.covariance[0], covariances[0], atol=1e-11)
        n_compared += 1
    assert n_compared > 200


def test_all_bands_over_a_long_run():
    rng, variances = np.random.default_rng(0), np.array([0.3, 0.04, 0.04, 0.1, 0.2])
    state = allocate(kernel.blueprint(Sizes(1, 1, 1, rows=256), len(variances)))
    work, found = allocate(kernel.workspace(len(variances))), np.zeros(3)
    state.weights[0], state.covariance[0] = 0.3, np.diag(variances)
    weights, covariances = state.weights[:1].copy(), state.covariance[:1].copy()
    for farthest in np.linspace(0, len(state.weights) - 1, 300):
        position = rng.choice([rng.uniform(0, farthest), np.floor(farthest)])
        label, weight = rng.integers(3), rng.choice([0.25, 1, 15])
        votes = rng.normal(size=(3, len(variances)))
        votes[label] += rng.choice([0.5, 10], p=[0.9, 0.1])  # some rows are all but certain
        while len(weights) - 1 < position:
            weights = np.concatenate([weights, weights[-1:]])
            first = np.diag(variances) * kernel.CAUTION ** len(covariances)
            covariances = np.concatenate([covariances, [first]])

        kernel.start_bands(state, position, variances)
        kernel.weigh(state, work, position)
        kernel.combine(work, votes, found)
        assert_allclose(found, pool.probabilities(weights, position, votes), rtol=1e-9)
        weight = kernel.sample(found[label], weight, rng.integers(10**6))
        if not weight:
            continue
        kernel.learn(state, work, position, votes, found, label, weight, variances)
        weights, covariances = pool.learn(
            weights, covariances, position, votes, label, weight, variances
        )
        assert_allclose(state.weights[: len(weights)], weights, atol=1e-10)
        assert_allclose(state.covariance[: len(weights)], covariances, atol=1e-10)


def test_sampling_keeps_the_mean_weight():
    for right in (0.5, 0.97, 0.999):
        assert_allclose(
            np.mean([kernel.sample(right, 2.0, n) for n in range(20_000)]), 2, rtol=0.02
        )


def test_holding_back_blends_the_learnt_weights_with_the_steady_ones():
    work, learnt, steady = allocate(kernel.workspace(3)), [2, -1, 0.5], np.array([0, 1, 0.5])
    for trust, expected in [(0, steady), (0.25, [0.5, 0.5, 0.5]), (1, learnt)]:
        work.weights[:] = learnt
        kernel.hold_back(work, steady, trust)
        assert_allclose(work.weights, expected)
