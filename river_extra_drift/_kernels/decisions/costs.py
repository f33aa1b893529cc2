"""Picks the label k with the largest `probability[k] * cost[k] ** power`.

With a power of 1 that is the least expected cost, which is best if the probabilities are right.
Those of naive Bayes and of young trees are not. So a sample of the labelled rows are *trials*: the
model is asked about the row before it learns it, and each of `POWERS` is charged what its decision
would have cost. Another power replaces 1 only while it has saved more than chance would explain.
With two classes, each power is a threshold.
"""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Integers, Records, record
from ..entries import LEARN, PREDICT, UNDECIDED
from ..jit import kernel, view
from . import draw

# Fine steps near 1, and wide ones out to where overconfident models put their threshold.
# Of powers that have saved alike, the first wins, so they are in order of their distance from 1.
POWERS = 1.0 + 0.4 * np.sinh(0.2 * np.array(sorted(range(-24, 25), key=abs)))
LARGEST_FACTOR = 1e300
SHARE_MEMORY = 10_000.0  # labels; a class of 1 in 500 still has 20 among them
TRIAL_MEMORY = 50_000.0  # labels; only the few near the threshold tell the powers apart
CHANCE = 1.5  # standard errors; fewer unsettle a calibrated model, and more are slow to mend others
# A trial costs a prediction. A label is tried with this many times its share of the dearest cost,
# which adds about a quarter to the variance of the savings.
TRIAL_RATE, LEAST_TRIAL_RATE = 4.0, 1 / 16
OTHER = 0  # the slot of every label that has none of its own

HEADER = record(
    "power total_weight total_rows cheapest dearest",
    "is_balanced makes_trials n_labels last_trial",
)
CLASS = record("cost weight")
RECORD_OF_POWER = record("saving variance")  # against a power of 1


class State(NamedTuple):
    header: Records
    classes: Records  # by slot
    powers: Records


def blank(costs: list[float], is_balanced: bool, makes_trials: bool) -> State:
    """`costs` are for the slots after OTHER."""
    header, classes = np.zeros(1, HEADER), np.zeros(1 + len(costs), CLASS)
    classes["cost"] = [1.0, *costs]
    header["cheapest"], header["dearest"] = classes["cost"].min(), classes["cost"].max()
    header["power"], header["is_balanced"], header["makes_trials"] = 1.0, is_balanced, makes_trials
    return State(header, classes, np.zeros(len(POWERS), RECORD_OF_POWER))


@kernel
def _cost(state: State, slot: int) -> float:
    """A balanced cost is the inverse of the class's share, counted with one more row."""
    header, own = state.header[0], state.classes[slot]
    if not header.is_balanced or header.total_weight <= 0.0:
        return own.cost
    return 1.0 / (own.weight / header.total_weight + 1.0 / header.total_rows)


@kernel
def _decide(state: State, probabilities: Floats, slots: Integers, power: float) -> int:
    best, top = UNDECIDED, 0.0
    for k in range(len(probabilities)):
        factor = min(max(_cost(state, slots[k]) ** power, 1 / LARGEST_FACTOR), LARGEST_FACTOR)
        if probabilities[k] > 0.0 and (best == UNDECIDED or probabilities[k] * factor > top):
            best, top = k, probabilities[k] * factor
    return best


@kernel
def _trial_rate(state: State, slot: int) -> float:
    header = state.header[0]
    return min(max(TRIAL_RATE * _cost(state, slot) / header.dearest, LEAST_TRIAL_RATE), 1.0)


@kernel
def _is_trial(state: State, slot: int) -> bool:
    """Whether the next label is tried. That depends on the labels alone, not on any answer."""
    header = state.header[0]
    if not header.makes_trials or header.cheapest == header.dearest:
        return False
    return draw(header.n_labels) < _trial_rate(state, slot)


@kernel
def _try_powers(
    state: State, probabilities: Floats, slots: Integers, place: int, slot: int, weight: float
) -> None:
    """Charge each power for a row whose label has this place among the probabilities, and slot."""
    header = state.header[0]
    kept = math.exp((header.last_trial - header.n_labels) / TRIAL_MEMORY)
    header.last_trial = header.n_labels
    stake = weight * _cost(state, slot) / _trial_rate(state, slot)
    plain = _decide(state, probabilities, slots, 1.0)
    header.power, top = 1.0, 0.0
    for j in range(len(POWERS)):
        own = state.powers[j]
        own.saving *= kept
        own.variance *= kept * kept
        decision = _decide(state, probabilities, slots, POWERS[j])
        if (decision == place) != (plain == place):
            own.saving += stake if decision == place else -stake
            # What the variance is if the powers are equally good. The sum of squares would make a
            # high threshold look safe until its first dear miss.
            own.variance += stake * weight * header.dearest / 2
        sure_saving = own.saving - CHANCE * math.sqrt(own.variance)
        if sure_saving > top:
            header.power, top = POWERS[j], sure_saving


@kernel
def _count(state: State, slot: int, weight: float) -> None:
    header = state.header[0]
    header.n_labels += 1
    if not header.is_balanced:
        return
    kept = 1.0 - 1.0 / SHARE_MEMORY
    header.total_weight = kept * header.total_weight + weight
    header.total_rows = kept * header.total_rows + 1.0
    for k in range(len(state.classes)):
        state.classes[k].weight = kept * state.classes[k].weight + weight * (k == slot)
    header.cheapest, header.dearest = math.inf, 0.0
    for k in range(len(state.classes)):
        if state.classes[k].weight > 0.0:
            header.cheapest = min(header.cheapest, _cost(state, k))
            header.dearest = max(header.dearest, _cost(state, k))


def decide_row(state: State, packed: bytes, slots: Integers) -> int:
    probabilities = view((len(slots),), np.float64, packed)
    return _decide(state, probabilities, slots, state.header[0].power)


def is_trial(state: State, slot: int) -> bool:
    return _is_trial(state, slot)


def try_row(
    state: State, packed: bytes, slots: Integers, place: int, slot: int, weight: float
) -> None:
    _try_powers(state, view((len(slots),), np.float64, packed), slots, place, slot, weight)


def count_row(state: State, slot: int, weight: float) -> None:
    _count(state, slot, weight)


def find_trials(state: State, label_slots: Integers, weights: Floats, is_tried: Integers) -> None:
    """Mark which of these labels will be tried. It counts them, so it needs a copy of the state."""
    for i in range(len(label_slots)):
        is_tried[i] = _is_trial(state, label_slots[i])
        _count(state, label_slots[i], weights[i])


def replay(
    state: State,
    probabilities: Floats,
    slots: Integers,
    kinds: Integers,
    rows: Integers,
    label_places: Integers,
    label_slots: Integers,
    weights: Floats,
    n_rows: int,
    decisions: Integers,
) -> None:
    """Play the events. After the batch's `n_rows`, `probabilities` holds each trial's in turn."""
    trial, n_learnt = n_rows, 0
    for event in range(len(kinds)):
        if kinds[event] == PREDICT:
            i = rows[event]
            decisions[i] = _decide(state, probabilities[i], slots, state.header[0].power)
        elif kinds[event] == LEARN:
            place, slot, weight = label_places[n_learnt], label_slots[n_learnt], weights[n_learnt]
            if trial < len(probabilities) and _is_trial(state, slot):
                _try_powers(state, probabilities[trial], slots, place, slot, weight)
                trial += 1
            _count(state, slot, weight)
            n_learnt += 1
