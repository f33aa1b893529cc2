"""The rows that a model has learnt, so that no export teaches one of them again."""

import dataclasses
import enum
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from .. import limits
from .marks import MARK, hash_keys, mix
from .pairing import Pairing

ENTRY = np.dtype(
    [
        ("row", "<u8"),  # the hash by which it is known
        ("label", "<u4"),
        ("key", "<u4"),  # the low half of its key's hash
        ("age", "<f8"),  # its time, or with no times the number of the last export that held it
        ("zeros", "u1"),  # that lead its id
        ("has_time", "?"),
        ("is_timed_values", "?"),  # whether `row` is the hash of its time and values, and no id
    ]
)
BLOCK_ROWS = 250_000  # sifted at once, so that memory does not grow with the export
# Two files of coarse values can start with the same few rows by chance.
LONGEST_CHANCE_BEGINNING = 20
# So few rows from before a model's first are late labels, and cannot set the model back.
MOST_STRAGGLERS = 100


class Verdict(enum.IntEnum):
    LEARNT = 0
    NO_LABEL = 1
    ALREADY_LEARNT = 2
    LABEL_CHANGED = 3
    TOO_OLD = 4


class RepeatedId(ValueError):
    """Two rows, whose numbers are the arguments, differ but share an id."""

    def __str__(self) -> str:
        return "rows {:,} and {:,} have the same id, but other values or labels".format(*self.args)


def tally(verdicts: np.ndarray) -> dict[str, int]:
    """The rows read, and the rows of each verdict, which add up to them."""
    counts = {verdict.name.lower(): int((verdicts == verdict).sum()) for verdict in Verdict}
    return {"read": len(verdicts)} | counts


@dataclasses.dataclass
class Ledger:
    """Knows a row by its id, or else by its time, its values and its number among equal rows.

    With neither id nor time, a row is known by its own values and those of all rows above it.
    """

    columns: list[Any]  # the features whose values count
    span: int = dataclasses.field(default_factory=lambda: limits.REMEMBERED_ROWS)
    horizon: float = -math.inf  # a row before this time may have been learnt and forgotten
    first_time: float = math.inf  # of any row so far, labelled or not
    last_time: float = -math.inf
    has_dates: bool = False
    # Each is a key's hash and two times, between which its model learnt rows that are not entered.
    taught_elsewhere: list[list[Any]] = dataclasses.field(default_factory=list)
    n_exports: int = 0
    short_exports: list[int] = dataclasses.field(default_factory=list)  # each one's last row
    entries: np.ndarray = dataclasses.field(default_factory=lambda: np.empty(0, ENTRY))

    def forgetting_up_to(self, time: float) -> "Ledger":
        """A ledger that takes every unknown row up to this time for one that was learnt."""
        if time == -math.inf:
            return self
        return dataclasses.replace(self, horizon=math.nextafter(time, math.inf), last_time=time)

    def catching_up(self, last_times: Mapping[Any, float]) -> "Ledger":
        """A ledger that allows for what each key's model has learnt since the key's last entry."""
        keys, groups = np.unique(self.entries["key"], return_inverse=True)
        ages = np.full(len(keys), -math.inf)
        np.maximum.at(ages, groups, self.entries["age"])
        last_entries = dict(zip(keys.tolist(), ages.tolist(), strict=True))
        last_ends = {key: end for key, _, end in self.taught_elsewhere}
        stretches = list(self.taught_elsewhere)
        for key, end in zip(hash_keys([*last_times]).tolist(), last_times.values(), strict=True):
            start = max(last_entries.get(key % 2**32, -math.inf), last_ends.get(key, -math.inf))
            if end > start and end >= self.horizon:
                stretches.append([key, start, end])
        return dataclasses.replace(self, taught_elsewhere=stretches)

    def sift(self, parts: Iterable[np.ndarray], end: float | None, as_new: bool = False) -> Any:
        """Each row's `Verdict`. The rows that are to be learnt enter the ledger.

        `parts` are an export's marks in the order of their times. `end` is its latest time, or None
        if it has no times. With `as_new`, every labelled row is to be learnt.
        """
        self.n_exports += 1
        if as_new and len(self.entries) < self.span:
            self.horizon, self.taught_elsewhere = -math.inf, []
        if end is None:
            return self._sift_untimed(np.concatenate(list(parts)), as_new)
        # Rows from before the model's first, with no newer ones behind, would set the model back.
        stale_before = self.first_time if end <= self.last_time else -math.inf
        self.last_time = max(self.last_time, end)
        found = []
        for places, marks in _whole_instants(parts):
            is_stale = marks["time"] < stale_before
            is_stale &= is_stale.sum() > MOST_STRAGGLERS
            is_old = (is_stale | (marks["time"] < self.horizon)) & marks["has_model"]
            is_old |= self._is_taught_elsewhere(marks)
            is_timed = not math.isnan(marks["time"][0])
            ages = marks["time"] if is_timed else np.full(len(marks), self.last_time)
            rows = _as_entries(marks, ages)
            verdicts = self._judge(marks, rows, as_new)
            verdicts[(verdicts == Verdict.LEARNT) & is_old & (not as_new)] = Verdict.TOO_OLD
            self._enter(rows, verdicts)
            if (forgotten_before := self._trim()) is not None:
                self.horizon = max(self.horizon, forgotten_before)
            if is_timed:
                self.first_time = float(ages[~is_stale].min(initial=self.first_time))
            found.append((places, verdicts))
        all_verdicts = np.empty(sum(len(verdicts) for _, verdicts in found), np.int8)
        for places, verdicts in found:
            all_verdicts[places] = verdicts
        return all_verdicts

    def _sift_untimed(self, marks: np.ndarray, as_new: bool) -> np.ndarray:
        rows = _as_entries(marks, np.full(len(marks), float(self.n_exports)))
        if marks["id"].any():
            verdicts = self._judge(marks, rows, as_new)
        else:
            places = np.arange(1, len(marks) + 1, dtype=np.uint64)
            rows["row"] = np.cumsum(mix(marks["values"] + mix(places)))
            verdicts = self._judge(marks, rows, as_new)
            if self._is_chance(rows["row"], verdicts):
                verdicts[verdicts != Verdict.NO_LABEL] = Verdict.LEARNT
            if 0 < len(rows) <= LONGEST_CHANCE_BEGINNING and (verdicts == Verdict.LEARNT).any():
                self.short_exports = [*self.short_exports[-999:], int(rows["row"][-1])]
        self._enter(rows, verdicts)
        self._trim()
        return verdicts

    def _is_chance(self, rows: np.ndarray, verdicts: np.ndarray) -> bool:
        """Whether a beginning that is known is too short to show that it is the same rows."""
        known = np.flatnonzero(np.isin(verdicts, [Verdict.ALREADY_LEARNT, Verdict.LABEL_CHANGED]))
        if not len(known) or known[-1] >= LONGEST_CHANCE_BEGINNING:
            return False
        beginning = rows[:LONGEST_CHANCE_BEGINNING].tolist()
        is_whole = Verdict.LEARNT not in verdicts or any(r in self.short_exports for r in beginning)
        return Verdict.LABEL_CHANGED in verdicts or not is_whole

    def _judge(self, marks: np.ndarray, rows: np.ndarray, as_new: bool) -> np.ndarray:
        """Pair the labelled rows with entries, and renew the ages of those entries."""
        verdicts = np.where(marks["label"], Verdict.LEARNT, Verdict.NO_LABEL).astype(np.int8)
        verdicts[_repeated_ids(marks)] = Verdict.ALREADY_LEARNT
        own = np.flatnonzero(verdicts == Verdict.LEARNT)
        ids = marks["id"][own][marks["id"][own] != 0]
        if as_new:
            # An id now stands for its new row.
            self.entries = self.entries[~np.isin(self.entries["row"], ids)]
            return verdicts
        pairing = Pairing(rows[own], self.entries, self.has_dates)
        if len(ids):
            pairing.check_ids()
        own, stored = own[pairing.partners >= 0], pairing.partners[pairing.partners >= 0]
        agrees = rows["label"][own] == self.entries["label"][stored]
        verdicts[own] = np.where(agrees, Verdict.ALREADY_LEARNT, Verdict.LABEL_CHANGED)
        # A time that is part of an entry's hash must stay as it is.
        moves = ~self.entries["is_timed_values"][stored]
        np.maximum.at(self.entries["age"], stored[moves], rows["age"][own[moves]])
        return verdicts

    def _is_taught_elsewhere(self, marks: np.ndarray) -> np.ndarray:
        by_key: dict[int, list[tuple[float, float]]] = {}
        for key, start, end in self.taught_elsewhere:
            by_key.setdefault(key, []).append((start, end))
        is_inside = marks["time"] <= max((s[2] for s in self.taught_elsewhere), default=-math.inf)
        is_inside[is_inside] = [
            any(start < time <= end for start, end in by_key.get(key, ()))
            for key, time in marks[["key", "time"]][is_inside].tolist()
        ]
        return is_inside

    def _enter(self, rows: np.ndarray, verdicts: np.ndarray) -> None:
        self.entries = np.concatenate([self.entries, rows[verdicts == Verdict.LEARNT]])

    def _trim(self) -> float | None:
        """Forget the rows past the span, but no part of a tie. Return the oldest age kept."""
        surplus = len(self.entries) - self.span
        if surplus <= 0:
            return None
        oldest = float(np.partition(self.entries["age"], surplus)[surplus])
        self.entries = self.entries[self.entries["age"] >= oldest]
        return oldest


def _as_entries(marks: np.ndarray, ages: np.ndarray) -> np.ndarray:
    rows = np.empty(len(marks), ENTRY)
    rows["row"], rows["age"] = np.where(marks["id"], marks["id"], marks["values"]), ages
    for field in ("label", "key", "zeros"):
        rows[field] = marks[field]
    rows["has_time"] = ~np.isnan(marks["time"])
    rows["is_timed_values"] = rows["has_time"] & (marks["id"] == 0)
    return rows


def _whole_instants(parts: Iterable[np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Blocks of marks with their places in the export: whole times, then the rows with no time.

    Equal rows are counted within one block, so no block ends among the rows of one time.
    """
    timed: list[tuple[np.ndarray, np.ndarray]] = []
    untimed: list[tuple[np.ndarray, np.ndarray]] = []
    n_read = n_waiting = 0
    for marks in parts:
        places, has_time = np.arange(n_read, n_read + len(marks)), ~np.isnan(marks["time"])
        n_read += len(marks)
        untimed.append((places[~has_time], marks[~has_time]))
        places, marks = places[has_time], marks[has_time]
        if n_waiting >= BLOCK_ROWS:
            cut = int((marks["time"] == timed[-1][1]["time"][-1]).sum())
            if cut < len(marks):
                yield _joined([*timed, (places[:cut], marks[:cut])])
                timed, n_waiting, places, marks = [], 0, places[cut:], marks[cut:]
        if len(marks):
            timed.append((places, marks))
            n_waiting += len(marks)
    yield from (block for block in map(_joined, (timed, untimed)) if len(block[0]))


def _joined(parts: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    places, marks = zip(*parts or [(np.empty(0, int), np.empty(0, MARK))], strict=True)
    return np.concatenate(places), np.concatenate(marks)


def _repeated_ids(marks: np.ndarray) -> np.ndarray:
    """The labelled rows whose id an earlier one has. If the two differ, it is no id."""
    named = np.flatnonzero((marks["id"] != 0) & (marks["label"] != 0))
    _, firsts, groups = np.unique(marks["id"][named], return_index=True, return_inverse=True)
    originals = named[firsts[groups]]
    repeats, originals = named[named != originals], originals[named != originals]
    differs = marks[["values", "label"]][repeats] != marks[["values", "label"]][originals]
    if differs.any():
        raise RepeatedId(*sorted(int(marks["number"][r[differs][0]]) for r in (originals, repeats)))
    return repeats
