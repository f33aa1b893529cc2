"""The River classifier around a pair of kernels."""

import abc
import array
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from .. import limits
from .._kernels.common import WORK, Index, Sizes
from .._kernels.entries import entries_for
from ..report import DriftReport, Trend, judge
from . import storage
from .arguments import check_column, check_number
from .batch import Batch, Predictions
from .batch_encoding import encode_batch, find_growth
from .budget import Budget
from .classifier import BatchClassifier
from .clock import ROWS, Clock
from .labels import Vocabulary, checked_labels
from .packing import make_packer, pack_slowly
from .replay import Plan
from .schema import Cells, Schema
from .values import check_hashable, check_weight, in_sorted_order, is_missing, show_all


class CompiledClassifier(BatchClassifier):
    """Turns rows into arrays, keeps the time, and calls one kernel for each method."""

    _family: ClassVar[str]  # the module in `_kernels`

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
        self._clock = Clock()
        self._expects_none = False
        self._always_careful = False  # whether each row must go through `_learn_packed`
        self._state: Any = None
        self._make_room(Sizes(0, 0, 0), is_discrete=False)
        self._configure()
        self._connect()

    @abc.abstractmethod
    def _blueprint(self, index: Index, room: Sizes) -> Any:
        """The state's named tuple, with a `Block` for each array."""

    @abc.abstractmethod
    def _configure(self) -> None:
        """Write the constructor's arguments into the new state."""

    def _configure_features(self, names: list[Any]) -> None:
        """Write the settings of features that were just admitted into the state."""

    def _work_size(self, sizes: Sizes) -> int:
        """The floats of scratch space that the kernels need."""
        return sizes.classes + sizes.slots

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
        pack, clock, learn_row = self._pack, self._clock, self._entries.learn_row
        row = pack(x)
        try:
            label = self._schema.labels[y]
        except (KeyError, TypeError):
            row = None
        if row is None or w != 1.0 or self._always_careful:
            return self._learn_with_care(x, y, t, w)
        if t is None and self.time is not None:
            t = x.get(self.time)
        if clock.kind != ROWS:
            moment = clock.resolve(t, 1.0)
        elif t is None and self.time is None:
            moment = clock.now + 1.0
        else:
            return self._learn_with_care(x, y, t, w)
        learn_row(self._state, row, moment, label, 1.0, self._work)
        clock.now = moment

    def _learn_with_care(self, x: dict[Any, Any], y: Any, t: Any, w: float) -> None:
        """Learn a row that may bring something new, or be refused."""
        row = self._pack(x)
        news: Cells = {}
        was_usual = row is not None
        if row is None:
            row, news = pack_slowly(self._schema, x)
        clock = self._clock.taught(self._given_time(x, t))
        weight = check_weight(w)
        check_hashable(y, "a label")
        if is_missing(y) or weight == 0:
            return
        if not clock.has_times:
            self._check_time_column(x)
        if y not in self._schema.labels:
            self._check_labels([y])
        if news or y not in self._schema.labels:
            self._admit(news, y)
            row, _ = pack_slowly(self._schema, x)
        if not (was_usual or self._expects_none) and any(value is None for value in x.values()):
            self._expects_none = True
            self._connect()
        self._learn_packed(row, clock.now, self._schema.labels[y], weight)
        self._clock = clock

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
        self._entries.learn_row(self._state, row, moment, label, weight, self._work)

    def _given_time(self, x: dict[Any, Any], t: Any) -> Any:
        return x.get(self.time) if t is None and self.time is not None else t

    def _read_query(self, x: dict[Any, Any], t: Any) -> tuple[bytes, float]:
        row, _ = pack_slowly(self._schema, x)
        return row, float(self._clock.resolve(self._given_time(x, t), self.horizon))

    def predict_proba_one(self, x: dict[Any, Any], t: Any = None) -> dict[Any, float]:  # type: ignore[override]
        """Each class's probability at time `t`, or else at that of the row's time column."""
        pack, clock, predict_row = self._pack, self._clock, self._entries.predict_row
        row = pack(x)
        if row is None:
            row, _ = pack_slowly(self._schema, x)
        if t is None and self.time is not None:
            t = x.get(self.time)
        if t is None and clock.kind == ROWS:
            moment = clock.now + self.horizon
        else:
            moment = clock.resolve(t, self.horizon)
        # Scratch space of its own lets any number of threads predict at once.
        output, classes = self._work[:], self._classes
        predict_row(self._state, row, moment, output)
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
        unit, length = self._clock.unit
        now = self._clock.to_user_time(self._clock.now)
        return DriftReport(now, unit, judge(trends, length), priors, memory)

    def _plan(self, batch: Batch, events: np.ndarray) -> Plan:
        events = batch.effective(events)
        growth = find_growth(self._schema, batch, events)
        schema, room = self._schema.copy() if growth else self._schema, self._room
        for _, news, label in growth:
            room = self._room_for(schema, room, news, label)
            schema.admit(news, label)
        self._check_labels([label for label in schema.labels if label not in self._schema.labels])
        values, sources = encode_batch(schema, batch)
        row_times, kind = batch.row_times(self.time)
        if not self._clock.has_times and (learns := events < 0).any():
            first_row = ~events[learns.argmax()]
            if kind is None or np.isnan(row_times[first_row]):
                self._check_time_column(batch.columns)
        times, clock = self._clock.replayed(row_times, kind, events, self.horizon)
        codes = np.array([schema.labels.get(label, -1) for label in batch.labels], dtype=np.int64)
        labels = codes[batch.label_codes] if len(codes) else codes
        weights = np.ones(len(labels)) if batch.weights is None else batch.weights

        def run() -> Predictions:
            classes = in_sorted_order(schema.labels)
            rank = np.argsort([schema.labels[label] for label in classes]).astype(np.int64)
            out = np.zeros((batch.n_rows, len(classes)))
            row = np.full(len(sources), np.nan)
            work = np.zeros(self._work_size(schema.sizes))
            starts = [0, *(step.position for step in growth)]
            for start, end, step in zip(starts, [*starts[1:], None], [None, *growth], strict=True):
                if step:
                    self._admit(step.news, step.label)
                span = events[start:end], times[start:end]
                self._entries.replay(
                    self._state, values, sources, labels, weights, *span, rank, out, row, work
                )
            self._clock = clock
            return Predictions(classes, out)

        n_bytes = self._bytes_at(room, bool(schema.tables)) - self._n_bytes if growth else 0
        return Plan(run, n_bytes)

    def _blueprint_at(self, room: Sizes, is_discrete: bool) -> Any:
        return self._blueprint(storage.index_blueprint(room, is_discrete), room)

    def _bytes_at(self, room: Sizes, is_discrete: bool) -> int:
        return storage.count_bytes(self._blueprint_at(room, is_discrete))

    def _room_for(self, schema: Schema, room: Sizes, news: Cells, label: Any) -> Sizes:
        """The room that the model needs after this row, or a refusal if it is past a limit."""
        sizes, is_discrete = schema.sizes_with(news, label)
        for candidate in storage.roomier(room, sizes):
            if candidate == room and is_discrete == bool(schema.tables):
                return room
            n_bytes = self._bytes_at(candidate, is_discrete)
            if n_bytes <= limits.MAX_MODEL_BYTES:
                break
        storage.check_memory(n_bytes, sizes)
        return candidate

    def _make_room(self, room: Sizes, is_discrete: bool) -> None:
        blueprint = self._blueprint_at(room, is_discrete)
        n_bytes = storage.count_bytes(blueprint)
        storage.check_memory(n_bytes, room)
        if self._budget is not None:
            self._budget.spend(n_bytes - self._n_bytes)
        self._state = storage.allocate(blueprint, self._state)
        self._room = room
        parts = tuple(part is None for _, part in storage.leaves(self._state))
        self._entries = entries_for(self._family, parts, self._allocates)

    def _admit(self, news: Cells, label: Any) -> None:
        """Grow by a row's new features, categories and class, or refuse and stay as before."""
        schema = self._schema
        room = self._room_for(schema, self._room, news, label)
        _, is_discrete = schema.sizes_with(news, label)
        turns_discrete = is_discrete and not schema.tables
        if room != self._room or turns_discrete:
            self._make_room(room, is_discrete)
        new_features = [name for name in news if name not in schema.columns]
        schema.admit(news, label)
        self._configure_features(new_features)
        self._connect()
        storage.write_index(self._state.index, schema, self._classes, turns_discrete)

    def _connect(self) -> None:
        """Build what the row methods derive from the schema."""
        sizes = self._schema.sizes
        self._classes = in_sorted_order(self._schema.labels)
        self._pack = make_packer(self._schema, self._expects_none)
        self._work = array.array("d", bytes(8 * (sizes.classes + self._work_size(sizes) + 1)))
        self._state.index.sizes[WORK] = self._work_size(sizes)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        for derived in ("_classes", "_pack", "_work"):
            del state[derived]
        return state | {"_budget": None}  # a fleet hands it out again

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, value)
        # Unpickled arrays may be read-only views of the pickle's own buffer.
        self._state = storage.owned(self._state)
        self._connect()
