"""The base of the self-tuning classifiers: their explanations, reports and saved form."""

import math
from collections.abc import Collection, Iterator
from typing import Any, ClassVar

import numpy as np

from .._kernels.adaptive import first_rows, readout
from .._kernels.adaptive.engine import Engine
from .._kernels.adaptive.expert import Expert
from .._kernels.adaptive.experts import categories, priors
from .._kernels.common import ANY_NUMBER_OF_ROWS, Index, Sizes
from .._kernels.entries import Family
from ..report import DriftReport, Trend
from . import named_arrays
from .compiled import CompiledClassifier
from .named_arrays import NamedArray
from .text import UNTAUGHT, format_probabilities, format_table


class SelfTuningClassifier(CompiledClassifier):
    """A pool of experts. Each subclass is one list of them."""

    _engine: ClassVar[Engine]
    # Few stages, as the old and the new arrays are both held while the state grows.
    _row_capacities = (16, first_rows.MOST_ROWS, 256, 4096, ANY_NUMBER_OF_ROWS)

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
        return self._engine.family(bool(self._schema.tables))

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"horizon"}

    def _blueprint(self, index: Index, capacity: Sizes) -> Any:
        return self._engine.blueprint(index, capacity)

    def _experts(self) -> Iterator[tuple[Expert, Any, Any]]:
        """Each expert that has a state, with that state and its working memory."""
        parts = zip(
            self._engine.experts, self._state.experts, self._workspace.parts[0].experts, strict=True
        )
        return (own for own in parts if own[1] is not None)

    def debug_one(self, x: dict[Any, Any], t: Any = None) -> str:
        """Tables of what each expert and each feature adds to each class's log score.

        In each line the class that is favoured most has 0, and the others what they lose. The
        experts' lines add up to the prediction. A feature's line is what is lost without it.
        """
        if not self._classes:
            return UNTAUGHT
        answer = self.predict_proba_one(x, t)  # it leaves its votes in the working memory
        work = self._workspace.parts[0]
        terms = (work.votes * work.pool.weights)[[self._schema.labels[k] for k in self._classes]]
        by_heading: dict[str, np.ndarray] = {}
        for vote, own in zip(self._engine.votes.values(), terms.T, strict=True):
            by_heading[vote.heading] = by_heading.get(vote.heading, 0.0) + own
        experts = [
            _format_line(name, scores) for name, scores in by_heading.items() if scores.any()
        ]
        examples = self._format_examples()
        losses = {
            f"{name} = {x[name]}": _logs(answer)
            - _logs(self.predict_proba_one({**x, name: None}, t))
            for name in x
            if name in self._schema.columns
        }
        features = sorted(losses.items(), key=lambda line: -np.ptp(line[1]))
        tables = [
            format_table(["Expert", *answer], [*experts, format_probabilities(answer)]),
            format_table(["Feature", *answer], [_format_line(*line) for line in features]),
        ]
        return "\n\n".join(tables + examples)

    def _format_examples(self) -> list[str]:
        schema = self._schema
        found = {
            expert.name.partition("_")[0].capitalize(): example
            for expert, state, work in self._experts()
            if expert.example and (example := expert.example(state, work))
        }
        labels, slots = list(schema.labels), schema.slot_names()

        def value(name: Any, j: int, z: float) -> Any:
            if name not in schema.tables:
                return f"{readout.to_user_value(self._state, j, z):.4g}"
            return slots[int(z)][1] if 0 <= z < len(slots) and slots[int(z)][0] == name else None

        rows = [["Class", *(labels[label] for label, _ in found.values())]]
        for name, j in schema.columns.items():
            rows.append([name, *(value(name, j, float(point[j])) for _, point in found.values())])
        return [format_table(["Nearest prototype", *found], rows)] if found else []

    def drift_report(self) -> DriftReport:
        """Each feature's level and speed by class, the priors, and the memory that was chosen.

        Examples
        --------
        >>> from river_extra_drift import AdaptiveNBCD, synth
        >>> model = AdaptiveNBCD()
        >>> model.learn_many(*synth.RotatingGaussians(n_features=30, seed=0).to_frame(2300))
        >>> sorted(model.drift_report().drifting)
        ['x1', 'x2']
        """
        schema, n_classes = self._schema, len(self._classes)
        memory = {
            name: float(min(n_classes * categories.MEMORIES[categories.SHORT], self._n_rows))
            if name in schema.tables
            else readout.read_memory(self._state, j, n_classes)
            for name, j in schema.columns.items()
        }
        [state] = (state for expert, state, _ in self._experts() if expert is priors.EXPERT)
        shares = priors.recent_shares(state, n_classes).tolist()
        return self._report(
            self._trends(), {k: shares[schema.labels[k]] for k in self._classes}, memory
        )

    def _trends(self) -> Iterator[Trend]:
        rate = readout.rows_per_time(self._state)
        readers = [(e.category_trend, state) for e, state, _ in self._experts() if e.category_trend]
        for slot, (name, category) in enumerate(self._schema.slot_names()):
            for label in self._classes:
                j, k = self._schema.columns[name], self._schema.labels[label]
                if category is None:
                    level, *motion = readout.read_mean(self._state, j, k)
                else:
                    level, *motion = next(
                        (read(own, j, slot, k) for read, own in readers), [math.nan]
                    )
                trend = Trend(name, category, label, level)
                if motion and not math.isnan(rate):
                    trend = trend._replace(speed=motion[0] * rate, evidence=motion[1])
                yield trend

    def _name_parts(self, tree: Any) -> dict[str, Any]:
        """An expert's parts go by its name, and not by its place in the list."""
        parts = super()._name_parts(tree._replace(experts=()))
        for expert, own in zip(self._engine.experts, tree.experts, strict=True):
            fields = {} if own is None else own._asdict()
            parts |= {f"experts.{expert.name}.{field}": part for field, part in fields.items()}
        return parts

    def vote_names(self) -> list[str]:
        """The votes that the model pools, as `expert.vote`."""
        return list(self._engine.votes)

    def to_state(self) -> dict[str, Any]:
        """What the model has learnt. While it is young, that is the rows themselves."""
        rows = self._state.first_rows[: self._n_rows]
        is_young = len(rows) == self._n_rows and not np.isnan(rows[:, first_rows.LABEL]).any()
        if is_young:
            return self._state_of_parts(lambda name: name in _YOUNG_PARTS)
        return self._state_of_parts(lambda name: name != "first_rows") | {
            "votes": self.vote_names()
        }

    def from_state(self, state: dict[str, Any]) -> None:
        """Make an untaught model into the one whose `to_state` gave this. `load` calls it."""
        if "votes" not in state:
            return self._learn_again(state)
        parts = state["parts"] | self._pool_by_vote(state["votes"], state["parts"])
        saved = {name.split(".")[1] for name in parts if name.startswith("experts.")}
        new = [
            f"experts.{expert.name}." for expert in self._engine.experts if expert.name not in saved
        ]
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

    def _learn_again(self, state: dict[str, Any]) -> None:
        saved = self._schema.copy()
        saved.fill(state["labels"], state["cells"])
        slots, allowed = saved.slot_names(), self._allowed_labels
        self._allowed_labels = state["labels"]  # they passed once, perhaps by a wrapper's leave
        for t, label, weight, *cells in state["parts"]["first_rows"].whole("row", "cell").tolist():
            x = {} if self.time is None else {self.time: None}
            for name, cell in zip(saved.columns, cells, strict=True):
                if not math.isnan(cell):
                    x[name] = slots[int(cell)][1] if name in saved.tables else cell
            self.learn_one(x, state["labels"][int(label)], t, weight)
        self._allowed_labels = allowed
        if (self._n_rows, self._schema.cells()) != (state["rows"], state["cells"]):
            raise ValueError("its first rows do not match its features")
        self._take_time_kind(state["times"])
        [(name, keeper, block)] = (part for part in self._saved_parts() if part[0] == "timekeeper")
        named_arrays.restore(name, keeper, block, state["parts"][name])


_YOUNG_PARTS = ("timekeeper", "first_rows")


def _logs(probabilities: dict[Any, float]) -> np.ndarray:
    return np.log(list(probabilities.values()))


def _format_line(name: str, scores: np.ndarray) -> list[str]:
    return [name, *(f"{score:.3f}" for score in scores - scores.max())]
