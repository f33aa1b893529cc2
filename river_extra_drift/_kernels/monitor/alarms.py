"""When a signal's alarm is raised, how it settles, and when it is withdrawn."""

import math

from ..arrays import Record, Records
from ..jit import kernel
from . import changes, days, repeats
from .categories import NEW_BLOCKS
from .series import SLOW_BLOCKS, latest_level, restart, unroll
from .state import DAILY, NOVELTY, PLAIN, RECENT, State, Work

SETTLING_BLOCKS = 20  # after an alarm, in which its new level is measured and it may prove brief
RETURN_BLOCKS, RETURNED = 4, 0.2  # it has ended if so many blocks keep only this share of it
SCREEN = 0.4  # of the least change, by which the running means must part for a test to be made
SMALL = 0.7  # deviations; a larger change is reported even if it has happened before
CONFIRMED = 0.65  # the share of a change that must remain without the daily cycle
CYCLE_MARGIN = 1.5  # an alarm overstates its change, so it may exceed the swing that explains it


@kernel
def _raise(alarm: Record, view: int, since: int, now: int, before: float, after: float) -> None:
    is_same_way = (after > before) == (alarm.after > alarm.before) and view == alarm.in_view
    goes_on = alarm.raised and not alarm.ended and since <= alarm.raised + SETTLING_BLOCKS
    if not (is_same_way and goes_on):
        alarm.since, alarm.before = since, before
    alarm.raised, alarm.after, alarm.in_view = now, after, view
    alarm.ended = alarm.settled = alarm.has_appeared = 0


@kernel
def _is_back(alarm: Record, level: float) -> bool:
    change = alarm.after - alarm.before
    return (level - alarm.before) * change < RETURNED * change * change


@kernel
def _follow(alarm: Record, series: Record, entries: Records, now: int) -> None:
    """See if the shift ends, and measure its level afresh: what raised the alarm is biased."""
    if alarm.settled >= SETTLING_BLOCKS:
        # A sudden return now raises an alarm of its own, well before this slow mean shows it.
        if _is_back(alarm, series.slow):
            alarm.ended = max(now - SLOW_BLOCKS, alarm.raised)
        return
    alarm.settled += 1
    level = latest_level(series, entries, 1)
    if alarm.settled >= RETURN_BLOCKS and _is_back(
        alarm, latest_level(series, entries, RETURN_BLOCKS)
    ):
        alarm.ended = now - RETURN_BLOCKS
        restart(series, RETURN_BLOCKS - 1)
    elif not _is_back(alarm, level):
        alarm.after += (level - alarm.after) / alarm.settled


@kernel
def _find(
    series: Record, entries: Records, cells: Records, scratch: Records, kind: int, limit: float
) -> tuple[int, float, float]:
    """The block at which a change began, or -1, and the levels before and after it."""
    if series.period:
        n_new, before, after = repeats.find_escape(series, entries, kind, limit)
        return entries[(series.n_entries - n_new) % RECENT].block if n_new else -1, before, after
    variance = entries[(series.n_entries - 1) % RECENT].variance
    least = changes.least_change(kind, series.slow, series.fast, variance)
    # The recent blocks show a sudden shift, and the cells a gradual one.
    for is_sudden in (True, False):
        if is_sudden and abs(series.fast - series.slow) > SCREEN * least:
            summaries = scratch[: unroll(series, entries, scratch)]
        elif not is_sudden and series.cell_fill == 0 and series.doublings:
            summaries = cells[series.first_cell : series.n_cells]
        else:
            continue
        n_new, before, after = changes.find(summaries, kind, limit)
        if n_new:
            return summaries[len(summaries) - n_new].block, before, after
    return -1, 0.0, 0.0


@kernel
def _is_time_of_day(state: State, s: int, since: int, change: float) -> bool:
    """Whether much of a change goes away with a daily cycle that is too weak to be in use."""
    if state.series.shape[1] == 1:
        return False
    entries = state.entries[s, DAILY, : min(state.series[s, DAILY].n_entries, RECENT)]
    old = new = n_old = n_new = 0.0
    for entry in entries:
        if entry.block < since:
            old, n_old = old + entry.level, n_old + 1.0
        else:
            new, n_new = new + entry.level, n_new + 1.0
    if n_old < changes.SHORTEST_REFERENCE or n_new < changes.SHORTEST_WINDOW:
        return False
    return abs((new / n_new - old / n_old) / change) < CONFIRMED


@kernel
def _look_for_period(alarm: Record, series: Record, cells: Records) -> None:
    # While cells fill quickly, every other one is often enough.
    if not series.period and series.cell_fill == 0 and (series.doublings or series.n_cells % 2):
        series.period = repeats.find_period(series, cells)
        if series.period:
            repeats.renew_range(series)
            if repeats.explains(series, cells, alarm.before, alarm.after):
                alarm.raised = 0


@kernel
def judge(state: State, work: Work, s: int, view: int, limit: float) -> bool:
    """Test the series that has just gained a block. Return whether an alarm is raised."""
    signal, alarm, now = state.signals[s], state.alarms[s], state.header[0].n_blocks + 1
    series, entries, cells = state.series[s, view], state.entries[s, view], state.cells[s, view]
    repeats.track_range(series, entries)
    _look_for_period(alarm, series, cells)
    is_standing = alarm.raised and not alarm.ended and alarm.in_view == view
    # New categories are soon new no more, though they stay.
    is_stale = signal.kind == NOVELTY and alarm.settled >= NEW_BLOCKS // 2
    if is_standing and not series.period and not is_stale:
        _follow(alarm, series, entries, now)
    if view == DAILY:
        limit *= days.caution(signal, state.bins[s, work.bins[-1]])
    since, before, after = _find(series, entries, cells, work.summaries, signal.kind, limit)
    if since < 0:
        return False
    variance = changes.pool(cells[: max(series.n_cells, 1)])[2]
    if abs(after - before) < SMALL * math.sqrt(variance):
        if repeats.is_habit(series, cells, since, now, before, after):
            return False
        if view == PLAIN and _is_time_of_day(state, s, since, after - before):
            return False
    if view == DAILY:
        if abs(after - before) < days.doubt(signal, state.bins[s], work.bins[-1], now - since):
            return False
        restart(state.series[s, PLAIN], 0)
    _raise(alarm, view, since, now, before, after)
    plain = latest_level(state.series[s, PLAIN], state.entries[s, PLAIN], changes.SHORTEST_WINDOW)
    alarm.cycle = plain - latest_level(series, entries, changes.SHORTEST_WINDOW)
    restart(series, min(now - since - 1, changes.LONGEST_WINDOW))
    if series.period:
        repeats.mute(series)
    return True


@kernel
def end_round(state: State, s: int) -> None:
    """Update a daily cycle. If that is now taken up, withdraw an alarm that it explains."""
    signal, alarm, series = state.signals[s], state.alarms[s], state.series[s, PLAIN]
    if series.n_entries == 0:
        return
    variance = changes.pool(state.entries[s, PLAIN, : min(series.n_entries, RECENT)])[2]
    was_plain = signal.in_view == PLAIN
    days.end_round(signal, state.bins[s], variance)
    is_taken_up = was_plain and signal.in_view == DAILY and alarm.in_view == PLAIN
    if is_taken_up and abs(alarm.after - alarm.before) < CYCLE_MARGIN * days.swing(state.bins[s]):
        alarm.raised = 0
