"""The monitor's arrays.

A *column* is a feature's numbers, its text, or one class's probability. It gives several *signals*,
each a number for every row, such as "is it there?". A signal has a *series* of summaries, one for
each *block* of rows, in two *views*: as it is, and less its daily cycle.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Integers, Records, block, record

BLOCK_ROWS = 50  # few enough for a quick alarm, and enough for a mean to be about normal
RECENT = 64  # the blocks that a series holds one by one
N_CELLS = 96  # the cells, each of several blocks, in which it holds its long past
MOST_DOUBLINGS = 5  # of a cell's 2 blocks, so the long past is 307,200 rows at most
N_BINS = 96  # quarters of an hour
N_GROUPS = 12  # among which a feature's categories are dealt
N_SETS, N_WAYS = 512, 4  # of the table in which a feature's categories are remembered

NUMBERS, TEXT, PROBABILITIES = range(3)
# Where several signals of a feature shift together, the first in this order explains the others.
PRESENCE, NOVELTY, LEVEL, SHARE, SPREAD, PROBABILITY = range(6)
SIGNALS = {
    NUMBERS: (PRESENCE, LEVEL, SPREAD),
    TEXT: (PRESENCE, NOVELTY, *[SHARE] * N_GROUPS),
    PROBABILITIES: (PROBABILITY,),
}
PLAIN, DAILY = range(2)

# A round is the rows between two updates of the daily cycles. `round_end` is in days, and the
# integers here and below count blocks.
HEADER = record("round_end", "n_blocks round_start has_round")
COLUMN = record("last_variance", "kind first_signal table born last_seen")
SIGNAL = record(
    "plain_error daily_error last_mean last_level n_rounds",
    "kind in_view has_last_mean is_spoilt unsure_rounds",
)
# `raised` and `ended` are 0 for "not". `settled` is how many blocks `after` is the mean of.
# `cycle` is what the daily cycle added at the time, if it was left out of `before` and `after`.
ALARM = record("before after cycle", "raised since ended settled in_view has_appeared")
SERIES = record(
    "fast slow low high next_low next_high",
    "n_entries first_entry n_cells first_cell cell_fill doublings"
    " has_range period period_end is_muted",
)
# `step` is the mean squared difference between one row and the next, and `per_row` is 1 over
# the number of rows that have a value.
SUMMARY = record("level variance step per_row", "block")
BIN = record("usual weight total count low high", "has_range is_rough")
CATEGORY = np.dtype((np.record, [("code", "<u4"), ("first_seen", "<u4"), ("last_seen", "<u4")]))


class State(NamedTuple):
    header: Records
    columns: Records
    signals: Records
    alarms: Records  # each signal's latest
    series: Records
    entries: Records  # a ring for each series
    cells: Records
    bins: Records
    categories: Records
    founders: Integers  # the codes of each text column's first categories, which get a group each


class Work(NamedTuple):
    bins: Integers  # each row's time of day
    held_bins: Integers  # the same, for the rows that have a value
    held: Floats
    values: Floats
    groups: Integers
    summaries: Records


def new_work() -> Work:
    integers, floats = np.zeros((3, BLOCK_ROWS), np.int64), np.zeros((2, BLOCK_ROWS))
    return Work(*integers[:2], *floats, integers[2], np.zeros(RECENT, SUMMARY))  # type: ignore


def room_for(n_blocks: int) -> int:
    """The blocks that a series has room for. It grows in steps, so a young monitor is small."""
    return min(16 * (n_blocks // 16 + 1), 2 * N_CELLS)


def blueprint(kinds: list[int], n_blocks: int, has_times: bool) -> State:
    """For columns of these kinds."""
    n_signals, n_tables = sum(len(SIGNALS[kind]) for kind in kinds), kinds.count(TEXT)
    views = {"signal": n_signals, "view": 2 if has_times else 1}
    room, count = room_for(n_blocks), n_blocks + 1
    counts = dict.fromkeys(("n_entries", "first_entry", "cell_fill", "period"), count)
    counts |= {"n_cells": min(N_CELLS, n_blocks // 2 + 1), "first_cell": N_CELLS + 2}
    return State(
        header=block(HEADER, bounds={"n_blocks": count}),
        columns=block(
            COLUMN,
            column=len(kinds),
            bounds={"born": count, "last_seen": count},
            derived=("kind", "first_signal", "table"),
        ),
        signals=block(
            SIGNAL, signal=n_signals, bounds={"in_view": views["view"]}, derived=("kind",)
        ),
        alarms=block(ALARM, signal=n_signals, bounds={"in_view": views["view"], "since": count}),
        series=block(SERIES, **views, bounds=counts | {"doublings": MOST_DOUBLINGS + 1}),
        entries=block(SUMMARY, **views, entry=min(RECENT, room)),
        cells=block(SUMMARY, **views, cell=min(N_CELLS, room // 2)),
        bins=block(BIN, signal=n_signals, bin=N_BINS if has_times else 0),
        categories=block(CATEGORY, table=n_tables, set=N_SETS, way=N_WAYS),
        founders=block(np.int64, table=n_tables, group=N_GROUPS),
    )
