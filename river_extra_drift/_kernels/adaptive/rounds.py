"""Functions that go round a model's experts. Compiled code cannot loop over unlike states.

Each takes the engine's state and working memory, the shared row, a context, and the votes.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..arrays import Floats
from ..common import Sizes
from ..jit import inlined
from ..vectors import copy_first
from . import versions
from .expert import Expert, Poll, Shared

Step = Callable[..., None]


class Rounds(NamedTuple):
    vote: Step  # its context is the poll
    learn: Step  # the lesson
    observe: Step  # the poll
    copy: Step  # the snapshot to renew
    preserve: Step  # none; it keeps the snapshots of the row's categories


def around(experts: Sequence[Expert]) -> Rounds:
    starts = [0, *itertools.accumulate(len(expert.votes) for expert in experts)]
    axes = {
        (place, field): tuple(part.axes)
        for place, expert in enumerate(experts)
        for field, part in enumerate(expert.blueprint(Sizes(1, 1, 1)))
    }
    return Rounds(
        _in_turn([_vote_step(e.vote, p, starts[p], starts[p + 1]) for p, e in enumerate(experts)]),
        _in_turn([_row_step(e.learn, p) for p, e in enumerate(experts)]),
        _in_turn([_row_step(e.observe, p) for p, e in enumerate(experts) if e.observe]),
        _in_turn([_copy_step(*at) for at, own in axes.items() if own[:1] == ("snapshot",)]),
        _in_turn(
            [_preserve_step(*at) for at, own in axes.items() if own[:2] == ("slot", "snapshot")]
        ),
    )


def _in_turn(steps: Sequence[Step]) -> Step:
    def no_step(state: Any, work: Any, shared: Any, context: Any, votes: Any) -> None:
        pass

    def after(earlier: Step, step: Step) -> Step:
        @inlined
        def both(state: Any, work: Any, shared: Any, context: Any, votes: Any) -> None:
            earlier(state, work, shared, context, votes)
            step(state, work, shared, context, votes)

        return both

    return functools.reduce(after, steps) if steps else inlined(no_step)


def _vote_step(function: Step, place: int, start: int, end: int) -> Step:
    @inlined
    def step(state: Any, work: Any, shared: Shared, poll: Poll, votes: Floats) -> None:
        function(state.experts[place], work.experts[place], shared, poll, votes[:, start:end])

    return step


def _row_step(function: Step, place: int) -> Step:
    @inlined
    def step(state: Any, work: Any, shared: Shared, context: Any, votes: None) -> None:
        function(state.experts[place], work.experts[place], shared, context)

    return step


def _copy_step(place: int, field: int) -> Step:
    @inlined
    def step(state: Any, work: Any, shared: None, snapshot: int, votes: None) -> None:
        copy_first(state.experts[place][field], snapshot)

    return step


def _preserve_step(place: int, field: int) -> Step:
    @inlined
    def step(state: Any, work: Any, shared: Shared, context: None, votes: None) -> None:
        array = state.experts[place][field]
        versions.preserve(array, state.changed_at, state.snapshots, shared.categories)

    return step
