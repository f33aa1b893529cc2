"""The present, as the rows' own times tell it."""

import dataclasses
import math

from .._kernels.timekeeping import LEAP_ROWS, SETTLING_ROWS, WILD_DISTANCE


@dataclasses.dataclass(slots=True)
class Clock:
    """It reaches a time once two rows in a row have, so one wild stamp moves nothing.

    A leap needs more rows. It never goes back, as old rows may be history that is being taught. But
    if the stamps go on from where they were before a leap, `offset` makes up for that leap.
    """

    now: float = -math.inf
    start: float = -math.inf
    last: float = -math.inf
    offset: float = 0.0
    leapt_from: float = math.inf
    leapt_past: float = math.inf  # the furthest time that would then have been no leap
    n_rows: int = 0
    n_stamps: int = 0
    n_wild: int = 0
    has_times: bool = False  # until it has, it counts the rows

    def advance(self, stamp: float) -> float:
        """Take in a new row's stamp, and return it in the clock's terms. NaN is no stamp."""
        if stamp != stamp:
            stamp = self.last - self.offset if self.has_times else float(self.n_rows)
        elif not self.has_times:
            self.now = self.start = self.last = -math.inf
            self.has_times, self.n_stamps = True, 0
        now, moment = self.now, stamp + self.offset
        self.n_rows += 1
        self.n_stamps += 1
        furthest = now + WILD_DISTANCE * (now - self.start)
        goes_back = self.leapt_from <= moment <= self.leapt_past < now
        if not (goes_back or (moment > furthest and self.n_stamps > SETTLING_ROWS)):
            self.n_wild = 0
        elif self.n_wild < LEAP_ROWS - 1:
            self.n_wild, self.last = self.n_wild + 1, moment
            return moment
        elif goes_back:
            self.offset, self.start = self.offset + now - moment, self.start + now - moment
            self.n_wild, self.leapt_from, moment = 0, math.inf, now
        else:
            self.n_wild, self.leapt_from, self.leapt_past = 0, now, furthest
        reached = moment if moment < self.last else self.last
        self.last = moment
        if reached > now:
            self.now = reached
            if now == -math.inf:
                self.start = reached
        return moment

    @property
    def lag(self) -> float:
        """About how far `now` is behind the next row's time."""
        return 2 * (self.now - self.start) / (self.n_stamps - 2) if self.n_stamps > 2 else 0.0
