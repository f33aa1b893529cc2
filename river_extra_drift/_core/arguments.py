"""Checks of constructor arguments, which fail at once and say what is valid."""

import math
import numbers
from collections.abc import Collection
from typing import Any


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not any(value == choice for choice in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def check_flag(name: str, value: Any) -> None:
    check_choice(name, value, (True, False))


def check_number(
    name: str, value: Any, low: float = -math.inf, high: float = math.inf, *, above: bool = False
) -> None:
    """Require a finite number from `low` (or strictly `above` it) to `high`."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if is_number and math.isfinite(value) and low <= value <= high and not (above and value == low):
        return
    bounds = [f" {'above' if above else 'of at least'} {low:g}"] if low > -math.inf else []
    bounds += [f" no more than {high:g}"] if high < math.inf else []
    raise ValueError(f"{name} must be a finite number{' and'.join(bounds)}, not {value!r}")


def check_count(name: str, value: Any, low: int, high: float = math.inf) -> None:
    is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not (is_whole and low <= value <= high):
        bounds = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
        raise ValueError(f"{name} must be a whole number {bounds}, not {value!r}")


def check_seed(seed: Any) -> None:
    if seed is not None:
        check_count("seed", seed, 0)


def check_column(name: str, value: Any) -> None:
    try:
        hash(value)
    except TypeError:
        raise ValueError(f"{name} must be the name of one column, not {value!r}") from None
