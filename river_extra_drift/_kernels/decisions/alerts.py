"""Flags the rows whose score is among the highest of the recent ones, at a steady rate.

A row is flagged if its rank among the recent scores is within the rate. That alone would flag
nothing after the scores fall, and everything while they rise. So each row earns `rate` in credit,
and each alert spends 1. Credit shortens the look back, so that old high scores stop counting, and
debt lowers the rate. At either end of the `slack` the outcome is forced, so over any run of rows
the number of alerts differs from what the rate gives by less than 2 slack + 1.
"""

import math
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Integers, Record, Records, record
from ..entries import UNDECIDED
from ..jit import kernel, view
from . import draw

WINDOW_ALERTS = 10  # more would steady the threshold, and make it slower to follow drift
LEAST_WINDOW, MOST_WINDOW = 1000, 200_000  # rows
# The slack is the alerts of so many rows, which keeps each 3,000 rows within a fifth of the rate.
SLACK_ROWS = 300
LEAST_SLACK = 3.0  # alerts; with less, when a row comes would matter more than its score
SMALLEST_FLOAT = 5e-324

HEADER = record(
    "rate slack credit",
    "window n_rows"
    " flagged"  # the place of the label to flag, or UNDECIDED while the model has not named it
    " usual",  # the place of the other label that was last the likeliest, or UNDECIDED
)


class State(NamedTuple):
    header: Records
    scores: Floats  # a ring of the last `window`; it may be shorter until that many have come


def blank(rate: float) -> State:
    header = np.zeros(1, HEADER)
    header["rate"], header["slack"] = rate, max(rate * SLACK_ROWS, LEAST_SLACK)
    header["window"] = min(max(WINDOW_ALERTS / rate, LEAST_WINDOW), MOST_WINDOW)
    header["flagged"] = header["usual"] = UNDECIDED
    return State(header, np.zeros(0))


@kernel
def _is_among_highest(header: Record, scores: Floats, score: float) -> bool:
    leeway = header.credit / header.slack
    if leeway >= 1.0:
        return True
    if leeway > 0.0:
        rate, look_back = header.rate / (1.0 - leeway), int(header.window * (1.0 - leeway))
    else:
        rate, look_back = header.rate * (1.0 + leeway), header.window
    look_back = min(look_back, header.n_rows)
    # The row takes a drawn place among its equals, itself included.
    tie = draw(header.n_rows)
    room = rate * (look_back + 1) - tie
    position = header.n_rows % header.window
    for _ in range(look_back):
        if room <= 0.0:  # most rows end here, after a small part of the window
            break
        position = (position if position else header.window) - 1
        room -= (scores[position] > score) + tie * (scores[position] == score)
    return room > 0.0


@kernel
def _decide(state: State, probabilities: Floats) -> int:
    """The place of the label to predict. Changes the state."""
    header = state.header[0]
    own, rival = 0.0, 0.0
    for k in range(len(probabilities)):
        if k == header.flagged:
            own = probabilities[k]
        elif probabilities[k] > rival:
            header.usual, rival = k, probabilities[k]
    if not (own > 0.0 or rival > 0.0):
        return UNDECIDED
    if not (own > 0.0 or header.n_rows):  # the model may not have met the label yet
        return header.usual
    # Probabilities that have rounded to 1 are still told apart by what the others were given.
    score = 1.0 - math.log(rival + SMALLEST_FLOAT) if own >= 1.0 else own if own > 0.0 else 0.0
    is_flagged = _is_among_highest(header, state.scores, score)
    state.scores[header.n_rows % header.window] = score
    header.n_rows += 1
    header.credit += header.rate - is_flagged
    return header.flagged if is_flagged else header.usual


def decide_row(state: State, packed: bytes) -> int:
    return _decide(state, view((len(packed) // 8,), np.float64, packed))


def decide_rows(state: State, probabilities: Floats, rows: Integers, decisions: Integers) -> None:
    for i in rows:
        decisions[i] = _decide(state, probabilities[i])
