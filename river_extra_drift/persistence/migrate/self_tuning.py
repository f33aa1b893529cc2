"""The self-tuning models in format 1."""

from typing import Any

import numpy as np

from ..._core.schema import Schema
from ..._kernels.adaptive.clock import PACE_ROWS
from ..._kernels.adaptive.delays import Delays
from ..._kernels.adaptive.experts import categories
from ..._kernels.adaptive.experts.trees.state import NO_CEILING
from ..._kernels.adaptive.history import History
from ..._kernels.adaptive.horizons import count_bands
from ..._kernels.adaptive.pauses import Pauses
from ..._kernels.adaptive.readings import N_CALENDAR

Arrays = dict[str, Any]  # an array, a dict of arrays by field, or None for a blank
_NEW: dict[str, Any] = {"history": History, "delays": Delays, "pauses": Pauses}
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
    *("linear.slow", "linear.forecast", "trees.sum"),
]


def votes_and_parts(old: Arrays, schema: Schema, own_votes: list[str]) -> tuple[list[str], Arrays]:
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
        **{f"{name}.{field}": None for name, kind in _NEW.items() for field in kind._fields},
        "changed_at": np.full(schema.sizes.slots, rows[0]),  # each snapshot had its own copy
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
    experts = {
        name: part for name, part in old.items() if name.startswith(("priors.", "gaussians."))
    }
    if "gaussians.plain" in old:
        experts["gaussians.precisions"] = old["gaussians.plain"]
        experts["gaussians.overall_means"] = old["gaussians.merging"][:, 0]
        experts["gaussians.kept_offsets"] = old["gaussians.merging"][:, 1]
    if "categories.recent" in votes:
        experts |= _categories(old)
    if "linear.scaling" in old:
        experts |= _linear(old, schema) | _trees(old, schema)
    if "prototypes.points" in old:
        experts |= _store(old, "recent", 0, slice(_RECENT_SIZE))
        experts |= _store(old, "lasting", 1, slice(_RECENT_SIZE, None))
    return votes, new | {f"experts.{name}": part for name, part in experts.items()}


def _categories(old: Arrays) -> Arrays:
    if "categories.shares" not in old:  # it had no categories
        return dict.fromkeys(f"categories.{field}" for field in categories.State._fields)
    shares = np.moveaxis(old["categories.shares"], -1, 0)
    return {
        "categories.log_shares": np.log(
            shares, out=np.full(shares.shape, categories.NEVER), where=shares > 0
        ),
        "categories.fading": None,
        "categories.counts": old["categories.counts"],
    }


def _is_categorical(schema: Schema) -> np.ndarray:
    return np.array([name in schema.tables for name in schema.columns], bool)


def _linear(old: Arrays, schema: Schema) -> Arrays:
    """There was an input for each slot."""
    weights, squares = old["linear.weights"], old["linear.squares"]
    inputs = np.r_[0, np.unique(schema.slot_columns, return_index=True)[1] + 1]
    is_kept = np.r_[True, ~_is_categorical(schema)]
    return {
        "linear.weights": weights[..., inputs] * is_kept,
        "linear.squares": squares[..., inputs] * is_kept,
        "linear.category_weights": np.moveaxis(weights[..., 1:], -1, 0),
        "linear.category_squares": np.moveaxis(squares[..., 1:], -1, 0),
        "linear.centres": old["linear.scaling"][:, 0],
        "linear.precisions": old["linear.scaling"][:, 1],
    }


def _trees(old: Arrays, schema: Schema) -> Arrays:
    """The ferns become the first trees. They asked for a larger number, or the same category."""
    columns, thresholds = (
        old[f"ferns.{name}"].swapaxes(1, 2) for name in ("columns", "thresholds")
    )
    is_category = np.r_[_is_categorical(schema), False][columns]
    is_gap = np.isnan(thresholds)  # such a question was never answered with yes
    n_ferns = np.minimum(old["ferns.header"]["n_grown"], columns.shape[2])
    return {
        "trees.asked": columns + N_CALENDAR * bool(schema.columns),
        "trees.floors": np.where(is_gap, NO_CEILING, thresholds - 0.5 * is_category),
        "trees.ceilings": np.where(is_category & ~is_gap, thresholds, NO_CEILING),
        "trees.leaves": old["ferns.leaves"],
        "trees.intercepts": None,
        "trees.scores": None,
        "trees.header": {"n_grown": n_ferns, "grown_at": old["rungs"]["rows"][:1]},
    }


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
