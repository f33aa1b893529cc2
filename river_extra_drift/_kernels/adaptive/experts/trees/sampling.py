"""The rows to which a new tree is fitted, and their errors."""

import math
from typing import NamedTuple

import numpy as np

from ....arrays import Floats, Singles
from ....jit import allocating_kernel, kernel
from ....vectors import softmax
from ... import delays, history
from ...delays import Delays
from ...floors import TINY
from ...history import History
from .state import Places

SAMPLE, SPLIT_SAMPLE = 4096, 1024  # the rows that set a tree's leaves, and its questions
# With many classes the sample is smaller, so that no tree takes long.
MOST_CELLS, LEAST_SAMPLE = 32_768, 512
GOLDEN_STEP = 2_654_435_769  # 2^32 over the golden ratio: its multiples spread evenly
LARGEST_WEIGHT = 1000.0  # a heavier row would leave the other rows' sums to rounding
LUCK = 8  # the power of chance, beside its size, in the choice of a mistake


class Sample(NamedTuple):
    places: Places
    weights: Floats
    probabilities: Floats  # that the trees now give


class Slopes(NamedTuple):
    places: Places
    gradients: Singles
    curvatures: Singles


@kernel
def scramble(number: int) -> int:
    """A fixed stand-in for a random number below 2^31, from the C library's generator."""
    for _ in range(3):
        number = ((number & 0x7FFFFFFF) * 1103515245 + 12345) & 0x7FFFFFFF
        number ^= number >> 15
    return number


@kernel
def _evenly(i: int, seed: int) -> float:
    return ((i * GOLDEN_STEP + 2 * seed) & 0xFFFFFFFF) * 2.0**-32


@allocating_kernel
def draw(past: History, lags: Delays, intercepts: Floats, scores: Singles, seed: int) -> Sample:
    """Draw rows of the history, half by chance and half equally by class.

    Their weights undo that choice. Where young rows are no fair sample, they count for less.
    """
    n_rows, n_classes, n = history.count_rows(past), len(intercepts), 0
    size = min(max(MOST_CELLS // n_classes, LEAST_SAMPLE), SAMPLE)
    chances, places = np.empty(n_classes), np.empty(size + 1, np.int32)
    for k in range(n_classes):
        share = (1.0 / n_rows + 1.0 / (n_classes * max(past.members[k], 1.0))) / 2.0
        chances[k] = 1.0 if n_rows <= size else min(size * share, 1.0)
    for p in range(n_rows):
        places[np.uint32(n)] = p
        n = min(n + (_evenly(p, seed) < chances[np.uint32(past.labels[p])]), size)

    sample = Sample(places[:n], np.empty(n), np.empty((n, n_classes)))
    latest, header = past.arrivals[history.place_of(past, 0)], lags.header[0]
    for i in range(n):
        place, logs = np.uint32(places[i]), sample.probabilities[i]
        weight = min(float(past.weights[place]), LARGEST_WEIGHT) / chances[past.labels[place]]
        for k in range(n_classes):
            logs[k] = intercepts[k] + scores[k, place]
        if header.is_corrected:
            age = delays.bin_of(lags, latest - past.times[place])
            weight *= lags.trust[age] * (past.times[place] >= header.start)
            for k in range(n_classes):
                logs[k] += lags.log_odds[age, k]
        sample.weights[i] = weight * min(size / n_rows, 1.0)
        softmax(logs)
    return sample


@kernel
def _choose_sides(sample: Sample, labels: Places, sides: Floats, seed: int) -> None:
    """Part the classes in two at random, but so as to part the two of some mistake."""
    chosen, most = 0, -1.0
    for i in range(len(sample.places) if len(sides) > 2 else 1):
        error = sample.weights[i] * (1.0 - sample.probabilities[i, labels[sample.places[i]]])
        if error * _evenly(i, seed) ** LUCK > most:
            chosen, most = i, error * _evenly(i, seed) ** LUCK
    label, rival, top = labels[sample.places[chosen]], 0, -1.0
    for k in range(len(sides)):
        sides[k] = scramble(seed + k) >> 8 & 1
        if k != label and sample.probabilities[chosen, k] > top:
            rival, top = k, sample.probabilities[chosen, k]
    sides[rival], sides[label] = 0.0, 1.0


@allocating_kernel
def thin(sample: Sample, labels: Places, seed: int) -> Slopes:
    """Keep the rows that will choose the questions, mostly those with large errors.

    Their gradients are for one half of the classes against the other, so that the search costs the
    same for any number of classes.
    """
    n, n_classes = sample.probabilities.shape
    sides, gradients, curvatures = np.empty(n_classes), np.empty(n), np.empty(n)
    _choose_sides(sample, labels, sides, seed)
    total = TINY
    for i in range(n):
        expected = 0.0
        for k in range(n_classes):
            expected += sides[k] * sample.probabilities[i, k]
        gradients[i] = sample.weights[i] * (sides[labels[sample.places[i]]] - expected)
        curvatures[i] = sample.weights[i] * max(expected * (1.0 - expected), 0.0)
        total += math.sqrt(gradients[i] ** 2 + curvatures[i] ** 2)

    places, slopes = np.empty(SPLIT_SAMPLE, np.int32), np.empty((2, SPLIT_SAMPLE), np.float32)
    n_kept, other_seed = 0, scramble(seed)
    for i in range(n):
        importance = math.sqrt(gradients[i] ** 2 + curvatures[i] ** 2)
        chance = 1.0 if n <= SPLIT_SAMPLE else min(importance * SPLIT_SAMPLE / total, 1.0)
        if _evenly(i, other_seed) < chance and n_kept < SPLIT_SAMPLE:
            places[n_kept] = sample.places[i]
            slopes[0, n_kept], slopes[1, n_kept] = gradients[i] / chance, curvatures[i] / chance
            n_kept += 1
    return Slopes(places[:n_kept], slopes[0, :n_kept], slopes[1, :n_kept])
