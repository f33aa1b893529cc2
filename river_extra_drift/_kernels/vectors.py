"""Arithmetic on short vectors. Each sum has a fixed order, so every result is reproducible."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import Floats
from .jit import kernel, view

Vector = NDArray[np.floating]
# A log score this far below the best keeps its class possible, and clear of subnormal numbers.
LOWEST_LOG_ODDS = -600.0


@kernel
def dot(a: Vector, b: Vector) -> float:
    # Four sums keep the processor busy.
    first = second = third = fourth = 0.0
    for group in range(len(a) // 4):
        first += a[4 * group] * b[4 * group]
        second += a[4 * group + 1] * b[4 * group + 1]
        third += a[4 * group + 2] * b[4 * group + 2]
        fourth += a[4 * group + 3] * b[4 * group + 3]
    for i in range(len(a) & ~3, len(a)):
        first += a[i] * b[i]
    return (first + second) + (third + fourth)


@kernel
def scale_add(target: Vector, kept: float, source: Vector, factor: float) -> None:
    """Scale the start of `target`, and add a multiple of `source` to it."""
    for i in range(len(source)):
        target[i] = kept * target[i] + factor * source[i]


@kernel
def weigh_lines(target: Vector, weights: Vector, matrix: Vector) -> None:
    """Set `target` to the weighted sum of the first lines of `matrix`."""
    for i in range(len(target)):
        target[i] = 0.0
    # Four lines at a time save three in four of the loads and stores of `target`.
    for group in range(len(weights) // 4):
        line = 4 * group
        a, b, c, d = weights[line], weights[line + 1], weights[line + 2], weights[line + 3]
        first, second = matrix[line], matrix[line + 1]
        third, fourth = matrix[line + 2], matrix[line + 3]
        for i in range(len(target)):
            target[i] = target[i] + a * first[i] + b * second[i] + c * third[i] + d * fourth[i]
    for line in range(len(weights) & ~3, len(weights)):
        weight, values = weights[line], matrix[line]
        for i in range(len(target)):
            target[i] += weight * values[i]


@kernel
def copy_first(array: NDArray[Any], index: int) -> None:
    """Copy `array[0]`, of any shape and of any type of 4 bytes or more, to `array[index]`."""
    words = view((len(array), array.size * array.itemsize // (4 * len(array))), np.int32, array)
    source, target = words[0], words[index]
    for i in range(len(source)):
        target[i] = source[i]


@kernel
def softmax(scores: Floats) -> None:
    """Turn log scores into probabilities, in place."""
    if len(scores) == 2:  # the usual case needs only one exponential
        gap = scores[0] - scores[1]
        odds = math.exp(max(-abs(gap), LOWEST_LOG_ODDS))
        first, second = (1.0, odds) if gap >= 0.0 else (odds, 1.0)
        scores[0], scores[1] = first / (1.0 + odds), second / (1.0 + odds)
        return
    top = scores[0]
    for k in range(1, len(scores)):
        top = max(top, scores[k])
    total = 0.0
    for k in range(len(scores)):
        scores[k] = math.exp(max(scores[k] - top, LOWEST_LOG_ODDS))
        total += scores[k]
    for k in range(len(scores)):
        scores[k] /= total
