"""The kernels of a self-tuning model, built from its list of experts.

To predict: scale the row, let the present's experts vote, and pool the votes at the row's horizon.
To learn: score one older snapshot and the present in the same way, which teaches the pool; teach
each expert; and renew the snapshot that is due.
"""

import functools
import hashlib
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import sample, timekeeping
from ..arrays import Floats, Records, Singles, block, record
from ..common import ANY_NUMBER_OF_ROWS, CLASSES, Index, Sizes
from ..entries import Family, ignore
from ..jit import inlined, kernel, view
from ..vectors import copy_first
from . import (
    clock,
    delays,
    fairness,
    first_rows,
    history,
    horizons,
    means,
    pauses,
    pool,
    readings,
    rounds,
    scaling,
    versions,
)
from .expert import Expert, Lesson, Poll, Shared
from .horizons import PRESENT

# Dear estimates are refreshed after an eighth more rows, and then every 96, or twice the classes.
REFRESH_SHARE, REFRESH_ROWS = 1 / 8, 96.0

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
    history: history.History
    sample: Singles
    delays: delays.Delays
    changed_at: Floats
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
    readings: Singles
    categories: Records
    expected: Floats
    long_run: Floats
    votes: Floats
    pool: pool.Work
    experts: tuple[Any, ...]


class Engine:
    """`say` is the first weight of one expert's votes together, and `says` holds exceptions.

    If `is_steady`, its steady votes make a good model by themselves.
    """

    def __init__(
        self,
        experts: Sequence[Expert],
        say: float,
        says: Mapping[Expert, float] | None = None,
        is_steady: bool = False,
    ):
        self.experts, self.say, self.says = tuple(experts), say, says or {}
        self.votes = {f"{e.name}.{vote.name}": vote for e in experts for vote in e.votes}
        steady = np.array([vote.steady for vote in self.votes.values()])
        shares = [self.says.get(e, say) * vote.share for e in experts for vote in e.votes]
        self.first_weights = steady + shares
        self.steady_weights = steady if is_steady else self.first_weights

    def blueprint(self, index: Index, capacity: Sizes) -> State:
        n_snapshots = horizons.count_snapshots(capacity.rows)
        bounds = {"rows": capacity.rows + 1, "n_classes": capacity.classes + 1}
        return State(
            index,
            timekeeper=timekeeping.blueprint(),
            first_rows=first_rows.blueprint(capacity),
            header=block(HEADER),
            snapshots=block(SNAPSHOT, snapshot=n_snapshots, bounds=bounds),
            clock=clock.blueprint(capacity),
            history=history.blueprint(capacity, any(e.reads_history for e in self.experts)),
            sample=sample.blueprint(capacity),
            delays=delays.blueprint(capacity),
            changed_at=versions.blueprint(capacity),
            pauses=pauses.blueprint(capacity),
            features=scaling.blueprint(capacity),
            means=means.blueprint(capacity),
            pool=pool.blueprint(capacity, len(self.votes)),
            experts=tuple(expert.blueprint(capacity) for expert in self.experts),
        )

    def workspace(self, sizes: Sizes) -> Work:
        sizes = sizes._replace(rows=ANY_NUMBER_OF_ROWS)
        return Work(
            sizes.slots,
            probabilities=block(label=sizes.classes),
            values=block(column=sizes.columns),
            numbers=block(column=sizes.columns),
            readings=block(np.float32, reading=readings.N_CALENDAR + sizes.columns),
            categories=versions.workspace(sizes),
            expected=block(column=sizes.columns),
            long_run=block(column=sizes.columns),
            votes=block(label=sizes.classes, vote=len(self.votes)),
            pool=pool.workspace(len(self.votes)),
            experts=tuple(expert.workspace(sizes) for expert in self.experts),
        )

    def start(self, state: State) -> None:
        """Give a new model's votes their first weights."""
        state.pool.weights[0] = self.first_weights
        np.fill_diagonal(state.pool.covariance[0], [vote.variance for vote in self.votes.values()])

    @functools.cached_property
    def family(self) -> Family:
        # An expert may come from outside the package, whose sources the cache already watches.
        modules = [inspect.getmodule(expert.vote) for expert in self.experts]
        outside = [inspect.getsource(m) for m in modules if m and __package__ not in m.__name__]
        name = hashlib.sha256(
            repr([self.votes, *self.first_weights, *self.steady_weights, outside]).encode()
        ).hexdigest()[:8]
        return Family(f"adaptive_{name}", self.workspace, *_define(self), take_notes=_take_notes)


@kernel
def _take_notes(work: Work, notes: Floats) -> None:
    """What `revision.stage` reads of a prediction, end to end."""
    votes, n = view((work.votes.size,), np.float64, work.votes), 0
    for part in (work.probabilities, votes, work.pool.weights, work.numbers):
        for value in part:
            notes[n], n = value, n + 1


@inlined
def _read(state: State, work: Work, row: Floats, t: float, learns: bool) -> Shared:
    scaling.read_row(state.features, state.index, row, work.values, work.numbers, learns)
    readings.read(state.timekeeper[0], t, work.values, work.readings)
    n_categories = versions.list_categories(state.index.columns, work.values, work.categories)
    return Shared(
        state.index,
        state.features,
        state.means,
        state.history,
        state.delays,
        t,
        work.values,
        work.numbers,
        work.readings,
        work.categories[:n_categories],
        row[len(work.values) : len(row) - 1],
        work.expected,
        work.long_run,
    )


@kernel
def _place(snapshots: Records, snapshot: int, moment: float, farthest: int) -> tuple[Poll, float]:
    """The poll of a snapshot for a row at this moment, and its position among the bands."""
    latest = snapshots[snapshot].latest
    position = min(horizons.position_of(moment - latest), farthest)
    return Poll(snapshot, int(position + 0.5), moment, latest), position


@inlined
def _plan_lesson(
    state: State, moment: float, step: float, late: float, label: int, weight: float, n_columns: int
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
        moment=moment,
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


def _define(engine: Engine) -> tuple[Callable[..., None], ...]:
    """The model's `predict`, `learn` and `observe`."""
    n_votes = len(engine.votes)
    first_weights, steady_weights = engine.first_weights, engine.steady_weights
    variances = np.array([vote.variance for vote in engine.votes.values()])
    all_vote, all_learn, all_observe, all_copy, all_preserve = rounds.around(engine.experts)

    @inlined
    def ask(state: State, work: Work, shared: Shared, poll: Poll) -> Floats:
        # A constant width lets the compiler unroll the pool's loops.
        votes = view(
            (max(state.snapshots[poll.snapshot].n_classes, 1), n_votes), np.float64, work.votes
        )
        for k in range(len(votes)):
            for vote in range(n_votes):
                votes[k, vote] = 0.0
        versions.choose(state.changed_at, state.snapshots, poll.snapshot, shared.categories)
        all_vote(state, work, shared, poll, votes)
        pool.combine(work.pool, votes, work.probabilities)
        return votes

    @inlined
    def look_ahead(state: State, t: float) -> Poll:
        moment = state.clock.now[0].present + clock.horizon(state.clock, t)
        return _place(state.snapshots, PRESENT, moment, state.pool.farthest[0])[0]

    @inlined
    def predict(state: State, work: Work, row: Floats, t: float) -> None:
        poll, maturity = look_ahead(state, t), state.delays.header[0].maturity
        position = horizons.position_of(max(poll.moment - poll.latest, fairness.NEAREST * maturity))
        pool.weigh(state.pool, work.pool, min(position, state.pool.farthest[0]))
        if maturity:
            trust = fairness.trust(state.snapshots[PRESENT].rows, maturity)
            pool.hold_back(work.pool, steady_weights, trust)
        ask(state, work, _read(state, work, row, t, False), poll)

    @inlined
    def observe(state: State, work: Work, row: Floats, t: float) -> None:
        all_observe(state, work, _read(state, work, row, t, False), look_ahead(state, t), None)

    @inlined
    def learn(state: State, work: Work, row: Floats, t: float, label: int, weight: float) -> None:
        n_rows, cells = state.snapshots[PRESENT].rows, row[: len(work.values)]
        first_rows.note(state.first_rows, n_rows, state.timekeeper[0], cells, t, label, weight)
        shared, tick = _read(state, work, row, t, True), clock.learn(state.clock, t)
        _watch_pauses(state, tick, label, work.numbers)
        now, maturity = state.clock.now[0], state.delays.header[0].maturity
        late = max(now.present - tick.moment - fairness.FORGIVEN * maturity, 0.0)
        step = 1.0 if maturity else tick.step
        # The present goes last, as the experts learn from what its poll leaves in their memory.
        older = fairness.snapshot_to_score(state.snapshots, tick.moment, maturity)
        farthest = horizons.count_bands(n_rows) - 1
        for turn in range(min(older, 1), -1, -1):
            snapshot = turn * older
            poll, position = _place(state.snapshots, snapshot, tick.moment, farthest)
            is_ahead = position > 0.0 if turn else now.present - tick.moment <= HINDSIGHT
            is_scored = is_ahead and label < max(state.snapshots[snapshot].n_classes, 1)
            if turn and not is_scored:
                continue
            pool.start_bands(state.pool, position, variances)
            pool.weigh(state.pool, work.pool, position)
            votes, found = ask(state, work, shared, poll), work.probabilities
            if is_scored:
                band, moment = poll.band, tick.moment
                means.score(
                    state.means, state.features, snapshot, band, label, moment, work.numbers
                )
                share = pool.sample(found[label], weight, n_rows)
                if share and fairness.is_fair(state.snapshots, snapshot, moment, maturity):
                    pool.learn(
                        state.pool, work.pool, position, votes, found, label, share, variances
                    )

        lesson = _plan_lesson(state, tick.moment, step, late, label, weight, len(cells))
        n_classes, moment, expected = lesson.n_classes, tick.moment, work.expected
        means.recall(state.means, label, moment, expected, work.long_run)
        means.learn(
            state.means, state.features, label, n_classes, moment, work.numbers, expected, weight
        )
        if lesson.refreshes:
            means.fill_gaps(state.means, state.features, n_classes, len(cells))
        history.add(state.history, work.readings, t, now.latest, label, weight)
        n_kept = history.count_rows(state.history)
        is_rare = sample.is_rare(state.history.members[label], n_kept, state.index)
        sample.keep(state.sample, state.timekeeper[0].n_rows, cells, label, is_rare)
        delays.learn(state.delays, state.history, n_classes)
        if lesson.refreshes and lesson.rows < fairness.BIASED * maturity:
            pool.restart(state.pool, first_weights, variances)
        all_preserve(state, work, shared, None, None)
        versions.note_change(state.changed_at, lesson.rows, shared.categories)
        all_learn(state, work, shared, lesson, None)

        snapshot = horizons.snapshot_to_renew(n_rows + 1)
        if snapshot != PRESENT:
            state.snapshots[snapshot] = state.snapshots[PRESENT]
            copy_first(state.means.levels, snapshot)
            copy_first(state.means.slopes, snapshot)
            copy_first(state.means.moments, snapshot)
            all_copy(state, work, None, snapshot, None)

    return predict, learn, observe if any(e.observe for e in engine.experts) else ignore
