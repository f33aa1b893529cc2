"""Which columns are watched, and the kernel's arrays for them."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from .._core import named_arrays
from .._core.named_arrays import NamedArray
from .._core.storage import allocate
from .._kernels.monitor.state import (
    BLOCK_ROWS,
    NUMBERS,
    PROBABILITIES,
    SIGNALS,
    TEXT,
    State,
    blueprint,
    room_for,
)
from ..limits import LARGEST_VALUE
from .chunks import Chunk, Key

MOST_FEATURES, MOST_CLASSES = 2_000, 50
FEWEST_ROWS = 8  # of one block, that a column must fill to be watched; rare words never do


class Columns:
    def __init__(self) -> None:
        self.places: dict[Key, int] = {}
        self.has_times = False
        self.state: Any = None  # a `State`, from the first block on
        self._sizes: Any = None

    @property
    def n_blocks(self) -> int:
        return 0 if self.state is None else int(self.state.header["n_blocks"][0])

    def signals_of(self, key: Key) -> range:
        first = int(self.state.columns["first_signal"][self.places[key]])
        return range(first, first + len(SIGNALS[key[0]]))

    def _blueprint(self, n_blocks: int) -> Any:
        return blueprint([kind for kind, _ in self.places], n_blocks, self.has_times)

    def _allocate(self, n_blocks: int) -> None:
        """Make room for the columns, and for the stream to reach `n_blocks`."""
        sizes = len(self.places), self.has_times, room_for(n_blocks)
        if sizes == self._sizes:
            return
        self.state, self._sizes = allocate(self._blueprint(n_blocks), self.state), sizes
        kinds = np.array([kind for kind, _ in self.places], np.int64)
        widths = np.array([len(SIGNALS[kind]) for kind in kinds.tolist()], np.int64)
        columns = self.state.columns
        columns["kind"], columns["first_signal"] = kinds, np.cumsum(widths) - widths
        columns["table"] = np.cumsum(kinds == TEXT) - 1
        self.state.signals["kind"] = [own for kind in kinds.tolist() for own in SIGNALS[kind]]

    def read(self, chunk: Chunk, ignored: Collection[Any]) -> np.ndarray:
        """The chunk with a line for each column, after taking up any that are new and common."""
        n_rows, n_blocks, n_known = len(chunk.moments), self.n_blocks, len(self.places)
        found = {key: cells for key, *cells in chunk.columns(ignored, self._may_be_watched)}
        births = self._admit({k: c for k, c in found.items() if k not in self.places}, n_rows)
        self.has_times = self.has_times or bool(np.isfinite(chunk.moments).any())
        self._allocate(n_blocks + n_rows // BLOCK_ROWS)
        if births:
            self.state.columns["born"][n_known:] = np.add(births, n_blocks)
        matrix = np.full((len(self.places), n_rows), np.nan)
        for key, j in self.places.items():
            if key in found:
                rows, floats = found[key]
                matrix[j, rows] = floats
            elif key[0] == PROBABILITIES:
                matrix[j, (chunk.probabilities > 0).any(axis=0)] = 0.0
        return matrix

    def _may_be_watched(self, name: Any, n_values: int) -> bool:
        places = self.places
        return n_values >= FEWEST_ROWS or (NUMBERS, name) in places or (TEXT, name) in places

    def _admit(self, strangers: Mapping[Key, Any], n_rows: int) -> list[int]:
        """Number the columns that fill enough of a block, and return the first for each."""
        common = []
        for key, (rows, floats) in strangers.items():
            is_filled = np.zeros(n_rows, bool)
            is_class = key[0] == PROBABILITIES
            is_filled[rows] = floats > 0 if is_class else abs(floats.astype(float)) < LARGEST_VALUE
            is_common = is_filled.reshape(-1, BLOCK_ROWS).sum(axis=1) >= FEWEST_ROWS
            if is_common.any():
                common.append((int(is_common.argmax()), key))
        if not common:
            return []
        n_classes = sum(kind == PROBABILITIES for kind, _ in self.places)
        room = {True: MOST_CLASSES - n_classes, False: MOST_FEATURES + n_classes - len(self.places)}
        births = []
        for born, key in sorted(common, key=lambda own: (own[0], own[1][0], str(own[1][1]))):
            if room[key[0] == PROBABILITIES] > 0:
                room[key[0] == PROBABILITIES] -= 1
                self.places[key] = len(self.places)
                births.append(born)
        return births

    def release(self, unseen_since: int) -> None:
        """Stop watching the features that have had no value since this block."""
        columns = self.state.columns
        is_kept = (columns["last_seen"] >= unseen_since) | (columns["kind"] == PROBABILITIES)
        if is_kept.all():
            return
        widths = np.diff(columns["first_signal"], append=len(self.state.signals))
        kept = {"column": is_kept, "signal": np.repeat(is_kept, widths)}
        kept["table"] = is_kept[columns["kind"] == TEXT]
        first_axes = (next(iter(part.axes), "") for part in self._blueprint(0))
        pairs = zip(self.state, first_axes, strict=True)
        self.state = State(*(part[kept[axis]] if axis else part for part, axis in pairs))
        keys = (key for key, j in self.places.items() if is_kept[j])
        self.places, self._sizes = {key: j for j, key in enumerate(keys)}, None
        self._allocate(self.n_blocks)

    def export(self) -> dict[str, NamedArray]:
        if self.state is None:
            return {}
        parts = zip(State._fields, self.state, self._blueprint(self.n_blocks), strict=True)
        return {name: named_arrays.export(name, own.copy(), part) for name, own, part in parts}

    @classmethod
    def restore(
        cls, keys: list[Key], has_times: bool, n_blocks: int, saved: Mapping[str, NamedArray]
    ) -> "Columns":
        columns = cls()
        columns.places, columns.has_times = {key: j for j, key in enumerate(keys)}, has_times
        if len(columns.places) != len(keys) or any(kind not in SIGNALS for kind, _ in keys):
            raise ValueError("a watched column is repeated, or of no known kind")
        if len(keys) > (MOST_FEATURES + MOST_CLASSES if n_blocks else 0):
            raise ValueError("there are too many watched columns")
        if set(saved) != set(State._fields if n_blocks else ()):
            raise ValueError("the monitor has other arrays than it should")
        if n_blocks:
            columns._allocate(n_blocks)
            parts = zip(State._fields, columns.state, columns._blueprint(n_blocks), strict=True)
            for name, values, part in parts:
                named_arrays.restore(name, values, part, saved[name])
        if columns.n_blocks != n_blocks:
            raise ValueError("the monitor's count of rows does not fit its arrays")
        return columns
