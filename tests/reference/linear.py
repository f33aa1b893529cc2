"""Softmax regression by AdaGrad on whole matrices, with Brown's forecast of the fast weights."""

import numpy as np
from scipy.special import softmax

from river_extra_drift._kernels.adaptive.experts import linear as kernel
from river_extra_drift._kernels.adaptive.floors import HEAVIEST_ROW, TINY

from .fading import freshness
from .scores import soften


class Linear:
    """Its inputs are the intercept, a standard score by column, and a one-hot category by slot."""

    def __init__(self, n_classes, n_slots, is_category):
        self.n_slots, self.is_category, self.n_dense = n_slots, is_category, 1 + len(is_category)
        self.is_dense = np.arange(self.n_dense + n_slots) < self.n_dense
        self.weights, self.squares = np.zeros((2, 2, n_classes, len(self.is_dense)))
        self.centres, self.deviations = 0.0, np.inf
        self.smooth, self.smoother = np.zeros((2, n_classes, len(self.is_dense)))
        self.last_rows = np.zeros(len(self.is_dense))

    def inputs(self, values):
        scores = np.clip((values - self.centres) / self.deviations, -kernel.FENCE, kernel.FENCE)
        one_hot = np.isin(np.arange(self.n_slots), values[self.is_category])
        return np.r_[1, np.where(self.is_category, 0, np.nan_to_num(scores)), one_hot]

    def learn(self, step):
        lesson, inputs = step.lesson, self.inputs(step.values)
        target = np.eye(lesson.n_classes)[lesson.label]
        for learner, memory in enumerate(kernel.MEMORIES):
            rate = kernel.RATES[learner]
            weights = self.weights[learner, : lesson.n_classes]
            squares = self.squares[learner, : lesson.n_classes]
            errors = (target - softmax(weights @ inputs))[:, None]
            errors *= min(lesson.weight, HEAVIEST_ROW) * freshness(lesson.lateness, memory)
            errors[abs(errors) <= kernel.LEAST_ERROR] = 0
            errors = errors * (self.is_dense | (inputs != 0))  # other categories do not even fade
            gradient = errors * inputs
            squares[:] = (1 - kernel.STEP_FADING * abs(errors)) * squares + gradient**2
            weights *= 1 - kernel.WEIGHT_DECAY * rate * abs(errors)
            weights += rate * gradient / np.sqrt(1 + squares)

        fresh = freshness(lesson.lateness, 4 * kernel.SMOOTHING)
        absences = np.where(self.is_dense | (inputs != 0), lesson.rows - self.last_rows, 0)
        self.last_rows += absences
        rates = np.minimum(absences * fresh / min(lesson.rows, kernel.SMOOTHING), 1)
        self.smooth += rates * (self.weights[kernel.FAST] - self.smooth)
        self.smoother += rates * (self.smooth - self.smoother)

        features = step.features
        self.centres = features.centre
        self.deviations = np.sqrt(
            features.variance + kernel.LEAST_SPREAD * features.scale**2 + TINY
        )

    def votes(self, values, horizon, n_classes):
        level = 2 * self.smooth - self.smoother
        speed = (self.smooth - self.smoother) / kernel.SMOOTHING
        forecast = level + speed * min(horizon, kernel.REACH * kernel.SMOOTHING)
        scores = np.array([self.weights[kernel.SLOW], forecast]) @ self.inputs(values)
        return soften(scores.T[:n_classes], kernel.LIMIT)
