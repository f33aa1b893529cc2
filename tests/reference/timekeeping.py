"""The time that each call is given, worked out from the whole list of stamps."""

import numpy as np

from river_extra_drift._kernels import timekeeping as kernel


def is_wild(stamp, earlier):
    """Whether a stamp is far outside the span that whole groups of earlier stamps reach."""
    if len(earlier) < kernel.SETTLING_ROWS:
        return False
    size = int(kernel.LEAP_ROWS)
    groups = earlier[: len(earlier) // size * size].reshape(-1, size)
    low, high = groups.max(axis=1).min(), groups.min(axis=1).max()
    return high > low and max(low - stamp, stamp - high) > kernel.WILD_DISTANCE * (high - low)


def times_learnt(stamps):
    """Each row's last believed stamp, or its number while there is none. NaN is no stamp."""
    stamped = np.flatnonzero(~np.isnan(stamps))
    given, size = stamps[stamped], int(kernel.LEAP_ROWS)
    wild = np.array([is_wild(stamp, given[:n]) for n, stamp in enumerate(given)], dtype=bool)
    is_leap = np.array([wild[: n + 1][-size:].all() for n in range(len(wild))], dtype=bool)
    believed = stamped[~wild | is_leap]
    sources = np.full(len(stamps), -1)
    sources[believed] = believed
    sources = np.maximum.accumulate(sources)
    return np.where(sources < 0, np.arange(1, len(stamps) + 1), stamps[sources])


def times_predicted(asked, stamps, horizon):
    """The time for each of `asked`, after rows with these stamps were learnt."""
    if np.isnan(stamps).all():
        is_row_number = (asked > 0) & (asked <= kernel.MOST_ROWS_AHEAD * len(stamps))
        return np.where(is_row_number, asked, len(stamps) + horizon)
    return np.where(np.isnan(asked), times_learnt(stamps)[-1], asked)
