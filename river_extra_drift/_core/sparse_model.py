"""A model of experts that also takes sparse rows, such as a text's words.

Every feature starts as a column. Once the columns far outnumber a row's values, the model turns
sparse for good. From then on a new feature is a *key*, which costs nothing in the rows that lack
it, and becomes a column only if most rows have it.
"""

import array
import copy
import dataclasses
import itertools
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import limits
from .._kernels.adaptive import first_rows
from .._kernels.adaptive.experts import keys
from .batch import Batch
from .encoding import Growth, find_growth, pack_slowly
from .events import LEARN, Events
from .expert_model import ExpertModel
from .replay import Plan, plan_row_by_row
from .schema import Cells, Schema
from .values import BOOLEAN_TYPES, is_missing

# Rows are sparse once there are so many columns for each of their values. Wide rows need fewer, and
# a narrow table is never sparse, however many gaps it has.
COLUMNS_PER_VALUE, WIDE_COLUMNS_PER_VALUE, WIDE, NARROW = 8, 2, 1024, 48
FIRST_ROWS = 4  # fewer do not show which features most rows have
COMMON = 0.75  # the share of the rows that a column of a sparse model needs
REVIEW_ROWS = 61  # a prime, so as to share no rhythm with the rows


def _is_sparse(n_values: float, n_columns: int) -> bool:
    most = min(COLUMNS_PER_VALUE * n_values, WIDE_COLUMNS_PER_VALUE * n_values + WIDE)
    return n_columns > max(most, NARROW)


def _code(name: Any) -> int:
    """Python's own hash differs between processes."""
    return zlib.crc32(str(name).encode(errors="surrogatepass"))


def _read_key(schema: Schema, name: Any, value: Any) -> list[tuple[int, float]]:
    """A number is its key's value, and 0 is absent. A category adds a second key."""
    if schema.encode(name, value) is not None:  # it refuses what no feature can hold
        return []
    is_flag = isinstance(value, BOOLEAN_TYPES) and name not in schema.categorical
    if is_flag or not schema.takes_categories(name, value):
        return [(_code(name), float(value))] if value else []
    return [(_code(name), 1.0), (_code(f"{name}={value}"), 1.0)]


class SparseModel(ExpertModel):
    def _pack_slowly(self, x: Any) -> tuple[bytes, Cells]:
        """The columns, then each key's code and value, and last the number of columns."""
        schema = self._schema
        if not (schema.is_sparse and isinstance(x, Mapping)):
            return pack_slowly(schema, x)
        columns, dense, pairs = schema.columns, {}, []
        for name, value in x.items():
            if name in columns or schema.is_time(name):
                dense[name] = value
            elif type(value) is int and 0 < value < limits.LARGEST_VALUE and not schema.categorical:
                pairs.append((_code(name), float(value)))
            else:
                pairs += _read_key(schema, name, value)
        row, news = pack_slowly(schema, dense)
        pairs.sort()  # so that the order of a row's keys changes no result
        return row + array.array("d", [*itertools.chain(*pairs), len(columns)]).tobytes(), news

    def _review(self, x: dict[Any, Any], label: Any, news: Cells) -> Cells | None:
        schema = self._schema
        if schema.is_sparse:
            is_due = self._n_rows % REVIEW_ROWS == 0
            return news | self._common_keys(x) if is_due else None
        n_new = len(news.keys() - schema.columns.keys())
        if not n_new or self._n_rows < FIRST_ROWS:
            return None
        n_columns = len(schema.columns) + n_new
        n_values = sum(not (is_missing(x[name]) or schema.is_time(name)) for name in x)
        if not _is_sparse(n_values, n_columns):
            return None
        if self._is_young and not _is_sparse(self._presence().sum(), n_columns):
            return None
        schema.sizes_with({}, label)  # it refuses too many classes before anything has changed
        self._adopt(self._sparse_twin())
        return self._pack_slowly(x)[1]

    def _presence(self) -> np.ndarray:
        """The share of a young model's rows that has each column."""
        cells = self._state.first_rows[: self._n_rows, first_rows.FIRST_COLUMN :]
        return 1 - np.isnan(cells[:, : len(self._schema.columns)]).mean(axis=0)

    def _sparse_twin(self) -> "SparseModel":
        """A young model learns its rows again, with only the common features as columns."""
        twin = self.clone() if self._is_young else copy.deepcopy(self)
        twin._schema.is_sparse, twin._allowed_labels = True, list(self._schema.labels)
        twin._resize(twin._capacity, bool(twin._schema.tables))
        if self._is_young:
            shares = dict(zip(self._schema.columns, self._presence(), strict=True))
            rows = list(
                self._recall(self._schema, self._state.first_rows[: self._n_rows], self._time_kind)
            )
            cells = {name: value for x, *_ in reversed(rows) for name, value in x.items()}
            common = {name: cells[name] for name, share in shares.items() if share >= COMMON}
            twin._admit(common, rows[0][1], 1)
            for row in rows:
                twin.learn_one(*row)
        return twin

    def _common_keys(self, x: dict[Any, Any]) -> Cells:
        [state] = (own for own in self._state.experts if isinstance(own, keys.State))
        common = {
            name: value
            for name, value in x.items()
            if name not in self._schema.columns
            and not is_missing(value)
            and keys.presence(state, _code(name), self._n_rows) >= COMMON
        }
        return common if len(self._schema.columns) + len(common) <= WIDE else {}

    def _adopt(self, twin: "SparseModel") -> None:
        if self._budget is not None:
            self._budget.spend(twin._n_bytes - self._n_bytes)
        self._schema, self._state, self._capacity = twin._schema, twin._state, twin._capacity
        self._time_kind = twin._time_kind
        self._connect()

    def _plan(self, batch: Batch, events: Events) -> Plan:
        """A table that may hold keys goes row by row, and to a copy, as a row may be refused."""
        batch = _without_fill(batch)
        if not self._may_hold_keys(batch, events.effective(batch)):
            return super()._plan(batch, events)
        twin = copy.deepcopy(self) if LEARN in events.kinds or batch.desk else self
        predictions = plan_row_by_row(twin, batch, events).run()

        def run() -> Any:
            if twin is not self:
                self._adopt(twin)
            return predictions

        return Plan(run, twin._n_bytes - self._n_bytes)

    def _may_hold_keys(self, batch: Batch, events: Events) -> bool:
        schema = self._schema
        names = [name for name in batch.columns if not schema.is_time(name)]
        n_columns = len(schema.columns)
        if schema.is_sparse:
            return any(name not in schema.columns for name in names)
        if len(schema.columns.keys() | names) <= max(NARROW, n_columns):
            return False
        for step in find_growth(schema, batch, events):
            n_columns += len(step.news)
            if step.news and _is_sparse(_count_values(batch, names, events, step), n_columns):
                return True
        return False


def _without_fill(batch: Batch) -> Batch:
    """River's text transformers give sparse pandas columns, whose zeros are absent words."""
    is_pandas = batch.frame is not None and batch.frame.implementation.is_pandas()
    kinds = batch.frame.to_native().dtypes.items() if is_pandas else ()
    names = [name for name, kind in kinds if getattr(kind, "fill_value", None) == 0]
    if len(names) <= NARROW:
        return batch
    numbers = {name: batch.columns[name].astype(float) for name in names}
    gappy = {name: np.where(own == 0, np.nan, own) for name, own in numbers.items()}
    return dataclasses.replace(batch, columns=batch.columns | gappy, matrix=None)


def _count_values(batch: Batch, names: list[Any], events: Events, step: Growth) -> int:
    row = events.rows[step.position]
    return sum(not is_missing(batch.columns[name][row]) for name in names)
