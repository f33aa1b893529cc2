import numpy as np
import pytest
from numpy.testing import assert_allclose

from river_extra_drift._core.storage import allocate
from river_extra_drift._kernels.adaptive.experts import cycles as kernel
from river_extra_drift._kernels.adaptive.horizons import PRESENT
from river_extra_drift._kernels.common import Sizes

from .direct import history_of, lesson_of, shared_of, votes_of
from .recording import record


def log_ratios(times, labels, frequency, n_rows):
    """[phase, class], with the phase 0 at the last time."""
    times, labels, phases = times[-n_rows:], labels[-n_rows:], np.arange(kernel.N_PHASES)
    period = 1 / (frequency * np.diff(times).mean())
    weights = np.exp(-np.arange(n_rows)[::-1] / max(kernel.CYCLES_KEPT * period, kernel.ROWS_KEPT))
    positions = (times - times[-1]) * frequency * kernel.N_PHASES
    nearness = [np.interp(positions, phases, phases == p, period=len(phases)) for p in phases]
    counts = (np.array(nearness) * weights) @ np.eye(labels.max() + 1)[labels]
    overall = (counts.sum(axis=0) + 0.5) / (counts.sum(axis=0) + 0.5).sum()
    borrowed = np.maximum(kernel.BORROWED, 0.5 / overall)
    shares = (counts + borrowed * overall) / (counts.sum(axis=1, keepdims=True) + borrowed)
    return np.log(shares / overall)


@pytest.mark.parametrize("is_even", [True, False])
@pytest.mark.parametrize(("window", "period"), [(0, 24), (1, 168), (2, 1500)])
def test_each_window_finds_its_period_and_votes_for_its_shares(window, period, is_even):
    rng, n_rows = np.random.default_rng(0), 5000
    times = np.cumsum(np.ones(n_rows) if is_even else rng.exponential(size=n_rows))
    labels = (rng.random(n_rows) < 0.5 + 0.4 * np.sin(2 * np.pi * times / period)).astype(int)
    labels[rng.random(n_rows) < 0.05] = 2
    state, past = allocate(kernel.blueprint(Sizes(3, 0, 0))), history_of(times, labels)
    kernel.learn(state, None, shared_of(history=past), lesson_of(labels[-1], n_rows, 3))

    frequencies = state.cycles[PRESENT]["frequency"]
    assert np.flatnonzero(frequencies).tolist() == [window]
    assert 1 / frequencies[window] == pytest.approx(period, rel=0.02)
    table = log_ratios(times, labels, frequencies[window], min(kernel.WINDOWS[window], n_rows))
    phases = np.arange(kernel.N_PHASES) / kernel.N_PHASES
    for ahead in rng.uniform(-period, 3 * period, 20):
        votes = votes_of(kernel.EXPERT, state, None, shared_of(time=times[-1] + ahead), 3)
        expected = np.zeros_like(votes)
        turns = ahead * frequencies[window]
        expected[:, window] = [np.interp(turns, phases, own, period=1) for own in table.T]
        assert_allclose(votes, expected, atol=1e-9)


@pytest.mark.parametrize(("period", "is_whole"), [(24.01, True), (24.5, False)])
def test_estimates_give_a_whole_period_or_their_median(period, is_whole):
    pace, estimates = 60.0, np.zeros(kernel.N_ESTIMATES)
    found = 1 / (pace * np.random.default_rng(0).normal(period, 0.05, 21))
    for frequency in [*3 * found, *found]:  # the first are of another cycle
        steady = kernel._steady(estimates, frequency, pace)
    assert steady == pytest.approx(1 / (24 * pace) if is_whole else np.median(found), rel=1e-12)


def test_a_model_is_silent_on_labels_with_no_cycle():
    steps = record()
    assert steps[-1].experts["cycles"].windows["searched_at"][0] > len(steps) / 2
    assert not any(step.probe.votes["cycles"].any() for step in steps)
