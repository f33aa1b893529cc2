"""The search for a period in the labels of the history's newest rows.

The labels are summed on a grid of times. The highest peak of their spectrum is a candidate, and
counts if it stands clear of both chance and the frequencies beside it. Runs and slow drift raise
whole bands of frequencies, and a cycle only its own.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats
from ..jit import allocating_kernel, kernel
from . import history
from .floors import TINY
from .history import History

Complexes = NDArray[np.complex128]
N_CELLS, PADDING = 512, 4  # the spectrum has so many steps for each cycle in the window
SIZE = N_CELLS * PADDING
ROOTS = np.exp(-2j * np.pi * np.arange(SIZE // 2) / SIZE)
REVERSED = np.array([int(f"{i:0{SIZE.bit_length() - 1}b}"[::-1], 2) for i in range(N_CELLS)])
EDGE_SHIFT = 0.37  # rows; it keeps even times off the cells' edges, where rounding would decide
CHANCE = 12.0  # times the power of noise; one search in a thousand finds that by chance
PROMINENCE = 6.0  # times the mean power of the neighbours; the pool weeds out the runs that pass
NEAREST, FARTHEST = 6, 32  # the neighbours, in steps
REFINEMENTS = (1.0, 0.5, 0.25, 0.125)  # steps; the peak moves by each in turn if that fits better


@kernel
def _square(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@kernel
def _turn(share: float) -> complex:
    return complex(math.cos(2.0 * math.pi * share), math.sin(2.0 * math.pi * share))


@kernel
def _fill_grid(
    past: History, n_rows: int, span: float, points: Complexes, sums: Complexes, counts: Floats
) -> float:
    """Sum the labels in each cell, less their mean. Return the power that noise would have.

    A class is a point on the unit circle, so that one spectrum serves for all.
    """
    place = history.place_of(past, n_rows - 1)
    start, total, count = past.arrivals[place] - EDGE_SHIFT * span / n_rows, 0j, TINY
    for k in range(len(points)):
        points[k] = _turn(k / len(points))
    for cell in range(N_CELLS):
        sums[cell], counts[cell] = 0j, 0.0
    for _ in range(n_rows):
        position, point = (past.times[place] - start) * (N_CELLS / span), points[past.labels[place]]
        if 0.0 <= position < N_CELLS:
            sums[int(position)] += point
            counts[int(position)] += 1.0
            total, count = total + point, count + 1.0
        place = place + 1 if place + 1 < len(past.times) else 0
    for cell in range(N_CELLS):
        sums[cell] -= total * (counts[cell] / count)
    return count - _square(total) / count + 1.0


@kernel
def _transform(sums: Complexes, spectrum: Complexes) -> None:
    """The fast Fourier transform of the padded grid. Numba has none of its own."""
    for cell in range(N_CELLS):
        for copy in range(PADDING):  # the first passes would only add zeros
            spectrum[REVERSED[cell] + copy] = sums[cell]
    half = PADDING
    while half < SIZE:
        stride = SIZE // (2 * half)
        for start in range(0, SIZE, 2 * half):
            for i in range(half):
                low, high = np.uint64(start + i), np.uint64(start + i + half)
                turned = ROOTS[np.uint64(i * stride)] * spectrum[high]
                spectrum[low], spectrum[high] = spectrum[low] + turned, spectrum[low] - turned
        half *= 2


@kernel
def _highest_peak(powers: Floats, first: int, last: int, least_power: float) -> int:
    peak, top = 0, least_power
    for step in range(max(first, 2), min(last, len(powers) - 2) + 1):
        if powers[step] > top and powers[step] >= max(powers[step - 1], powers[step + 1]):
            total = count = 0.0
            for other in range(max(step - FARTHEST, 1), min(step + FARTHEST, len(powers))):
                if abs(other - step) >= NEAREST:
                    total, count = total + powers[other], count + 1.0
            if powers[step] > PROMINENCE * total / count:
                peak, top = step, powers[step]
    return peak


@kernel
def _explained(sums: Complexes, counts: Floats, step: float) -> float:
    """The sum of squares that a wave and a constant explain. Over few cycles they overlap."""
    turn, wave, count = _turn(step / SIZE), 1 + 0j, TINY
    first = second = by_cosine = by_sine = 0j
    for cell in range(N_CELLS):
        weight = counts[cell]
        count, first, second = count + weight, first + weight * wave, second + weight * wave * wave
        by_cosine += sums[cell] * wave.real
        by_sine += sums[cell] * wave.imag
        wave *= turn
    cosines = (count + second.real) / 2.0 - first.real**2 / count + 1.0
    sines = (count - second.real) / 2.0 - first.imag**2 / count + 1.0
    mixed = second.imag / 2.0 - first.real * first.imag / count
    cross = by_cosine.real * by_sine.real + by_cosine.imag * by_sine.imag
    squares = sines * _square(by_cosine) + cosines * _square(by_sine) - 2.0 * mixed * cross
    return squares / (cosines * sines - mixed**2)


@kernel
def pace(past: History, n_rows: int) -> float:
    """The mean time from one row to the next."""
    first, last = history.place_of(past, n_rows - 1), history.place_of(past, 0)
    return (past.arrivals[last] - past.arrivals[first]) / (n_rows - 1.0)


@allocating_kernel
def find_frequency(
    past: History, n_rows: int, n_classes: int, fewest_cycles: float, most_cycles: float
) -> float:
    """The cycles in a unit of time, or 0 if the last `n_rows` show none."""
    span = pace(past, n_rows) * n_rows
    if not span > 0.0:
        return 0.0
    sums, counts = np.empty(N_CELLS, np.complex128), np.empty(N_CELLS)
    noise = _fill_grid(past, n_rows, span, np.empty(n_classes, np.complex128), sums, counts)
    spectrum, powers = np.empty(SIZE, np.complex128), np.empty(SIZE // 2)
    _transform(sums, spectrum)
    for step in range(len(powers)):
        powers[step] = (_square(spectrum[step]) + _square(spectrum[-step])) / 2.0
    least, most = PADDING * fewest_cycles, PADDING * most_cycles
    best = float(_highest_peak(powers, int(least), int(most), CHANCE * noise))
    if best == 0.0:
        return 0.0
    top = _explained(sums, counts, best)
    for move in REFINEMENTS:
        for tried in (best - move, best + move):
            explained = _explained(sums, counts, tried)
            if explained > top:
                best, top = tried, explained
    return best / (PADDING * span) if best >= least else 0.0
