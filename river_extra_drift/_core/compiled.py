"""The River classifier around a family of kernels."""

from collections.abc import Callable, Iterable
from math import nan
from typing import Any

import numpy as np

from .. import limits
from .._kernels.entries import UNDECIDED, ignore
from .._kernels.slots import NO_COLUMN
from ..limits import LARGEST_VALUE
from ..report import DriftReport, Trend, judge
from . import times
from .array_model import ArrayModel
from .batch import Batch, Predictions
from .encoding import Encoded, encode_batch, find_growth, pack_slowly
from .events import LEARN, Events
from .labels import Vocabulary
from .replay import Plan
from .schema import Cells
from .times import NUMBER, check_same_kind, check_time_column, read_time
from .values import check_hashable, check_weight, in_sorted_order, is_missing

_NO_NOTES = np.empty(0)


class CompiledClassifier(ArrayModel):
    """Checks rows and batches, turns them into floats, and calls one kernel for each method."""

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
            moment = self._read_time(x.get(self.time) if t is None else t)
        if not learn_row(self._state, self._workspace.parts[0], row, moment, label, 1.0):
            self._learn_with_care(x, y, t, w)

    def _learn_with_care(self, x: dict[Any, Any], y: Any, t: Any, w: float) -> None:
        """Learn a row that may bring something new, or be refused."""
        row = self._pack(x)
        news: Cells = {}
        was_usual = row is not None
        if row is None:
            row, news = self._pack_slowly(x)
        moment, kind = read_time(self._given_time(x, t))
        check_same_kind(self._time_kind, kind)
        weight = check_weight(w)
        check_hashable(y, "a label")
        if weight and is_missing(y) and self._classes and self._family.observe is not ignore:
            self._entries.observe_row(self._state, self._workspace.parts[0], row, moment)
        if is_missing(y) or weight == 0:
            return
        if not (kind or self._time_kind):
            check_time_column(self.time, x)
        if y not in self._schema.labels:
            self._check_labels([y])
        reviewed = self._review(x, y, news)
        is_full = self._n_rows >= self._capacity.rows
        if news or reviewed or y not in self._schema.labels or is_full:
            self._admit(news if reviewed is None else reviewed, y, self._n_rows + 1)
            row = self._pack(x) or self._pack_slowly(x)[0]
        if not (was_usual or self._expects_none) and any(value is None for value in x.values()):
            self._expects_none = True
            self._connect()
        self._expect_times(kind)
        self._learn_packed(row, moment, self._schema.labels[y], weight)
        self._time_kind = self._time_kind or kind

    def _pack_slowly(self, x: Any) -> tuple[bytes, Cells]:
        return pack_slowly(self._schema, x)

    def _review(self, x: dict[Any, Any], label: Any, news: Cells) -> Cells | None:
        """The cells to admit in place of `news`, if any, for a row that is about to be learnt."""
        return None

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
        return self._pack_slowly(x)[0], float(self._read_time(self._given_time(x, t)))

    def predict_proba_one(self, x: dict[Any, Any], t: Any = None) -> dict[Any, float]:  # type: ignore[override]
        """Each class's probability at time `t`, or else at that of the row's time column."""
        pack, predict_row = self._pack, self._entries.predict_row
        row = pack(x)
        if row is None:
            row, _ = self._pack_slowly(x)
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

    @property
    def _decides(self) -> bool:
        """Whether the kernels name a winner, which need not be the likeliest class."""
        return self._family.decides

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
        for _, news, label in growth:
            schema.sizes_with(news, label)  # it refuses too many features or classes
            schema.admit(news, label)
        self._check_labels([label for label in schema.labels if label not in self._schema.labels])
        encoded = encode_batch(schema, batch)
        sizes = encoded.sizes_after(schema, learnt)
        capacity = self._capacity_for(sizes, bool(schema.tables), n_rows)
        moments, kind = batch.row_times(self.time)
        check_same_kind(self._time_kind, kind)
        if self._time_kind is None and len(learnt) and np.isnan(moments[learnt[0]]):
            check_time_column(self.time, batch.columns)
        codes = np.array([schema.labels.get(label, -1) for label in batch.labels], dtype=np.int64)
        labels = codes[batch.label_codes] if len(codes) else codes
        weights = np.ones(len(labels)) if batch.weights is None else batch.weights

        def run() -> Predictions:
            classes = in_sorted_order(schema.labels)
            rank = np.argsort([schema.labels[label] for label in classes]).astype(np.int64)
            out = np.zeros(batch.n_rows * len(classes))
            decisions = np.full(batch.n_rows if self._decides else 0, UNDECIDED)
            answers, play = (rank, out, decisions), self._player(batch)
            if capacity != self._capacity:  # once, and not for each new name
                self._resize(capacity, bool(self._schema.tables))
                self._connect()
            self._expect_times(kind if len(learnt) else None)
            starts = [0, *(step.position for step in growth)]
            for start, end, step in zip(starts, [*starts[1:], None], [None, *growth], strict=True):
                if step:
                    self._admit(step.news, step.label, n_rows)
                    for name in step.news:
                        encoded.codes.look_up(self._schema, name)
                play(encoded, (labels, weights, moments), events[start:end], answers)
            if self._state.timekeeper[0].has_times:
                self._time_kind = self._time_kind or kind
            probabilities = out.reshape(batch.n_rows, len(classes))
            return Predictions(classes, probabilities, decisions if self._decides else None)

        grows = growth or capacity != self._capacity
        return Plan(
            run, self._bytes_at(capacity, bool(schema.tables)) - self._n_bytes if grows else 0
        )

    def _player(self, batch: Batch) -> Callable[..., None]:
        """What plays this batch's events, with the arguments of `_play`."""
        return self._play

    def _play(
        self,
        encoded: Encoded,
        lessons: tuple[np.ndarray, np.ndarray, np.ndarray],
        events: Events,
        answers: tuple[np.ndarray, np.ndarray, np.ndarray],
        notes: np.ndarray = _NO_NOTES,
    ) -> None:
        """Replay events that bring no new feature or class. The tuples go to `replay`."""
        schema, (values, sources, codes) = self._schema, encoded
        row, arrivals = np.full(len(schema.columns), nan), np.empty(len(codes.slot_of), np.int64)
        while len(events):
            table = values, sources, *lessons, events.kinds, events.rows, *answers, row
            categories = codes.slot_of, arrivals, limits.MAX_CATEGORIES
            n_played, n_arrivals, full = self._entries.replay(
                self._state, self._workspace.parts[0], *table, *categories, notes
            )
            if n_arrivals:
                codes.record(schema, arrivals[:n_arrivals])
            if full == NO_COLUMN:
                return
            name = list(schema.columns)[full]
            codes.forget(name, self._make_way(name))
            events, notes = events[n_played:], notes[n_played * (len(notes) // len(events)) :]
