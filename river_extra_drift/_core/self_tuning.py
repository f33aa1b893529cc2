"""The base of the self-tuning classifiers: their explanations and reports."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._kernels import sample
from .._kernels.adaptive import readout
from .._kernels.adaptive.expert import Expert
from .._kernels.adaptive.experts import categories, priors
from ..report import DriftReport
from .drift import find_trends, slots_by_column
from .explanations import (
    Entry,
    Explanation,
    explanation,
    feature_entry,
    format_experts,
    scores_by_class,
)
from .revised_model import RevisedModel
from .text import jsonable


class SelfTuningClassifier(RevisedModel):
    """A pool of experts. Each subclass is one list of them."""

    def _experts(self) -> Iterator[tuple[Expert, Any, Any]]:
        """Each expert, with its state and its working memory."""
        work = self._workspace.parts[0]
        return zip(self._engine.experts, self._state.experts, work.experts, strict=True)

    def explain_one(self, x: dict[Any, Any], t: Any = None) -> dict[str, Any]:
        """Why a row gets its prediction, as plain data that `json.dumps` takes.

        The `scores` of the `experts` add up to the log `probabilities`. Those of the `features` are
        what is lost without each, and `prototypes` holds the nearest of each store.

        Examples
        --------
        >>> from river_extra_drift import AdaptiveNBCD
        >>> model = AdaptiveNBCD()
        >>> for i in range(100):
        ...     model.learn_one({"day": i % 7, "heat": 20 + 40 * (i % 2)}, "hot" if i % 2 else "ok")
        >>> found = model.explain_one({"day": 3, "heat": 58})
        >>> found["prediction"], found["features"][0]["feature"]
        ('hot', 'heat')
        """
        return jsonable(self._explain(x, t))

    def debug_one(self, x: dict[Any, Any], t: Any = None) -> str:
        """Tables of what each expert and each feature adds to each class's log score.

        In each line the class that is favoured most has 0, and the others what they lose. The
        experts' lines add up to the prediction. A feature's line is what is lost without it.
        """
        return format_experts(self._explain(x, t), self._schema.tables)

    def _explain(self, x: dict[Any, Any], t: Any) -> Explanation:
        if not (classes := self._classes):
            return explanation(None, {})
        answer, schema = self.predict_proba_one(x, t), self._schema
        # The next prediction overwrites the working memory that these two read.
        experts, prototypes = self._last_votes(), self._last_prototypes()
        features = []
        for name, value in x.items():
            if name in schema.columns or (schema.is_sparse and not schema.is_time(name)):
                without = self.predict_proba_one({**x, name: None}, t)
                features.append(feature_entry(name, value, classes, _logs(answer) - _logs(without)))
        prediction = self.predict_one(x, t)
        return explanation(prediction, answer, features, experts=experts, prototypes=prototypes)

    def _last_votes(self) -> list[Entry]:
        """What the experts with a say added to the last prediction."""
        work, classes = self._workspace.parts[0], self._classes
        terms = (work.votes * work.pool.weights)[[self._schema.labels[k] for k in classes]]
        by_heading: dict[str, np.ndarray] = {}
        for vote, own in zip(self._engine.votes.values(), terms.T, strict=True):
            by_heading[vote.heading] = by_heading.get(vote.heading, 0.0) + own
        return [
            {"expert": heading, "scores": scores_by_class(classes, scores)}
            for heading, scores in by_heading.items()
            if scores.any()
        ]

    def _last_prototypes(self) -> list[Entry]:
        """Each store's nearest prototype in the last prediction."""
        schema = self._schema
        labels, slots = list(schema.labels), schema.slot_names()

        def value(name: Any, j: int, z: float) -> Any:
            if name not in schema.tables:
                return readout.to_user_value(self._state, j, z)
            owner, category = slots.get(int(z), (name, None)) if z >= 0 else (name, None)
            return category if owner == name else None

        found = []
        for expert, state, work in self._experts():
            if expert.example and (example := expert.example(state, work)):
                k, point = example
                store = expert.name.partition("_")[0].capitalize()
                row = {name: value(name, j, float(point[j])) for name, j in schema.columns.items()}
                found.append({"prototype": store, "label": labels[k], "values": row})
        return found

    def drift_report(self) -> DriftReport:
        """Which features drift, each one's level and speed by class, the priors, and the memory.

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
        trends = find_trends(self._state, schema, *self._lines())
        report = self._report(trends, {k: shares[schema.labels[k]] for k in self._classes}, memory)
        return dataclasses.replace(report, is_sparse=schema.is_sparse)

    def _lines(self) -> tuple[np.ndarray, np.ndarray]:
        """The levels and the speeds, by class and slot."""
        schema = self._schema
        levels, speeds = np.full((2, len(schema.labels), schema.sizes.slots), np.nan)
        readers = [(e.category_trend, state) for e, state, _ in self._experts() if e.category_trend]
        for (name, j), slots in zip(schema.columns.items(), slots_by_column(schema), strict=True):
            for k in range(len(schema.labels)):
                if name not in schema.tables:
                    levels[k, slots], speeds[k, slots] = readout.read_mean(self._state, j, k)
                    continue
                for read, state in readers:
                    levels[k, slots], speeds[k, slots] = read(state, j, slots, k)
        return levels, speeds * readout.rows_per_time(self._state)

    def _forget_slots(self, slots: np.ndarray) -> None:
        sample.forget(self._state.sample, self._schema.slot_columns[slots[0]], slots)


def _logs(probabilities: dict[Any, float]) -> np.ndarray:
    return np.log(list(probabilities.values()))
