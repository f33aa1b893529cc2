import datetime as dt
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from river_extra_drift._kernels.adaptive import readings as kernel

EPOCH, DAY = dt.datetime(1970, 1, 1), dt.timedelta(days=1)


def read(t, values=(), has_dates=True, has_times=True):
    readings = np.full(kernel.N_CALENDAR + len(values), np.nan, np.float32)
    keeper = SimpleNamespace(has_dates=has_dates, has_times=has_times)
    kernel.read(keeper, t, np.array(values), readings)
    return readings


def test_the_calendar_from_1900_to_2100():
    edges = [0, -1, 86_399, 86_400, 4 * 86_400 - 1, 4 * 86_400]  # the last begins a week
    for seconds in [*edges, *np.random.default_rng(0).integers(-2.2e9, 4.1e9, 300).tolist()]:
        date = EPOCH + dt.timedelta(seconds=seconds)
        day, week, year = read(seconds * 1e6)
        midnight = dt.datetime.combine(date, dt.time())
        assert day == pytest.approx((date - midnight) / DAY, abs=1e-7)
        assert week == pytest.approx((date.weekday() + 0.5) / 7, abs=1e-7)
        # Leap days move the mean year about the true one.
        error = year - (date - dt.datetime(date.year, 1, 1)) / DAY / 365.25
        assert abs(error - round(error)) < 1.5 / 365


@pytest.mark.parametrize("lacks", ["has_dates", "has_times"])
def test_there_is_no_calendar_without_dates(lacks):
    assert_array_equal(read(1e15, **{lacks: False}), [kernel.GAP] * kernel.N_CALENDAR)


def test_values_follow_and_a_gap_is_below_them_all():
    readings = read(0.0, [1.5, np.nan, -(2.0**40)])[kernel.N_CALENDAR :]
    assert_array_equal(readings, [1.5, kernel.GAP, -(2.0**40)])
    assert readings.argmin() == 1
