"""Trees that are walked one question at a time, and splits that are weighed by brute force."""

import numpy as np

from river_extra_drift._kernels.adaptive.experts.trees.questions import PENALTY
from river_extra_drift._kernels.adaptive.readings import GAP, N_CALENDAR


def readings_of(values):
    """[row, reading], of rows with no dates."""
    values = np.nan_to_num(np.atleast_2d(values), nan=GAP)
    return np.c_[np.full((len(values), N_CALENDAR), GAP), values].astype(np.float32)


def answers(state, tree, readings):
    """[row, level]"""
    values = readings[:, state.asked[:, tree]]
    return (state.floors[:, tree] < values) & (values <= state.ceilings[:, tree])


def walk(state, tree, readings):
    """Each row's leaf."""
    leaves = np.zeros(len(readings), int)
    for answer in answers(state, tree, readings).T:
        leaves = 2 * leaves + answer
    return leaves


def tree_scores(state, tree, readings):
    """[row, class]"""
    return state.leaves[tree, walk(state, tree, readings)].astype(float)


def summed_scores(state, readings):
    return sum(tree_scores(state, tree, readings) for tree in range(len(state.leaves)))


def gain(nodes, gradients, curvatures):
    return np.sum(np.bincount(nodes, gradients) ** 2 / (np.bincount(nodes, curvatures) + PENALTY))
