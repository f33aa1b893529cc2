"""A file as a query over text cells: where its table starts, and what its columns are called."""

import collections
import csv
import glob
import gzip
import itertools
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb

from ...limits import MAX_FEATURES

DELIMITERS = "\t;|,"  # the comma last, as a file with any other may have decimal commas
HEAD_LINES = 200


def quoted(text: Any) -> str:
    """An SQL string literal."""
    return "'" + str(text).replace("'", "''") + "'"


def clean_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())


class Source:
    """The cells are the text columns c0, c1, ... of `query`, beside each row's `number`.

    `misfit` marks a row whose fields are more or fewer than the header's.
    """

    def __init__(self, path: Path):
        self.path = path
        self.delimiter: str | None = None
        self.header_line = 1
        # With more threads, DuckDB 2.0 can put a last JSON line that has no line end first.
        settings: Any = {"threads": 1, "autoinstall_known_extensions": False, "temp_directory": ""}
        self._connection = duckdb.connect(config=settings)
        self._connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        self._connection.execute("SET enable_external_file_cache = false")
        if not path.stat().st_size:
            raise ValueError(f"{path} is empty")
        suffixes = [suffix.lower() for suffix in path.suffixes]
        self._is_zipped = suffixes[-1:] == [".gz"]
        suffix = (["", "", *suffixes])[-2 if self._is_zipped else -1]
        if suffix in (".xls", ".xlsx", ".ods", ".zip"):
            raise ValueError(f"{path} is not CSV, JSON Lines or Parquet: export it as one of them")
        # DuckDB takes a path as a pattern.
        self._file = quoted(glob.escape(str(path.resolve())))
        self._compression = f"compression = '{'gzip' if self._is_zipped else 'none'}'"
        readers = {".parquet": self._parquet, ".pq": self._parquet}
        readers |= dict.fromkeys((".jsonl", ".ndjson", ".json"), self._json)
        names, cells = readers.get(suffix, self._csv)()
        self.names = [clean_name(name) for name in names]
        self.query = f"SELECT row_number() OVER () AS number, * FROM ({cells})"

    def stream(self, query: str, n_rows: int = 2048) -> Iterator[list[tuple[Any, ...]]]:
        try:
            self._connection.execute(query)
            while rows := self._connection.fetchmany(n_rows):
                yield rows
        except duckdb.Error as error:
            if isinstance(error, duckdb.InterruptException):
                raise KeyboardInterrupt from None
            lines = [line for line in str(error).splitlines() if not line.startswith("Original")]
            cause = " ".join(itertools.takewhile(bool, lines[:2]))
            raise ValueError(f"{self.path} cannot be read: {cause}") from None

    def ask(self, query: str) -> list[tuple[Any, ...]]:
        return [row for rows in self.stream(query) for row in rows]

    def _select(self, names: list[str], reader: str) -> tuple[list[str], str]:
        if not 0 < len(names) <= MAX_FEATURES:
            raise ValueError(f"{self.path} must have from 1 to {MAX_FEATURES:,} columns")
        cells = ", ".join(f"#{i + 1}::VARCHAR AS c{i}" for i in range(len(names)))
        return names, f"SELECT {cells}, false AS misfit FROM {reader}"

    def _parquet(self) -> tuple[list[str], str]:
        reader = f"read_parquet({self._file}, hive_partitioning = false)"
        names = [name for name, *_ in self.ask(f"DESCRIBE FROM {reader}")]
        # pandas stores an index of its own under such a name.
        return self._select(["" if n.startswith("__index_level_") else n for n in names], reader)

    def _json(self) -> tuple[list[str], str]:
        options = f"{self._file}, {self._compression}, hive_partitioning = false"
        keys = self.ask(
            f"""SELECT key FROM (
                SELECT number, unnest(keys) AS key, generate_subscripts(keys, 1) AS place FROM (
                    SELECT row_number() OVER () AS number, json_keys(json) AS keys
                    FROM read_json_objects({options}, format = 'auto')))
            GROUP BY key ORDER BY min([number, place]) LIMIT {MAX_FEATURES + 1}"""
        )
        columns = ", ".join(f"{quoted(key)}: 'VARCHAR'" for (key,) in keys)
        reader = f"read_json({options}, format = 'auto', columns = {{{columns}}})"
        return self._select([key for (key,) in keys], reader)

    def _csv(self) -> tuple[list[str], str]:
        self.delimiter, self.header_line, names = self._find_header()
        self._select(names, "")
        # One column more than the header shows a surplus field, and NULL only a lacking one.
        width = len(names)
        columns = ", ".join(f"c{i}: 'VARCHAR'" for i in range(width + 1))
        reader = f"""read_csv({self._file}, {self._compression}, columns = {{{columns}}},
            delim = {quoted(self.delimiter)}, quote = '"', escape = '"', skip = {self.header_line},
            header = false, auto_detect = false, hive_partitioning = false, nullstr = chr(1),
            null_padding = true, strict_mode = false, buffer_size = {2**22}"""
        try:
            self.ask(f"SELECT count(*) FROM {reader})")
        except ValueError:
            # Only the serial scanner takes a line break in a cell, but it keeps all that it reads.
            reader += ", parallel = false"
        last = max(i for i, name in enumerate(names) if name.strip())
        misfit = f"c{last} IS NULL OR trim(coalesce(c{width}, '')) <> ''"
        return names, f"SELECT *, {misfit} AS misfit FROM {reader})"

    def _find_header(self) -> tuple[str, int, list[str]]:
        """The delimiter, the header's line number, and the names.

        DuckDB's own guess takes a file with one odd line for a single column.
        """
        try:
            opener: Any = gzip.open if self._is_zipped else open
            with opener(self.path, "rt", encoding="utf-8-sig") as file:
                head = list(itertools.islice(iter(lambda: file.readline(2**21), ""), HEAD_LINES))
            tables = {
                d: list(csv.reader(head, delimiter=d, skipinitialspace=True)) for d in DELIMITERS
            }
        except UnicodeDecodeError:
            raise ValueError(f"{self.path} is not UTF-8 text: save it as CSV UTF-8") from None
        except (csv.Error, EOFError, gzip.BadGzipFile) as error:
            raise ValueError(f"{self.path} cannot be read: {error}") from None
        found = {d: header for d, rows in tables.items() if (header := _header_of(rows))}
        if not found:
            raise ValueError(f"{self.path} has no header that names each of its columns")
        delimiter = min(found, key=lambda d: found[d][1])
        line = found[delimiter][0]
        return delimiter, line + 1, tables[delimiter][line]


def _header_of(rows: list[list[str]]) -> tuple[int, int] | None:
    """The first row that names all the usual columns, and how many rows then do not fit."""
    filled = [{i for i, cell in enumerate(row) if cell.strip()} for row in rows]
    lengths = collections.Counter(len(row) for row, own in zip(rows, filled, strict=True) if own)
    usual = max(lengths, key=lambda length: (lengths[length], length), default=0)
    used = set().union(*(own for row, own in zip(rows, filled, strict=True) if len(row) == usual))
    for line, (row, own) in enumerate(zip(rows, filled, strict=True)):
        # An index column may have no name.
        if usual > 1 and len(own) > 1 and own >= used - {0}:
            above = sum(map(bool, filled[:line]))
            below = zip(rows[line:], filled[line:], strict=True)
            misfits = sum(len(other) != usual for other, cells in below if cells)
            return None if _holds_values(row, is_first=not above) else (line, above + misfits)
    return None


def _holds_values(row: list[str], is_first: bool) -> bool:
    """Numbers may name columns only in a file's first row: whole ones, or a long spectrum's."""
    numbers = [cell for cell in row if re.fullmatch(r"\s*[+-]?\d*[.,]?\d+\s*", cell)]
    if not is_first or len(numbers) == len(row):
        return bool(numbers)
    return len(row) < 20 and not all(cell.strip().isdigit() for cell in numbers)
