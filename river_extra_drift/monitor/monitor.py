"""The monitor: it buffers rows, hands them to the kernel, and keeps the alarms."""

import dataclasses
import math
from typing import Any

import numpy as np

from .._core.arguments import check_choice, check_count, check_flag
from .._core.batch import Batch, Predictions
from .._core.times import AWARE, KINDS, NAIVE, to_user_time
from .._core.values import DATE_TYPES, in_sorted_order
from .._kernels.monitor.alarms import SETTLING_BLOCKS
from .._kernels.monitor.state import BLOCK_ROWS, NUMBERS, PROBABILITIES, TEXT, new_work
from .._kernels.monitor.watch import watch
from ..importance import Predict, measure_effects, rank_by_shuffling
from .cells import kind_of
from .chunks import FIELDS, Chunk, Key, tidy, to_buffer
from .columns import Columns
from .sample import Sample
from .shifts import Episode, Shift, describe, leading_alarm, put_back

BUFFERED_ROWS = 500
CHUNK_CELLS = 2**16  # of a table at a time, so that they stay in the processor's cache
SHOWN_ROWS = 20_000  # for which a shift is reported after its last alarm
SWEEP_ROWS = 10_000  # between two searches for old alarms and for columns that are long gone
RECENT_ROWS, USUAL_ROWS, PREDICTED_ROWS = 120, 120, 3_000  # sampled, to measure effects
_FULL_BUFFER = FIELDS * BUFFERED_ROWS
_PREDICTIONS = (False, None)

Subject = tuple[bool, Any]  # whether it is a feature, and its name


class Monitor:
    """Watches rows and a model's answers for shifts, with no labels. See `docs/alarms.md`.

    Its state depends on the rows alone: not on how they were cut into calls, nor on when it was
    read. It takes no lock, and reading it empties its buffer.

    Attributes
    ----------
    ignored
        The names of the columns that are no features, such as the time and the id.
    time_kind
        What the moments stand for, as in `_core/times.py`.
    """

    def __init__(self) -> None:
        self.ignored: set[Any] = set()
        self.time_kind: str | None = None
        self._buffer: list[Any] = []
        self._columns = Columns()
        self._sample = Sample()
        self._episodes: dict[Subject, Episode] = {}
        self._n_alarms = 0

    def watch_row(
        self,
        names: tuple[Any, ...],
        values: tuple[Any, ...],
        moment: float,
        classes: tuple[Any, ...],
        probabilities: tuple[float, ...],
    ) -> None:
        """Note a row and its answer. `moment` may be NaN, and `classes` empty."""
        buffer = self._buffer
        buffer += names, values, moment, classes, probabilities
        if len(buffer) >= _FULL_BUFFER:
            self._flush()

    def watch_table(self, batch: Batch, moments: np.ndarray, answers: Predictions) -> None:
        """The same as `watch_row` for each row."""
        table, n_buffered = (batch, moments, answers), len(self._buffer) // FIELDS
        # A small table is quicker by way of the buffer. A large one only fills its last block.
        start = batch.n_rows if batch.n_rows < BUFFERED_ROWS else -n_buffered % BLOCK_ROWS
        self._buffer += to_buffer(*table, slice(0, start))
        if start < batch.n_rows or len(self._buffer) >= _FULL_BUFFER:
            self._flush()
        most = max(CHUNK_CELLS // (len(batch.columns) + len(answers.classes) + 1), BUFFERED_ROWS)
        while n_rows := self._next_chunk(min(batch.n_rows - start, most)):
            self._watch(Chunk.from_table(*table, slice(start, start + n_rows)))
            start += n_rows
        self._buffer += to_buffer(*table, slice(start, batch.n_rows))

    @property
    def _n_watched(self) -> int:
        return BLOCK_ROWS * self._columns.n_blocks

    def _next_chunk(self, n_rows: int) -> int:
        """How many of these rows to watch at once: whole blocks, up to the next sweep."""
        return min(n_rows - n_rows % BLOCK_ROWS, SWEEP_ROWS - self._n_watched % SWEEP_ROWS)

    def _flush(self) -> None:
        """Watch the buffer's whole blocks. The other rows wait there for theirs to fill."""
        while n_rows := self._next_chunk(len(self._buffer) // FIELDS):
            rows, self._buffer = self._buffer[: FIELDS * n_rows], self._buffer[FIELDS * n_rows :]
            self._watch(Chunk.from_buffer(rows))

    def _watch(self, chunk: Chunk) -> None:
        cells, work, start = self._columns.read(chunk, self.ignored), new_work(), 0
        are_dates = self.time_kind in (NAIVE, AWARE)
        while start < len(chunk.moments):
            stop = watch(self._columns.state, work, cells, chunk.moments, start, are_dates)
            self._sample.extend(chunk, start, stop, self._n_watched)
            self._note_alarms()
            start = stop
        if self._n_watched % SWEEP_ROWS == 0:
            self._episodes = self._shown_episodes()
            self._columns.release((self._n_watched - SHOWN_ROWS - SWEEP_ROWS) // BLOCK_ROWS)

    def _note_alarms(self) -> None:
        """Start an episode for each alarm of the last block, unless it belongs to one."""
        state, now = self._columns.state, self._columns.n_blocks
        for s in np.flatnonzero(state.alarms["raised"] == now).tolist():
            place = np.searchsorted(state.columns["first_signal"], s, side="right") - 1
            kind, name = list(self._columns.places)[place]
            subject = _PREDICTIONS if kind == PROBABILITIES else (True, name)
            since, episode = int(state.alarms[s].since), self._episodes.get(subject)
            if episode and since <= episode.first_raised + SETTLING_BLOCKS // 2:
                self._episodes[subject] = episode._replace(last_raised=now)
                continue
            row = BLOCK_ROWS * since
            usual = self._sample.values_before(row, USUAL_ROWS, name) if subject[0] else []
            self._episodes[subject] = Episode(since, now, now, self._sample.moment_near(row), usual)
            self._n_alarms += 1

    def _shown_episodes(self) -> dict[Subject, Episode]:
        oldest = (self._n_watched - SHOWN_ROWS) // BLOCK_ROWS
        return {subject: own for subject, own in self._episodes.items() if own.last_raised > oldest}

    def _keys_of(self, subject: Subject) -> list[Key]:
        places = self._columns.places
        if subject == _PREDICTIONS:
            return [key for key in places if key[0] == PROBABILITIES]
        return [key for key in ((NUMBERS, subject[1]), (TEXT, subject[1])) if key in places]

    def _user_time(self, moment: float) -> Any:
        try:
            return None if math.isnan(moment) else to_user_time(moment, self.time_kind)
        except OverflowError:  # NumPy's dates go beyond Python's
            return None

    @property
    def n_rows(self) -> int:
        """The rows seen so far."""
        return self._n_watched + len(self._buffer) // FIELDS

    @property
    def n_alarms(self) -> int:
        """The shifts found so far, with those that are no longer reported."""
        self._flush()
        return self._n_alarms

    def shifts(self, predict: Predict) -> list[Shift]:
        """The features' shifts, those that move the answers most first, and then the predictions'.

        `predict` answers a list of rows, and must change nothing.
        """
        self._flush()
        episodes = self._shown_episodes()
        rows = self._sample.between(0, math.inf, RECENT_ROWS, self.ignored) if episodes else []
        numbers = self._sample.numbers[len(self._sample.numbers) - len(rows) :]
        shifts, replacements, last = [], {}, []
        for subject, episode in episodes.items():
            if not (found := leading_alarm(self._columns, self._keys_of(subject), episode)):
                continue
            places = np.flatnonzero(numbers >= BLOCK_ROWS * episode.since)[::-1].tolist()
            recent = [rows[i].get(subject[1]) for i in places]
            time = self._user_time(episode.moment)
            shift = describe(self._columns, *found, episode, recent, time)
            if subject == _PREDICTIONS:
                last.append(dataclasses.replace(shift, effect=abs(shift.after - shift.before)))
            else:
                restored = put_back(shift.kind, recent, episode.usual)
                replacements[shift.feature] = dict(zip(places, restored, strict=True))
                shifts.append(shift)
        effects = measure_effects(predict, rows, replacements, PREDICTED_ROWS)
        shifts = [dataclasses.replace(shift, effect=effects[shift.feature]) for shift in shifts]
        return sorted(shifts, key=lambda shift: -shift.effect) + last

    def importance(self, predict: Predict) -> dict[Any, float]:
        """As `feature_importance`, on a sample of the recent rows."""
        self._flush()
        rows = self._sample.between(0, math.inf, RECENT_ROWS, self.ignored)
        if len(rows) < RECENT_ROWS:
            rows += [row for row, _, _ in self._pending()]
        dates = {name for row in rows for name in row if isinstance(row[name], DATE_TYPES)}
        return rank_by_shuffling(predict, rows, dates, PREDICTED_ROWS, seed=0)

    def _pending(self) -> list[tuple[dict[Any, Any], float | None, dict[Any, float]]]:
        """The buffer's rows, moments and answers, in the one form they have however they came."""
        pending = []
        for i in range(0, len(self._buffer), FIELDS):
            names, values, moment, classes, probabilities = self._buffer[i : i + FIELDS]
            answer = {k: float(p) for k, p in zip(classes, probabilities, strict=True) if p > 0}
            answer = {label: answer[label] for label in in_sorted_order(answer)}
            pending.append((tidy((names, values), self.ignored), _plain(moment), answer))
        return pending

    def to_state(self) -> dict[str, Any]:
        """Plain values, and the arrays under `"parts"`."""
        self._flush()
        sample = self._sample
        sampled = zip(sample.numbers.tolist(), sample.moments.tolist(), sample.rows, strict=True)
        return {
            "ignored": in_sorted_order(self.ignored),
            "time_kind": self.time_kind,
            "n_alarms": self._n_alarms,
            "n_blocks": self._columns.n_blocks,
            "has_times": self._columns.has_times,
            "columns": [list(key) for key in self._columns.places],
            "pending": [list(row) for row in self._pending()],
            "sample": [[i, _plain(moment), tidy(row, self.ignored)] for i, moment, row in sampled],
            "episodes": [
                [*subject, *own[:3], _plain(own.moment), list(own.usual)]
                for subject, own in self._episodes.items()
            ],
            "parts": self._columns.export(),
        }

    def from_state(self, state: dict[str, Any]) -> None:
        """Become the monitor that gave this state. If it is damaged, nothing changes."""
        check_choice("time_kind", state["time_kind"], (None, *KINDS))
        check_flag("has_times", state["has_times"])
        check_count("n_alarms", state["n_alarms"], 0)
        check_count("n_blocks", n_blocks := state["n_blocks"], 0, 2**53)
        check_count("the number of pending rows", len(state["pending"]), 0, BLOCK_ROWS - 1)
        twin = Monitor()
        twin.ignored, twin.time_kind = set(state["ignored"]), state["time_kind"]
        twin._n_alarms, keys = state["n_alarms"], [(kind, name) for kind, name in state["columns"]]
        twin._columns = Columns.restore(keys, state["has_times"], n_blocks, state["parts"])
        for row, moment, answer in state["pending"]:
            probabilities = tuple(map(float, dict(answer).values()))
            twin._buffer += *_raw(row), _moment(moment), tuple(answer), probabilities
        for number, _, _ in state["sample"]:
            check_count("a sampled row's number", number, 0, BLOCK_ROWS * n_blocks)
        twin._sample.numbers = np.array([number for number, _, _ in state["sample"]], np.int64)
        twin._sample.moments = np.array([_moment(moment) for _, moment, _ in state["sample"]])
        twin._sample.rows = [_raw(row) for _, _, row in state["sample"]]
        for is_feature, name, since, first, last, moment, usual in state["episodes"]:
            check_count("the first alarm of a shift", first, 1, n_blocks)
            check_count("the last alarm of a shift", last, first, n_blocks)
            check_count("the start of a shift", since, 0, first)
            subject = (True, name) if is_feature else _PREDICTIONS
            usual = [value if kind_of(value) is not None else None for value in usual]
            twin._episodes[subject] = Episode(since, first, last, _moment(moment), usual)
        vars(self).update(vars(twin))

    def __getstate__(self) -> dict[str, Any]:
        self._flush()
        return vars(self)


def _plain(moment: float) -> float | None:
    return float(moment) if math.isfinite(moment) else None


def _moment(plain: Any) -> float:
    return math.nan if plain is None else float(plain)


def _raw(row: dict[Any, Any]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    return tuple(dict(row)), tuple(dict(row).values())
