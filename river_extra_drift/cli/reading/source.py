"""A file's cells as text, read once and strictly, so that no row goes missing."""

import contextlib
import csv
import gzip
import itertools
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...limits import MAX_COLUMNS
from . import cells, header
from .formats import LIBRARY_ERRORS, READERS, Grid, Input
from .scratch import Spool

_BLOCK_CELLS = 2**19
_ROWS_AT_ONCE = 256  # more lists at once keep Python's garbage collector busy


class Block(NamedTuple):
    numbers: np.ndarray  # rows count from 1, below the header; an empty line is no row
    is_blank: np.ndarray
    columns: list[Any]  # Arrow arrays of text, all null in a blank row


class Source:
    """Holds a copy of the cells, so the file may be a pipe, or change while it is used."""

    def __init__(self, path: Path, form: str | None, usual_names: list[str], **hints: Any):
        self.name = "standard input" if str(path) == "-" else str(path)
        suffixes = (f".{form}" if form else path.name).lower().split(".")[1:]
        is_zipped = suffixes[-1:] == ["gz"]
        suffix = ["", "", *suffixes][-2 if is_zipped else -1]
        if suffix == "zip" or (form and suffix not in READERS):
            raise ValueError(f"{self.name} must be one of {', '.join(READERS)}, or its .gz")
        try:
            read = READERS.get(suffix, READERS["csv"])
            with _opened(path, is_zipped) as file, read(Input(file, **hints)) as self.grid:
                self.grid.names = self.grid.names or usual_names  # JSON with no rows has none
                self._spool = Spool(self._batches(self.grid))
        except UnicodeError as error:
            raise ValueError(f"{self.name} needs another --encoding: {error}") from None
        except (*LIBRARY_ERRORS, ValueError, OSError, EOFError, zlib.error) as error:
            raise ValueError(f"{self.name} cannot be read: {error}") from None
        self.n_rows = self._spool.n_rows
        self.is_empty = all(block.is_blank.all() for block in self.blocks())

    def _batches(self, grid: Grid) -> Iterator[Any]:
        if not 0 < len(grid.names) <= MAX_COLUMNS:
            raise ValueError(f"it must have from 1 to {MAX_COLUMNS:,} columns")
        self.block_rows = min(max(_BLOCK_CELLS // len(grid.names), 64), 8192)
        names = [str(place) for place in range(len(grid.names) + 1)]
        done = 0
        for columns in grid.blocks or _by_column(grid, self.block_rows):
            if grid.delimiter or grid.sheet:
                _refuse_repeated_header(grid.names, columns, done)
            done += len(columns[0])
            is_blank = _find_blank_rows(columns)
            if is_blank.true_count:
                columns = [pc.if_else(is_blank, cells.NULL, column) for column in columns]
            yield pa.record_batch([is_blank, *columns], names=names)

    def blocks(self) -> Iterator[Block]:
        done = 0
        for batch in self._spool:
            is_blank, *columns = batch.columns
            numbers = np.arange(done + 1, done + 1 + batch.num_rows)
            yield Block(numbers, is_blank.to_numpy(zero_copy_only=False), columns)
            done += batch.num_rows


@contextlib.contextmanager
def _opened(path: Path, is_zipped: bool) -> Iterator[IO[bytes]]:
    """The file's bytes, in a file that can be read twice."""
    with contextlib.ExitStack() as stack:
        file: Any = sys.stdin.buffer if str(path) == "-" else stack.enter_context(open(path, "rb"))
        if is_zipped or str(path) == "-" or not file.seekable():
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(gzip.open(file) if is_zipped else file, copy)  # noqa: SIM115
            file = copy
        if not file.seek(0, 2):
            raise ValueError("it is empty")
        file.seek(0)
        yield file


def _by_column(grid: Grid, block_rows: int) -> Iterator[list[Any]]:
    pieces = (pa.array(rows, pa.list_(pa.string())).flatten() for rows in _checked_rows(grid))
    width = len(grid.names)
    while block := list(itertools.islice(pieces, max(block_rows // _rows_at_once(grid), 1))):
        by_row = pa.concat_arrays(block)
        n_rows = len(by_row) // width
        by_column = by_row.take(np.arange(len(by_row)).reshape(n_rows, width).T.ravel())
        if n_rows:
            yield [by_column.slice(place * n_rows, n_rows) for place in range(width)]


def _rows_at_once(grid: Grid) -> int:
    return min(max(_BLOCK_CELLS // len(grid.names), 64), _ROWS_AT_ONCE)


def _checked_rows(grid: Grid) -> Iterator[list[list[Any]]]:
    """A few rows at a time, each with as many cells as there are names."""
    unread, width, done = iter(grid.rows), len(grid.names), 0
    while True:
        rows: list[list[Any]] = []
        try:
            rows.extend(itertools.islice(unread, _rows_at_once(grid)))
        except csv.Error as error:
            number = done + len(_fitted(grid, rows, done)) + 1
            raise ValueError(f"row {number:,} has a stray or unclosed quote ({error})") from None
        if not rows:
            return
        rows = rows if set(map(len, rows)) == {width} else _fitted(grid, rows, done)
        done += len(rows)
        yield rows


def _fitted(grid: Grid, rows: list[list[str]], done: int) -> list[list[str]]:
    fitted: list[list[str]] = []
    width = len(grid.names)
    for row in rows:
        is_blank = not any(map(str.strip, row))
        if is_blank and len(row) <= 1 < width:
            continue
        fits = len(row) == width or (len(row) in grid.lengths and not "".join(row[width:]).strip())
        if not (fits or is_blank):
            raise ValueError(
                f"row {done + len(fitted) + 1:,} has {len(row)} fields, and the header {width}:"
                " look for a stray separator, quote or footer"
            )
        fitted.append(row[:width] + [""] * (width - len(row)))
    return fitted


def _refuse_repeated_header(names: list[str], columns: list[Any], done: int) -> None:
    is_header = pa.scalar(True)
    for name, column in zip(names, columns, strict=True):
        texts = pc.utf8_trim(column, header.AROUND_NAMES)
        is_header = pc.and_(is_header, pc.equal(texts, name.strip(header.AROUND_NAMES)))
        if not is_header.true_count:
            return
    raise ValueError(
        f"row {done + is_header.index(True).as_py() + 1:,} repeats the header, as in files that"
        " were joined: remove it, or if the first line is no header, add one"
    )


def _find_blank_rows(columns: list[Any]) -> Any:
    """The rows that hold nothing but blanks and dashes."""
    is_blank = pa.scalar(True)
    for column in columns:
        is_blank = pc.and_(is_blank, pc.is_in(cells.trimmed(column), pa.array(["", "-", None])))
        if not is_blank.true_count:
            break
    return is_blank
