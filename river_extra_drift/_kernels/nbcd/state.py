"""The arrays that NBCD and NaiveBayes keep."""

from typing import NamedTuple

from .. import sample, timekeeping
from ..arrays import Floats, Records, Singles, block, record
from ..common import Index, Sizes

NO_FORECAST, FORECAST_MEAN, FORECAST_BOTH, FORECAST_AUTO = range(4)

SETTINGS = (
    *("forecast", "keep_all", "reach", "laplace", "threshold"),
    *("auto_window", "min_window", "window_factor", "wait_all_classes"),
    "share_memory",  # infinite for NaiveBayes
)
HEADER = record(f"rows voters {' '.join(SETTINGS)}")  # weight learnt; features in the prior
CLASS = record("share log_prior")
FEATURE = record(
    "filled target"  # the open window's weight, and the weight at which it closes
    " window has_closed last_seen votes n_categories"
    " spread"  # the deviation over all classes, or 0 if it does not vary
)
# One feature of one class.
CELL = record(
    "origin low high level slope inverse_sd log_sd"  # the forecast, first for locality
    " sd_level sd_slope log_count"
    " count average squares first last"  # the open window
    " has_history closed_count earliest latest"
    # What `auto` keeps. It stays blank in the published settings.
    " lasting_lead real_change forecast_change"
    " lasting_count lasting_windows lasting_average lasting_squares"
)
# One closed window. An unused point has weight 0.
POINT = record("time weight count average sd")
# One category of one class.
CATEGORY = record(
    "level slope count is_listed"
    " n_alike"  # the categories that its line stands for
    " lasting",  # its count in the lasting summary, over the `lasting_scale`
    "next_listed next_line",
)
# One discrete feature of one class. With no lines listed, its shares do not move.
LISTS = record("lasting_scale", "first_listed n_listed first_line n_lines")


class Tables(NamedTuple):
    categories: Records
    history: Floats  # each category's own part of its share, newest first
    lists: Records


class State(NamedTuple):
    index: Index  # type: ignore[assignment]
    timekeeper: Records
    header: Records
    classes: Records
    features: Records
    cells: Records
    history: Records  # newest first
    tables: Tables | None
    sample: Singles


class Work(NamedTuple):
    n_slots: int
    probabilities: Floats


def blueprint(
    index: Index, capacity: Sizes, depth: int, has_windows: bool, has_speeds: bool
) -> State:
    by_slot = {"label": capacity.classes, "slot": capacity.slots}
    by_column = {"label": capacity.classes, "column": capacity.columns}
    links = dict.fromkeys(("next_listed", "next_line"), capacity.slots)
    heads = dict.fromkeys(("first_listed", "first_line"), capacity.slots)
    lengths = dict.fromkeys(("n_listed", "n_lines"), capacity.slots + 1)
    tables = Tables(
        categories=block(CATEGORY, **by_slot, bounds=links),
        history=block(**by_slot, point=depth),
        lists=block(LISTS, **by_column, bounds=heads | lengths),
    )
    settings = ("window",) if has_windows else ("window", "target")
    return State(
        index,
        timekeeper=timekeeping.blueprint(),
        header=block(HEADER, derived=SETTINGS),
        classes=block(CLASS, label=capacity.classes),
        features=block(FEATURE, column=capacity.columns, derived=settings),
        cells=block(CELL, **by_column),
        history=block(POINT, **by_column, point=depth),
        tables=None if index.columns is None else tables,
        sample=sample.blueprint(capacity, has_speeds),
    )


def workspace(sizes: Sizes) -> Work:
    return Work(sizes.slots, block(label=sizes.classes))
