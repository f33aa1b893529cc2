"""The self-tuning models' clock, which turns times into rows.

Each row learnt in order is one step, whatever its stamp says, so no stamp can hurt what is learnt.
Times are needed only to tell how many rows a late label is behind, and how many rows a prediction
is ahead. Between pauses that is the time over the recent pace. Across pauses, the stream is taken
to repeat its rhythm. If labels have been coming out of order, the present also steps over the rows
that are still to come. If the drift runs on during pauses, it steps over those too.
"""

from typing import NamedTuple

from ..arrays import Record, Records, block, record
from ..common import Sizes
from ..jit import kernel
from . import spells
from .floors import TINY

PAUSE = 50.0  # in rows at the usual pace: chance gaps stay far below it
PACE_ROWS = 128.0  # give the pace to about a tenth, if rows come at random
# A pace within this factor of the last is the same one, and they are averaged at this rate.
SAME_PACE, PACE_RATE = 1.4, 0.25
# So many spells in a row, each under so many rows, are no spells: the pace has slowed.
N_SHORT_SPELLS, SHORT_SPELL = 4.0, 32.0
N_SCATTERED_SPELLS = 12  # so many short spells at the start are rows in no order
# A label up to so many rows behind those that are expected shows disorder. An older one is history.
DISORDER_REACH = 512.0
DISORDER_MEMORY = 8192.0  # rows
# Rows that come in order, behind the present, become the present once they are twice as many as the
# rows ahead of them, but within these bounds. The least applies at once if those rows are far off.
LEAST_TO_GO_BACK, MOST_TO_GO_BACK = 8.0, 8192.0
# So do this many rows that go over known times again, at the stream's pace to within this factor.
# Old labels come at a lower rate, or fill a gap.
REPEAT_ROWS, REPEAT_PACE = 300.0, 1.25
MOST_STRAYS = 3.0  # rows far ahead are forgotten at once if the next goes on from before them
FAR_OFF = 10.0  # times the span of the rows on either side
# Falling short of the true horizon costs far less than overshooting it. So a rough guess is cut by
# this factor. And as a slowdown looks like a longer delay until its labels come, the slow pace goes
# on placing predictions for so many rows after one.
CAUTION = 0.8
SLOWDOWN, SLOWDOWN_MEMORY = 2.0, 16384.0
PAUSE_MARGIN = 0.8  # a time below this share of the shortest pause holds none
# A time that is further ahead than this, and than all the rows so far, is a pause or a wild stamp.
LONGEST_FIRST_HORIZON = 1024.0
# Across pauses, so is one beyond this share of the rows so far, as a first weekend would be.
FIRST_WEEKEND, LONGEST_FIRST_CROSSING = 0.25, 700.0
LONGEST_PAUSE = 4096.0  # rows; no line is followed further

CLOCK = record(
    "present latest"  # the newest row's moment and its time
    " pace steady_rows"  # the time a row, and the rows since it was last started afresh
    " open_from open_rows closed_from closed_rows"  # the two newest stretches that measure it
    " owed disorder"  # the rows stepped over that are still to come, and how many may be
    " last_time run_rows run_needed repeat_rows repeat_time"  # late rows that come in order
    " pending_pause"  # a leap is a pause only once another row has confirmed it
    " n_short short_from short_rows"
    " slow_pace slow_rows"  # the pace after the last slowdown, and the rows for which it counts
    " shortest_pause mean_pace has_rhythm runs_on",
    "n_spells n_settled period",
)


class Clock(NamedTuple):
    now: Records
    spells: Records


class Tick(NamedTuple):
    moment: float
    step: float  # the rows by which the present has moved on
    pause: float  # the rows that would have filled the pause that this row confirms, or 0


def blueprint(capacity: Sizes) -> Clock:
    n_spells = min(spells.MOST_SPELLS, max(capacity.rows, 1))
    bounds = dict.fromkeys(("n_spells", "n_settled", "period"), n_spells + 1)
    return Clock(block(CLOCK, bounds=bounds), block(spells.SPELL, spell=n_spells))


@kernel
def _at_pace(now: Record, duration: float) -> float:
    return min(duration / now.pace, 1.0 / TINY) if now.pace > 0.0 else 0.0


@kernel
def is_orderly(clock: Clock) -> bool:
    """Whether the labels have lately come about in the order of their rows."""
    return clock.now[0].disorder <= PAUSE


@kernel
def rows_ahead(clock: Clock, t: float) -> float:
    """The rows that are expected between the newest one and a row at `t`."""
    now, ahead = clock.now[0], max(t - clock.now[0].latest, 0.0)
    if ahead == 0.0 or not 0 < now.period < now.n_settled:
        return _at_pace(now, ahead)
    if ahead < PAUSE_MARGIN * now.shortest_pause and now.pace > 0.0:
        return _at_pace(now, ahead)
    if now.owed > PAUSE:  # the last spells are half filled, so only the mean pace can be trusted
        into_spell = now.latest - clock.spells[now.n_settled - 1].start
        return max((into_spell + ahead) / now.mean_pace - _at_pace(now, into_spell), 0.0)
    rows, settled = ahead / now.mean_pace, clock.spells[: now.n_settled]
    if not now.has_rhythm and rows > spells.count_rows(settled) / len(settled):
        return rows  # over more than one spell, the mean beats a copy of any one
    cycle = settled[len(settled) - 1 - now.period :]
    like_now, current = cycle[0], cycle[now.period]
    if like_now.end == like_now.start:
        elapsed, done = 0.0, min(current.rows, like_now.rows)
    else:
        elapsed = min(now.latest - current.start, like_now.end - like_now.start)
        done = spells.rows_by(cycle, elapsed)
    return max(spells.rows_by(cycle, elapsed + ahead) - done, 0.0)


@kernel
def horizon(clock: Clock, t: float) -> float:
    """How far the drift will have gone by `t`, in rows."""
    now = clock.now[0]
    ahead = max(t - now.latest, 0.0)
    if now.runs_on and now.pace > 0.0:
        rows = _at_pace(now, ahead)
    else:
        rows = rows_ahead(clock, t)
        rows = min(rows, ahead / now.slow_pace) if now.slow_rows > 0.0 else rows
        crosses_pauses = now.n_settled > 1 and ahead >= PAUSE_MARGIN * now.shortest_pause
        if not is_orderly(clock) or (crosses_pauses and not now.has_rhythm):
            rows *= CAUTION
        if crosses_pauses and rows > max(FIRST_WEEKEND * now.present, LONGEST_FIRST_CROSSING):
            return 0.0
    return rows if rows <= max(now.present, LONGEST_FIRST_HORIZON) else 0.0


@kernel
def learn(clock: Clock, t: float) -> Tick:
    """Place a row that is being learnt, and add its time to the spells."""
    now = clock.now[0]
    if t < now.latest and _follows_strays(clock, t):
        _forget_strays(clock)
    elif now.n_spells == 0 or (t < now.latest and _takes_over(clock, t)):
        _start_from(clock, t)
    pause, now.pending_pause = now.pending_pause, 0.0
    now.present += now.runs_on * pause
    moment, step = _learn_late(clock, t) if t < now.latest else _learn_newest(clock, t)
    now.last_time = t
    now.slow_rows -= now.slow_rows > 0.0
    now.owed *= 1.0 - 1.0 / DISORDER_MEMORY if now.owed > 0.5 else 0.0
    now.disorder *= 1.0 - 1.0 / DISORDER_MEMORY if now.disorder > 1.0 else 0.0
    now.open_rows += t > now.open_from
    now.closed_rows += now.closed_from < t <= now.open_from
    before = now.n_spells
    now.n_spells = spells.add(clock.spells, now.n_spells, t, PAUSE * now.pace)
    if now.pace == 0.0 and now.n_spells >= N_SCATTERED_SPELLS:
        _guess_first_pace(clock)
    starts_earlier = t < now.latest and t == clock.spells[now.n_spells - 1].start
    _settle(clock, before != now.n_spells or starts_earlier or now.pending_pause > 0.0)
    return Tick(moment, step, pause)


@kernel
def _start_from(clock: Clock, t: float) -> None:
    """Make `t` the latest time, forget the spells after it, and measure the pace afresh."""
    now = clock.now[0]
    now.n_spells, now.n_settled = spells.find(clock.spells[: now.n_spells], t) + 1, 0
    if now.n_spells:
        last = clock.spells[now.n_spells - 1]
        if t < last.end:
            last.rows = max(last.rows * (t - last.start) / (last.end - last.start), 1.0)
            last.end = t
    now.latest = now.open_from = now.closed_from = t
    now.open_rows = now.closed_rows = now.steady_rows = 0.0
    now.n_short = now.owed = now.slow_rows = now.pending_pause = 0.0


@kernel
def _follows_strays(clock: Clock, t: float) -> bool:
    now = clock.now[0]
    if now.n_spells < 2 or clock.spells[now.n_spells - 1].rows > MOST_STRAYS:
        return False
    end, leap = clock.spells[now.n_spells - 2].end, clock.spells[now.n_spells - 1].start - t
    # Among labels in disorder, the first rows after a true pause may overtake the last before it.
    longest_pause = end - clock.spells[0].start if now.disorder > 0.0 else 0.0
    is_far = leap > max((2.0 * now.disorder + PAUSE) * now.pace, longest_pause)
    return is_far and end < t <= end + PAUSE * now.pace


@kernel
def _forget_strays(clock: Clock) -> None:
    now = clock.now[0]
    now.n_spells -= 1
    now.latest = clock.spells[now.n_spells - 1].end
    now.open_from, now.closed_from = (
        min(now.open_from, now.latest),
        min(now.closed_from, now.latest),
    )
    now.pending_pause = now.n_short = 0.0
    _settle(clock, True)


@kernel
def _takes_over(clock: Clock, t: float) -> bool:
    """Whether a late row shows that the newest stamps were wild, or that the clock was set back."""
    now, known = clock.now[0], clock.spells[: clock.now[0].n_spells]
    place = spells.find(known, t)
    if now.run_rows > 0.0 and t >= now.last_time:
        now.run_rows += 1.0
        if place >= 0 and t < known[place].end and t - now.last_time <= PAUSE * now.pace:
            now.repeat_rows, now.repeat_time = (
                now.repeat_rows + 1.0,
                now.repeat_time + t - now.last_time,
            )
        usual = now.repeat_rows * now.pace
        is_at_pace = usual / REPEAT_PACE < now.repeat_time < usual * REPEAT_PACE
        return now.run_rows >= now.run_needed or (now.repeat_rows >= REPEAT_ROWS and is_at_pace)
    is_between = place < 0 or (place < len(known) - 1 and t > known[place].end)
    ahead = spells.count_rows(known[place + 1 :] if is_between else known)
    now.run_rows, now.repeat_rows, now.repeat_time = 1.0, 0.0, 0.0
    now.run_needed = min(2.0 * (ahead + now.owed) + LEAST_TO_GO_BACK, MOST_TO_GO_BACK)
    if is_between:
        start = known[place + 1].start
        if start - t > FAR_OFF * max(now.latest - start, t - known[0].start):
            now.run_needed = LEAST_TO_GO_BACK
    return False


@kernel
def _learn_late(clock: Clock, t: float) -> tuple[float, float]:
    """A late row is behind by its time at the pace, but by no more rows than can lie between."""
    now, known = clock.now[0], clock.spells[: clock.now[0].n_spells]
    place = spells.find(known, t)
    counted = spells.count_rows(known[place + 1 :]) + now.owed
    if place >= 0 and t <= known[place].end:
        spell = known[place]
        share = (spell.end - t) / (spell.end - spell.start) if spell.end > spell.start else 0.5
        counted += spell.rows * (1.0 if place == len(known) - 1 else share)
    if now.n_settled > 1 and t < known[len(known) - 1].start:  # the owed rows lie on both sides
        counted = min(max((now.latest - t) / now.mean_pace, counted - now.owed), counted)
    behind = _at_pace(now, now.latest - t)
    behind = counted if now.pace == 0.0 else behind if now.runs_on else min(behind, counted)
    if now.owed < 1.0 and behind <= 2.0 * now.disorder + DISORDER_REACH:
        now.disorder += 2.0
    now.owed, now.n_short = max(now.owed - 1.0, 0.0), 0.0
    return now.present - behind, 0.0


@kernel
def _learn_newest(clock: Clock, t: float) -> tuple[float, float]:
    """One step, or as many as the gap should hold, where the disorder so far makes that likely."""
    now, gap = clock.now[0], t - clock.now[0].latest
    enough = min(max(PACE_ROWS, 2.0 * now.disorder), now.steady_rows + 2.0)
    if gap > 0.0 and now.open_rows >= enough:
        _measure_pace(clock)
    step = 1.0
    expected = rows_ahead(clock, t) if now.disorder > 0.0 or now.owed > 0.0 else 1.0
    if expected <= 2.0 * now.disorder + DISORDER_REACH:
        step = min(max(expected, 1.0 - now.owed), 1.0 + max(now.disorder - now.owed, 0.0))
        now.owed = max(now.owed + step - 1.0, 0.0)
    if gap > PAUSE * now.pace and step < PAUSE:
        _note_leap(clock, t)
    pause = min(_at_pace(now, gap) - step, LONGEST_PAUSE)
    now.pending_pause = pause if pause > PAUSE else 0.0
    now.present, now.latest, now.run_rows = now.present + step, t, 0.0
    return now.present, step


@kernel
def _measure_pace(clock: Clock) -> None:
    """Close the open stretch. If some of its rows may be still to come, measure the one before."""
    now, settled = clock.now[0], clock.spells[: clock.now[0].n_settled]
    start, end, rows = now.open_from, now.latest, now.open_rows
    if not is_orderly(clock) and now.closed_rows >= PACE_ROWS:
        start, end, rows = now.closed_from, now.open_from, now.closed_rows
    paused = spells.paused_since(settled, start) - spells.paused_since(settled, end)
    pace = max(end - start - paused, 0.0) / rows
    is_same = now.steady_rows >= PACE_ROWS and now.pace / SAME_PACE < pace < now.pace * SAME_PACE
    _set_pace(now, now.pace + PACE_RATE * (pace - now.pace) if is_same else pace)
    now.n_spells = spells.join(clock.spells, now.n_spells, PAUSE * now.pace)
    _settle(clock, now.n_spells < now.n_settled)
    now.steady_rows += now.open_rows
    now.closed_from, now.closed_rows = now.open_from, now.open_rows
    now.open_from, now.open_rows = now.latest, 0.0


@kernel
def _guess_first_pace(clock: Clock) -> None:
    now, known = clock.now[0], clock.spells[: clock.now[0].n_spells]
    if spells.count_rows(known) < 2.0 * len(known):
        now.pace = spells.usual_gap(known)
        now.n_spells = spells.join(clock.spells, now.n_spells, PAUSE * now.pace)


@kernel
def _set_pace(now: Record, pace: float) -> None:
    if now.steady_rows >= PACE_ROWS and pace > SLOWDOWN * now.pace > 0.0:
        now.slow_pace = max(pace, now.slow_pace) if now.slow_rows > 0.0 else pace
        now.slow_rows = SLOWDOWN_MEMORY
    now.pace = pace


@kernel
def _note_leap(clock: Clock, t: float) -> None:
    """A gap that is as long as a pause. After several short spells, it sets the pace."""
    now, last = clock.now[0], clock.spells[clock.now[0].n_spells - 1]
    if last.rows >= SHORT_SPELL:
        now.n_short = 0.0
        return
    if now.n_short == 0.0:
        now.short_from, now.short_rows = last.start, 0.0
    now.n_short, now.short_rows = now.n_short + 1.0, now.short_rows + last.rows
    if now.n_short >= N_SHORT_SPELLS:
        _set_pace(now, (t - now.short_from) / now.short_rows)
        now.open_from = now.closed_from = t
        now.open_rows, now.closed_rows, now.steady_rows = 0.0, 0.0, now.short_rows
        now.n_short, now.n_spells = 0.0, spells.join(clock.spells, now.n_spells, PAUSE * now.pace)


@kernel
def _settle(clock: Clock, has_changed: bool) -> None:
    """Take as pauses only the gaps that the rows still to come cannot fill."""
    now = clock.now[0]
    n_settled, rows = now.n_spells, clock.spells[now.n_spells - 1].rows
    while n_settled > 1 and rows < now.owed:
        gap = clock.spells[n_settled - 1].start - clock.spells[n_settled - 2].end
        if gap > (now.owed + PAUSE) * now.pace:
            break
        n_settled -= 1
        rows += clock.spells[n_settled - 1].rows
    if has_changed or n_settled != now.n_settled:
        settled = clock.spells[:n_settled]
        now.n_settled = n_settled
        if n_settled > 1:
            now.period, now.has_rhythm = spells.find_period(settled)
            now.shortest_pause = spells.shortest_pause(settled)
            now.mean_pace = spells.mean_pace(settled)
