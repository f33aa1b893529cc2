"""Alarms with no labels: how soon a shift is named, and how often a steady stream raises one.

Give a number of runs to be quicker or surer than the default of 40.
"""

import functools
import sys
import time

import numpy as np
from common import print_table
from scipy import signal, special

from river_extra_drift._core.batch import Batch, Predictions
from river_extra_drift._core.times import NAIVE, NUMBER
from river_extra_drift.monitor import Monitor

N_FEATURES, READ_EVERY, PATIENCE = 20, 100, 2_000
LETTERS = np.array([*"abcdefgh"], object)
SHAPES = {
    "sine": lambda phase: 5 * np.sin(2 * np.pi * phase),
    "step": lambda phase: 8.0 * ((phase > 0.34) & (phase < 0.73)),
    "peak": lambda phase: 10 * np.exp(-0.5 * ((phase - 0.4) / 0.02) ** 2),
}


def normal(rng, n, correlation=0.0):
    shocks = rng.normal(size=n + 100) * np.sqrt(1 - correlation**2)
    return signal.lfilter([1], [1, -correlation], shocks)[100:]


NOISES = {  # each has a deviation of 1
    "normal": normal,
    "correlation 0.5": functools.partial(normal, correlation=0.5),
    "correlation 0.8": functools.partial(normal, correlation=0.8),
    "log-normal": lambda rng, n: rng.lognormal(size=n) / np.sqrt(np.e * (np.e - 1)),
    "Student's t, 3 degrees": lambda rng, n: rng.standard_t(3, n) / np.sqrt(3),
    "flags, 10% set": lambda rng, n: (rng.random(n) < 0.1) / 0.3,
}


class Stream:
    """Twenty numbers, one of them with gaps, a category, a merchant, and a probability."""

    def __init__(self, seed, n, noise="normal", rows_a_day=None, shape=None, clock="dates"):
        self.rng = rng = np.random.default_rng(seed)
        draw, self.n = functools.partial(NOISES[noise], rng, n), n
        latent = draw if noise.startswith("correlation") else functools.partial(normal, rng, n)
        days = rng.random() + np.arange(n) / (rows_a_day or 1)
        cycle = SHAPES[shape](days % 1) if shape else np.zeros(n)
        self.columns = {j: draw() + cycle * (j % 2 == 0) for j in range(N_FEATURES)}
        self.columns[19][latent() + cycle / 5 > 1.6] = np.nan
        self.columns["letter"] = LETTERS[(8 * special.ndtr(latent() + cycle / 5) % 8).astype(int)]
        merchants = rng.zipf(1.3, n) % 5000 + (rng.random(n) < 0.02) * (np.arange(n) + 5000)
        self.columns["merchant"] = merchants.astype(str).astype(object)
        self.log_odds = latent() + cycle / 3
        day = {"dates": 86_400e6, "Unix seconds": 86_400.0, "hours": 24.0, "none": np.nan}[clock]
        self.moments = (20_000 + days) * day if rows_a_day else np.full(n, np.nan)
        self.monitor = Monitor()
        self.monitor.time_kind = NAIVE if clock == "dates" else NUMBER

    def watch(self, start, stop):
        """Show these rows, and return the shifts that are then reported."""
        rows, p = slice(start, stop), special.expit(self.log_odds[start:stop])
        batch = Batch({name: column[rows] for name, column in self.columns.items()}, len(p))
        self.monitor.watch_table(batch, self.moments[rows], Predictions([0, 1], np.c_[1 - p, p]))
        return self.monitor.shifts(lambda asked: [{}] * len(asked))

    def shift(self, what, start):
        """Change the rows from `start` on, and return the feature that should be named."""
        columns, late = self.columns, np.arange(self.n) >= start
        chance = np.where(late, self.rng.random(self.n), 1.0)
        match what:
            case "values":
                columns[0] += late
            case "spread, doubled":
                columns[0] *= 1 + late
            case "gaps, 0 to 20%":
                columns[0][chance < 0.2] = np.nan
            case "vanished":
                columns[0][late] = np.nan
            case "appeared":
                columns["new"] = np.where(late, chance, np.nan)
                return "new"
            case "one category, 12% to 34%":
                columns["letter"][chance < 0.25] = "c"
                return "letter"
            case "new categories, 25% to 47%" | "new categories, 25% to 70%":
                rows = np.flatnonzero(chance < (0.3 if "47" in what else 0.6))
                columns["merchant"][rows] = [f"new {i}" for i in rows]
                return "merchant"
            case "predictions, by 1 in log-odds":
                self.log_odds += late
                return None
        return 0


def detection(n_runs, what, start, **options):
    delays, n_others = [], 0
    for seed in range(n_runs):
        # The shift comes at any time of day, and anywhere in a block.
        begin = start + seed * 37 % 50
        stream = Stream(seed, begin + PATIENCE, **options)
        feature, delay = stream.shift(what, begin), np.inf
        stream.watch(0, begin)
        for waited in range(READ_EVERY, PATIENCE + 1, READ_EVERY):
            shifts = stream.watch(begin + waited - READ_EVERY, begin + waited)
            named = [shift.feature for shift in shifts if shift.since_row > begin - 500]
            if feature in named:
                delay = waited
                break
        delays.append(delay)
        n_others += any(name != feature for name in named)
    median = np.quantile(delays, 0.5, method="higher")
    shares = [f"{np.mean(np.array(delays) <= rows):.0%}" for rows in (500, PATIENCE)]
    return [f"{median:,.0f}" if median < np.inf else "over 2,000", *shares, n_others]


def false_alarms(n_runs, rows_a_day=None, **options):
    """For each 100,000 rows after the first two days, and the shifts still shown at their end."""
    start, n_alarms, n_standing = 2 * (rows_a_day or 0), 0, 0
    for seed in range(n_runs):
        stream = Stream(1000 + seed, start + 100_000, rows_a_day=rows_a_day, **options)
        n_standing += len(stream.watch(0, start + READ_EVERY))
        n_alarms -= stream.monitor.n_alarms
        stream.watch(start + READ_EVERY, stream.n)
        n_alarms += stream.monitor.n_alarms
    return [f"{n_alarms / n_runs:.2f}", f"{n_standing / n_runs:.2f}"]


def speeds(n=200_000):
    """In µs a row, at 10 numeric features and 2 classes."""
    X = np.random.default_rng(0).normal(size=(n, 10))
    p = special.expit(X[:, 0])
    batch, answers = Batch.read(X), Predictions([0, 1], np.c_[1 - p, p])
    names, classes = tuple(range(10)), (0, 1)
    for clock, moments in (("none", np.full(n, np.nan)), ("a row a minute", 60.0 * np.arange(n))):
        parts = map(tuple, X.tolist()), moments.tolist(), map(tuple, answers.probabilities.tolist())
        rows, timings = list(zip(*parts, strict=True)), []
        for _ in range(3):
            monitor, start = Monitor(), time.process_time()
            for values, moment, probabilities in rows:
                monitor.watch_row(names, values, moment, classes, probabilities)
            middle = time.process_time()
            Monitor().watch_table(batch, moments, answers)
            timings.append((middle - start, time.process_time() - middle))
        yield [clock, *(f"{1e6 * seconds / n:.2f}" for seconds in np.min(timings, axis=0))]


if __name__ == "__main__":
    n_runs = int(sys.argv[1]) if len(sys.argv) > 1 else 40
    found = ["Median delay", "Within 500 rows", "Within 2,000", "Runs that name another"]
    steady = ["False alarms in 100,000 rows", "Still shown after two days"]
    print_table(
        ["One deviation in", "After rows", *found],
        (
            [noise, f"{start:,}", *detection(n_runs, "values", start, noise=noise)]
            for noise in NOISES
            for start in ((1000, 2000, 10_000) if "0.8" in noise else (1000,))
        ),
    )
    others = ["spread, doubled", "gaps, 0 to 20%", "vanished", "appeared"]
    others += [
        "one category, 12% to 34%",
        "new categories, 25% to 47%",
        "new categories, 25% to 70%",
    ]
    others += ["predictions, by 1 in log-odds"]
    print_table(
        ["Shift after 1,000 rows", *found],
        ([what, *detection(n_runs, what, 1000)] for what in others),
    )
    print_table(
        ["Steady stream", steady[0]],
        ([noise, false_alarms(n_runs, noise=noise)[0]] for noise in NOISES),
    )
    cycles = [(rate, shape, "dates") for rate in (24, 500, 5000, 100_000) for shape in SHAPES]
    cycles += [(1440, "sine", "Unix seconds"), (24, "sine", "hours")]
    cycles += [(rate, shape, "none") for rate in (500, 5000) for shape in ("sine", "step")]

    cycles += [(rate, "sine", "dates", "correlation 0.8") for rate in (500, 5000)]

    def with_cycle(rate, shape, clock, noise="normal"):
        options = {"rows_a_day": rate, "shape": shape, "clock": clock, "noise": noise}
        n, name = max(n_runs // 4, 1), shape if noise == "normal" else f"{shape}, {noise}"
        shifted = detection(n, "values", max(2000, int(2.5 * rate)), **options)
        return [f"{rate:,}", name, clock, *false_alarms(n, **options), *shifted[:3]]

    print_table(
        ["Rows a day", "Cycle", "Times", *steady, *found[:3]], (with_cycle(*own) for own in cycles)
    )
    print_table(["Times", "A row at a time, µs", "A table, µs a row"], speeds())
