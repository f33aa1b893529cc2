"""The three River drift detectors whose state is plain data.

River has no public way to read that state, so it may change with any version. A detector whose
state no longer fits starts afresh, with a warning: that costs one alarm's delay, and not the model.
"""

import functools
import warnings
from typing import Any

from .._core.arguments import check_choice
from .values import from_plain, to_plain

# Beside the arguments: the attributes that hold numbers.
_NUMBERS = {
    "ADWIN": ("_drift_detected",),
    "KSWIN": ("_drift_detected", "n", "p_value"),
    "PageHinkley": (
        "_drift_detected",
        "_sum_increase",
        "_sum_decrease",
        "_min_increase",
        "_max_decrease",
    ),
}


def dump_detector(detector: Any) -> dict[str, Any]:
    from river import drift

    kind = type(detector).__name__
    if kind not in _NUMBERS or type(detector) is not getattr(drift, kind):
        raise TypeError(
            f"the drift detector {kind} cannot be saved: only River's {', '.join(_NUMBERS)} can."
            " Use one of them, or use pickle"
        )
    arguments = detector._get_params()
    if kind == "KSWIN":
        arguments["window"] = list(arguments["window"])
    try:
        state = to_plain(_read_state(kind, detector))
    except (AttributeError, TypeError):
        state = None
    return {"class": kind, "arguments": to_plain(arguments), "state": state}


def _read_state(kind: str, detector: Any) -> dict[str, Any]:
    state = {name: getattr(detector, name) for name in _NUMBERS[kind]}
    if kind == "ADWIN":
        state["buckets"] = bytes(detector._helper.__getstate__())
        state["width"] = detector.width
    elif kind == "KSWIN":
        state["random"] = detector._rng.getstate()
    else:
        state["mean"] = detector._x_mean.get(), detector._x_mean.n
    return state


def load_detector(saved: dict[str, Any]) -> Any:
    from river import drift

    check_choice("the drift detector", kind := saved["class"], _NUMBERS)
    make = functools.partial(getattr(drift, kind), **from_plain(saved["arguments"]))
    detector = make()
    try:
        _write_state(kind, detector, from_plain(saved["state"]))
    except BaseException as error:
        # A panic in River's Rust is no Exception, and its class cannot be imported.
        if not (isinstance(error, Exception) or type(error).__name__ == "PanicException"):
            raise
        warnings.warn(
            f"this version of River cannot take the saved state of its {kind}, so the detector"
            " restarts; the model keeps all that it has learnt",
            stacklevel=1,
        )
        return make()
    return detector


def _write_state(kind: str, detector: Any, state: dict[str, Any]) -> None:
    _read_state(kind, detector)  # each attribute must still exist
    for name in _NUMBERS[kind]:
        float(state[name])  # it must be a number
        setattr(detector, name, state[name])
    if kind == "ADWIN":
        detector._helper.__setstate__(state["buckets"])
        if _read_state(kind, detector) != state:
            raise ValueError("the buckets were misread")
    elif kind == "KSWIN":
        detector._rng.setstate(state["random"])
    elif state["mean"][1]:
        detector._x_mean.update(*state["mean"])
