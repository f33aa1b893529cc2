"""The ways into a family's kernels from Python: one row, or a table of events.

A row holds one float a column: a value, a category's slot, or NaN. A sparse row goes on with its
keys, and ends in the number of its columns.

A family's state has an `index`
and a `timekeeper`, and its working memory has `probabilities`, and the `n_slots` that it is for.
That number may be above the slots in use, which only the index knows.
"""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .arrays import Floats, Integers, Records
from .common import CLASSES, COLUMNS, SLOTS, Sizes, working_slots
from .jit import compile_direct, inlined, kernel, view
from .slots import NO_COLUMN, admit_codes, count_uses, decode
from .timekeeping import time_to_learn, time_to_predict

# What happens to a row. To observe one is to meet it with no label.
PREDICT, LEARN, OBSERVE = range(3)
UNDECIDED = -1


@kernel
def ignore(state: Any, work: Any, row: Floats, t: float) -> None:
    """The `observe` of a family that has no use for rows with no label."""


@kernel
def take_no_notes(work: Any, notes: Floats) -> None:
    """The `take_notes` of a family that has no second stage."""


@dataclasses.dataclass(frozen=True, eq=False)
class Family:
    """The kernels of one kind of classifier."""

    name: str  # it must tell apart all families whose code differs
    workspace: Callable[[Sizes], Any]  # the blueprint of its working memory
    predict: Callable[..., int | None]  # (state, work, row, t) fills work.probabilities
    learn: Callable[..., None]  # (state, work, row, t, label, weight)
    observe: Callable[..., None] = ignore  # (state, work, row, t)
    _: dataclasses.KW_ONLY
    take_notes: Callable[..., None] = take_no_notes  # (work, notes), after a prediction
    # Whether `predict` returns the class that wins. If it returns None, the likeliest does.
    decides: bool = False


@kernel
def _place_of(winner: int | None, rank: Integers) -> int:
    if winner is None:
        return UNDECIDED
    return rank[winner]


@kernel
def _expected_slots(sizes: Integers, slots: Records | None) -> int:
    if slots is None:
        return sizes[SLOTS]
    return working_slots(len(slots), sizes[COLUMNS])


@inlined
def _unpack(state: Any, work: Any, packed: bytes) -> Floats:
    row, sizes = view((len(packed) // 8,), np.float64, packed), state.index.sizes
    n_slots = _expected_slots(sizes, state.index.slots)
    is_current = len(work.probabilities) == sizes[CLASSES] and work.n_slots == n_slots
    n_columns = row[len(row) - 1] if len(row) > sizes[COLUMNS] else len(row)
    if not (is_current and n_columns == sizes[COLUMNS]):
        raise RuntimeError("another thread is teaching this model: use a lock")
    return row


def _define(family: Family) -> tuple[Callable[..., Any], ...]:
    predict, learn, observe = family.predict, family.learn, family.observe
    take_notes = family.take_notes

    def learn_row(state: Any, work: Any, packed: bytes, t: float, label: int, w: float) -> bool:
        """Tell whether the state had the capacity for one more row. If not, nothing has changed."""
        row, keeper = _unpack(state, work, packed), state.timekeeper[0]
        if keeper.n_rows >= keeper.row_capacity:
            return False
        learn(state, work, row, time_to_learn(keeper, t), label, w)
        count_uses(state.index, state.index.columns, row, keeper.n_rows)
        return True

    def predict_row(state: Any, work: Any, packed: bytes, t: float, output: Any) -> int:
        """Leave the probabilities in `output`, in the sorted order of their classes.

        Return the winner's place in that order, or UNDECIDED.
        """
        row, out = _unpack(state, work, packed), view((len(output),), np.float64, output)
        if not len(out):
            return UNDECIDED
        winner = predict(state, work, row, time_to_predict(state.timekeeper[0], t))
        for k in range(len(out)):
            out[state.index.rank[k]] = work.probabilities[k]
        return _place_of(winner, state.index.rank)

    def observe_row(state: Any, work: Any, packed: bytes, t: float) -> None:
        row = _unpack(state, work, packed)
        observe(state, work, row, time_to_predict(state.timekeeper[0], t))

    def replay(
        state: Any,
        work: Any,
        values: Floats,
        sources: Integers,
        labels: Integers,
        weights: Floats,
        times: Floats,
        kinds: Integers,
        rows: Integers,
        rank: Integers,
        out: Any,
        decisions: Integers,
        row: Floats,
        slot_of: Floats,
        arrivals: Integers,
        most_categories: int,
        notes: Floats,
    ) -> tuple[int, int, int]:
        """Play each event on its row. Column j is `values[:, sources[j]]`.

        `out` is flat: row i's probabilities start at i times the length of `rank`. `decisions`
        takes the winners' places, and is empty unless the family decides. `notes` is flat too, with
        a part for each event, or empty.

        Categories come as codes for `slot_of`, and the codes that get a slot here are listed in
        `arrivals`. Play stops before a row whose category finds its column full. Return the number
        of events played, the number of arrivals, and that column or NO_COLUMN.
        """
        index, keeper, n_arrivals = state.index, state.timekeeper[0], 0
        n_classes, width = index.sizes[CLASSES], len(notes) // max(len(kinds), 1)
        for event in range(len(kinds)):
            i: Any = np.uint64(rows[event])  # unsigned indices need no wrapping
            for j in range(len(row)):
                if sources[j] >= 0:
                    row[j] = values[i, np.uint64(sources[j])]
            if kinds[event] == LEARN:
                n_arrivals, full = admit_codes(
                    index, index.columns, row, slot_of, arrivals, n_arrivals, most_categories
                )
                if full != NO_COLUMN:
                    return event, n_arrivals, full
            decode(index.columns, row, slot_of)
            if kinds[event] == LEARN:
                learn(state, work, row, time_to_learn(keeper, times[i]), labels[i], weights[i])
                count_uses(index, index.columns, row, keeper.n_rows)
            elif n_classes and kinds[event] == OBSERVE:
                observe(state, work, row, time_to_predict(keeper, times[i]))
            elif n_classes:
                winner = predict(state, work, row, time_to_predict(keeper, times[i]))
                for k in range(n_classes):
                    out[rows[event] * len(rank) + rank[k]] = work.probabilities[k]
                if width:
                    take_notes(work, notes[event * width :])
                if len(decisions):
                    decisions[i] = _place_of(winner, rank)
        return len(kinds), n_arrivals, NO_COLUMN

    return learn_row, predict_row, observe_row, replay


@functools.cache
def entries_for(family: Family, is_discrete: bool, allocates: bool) -> Any:
    """The entry points for one type of state, each compiled or loaded at its first call.

    None of them checks its types, so the arguments must tell apart all states whose types differ.
    """
    return compiled_when_called(_define(family), family.name, allocates)


def compiled_when_called(functions: Iterable[Callable[..., Any]], tag: str, allocates: bool) -> Any:
    """A class with each function under its name, compiled for the types of its first call."""

    # Models hold the class itself, which River's `_memory_usage` does not count as theirs.
    class Entries:
        pass

    def stand_in(function: Callable[..., Any]) -> Callable[..., Any]:
        def first_call(*arguments: Any) -> Any:
            # A time may be an integer on one call and a float on the next.
            kinds = [own.annotation for own in inspect.signature(function).parameters.values()]
            like = [float(a) if k is float else a for k, a in zip(kinds, arguments, strict=True)]
            compiled = compile_direct(function, tag, like, allocates)
            setattr(Entries, function.__name__, compiled)
            return compiled(*arguments)

        return first_call

    for function in functions:
        setattr(Entries, function.__name__, stand_in(function))
    return Entries
