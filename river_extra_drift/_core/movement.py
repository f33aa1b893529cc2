"""Tests of whether a series has moved, where neighbouring rows need not be independent.

Each holds the movement against what the same series did before, over stretches of a like length.
So a cycle, or a signal that wanders and comes back, is part of the noise.

All work on many series at once, which are the columns of a matrix with NaN for gaps.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._kernels.arrays import Floats, Integers

Flags = NDArray[np.bool_]
TINY = 1e-300
ROUNDING = 1e-6  # of a sum of squares; a constant stretch must not look correlated by it

# A shift is looked for in the last so many rows. An older one has become the usual level.
WINDOWS = [round(181 * 2 ** (step / 2)) for step in range(10)]
# The past starts where the next window ends, so a shift at any age lies cleanly between a pair.
PAST_START = 2**0.5  # windows
# Most of a long window's sample comes from its newest rows, so it may wander as a short one does.
LONGEST_STRETCH = 512  # rows
LEAST_RECENT_ROWS, LEAST_PAST_ROWS = 12, 24  # of the sample; fewer do not show their scatter
NEAR_PAST = 1024  # rows, in which the sample is still dense enough to show runs
LARGEST_CORRELATION = 0.99
# An earlier stretch is a precedent by as much as it lies beyond these standard errors. This share
# of it counts as noise, so a shift must go about three times as far.
PRECEDENT_ERRORS, PRECEDENT_SHARE = 2.5, 0.75
# In deviations, so a shift needs about 0.6 of one. A smaller one may be the crest of a cycle that
# is too faint to show in the past.
LEAST_SHIFT_ERROR = 0.135

# A curve through so many means stands out only if it explains about two thirds of their variance.
# Over two or more cycles of any shape it explains far less.
N_STRETCHES = 24
N_TERMS = 3  # of a parabola; each takes a degree of freedom, and lowers the residuals' correlation
LEAST_STRETCHES, NEWEST_STRETCHES = 12, 4  # so many must have rows, and so must one of the newest
LEAST_ERROR = 0.01  # deviations; a straight line has no scatter of its own
SETTLED_FIT = 0.6  # an old step that leaves this share of a curve's residuals is no trend


class Finding(NamedTuple):
    """For each series. NaN where there are too few rows."""

    evidence: Floats  # in standard errors
    change: Floats


class Moments(NamedTuple):
    count: Floats  # type: ignore[assignment]
    mean: Floats
    variance: Floats
    correlation: Floats  # of neighbouring rows


class Series:
    """Running sums from the newest row back, which give the moments of any stretch of ages."""

    def __init__(self, ages: Integers, values: Floats):
        self.ages = ages
        steps = np.diff(values, axis=0, prepend=np.nan)
        terms = [values == values, values, values**2, steps == steps, steps**2]
        self.sums = np.zeros((len(terms), len(ages) + 1, values.shape[1]))
        for sums, term in zip(self.sums, terms, strict=True):
            np.cumsum(np.where(term == term, term, 0.0), axis=0, out=sums[1:])

    def between(self, newest: float | Floats, oldest: float | Floats) -> Moments:
        start, end = np.searchsorted(self.ages, newest), np.searchsorted(self.ages, oldest)
        count, total, squares = self.sums[:3, end] - self.sums[:3, start]
        # The step to a stretch's first row comes from outside it.
        n_steps, steps = self.sums[3:, end] - self.sums[3:, np.minimum(start + 1, end)]
        mean = total / count.clip(1)
        variance = (squares - total * mean).clip(0) / (count - 1).clip(1)
        correlation = 1 - (steps + ROUNDING) / (2 * variance * n_steps + ROUNDING)
        return Moments(count, mean, variance, correlation.clip(0, LARGEST_CORRELATION))

    def stretches(self, edges: Floats) -> Moments:
        return self.between(edges[:-1], edges[1:])


def shifts(series: Series, span: int) -> list[Finding]:
    """One for each window that leaves half of the `span` as its past: one cycle of two."""
    return [shift(series, w, span) for w in WINDOWS if PAST_START * w <= span / 2]


def shift(series: Series, window: int, span: int) -> Finding:
    """The mean of the last `window` rows against that of the past."""
    start = PAST_START * window
    recent, past = series.between(0, window), series.between(start, span)
    near = series.between(start, start + NEAR_PAST)

    def earlier(length: float) -> Moments:
        length = min(length, LONGEST_STRETCH)
        return series.stretches(np.arange(start, span + length, length))

    # The larger scatter counts, which allows for the skew of a rare category.
    variance = np.maximum(recent.variance, past.variance)
    inflation = _inflation(np.maximum(recent.correlation, near.correlation))
    sampling = 1 / recent.count.clip(1) + 1 / past.count.clip(1)
    errors = [
        np.sqrt(variance * (inflation / recent.count.clip(1) + 1 / past.count.clip(1))),
        np.sqrt(variance * sampling + _wander(earlier(window), past)),
        # Any earlier stretch as long as the window holds one of half its length.
        PRECEDENT_SHARE * _precedent(earlier(window / 2), past),
    ]
    change = recent.mean - past.mean
    evidence = abs(change) / np.maximum.reduce(errors).clip(LEAST_SHIFT_ERROR)
    has_rows = (recent.count >= LEAST_RECENT_ROWS) & (past.count >= LEAST_PAST_ROWS)
    return _where(has_rows, evidence, change)


def _wander(stretches: Moments, past: Moments) -> Floats:
    """The variance of a stretch's true mean about the past's, by DerSimonian and Laird's method."""
    count, n_past = stretches.count, past.count.clip(1)
    squares = (count * (stretches.mean - past.mean) ** 2).sum(axis=0)
    by_chance = ((count > 0).sum(axis=0) - 1) * _within_variance(stretches)
    typical = (count**2).sum(axis=0) / n_past
    variance = (squares - by_chance).clip(0) / (n_past - typical).clip(1)
    return variance * (1 + typical / n_past)


def _precedent(stretches: Moments, past: Moments) -> Floats:
    """How far an earlier stretch has surely been from the past's mean."""
    chance = PRECEDENT_ERRORS * np.sqrt(_within_variance(stretches) / stretches.count.clip(1))
    beyond = abs(stretches.mean - past.mean) - chance
    return beyond.max(axis=0, initial=0, where=stretches.count > 0)


def trend(series: Series, span: int) -> Finding:
    """A line or a parabola through the whole `span`."""
    edges = np.linspace(0, span, N_STRETCHES + 1)
    curve = _Curve(series.stretches(edges))
    is_settled = curve.step_residuals(edges[1:-1] > WINDOWS[-1]) < SETTLED_FIT * curve.residuals
    evidence = np.where(is_settled, 0.0, curve.evidence(curve.smoothness()))
    return _where(curve.has_rows, evidence, curve.change())


def opposition(own: Series, others: Series, span: int) -> Finding:
    """A curve in one class's last `span` rows, while the other classes move the opposite way."""
    edges = np.linspace(0, span, N_STRETCHES + 1)
    ours, theirs = own.stretches(edges), others.stretches(edges)
    curve, other_curve = _Curve(ours), _Curve(theirs)
    count = ours.count * theirs.count / (ours.count + theirs.count).clip(1)
    gap = _Curve(ours._replace(count=count, mean=ours.mean - theirs.mean))
    against = np.minimum(curve.follows(gap.fitted), other_curve.follows(-gap.fitted)).clip(0)
    evidence = np.minimum(gap.evidence(), against)
    return _where(curve.has_rows & gap.has_rows, evidence, curve.change())


def _where(has_rows: Flags, evidence: Floats, change: Floats) -> Finding:
    return Finding(np.where(has_rows, evidence, np.nan), np.where(has_rows, change, np.nan))


def _inflation(correlation: Floats) -> Floats:
    """What a lag-1 correlation does to the variance of a mean."""
    return (1 + correlation) / (1 - correlation)


def _within_variance(stretches: Moments) -> Floats:
    freedom = (stretches.count - 1).clip(0)
    return (freedom * stretches.variance).sum(axis=0) / freedom.sum(axis=0).clip(1)


class _Curve:
    """The least-squares line and parabola through the means of equally long stretches."""

    def __init__(self, stretches: Moments):
        count, self.is_used = stretches.count, stretches.count > 0
        n_used = self.is_used.sum(axis=0)
        self.has_rows = (n_used >= LEAST_STRETCHES) & self.is_used[:NEWEST_STRETCHES].any(axis=0)
        # The newest stretches have most of the sample, and must not outweigh the others.
        self.weights = np.minimum(count, np.median(count, axis=0))
        self.means = self._centred(stretches.mean)
        ages = np.linspace(-1, 1, len(count))[:, None]
        line = self._centred(ages)
        bend = self._centred(ages**2)
        bend -= self._projected(bend, line)
        self.line = self._projected(self.means, line)
        self.fitted = self.line + self._projected(self.means, bend)
        self.residuals = self._product(self.means - self.fitted, self.means - self.fitted)
        self.freedom = (n_used - N_TERMS).clip(1)
        sampling = (self.weights / count.clip(TINY)).sum(axis=0) / n_used.clip(1)
        least = (sampling * _within_variance(stretches)).clip(LEAST_ERROR**2)
        self.noise = np.maximum(self.residuals / self.freedom, least)

    def _product(self, a: Floats, b: Floats) -> Floats:
        return (self.weights * a * b).sum(axis=0)

    def _centred(self, values: Floats) -> Floats:
        return values - (self.weights * values).sum(axis=0) / (self.weights.sum(axis=0) + TINY)

    def _projected(self, values: Floats, shape: Floats) -> Floats:
        return shape * self._product(values, shape) / (self._product(shape, shape) + TINY)

    def smoothness(self) -> Floats:
        """The factor on the noise for residuals that follow each other."""
        residuals = np.sqrt(self.weights) * (self.means - self.fitted)
        correlation = (residuals[1:] * residuals[:-1]).sum(axis=0) / (self.residuals + TINY)
        return _inflation((correlation + N_TERMS / N_STRETCHES).clip(0, LARGEST_CORRELATION))

    def evidence(self, inflation: Floats | float = 1.0) -> Floats:
        """The clearer of the two F tests, as the normal deviate that is as unlikely."""
        from scipy import special

        chances = [
            special.fdtrc(n, self.freedom, self._product(fit, fit) / (n * inflation * self.noise))
            for n, fit in [(1, self.line), (2, self.fitted)]
        ]
        return abs(special.ndtri(np.minimum(*chances).clip(TINY) / 2))

    def follows(self, shape: Floats) -> Floats:
        """The evidence that the means move along with a shape. Below 0 they move against it."""
        shape = self._centred(shape)
        length = np.sqrt(self.noise * self._product(shape, shape))
        return self._product(self.means, shape) / (length + TINY)

    def change(self) -> Floats:
        """From the curve's furthest point to its newest."""
        changes = np.where(self.is_used, self.fitted[0] - self.fitted, 0.0)
        return np.take_along_axis(changes, abs(changes).argmax(axis=0)[None], axis=0)[0]

    def step_residuals(self, is_allowed: Flags) -> Floats:
        """What the best single step leaves unexplained, at one of the allowed inner edges."""
        newer, total = self.weights.cumsum(axis=0)[:-1], self.weights.sum(axis=0)
        sums = (self.weights * self.means).cumsum(axis=0)[:-1]
        sizes = newer * (total - newer) / (total + TINY)
        explained = np.divide(sums**2, sizes, out=np.zeros_like(sums), where=sizes > 1e-9)
        return self._product(self.means, self.means) - explained[is_allowed].max(axis=0, initial=0)
