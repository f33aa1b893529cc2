"""A table through `Live`: the join turns its events into the model's, which then run compiled.

The model's own table has a *place* for each of the given rows, and then for each older row that is
learnt or answered now.
"""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.batch import Batch, Predictions, as_objects, to_list
from .._core.classifier import plan
from .._core.events import LEARN, OBSERVE, PREDICT, Events
from .._core.replay import Plan, wants_labels
from .._core.revised_model import Desk
from .._core.values import check_hashable, in_sorted_order, is_missing
from .._kernels.revision.entries import TICKET
from .join import CORRECTED, NEVER_WAITED
from .revising import with_default
from .rows import Row, Values, layout, signature

if TYPE_CHECKING:
    from .classifier import Live

_PENDING: Values = ()  # the classes of a row that has been asked about, until the model has run
# An event's row, its place, the clock's time, and for a lesson its label, weight and kind.
_ROW, _PLACE, _NOW, _LABEL, _WEIGHT, _HOW, _FIELDS = range(7)
_ASKED, _UNKEPT = -1, -2  # in place of a lesson's kind


class TablePlay:
    def __init__(self, live: "Live", batch: Batch, events: Events):
        self.live, self.n_given = live, batch.n_rows
        self.stamps, self.kind = batch.row_times(live._reader.time_column)
        events = events.effective(batch)
        will_wait = bool((events.kinds != LEARN).any())
        if live.id is not None and live.id not in batch.columns:
            live._reader.check_spelling(batch.columns)
        if len(events):
            live._reader.check_time(self.kind, batch.columns, will_wait)
        live._vocabulary.check(events.labels_learnt(batch))
        self.batch = _without_hidden(batch, live)
        self._read_rows(batch)
        latest = np.fmax.reduce(self.stamps, initial=-math.inf)
        if not (self.kind or live._reader.time_kind):
            latest = live._rows.clock.n_rows + len(events)
        self.rows = live._rows.excerpt(self.keys, latest, live._reader.length_of_wait(self.kind))
        self.taken = list(self.rows.waiting.values())

        self.places: dict[int, int] = {}  # by row number
        self.added: list[Row] = []  # the rows of the places after the given ones
        self.new_places: list[int] = []  # of the rows that are met for the first time
        # Each of the model's events takes `_FIELDS` items. A tuple for each would keep Python's
        # garbage collector busier than all else here.
        self.log: list[Any] = []
        self.repeats: list[tuple[int, Row]] = []  # given rows that get an earlier answer
        self.shares: dict[int, float] = {}  # by place: the default label's, should it be unknown
        self.first_number = self.rows.clock.n_rows
        self._join_events(batch, events)
        self.event_places = np.array(self.log[_PLACE::_FIELDS], np.int64)
        hows = np.array(self.log[_HOW::_FIELDS], np.int64)
        self.is_lesson, self.is_asked = hows >= 0, hows == _ASKED

    def _read_rows(self, batch: Batch) -> None:
        live, n_rows = self.live, batch.n_rows
        self.names = layout(tuple(batch.columns), live._reader.hidden)[0]
        columns = [to_list(batch.columns[name]) for name in self.names]
        self.values = list(zip(*columns, strict=True)) if columns else [()] * n_rows
        self.times = [None] * n_rows if self.batch.times is None else to_list(self.batch.times)
        self.keys: list[Any]
        if live.id is not None:
            self.keys = _read_ids(batch.columns.get(live.id), n_rows)
        elif all(_is_whole(batch.columns[name]) for name in self.names):
            self.keys = list(zip(itertools.repeat(self.names), self.values, self.times))
        else:
            self.keys = list(map(signature, [self.names] * n_rows, self.values, self.times))

    def _join_events(self, batch: Batch, events: Events) -> None:
        """What the row methods do for each event, with the model's part put off."""
        rows, keys, teach, has_ids = self.rows, self.keys, self._teach, self.rows.has_ids
        codes, stamps = batch.label_codes.tolist(), self.stamps.tolist()
        weights = [None] * batch.n_rows if batch.weights is None else batch.weights.tolist()
        for kind, i in zip(events.kinds.tolist(), events.rows.tolist(), strict=True):
            key = keys[i]
            if kind == LEARN:
                if rows.tell(key, batch.labels[codes[i]], weights[i], teach):
                    continue
            elif key is None:
                raise self.live._reader.no_id(batch.columns)
            elif kind == OBSERVE:
                if rows.is_waiting_or_settled(key):
                    continue
            elif has_ids and (key in rows.waiting or rows.is_settled(key)):
                self._ask_again(i, rows.waiting.get(key))
                continue
            row = Row(key, self.names, self.values[i], self.times[i], rows.clock.n_rows)
            self.places[row.number] = i
            self.new_places.append(i)
            if kind == PREDICT:
                self._ask(row, i)
                rows.enter(row, stamps[i], key, teach)
                continue
            row.weight = weights[i] or 1.0
            if kind == OBSERVE:
                rows.enter(row, stamps[i], key, teach)
            else:
                teach(row, batch.labels[codes[i]], row.weight, NEVER_WAITED)
                rows.pass_through(row, stamps[i], key, batch.labels[codes[i]], teach)

    def _ask(self, row: Row | None, place: int) -> None:
        """With no row, the answer is not kept."""
        self.log += row, place, self.rows.clock.now, None, 1.0, _ASKED if row else _UNKEPT
        if row:
            row.classes = _PENDING
        if self.rows.default_label is not None:
            self.shares[place] = self.rows.share_unlabelled()

    def _ask_again(self, i: int, row: Row | None) -> None:
        if row is None:  # it is settled, so it is answered and not kept
            return self._ask(None, i)
        if row.classes is None:
            self._ask(row, self._place_of(row))
        self.repeats.append((i, row))

    def _place_of(self, row: Row, afresh: bool = False) -> int:
        if afresh or row.number not in self.places:
            self.added.append(row)
            place = self.n_given + len(self.added) - 1
            return place if afresh else self.places.setdefault(row.number, place)
        return self.places[row.number]

    def _teach(self, row: Row, y: Any, weight: float, how: int) -> None:
        place = self.places.get(row.number)
        if place is None or how == CORRECTED:  # a place has only one label
            place = self._place_of(row, afresh=how == CORRECTED)
        self.log += row, place, self.rows.clock.now, y, weight, how

    def _logged(self, field: int, chosen: np.ndarray) -> list[Any]:
        return list(itertools.compress(self.log[field::_FIELDS], chosen.tolist()))

    def _model_table(self) -> Batch:
        table, labels = _extended(self.batch, self.added), self._logged(_LABEL, self.is_lesson)
        codes = {label: code for code, label in enumerate(dict.fromkeys(labels))}
        places = self.event_places[self.is_lesson]
        table.labels, table.label_codes = list(codes), np.full(table.n_rows, -1)
        table.label_codes[places] = list(map(codes.__getitem__, labels))
        table.weights = np.ones(table.n_rows)
        table.weights[places] = self._logged(_WEIGHT, self.is_lesson)
        table.desk = self._desk(table) if self.live._n_opinions else None
        return table

    def _desk(self, table: Batch) -> Desk:
        tickets, places = np.zeros(max(table.n_rows, 1), TICKET), self.event_places
        times = np.array(self.log[_NOW::_FIELDS], float)
        tickets["asked_at"][places[self.is_asked]] = times[self.is_asked]
        tickets["heard_at"][places[self.is_lesson]] = times[self.is_lesson]
        tickets["is_due"][places[self.is_asked]] = True
        tickets["number"][self.new_places] = self.first_number + np.arange(len(self.new_places))
        n_classes = len(self.live._vocabulary.known.union(table.labels, self.live.all_classes))
        memos = np.zeros((len(tickets), n_classes, self.live._n_opinions), np.float32)
        for place, row in enumerate(self.added, self.n_given):
            tickets["number"][place] = row.number
            if self.places.get(row.number) == place:  # a correction has no memo
                memo = np.frombuffer(row.memo, np.float32)
                memos[place].reshape(-1)[: len(memo)] = memo
        return Desk(np.arange(table.n_rows), tickets, memos)

    def plan(self) -> Plan:
        self.table = self._model_table()
        events = Events(np.where(self.is_lesson, LEARN, PREDICT), self.event_places)
        inner = plan(self.live.model, self.table, events)

        def run() -> Predictions:
            answers = self._add_default(inner.run())
            self._keep(answers)
            return self._given_answers(answers)

        return Plan(run, inner.n_bytes)

    def _add_default(self, answers: Predictions) -> Predictions:
        label, classes, found = self.rows.default_label, answers.classes, answers.probabilities
        known = found[:, classes.index(label)] if label in classes else np.zeros(len(found))
        if label is None or not len(lacking := np.flatnonzero(found.any(axis=1) & (known == 0))):
            return answers
        mended = with_default(found[lacking], [self.shares[place] for place in lacking.tolist()])
        others = [k for k, own in enumerate(classes) if own != label]
        patch = Predictions([*(classes[k] for k in others), label], mended[:, [*others, -1]])
        return Predictions.merge(len(found), [(np.arange(len(found)), answers), (lacking, patch)])

    def _keep(self, answers: Predictions) -> None:
        """Write the answers into their rows, and bring the `Live` up to date."""
        live, classes, found = self.live, tuple(answers.classes), answers.probabilities
        probabilities = list(zip(*found.T.tolist(), strict=True)) or [()] * len(found)
        has_zeros = (found == 0).any(axis=1).tolist()
        decisions = answers.labels().tolist() if wants_labels() else [None] * len(found)
        places = self.event_places[self.is_asked].tolist()
        for row, place in zip(self._logged(_ROW, self.is_asked), places, strict=True):
            own, row.decision = probabilities[place], decisions[place]
            row.classes, row.probabilities = classes, own
            if has_zeros[place]:  # the model did not know those classes yet
                row.classes = tuple(itertools.compress(classes, own))
                row.probabilities = tuple(filter(None, own))
        if self.table.desk:
            for row in self.rows.waiting.values():
                if row.number in self.places and row.classes:
                    row.memo = self.table.desk.memos[self.places[row.number]].tobytes()
        live._take_kind(self.kind)
        live._unpaired = None
        lessons = (self._logged(field, self.is_lesson) for field in (_ROW, _LABEL, _HOW, _NOW))
        for row, y, how, now in zip(*lessons, strict=True):
            live._record(row, y, how, now)
        live._rows.absorb(self.rows, self.taken)
        live._vocabulary.add(self.table.labels)
        live._note_features(self.names if self.table.labels else ())
        new = np.array(self.new_places, np.int64)
        is_all = np.array_equal(new, np.arange(self.n_given))
        seen = self.batch if is_all else self.batch.take(new)
        live._monitor.watch_table(seen, self.stamps[new], Predictions(answers.classes, found[new]))

    def _given_answers(self, answers: Predictions) -> Predictions:
        n_given, decisions = self.n_given, answers.decisions
        decisions = None if decisions is None else decisions[:n_given]
        given = Predictions(answers.classes, answers.probabilities[:n_given], decisions)
        if not self.repeats:
            return given
        places, rows = zip(*self.repeats, strict=True)
        classes = in_sorted_order({label for row in rows for label in row.classes or ()})
        earlier = [row.answer() for row in rows]
        found = np.array([[answer.get(label, 0.0) for label in classes] for answer in earlier])
        repeated = Predictions(classes, found)
        if wants_labels():
            winners = (self.live._decided(row).decision for row in rows)
            repeated.decisions = np.array([-1 if k is None else classes.index(k) for k in winners])
        return Predictions.merge(n_given, [(np.arange(n_given), given), (list(places), repeated)])


def _is_whole(column: np.ndarray) -> bool:
    """Whether a column is sure to have no gap."""
    if column.dtype.kind == "O":
        return set(map(type, column)) <= {str, bool, int}
    return not np.isnan(column).any()


def _read_ids(column: np.ndarray | None, n_rows: int) -> list[Any]:
    if column is None:
        return [None] * n_rows
    if _is_whole(column):
        return to_list(column)
    for id in (ids := to_list(column)):
        check_hashable(id, "an id")
    return [None if is_missing(id) else id for id in ids]


def _without_hidden(batch: Batch, live: "Live") -> Batch:
    if not live._reader.hidden:
        return batch
    columns = {name: own for name, own in batch.columns.items() if name not in live._reader.hidden}
    is_lifted = live._reader.lifts_time and batch.times is None
    times = batch.columns.get(live.time) if is_lifted else batch.times
    return dataclasses.replace(batch, columns=columns, matrix=None, times=times)


def _followed_by(column: np.ndarray | None, n_rows: int, values: Sequence[Any]) -> np.ndarray:
    if column is None:
        return as_objects([None] * n_rows + list(values))
    if set(map(type, values)) == {"f": {float}, "i": {int}}.get(column.dtype.kind):
        return np.concatenate([column, values])
    return as_objects([*to_list(column), *values])


def _extended(batch: Batch, rows: list[Row]) -> Batch:
    """A new batch, with these rows after the given ones."""
    if not rows:
        return dataclasses.replace(batch)
    older, n_rows = [row.features() for row in rows], batch.n_rows
    names = dict.fromkeys(itertools.chain(batch.columns, *{row.names: None for row in rows}))
    columns = {
        name: _followed_by(batch.columns.get(name), n_rows, [x.get(name) for x in older])
        for name in names
    }
    has_times = batch.times is not None or any(row.t is not None for row in rows)
    times = _followed_by(batch.times, n_rows, [row.t for row in rows]) if has_times else None
    return Batch(columns, n_rows + len(rows), times=times)
