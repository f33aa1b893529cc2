"""Card payments as a River dataset: raw columns, and labels whose delay depends on their class."""

import datetime as dt
import functools
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from river import datasets
from scipy import optimize, special

from .._core.arguments import check_choice, check_column, check_count, check_number, check_seed
from .._core.extras import require
from . import _payments as payments
from ._payments import Columns

_ROWS_PER_CHUNK = 4096
_MAX_WAIT_DAYS = 3650  # far beyond any real one, and far within the range of dates
# The base rate is set on one sample, which spans so many years that breaches average out.
_REFERENCE_ROWS, _REFERENCE_STEPS = 50_000, 10_000_000
_LOG_ODDS_BRACKET = (-800, 800)  # holds the log-odds of any float between 0 and 1


class Transactions(datasets.base.SyntheticDataset):
    """Card payments, `"ok"` or rarely `"fraud"`, with raw columns and labels that come late.

    There are 250 a day from 1 January 2024. Each has a log-normal `amount`, a `merchant` among
    thousands (a few are popular, and new ones keep opening), a `category`, a `channel`, a `region`,
    a `card_age` in days and a `distance` in km. Some categories and distances are None.

    Fraud is likelier with large amounts, online from abroad, on new cards, at night, at weekends,
    and at the 3% of merchants that are compromised, each for 45 days. A fraud is known when its
    chargeback comes, and a payment is `"ok"` once `wait` has passed without one. So the newest
    labels are all frauds. No row holds its label's time: ask `delay` or `to_frame` for it.

    No model can know of `"ok"` before the first `wait` is over, so leave those rows out of a score.

    Parameters
    ----------
    fraud_share
        The share of frauds in the long run. It swings as merchants are compromised.
    wait
        The days until a payment is confirmed as `"ok"`. Chargebacks take a third of it on average.
    n_samples
        The number of rows. None is endless.
    seed
        Seeds the rows, the merchants and the delays. Every pass gives the same rows.
    time
        The name of the column that holds a payment's `datetime`.
    id
        The name of the column that holds the row number. None leaves it out, for a model that
        would take it for a feature.

    Examples
    --------
    >>> from river import dummy, evaluate, metrics
    >>> from river_extra_drift import synth
    >>> stream = synth.Transactions(n_samples=2000, wait=2, seed=0)
    >>> x, y = next(iter(stream))
    >>> list(x)
    ['time', 'id', 'amount', 'merchant', 'category', 'channel', 'region', 'card_age', 'distance']
    >>> y, stream.delay(x, y), stream.probabilities(x)["fraud"] < 0.5
    ('ok', datetime.timedelta(days=2), True)
    >>> model, metric = dummy.PriorClassifier(), metrics.Accuracy()
    >>> _ = evaluate.progressive_val_score(stream, model, metric, moment="time", delay=stream.delay)

    A whole table, for `progressive_predictions(model, X, y, label_time="known")`:

    >>> X, y = stream.to_frame(label_time="known")
    >>> (X["known"] - X["time"]).dt.days.groupby(y).median().to_dict()
    {'fraud': 0.0, 'ok': 2.0}
    """

    def __init__(
        self,
        fraud_share: float = 0.03,
        wait: float = 30,
        n_samples: int | None = None,
        seed: int | None = None,
        time: Any = "time",
        id: Any = "id",
    ):
        check_number("fraud_share", fraud_share, 0, 0.5, above=True)
        check_number("wait", wait, 0, _MAX_WAIT_DAYS)
        if n_samples is not None:
            check_count("n_samples", n_samples, 0)
        check_seed(seed)
        if time is None:
            raise ValueError("time must name a column, as the risk and the delays depend on it")
        self.classes = ["fraud", "ok"]
        self.features = list(payments.FEATURES)
        _check_new_column("time", time, self.features)
        _check_new_column("id", id, [*self.features, time])
        super().__init__(
            datasets.base.BINARY_CLF, len(self.features), n_samples, n_outputs=1, n_classes=2
        )
        self.fraud_share = fraud_share
        self.wait = wait
        self.seed = seed
        self.time = time
        self.id = id
        self._key = int(np.random.SeedSequence(seed).generate_state(1, np.uint64)[0])

    def __iter__(self) -> Iterator[tuple[dict[Any, Any], str]]:
        for columns, labels in self._chunks(self.n_samples):
            values = zip(*map(_as_list, columns.values()), strict=True)
            rows = (dict(zip(columns, row, strict=True)) for row in values)
            yield from zip(rows, labels.tolist(), strict=True)

    def delay(self, x: dict[Any, Any], y: str) -> dt.timedelta:
        """How long after row `x` its label `y` comes. Pass this method to River as `delay=`."""
        check_choice("y", y, self.classes)
        return self._delays(_as_times(x[self.time]), np.array([y]))[0].item()

    def probabilities(self, x: dict[Any, Any]) -> dict[str, float]:
        """The true probability of each class for the row `x`."""
        fraud = self.fraud_probabilities(x).item()
        return {"fraud": fraud, "ok": 1 - fraud}

    def fraud_probabilities(self, X: Any) -> np.ndarray:
        """The true probability of fraud for each row of a pandas or polars frame."""
        columns = {name: np.atleast_1d(X[name]) for name in self.features}
        risk = payments.risk(self._key, _as_times(X[self.time]), columns)
        return special.expit(_base_log_odds(self.fraud_share) + risk)

    def to_frame(
        self, n_rows: int | None = None, backend: str = "pandas", label_time: Any = None
    ) -> tuple[Any, Any]:
        """The first rows as a `"pandas"` or `"polars"` frame, and their labels as a series.

        `label_time` names a column to add, which holds when each label came. It gives the label
        away, so pass its name on to `progressive_predictions`, which keeps it from the model.
        """
        n_rows = self.n_samples if n_rows is None else n_rows
        check_count("n_rows", n_rows, 0, np.inf if self.n_samples is None else self.n_samples)
        check_choice("backend", backend, ("pandas", "polars"))
        _check_new_column("label_time", label_time, [*self.features, self.time, self.id])
        library = require(backend)
        chunks, labels = zip(*self._chunks(n_rows), strict=True)
        columns = {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}
        y = np.concatenate(labels)
        if label_time is not None:
            columns[label_time] = columns[self.time] + self._delays(columns[self.time], y)
        if backend == "pandas":
            return library.DataFrame(columns), library.Series(y, name="label")
        series = [
            library.Series(name, column.tolist(), library.String)
            if column.dtype == object
            else library.Series(name, column, nan_to_null=True)
            for name, column in columns.items()
        ]
        return library.DataFrame(series), library.Series("label", y)

    def _delays(self, times: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return payments.delays(self._key, times, labels == "fraud", self.wait)

    def _chunks(self, n_rows: int | None) -> Iterator[tuple[Columns, np.ndarray]]:
        """Columns and labels. Chunks are drawn whole, so `n_rows` changes no row."""
        rng, size = np.random.default_rng(self._key), _ROWS_PER_CHUNK
        for start in itertools.count(0, size) if n_rows is None else range(0, max(n_rows, 1), size):
            steps = np.arange(start, start + size)
            times = payments.draw_times(rng, steps)
            ids = {} if self.id is None else {self.id: steps}
            columns = {self.time: times} | ids | payments.draw_features(rng, self._key, times)
            labels = np.where(rng.random(size) < self.fraud_probabilities(columns), "fraud", "ok")
            kept = slice(None if n_rows is None else n_rows - start)
            yield {name: column[kept] for name, column in columns.items()}, labels[kept]


@functools.lru_cache
def _base_log_odds(fraud_share: float) -> float:
    """The constant that brings the mean probability of fraud to `fraud_share`."""
    rng, key = np.random.default_rng(0), 0
    times = payments.draw_times(rng, rng.integers(_REFERENCE_STEPS, size=_REFERENCE_ROWS))
    risk = payments.risk(key, times, payments.draw_features(rng, key, times))
    return optimize.brentq(
        lambda base: special.expit(base + risk).mean() - fraud_share, *_LOG_ODDS_BRACKET
    )


def _check_new_column(role: str, name: Any, taken: list[Any]) -> None:
    check_column(role, name)
    if name is not None and name in taken:
        raise ValueError(f"{role}={name!r} is already the name of a column")


def _as_times(values: Any) -> np.ndarray:
    return np.atleast_1d(values).astype("datetime64[us]")


def _as_list(column: np.ndarray) -> list[Any]:
    """Plain Python values, with None for a gap."""
    if column.dtype.kind == "f":
        return np.where(np.isnan(column), np.array(None), column).tolist()
    return column.tolist()
