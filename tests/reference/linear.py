"""Softmax regression by AdaGrad on whole matrices, with Brown's forecast of the fast weights."""

import numpy as np
from scipy.special import softmax

from river_extra_drift._kernels.adaptive.experts import linear as kernel
from river_extra_drift._kernels.adaptive.floors import HEAVIEST_ROW, TINY

from .fading import average_weights, freshness
from .scores import soften


class Linear:
    def __init__(self, n_classes, slot_columns, is_category):
        self.slot_columns, self.is_category = slot_columns, is_category
        self.weights, self.squares = np.zeros((2, 2, n_classes, 1 + len(slot_columns)))
        self.centres, self.deviations = 0.0, np.inf
        self.smoothing_rates, self.past_fast, self.past_smooth = [], [], []

    def inputs(self, values):
        """The intercept, then standard scores and one-hot categories by slot. A gap is 0."""
        scores = np.clip((values - self.centres) / self.deviations, -kernel.FENCE, kernel.FENCE)
        columns = self.slot_columns
        one_hot = values[columns] == np.arange(len(columns))
        return np.r_[
            1, np.nan_to_num(np.where(self.is_category[columns], one_hot, scores[columns]))
        ]

    def learn(self, step):
        lesson, inputs = step.lesson, self.inputs(step.values)
        target = np.eye(lesson.n_classes)[lesson.label]
        for learner, (rate, memory) in enumerate(zip(kernel.RATES, kernel.MEMORIES, strict=True)):
            weights = self.weights[learner, : lesson.n_classes]
            squares = self.squares[learner, : lesson.n_classes]
            errors = (target - softmax(weights @ inputs))[:, None]
            errors *= min(lesson.weight, HEAVIEST_ROW) * freshness(lesson.lateness, memory)
            errors[abs(errors) <= kernel.LEAST_ERROR] = 0
            gradient = errors * inputs
            squares[:] = (1 - kernel.STEP_FADING * abs(errors)) * squares + gradient**2
            weights *= 1 - kernel.WEIGHT_DECAY * rate * abs(errors)
            weights += rate * gradient / np.sqrt(1 + squares)

        fresh = freshness(lesson.lateness, 4 * kernel.SMOOTHING)
        self.smoothing_rates.append(fresh / min(lesson.rows, kernel.SMOOTHING))
        shares = average_weights(self.smoothing_rates)
        self.past_fast.append(self.weights[kernel.FAST].copy())
        self.smooth = np.tensordot(shares, self.past_fast, 1)
        self.past_smooth.append(self.smooth)
        self.smoother = np.tensordot(shares, self.past_smooth, 1)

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
