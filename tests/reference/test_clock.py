"""The clock's estimates beside the truth. Each tolerance is what its stamps leave unknown."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from river_extra_drift._core.storage import allocate
from river_extra_drift._kernels.adaptive import clock as kernel
from river_extra_drift._kernels.common import Sizes

from . import clock

N_ROWS, ROWS_A_DAY, DAY = 3000, 100, 1000.0
SETTLED = slice(1500, 2700)  # the rhythm has shown by then, and no row is cut off by the end


def on_days(days):
    return (DAY * np.array(days)[:, None] + 2.0 * np.arange(ROWS_A_DAY)).ravel()


TIMES = {
    "even": 5e8 + 60.0 * np.arange(N_ROWS),
    "random": np.cumsum(np.random.default_rng(0).exponential(size=N_ROWS)),
    "bursty": on_days(range(30)),
    "weekly": on_days([day for day in range(42) if day % 7 < 5]),
    "tied in fives": np.repeat(10.0 * np.arange(N_ROWS // 5), 5),
    "tied by day": np.repeat(DAY * np.arange(30), ROWS_A_DAY),
}


def fault(*values, reason):
    return pytest.param(*values, marks=pytest.mark.xfail(strict=True, reason=reason))


def reordered(times, longest_delay, seed=0):
    delays = np.random.default_rng(seed).uniform(0, longest_delay, len(times))
    return times[np.argsort(np.arange(len(times)) + delays)]


def run(times, state=None):
    """The clock after these rows, each row's tick, and the present after each."""
    state, ticks, presents = state or allocate(kernel.blueprint(Sizes(1, 1, 1))), [], []
    for t in times:
        ticks.append(kernel.learn(state, t))
        presents.append(state.now[0].present)
    return state, kernel.Tick(*np.transpose(ticks)), np.array(presents)


def spells_of(state):
    return state.spells[: state.now[0].n_spells].tolist()


@pytest.mark.parametrize("name", TIMES)
def test_a_row_in_order_is_at_its_rank(name):
    _, ticks, _ = run(TIMES[name])
    assert_array_equal(ticks.moment, clock.ranks(TIMES[name]))
    assert_array_equal(ticks.step, 1)


@pytest.mark.parametrize("longest_delay", [0, 20])
@pytest.mark.parametrize("name", ["even", "bursty", "weekly", "tied by day"])
def test_the_spells_are_those_of_the_sorted_times(name, longest_delay):
    state, _, _ = run(reordered(TIMES[name], longest_delay))
    assert_array_equal(spells_of(state), clock.spells(TIMES[name], DAY / 2))


@pytest.mark.parametrize("name", ["bursty", "weekly"])
def test_a_pause_is_the_rows_that_would_have_filled_it(name):
    times = TIMES[name]
    gaps = np.diff(times, prepend=times[0])
    missing = np.maximum(gaps / np.median(gaps) - 1, 0)
    assert_allclose(run(times)[1].pause[1:], missing[:-1], rtol=0.02)  # the next row confirms it


@pytest.mark.parametrize(
    ("name", "rows_off", "share_off"),
    [
        ("even", 1e-6, 0),
        ("bursty", 1, 0),
        ("weekly", 1, 0),
        ("tied in fives", 4, 0),
        ("tied by day", ROWS_A_DAY, 0),
        ("random", 15, 0.15),
    ],
)
def test_the_horizon_is_the_rows_to_come(name, rows_off, share_off):
    times, state = TIMES[name], None
    for start, n_rows in itertools.pairwise((0, 1730, 1900, 1999, 2001)):
        state, _, _ = run(times[start:n_rows], state)
        ahead = np.array([1, 10, 60, 150, 333, 600])
        found = [kernel.horizon(state, t) for t in times[n_rows - 1 + ahead]]
        assert_allclose(found, ahead, rtol=share_off, atol=rows_off)


@pytest.mark.parametrize(
    ("name", "longest_delay"),
    [
        ("even", 20),
        ("even", 200),
        ("bursty", 20),
        ("weekly", 20),
        fault("bursty", 200, reason="half-filled spells are copied as if they were the rhythm"),
    ],
)
def test_rows_ahead_among_reordered_rows(name, longest_delay):
    times, state = reordered(TIMES[name], longest_delay), None
    for start, n_rows in itertools.pairwise((0, 1730, 1870, 2040)):
        state, newest = run(times[start:n_rows], state)[0], times[:n_rows].max()
        t = np.sort(times[times > newest])[700]
        assert_allclose(kernel.rows_ahead(state, t), clock.rows_between(times, newest, t), rtol=0.1)


def test_the_horizon_is_cautious_among_reordered_rows():
    times = reordered(TIMES["even"], 200)
    state, newest = run(times[:2000])[0], times[:2000].max()
    t = newest + 30_000
    expected = kernel.CAUTION * clock.rows_between(times, newest, t)
    assert_allclose(kernel.horizon(state, t), expected, rtol=0.02)


def test_where_drift_runs_on_a_pause_counts_at_the_usual_pace():
    times = TIMES["weekly"]
    state, _, _ = run(times[:1950])
    state.now[0].runs_on, start = True, state.now[0].present
    expected = (times[1950:2100] - times[1949]) / np.median(np.diff(times))
    assert_allclose([kernel.horizon(state, t) for t in times[1950:2100]], expected, rtol=0.02)
    moments = np.array([kernel.learn(state, t).moment for t in times[1950:2100]])
    is_confirmed = np.diff(times[1949:2100]) < DAY / 2
    assert_allclose((moments - start)[is_confirmed], expected[is_confirmed], rtol=0.02)


def test_after_a_slowdown_the_horizon_follows_the_new_pace():
    times = np.cumsum(np.repeat([1.0, 200.0], 600))
    state, _, _ = run(times[:1000])
    assert_allclose(kernel.horizon(state, times[1099]), 100, rtol=0.02)


@pytest.mark.parametrize(("name", "rows_off"), [("even", 1), ("bursty", 2), ("weekly", 2)])
@pytest.mark.parametrize("rows_late", [7, 130, 640])
def test_one_late_row_is_at_its_rank(name, rows_off, rows_late):
    times = TIMES[name][:2050]
    late = times[-1 - rows_late]
    _, ticks, presents = run(np.r_[times[times != late], late])
    expected = clock.rows_between(times, late, times[-1])
    assert_allclose(presents[-1] - ticks.moment[-1], expected, atol=rows_off)


@pytest.mark.parametrize(
    ("name", "longest_delay", "mean_rows_off"),
    [("even", 20, 0.2), ("even", 200, 0.2), ("bursty", 20, 0.3), ("weekly", 20, 0.3)],
)
def test_reordered_rows_are_as_far_behind_as_their_ranks(name, longest_delay, mean_rows_off):
    times = reordered(TIMES[name], longest_delay)
    _, ticks, presents = run(times)
    errors = presents - ticks.moment - clock.rows_behind(times)
    assert abs(errors[SETTLED]).mean() < mean_rows_off


@pytest.mark.parametrize(
    ("name", "longest_delay", "seed"),
    [
        ("even", 20, 0),
        ("even", 200, 0),
        ("bursty", 20, 0),
        ("weekly", 20, 0),
        ("random", 20, 0),
        ("tied in fives", 20, 1),
        ("tied in fives", 20, 0),
        ("random", 20, 2),
    ],
)
def test_the_present_keeps_up_with_the_newest_rank(name, longest_delay, seed):
    times = reordered(TIMES[name], longest_delay, seed)
    newest = np.maximum.accumulate(clock.ranks(times))
    assert_allclose(np.ptp(run(times)[2][SETTLED]), np.ptp(newest[SETTLED]), rtol=0.1)


def test_a_clock_that_is_set_far_back_counts_on():
    times = np.r_[1e9 + np.arange(300.0), np.arange(300.0)]
    state, ticks, _ = run(times)
    n_doubted = int(kernel.LEAST_TO_GO_BACK) - 1
    assert_array_equal(ticks.step, np.repeat([1, 0, 1], [300, n_doubted, 300 - n_doubted]))
    assert_allclose(kernel.horizon(state, times[-1] + 50), 50, rtol=0.02)
