"""Plain-text tables."""

from collections.abc import Sequence
from typing import Any


def printable(value: Any) -> str:
    """A user's value with its line breaks and terminal escapes spelled out."""
    text = str(value)
    return text if text.isprintable() else repr(text)[1:-1]


def format_table(header: Sequence[Any], rows: Sequence[Sequence[Any]]) -> str:
    """Align the first column to the left and the others to the right."""
    lines = [[printable(cell) for cell in line] for line in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]).rstrip()
        for line in lines
    )


def format_probabilities(probabilities: dict[Any, float]) -> list[str]:
    return ["Probability", *(f"{probability:.4f}" for probability in probabilities.values())]


UNTAUGHT = "No row has been learnt yet."
