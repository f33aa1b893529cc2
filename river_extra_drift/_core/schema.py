"""The features, categories and classes that a model has met, and their numbers."""

import bisect
import copy
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from .. import limits
from .._kernels.common import Sizes
from .values import (
    BOOLEAN_TYPES,
    CATEGORY_TYPES,
    DATE_TYPES,
    check_hashable,
    is_missing,
    is_number,
    show,
    to_float,
)

Cells = dict[Any, Any]  # feature name -> value


class Bins:
    """Maps a number to the slot of its bin, as a dict maps a category to its slot."""

    def __init__(self, cuts: Sequence[float], first_slot: int):
        self.cuts = list(cuts)
        self.first_slot = first_slot

    def __getitem__(self, value: Any) -> float:
        number = to_float(value)
        return (
            number if number != number else self.first_slot + bisect.bisect_left(self.cuts, number)
        )

    def __len__(self) -> int:
        return len(self.cuts) + 1

    def items(self) -> list[tuple[str, int]]:
        edges = [-math.inf, *self.cuts, math.inf]
        return [
            (f"({edges[i]:g}, {edges[i + 1]:g}]", self.first_slot + i) for i in range(len(self))
        ]


class Schema:
    """Numbers columns, slots and classes in the order in which they were first learnt."""

    __slots__ = ("time", "categorical", "cuts", "columns", "tables", "slot_columns", "labels")

    def __init__(
        self, time: Any, categorical: Collection[Any], cuts: Mapping[Any, Sequence[float]] | None
    ):
        self.time = time
        self.categorical = frozenset(categorical) if categorical else ()
        self.cuts = cuts or ()
        self.columns: dict[Any, int] = {}
        self.tables: dict[Any, Any] = {}  # for each discrete feature: category -> slot, or Bins
        self.slot_columns: list[int] = []
        self.labels: dict[Any, int] = {}

    @property
    def sizes(self) -> Sizes:
        return Sizes(len(self.labels), len(self.columns), len(self.slot_columns))

    def copy(self) -> "Schema":
        twin = copy.copy(self)
        twin.columns, twin.labels = dict(self.columns), dict(self.labels)
        twin.slot_columns = list(self.slot_columns)
        twin.tables = {name: copy.copy(table) for name, table in self.tables.items()}
        return twin

    def is_time(self, name: Any) -> bool:
        return self.time is not None and name == self.time

    def takes_categories(self, name: Any, value: Any) -> bool:
        """Whether a feature is categorical, or would be if `value` were its first."""
        if name in self.columns:
            return type(self.tables.get(name)) is dict
        is_text = isinstance(value, CATEGORY_TYPES) and name not in self.cuts
        return is_text or name in self.categorical

    def encode(self, name: Any, value: Any) -> float | None:
        """A value as kernels take it, or None if its feature or category is new."""
        if is_missing(value):
            return math.nan
        table = self.tables.get(name)
        if self.takes_categories(name, value):
            self._check_category(name, value, table)
            return None if table is None else table.get(value)
        if not (is_number(value) or isinstance(value, BOOLEAN_TYPES)):
            raise self._refusal(name, value)
        number = to_float(value)
        if name not in self.columns:
            return number if number != number else None
        return number if table is None else table[number]

    def _check_category(self, name: Any, value: Any, table: dict[Any, int] | None) -> None:
        if name in self.categorical:
            check_hashable(value, f"feature {name!r}")
        elif not isinstance(value, CATEGORY_TYPES):
            if not is_number(value):
                raise self._refusal(name, value)
            # Data frames turn a column of booleans with gaps into floats.
            if not (value in (0, 1) and table and (True in table or False in table)):
                raise TypeError(
                    f"feature {name!r} has held categories such as {show(next(iter(table or ())))}"
                    f" but is now the number {show(value)}: pass None for a missing number, or"
                    " list the feature in `categorical`"
                )

    def _refusal(self, name: Any, value: Any) -> TypeError:
        if isinstance(value, DATE_TYPES):
            cure = f"set time={name!r}" if self.time is None else "drop it or turn it into a number"
            return TypeError(f"feature {name!r} is a date ({show(value)}): {cure}")
        if isinstance(value, CATEGORY_TYPES):
            return TypeError(
                f"feature {name!r} is numeric but is now {show(value)}: pass None for a missing"
                " number, or list the feature in `categorical`"
            )
        return TypeError(
            f"feature {name!r} must be a number, text, a boolean or None, not {show(value)}"
        )

    def sizes_with(self, news: Cells, label: Any) -> tuple[Sizes, bool]:
        """The sizes after `admit`, and whether any feature is then discrete."""
        classes, columns, slots, _ = self.sizes
        is_discrete = bool(self.tables)
        classes += label not in self.labels
        if classes > limits.MAX_CLASSES:
            raise ValueError(
                f"the label {show(label)} is past the limit of {limits.MAX_CLASSES:,} classes:"
                " is the target continuous, or an ID?"
            )
        for name, value in news.items():
            columns += name not in self.columns
            slots += len(self.cuts[name]) + 1 if name in self.cuts else 1  # type: ignore[index]
            is_discrete |= name in self.cuts or self.takes_categories(name, value)
            if columns > limits.MAX_FEATURES:
                raise ValueError(
                    f"feature {name!r} is past the limit of {limits.MAX_FEATURES:,} features"
                )
            if len(self.tables.get(name, ())) >= limits.MAX_CATEGORIES:
                raise ValueError(
                    f"feature {name!r} is past the limit of {limits.MAX_CATEGORIES:,} categories:"
                    " drop it if it is an ID or free text"
                )
        return Sizes(classes, columns, slots), is_discrete

    def admit(self, news: Cells, label: Any) -> None:
        """Number a row's new features and categories, and its label."""
        self.labels.setdefault(label, len(self.labels))
        # Sorting keeps the order of a row's keys, or their case, from changing any result.
        for name in sorted(news, key=lambda name: (str(name).casefold(), repr(name))):
            self.add(name, news[name], self.takes_categories(name, news[name]))

    def add(self, name: Any, value: Any, is_category: bool) -> None:
        column = self.columns.setdefault(name, len(self.columns))
        slot = len(self.slot_columns)
        if name in self.cuts:
            self.tables[name] = Bins(self.cuts[name], slot)  # type: ignore[index]
        elif is_category:
            self.tables.setdefault(name, {})[value] = slot
        self.slot_columns += [column] * (len(self.tables[name]) if name in self.cuts else 1)

    def cells(self) -> list[list[Any]]:
        """In the order of their slots: each number or binned number once, and each category."""
        pairs = ((n, None if n in self.cuts else category) for n, category in self.slot_names())
        return [list(pair) for pair in dict.fromkeys(pairs)]

    def fill(self, labels: list[Any], cells: list[list[Any]]) -> None:
        """Number the labels and `cells` of a saved model, which may be damaged."""
        self.labels.update((label, k) for k, label in enumerate(labels))
        if (
            len(self.labels) != len(labels)
            or any(map(is_missing, labels))
            or (cells and not labels)
        ):
            raise ValueError("a label is repeated or missing")
        if len(labels) > limits.MAX_CLASSES:
            raise ValueError(f"it has more than {limits.MAX_CLASSES:,} classes")
        for name, category in cells:
            is_category, is_known = category is not None, name in self.columns
            if is_known and not (is_category and self.takes_categories(name, category)):
                raise ValueError(f"the feature {name!r} is repeated")
            if (is_known and category in self.tables[name]) or self.is_time(name):
                raise ValueError(f"the feature {name!r} does not fit the others")
            self.add(name, category, is_category)

    def slot_names(self) -> list[tuple[Any, Any]]:
        """Each slot's feature and category, which is None for a numeric feature."""
        names = list(self.columns)
        categories = {
            slot: value for table in self.tables.values() for value, slot in table.items()
        }
        return [(names[j], categories.get(slot)) for slot, j in enumerate(self.slot_columns)]
