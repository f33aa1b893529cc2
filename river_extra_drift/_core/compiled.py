"""The River classifier around a family of kernels."""

import abc
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from math import nan
from typing import Any, ClassVar

import numpy as np

from .. import limits
from .._kernels.common import ANY_NUMBER_OF_ROWS, Index, Sizes
from .._kernels.entries import Family, entries_for, ignore
from ..limits import LARGEST_VALUE
from ..report import DriftReport, Trend, judge
from . import named_arrays, storage, times
from .arguments import check_choice, check_column, check_count, check_number
from .batch import Batch, Predictions
from .budget import Budget
from .classifier import BatchClassifier
from .encoding import encode_batch, find_growth, make_packer, pack_slowly
from .events import LEARN, Events
from .labels import Vocabulary, checked_labels
from .replay import Plan
from .schema import Cells, Schema
from .times import NUMBER, check_same_kind, read_time
from .values import check_hashable, check_weight, in_sorted_order, is_missing, show_all


class CompiledClassifier(BatchClassifier):
    """Turns rows into arrays, grows the state, and calls one kernel for each method."""

    # The rows that the state has capacity for, at each stage of its life.
    _row_capacities: ClassVar[tuple[int, ...]] = (ANY_NUMBER_OF_ROWS,)

    def __init__(
        self,
        time: Any,
        categorical: Collection[Any] | None,
        horizon: float,
        labels: Collection[Any] | None,
        cuts: Mapping[Any, Sequence[float]] | None = None,
    ):
        check_column("time", time)
        check_number("horizon", horizon, 0)
        if not isinstance(categorical, (list, tuple, set, frozenset, type(None))):
            raise ValueError(f"categorical must be a list of feature names, not {categorical!r}")
        self.time = time
        self.categorical = categorical or None  # River's `clone` fails on an empty tuple
        self.horizon = horizon
        self.labels = self._allowed_labels = checked_labels(labels)
        self._budget: Budget | None = None
        self._schema = Schema(time, categorical or (), cuts)
        self._time_kind: str | None = None  # of the times learnt
        self._expects_none = False
        self._always_careful = False  # whether each row must go through `_learn_packed`
        self._state: Any = None
        self._resize(Sizes(0, 0, 0, self._row_capacities[0]), is_discrete=False)
        self._configure()
        self._connect()

    @property
    @abc.abstractmethod
    def _family(self) -> Family: ...

    @abc.abstractmethod
    def _blueprint(self, index: Index, capacity: Sizes) -> Any:
        """The state's named tuple, with a `Block` for each array."""

    def _configure(self) -> None:
        """Derive the kernels' settings from the arguments, which are their only home."""
        self._state.timekeeper[0].horizon = self.horizon

    def _configure_features(self, names: list[Any]) -> None:
        """Write the settings of features that were just admitted into the state."""

    @property
    def _allocates(self) -> bool:
        """Whether the kernels need Numba's runtime, which makes each call dearer."""
        return False

    @property
    def _multiclass(self) -> bool:
        return True

    @property
    def classes(self) -> list[Any]:
        """The labels learnt so far, in sorted order."""
        return list(self._classes)

    @property
    def _n_rows(self) -> int:
        return int(self._state.timekeeper[0].n_rows)

    @property
    def last_time(self) -> Any:
        """The time of the last row learnt, or the latest such in a fleet. None if none had one."""
        now = float(self._state.timekeeper[0].now)
        return None if self._time_kind is None else times.to_user_time(now, self._time_kind)

    def _learners(self) -> Iterator["CompiledClassifier"]:
        yield self

    def _role_columns(self) -> list[Any]:
        return [self.time]

    def _join(self, labels: Collection[Any] | None, budget: Budget | None) -> None:
        self._allowed_labels = labels if self.labels is None else self.labels
        self._budget = budget

    @property
    def _n_bytes(self) -> int:
        return sum(getattr(part, "nbytes", 0) for _, part in storage.leaves(self._state))

    def learn_one(self, x: dict[Any, Any], y: Any, t: Any = None, w: float = 1.0) -> None:
        """Learn a row with weight `w`, at time `t` or else at that of its time column.

        A row with no label or no weight is skipped. A refused row changes nothing.
        """
        # This and `predict_proba_one` are the hot paths, where each Python call shows.
        pack, learn_row = self._pack, self._entries.learn_row
        row = pack(x)
        try:
            label = self._schema.labels[y]
        except (KeyError, TypeError):
            row = None
        if row is None or w != 1.0 or self._always_careful:
            return self._learn_with_care(x, y, t, w)
        if t is None and self.time is None:
            moment = nan
        elif self._time_kind is None:
            return self._learn_with_care(x, y, t, w)
        else:
            moment = self._read_time(x.get(self.time) if t is None and self.time is not None else t)
        if not learn_row(self._state, self._workspace.parts[0], row, moment, label, 1.0):
            self._learn_with_care(x, y, t, w)

    def _learn_with_care(self, x: dict[Any, Any], y: Any, t: Any, w: float) -> None:
        """Learn a row that may bring something new, or be refused."""
        row = self._pack(x)
        news: Cells = {}
        was_usual = row is not None
        if row is None:
            row, news = pack_slowly(self._schema, x)
        moment, kind = read_time(self._given_time(x, t))
        check_same_kind(self._time_kind, kind)
        weight = check_weight(w)
        check_hashable(y, "a label")
        if weight and is_missing(y) and self._classes and self._family.observe is not ignore:
            self._entries.observe_row(self._state, self._workspace.parts[0], row, moment)
        if is_missing(y) or weight == 0:
            return
        if not (kind or self._time_kind):
            self._check_time_column(x)
        if y not in self._schema.labels:
            self._check_labels([y])
        if news or y not in self._schema.labels or self._n_rows >= self._capacity.rows:
            self._admit(news, y, self._n_rows + 1)
            row, _ = pack_slowly(self._schema, x)
        if not (was_usual or self._expects_none) and any(value is None for value in x.values()):
            self._expects_none = True
            self._connect()
        self._learn_packed(row, moment, self._schema.labels[y], weight)
        self._time_kind = self._time_kind or kind

    def _check_time_column(self, columns: Collection[Any]) -> None:
        """For a row with no time, in a model that has had none: the name may be misspelt."""
        if self.time is not None and self.time not in columns:
            raise ValueError(
                f"there is no time column {self.time!r}; the columns are {show_all(columns)}"
            )

    def _check_labels(self, labels: list[Any]) -> None:
        if labels:
            Vocabulary(self._allowed_labels, self._schema.labels).check(labels)

    def _learn_packed(self, row: bytes, moment: float, label: int, weight: float) -> None:
        self._entries.learn_row(self._state, self._workspace.parts[0], row, moment, label, weight)

    def _given_time(self, x: dict[Any, Any], t: Any) -> Any:
        return x.get(self.time) if t is None and self.time is not None else t

    def _read_time(self, t: Any) -> float:
        """A call's time as kernels take it: a number, or NaN where it has none."""
        is_plain = type(t) is int or type(t) is float
        if is_plain and self._time_kind == NUMBER and abs(t) < LARGEST_VALUE:
            return t
        moment, kind = read_time(t)
        if kind != self._time_kind:
            check_same_kind(self._time_kind, kind)
        return moment

    def _read_query(self, x: dict[Any, Any], t: Any) -> tuple[bytes, float]:
        return pack_slowly(self._schema, x)[0], float(self._read_time(self._given_time(x, t)))

    def predict_proba_one(self, x: dict[Any, Any], t: Any = None) -> dict[Any, float]:  # type: ignore[override]
        """Each class's probability at time `t`, or else at that of the row's time column."""
        pack, predict_row = self._pack, self._entries.predict_row
        row = pack(x)
        if row is None:
            row, _ = pack_slowly(self._schema, x)
        if t is None and self.time is not None:
            t = x.get(self.time)
        moment = nan if t is None else self._read_time(t)
        (work, output), classes = self._workspace.parts, self._classes
        predict_row(self._state, work, row, moment, output)
        if len(classes) == 2:
            return {classes[0]: output[0], classes[1]: output[1]}
        return dict(zip(classes, output))  # noqa: B905

    def predict_one(self, x: dict[Any, Any], t: Any = None) -> Any:  # type: ignore[override]
        """The likeliest label, or None before any learning. Ties go to the first in order."""
        best, top = None, 0.0
        for label, probability in self.predict_proba_one(x, t).items():
            if probability > top:
                best, top = label, probability
        return best

    def _report(
        self, trends: Iterable[Trend], priors: dict[Any, float], memory: dict[Any, float]
    ) -> DriftReport:
        unit, length = times.unit_of(self._time_kind)
        now = times.to_user_time(float(self._state.timekeeper[0].now), self._time_kind)
        return DriftReport(now, unit, judge(trends, length), priors, memory)

    def _plan(self, batch: Batch, events: Events) -> Plan:
        events = events.effective(batch)
        learnt, growth = events.rows_to(LEARN), find_growth(self._schema, batch, events)
        schema, n_rows = self._schema.copy() if growth else self._schema, self._n_rows + len(learnt)
        capacity = self._capacity._replace(rows=self._rows_to_hold(n_rows))
        for _, news, label in growth:
            capacity = self._capacity_for(schema, capacity, news, label)
            schema.admit(news, label)
        self._check_labels([label for label in schema.labels if label not in self._schema.labels])
        values, sources = encode_batch(schema, batch)
        moments, kind = batch.row_times(self.time)
        check_same_kind(self._time_kind, kind)
        if self._time_kind is None and len(learnt) and np.isnan(moments[learnt[0]]):
            self._check_time_column(batch.columns)
        codes = np.array([schema.labels.get(label, -1) for label in batch.labels], dtype=np.int64)
        labels = codes[batch.label_codes] if len(codes) else codes
        weights = np.ones(len(labels)) if batch.weights is None else batch.weights

        def run() -> Predictions:
            classes = in_sorted_order(schema.labels)
            rank = np.argsort([schema.labels[label] for label in classes]).astype(np.int64)
            out, row = np.zeros(batch.n_rows * len(classes)), np.full(len(sources), np.nan)
            if capacity != self._capacity:  # once, and not for each new name
                self._resize(capacity, bool(self._schema.tables))
            starts = [0, *(step.position for step in growth)]
            for start, end, step in zip(starts, [*starts[1:], None], [None, *growth], strict=True):
                if step:
                    self._admit(step.news, step.label, n_rows)
                if len(span := events[start:end]):
                    table = values, sources, labels, weights, moments, span.kinds, span.rows, rank
                    work, known = self._workspace.parts[0], row[: len(self._schema.columns)]
                    self._entries.replay(self._state, work, *table, out, known)
            if self._state.timekeeper[0].has_times:
                self._time_kind = self._time_kind or kind
            return Predictions(classes, out.reshape(batch.n_rows, len(classes)))

        grows = growth or capacity != self._capacity
        return Plan(
            run, self._bytes_at(capacity, bool(schema.tables)) - self._n_bytes if grows else 0
        )

    def _blueprint_at(self, capacity: Sizes, is_discrete: bool) -> Any:
        return self._blueprint(storage.index_blueprint(capacity, is_discrete), capacity)

    def _bytes_at(self, capacity: Sizes, is_discrete: bool) -> int:
        return storage.count_bytes(self._blueprint_at(capacity, is_discrete))

    def _rows_to_hold(self, n_rows: int) -> int:
        return next(capacity for capacity in self._row_capacities if capacity >= n_rows)

    def _capacity_for(self, schema: Schema, capacity: Sizes, news: Cells, label: Any) -> Sizes:
        """The capacity that the model needs after this row, or a refusal if it is past a limit.

        The limit is on the model when it is full grown, so that no later row can meet it.
        """
        sizes, is_discrete = schema.sizes_with(news, label)
        for candidate in storage.larger_capacities(capacity, sizes):
            if candidate == capacity and is_discrete == bool(schema.tables):
                return capacity
            n_bytes = self._bytes_at(candidate._replace(rows=ANY_NUMBER_OF_ROWS), is_discrete)
            if n_bytes <= limits.MAX_MODEL_BYTES:
                break
        storage.check_memory(n_bytes, sizes)
        return candidate

    def _resize(self, capacity: Sizes, is_discrete: bool) -> None:
        blueprint = self._blueprint_at(capacity, is_discrete)
        n_bytes = storage.count_bytes(blueprint)
        storage.check_memory(n_bytes, capacity)
        if self._budget is not None:
            self._budget.spend(n_bytes - self._n_bytes)
        self._state, self._capacity = storage.allocate(blueprint, self._state), capacity
        self._state.timekeeper[0].row_capacity = capacity.rows

    def _admit(self, news: Cells, label: Any, n_rows: int) -> None:
        """Grow by a row's new features, categories and class, or refuse and stay as before."""
        schema, capacity = self._schema, self._capacity._replace(rows=self._rows_to_hold(n_rows))
        capacity = self._capacity_for(schema, capacity, news, label)
        _, is_discrete = schema.sizes_with(news, label)
        turns_discrete = is_discrete and not schema.tables
        if capacity != self._capacity or turns_discrete:
            self._resize(capacity, is_discrete)
        new_features = [name for name in news if name not in schema.columns]
        schema.admit(news, label)
        self._configure_features(new_features)
        self._connect()
        storage.write_index(self._state.index, schema, self._classes, turns_discrete)

    def _connect(self) -> None:
        """Build what the row methods derive from the schema."""
        self._classes = in_sorted_order(self._schema.labels)
        self._pack = make_packer(self._schema, self._expects_none)
        self._workspace = storage.workspace_for(self._family, self._schema.sizes)
        self._entries = entries_for(self._family, bool(self._schema.tables), self._allocates)

    def _name_parts(self, tree: Any) -> dict[str, Any]:
        """The parts of a state or blueprint that a file holds, under their names there."""
        # The index is rebuilt from the schema, and never taken from a file.
        parts = storage.leaves(tree)
        return {p: part for p, part in parts if part is not None and not p.startswith("index.")}

    def saved_blocks(self, sizes: Sizes, is_discrete: bool) -> dict[str, Any]:
        """The names, axes and types of what a file holds of such a model, for migrations."""
        return self._name_parts(self._blueprint_at(sizes, is_discrete))

    def _saved_parts(self) -> Iterator[tuple[str, Any, Any]]:
        """Each array or generator, with its name and its block at the sizes in use."""
        in_use = self._schema.sizes._replace(rows=self._n_rows)
        blocks = self.saved_blocks(in_use, bool(self._schema.tables))
        return ((name, part, blocks[name]) for name, part in self._name_parts(self._state).items())

    def to_state(self) -> dict[str, Any]:
        """What the model has learnt, as plain values and named arrays. `save` writes it."""
        return self._state_of_parts(lambda name: True)

    def _state_of_parts(self, is_saved: Callable[[str], bool]) -> dict[str, Any]:
        parts = {
            name: part.bit_generator.state
            if isinstance(part, np.random.Generator)
            else named_arrays.export(name, part, block)
            for name, part, block in self._saved_parts()
            if is_saved(name)
        }
        found = {"labels": list(self._schema.labels), "cells": self._schema.cells()}
        return found | {"times": self._time_kind, "rows": self._n_rows, "parts": parts}

    def from_state(self, state: dict[str, Any]) -> None:
        """Make an untaught model into the one whose `to_state` gave this. `load` calls it."""
        self._take_schema(state)
        self._restore_parts(state["parts"])

    def _take_time_kind(self, kind: str | None) -> None:
        check_choice("the kind of time", kind, (None, *times.KINDS))
        self._time_kind = kind

    def _take_schema(self, state: dict[str, Any]) -> None:
        schema = self._schema
        schema.fill(state["labels"], state["cells"])
        check_count("the number of rows", state["rows"], 0, 2**53)
        self._take_time_kind(state["times"])
        self._resize(
            schema.sizes._replace(rows=self._rows_to_hold(state["rows"])), bool(schema.tables)
        )
        self._state.timekeeper[0].n_rows = state["rows"]
        self._configure_features(list(schema.columns))
        self._connect()
        storage.write_index(self._state.index, schema, self._classes, from_scratch=True)

    def _restore_parts(self, saved: dict[str, Any], may_lack: tuple[str, ...] = ()) -> None:
        """Parts whose names start with one of `may_lack` stay blank."""
        parts = [part for part in self._saved_parts() if not part[0].startswith(may_lack)]
        if odd := saved.keys() ^ {name for name, _, _ in parts}:
            raise ValueError(f"the parts {show_all(sorted(odd))} are missing or unknown")
        for name, part, block in parts:
            if isinstance(part, np.random.Generator):
                part.bit_generator.state = saved[name]
            else:
                named_arrays.restore(name, part, block, saved[name])

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        for derived in ("_classes", "_pack", "_workspace", "_entries"):
            del state[derived]
        return state | {"_budget": None}  # a fleet hands it out again

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, value)
        # Unpickled arrays may be read-only views of the pickle's own buffer.
        self._state = storage.owned(self._state)
        self._connect()
