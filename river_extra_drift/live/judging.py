"""Scores on the recent labels, and estimates for the rows that wait.

Among young rows, the class whose labels come first is too common. So only *mature* rows are scored,
by whose age most of every class's labels have come, and each label also stands for those of its
class that have not.
"""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.values import in_sorted_order
from .delays import DelayCurve
from .join import Join
from .outcomes import Outcome, Outcomes
from .scores import Scores, score

MATURE = 0.8  # the share of each class's labels
RECENT_LABELS, RECENT_OF_A_CLASS = 2000, 100  # a rare class widens the window
MOST_ESTIMATED = 50_000  # of more waiting rows, an even sample is taken
NEARLY_ALL = 0.9
SLOWEST = 0.02  # some label of any class may always come later than any so far


def _as_arrays(answered: Sequence[Any], classes: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    """The probabilities of some rows or outcomes, and the places of their decisions."""
    places = {label: k for k, label in enumerate(classes)}
    found, start = np.zeros((len(answered), len(classes))), 0
    for own, group in itertools.groupby(answered, lambda row: row.classes):
        block = [row.probabilities for row in group]
        found[start : start + len(block), [places[label] for label in own or ()]] = block
        start += len(block)
    decisions = np.array([places.get(row.decision, -1) for row in answered])
    return found, np.where(decisions < 0, found.argmax(axis=1), decisions)


class Judge:
    def __init__(self, rows: Join, outcomes: Outcomes):
        self._rows, self._samples, self._now = rows, outcomes.samples, rows.clock.now
        self._outcomes = {
            label: [Outcome(*own) for own in sample.records.values() if own[0] >= sample.start]
            for label, sample in outcomes.samples.items()
        }
        self._outcomes = {label: own for label, own in self._outcomes.items() if own}
        self.curves = {
            label: DelayCurve(*np.array([(o.delay, self._now - o.since) for o in own]).T)
            for label, own in self._outcomes.items()
        }
        self._stride = max(math.ceil(len(rows.waiting) / MOST_ESTIMATED), 1)
        self._waiting = list(itertools.islice(rows.waiting.values(), 0, None, self._stride))
        self._ages = self._now - np.array([row.since for row in self._waiting])
        self._maturity = max((curve.quantile(MATURE) for curve in self.curves.values()), default=0)
        self._labelled_share = self._find_labelled_share()
        if rows.default_label is not None:  # those that still wait will nearly all get it
            self._maturity = self._maturity if self._labelled_share > NEARLY_ALL else rows.wait

    def _find_labelled_share(self) -> float:
        """The share of the rows that get a label, judged on those past every delay so far."""
        counts = self._rows.counts
        n_labelled: float = counts.labelled + counts.defaulted
        longest = max((curve.quantile(NEARLY_ALL) for curve in self.curves.values()), default=0.0)
        for label, own in self._outcomes.items():
            n_young = sum(self._now - outcome.since <= longest for outcome in own)
            n_labelled -= n_young / self._samples[label].share
        n_without = self._stride * (self._ages > longest).sum() + counts.n_let_go
        return max(n_labelled, 0) / (max(n_labelled, 0) + n_without) if n_without else 1.0

    def _recent(self) -> dict[Any, list[Outcome]]:
        """The mature outcomes that have an answer, from one stretch of rows for all classes."""
        end = self._now - self._maturity
        mature = {
            label: [outcome for outcome in own if outcome.classes and outcome.since <= end]
            for label, own in self._outcomes.items()
        }
        times = [sorted(outcome.since for outcome in own) for own in mature.values() if own]
        if not times:
            return {}
        start = sorted(itertools.chain(*times))[-RECENT_LABELS:][0]
        start = min(start, *(own[-RECENT_OF_A_CLASS:][0] for own in times if own[-1] >= start))
        start = max(start, *(self._samples[label].start for label in mature))
        return {label: [o for o in own if o.since >= start] for label, own in mature.items()}

    def scores(self) -> tuple[Scores | None, Scores | None]:
        """On the recent labels, and estimated for the waiting rows."""
        recent = self._recent()
        labelled = list(itertools.chain(*recent.values()))
        is_answered = np.array([bool(row.classes) for row in self._waiting], bool)
        waiting = list(itertools.compress(self._waiting, is_answered))
        named: Any = {own.classes for own in labelled} | {row.classes for row in waiting}
        classes = in_sorted_order(set(recent).union(*named))

        measured = estimated = None
        if labelled:
            truth, start = np.zeros((len(labelled), len(classes))), 0
            for label, own in recent.items():
                ages = self._now - np.array([outcome.since for outcome in own])
                share = self._samples[label].share * self.curves[label].share_by(ages)
                weights = np.array([outcome.weight for outcome in own]) / share
                truth[start : start + len(own), classes.index(label)] = weights
                start += len(own)
            found, decisions = _as_arrays(labelled, classes)
            measured = score(found, decisions, truth)
        if waiting:
            found, decisions = _as_arrays(waiting, classes)
            beliefs = found * self._still_waiting(classes)[is_answered]
            beliefs /= beliefs.sum(axis=1, keepdims=True)
            estimated = score(found, decisions, beliefs)
            estimated = dataclasses.replace(estimated, n_rows=self._stride * len(waiting))
        return measured, estimated

    def _still_waiting(self, classes: list[Any]) -> np.ndarray:
        """For each waiting row and class, the chance that such a label would not have come yet."""
        chances = np.ones((len(self._waiting), len(classes)))
        for k, label in enumerate(classes):
            if label in self.curves:
                chances[:, k] -= self._labelled_share * self.curves[label].share_by(self._ages)
        return chances.clip(SLOWEST)
