"""What a worker does: dealing rows into buckets, and running one bucket's models."""

import dataclasses
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.batch import Batch, factorise, read_column, read_times
from .._core.classifier import plan
from .._core.events import Events, with_late_labels
from .._core.values import is_number
from ..progressive import progressive_events
from ..provenance import (
    DoubtfulRows,
    Ledger,
    Provenance,
    Reading,
    RepeatedId,
    Verdict,
    ledger_for,
    mark_rows,
    tally,
)
from ..wrappers import PerKey, time_column
from ..wrappers.keepers import find_live
from . import waiting
from .folders import RunFolder
from .waiting import ANSWER, DUE

BUCKET, _ORDER = "__bucket", "__order"


@dataclasses.dataclass
class Job:
    model: PerKey
    reading: Reading
    types: dict[Any, Any]  # of the labels and the keys
    delay: Any
    label_time: Any
    end: float  # with a `Live`, labels that are due later are left to the next run
    output: RunFolder
    resume: RunFolder | None
    n_buckets: int
    n_earlier_buckets: int
    as_new: bool


def _bucket_of(key: Any, n_buckets: int) -> int:
    """The same in every process and run, and for keys that are equal, such as 7 and 7.0."""
    return zlib.crc32(str(float(key) + 0.0 if is_number(key) else key).encode()) % n_buckets


def _buckets_of(rows: Any, job: Job) -> np.ndarray:
    keys, codes = factorise(read_column(rows[job.model.key]), "the key")
    return np.array([_bucket_of(key, job.n_buckets) for key in [*keys, None]])[codes]


def deal(rows: Any, job: Job, partition_info: Any = None) -> Any:
    rows = rows.copy(deep=False)
    for name, dtype in job.types.items():
        # A partition's own type may differ from the frame's, where its file has gaps.
        rows[name] = rows[name].astype(object).astype(dtype)
    start = partition_info["number"] << 40 if partition_info else 0
    return rows.assign(**{BUCKET: _buckets_of(rows, job), _ORDER: start + np.arange(len(rows))})


def _starting_fleet(bucket: int, job: Job) -> PerKey:
    fleet = job.model.clone()
    if job.resume is not None:
        # The count is a multiple of the earlier run's, so one earlier bucket holds all these keys.
        earlier = job.resume.read_models(bucket % job.n_earlier_buckets)
        own = {k: m for k, m in earlier.models.items() if _bucket_of(k, job.n_buckets) == bucket}
        fleet.from_state({"models": own})
        fleet.provenance = earlier.provenance
    return fleet


def _open_rows(rows: Any, bucket: int, job: Job) -> Any:
    """The earlier run's open rows under this bucket's keys. `rows` lends its columns if none."""
    if job.resume is None:
        return rows[:0]
    found = job.resume.read_open_rows(bucket % job.n_earlier_buckets)
    found = found[_buckets_of(found, job) == bucket].reset_index(drop=True)
    # A feature that the exports have lost stays for as long as an open row has it.
    found = found[[name for name in found if name in rows or found[name].notna().any()]]
    label_type = job.types[job.reading.target]
    for name in (job.reading.target, ANSWER):
        found[name] = found[name].astype(object).astype(label_type)
    return found


def _as_batch(rows: Any, fleet: PerKey, reading: Reading, features: Sequence[Any]) -> Batch:
    live, time = find_live(fleet), reading.time
    has_time = time_column(fleet) == time
    ids = [] if live is None or live.id is None else [live.id]
    X = rows[[fleet.key, *features, *ids, *([time] if has_time else [])]]
    return Batch.read(X, rows[reading.target], None if has_time else rows[time])


def _mark(rows: Any, batch: Batch, fleet: PerKey, reading: Reading, ledger: Ledger) -> np.ndarray:
    times = read_times(read_column(rows[reading.time]))[0]
    ids = None if reading.id is None else read_column(rows[reading.id])
    return mark_rows(batch, ledger.columns, times, ids, batch.columns[fleet.key], fleet.models)


def _open_ledger(rows: Any, fleet: PerKey, reading: Reading) -> Ledger:
    ledger = ledger_for(fleet, reading.features, read_times(read_column(rows[reading.time]))[1])
    fleet.provenance = Provenance(reading, ledger)
    return ledger


def _sift(rows: Any, marks: np.ndarray, ledger: Ledger, job: Job) -> np.ndarray:
    """Each row's verdict. The ledger takes in those that are to be learnt."""
    if not len(rows):
        return np.empty(0, np.int8)
    try:
        return ledger.sift([marks], marks["time"][-1], job.as_new)
    except DoubtfulRows as doubt:
        raise ValueError(f"{doubt}, or pass as_new=True if the rows are new") from None
    except RepeatedId as error:
        repeated = rows[job.reading.id].iloc[error.args[0] - 1]
        raise ValueError(f"two different rows have the id {repeated!r}") from None


def _predict(fleet: PerKey, batch: Batch, events: Events, job: Job) -> Any:
    predicted = plan(fleet, batch, events).run().labels_like(batch)
    return predicted.astype(object).astype(job.types[job.reading.target])


def _play(fleet: PerKey, rows: Any, job: Job) -> tuple[Any, np.ndarray]:
    """The rows' predictions and verdicts. All their labels are learnt by the end."""
    reading = job.reading
    batch = _as_batch(rows, fleet, reading, reading.features)
    ledger = _open_ledger(rows, fleet, reading)
    marks = _mark(rows, batch, fleet, reading, ledger)
    verdicts = _sift(rows, marks, ledger, job)
    if job.label_time is None:
        events = progressive_events(batch, job.delay, rows[reading.time])
    else:
        due = waiting.due_times(rows, reading.time, reading.target, None, job.label_time)
        moments = np.ascontiguousarray(marks["time"])
        events = with_late_labels(moments, np.where(np.isnan(due), moments, due))[0]
    # A row that may have been learnt is not predicted either: its label would be no secret.
    is_played = (verdicts == Verdict.LEARNT) | (verdicts == Verdict.NO_LABEL)
    return _predict(fleet, batch, events[is_played[events.rows]], job), verdicts


def _features_of(rows: Any, job: Job) -> list[Any]:
    roles = {job.model.key, job.reading.time, job.reading.target, job.reading.id, DUE, ANSWER}
    return [name for name in rows.columns if name not in roles]


def _match(fleet: PerKey, rows: Any, earlier: Any, job: Job) -> tuple[np.ndarray, np.ndarray]:
    """Each row's verdict, and its place among the `earlier` open rows, or `NEW` or `CLOSED`."""
    reading = job.reading
    ledger = _open_ledger(rows, fleet, reading)
    ledger.taught_elsewhere = []  # what seems so are the rows that got the default label
    unlabelled = np.flatnonzero(earlier[DUE].isna() & (not job.as_new))
    marks, open_marks = (
        _mark(own, _as_batch(own, fleet, reading, _features_of(own, job)), fleet, reading, ledger)
        for own in (rows, earlier.iloc[unlabelled])
    )
    learnt = ledger.entries["row"][: 0 if job.as_new else None]
    is_old = (marks["time"] < ledger.horizon) & marks["has_model"] & (not job.as_new)
    # Of equal rows, those whose labels came first are the ones that an earlier export labelled.
    order = np.lexsort((rows[DUE], marks["time"]))
    verdicts = _sift(rows, marks[order], ledger, job)[np.argsort(order)]
    field = "values" if reading.id is None else "id"
    partners = waiting.find_partners(marks[field], verdicts, open_marks[field], learnt)
    partners[is_old & (partners == waiting.NEW)] = waiting.CLOSED  # it may be waiting unrecognised
    is_paired = partners >= 0
    partners[is_paired] = unlabelled[partners[is_paired]]
    verdicts[is_paired & (verdicts == Verdict.TOO_OLD)] = Verdict.LEARNT  # it is known not to be
    return verdicts, partners


def _play_live(fleet: PerKey, rows: Any, bucket: int, job: Job) -> tuple[Any, np.ndarray]:
    """As `_play`, but it goes on from the earlier run's open rows, and writes out its own."""
    reading, time, target = job.reading, job.reading.time, job.reading.target
    due = waiting.due_times(rows, time, target, job.delay, job.label_time)
    roles = [name for name in (fleet.key, time, target, reading.id) if name is not None]
    rows = rows[[*roles, *reading.features]]
    rows = rows.assign(**{DUE: due, ANSWER: rows[target].mask(np.ones(len(rows), bool))})
    earlier = _open_rows(rows, bucket, job).copy()
    verdicts, partners = _match(fleet, rows, earlier, job)
    # An open row keeps the values with which it waits, and takes only the label.
    for name in (target, DUE):
        earlier.loc[partners[partners >= 0], name] = rows[name].array[partners >= 0]

    is_new, n_asked = partners == waiting.NEW, len(earlier)
    table = waiting.followed_by(earlier, rows[is_new])
    moments = read_times(read_column(table[time]))[0]
    events = waiting.events_until(job.end, moments, table[DUE].to_numpy(), n_asked)
    batch = _as_batch(table, fleet, reading, _features_of(table, job))
    answers = _predict(fleet, batch, events, job)
    table[ANSWER] = table[ANSWER].where(table.index < n_asked, answers)
    job.output.write_open_rows(bucket, waiting.still_open(table, job.end))

    places = np.where(partners == waiting.CLOSED, -1, partners)
    places[is_new] = np.arange(n_asked, len(table))
    return table[ANSWER].array.take(places, allow_fill=True), verdicts


def run_bucket(rows: Any, bucket: int, job: Job) -> dict[str, int]:
    fleet, reading = _starting_fleet(bucket, job), job.reading
    time, target = reading.time, reading.target
    if rows[time].isna().any():
        raise ValueError(f"some rows have no {time!r}, so they cannot be put in order")
    rows = rows.sort_values([time, _ORDER]).reset_index(drop=True)
    if find_live(fleet) is None:
        predicted, verdicts = _play(fleet, rows, job)
    else:
        predicted, verdicts = _play_live(fleet, rows, bucket, job)
    results = rows[[name for name in (reading.id, fleet.key, time, target) if name is not None]]
    job.output.write_predictions(bucket, results.assign(prediction=predicted))
    job.output.write_models(bucket, fleet)
    return tally(verdicts)
