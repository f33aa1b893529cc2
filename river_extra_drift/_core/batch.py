"""Many rows at once: data frames and arrays in, and predictions out in the same kind."""

import contextlib
import dataclasses
import datetime as dt
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .._kernels.entries import UNDECIDED
from ..limits import LARGEST_VALUE, MAX_WEIGHT
from .times import AWARE, NAIVE, NUMBER, check_same_kind, read_time
from .values import check_hashable, check_weight, in_sorted_order, is_missing

# NumPy's dates have no time zone, so the type's metadata marks instants in UTC.
UTC_TIMES = np.dtype("datetime64[us]", metadata={"utc": True})


def as_objects(values: Iterable[Any]) -> np.ndarray:
    return np.fromiter(values, dtype=object)


def _is_frame(data: Any) -> bool:
    return hasattr(data, "columns") or hasattr(data, "column_names")


def _unmasked(array: np.ndarray) -> np.ndarray:
    """A plain array, with a missing value wherever a masked array has its mask."""
    if not np.ma.is_masked(array):
        return np.asarray(array)
    gap = {"f": np.nan, "M": "NaT", "m": "NaT"}.get(array.dtype.kind)
    if gap is not None:
        return np.ma.filled(array, array.dtype.type(gap))
    return np.where(np.ma.getmaskarray(array), np.array(None), np.asarray(array, object))


def read_column(values: Any) -> np.ndarray:
    """A series, array or list as an array of numbers, of datetime64, or of Python objects."""
    if isinstance(values, np.ndarray):
        values = _unmasked(values)
        if values.ndim != 1:
            raise ValueError(f"expected one value a row, not an array of shape {values.shape}")
        return values if values.dtype.kind in "fiuMmO" else as_objects(values.tolist())
    if isinstance(values, (list, tuple, range)):
        return as_objects(values)
    from river.utils import dataframe

    try:
        series = dataframe.into_series(values)
    except TypeError:  # such as a pandas index or array
        return as_objects(values)
    return _read_series(series)


def _read_series(series: Any) -> np.ndarray:
    dtype = series.dtype
    # Integers with gaps would come back as floats, and labels must keep their type.
    is_plain = dtype.is_float() or (dtype.is_integer() and not series.null_count())
    if is_plain or (dtype.is_temporal() and getattr(dtype, "time_zone", "") is None):
        return series.to_numpy()
    if getattr(dtype, "time_zone", None):
        naive = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy()
        return naive.astype("datetime64[us]").view(UTC_TIMES)
    return as_objects(series.to_list())


def factorise(values: np.ndarray, role: str) -> tuple[list[Any], np.ndarray]:
    """The distinct values, and each row's position among them, or -1 for a missing value."""
    if values.dtype.kind == "i" and len(values) and 0 <= values.min() <= values.max() < 1024:
        is_used = np.bincount(values) > 0  # the usual labels need no sorting
        return np.flatnonzero(is_used).tolist(), (np.cumsum(is_used) - 1)[values]
    if values.dtype.kind in "fiu":
        uniques = np.unique(values)
        distinct, codes = uniques.tolist(), np.searchsorted(uniques, values)
    else:
        items = to_list(values)
        try:
            positions = {value: i for i, value in enumerate(dict.fromkeys(items))}
        except TypeError:
            for value in items:
                check_hashable(value, role)
            raise
        distinct = list(positions)
        codes = np.fromiter(map(positions.__getitem__, items), np.int64, len(items))
    present = np.array([not is_missing(value) for value in distinct], dtype=bool)
    if present.all():
        return distinct, codes
    kept = [value for value, is_kept in zip(distinct, present, strict=True) if is_kept]
    return kept, np.where(present, np.cumsum(present) - 1, -1)[codes]


def read_times(values: np.ndarray) -> tuple[np.ndarray, str | None]:
    """Times as floats, with NaN for the missing ones, and their kind."""
    if values.dtype.kind == "M":
        ticks = values.astype("datetime64[us]").astype(np.int64)
        times, kind = (
            np.where(np.isnat(values), np.nan, ticks),
            AWARE if values.dtype.metadata else NAIVE,
        )
    elif values.dtype.kind in "fiu":
        times, kind = np.where(abs(values.astype(float)) < LARGEST_VALUE, values, np.nan), NUMBER
    else:
        pairs = [read_time(value) for value in values]
        kinds = list(dict.fromkeys(kind for _, kind in pairs if kind)) or [NUMBER]
        check_same_kind(kinds[0], kinds[-1])
        times, kind = np.array([value for value, _ in pairs], dtype=float), kinds[0]
    return np.ascontiguousarray(times, float), None if np.isnan(times).all() else kind


@dataclasses.dataclass
class Batch:
    """Rows by column, with whatever labels, times and weights came with them."""

    columns: dict[Any, np.ndarray]
    n_rows: int
    matrix: np.ndarray | None = None  # the columns side by side, where the input was so already
    labels: Sequence[Any] = ()
    label_codes: np.ndarray = dataclasses.field(default_factory=lambda: np.empty(0, np.int64))
    times: np.ndarray | None = None
    weights: np.ndarray | None = None
    frame: Any = None  # the data frame that results should resemble
    desk: Any = None  # the `Desk` of a `Live` model whose table this is

    @classmethod
    def read(cls, X: Any, y: Any = None, t: Any = None, w: Any = None) -> "Batch":
        batch = cls._from_frame(X) if _is_frame(X) else cls._from_array(X)
        if y is not None:
            batch.label(y)
        if t is not None:
            batch.times = batch.read_beside("t", t if np.ndim(t) else [t] * batch.n_rows)
        if w is not None:
            batch.weights = _read_weights(
                batch.read_beside("w", w if np.ndim(w) else [w] * batch.n_rows)
            )
        return batch

    @classmethod
    def _from_array(cls, X: Any) -> "Batch":
        if not isinstance(X, np.ndarray) or X.ndim != 2:
            raise TypeError("X must be a data frame or a two-dimensional NumPy array")
        if X.dtype.kind in "fiu":
            X = _unmasked(X.astype(np.float64, copy=False))
            return cls(dict(enumerate(X.T)), len(X), X)
        return cls(dict(enumerate(map(read_column, X.T))), len(X))

    @classmethod
    def _from_frame(cls, X: Any) -> "Batch":
        from river.utils import dataframe

        frame = dataframe.into_frame(X)
        if frame.columns and all(dtype.is_float() for dtype in set(frame.schema.values())):
            # River's `to_numpy` would copy a plain pandas frame and search it for NA.
            matrix = np.asarray(X)
            matrix = matrix if matrix.dtype == np.float64 else dataframe.to_numpy(frame)
            columns = dict(zip(frame.columns, matrix.T, strict=True))
            return cls(columns, len(frame), matrix, frame=frame)
        columns = {name: _read_series(frame.get_column(name)) for name in frame.columns}
        return cls(columns, len(frame), frame=frame)

    def label(self, y: Any) -> None:
        self.labels, self.label_codes = factorise(self.read_beside("y", y), "a label")

    def read_beside(self, name: str, values: Any) -> np.ndarray:
        column = read_column(values)
        if len(column) != self.n_rows:
            raise ValueError(f"X has {self.n_rows} rows but {name} has {len(column)}")
        return column

    def take(self, rows: np.ndarray, without: Any = None) -> "Batch":
        """The chosen rows, less the column named `without`."""
        return Batch(
            {
                name: column[rows]
                for name, column in self.columns.items()
                if without is None or name != without
            },
            len(rows),
            labels=self.labels,
            label_codes=self.label_codes[rows] if len(self.label_codes) else self.label_codes,
            times=None if self.times is None else self.times[rows],
            weights=None if self.weights is None else self.weights[rows],
            desk=self.desk and self.desk.take(rows),
        )

    def row_times(self, time: Any) -> tuple[np.ndarray, str | None]:
        """Each row's time: its `t`, or else its value in the column named `time`, or NaN."""
        sources = self.times, None if time is None else self.columns.get(time)
        present = [source for source in sources if source is not None]
        if not present:
            return np.full(self.n_rows, np.nan), None
        given, *others = present
        times, kind = read_times(given)
        if others and (gaps := np.isnan(times)).any():
            times[gaps], other_kind = read_times(others[0][gaps])
            check_same_kind(kind, other_kind)
            kind = kind or other_kind
        return times, kind

    def dicts(self) -> list[dict[Any, Any]]:
        """The rows as River's row methods take them, without their missing values."""
        values = [to_list(column) for column in self.columns.values()]
        rows = zip(*values, strict=True) if values else [()] * self.n_rows
        return [
            {name: v for name, v in zip(self.columns, row, strict=True) if not is_missing(v)}
            for row in rows
        ]


def to_list(column: np.ndarray) -> list[Any]:
    """Python values. NumPy would give plain integers for times in nanoseconds."""
    kind = column.dtype.kind
    if column.dtype.metadata:
        return [time and time.replace(tzinfo=dt.UTC) for time in column.tolist()]
    return (column.astype(f"{kind}8[us]") if kind in "Mm" else column).tolist()


def _read_weights(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind in "fiu" and ((values >= 0) & (values <= MAX_WEIGHT)).all():
        return values.astype(np.float64)
    return np.array([check_weight(w) for w in values.tolist()], dtype=np.float64)


@dataclasses.dataclass
class Predictions:
    """One row of probabilities for each row of a batch: all zeros where there is no prediction."""

    classes: list[Any]
    probabilities: np.ndarray
    # For a model whose winner need not be the likeliest: each row's by position, or UNDECIDED.
    decisions: np.ndarray | None = None

    @classmethod
    def merge(cls, n_rows: int, parts: Sequence[tuple[Any, "Predictions"]]) -> "Predictions":
        """Put together the predictions for several sets of rows."""
        classes = in_sorted_order(dict.fromkeys(k for _, part in parts for k in part.classes))
        positions = {label: i for i, label in enumerate(classes)}
        merged = np.zeros((n_rows, len(classes)))
        is_decided = any(part.decisions is not None for _, part in parts)
        decisions = np.full(n_rows, UNDECIDED) if is_decided else None
        for rows, part in parts:
            places = [positions[k] for k in part.classes]
            merged[np.ix_(rows, places)] = part.probabilities
            if decisions is not None:
                decisions[rows] = np.array([*places, UNDECIDED])[part.winners()]
        return cls(classes, merged, decisions)

    def winners(self) -> np.ndarray:
        """Each row's predicted class by position, or -1."""
        if self.decisions is not None:
            return self.decisions
        if not self.classes:
            return np.full(len(self.probabilities), -1)
        best = self.probabilities.argmax(axis=1)
        return np.where(self.probabilities[np.arange(len(best)), best] > 0, best, -1)

    def labels(self) -> np.ndarray:
        winners = self.winners()
        kinds = set(map(type, self.classes))
        if len(kinds) == 1 and kinds <= {bool, int, float} and (winners >= 0).all():
            with contextlib.suppress(OverflowError):
                return np.array(self.classes, kinds.pop())[winners]
        return as_objects([*self.classes, None])[winners]

    def labels_like(self, batch: Batch) -> Any:
        labels = self.labels()
        if batch.frame is None:
            return labels
        from river.utils import dataframe

        # From a list, pandas would turn integers beside None into floats.
        is_ready = labels.dtype != object or batch.frame.implementation.is_pandas_like()
        values = labels if is_ready else labels.tolist()
        return dataframe.to_native_series(values, name=None, like=batch.frame)

    def probabilities_like(self, batch: Batch) -> Any:
        if batch.frame is None:
            return self.probabilities
        from river.utils import dataframe

        if not self.classes and not batch.frame.implementation.is_pandas_like():
            return batch.frame.select().to_native()
        return dataframe.to_native_frame(self.probabilities, like=batch.frame, columns=self.classes)
