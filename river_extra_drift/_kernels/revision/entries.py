"""The ways into the second stage from Python: one row, or a table of events."""

from typing import Any

import numpy as np

from ..arrays import Floats, Integers, Records, Singles, record
from ..entries import LEARN, PREDICT, compiled_when_called
from ..jit import view
from . import stage
from .stage import State

# What `Live` says of a table's row. It is revised only if it is due, and then only once.
TICKET = record("number asked_at heard_at is_due")


def revise_row(
    state: State,
    own: Floats,
    votes: Floats,
    weights: Floats,
    numbers: Floats,
    rivals: Floats,
    rank: Integers,
    scratch: Floats,
    memo: Any,
    output: Any,
    number: float,
    now: float,
) -> None:
    """Leave the probabilities in `output`, in the sorted order of their classes."""
    opinions = view((len(own), len(state.mixture)), np.float32, memo)
    by_class = view((len(own), len(weights)), np.float64, votes)
    stage.answer(state, own, by_class, weights, numbers, rivals, number, now, opinions, scratch)
    out = view((len(own),), np.float64, output)
    for k in range(len(own)):
        out[rank[k]] = own[k]


def hear_row(
    state: State,
    scratch: Floats,
    memo: bytes,
    n_classes: int,
    label: int,
    weight: float,
    number: float,
    now: float,
) -> None:
    n_opinions = len(state.mixture)
    opinions = view((len(memo) // (4 * n_opinions), n_opinions), np.float32, memo)
    stage.hear(state, n_classes, label, weight, number, now, opinions, scratch)


def replay(
    state: State,
    notes: Floats,
    n_classes: int,
    n_votes: int,
    rivals: Floats,
    kinds: Integers,
    rows: Integers,
    labels: Integers,
    weights: Floats,
    rank: Integers,
    out: Floats,
    places: Integers,
    tickets: Records,
    memos: Singles,
    scratch: Floats,
) -> None:
    """Go over events that the model has just played. `notes` and `memos` are flat.

    Row i has the ticket and the memo at `places[i]`.
    """
    width, n_opinions = len(notes) // len(kinds), len(state.mixture)
    memo_size, end = len(memos) // len(tickets), n_classes * (1 + n_votes)
    for event in range(len(kinds)):
        i = rows[event]
        ticket, memo = tickets[places[i]], memos[places[i] * memo_size :]
        opinions = view((n_classes, n_opinions), np.float32, memo)
        if kinds[event] == LEARN:
            label, now = labels[i], ticket.heard_at
            stage.hear(state, n_classes, label, weights[i], ticket.number, now, opinions, scratch)
        elif kinds[event] == PREDICT and ticket.is_due:
            ticket.is_due, note = 0.0, notes[event * width : (event + 1) * width]
            own, votes = note[:n_classes], view((n_classes, n_votes), np.float64, note[n_classes:])
            pool, numbers = note[end : end + n_votes], note[end + n_votes :]
            number, now = ticket.number, ticket.asked_at
            stage.answer(state, own, votes, pool, numbers, rivals, number, now, opinions, scratch)
            for k in range(n_classes):
                out[i * len(rank) + rank[k]] = own[k]


ENTRIES = compiled_when_called([revise_row, hear_row, replay], "revision", allocates=False)
