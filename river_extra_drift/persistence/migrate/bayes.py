"""The tables of NBCD and NaiveBayes in format 1."""

from typing import Any

import numpy as np

from ..._core import storage
from ..._core.schema import Schema
from ..._kernels.nbcd.lines import follow_line, time_moments
from ..._kernels.nbcd.lists import relink
from ..._kernels.nbcd.shares import EMPTY_SHARE
from ..._kernels.nbcd.state import Tables


def category_tables(
    old: dict[str, Any], blocks: dict[str, Any], schema: Schema, model: Any
) -> dict[str, Any]:
    """Each share held its smoothing, which is now kept once for a feature. There were no lists."""
    cells, shares = old["cells"].copy(), old["tables.history"]
    points = old["history"].copy().view(np.recarray)
    tables = Tables(*(storage.allocate(blocks[f"tables.{name}"]) for name in Tables._fields))
    follows_lines = getattr(model, "forecast", "none") != "none"
    for j in (schema.columns[name] for name in schema.tables):
        slots = np.flatnonzero(np.array(schema.slot_columns) == j)
        for k in range(len(schema.labels)):
            cell, own_points, categories = cells[k, j], points[k, j], old["tables.categories"][k]
            tables.categories["count"][k, slots] = categories["count"][slots]
            if not cell["has_history"]:
                continue
            used = own_points["weight"] > 0
            totals = own_points["count"] + model.laplace * old["features"]["n_categories"][j]
            own_points["average"][used] = model.laplace / totals[used]
            own = np.where(used, shares[k, slots] - own_points["average"], 0.0)
            is_own = abs(own) > EMPTY_SHARE * own_points["average"]
            tables.history[k, slots] = np.where(is_own, own, 0.0)
            has_trend = follows_lines and cell["closed_count"] > 0
            moments = time_moments(own_points)
            line = follow_line(own_points, own_points["average"], moments, float(has_trend))
            cell["level"], cell["slope"] = line
            listed = slots[is_own.any(axis=1)]
            for field in ("level", "slope"):
                tables.categories[field][k, listed] = categories[field][listed] - cell[field]
            tables.lists["n_lines"][k, j] = has_trend
        relink(tables, j, slots)
    parts = {f"tables.{name}": part for name, part in tables._asdict().items()}
    return parts | {"cells": cells, "history": points}
