"""Each file format as a `Grid` of text cells. A library does the parsing."""

import collections
import contextlib
import csv
import dataclasses
import functools
import glob
import io
import itertools
import json
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import arff
import charset_normalizer
import pyarrow as pa
import python_calamine

from ..._core.values import show_all
from ...limits import MAX_CELL_LENGTH
from . import header
from .scratch import database, quoted

_ENCODING_SAMPLE = 2**20  # bytes
_HEAD_LINES = 200
_PARQUET_CELLS = 2**20  # read at a time
# What a file says of a column. Without either, its cells decide.
TEXT, NOMINAL = "text", "nominal"


@dataclasses.dataclass
class Grid:
    """A file's names and its cells, as lists of text by row or as Arrow arrays by column."""

    names: list[str]
    rows: Iterable[list[Any]] = ()
    blocks: Iterable[list[Any]] | None = None
    lengths: frozenset[int] = frozenset()  # that a row may have, beside that of the names
    declared: dict[int, str] = dataclasses.field(default_factory=dict)  # by the column's place
    index: dict[int, bool] = dataclasses.field(default_factory=dict)  # whether each holds dates
    optional: frozenset[int] = frozenset()  # the places of the keys that some rows leave out
    delimiter: str | None = None  # None in a format that has numbers of its own
    header_line: int = 1
    encoding: str | None = None
    sheet: str | None = None


@dataclasses.dataclass
class Input:
    """A file's bytes, and what the user or a saved model says of them."""

    file: IO[bytes]
    encoding: str | None
    usual_encoding: str | None
    sheet: str | None
    usual_sheet: str | None

    def text(self) -> io.TextIOWrapper:
        encoding = self.encoding or self._find_encoding()
        self.file.seek(0)
        text = io.TextIOWrapper(self.file, encoding)
        if text.read(1) != "\ufeff":
            text.seek(0)
        return text

    def _find_encoding(self) -> str:
        # All the candidates agree on ASCII, so the sample is the first stretch that is not ASCII.
        blocks = iter(lambda: self.file.read(_ENCODING_SAMPLE), b"")
        sample = next((block for block in blocks if not block.isascii()), b"")
        while not sample[-1:].isascii() and (rest := self.file.read(2)):
            sample += rest  # to the end of a character
        # With more to go on than one character, the library's score for "mess" prefers mojibake
        # to UTF-8 that holds a euro sign.
        match = charset_normalizer.from_bytes(
            sample,
            cp_isolation=["utf_8", "utf_16", self.usual_encoding or "cp1252"],
            steps=1,
            chunk_size=1,
            preemptive_behaviour=False,
        ).best()
        if match is None:
            raise ValueError("it is not UTF-8, UTF-16 or Windows-1252 text: pass --encoding")
        return match.encoding.replace("_", "-")


def _as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _below_header(found: header.Header, rows: Iterator[list[Any]], **facts: Any) -> Grid:
    below = itertools.islice(rows, found.line + 1, None)
    return Grid(found.names, below, lengths=found.lengths, header_line=found.line + 1, **facts)


@contextlib.contextmanager
def read_csv(source: Input) -> Iterator[Grid]:
    text = source.text()
    head = list(itertools.islice(text, _HEAD_LINES))
    if any("\0" in line for line in head):
        raise ValueError("it is not text, or needs --encoding, such as utf-16-le")
    csv.field_size_limit(2**31 - 1)  # under a wrong delimiter, whole lines are one cell
    delimiter, found = header.find_in_lines(head)
    csv.field_size_limit(MAX_CELL_LENGTH)
    rows = csv.reader(
        itertools.chain(head, text), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    yield _below_header(found, rows, delimiter=delimiter, encoding=text.encoding)


@contextlib.contextmanager
def read_workbook(source: Input) -> Iterator[Grid]:
    with python_calamine.CalamineWorkbook.from_filelike(source.file) as book:
        open_sheet = functools.partial(book.get_sheet_by_name, load_merged_cells=False)
        sheet = source.sheet or source.usual_sheet
        if source.sheet is None and sheet not in book.sheet_names:
            # A sheet of one row or one column is a note, unless there is nothing else.
            sizes = {s.name: min(s.height, s.width, 2) for s in map(open_sheet, book.sheet_names)}
            used = [name for name, size in sizes.items() if size == max(sizes.values())]
            if len(used) != 1:
                raise ValueError(f"choose one of its sheets, {show_all(used)}, with --sheet")
            [sheet] = used
        if sheet not in book.sheet_names:
            raise ValueError(f"it has no sheet {sheet!r}, but {show_all(book.sheet_names)}")
        rows = ([*map(_as_text, row)] for row in open_sheet(sheet).iter_rows())
        head: list[Any] = list(itertools.islice(rows, _HEAD_LINES))
        yield _below_header(header.find(head), itertools.chain(head, rows), sheet=sheet)


_ARFF_TYPE = re.compile(
    r"(?i)^(\s*@attribute\s+(?:'[^']*'|\"[^\"]*\"|\S+))\s+(date\b.*|integer)\s*$"
)


def _arff_line(line: str) -> str:
    """The library knows no dates, cuts the fractions off "integers", and wants a space after @."""
    if line.lstrip()[:1] != "@":
        return line.rstrip().removesuffix(",")  # MOA ends each row with a comma
    line = _ARFF_TYPE.sub(lambda m: f"{m[1]} {'string' if m[2][0] in 'dD' else 'real'}", line)
    return " ".join(line.split(None, 1))


def _arff_rows(data: Iterable[list[Any]]) -> Iterator[list[Any]]:
    done = 0
    try:
        for row in data:
            yield [*map(_as_text, row)]
            done += 1
    except arff.ArffException as error:
        # The library counts lines only in the header, and leaves the number out of this text.
        cause = re.sub(r",? (at|in) line %d\.?", "", error.message)
        raise ValueError(f"row {done + 1:,}: {cause}") from None


@contextlib.contextmanager
def read_arff(source: Input) -> Iterator[Grid]:
    text = source.text()
    content = arff.load(map(_arff_line, text), return_type=arff.DENSE_GEN)
    names, kinds = zip(*content["attributes"], strict=True)
    declared = {place: NOMINAL for place, kind in enumerate(kinds) if isinstance(kind, list)}
    yield Grid(list(names), _arff_rows(content["data"]), declared=declared, encoding=text.encoding)


@contextlib.contextmanager
def read_json(source: Input) -> Iterator[Grid]:
    decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode
    with tempfile.TemporaryDirectory() as folder, database() as connection:
        text, copy = source.text(), Path(folder, "rows")
        with open(copy, "w", encoding="utf-8") as file:
            shutil.copyfileobj(text, file)

        def records() -> Iterator[dict[str, Any]]:
            pattern = quoted(glob.escape(str(copy)))
            connection.execute(f"SELECT json FROM read_json_objects({pattern}, format = 'auto')")
            found = itertools.chain.from_iterable(iter(lambda: connection.fetchmany(1024), []))
            for number, (content,) in enumerate(found, 1):
                try:
                    record = decode(content or "null")
                except (ValueError, RecursionError) as error:
                    raise ValueError(f"row {number:,} is not JSON: {error}") from None
                if not isinstance(record, dict):
                    raise ValueError(f"row {number:,} is not an object of names and values")
                yield record

        counts: collections.Counter[str] = collections.Counter()
        n_rows = 0
        for record in records():
            n_rows += 1
            counts.update(record.keys())
        if n_rows == 1 and record and all(isinstance(v, dict | list) for v in record.values()):
            raise ValueError(
                "it is one object of columns, and must have an object for each row: in pandas, use"
                ' to_json(orient="records")'
            )
        optional = frozenset(place for place, n in enumerate(counts.values()) if n < n_rows)
        rows = ([_as_text(record.get(name)) for name in counts] for record in records())
        yield Grid(list(counts), rows, optional=optional, encoding=text.encoding)


def _column_as_text(column: Any) -> Any:
    kind = column.type
    if pa.types.is_nested(kind) or pa.types.is_duration(kind) or hasattr(kind, "storage_type"):
        return pa.array(map(_as_text, column.to_pylist()), pa.string())
    if "binary" in str(kind):
        return pa.array(
            (cell and cell.decode(errors="backslashreplace") for cell in column.to_pylist()),
            pa.string(),
        )
    return column.cast(pa.string())


@contextlib.contextmanager
def read_parquet(source: Input) -> Iterator[Grid]:
    from pyarrow import parquet  # it takes a while to import

    file = parquet.ParquetFile(source.file, page_checksum_verification=True, pre_buffer=False)
    fields = list(file.schema_arrow)
    # pandas keeps its index in the last columns, or as a note where it merely counts.
    index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    counts = [part for part in index if isinstance(part, dict) and part["name"] is not None]

    def blocks() -> Iterator[list[Any]]:
        done = 0
        for batch in file.iter_batches(min(max(_PARQUET_CELLS // len(fields), 64), 8192)):
            ranges = (range(count["start"], count["stop"], count["step"]) for count in counts)
            counted = (pa.array(own[done : done + batch.num_rows]) for own in ranges)
            yield [*map(_column_as_text, [*batch.columns, *counted])]
            done += batch.num_rows

    grid = Grid(
        [field.name for field in fields] + [str(c["name"]) for c in counts], blocks=blocks()
    )
    grid.index = dict.fromkeys(range(len(fields), len(grid.names)), False)
    for place, field in enumerate(fields):
        if "string" in str(field.type) and not pa.types.is_nested(field.type):
            grid.declared[place] = TEXT
        if field.name in index:
            grid.index[place] = pa.types.is_timestamp(field.type) or pa.types.is_date(field.type)
    yield grid


READERS: dict[str, Callable[[Input], Any]] = {
    "csv": read_csv,
    "arff": read_arff,
    **dict.fromkeys(("jsonl", "ndjson", "json"), read_json),
    **dict.fromkeys(("parquet", "pq"), read_parquet),
    **dict.fromkeys(("xlsx", "xlsm", "xls", "ods"), read_workbook),
}
# What the libraries raise on a damaged file, beside ValueError and OSError.
LIBRARY_ERRORS = (csv.Error, arff.ArffException, python_calamine.CalamineError, pa.ArrowException)
