"""A classifier that is a list of experts, and its saved form."""

import math
from collections.abc import Collection, Iterator
from typing import Any, ClassVar

import numpy as np

from .._kernels.adaptive import first_rows
from .._kernels.adaptive.engine import Engine
from .._kernels.common import ANY_NUMBER_OF_ROWS, Index, Sizes
from .._kernels.entries import Family
from . import named_arrays, times
from .arguments import check_flag
from .compiled import CompiledClassifier
from .named_arrays import NamedArray
from .schema import Schema

_YOUNG_PARTS = ("timekeeper", "first_rows")


class ExpertModel(CompiledClassifier):
    """Its kernels, its state and the names in its files all follow from `_engine`."""

    _engine: ClassVar[Engine]
    # Few stages, as the old and the new arrays are both held while the state grows.
    # The first is short, and before the second snapshot, which keeps a young fleet small.
    _row_capacities = (12, first_rows.MOST_ROWS, 256, 4096, ANY_NUMBER_OF_ROWS)
    _is_always_discrete = True

    def __init__(
        self,
        time: Any = None,
        categorical: Collection[Any] | None = None,
        horizon: float = 1,
        labels: Collection[Any] | None = None,
    ):
        super().__init__(time, categorical, horizon, labels)
        self._engine.start(self._state)

    @property
    def _family(self) -> Family:
        return self._engine.family

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"horizon"}

    def _blueprint(self, index: Index, capacity: Sizes) -> Any:
        return self._engine.blueprint(index, capacity._replace(is_sparse=self._schema.is_sparse))

    def _name_parts(self, tree: Any) -> dict[str, Any]:
        """An expert's parts go by its name, and not by its place in the list."""
        parts = super()._name_parts(tree._replace(experts=()))
        for expert, own in zip(self._engine.experts, tree.experts, strict=True):
            fields = own._asdict()
            parts |= {f"experts.{expert.name}.{field}": part for field, part in fields.items()}
        return parts

    def vote_names(self) -> list[str]:
        """The votes that the model pools, as `expert.vote`."""
        return list(self._engine.votes)

    @property
    def _is_young(self) -> bool:
        """Whether `first_rows` holds all that the model has learnt."""
        labels = self._state.first_rows[: self._n_rows, first_rows.LABEL]
        return len(labels) == self._n_rows and not (
            self._schema.is_sparse or np.isnan(labels).any()
        )

    def to_state(self) -> dict[str, Any]:
        """What the model has learnt. While it is young, that is the rows themselves."""
        if self._is_young:
            return self._state_of_parts(lambda name: name in _YOUNG_PARTS)
        state = self._state_of_parts(lambda name: name != "first_rows")
        return state | {"votes": self.vote_names(), "is_sparse": self._schema.is_sparse}

    def from_state(self, state: dict[str, Any]) -> None:
        """Make an untaught model into the one whose `to_state` gave this. `load` calls it."""
        if "votes" not in state:
            return self._learn_again(state)
        parts = state["parts"] | self._pool_by_vote(state["votes"], state["parts"])
        saved = {name.partition(".")[0] for name in state["votes"]}
        new = [f"experts.{e.name}." for e in self._engine.experts if e.name not in saved]
        check_flag("is_sparse", state["is_sparse"])
        self._schema.is_sparse = state["is_sparse"]
        self._take_schema(state)
        self._restore_parts(parts, may_lack=("first_rows", *new))

    def _pool_by_vote(self, names: list[str], parts: dict[str, Any]) -> dict[str, NamedArray]:
        """The pool in this model's order of votes. One that the file lacks starts with no say."""
        own = self.vote_names()
        if odd := [name for name in names if name not in own or names.count(name) > 1]:
            raise ValueError(f"the vote {odd[0]!r} is unknown or repeated")
        places = [own.index(name) for name in names]
        saved = parts["pool.weights"].whole("band", "vote")
        weights, covariance = (
            np.zeros((len(saved), len(own))),
            np.zeros((len(saved), len(own), len(own))),
        )
        covariance[:] = np.diag(
            [0 if n in names else vote.variance for n, vote in self._engine.votes.items()]
        )
        covariance[int(parts["pool.farthest"].whole()[0]) + 1 :] = 0
        weights[:, places] = saved
        covariance[:, np.array(places)[:, None], places] = parts["pool.covariance"].whole(
            "band", "vote", "other_vote"
        )
        return {
            "pool.weights": NamedArray.of(weights, "band", "vote"),
            "pool.covariance": NamedArray.of(covariance, "band", "vote", "other_vote"),
        }

    def _recall(self, schema: Schema, rows: np.ndarray, kind: str | None) -> Iterator[Any]:
        """The arguments of `learn_one` that these `first_rows` came from."""
        slots, labels = schema.slot_names(), list(schema.labels)
        for t, label, weight, *cells in rows.tolist():
            x = {} if self.time is None else {self.time: None}
            for name, cell in zip(schema.columns, cells, strict=False):
                if not math.isnan(cell):
                    x[name] = slots[int(cell)][1] if name in schema.tables else cell
            yield (
                x,
                labels[int(label)],
                None if math.isnan(t) else times.to_user_time(t, kind),
                weight,
            )

    def _learn_again(self, state: dict[str, Any]) -> None:
        saved, allowed = self._schema.copy(), self._allowed_labels
        saved.fill(state["labels"], state["cells"])
        self._allowed_labels = state["labels"]  # they passed once, perhaps by a wrapper's leave
        for row in self._recall(
            saved, state["parts"]["first_rows"].whole("row", "cell"), state["times"]
        ):
            self.learn_one(*row)
        self._allowed_labels = allowed
        if (self._n_rows, self._schema.cells()) != (state["rows"], state["cells"]):
            raise ValueError("its first rows do not match its features")
        self._take_time_kind(state["times"])
        [(name, keeper, block)] = (part for part in self._saved_parts() if part[0] == "timekeeper")
        named_arrays.restore(name, keeper, block, state["parts"][name])
