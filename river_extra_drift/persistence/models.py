"""Each classifier as JSON."""

import inspect
import math
from typing import Any

from .. import limits
from .._core import storage
from .._core.arguments import check_choice, check_count
from .._core.clock import KINDS, Clock
from .._core.compiled import CompiledClassifier
from .._core.schema import Schema
from .._core.values import is_missing
from .._kernels.common import Sizes
from ..adaptive import AdaptiveLVQ, AdaptiveNBCD, DriftForecastingClassifier
from ..lvq import LVQ1
from ..naive_bayes import NBCD, NaiveBayes
from ..wrappers import Frozen, PerKey
from .arrays import dump_state, fill_state
from .detectors import dump_detector, load_detector
from .provenance import dump_provenance, load_provenance
from .values import from_plain, to_plain

_CLASSES = {
    kind.__name__: kind
    for kind in (
        DriftForecastingClassifier,
        AdaptiveNBCD,
        AdaptiveLVQ,
        NBCD,
        LVQ1,
        NaiveBayes,
        Frozen,
        PerKey,
    )
}
_ARGUMENTS = {name: list(inspect.signature(kind).parameters) for name, kind in _CLASSES.items()}
_NESTED: dict[str, Any] = {"drift_detector": (dump_detector, load_detector)}


def dump_model(model: Any) -> dict[str, Any]:
    """The model as JSON's values, but for its arrays and a fleet's generator of models."""
    name = type(model).__name__
    if _CLASSES.get(name) is not type(model):
        raise TypeError(
            f"{name} cannot be saved: only {', '.join(_CLASSES)} have a format that outlasts"
            " River's versions. Save one of those on its own, or use pickle"
        )
    arguments = {}
    for argument in _ARGUMENTS[name]:
        value = getattr(model, argument)
        is_nested = argument in _NESTED and value is not None
        arguments[argument] = _NESTED[argument][0](value) if is_nested else to_plain(value)
    saved: dict[str, Any] = {"class": name, "arguments": arguments}
    if model.provenance is not None:
        saved["provenance"] = dump_provenance(model.provenance)
    if isinstance(model, Frozen):
        return saved | {"rows_learnt": model._n_learnt}
    if isinstance(model, PerKey):
        return saved | {"models": ([to_plain(k), dump_model(m)] for k, m in model.models.items())}
    if isinstance(model, NBCD):
        saved["detectors"] = [dump_detector(detector) for detector in model._detectors]
    return saved | _dump_compiled(model)


def have_same_arguments(first: Any, second: Any) -> bool:
    """Whether two models were constructed alike, whatever random numbers they have drawn."""
    return _construction(first) == _construction(second)


def _construction(model: Any) -> tuple[type, dict[str, Any]]:
    arguments = {}
    for name in _ARGUMENTS.get(type(model).__name__, ()):
        value = getattr(model, name)
        if value is None:
            continue
        if name == "model":
            value = _construction(value)
        elif name == "drift_detector":
            value = type(value), dump_detector(value)["arguments"]
        elif name in ("categorical", "labels"):
            value = set(value)
        elif name == "cuts":
            value = {feature: list(points) for feature, points in value.items()}
        arguments[name] = value
    return type(model), arguments


def load_model(saved: dict[str, Any]) -> Any:
    check_choice("class", saved["class"], _CLASSES)
    arguments = {
        name: _NESTED[name][1](value)
        if name in _NESTED and value is not None
        else from_plain(value)
        for name, value in saved["arguments"].items()
    }
    model = _CLASSES[saved["class"]](**arguments)
    if isinstance(model, Frozen):
        check_count("rows_learnt", saved["rows_learnt"], 0, model.n_rows)
        model._n_learnt = saved["rows_learnt"]
    elif isinstance(model, PerKey):
        model._adopt({from_plain(key): load_model(own) for key, own in saved["models"]})
    else:
        _load_compiled(model, saved)
    if isinstance(model, NBCD):
        model._detectors = [load_detector(detector) for detector in saved["detectors"]]
        if (
            len(model._detectors)
            != (model.drift_detector is not None) * model._schema.sizes.columns
        ):
            raise ValueError("the detectors do not match the features")
    if "provenance" in saved:
        model.provenance = load_provenance(saved["provenance"])
    return model


_NESTED["model"] = dump_model, load_model


def _dump_compiled(model: CompiledClassifier) -> dict[str, Any]:
    schema = model._schema
    # In the order of their slots: each number or binned number once, and each category.
    cells = dict.fromkeys(
        (name, None if name in schema.cuts else category) for name, category in schema.slot_names()
    )
    return {
        "labels": to_plain(list(schema.labels)),
        "cells": [to_plain(list(cell)) for cell in cells],
        "clock": {"kind": model._clock.kind, "now": float(model._clock.now)},
        "room": list(model._room),
        "state": dump_state(model._state),
    }


def _fill_schema(schema: Schema, labels: list[Any], cells: list[Any]) -> None:
    schema.labels.update((label, k) for k, label in enumerate(labels))
    if len(schema.labels) != len(labels) or any(map(is_missing, labels)) or (cells and not labels):
        raise ValueError("a label is repeated or missing")
    for name, category in cells:
        is_category = category is not None
        is_known = name in schema.columns
        if is_known and not (is_category and schema.takes_categories(name, category)):
            raise ValueError(f"the feature {name!r} is repeated")
        if (is_known and category in schema.tables[name]) or schema.is_time(name):
            raise ValueError(f"the feature {name!r} does not fit the others")
        schema.add(name, category, is_category)


def _load_compiled(model: CompiledClassifier, saved: dict[str, Any]) -> None:
    schema = model._schema
    _fill_schema(schema, from_plain(saved["labels"]), from_plain(saved["cells"]))
    sizes, is_discrete = schema.sizes, bool(schema.tables)
    check_count("the number of classes", sizes.classes, 0, limits.MAX_CLASSES)
    room = Sizes(*saved["room"])
    for name, size, spare in zip(Sizes._fields, sizes, room, strict=True):
        check_count(f"the room for {name}", spare, size, size + size // 4)
    model._make_room(room, is_discrete)
    fill_state(model._state, model._blueprint_at(sizes, is_discrete), saved["state"])
    model._connect()
    storage.write_index(model._state.index, schema, model.classes, from_scratch=True)

    check_choice("the clock's kind", saved["clock"]["kind"], KINDS)
    model._clock = Clock(saved["clock"]["kind"], float(saved["clock"]["now"]))
    if not math.isfinite(model._clock.now):
        raise ValueError("the clock's time is not finite")
