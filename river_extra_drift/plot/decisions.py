"""Which class a model gives to each point of a plane."""

import copy
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core.arguments import check_count
from .._core.extras import require
from .._core.values import BOOLEAN_TYPES, DATE_TYPES, in_sorted_order, is_missing, is_number
from ..wrappers import time_column
from ..wrappers.base import layers
from ..wrappers.keepers import find_live, unkept_probabilities
from . import style
from .style import Axes, Rows


class _Axis(NamedTuple):
    """One feature's tiles."""

    name: Any
    edges: np.ndarray
    values: list[Any]  # at the tiles' centres
    is_categorical: bool

    def place(self, x: dict[Any, Any]) -> float:
        value: Any = x.get(self.name)
        if is_missing(value):
            return math.nan
        return self.values.index(value) if self.is_categorical else float(value)


def _inner(model: Any, name: str) -> Any:
    """An attribute of a model, or of one that it wraps, or None."""
    found = (getattr(layer, name, None) for layer in layers(model))
    return next((value for value in found if value is not None), None)


def _axis(model: Any, rows: list[Any], name: Any, limits: Any, n_tiles: int) -> _Axis:
    pairs = [(x[name], y) for x, y in rows if not is_missing(x.get(name))]
    if not pairs and limits is None:
        raise ValueError(f"no row has the feature {name!r}: give rows that do, or its limits")
    is_numeric = all(is_number(v) and not isinstance(v, BOOLEAN_TYPES) for v, _ in pairs)
    if not is_numeric or name in (_inner(model, "categorical") or ()):
        values = in_sorted_order({value for value, _ in pairs})
        return _Axis(name, np.arange(len(values) + 1) - 0.5, values, True)
    if limits is None:
        by_class = [np.array([v for v, y in pairs if y == k], float) for k in {y for _, y in pairs}]
        ends = [
            end
            for v in by_class
            if len(v)
            for end in (v.min(), v.max(), v.mean() - 2 * v.std(), v.mean() + 2 * v.std())
        ]
        margin = 0.03 * np.ptp(ends) or 1.0
        limits = min(ends) - margin, max(ends) + margin
    edges, cuts = (
        np.linspace(limits[0], limits[1], n_tiles + 1),
        (_inner(model, "cuts") or {}).get(name),
    )
    if cuts is not None:
        edges = np.array(
            [edges[0], *(cut for cut in cuts if edges[0] < cut < edges[-1]), edges[-1]]
        )
    return _Axis(name, edges, ((edges[:-1] + edges[1:]) / 2).tolist(), False)


class _Plane:
    """The tiles and the classes' colours, which all the maps of one stream share."""

    def __init__(
        self, model: Any, rows: list[Any], features: Any, limits: Any, n_tiles: int, time: Any
    ):
        check_count("n_tiles", n_tiles, 1, 1000)
        self.time = time_column(model) if time is None else time
        if features is None:
            first = rows[0][0] if rows else {}
            roles = self.time, getattr(find_live(model), "id", None), _inner(model, "key")
            features = [
                n for n, v in first.items() if n not in roles and not isinstance(v, DATE_TYPES)
            ][:2]
        if len(features) != 2:
            raise ValueError(f"a decision map needs two features, not {list(features)}")
        self.across, self.up = (
            _axis(model, rows, name, own, n_tiles)
            for name, own in zip(features, limits or (None, None), strict=True)
        )
        self.classes = in_sorted_order(
            {y for _, y in rows if not is_missing(y)} | set(_inner(model, "classes") or ())
        )

    def _ask(self, model: Any, x: dict[Any, Any], t: Any) -> dict[Any, float]:
        if self.time is not None and t is not None:
            return unkept_probabilities(model, {self.time: t} | x, None)
        return unkept_probabilities(model, x, t)

    def draw(self, ax: Axes, model: Any, rows: list[Any], t: Any, legend: bool) -> int:
        """Draw one map, and return the number of rows that the model gets wrong."""
        colours = require("matplotlib.colors")
        tiles = np.zeros((len(self.up.values), len(self.across.values), 4))
        for (i, b), (j, a) in itertools.product(
            enumerate(self.up.values), enumerate(self.across.values)
        ):
            answer = self._ask(model, {self.across.name: a, self.up.name: b}, t)
            if answer:
                best, chance = max(answer, key=answer.__getitem__), 1 / max(len(answer), 2)
                self.classes += [best] * (best not in self.classes)
                opacity = 0.75 * min(max((answer[best] - chance) / (1 - chance), 0), 1)
                tiles[i, j] = colours.to_rgba(style.colour(self.classes.index(best)), opacity)
        ax.pcolormesh(self.across.edges, self.up.edges, tiles)

        points = np.array([(self.across.place(x), self.up.place(x)) for x, _ in rows]).reshape(
            -1, 2
        )
        answers = [(self._ask(model, x, t), y) for x, y in rows]
        is_wrong = np.array(
            [bool(p) and not is_missing(y) and max(p, key=p.__getitem__) != y for p, y in answers],
            bool,
        )
        ax.scatter(
            *points[is_wrong].T,
            s=110,
            color="white",
            edgecolors="black",
            linewidths=0.7,
            label="error",
        )
        for k, label in enumerate(self.classes):
            own = points[np.array([y == label for _, y in rows], bool)]
            ax.scatter(*own.T, s=14, color="black", marker=style.marker(k))
            ax.scatter(
                [],
                [],
                s=50,
                color=style.colour(k),
                marker=style.marker(k),
                edgecolors="black",
                label=style.literal(label),
            )
        for axis, own_axis in ((self.across, ax.xaxis), (self.up, ax.yaxis)):
            if axis.is_categorical:
                own_axis.set_ticks(range(len(axis.values)), map(style.literal, axis.values))
        ax.set(xlim=self.across.edges[[0, -1]], ylim=self.up.edges[[0, -1]])
        style.finish(ax, self.across.name, self.up.name, legend)
        return int(is_wrong.sum())

    def draw_block(self, ax: Axes, model: Any, start: int, block: list[Any], legend: bool) -> None:
        t = block[len(block) // 2][0].get(self.time)
        errors = self.draw(ax, model, block, t, legend)
        when = f"row {start:,}" if t is None else f"{self.time} = {t:g}" if is_number(t) else t
        ax.set_title(style.literal(f"{when}: {errors} wrong"), fontsize="medium")


def decision_map(
    model: Any,
    rows: Rows = (),
    features: Sequence[Any] | None = None,
    t: Any = None,
    time: Any = None,
    limits: Any = None,
    n_tiles: int = 25,
    ax: Axes = None,
) -> Axes:
    """The class that any River classifier predicts over two features, the others being missing.

    Colour is the class and opacity its probability. Rows are black, and ringed if misclassified.
    The class is the likeliest one, also for a `Decider`, and a `Live` keeps none of the rows.

    Parameters
    ----------
    rows
        `(x, y)` pairs to draw on top.
    features
        The two features. None is the first row's first two.
    t
        The time for which the map is drawn.
    time
        The name of the time column, where the model is inside a pipeline or an ensemble.
    limits
        `((left, right), (bottom, top))`. None covers the rows, and each class's mean ± 2 sd.
    n_tiles
        The tiles along a numeric feature. A discrete one has a tile for each category or bin.
    """
    rows = list(rows)
    plane, ax = _Plane(model, rows, features, limits, n_tiles, time), style.new_axes(ax)
    plane.draw(ax, model, rows, t, legend=True)
    return ax


def _blocks(model: Any, rows: list[Any], block_size: int) -> Iterator[tuple[Any, int, list[Any]]]:
    """Each block but the first, with a model that has learnt all the rows before it."""
    check_count("block_size", block_size, 1, max(len(rows) - 1, 1))
    learner = model.clone()
    for start in range(block_size, len(rows), block_size):
        for x, y in rows[start - block_size : start]:
            learner.learn_one(x, y)
        yield learner, start, rows[start : start + block_size]


def decision_panels(
    model: Any,
    stream: Rows,
    block_size: int,
    features: Sequence[Any] | None = None,
    time: Any = None,
    limits: Any = None,
    n_tiles: int = 25,
    axes: Any = None,
) -> Any:
    """Decision maps over time: the model before each block of a finite stream, under its rows.

    `axes` is an array of axes, over which the blocks are spread evenly. None makes up to 12.
    """
    rows = list(stream)
    plane = _Plane(model, rows, features, limits, n_tiles, time)
    check_count("block_size", block_size, 1, max(len(rows) - 1, 1))
    n_blocks = math.ceil(len(rows) / block_size) - 1
    if axes is None:
        columns = min(n_blocks, 4)
        shape = math.ceil(min(n_blocks, 12) / columns), columns
        size = 2.5 * columns + 1, 2.5 * shape[0]
        axes = require("matplotlib.pyplot").subplots(
            *shape, figsize=size, layout="constrained", squeeze=False
        )[1]
    panels = list(np.ravel(axes))
    chosen = np.linspace(0, n_blocks - 1, min(len(panels), n_blocks)).round().astype(int).tolist()
    for number, (learner, start, block) in enumerate(_blocks(model, rows, block_size)):
        if number in chosen:
            plane.draw_block(
                panels[chosen.index(number)], learner, start, block, number == chosen[-1]
            )
    for ax in panels[len(chosen) :]:
        ax.set_axis_off()
    return axes


def decision_animation(
    model: Any,
    stream: Rows,
    block_size: int,
    features: Sequence[Any] | None = None,
    time: Any = None,
    limits: Any = None,
    n_tiles: int = 25,
    ax: Axes = None,
) -> Any:
    """`decision_panels` as a Matplotlib animation on `ax`, with one frame a block.

    Write it with `.save("drift.gif")`, or show it in a notebook with `.to_jshtml()`.
    """
    rows = list(stream)
    plane, ax = _Plane(model, rows, features, limits, n_tiles, time), style.new_axes(ax)
    frames = [
        (copy.deepcopy(learner), *rest) for learner, *rest in _blocks(model, rows, block_size)
    ]

    def show(frame: Any) -> None:
        ax.clear()
        plane.draw_block(ax, *frame, legend=True)  # type: ignore[call-arg, misc]

    return require("matplotlib.animation").FuncAnimation(ax.figure, show, frames, interval=400)
