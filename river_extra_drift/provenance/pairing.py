"""Which rows of an export are which entries of a ledger, though they may be spelled anew."""

import numpy as np

from .marks import hash_times, mix

MILLISECOND, SECOND = 1e3, 1e6  # dates are in microseconds
_NEARLY_ALL = 0.9
_ENOUGH_ROWS = 20  # to tell a pattern from a coincidence
# Unrelated labels all agree less than once in a thousand times, where so many should differ.
_ENOUGH_MISSES = 7

Pairs = tuple[np.ndarray, np.ndarray]  # places among the rows, and among the entries


class DoubtfulRows(ValueError):
    """The rows may be learnt ones or new ones, and only the user can tell."""


class Pairing:
    """Pairs each labelled row with at most one entry, by the surest signs first.

    `rows` are entries too: those that the rows would become. `partners` has each row's place among
    the entries, or -1.
    """

    def __init__(self, rows: np.ndarray, entries: np.ndarray, has_dates: bool):
        self._rows, self._entries = rows, entries
        self._units = (MILLISECOND, SECOND) if has_dates else ()
        self.partners = np.full(len(rows), -1)
        self._is_free = np.ones(len(entries), bool)
        if not (len(rows) and len(entries)):
            return
        self._pair_by_hash(np.arange(len(entries)), ignore_zeros=False)
        if rows["zeros"].any() or entries["zeros"].any():
            self._pair_by_hash(self._nearby(2 * SECOND * has_dates), ignore_zeros=True)
        if rows["is_timed_values"].any():
            for unit in self._units:
                self._pair_cut_dates(unit)
            self._pair_other_values()

    def _accept(self, own: np.ndarray, stored: np.ndarray) -> None:
        self.partners[own], self._is_free[stored] = stored, False

    def _nearby(self, margin: float) -> np.ndarray:
        """The entries that the export may hold, by their keys and its range of times."""
        ages, times = self._entries["age"], self._rows["age"]
        near = np.arange(len(ages))
        if self._rows["has_time"].any():
            near = near[(ages >= times.min() - margin) & (ages <= times.max() + margin)]
        return near[np.isin(self._entries["key"][near], self._rows["key"])]

    def _leftovers(self, near: np.ndarray) -> Pairs:
        """The rows, and those of these entries, that are unpaired and known by time and values."""
        own = np.flatnonzero((self.partners < 0) & self._rows["is_timed_values"])
        return own, near[self._is_free[near] & self._entries["is_timed_values"][near]]

    def _pair_by_hash(self, candidates: np.ndarray, ignore_zeros: bool) -> None:
        # Equal rows may have got their labels in any order, so those whose labels agree pair first.
        for with_label in (True, False):
            own, stored = np.flatnonzero(self.partners < 0), candidates[self._is_free[candidates]]
            first, second = pair(
                *(
                    side["row"][at]
                    + with_label * side["label"][at]
                    - ignore_zeros * side["zeros"][at]
                    for side, at in ((self._rows, own), (self._entries, stored))
                )
            )
            self._accept(own[first], stored[second])

    def _pair_cut_dates(self, unit: float) -> None:
        """Pair equal rows whose dates were cut to this unit, in this export or an earlier one."""
        own, stored = self._leftovers(self._nearby(2 * unit))
        rows, entries = self._rows[own], self._entries[stored]
        values = [s["row"] - hash_times(s["age"]) + s["label"] for s in (rows, entries)]
        first, second = _pair_in_time(values[0], rows["age"], values[1], entries["age"], unit)
        # In a quick stream, the next row may equal the last by chance. Cutting changes them all.
        if 2 * len(second) > len(stored) or _count_times(entries[second]) >= _ENOUGH_ROWS:
            self._accept(own[first], stored[second])

    def _pair_other_values(self) -> None:
        """Pair rows by time, key and label alone, where the export clearly repeats learnt rows."""
        unit = MILLISECOND if self._units else 0.0
        near = self._nearby(unit)
        own, stored = self._leftovers(near)
        if not (len(own) and len(stored)):
            return
        own = own[self._rows["age"][own] <= self._entries["age"][stored].max() + unit]
        rows, entries = self._rows[own], self._entries[stored]

        def pair_with(labels: np.ndarray) -> Pairs:
            groups = _group(rows["key"], labels), _group(entries["key"], entries["label"])
            return _pair_in_time(groups[0], rows["age"], groups[1], entries["age"], unit)

        first, second = pair_with(rows["label"])
        # An export may begin or end among the rows of one time, and lack some of them.
        is_telling = ~np.isin(entries["age"], self._tied_ends(near))
        n_telling, n_paired = is_telling.sum(), is_telling[second].sum()
        if n_paired == 0 or n_paired < _NEARLY_ALL * n_telling:
            return
        if 2 * self._is_free[near].sum() <= len(near):
            self._accept(own[first], stored[second])
        elif _count_times(entries[second]) >= _ENOUGH_ROWS:
            by_chance = is_telling[pair_with(_shuffled(rows["label"]))[1]].sum()
            if n_telling - by_chance >= max(_ENOUGH_MISSES, 10 * (n_telling - n_paired)):
                raise DoubtfulRows(
                    f"{len(first):,} rows seem to be learnt ones with other values, as their times"
                    " and labels are the same: export them as before"
                )

    def _tied_ends(self, near: np.ndarray) -> list[float]:
        """The export's first and last times, if several rows or entries share them."""
        times, ages = self._rows["age"], self._entries["age"][near]
        ends = times.min(), times.max()
        return [end for end in ends if max((times == end).sum(), (ages == end).sum()) > 1]

    def check_ids(self) -> None:
        """Refuse rows with the ids of learnt rows, but neither their times nor their labels."""
        is_known = self.partners >= 0
        rows, entries = self._rows[is_known], self._entries[self.partners[is_known]]
        is_in_place = rows["has_time"] & (rows["age"] == entries["age"])
        if len(rows) < _ENOUGH_ROWS or 2 * is_in_place.sum() > len(rows):
            return
        n_changed = (rows["label"] != entries["label"]).sum()
        by_chance = (_shuffled(rows["label"]) != entries["label"]).sum()
        if n_changed >= max(_ENOUGH_MISSES, by_chance / 2):
            raise DoubtfulRows(
                f"the ids seem to start again, as {len(rows):,} are those of learnt rows, but"
                f" {n_changed:,} of these have other labels: give each row an id of its own"
            )


def _count_times(entries: np.ndarray) -> int:
    return len(np.unique(entries["age"]))


def _group(keys: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return mix(keys.astype(np.uint64) << 32 | labels)


def _shuffled(labels: np.ndarray) -> np.ndarray:
    """The labels as unrelated rows might have them, in the same way on every run."""
    return np.random.default_rng(0).permutation(labels)


def _pair_in_time(
    groups: np.ndarray, times: np.ndarray, others: np.ndarray, other_times: np.ndarray, unit: float
) -> Pairs:
    """Pair within groups, where times are equal, or one is the other cut or rounded to `unit`."""

    def pair_after(shift: float) -> Pairs:
        partners, stored = np.full(len(times), -1), np.arange(len(other_times))
        spellings = [(times, other_times)]
        if unit:  # either side may be the one that was cut
            cut, other_cut = ((own + shift) // unit * unit for own in (times, other_times))
            spellings += [(cut, other_times), (times, other_cut)]
        for ours, theirs in spellings:
            own = np.flatnonzero(partners < 0)
            first, second = pair(
                groups[own] + hash_times(ours[own]), others[stored] + hash_times(theirs[stored])
            )
            partners[own[first]], stored = stored[second], np.delete(stored, second)
        return np.flatnonzero(partners >= 0), partners[partners >= 0]

    if not (len(times) and len(other_times)):
        return np.empty(0, int), np.empty(0, int)
    return max(map(pair_after, {0.0, unit / 2}), key=lambda pairs: len(pairs[0]))


def pair(first: np.ndarray, second: np.ndarray) -> Pairs:
    """Pair the n-th copy of each value in `first` with the n-th in `second`. Return the places."""
    if not (len(first) and len(second)):
        return np.empty(0, int), np.empty(0, int)
    first_order, second_order = np.argsort(first, kind="stable"), np.argsort(second)
    first, second = first[first_order], second[second_order]
    copies_before = np.arange(len(first)) - np.searchsorted(first, first)
    partners = np.searchsorted(second, first) + copies_before
    has_partner = partners < np.searchsorted(second, first, side="right")
    return first_order[has_partner], second_order[partners[has_partner]]
