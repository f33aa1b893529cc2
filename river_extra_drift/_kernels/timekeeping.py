"""The time of each call, for every classifier and for rows and tables alike.

A model counts its rows until one is learnt with a time, and from then on follows the times.
"""

import math
from typing import Any

from .arrays import Record, block, record
from .jit import kernel

# A stamp is wild if it lies this many times the span of all earlier stamps beyond that span.
WILD_DISTANCE = 10.0
# So many wild stamps in a row are a real leap. At 2% of wild stamps, chance gives that once in
# six million rows.
LEAP_ROWS = 4.0
SETTLING_ROWS = 64.0  # fewer stamps do not show their span
# Some of River's ensembles give a time to predict and never to learn. Beyond this multiple of the
# rows learnt it is no row number, and would throw every forecast to the end of its reach.
MOST_ROWS_AHEAD = 10.0

TIMEKEEPER = record(
    "now has_times"  # the time of the last row learnt, or else the number of rows
    " n_stamps n_wild earliest latest"  # the span that whole groups of LEAP_ROWS stamps reach
    " group_low group_high"
    " horizon has_dates",
    "n_rows row_capacity",
)


def blueprint() -> Any:
    return block(TIMEKEEPER, derived=("horizon", "has_dates", "n_rows", "row_capacity"))


@kernel
def time_to_predict(keeper: Record, t: float) -> float:
    """The time that a prediction is for. `t` is NaN where the call gives none."""
    if keeper.has_times:
        return t if t == t else keeper.now
    return t if 0.0 < t <= MOST_ROWS_AHEAD * keeper.now else keeper.now + keeper.horizon


@kernel
def time_to_learn(keeper: Record, t: float) -> float:
    """Count a row that is being learnt, and return its time. A wild one is taken as the last."""
    keeper.n_rows += 1
    if t != t:
        keeper.now += 0.0 if keeper.has_times else 1.0
        return keeper.now
    margin = WILD_DISTANCE * (keeper.latest - keeper.earliest)
    can_tell = keeper.n_stamps >= SETTLING_ROWS and margin > 0.0
    is_wild = can_tell and not keeper.earliest - margin <= t <= keeper.latest + margin
    keeper.n_wild = keeper.n_wild + 1.0 if is_wild else 0.0
    if keeper.n_wild >= LEAP_ROWS:  # the span moves along, and so never grows to hide wild stamps
        keeper.earliest, keeper.latest = t - (keeper.latest - keeper.earliest), t
        keeper.n_wild = 0.0
    if not keeper.n_wild:
        keeper.now, keeper.has_times = t, 1.0
    _widen_span(keeper, t)
    return keeper.now


@kernel
def _widen_span(keeper: Record, t: float) -> None:
    groups = keeper.n_stamps / LEAP_ROWS
    starts_group = groups == math.floor(groups)
    keeper.group_low = t if starts_group else min(keeper.group_low, t)
    keeper.group_high = t if starts_group else max(keeper.group_high, t)
    keeper.n_stamps += 1.0
    if keeper.n_stamps == LEAP_ROWS:
        keeper.earliest, keeper.latest = keeper.group_high, keeper.group_low
    elif keeper.n_stamps == LEAP_ROWS * (math.floor(groups) + 1.0):
        keeper.earliest = min(keeper.earliest, keeper.group_high)
        keeper.latest = max(keeper.latest, keeper.group_low)
