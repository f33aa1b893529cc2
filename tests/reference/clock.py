"""What the clock estimates, worked out with hindsight from all of a stream's times."""

import numpy as np
from scipy.stats import rankdata


def ranks(times):
    """Each row's place in time, from 1. Tied rows keep their order."""
    return rankdata(times, method="ordinal")


def rows_behind(times):
    """For each row as it is learnt, how many places it is behind the newest so far."""
    return np.maximum.accumulate(ranks(times)) - ranks(times)


def rows_between(times, start, end):
    return np.sum((times > start) & (times <= end))


def spells(times, pause):
    """[spell, (start, end, rows)]: the runs of sorted times with no gap longer than `pause`."""
    times = np.sort(times)
    runs = np.split(times, np.flatnonzero(np.diff(times) > pause) + 1)
    return np.array([(run[0], run[-1], len(run)) for run in runs])


def pauses(spells):
    """[pause, (start, end)]"""
    return np.column_stack([spells[:-1, 1], spells[1:, 0]])
