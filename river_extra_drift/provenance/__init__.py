"""What a model remembers of the exports that taught it: how they were read, and their rows."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from .._core.times import NUMBER, check_same_kind, read_time
from .labels import check_labels
from .ledger import Ledger, RepeatedId, Verdict, tally
from .marks import mark_rows
from .pairing import DoubtfulRows

__all__ = [
    "DoubtfulRows",
    "Ledger",
    "Provenance",
    "Reading",
    "RepeatedId",
    "Verdict",
    "check_labels",
    "ledger_for",
    "mark_rows",
    "tally",
]


@dataclasses.dataclass
class Reading:
    """The roles of an export's columns, and how its cells are spelled."""

    target: Any = None
    time: Any = None
    id: Any = None
    features: Sequence[Any] = ()  # also those that have been empty so far
    categorical: Sequence[Any] = ()
    drop: Sequence[Any] = ()
    na: Sequence[str] = ()
    not_na: Sequence[str] = ()
    decimal: str | None = None
    delimiter: str | None = None
    date_format: str | None = None
    encoding: str | None = None
    sheet: str | None = None


@dataclasses.dataclass
class Provenance:
    reading: Reading
    ledger: Ledger


def ledger_for(model: Any, features: Sequence[Any], time_kind: str | None) -> Ledger:
    """The ledger against which to sift an export with these features and this kind of time."""
    known_kind = read_time(model.last_time)[1]
    check_same_kind(known_kind, time_kind)
    if model.provenance is None:
        # If it was taught some other way, its first row is not known.
        ledger = Ledger(list(features), first_time=-math.inf if known_kind else math.inf)
    else:
        ledger = model.provenance.ledger
        if model.provenance.reading.id is None and not set(ledger.columns) <= set(features):
            # Without a column that they were known by, the old rows cannot be known again.
            ledger = Ledger(list(features), ledger.span).forgetting_up_to(ledger.last_time)
    if time_kind is None:
        return ledger
    members = getattr(model, "models", {None: model})
    times = {key: read_time(getattr(own, "last_time", None))[0] for key, own in members.items()}
    return dataclasses.replace(ledger, has_dates=time_kind != NUMBER).catching_up(times)
