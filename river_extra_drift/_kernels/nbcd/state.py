"""The arrays that NBCD and NaiveBayes keep."""

from typing import NamedTuple

from ..common import Array, Block, Index, Sizes, record

NO_FORECAST, FORECAST_MEAN, FORECAST_BOTH = range(3)

HEADER = record(
    "rows voters"  # weight learnt; features that count in the prior
    " forecast keep_all reach laplace threshold"
    " auto_window min_window window_factor wait_all_classes"
    " share_memory"  # infinite for NaiveBayes
)
CLASS = record("share log_prior")
FEATURE = record(
    "filled target"  # the open window's weight, and the weight at which it closes
    " window has_closed last_seen votes n_categories"
)
# One feature of one class.
CELL = record(
    "origin low high level slope inverse_sd log_sd"  # the forecast, first for locality
    " sd_level sd_slope log_count"
    " count average squares first last"  # the open window
    " has_history closed_count earliest latest"
)
# One closed window. An unused point has weight 0.
POINT = record("time weight count average sd")
# One category of one class.
CATEGORY = record("count level slope")


class Tables(NamedTuple):
    categories: Array  # class x slot
    history: Array  # class x slot x point: smoothed shares, newest first


class State(NamedTuple):
    index: Index  # type: ignore[assignment]
    header: Array
    classes: Array
    features: Array
    cells: Array  # class x column
    history: Array  # class x column x point, newest first
    tables: Tables | None


def blueprint(index: Index, room: Sizes, depth: int) -> State:
    tables = Tables(
        categories=Block((room.classes, room.slots), CATEGORY),
        history=Block((room.classes, room.slots, depth)),
    )
    return State(
        index,
        header=Block((1,), HEADER),
        classes=Block((room.classes,), CLASS),
        features=Block((room.columns,), FEATURE),
        cells=Block((room.classes, room.columns), CELL),
        history=Block((room.classes, room.columns, depth), POINT),
        tables=None if index.columns is None else tables,
    )
