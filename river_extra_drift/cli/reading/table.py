"""A file as chunks of rows."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..._core.batch import UTC_TIMES, read_times
from . import cells, dates
from .layout import Layout
from .roles import Options, Saved
from .scratch import Spool, database, sorted_by
from .source import Block, Source


class Chunk(NamedTuple):
    numbers: np.ndarray  # the rows' numbers in the file
    columns: dict[Any, np.ndarray]  # the target, the time, the key and the features
    ids: np.ndarray | None
    as_written: dict[Any, list[Any]]  # the id, time and key, in a file to predict


class Table:
    """Reads and checks the whole file first, so that no result comes from a file that is misread.

    A file to learn from loses its blank rows, and is put in the order of its times. A file to
    predict has no target, and stays as it is.
    """

    def __init__(self, path: Path, options: Options, saved: Saved, has_target: bool = True):
        source = Source(
            path,
            options.format,
            saved.names,
            encoding=options.encoding,
            usual_encoding=saved.reading.encoding,
            sheet=options.sheet,
            usual_sheet=saved.reading.sheet,
        )
        if not (source.n_rows or saved.exists):
            raise ValueError(f"{source.name} has no rows below its header")
        self.layout = layout = Layout(source, options, saved, has_target)
        self.roles = roles = layout.roles
        self._grid, self._known = source.grid, saved.features
        self.n_rows, self.n_labelled = source.n_rows, sum(layout.label_counts.values())
        names = () if has_target else (roles.id, roles.time, roles.key)
        self.copied = [name for name in names if name is not None]  # into the predictions
        self._parsed = list(layout.decimals) + ([roles.time] if layout.dates else [])
        self.last_time = None if roles.time is None else -np.inf
        self._is_in_order = True
        self._rows = Spool(self._convert(source))
        if has_target and not self._is_in_order:
            self._rows = sorted_by(self._rows, ["moment", "number"], source.block_rows)
        self.n_filled = self._rows.n_rows

    def _convert(self, source: Source) -> Iterator[Any]:
        """The rows as DuckDB can sort them: however many its numbers, they are one value."""
        roles, moments = self.roles, np.array([-np.inf])
        texts = [roles.places[name] for name in [*self.layout.converters, *self.copied]]
        with database() as connection:
            for block in source.blocks():
                matrix = np.zeros((len(block.numbers), max(len(self._parsed), 1)))
                for place, name in enumerate(self._parsed):
                    matrix[:, place] = parsed = self._parse(connection, block, name)
                    if name == roles.time:
                        moments = self._place_in_time(read_times(parsed)[0], moments[-1])
                row_type, content = pa.binary(matrix[0].nbytes), [None, pa.py_buffer(matrix)]
                arrays = {
                    "number": block.numbers,
                    "moment": block.numbers if roles.time is None else moments,
                    "floats": pa.Array.from_buffers(row_type, len(matrix), content),
                }
                batch = pa.record_batch(arrays | {f"text{p}": block.columns[p] for p in texts})
                if roles.target is not None and block.is_blank.any():
                    batch = batch.filter(~block.is_blank)
                if batch.num_rows:
                    yield batch

    def _parse(self, connection: Any, block: Block, name: Any) -> np.ndarray:
        """A column of numbers, or of dates in microseconds, with NaN for its gaps."""
        layout, column = self.layout, block.columns[self.roles.places[name]]
        if layout.dates and name == self.roles.time:
            values = cells.as_values(column, layout.gap_marks)
            [ticks] = dates.to_ticks(connection, values, [layout.dates.spelling])
            return np.where(ticks == dates.NO_TIME, np.nan, ticks)
        decimal = layout.decimals[name]
        if (numbers := cells.plain_numbers(column, decimal)) is None:
            numbers, _ = cells.to_numbers(cells.as_values(column, layout.gap_marks), decimal)
        for mark in layout.na:  # -999 may also be written -999.0
            numbers = np.where(numbers == cells.to_number(mark, decimal), np.nan, numbers)
        return numbers

    def _place_in_time(self, times: np.ndarray, before: float) -> np.ndarray:
        """The times by which rows are sorted. A row with none stays behind the row above it."""
        moments = np.r_[before, times]
        moments = moments[np.maximum.accumulate(np.arange(len(moments)) * ~np.isnan(moments))]
        self._is_in_order &= bool((moments[1:] >= moments[:-1]).all())
        self.last_time = float(moments.max(initial=self.last_time))
        return moments[1:]

    def chunks(self) -> Iterator[Chunk]:
        roles, layout = self.roles, self.layout
        for batch in self._rows:
            width = max(len(self._parsed), 1)
            matrix = np.frombuffer(batch["floats"].buffers()[-1], count=batch.num_rows * width)
            found = dict(zip(self._parsed, matrix.reshape(-1, width).T, strict=False))
            if layout.dates:
                ticks = np.nan_to_num(found[roles.time], nan=dates.NO_TIME).astype(np.int64)
                found[roles.time] = ticks.view(UTC_TIMES if layout.dates.has_zone else "M8[us]")
            for name, convert in layout.converters.items():
                found[name] = cells.convert_distinct(batch[f"text{roles.places[name]}"], convert)
            written = {n: batch[f"text{roles.places[n]}"].to_pylist() for n in self.copied}
            yield Chunk(batch["number"].to_numpy(), found, found.pop(roles.id, None), written)

    def describe(self) -> dict[str, Any]:
        roles, layout, grid = self.roles, self.layout, self._grid
        kind = f"dates, {layout.dates.spelling}" if layout.dates else "numbers"
        used = {*roles.roles, *layout.numbers, *layout.categories}
        return {
            "header": f"line {grid.header_line}" if grid.header_line > 1 else None,
            "rows": self.n_filled,
            "labelled": self.n_labelled if roles.target is not None else None,
            "target": roles.target,
            "time": "the row number" if roles.time is None else f"{roles.time} ({kind})",
            "key": roles.key,
            "numbers": layout.numbers,
            "categories": layout.categories,
            "id": roles.id,
            "ignored": [name for name in roles.places if name not in used],
            "absent": [name for name in self._known if name not in roles.places],
            "blank rows": self.n_rows - self.n_filled or None,
            "order": None if self._is_in_order or roles.target is None else "sorted by time",
            "sheet": grid.sheet,
            "encoding": grid.encoding,
        }
