"""The three ways into a classifier's two kernels: learn a row, predict a row, replay a table.

A family of classifiers is a module with

- `learn(state, row, t, label, w, work)`, which changes `state`;
- `predict(state, row, t, work)`, which leaves each class's probability at the start of `work`.

A row holds one float a column: a value, a category's slot, or NaN. `work` is scratch space.
"""

import functools
import importlib
import types
from typing import Any

import numba
import numpy as np

from .common import CLASSES, COLUMNS, WORK, Array
from .jit import entry_point, view


def _define(family: Any) -> dict[str, Any]:
    def learn_row(state: Any, packed: bytes, t: float, label: int, w: float, work: Any) -> None:
        row = view((len(packed) // 8,), np.float64, packed)
        if len(row) < state.index.sizes[COLUMNS] or len(work) < state.index.sizes[WORK]:
            raise RuntimeError("two threads are teaching this model at once: use a lock")
        family.learn(state, row, t, label, w, view((len(work),), np.float64, work))

    def predict_row(state: Any, packed: bytes, t: float, output: Any) -> None:
        """Leave the probabilities, in sorted order, at the start of `output`."""
        row = view((len(packed) // 8,), np.float64, packed)
        out = view((len(output),), np.float64, output)
        n_classes, n_columns, _, n_work = state.index.sizes
        if len(row) < n_columns or len(out) < n_classes + n_work:
            raise RuntimeError("another thread is teaching this model: use a lock")
        if n_classes:
            family.predict(state, row, t, out[n_classes:])
        for k in range(n_classes):
            out[state.index.rank[k]] = out[n_classes + k]

    def replay(
        state: Any,
        values: Array,
        sources: Array,
        labels: Array,
        weights: Array,
        events: Array,
        times: Array,
        rank: Array,
        out: Array,
        row: Array,
        work: Array,
    ) -> None:
        """Event `i` predicts row i into `out`, and event `~i` learns it.

        Column j is `values[:, sources[j]]`.
        """
        for position in range(len(events)):
            event = events[position]
            i: Any = np.uint64(max(event, ~event))  # unsigned indices need no wrapping
            for j in range(len(sources)):
                if sources[j] >= 0:
                    row[j] = values[i, np.uint64(sources[j])]
            if event < 0:
                family.learn(state, row, times[position], labels[i], weights[i], work)
            elif state.index.sizes[CLASSES]:
                family.predict(state, row, times[position], work)
                for k in range(state.index.sizes[CLASSES]):
                    out[i, rank[k]] = work[k]

    return {"learn_row": learn_row, "predict_row": predict_row, "replay": replay}


_FIXED_TYPES: dict[str, dict[int, Any]] = {
    "learn_row": {2: numba.float64, 3: numba.int64, 4: numba.float64},
    "predict_row": {2: numba.float64},
    "replay": {1: numba.types.Array(numba.float64, 2, "A", readonly=True)},
}


class Entries(types.ModuleType):
    """The entry points for one type of state, each compiled or loaded at its first call.

    They are called without Numba's type dispatch, which would take longer than the kernels do.
    So `parts` must tell apart all states whose types differ. Models share this object, and
    River's `_memory_usage` leaves it out because it is a module.
    """

    def __init__(self, family: str, parts: tuple[bool, ...], allocates: bool):
        super().__init__(family)
        self._key = family, parts, allocates
        self.learn_row = functools.partial(self._first_call, "learn_row")
        self.predict_row = functools.partial(self._first_call, "predict_row")
        self.replay = functools.partial(self._first_call, "replay")

    def _first_call(self, name: str, *arguments: Any) -> None:
        family, _, allocates = self._key
        module = importlib.import_module(f"{__package__}.{family}")
        function = _define(module)[name]
        if not numba.config.DISABLE_JIT:
            fixed = _FIXED_TYPES[name]
            signature = tuple(
                fixed.get(i) or numba.typeof(value) for i, value in enumerate(arguments)
            )
            function = entry_point(function, family, _nrt=allocates).compile(signature)
        setattr(self, name, function)
        function(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return entries_for, self._key


@functools.cache
def entries_for(family: str, parts: tuple[bool, ...], allocates: bool) -> Entries:
    return Entries(family, parts, allocates)
