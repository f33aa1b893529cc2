"""The arrays of the boosted trees."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....arrays import Floats, Records, Singles, block, record
from ....common import Sizes
from ... import history
from ...horizons import count_snapshots
from ...readings import N_CALENDAR

N_TREES, DEPTH = 64, 6
N_LEAVES = 2**DEPTH
NO_CEILING = float(np.float32(1e30))
Places = NDArray[np.int32]

HEADER = record(
    "grown_at boldness"  # the rate is the usual one times e to this power
    " gradient curvature",  # of the likelihood in the trees' scale, on the rows since the last grew
    "n_grown",
)


class State(NamedTuple):
    # A question is whether a reading lies above a floor, and not above a ceiling.
    asked: NDArray[np.int32]
    floors: Singles
    ceilings: Singles
    leaves: Singles
    intercepts: Floats
    scores: Singles  # the trees' sum for each row of the history
    header: Records


class Work(NamedTuple):
    reached: Places  # each tree's leaf, counted through all the trees
    values: Singles
    sums: Floats
    probabilities: Floats


def blueprint(capacity: Sizes) -> State:
    n_snapshots, n_trees = count_snapshots(capacity.rows), min(N_TREES, capacity.rows)
    by_question = {"snapshot": n_snapshots, "question": DEPTH, "tree": n_trees}
    by_leaf = {"snapshot": n_snapshots, "tree": n_trees, "leaf": N_LEAVES}
    return State(
        asked=block(np.int32, **by_question, bounds=N_CALENDAR + capacity.columns),
        floors=block(np.float32, **by_question),
        ceilings=block(np.float32, **by_question),
        leaves=block(np.float32, **by_leaf, label=capacity.classes),
        intercepts=block(snapshot=n_snapshots, label=capacity.classes),
        scores=block(np.float32, label=capacity.classes, place=history.count_places(capacity)),
        header=block(HEADER, bounds={"n_grown": capacity.rows + 1}),
    )


def workspace(sizes: Sizes) -> Work:
    by_class = block(label=sizes.classes)
    return Work(block(np.int32, tree=N_TREES), block(np.float32, tree=N_TREES), by_class, by_class)
