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
    """Numbers columns, slots and classes in the order in which they were first learnt.

    A slot that was freed stays its feature's, and goes to a later category.
    """

    __slots__ = (
        *("time", "categorical", "cuts", "columns", "tables", "labels"),
        *("slot_columns", "slot_categories", "slot_counts", "is_sparse"),
    )

    def __init__(
        self, time: Any, categorical: Collection[Any], cuts: Mapping[Any, Sequence[float]] | None
    ):
        self.time = time
        self.categorical = frozenset(categorical) if categorical else ()
        self.cuts = cuts or ()
        self.columns: dict[Any, int] = {}
        self.tables: dict[Any, Any] = {}  # for each discrete feature: category -> slot, or Bins
        self.slot_columns: list[int] = []
        self.slot_categories: list[Any] = []  # None for a number, a bin or a freed slot
        self.slot_counts: list[int] = []  # by column, with the freed ones
        self.labels: dict[Any, int] = {}
        self.is_sparse = False  # if so, it does not number every feature

    @property
    def sizes(self) -> Sizes:
        return Sizes(len(self.labels), len(self.columns), len(self.slot_columns))

    def copy(self) -> "Schema":
        twin = copy.copy(self)
        twin.columns, twin.labels = dict(self.columns), dict(self.labels)
        twin.slot_columns, twin.slot_counts = list(self.slot_columns), list(self.slot_counts)
        twin.slot_categories = list(self.slot_categories)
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

    def encode_all(self, name: Any, values: list[Any]) -> list[float | None]:
        """`encode` for many values of one feature."""
        table = self.tables.get(name)
        if type(table) is not dict:
            return [self.encode(name, value) for value in values]
        plain = (str, int) if name in self.categorical else (str,)
        return [table.get(v) if type(v) in plain else self.encode(name, v) for v in values]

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
        """The sizes with a row's `news` and label, and whether any feature is then discrete."""
        classes, columns, slots = self.sizes[:3]
        is_discrete = bool(self.tables)
        classes += label not in self.labels
        if classes > limits.MAX_CLASSES:
            raise ValueError(
                f"the label {show(label)} is past the limit of {limits.MAX_CLASSES:,} classes:"
                " is the target continuous, or an ID?"
            )
        for name, value in news.items():
            if name in self.columns:
                slots += self.slots_needed(name, 1)
                continue
            columns += 1
            slots += len(self.cuts[name]) + 1 if name in self.cuts else 1  # type: ignore[index]
            is_discrete |= name in self.cuts or self.takes_categories(name, value)
            if columns > limits.MAX_FEATURES:
                raise ValueError(
                    f"feature {name!r} is past the limit of {limits.MAX_FEATURES:,} features"
                )
        return Sizes(classes, columns, slots), is_discrete

    def slots_needed(self, name: Any, n_categories: int) -> int:
        """The slots that a feature gains by so many new categories. Others reuse freed ones."""
        room = limits.MAX_CATEGORIES - self.slot_counts[self.columns[name]]
        return max(min(n_categories, room), 0)

    def admit(self, features: Cells, label: Any) -> None:
        """Number a row's label, and its new features with their first values."""
        self.labels.setdefault(label, len(self.labels))
        # Sorting keeps the order of a row's keys, or their case, from changing any result.
        for name in sorted(features, key=lambda name: (str(name).casefold(), repr(name))):
            value = features[name]
            self._add_feature(name, value if self.takes_categories(name, value) else None)

    def _add_feature(self, name: Any, category: Any) -> None:
        """`category` is None for a feature of numbers."""
        self._add_column(name)
        if name in self.cuts:
            self.tables[name] = Bins(self.cuts[name], len(self.slot_columns))  # type: ignore[index]
            for _ in range(len(self.tables[name])):
                self._add_slot(name)
        elif category is None:
            self._add_slot(name)
        else:
            self.tables[name] = {}
            self.place(name, category, len(self.slot_columns))

    def _add_column(self, name: Any) -> None:
        self.columns[name] = len(self.columns)
        self.slot_counts.append(0)

    def _add_slot(self, name: Any) -> None:
        column = self.columns[name]
        self.slot_columns.append(column)
        self.slot_categories.append(None)
        self.slot_counts[column] += 1

    def place(self, name: Any, category: Any, slot: int) -> None:
        """Put a new category in a slot that its feature has freed, or in the next new one."""
        if slot == len(self.slot_columns):
            self._add_slot(name)
        self.tables[name][category], self.slot_categories[slot] = slot, category

    def free(self, name: Any, slots: list[int]) -> list[Any]:
        """Forget the categories in these slots of one feature, and return them."""
        table, categories = self.tables[name], [self.slot_categories[slot] for slot in slots]
        for slot, category in zip(slots, categories, strict=True):
            del table[category]
            self.slot_categories[slot] = None
        return categories

    def free_slots(self) -> list[int]:
        named = self.slot_names()
        return [slot for slot in range(len(self.slot_columns)) if slot not in named]

    def categories(self, name: Any) -> list[Any]:
        """A feature's categories, in the order of their slots."""
        return sorted(self.tables[name], key=self.tables[name].get)

    def cells(self) -> list[list[Any]]:
        """For each slot, its feature and category, or its feature alone if it was freed.

        A number has the category None. So has a binned number, which is listed only once.
        """
        names, cells = list(self.columns), []
        for slot, (j, category) in enumerate(
            zip(self.slot_columns, self.slot_categories, strict=True)
        ):
            table = self.tables.get(names[j])
            if type(table) is dict and category is None:
                cells.append([names[j]])
            elif not isinstance(table, Bins) or slot == table.first_slot:
                cells.append([names[j], category])
        return cells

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
        for name, *content in cells:
            self._fill_slot(name, content)
        if not all(self.tables.values()):
            raise ValueError("a categorical feature has no category")

    def _fill_slot(self, name: Any, content: list[Any]) -> None:
        is_numeric = len(content) == 1 and content[0] is None
        if name in self.columns and (is_numeric or not self.takes_categories(name, None)):
            raise ValueError(f"the feature {name!r} is repeated")
        if self.is_time(name) or len(content) > 1 or (name in self.cuts and not is_numeric):
            raise ValueError(f"the feature {name!r} does not fit the others")
        if is_numeric:
            return self._add_feature(name, None)
        if name not in self.columns:
            self._add_column(name)
            self.tables[name] = {}
        if not content:
            self._add_slot(name)
        elif content[0] in self.tables[name]:
            raise ValueError(f"the feature {name!r} does not fit the others")
        else:
            self.place(name, content[0], len(self.slot_columns))

    def slot_names(self) -> dict[int, tuple[Any, Any]]:
        """The feature and category of each slot that is in use. A number has the category None."""
        found = {slot: (n, value) for n, own in self.tables.items() for value, slot in own.items()}
        names = list(self.columns)
        return {
            slot: found.get(slot, (names[j], None))
            for slot, j in enumerate(self.slot_columns)
            if slot in found or names[j] not in self.tables
        }
