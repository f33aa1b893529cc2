"""The spells in which rows have come, with the pauses between them, and the rhythm that they show.

Spells are kept in the order of their times, so the order in which rows are learnt does not matter.
"""

import math

from ..arrays import Records, record
from ..jit import kernel

MOST_SPELLS = 48  # two months of working days, so that weekends show
# Two cycles do not fit at all if they differ by this share of their sum. Counting no worse misfit
# keeps a holiday from hiding the week.
MISFIT = 0.08
FIRST_MISFIT = 0.5  # the most for the first cycle, as a stream may begin in the middle of one
MOST_MISFIT = 0.3  # the mean misfit of a true rhythm
RAGGED = 0.15  # the mean difference of rows, as a share of their sum, that chance stays below
UNTESTED = 0.24  # the misfit that every period starts with, so that a well-tried one wins
# A row among many of one time may be any of them. It is taken to be the middle one, or this one.
MOST_INTO_TIE = 100.0
FIRST_SPELLS = 8  # later, a period that fits only because it has hardly been tested is no rhythm
MOST_REPEATS = 1e6  # of a cycle: a wild stamp must not overflow their count

SPELL = record("start end rows")


@kernel
def find(spells: Records, t: float) -> int:
    """The last spell that starts at or before `t`, or -1."""
    place = len(spells) - 1
    while place >= 0 and spells[place].start > t:
        place -= 1
    return place


@kernel
def count_rows(spells: Records) -> float:
    rows = 0.0
    for place in range(len(spells)):
        rows += spells[place].rows
    return rows


@kernel
def add(spells: Records, count: int, t: float, pause: float) -> int:
    """Add a row to the first `count` spells, whose gaps are at most `pause`. Return their count."""
    place = find(spells[:count], t)
    if place >= 0 and t <= spells[place].end + pause:
        spell = spells[place]
        spell.end, spell.rows = max(spell.end, t), spell.rows + 1.0
        return count if place == count - 1 else join(spells, count, pause)
    if count == len(spells):  # the oldest makes way
        if place < 0:
            return count
        for older in range(place):
            spells[older] = spells[older + 1]
    else:
        for newer in range(count, place + 1, -1):
            spells[newer] = spells[newer - 1]
        count, place = count + 1, place + 1
    spells[place].start, spells[place].end, spells[place].rows = t, t, 1.0
    return join(spells, count, pause)


@kernel
def join(spells: Records, count: int, pause: float) -> int:
    """Join the spells that no more than `pause` parts. Return their count."""
    last = 0
    for place in range(1, count):
        if spells[place].start - spells[last].end <= pause:
            spells[last].end = spells[place].end
            spells[last].rows += spells[place].rows
        else:
            last += 1
            spells[last] = spells[place]
    return last + 1


@kernel
def paused_since(spells: Records, t: float) -> float:
    """The time in pauses after `t`."""
    paused = 0.0
    for place in range(1, len(spells)):
        paused += max(spells[place].start - max(spells[place - 1].end, t), 0.0)
    return paused


@kernel
def shortest_pause(spells: Records) -> float:
    shortest = math.inf
    for place in range(1, len(spells)):
        shortest = min(shortest, spells[place].start - spells[place - 1].end)
    return shortest


@kernel
def usual_gap(spells: Records) -> float:
    """The geometric mean of the gaps between the spells, which one long pause hardly moves."""
    logs = 0.0
    for place in range(1, len(spells)):
        logs += math.log(spells[place].start - spells[place - 1].end)
    return math.exp(logs / (len(spells) - 1))


@kernel
def mean_pace(spells: Records) -> float:
    """The time a row over whole cycles, with their pauses."""
    last = len(spells) - 1
    return (spells[last].start - spells[0].start) / count_rows(spells[:last])


@kernel
def _difference(one: float, other: float) -> float:
    return abs(one - other) / (one + other)


@kernel
def find_period(spells: Records) -> tuple[int, bool]:
    """The number of spells after which their starts repeat best, and whether that is a rhythm."""
    best, least, has_rhythm = 1, math.inf, True
    for period in range(1, len(spells)):
        n_pairs, misfit, rows_misfit = len(spells) - 1 - period, 0.0, 0.0
        for place in range(n_pairs):
            one = spells[place + 1].start - spells[place].start
            other = spells[place + period + 1].start - spells[place + period].start
            misfit += min(_difference(one, other) / MISFIT, 1.0 if place else FIRST_MISFIT)
            rows_misfit += _difference(spells[place].rows, spells[place + period].rows)
        if (misfit + UNTESTED) / (n_pairs + 1) < least:
            best, least = period, (misfit + UNTESTED) / (n_pairs + 1)
            is_tested = 2 * n_pairs >= period or len(spells) <= FIRST_SPELLS
            # Where the starts repeat but the rows do not, the mean is the better guide.
            is_ragged = rows_misfit > RAGGED * n_pairs
            has_rhythm = is_tested and misfit <= MOST_MISFIT * n_pairs and not is_ragged
    return best, has_rhythm


@kernel
def rows_by(cycle: Records, elapsed: float) -> float:
    """The rows before a row that comes `elapsed` after the start of a cycle that repeats.

    The cycle's last spell only marks where it starts again. A row is always within some spell.
    """
    length = cycle[len(cycle) - 1].start - cycle[0].start
    repeats = math.floor(elapsed / length) if elapsed < MOST_REPEATS * length else MOST_REPEATS
    t = cycle[0].start + min(elapsed - repeats * length, length)
    place = find(cycle[: len(cycle) - 1], t)
    rows = repeats * count_rows(cycle[: len(cycle) - 1]) + count_rows(cycle[:place])
    spell = cycle[place]
    if cycle[place + 1].start - t < t - spell.end:
        rows, spell = rows + spell.rows, cycle[(place + 1) % (len(cycle) - 1)]
        t = spell.start
    if spell.end == spell.start:
        return rows + min(0.5 * spell.rows, MOST_INTO_TIE)
    return rows + spell.rows * min((t - spell.start) / (spell.end - spell.start), 1.0)
