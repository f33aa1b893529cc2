"""Which features a model's answers depend on, found with no labels."""

import collections
import contextlib
import copy
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
from river import base

from ._core.arguments import check_seed
from ._core.batch import Batch, read_column, to_list
from ._core.classifier import BatchClassifier
from ._core.routing import Router
from ._core.values import in_sorted_order, is_missing, show
from .wrappers.base import innermost
from .wrappers.keepers import find_live, unkept_probabilities

Row = dict[Any, Any]
Answer = dict[Any, float]
Predict = Callable[[list[Row]], list[Answer]]

MOST_ROWS, MOST_PREDICTIONS = 1_000, 30_000  # a few seconds of a slow model's time


def total_variation(first: Answer, second: Answer) -> float:
    """The share of the probability that lies with other classes."""
    return 0.5 * sum(abs(first.get(k, 0.0) - second.get(k, 0.0)) for k in first | second)


def _is_same(first: Any, second: Any) -> bool:
    return first is second or (first == second) is True  # arrays compare by element


def _with_value(row: Row, feature: Any, value: Any) -> Row:
    changed = row | {feature: value}
    if value is None:
        del changed[feature]
    return changed


def measure_effects(
    predict: Predict, rows: list[Row], replacements: Mapping[Any, Mapping[int, Any]], budget: int
) -> dict[Any, float]:
    """For each feature, the mean total variation when it takes other values.

    `replacements` gives them by the row's place, with None for a gap. Beside `rows`, about `budget`
    rows are predicted, and only such as have changed.
    """
    effects = dict.fromkeys(replacements, 0.0)
    answers = predict(rows) if rows and replacements else []
    quota = max(budget // max(len(replacements), 1), 1)
    for feature, values in replacements.items():
        changed = [i for i, value in values.items() if not _is_same(rows[i].get(feature), value)]
        if asked := changed[:quota]:
            others = predict([_with_value(rows[i], feature, values[i]) for i in asked])
            moves = map(total_variation, [answers[i] for i in asked], others)
            effects[feature] = float(sum(moves)) / len(asked) * len(changed) / len(values)
    return effects


def rank_by_shuffling(
    predict: Predict, rows: list[Row], skipped: Collection[Any], budget: int, seed: int | None
) -> dict[Any, float]:
    """Each feature's effect when every row takes another row's value, the largest first."""
    counts = collections.Counter(name for row in rows for name in row if name not in skipped)
    # Each needs a few rows, so of very many features, such as words, only the commonest are tried.
    features = sorted(in_sorted_order(counts), key=lambda name: -counts[name])[: budget // 3]
    # In a random order, any first few rows are a fair sample, and each has a stranger before it.
    rows = [rows[i] for i in np.random.default_rng(seed).permutation(len(rows))]
    donors = rows[-1:] + rows[:-1]
    shuffled = {name: dict(enumerate(row.get(name) for row in donors)) for name in features}
    effects = measure_effects(predict, rows, shuffled, budget)
    return dict(sorted(effects.items(), key=lambda item: -item[1]))


def _role_columns(model: Any) -> list[Any]:
    model = base.estimator.unwrap_estimator(model)
    own = model._role_columns() if hasattr(model, "_role_columns") else []
    inner = _role_columns(model._wrapped_model) if isinstance(model, base.Wrapper) else []
    return [name for name in own + inner if name is not None]


def _draw_rows(X: Any, t: Any, seed: int | None) -> tuple[list[Row], list[Any]]:
    """At most `MOST_ROWS` rows, without their missing values, and their times."""
    batch = None if isinstance(X, Sequence) else Batch.read(X)
    n_rows = len(X) if batch is None else batch.n_rows
    if not n_rows:
        raise ValueError("X has no rows")
    times = to_list(read_column(t)) if np.ndim(t) else [t] * n_rows
    if len(times) != n_rows:
        raise ValueError(f"X has {n_rows} rows but t has {len(times)}")
    chosen = np.sort(np.random.default_rng(seed).permutation(n_rows)[:MOST_ROWS])
    rows = [X[i] for i in chosen] if batch is None else batch.take(chosen).dicts()
    for row in rows:
        if not isinstance(row, Mapping):
            raise TypeError(f"each row in a list must be a dict, not {show(row)}")
    rows = [{name: value for name, value in row.items() if not is_missing(value)} for row in rows]
    return rows, [times[i] for i in chosen]


def feature_importance(model: Any, X: Any, t: Any = None, seed: int | None = 0) -> dict[Any, float]:
    """How far each feature moves a classifier's probabilities, the most important first.

    A feature's values are shuffled among the rows. Its figure is the mean total variation between
    the answers before and after: 0 if the model ignores it, and 0.5 if it alone decides between two
    equal classes. No labels are needed, so this tells what the model uses, not whether it is right
    to. The model stays as it is, and its time and key columns are no features.

    Parameters
    ----------
    model
        Any River classifier.
    X
        A data frame, an array or a list of dicts. Of more than 1,000 rows, 1,000 are drawn.
    t
        The rows' time, as one value or one for each row, if no column holds it.
    seed
        Seeds the drawing and the shuffling.

    Examples
    --------
    >>> import numpy as np
    >>> from river_extra_drift import NaiveBayes, feature_importance
    >>> X = np.random.default_rng(0).normal(size=(1000, 3))
    >>> model = NaiveBayes()
    >>> model.learn_many(X, X[:, 2] + 0.5 * X[:, 0] > 0)
    >>> list(feature_importance(model, X))
    [2, 0, 1]
    """
    if not isinstance(base.estimator.unwrap_estimator(model), base.Classifier):
        raise TypeError(f"model must be a River classifier, not {show(model)}")
    check_seed(seed)
    rows, times = _draw_rows(X, t, seed)
    time_key = object()  # under which a row carries its `t` through the shuffling
    skipped = {time_key, *_role_columns(model)}
    if not isinstance(innermost(model), BatchClassifier):
        model = copy.deepcopy(model)  # some of River's draw numbers or add keys as they predict
    ask = unkept_probabilities if find_live(model) else Router(model).probabilities

    def answer(row: Row) -> Answer:
        x = dict(row)
        time = x.pop(time_key)
        return ask(model, x, time)

    timed = [row | {time_key: time} for row, time in zip(rows, times, strict=True)]
    with getattr(model, "_lock", contextlib.nullcontext()):
        return rank_by_shuffling(
            lambda asked: [*map(answer, asked)], timed, skipped, MOST_PREDICTIONS, seed
        )
