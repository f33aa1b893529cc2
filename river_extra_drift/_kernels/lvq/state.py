"""LVQ1's arrays.

A prototype has one coordinate a slot, so categories are one-hot. A coordinate that its class has
not shown yet is unknown, and the data's centre stands in for it.

The dense arrays mark that with NaN. Where `OneHot` holds the categories, they have one coordinate a
column instead, which stays NaN for a categorical one.
"""

from typing import Any, NamedTuple

import numpy as np

from .. import timekeeping
from ..arrays import Floats, Integers, Records, block, record
from ..common import Index, Sizes

RULES = ("lvq1", "lvq_plus", "lfm", "lvq21")
LVQ1, LVQ_PLUS, LFM, LVQ21 = range(4)
FAR = 1e300  # a squared distance that can still be added to

SETTINGS = ("learning_rate", "weight_decay", "noise", "rule", "guard", "random_start")
HEADER = record(
    f"{' '.join(SETTINGS)}"
    " block_rows radius old_radius"  # squared distances from the centre
    " scatter scatter_rows old_scatter"  # squared distances to the row's own class, per slot
)
CLASS = record(
    "share"
    " block_count count rows"  # its rows in this block; and its earlier ones, among so many
    " rarity",  # what it loses in log score
    "n_started",
)

# A coordinate is `value` times its vector's `scale`, or 0 if it is from an earlier `epoch`.
COORDINATE = record("value", "epoch")
# One prototype's coordinates for one feature. Those of categories born up to `unknown_until` are
# unknown. Over the known ones, `square` is its squared length and `dot` its product with the
# centre. Over the unknown ones, `unknown_square` is the centre's squared length.
VECTOR = record("scale square dot unknown_square", "epoch unknown_until")
# `hits` is its weight in this block, which had `rows_before` rows when it was born. Births are
# numbered from 1.
CATEGORY = record("centre hits rows_before", "birth is_recent")
# `square` is the centre's squared length. Each row of this block gives `hits` to its category, and
# if it was capped, the rest as `slack` to the centre.
FEATURE = record("square hits slack")


class OneHot(NamedTuple):
    header: Records
    coordinates: Records
    vectors: Records
    categories: Records
    features: Records
    recent: Integers  # the slots that this block has hit, or where the centre is not 0


class State(NamedTuple):
    index: Index  # type: ignore[assignment]
    timekeeper: Records
    header: Records
    classes: Records
    prototypes: Floats
    centre: Floats
    sums: Floats  # of each coordinate's values in this block of rows
    counts: Floats
    one_hot: OneHot | None  # None with no categories, or where anything is random
    rng: Any  # a NumPy Generator, or None where nothing is random


class Work(NamedTuple):
    n_slots: int
    probabilities: Floats
    point: Floats


def blueprint(index: Index, capacity: Sizes, n_prototypes: int, rng: Any) -> State:
    # Noise and a random start give every coordinate a value of its own.
    is_sparse = index.columns is not None and rng is None
    axis = {"column": capacity.columns} if is_sparse else {"slot": capacity.slots}
    unknown = {**axis, "fill": np.nan, "has_gaps": True}
    return State(
        index,
        timekeeper=timekeeping.blueprint(),
        header=block(HEADER, derived=SETTINGS),
        classes=block(CLASS, label=capacity.classes, bounds={"n_started": n_prototypes + 1}),
        prototypes=block(label=capacity.classes, prototype=n_prototypes, **unknown),
        centre=block(**unknown),
        sums=block(**axis),
        counts=block(**axis),
        one_hot=_one_hot_blueprint(capacity, n_prototypes) if is_sparse else None,
        rng=rng,
    )


def _one_hot_blueprint(capacity: Sizes, n_prototypes: int) -> OneHot:
    by_prototype = {"label": capacity.classes, "prototype": n_prototypes}
    return OneHot(
        header=block(record("", "n_births n_recent"), bounds={"n_recent": capacity.slots + 1}),
        coordinates=block(COORDINATE, **by_prototype, slot=capacity.slots),
        vectors=block(VECTOR, **by_prototype, column=capacity.columns, fill={"scale": 1.0}),
        categories=block(CATEGORY, slot=capacity.slots),
        features=block(FEATURE, column=capacity.columns),
        recent=block(np.int64, place=capacity.slots, bounds=capacity.slots),
    )


def workspace(sizes: Sizes) -> Work:
    return Work(sizes.slots, block(label=sizes.classes), block(slot=sizes.slots))


def configure(
    state: State,
    learning_rate: float,
    weight_decay: float,
    noise: float,
    rule: str,
    init: str,
    guard: bool,
) -> None:
    header = state.header[0]
    header.learning_rate, header.weight_decay, header.noise = learning_rate, weight_decay, noise
    header.rule, header.random_start, header.guard = RULES.index(rule), init == "random", guard
