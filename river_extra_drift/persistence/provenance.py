"""How a model was taught, and the ledger of its rows, as JSON."""

import dataclasses
from typing import Any

import numpy as np

from .._core.named_arrays import NamedArray, restore
from .._kernels.arrays import block
from ..provenance import Ledger, Provenance, Reading
from ..provenance.ledger import ENTRY
from .arrays import dump_array, load_array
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
        "rows": dump_array(NamedArray.of(provenance.ledger.entries, "row")),
    }


def load_provenance(saved: dict[str, Any]) -> Provenance:
    rows = load_array("of remembered rows", saved["rows"])
    entries = np.empty(rows.axes["row"], ENTRY)
    restore("of remembered rows", entries, block(ENTRY, row=len(entries)), rows)
    return Provenance(
        Reading(**_load_fields(saved["reading"])),
        Ledger(**_load_fields(saved["ledger"]), entries=entries),
    )
