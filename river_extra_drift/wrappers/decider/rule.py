"""What `Decider` needs of a rule, and what the two rules share."""

import abc
import struct
from typing import Any

import numpy as np

from ..._core import storage
from ..._core.batch import Batch, Predictions
from ..._core.events import Events

_PACK_TWO = struct.Struct("2d").pack


class Rule(abc.ABC):
    """Turns probabilities into decisions. Its state is a named tuple of arrays."""

    _state: Any

    @abc.abstractmethod
    def decide(self, answer: dict[Any, float]) -> Any:
        """The label to predict, or None for an answer that gives no label a chance."""

    @abc.abstractmethod
    def replay(self, batch: Batch, events: Events, answers: Predictions) -> Predictions:
        """Play the events. `answers` has a row for each of the batch's, then one for each trial."""

    @abc.abstractmethod
    def to_state(self) -> dict[str, Any]: ...

    @abc.abstractmethod
    def from_state(self, state: dict[str, Any]) -> None: ...

    def is_trial(self, label: Any) -> bool:
        """Whether `learn` needs the model's answer for the row that has this label."""
        return False

    def find_trials(self, batch: Batch, events: Events) -> np.ndarray:
        """The positions of the events for which `is_trial` will hold."""
        return np.empty(0, np.int64)

    def learn(self, label: Any, weight: float, answer: dict[Any, float] | None) -> None:  # noqa: B027
        """Take note of a label."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._state = storage.owned(self._state)  # unpickled arrays may be read-only


def pack(answer: dict[Any, float], labels: list[Any]) -> bytes:
    """The probabilities of these labels, as kernels take them."""
    if len(labels) == 2:  # the usual case, in half the time
        return _PACK_TWO(answer.get(labels[0], 0.0), answer.get(labels[1], 0.0))
    values = [answer.get(label, 0.0) for label in labels]
    return struct.pack(f"{len(values)}d", *values)
