"""The kernels of a self-tuning model, built from its list of experts.

To predict: scale the row, let the present's experts vote, and pool the votes at the row's horizon.
To learn: score one older snapshot and the present in the same way, which teaches the pool; teach
each expert; and renew the snapshot that is due.
"""

import functools
import hashlib
import inspect
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import timekeeping
from ..arrays import Floats, Records, block, record
from ..common import ANY_NUMBER_OF_ROWS, CLASSES, Index, Sizes
from ..entries import Family, ignore
from ..jit import inlined, kernel, view
from ..vectors import copy_first
from . import clock, first_rows, horizons, lateness, means, pauses, pool, scaling
from .expert import Expert, Lesson, Poll, Shared
from .horizons import PRESENT

# Dear estimates are refreshed after an eighth more rows, and then every 32, or twice the classes.
REFRESH_SHARE, REFRESH_ROWS = 1 / 8, 32.0

# The present is not scored on a row that is further behind it than this: it knows what came after.
HINDSIGHT = 32.0

SNAPSHOT = record("latest", "rows n_classes")  # the moment of its newest row
HEADER = record("total_weight refreshed_at refreshed_size")


class State(NamedTuple):
    index: Index  # type: ignore[assignment]
    timekeeper: Records
    first_rows: Floats
    header: Records
    snapshots: Records
    clock: clock.Clock
    lateness: lateness.Lateness
    pauses: pauses.Pauses
    features: Records
    means: means.Means
    pool: pool.Pool
    experts: tuple[Any, ...]


class Work(NamedTuple):
    n_slots: int
    probabilities: Floats
    values: Floats
    numbers: Floats
    expected: Floats
    long_run: Floats
    votes: Floats
    pool: pool.Work
    experts: tuple[Any, ...]


class Engine:
    """`say` is the first weight of one expert's votes together."""

    def __init__(self, experts: Sequence[Expert], say: float):
        self.experts, self.say = tuple(experts), say
        self.votes = {f"{e.name}.{vote.name}": vote for e in experts for vote in e.votes}

    def blueprint(self, index: Index, capacity: Sizes) -> State:
        is_discrete, n_snapshots = (
            index.columns is not None,
            horizons.count_snapshots(capacity.rows),
        )
        bounds = {"rows": capacity.rows + 1, "n_classes": capacity.classes + 1}
        return State(
            index,
            timekeeper=timekeeping.blueprint(),
            first_rows=first_rows.blueprint(capacity),
            header=block(HEADER),
            snapshots=block(SNAPSHOT, snapshot=n_snapshots, bounds=bounds),
            clock=clock.blueprint(capacity),
            lateness=lateness.blueprint(capacity),
            pauses=pauses.blueprint(capacity),
            features=scaling.blueprint(capacity),
            means=means.blueprint(capacity),
            pool=pool.blueprint(capacity, len(self.votes)),
            experts=tuple(
                e.blueprint(capacity) if is_discrete or not e.needs_categories else None
                for e in self.experts
            ),
        )

    def workspace(self, sizes: Sizes) -> Work:
        sizes = sizes._replace(rows=ANY_NUMBER_OF_ROWS)
        return Work(
            sizes.slots,
            probabilities=block(label=sizes.classes),
            values=block(column=sizes.columns),
            numbers=block(column=sizes.columns),
            expected=block(column=sizes.columns),
            long_run=block(column=sizes.columns),
            votes=block(label=sizes.classes, vote=len(self.votes)),
            pool=pool.workspace(len(self.votes)),
            experts=tuple(expert.workspace(sizes) for expert in self.experts),
        )

    def start(self, state: State) -> None:
        """Give a new model's votes their first weights."""
        state.pool.weights[0] = [self.say * vote.share for vote in self.votes.values()]
        np.fill_diagonal(state.pool.covariance[0], [vote.variance for vote in self.votes.values()])

    @functools.cache  # noqa: B019 (an engine lives as long as its class)
    def family(self, is_discrete: bool) -> Family:
        # An expert may come from outside the package, whose sources the cache already watches.
        modules = [inspect.getmodule(expert.vote) for expert in self.experts]
        outside = [inspect.getsource(m) for m in modules if m and __package__ not in m.__name__]
        name = hashlib.sha256(repr([self.votes, outside]).encode()).hexdigest()[:8]
        return Family(f"adaptive_{name}", self.workspace, *_define(self, is_discrete))


def _in_turn(steps: Sequence[Callable[..., None]]) -> Callable[..., None]:
    """One function that takes each step. Compiled code cannot loop over unlike experts."""

    def no_step(state: State, work: Work, shared: Any, context: Any, votes: Any) -> None:
        pass

    def after(earlier: Callable[..., None], step: Callable[..., None]) -> Callable[..., None]:
        @inlined
        def both(state: State, work: Work, shared: Any, context: Any, votes: Any) -> None:
            earlier(state, work, shared, context, votes)
            step(state, work, shared, context, votes)

        return both

    return functools.reduce(after, steps) if steps else inlined(no_step)


def _vote_step(function: Callable[..., None], place: int, start: int, end: int) -> Any:
    @inlined
    def step(state: State, work: Work, shared: Shared, poll: Poll, votes: Floats) -> None:
        function(state.experts[place], work.experts[place], shared, poll, votes[:, start:end])

    return step


def _row_step(function: Callable[..., None], place: int) -> Any:
    @inlined
    def step(state: State, work: Work, shared: Shared, context: Any, votes: None) -> None:
        function(state.experts[place], work.experts[place], shared, context)

    return step


def _copy_step(place: int, field: int) -> Any:
    @inlined
    def step(state: State, work: Work, shared: None, snapshot: int, votes: None) -> None:
        copy_first(state.experts[place][field], snapshot)

    return step


@inlined
def _read(state: State, work: Work, row: Floats, learns: bool) -> Shared:
    scaling.read_row(state.features, state.index, row, work.values, work.numbers, learns)
    index, features = state.index, state.features
    return Shared(
        index, features, state.means, work.values, work.numbers, work.expected, work.long_run
    )


@kernel
def _place(snapshots: Records, snapshot: int, moment: float, farthest: int) -> tuple[Poll, float]:
    """The poll of a snapshot for a row at this moment, and its position among the bands."""
    latest = snapshots[snapshot].latest
    position = min(horizons.position_of(moment - latest), farthest)
    return Poll(snapshot, int(position + 0.5), moment, latest), position


@inlined
def _plan_lesson(
    state: State, step: float, late: float, label: int, weight: float, n_columns: int
) -> Lesson:
    header, present = state.header[0], state.snapshots[PRESENT]
    present.rows, present.n_classes = present.rows + 1, state.index.sizes[CLASSES]
    present.latest = state.clock.now[0].present
    header.total_weight += weight
    rows, size = float(present.rows), present.n_classes + n_columns
    wait = min(REFRESH_SHARE * rows, max(REFRESH_ROWS, 2.0 * present.n_classes))
    refreshes = rows - header.refreshed_at >= wait or header.refreshed_size != size
    if refreshes:
        header.refreshed_at, header.refreshed_size = rows, size
    return Lesson(
        label,
        weight,
        moment=present.latest - late,
        step=step,
        lateness=late,
        n_classes=present.n_classes,
        rows=rows,
        total_weight=header.total_weight,
        refreshes=refreshes,
    )


@inlined
def _watch_pauses(state: State, tick: clock.Tick, label: int, numbers: Floats) -> None:
    if tick.pause and clock.is_orderly(state.clock):  # the test needs the first rows after it
        present, resumed = state.snapshots[PRESENT], state.clock.now[0].present - tick.step
        pauses.begin(
            state.pauses, state.means, present.n_classes, present.latest, resumed, tick.pause
        )
    if state.pauses.header[0].rows_left > 0.0:
        runs_on = pauses.test(state.pauses, state.means, label, tick.moment, numbers)
        if state.pauses.header[0].rows_left <= 0.0:
            state.clock.now[0].runs_on = runs_on


def _define(engine: Engine, is_discrete: bool) -> tuple[Callable[..., None], ...]:
    """The model's `predict`, `learn` and `observe`."""
    starts = [0, *itertools.accumulate(len(expert.votes) for expert in engine.experts)]
    n_votes, variances = starts[-1], np.array([vote.variance for vote in engine.votes.values()])
    awake = {p: e for p, e in enumerate(engine.experts) if is_discrete or not e.needs_categories}
    all_vote = _in_turn([_vote_step(e.vote, p, starts[p], starts[p + 1]) for p, e in awake.items()])
    all_learn = _in_turn([_row_step(e.learn, p) for p, e in awake.items()])
    observers = [_row_step(e.observe, p) for p, e in awake.items() if e.observe]
    all_observe = _in_turn(observers)
    all_copy = _in_turn(
        [
            _copy_step(p, field)
            for p, expert in awake.items()
            for field, part in enumerate(expert.blueprint(Sizes(1, 1, 1)))
            if next(iter(part.axes), None) == "snapshot"
        ]
    )

    @inlined
    def ask(state: State, work: Work, shared: Shared, poll: Poll, position: float) -> Floats:
        # A constant width lets the compiler unroll the pool's loops.
        votes = view(
            (max(state.snapshots[poll.snapshot].n_classes, 1), n_votes), np.float64, work.votes
        )
        for k in range(len(votes)):
            for vote in range(n_votes):
                votes[k, vote] = 0.0
        all_vote(state, work, shared, poll, votes)
        pool.combine(state.pool, work.pool, position, votes, work.probabilities)
        return votes

    @inlined
    def look_ahead(state: State, t: float) -> tuple[Poll, float]:
        moment = state.clock.now[0].present + clock.horizon(state.clock, t)
        return _place(state.snapshots, PRESENT, moment, state.pool.farthest[0])

    @inlined
    def predict(state: State, work: Work, row: Floats, t: float) -> None:
        poll, position = look_ahead(state, t)
        ask(state, work, _read(state, work, row, False), poll, position)

    @inlined
    def observe(state: State, work: Work, row: Floats, t: float) -> None:
        all_observe(state, work, _read(state, work, row, False), look_ahead(state, t)[0], None)

    @inlined
    def learn(state: State, work: Work, row: Floats, t: float, label: int, weight: float) -> None:
        n_rows = state.snapshots[PRESENT].rows
        first_rows.note(state.first_rows, n_rows, state.timekeeper[0], row, t, label, weight)
        shared, tick = _read(state, work, row, True), clock.learn(state.clock, t)
        _watch_pauses(state, tick, label, work.numbers)
        behind = state.clock.now[0].present - tick.moment
        step, late = lateness.judge(state.lateness, n_rows, label, tick.step, behind)
        # The present goes last, as the experts learn from what its poll leaves in their memory.
        older, farthest = horizons.snapshot_to_score(n_rows), horizons.count_bands(n_rows) - 1
        for turn in range(min(older, 1), -1, -1):
            snapshot = turn * older
            poll, position = _place(state.snapshots, snapshot, tick.moment, farthest)
            is_ahead = position > 0.0 if turn else late <= HINDSIGHT
            is_scored = is_ahead and label < max(state.snapshots[snapshot].n_classes, 1)
            if turn and not is_scored:
                continue
            pool.start_bands(state.pool, position, variances)
            votes = ask(state, work, shared, poll, position)
            if is_scored:
                band, moment = poll.band, tick.moment
                means.score(
                    state.means, state.features, snapshot, band, label, moment, work.numbers
                )
                found = work.probabilities
                pool.learn(state.pool, work.pool, position, votes, found, label, weight, variances)

        lesson = _plan_lesson(state, step, late, label, weight, len(row))
        n_classes, moment, expected = lesson.n_classes, tick.moment, work.expected
        means.recall(state.means, label, moment, expected, work.long_run)
        means.learn(
            state.means, state.features, label, n_classes, moment, work.numbers, expected, weight
        )
        if lesson.refreshes:
            means.fill_gaps(state.means, state.features, n_classes, len(row))
        all_learn(state, work, shared, lesson, None)

        snapshot = horizons.snapshot_to_renew(n_rows + 1)
        if snapshot != PRESENT:
            state.snapshots[snapshot] = state.snapshots[PRESENT]
            copy_first(state.means.levels, snapshot)
            copy_first(state.means.slopes, snapshot)
            copy_first(state.means.moments, snapshot)
            all_copy(state, work, None, snapshot, None)

    return predict, learn, observe if observers else ignore
