"""Cycles of unknown length, such as a week, or a day in rows that have no time.

A series whose long past repeats itself is not tested for changes, only for leaving its range.
"""

import math

from ..arrays import Record, Records
from ..jit import kernel
from . import changes
from .series import cell_width, latest_level
from .state import NOVELTY, RECENT

RANGE_BLOCKS = 4  # the range is that of the means of so many blocks
SHORTEST_LAG, FEWEST_CELLS = 3, 12  # with fewer, noise would often seem to repeat
LEAST_SWING = 4.0  # times the variance that noise gives the cells
LARGEST_MISMATCH = 0.25  # of the mean mismatch at shorter lags
# A visit goes this share of the way to the new level, and ends when back below that share.
VISITED, LEFT, FEWEST_VISITS = 0.6, 0.2, 2
PART_WAY = 0.4  # is all that a cell may show of a brief peak


@kernel
def find_period(series: Record, cells: Records) -> int:
    """In blocks, or 0: the first lag at which the cells differ far less than at shorter lags."""
    n = series.n_cells
    if n < FEWEST_CELLS:
        return 0
    _, scatter, variance, step, per_row = changes.pool(cells[:n])
    if scatter <= LEAST_SWING * 0.5 * step * per_row:
        return 0
    if scatter <= 0.25 * changes.LEAST_DEVIATIONS**2 * variance:
        return 0
    total = 0.0
    for lag in range(1, n // 2 + 1):
        squares = 0.0
        for c in range(lag, n):
            squares += (cells[c].level - cells[c - lag].level) ** 2
        total += squares / (n - lag)
        if lag >= SHORTEST_LAG and squares / (n - lag) < LARGEST_MISMATCH * total / lag:
            return lag * cell_width(series)
    return 0


@kernel
def explains(series: Record, cells: Records, before: float, after: float) -> bool:
    """Whether the first cycle already went towards `after`, and the last still came to `before`."""
    length, went, came = series.period // cell_width(series), False, False
    for c in range(length):
        went |= (cells[c].level - before) / (after - before) > PART_WAY
        came |= (cells[series.n_cells - 1 - c].level - before) / (after - before) < PART_WAY
    return went and came


@kernel
def renew_range(series: Record) -> None:
    """Use the range measured so far, and measure the next over two more cycles."""
    series.low, series.high = series.next_low, series.next_high
    series.has_range = series.is_muted = 0
    series.period_end = series.n_entries + max(2 * series.period, RECENT)


@kernel
def track_range(series: Record, entries: Records) -> None:
    if series.period and series.n_entries >= series.period_end:
        if series.next_high - series.next_low < 0.5 * (series.high - series.low):
            series.period = 0  # the cycle has stopped
        renew_range(series)
    if series.n_entries < RANGE_BLOCKS:
        return
    level = latest_level(series, entries, RANGE_BLOCKS)
    if not series.has_range:
        series.next_low, series.next_high, series.has_range = level, level, 1
    series.next_low, series.next_high = min(series.next_low, level), max(series.next_high, level)


@kernel
def find_escape(
    series: Record, entries: Records, kind: int, limit: float
) -> tuple[int, float, float]:
    """As `changes.find`, where the level before is the end of the range that has been left."""
    after = latest_level(series, entries, RANGE_BLOCKS)
    before = min(max(after, series.low), series.high)
    if after == before or series.is_muted or (kind == NOVELTY and after < before):
        return 0, 0.0, 0.0
    _, _, variance, step, per_row = changes.pool(entries[: max(min(series.n_entries, RECENT), 1)])
    margin = limit * math.sqrt(changes.row_noise(variance, step, per_row / RANGE_BLOCKS))
    if abs(after - before) <= max(margin, changes.least_change(kind, before, after, variance)):
        return 0, 0.0, 0.0
    return min(RANGE_BLOCKS, series.n_entries), before, after


@kernel
def mute(series: Record) -> None:
    """After an alarm, raise no other until the new range is known."""
    renew_range(series)
    series.low, series.is_muted = series.high, 1


@kernel
def is_habit(
    series: Record, cells: Records, since: int, now: int, before: float, after: float
) -> bool:
    """Whether a change has often been made before: a weak cycle, or bursts."""
    length = max((now - since) // cell_width(series), 1)
    n_visits, is_away, run = 0, False, 0.0
    for c in range(series.n_cells):
        if cells[c].block + cell_width(series) > since:
            break
        run += cells[c].level - (cells[c - length].level if c >= length else before)
        reached = run / length / (after - before)
        n_visits += reached > VISITED and not is_away
        is_away = reached > (LEFT if is_away else VISITED)
    return n_visits >= FEWEST_VISITS
