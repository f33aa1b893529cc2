"""Whether each class's labels have come as often as the answers led one to expect.

Rows are grouped into cohorts. By age a, a cohort should have had F_k(a) labels of class k for each
unit of probability that its answers gave to k. F is measured on the cohorts that have reached that
age, so it also allows for rows that never get a label. If fewer have come, the class has become
rarer than the model thinks, long before the other classes' labels can show it.
"""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Records, block, record
from ..common import Sizes
from ..jit import kernel

N_COHORTS, LEAST_COHORT = 128, 32.0
COHORTS_IN_DELAY = 48.0  # cohorts grow until a long delay spans only so many
LONGER, SHORTER = 1e-2, 1e-3  # the rates at which that long delay follows a label's
N_BINS, BINS_PER_OCTAVE, FIRST_OCTAVE = 96, 1.5, -14.0  # of ages, in any unit down to microseconds
FADING, SAID_ALL = 1 - 1 / 8, 48  # of a cohort's say, with each newer one, until it has none
RATES_FADING = 1 - 1 / 512  # of what F rests on, with each cohort
PRIOR_LABELS = 10.0  # as many as expected, which every class is given for free
LABELLING_CHANGE = 2.0  # if the commonest class is off by this factor, labels have paused or surged

HEADER = record("long_delay open_rows", "n_opened")
COHORT = record("first_number since n_rows", "next_bin")
COUNT = record("expected arrived")


class Arrivals(NamedTuple):
    header: Records
    cohorts: Records
    by_cohort: Records
    by_bin: Records
    shares: Floats  # F
    excess: Floats  # each class's recent labels over those expected


def blueprint(sizes: Sizes) -> Arrivals:
    return Arrivals(
        header=block(HEADER, bounds={"n_opened": 2**62}),
        cohorts=block(COHORT, cohort=N_COHORTS, bounds={"next_bin": N_BINS + 1}),
        by_cohort=block(COUNT, cohort=N_COHORTS, label=sizes.classes),
        by_bin=block(COUNT, bin=N_BINS, label=sizes.classes),
        shares=block(np.float32, bin=N_BINS, label=sizes.classes),
        excess=block(label=sizes.classes, fill=1.0),
    )


@kernel
def _bin_of(age: float) -> int:
    if not age > 0.0:
        return 0
    return int(min(max(BINS_PER_OCTAVE * (math.log2(age) - FIRST_OCTAVE), 0.0), N_BINS - 1.0))


@kernel
def note_answer(arrivals: Arrivals, number: float, now: float, answer: Floats) -> None:
    header = arrivals.header[0]
    is_full = header.open_rows >= max(LEAST_COHORT, header.long_delay / COHORTS_IN_DELAY)
    if is_full or header.n_opened == 0:
        _refresh(arrivals, now, len(answer))
        place = header.n_opened % N_COHORTS
        header.n_opened, header.open_rows = header.n_opened + 1, 0.0
        arrivals.cohorts[place].first_number, arrivals.cohorts[place].next_bin = number, 0
        for count in arrivals.by_cohort[place]:
            count.expected = count.arrived = 0.0
    place = (header.n_opened - 1) % N_COHORTS
    header.open_rows += 1.0
    cohort = arrivals.cohorts[place]
    cohort.n_rows = header.open_rows
    cohort.since += (now - cohort.since) / header.open_rows
    for k in range(len(answer)):
        arrivals.by_cohort[place, k].expected += answer[k]


@kernel
def note_label(arrivals: Arrivals, number: float, rows_late: float, now: float, label: int) -> None:
    header = arrivals.header[0]
    rate = LONGER if rows_late > header.long_delay else SHORTER
    header.long_delay += rate * (rows_late + 1.0 - header.long_delay)
    oldest, newest = max(header.n_opened - N_COHORTS, 0), header.n_opened - 1
    if newest < 0 or number < arrivals.cohorts[oldest % N_COHORTS].first_number:
        return
    while oldest < newest:
        middle = (oldest + newest + 1) // 2
        if arrivals.cohorts[middle % N_COHORTS].first_number <= number:
            oldest = middle
        else:
            newest = middle - 1
    place = oldest % N_COHORTS
    arrivals.by_cohort[place, label].arrived += 1.0
    arrivals.by_bin[_bin_of(now - arrivals.cohorts[place].since), label].arrived += 1.0


@kernel
def _measure_shares(arrivals: Arrivals, now: float, n_classes: int) -> None:
    """Bring each cohort into the bins that it has reached, and add up F."""
    for place in range(min(arrivals.header[0].n_opened, N_COHORTS)):
        cohort = arrivals.cohorts[place]
        reached = _bin_of(now - cohort.since)
        while cohort.next_bin <= reached:
            for k in range(n_classes):
                arrivals.by_bin[cohort.next_bin, k].expected += arrivals.by_cohort[
                    place, k
                ].expected
            cohort.next_bin += 1
    for k in range(n_classes):
        total = 0.0
        for b in range(N_BINS):
            count = arrivals.by_bin[b, k]
            step = count.arrived / (count.expected + 1.0)
            arrivals.shares[b, k], total = total + step / 2.0, total + step
            if count.expected > 1.0:
                count.expected *= RATES_FADING
                count.arrived *= RATES_FADING if count.arrived > 1e-9 else 0.0


@kernel
def _refresh(arrivals: Arrivals, now: float, n_classes: int) -> None:
    _measure_shares(arrivals, now, n_classes)
    n_opened, commonest, most = arrivals.header[0].n_opened, 0, 0.0
    for k in range(n_classes if n_opened else 0):
        arrived, exposure, answered, n_rows, say = 0.0, 0.0, 0.0, 0.0, 1.0
        for age in range(min(n_opened, SAID_ALL)):
            place = (n_opened - 1 - age) % N_COHORTS
            count, cohort = arrivals.by_cohort[place, k], arrivals.cohorts[place]
            arrived += say * count.arrived
            exposure += say * cohort.n_rows * arrivals.shares[max(cohort.next_bin - 1, 0), k]
            answered, n_rows = answered + say * count.expected, n_rows + say * cohort.n_rows
            say *= FADING
        # By the recent answers, and not each cohort's own: the model may have caught up since.
        expected = exposure * answered / max(n_rows, 1.0)
        arrivals.excess[k] = (arrived + PRIOR_LABELS) / (expected + PRIOR_LABELS)
        if answered > most:
            commonest, most = k, answered
    if not 1.0 / LABELLING_CHANGE < arrivals.excess[commonest] < LABELLING_CHANGE:
        for k in range(n_classes):
            arrivals.excess[k] = 1.0
