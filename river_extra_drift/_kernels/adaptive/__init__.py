"""The self-tuning classifiers' two kernels: experts vote, and a pool weighs them by horizon.

An expert that a model lacks is None in its state, and is then not compiled.
"""

from typing import NamedTuple

import numpy as np

from ..common import Array, Block, Index, Sizes, count_categories, record
from ..jit import entry_point, glue, view
from ..vectors import copy_first
from . import categories, ferns, gaussians, ladder, linear, means, priors, prototypes, scales, votes
from .ferns import N_FERNS
from .gaussians import WIDTH
from .ladder import PRESENT, RUNGS
from .prototypes import HANDS, N_STORES
from .votes import N_VOTES

RUNG = record("front", "rows n_classes")
HEADER = record("total_weight factorised_at factorised_sizes")


class State(NamedTuple):
    index: Index  # type: ignore[assignment]
    header: Array
    rungs: Array
    clock: Array
    features: Array
    pool: votes.Pool
    priors: priors.Priors
    means: means.Means
    gaussians: gaussians.Gaussians | None
    categories: categories.Categories | None
    prototypes: prototypes.Prototypes | None
    linear: linear.Linear | None
    ferns: ferns.Ferns | None


def blueprint(index: Index, room: Sizes, has_bayes: bool, has_lvq: bool) -> State:
    has_both = has_bayes and has_lvq
    return State(
        index,
        header=Block((1,), HEADER),
        rungs=Block((RUNGS,), RUNG, bounds={"rows": 2**53, "n_classes": room.classes + 1}),
        clock=Block((1,), scales.CLOCK),
        features=Block((room.columns,), scales.FEATURE),
        pool=votes.blueprint(),
        priors=priors.blueprint(room),
        means=means.blueprint(room),
        gaussians=gaussians.blueprint(room) if has_bayes else None,
        categories=categories.blueprint(room) if has_bayes and index.columns is not None else None,
        prototypes=prototypes.blueprint(room) if has_lvq else None,
        linear=linear.blueprint(room) if has_both else None,
        ferns=ferns.blueprint(room) if has_both else None,
    )


class Work(NamedTuple):
    """Views of one call's scratch space."""

    by_class: Array  # the pooled probabilities, and two lines for the experts
    votes: Array  # class x vote
    by_vote: Array  # the pool's weights, and two lines for learning them
    by_column: Array  # the row, the row without its categories, and three spare lines
    inputs: Array
    singles: Array  # spare single-precision floats
    nearest: Array
    reached: Array
    distances: Array  # one for each prototype, and as many sort keys


def work_size(sizes: Sizes) -> int:
    """An upper limit on what `_carve` takes."""
    by_size = (4 + N_VOTES) * (sizes.classes + 3) + 6 * sizes.columns + sizes.slots + 1
    # The prototypes follow the room for classes, which is under twice their number.
    return by_size + WIDTH + N_STORES * HANDS + N_FERNS + prototypes.count(2 * sizes.classes)


@glue
def _carve(state: State, work: Array) -> Work:
    n_classes, n_columns, n_slots, n_work = state.index.sizes
    a = 3 * n_classes
    b = a + n_classes * N_VOTES
    c = b + 3 * N_VOTES
    d = c + 5 * n_columns
    e = d + n_slots + 1
    f = e + n_classes + n_columns + WIDTH
    g = f + N_STORES * HANDS
    h = g + N_FERNS
    return Work(
        view((3, n_classes), np.float64, work),
        view((n_classes, N_VOTES), np.float64, work[a:]),
        view((3, N_VOTES), np.float64, work[b:]),
        view((5, n_columns), np.float64, work[c:]),
        work[d:e],
        view((n_classes + n_columns + WIDTH,), np.float32, work[e:]),
        view((N_STORES, HANDS), np.int64, work[f:]),
        view((N_FERNS,), np.int64, work[g:]),
        view((2 * (n_work - h),), np.float32, work[h:]),
    )


@glue
def _read(state: State, row: Array, w: float, work: Work) -> None:
    z, numbers, index = work.by_column[0], work.by_column[1], state.index
    scales.read_row(state.features, index.columns, len(work.inputs) - 1, row, z, w)
    for j in range(len(z)):
        numbers[j] = np.nan if count_categories(index.columns, j) else z[j]


@glue
def _position(state: State, rung: int, moment: float) -> float:
    return ladder.knot_position(scales.in_rows(state.clock[0], moment - state.rungs[rung].front))


@glue
def _poll(state: State, rung: int, position: float, moment: float, work: Work) -> None:
    """Collect one rung's votes on the row, and pool them into `work.by_class[0]`."""
    belief, clock, index = state.rungs[rung], state.clock[0], state.index
    z, numbers, spare = work.by_column[0], work.by_column[1], work.by_column[2:]
    cast, rows, knot = work.votes[: belief.n_classes], float(belief.rows), int(position + 0.5)
    for k in range(len(cast)):
        for e in range(N_VOTES):
            cast[k, e] = 0.0
    horizon = scales.in_rows(clock, moment - belief.front)
    priors.vote(state.priors, rung, cast)
    gaussians.vote(
        state.gaussians, state.means, clock, rung, knot, moment, numbers, cast, spare, work.singles
    )
    categories.vote(state.categories, index, rung, z, cast)
    prototypes.vote(
        state.prototypes, index.columns, rung, rows, z, cast, work.distances, work.nearest
    )
    linear.vote(state.linear, index, rung, horizon, z, cast, work.inputs, spare[0])
    ferns.vote(
        state.ferns, index.columns, rung, z, cast, work.reached, work.by_class[1], work.singles
    )
    votes.interpolate(state.pool, position, work.by_vote[0], work.by_vote[1, :2])
    votes.combine(cast, work.by_vote[0], work.by_class[0])


@glue
def predict(state: State, row: Array, t: float, scratch: Array) -> None:
    work, clock = _carve(state, scratch), state.clock[0]
    _read(state, row, 0.0, work)
    moment = max(t - clock.offset, clock.front)
    _poll(
        state, PRESENT, min(_position(state, PRESENT, moment), state.pool.reached[0]), moment, work
    )


@glue
def _score(state: State, rung: int, moment: float, label: int, w: float, work: Work) -> None:
    """Let one rung predict the row, and adjust the weights for that horizon."""
    position, n_classes = _position(state, rung, moment), state.rungs[rung].n_classes
    if rung != PRESENT and (position == 0.0 or label >= n_classes):
        return
    votes.reach(state.pool, position)
    _poll(state, rung, position, moment, work)
    if label < n_classes:
        knot, numbers = int(position + 0.5), work.by_column[1]
        means.score(state.means, state.features, state.clock[0], rung, knot, label, moment, numbers)
        votes.learn(
            state.pool,
            position,
            work.votes[:n_classes],
            work.by_class[0],
            label,
            w,
            work.by_vote[1:],
        )


@glue
def _teach(state: State, moment: float, label: int, w: float, work: Work) -> None:
    """Teach each expert the row on which the present has just voted."""
    header, clock, index, features = state.header[0], state.clock[0], state.index, state.features
    z, numbers, spare = work.by_column[0], work.by_column[1], work.by_column[2:]
    n_classes, rows = len(work.votes), float(state.rungs[PRESENT].rows)
    header.total_weight += w
    priors.learn(state.priors, n_classes, label, w, header.total_weight)
    means.forecast(state.means, clock, PRESENT, 0, label, moment, spare[2])
    for j in range(len(z)):
        spare[gaussians.FORECAST, j] = spare[2, j]
    gaussians.learn(state.gaussians, state.means, label, numbers, spare, w)
    means.learn(state.means, features, clock, label, moment, numbers, spare[2], w)
    categories.learn(state.categories, index, label, z, w)
    prototypes.learn(
        state.prototypes,
        features,
        index.columns,
        n_classes,
        rows,
        label,
        z,
        w,
        work.distances,
        work.nearest,
    )
    linear.learn(state.linear, features, len(z), rows, label, work.inputs, w, work.by_class[2])
    ferns.learn(state.ferns, rows, label, z, w, work.reached, work.by_class[1])

    # Factorising costs as much as many rows do, so it waits once the estimates have steadied.
    wait = min(rows / 8.0, max(32.0, 2.0 * n_classes))
    if rows - header.factorised_at >= wait or header.factorised_sizes != n_classes + len(z):
        header.factorised_at, header.factorised_sizes = rows, n_classes + len(z)
        means.fill_gaps(state.means, features, n_classes, len(z))
        gaussians.factorise(state.gaussians, state.means, features, n_classes, spare)


@glue
def _age(state: State, rung: int) -> None:
    state.rungs[rung] = state.rungs[PRESENT]
    copy_first(state.priors.logs, rung)
    copy_first(state.means.lines, rung)
    copy_first(state.means.stamps, rung)
    gaussians.age(state.gaussians, rung)
    categories.age(state.categories, rung)
    prototypes.age(state.prototypes, rung)
    linear.age(state.linear, rung)
    ferns.age(state.ferns, rung)


@glue
def learn(state: State, row: Array, t: float, label: int, w: float, scratch: Array) -> None:
    work, clock, present = _carve(state, scratch), state.clock[0], state.rungs[PRESENT]
    _read(state, row, w, work)
    moment = scales.read_time(clock, t)
    if clock.has_jumped:
        means.loosen(state.means, present.n_classes)
    present.n_classes = max(present.n_classes, 1)  # the first row is polled on blank beliefs
    # The present goes last, as the experts learn from what its poll leaves in `work`.
    aged = ladder.rung_to_score(present.rows)
    for turn in range(min(aged, 1), -1, -1):
        _score(state, turn * aged, moment, label, w, work)
    present.rows += 1
    present.n_classes, present.front = len(work.votes), clock.front
    _teach(state, moment, label, w, work)
    rung = ladder.rung_to_renew(present.rows)
    if rung != PRESENT:
        _age(state, rung)


@entry_point
def weighted_votes(state: State, packed: bytes, t: float, scratch: Array) -> tuple[Array, Array]:
    """The terms that `predict` adds up (class x vote), and each store's nearest prototype."""
    predict(state, view((len(packed) // 8,), np.float64, packed), t, scratch)
    work = _carve(state, scratch)
    nearest = work.nearest[:, 0].copy()
    for store in range(N_STORES):
        for p in work.nearest[store]:
            if work.distances[p] < work.distances[nearest[store]]:
                nearest[store] = p
    return work.votes * work.by_vote[0], nearest
