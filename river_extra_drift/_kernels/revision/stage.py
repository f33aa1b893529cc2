"""Revises a self-tuning model's answer, and learns from that answer when its label comes.

It reads the model's *notes* of a row: its probabilities, its votes, their weights and the scaled
numbers. Its *memo* holds each opinion's probabilities, waits with the row, and comes back with the
label. Classes are in the order in which they were first learnt.
"""

import math
from typing import NamedTuple

from ..arrays import Floats, Records, Singles, block, record
from ..common import Sizes
from ..jit import kernel
from ..vectors import softmax
from . import arrivals, mixture, tracker, trust
from .mixture import ARRIVALS, BLEND, FIRST_RIVAL, OWN, RECENT_ANSWERS, TRACKER
from .tracker import FROZEN, MOVING, N_PARTS
from .trust import FRESH_ROWS, YOUNG_ROWS

# Where classes come in runs, the last rows' answers say something of this one.
RECENT_ROWS, USUAL_ROWS, LEAST_MEAN = 20.0, 1000.0, 0.01
# An anchored rival's mean answer is slowly drawn to the model's, so that it biases no rare class.
ANCHOR_RATE, LARGEST_ANCHOR, RAREST = 3e-4, 10.0, 0.002
YOUNG_CLASS = 10.0  # rows; the tracker is led to a class until it has had so many
HEAVIEST_ROW = 10.0
LEAST_PROBABILITY = 1e-300  # every class stays possible

# A label is judged if its row was answered. A model is inherited if it was taught outside `Live`.
HEADER = record("n_rows last_number n_labels n_judged is_inherited")
CLASS = record("recent usual n_rows")  # the mean answers, and the rows that the tracker has had


class State(NamedTuple):
    header: Records
    classes: Records
    mixture: Records
    trust: Records
    anchors: Floats  # the factor on each rival's odds
    tracker: tracker.Tracker
    arrivals: arrivals.Arrivals


def blueprint(capacity: Sizes, n_rivals: int) -> State:
    return State(
        block(HEADER),
        block(CLASS, label=capacity.classes),
        mixture.blueprint(n_rivals),
        block(trust.TRUST),
        block(rival=n_rivals, label=capacity.classes, fill=1.0),
        tracker.blueprint(capacity),
        arrivals.blueprint(capacity),
    )


def count_scratch(n_classes: int) -> int:
    return (2 * N_PARTS + 1) * n_classes + mixture.N_FINALISTS


@kernel
def _write(opinions: Singles, opinion: int, odds: Floats) -> None:
    total = 0.0
    for k in range(len(odds)):
        total += odds[k]
    for k in range(len(odds)):
        opinions[k, opinion] = odds[k] / total


@kernel
def _likeliest(opinions: Singles, opinion: int) -> int:
    best = 0
    for k in range(len(opinions)):
        best = k if opinions[k, opinion] > opinions[best, opinion] else best
    return best


@kernel
def _ask_tracker(state: State, numbers: Floats, squares: Floats, scores: Floats) -> None:
    own_trust, frozen = state.trust[0], 0.0
    own_trust.stale_rows += state.header[0].n_rows > YOUNG_ROWS - FRESH_ROWS
    if own_trust.stale_rows == FRESH_ROWS:
        tracker.freeze(state.tracker)
    is_stale = own_trust.stale_rows > FRESH_ROWS
    for version in range(FROZEN if is_stale else MOVING, -1, -1):
        density = tracker.weigh(state.tracker, version, numbers, squares, scores)
        if version == FROZEN:
            frozen = density - tracker.log_volume_ratio(state.tracker, numbers)
            tracker.follow_shares(state.tracker, scores)
        elif is_stale:
            trust.note_move(own_trust, density - frozen)


@kernel
def _shift_shares(state: State, own: Floats, opinions: Singles, odds: Floats) -> None:
    """The model's answer at the classes' shares that recent answers show, and recent labels."""
    n_rows, runs, variety = state.header[0].n_rows, 0.0, 0.0
    for k in range(len(own)):
        means = state.classes[k]
        odds[k] = own[k] * math.sqrt((means.recent + LEAST_MEAN) / (means.usual + LEAST_MEAN))
        means.recent += (own[k] - means.recent) / min(n_rows, RECENT_ROWS)
        means.usual += (own[k] - means.usual) / min(n_rows, USUAL_ROWS)
        runs += (means.recent - means.usual) ** 2
        variety += (own[k] - means.usual) ** 2
    trust.note_runs(state.trust[0], runs, variety)
    _write(opinions, RECENT_ANSWERS, odds)
    for k in range(len(own)):
        odds[k] = own[k] * state.arrivals.excess[k]
    _write(opinions, ARRIVALS, odds)


@kernel
def _ask_rivals(
    state: State, votes: Floats, weights: Floats, rivals: Floats, opinions: Singles, odds: Floats
) -> None:
    """Each rival has a factor for each vote, and then a 1 if it is anchored.

    The first one's factors multiply the pool's own weights.
    """
    n_votes = len(weights)
    for rival in range(len(state.anchors)):
        factors, anchors = rivals[rival * (n_votes + 1) :], state.anchors[rival]
        for k in range(len(odds)):
            odds[k] = 0.0
        for vote in range(n_votes):
            factor = factors[vote] * (1.0 if rival else weights[vote])
            if factor:
                for k in range(len(odds)):
                    odds[k] += factor * votes[k, vote]
        softmax(odds)
        for k in range(len(odds)):
            odds[k] *= anchors[k]
        _write(opinions, FIRST_RIVAL + rival, odds)
        for k in range(len(odds) if factors[n_votes] else 0):
            shortfall = opinions[k, OWN] - opinions[k, FIRST_RIVAL + rival]
            step = ANCHOR_RATE * shortfall / (state.classes[k].usual + RAREST)
            anchors[k] = min(max(anchors[k] * (1.0 + step), 1.0 / LARGEST_ANCHOR), LARGEST_ANCHOR)


@kernel
def _guide(state: State, given: Floats, opinions: Singles, lesson: Floats) -> None:
    """Write what the tracker is to learn of the row's class."""
    guidance = trust.guidance(state.trust[0]) if state.header[0].n_rows > YOUNG_ROWS else 1.0
    for k in range(len(given)):
        if given[k] >= 0.5 and state.classes[k].n_rows < YOUNG_CLASS:
            guidance = 1.0
    for k in range(len(given)):
        lesson[k] = guidance * given[k] + (1.0 - guidance) * opinions[k, TRACKER]
        state.classes[k].n_rows += lesson[k]


@kernel
def answer(
    state: State,
    own: Floats,
    votes: Floats,
    weights: Floats,
    numbers: Floats,
    rivals: Floats,
    number: float,
    now: float,
    opinions: Singles,
    scratch: Floats,
) -> None:
    """Replace the probabilities `own` with the revised ones, and leave the memo in `opinions`."""
    header, own_trust, n_parts = state.header[0], state.trust[0], N_PARTS * len(own)
    header.n_rows, header.last_number = header.n_rows + 1.0, number
    if header.n_rows == 1.0:
        header.is_inherited = header.n_labels == 0.0
        mixture.share_out(state.mixture, 0.0, 0.0, scratch)
    squares, scores = scratch[:n_parts], scratch[n_parts : 2 * n_parts]
    odds = scratch[2 * n_parts : 2 * n_parts + len(own)]

    _write(opinions, OWN, own)
    if header.is_inherited and header.n_rows <= YOUNG_ROWS:  # its answers show the classes' shares
        header.n_labels += 1.0
        tracker.note_label(state.tracker, len(own), _likeliest(opinions, OWN), header.n_labels)
    _ask_tracker(state, numbers, squares, scores)
    for k in range(len(own)):
        odds[k] = scores[N_PARTS * k] + scores[N_PARTS * k + 1]
    _write(opinions, TRACKER, odds)
    _shift_shares(state, own, opinions, odds)
    _ask_rivals(state, votes, weights, rivals, opinions, odds)
    arrivals.note_answer(state.arrivals, number, now, own)
    if header.n_judged == 0.0 and header.n_rows > FRESH_ROWS and trust.progress(own_trust) < 0.25:
        # No label may ever come to judge the tracker, so the model does while it is still fresh.
        choices = _likeliest(opinions, OWN), _likeliest(opinions, TRACKER)
        trust.note_regret(own_trust, 1.0 - own[choices[0]], 1.0 - own[choices[1]])

    mixture.combine(state.mixture, opinions, own)
    share, total = trust.takeover(own_trust), 0.0
    for k in range(len(own)):
        own[k] = (1.0 - share) * own[k] + share * opinions[k, TRACKER] + LEAST_PROBABILITY
        total += own[k]
    for k in range(len(own)):
        own[k] /= total
    _guide(state, own, opinions, odds)
    tracker.learn(state.tracker, numbers, odds, squares, scores)


@kernel
def hear(
    state: State,
    n_classes: int,
    label: int,
    weight: float,
    number: float,
    now: float,
    opinions: Singles,
    scratch: Floats,
) -> None:
    """Take in a label. `opinions` is its row's memo, which is blank or empty if there is none."""
    header = state.header[0]
    header.n_labels += 1.0
    tracker.note_label(state.tracker, n_classes, label, header.n_labels)
    trust.note_label(state.trust[0], number)
    if label >= len(opinions) or opinions[label, BLEND] == 0.0:
        return
    header.n_judged += 1.0
    arrivals.note_label(state.arrivals, number, header.last_number - number, now, label)
    mixture.learn(state.mixture, opinions[label], min(weight, HEAVIEST_ROW), header.n_judged)
    horizon = state.arrivals.header[0].long_delay + header.n_rows / header.n_judged
    mixture.share_out(state.mixture, header.n_judged, horizon, scratch)
    is_right = _likeliest(opinions, OWN) == label, _likeliest(opinions, TRACKER) == label
    trust.note_regret(state.trust[0], 1.0 - is_right[0], 1.0 - is_right[1])
