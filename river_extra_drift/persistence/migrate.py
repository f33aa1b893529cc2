"""Opens format 1, which held each array as the kernels of release 0.1.0 laid it out.

This file alone knows that layout. It gives each model the state that format 2 would hold.
"""

from typing import Any

import numpy as np

from .._core import storage
from .._core.named_arrays import NamedArray
from .._core.schema import Schema
from .._core.self_tuning import SelfTuningClassifier
from .._kernels.adaptive.clock import PACE_ROWS
from .._kernels.adaptive.horizons import count_bands
from .._kernels.arrays import Block
from .._kernels.lvq.one_hot import MOST_VALUE
from .._kernels.lvq.state import FAR
from .._kernels.nbcd.lines import follow_line, time_moments
from .._kernels.nbcd.lists import relink
from .._kernels.nbcd.shares import EMPTY_SHARE
from .._kernels.nbcd.state import Tables
from ..lvq import LVQ1
from ..wrappers import Frozen, PerKey
from .arrays import load_array
from .values import from_plain

Arrays = dict[str, Any]  # an array, or a dict of arrays by field
_RECENT_SIZE = 128
_VOTES = [
    *(f"priors.{name}" for name in ("fast", "medium", "slow")),
    *(
        f"gaussians.{a}_{b}"
        for a in ("forecast", "long_run")
        for b in ("diagonal", "shared", "own")
    ),
    *("categories.recent", "categories.lasting"),
    *(f"{a}_prototypes.{b}" for a in ("recent", "lasting") for b in ("nearness", "mass", "youth")),
    *("linear.slow", "linear.forecast", "ferns.sum"),
]


def read_state(model: Any, saved: dict[str, Any]) -> dict[str, Any]:
    if isinstance(model, Frozen):
        return {"rows": saved["rows_learnt"]}
    if isinstance(model, PerKey):
        return {"models": saved["models"]}
    old = {name: _read_part(name, part) for name, part in saved["state"].items()}
    kind, now = saved["clock"]["kind"], float(saved["clock"]["now"])
    state: dict[str, Any] = {
        key: saved[key] for key in ("labels", "cells", "detectors") if key in saved
    }
    state |= {"times": None if kind == "rows" else kind, "rows": 0}
    if isinstance(model, SelfTuningClassifier):
        if not saved["labels"]:  # it had learnt nothing
            return model.to_state()
        state["rows"] = int(old["rungs"]["rows"][0])
        state["votes"], old = _self_tuning(old, model.vote_names())
    elif isinstance(model, LVQ1):
        old["sums"], old["counts"] = old.pop("block")
        # Without its guard, a prototype could reach infinity. Any point so far off is the same.
        old["prototypes"] = old["prototypes"].clip(-FAR, FAR)
    old["timekeeper"] = {"now": now, "has_times": kind != "rows"}
    old["index.slots"] = {}  # the uses of categories were not counted

    schema = Schema(model.time, model.categorical or (), getattr(model, "cuts", None))
    schema.fill(from_plain(saved["labels"]), from_plain(saved["cells"]))
    blocks = model.saved_blocks(schema.sizes._replace(rows=state["rows"]), bool(schema.tables))
    if "one_hot.vectors" in blocks:
        old |= _one_hot(old, schema)
    if "tables.categories" in old:
        old |= _bayes_tables(old, blocks, schema, model)
    parts = {name: _fitted(old.pop(name), block) for name, block in blocks.items() if name in old}
    return state | {"parts": parts}


def _read_part(name: str, part: dict[str, Any]) -> Any:
    if "data" not in part:  # a generator's state
        return part
    kind = part["type"] if isinstance(part["type"], str) else list(part["type"].items())
    axes = [str(axis) for axis in range(len(part["shape"]))]
    return load_array(
        name, part | {"axes": zip(axes, part["shape"], strict=True), "type": kind}
    ).whole(*axes)


def _fitted(old: Any, block: Any) -> Any:
    """The old values in the block's shape and fields. What they lack is blank."""
    if not isinstance(block, Block):
        return old
    new = storage.allocate(block)
    if new.dtype.names:
        fields = [name for name in new.dtype.names if name not in block.derived]
        given = old if isinstance(old, dict) else {name: old[name] for name in old.dtype.names}
        pairs = [(new[name], np.asarray(given[name])) for name in fields if name in given]
        new = new[fields]
    else:
        pairs = [(new, old)]
    for target, values in pairs:
        common = tuple(map(slice, map(min, target.shape, values.shape)))
        target[common] = values[common]
    return NamedArray.of(new, *block.axes)


def _one_hot(old: Arrays, schema: Schema) -> Arrays:
    """LVQ1's arrays had a coordinate for each slot, and categories had no state of their own."""
    columns, (n_classes, n_columns, n_slots, _) = np.array(schema.slot_columns), schema.sizes
    is_discrete = np.array([name in schema.tables for name in schema.columns])
    is_category, first_slots = is_discrete[columns], np.unique(columns, return_index=True)[1]

    def by_column(combine: np.ufunc, values: np.ndarray) -> np.ndarray:
        found = np.zeros((n_columns, *values.T.shape[1:]))
        combine.at(found, columns, values.T)
        return found.T

    prototypes = np.where(is_category, old["prototypes"][:n_classes, :, :n_slots], 0.0)
    is_unknown, values = (
        np.isnan(prototypes),
        np.nan_to_num(prototypes).clip(-MOST_VALUE, MOST_VALUE),
    )
    centre, hits, counts = (
        np.where(is_category, old[name][:n_slots], 0.0) for name in ("centre", "sums", "counts")
    )
    births, rows = is_category * np.arange(1, n_slots + 1), by_column(np.maximum, counts)
    rows_before = rows[columns] - counts
    is_recent = (centre > 0) | (hits > 0) | (rows_before > 0)
    blanks = {"prototypes": np.nan, "centre": np.nan, "sums": 0.0, "counts": 0.0}
    dense = {
        n: np.where(is_discrete, blank, old[n][..., first_slots]) for n, blank in blanks.items()
    }
    return dense | {
        "one_hot.header": {"n_births": [n_slots], "n_recent": [is_recent.sum()]},
        "one_hot.coordinates": {"value": values},
        "one_hot.vectors": {
            "square": by_column(np.add, values**2),
            "dot": by_column(np.add, values * centre),
            "unknown_square": by_column(np.add, is_unknown * centre**2),
            "unknown_until": by_column(np.maximum, is_unknown * births),
        },
        "one_hot.categories": {
            **{"centre": centre, "hits": hits, "rows_before": rows_before},
            **{"birth": births, "is_recent": is_recent},
        },
        "one_hot.features": {"square": by_column(np.add, centre**2), "hits": rows},
        "one_hot.recent": np.flatnonzero(is_recent),
    }


def _bayes_tables(old: Arrays, blocks: dict[str, Any], schema: Schema, model: Any) -> Arrays:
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


def _self_tuning(old: Arrays, own_votes: list[str]) -> tuple[list[str], Arrays]:
    """Times were moments on the user's scale, and are now rows: `pace` was the time a row."""
    clock, rungs, lines = old["clock"][0], old["rungs"], old["means.lines"]
    pace, rows = clock["pace"], rungs["rows"].astype(float)
    per_time = 1 / pace if pace > 0 else 0.0
    latest = clock["offset"] + clock["front"]
    behind = (rungs["front"][:, None] - old["means.stamps"]) * per_time
    votes = [name for name in _VOTES if name in own_votes]
    kept = [_VOTES.index(name) for name in votes]
    header = old["header"]
    new = {
        "header": {
            "total_weight": header["total_weight"],
            "refreshed_at": header["factorised_at"],
            "refreshed_size": header["factorised_sizes"],
        },
        "snapshots": {"latest": rows, "rows": rungs["rows"], "n_classes": rungs["n_classes"]},
        "clock.now": {
            **{"present": rows[0], "latest": latest, "last_time": latest, "open_from": latest},
            **{"closed_from": latest, "pace": pace, "steady_rows": min(rows[0], PACE_ROWS)},
            **dict.fromkeys(("n_spells", "n_settled"), min(rows[0], 1)),
        },
        "clock.spells": {"start": [latest - rows[0] * pace], "end": [latest], "rows": rows[:1]},
        "lateness.header": {},
        "lateness.excess": np.zeros(0),
        "pauses.header": {},
        "pauses.levels": np.zeros((0, 0)),
        "pauses.slopes": np.zeros((0, 0)),
        "features": old["features"],
        "means.levels": lines[:, :, :6],
        "means.slopes": lines[:, :, 6:] * pace,
        "means.moments": rows[:, None] - behind.clip(0, rows[:, None]),
        "means.gains": old["means.gains"],
        "means.counts": old["means.counts"],
        "means.noise": dict(zip(("variance", "count"), old["means.noise"], strict=True)),
        "means.errors": old["means.errors"][:, :6],
        "means.error_counts": old["means.errors"][:, 6],
        "means.blend": old["means.blend"],
        "means.precision": old["means.sharpness"],
        "means.n_scores": old["means.scored"],
        "pool.weights": old["pool.weights"][:, kept],
        "pool.covariance": old["pool.doubt"][:, *np.ix_(kept, kept)],
        "pool.farthest": old["pool.reached"].clip(max=count_bands(int(rows[0])) - 1),
    }
    experts = {name: part for name, part in old.items() if name.startswith(_UNCHANGED)}
    if "gaussians.plain" in old:
        experts["gaussians.precisions"] = old["gaussians.plain"]
        experts["gaussians.overall_means"] = old["gaussians.merging"][:, 0]
        experts["gaussians.kept_offsets"] = old["gaussians.merging"][:, 1]
    if "linear.scaling" in old:
        experts["linear.centres"] = old["linear.scaling"][:, 0]
        experts["linear.precisions"] = old["linear.scaling"][:, 1]
    if "prototypes.points" in old:
        experts |= _store(old, "recent", 0, slice(_RECENT_SIZE))
        experts |= _store(old, "lasting", 1, slice(_RECENT_SIZE, None))
    return votes, new | {f"experts.{name}": part for name, part in experts.items()}


_UNCHANGED = ("priors.", "gaussians.", "categories.", "linear.", "ferns.")


def _store(old: Arrays, name: str, place: int, own: slice) -> Arrays:
    """Both stores were in the same arrays, and a prototype with no mass was unused."""
    store, masses = old["prototypes.stores"][place], old["prototypes.masses"][:, own]
    n_used = (masses > 0).sum(axis=1)
    cursor = np.clip(store["cursor"] - (own.start or 0), 0, n_used)
    parts = {
        "points": old["prototypes.points"][:, :, own],
        "prototypes": {
            "mass": masses,
            "birth": old["prototypes.births"][:, own],
            "label": old["prototypes.labels"][:, own],
        },
        "metric": old["prototypes.metrics"][:, place],
        "store": {"credit": store["credit"], "n_used": n_used, "cursor": cursor},
        "relevance": old["prototypes.relevance"][place],
        "members": old["prototypes.members"][place],
    }
    return {f"{name}_prototypes.{field}": part for field, part in parts.items()}
