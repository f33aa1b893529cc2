"""Ferns as one softmax regression on a one-hot code of the leaves that a row reaches."""

import numpy as np
from scipy.special import softmax

from river_extra_drift._kernels.adaptive.experts import ferns as kernel
from river_extra_drift._kernels.adaptive.experts.ferns import DEPTH, N_FERNS, N_MISTAKES
from river_extra_drift._kernels.adaptive.floors import HEAVIEST_ROW

from .fading import freshness
from .scores import soften


def least_useful(usefulness, births, rows):
    """The fern to replace. While all are young, that is the first."""
    return np.argmin(np.where(rows - births >= kernel.YOUTH, usefulness, np.inf))


class Ferns:
    def __init__(self, n_classes, is_category):
        self.is_category = is_category
        self.columns, self.thresholds = np.zeros((N_FERNS, DEPTH), int), np.zeros((N_FERNS, DEPTH))
        self.leaves, self.squares = np.zeros((2, N_FERNS, 2**DEPTH, n_classes))
        self.usefulness, self.births = np.zeros((2, N_FERNS))
        self.mistakes, self.n_grown = [], 0

    def code(self, values):
        """[fern, leaf]: 1 at the leaf that each grown fern reaches."""
        asked, thresholds = values[self.columns], self.thresholds
        answers = np.where(self.is_category[self.columns], asked == thresholds, asked > thresholds)
        code = np.eye(2**DEPTH)[answers @ 2 ** np.arange(DEPTH)[::-1]]
        code[self.n_grown :] = 0
        return code

    def votes(self, values, n_classes):
        scores = np.tensordot(self.code(values), self.leaves)[:n_classes]
        return soften(scores[:, None], kernel.LIMIT)

    def learn(self, step):
        lesson, code = step.lesson, self.code(step.values)
        leaves, squares = (
            self.leaves[..., : lesson.n_classes],
            self.squares[..., : lesson.n_classes],
        )
        probabilities = softmax(np.tensordot(code, leaves))
        errors = np.eye(lesson.n_classes)[lesson.label] - probabilities
        errors *= min(lesson.weight, HEAVIEST_ROW) * freshness(lesson.lateness, kernel.MEMORY)
        gradient = code[..., None] * np.where(abs(errors) > kernel.LEAST_ERROR, errors, 0)
        squares[:] = (1 - kernel.STEP_FADING * abs(gradient)) * squares + gradient**2
        leaves += kernel.RATE * gradient / np.sqrt(1 + squares)
        says = np.sum(code * leaves[..., lesson.label], axis=1) ** 2
        self.usefulness += kernel.USEFULNESS_RATE * (says - self.usefulness)

        if probabilities[lesson.label] < 0.5 or lesson.rows <= N_MISTAKES:
            self.mistakes.append(step.values)
            is_due = lesson.rows - self.births.max() >= kernel.REPLACE_EVERY
            if len(self.mistakes) > 1 and (self.n_grown < N_FERNS or is_due):
                self._grow(lesson.rows)

    def _grow(self, rows):
        is_full = self.n_grown >= N_FERNS
        fern = least_useful(self.usefulness, self.births, rows) if is_full else self.n_grown
        self.n_grown += 1
        # The draws are arbitrary, so they are the kernel's own.
        draws = np.array([kernel._scramble(self.n_grown * DEPTH + q) for q in range(DEPTH)])
        places = draws % min(len(self.mistakes), N_MISTAKES)
        rows_drawn = np.array([self.mistakes[place::N_MISTAKES][-1] for place in places])
        self.columns[fern] = draws // 256 % len(self.is_category)
        self.thresholds[fern] = rows_drawn[np.arange(DEPTH), self.columns[fern]]
        self.leaves[fern] = self.squares[fern] = self.usefulness[fern] = 0
        self.births[fern] = rows
