"""Two stores of labelled prototypes, each with a metric that it learns.

The recent store holds the last rows themselves. The lasting store takes in one row in many, and
the other rows pull their class's nearest prototype closer, as in LVQ. Each store is dealt into a
few hands, and the nearest prototype of each hand votes: that is as good as the nearest few overall
and needs no sorting.
"""

import math
from typing import NamedTuple

import numpy as np

from ..common import Array, Block, Sizes, count_categories, record
from ..jit import kernel, view
from ..vectors import copy_first
from .ladder import PRESENT, RUNGS
from .votes import PROTOTYPES

RECENT, LASTING, N_STORES = range(3)
HANDS = 16
RECENT_SIZE = 128
LASTING_SIZE = 320  # or four for each class, if that is more
INTAKE = 16.0  # the lasting store takes in one row in this many, once the stream is long
METRIC_RATE = 0.03
STORE = record("credit", "cursor")


class Prototypes(NamedTuple):
    points: Array  # rung x column x prototype; the lasting store follows the recent one
    labels: Array  # rung x prototype
    masses: Array  # rung x prototype: the weight of the rows that it stands for; 0 if unused
    births: Array  # rung x prototype: the number of its first row
    metrics: Array  # rung x store x column: the factor on each gap
    relevance: Array  # store x column
    members: Array  # store x class
    stores: Array


def count(n_classes: int) -> int:
    """The prototypes in both stores. A hand's are numbered in eight bits."""
    return RECENT_SIZE + max(LASTING_SIZE, HANDS * min(math.ceil(4 * n_classes / HANDS), 256))


def blueprint(room: Sizes) -> Prototypes:
    size = count(room.classes)
    return Prototypes(
        points=Block((RUNGS, room.columns, size), np.float32),
        labels=Block((RUNGS, size), np.int32, bounds=max(room.classes, 1)),
        masses=Block((RUNGS, size), np.float32),
        births=Block((RUNGS, size)),
        metrics=Block((RUNGS, N_STORES, room.columns), np.float32),
        relevance=Block((N_STORES, room.columns), fill=1.0),
        members=Block((N_STORES, room.classes)),
        stores=Block((N_STORES,), STORE, bounds={"cursor": 2**31}),
    )


@kernel
def _span(prototypes: Prototypes, store: int) -> tuple[int, int]:
    return (0, RECENT_SIZE) if store == RECENT else (RECENT_SIZE, prototypes.labels.shape[1])


@kernel
def _find_nearest(
    prototypes: Prototypes,
    columns: Array,
    rung: int,
    store: int,
    z: Array,
    distances: Array,
    nearest: Array,
) -> None:
    """Fill `distances` for the store, and `nearest` with each hand's nearest prototype."""
    start, end = _span(prototypes, store)
    squares, masses = distances[start:end], prototypes.masses[rung, start:end]
    for p in range(len(squares)):
        squares[p] = np.float32(1e-6) if masses[p] > 0 else np.float32(np.inf)
    for j in range(len(z)):
        value, factor = np.float32(z[j]), prototypes.metrics[rung, store, j]
        points = prototypes.points[rung, j, start:end]
        if value != value:
            continue
        if count_categories(columns, j):
            for p in range(len(squares)):
                squares[p] += factor * factor if points[p] != value else np.float32(0.0)
        else:
            for p in range(len(squares)):
                gap = (value - points[p]) * factor
                squares[p] += gap * gap
    # Positive floats sort as their bits do. With the deal's number in the low bits, a running
    # minimum finds each hand's nearest without a branch.
    bits = view((len(squares),), np.int32, squares)
    keys = view((len(squares),), np.int32, distances[prototypes.labels.shape[1] :])
    for p in range(len(keys)):
        keys[p] = bits[p] & -256 | p // HANDS
    for p in range(len(keys) - HANDS):
        keys[p + HANDS] = min(keys[p + HANDS], keys[p])
    for hand in range(HANDS):
        nearest[hand] = start + (keys[len(keys) - HANDS + hand] & 255) * HANDS + hand


@kernel
def vote(
    prototypes: Prototypes | None,
    columns: Array,
    rung: int,
    rows: float,
    z: Array,
    votes: Array,
    distances: Array,
    nearest: Array,
) -> None:
    """Three votes a store: how near each class comes, and its share by mass and by youth."""
    if prototypes is None:
        return
    for store in range(N_STORES):
        _find_nearest(prototypes, columns, rung, store, z, distances, nearest[store])
        least, most, first = math.inf, 0.0, PROTOTYPES + 3 * store
        for p in nearest[store]:
            if distances[p] < math.inf:
                least, most = min(least, distances[p]), max(most, distances[p])
        by_mass = by_youth = 1e-300
        for p in nearest[store]:
            k = prototypes.labels[rung, p]
            if distances[p] < math.inf and k < len(votes):
                closeness, mass = least / distances[p], float(prototypes.masses[rung, p])
                heavy = mass * closeness**2 if store == RECENT else math.sqrt(mass * closeness)
                young = (
                    min(mass, 1.0) * closeness**2 / (abs(rows - prototypes.births[rung, p]) + 3.0)
                )
                votes[k, first] = max(votes[k, first], most / distances[p])
                votes[k, first + 1] += heavy
                votes[k, first + 2] += young
                by_mass, by_youth = by_mass + heavy, by_youth + young
        for k in range(len(votes)):
            if votes[k, first] > 0.0:
                votes[k, first] = math.log(min(votes[k, first], 50.0))
                votes[k, first + 1] = 4.0 * math.sqrt(votes[k, first + 1] / by_mass)
                votes[k, first + 2] = 4.0 * math.sqrt(votes[k, first + 2] / by_youth)


@kernel
def _square(
    prototypes: Prototypes, columns: Array, store: int, j: int, p: int, value: float
) -> float:
    gap = value - prototypes.points[PRESENT, j, p]
    if count_categories(columns, j):
        gap = 1.0 if gap != 0.0 else 0.0
    return (gap * prototypes.metrics[PRESENT, store, j]) ** 2 if value == value else 0.0


@kernel
def _learn_relevance(
    prototypes: Prototypes,
    columns: Array,
    store: int,
    z: Array,
    distances: Array,
    pair: tuple[int, int],
    rate: float,
) -> None:
    """Stretch the features in which the rival is the farther of the two, most on close calls."""
    (own, rival), relevance, total = pair, prototypes.relevance[store], 0.0
    near, far = float(distances[own]), float(distances[rival])
    rate *= 4.0 * near * far / (near + far) ** 2
    for j in range(len(z)):
        change = _square(prototypes, columns, store, j, rival, z[j]) / far
        change -= _square(prototypes, columns, store, j, own, z[j]) / near
        relevance[j] *= 1.0 + min(max(rate * math.sqrt(len(z)) * change, -0.5), 0.5)
        total += relevance[j]
    for j in range(len(z)):
        relevance[j] += (len(z) / total - 1.0) * relevance[j]
        relevance[j] += 0.01 * rate * (1.0 - relevance[j])


@kernel
def _make_way(prototypes: Prototypes, store: int, n_classes: int) -> int:
    """The next place in turn whose class holds more than about its equal share of the store."""
    (start, end), members = _span(prototypes, store), prototypes.members[store]
    p, quota = max(prototypes.stores[store].cursor, start), 0.9 * (end - start) / n_classes
    for _ in range(end - start):
        p = p if p < end else start
        if prototypes.masses[PRESENT, p] == 0.0:
            break
        if members[prototypes.labels[PRESENT, p]] > quota:
            members[prototypes.labels[PRESENT, p]] -= 1.0
            break
        p += 1
    prototypes.stores[store].cursor = p + 1 if p + 1 < end else start
    return p if p < end else start


@kernel
def learn(
    prototypes: Prototypes | None,
    features: Array,
    columns: Array,
    n_classes: int,
    rows: float,
    label: int,
    z: Array,
    w: float,
    distances: Array,
    nearest: Array,
) -> None:
    """Learn the row on which the present prototypes have just voted."""
    if prototypes is None:
        return
    points, masses = prototypes.points[PRESENT], prototypes.masses[PRESENT]
    for store in range(N_STORES):
        own = rival = -1
        near = far = math.inf
        for p in nearest[store]:
            if prototypes.labels[PRESENT, p] == label:
                if distances[p] < near:
                    own, near = p, distances[p]
            elif distances[p] < far:
                rival, far = p, distances[p]
        if own >= 0 and rival >= 0:
            rate = METRIC_RATE * min(w, 4.0) * (1.0 + 200.0 / (100.0 + rows))
            _learn_relevance(prototypes, columns, store, z, distances, (own, rival), rate)

        intake = prototypes.stores[store]
        intake.credit += w
        is_due = intake.credit >= min(rows / LASTING_SIZE, INTAKE)
        if store == RECENT or is_due or prototypes.members[store, label] == 0.0:
            intake.credit = 0.0
            p = _make_way(prototypes, store, n_classes)
            prototypes.members[store, label] += 1.0
            prototypes.labels[PRESENT, p], prototypes.births[PRESENT, p] = label, rows
            masses[p] = max(w, 1e-30)
            for j in range(len(z)):
                stand_in = -1.0 if count_categories(columns, j) else features[j].centre
                points[j, p] = z[j] if z[j] == z[j] else stand_in
        elif own >= 0:
            masses[own] = min(masses[own] + w, max(20.0, w))
            for j in range(len(z)):
                if z[j] == z[j] and not count_categories(columns, j):
                    points[j, own] += min(w / masses[own], 1.0) * (z[j] - points[j, own])

        for j in range(len(z)):
            spread = 0.5 if count_categories(columns, j) else features[j].scale
            prototypes.metrics[PRESENT, store, j] = (
                prototypes.relevance[store, j] / spread if spread else 0.0
            )


@kernel
def age(prototypes: Prototypes | None, rung: int) -> None:
    if prototypes is not None:
        copy_first(prototypes.points, rung)
        copy_first(prototypes.labels, rung)
        copy_first(prototypes.masses, rung)
        copy_first(prototypes.births, rung)
        copy_first(prototypes.metrics, rung)
