"""What a model remembers of the exports that taught it: how they were read, and their rows."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from .._core.clock import check_same_kind, read_time
from .ledger import Ledger, RepeatedId, Verdict, tally
from .marks import mark_rows

__all__ = [
    "Ledger",
    "Provenance",
    "Reading",
    "RepeatedId",
    "Verdict",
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
    last_time, known_kind = read_time(model.last_time)
    check_same_kind(known_kind, time_kind)
    if model.provenance is None:
        # It was taught some other way, and may have learnt any row up to its last.
        ledger = Ledger(list(features))
        return ledger.forgetting_up_to(-math.inf if known_kind is None else last_time)
    ledger = model.provenance.ledger
    if model.provenance.reading.id is None and not set(ledger.columns) <= set(features):
        # Without a column that they were known by, the old rows cannot be known again.
        return Ledger(list(features), ledger.span).forgetting_up_to(ledger.last_time)
    return ledger
