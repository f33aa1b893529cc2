"""LVQ1's state and its two kernels.

A prototype has one coordinate a slot, so categories are one-hot. A coordinate that its class has
not shown yet is NaN, and the data's centre stands in for it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from . import timekeeping
from .arrays import Floats, Record, Records, block, record
from .common import CLASSES, SLOTS, Index, Sizes, expand
from .entries import Family
from .jit import entry_point, inlined, kernel, view
from .vectors import softmax

RULES = ("lvq1", "lvq_plus", "lfm", "lvq21")
LVQ1, LVQ_PLUS, LFM, LVQ21 = range(4)
START_LENGTH = 1e-4  # the squared length of a random start, q_hat
# "Recent" is this block of rows and the one before it, so a wild value is soon wholly forgotten.
BLOCK_ROWS = 100.0
STEP_CAP = 9.0  # in squared radii of the recent data
FAR = 1e300  # a squared distance that can still be added to
SCATTER_ROWS = 10.0  # the last block's scatter counts as so many rows of the new one
ROUNDING = 1e-9  # relative
OUT_OF_RANGE = 1.000001  # a prototype that sits on the farthest row is not out of range
WIDEST = 1e3  # times the squared distance to the runner-up

LEAST_SHARE = 1e-3  # rows, so that a class that has not come for long stays possible

SETTINGS = ("learning_rate", "weight_decay", "noise", "rule", "guard", "random_start")
HEADER = record(
    f"{' '.join(SETTINGS)}"
    " block_rows radius old_radius"  # squared distances from the centre
    " scatter scatter_rows old_scatter"  # squared distances to the row's own class, per slot
)
CLASS = record("share", "n_started")


class State(NamedTuple):
    index: Index  # type: ignore[assignment]
    timekeeper: Records
    header: Records
    classes: Records
    prototypes: Floats
    centre: Floats
    sums: Floats  # of each slot's values in this block of rows
    counts: Floats
    rng: Any  # a NumPy Generator, or None where nothing is random


class Work(NamedTuple):
    n_slots: int
    probabilities: Floats
    point: Floats


def blueprint(index: Index, capacity: Sizes, n_prototypes: int, rng: Any) -> State:
    unknown = {"slot": capacity.slots, "fill": np.nan, "has_gaps": True}
    return State(
        index,
        timekeeper=timekeeping.blueprint(),
        header=block(HEADER, derived=SETTINGS),
        classes=block(CLASS, label=capacity.classes, bounds={"n_started": n_prototypes + 1}),
        prototypes=block(label=capacity.classes, prototype=n_prototypes, **unknown),
        centre=block(**unknown),
        sums=block(slot=capacity.slots),
        counts=block(slot=capacity.slots),
        rng=rng,
    )


def workspace(sizes: Sizes) -> Work:
    return Work(sizes.slots, block(label=sizes.classes), block(slot=sizes.slots))


def configure(
    state: State,
    learning_rate: float,
    weight_decay: float,
    noise: float,
    rule: str,
    init: str,
    guard: bool,
) -> None:
    header = state.header[0]
    header.learning_rate, header.weight_decay, header.noise = learning_rate, weight_decay, noise
    header.rule, header.random_start, header.guard = RULES.index(rule), init == "random", guard


@kernel
def _square(value: float, coordinate: float, stand_in: float) -> float:
    gap = value - (coordinate if coordinate == coordinate else stand_in)
    return gap * gap if gap == gap else 0.0


@kernel
def _distance(point: Floats, prototype: Floats, centre: Floats) -> float:
    """The squared distance over the coordinates that are present."""
    # Four sums in a fixed order keep the processor busy and the result reproducible.
    a = b = c = d = 0.0
    whole = len(point) & ~3
    for s in range(0, whole, 4):
        a += (point[s] - prototype[s]) ** 2
        b += (point[s + 1] - prototype[s + 1]) ** 2
        c += (point[s + 2] - prototype[s + 2]) ** 2
        d += (point[s + 3] - prototype[s + 3]) ** 2
    for s in range(whole, len(point)):
        a += (point[s] - prototype[s]) ** 2
    total = (a + b) + (c + d)
    if total != total:
        total = 0.0
        for s in range(len(point)):
            total += _square(point[s], prototype[s], centre[s])
    return min(total, FAR)


@kernel
def _nearest(state: State, point: Floats, k: int) -> tuple[int, float]:
    best, least = 0, FAR
    for p in range(state.classes[k].n_started):
        distance = _distance(point, state.prototypes[k, p], state.centre)
        if distance < least:
            best, least = p, distance
    return best, least


@kernel
def _start_categories(state: State, slots: Records | None, point: Floats) -> None:
    """No earlier row had a new category, so its coordinate is 0 and not unknown."""
    if slots is None:
        return
    for s in range(len(point)):
        if math.isnan(state.centre[s]) and state.index.columns[slots[s].column].n_categories:
            state.centre[s] = 0.0
            for k in range(state.index.sizes[CLASSES]):
                for p in range(state.classes[k].n_started):
                    state.prototypes[k, p, s] = 0.0


@kernel
def _reach(header: Record) -> float:
    return max(header.radius, header.old_radius)


@kernel
def _track_range(state: State, point: Floats, w: float) -> None:
    """Keep the recent rows' centre and radius."""
    header, centre, sums, counts = state.header[0], state.centre, state.sums, state.counts
    distance, cap, kept = _distance(point, centre, centre), STEP_CAP * _reach(header), 1.0
    if distance > cap > 0.0:
        distance, kept = cap, math.sqrt(cap / distance)
    header.radius = max(header.radius, distance)
    for s in range(len(point)):
        value = point[s]
        present = value == value
        middle = centre[s] if centre[s] == centre[s] else value
        centre[s] = middle
        sums[s] += value * kept + middle * (1.0 - kept) if present else 0.0
        counts[s] += 1.0 if present else 0.0
    header.block_rows += w
    if header.block_rows >= BLOCK_ROWS:
        for s in range(len(point)):
            if counts[s]:
                centre[s] = sums[s] / counts[s]
            sums[s] = counts[s] = 0.0
        header.old_radius, header.old_scatter = header.radius, _scatter(header)
        header.block_rows = header.radius = header.scatter = header.scatter_rows = 0.0


@kernel
def _scatter(header: Record) -> float:
    """The typical squared distance, per slot, from a row to its own class."""
    earlier = SCATTER_ROWS if header.old_scatter > 0.0 else ROUNDING
    # Once a block is half full it speaks alone, or a wild first value would linger.
    if header.scatter_rows >= BLOCK_ROWS / 2.0:
        earlier = 0.0
    return (header.scatter + earlier * header.old_scatter) / (header.scatter_rows + earlier)


@kernel
def start_at_random(rng: Any, prototype: Floats, n_slots: int, q_hat: float) -> None:
    if rng is None:
        return
    length = 0.0
    for s in range(n_slots):
        prototype[s] = rng.standard_normal()
        length += prototype[s] ** 2
    for s in range(n_slots):
        prototype[s] *= math.sqrt(q_hat / length)


@kernel
def _shake(rng: Any, prototype: Floats, n_slots: int, size: float) -> None:
    if rng is None:
        return
    for s in range(n_slots):
        prototype[s] += size * rng.standard_normal()


@kernel
def _move(prototype: Floats, point: Floats, kept: float, rate: float) -> None:
    for s in range(len(point)):
        gap = point[s] - prototype[s]
        prototype[s] = kept * prototype[s] + (rate * gap if gap == gap else 0.0)


@kernel
def _capped(header: Record, rate: float, distance: float, reach: float) -> float:
    if header.guard and distance > STEP_CAP * reach > 0.0:
        return rate * math.sqrt(STEP_CAP * reach / distance)
    return rate


@kernel
def _place(state: State, point: Floats, label: int) -> bool:
    """Start or restart one of the class's prototypes on this row, if one needs it."""
    header, own, prototypes = state.header[0], state.classes[label], state.prototypes[label]
    chosen = -1
    if header.random_start:
        for p in range(own.n_started, len(prototypes)):
            start_at_random(state.rng, prototypes[p], len(point), START_LENGTH)
        own.n_started = len(prototypes)
    if own.n_started < len(prototypes):
        chosen = own.n_started
        own.n_started += 1
    # A random start lies at the origin, which the first few rows' range need not hold.
    elif header.guard and (header.old_radius > 0.0 or not header.random_start):
        for p in range(len(prototypes)):
            offset = _distance(prototypes[p, : len(point)], state.centre, state.centre)
            if offset > OUT_OF_RANGE * _reach(header) and header.old_radius + header.radius > 0.0:
                chosen = p
    if chosen >= 0:
        for s in range(len(point)):
            prototypes[chosen, s] = point[s]
    return chosen >= 0


@kernel
def step(state: State, point: Floats, label: int, w: float, reach: float) -> tuple[int, float]:
    """Apply the rule to a row. Return its class's nearest prototype and their distance."""
    header, n_classes = state.header[0], state.index.sizes[CLASSES]
    own, own_distance = _nearest(state, point, label)
    rival_class, rival, rival_distance = -1, 0, math.inf
    for k in range(n_classes):
        if k != label:
            p, distance = _nearest(state, point, k)
            if distance < rival_distance:
                rival_class, rival, rival_distance = k, p, distance
    is_right = own_distance < rival_distance or (
        own_distance == rival_distance and state.index.rank[label] < state.index.rank[rival_class]
    )

    rate, rule = min(header.learning_rate * w, 1.0), header.rule
    attracts = rule == LVQ21 or is_right != (rule == LFM)
    repels = rule == LVQ21 or (not is_right and rule != LVQ_PLUS)
    pull = _capped(header, rate, own_distance, reach) if attracts else 0.0
    push = -_capped(header, rate, rival_distance, reach) if repels else 0.0
    if not (header.weight_decay or header.noise):
        if attracts:
            _move(state.prototypes[label, own], point, 1.0, pull)
        if repels and rival_class >= 0:
            _move(state.prototypes[rival_class, rival], point, 1.0, push)
        return own, own_distance

    kept = 1.0 - header.weight_decay if w == 1.0 else (1.0 - header.weight_decay) ** w
    for k in range(n_classes):
        for p in range(state.classes[k].n_started):
            is_own, is_rival = k == label and p == own, k == rival_class and p == rival
            _move(state.prototypes[k, p], point, kept, pull if is_own else push * is_rival)
            if header.noise:
                _shake(state.rng, state.prototypes[k, p], len(point), header.noise * math.sqrt(w))
    return own, own_distance


@inlined
def learn(state: State, work: Work, row: Floats, t: float, label: int, w: float) -> None:
    header, point = state.header[0], work.point[: state.index.sizes[SLOTS]]
    expand(state.index, state.index.slots, row, point)
    _start_categories(state, state.index.slots, point)
    fading = BLOCK_ROWS / (BLOCK_ROWS + w)
    for k in range(state.index.sizes[CLASSES]):
        state.classes[k].share = max(state.classes[k].share * fading, LEAST_SHARE)
    state.classes[label].share += w

    reach = _reach(header)
    _track_range(state, point, w)
    if _place(state, point, label):
        return
    own, distance = step(state, point, label, w, reach)
    prototype = state.prototypes[label, own]
    for s in range(len(point)):
        prototype[s] = prototype[s] if prototype[s] == prototype[s] else point[s]
    if reach > 0.0:
        distance = min(distance, STEP_CAP * reach)
    header.scatter += distance / max(len(point), 1)
    header.scatter_rows += 1.0


@inlined
def predict(state: State, work: Work, row: Floats, t: float) -> None:
    """Treat each class as a round Gaussian about its nearest prototype."""
    n_classes, scores = state.index.sizes[CLASSES], work.probabilities
    point = work.point[: state.index.sizes[SLOTS]]
    expand(state.index, state.index.slots, row, point)
    least = second = FAR
    for k in range(n_classes):
        scores[k] = _nearest(state, point, k)[1]
        least, second = min(least, scores[k]), min(second, max(least, scores[k]))
    # Tying the width to the distances keeps their order visible in the probabilities.
    width = min(max(2.0 * _scatter(state.header[0]), ROUNDING * second), WIDEST * second)
    for k in range(n_classes):
        scores[k] = (least - scores[k]) / max(width, 1.0 / FAR)
    softmax(scores)


FAMILY = Family("lvq", workspace, predict, learn)


@entry_point
def distance_terms(state: State, packed: bytes) -> Floats:
    """The terms of the squared distances: class x prototype x slot."""
    point = np.empty(state.index.sizes[SLOTS])
    expand(state.index, state.index.slots, view((len(packed) // 8,), np.float64, packed), point)
    terms = np.empty((state.index.sizes[CLASSES], state.prototypes.shape[1], len(point)))
    for k in range(len(terms)):
        for p in range(terms.shape[1]):
            for s in range(len(point)):
                terms[k, p, s] = _square(point[s], state.prototypes[k, p, s], state.centre[s])
    return terms
