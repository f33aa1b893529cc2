"""A batch's categories, by codes of its own: a category's slot may change within the batch."""

from typing import Any

import numpy as np

from .._kernels.common import NO_SLOT
from .schema import Schema


class CategoryCodes:
    """Numbers the distinct values of all a batch's discrete features, and tracks their slots."""

    def __init__(self) -> None:
        self.slot_of = np.empty(0)  # NO_SLOT while the model lacks the category
        self._categories: list[Any] = []
        self._spans: dict[Any, slice] = {}  # the codes of each feature
        self._names: list[Any] = []
        self._by_category: dict[Any, dict[Any, int]] = {}

    def add(self, name: Any, distinct: list[Any], places: np.ndarray) -> np.ndarray:
        """Take in a column as `factorise` gives it. Return its codes, with NaN for gaps."""
        start = len(self._categories)
        self._categories += distinct
        self._names += [name] * len(distinct)
        self._spans[name] = slice(start, len(self._categories))
        return np.where(places < 0, np.nan, places + start)

    def look_up_all(self, schema: Schema) -> None:
        """Find every code's slot, and refuse a value that does not suit its feature."""
        self.slot_of = np.empty(len(self._categories))
        for name in self._spans:
            self.look_up(schema, name)

    def look_up(self, schema: Schema, name: Any) -> None:
        if span := self._spans.get(name):
            slots = schema.encode_all(name, self._categories[span])
            self.slot_of[span] = [NO_SLOT if slot is None else slot for slot in slots]

    def names_with_news(self) -> list[Any]:
        return [name for name, span in self._spans.items() if NO_SLOT in self.slot_of[span]]

    def count_new(self, name: Any, codes: np.ndarray) -> int:
        """The number of distinct categories without a slot, among these codes of one feature."""
        span = self._spans[name]
        present = np.bincount(codes[codes == codes].astype(np.int64) - span.start).nonzero()
        return int(np.count_nonzero(self.slot_of[span][present] == NO_SLOT))

    def record(self, schema: Schema, arrivals: np.ndarray) -> None:
        """Tell the schema of the slots that the kernels have given to these codes."""
        slots = self.slot_of[arrivals].astype(np.int64).tolist()
        for code, slot in zip(arrivals.tolist(), slots, strict=True):
            schema.place(self._names[code], self._categories[code], slot)

    def forget(self, name: Any, categories: list[Any]) -> None:
        """Note that these categories have lost their slots."""
        if name not in self._by_category:
            span = self._spans[name]
            pairs = enumerate(self._categories[span], span.start)
            self._by_category[name] = {category: code for code, category in pairs}
        codes = self._by_category[name]
        self.slot_of[[codes[category] for category in categories if category in codes]] = NO_SLOT
