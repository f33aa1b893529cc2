"""How a model's parameters move as it learns a stream."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .._core.values import in_sorted_order, is_missing
from ..live import Live
from ..wrappers import Decider, time_column
from . import style
from .style import Axes, Rows


def _lessons(model: Any, rows: list[Any], n_stops: int, needs: str) -> Iterator[tuple[int, Any]]:
    """Teach a clone, and stop at evenly spaced row numbers with the part of it that has `needs`."""
    learner, every = model.clone(), max(len(rows) // n_stops, 1)
    shown = learner
    while isinstance(shown, (Live, Decider)):
        shown = shown.model
    if not hasattr(shown, needs):
        raise TypeError(f"{model} has no `{needs}` to plot")
    for number, (x, y) in enumerate(rows, start=1):
        learner.learn_one(x, y)
        if number % every == 0:
            yield number, shown


def class_means(
    model: Any, stream: Rows, feature: Any, n_forecasts: int = 12, ax: Axes = None
) -> Axes:
    """A numeric feature's rows and class means over time, and the model's forecasts of them.

    Each dashed line starts at the model's estimate, and follows its speed to the next one's start.
    """
    rows, ax = list(stream), style.new_axes(ax)
    time = time_column(model)
    paths = defaultdict(list)
    for _, learner in _lessons(model, rows, 10 * n_forecasts, "drift_report"):
        report = learner.drift_report()
        for trend in report.trends:
            if trend.feature == feature and trend.category is None:
                paths[trend.label].append((report.time, trend.level, trend.speed))
    if not paths:
        raise ValueError(f"the stream has no numeric feature {feature!r}")
    for k, label in enumerate(in_sorted_order(paths)):
        seen = [(x.get(time, i), x.get(feature)) for i, (x, y) in enumerate(rows, 1) if y == label]
        seen = [pair for pair in seen if not any(map(is_missing, pair))]
        ax.scatter(
            *zip(*seen[:: len(seen) // 1500 + 1], strict=True),
            s=5,
            alpha=0.25,
            color=style.colour(k),
            marker=style.marker(k),
            linewidths=0,
        )
        times, levels, speeds = zip(*paths[label], strict=True)
        ax.plot(
            times,
            levels,
            color=style.colour(k),
            marker=style.marker(k),
            markevery=slice(9, None, 10),
            label=style.literal(f"mean of {label}"),
        )
        for i in range(9, len(times) - 10, 10):
            gap = times[i + 10] - times[i]
            ahead = levels[i] + speeds[i] * (
                gap.total_seconds() if isinstance(gap, dt.timedelta) else gap
            )
            ax.plot([times[i], times[i + 10]], [levels[i], ahead], "k--", linewidth=1)
    ax.plot([], [], "k--", linewidth=1, label="forecast")
    return style.finish(ax, "row" if time is None else time, feature)


def window_timeline(model: Any, stream: Rows, ax: Axes = None) -> Axes:
    """NBCD's closed windows as boxes, on one line for each feature."""
    rows, ax = list(stream), style.new_axes(ax)
    starts: dict[Any, int] = {}
    boxes = defaultdict(list)
    for number, learner in _lessons(model, rows, max(len(rows), 1), "windows"):
        x, y = rows[number - 1]
        for name, (filled, _) in learner.windows.items():
            start = starts.setdefault(name, number - 1)
            if not filled and not is_missing(y) and not is_missing(x.get(name)):
                boxes[name].append((start, number - start))
                starts[name] = number
    for i, name in enumerate(starts):
        ax.broken_barh(boxes[name], (i - 0.35, 0.7), facecolor=style.colour(i), edgecolor="white")
    ax.set_yticks(range(len(starts)), map(style.literal, starts))
    ax.set(xlim=(0, max(len(rows), 1)), ylim=(len(starts) - 0.4, -0.6))
    return style.finish(ax, "row", "feature")


def prototype_paths(
    model: Any, stream: Rows, features: Sequence[Any] | None = None, ax: Axes = None
) -> Axes:
    """The paths of LVQ1's prototypes over two numeric features, with a marker where each ends."""
    rows, ax = list(stream), style.new_axes(ax)
    paths = defaultdict(list)
    for _, learner in _lessons(model, rows, 500, "prototypes"):
        for label, prototypes in learner.prototypes.items():
            for number, prototype in enumerate(prototypes):
                paths[label, number].append(prototype)
    numeric = [
        name
        for path in list(paths.values())[:1]
        for name, value in path[-1].items()
        if isinstance(value, float)
    ]
    features = numeric[:2] if features is None else features
    if len(features) != 2 or not set(features) <= set(numeric):
        raise ValueError(f"features must be two of the numeric features {numeric}")
    classes = in_sorted_order({label for label, _ in paths})
    for (label, number), path in sorted(paths.items(), key=lambda item: classes.index(item[0][0])):
        points, k = (
            np.array([[p.get(name, np.nan) for name in features] for p in path]),
            classes.index(label),
        )
        look = {
            "marker": style.marker(k),
            "markevery": [-1],
            "markersize": 9,
            "markeredgecolor": "black",
        }
        ax.plot(
            *points.T,
            color=style.colour(k),
            linewidth=1,
            label=None if number else style.literal(label),
            **look,
        )
    return style.finish(ax, features[0], features[1])
