"""The classifiers that tune themselves."""

import math
from collections.abc import Collection, Iterator
from typing import Any, ClassVar

import numpy as np

from ._core.compiled import CompiledClassifier
from ._core.text import UNTAUGHT, format_probabilities, format_table
from ._kernels import adaptive as kernels
from ._kernels.adaptive import categories, readout, votes
from ._kernels.adaptive.ladder import PRESENT
from ._kernels.common import Index, Sizes
from .report import DriftReport, Trend

_EXPERTS = {
    "Priors": slice(votes.PRIORS, votes.GAUSSIANS),
    "Forecast means": slice(votes.GAUSSIANS, votes.GAUSSIANS + 3),
    "Long-run means": slice(votes.GAUSSIANS + 3, votes.CATEGORIES),
    "Category shares": slice(votes.CATEGORIES, votes.PROTOTYPES),
    "Recent prototypes": slice(votes.PROTOTYPES, votes.PROTOTYPES + 3),
    "Lasting prototypes": slice(votes.PROTOTYPES + 3, votes.LINEAR),
    "Softmax regression": slice(votes.LINEAR, votes.FERNS),
    "Ferns": slice(votes.FERNS, votes.N_VOTES),
}


class _Adaptive(CompiledClassifier):
    """A pool of experts, of which each subclass has its own choice."""

    _family = "adaptive"
    _has_bayes: ClassVar[bool] = True
    _has_lvq: ClassVar[bool] = True

    def __init__(
        self,
        time: Any = None,
        categorical: Collection[Any] | None = None,
        horizon: float = 1,
        labels: Collection[Any] | None = None,
    ):
        super().__init__(time, categorical, horizon, labels)

    def _blueprint(self, index: Index, room: Sizes) -> Any:
        return kernels.blueprint(index, room, self._has_bayes, self._has_lvq)

    def _work_size(self, sizes: Sizes) -> int:
        return kernels.work_size(sizes)

    def _configure(self) -> None:
        votes.start(self._state.pool, self._has_bayes, self._has_lvq)

    def debug_one(self, x: dict[Any, Any], t: Any = None) -> str:
        """Tables of what each expert and each feature adds to each class's log score.

        In each line the class that is favoured most has 0, and the others what they lose. The
        experts' lines add up to the prediction. A feature's line is what is lost without it.
        """
        if not self._classes:
            return UNTAUGHT
        terms, nearest = kernels.weighted_votes(
            self._state, *self._read_query(x, t), np.zeros(len(self._work))
        )
        terms = terms[[self._schema.labels[label] for label in self._classes]]
        answer = self.predict_proba_one(x, t)
        experts = [
            (name, terms[:, own].sum(axis=1))
            for name, own in _EXPERTS.items()
            if terms[:, own].any()
        ]
        features = [
            (
                f"{name} = {x[name]}",
                _logs(answer) - _logs(self.predict_proba_one({**x, name: None}, t)),
            )
            for name in x
            if name in self._schema.columns
        ]
        features.sort(key=lambda line: -np.ptp(line[1]))
        tables = [
            format_table(
                ["Expert", *answer], [*map(_format_line, experts), format_probabilities(answer)]
            ),
            format_table(["Feature", *answer], [*map(_format_line, features)]),
        ]
        if self._has_lvq:
            tables.append(self._format_prototypes(nearest))
        return "\n\n".join(tables)

    def _format_prototypes(self, nearest: np.ndarray) -> str:
        stores, schema = self._state.prototypes, self._schema
        labels, slots = list(schema.labels), schema.slot_names()

        def value(name: Any, j: int, z: float) -> Any:
            if name not in schema.tables:
                return f"{readout.to_user_value(self._state, j, z):.4g}"
            return slots[int(z)][1] if 0 <= z < len(slots) and slots[int(z)][0] == name else None

        rows = [["Class", *(labels[stores.labels[PRESENT, p]] for p in nearest)]]
        for name, j in schema.columns.items():
            rows.append(
                [name, *(value(name, j, z) for z in stores.points[PRESENT, j, nearest].tolist())]
            )
        return format_table(["Nearest prototype", "Recent", "Lasting"], rows)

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
        n_classes, state = len(self._classes), self._state
        memory = {
            name: min(n_classes * categories.MEMORIES[0], float(state.rungs[PRESENT].rows))
            if name in self._schema.tables
            else readout.read_memory(state, j, n_classes)
            for name, j in self._schema.columns.items()
        }
        shares = state.priors.shares[1]
        priors = {
            label: float(shares[self._schema.labels[label]] / shares.sum())
            for label in self._classes
        }
        return self._report(self._trends(), priors, memory)

    def _trends(self) -> Iterator[Trend]:
        for slot, (name, category) in enumerate(self._schema.slot_names()):
            for label in self._classes:
                j, k = self._schema.columns[name], self._schema.labels[label]
                if category is None:
                    reading = readout.read_mean(self._state, j, k)
                elif self._has_bayes:
                    reading = readout.read_share(self._state, j, slot, k)
                else:
                    reading = (math.nan,)
                yield Trend(name, category, label, *reading)  # type: ignore[arg-type]


def _logs(probabilities: dict[Any, float]) -> np.ndarray:
    return np.log(list(probabilities.values()))


def _format_line(line: tuple[str, np.ndarray]) -> list[str]:
    name, scores = line
    return [name, *(f"{score:.3f}" for score in scores - scores.max())]


class DriftForecastingClassifier(_Adaptive):
    """The classifier to pick under drift, most of all when labels come late. It needs no tuning.

    It pools the experts of `AdaptiveNBCD` and `AdaptiveLVQ`, and two that learn the boundary
    directly. Each is weighted by how well it has lately done at this row's horizon: its time less
    the latest time learnt. Features need no scaling or encoding.

    Parameters
    ----------
    time
        The name of the column that holds a row's time.
    categorical
        The names of features whose numbers are categories.
    horizon
        Where rows have no time, how many rows after the last one learnt a prediction is for.
    labels
        The labels that are allowed. None allows any that does not look like a slip for another.

    Examples
    --------
    >>> from river import evaluate, metrics
    >>> from river_extra_drift import DriftForecastingClassifier, synth
    >>> stream = synth.RotatingGaussians(seed=0, time="t").take(10_000)
    >>> model = DriftForecastingClassifier(time="t")
    >>> evaluate.progressive_val_score(stream, model, metrics.Accuracy(), delay=400).get() > 0.96
    True
    """


class AdaptiveNBCD(_Adaptive):
    """Self-tuning NBCD: densities about each class's forecast mean, with a memory per feature.

    It is the quicker choice where each class is one cloud that moves.

    Parameters
    ----------
    time
        The name of the column that holds a row's time.
    categorical
        The names of features whose numbers are categories.
    horizon
        Where rows have no time, how many rows after the last one learnt a prediction is for.
    labels
        The labels that are allowed. None allows any that does not look like a slip for another.

    Examples
    --------
    >>> from river_extra_drift import AdaptiveNBCD
    >>> model = AdaptiveNBCD(time="t")
    >>> for t in range(400):
    ...     model.learn_one({"t": t, "level": t / 10 + 5 * (t % 2)}, "high" if t % 2 else "low")
    >>> model.predict_one({"t": 400, "level": 45}), model.predict_one({"t": 450, "level": 45})
    ('high', 'low')
    """

    _has_lvq = False


class AdaptiveLVQ(_Adaptive):
    """Self-tuning LVQ: recent and lasting prototypes, under metrics that it learns.

    It suits classes of any shape, and costs less than `AdaptiveNBCD` where classes are many.

    Parameters
    ----------
    time
        The name of the column that holds a row's time.
    categorical
        The names of features whose numbers are categories.
    horizon
        Where rows have no time, how many rows after the last one learnt a prediction is for.
    labels
        The labels that are allowed. None allows any that does not look like a slip for another.

    Examples
    --------
    >>> from river_extra_drift import AdaptiveLVQ
    >>> model = AdaptiveLVQ()
    >>> for a, y in [(0, "outer"), (10, "inner"), (20, "outer")] * 20:
    ...     model.learn_one({"a": a}, y)
    >>> [model.predict_one({"a": a}) for a in (1, 9, 19)]
    ['outer', 'inner', 'outer']
    """

    _has_bayes = False
