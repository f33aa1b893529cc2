"""Opens format 1, which held each array as the kernels of release 0.1.0 laid it out.

This package alone knows that layout. It gives each model the state that format 2 would hold.
"""

from typing import Any

import numpy as np

from ..._core import storage
from ..._core.named_arrays import NamedArray
from ..._core.schema import Schema
from ..._core.self_tuning import SelfTuningClassifier
from ..._kernels.arrays import Block
from ..._kernels.lvq.state import FAR
from ...lvq import LVQ1
from ...wrappers import Frozen, PerKey
from ..arrays import load_array
from ..values import from_plain
from . import bayes, lvq, self_tuning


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
    schema = Schema(model.time, model.categorical or (), getattr(model, "cuts", None))
    schema.fill(from_plain(saved["labels"]), from_plain(saved["cells"]))
    if isinstance(model, SelfTuningClassifier):
        if not saved["labels"]:  # it had learnt nothing
            return model.to_state()
        state["rows"] = int(old["rungs"]["rows"][0])
        state["is_sparse"] = False
        state["votes"], old = self_tuning.votes_and_parts(old, schema, model.vote_names())
    elif isinstance(model, LVQ1):
        old["sums"], old["counts"] = old.pop("block")
        # Without its guard, a prototype could reach infinity. Any point so far off is the same.
        old["prototypes"] = old["prototypes"].clip(-FAR, FAR)
    old["timekeeper"] = {"now": now, "has_times": kind != "rows"}
    old["index.slots"] = {}  # the uses of categories were not counted
    old["sample"] = None  # no rows were kept for the drift report

    blocks = model.saved_blocks(schema.sizes._replace(rows=state["rows"]), bool(schema.tables))
    for name in ("pool.weights", "pool.covariance") if "votes" in state else ():
        axes = {a: n if a == "band" else len(state["votes"]) for a, n in blocks[name].axes.items()}
        blocks[name] = blocks[name]._replace(axes=axes)
    if "one_hot.vectors" in blocks:
        old |= lvq.one_hot(old, schema)
    if "tables.categories" in old:
        old |= bayes.category_tables(old, blocks, schema, model)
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
    if old is None:
        old = storage.allocate(block)
    new = storage.allocate(block)
    if not new.dtype.names:
        storage.copy_corner(new, old)
        return NamedArray.of(new, *block.axes)
    fields = [name for name in new.dtype.names if name not in block.derived]
    for name in set(fields).intersection(old if isinstance(old, dict) else old.dtype.names):
        storage.copy_corner(new[name], np.asarray(old[name]))
    return NamedArray.of(new[fields], *block.axes)
