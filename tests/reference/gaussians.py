"""Covariances as weighted sums over all past residuals, and densities from SciPy."""

import numpy as np
from scipy import stats

from river_extra_drift._kernels.adaptive.experts import gaussians as kernel
from river_extra_drift._kernels.adaptive.experts.gaussians import ALL, FORECAST, LONG_RUN, N_CENTRES
from river_extra_drift._kernels.adaptive.floors import LEAST_VARIANCE, TINY
from river_extra_drift._kernels.adaptive.means import LEVEL_MEMORIES
from river_extra_drift._kernels.adaptive.means import LONG_RUN as LONG_RUN_LEVEL

from . import means
from .fading import freshness, survival
from .scores import soften


def log_density(residual, covariance):
    """Student's t of the values that are present.

    Like the kernel, it gives each gap an innovation of 0. That is the true marginal only where no
    later value is correlated with the gap.
    """
    present = ~np.isnan(residual)
    root = np.linalg.cholesky(covariance)[np.ix_(present, present)]
    sds = np.linalg.norm(root, axis=1)  # SciPy takes columns of very unlike scales as singular
    shape = root @ root.T / np.outer(sds, sds)
    density = stats.multivariate_t(shape=shape, df=kernel.FREEDOM)
    return density.logpdf(residual[present] / sds) - np.log(sds).sum()


class Gaussians:
    def __init__(self, n_columns):
        blocks = np.arange(n_columns) // kernel.WIDTH
        self.same_block = blocks[:, None] == blocks
        self.overall, self.kept_offsets = np.zeros((2, n_columns))
        self.precisions = np.zeros((N_CENTRES, n_columns))
        self.rows = []

    def _residuals(self, numbers, forecast, long_run):
        merged = self.kept_offsets * long_run + (1 - self.kept_offsets) * self.overall
        return numbers - np.array([forecast, merged])

    def learn(self, step):
        lesson = step.lesson
        residuals = self._residuals(step.numbers(), step.expected, step.long_run)
        weights = lesson.weight * freshness(lesson.lateness, np.array(kernel.MEMORIES))
        mean_squares = np.mean(np.nan_to_num(residuals * self.precisions) ** 2, axis=1)
        influences = weights / np.maximum(mean_squares / kernel.OUTLIER, 1)
        self.rows.append((lesson.label, residuals, weights, influences))
        if lesson.refreshes:
            owners = range(lesson.n_classes + 1)
            sums = [[self._sums(centre, owner) for owner in owners] for centre in range(N_CENTRES)]
            self._merge_alike_means(step.means, *sums[LONG_RUN][ALL])
            self.covariances = np.array([self._shrink(own, step.features.scale) for own in sums])
            self.precisions = np.diagonal(self.covariances[:, ALL], axis1=1, axis2=2) ** -0.5

    def _sums(self, centre, owner):
        """The scatter matrix, and each column's weight in it."""
        labels, *parts = map(np.array, zip(*self.rows, strict=True))
        rows = (labels + 1 == owner) | (owner == ALL)
        residuals, weights, influences = (part[rows, centre] for part in parts)
        memory = kernel.MEMORIES[centre] * (2 if owner == ALL else 1)
        left, filled = survival(memory / (memory + weights)), np.nan_to_num(residuals)
        return (left * influences * filled.T) @ filled, left * weights @ ~np.isnan(residuals)

    def _merge_alike_means(self, trackers, scatter, weights):
        """One-way analysis of variance, by column."""
        counts = np.minimum(trackers.counts, 2 * LEVEL_MEMORIES[LONG_RUN_LEVEL])
        levels = trackers.levels[:, LONG_RUN_LEVEL]
        self.overall = np.sum(counts * levels, axis=0) / (counts.sum(axis=0) + TINY)
        between = np.sum(counts * (levels - self.overall) ** 2, axis=0) / max(len(counts) - 1, 1)
        f_statistic = between / (np.diag(scatter) / (weights + TINY) + TINY)
        self.kept_offsets = f_statistic**2 / (f_statistic**2 + kernel.IRRELEVANCE**2)

    def _shrink(self, sums, scales):
        """The shared covariance, and then each class's."""
        scatter, counts = sums[ALL]
        shared = scatter / np.sqrt(np.outer(counts + TINY, counts + TINY))
        prior_rows = kernel.ROWS_PER_COLUMN * self.same_block.sum(axis=1)
        borrowed = prior_rows + kernel.BORROWED
        own = [
            (scatter + borrowed * shared) / np.sqrt(np.outer(rows + borrowed, rows + borrowed))
            for scatter, rows in sums[1:]
        ]
        trust = kernel.LARGEST_CORRELATION * counts / (counts + prior_rows)
        taper = np.sqrt(np.outer(trust, trust)) * self.same_block
        np.fill_diagonal(taper, 1)
        ridge = scales**2 * (kernel.LEAST_SPREAD + (counts + 2) ** -2) + LEAST_VARIANCE
        return np.array([shared, *own]) * taper + np.diag(ridge)

    def votes(self, step):
        probe, band = step.probe, round(step.probe.position)
        precisions = self.precisions.copy()
        precisions[FORECAST] = step.means.precision[band]
        scores = np.zeros((step.lesson.n_classes, N_CENTRES, 3))
        for k in range(step.lesson.n_classes):
            forecast = means.forecast(step.means, band, k, probe.moment)
            long_run = step.means.levels[k, LONG_RUN_LEVEL]
            residuals = self._residuals(step.numbers(probe.values), forecast, long_run)
            squares = np.minimum((residuals * precisions) ** 2, kernel.LARGEST_SQUARE)
            scores[k, :, 0] = -np.nansum(squares, axis=1) / 2
            for centre, residual in enumerate(residuals):
                covariances = self.covariances[centre, [ALL, k + 1]]
                scores[k, centre, 1:] = [log_density(residual, own) for own in covariances]
        return soften(scores.reshape(len(scores), -1), kernel.LIMIT)
