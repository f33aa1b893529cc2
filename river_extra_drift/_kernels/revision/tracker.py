"""Follows each class's cloud of rows with no labels: an online EM fit of normals that move.

A class has two components, each with a mean, a velocity and a size. A row teaches each class in
proportion to the tracker's own opinion of it, or to the answer where `trust.py` says so.
"""

import math
from typing import NamedTuple

from ..arrays import Floats, Records, block, record
from ..common import Sizes
from ..jit import kernel
from ..vectors import copy_first, softmax

MOVING, FROZEN = range(2)  # the tracker, and a copy from when labels were last fresh
N_PARTS = 2  # enough for a class that splits, as more than two wander off
MEMORY = 16.0  # of a mean, in its own rows: short, as a cloud that is lost is lost for good
VELOCITY_GAIN, FRICTION = 0.5, 0.03
SLOW_MEMORY = 200.0  # of the variances and of the components' shares
SHARES_MEMORY = 1000.0  # labels
FROZEN_SHARES_MEMORY, LEAST_FROZEN_SHARE = 30.0, 0.01  # rows; and of an equal share
SIZE_RATE, LEAST_SIZE = 0.02, 0.1
LEAST_PART = 0.05  # of its class, so that an idle component can come back
# Components within this squared distance are one cloud. They pull together and share their rows.
NEAR, PULL, SHARING = 8.0, 0.4, 0.5
SHARPNESS = 1.3  # the power on an answer; soft ones would draw overlapping classes together
LEAST_RESPONSIBILITY = 1e-3
LARGEST_SQUARE = 50.0  # what one feature adds to a squared distance
LEAST_VARIANCE = 1e-4  # of the feature's own, for classes that are constant in it
TINY = 1e-12

PART = record(
    "excess log_size share log_share"
)  # the size is 1 + `excess`, the share 0.5 + `share`
FEATURE = record("count centre spread scatter")  # the variance of all rows, and within components


class Tracker(NamedTuple):
    means: Floats
    velocities: Floats
    counts: Floats
    parts: Records
    precisions: Floats
    features: Records
    shares: Floats  # of the classes among the labels


def blueprint(sizes: Sizes) -> Tracker:
    by_part = {"label": sizes.classes, "part": N_PARTS}
    return Tracker(
        means=block(version=2, **by_part, column=sizes.columns),
        velocities=block(**by_part, column=sizes.columns),
        counts=block(**by_part, column=sizes.columns),
        parts=block(PART, version=2, **by_part),
        precisions=block(version=2, column=sizes.columns),
        features=block(FEATURE, column=sizes.columns),
        shares=block(label=sizes.classes),
    )


@kernel
def freeze(tracker: Tracker) -> None:
    copy_first(tracker.means, FROZEN)
    copy_first(tracker.parts, FROZEN)
    copy_first(tracker.precisions, FROZEN)


@kernel
def weigh(
    tracker: Tracker, version: int, numbers: Floats, squares: Floats, scores: Floats
) -> float:
    """Fill in each component's mean squared distance and probability. Return the row's log density.

    That density lacks the features' own variances, which `log_volume_ratio` compares.
    """
    precisions, n_present = tracker.precisions[version], 0.0
    for j in range(len(numbers)):
        n_present += numbers[j] == numbers[j] and precisions[j] > 0.0
    top, best = -math.inf, 0
    for place in range(len(scores)):
        k, c = place // N_PARTS, place % N_PARTS
        part, means, total = tracker.parts[version, k, c], tracker.means[version, k, c], 0.0
        for j in range(len(numbers)):
            square = (numbers[j] - means[j]) ** 2 * precisions[j]
            total += min(square, LARGEST_SQUARE) if square == square else 0.0
        squares[place] = total / n_present if n_present else 1.0 + part.excess
        scores[place] = part.log_share - 0.5 * (
            total / (1.0 + part.excess) + n_present * part.log_size
        )
        if scores[place] > top:
            top, best = scores[place], place
    softmax(scores)
    return top - math.log(scores[best])


@kernel
def log_volume_ratio(tracker: Tracker, numbers: Floats) -> float:
    """What the frozen copy's log density loses, beside the tracker's, by its wider variances."""
    total = 0.0
    for j in range(len(numbers)):
        now, then = tracker.precisions[MOVING, j], tracker.precisions[FROZEN, j]
        if numbers[j] == numbers[j] and now > 0.0 and then > 0.0:
            total += math.log(now / then)
    return 0.5 * total


@kernel
def follow_shares(tracker: Tracker, scores: Floats) -> None:
    """Let the frozen copy's components take the shares that the rows now give them."""
    for place in range(len(scores)):
        part = tracker.parts[FROZEN, place // N_PARTS, place % N_PARTS]
        share = math.exp(part.log_share)
        wanted = scores[place] + LEAST_FROZEN_SHARE / len(scores)
        part.log_share = math.log(share + (wanted - share) / FROZEN_SHARES_MEMORY)


@kernel
def note_label(tracker: Tracker, n_classes: int, label: int, n_labels: float) -> None:
    rate = 1.0 / min(n_labels, SHARES_MEMORY)
    for k in range(n_classes):
        tracker.shares[k] += rate * ((k == label) + TINY - tracker.shares[k])


@kernel
def _closeness(tracker: Tracker, k: int, n_columns: int) -> float:
    """Near 1 where a class's two components are one cloud, and near 0 where they are two."""
    means, parts, gap = tracker.means[MOVING, k], tracker.parts[MOVING, k], 0.0
    for j in range(n_columns):
        gap += (means[0, j] - means[1, j]) ** 2 * tracker.precisions[MOVING, j]
    return 1.0 / (1.0 + (2.0 * gap / (2.0 + parts[0].excess + parts[1].excess) / NEAR) ** 2)


@kernel
def _learn_class(
    tracker: Tracker, k: int, numbers: Floats, weight: float, split: float, squares: Floats
) -> None:
    """`split` is the first component's part of the `weight`."""
    closeness, parts = _closeness(tracker, k, len(numbers)), tracker.parts[MOVING, k]
    means, first_share = tracker.means[MOVING, k], 0.5 + parts[0].share
    borrowed, class_share = closeness * SHARING, tracker.shares[k]
    for j in range(len(numbers)):
        if numbers[j] != numbers[j]:
            continue
        feature, n_rows = tracker.features[j], tracker.counts[k, 0, j] + tracker.counts[k, 1, j]
        if n_rows == 0.0:
            means[0, j] = means[1, j] = numbers[j]
        # At first the components take turns, which sets them apart.
        first = weight * (split if n_rows >= 4.0 * N_PARTS else int(n_rows) % 2)
        weights, errors = (
            (first, weight - first),
            (numbers[j] - means[0, j], numbers[j] - means[1, j]),
        )
        if n_rows:
            square = weights[0] * errors[0] ** 2 + weights[1] * errors[1] ** 2
            rate = 1.0 / min(feature.count, SLOW_MEMORY)
            feature.scatter += rate * (square - weight * feature.scatter)
        for c in range(N_PARTS):
            own, other, share = weights[c], weights[1 - c], abs(c - first_share)
            tracker.counts[k, c, j] += own
            gain = 1.0 / min(tracker.counts[k, c, j] + 1.0, MEMORY)
            error = own * errors[c] + borrowed * other * errors[1 - c]
            pull = weight * PULL * closeness * (1.0 - share) * (errors[c] - errors[1 - c])
            means[c, j] += gain * error + pull / MEMORY
            # A velocity is for each row of the stream, of which this component gets few.
            pace = class_share * (share + borrowed * (1.0 - share))
            push = VELOCITY_GAIN * pace * min(gain, 4.0 / MEMORY) * error
            drag = FRICTION * (own + borrowed * other) * tracker.velocities[k, c, j]
            tracker.velocities[k, c, j] += (push - drag) / MEMORY
    wanted = (split - 0.5) * (1.0 - 2.0 * LEAST_PART)
    parts[0].share += weight * (wanted - parts[0].share) / SLOW_MEMORY
    for c in range(N_PARTS):
        part, size = parts[c], 1.0 + parts[c].excess
        seen = min(squares[N_PARTS * k + c], 10.0 * size) * (1.0 - LEAST_SIZE) + LEAST_SIZE
        part.excess += weight * abs(c - split) * SIZE_RATE * (seen - size)
        part.log_size = math.log(1.0 + part.excess)
        part.log_share = math.log(class_share * abs(c - 0.5 - parts[0].share) + TINY)


@kernel
def learn(
    tracker: Tracker, numbers: Floats, answer: Floats, squares: Floats, scores: Floats
) -> None:
    """`squares` and `scores` are as `weigh` left them. `answer` is overwritten."""
    total = 0.0
    for k in range(len(answer)):
        answer[k] = answer[k] ** SHARPNESS if answer[k] > LEAST_RESPONSIBILITY else 0.0
        total += answer[k]
    for j in range(len(numbers)):
        if numbers[j] == numbers[j]:
            feature = tracker.features[j]
            feature.count += 1.0
            rate, gap = 1.0 / min(feature.count, SLOW_MEMORY), numbers[j] - feature.centre
            feature.centre += rate * gap
            feature.spread += rate * ((1.0 - rate) * gap * gap + TINY - feature.spread)
    for k in range(len(answer)):
        if answer[k] > LEAST_RESPONSIBILITY * total:
            first, second = scores[N_PARTS * k], scores[N_PARTS * k + 1]
            _learn_class(tracker, k, numbers, answer[k] / total, first / (first + second), squares)
        for c in range(N_PARTS):
            for j in range(len(numbers)):
                tracker.means[MOVING, k, c, j] += tracker.velocities[k, c, j]
    for j in range(len(numbers)):
        feature = tracker.features[j]
        variance = feature.scatter + (LEAST_VARIANCE + 1.0 / (feature.count + 1.0)) * feature.spread
        tracker.precisions[MOVING, j] = 1.0 / variance if feature.spread > 2.0 * TINY else 0.0
