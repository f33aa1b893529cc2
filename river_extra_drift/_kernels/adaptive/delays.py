"""How late each class's labels come, and from what age rows are a fair sample of the classes.

Where a bug is found in a week and "no bug" is assumed after 90 days, the young rows that have a
label are all bugs. Among labelled rows of age a, class k's odds are multiplied by F_k(a), the share
of its labels that have come by that age. The rows are *mature* from the age at which those shares
are about alike.

Long delays are under-represented, as young rows have not had time to show them. So F is estimated
backwards from the longest delay, each step among the rows that are old enough for it (Lynden-Bell,
1971). Ages and delays are in bins of half an octave, counted down from the longest delay.
"""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Records, block, record
from ..common import Sizes
from ..jit import allocating_kernel, kernel
from ..vectors import dot, scale_add
from . import history
from .floors import TINY
from .history import History

N_BINS, BINS_PER_OCTAVE = 48, 2.0  # bin 0 is beyond the longest delay, and the last holds 0
EDGE_SHIFT = 1.3  # in bins; it keeps the edges off round multiples of a delay
FIRST_ROWS = 16  # fewer show nothing
REFRESH_SHARE, REFRESH_ROWS = 1 / 16, 512.0
BORROWED = 4.0  # rows of all classes, which each class adds to its own at each step
LEAST_AT_RISK = 32.0  # rows; a step that rests on fewer may be the work of a wild stamp
# Labels come sorted by class if it changes so many times less often than by chance. A delay within
# so many batches is then only the sorting's.
SORTED, SORTED_BATCHES = 8.0, 2.0
# A class stands out if its F differs from the others' by this much, and by so many standard errors.
UNEVEN, CHANCE = 0.03, 3.0
# The history must hold all but this share of each class's rows of the times that it spans.
MOST_OUTSIDERS = 0.25
LEAST_SHARE = 1e-4
LARGEST_BOOST = 2.0  # nats; one early label of a slow class must not stand for thousands
# Delays also depend on the features, which no odds by class can mend. So a young row counts for its
# slow classes' F to this power.
CAUTION = 3.0

HEADER = record(
    "refreshed_at last_late"  # in rows added to the history
    " longest"  # delay
    " maturity"  # in rows; 0 while the classes' delays are alike
    " is_corrected start"  # whether the odds hold, which they do for the rows from this time on
)


class Delays(NamedTuple):
    header: Records
    log_odds: Floats
    trust: Floats
    fair_counts: Floats  # of the classes in the history, by those odds and that trust


def blueprint(capacity: Sizes) -> Delays:
    n_bins = N_BINS if capacity.rows >= FIRST_ROWS else 0
    return Delays(
        block(HEADER),
        block(bin=n_bins, label=capacity.classes),
        block(bin=n_bins),
        block(label=capacity.classes),
    )


@kernel
def bin_of(delays: Delays, age: float) -> int:
    if age <= 0.0:
        return N_BINS - 1
    octaves = math.log2(delays.header[0].longest / age + TINY)
    return int(min(max(BINS_PER_OCTAVE * octaves + EDGE_SHIFT, 0.0), N_BINS - 1.0))


@kernel
def learn(delays: Delays, past: History, n_classes: int) -> None:
    """Call it after each row is added to the history."""
    header, newest, rows = delays.header[0], history.place_of(past, 0), past.n_added[0]
    if past.times[newest] < past.arrivals[newest]:
        header.last_late = rows
    if rows >= FIRST_ROWS and rows - header.refreshed_at >= min(REFRESH_SHARE * rows, REFRESH_ROWS):
        header.refreshed_at, header.maturity, header.is_corrected = rows, 0.0, 0.0
        if header.last_late > rows - history.count_rows(past):
            _refresh(delays, past, n_classes)


@allocating_kernel
def _refresh(delays: Delays, past: History, n_classes: int) -> None:
    header, n_recent = delays.header[0], history.count_rows(past) // 2
    spans_delays = _survey(delays, past, np.zeros(n_classes))
    arrived, at_risk = np.zeros((N_BINS, n_classes)), np.zeros((N_BINS + 1, n_classes))
    _count(delays, past, spans_delays, arrived, at_risk)
    age = _estimate(delays, past, arrived, at_risk, np.zeros(n_classes))
    span = (
        past.arrivals[history.place_of(past, 0)] - past.arrivals[history.place_of(past, n_recent)]
    )
    maturity = min(age * n_recent / span, past.n_added[0]) if span > 0.0 else 0.0
    if maturity > SORTED_BATCHES * _sorted_batch(past, n_classes):
        header.maturity, header.is_corrected = maturity, spans_delays
        _count_fairly(delays, past)


@kernel
def _count_fairly(delays: Delays, past: History) -> None:
    latest = past.arrivals[history.place_of(past, 0)]
    for k in range(len(delays.fair_counts)):
        delays.fair_counts[k] = 0.0
    for p in range(history.count_rows(past)):
        if past.times[p] >= delays.header[0].start:
            age, k = bin_of(delays, latest - past.times[p]), past.labels[p]
            boost = math.exp(min(-delays.log_odds[age, k], LARGEST_BOOST))
            delays.fair_counts[k] += delays.trust[age] * boost


@kernel
def _sorted_batch(past: History, n_classes: int) -> float:
    """The rows in a batch, if labels come in batches that are sorted by class. Otherwise 0."""
    n_rows, n_changes, members = history.count_rows(past), 1, past.members[:n_classes]
    for p in range(1, n_rows):
        n_changes += past.labels[p] != past.labels[p - 1]
    by_chance = n_rows - dot(members, members) / n_rows
    return n_classes * n_rows / n_changes if SORTED * n_changes < by_chance else 0.0


@kernel
def _survey(delays: Delays, past: History, outsiders: Floats) -> bool:
    """Note the history's start and longest delay, and tell whether it is long beside the delays.

    If not, the stream has run for long enough that the labels, as they come, are a fair sample.
    """
    header, n_rows = delays.header[0], history.count_rows(past)
    header.start, header.longest = past.arrivals[history.place_of(past, n_rows - 1)], 0.0
    for p in range(n_rows):
        header.longest = max(header.longest, past.arrivals[p] - past.times[p])
        if n_rows == past.n_added[0]:  # no row has left yet
            header.start = min(header.start, past.times[p])
        outsiders[past.labels[p]] += past.times[p] < header.start
    spans_delays = True
    for k in range(len(outsiders)):
        spans_delays &= outsiders[k] <= MOST_OUTSIDERS * past.members[k] + BORROWED
    return spans_delays


@kernel
def _count(
    delays: Delays, past: History, is_truncated: bool, arrived: Floats, at_risk: Floats
) -> None:
    """Count the labels with each delay, and with at most that delay among rows at least as old."""
    latest = past.arrivals[history.place_of(past, 0)]
    for p in range(history.count_rows(past)):
        if not is_truncated or past.times[p] >= delays.header[0].start:
            delay, k = bin_of(delays, past.arrivals[p] - past.times[p]), past.labels[p]
            age = min(bin_of(delays, latest - past.times[p]), delay) if is_truncated else 0
            arrived[delay, k] += 1.0
            at_risk[age, k] += 1.0
            at_risk[delay + 1, k] -= 1.0
    for b in range(1, N_BINS):
        scale_add(at_risk[b], 1.0, at_risk[b - 1], 1.0)


@kernel
def _is_uneven(shares: Floats, members: Floats, n_rows: int) -> bool:
    overall = dot(shares, members) / n_rows
    for k in range(len(shares)):
        own, others = members[k], n_rows - members[k]
        if own > 0.0 and others > 0.0:
            gap = abs(shares[k] - overall) * n_rows / others
            spread = max(overall * (1.0 - overall), 0.0) + 1.0 / min(own, others)
            if gap > UNEVEN + CHANCE * math.sqrt(spread * (1.0 / own + 1.0 / others)):
                return True
    return False


@kernel
def _estimate(
    delays: Delays, past: History, arrived: Floats, at_risk: Floats, shares: Floats
) -> float:
    """Fill in the odds and the trust by age, and return the age of maturity. `shares` is F."""
    n_rows, maturity = history.count_rows(past), 0.0
    for k in range(len(shares)):
        shares[k] = 1.0
    for b in range(N_BINS):
        if maturity == 0.0 and _is_uneven(shares, past.members, n_rows):
            maturity = delays.header[0].longest / 2.0 ** ((b - 0.5 - EDGE_SHIFT) / BINS_PER_OCTAVE)
        all_arrived = all_at_risk = 0.0
        for k in range(len(shares)):
            all_arrived, all_at_risk = all_arrived + arrived[b, k], all_at_risk + at_risk[b, k]
        borrowed = BORROWED * all_arrived / (all_at_risk + 1.0)
        middles, quickest = delays.log_odds[b], 0
        for k in range(len(shares)):
            step = shares[k] * (arrived[b, k] + borrowed) / (at_risk[b, k] + BORROWED)
            step = step if all_at_risk >= LEAST_AT_RISK else 0.0
            middles[k], shares[k] = shares[k] - step / 2.0 + TINY, shares[k] - step
            quickest = k if middles[k] > middles[quickest] else quickest
        top, total = middles[quickest], 0.0
        for k in range(len(shares)):
            delays.log_odds[b, k] = math.log(max(middles[k] / top, LEAST_SHARE))
            total += past.members[k] * delays.log_odds[b, k]
        delays.trust[b] = math.exp(CAUTION * total / max(n_rows - past.members[quickest], 1.0))
    return maturity
