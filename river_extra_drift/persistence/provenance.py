"""How a model was taught, and the ledger of its rows, as JSON."""

import dataclasses
from typing import Any

import numpy as np

from .._core.arguments import check_count
from ..provenance import Ledger, Provenance, Reading
from ..provenance.ledger import ENTRY
from .arrays import dump_array, fill_array
from .values import from_plain, to_plain


def _dump_fields(record: Any) -> dict[str, Any]:
    fields = (field.name for field in dataclasses.fields(record) if field.name != "entries")
    return {name: to_plain(getattr(record, name)) for name in fields}


def _load_fields(saved: dict[str, Any]) -> dict[str, Any]:
    return {name: from_plain(value) for name, value in saved.items()}


def dump_provenance(provenance: Provenance) -> dict[str, Any]:
    return {
        "reading": _dump_fields(provenance.reading),
        "ledger": _dump_fields(provenance.ledger),
        "rows": dump_array(provenance.ledger.entries),
    }


def load_provenance(saved: dict[str, Any]) -> Provenance:
    [n_rows] = saved["rows"]["shape"]
    check_count("the number of remembered rows", n_rows, 0, len(saved["rows"]["data"]))
    entries = np.empty(n_rows, ENTRY)
    fill_array(entries, saved["rows"], "of remembered rows")
    return Provenance(
        Reading(**_load_fields(saved["reading"])),
        Ledger(**_load_fields(saved["ledger"]), entries=entries),
    )
