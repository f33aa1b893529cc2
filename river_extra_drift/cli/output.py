"""What the commands print and draw."""

import csv
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import tqdm

from .._core.batch import Predictions
from .._core.files import replacing
from .._core.text import format_table, printable
from .contest import Entrant
from .reading import Chunk
from .reading.cells import is_number

_FORMULA_STARTS = tuple("=+-@\t\r\n")
_SKIPPED = {
    "no_label": "with no label",
    "already_learnt": "already learnt",
    "label_changed": "already learnt with another label",
    "too_old": "older than the rows that the model remembers",
}


def say(line: str) -> None:
    print(printable(line), file=sys.stderr)


def progress(n_rows: int) -> Any:
    return tqdm.tqdm(total=n_rows, unit=" rows", leave=False, file=sys.stderr, mininterval=0.5)


def say_how_it_was_read(description: dict[str, Any]) -> None:
    for topic, value in description.items():
        if isinstance(value, list):
            more = f" and {len(value) - 12:,} more" if len(value) > 12 else ""
            value = ", ".join(map(str, value[:12])) + more
        if value not in (None, ""):
            say(f"{topic + ':':<12}{f'{value:,}' if isinstance(value, int) else value}")


def format_tally(counts: dict[str, int]) -> str:
    reasons = [f"{counts[name]:,} {words}" for name, words in _SKIPPED.items() if counts[name]]
    n_skipped = counts["read"] - counts["learnt"]
    return f"Read {counts['read']:,} rows, and skipped " + (
        f"{n_skipped:,}: {', '.join(reasons)}." if reasons else "none."
    )


def format_results(results: Sequence[dict[str, Any]]) -> str:
    rows = [
        [
            r["model"],
            f"{r['accuracy']:.2%}",
            f"{r['balanced_accuracy']:.2%}",
            f"{r['microseconds_per_row']:.2f}",
        ]
        for r in results
    ]
    return format_table(["Model", "Accuracy", "Balanced accuracy", "Microseconds a row"], rows)


def write_plot(path: Path, entrants: Sequence[Entrant], bayes_error: float | None) -> None:
    """The rolling accuracies, with the alarms that ADWIN raises on the first model's."""
    from matplotlib.figure import Figure
    from river import drift

    from .. import plot

    stride, curves = (
        entrants[0].rows_per_point,
        {entrant.name: entrant.curve for entrant in entrants},
    )
    detector, alarms = drift.ADWIN(), []
    for point in np.flatnonzero(~np.isnan(entrants[0].curve)):
        detector.update(entrants[0].curve[point])
        alarms += [int(point) * stride] * detector.drift_detected
    figure = Figure(figsize=(10, 4.5), layout="constrained")
    window = max(len(entrants[0].curve) // 40, 1)
    plot.rolling_accuracy(curves, window, bayes_error, alarms, stride, ax=figure.subplots())
    with replacing(path) as temporary:
        figure.savefig(temporary, format=path.suffix[1:].lower(), dpi=120)


def _as_cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return value if is_number(value) else f"'{value}"
    return value


class PredictionWriter:
    """CSV: the row's number, id, time and key, the prediction, and each class's probability."""

    def __init__(self, file: TextIO, copied: Sequence[Any], classes: Sequence[Any]):
        self._writer = csv.writer(file, lineterminator="\n")
        self._places = {label: place for place, label in enumerate(classes)}
        self._writer.writerow(
            ["row", *map(_as_cell, copied), "prediction", *(f"p({k})" for k in classes)]
        )

    def write(self, chunk: Chunk, predictions: Predictions) -> None:
        size = len(predictions.probabilities)
        probabilities = np.zeros((len(self._places), size))
        probabilities[[self._places[k] for k in predictions.classes]] = predictions.probabilities.T
        texts = [*chunk.as_written.values(), predictions.labels().tolist()]
        cells = [chunk.numbers.tolist(), *(map(_as_cell, column) for column in texts)]
        shown = np.where(probabilities.any(axis=0), probabilities.round(6), np.array(None))
        self._writer.writerows(zip(*cells, *shown.tolist(), strict=True))
