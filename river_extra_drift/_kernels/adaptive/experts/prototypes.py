"""Two stores of labelled prototypes, each with a metric that it learns, as in relevance LVQ.

The recent store holds the newest rows themselves. The lasting store takes in one row in many, and
the other rows pull their class's nearest prototype closer. A store is split into a few buckets, and
the nearest prototype of each bucket votes: that is as good as the nearest few overall, with no
sorting.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats, Integers, Records, Singles, block, record
from ...common import Sizes, count_categories
from ...jit import kernel, view
from ..expert import Expert, Lesson, Poll, Shared, Vote
from ..floors import TINY, freshness
from ..horizons import PRESENT, count_snapshots

NEARNESS, MASS, YOUTH = range(3)  # the votes
BUCKETS = 16  # prototype p is in bucket p % BUCKETS
BUCKET_SIZE = 256  # at most: a prototype's place in its bucket takes a distance's last eight bits
RECENT_SIZE = 128
LASTING_SIZE, LASTING_PER_CLASS = 320, 5  # whichever gives more
INTAKE = 16.0  # the lasting store takes in one row in this many, once the stream is long
LARGEST_MASS = 20.0  # so that a prototype still moves a twentieth of the way to a row
LASTING_MEMORY = LASTING_SIZE * INTAKE  # rows
QUOTA = 0.9  # of an equal share of the store: a class with fewer prototypes loses none
LEAST_DISTANCE = 1e-6  # squared, so that an exact match has no infinite say
NEAREST_RATIO = 50.0  # of squared distances: nearer than this counts as no nearer
SHARE_SCALE = 4.0  # puts the roots of shares on about the scale of log odds
LEAST_AGE = 3.0  # rows, so that the last row does not outvote all others
CATEGORY_SPREAD = 0.5  # two categories are as far apart as two deviations
METRIC_RATE = 0.03
EARLY_BOOST, EARLY_ROWS = 200.0, 100.0  # the metric learns three times as fast at first
METRIC_WEIGHT = 4.0  # the most rows that one step of the metric stands for
LARGEST_CHANGE = 0.5  # of a relevance in one step, which keeps it positive
RETURN_RATE = 0.01  # of the metric's rate: relevances drift back to 1, so none is lost for good

PROTOTYPE = record("mass birth", "label")  # the weight of the rows that it stands for; its moment
STORE = record("is_lasting credit", "n_used cursor")


class State(NamedTuple):
    points: Singles
    prototypes: Records
    metric: Singles  # the factor on each gap
    store: Records
    relevance: Floats
    members: Floats


class Work(NamedTuple):
    distances: Singles  # squared
    keys: NDArray[np.int32]
    nearest: Integers  # in each bucket


@kernel
def _whole_buckets(count: int) -> int:
    return (count + BUCKETS - 1) // BUCKETS * BUCKETS


@kernel
def _full_size(is_lasting: bool, n_classes: int) -> int:
    for_classes = min(_whole_buckets(LASTING_PER_CLASS * n_classes), BUCKETS * BUCKET_SIZE)
    return max(LASTING_SIZE, for_classes) if is_lasting else RECENT_SIZE


def blueprint(is_lasting: bool, capacity: Sizes) -> State:
    size = min(_full_size(is_lasting, capacity.classes), _whole_buckets(max(capacity.rows, 1)))
    n_snapshots, n_labels = count_snapshots(capacity.rows), max(capacity.classes, 1)
    return State(
        points=block(np.float32, snapshot=n_snapshots, column=capacity.columns, prototype=size),
        prototypes=block(
            PROTOTYPE, snapshot=n_snapshots, prototype=size, bounds={"label": n_labels}
        ),
        metric=block(np.float32, snapshot=n_snapshots, column=capacity.columns),
        store=block(
            STORE,
            snapshot=n_snapshots,
            fill={"is_lasting": is_lasting},
            derived=("is_lasting",),
            bounds=dict.fromkeys(("n_used", "cursor"), min(size, capacity.rows) + 1),
        ),
        relevance=block(column=capacity.columns, fill=1.0),
        members=block(label=capacity.classes),
    )


def workspace(is_lasting: bool, sizes: Sizes) -> Work:
    size = _full_size(is_lasting, sizes.classes)
    by_prototype = block(np.float32, prototype=size), block(np.int32, prototype=size)
    return Work(*by_prototype, block(np.int64, bucket=BUCKETS))


@kernel
def _find_nearest(state: State, work: Work, shared: Shared, snapshot: int) -> None:
    """Fill in the squared distances, which are infinite for unused places, and the nearest."""
    n_used, values = state.store[snapshot].n_used, shared.values
    squares = work.distances[: _whole_buckets(max(n_used, 1))]
    for p in range(len(squares)):
        squares[p] = np.float32(LEAST_DISTANCE) if p < n_used else np.float32(np.inf)
    for j in range(len(values)):
        value, factor = np.float32(values[j]), state.metric[snapshot, j]
        points = state.points[snapshot, j]
        if value != value:
            continue
        if count_categories(shared.index.columns, j):
            for p in range(len(squares)):
                squares[p] += factor * factor if points[p] != value else np.float32(0.0)
        else:
            for p in range(len(squares)):
                gap = (value - points[p]) * factor
                squares[p] += gap * gap
    # Positive floats sort as their bits do. With the place in the bucket as the low bits, a running
    # minimum finds each bucket's nearest without a branch.
    bits, keys = view((len(squares),), np.int32, squares), work.keys[: len(squares)]
    for p in range(len(keys)):
        keys[p] = bits[p] & -BUCKET_SIZE | p // BUCKETS
    for p in range(len(keys) - BUCKETS):
        keys[p + BUCKETS] = min(keys[p + BUCKETS], keys[p])
    for bucket in range(BUCKETS):
        place = keys[len(keys) - BUCKETS + bucket] & (BUCKET_SIZE - 1)
        work.nearest[bucket] = place * BUCKETS + bucket


@kernel
def vote(state: State, work: Work, shared: Shared, poll: Poll, votes: Floats) -> None:
    """How near each class comes, and its share of the neighbours by their mass and their youth."""
    _find_nearest(state, work, shared, poll.snapshot)
    distances, is_lasting = work.distances, state.store[PRESENT].is_lasting
    least, most = math.inf, 0.0
    for p in work.nearest:
        if distances[p] < math.inf:
            least, most = min(least, float(distances[p])), max(most, float(distances[p]))
    all_mass = all_youth = 0.0
    for p in work.nearest:
        prototype = state.prototypes[poll.snapshot, p]
        if distances[p] < math.inf and prototype.label < len(votes):
            closeness, k = least / float(distances[p]), prototype.label
            mass = prototype.mass * closeness
            mass = math.sqrt(mass) if is_lasting else mass * closeness
            age = abs(poll.latest - prototype.birth) + LEAST_AGE
            youth = min(prototype.mass, 1.0) * closeness**2 / age
            votes[k, NEARNESS] = max(votes[k, NEARNESS], most / float(distances[p]))
            votes[k, MASS] += mass
            votes[k, YOUTH] += youth
            all_mass, all_youth = all_mass + mass, all_youth + youth
    for k in range(len(votes)):
        if votes[k, NEARNESS] > 0.0:
            votes[k, NEARNESS] = math.log(min(votes[k, NEARNESS], NEAREST_RATIO))
            votes[k, MASS] = SHARE_SCALE * math.sqrt(votes[k, MASS] / (all_mass + TINY**2))
            votes[k, YOUTH] = SHARE_SCALE * math.sqrt(votes[k, YOUTH] / (all_youth + TINY**2))


@kernel
def _square(state: State, shared: Shared, j: int, p: int) -> float:
    gap = shared.values[j] - state.points[PRESENT, j, p]
    if gap != gap:
        return 0.0
    if count_categories(shared.index.columns, j):
        gap = 1.0 if gap != 0.0 else 0.0
    return (gap * state.metric[PRESENT, j]) ** 2


@kernel
def _learn_relevance(
    state: State, work: Work, shared: Shared, own: int, rival: int, rate: float
) -> None:
    """Stretch the features in which the rival is the farther of the two, most on close calls."""
    relevance, n_columns, total = state.relevance, len(shared.values), 0.0
    near, far = float(work.distances[own]), float(work.distances[rival])
    rate *= 4.0 * near * far / (near + far) ** 2
    for j in range(n_columns):
        change = _square(state, shared, j, rival) / far - _square(state, shared, j, own) / near
        change *= rate * math.sqrt(n_columns)
        relevance[j] *= 1.0 + min(max(change, -LARGEST_CHANGE), LARGEST_CHANGE)
        total += relevance[j]
    for j in range(n_columns):
        relevance[j] *= n_columns / total
        relevance[j] += RETURN_RATE * rate * (1.0 - relevance[j])


@kernel
def _next_place(state: State, n_classes: int) -> int:
    """The next place in turn that is unused, or whose class holds more than its quota."""
    store = state.store[PRESENT]
    size = _full_size(store.is_lasting != 0.0, n_classes)
    p = min(store.cursor, store.n_used)
    for _ in range(size):
        p = p if p < size else 0
        if p == store.n_used:
            break
        if state.members[state.prototypes[PRESENT, p].label] > QUOTA * size / n_classes:
            break
        p += 1
    return p if p < size else 0


@kernel
def _take_in(state: State, shared: Shared, lesson: Lesson) -> None:
    store, p = state.store[PRESENT], _next_place(state, lesson.n_classes)
    prototype, values = state.prototypes[PRESENT, p], shared.values
    if p < store.n_used:
        if prototype.birth > lesson.moment and state.members[lesson.label] > 0.0:
            return  # a late row does not push out a newer one
        state.members[prototype.label] -= 1.0
    store.n_used, store.cursor = max(store.n_used, p + 1), p + 1
    state.members[lesson.label] += 1.0
    prototype.label, prototype.birth = lesson.label, lesson.moment
    prototype.mass = max(lesson.weight, TINY)
    for j in range(len(values)):
        stand_in = -1.0 if count_categories(shared.index.columns, j) else shared.features[j].centre
        state.points[PRESENT, j, p] = values[j] if values[j] == values[j] else stand_in


@kernel
def learn(state: State, work: Work, shared: Shared, lesson: Lesson) -> None:
    store, numbers = state.store[PRESENT], shared.numbers
    own = rival = -1
    near = far = math.inf
    for p in work.nearest:
        if state.prototypes[PRESENT, p].label == lesson.label:
            if work.distances[p] < near:
                own, near = p, work.distances[p]
        elif work.distances[p] < far:
            rival, far = p, work.distances[p]
    memory = LASTING_MEMORY if store.is_lasting else float(RECENT_SIZE)
    weight = lesson.weight * freshness(lesson.lateness, memory)
    if own >= 0 and rival >= 0:
        rate = METRIC_RATE * min(weight, METRIC_WEIGHT)
        rate *= 1.0 + EARLY_BOOST / (EARLY_ROWS + lesson.rows)
        _learn_relevance(state, work, shared, own, rival, rate)

    store.credit += lesson.weight
    is_due = not store.is_lasting or store.credit >= min(lesson.rows / LASTING_SIZE, INTAKE)
    if is_due or state.members[lesson.label] == 0.0:
        store.credit = 0.0
        _take_in(state, shared, lesson)
    elif own >= 0:
        prototype, points = state.prototypes[PRESENT, own], state.points[PRESENT]
        prototype.mass = min(prototype.mass + weight, max(LARGEST_MASS, weight))
        for j in range(len(numbers)):
            if numbers[j] == numbers[j]:
                points[j, own] += min(weight / prototype.mass, 1.0) * (numbers[j] - points[j, own])

    for j in range(len(numbers)):
        is_category = count_categories(shared.index.columns, j)
        spread = CATEGORY_SPREAD if is_category else shared.features[j].scale
        state.metric[PRESENT, j] = state.relevance[j] / spread if spread else 0.0


def nearest(state: State, work: Work) -> tuple[int, Any] | None:
    p = min(work.nearest, key=lambda p: work.distances[p])
    is_used = p < state.store[PRESENT].n_used
    return (state.prototypes[PRESENT, p].label, state.points[PRESENT, :, p]) if is_used else None


def _store(name: str, is_lasting: bool) -> Expert:
    heading = f"{name.capitalize()} prototypes"
    return Expert(
        f"{name}_prototypes",
        # The two stores share one expert's say.
        tuple(
            Vote(own, heading, share=1 / 6, variance=0.04) for own in ("nearness", "mass", "youth")
        ),
        functools.partial(blueprint, is_lasting),
        functools.partial(workspace, is_lasting),
        vote,
        learn,
        example=nearest,
    )


RECENT, LASTING = _store("recent", is_lasting=False), _store("lasting", is_lasting=True)
