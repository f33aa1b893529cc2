"""The rule behind `Decider(alert=)`."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..._core.arguments import check_count, check_number
from ..._core.batch import Batch, Predictions
from ..._core.events import PREDICT, Events
from ..._core.values import in_sorted_order
from ..._kernels.decisions import alerts
from ..._kernels.entries import UNDECIDED, compiled_when_called
from .rule import Rule, pack

_ENTRIES = compiled_when_called([alerts.decide_row, alerts.decide_rows], "decider", allocates=False)


class AlertRule(Rule):
    """Flags `label` on the given share of rows. The kernels know a label by its sorted place."""

    def __init__(self, label: Any, rate: float):
        self._label = label
        self._state = alerts.blank(float(rate))
        self._places: dict[Any, int] = {}
        self._classes: list[Any] = []
        self._room = 0  # rows that are sure to fit in the ring as it is

    @property
    def _usual(self) -> Any:
        place = self._state.header[0].usual
        return None if place == UNDECIDED else self._classes[place]

    def _admit(self, labels: Iterable[Any], usual: Any) -> None:
        self._classes = in_sorted_order(self._places | dict.fromkeys(labels))
        self._places = {label: place for place, label in enumerate(self._classes)}
        header = self._state.header[0]
        header.flagged = self._places.get(self._label, UNDECIDED)
        header.usual = UNDECIDED if usual is None else self._places[usual]

    def _make_room(self, n_rows: int) -> None:
        """Let the ring take so many more rows. It doubles until it holds the window."""
        header, scores = self._state.header[0], self._state.scores
        n_held, window = int(header.n_rows), int(header.window)
        if len(scores) < min(n_held + n_rows, window):
            size = min(max(n_held + n_rows, 2 * len(scores)), window)
            self._state = self._state._replace(scores=np.pad(scores, (0, size - len(scores))))
        size = len(self._state.scores)
        self._room = window if size == window else size - n_held

    def decide(self, answer: dict[Any, float]) -> Any:
        if not answer.keys() <= self._places.keys():
            self._admit(answer, self._usual)
        if not self._room:
            self._make_room(1)
        self._room -= 1
        place = _ENTRIES.decide_row(self._state, pack(answer, self._classes))
        return None if place == UNDECIDED else self._classes[place]

    def replay(self, batch: Batch, events: Events, answers: Predictions) -> Predictions:
        rows, decisions = events.rows_to(PREDICT), np.full(batch.n_rows, UNDECIDED)
        if not len(rows):
            return Predictions(answers.classes, answers.probabilities, decisions)
        self._admit(answers.classes, self._usual)
        probabilities = np.zeros((batch.n_rows, len(self._classes)))
        probabilities[:, [self._places[label] for label in answers.classes]] = answers.probabilities
        self._make_room(len(rows))
        self._room = 0
        _ENTRIES.decide_rows(self._state, probabilities, rows, decisions)
        return Predictions(self._classes, probabilities, decisions)

    def to_state(self) -> dict[str, Any]:
        header = self._state.header[0]
        n_rows = int(header.n_rows)
        scores = self._state.scores[:n_rows]
        return {
            "classes": self._classes,
            "usual": self._usual,
            "rows": n_rows,
            "credit": float(header.credit),
            "scores": np.roll(scores, -n_rows).tolist(),  # the oldest first
        }

    def from_state(self, state: dict[str, Any]) -> None:
        header, n_rows = self._state.header[0], state["rows"]
        check_count("the number of rows", n_rows, 0, 2**53)
        check_number("the credit", state["credit"], -header.slack - 1, header.slack + 1)
        scores = np.array(state["scores"], np.float64)
        if scores.shape != (min(n_rows, header.window),) or not np.isfinite(scores).all():
            raise ValueError("the scores do not fit the number of rows")
        self._admit(state["classes"], state["usual"])
        header.n_rows, header.credit = n_rows, state["credit"]
        self._state = self._state._replace(scores=np.roll(scores, n_rows))
