"""How a model in service is doing."""

import dataclasses
import datetime as dt
from typing import Any

from .._core.text import format_table, jsonable, printable
from .._core.times import AWARE, MICROSECOND, NAIVE, to_user_time
from .._core.values import in_sorted_order
from ..importance import Predict
from ..monitor import Monitor, Shift
from .clock import Clock
from .join import Join
from .judging import Judge
from .outcomes import Outcomes
from .scores import Scores

MOST_CLASSES, MOST_SHIFTS, MOST_FEATURES = 6, 8, 5  # that are printed, to stay under 40 lines
FIRST_ALARM_ROWS = 600  # the monitor raises none before
LONGEST_NAME = 40  # characters
_UNITS = (("days", 86_400), ("hours", 3600), ("minutes", 60), ("seconds", 0))


@dataclasses.dataclass(frozen=True)
class Delays:
    """How many labels of a class have come after a wait, and how long half and 9 in 10 take."""

    n_labels: int
    median: Any
    percentile_90: Any


@dataclasses.dataclass(frozen=True)
class LiveReport:
    """The result of `Live.report()`. It prints as one page, less its least important lines.

    Attributes
    ----------
    time
        How far the rows' times have got, or None if they have none.
    waiting
        The number of rows that wait for a label.
    settled
        The rows that have had a label, among them those that came with it.
    defaulted
        Those of them that got `default_label`.
    corrected
        The defaults that a real label has since overturned.
    let_go
        The rows that will never be learnt: `wait` was over, or too many were waiting.
    delays
        By class: `n_labels`, and the `median` and `percentile_90` of their delays. A delay is a
        `timedelta` where times are dates, and otherwise a number in their unit, or of rows.
    scores
        The `accuracy`, `auc` and `log_loss` of the answers that were given to the last `n_rows`
        labelled rows, free of the bias of labels that come early. None until there are such rows.
    estimates
        The same for the waiting rows, estimated from their probabilities, and from how well those
        have matched the labels. No such estimate can see a change in what a row means, that is in
        the labels that given values get.
    shifts
        The features that have shifted, those that move the predictions most first.
    importance
        How far each feature moves the probabilities of recent rows, as in `feature_importance`.
    """

    time: Any
    waiting: int
    settled: int
    defaulted: int
    corrected: int
    let_go: int
    delays: dict[Any, Delays]
    scores: Scores | None
    estimates: Scores | None
    shifts: list[Shift]
    importance: dict[Any, float]

    def to_dict(self) -> dict[str, Any]:
        """The whole report as plain data for `json.dumps`. A `timedelta` becomes its seconds."""
        # Not `dataclasses.asdict`, which would also take apart a label that is a dataclass.
        parts = {
            "delays": {label: vars(own) for label, own in self.delays.items()},
            "scores": self.scores and vars(self.scores),
            "estimates": self.estimates and vars(self.estimates),
            "shifts": [_fields(shift) for shift in self.shifts],
        }
        return jsonable(vars(self) | parts)

    def __str__(self) -> str:
        counts = f"{self.waiting:,} rows waiting, {self.settled:,} settled, {self.let_go:,} let go."
        if self.defaulted:
            counts += f" {self.defaulted:,} got the default; {self.corrected:,} were corrected."
        heading = counts if self.time is None else f"At {self.time}: {counts}"
        parts = [heading, self._format_delays(), self._format_scores(), self._format_shifts()]
        if ranked := [pair for pair in self.importance.items() if pair[1] > 0][:MOST_FEATURES]:
            named = ", ".join(f"{_short(name)} ({effect:.2g})" for name, effect in ranked)
            parts.append(f"Features that matter most: {named}")
        return "\n\n".join(filter(None, parts))

    def _format_delays(self) -> str:
        ranked = sorted(self.delays.items(), key=lambda item: -item[1].n_labels)
        lines = [
            [_short(label), f"{own.n_labels:,}", *map(_duration, (own.median, own.percentile_90))]
            for label, own in ranked[:MOST_CLASSES]
        ]
        table = format_table(["Label", "Count", "Median delay", "9 in 10 within"], lines)
        return table + _and_more(len(ranked) - MOST_CLASSES) if lines else ""

    def _format_scores(self) -> str:
        named = {"Recent labels": self.scores, "Waiting, estimated": self.estimates}
        lines = [
            [name, f"{own.n_rows:,}", f"{own.accuracy:.1%}"]
            + ["-" if own.auc is None else f"{own.auc:.1%}", f"{own.log_loss:.3f}"]
            for name, own in named.items()
            if own
        ]
        header = ["Scores", "Rows", "Accuracy", "AUC", "Log loss"]
        parts = [format_table(header, lines)] if lines else []
        if self.scores is None:
            parts.append("Too few labels have come yet to score the answers fairly.")
        if self.estimates:
            parts.append("The estimate cannot see labels that change while the features do not.")
        return "\n".join(parts)

    def _format_shifts(self) -> str:
        if self.waiting + self.settled + self.let_go < FIRST_ALARM_ROWS:
            return "Too few rows have come to tell whether any feature has shifted."
        if not self.shifts:
            return "No feature has shifted, and nor have the predictions."
        lines = [f"- {printable(shift.description)}" for shift in self.shifts[:MOST_SHIFTS]]
        heading = "Shifts, by how much they move the predictions:"
        return "\n".join([heading, *lines]) + _and_more(len(self.shifts) - MOST_SHIFTS)


def _fields(shift: Shift) -> dict[str, Any]:
    return {field.name: getattr(shift, field.name) for field in dataclasses.fields(shift)}


def _short(name: Any) -> str:
    text = printable(name)
    return text if len(text) <= LONGEST_NAME else text[: LONGEST_NAME - 3] + "..."


def _and_more(count: int) -> str:
    return f"\n... and {count:,} more" if count > 0 else ""


def _duration(delay: Any) -> str:
    if not isinstance(delay, dt.timedelta):
        return f"{delay:,.0f}" if 100 <= delay < 1e15 else f"{delay:.3g}"
    seconds = delay.total_seconds()
    name, length = next(unit for unit in _UNITS if seconds >= 2 * unit[1])
    return f"{seconds / max(length, 1):.1f} {name}"


def _present(clock: Clock, kind: str | None) -> Any:
    if kind is None or clock.n_stamps < 2:
        return None
    try:
        return to_user_time(clock.now - clock.offset, kind)
    except OverflowError:  # rounding can pass the last date that Python has
        return None


def make_report(rows: Join, outcomes: Outcomes, monitor: Monitor, predict: Predict) -> LiveReport:
    judge, clock, counts, kind = Judge(rows, outcomes), rows.clock, rows.counts, monitor.time_kind

    def delay(label: Any, share: float) -> Any:
        found = judge.curves[label].quantile(share)
        length = found + clock.lag / 2  # the clock is one row behind the newest
        if found <= rows.wait or label == rows.default_label:  # only a correction comes later
            length = min(length, rows.wait)
        return length * MICROSECOND if kind in (NAIVE, AWARE) else length

    scores, estimates = judge.scores()
    return LiveReport(
        time=_present(clock, kind),
        waiting=len(rows.waiting),
        settled=counts.never_waited + counts.labelled + counts.defaulted,
        defaulted=counts.defaulted,
        corrected=counts.corrected,
        let_go=counts.n_let_go,
        delays={
            label: Delays(outcomes.samples[label].n_labels, delay(label, 0.5), delay(label, 0.9))
            for label in in_sorted_order(judge.curves)
        },
        scores=scores,
        estimates=estimates,
        shifts=monitor.shifts(predict),
        importance=monitor.importance(predict),
    )
