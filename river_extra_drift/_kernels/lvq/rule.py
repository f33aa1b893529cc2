"""LVQ1's update of its prototypes, and the guard on it.

`point` is a row's dense coordinates. `row` serves only for the categories that `one_hot` holds.
"""

import math
from typing import Any

from ..arrays import Floats, Record
from ..common import CLASSES
from ..jit import kernel
from . import one_hot, rarity
from .state import FAR, LFM, LVQ21, LVQ_PLUS, State

START_LENGTH = 1e-4  # the squared length of a random start, q_hat
# "Recent" is this block of rows and the one before it, so a wild value is soon wholly forgotten.
BLOCK_ROWS = 100.0
STEP_CAP = 9.0  # in squared radii of the recent data
SCATTER_ROWS = 10.0  # the last block's scatter counts as so many rows of the new one
ROUNDING = 1e-9  # relative
OUT_OF_RANGE = 1.000001  # a prototype that sits on the farthest row is not out of range


@kernel
def square(value: float, coordinate: float, stand_in: float) -> float:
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
            total += square(point[s], prototype[s], centre[s])
    return min(total, FAR)


@kernel
def nearest(state: State, point: Floats, row: Floats, k: int) -> tuple[int, float]:
    best, least = 0, FAR
    for p in range(state.classes[k].n_started):
        distance = _distance(point, state.prototypes[k, p], state.centre)
        distance = one_hot.add_distance(state, state.one_hot, row, k, p, distance)
        if distance < least:
            best, least = p, distance
    return best, least


@kernel
def reach_of(header: Record) -> float:
    return max(header.radius, header.old_radius)


@kernel
def track_range(state: State, point: Floats, row: Floats, w: float) -> None:
    """Keep the recent rows' centre and radius."""
    header, centre, sums, counts = state.header[0], state.centre, state.sums, state.counts
    distance = one_hot.add_row_offset(state, state.one_hot, row, _distance(point, centre, centre))
    cap, kept = STEP_CAP * reach_of(header), 1.0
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
    one_hot.count_row(state, state.one_hot, row, kept)
    header.block_rows += w
    if header.block_rows >= BLOCK_ROWS:
        for s in range(len(point)):
            if counts[s]:
                centre[s] = sums[s] / counts[s]
            sums[s] = counts[s] = 0.0
        one_hot.close_block(state, state.one_hot)
        rarity.close_block(state)
        header.old_radius, header.old_scatter = header.radius, scatter_of(header)
        header.block_rows = header.radius = header.scatter = header.scatter_rows = 0.0


@kernel
def scatter_of(header: Record) -> float:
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
def _move(
    state: State, point: Floats, row: Floats, k: int, p: int, kept: float, rate: float
) -> None:
    one_hot.move(state, state.one_hot, row, k, p, kept, rate)
    prototype = state.prototypes[k, p]
    for s in range(len(point)):
        gap = point[s] - prototype[s]
        prototype[s] = kept * prototype[s] + (rate * gap if gap == gap else 0.0)


@kernel
def _capped(header: Record, rate: float, distance: float, reach: float) -> float:
    if header.guard and distance > STEP_CAP * reach > 0.0:
        return rate * math.sqrt(STEP_CAP * reach / distance)
    return rate


@kernel
def place(state: State, point: Floats, row: Floats, label: int) -> bool:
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
            offset = one_hot.add_prototype_offset(state, state.one_hot, label, p, offset)
            if offset > OUT_OF_RANGE * reach_of(header) and header.old_radius + header.radius > 0.0:
                chosen = p
    if chosen >= 0:
        for s in range(len(point)):
            prototypes[chosen, s] = point[s]
        one_hot.place(state, state.one_hot, row, label, chosen)
    return chosen >= 0


@kernel
def step(
    state: State, point: Floats, row: Floats, label: int, w: float, reach: float
) -> tuple[int, float]:
    """Apply the rule to a row. Return its class's nearest prototype and their distance."""
    header, n_classes = state.header[0], state.index.sizes[CLASSES]
    own, own_distance = nearest(state, point, row, label)
    rival_class, rival, rival_distance = -1, 0, math.inf
    for k in range(n_classes):
        if k != label:
            p, distance = nearest(state, point, row, k)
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
            _move(state, point, row, label, own, 1.0, pull)
        if repels and rival_class >= 0:
            _move(state, point, row, rival_class, rival, 1.0, push)
        return own, own_distance

    kept = 1.0 - header.weight_decay if w == 1.0 else (1.0 - header.weight_decay) ** w
    for k in range(n_classes):
        for p in range(state.classes[k].n_started):
            is_own, is_rival = k == label and p == own, k == rival_class and p == rival
            _move(state, point, row, k, p, kept, pull if is_own else push * is_rival)
            if header.noise:
                _shake(state.rng, state.prototypes[k, p], len(point), header.noise * math.sqrt(w))
    return own, own_distance
