"""A model whose state is a tree of arrays: how that grows, and how it is saved."""

import abc
import operator
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from .. import limits
from .._kernels.common import ANY_NUMBER_OF_ROWS, NO_SLOT, Index, Sizes, working_slots
from .._kernels.entries import Family, entries_for
from .._kernels.slots import take_slot
from . import named_arrays, storage, times
from .arguments import check_choice, check_column, check_count, check_number
from .budget import Budget
from .classifier import BatchClassifier
from .encoding import make_packer
from .labels import checked_labels
from .schema import Cells, Schema
from .sweep import sweep
from .values import in_sorted_order, show_all


class ArrayModel(BatchClassifier):
    """Keeps a schema and a state in step, as features, categories, classes and rows come."""

    # The rows that the state has capacity for, at each stage of its life.
    _row_capacities: ClassVar[tuple[int, ...]] = (ANY_NUMBER_OF_ROWS,)
    # Whether the kernels allow for categories from the start, and so are compiled only once.
    _is_always_discrete: ClassVar[bool] = False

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

    def _forget_slots(self, slots: np.ndarray) -> None:
        """Mend what was derived from these slots of one feature, which were just freed.

        Every array with a `slot` axis is blank there already.
        """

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

    def _learners(self) -> Iterator["ArrayModel"]:
        yield self

    def _role_columns(self) -> list[Any]:
        return [self.time]

    def _join(self, labels: Collection[Any] | None, budget: Budget | None) -> None:
        self._allowed_labels = labels if self.labels is None else self.labels
        self._budget = budget

    @property
    def _n_bytes(self) -> int:
        return sum(getattr(part, "nbytes", 0) for _, part in storage.leaves(self._state))

    def _blueprint_at(self, capacity: Sizes, is_discrete: bool) -> Any:
        index = storage.index_blueprint(capacity, is_discrete or self._is_always_discrete)
        return self._blueprint(index, capacity)

    def _bytes_at(self, capacity: Sizes, is_discrete: bool) -> int:
        return storage.count_bytes(self._blueprint_at(capacity, is_discrete))

    def _rows_to_hold(self, n_rows: int) -> int:
        return next(capacity for capacity in self._row_capacities if capacity >= n_rows)

    def _capacity_for(self, sizes: Sizes, is_discrete: bool, n_rows: int) -> Sizes:
        """The capacity that the model needs for these sizes, or a refusal if it is past a limit.

        The limit is on the model when it is full grown, so that no later row can meet it.
        """
        capacity = self._capacity
        if n_rows > capacity.rows:
            capacity = capacity._replace(rows=self._rows_to_hold(n_rows))
        fits = all(map(operator.le, sizes[:3], capacity))
        if fits and is_discrete == bool(self._schema.tables):
            return capacity
        for candidate in storage.larger_capacities(capacity, sizes):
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
        schema = self._schema
        sizes, is_discrete = schema.sizes_with(news, label)
        capacity = self._capacity_for(sizes, is_discrete, n_rows)
        turns_discrete = is_discrete and not schema.tables
        features = {name: value for name, value in news.items() if name not in schema.columns}
        must_resize = capacity != self._capacity or turns_discrete
        if must_resize:
            self._resize(capacity, is_discrete)
        if must_resize or features or label not in schema.labels:
            schema.admit(features, label)
            self._configure_features(list(features))
            self._connect()
            storage.write_index(self._state.index, schema, self._classes, turns_discrete)
        # In the order of their columns, as the kernels do it for a batch.
        for name in sorted(news.keys() - features.keys(), key=schema.columns.__getitem__):
            self._admit_category(name, news[name])

    def _admit_category(self, name: Any, category: Any) -> None:
        index, j = self._state.index, self._schema.columns[name]
        while (
            slot := take_slot(index.sizes, index.columns, index.slots, j, limits.MAX_CATEGORIES)
        ) == NO_SLOT:
            self._make_way(name)
        self._schema.place(name, category, slot)

    def _make_way(self, name: Any) -> list[Any]:
        """Forget a full feature's least used categories, and return them."""
        schema = self._schema
        slots = sweep(self._state.index, schema.columns[name], schema.sizes.slots)
        categories = schema.free(name, slots.tolist())
        storage.blank_slots(self._blueprint_at(self._capacity, True), self._state, slots)
        self._forget_slots(slots)
        return categories

    def _connect(self) -> None:
        """Build what the row methods derive from the schema."""
        self._classes = in_sorted_order(self._schema.labels)
        self._pack = make_packer(self._schema, self._expects_none)
        sizes, is_discrete = self._schema.sizes, self._state.index.slots is not None
        if is_discrete:
            sizes = sizes._replace(slots=working_slots(self._capacity.slots, sizes.columns))
        self._workspace = storage.workspace_for(self._family, sizes)
        self._entries = entries_for(self._family, is_discrete, self._allocates)

    def _name_parts(self, tree: Any) -> dict[str, Any]:
        """The parts of a state or blueprint that a file holds, under their names there."""
        # Apart from the slots' counts of use, the index is rebuilt from the schema.
        return {
            name: part
            for name, part in storage.leaves(tree)
            if part is not None and (name == "index.slots" or not name.startswith("index."))
        }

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
        self._expect_times(kind)

    def _expect_times(self, kind: str | None) -> None:
        if kind is not None:
            self._state.timekeeper[0].has_dates = kind != times.NUMBER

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
