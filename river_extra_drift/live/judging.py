"""Scores on the recent labels, and estimates for the rows that wait.

Among young rows, the class whose labels come first is too common. So where delays differ by class,
only *mature* rows are scored, by whose age most of every class's labels have come, and each label
also stands for those of its class that have not.
"""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.values import in_sorted_order
from .delays import DelayCurve, differ
from .estimating import believe
from .join import Join
from .outcomes import Outcome, Outcomes, Sample
from .rows import Row
from .scores import Scores, score

MATURE = 0.8  # the share of each class's labels
FEW_LABELS = 10  # a class with fewer says too little of its delays to hold the others back
LEAST_ARRIVED = 0.2  # so one label stands for at most five
RECENT_LABELS, RECENT_OF_A_CLASS = 2000, 100  # a rare class widens the window
# Of more waiting rows a sample is taken, which is smaller where there are many classes.
MOST_ESTIMATED, LEAST_ESTIMATED, MOST_PROBABILITIES = 20_000, 1000, 200_000
SLOWEST = 0.002  # some label of any class may always come later than any so far


def _as_arrays(answered: Sequence[Any], classes: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    """The probabilities of some rows or outcomes, and the places of their decisions."""
    places = {label: k for k, label in enumerate(classes)}
    found = np.zeros((len(answered), len(classes)))
    alike: dict[Any, list[int]] = {}
    for i, row in enumerate(answered):
        alike.setdefault(row.classes, []).append(i)
    for own, rows in alike.items():
        columns = [places[label] for label in own]
        found[np.ix_(rows, columns)] = [answered[i].probabilities for i in rows]
    found = np.nan_to_num(found).clip(0, 1)  # another library's model may answer anything
    decisions = np.array([places.get(row.decision, -1) for row in answered])
    return found, np.where(decisions < 0, found.argmax(axis=1), decisions)


def _sample_waiting(rows: Join, n_classes: int) -> list[Row]:
    """One row at random from each of many equal stretches, the oldest first."""
    waiting = list(dict.values(rows.waiting))  # an OrderedDict's own values() looks up every key
    size = min(max(MOST_PROBABILITIES // max(n_classes, 1), LEAST_ESTIMATED), MOST_ESTIMATED)
    if len(waiting) <= size:
        return waiting
    edges = np.linspace(0, len(waiting), size + 1).astype(int)
    return [waiting[i] for i in np.random.default_rng(0).integers(edges[:-1], edges[1:]).tolist()]


class _Labelled:
    """One class's sample of outcomes, as columns."""

    def __init__(self, sample: Sample):
        self.share, self.start = sample.share, sample.start
        self.records = [own for own in sample.records.values() if own[0] >= sample.start]
        self.since, self.delays, self.weights = (
            np.array([own[place] for own in self.records], float) for place in range(3)
        )
        self.is_answered = np.array([bool(own[4]) for own in self.records], bool)


class Judge:
    def __init__(self, rows: Join, outcomes: Outcomes):
        self._rows = rows
        labelled = {label: _Labelled(sample) for label, sample in outcomes.samples.items()}
        self._labelled = {label: own for label, own in labelled.items() if own.records}
        # Ages run to the last label, since a row shows nothing by waiting once labels have stopped.
        arrivals = (float((own.since + own.delays).max()) for own in self._labelled.values())
        self._heard = max(arrivals, default=0.0)
        if rows.default_label is not None and rows.clock.now > -math.inf:
            self._heard = rows.clock.now
        self.curves = {
            label: DelayCurve(own.delays, self._heard - own.since)
            for label, own in self._labelled.items()
        }
        self._is_uneven = rows.default_label is not None or differ(
            [own.delays for own in self._labelled.values()]
        )
        newest = next(reversed(rows.waiting.values()), None)
        n_classes = max(len(labelled), len(newest.probabilities) if newest else 0)
        self._waiting = _sample_waiting(rows, n_classes)
        self._stride = len(rows.waiting) / max(len(self._waiting), 1)
        self._waiting_since = np.array([row.since for row in self._waiting], float)
        # Every row from before this time has had whatever label it will get.
        self._complete = self._waiting_since.min(initial=math.inf)
        if rows.counts.corrected:
            self._complete = -math.inf
        self._start, self._end = self._window()
        self._coverage = self._find_coverage()

    def _window(self) -> tuple[float, float]:
        """The first and last times of the rows to score. All classes share them."""
        end = math.inf
        if self._is_uneven:
            most = max((len(own.records) for own in self._labelled.values()), default=0)
            waits = [
                curve.quantile(MATURE)
                for label, curve in self.curves.items()
                if len(self._labelled[label].records) >= min(FEW_LABELS, most)
            ]
            if self._rows.default_label is not None:
                waits.append(self._rows.wait)
            end = max(self._heard - max(waits), math.nextafter(self._complete, -math.inf))
        mature = (
            own.since[own.is_answered & (own.since <= end)] for own in self._labelled.values()
        )
        times = [np.sort(own) for own in mature if len(own)]
        if not times:
            return math.inf, -math.inf
        pooled = np.sort(np.concatenate(times))
        start = pooled[-RECENT_LABELS:][0]
        n_each = max(min(RECENT_OF_A_CLASS, RECENT_LABELS // (2 * len(times))), 1)
        start = min(start, *(own[-n_each:][0] for own in times if own[-1] >= start))
        return max(start, *(own.start for own in self._labelled.values())), pooled[-1]

    def _in_window(self, since: np.ndarray) -> np.ndarray:
        return (self._start <= since) & (since <= self._end)

    def _arrived(self, label: Any, since: np.ndarray) -> np.ndarray:
        """The share of a class's labels that have come, for rows from these times."""
        if not self._is_uneven:
            return np.ones(len(since))
        shares = self.curves[label].share_by(self._heard - since).clip(LEAST_ARRIVED)
        return np.where(since < self._complete, 1.0, shares)

    def _find_coverage(self) -> dict[Any, float]:
        """By class, the share of its rows that get a label within the delays seen so far."""
        counts, n_seen, n_due = self._rows.counts, 0.0, {}
        if self._rows.default_label is not None:
            return dict.fromkeys(self.curves, 1.0)
        for label, own in self._labelled.items():
            since = own.since[self._in_window(own.since)]
            n_seen += len(since) / own.share
            n_due[label] = (1 / self._arrived(label, since)).sum() / own.share
        if not n_seen:
            return dict.fromkeys(self.curves, 1.0)
        n_waiting = self._stride * self._in_window(self._waiting_since).sum()
        n_let_go = n_seen * counts.n_let_go / counts.labelled
        n_missing = max(n_seen + n_waiting + n_let_go - sum(n_due.values()), 0.0)
        # If the classes whose labels still straggle in can account for the missing rows, they do.
        unseen = {label: curve.most_unseen() for label, curve in self.curves.items()}
        n_unseen = sum(n_due[label] * unseen[label] for label in unseen)
        if self._is_uneven and n_missing < n_unseen:
            return {label: 1 / (1 + unseen[label] * n_missing / n_unseen) for label in unseen}
        return dict.fromkeys(unseen, sum(n_due.values()) / (sum(n_due.values()) + n_missing))

    def _recent(self) -> list[tuple[Outcome, Any, float, float]]:
        """The outcomes to score, oldest first: with label, weight and share of labels arrived."""
        if len(self._labelled) == 1 and min(self._coverage.values()) < MATURE:
            return []  # the rows that have no label may all be of a slower class
        recent: list[Any] = []
        for label, own in self._labelled.items():
            is_scored = own.is_answered & self._in_window(own.since)
            outcomes = map(Outcome._make, itertools.compress(own.records, is_scored))
            weights = own.weights[is_scored] / (own.share * self._coverage[label])
            arrived = self._arrived(label, own.since[is_scored])
            recent += zip(outcomes, itertools.repeat(label), weights.tolist(), arrived.tolist())
        return sorted(recent, key=lambda entry: entry[0].since)

    def _truth(self, recent: list[Any], classes: list[Any]) -> np.ndarray:
        """The weight with which each scored row has each class."""
        _, labels, weights, arrived = zip(*recent, strict=True)
        places = {label: k for k, label in enumerate(classes)}
        truth, stood_for = np.zeros((len(recent), len(classes))), np.divide(weights, arrived)
        truth[np.arange(len(recent)), [places[label] for label in labels]] = stood_for
        if self._rows.counts.corrected and self._rows.default_label in places:
            # The rows whose corrections are yet to come are already there, under the default.
            default = places[self._rows.default_label]
            doubles = np.where(truth[:, default] > 0, 0.0, stood_for - weights)
            if doubles.sum() < truth[:, default].sum() / 2:
                truth[:, default] -= doubles
        return truth

    def _still_waiting(self, classes: list[Any]) -> np.ndarray:
        """For each waiting row and class, the chance that such a label would not have come yet."""
        chances = np.ones((len(self._waiting), len(classes)))
        for k, label in enumerate(classes):
            if self._is_uneven and label in self.curves:
                arrived = self.curves[label].share_by(self._heard - self._waiting_since)
                chances[:, k] -= self._coverage[label] * arrived
        return chances.clip(SLOWEST)

    def scores(self) -> tuple[Scores | None, Scores | None]:
        """On the recent labels, and estimated for the waiting rows."""
        recent = self._recent()
        outcomes = [entry[0] for entry in recent]
        is_answered = np.array([bool(row.classes) for row in self._waiting], bool)
        waiting = list(itertools.compress(self._waiting, is_answered))
        named: Any = {own.classes for own in outcomes} | {row.classes for row in waiting}
        classes = in_sorted_order({entry[1] for entry in recent}.union(*named))

        measured = estimated = None
        past = truth = np.zeros((0, len(classes)))
        if recent:
            (past, decisions), truth = _as_arrays(outcomes, classes), self._truth(recent, classes)
            measured = score(past, decisions, truth)
        if waiting and len(classes) > 1:  # a model that knows one class is sure, and knows nothing
            found, decisions = _as_arrays(waiting, classes)
            chances = self._still_waiting(classes)[is_answered]
            estimated = score(found, decisions, believe(found, chances, past, truth))
            estimated = dataclasses.replace(estimated, n_rows=round(self._stride * len(waiting)))
        return measured, estimated
