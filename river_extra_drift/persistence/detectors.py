"""The three River drift detectors whose state is plain data.

River has no public way to read that state, so loading checks that each attribute still exists.
"""

from typing import Any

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
    state = {name: getattr(detector, name) for name in _NUMBERS[kind]}
    if kind == "ADWIN":
        state["buckets"] = bytes(detector._helper.__getstate__())
        state["width"] = detector.width
    elif kind == "KSWIN":
        arguments["window"] = list(arguments["window"])
        state["random"] = detector._rng.getstate()
    else:
        state["mean"] = detector._x_mean.get(), detector._x_mean.n
    return {"class": kind, "arguments": to_plain(arguments), "state": to_plain(state)}


def load_detector(saved: dict[str, Any]) -> Any:
    from river import drift

    kind, state = saved["class"], from_plain(saved["state"])
    names = _NUMBERS[kind]
    detector = getattr(drift, kind)(**from_plain(saved["arguments"]))
    for name in names:
        if not hasattr(detector, name):
            raise ValueError(f"this version of River's {kind} has no {name}")
        float(state[name])  # it must be a number
        setattr(detector, name, state[name])
    if kind == "ADWIN":
        _set_buckets(detector, state["buckets"])
        if (
            bytes(detector._helper.__getstate__()) != state["buckets"]
            or detector.width != state["width"]
        ):
            raise ValueError("this version of River's ADWIN does not read the saved buckets")
    elif kind == "KSWIN":
        detector._rng.setstate(state["random"])
    elif state["mean"][1]:
        detector._x_mean.update(*state["mean"])
    return detector


def _set_buckets(detector: Any, buckets: bytes) -> None:
    try:
        detector._helper.__setstate__(buckets)
    except BaseException as error:
        # A panic in River's Rust is no Exception, and its class cannot be imported.
        if type(error).__name__ != "PanicException":
            raise
        raise ValueError("this version of River's ADWIN does not read the saved buckets") from None
