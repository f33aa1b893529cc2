"""A row as trees read it: its calendar and then its values, with gaps below every number."""

import math

import numpy as np

from ..arrays import Floats, Record, Singles
from ..jit import kernel

DAY, WEEK, YEAR, N_CALENDAR = range(4)  # each reading is the share of its cycle that has passed
MICROSECONDS_A_DAY = 86_400e6
DAYS_A_YEAR = 365.2425
FIRST_WEEKDAY = 3.0  # 1970 began on a Thursday, and a week begins on Monday
GAP = float(np.float32(-1e30))


@kernel
def read(keeper: Record, t: float, values: Floats, readings: Singles) -> None:
    readings[DAY] = readings[WEEK] = readings[YEAR] = GAP
    if keeper.has_dates and keeper.has_times:
        days = t / MICROSECONDS_A_DAY
        weeks, years = (math.floor(days) + FIRST_WEEKDAY + 0.5) / 7.0, days / DAYS_A_YEAR
        readings[DAY] = days - math.floor(days)
        readings[WEEK] = weeks - math.floor(weeks)
        readings[YEAR] = years - math.floor(years)
    for j in range(len(values)):
        readings[N_CALENDAR + j] = values[j] if values[j] == values[j] else GAP
