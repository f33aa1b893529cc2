"""Heavy-tailed densities about each class's forecast mean, and about its long-run mean.

For each of these two outlooks there are three votes: with one variance for each feature, with one
covariance for all classes, and with each class's own. Covariances are kept within blocks of
columns, so that the cost of wide rows is linear.
"""

import math
from typing import NamedTuple

import numpy as np

from ..common import Array, Block, Record, Sizes, dot
from ..jit import kernel, view
from ..vectors import copy_first, scale_add, weigh_lines
from . import means as mean_trackers
from .ladder import PRESENT, RUNGS
from .means import LEVEL_MEMORIES, LONG_RUN, Means
from .votes import GAUSSIANS, soften

WIDTH = 32
FORECAST, SETTLED, N_OUTLOOKS = range(3)
MEMORIES = (600.0, 4000.0)  # of each outlook's covariances, in a class's own rows
FREEDOM = 16.0  # of Student's t
SHARED = 0  # the covariance of all classes comes first, and class k's is k + 1
IRRELEVANCE = 6.0  # the F statistic below which long-run class means are mostly merged


class Gaussians(NamedTuple):
    # Each block of `factors` is a transposed inverse Cholesky factor.
    factors: Array  # rung x outlook x owner x column x place in block
    log_sds: Array  # rung x outlook x owner x column: given the earlier columns of its block
    log_volumes: Array  # rung x outlook x owner: their sum
    plain: Array  # rung x outlook x column: the inverse shared deviation
    merging: Array  # rung x (mean of all classes, share of a class's offset that is kept) x column
    products: Array  # outlook x owner x column x place in block: fading sums
    weights: Array  # outlook x owner x column: the weight behind those sums
    block: Array  # room to factorise one block while learning


def blueprint(room: Sizes) -> Gaussians:
    owners, width = (N_OUTLOOKS, room.classes + 1), min(room.columns, WIDTH)
    lanes = 4 if width <= 4 else 16  # whole SIMD vectors are quicker than a remainder
    return Gaussians(
        factors=Block((RUNGS, *owners, room.columns, width + -width % lanes), np.float32),
        log_sds=Block((RUNGS, *owners, room.columns)),
        log_volumes=Block((RUNGS, *owners)),
        plain=Block((RUNGS, N_OUTLOOKS, room.columns)),
        merging=Block((RUNGS, 2, room.columns)),
        products=Block((*owners, room.columns, width)),
        weights=Block((*owners, room.columns)),
        block=Block((2 * width * width,)),
    )


@kernel
def _fill_gaps(factor: Array, log_sds: Array, residual: Array, filled: Array) -> float:
    """Give each missing value its expectation given the earlier ones of its block.

    Return the log volume of the values that are present.
    """
    log_volume = 0.0
    for j in range(len(residual)):
        if residual[j] == residual[j]:
            filled[j] = residual[j]
            log_volume += log_sds[j]
        else:
            total, place = 0.0, j % WIDTH
            if factor[j, place]:
                for earlier in range(j - place, j):
                    total -= factor[earlier, place] * filled[earlier] / factor[j, place]
            filled[j] = total
    return log_volume


@kernel
def _squared_distance(factor: Array, filled: Array, innovations: Array) -> float:
    squares = 0.0
    for block in range((len(filled) + WIDTH - 1) // WIDTH):
        part = filled[block * WIDTH : (block + 1) * WIDTH]
        weigh_lines(innovations, part, factor[block * WIDTH :])
        squares += dot(innovations[: len(part)], innovations)
    return squares


@kernel
def _residuals(
    gaussians: Gaussians, means: Means, rung: int, k: int, z: Array, residuals: Array
) -> None:
    """Turn the forecast in `residuals[FORECAST]` into the row's residual under each outlook."""
    long_run, merging = means.lines[rung, k, LONG_RUN], gaussians.merging[rung]
    for j in range(len(z)):
        residuals[FORECAST, j] = z[j] - residuals[FORECAST, j]
        residuals[SETTLED, j] = z[j] - (
            merging[0, j] + merging[1, j] * (long_run[j] - merging[0, j])
        )


@kernel
def vote(
    gaussians: Gaussians | None,
    means: Means,
    clock: Record,
    rung: int,
    knot: int,
    moment: float,
    z: Array,
    votes: Array,
    residuals: Array,
    work: Array,
) -> None:
    if gaussians is None:
        return
    filled, innovations = work[: len(z)], work[len(z) : len(z) + gaussians.factors.shape[4]]
    present = 0
    for j in range(len(z)):
        present += z[j] == z[j]
    for k in range(len(votes)):
        mean_trackers.forecast(means, clock, rung, knot, k, moment, residuals[FORECAST])
        _residuals(gaussians, means, rung, k, z, residuals)
        for outlook in range(N_OUTLOOKS):
            residual, squares = residuals[outlook], 0.0
            plain = means.sharpness[knot] if outlook == FORECAST else gaussians.plain[rung, outlook]
            for j in range(len(z)):
                filled[j] = residual[j]
                square = (residual[j] * plain[j]) ** 2
                squares += min(square, 25.0) if square == square else 0.0
            votes[k, GAUSSIANS + 3 * outlook] = -0.5 * squares
            for is_own in range(2):
                owner = is_own * (k + 1)
                factor = gaussians.factors[rung, outlook, owner]
                log_volume = gaussians.log_volumes[rung, outlook, owner]
                if present < len(z):
                    log_volume = _fill_gaps(
                        factor, gaussians.log_sds[rung, outlook, owner], residual, filled
                    )
                squares = _squared_distance(factor, filled, innovations)
                log_tail = -0.5 * (FREEDOM + present) * math.log(1.0 + squares / FREEDOM)
                votes[k, GAUSSIANS + 3 * outlook + 1 + is_own] = log_tail - log_volume
    for column in range(GAUSSIANS, GAUSSIANS + 3 * N_OUTLOOKS):
        soften(votes, column, 20.0)


@kernel
def learn(
    gaussians: Gaussians | None, means: Means, label: int, z: Array, residuals: Array, w: float
) -> None:
    """Learn a row whose forecast is in `residuals[FORECAST]`."""
    if gaussians is None:
        return
    _residuals(gaussians, means, PRESENT, label, z, residuals)
    for outlook in range(N_OUTLOOKS):
        residual, squares = residuals[outlook], 1e-300
        for j in range(len(z)):
            is_known = z[j] == z[j] and means.counts[label, j] > 0.0
            # The tiny term keeps the sums from fading into subnormal numbers, which are slow.
            residual[j] = (residual[j] if is_known else 0.0) + 1e-40
            squares += (residual[j] * gaussians.plain[PRESENT, outlook, j]) ** 2
        influence = w * min(1.0, 9.0 * len(z) / squares)
        for owner in (SHARED, label + 1):
            kept = 1.0 / (1.0 + w / MEMORIES[outlook] / (2.0 if owner == SHARED else 1.0))
            products, weights = (
                gaussians.products[outlook, owner],
                gaussians.weights[outlook, owner],
            )
            for j in range(len(z)):
                is_known = z[j] == z[j] and means.counts[label, j] > 0.0
                weights[j] = kept * weights[j] + (w if is_known else 1e-60)
                start = j & -WIDTH
                scale_add(
                    products[j], kept, residual[start : start + WIDTH], influence * residual[j]
                )


@kernel
def _merge_alike_means(gaussians: Gaussians, means: Means, n_classes: int, j: int) -> None:
    """Shrink the long-run class means together where they differ by little more than chance."""
    total = centre = between = 0.0
    for k in range(n_classes):
        count = min(means.counts[k, j], 2.0 * LEVEL_MEMORIES[LONG_RUN])
        if count > 0.0:
            gap = means.lines[PRESENT, k, LONG_RUN, j] - centre
            between += gap * gap * total * count / (total + count)
            total += count
            centre += gap * count / total
    within = gaussians.products[SETTLED, SHARED, j, j % WIDTH]
    within /= gaussians.weights[SETTLED, SHARED, j] + 1e-30
    evidence = (between / (IRRELEVANCE * max(n_classes - 1, 1) * within + 1e-30)) ** 2
    gaussians.merging[PRESENT, 0, j] = centre
    gaussians.merging[PRESENT, 1, j] = evidence / (1.0 + evidence)


@kernel
def _factorise_block(
    gaussians: Gaussians, features: Array, outlook: int, owner: int, start: int, scales: Array
) -> None:
    """Shrink one block towards the shared one and its diagonal, and invert its Cholesky factor."""
    size = scales.shape[1]
    block = view((size, 2 * size), np.float64, gaussians.block)
    own, shared = gaussians.products[outlook, owner], gaussians.products[outlook, SHARED]
    borrowed, is_own = 0.5 * size + 2.0, owner != SHARED  # the shared one counts as so many rows
    for a in range(size):
        count = gaussians.weights[outlook, SHARED, start + a]
        scales[0, a] = 1.0 / math.sqrt(count + 1e-30)
        scales[1, a] = 1.0 / math.sqrt(
            is_own * gaussians.weights[outlook, owner, start + a] + borrowed
        )
        scales[2, a] = math.sqrt(0.999 * count / (count + 0.5 * size))
    for a in range(size):
        j = start + a
        for b in range(size):
            total = is_own * own[j, b] + borrowed * shared[j, b] * scales[0, a] * scales[0, b]
            trust = 1.0 if a == b else scales[2, a] * scales[2, b]
            block[a, b] = total * scales[1, a] * scales[1, b] * trust
            block[a, size + b] = a == b
        count = gaussians.weights[outlook, SHARED, j]
        block[a, a] += features[j].scale ** 2 * (1e-3 + 1.0 / (count + 2.0) ** 2) + 1e-24
        if owner == SHARED:
            gaussians.plain[PRESENT, outlook, j] = 1.0 / math.sqrt(block[a, a])

    # Eliminating below each pivot turns the identity beside the block into the inverse factor.
    factor = gaussians.factors[PRESENT, outlook, owner]
    for a in range(size):
        pivot = max(block[a, a], 1e-24)
        for b in range(a + 1, size):
            along = -block[b, a] / pivot
            scale_add(block[b], 1.0, block[a], along)
        inverse_sd = 1.0 / math.sqrt(pivot)
        gaussians.log_sds[PRESENT, outlook, owner, start + a] = -math.log(inverse_sd)
        for b in range(size):
            factor[start + b, a] = block[a, size + b] * inverse_sd


@kernel
def factorise(
    gaussians: Gaussians | None, means: Means, features: Array, n_classes: int, work: Array
) -> None:
    """Bring the present beliefs up to date with the sums. `work` is 3 x columns."""
    if gaussians is None:
        return
    n_columns = work.shape[1]
    for j in range(n_columns):
        _merge_alike_means(gaussians, means, n_classes, j)
    for outlook in range(N_OUTLOOKS):
        for owner in range(n_classes + 1):
            for start in range(0, n_columns, WIDTH):
                scales = work[:, start : start + WIDTH]
                _factorise_block(gaussians, features, outlook, owner, start, scales)
            log_volume = 0.0
            for j in range(n_columns):
                log_volume += gaussians.log_sds[PRESENT, outlook, owner, j]
            gaussians.log_volumes[PRESENT, outlook, owner] = log_volume


@kernel
def age(gaussians: Gaussians | None, rung: int) -> None:
    if gaussians is not None:
        copy_first(gaussians.factors, rung)
        copy_first(gaussians.log_sds, rung)
        copy_first(gaussians.log_volumes, rung)
        copy_first(gaussians.plain, rung)
        copy_first(gaussians.merging, rung)
