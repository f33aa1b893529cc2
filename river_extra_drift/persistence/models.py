"""Each classifier as JSON."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.arguments import check_choice
from .._core.classifier import argument_names
from .._core.named_arrays import NamedArray
from ..adaptive import AdaptiveLVQ, AdaptiveNBCD, DriftForecastingClassifier
from ..live import Live
from ..lvq import LVQ1
from ..naive_bayes import NBCD, NaiveBayes
from ..wrappers import Decider, Frozen, PerKey
from .arrays import dump_array, load_array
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
        Decider,
        Live,
    )
}
StateReader = Callable[[Any, dict[str, Any]], dict[str, Any]]


def dump_model(model: Any) -> dict[str, Any]:
    """The model as JSON's values, but for its arrays and a fleet's generator of models."""
    name = type(model).__name__
    if _CLASSES.get(name) is not type(model):
        raise TypeError(
            f"{name} cannot be saved: only {', '.join(_CLASSES)} have a format that outlasts"
            " River's versions. Save one of those on its own, or use pickle"
        )
    arguments = {n: _dump_entry(n, getattr(model, n)) for n in argument_names(type(model))}
    state = {key: _dump_entry(key, value) for key, value in model.to_state().items()}
    saved = {"class": name, "arguments": arguments, "state": state}
    if model.provenance is not None:
        saved["provenance"] = dump_provenance(model.provenance)
    return saved


def _dump_entry(name: str, value: Any) -> Any:
    """One argument, or one entry of a state."""
    match name:
        case "model":
            return dump_model(value)
        case "models":
            return ([to_plain(key), dump_model(own)] for key, own in value.items())
        case "drift_detector" if value is not None:
            return dump_detector(value)
        case "detectors":
            return [dump_detector(detector) for detector in value]
        case "parts":
            return {
                key: dump_array(part) if isinstance(part, NamedArray) else {"random": part}
                for key, part in value.items()
            }
    return to_plain(value)


def load_model(saved: dict[str, Any], read: StateReader) -> Any:
    """`read` gives a model's state from what its format holds."""
    check_choice("class", saved["class"], _CLASSES)
    arguments = {name: _load_entry(name, value, read) for name, value in saved["arguments"].items()}
    model = _CLASSES[saved["class"]](**arguments)
    state = read(model, saved)
    with np.errstate(all="ignore"):  # a number too large for its type is refused as not finite
        model.from_state({key: _load_entry(key, value, read) for key, value in state.items()})
    if "provenance" in saved:
        model.provenance = load_provenance(saved["provenance"])
    return model


def read_state(model: Any, saved: dict[str, Any]) -> dict[str, Any]:
    state = dict(saved["state"])
    if "parts" in state:
        state["parts"] = {
            name: part["random"] if "random" in part else load_array(name, part)
            for name, part in state["parts"].items()
        }
    return state


def _load_entry(name: str, value: Any, read: StateReader) -> Any:
    match name:
        case "model":
            return load_model(value, read)
        case "models":
            return {from_plain(key): load_model(own, read) for key, own in value}
        case "drift_detector" if value is not None:
            return load_detector(value)
        case "detectors":
            return [load_detector(detector) for detector in value]
        case "parts":
            return value
    return from_plain(value)


def have_same_arguments(first: Any, second: Any) -> bool:
    """Whether two models were constructed alike, whatever random numbers they have drawn."""
    return _construction(first) == _construction(second)


def _construction(model: Any) -> tuple[type, dict[str, Any]]:
    arguments, kind = {}, type(model).__name__
    for name in argument_names(_CLASSES[kind]) if kind in _CLASSES else ():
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
