"""Runs a real model, and notes what its experts are told, what they learn and how they vote."""

import copy
import functools
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from river_extra_drift import AdaptiveNBCD, DriftForecastingClassifier
from river_extra_drift._core.storage import allocate
from river_extra_drift._kernels.adaptive import clock, engine, horizons
from river_extra_drift._kernels.adaptive.expert import Lesson
from river_extra_drift._kernels.common import Sizes

from .streams import awkward_rows

TIMES_AHEAD = (1, 3, 20, 150, 950)  # of the probes, in turn


class Probe(NamedTuple):
    """A prediction of the next row."""

    values: np.ndarray
    moment: float
    horizon: float
    position: float  # among the bands
    votes: dict[str, np.ndarray]  # [class, vote], by expert
    probabilities: np.ndarray


class Scoring(NamedTuple):
    """A row being used to test the model as it stood after `n_rows`."""

    n_rows: int
    position: float


class Step(NamedTuple):
    """One row, with the present as it stood afterwards."""

    lesson: Lesson
    values: np.ndarray
    is_category: np.ndarray  # by column
    slot_columns: np.ndarray
    features: Any
    expected: np.ndarray
    long_run: np.ndarray
    scorings: list[Scoring]
    votes: np.ndarray  # of the present on this row, just before it was learnt
    means: Any
    pool: Any
    experts: dict[str, Any]
    probe: Probe

    def numbers(self, values=None):
        return np.where(self.is_category, np.nan, self.values if values is None else values)


def lessons_of(steps):
    """One `Lesson`, with an array in each field."""
    return Lesson(*map(np.array, zip(*(step.lesson for step in steps), strict=True)))


@functools.cache
def record(n_rows=500, n_numbers=5, has_category=True):
    # Rows with no category compile a second variant, so they go to the smaller model.
    model = DriftForecastingClassifier() if has_category else AdaptiveNBCD()
    # The model keeps no trace of a late row's moment, so a twin of its clock tells it.
    twin = allocate(clock.blueprint(Sizes(1, 1, 1)))
    rows, steps = awkward_rows(n_rows + 1, n_numbers, has_category), []
    for n, (x, label, t, weight) in enumerate(rows[:-1]):
        model.learn_one(x, label, t, weight)
        state, work, schema = model._state, model._workspace.parts[0], model._schema
        tick, header, present = clock.learn(twin, t), state.header[0], twin.now[0].present
        assert present == state.clock.now[0].present
        assert not state.delays.header[0].maturity  # or lateness would be forgiven
        lesson = Lesson(
            schema.labels[label],
            weight,
            tick.moment,
            tick.step,
            lateness=present - tick.moment,
            n_classes=len(schema.labels),
            rows=n + 1,
            total_weight=sum(row[3] for row in rows[: n + 1]),
            refreshes=header.refreshed_at == n + 1,
        )
        step = Step(
            lesson,
            work.values.copy(),
            np.array([name in schema.tables for name in schema.columns]),
            np.array(schema.slot_columns),
            state.features.copy().view(np.recarray),
            work.expected.copy(),
            work.long_run.copy(),
            _scorings(steps, lesson),
            work.votes.copy(),
            _present(state.means, model._blueprint_at(model._capacity, has_category).means),
            copy.deepcopy(state.pool),
            {e.name: _present(own, e.blueprint(Sizes(1, 1, 1))) for e, own, _ in model._experts()},
            _probe(model, rows[n + 1][0], TIMES_AHEAD[n % len(TIMES_AHEAD)]),
        )
        steps.append(step)
    return steps


def _present(state, blueprint):
    """A copy of a state, without its older snapshots."""
    parts = {}
    for name, part, block in zip(state._fields, state, blueprint, strict=True):
        axes = list(block.axes)
        has_snapshots = "snapshot" in axes
        own = part.take(horizons.PRESENT, axes.index("snapshot")) if has_snapshots else part
        parts[name] = own.copy()
    return SimpleNamespace(**parts)


def _probe(model, x, time_ahead):
    state = model._state
    t = float(state.clock.now[0].latest) + time_ahead
    answer, work = model.predict_proba_one(x, t), model._workspace.parts[0]
    horizon = clock.horizon(state.clock, t)
    owners = np.array([name.partition(".")[0] for name in model.vote_names()])
    return Probe(
        work.values.copy(),
        state.clock.now[0].present + horizon,
        horizon,
        min(horizons.position_of(horizon), state.pool.farthest[0]),
        {owner: work.votes[:, owners == owner] for owner in dict.fromkeys(owners.tolist())},
        np.array([answer[label] for label in model._schema.labels]),
    )


def _scorings(earlier, lesson):
    """The older snapshot that the engine tests on a row, and then the present."""
    n_rows, found = len(earlier), []
    if not earlier:
        return [Scoring(0, 0.0)]
    older = horizons.snapshot_to_score(n_rows)
    renewals = [n for n in range(1, n_rows + 1) if horizons.snapshot_to_renew(n) == older]
    candidates = [(renewals[-1], False)] if older != horizons.PRESENT else []
    for n, is_present in [*candidates, (n_rows, True)]:
        then = earlier[n - 1].lesson
        ahead = lesson.moment - (then.moment + then.lateness)
        position = min(horizons.position_of(ahead), horizons.count_bands(n_rows) - 1)
        is_fair = ahead >= -engine.HINDSIGHT if is_present else position > 0
        if is_fair and lesson.label < then.n_classes:
            found.append(Scoring(n, position))
    return found
