"""Work that need not fit in memory: rows kept in a temporary file, and DuckDB."""

import contextlib
import itertools
import re
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

import duckdb
import pyarrow as pa

_SORT_BYTES = 2**27
_DUCKDB_ROWS = 2048  # it moves this many rows at a time, however wide they are


class Spool:
    """Arrow batches in a temporary file, to be read as often as needed, one pass at a time."""

    def __init__(self, batches: Iterable[Any]):
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self.n_rows, self.n_bytes, self.schema = 0, 0, None
        batches = iter(batches)
        if (first := next(batches, None)) is not None:
            self.schema = first.schema
            with pa.ipc.new_stream(self._file, self.schema) as writer:
                for batch in itertools.chain([first], batches):
                    writer.write_batch(batch)
                    self.n_rows += batch.num_rows
            self.n_bytes = self._file.tell()

    def __iter__(self) -> Iterator[Any]:
        if self.n_rows:
            self._file.seek(0)
            yield from pa.ipc.open_stream(self._file)


@contextlib.contextmanager
def database(**settings: Any) -> Iterator[Any]:
    # With more threads, DuckDB 2.0 can put a last JSON line that has no line end first.
    usual: Any = {"threads": 1, "autoinstall_known_extensions": False, "temp_directory": ""}
    with duckdb.connect(config=usual | settings) as connection:
        connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        connection.execute("SET enable_external_file_cache = false")
        try:
            yield connection
        except duckdb.InterruptException:
            raise KeyboardInterrupt from None
        except duckdb.Error as error:
            # Its first line is like: Invalid Input Error: Malformed JSON in file "a copy", at ...
            cause = re.sub(r'^[\w ]+ Error: | in file "[^"]*"', "", str(error).partition("\n")[0])
            raise ValueError(cause) from None


def quoted(text: Any) -> str:
    """An SQL string literal."""
    return "'" + str(text).replace("'", "''") + "'"


def sorted_by(rows: Spool, columns: list[str], batch_rows: int) -> Spool:
    """The rows in the order of these columns. What does not fit in memory goes to disk."""
    memory = max(_SORT_BYTES, 16 * _DUCKDB_ROWS * rows.n_bytes // rows.n_rows)
    with (
        tempfile.TemporaryDirectory() as folder,
        database(temp_directory=folder, memory_limit=f"{memory}B") as connection,
    ):
        stream = pa.RecordBatchReader.from_batches(rows.schema, iter(rows))
        ordered = connection.from_arrow(stream).order(", ".join(columns))
        return Spool(ordered.to_arrow_reader(batch_rows))
