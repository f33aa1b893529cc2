"""A model of experts with a second stage, which only `Live` calls on.

The stage revises an answer that the model has just given, and learns when that row's label comes.
It is made at its first use, and the model's own predictions never touch it.
"""

import array
import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._kernels.adaptive.engine import Engine
from .._kernels.revision import mixture, stage
from .._kernels.revision.entries import ENTRIES
from . import named_arrays, storage
from .batch import Batch
from .encoding import Encoded
from .events import Events
from .sparse_model import SparseModel

# A *rival* is an opinion made of a few votes. The first is the pool less the experts that never
# look at a row's features. A model has those of the others whose votes it has.
BLIND_EXPERTS = ("priors", "cycles", "last_label")
STEADY_RIVALS = ({"additive.sum": 1.0}, {"additive.sum": 0.6, "trees.sum": 0.6})
ANCHORED_RIVALS = (  # left to themselves, they make a rare class too likely
    {"linear.slow": 1.0},
    {"gaussians.long_run_own": 1.0, "priors.slow": 1.0},
    {"gaussians.long_run_shared": 1.0, "priors.slow": 1.0},
)
NOTES_AT_ONCE = 2**16  # numbers, which stay in the processor's cache
_PREFIX = "revision"


@functools.cache
def _rival_factors(engine: Engine) -> np.ndarray:
    """Each rival's factor on each vote and whether it is anchored, end to end."""
    found: list[Any] = [
        [*(name.partition(".")[0] not in BLIND_EXPERTS for name in engine.votes), False]
    ]
    for rival in (*STEADY_RIVALS, *ANCHORED_RIVALS):
        if rival.keys() <= engine.votes.keys():
            found.append([*(rival.get(name, 0) for name in engine.votes), rival in ANCHORED_RIVALS])
    return np.array(found, float).reshape(-1)


def _last_step(model: Any) -> Any:
    return model if isinstance(model, RevisedModel) else _last_step(model[-1])


@dataclasses.dataclass
class Desk:
    """What `Live` hands down with a table, through any wrappers: each row's ticket and memo."""

    places: np.ndarray  # of the batch's rows
    tickets: np.ndarray
    memos: np.ndarray  # by place, class and opinion

    def take(self, rows: np.ndarray) -> "Desk":
        return Desk(self.places[rows], self.tickets, self.memos)

    def revise(self, model: Any, i: int, answer: dict[Any, float]) -> dict[Any, float]:
        """For a table that goes row by row, as is `hear`."""
        ticket = self.tickets[self.places[i]]
        if not (answer and ticket.is_due):
            return answer
        ticket.is_due = False
        probabilities, memo = _last_step(model)._revise(ticket.number, ticket.asked_at)
        self.memos[self.places[i], : len(answer)].reshape(-1)[:] = np.frombuffer(memo, np.float32)
        return dict(zip(answer, probabilities, strict=True))

    def hear(self, model: Any, i: int, label: Any, weight: float) -> None:
        ticket, memo = self.tickets[self.places[i]], self.memos[self.places[i]].tobytes()
        _last_step(model)._hear(label, weight, ticket.number, ticket.heard_at, memo)


class RevisedModel(SparseModel):
    _revision: Any = None

    @property
    def _n_opinions(self) -> int:
        n_rivals = len(_rival_factors(self._engine)) // (len(self._engine.votes) + 1)
        return mixture.FIRST_RIVAL + n_rivals

    def _revision_blueprint(self, sizes: Any) -> stage.State:
        return stage.blueprint(sizes, self._n_opinions - mixture.FIRST_RIVAL)

    def _connect(self) -> None:
        super()._connect()
        self._tools: Any = None

    def _prepare_revision(self) -> Any:
        """Grow the stage to the model's size. Return what the row methods hand to its kernels."""
        self._revision = storage.allocate(self._revision_blueprint(self._capacity), self._revision)
        n_classes = len(self._classes)
        memo = array.array("f", bytes(4 * n_classes * self._n_opinions))
        scratch = np.empty(stage.count_scratch(n_classes))
        self._tools = _rival_factors(self._engine), self._state.index.rank, scratch, memo
        return self._tools

    def _revise(self, number: float, now: float) -> tuple[tuple[float, ...], bytes]:
        """The probabilities and the memo of the prediction that this thread has just made."""
        tools, (work, output) = self._tools or self._prepare_revision(), self._workspace.parts
        notes = work.probabilities, work.votes, work.pool.weights, work.numbers
        ENTRIES.revise_row(self._revision, *notes, *tools, output, number, now)
        return tuple(output), tools[3].tobytes()

    def _hear(self, y: Any, weight: float, number: float, now: float, memo: bytes) -> None:
        """Tell the stage of a label that the model has just learnt."""
        scratch, labels = (self._tools or self._prepare_revision())[2], self._schema.labels
        ENTRIES.hear_row(self._revision, scratch, memo, len(labels), labels[y], weight, number, now)

    def _player(self, batch: Batch) -> Callable[..., None]:
        return functools.partial(self._play_and_revise, batch.desk) if batch.desk else self._play

    def _play_and_revise(
        self, desk: Desk, encoded: Encoded, lessons: Any, events: Events, answers: Any
    ) -> None:
        n_classes, n_votes = len(self._classes), len(self._engine.votes)
        if not n_classes:
            return
        rivals, _, scratch, _ = self._prepare_revision()
        width = n_classes * (1 + n_votes) + n_votes + len(self._schema.columns)
        n_at_once = max(NOTES_AT_ONCE // width, 64)
        for start in range(0, len(events), n_at_once):
            part = events[start : start + n_at_once]
            notes = np.empty(len(part) * width)
            self._play(encoded, lessons, part, answers, notes)
            table = part.kinds, part.rows, *lessons[:2], *answers[:2]
            held = desk.places, desk.tickets, desk.memos.reshape(-1)
            ENTRIES.replay(
                self._revision, notes, n_classes, n_votes, rivals, *table, *held, scratch
            )

    def _sparse_twin(self) -> SparseModel:
        twin: Any = super()._sparse_twin()
        if self._revision is not None and twin._revision is None:  # its columns are others
            blank = storage.allocate(self._revision_blueprint(self._capacity))
            twin._revision = self._revision._replace(tracker=blank.tracker)
        return twin

    def _adopt(self, twin: Any) -> None:
        super()._adopt(twin)
        self._revision = twin._revision

    def _revision_parts(self) -> Iterator[tuple[str, Any, Any]]:
        self._prepare_revision()
        blocks = dict(storage.leaves(self._revision_blueprint(self._schema.sizes), _PREFIX))
        return (
            (name, part, blocks[name]) for name, part in storage.leaves(self._revision, _PREFIX)
        )

    def to_state(self) -> dict[str, Any]:
        """What the model has learnt, with its second stage if it has been inside a `Live`."""
        state = super().to_state()
        if self._revision is not None:
            state["parts"] |= {
                part[0]: named_arrays.export(*part) for part in self._revision_parts()
            }
        return state

    def from_state(self, state: dict[str, Any]) -> None:
        """Make an untaught model into the one whose `to_state` gave this. `load` calls it."""
        own = {name: part for name, part in state["parts"].items() if name.startswith(_PREFIX)}
        others = {name: part for name, part in state["parts"].items() if name not in own}
        super().from_state(state | {"parts": others})
        for name, part, block in self._revision_parts() if own else ():
            named_arrays.restore(name, part, block, own[name])

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_tools": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._revision = storage.owned(self._revision)
