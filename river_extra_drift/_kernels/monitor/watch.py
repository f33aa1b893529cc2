"""The entry point: from a block of rows to each column's signals, and on to their series."""

import math

from ..arrays import Floats, Integers, Record
from ..common import is_present
from ..jit import entry_point, kernel
from . import alarms, categories, changes, days
from .series import append, latest_level, restart
from .state import (
    BLOCK_ROWS,
    DAILY,
    N_GROUPS,
    NOVELTY,
    NUMBERS,
    PLAIN,
    PRESENCE,
    PROBABILITIES,
    PROBABILITY,
    SHARE,
    SPREAD,
    TEXT,
    State,
    Work,
)

# In standard errors, for up to so many columns. Beyond, it rises to keep false alarms as rare.
LIMIT, LIMIT_COLUMNS = 5.0, 20
FEWEST_VALUES = 6  # in a block, for the third from each end to tell wild ones
WILD_VARIANCES = 1000.0  # times the last block's: several wild values, so the block is left out
UNKNOWN_SHARE = 0.25  # of a block may be at times of day that the cycle has not met
YOUNG_BLOCKS = 8  # at first every category is new, and a model's answers move as it learns
# A column has appeared if it comes late, and is then in this share of the rows of so many blocks.
APPEARED_SHARE, APPEARED_BLOCKS = 0.3, 3


@kernel
def _tame(values: Floats) -> None:
    """Clip to the range from the third lowest to the third highest, widened threefold."""
    low1 = low2 = low3 = math.inf
    high1 = high2 = high3 = -math.inf
    for value in values:
        low1, low2, low3 = (
            min(low1, value),
            min(low2, max(low1, value)),
            min(low3, max(low2, value)),
        )
        high3, high2 = max(high3, min(high2, value)), max(high2, min(high1, value))
        high1 = max(high1, value)
    low, high = low3 - (high3 - low3), high3 + (high3 - low3)
    if low1 < low or high1 > high:
        for i in range(len(values)):
            values[i] = min(max(values[i], low), high)


@kernel
def _summarise(values: Floats, summary: Record) -> None:
    origin = last = values[0]
    total = squares = steps = 0.0
    for value in values:
        total, squares = total + (value - origin), squares + (value - origin) ** 2
        steps, last = steps + (value - last) ** 2, value
    n = len(values)
    summary.level, summary.step, summary.per_row = origin + total / n, steps / (n - 1), 1.0 / n
    summary.variance = max(squares / n - (total / n) ** 2, 0.0)


@kernel
def _is_wild(column: Record, values: Floats, summary: Record) -> bool:
    _summarise(values, summary)
    last, column.last_variance = column.last_variance, summary.variance
    return 0.0 < WILD_VARIANCES * last < summary.variance


@kernel
def _remove_cycle(state: State, s: int, values: Floats, bins: Integers, level: float) -> bool:
    """Count the values into the round, and subtract the cycle. Return whether that is known."""
    own_bins, n_unknown, n_rough = state.bins[s], 0, 0
    for i in range(len(values)):
        own = own_bins[bins[i]]
        own.total, own.count = own.total + values[i], own.count + 1.0
        n_unknown, n_rough = n_unknown + (own.weight == 0.0), n_rough + own.is_rough
        values[i] -= own.usual
    if state.series[s, PLAIN].n_entries == 1:
        state.signals[s].last_level = level
    days.note_level(state.signals[s], own_bins[bins[len(bins) // 2]], level)
    return n_rough == 0 and n_unknown < UNKNOWN_SHARE * len(values)


@kernel
def _record(
    state: State, work: Work, s: int, values: Floats, bins: Integers, has_time: bool
) -> int:
    """Append a block to a signal's series. Return the view that is to be tested, or -1."""
    summary, tested = work.summaries[0], state.signals[s].in_view if has_time else PLAIN
    summary.block = state.header[0].n_blocks
    for view in range(1 + has_time):
        if view == DAILY and not _remove_cycle(state, s, values, bins, summary.level):
            return PLAIN if tested == PLAIN else -1
        _summarise(values, summary)
        append(state.series[s, view], state.entries[s, view], state.cells[s, view], summary)
    return tested


@kernel
def _hold(work: Work, cells: Floats) -> int:
    """Gather the values that are there, with their bins, and count them."""
    n = 0
    for i in range(BLOCK_ROWS):
        work.held[n], work.held_bins[n] = cells[i], work.bins[i]
        n += is_present(cells[i])
    return n


@kernel
def _read_categories(state: State, work: Work, column: Record, n: int) -> None:
    """Write each code's group, and replace the code with whether it is new."""
    founders, table = state.founders[column.table], state.categories[column.table]
    for i in range(n):
        code = int(work.held[i])
        work.groups[i] = categories.group_of(founders, code)
        work.held[i] = categories.is_new(table, code, state.header[0].n_blocks)


@kernel
def _write_signal(work: Work, kind: int, group: int, cells: Floats, n: int) -> int:
    """Write one signal's values for the block, and count them."""
    if kind == PRESENCE:
        for i in range(BLOCK_ROWS):
            work.values[i] = is_present(cells[i])
        return BLOCK_ROWS
    if kind == SPREAD:  # from row to row, which neither a shift nor a slow cycle widens
        for i in range(n - 1):
            work.values[i] = abs(work.held[i + 1] - work.held[i])
        return n - 1
    if kind == SHARE:
        for i in range(n):
            work.values[i] = work.groups[i] == group
    else:
        for i in range(n):
            work.values[i] = work.held[i]
    return n


@kernel
def _has_appeared(state: State, column: Record) -> bool:
    s, now = column.first_signal, state.header[0].n_blocks
    if now != column.born + APPEARED_BLOCKS or column.born < changes.SHORTEST_REFERENCE:
        return False
    share = latest_level(state.series[s, PLAIN], state.entries[s, PLAIN], APPEARED_BLOCKS)
    if column.kind == PROBABILITIES or share < APPEARED_SHARE:
        return False
    alarm = state.alarms[s]
    alarm.raised, alarm.since, alarm.after, alarm.has_appeared = now + 1, column.born, share, 1
    return True


@kernel
def _watch_column(
    state: State, work: Work, column: Record, cells: Floats, has_time: bool, limit: float
) -> bool:
    now, n = state.header[0].n_blocks, _hold(work, cells)
    column.last_seen = now if n else column.last_seen
    is_usable = n >= FEWEST_VALUES
    if column.kind == TEXT:
        _read_categories(state, work, column, n)
    elif column.kind == NUMBERS and is_usable:
        _tame(work.held[:n])
        is_usable = not _is_wild(column, work.held[:n], work.summaries[0])
    n_signals = 3 if column.kind == NUMBERS else (2 + N_GROUPS if column.kind == TEXT else 1)
    is_raised = False
    for place in range(n_signals):
        s = column.first_signal + place
        kind, age = state.signals[s].kind, now - column.born
        if kind == PRESENCE:
            is_skipped = age == 0 and now > 0  # the column may have come in mid-block
        else:
            is_young = (kind == NOVELTY or kind == PROBABILITY) and age < YOUNG_BLOCKS
            is_skipped = is_young or not is_usable
        if not is_skipped:
            values = work.values[: _write_signal(work, kind, place - 2, cells, n)]
            bins = (work.bins if kind == PRESENCE else work.held_bins)[: len(values)]
            view = _record(state, work, s, values, bins, has_time)
            if view >= 0 and alarms.judge(state, work, s, view, limit):
                is_raised = True
                for sibling in state.signals[column.first_signal : column.first_signal + n_signals]:
                    if sibling.kind == kind and sibling.in_view == DAILY:
                        days.note_shift(sibling)
    return _has_appeared(state, column) or is_raised


@kernel
def _rejuvenate(state: State) -> None:
    """A model that meets a new class is young again, and all its probabilities move."""
    now = state.header[0].n_blocks
    for column in state.columns:
        if column.kind == PROBABILITIES and column.born < now:
            column.born = now
            for series in state.series[column.first_signal]:
                if series.n_entries:  # a blank one must stay as if it had no room yet
                    restart(series, 0)
                    series.period = 0


def _watch(
    state: State, work: Work, cells: Floats, moments: Floats, first: int, are_dates: bool
) -> int:
    """Watch blocks from row `first`, until one raises an alarm. Return the next row.

    `cells` has a line for each column, with NaN for a gap and a code for a category.
    """
    header = state.header[0]
    for row in range(first, len(moments), BLOCK_ROWS):
        start, end = days.place_rows(moments[row : row + BLOCK_ROWS], are_dates, work.bins)
        has_time, n_columns = start == start, 0
        for column in state.columns:
            n_columns += column.born <= header.n_blocks
            if column.kind == PROBABILITIES and column.born == header.n_blocks:
                _rejuvenate(state)
        limit = math.sqrt(LIMIT**2 + 2.0 * math.log(max(n_columns / LIMIT_COLUMNS, 1.0)))
        is_raised = False
        for j in range(n_columns):  # they are in the order of their coming
            own = cells[j, row : row + BLOCK_ROWS]
            is_raised |= _watch_column(state, work, state.columns[j], own, has_time, limit)
        if has_time and days.is_round_over(header, start, end):
            for s in range(len(state.signals)):
                alarms.end_round(state, s)
        header.n_blocks += 1
        if is_raised:
            return row + BLOCK_ROWS
    return len(moments)


watch = entry_point(_watch, _nrt=False)
