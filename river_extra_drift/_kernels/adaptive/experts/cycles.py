"""The classes' shares around cycles whose periods the model finds for itself.

Three windows of the history are searched, for short, middling and long periods. Each cycle has the
log of each class's share at each phase, over its overall share. That is its vote.
"""

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Record, Records, block, record
from ...common import Sizes
from ...jit import allocating_kernel, kernel
from .. import history, periods, ranks
from ..expert import Expert, Lesson, Poll, Shared, Vote
from ..floors import TINY
from ..history import History
from ..horizons import PRESENT, count_snapshots

VOTES = tuple(Vote(name, "Cycles", share=1 / 3) for name in ("short", "middling", "long"))
WINDOWS = (512, 4096, history.LONG)  # rows
LONGEST_PERIODS = (64.0, 512.0, math.inf)  # rows; each window leaves shorter ones to the last
SHORTEST_PERIOD = 3.0  # rows
FEWEST_CYCLES = 1.15  # in a window; less could be a single rise and fall
FIRST_ROWS = 128
# A window is searched again once this share of it is new, or half of that while it has a cycle. The
# whole history may only just have come to hold one. Between searches, a cycle's shares are renewed.
SEARCH_SHARES, RENEWAL_SHARE, LEAST_WAIT = (1 / 2, 1 / 4, 1 / 8), 1 / 16, 32.0
N_PHASES = 24
BORROWED = 2.0  # rows of the overall shares, at each phase
# The shares fade over so many cycles, but over so many rows at least. A phase may slip, and an
# error in the period would blur a longer memory.
CYCLES_KEPT, ROWS_KEPT = 4.0, 100.0
# A few lost rows bend one estimate of a frequency. So the median is taken of the last so many that
# came from a full window, and are within this share of the newest.
N_ESTIMATES, SAME_FREQUENCY = 64, 0.1
PRECISION = 1.002  # of one estimate, at best

CYCLE = record("frequency origin")
WINDOW = record("searched_at renewed_at")


class State(NamedTuple):
    cycles: Records
    log_ratios: Floats
    windows: Records
    estimates: Floats  # newest first


class Work(NamedTuple):
    pass


def blueprint(capacity: Sizes) -> State:
    n_snapshots = count_snapshots(capacity.rows)
    by_window = {"snapshot": n_snapshots, "window": len(WINDOWS) * (capacity.rows >= FIRST_ROWS)}
    return State(
        cycles=block(CYCLE, **by_window),
        log_ratios=block(**by_window, phase=N_PHASES, label=capacity.classes),
        windows=block(WINDOW, window=len(WINDOWS)),
        estimates=block(window=by_window["window"], estimate=N_ESTIMATES),
    )


@kernel
def _phase(frequency: float, elapsed: float) -> tuple[int, int, float]:
    """The phases on either side of a time, and its share of the way between them."""
    turns = frequency * elapsed
    position = (turns - math.floor(turns)) * N_PHASES if abs(turns) < 2.0**52 else 0.0
    low = min(int(position), N_PHASES - 1)
    return low, (low + 1) % N_PHASES, position - low


@kernel
def vote(state: State, work: Work, shared: Shared, poll: Poll, votes: Floats) -> None:
    for window in range(state.cycles.shape[1]):
        cycle, ratios = state.cycles[poll.snapshot, window], state.log_ratios[poll.snapshot, window]
        if cycle.frequency:
            low, high, share = _phase(cycle.frequency, shared.time - cycle.origin)
            for k in range(len(votes)):
                votes[k, window] = ratios[low, k] + share * (ratios[high, k] - ratios[low, k])


@allocating_kernel
def _steady(estimates: Floats, newest: float, pace: float) -> float:
    """A whole number of rows, where the estimates allow that period, or else their median."""
    for i in range(N_ESTIMATES - 1, 0, -1):
        estimates[i] = estimates[i - 1]
    estimates[0] = newest
    alike, n = np.empty(N_ESTIMATES), 0
    for estimate in estimates:
        if abs(estimate - newest) <= SAME_FREQUENCY * newest:
            ranks.insert(alike, n, estimate)
            n += 1
    whole = 1.0 / (pace * math.floor(1.0 / (pace * alike[n // 2]) + 0.5))
    low, high = alike[n // 8], alike[n - 1 - n // 8]
    return whole if low / PRECISION <= whole <= high * PRECISION else alike[n // 2]


@allocating_kernel
def _fold(past: History, n_rows: int, cycle: Record, log_ratios: Floats, n_classes: int) -> None:
    """Count the classes at each phase, and turn the counts into log ratios."""
    counts, by_phase = np.zeros((N_PHASES, n_classes)), np.zeros(N_PHASES)
    by_class, place = np.zeros(n_classes), history.place_of(past, 0)
    cycles_a_row = abs(cycle.frequency * periods.pace(past, n_rows))
    memory = max(CYCLES_KEPT / (cycles_a_row + TINY), ROWS_KEPT)
    weight, kept, total = 1.0, math.exp(-1.0 / memory), 0.0
    for _ in range(n_rows):
        low, high, share = _phase(cycle.frequency, past.times[place] - cycle.origin)
        for phase, own in ((low, weight * (1.0 - share)), (high, weight * share)):
            counts[phase, past.labels[place]] += own
            by_phase[phase] += own
        by_class[past.labels[place]] += weight
        total, weight = total + weight, weight * kept
        place = place - 1 if place else len(past.times) - 1
    for k in range(n_classes):
        overall = (by_class[k] + 0.5) / (total + 0.5 * n_classes)
        borrowed = max(BORROWED, 0.5 / overall)
        for phase in range(N_PHASES):
            share = (counts[phase, k] + borrowed * overall) / (by_phase[phase] + borrowed)
            log_ratios[phase, k] = math.log(share / overall)


@kernel
def _search(state: State, past: History, window: int, n_rows: int, n_classes: int) -> float:
    fewest = max(n_rows / LONGEST_PERIODS[window], FEWEST_CYCLES)
    most = n_rows / (LONGEST_PERIODS[window - 1] if window else SHORTEST_PERIOD)
    found = periods.find_frequency(past, n_rows, n_classes, fewest, most) if fewest < most else 0.0
    if found and n_rows == WINDOWS[window]:
        return _steady(state.estimates[window], found, periods.pace(past, n_rows))
    return found


@kernel
def learn(state: State, work: Work, shared: Shared, lesson: Lesson) -> None:
    past, n_kept = shared.history, history.count_rows(shared.history)
    for window in range(len(WINDOWS) if n_kept >= FIRST_ROWS else 0):
        cycle, own = state.cycles[PRESENT, window], state.windows[window]
        n_rows = min(WINDOWS[window], n_kept)
        if lesson.rows - own.renewed_at < max(RENEWAL_SHARE * n_rows, LEAST_WAIT):
            continue
        own.renewed_at, cycle.origin = lesson.rows, past.arrivals[history.place_of(past, 0)]
        wait = SEARCH_SHARES[window] * n_rows / (2.0 if cycle.frequency else 1.0)
        if lesson.rows - own.searched_at >= wait:
            own.searched_at = lesson.rows
            cycle.frequency = _search(state, past, window, n_rows, lesson.n_classes)
        if cycle.frequency:
            _fold(past, n_rows, cycle, state.log_ratios[PRESENT, window], lesson.n_classes)


EXPERT = Expert("cycles", VOTES, blueprint, lambda sizes: Work(), vote, learn, reads_history=True)
