"""The second stage's parts against closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from river_extra_drift._core import storage
from river_extra_drift._kernels.common import Sizes
from river_extra_drift._kernels.revision import arrivals, mixture, tracker


def test_the_blend_takes_a_step_towards_the_posterior():
    state, rng = storage.allocate(mixture.blueprint(2)), np.random.default_rng(0)
    weights, gains = np.full(5, 0.2), []
    for _ in range(200):
        given = rng.random(7).astype(np.float32) * np.linspace(0.5, 1, 7, dtype=np.float32)
        mixture.learn(state.view(np.recarray), given, 1.0, 1e6)
        posterior = weights * given[mixture.OWN :] / (weights @ given[mixture.OWN :])
        weights += mixture.BLEND_RATE * (posterior - weights)
        weights += mixture.RETURN_RATE * (0.2 - weights)
        gains.append(np.diff(np.log(given[[mixture.OWN, mixture.TRACKER]] + 1e-3))[0])
    assert_allclose(state["weight"][mixture.OWN :], weights, rtol=1e-4)
    ages = np.arange(200)[::-1]
    lead = np.sum(gains * (1 - 1 / mixture.FINAL_MEMORY) ** ages)
    assert state["lead"][mixture.TRACKER] == pytest.approx(lead, rel=1e-4)


def follow(rows, labels):
    state = storage.allocate(tracker.blueprint(Sizes(2, 2, 2)))
    squares, scores = np.zeros(4), np.zeros(4)
    for n, (row, label) in enumerate(zip(rows, labels, strict=True), 1):
        tracker.note_label(state, 2, label, n)
        tracker.weigh(state, tracker.MOVING, row, squares, scores)
        tracker.learn(state, row, np.eye(2)[label], squares, scores)
    return state


def test_the_tracker_finds_a_steady_velocity_and_weighs_by_normal_densities():
    rng, velocity = np.random.default_rng(0), np.array([0.02, -0.01])
    labels = rng.integers(2, size=1500)
    centres = 8.0 * labels[:, None] + np.arange(1500)[:, None] * velocity
    state = follow(centres + rng.normal(size=(1500, 2)), labels)
    means, parts = state.means[tracker.MOVING], state.parts[tracker.MOVING]
    assert_allclose(state.velocities.mean(axis=(0, 1)), velocity, atol=0.01)
    assert_allclose(means.mean(axis=1), 8.0 * np.arange(2)[:, None] + 1500 * velocity, atol=1)

    row, scores = means.mean(axis=(0, 1)), np.zeros(4)
    tracker.weigh(state, tracker.MOVING, row, np.zeros(4), scores)
    deviations = np.sqrt((1 + parts["excess"])[..., None] / state.precisions[tracker.MOVING])
    logs = stats.norm.logpdf(row, means, deviations).sum(axis=2) + parts["log_share"]
    assert_allclose(scores, special.softmax(logs).ravel(), rtol=1e-6)


def test_labels_that_fail_to_come_lower_their_class():
    """A tenth of the rows are of a quick class, and half of those get a label, until 1 in 50 do."""
    state, rng = storage.allocate(arrivals.blueprint(Sizes(2, 0, 0))), np.random.default_rng(0)
    for i in range(9000):
        arrivals.note_answer(state, i, i, np.array([0.9, 0.1]))
        if i >= 50 and rng.random() < (0.05 if i < 8000 else 0.01):
            arrivals.note_label(state, i - 50, 50, i, 1)
        if i == 8000:
            assert state.shares[-1, 1] == pytest.approx(0.5, rel=0.15)
            assert state.excess == pytest.approx([1, 1], abs=0.3)
    assert state.excess[0] == 1 and state.excess[1] < 0.75
