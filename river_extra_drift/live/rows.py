"""A row as it waits: its values in a tuple, beside names that all rows of its kind share."""

import dataclasses
import functools
import itertools
import operator
from collections.abc import Callable, Mapping
from typing import Any

from .._core.values import is_missing

Values = tuple[Any, ...]
NOT_A_DICT: Any = None  # the names of a row such as a text, which a pipeline turns into features


@dataclasses.dataclass(slots=True, eq=False)
class Row:
    id: Any
    names: Values
    values: Values
    t: Any  # as it was passed, beside any time column
    number: int  # its place among all the rows, from 0
    weight: float = 1.0
    since: float = 0.0  # when it began to wait, by the `Clock`
    classes: Values | None = None  # of its answer; None if none was asked for
    probabilities: Values = ()
    decision: Any = None  # None until one is asked for
    memo: bytes = b""  # what the model's second stage needs back with the label
    emphasis: float = 1.0  # on its weight, where `to_label` has picked it and passed over others

    def features(self) -> Any:
        if self.names is NOT_A_DICT:
            return self.values[0]
        return dict(zip(self.names, self.values))  # noqa: B905

    def answer(self) -> dict[Any, float]:
        return dict(zip(self.classes or (), self.probabilities))  # noqa: B905

    def likeliest(self) -> Any:
        return (self.classes or ())[self.probabilities.index(max(self.probabilities))]

    def signature(self) -> Values:
        return signature(self.names, self.values, self.t)


def signature(names: Values, values: Values, t: Any) -> Values:
    """What rows with the same time and values share, however they write a gap."""
    try:
        has_gaps = None in values or any(map(operator.ne, values, values))
    except TypeError:  # pandas' NA is neither true nor false
        has_gaps = True
    if has_gaps and names is not NOT_A_DICT:
        present = [not is_missing(value) for value in values]
        names = tuple(itertools.compress(names, present))
        values = tuple(itertools.compress(values, present))
    return names, values, t


@functools.lru_cache(maxsize=1024)
def layout(keys: Values, hidden: Values) -> tuple[Values, Callable[[Mapping[Any, Any]], Values]]:
    """A row's names, less the hidden ones, in a fixed order, and what picks their values."""
    names = tuple(sorted((key for key in keys if key not in hidden), key=repr))
    if len(names) > 1:  # itemgetter gives a tuple only for two keys or more
        return names, operator.itemgetter(*names)
    return names, lambda x: tuple(x[name] for name in names)
