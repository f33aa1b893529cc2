"""NBCD's lines for its report, however far they are trusted."""

import math
from typing import Any

import numpy as np

from ..arrays import Integers
from . import numbers, shares
from .lines import fit_line, time_moments
from .state import State


def read_line(state: State, j: int, k: int, slots: Integers | None) -> tuple[Any, Any]:
    """The level and speed of class k's mean of feature j, or of its shares in these `slots`."""
    cell, points = state.cells[k, j], state.history[k, j]
    if (points["weight"] > 0).sum() < 2 or not numbers.has_trend(state.header[0], cell):
        return (cell.level if slots is None else _still_shares(state, j, k, slots)), math.nan
    values = points["average"]
    if slots is not None and state.tables is not None:
        values = (values + state.tables.history[k, slots]).T
    level, slope = fit_line(points, values, time_moments(points))
    level += slope * numbers.elapsed(cell, state.timekeeper[0].now)
    return (level if slots is None else np.clip(level, 0.0, 1.0)), slope


def _still_shares(state: State, j: int, k: int, slots: Any) -> Any:
    """Run by NumPy, these kernels take many slots at once."""
    tables: Any = state.tables
    if shares.has_had(state, j, k):
        return shares.latest_share(state, tables, j, k, slots)
    return shares.pooled_share(state, tables, j, slots)
