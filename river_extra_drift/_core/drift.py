"""Which class means and category shares have moved in a model's sample, and how much it matters."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._kernels import sample
from .._kernels.adaptive.readings import MICROSECONDS_A_DAY
from .._kernels.arrays import Floats, Integers, Record
from .._kernels.sample import Rows
from ..report import Trend
from . import movement
from .movement import Finding, Series
from .schema import Schema
from .values import in_sorted_order

LEAST_HITS = 10  # of a category in the sample; a rarer one cannot show that it moves
LEAST_CLASS_ROWS = 5  # in the sample; a wild value among fewer cannot be clipped
CLIPPED_SHARE = 0.02  # of a class's values at each end, so that no tail makes a movement
SHARED_CHANGE = 0.5  # a class takes part in a movement of all rows if it has this share of it
# Classes that move against each other are judged on so many rows, or on two days if that is more.
# They turn the boundary between them, which matters even if they have done so before.
OPPOSED_ROWS = 1536
LEAST_SEPARATION = 0.1  # deviations; it ranks the features that do not tell the classes apart
KNOWN_CLASS_ROWS = 100  # in the sample; a class with fewer has less say in that separation
SERIES_AT_ONCE = 256  # it bounds the memory that a report takes


class Movements(NamedTuple):
    """By class and slot, with NaN for what could not be tested. `DriftReport` explains them."""

    evidence: Floats
    change: Floats
    impact: Floats


def find_trends(state: Any, schema: Schema, levels: Floats, speeds: Floats) -> list[Trend]:
    """A model's own levels and speeds, by class and slot, beside what its sample shows."""
    keeper = state.timekeeper[0]
    rows = sample.read(state.sample, int(keeper.n_rows), len(schema.labels))
    movements = _find_movements(rows, schema, max(OPPOSED_ROWS, round(2 * _rows_a_day(keeper))))
    classes = in_sorted_order(schema.labels)
    numbers = np.array([levels, speeds, *movements]).T[:, [schema.labels[k] for k in classes]]
    return [
        Trend(name, category, label, level, speed, evidence, False, change, impact)
        for slot, (name, category) in schema.slot_names().items()
        for label, (level, speed, evidence, change, impact) in zip(
            classes, numbers[slot].tolist(), strict=True
        )
    ]


def slots_by_column(schema: Schema) -> list[Integers]:
    order = np.argsort(schema.slot_columns, kind="stable")
    return np.split(order, np.cumsum(schema.slot_counts))[:-1]


def _rows_a_day(keeper: Record) -> float:
    """0 where the times are no dates."""
    days = (keeper.latest - keeper.earliest) / MICROSECONDS_A_DAY
    return min(keeper.n_stamps / days, sample.REACH) if keeper.has_dates and days > 0 else 0.0


def _find_movements(rows: Rows, schema: Schema, opposed_rows: int) -> Movements:
    found = np.full((len(Movements._fields), schema.sizes.classes, schema.sizes.slots), np.nan)
    is_used = np.bincount(rows.labels)[rows.labels] >= LEAST_CLASS_ROWS
    rows = Rows(rows.ages[is_used], rows.labels[is_used], rows.cells[is_used])
    classes, labels = np.unique(rows.labels, return_inverse=True)
    for slots, values in _series(rows, schema) if len(classes) else ():
        found[:, classes[:, None], slots] = _judge(rows.ages, labels, values, opposed_rows)
    return Movements(*found)


def _series(rows: Rows, schema: Schema) -> Iterator[tuple[Integers, Floats]]:
    """Slots with their values: a number's own, and 1 or 0 for a common category."""
    columns = np.array(schema.slot_columns, int)
    discrete = [schema.columns[name] for name in schema.tables]
    is_category, cells = np.isin(columns, discrete), rows.cells[:, discrete]
    hits = np.bincount(cells[(cells >= 0) & (cells < len(columns))].astype(int), None, len(columns))
    tested = np.flatnonzero(~is_category | (hits >= LEAST_HITS))
    for start in range(0, len(tested), SERIES_AT_ONCE):
        slots = tested[start : start + SERIES_AT_ONCE]
        values = rows.cells[:, columns[slots]].astype(float)
        yield slots, np.where(is_category[slots] & ~np.isnan(values), values == slots, values)


def _judge(ages: Integers, labels: Integers, values: Floats, opposed_rows: int) -> Movements:
    """Test each class alone, and all together, which shows a shared movement sooner."""
    residuals, means = _standardised(labels, values)
    span = int(ages[-1]) + 1
    together = _findings(Series(ages, residuals), span)
    evidence, change = np.full((2, *means.shape), np.nan)
    for k in range(len(means)):
        is_own = labels == k
        findings = together
        if len(means) > 1:
            alone = [Finding(*np.full((2, values.shape[1]), np.nan))] * len(together)
            findings = []
            if is_own.sum() >= movement.LEAST_PAST_ROWS:
                own = Series(ages[is_own], residuals[is_own])
                others = Series(ages[~is_own], residuals[~is_own])
                alone = _findings(own, span)
                findings = [*alone, movement.opposition(own, others, min(opposed_rows, span))]
            findings += map(_shared, together, alone)
        evidence[k], change[k] = np.where(np.isnan(means[k]), np.nan, _clearest(findings))
    # A change moves the log odds by about its size times the distance between the classes.
    weights = np.minimum(np.bincount(labels), KNOWN_CLASS_ROWS)[:, None] * ~np.isnan(change)
    separation = np.hypot(_spread(means, weights), _spread(change, weights)) + LEAST_SEPARATION
    return Movements(evidence, change, abs(change) * separation)


def _findings(series: Series, span: int) -> list[Finding]:
    return [movement.trend(series, span), *movement.shifts(series, span)]


def _shared(together: Finding, alone: Finding) -> Finding:
    """The finding on all rows counts for a class, unless the class's own rows deny it."""
    is_denied = alone.change * together.change < SHARED_CHANGE * together.change**2
    change = np.where(np.isnan(alone.change), together.change, alone.change)
    return Finding(np.where(is_denied, 0.0, together.evidence), change)


def _clearest(findings: list[Finding]) -> Floats:
    stacked = np.array(findings)
    best = np.nan_to_num(stacked[:, 0], nan=-1).argmax(axis=0)
    return np.take_along_axis(stacked, best[None, None], axis=0)[0]


def _standardised(labels: Integers, values: Floats) -> tuple[Floats, Floats]:
    """Each row's distance from its class's mean, and those means, in deviations.

    So a change in the shares of the classes moves nothing.
    """
    residuals, means = np.empty_like(values), np.empty((labels.max() + 1, values.shape[1]))
    for k in range(len(means)):
        own = _clipped(values[labels == k])
        means[k] = _mean(own)
        residuals[labels == k] = own - means[k]
    deviation = np.sqrt(_mean(residuals**2))
    deviation[deviation == 0] = np.inf
    return residuals / deviation, means / deviation


def _clipped(values: Floats) -> Floats:
    ordered, count = np.sort(values, axis=0), (values == values).sum(axis=0)
    n_clipped = np.minimum(np.ceil(CLIPPED_SHARE * count).astype(int), (count - 1) // 2)
    low, high = np.take_along_axis(ordered, np.array([n_clipped, count - 1 - n_clipped]), axis=0)
    return values.clip(low, high)


def _mean(values: Floats) -> Floats:
    """NaN for a column of gaps, with no warning."""
    count = (values == values).sum(axis=0)
    return np.nansum(values, axis=0) / np.where(count, count, np.nan)


def _spread(by_class: Floats, weights: Floats) -> Floats:
    """Twice the deviation among the classes. For two, that is the distance between them."""
    shares = weights / weights.sum(axis=0).clip(1)
    centre = np.nansum(shares * by_class, axis=0)
    return 2 * np.sqrt(np.nansum(shares * (by_class - centre) ** 2, axis=0))
