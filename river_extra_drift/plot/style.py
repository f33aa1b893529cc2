"""The look that all plots share."""

from collections.abc import Iterable
from typing import Any

from .._core.extras import require
from .._core.text import printable

Axes = Any
Rows = Iterable[tuple[dict[Any, Any], Any]]

# Okabe and Ito's palette, which stays distinct in every common colour blindness. Markers and
# dashes repeat what colour says, and take over where the colours run out.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#999999", "#F0E442")
_MARKERS = "o^sDvPX"
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))


def colour(i: int) -> str:
    return _COLOURS[i % len(_COLOURS)]


def marker(i: int) -> str:
    return _MARKERS[i % len(_MARKERS)]


def line(i: int) -> dict[str, Any]:
    return {"color": colour(i), "linestyle": _DASHES[i % len(_DASHES)]}


def literal(value: Any) -> str:
    """A user's value, which Matplotlib must neither typeset as mathematics nor hide."""
    text = printable(value).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def new_axes(ax: Axes) -> Axes:
    return require("matplotlib.pyplot").subplots(layout="constrained")[1] if ax is None else ax


def finish(ax: Axes, x: Any, y: Any, legend: bool = True) -> Axes:
    ax.set(xlabel=literal(x), ylabel=literal(y))
    if legend and ax.get_legend_handles_labels()[0]:
        ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize="small")
    return ax
