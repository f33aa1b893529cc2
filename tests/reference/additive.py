"""The additive model as one dense vector of inputs, and a diagonal Kalman filter for each class."""

import numpy as np
from scipy.special import softmax

from river_extra_drift._kernels.adaptive.experts import additive as kernel
from river_extra_drift._kernels.adaptive.floors import HEAVIEST_ROW
from river_extra_drift._kernels.adaptive.ranks import N_KNOTS

from . import ranks
from .fading import freshness
from .scores import soften


def calendar_inputs(calendar):
    """Triangles on a circle, each centred on the middle of its hour, day or month."""
    inputs = []
    for share, n_knots in zip(calendar, kernel.CALENDAR_KNOTS, strict=True):
        distances = abs(share * n_knots - (np.arange(n_knots) + 0.5))
        inputs.append(np.maximum(1 - np.minimum(distances, n_knots - distances), 0))
    return np.concatenate(inputs)


class Additive:
    """Its inputs are the kernel's terms, and then the slots."""

    def __init__(self, n_classes, slot_columns, is_category):
        self.slot_columns, self.is_category, n_columns = slot_columns, is_category, len(is_category)
        number = kernel.NUMBERS_VARIANCE / (n_columns + kernel.SPARE_NUMBERS)
        self.priors = np.r_[
            kernel.INTERCEPT_VARIANCE,
            [kernel.CALENDAR_VARIANCE] * sum(kernel.CALENDAR_KNOTS),
            ([number] * N_KNOTS + [kernel.GAP_VARIANCE, number]) * n_columns,
            [kernel.CATEGORY_VARIANCE] * len(slot_columns),
        ]
        self.n_terms = len(self.priors) - len(slot_columns)
        self.weights, self.precisions = np.zeros((2, n_classes, len(self.priors)))
        self.factors, self.factor_precisions = np.ones(n_columns), np.zeros(n_columns)
        self.knots = np.zeros((n_columns, N_KNOTS))

    def inputs(self, values):
        by_column = np.zeros((len(values), kernel.TERMS_PER_COLUMN))
        by_column[:, kernel.IS_GAP] = np.isnan(values)
        for j in np.flatnonzero(~np.isnan(values) & ~self.is_category):
            position, by_column[j, kernel.NORMAL_SCORE] = ranks.locate(self.knots[j], values[j])
            by_column[j, :N_KNOTS] = np.maximum(1 - abs(np.arange(N_KNOTS) - position), 0)
        one_hot = np.isin(np.arange(len(self.slot_columns)), values[self.is_category])
        no_calendar = np.zeros(sum(kernel.CALENDAR_KNOTS))
        return np.r_[1, no_calendar, by_column.ravel(), one_hot * self.factors[self.slot_columns]]

    def learn(self, step):
        lesson, values = step.lesson, step.values
        weights, precisions = self.weights[: lesson.n_classes], self.precisions[: lesson.n_classes]
        found = softmax(weights @ self.inputs(values))
        errors = np.eye(lesson.n_classes)[lesson.label] - found
        weight = min(lesson.weight, HEAVIEST_ROW) * freshness(lesson.lateness, kernel.MEMORY)
        for j in np.flatnonzero(self.is_category & ~np.isnan(values)):
            scores = weights[:, self.n_terms + int(values[j])]
            curvature = weight * scores @ (np.diag(found) - np.outer(found, found)) @ scores
            self.factor_precisions[j] /= 1 + kernel.FADING * curvature
            self.factor_precisions[j] += curvature
            variance = 1 / (1 / kernel.FACTOR_VARIANCE + self.factor_precisions[j])
            factor = self.factors[j] + variance * weight * errors @ scores
            self.factors[j] = np.clip(factor, kernel.LEAST_FACTOR, kernel.LARGEST_FACTOR)

        inputs, counts = self.inputs(values), weight * (abs(errors) > kernel.LEAST_ERROR)
        curvatures = counts * (found * (1 - found) + kernel.LEAST_CURVATURE * errors**2)
        variances = 1 / (1 / self.priors + precisions)
        damping = 1 / (1 + 2 * curvatures * (variances @ inputs**2))
        weights += np.outer(damping * counts * errors, inputs) * variances
        information = np.outer(curvatures, inputs**2)
        precisions += information * (damping[:, None] - kernel.FADING * precisions)
        self.knots = step.experts["additive"].knots  # they have tests of their own

    def votes(self, values, n_classes):
        return soften(self.weights[:n_classes] @ self.inputs(values)[:, None], kernel.LIMIT)
