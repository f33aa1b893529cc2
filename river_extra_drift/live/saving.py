"""What a `Live` holds, as plain values and named arrays.

There may be millions of rows, so each field is one list or array, and all their floats are one.
"""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._core.named_arrays import NamedArray
from ..monitor import Monitor
from .clock import Clock
from .join import Counts, Join
from .outcomes import Outcome, Outcomes
from .rows import Row

_MONITOR = "monitor."
_ROW_FIELDS = [field.name for field in dataclasses.fields(Row)]
_TUPLES = ("values", "probabilities")  # of any length, and stored end to end
_SHARED = ("names", "classes")  # few distinct ones, stored once each
_PANDAS_GAPS = ("NAType", "NaTType")  # they cannot be saved, and mean the same as None

Parts = dict[str, NamedArray]


def _pack(name: str, values: Sequence[Any], parts: Parts) -> list[Any]:
    """Put the floats into `parts`, and return the other values."""
    is_float = np.fromiter((type(value) is float for value in values), bool, len(values))
    floats = np.fromiter(itertools.compress(values, is_float), float)
    parts[f"{name}.is_float"] = NamedArray.of(is_float, "value")
    parts[f"{name}.floats"] = NamedArray.of(floats, "value")
    others = itertools.compress(values, ~is_float)
    return [None if type(value).__name__ in _PANDAS_GAPS else value for value in others]


def _unpack(name: str, others: list[Any], parts: Parts) -> list[Any]:
    is_float, floats = parts[f"{name}.is_float"].whole(), parts[f"{name}.floats"].whole()
    if (is_float.sum(), (~is_float).sum()) != (len(floats), len(others)):
        raise ValueError(f"the values of {name} are not as many as they should be")
    sources = iter(others), iter(floats.tolist())
    return [next(sources[own]) for own in is_float.tolist()]


def _export_table(table: str, columns: Mapping[str, Sequence[Any]], parts: Parts) -> dict[str, Any]:
    saved = {}
    for field, values in columns.items():
        name = f"{table}.{field}"
        if field in _SHARED:
            codes = {own: code for code, own in enumerate(dict.fromkeys(values))}
            parts[name] = NamedArray.of(np.array([codes[own] for own in values], np.int32), "row")
            saved[field] = list(codes)
        elif field in _TUPLES or field == "memo":
            parts[name] = NamedArray.of(np.fromiter(map(len, values), np.int32), "row")
            if field == "memo":
                parts[f"{name}.bytes"] = NamedArray.of(
                    np.frombuffer(b"".join(values), "u1"), "byte"
                )
            saved[field] = (
                [] if field == "memo" else _pack(name, [*itertools.chain(*values)], parts)
            )
        else:
            saved[field] = _pack(name, values, parts)
    return saved


def _restore_table(
    table: str, fields: Iterable[str], saved: dict[str, Any], parts: Parts
) -> Iterator[tuple[Any, ...]]:
    columns = []
    for field in fields:
        name = f"{table}.{field}"
        if field in _SHARED:
            columns.append([saved[field][code] for code in parts[name].whole().tolist()])
        elif field in _TUPLES or field == "memo":
            is_memo, ends = field == "memo", parts[name].whole().cumsum().tolist()
            flat: Any = parts[f"{name}.bytes"].whole().tobytes() if is_memo else None
            flat = flat if is_memo else tuple(_unpack(name, saved[field], parts))
            columns.append([flat[start:end] for start, end in itertools.pairwise([0, *ends])])
        else:
            columns.append(_unpack(name, saved[field], parts))
    return zip(*columns, strict=True)


def export(rows: Join, outcomes: Outcomes, monitor: Monitor) -> dict[str, Any]:
    watched = monitor.to_state()
    parts = {_MONITOR + name: part for name, part in watched.pop("parts").items()}
    defaulted = [outcome for outcome in rows.settled.values() if type(outcome) is Row]
    by_number = {row.number: row for row in (*rows.waiting.values(), *defaulted, *rows.newest)}
    kept = {field: [getattr(row, field) for row in by_number.values()] for field in _ROW_FIELDS}
    settled = {
        "key": list(rows.settled),
        "label": [None if type(own) is Row else own for own in rows.settled.values()],
        "number": [own.number if type(own) is Row else None for own in rows.settled.values()],
    }
    records = [
        (n, *own) for sample in outcomes.samples.values() for n, own in sample.records.items()
    ]
    fields = ("number", *Outcome._fields)
    sampled = dict(
        zip(fields, zip(*records, strict=True) if records else [()] * len(fields), strict=True)
    )
    return {
        "clock": dataclasses.asdict(rows.clock),
        "counts": dataclasses.asdict(rows.counts),
        "last_since": rows.last_since,
        "n_waiting": len(rows.waiting),  # they come first among the rows
        "newest": [row.number for row in rows.newest],
        "rows": _export_table("rows", kept, parts),
        "settled": _export_table("settled", settled, parts),
        "samples": [
            [label, own.share, own.start, own.n_labels, len(own.records)]
            for label, own in outcomes.samples.items()
        ],
        "outcomes": _export_table("outcomes", sampled, parts),
        "monitor": watched,
        "parts": parts,
    }


def restore(rows: Join, outcomes: Outcomes, monitor: Monitor, state: dict[str, Any]) -> None:
    parts = state["parts"]
    own_parts = {n.removeprefix(_MONITOR): p for n, p in parts.items() if n.startswith(_MONITOR)}
    monitor.from_state(state["monitor"] | {"parts": own_parts})
    rows.clock, rows.counts = Clock(**state["clock"]), Counts(**state["counts"])
    rows.last_since = state["last_since"]
    kept = [Row(*own) for own in _restore_table("rows", _ROW_FIELDS, state["rows"], parts)]
    by_number = {row.number: row for row in kept}
    for row in kept[: state["n_waiting"]]:
        rows.keep(row, None if rows.has_ids else row.signature())
    rows.newest.extend(by_number[number] for number in state["newest"])
    settled = _restore_table("settled", ("key", "label", "number"), state["settled"], parts)
    for key, label, number in settled:
        rows.settled[key] = label if number is None else by_number[number]
    records = _restore_table("outcomes", ("number", *Outcome._fields), state["outcomes"], parts)
    for label, share, start, n_labels, n_records in state["samples"]:
        sample = outcomes.sample_of(label)
        sample.share, sample.start, sample.n_labels = share, start, n_labels
        sample.records = {own[0]: own[1:] for own in itertools.islice(records, n_records)}
