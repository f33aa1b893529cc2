"""The base of the self-tuning classifiers: their explanations and reports."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._kernels.adaptive import readout
from .._kernels.adaptive.expert import Expert
from .._kernels.adaptive.experts import categories, priors
from ..report import DriftReport, Trend
from .sparse_model import SparseModel
from .text import UNTAUGHT, format_probabilities, format_table


class SelfTuningClassifier(SparseModel):
    """A pool of experts. Each subclass is one list of them."""

    def _experts(self) -> Iterator[tuple[Expert, Any, Any]]:
        """Each expert, with its state and its working memory."""
        work = self._workspace.parts[0]
        return zip(self._engine.experts, self._state.experts, work.experts, strict=True)

    def debug_one(self, x: dict[Any, Any], t: Any = None) -> str:
        """Tables of what each expert and each feature adds to each class's log score.

        In each line the class that is favoured most has 0, and the others what they lose. The
        experts' lines add up to the prediction. A feature's line is what is lost without it.
        """
        if not self._classes:
            return UNTAUGHT
        answer = self.predict_proba_one(x, t)  # it leaves its votes in the working memory
        work, schema = self._workspace.parts[0], self._schema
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
            if name in schema.columns or (schema.is_sparse and not schema.is_time(name))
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
            owner, category = slots.get(int(z), (name, None)) if z >= 0 else (name, None)
            return category if owner == name else None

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
        for slot, (name, category) in self._schema.slot_names().items():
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


def _logs(probabilities: dict[Any, float]) -> np.ndarray:
    return np.log(list(probabilities.values()))


def _format_line(name: str, scores: np.ndarray) -> list[str]:
    return [name, *(f"{score:.3f}" for score in scores - scores.max())]
