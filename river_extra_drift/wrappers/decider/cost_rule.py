"""The rule behind `Decider(costs=)`."""

import copy
import functools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..._core.arguments import check_count, check_number
from ..._core.batch import Batch, Predictions
from ..._core.events import LEARN, Events
from ..._core.values import in_sorted_order
from ..._kernels.decisions import costs
from ..._kernels.decisions.costs import OTHER
from ..._kernels.entries import UNDECIDED, compiled_when_called
from .rule import Rule, pack

_ENTRIES = compiled_when_called(
    [
        costs.decide_row,
        costs.is_trial,
        costs.try_row,
        costs.count_row,
        costs.find_trials,
        costs.replay,
    ],
    "decider",
    allocates=False,
)
_SAVED_NUMBERS = ("total_weight", "total_rows", "cheapest", "dearest")
_SAVED_COUNTS = ("n_labels", "last_trial")


class CostRule(Rule):
    """Picks the label with the least cost. With no `given` costs, they are balanced.

    A label has a slot in the state if it has a given cost, or for balanced costs once it is learnt.
    """

    def __init__(self, given: Mapping[Any, float] | None, makes_trials: bool):
        self._is_balanced = given is None
        given = given or {}
        self._slots = {label: slot for slot, label in enumerate(given, OTHER + 1)}
        self._state = costs.blank([*map(float, given.values())], self._is_balanced, makes_trials)

    @functools.cached_property
    def _layouts(self) -> dict[tuple[Any, ...], tuple[list[Any], np.ndarray]]:
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_layouts"}

    def _slots_of(self, labels: Iterable[Any]) -> np.ndarray:
        return np.array([self._slots.get(label, OTHER) for label in labels], np.int64)

    def _layout(self, answer: dict[Any, float]) -> tuple[list[Any], np.ndarray]:
        """An answer's labels in sorted order, and their slots. The last one's are kept."""
        labels = tuple(answer)
        layout = self._layouts.get(labels)
        if layout is None:
            classes = in_sorted_order(labels)
            layout = classes, self._slots_of(classes)
            self._layouts = {labels: layout}
        return layout

    def _admit(self, labels: Iterable[Any]) -> None:
        if self._is_balanced and (new := [k for k in labels if k not in self._slots]):
            classes = self._state.classes
            self._slots |= {label: slot for slot, label in enumerate(new, len(classes))}
            grown = classes[[*range(len(classes)), *[OTHER] * len(new)]]
            self._state, self._layouts = self._state._replace(classes=grown), {}

    def start_from(self, shares: Mapping[Any, float], n_rows: int) -> None:
        """Take the shares of a model that has learnt so many rows already."""
        self._admit(shares)
        header, n_held = self._state.header[0], min(n_rows, costs.SHARE_MEMORY)
        header.total_rows = header.total_weight = n_held
        self._state.classes["weight"][self._slots_of(shares)] = n_held * np.array(
            [*shares.values()]
        )

    def decide(self, answer: dict[Any, float]) -> Any:
        classes, slots = self._layout(answer)
        place = _ENTRIES.decide_row(self._state, pack(answer, classes), slots)
        return None if place == UNDECIDED else classes[place]

    def is_trial(self, label: Any) -> bool:
        return _ENTRIES.is_trial(self._state, self._slots.get(label, OTHER))

    def learn(self, label: Any, weight: float, answer: dict[Any, float] | None) -> None:
        if self._is_balanced and label not in self._slots:
            self._admit([label])
        slot = self._slots.get(label, OTHER)
        if answer is not None:
            classes, slots = self._layout(answer)
            place = {own: k for k, own in enumerate(classes)}.get(label, len(classes))
            _ENTRIES.try_row(self._state, pack(answer, classes), slots, place, slot, weight)
        _ENTRIES.count_row(self._state, slot, weight)

    def _admit_lessons(self, batch: Batch, events: Events) -> tuple[np.ndarray, ...]:
        """Admit the labels that the events teach. Return each one's code, slot and weight."""
        rows = events.rows_to(LEARN)
        codes = batch.label_codes[rows]
        if self._is_balanced:
            firsts = np.sort(np.unique(codes, return_index=True)[1])
            self._admit(batch.labels[code] for code in codes[firsts])
        weights = np.ones(len(rows)) if batch.weights is None else batch.weights[rows]
        return codes, self._slots_of(batch.labels)[codes], weights

    def find_trials(self, batch: Batch, events: Events) -> np.ndarray:
        rehearsal = copy.deepcopy(self)
        _, slots, weights = rehearsal._admit_lessons(batch, events)
        is_tried = np.zeros(len(slots), np.int64)
        _ENTRIES.find_trials(rehearsal._state, slots, weights, is_tried)
        return np.flatnonzero(events.kinds == LEARN)[is_tried > 0]

    def replay(self, batch: Batch, events: Events, answers: Predictions) -> Predictions:
        codes, label_slots, weights = self._admit_lessons(batch, events)
        classes, decisions = answers.classes, np.full(batch.n_rows, UNDECIDED)
        places = {label: place for place, label in enumerate(classes)}
        label_places = np.array([places.get(k, len(classes)) for k in batch.labels], np.int64)
        _ENTRIES.replay(
            self._state,
            answers.probabilities,
            self._slots_of(classes),
            np.array(events.kinds, np.int64),
            np.array(events.rows, np.int64),
            label_places[codes],
            label_slots,
            weights,
            batch.n_rows,
            decisions,
        )
        return Predictions(classes, answers.probabilities[: batch.n_rows], decisions)

    def to_state(self) -> dict[str, Any]:
        header, classes, powers = self._state
        saved = {name: header[name].item() for name in ("power", *_SAVED_NUMBERS, *_SAVED_COUNTS)}
        return saved | {
            "weights": {
                label: classes["weight"][slot].item() for label, slot in self._slots.items()
            },
            "savings": powers["saving"].tolist(),
            "variances": powers["variance"].tolist(),
        }

    def from_state(self, state: dict[str, Any]) -> None:
        self._admit(state["weights"])
        header, classes, powers = self._state
        check_number("the power", state["power"])
        for name in _SAVED_NUMBERS:
            check_number(name, state[name], 0)
        if state["total_weight"] and not state["total_rows"]:
            raise ValueError("there are weights but no rows")
        for name in _SAVED_COUNTS:
            check_count(name, state[name], 0, state["n_labels"])
        for name in ("power", *_SAVED_NUMBERS, *_SAVED_COUNTS):
            header[name] = state[name]
        for label, weight in state["weights"].items():
            check_number("a class's weight", weight, 0)
            classes["weight"][self._slots[label]] = weight
        for own, saving, variance in zip(powers, state["savings"], state["variances"], strict=True):
            check_number("a saving", saving)
            check_number("a variance", variance, 0)
            own.saving, own.variance = saving, variance
