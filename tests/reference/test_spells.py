import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from river_extra_drift._kernels.adaptive import spells as kernel

from . import clock

PAUSE = 5.0


def as_records(spells):
    return np.array([tuple(spell) for spell in spells], kernel.SPELL)


def add_all(times):
    spells, count = np.zeros(kernel.MOST_SPELLS, kernel.SPELL), 0
    for t in times:
        count = kernel.add(spells, count, t, PAUSE)
    return spells[:count]


def random_times(seed):
    """In no order, and whole, so that some are tied and some exactly a pause apart."""
    return np.random.default_rng(seed).integers(250, size=90).astype(float)


@pytest.mark.parametrize("seed", range(3))
def test_spells_in_any_order_are_those_of_the_sorted_times(seed):
    times = random_times(seed)
    for n in range(1, len(times)):
        assert_array_equal(add_all(times[:n]).tolist(), clock.spells(times[:n], PAUSE))


def test_only_the_newest_spells_are_kept():
    times = np.r_[np.repeat(np.arange(70) * 20.0, 3), 0]
    assert_array_equal(add_all(times).tolist(), clock.spells(times, PAUSE)[-kernel.MOST_SPELLS :])


def test_joining_is_finding_the_spells_with_a_longer_pause():
    times = random_times(0)
    spells = add_all(times)
    count = kernel.join(spells, len(spells), 2 * PAUSE)
    assert_array_equal(spells[:count].tolist(), clock.spells(times, 2 * PAUSE))


def test_measures_of_the_spells():
    times = random_times(0)
    expected = clock.spells(times, PAUSE)
    spells, pauses, starts = as_records(expected), clock.pauses(expected), expected[:, 0]
    assert kernel.count_rows(spells) == len(times)
    assert kernel.shortest_pause(spells) == np.diff(pauses).min()
    assert_allclose(kernel.mean_pace(spells), np.ptp(starts) / np.sum(times < starts[-1]))
    for t in range(-5, 255):
        assert kernel.find(spells, t) == np.searchsorted(starts, t, side="right") - 1
        assert kernel.paused_since(spells, t) == np.diff(np.maximum(pauses, t)).sum()


@pytest.mark.parametrize(
    ("lengths", "rows", "period"),
    [
        ([24], [9], 1),
        ([24, 24, 24, 24, 72], [9], 5),
        ([24, 48], [9, 3], 2),
    ],
)
def test_the_period_is_the_shortest_that_repeats(lengths, rows, period):
    starts = np.cumsum(np.resize(lengths, 30))
    spells = as_records(zip(starts, starts + 8, np.resize(rows, 30), strict=True))
    assert kernel.find_period(spells) == (period, True)


def test_spells_that_start_evenly_but_vary_in_rows_have_no_rhythm():
    starts, rows = 24 * np.arange(30), np.random.default_rng(0).integers(1, 100, 30)
    assert not kernel.find_period(as_records(zip(starts, starts + 8, rows, strict=True)))[1]


def test_spells_at_random_have_no_rhythm():
    starts = np.cumsum(np.random.default_rng(0).uniform(10, 100, 30))
    assert not kernel.find_period(as_records((start, start + 8, 9) for start in starts))[1]


def test_rows_by_is_the_rank_within_a_row():
    week = np.concatenate([day * 1000 + np.arange(n) for day, n in enumerate([30, 50, 20])])
    times = (5000.0 * np.arange(4)[:, None] + week).ravel()
    cycle = as_records(clock.spells(times, PAUSE)[:4])
    assert_allclose([kernel.rows_by(cycle, t) for t in times], clock.ranks(times) - 0.5, atol=0.501)
