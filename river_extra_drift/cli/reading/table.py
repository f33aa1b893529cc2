"""A file with a role for each column, read in batches."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..._core.batch import UTC_TIMES, as_objects
from ..._core.values import show
from . import cells, columns
from .source import Source, clean_name

Chunk = dict[Any, np.ndarray]
_CELLS_PER_CHUNK = 200_000


def comparable(name: Any) -> str:
    return clean_name(str(name)).casefold()


@dataclasses.dataclass
class Layout:
    """What the user, or a saved model, says about the columns. Names match in any case."""

    target: str | None = None
    time: Any = None
    key: Any = None
    categorical: Sequence[Any] = ()
    drop: Sequence[str] = ()
    na: Sequence[str] = ()
    decimal: str | None = None
    date_format: str | None = None
    # A saved model's features: whether each is a category. The file's columns take these names.
    known: Mapping[Any, bool] = dataclasses.field(default_factory=dict)
    has_target: bool = True  # without one, only the known features are read


class Table:
    """Looks over the whole file first, so that no result is printed for a file that is misread."""

    def __init__(self, path: Path, layout: Layout):
        self._source, self._layout = Source(path), layout
        self._places = self._place_names()
        self._readers: dict[Any, tuple[str, Callable[[Sequence[Any]], np.ndarray]]] = {}
        self.time = self._find("time", layout.time)
        self.key = self._find("key", layout.key)
        self.target = self._find_target()
        self.categorical = [
            self._find("categorical", n)
            for n in layout.categorical
            if n in self._places or n not in layout.known
        ]
        roles = [name for name in (self.target, self.time, self.key) if name is not None]
        if len(set(roles)) < len(roles):
            raise ValueError("the target, the time and the key must be different columns")
        dropped = [self._find("drop", name) for name in layout.drop]
        features = [
            n
            for n in self._places
            if n not in roles + dropped and (layout.has_target or n in layout.known)
        ]
        self.ignored = [name for name in self._places if name not in roles + features]
        self.absent = [name for name in layout.known if name not in self._places]
        if not features or (layout.known and not set(features) & set(layout.known)):
            wanted = (
                f"of the model's features {_listed(layout.known)}"
                if layout.known
                else "feature columns"
            )
            raise ValueError(f"{path} has none {wanted}; its columns are {_listed(self._places)}")

        self._rows = self._select_rows()
        self.n_rows = self._count_rows()
        places = [self._places[name] for name in roles + features]
        by_place = columns.survey(self._source, self._rows, places, layout.na)
        found = {name: by_place[self._places[name]] for name in roles + features}
        self._usual_decimal = columns.usual_decimal(self._source, list(found.values()))
        self._by_decimal: dict[str, list[Any]] = {}
        self.numbers: list[Any] = []
        self.categories: list[Any] = []
        self.time_spelling: str | None = None
        if self.target is not None:
            columns.check_target(self.target, found[self.target])
            self._plan_text(self.target, cells.to_label)
        self.n_labelled = 0 if self.target is None else found[self.target].n_texts
        if self.time is not None:
            self._plan_time(found[self.time])
        if self.key is not None:
            self._plan_text(self.key, cells.to_label)
        for name in features:
            self._plan_feature(name, found[name])

    def _place_names(self) -> dict[Any, int]:
        layout = self._layout
        spelled = {comparable(name): name for name in layout.known}
        if layout.known:
            spelled |= {
                comparable(name): name for name in (layout.time, layout.key) if name is not None
            }
        places, seen = {}, set()
        for place, name in enumerate(self._source.names):
            if comparable(name) in seen:
                raise ValueError(f"{self._source.path} has two columns named {name!r}")
            if name:
                seen.add(comparable(name))
                places[spelled.get(comparable(name), name)] = place
        return places

    def _find(self, role: str, wanted: Any) -> Any:
        for name in self._places if wanted is not None else ():
            if comparable(name) == comparable(wanted):
                return name
        if wanted is not None:
            raise ValueError(
                f"there is no {role} column {wanted!r}; the columns are {_listed(self._places)}"
            )
        return None

    def _find_target(self) -> Any:
        if not self._layout.has_target:
            return None
        target = self._find("target", self._layout.target or list(self._places)[-1])
        if target in self._layout.known:
            raise ValueError(
                f"{target!r} is one of the model's features: name the labels with --target"
            )
        return target

    def _select_rows(self) -> str:
        """The rows that hold more than blanks and dashes, with their cells trimmed."""
        places = self._places.values()
        trimmed = ", ".join(f"{cells.trimmed(f'c{place}')} AS c{place}" for place in places)
        first_text = ", ".join(f"nullif(nullif(c{place}, ''), '-')" for place in places)
        rows = f"SELECT number, misfit, {trimmed} FROM ({self._source.query})"
        return f"FROM ({rows}) WHERE coalesce({first_text}, NULL) IS NOT NULL"

    def _count_rows(self) -> int:
        [(n_rows, misfit)] = self._source.ask(
            f"SELECT count(*), min(number) FILTER (misfit) FROM ({self._rows})"
        )
        if misfit:
            raise ValueError(
                f"row {misfit:,} of {self._source.path} does not have the header's"
                f" {len(self._source.names)} fields: look for a stray separator, quote or footer"
            )
        if not n_rows:
            raise ValueError(f"{self._source.path} has no rows below its header")
        return n_rows

    def _value(self, name: Any) -> str:
        return cells.as_value(f"c{self._places[name]}", self._layout.na)

    def _plan_text(self, name: Any, convert: Callable[[str | None], Any]) -> None:
        def to_array(texts: Sequence[Any]) -> np.ndarray:
            values = {text: convert(text) for text in set(texts)}
            return as_objects(map(values.__getitem__, texts))

        self._readers[name] = cells.as_text(f"c{self._places[name]}", self._layout.na), to_array

    def _number(self, cell: str, decimal: str) -> str:
        number = cells.as_number(cells.as_value(cell, self._layout.na), decimal)
        return f"coalesce({number}, 'nan'::DOUBLE)"

    def _plan_feature(self, name: Any, found: columns.Survey) -> None:
        layout = self._layout
        is_chosen = name in self.categorical
        is_category = is_chosen or layout.known.get(name, False)
        decimal = (
            None
            if is_category
            else columns.decimal_of(name, found, layout.decimal, self._usual_decimal)
        )
        if not found.n_texts:
            self.ignored.append(name)
        elif decimal:
            self.numbers.append(name)
            self._by_decimal.setdefault(decimal, []).append(name)
        else:
            if self._source.delimiter is None and (found.example or " ")[0] in "[{":
                raise ValueError(f"column {name!r} holds lists or objects: pass --drop {name!r}")
            columns.check_categories(name, found, is_category)
            self.categories.append(name)
            self._plan_text(name, cells.to_label if is_chosen else cells.to_category)

    def _plan_time(self, found: columns.Survey) -> None:
        name, layout = self.time, self._layout
        if not found.n_values:
            raise ValueError(f"the time column {name!r} is empty")
        if not layout.date_format and 2 * max(found.n_points, found.n_commas) > found.n_values:
            decimal = columns.decimal_of(name, found, layout.decimal, self._usual_decimal) or "."
            self._readers[name] = self._number(f"c{self._places[name]}", decimal), np.array
            return
        values = f"SELECT number, {self._value(name)} AS value FROM ({self._rows})"
        values = f"FROM ({values}) WHERE value IS NOT NULL"
        self.time_spelling = columns.spelling_of(self._source, values, name, layout.date_format)
        [(n_zoned,)] = self._source.ask(
            f"SELECT count(*) FILTER ({cells.matches('value', cells.HAS_ZONE)}) FROM ({values})"
        )
        if 0 < n_zoned < found.n_values:
            raise ValueError(f"only {n_zoned:,} of the times in column {name!r} have a time zone")
        dtype = UTC_TIMES if n_zoned else np.dtype("datetime64[us]")
        ticks = (
            f"coalesce({cells.as_time(self._value(name), self.time_spelling)}, {-(2**63)})"  # NaT
        )
        self._readers[name] = ticks, lambda values: np.array(values, np.int64).view(dtype)

    def check_order(self) -> None:
        """Refuse a file that runs backwards or at random in time. A few late rows do no harm."""
        if self.time is None:
            return
        [(back, forth)] = self._source.ask(
            f"""SELECT count(*) FILTER (now < before), count(*) FILTER (now > before) FROM (
                SELECT now, lag(now) OVER () AS before
                FROM (SELECT {self._readers[self.time][0]} AS now FROM ({self._rows}))
                WHERE now > {-(2**63)} AND NOT isnan(now))"""
        )
        if back > 0.45 * (back + forth) and back > 10:
            raise ValueError(
                f"the rows are not in the order of {self.time!r}: sort them, oldest first"
            )

    def chunks(self) -> Iterator[Chunk]:
        """The columns that are read, a few thousand rows at a time."""
        selected = [expression for expression, _ in self._readers.values()]
        # One expression for each number would take DuckDB minutes to plan on a wide file.
        for decimal, names in self._by_decimal.items():
            listed = ", ".join(f"c{self._places[name]}" for name in names)
            selected.append(f"list_transform([{listed}], lambda x: {self._number('x', decimal)})")
        n_rows = min(max(_CELLS_PER_CHUNK // len(self._places), 64), 8192)
        for rows in self._source.stream(
            f"SELECT {', '.join(selected)} FROM ({self._rows})", n_rows
        ):
            found = zip(*rows, strict=True)
            chunk = {name: to_array(next(found)) for name, (_, to_array) in self._readers.items()}
            for names in self._by_decimal.values():
                chunk.update(zip(names, np.array(next(found)).T, strict=True))
            yield chunk

    def describe(self) -> dict[str, Any]:
        kind = f"dates, {self.time_spelling}" if self.time_spelling else "numbers"
        return {
            "header": f"line {line}" if (line := self._source.header_line) > 1 else None,
            "rows": self.n_rows,
            "labelled": self.n_labelled if self.target is not None else None,
            "target": self.target,
            "time": "the row number" if self.time is None else f"{self.time} ({kind})",
            "key": self.key,
            "numbers": self.numbers,
            "categories": self.categories,
            "ignored": self.ignored,
            "absent": self.absent,
        }


def _listed(names: Any) -> str:
    names = list(names)
    more = f" and {len(names) - 60:,} more" if len(names) > 60 else ""
    return ", ".join(map(show, names[:60])) + more
