"""Naive Bayes that forecasts its parameters, and the baseline that never forgets."""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from river import base

from ._core.arguments import check_choice, check_count, check_flag, check_number
from ._core.batch import Batch
from ._core.compiled import CompiledClassifier
from ._core.drift import find_trends, slots_by_column
from ._core.events import LEARN, Events
from ._core.explanations import (
    Explanation,
    explanation,
    feature_entry,
    format_log_scores,
    scores_by_class,
)
from ._core.replay import Plan, plan_row_by_row
from ._core.text import jsonable
from ._kernels import nbcd as kernels
from ._kernels import sample
from ._kernels.common import ANY_NUMBER_OF_ROWS, Index, Sizes
from ._kernels.nbcd.lists import relink
from ._kernels.nbcd.readout import read_line
from ._kernels.nbcd.state import blueprint
from .limits import LARGEST_VALUE, MAX_CATEGORIES
from .report import DriftReport

FORECASTS = ("none", "mean", "both", "auto")
DEFAULT_WINDOW = 100
MAX_WINDOWS = 10_000


class _Bayes(CompiledClassifier):
    """What NBCD and NaiveBayes share: the likelihoods, and how they are explained."""

    _family = kernels.FAMILY

    def __init__(
        self,
        cuts: Mapping[Any, Sequence[float]] | None,
        laplace: float,
        threshold: float,
        time: Any,
        categorical: Collection[Any] | None,
        horizon: float,
        labels: Collection[Any] | None,
    ):
        _check_cuts(cuts, categorical)
        check_number("laplace", laplace, 0, 1e12)
        check_number("threshold", threshold, 0, 1, above=True)
        self.cuts = cuts
        self.laplace = laplace
        self.threshold = threshold
        super().__init__(time, categorical, horizon, labels, cuts)

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"threshold"}

    def _configure(self) -> None:
        super()._configure()
        header = self._state.header[0]
        header.laplace, header.threshold = self.laplace, self.threshold

    def _forget_slots(self, slots: np.ndarray) -> None:
        """Blanking these slots has cut the lists that ran through them."""
        columns = np.array(self._schema.slot_columns)
        for j in np.unique(columns[slots]).tolist():
            relink(self._state.tables, j, np.flatnonzero(columns == j))
            sample.forget(self._state.sample, j, slots)

    def explain_one(self, x: dict[Any, Any], t: Any = None) -> dict[str, Any]:
        """Why a row gets its prediction, as plain data that `json.dumps` takes.

        Each of the `features` has the `scores` that it adds to the classes' log scores. With the
        `priors` they add up to the `probabilities`.
        """
        return jsonable(self._explain(x, t))

    def debug_one(self, x: dict[Any, Any], t: Any = None) -> str:
        """A table of what each feature adds to each class's log score.

        In each line the class that is favoured most has 0, and the others what they lose.
        """
        return format_log_scores(self._explain(x, t))

    def _explain(self, x: dict[Any, Any], t: Any) -> Explanation:
        if not (classes := self._classes):
            return explanation(None, {})
        terms = kernels.score_terms(self._state, *self._read_query(x, t))
        terms = terms[[self._schema.labels[label] for label in classes]].T
        features = [
            feature_entry(name, x.get(name), classes, terms[j])
            for name, j in self._schema.columns.items()
        ]
        priors = scores_by_class(classes, terms[-1])
        return explanation(self.predict_one(x, t), self.predict_proba_one(x, t), features, priors)

    def drift_report(self) -> DriftReport:
        """Which features drift, each one's level and speed by class, the priors, and the memory."""
        state, schema = self._state, self._schema
        memory = {
            name: float(state.history["count"][:, j].sum() or state.features[j].filled)
            for name, j in schema.columns.items()
        }
        levels, speeds = np.full((2, len(schema.labels), schema.sizes.slots), np.nan)
        for (name, j), slots in zip(schema.columns.items(), slots_by_column(schema), strict=True):
            for k in range(len(schema.labels)):
                line = read_line(state, j, k, slots if name in schema.tables else None)
                levels[k, slots], speeds[k, slots] = line
        trends = find_trends(state, schema, levels, speeds)
        return self._report(trends, self.predict_proba_one({}), memory)


def _check_cuts(cuts: Any, categorical: Any) -> None:
    if cuts is None:
        return
    if not isinstance(cuts, dict):
        raise ValueError(f"cuts must be a dict of cut points by feature, not {cuts!r}")
    for name, points in cuts.items():
        if np.ndim(points) != 1 or not 0 < len(points) < MAX_CATEGORIES:
            raise ValueError(f"cuts[{name!r}] must be a list of rising numbers, not {points!r}")
        for point in points:
            check_number(f"each of cuts[{name!r}]", point)
        if any(low >= high for low, high in itertools.pairwise(points)):
            raise ValueError(f"cuts[{name!r}] must be a list of rising numbers, not {points!r}")
        if isinstance(categorical, (list, tuple, set, frozenset)) and name in categorical:
            raise ValueError(f"feature {name!r} cannot be in both cuts and categorical")


class NaiveBayes(_Bayes):
    """Naive Bayes over every row so far: the baseline that never forgets.

    Numeric features are normal, and the others have a table of shares.

    Parameters
    ----------
    cuts
        Cut points by feature, which turn it into bins. A value on a cut goes to the lower bin.
    laplace
        The count added to each cell of a table (alpha).
    threshold
        The likelihood of an empty cell (tau).
    time
        The name of a time column, which is left out of the features.
    categorical
        The names of features whose numbers are categories.
    labels
        The labels that are allowed. None allows any that does not look like a slip for another.

    Examples
    --------
    >>> from river_extra_drift import NaiveBayes
    >>> model = NaiveBayes()
    >>> for size, colour, y in [(1.0, "red", "berry"), (9.0, "green", "melon")]:
    ...     model.learn_one({"size": size, "colour": colour}, y)
    >>> model.predict_one({"size": 8.0, "colour": None})
    'melon'
    """

    def __init__(
        self,
        cuts: Mapping[Any, Sequence[float]] | None = None,
        laplace: float = 0.0,
        threshold: float = 0.001,
        time: Any = None,
        categorical: Collection[Any] | None = None,
        labels: Collection[Any] | None = None,
    ):
        super().__init__(cuts, laplace, threshold, time, categorical, horizon=1, labels=labels)

    def _blueprint(self, index: Index, capacity: Sizes) -> Any:
        return blueprint(index, capacity, depth=1, has_windows=False, has_speeds=False)

    def _configure(self) -> None:
        super()._configure()
        self._state.header[0].share_memory = math.inf

    def _configure_features(self, names: list[Any]) -> None:
        self._state.features["target"][[self._schema.columns[name] for name in names]] = math.inf


class NBCD(_Bayes):
    """Naive Bayes for concept drift: it regresses its parameters on time, and forecasts them.

    Each feature cuts the stream into windows of its own. Lines through the last few windows'
    means, deviations and category shares give the parameters at the time of the row predicted.

    Parameters
    ----------
    window
        The rows in a window: a number, or a dict by feature, whose other features get 100.
    first_window
        The rows in the first window, likewise. None is the same as `window`.
    forecast
        `"auto"` follows each line only as far as it has lately helped, and takes a class's longer
        past where that has predicted better, as for a rare class. The others are the published
        method: `"none"` predicts with the latest window, `"mean"` forecasts means and shares, and
        `"both"` forecasts deviations too.
    n_windows
        The number of windows that a line is fitted to. None is all of them.
    reach
        How far a line is followed beyond its windows, in multiples of their span. None is no limit.
    auto_window
        Give a discrete feature the window that is expected to show each class and category of the
        last one again, up to `window`.
    min_window
        The least automatic window, before `window_factor`.
    window_factor
        The factor on an automatic window (k).
    wait_all_classes
        Keep an automatic window open until it holds every class, up to 10 times `window`.
    cuts
        Cut points by feature, which turn it into bins. A value on a cut goes to the lower bin.
    laplace
        The count added to each cell of a table (alpha).
    threshold
        The likelihood of an empty cell (tau).
    drift_detector
        A River detector, such as `drift.ADWIN()`. A clone for each feature is fed each value's
        distance from its class's forecast, in deviations. An alarm discards that feature's windows.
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
    >>> from river_extra_drift import NBCD
    >>> model = NBCD(window=10, time="t")
    >>> for t in range(40):
    ...     model.learn_one({"t": t, "level": t + 20 * (t % 2)}, "high" if t % 2 else "low")
    >>> model.predict_one({"t": 40, "level": 60}), model.predict_one({"t": 60, "level": 60})
    ('high', 'low')

    References
    ----------
    [^1]: Philipp Aschersleben, master's thesis, TU Dortmund.
    """

    # Only the sample grows with the rows. These stages keep a fleet of young models small.
    _row_capacities = (sample.SKIPPED_ROWS, 256, 1024, ANY_NUMBER_OF_ROWS)

    def __init__(
        self,
        window: int | Mapping[Any, int] = DEFAULT_WINDOW,
        first_window: int | Mapping[Any, int] | None = None,
        forecast: str = "auto",
        n_windows: int | None = 3,
        reach: float | None = 3.0,
        auto_window: bool = False,
        min_window: int = 3,
        window_factor: float = 1.0,
        wait_all_classes: bool = True,
        cuts: Mapping[Any, Sequence[float]] | None = None,
        laplace: float = 0.0,
        threshold: float = 0.001,
        drift_detector: base.DriftDetector | None = None,
        time: Any = None,
        categorical: Collection[Any] | None = None,
        horizon: float = 1,
        labels: Collection[Any] | None = None,
    ):
        _check_window("window", window)
        if first_window is not None:
            _check_window("first_window", first_window)
        check_choice("forecast", forecast, FORECASTS)
        if n_windows is not None:
            check_count("n_windows", n_windows, 2, MAX_WINDOWS)
        if reach is not None:
            check_number("reach", reach, 0)
        check_flag("auto_window", auto_window)
        check_count("min_window", min_window, 1)
        check_number("window_factor", window_factor, 0, above=True)
        check_flag("wait_all_classes", wait_all_classes)
        if not isinstance(drift_detector, (base.DriftDetector, type(None))):
            raise ValueError(
                "drift_detector must be a River detector of real values, such as ADWIN(),"
                f" PageHinkley() or KSWIN(), not {drift_detector}"
            )
        self.window = window
        self.first_window = first_window
        self.forecast = forecast
        self.n_windows = n_windows
        self.reach = reach
        self.auto_window = auto_window
        self.min_window = min_window
        self.window_factor = window_factor
        self.wait_all_classes = wait_all_classes
        self.drift_detector = drift_detector
        self._detectors: list[base.DriftDetector] = []
        super().__init__(cuts, laplace, threshold, time, categorical, horizon, labels)
        self._always_careful = drift_detector is not None

    def _blueprint(self, index: Index, capacity: Sizes) -> Any:
        # All windows fold into two points, beside the newest.
        depth, has_speeds = self.n_windows or 3, self.forecast != "none"
        return blueprint(index, capacity, depth, has_windows=True, has_speeds=has_speeds)

    def _configure(self) -> None:
        super()._configure()
        header = self._state.header[0]
        header.forecast = FORECASTS.index(self.forecast)
        header.keep_all = self.n_windows is None
        header.reach = LARGEST_VALUE if self.reach is None else min(self.reach, LARGEST_VALUE)
        header.auto_window, header.wait_all_classes = self.auto_window, self.wait_all_classes
        header.min_window, header.window_factor = self.min_window, self.window_factor
        header.share_memory = DEFAULT_WINDOW if isinstance(self.window, dict) else self.window

    def _configure_features(self, names: list[Any]) -> None:
        windows, targets = self._state.features["window"], self._state.features["target"]
        for name in names:
            j = self._schema.columns[name]
            windows[j] = window = _setting_for(name, self.window, DEFAULT_WINDOW)
            targets[j] = _setting_for(name, self.first_window, window)
        if self.drift_detector is not None:
            while len(self._detectors) < len(self._schema.columns):
                self._detectors.append(self.drift_detector.clone())

    def _learn_packed(self, row: bytes, moment: float, label: int, weight: float) -> None:
        if self._detectors:
            distances = kernels.surprises(self._state, row, moment, label).tolist()
            for j, (detector, distance) in enumerate(zip(self._detectors, distances, strict=True)):
                if not math.isnan(distance):
                    detector.update(distance)
                    if detector.drift_detected:
                        self._discard(j)
        super()._learn_packed(row, moment, label, weight)

    def _discard(self, j: int) -> None:
        """Start feature j afresh. The row that raised the alarm is learnt next."""
        state, name = self._state, list(self._schema.columns)[j]
        state.features[j] = state.cells[:, j] = state.history[:, j] = 0
        if state.tables is not None:
            slots = np.flatnonzero(np.array(self._schema.slot_columns) == j)
            state.tables.categories[:, slots] = state.tables.history[:, slots] = 0
            state.tables.lists[:, j] = 0
        self._configure_features([name])
        self._detectors[j] = self._detectors[j].clone()

    def _plan(self, batch: Batch, events: Events) -> Plan:
        compiled = super()._plan(batch, events)
        # Detectors are Python objects, so the compiled plan serves only to check the batch.
        if self.drift_detector is not None and LEARN in events.kinds:
            return Plan(plan_row_by_row(self, batch, events).run, compiled.n_bytes)
        return compiled

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"threshold", "horizon"}

    def to_state(self) -> dict[str, Any]:
        """What the model has learnt, with each feature's drift detector."""
        return super().to_state() | {"detectors": self._detectors}

    def from_state(self, state: dict[str, Any]) -> None:
        """Make an untaught model into the one whose `to_state` gave this."""
        super().from_state(state)
        if len(state["detectors"]) != len(self._detectors):
            raise ValueError("the detectors do not match the features")
        self._detectors = list(state["detectors"])

    @property
    def windows(self) -> dict[Any, tuple[float, float]]:
        """For each feature, the rows in its open window, and the number at which that closes."""
        features = self._state.features
        return {
            name: (float(features[j].filled), float(features[j].target))
            for name, j in self._schema.columns.items()
        }


def _setting_for(name: Any, setting: Any, default: int) -> int:
    if isinstance(setting, dict):
        return setting.get(name, default)
    return default if setting is None else setting


def _check_window(name: str, window: Any) -> None:
    if not isinstance(window, dict):
        return check_count(name, window, 1)
    for feature, rows in window.items():
        check_count(f"{name}[{feature!r}]", rows, 1)
