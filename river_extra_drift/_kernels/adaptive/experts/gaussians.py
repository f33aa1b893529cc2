"""Heavy-tailed densities about each class's forecast mean, and about its long-run mean.

For each of these two centres there are three votes: a normal density with one variance for each
feature, and Student's t with one covariance for all classes and with each class's own. Covariances
are kept within blocks of columns, so that the cost of wide rows is linear.
"""

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Singles, block
from ...common import Sizes
from ...jit import kernel, view
from ...vectors import dot, scale_add, weigh_lines
from .. import means
from ..expert import Expert, Lesson, Poll, Shared, Vote, soften
from ..floors import LEAST_VARIANCE, NOT_SUBNORMAL, TINY, freshness
from ..horizons import PRESENT, count_snapshots

FORECAST, LONG_RUN, N_CENTRES = range(3)
VOTES = tuple(
    Vote(f"{centre}_{spread}", heading, share=1 / 6)
    for centre, heading in (("forecast", "Forecast means"), ("long_run", "Long-run means"))
    for spread in ("diagonal", "shared", "own")
)
WIDTH = 32  # columns in a block
NARROW = 24  # columns; on fewer, the compiler's vector loops cost more to start than they save
ALL = 0  # the covariance of all classes comes first, and class k's is k + 1
MEMORIES = (600.0, 4000.0)  # of each centre's covariances, in a class's own rows
FREEDOM = 16.0  # of Student's t: near normal, but an outlier does not decide the class
LARGEST_SQUARE = 25.0  # 5 deviations: the most that one feature adds to the diagonal vote
LIMIT = 20.0  # nats
OUTLIER = 9.0  # a row whose mean square is larger counts for less in the covariances
IRRELEVANCE = 6.0  # the F statistic below which long-run class means are mostly merged
# A class's covariance borrows so many rows of the shared one. Correlations are shrunk by as many
# rows for each column, and always a little, which keeps a block invertible.
BORROWED, ROWS_PER_COLUMN, LARGEST_CORRELATION = 2.0, 0.5, 0.999
LEAST_SPREAD = 1e-3  # of a feature's squared scale, for classes that are constant in it
LEAST_RESIDUAL = 1e-40  # its square keeps the fading sums from becoming subnormal


class State(NamedTuple):
    factors: Singles  # each block is a transposed inverse Cholesky factor
    log_sds: Floats  # given the earlier columns of its block
    log_volumes: Floats  # their sum
    precisions: Floats  # the inverse shared deviation
    overall_means: Floats
    kept_offsets: Floats  # the share of a class's long-run offset from that mean that is believed
    products: Floats  # fading sums
    weights: Floats  # behind those sums


class Work(NamedTuple):
    residuals: Floats
    filled: Singles  # a residual, with a stand-in for each gap
    innovations: Singles
    shrinkage: Floats
    elimination: Floats  # one block beside the identity


def blueprint(capacity: Sizes) -> State:
    n_snapshots, n_columns = count_snapshots(capacity.rows), capacity.columns
    by_owner = {"centre": N_CENTRES, "owner": capacity.classes + 1}
    by_pair = {"column": n_columns, "place_in_block": min(n_columns, WIDTH)}
    return State(
        factors=block(np.float32, snapshot=n_snapshots, **by_owner, **by_pair),
        log_sds=block(snapshot=n_snapshots, **by_owner, column=n_columns),
        log_volumes=block(snapshot=n_snapshots, **by_owner),
        precisions=block(snapshot=n_snapshots, centre=N_CENTRES, column=n_columns),
        overall_means=block(snapshot=n_snapshots, column=n_columns),
        kept_offsets=block(snapshot=n_snapshots, column=n_columns),
        products=block(**by_owner, **by_pair),
        weights=block(**by_owner, column=n_columns),
    )


def workspace(sizes: Sizes) -> Work:
    width = min(sizes.columns, WIDTH)
    return Work(
        residuals=block(centre=N_CENTRES, column=sizes.columns),
        filled=block(np.float32, column=sizes.columns),
        innovations=block(np.float32, place_in_block=width),
        shrinkage=block(kind=3, place_in_block=width),
        elimination=block(cell=2 * width * width),
    )


@kernel
def _fill_gaps(factor: Singles, log_sds: Floats, residual: Floats, filled: Singles) -> float:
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
def _narrow_distance(factor: Singles, part: Singles) -> float:
    """|part @ factor|^2 for a triangular factor, with four innovations at a time in registers."""
    squares = np.float32(0.0)
    for group in range(len(part) // 4):
        a = b = c = d = np.float32(0.0)
        for j in range(4 * group + 4):
            value, line = part[j], factor[j]
            a, b = a + value * line[4 * group], b + value * line[4 * group + 1]
            c, d = c + value * line[4 * group + 2], d + value * line[4 * group + 3]
        squares += (a * a + b * b) + (c * c + d * d)
    for rest in range(len(part) & 3):
        place, a = np.uint64(len(part) - 1 - rest), np.float32(0.0)
        for j in range(len(part) - rest):
            a += part[j] * factor[j, place]
        squares += a * a
    return float(squares)


@kernel
def _squared_distance(factor: Singles, filled: Singles, innovations: Singles) -> float:
    if len(filled) < NARROW:
        return _narrow_distance(factor, filled)
    squares = 0.0
    for number in range((len(filled) + WIDTH - 1) // WIDTH):
        part = filled[number * WIDTH : (number + 1) * WIDTH]
        weigh_lines(innovations, part, factor[number * WIDTH :])
        squares += dot(innovations[: len(part)], innovations)
    return squares


@kernel
def _find_residuals(
    state: State, snapshot: int, numbers: Floats, forecast: Floats, long_run: Floats, out: Floats
) -> None:
    overall, kept = state.overall_means[snapshot], state.kept_offsets[snapshot]
    for j in range(len(numbers)):
        out[FORECAST, j] = numbers[j] - forecast[j]
        out[LONG_RUN, j] = numbers[j] - (overall[j] + kept[j] * (long_run[j] - overall[j]))


@kernel
def vote(state: State, work: Work, shared: Shared, poll: Poll, votes: Floats) -> None:
    numbers, snapshot, n_present = shared.numbers, poll.snapshot, 0
    for j in range(len(numbers)):
        n_present += numbers[j] == numbers[j]
    for k in range(len(votes)):
        forecast, long_run = (
            work.residuals[FORECAST],
            shared.means.levels[snapshot, k, means.LONG_RUN],
        )
        means.forecast(shared.means, snapshot, poll.band, k, poll.moment, forecast)
        _find_residuals(state, snapshot, numbers, forecast, long_run, work.residuals)
        for centre in range(N_CENTRES):
            residual, squares = work.residuals[centre], 0.0
            precision = state.precisions[snapshot, centre]
            precision = shared.means.precision[poll.band] if centre == FORECAST else precision
            for j in range(len(numbers)):
                work.filled[j] = residual[j]
                square = (residual[j] * precision[j]) ** 2
                squares += min(square, LARGEST_SQUARE) if square == square else 0.0
            votes[k, 3 * centre] = -0.5 * squares
            for is_own in range(2):
                owner = is_own * (k + 1)
                factor = state.factors[snapshot, centre, owner]
                log_volume = state.log_volumes[snapshot, centre, owner]
                if n_present < len(numbers):
                    log_sds = state.log_sds[snapshot, centre, owner]
                    log_volume = _fill_gaps(factor, log_sds, residual, work.filled)
                squares = _squared_distance(factor, work.filled, work.innovations)
                log_tail = -0.5 * (FREEDOM + n_present) * math.log(1.0 + squares / FREEDOM)
                votes[k, 3 * centre + 1 + is_own] = log_tail - log_volume
    for own in range(3 * N_CENTRES):
        soften(votes, own, LIMIT)


@kernel
def learn(state: State, work: Work, shared: Shared, lesson: Lesson) -> None:
    numbers, expected = shared.numbers, shared.expected
    _find_residuals(state, PRESENT, numbers, expected, shared.long_run, work.residuals)
    for centre in range(N_CENTRES):
        residual, squares = work.residuals[centre], TINY
        weight = lesson.weight * freshness(lesson.lateness, MEMORIES[centre])
        for j in range(len(numbers)):
            residual[j] = (residual[j] if residual[j] == residual[j] else 0.0) + LEAST_RESIDUAL
            squares += (residual[j] * state.precisions[PRESENT, centre, j]) ** 2
        influence = weight * min(1.0, OUTLIER * len(numbers) / squares)
        for owner in (ALL, lesson.label + 1):
            kept = 1.0 / (1.0 + weight / MEMORIES[centre] / (2.0 if owner == ALL else 1.0))
            products, weights = state.products[centre, owner], state.weights[centre, owner]
            for j in range(len(numbers)):
                is_known = numbers[j] == numbers[j] and expected[j] == expected[j]
                weights[j] = kept * weights[j] + (weight if is_known else NOT_SUBNORMAL)
                start = j & -WIDTH
                part = residual[start : start + WIDTH]
                scale_add(products[j], kept, part, influence * residual[j])
    if lesson.refreshes:
        _refresh(state, work, shared, lesson.n_classes)


@kernel
def _merge_alike_means(state: State, shared: Shared, n_classes: int, j: int) -> None:
    """Shrink the long-run class means together where they differ by little more than chance."""
    total = overall = between = 0.0
    for k in range(n_classes):
        count = min(shared.means.counts[k, j], 2.0 * means.LEVEL_MEMORIES[means.LONG_RUN])
        if count > 0.0:
            gap = shared.means.levels[PRESENT, k, means.LONG_RUN, j] - overall
            between += gap * gap * total * count / (total + count)
            total += count
            overall += gap * count / total
    within = state.products[LONG_RUN, ALL, j, j % WIDTH] / (state.weights[LONG_RUN, ALL, j] + TINY)
    evidence = (between / (IRRELEVANCE * max(n_classes - 1, 1) * within + TINY)) ** 2
    state.overall_means[PRESENT, j] = overall
    state.kept_offsets[PRESENT, j] = evidence / (1.0 + evidence)


@kernel
def _factorise_block(
    state: State, work: Work, shared: Shared, centre: int, owner: int, start: int
) -> None:
    """Shrink one block towards the shared one and its diagonal, and invert its Cholesky factor."""
    size = min(len(shared.numbers) - start, WIDTH)
    matrix = view((size, 2 * size), np.float64, work.elimination)
    per_shared_row, per_row, trust = work.shrinkage[0], work.shrinkage[1], work.shrinkage[2]
    own, common = state.products[centre, owner], state.products[centre, ALL]
    borrowed, is_own = ROWS_PER_COLUMN * size + BORROWED, owner != ALL
    for a in range(size):
        count = state.weights[centre, ALL, start + a]
        per_shared_row[a] = 1.0 / math.sqrt(count + TINY)
        per_row[a] = 1.0 / math.sqrt(is_own * state.weights[centre, owner, start + a] + borrowed)
        trust[a] = math.sqrt(LARGEST_CORRELATION * count / (count + ROWS_PER_COLUMN * size))
    for a in range(size):
        j = start + a
        for b in range(size):
            total = (
                is_own * own[j, b] + borrowed * common[j, b] * per_shared_row[a] * per_shared_row[b]
            )
            matrix[a, b] = (
                total * per_row[a] * per_row[b] * (1.0 if a == b else trust[a] * trust[b])
            )
            matrix[a, size + b] = a == b
        # The first few rows say little, so their variance starts from the feature's own.
        share = LEAST_SPREAD + 1.0 / (state.weights[centre, ALL, j] + 2.0) ** 2
        matrix[a, a] += shared.features[j].scale ** 2 * share + LEAST_VARIANCE
        if owner == ALL:
            state.precisions[PRESENT, centre, j] = 1.0 / math.sqrt(matrix[a, a])

    # Eliminating below each pivot turns the identity beside the block into the inverse factor.
    factor = state.factors[PRESENT, centre, owner]
    for a in range(size):
        pivot = max(matrix[a, a], LEAST_VARIANCE)
        for b in range(a + 1, size):
            scale_add(matrix[b], 1.0, matrix[a], -matrix[b, a] / pivot)
        inverse_sd = 1.0 / math.sqrt(pivot)
        state.log_sds[PRESENT, centre, owner, start + a] = -math.log(inverse_sd)
        for b in range(size):
            factor[start + b, a] = matrix[a, size + b] * inverse_sd


@kernel
def _refresh(state: State, work: Work, shared: Shared, n_classes: int) -> None:
    """Bring the present's factors up to date with the sums."""
    n_columns = len(shared.numbers)
    for j in range(n_columns):
        _merge_alike_means(state, shared, n_classes, j)
    for centre in range(N_CENTRES):
        for owner in range(n_classes + 1):
            for start in range(0, n_columns, WIDTH):
                _factorise_block(state, work, shared, centre, owner, start)
            log_volume = 0.0
            for j in range(n_columns):
                log_volume += state.log_sds[PRESENT, centre, owner, j]
            state.log_volumes[PRESENT, centre, owner] = log_volume


EXPERT = Expert("gaussians", VOTES, blueprint, workspace, vote, learn)
