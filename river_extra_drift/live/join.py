"""The rows that wait for their labels, and the rules by which they stop waiting.

Nothing here knows a model. The row methods and the table methods both go through it, each with its
own `teach`. A row's *key* is its id, or with no id column its signature.
"""

import collections
import copy
import dataclasses
import itertools
import math
import warnings
from collections.abc import Callable, Iterable
from typing import Any

from .. import limits
from .._core.values import other_type, show
from .._kernels.timekeeping import LEAP_ROWS
from .clock import Clock
from .rows import Row, Values

WAITED, NEVER_WAITED, CORRECTED = range(3)
# It takes a row, its label, its weight and which of those it is. If it raises, nothing has changed.
Teach = Callable[[Row, Any, float, int], None]


@dataclasses.dataclass(slots=True)
class Counts:
    never_waited: int = 0
    labelled: int = 0
    defaulted: int = 0
    corrected: int = 0  # defaults that a real label has overturned
    timed_out: int = 0  # let go after `wait`, with no label
    refused: int = 0  # let go as the model could not learn them with the default
    crowded_out: int = 0  # let go at the limit on waiting rows

    @property
    def n_let_go(self) -> int:
        return self.timed_out + self.refused + self.crowded_out


class Join:
    """`wait` is in the unit of the stamps. With no id column, a row's id is its number."""

    def __init__(self, has_ids: bool, default_label: Any):
        self.has_ids, self.default_label = has_ids, default_label
        self.wait = math.inf
        self.clock, self.counts = Clock(), Counts()
        self.waiting: collections.OrderedDict[Any, Row] = collections.OrderedDict()
        # With no ids: the oldest waiting row of each signature, and any that equal it.
        self.first_alike: dict[Values, Row] = {}
        self.later_alike: dict[Values, collections.OrderedDict[Any, Row]] = {}
        # By key: the label, or the whole row where a real label may still correct the default, or
        # None for a row that is gone.
        self.settled: collections.OrderedDict[Any, Any] = collections.OrderedDict()
        self.newest: collections.deque[Row] = collections.deque()  # their stamps may prove wild
        self.last_since = -math.inf

    def _admit(self, row: Row, stamp: float) -> None:
        """Move the clock on by a new row, whose number is the clock's count."""
        clock = self.clock
        moment = clock.advance(stamp)
        row.since = moment if moment > clock.now else clock.now
        if not self.has_ids:
            row.id = row.number
        self.newest.append(row)
        if len(self.newest) > LEAP_ROWS:
            # By now the clock has caught up with a true stamp. The queue must stay in order.
            proven = self.newest.popleft()
            since = proven.since if proven.since < clock.now else clock.now
            proven.since = self.last_since = since if since > self.last_since else self.last_since

    def keep(self, row: Row, signature: Values | None) -> None:
        self.waiting[row.id] = row
        if signature is not None and self.first_alike.setdefault(signature, row) is not row:
            self.later_alike.setdefault(signature, collections.OrderedDict())[row.id] = row

    def release(self, row: Row, signature: Values | None = None) -> None:
        del self.waiting[row.id]
        if self.has_ids:
            return
        signature = signature or row.signature()
        others = self.later_alike.get(signature) if self.later_alike else None
        if others is None:
            del self.first_alike[signature]
            return
        if others.pop(row.id, None) is None:
            self.first_alike[signature] = others.popitem(last=False)[1]
        if not others:
            del self.later_alike[signature]

    def _remember(self, key: Any, outcome: Any) -> None:
        self.settled[key] = outcome
        if len(self.settled) > limits.REMEMBERED_IDS:
            self.settled.popitem(last=False)

    def find(self, key: Any) -> Row | None:
        is_id = self.has_ids or type(key) is not tuple
        return self.waiting.get(key) if is_id else self.first_alike.get(key)

    def why_unknown(self, id: Any) -> str:
        twin = other_type(id)
        if twin in self.waiting or self.is_settled(twin):
            return f"no row has the id {show(id)}, but one has {show(twin)}, of another type"
        cause = "it never came, or it was let go" if self.counts.n_let_go else "it never came"
        cause = "it was let go" if id in self.settled else cause
        if not self.has_ids:
            cause = "with no id column, a row's id is its number, and only while it waits"
        return f"no waiting or settled row has the id {show(id)}: {cause}"

    def share_unlabelled(self) -> float:
        n_labelled = self.counts.labelled + self.counts.never_waited
        return (self.clock.n_rows - n_labelled + 1) / (self.clock.n_rows + 2)

    def is_waiting_or_settled(self, key: Any) -> bool:
        """For a row that comes with no label. With no id, only an answered row can be this one."""
        row = self.find(key)
        if row is not None and (self.has_ids or row.classes is not None):
            return True
        return key in self.settled if self.default_label is None else self.is_settled(key)

    def is_settled(self, key: Any) -> bool:
        return self.settled.get(key) is not None

    def enter(self, row: Row, stamp: float, key: Any, teach: Teach) -> None:
        """A new row starts to wait."""
        self._admit(row, stamp)
        self.keep(row, None if self.has_ids else key)
        if self.wait < math.inf:
            self._close_overdue(teach)

    def pass_through(self, row: Row, stamp: float, key: Any, y: Any, teach: Teach) -> None:
        """A new row came with its label, and has been taught."""
        self._admit(row, stamp)
        self.counts.never_waited += 1
        if self.default_label is None and self.counts.timed_out and key in self.settled:
            self.counts.timed_out -= 1  # it was let go, and has been learnt after all
        if self.has_ids and row.id is not None:
            self._remember(row.id, y)
        if self.wait < math.inf:
            self._close_overdue(teach)

    def tell(self, key: Any, y: Any, weight: float | None, teach: Teach) -> bool:
        """Give a label to a row that waits or is settled. Tell whether there is such a row."""
        is_id = self.has_ids or type(key) is not tuple
        row = self.waiting.get(key) if is_id else self.first_alike.get(key)
        if row is not None:
            teach(row, y, row.emphasis * (row.weight if weight is None else weight), WAITED)
            self.release(row, None if is_id else key)
            self.counts.labelled += 1
            if is_id:
                self._remember(key, y)
            return True
        outcome = self.settled.get(key)
        if outcome is None and self.has_ids and self.waiting and other_type(key) in self.waiting:
            raise ValueError(self.why_unknown(key))
        if type(outcome) is Row:
            if y != self.default_label:
                teach(outcome, y, outcome.weight if weight is None else weight, CORRECTED)
                self.counts.corrected += 1
                self.settled[outcome.id] = y
            if not is_id:
                self.settled[key] = None  # the next equal row is another one
        elif outcome is not None and y != outcome:
            raise ValueError(
                f"the row {show(key)} already has the label {show(outcome)}, and cannot take"
                f" {show(y)}"
            )
        return outcome is not None

    def _close_overdue(self, teach: Teach) -> None:
        due = self.clock.now - self.wait
        while self.waiting and (row := self.waiting[next(iter(self.waiting))]).since <= due:
            signature = None if self.has_ids else row.signature()
            self.release(row, signature)
            if self.default_label is None:
                self.counts.timed_out += 1
                self._remember(signature or row.id, None)
                continue
            try:
                teach(row, self.default_label, row.weight, WAITED)
            except (TypeError, ValueError) as error:  # no caller could mend the row, so it must go
                self.counts.refused += 1
                message = (
                    f"the model refused a row with the default label, so it is let go: {error}"
                )
                warnings.warn(message, stacklevel=1)
                continue
            self.counts.defaulted += 1
            self._remember(row.id, row)
            if signature is not None:
                self._remember(signature, row)

    def make_room(self) -> None:
        while len(self.waiting) > limits.MAX_WAITING_ROWS:
            self.release(next(iter(self.waiting.values())))
            self.counts.crowded_out += 1

    def excerpt(self, keys: Iterable[Any], latest: float, wait: float) -> "Join":
        """A copy with only what a table may touch: its ids or signatures, and the rows due by then.

        A table is played on it, so that a refusal leaves this one as it was.
        """
        part = Join(self.has_ids, self.default_label)
        part.wait, part.last_since = wait, self.last_since
        part.clock, part.counts = copy.copy(self.clock), copy.copy(self.counts)
        part.newest.extend(map(copy.copy, self.newest))
        keys = set(keys) if self.waiting or self.settled else set()
        if self.has_ids and self.waiting:
            keys.update(twin for twin in [*map(other_type, keys)] if twin is not None)
        part.settled.update((key, self.settled[key]) for key in keys if key in self.settled)
        if self.has_ids:
            rows = [self.waiting[id] for id in keys if id in self.waiting]
        else:
            rows = [self.first_alike[key] for key in keys if key in self.first_alike]
            rows += [row for key in keys for row in self.later_alike.get(key, {}).values()]
        due = max(latest + self.clock.offset, self.clock.now, self.clock.last) - wait
        if wait < math.inf:
            rows += itertools.takewhile(lambda row: row.since <= due, self.waiting.values())
        by_number = {row.number: row for row in rows}
        by_number.update((row.number, row) for row in part.newest if row.id in self.waiting)
        for _, row in sorted(by_number.items()):
            is_shared = row.classes is None and row is self.waiting[row.id]  # it may get an answer
            part.keep(
                copy.copy(row) if is_shared else row, None if self.has_ids else row.signature()
            )
        return part

    def absorb(self, part: "Join", taken: Iterable[Row]) -> None:
        """Take back an excerpt that began with the waiting rows `taken`."""
        for row in taken:
            if part.waiting.get(row.id) is row:
                own = self.waiting[part.waiting.pop(row.id).id]
                own.since, own.classes, own.memo = row.since, row.classes, row.memo
                own.probabilities, own.decision = row.probabilities, row.decision
            else:
                self.release(self.waiting[row.id])
        for row in part.waiting.values():
            self.keep(row, None if self.has_ids else row.signature())
        self.settled.update(part.settled)
        while len(self.settled) > limits.REMEMBERED_IDS:
            self.settled.popitem(last=False)
        self.clock, self.counts, self.last_since = part.clock, part.counts, part.last_since
        self.newest = collections.deque(self.waiting.get(row.id, row) for row in part.newest)
        self.make_room()
