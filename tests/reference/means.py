"""Class means: levels as weighted sums, lines as matrix Kalman filters, and their blend."""

import numpy as np

from river_extra_drift._kernels.adaptive import means as kernel
from river_extra_drift._kernels.adaptive.floors import LEAST_VARIANCE, NOT_SUBNORMAL
from river_extra_drift._kernels.adaptive.horizons import BAND_RATIO
from river_extra_drift._kernels.adaptive.means import N_LEVELS, N_TRACKERS

from .fading import freshness, memory_weights, survival


def levels(lessons, numbers):
    """[level, column], from one class's rows. It is NaN for a feature that the class never had."""
    newest = np.maximum.accumulate(lessons.moment)
    own_rows_late = (newest - lessons.moment) / lessons.n_classes
    found = np.full((N_LEVELS, numbers.shape[1]), np.nan)
    for j in np.flatnonzero(~np.isnan(numbers).all(axis=0)):
        rows = ~np.isnan(numbers[:, j])
        for level, memory in enumerate(kernel.LEVEL_MEMORIES):
            weights = memory_weights(lessons.weight[rows], own_rows_late[rows], memory)
            found[level, j] = weights @ numbers[rows, j]
    return found


class Line:
    """One class's level and slope in each column. The columns share one covariance."""

    def __init__(self, memory, n_columns):
        self.memory, self.moment = memory, None
        self.state, self.counts = np.zeros((2, n_columns)), np.zeros(n_columns)

    def learn(self, numbers, moment, weight, scales):
        memory, reach = self.memory, kernel.REACH * self.memory
        if self.moment is None:
            self.covariance = np.diag([1 / weight, kernel.FIRST_SLOPE_VARIANCE / memory**2])
        elapsed = 0 if self.moment is None else moment - self.moment
        ahead, behind = np.clip([elapsed, -elapsed], 0, reach)
        motion, sight = np.array([[1, ahead], [0, 1]]), np.array([1, -behind])
        is_heard = self.moment is not None and elapsed >= -reach
        gain = self._filter(motion, sight, weight) if is_heard else np.zeros(2)

        self.state = motion @ self.state
        is_present, fresh = ~np.isnan(numbers), weight * freshness(behind, memory)
        averaging = fresh / (self.counts + fresh)
        gains = [
            np.where(averaging < abs(gain[0]), gain[0], averaging),
            gain[1] * (self.counts > 0),
        ]
        self.state += np.array(gains) * np.nan_to_num(numbers - sight @ self.state)
        steepest = np.where(is_present, kernel.STEEPEST * scales / memory, np.inf)
        self.state[1] = np.clip(self.state[1], -steepest, steepest)
        self.counts += weight * is_present
        self.moment = moment if elapsed >= 0 else self.moment

    def _filter(self, motion, sight, weight):
        ahead, behind, wandering = motion[0, 1], -sight[1], self.memory**-4
        prior = motion @ self.covariance @ motion.T + np.diag([0, ahead * wandering])
        noise = 1 / weight + wandering * behind**3 / 3
        gain = prior @ sight / (sight @ prior @ sight + noise)
        left = np.eye(2) - np.outer(gain, sight)
        self.covariance = left @ prior
        return gain


def trackers(means, label, moment):
    """[tracker, column]: each one's forecast, from the levels and slopes in `means`."""
    reach = kernel.REACH * np.array(kernel.LINE_MEMORIES)
    leads = np.clip(moment - means.moments[label], -reach, reach)
    found = means.levels[label].copy()
    found[N_LEVELS:] += leads[:, None] * means.slopes[label]
    return found


def forecast(means, band, label, moment):
    return np.average(trackers(means, label, moment), axis=0, weights=means.blend[band])


class Band:
    """The trackers' errors at one horizon, and the blend that follows from them."""

    def __init__(self, band, n_columns):
        self.memory = kernel.ERROR_MEMORY + kernel.ERROR_MEMORY_PER_ROW_AHEAD * BAND_RATIO**band
        self.squares = np.zeros((0, N_TRACKERS, n_columns))
        self.blend = np.full((N_TRACKERS, n_columns), 1 / N_TRACKERS)
        self.precision = np.zeros(n_columns)

    def score(self, gaps, features):
        capped = np.minimum(gaps**2, kernel.LARGEST_ERROR * features.variance)
        self.squares = np.concatenate([self.squares, [capped]])
        n_scores = len(self.squares)
        if n_scores > kernel.BLEND_ALWAYS_UNTIL and n_scores % kernel.BLEND_EVERY:
            return
        is_present = ~np.isnan(self.squares[:, 0])
        weights = is_present * survival(1 - is_present / self.memory)
        errors, counts = np.nansum(weights[:, None] * self.squares, axis=0), weights.sum(axis=0)
        least = errors.min(axis=0)
        floor = features.scale**2 * (kernel.LEAST_NOISE * counts + kernel.FIRST_NOISE)
        self.precision = np.sqrt(counts / (least + floor + LEAST_VARIANCE))
        padded = errors + least * kernel.CAUTIOUS_ROWS / n_scores + NOT_SUBNORMAL
        says = np.maximum(padded.min(axis=0) / padded, kernel.LEAST_RATIO) ** kernel.BLEND_POWER
        self.blend = says / says.sum(axis=0)


def noise(errors, variances):
    """The mean of one feature's squared errors, each capped by the mean of those before it."""
    squares = []
    for error, variance in zip(errors, variances, strict=True):
        cap = np.inf
        if len(squares) >= kernel.NOISE_KNOWN_AFTER:
            cap = kernel.LARGEST_NOISE * (np.mean(squares) + kernel.LEAST_NOISE * variance)
        squares.append(min(error**2, cap))
    return np.mean(squares)
