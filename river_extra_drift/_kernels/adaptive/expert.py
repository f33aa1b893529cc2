"""What an expert is. `docs/developing.md` shows how to add one.

Its kernels have these signatures. `state` and `work` are the expert's own named tuples.

- `vote(state, work, shared, poll, votes)` writes `votes[class, vote]`, which start at 0. It changes
  nothing but `work`.
- `learn(state, work, shared, lesson)` learns the row on which the present has just voted, so `work`
  is as `vote` left it.
- `observe(state, work, shared, poll)`, if it has one, meets a row with no label.

The engine keeps the snapshots of an array whose first axis is `snapshot`, or whose first two are
`slot` and `snapshot`. A vote reads the latter at `[category.slot, category.version]`.

A blank state must be valid at any time, as must the blank part that a new class or feature adds.
"""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from ..arrays import Floats, Records, Singles
from ..common import Index, Sizes
from ..jit import kernel
from .delays import Delays
from .history import History
from .means import Means


class Vote(NamedTuple):
    name: str  # under which files hold its weight
    heading: str  # under which `debug_one` adds it up
    share: float  # its first weight, as a share of the say that a model gives one expert
    variance: float = 0.06  # of that weight: a vote of a few units may be off by a quarter
    steady: float = 0.0  # a further first weight, and its whole weight while nothing can be judged


@dataclasses.dataclass(frozen=True, eq=False)
class Expert:
    name: str  # under which files hold its state
    votes: tuple[Vote, ...]
    blueprint: Callable[[Sizes], Any]  # of its state
    workspace: Callable[[Sizes], Any]  # of its working memory, which is never saved
    vote: Callable[..., None]
    learn: Callable[..., None]
    observe: Callable[..., None] | None = None
    reads_history: bool = False  # the model's history is then long, and has the rows' readings
    # For explanations, from (state, work) after a vote: the label and values of a similar row.
    example: Callable[[Any, Any], tuple[int, Any] | None] | None = None
    # For reports, from (state, column, slots, class): those categories' shares and speeds.
    category_trend: Callable[..., tuple[Floats, Floats]] | None = None


class Shared(NamedTuple):
    """What every expert may read, and none may change."""

    index: Index  # type: ignore[assignment]
    features: Records  # each one's centre and spread, on the scale of `values`
    means: Means
    history: History  # while learning, its newest row is this one
    delays: Delays
    time: float
    values: Floats  # the row: scaled numbers, categories' slots, and NaN for gaps
    numbers: Floats  # the same, with NaN for the categories too
    readings: Singles
    categories: Records  # the row's own: each one's `column`, `slot` and `version`
    keys: Floats  # of a sparse row: each one's code, and then its value
    # Only while learning: the class's means before this row, or NaN where it had none.
    expected: Floats
    long_run: Floats


class Poll(NamedTuple):
    """Whom a vote is asked of, and for when. Moments and horizons are in rows."""

    snapshot: int
    band: int
    moment: float
    latest: float  # the moment of the snapshot's newest row


class Lesson(NamedTuple):
    label: int
    weight: float
    moment: float
    step: float  # how far this row took the present on: 1 where rows come in order
    lateness: float  # how far it is behind the present: 0 where rows come in order
    n_classes: int
    rows: float  # learnt so far, with this one
    total_weight: float
    refreshes: bool  # whether dear estimates are due to be brought up to date


@kernel
def soften(votes: Floats, vote: int, limit: float) -> None:
    """Make the best class's score 0, and bend the others' so that none is below `-limit`."""
    top = votes[0, vote]
    for k in range(len(votes)):
        top = max(top, votes[k, vote])
    for k in range(len(votes)):
        gap = top - votes[k, vote]
        votes[k, vote] = -limit * gap / (limit + gap) if gap < math.inf else -limit
