"""The wrapper that keeps each row and its answer until the label comes."""

import datetime as dt
import functools
import threading
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from river import base

from .. import limits
from .._core.arguments import check_column, check_count, check_number
from .._core.batch import Batch
from .._core.budget import Budget
from .._core.events import Events
from .._core.replay import Plan, has_own_decisions, plan_row_by_row
from .._core.revised_model import RevisedModel
from .._core.text import jsonable
from .._core.values import check_hashable, check_weight, is_missing, show
from ..monitor import Monitor
from ..naive_bayes import NaiveBayes
from ..wrappers import Decider
from ..wrappers.base import Wrapper, layers, observe, time_column
from . import picking, saving
from .join import CORRECTED, NEVER_WAITED, Join, Teach
from .outcomes import Outcomes
from .reader import Reader
from .report import LiveReport, make_report
from .revising import add_default, count_opinions, learner_for
from .rows import NOT_A_DICT, Row, Values, signature
from .tables import TablePlay


class Live(Wrapper):
    """A classifier in service: it keeps each row and its answer, and joins the label to them later.

    Around a self-tuning model it also learns from the rows that wait, and from the answers that it
    gave. `report` says how things stand, with labels or without. Its predictions change its state,
    so it locks itself against other threads.

    Parameters
    ----------
    model
        Any River classifier.
    id
        The column that names a row. It is never a feature. Without it, `learn_one` finds its
        waiting row by time and values, and a row's id is its number, counted from 0.
    wait
        How long a row waits: a `timedelta` for dates, a number for numeric times, or a number of
        rows where there are no times. It runs on the rows' times, never on the wall clock.
    default_label
        The label of a row that has had none after `wait`. With None, such a row is let go.
    time
        The column that holds a row's time, for a model that has no `time=` of its own. It is then
        no feature.
    labels
        The labels that are allowed. None allows any that does not look like a slip for another.

    Examples
    --------
    >>> from river_extra_drift import NBCD, Live
    >>> live = Live(NBCD(), id="order")
    >>> for order, amount in [("A1", 10), ("A2", 900), ("A3", 15)]:
    ...     _ = live.predict_one({"order": order, "amount": amount})
    >>> live.label_one("A2", "fraud")
    >>> live.label_one("A1", "ok")
    >>> live.predict_one({"order": "A4", "amount": 850}), live.n_waiting
    ('fraud', 2)
    """

    _remembers = True

    def __init__(
        self,
        model: base.Classifier,
        id: Any = None,
        wait: dt.timedelta | float | None = None,
        default_label: Any = None,
        time: Any = None,
        labels: Collection[Any] | None = None,
    ):
        super().__init__(model, labels)
        wait = _plain_duration(wait)
        _check_arguments(model, id, wait, default_label, time)
        self.id = id
        self.wait = wait
        self.default_label = default_label
        self.time = time
        self._reader = Reader(model, id, time, wait)
        self._n_opinions = count_opinions(model)  # 0 unless the model has a second stage
        self._is_direct = isinstance(model, RevisedModel)
        self._model_decides = has_own_decisions(model)
        self._rows, self._outcomes = Join(id is not None, default_label), Outcomes()
        self._rows.wait = self._reader.length_of_wait(None)
        self._monitor = Monitor()
        self._monitor.ignored = {id, self._reader.time_column} - {None}
        self._unpaired: Any = None  # with no ids: the last row asked about, and how
        self._classes: Values = ()  # those of the last answer, which rows share
        self._lock = threading.RLock()
        self._join(None, None)

    def _join(self, labels: Collection[Any] | None, budget: Budget | None) -> None:
        super()._join(labels, budget)
        if self.default_label is not None:
            self._vocabulary.check([self.default_label])
            self._vocabulary.add([self.default_label])

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"model": NaiveBayes()}

    def _unit_test_skips(self) -> set[str]:
        # These ask one model about the same rows twice, and a second stage learns from each.
        twice = {
            "check_predict_many_matches_predict_one",
            "check_predict_proba_many_matches_predict_proba_one",
        }
        return super()._unit_test_skips() | (twice if self._n_opinions else set())

    def _role_columns(self) -> list[Any]:
        return [self.id, self._reader.time_column, *super()._role_columns()]

    @property
    def n_waiting(self) -> int:
        """The number of rows that wait for a label."""
        return len(self._rows.waiting)

    def _take_kind(self, kind: str | None) -> None:
        self._reader.time_kind = self._monitor.time_kind = self._reader.time_kind or kind
        self._rows.wait = self._reader.length_of_wait(kind)

    def _route(self, x: dict[Any, Any]) -> tuple[Any, dict[Any, Any]]:
        if self._reader.hidden:
            x = {**x}
            for name in self._reader.hidden:
                x.pop(name, None)
        return self.model, x

    def _answer(self, x: Any, row: Row, keeps: bool, kwargs: dict[str, Any]) -> None:
        """Ask the model, and write the answer into the row."""
        model: Any = self.model
        if self._n_opinions and row.t is None and not kwargs:
            answer = model.predict_proba_one(x)
        else:
            answer = self._router.probabilities(model, x, row.t, **kwargs)
        classes = tuple(answer)
        if classes != self._classes:
            self._classes = classes
        row.classes = self._classes
        if keeps and self._n_opinions and answer:
            learner = model if self._is_direct else learner_for(model, x)
            row.probabilities, row.memo = learner._revise(row.number, self._rows.clock.now)
        else:
            row.probabilities = tuple(answer.values())
        if self.default_label is not None and answer and self.default_label not in answer:
            add_default(row, self.default_label, self._rows.share_unlabelled())
            row.decision = None if isinstance(model, Decider) else row.likeliest()

    def _ask(self, x: Any, t: Any, decides: bool, kwargs: dict[str, Any]) -> Row:
        """The row with its answer: the first one, if its id is waiting."""
        # This and `learn_one` are the hot paths, where each Python call shows.
        rows, reader, id = self._rows, self._reader, None
        if self.id is not None:
            if (id := reader.id_of(x)) is None:
                raise reader.no_id(x)
            if (row := rows.waiting.get(id)) is not None:
                if row.classes is None:
                    self._answer(row.features(), row, True, kwargs)
                return self._decided(row) if decides else row
        row = Row(id, *reader.read(x, t), rows.clock.n_rows)
        stamp, kind = reader.stamp(x, row, True)
        key = signature(row.names, row.values, row.t) if id is None else id
        if id is None and (earlier := self._unpaired) and earlier[:2] == (not decides, key):
            self._unpaired = None  # `predict_one` and `predict_proba_one` in turn are one row
            if earlier[2].id in rows.waiting:
                return self._decided(earlier[2]) if decides else earlier[2]
        is_new = id is None or rows.settled.get(id) is None
        self._answer(self._route(x)[1] if reader.hidden else x, row, is_new, kwargs)
        if decides:
            self._decided(row)
        if is_new:
            self._enter(row, stamp, kind, key)
        if id is None:
            self._unpaired = decides, key, row
        return row

    def _enter(self, row: Row, stamp: float, kind: str | None, key: Any) -> None:
        if kind != self._reader.time_kind:
            self._take_kind(kind)
        self._rows.enter(row, stamp, key, self._teach)
        if len(self._rows.waiting) > limits.MAX_WAITING_ROWS:
            self._rows.make_room()
        if row.names is not NOT_A_DICT:
            answer = row.classes or ()
            self._monitor.watch_row(row.names, row.values, stamp, answer, row.probabilities)

    def predict_proba_one(
        self, x: dict[Any, Any], t: Any = None, **kwargs: Any
    ) -> dict[Any, float]:
        """Each class's probability. The row and this answer then wait for the label."""
        with self._lock:
            row = self._ask(x, t, False, kwargs)
            return dict(zip(row.classes, row.probabilities))  # type: ignore[arg-type]  # noqa: B905

    def predict_one(self, x: dict[Any, Any], t: Any = None, **kwargs: Any) -> Any:
        """The predicted label. The row and its answer then wait for the true one."""
        with self._lock:
            return self._ask(x, t, True, kwargs).decision

    def _decided(self, row: Row) -> Row:
        """A decision is made only when it is asked for, as it may spend an alert."""
        model: Any = self.model
        if row.decision is not None or not row.classes:
            return row
        if not self._model_decides:
            row.decision = row.likeliest()
        elif isinstance(model, Decider):
            row.decision = model._decide(row.answer())
        else:
            keywords = self._router.keywords("predict_one", row.t)
            row.decision = model.predict_one(row.features(), **keywords)
        return row

    def _teach(self, row: Row, y: Any, weight: float, how: int, **kwargs: Any) -> None:
        model: Any = self.model
        x, now = row.features(), self._rows.clock.now
        if kwargs or row.t is not None or weight != 1.0:
            model.learn_one(x, y, **self._router.keywords("learn_one", row.t, weight), **kwargs)
        else:
            model.learn_one(x, y)
        if y not in self._vocabulary.known:
            self._vocabulary.add([y])
        if self._n_opinions:
            learner = model if self._is_direct else learner_for(model, x)
            learner._hear(y, weight, row.number, now, row.memo)
        if self._foreign_features is not None and row.names is not NOT_A_DICT:
            self._note_features(row.names)
        self._record(row, y, how, now)

    def _record(self, row: Row, y: Any, how: int, now: float) -> None:
        row.memo = b""
        if how == CORRECTED:
            self._outcomes.withdraw(row, self.default_label)
        if how != NEVER_WAITED:
            self._outcomes.add(row, y, now, self._rows.wait)

    def label_one(self, id: Any, y: Any, w: float | None = None) -> None:
        """Give the row with this id its label, and learn it with weight `w`, or else its own.

        A weight of 0 settles the row and teaches nothing.

        An unknown id raises KeyError. The same label again changes nothing, and another raises
        ValueError. But a real label after `default_label` is learnt, and counted as a correction.
        """
        check_hashable(id, "an id")
        if is_missing(y):
            raise ValueError(f"the label for the row {show(id)} is missing")
        with self._lock:
            self._is_new(y)
            is_known = self._rows.find(id) is not None or self._rows.is_settled(id)
            if not is_known:
                raise KeyError(self._rows.why_unknown(id))
            w = None if w is None else check_weight(w)
            self._rows.tell(id, y, w, self._teach if w != 0 else lambda *lesson: None)

    def learn_one(
        self, x: dict[Any, Any], y: Any, t: Any = None, w: float | None = None, **kwargs: Any
    ) -> None:
        """Give a waiting row its label, or learn a new row. One with no label starts to wait.

        A waiting row is learnt as it was when it came, whatever its values are now.
        """
        if w is not None and not (w := check_weight(w)):
            return
        teach: Teach = functools.partial(self._teach, **kwargs) if kwargs else self._teach
        with self._lock:
            rows = self._rows
            id = key = None if self.id is None else self._reader.id_of(x)
            if self.id is None:
                key = signature(*self._reader.read(x, t))
            try:
                has_label = y in self._vocabulary.known
            except TypeError:
                has_label = False
            if not (has_label or is_missing(y)):
                has_label = self._is_new(y)
            if rows.tell(key, y, w, teach) if has_label else rows.is_waiting_or_settled(key):
                return
            if key is None and not has_label:
                raise self._reader.no_id(x)
            row = Row(id, *self._reader.read(x, t), rows.clock.n_rows, w or 1.0)
            stamp, kind = self._reader.stamp(x, row, not has_label)
            if not has_label:
                observe(self.model, row.features(), row.t)  # it refuses a bad row
                return self._enter(row, stamp, kind, key)
            teach(row, y, row.weight, NEVER_WAITED)
            self._take_kind(kind)
            rows.pass_through(row, stamp, key, y, self._teach)
            if row.names is not NOT_A_DICT:
                self._monitor.watch_row(row.names, row.values, stamp, (), ())

    def _plan(self, batch: Batch, events: Events) -> Plan:
        model = self.model
        if isinstance(model, Decider) and self.default_label not in [None, *model.all_classes]:
            # A `Decider` must see the default's share, which only the row methods give it in time.
            TablePlay(self, batch, events).plan()  # it refuses a bad table
            return plan_row_by_row(self, batch, events)
        return TablePlay(self, batch, events).plan()

    def to_label(self, n: int) -> list[Any]:
        """The ids of the `n` waiting rows whose labels would teach most, or of all if fewer wait.

        Doubtful and recent rows are favoured. So that this biases nothing, a picked row is then
        learnt with less weight the likelier it was to be picked.
        """
        check_count("n", n, 0)
        with self._lock:
            return picking.pick(self._rows, n)

    def report(self) -> LiveReport:
        """The rows that wait, the labels' delays, the scores, and what has shifted."""
        with self._lock:
            return make_report(self._rows, self._outcomes, self._monitor, self._predict_unkept)

    def _predict_unkept(self, rows: list[dict[Any, Any]]) -> list[dict[Any, float]]:
        """The model's answers at the newest row's time, for the monitor's experiments."""
        if not rows:
            return []
        newest, column = self._rows.newest[-1], self._reader.time_column
        ask = functools.partial(self._router.probabilities, self.model)
        time = {column: newest.features()[column]} if column in (newest.names or ()) else {}
        answers = []
        for row in rows:
            try:
                answers.append(ask(row | time, newest.t))
            except (TypeError, ValueError, KeyError):  # such as a gap, which River's may not take
                answers.append({})
        return answers

    def explain_one(self, x: dict[Any, Any], t: Any = None, **kwargs: Any) -> dict[str, Any]:
        """The model's explanation of its answer today. It keeps nothing.

        If the row is waiting, `"answer_given"` holds the probabilities that it got.
        """
        with self._lock:
            names, values, t = self._reader.read(x, t)
            found = Wrapper.explain_one(self, x, t, **kwargs)
            key = signature(names, values, t) if self.id is None else self._reader.id_of(x)
            row = self._rows.find(key)
            return found | {"answer_given": jsonable(row.answer()) if row and row.classes else None}

    @property
    def drift_report(self) -> Any:
        """The model's `drift_report`, if it has one."""
        return self.model.drift_report  # type: ignore[attr-defined]

    def to_state(self) -> dict[str, Any]:
        """The rows that wait or are settled, their outcomes, and the monitor."""
        with self._lock:
            return saving.export(self._rows, self._outcomes, self._monitor)

    def from_state(self, state: dict[str, Any]) -> None:
        """Make an untaught model into the one whose `to_state` gave this."""
        saving.restore(self._rows, self._outcomes, self._monitor, state)
        self._take_kind(self._monitor.time_kind)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_lock": None, "_unpaired": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._lock = threading.RLock()


def _plain_duration(wait: Any) -> Any:
    """A duration of NumPy's or pandas' as Python's own, which can be saved."""
    if isinstance(wait, np.timedelta64):
        return wait.astype("timedelta64[us]").item()
    return wait.to_pytimedelta() if hasattr(wait, "to_pytimedelta") else wait


def _check_arguments(model: Any, id: Any, wait: Any, default_label: Any, time: Any) -> None:
    check_column("id", id)
    check_column("time", time)
    check_hashable(default_label, "default_label")
    if isinstance(wait, dt.timedelta):
        check_number("wait, in seconds,", wait.total_seconds(), 0, above=True)
    elif wait is not None:
        check_number("wait, unless it is a timedelta,", wait, 0, above=True)
    if default_label is not None and (wait is None or is_missing(default_label)):
        raise ValueError("default_label must be a label, and needs a wait after which to give it")
    own_time = time_column(model)
    if time is not None and own_time not in (None, time):
        raise ValueError(f"time is {time!r}, but the model's time column is {own_time!r}")
    if id is not None and id in (time, own_time):
        raise ValueError(f"the column {id!r} cannot be both the id and the time")
    if any(isinstance(layer, Live) for layer in layers(model)):
        raise ValueError("model holds a Live already, and each row would wait twice")
