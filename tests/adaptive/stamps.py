"""Time stamps and orders of labels as real streams have them, and a way to play them."""

import numpy as np

from river_extra_drift._core.batch import Batch
from river_extra_drift._core.classifier import plan
from river_extra_drift._core.events import LEARN, PREDICT, Events


def _with_wild(t, rng, share, wild):
    return np.where(rng.random(len(t)) < share, wild, t)


def _by_spell(i, rng, rows, pauses):
    """Spells of about so many rows, a second apart, between pauses of about this length."""
    gaps = np.ones(len(i))
    starts = np.cumsum(rng.integers(*rows, size=len(i)))
    gaps[starts[starts < len(i)]] = rng.uniform(*pauses, size=(starts < len(i)).sum())
    return np.cumsum(gaps)


def _office(i, rng, rows_a_day):
    """Rows at random from 9 to 17 on working days, in seconds."""
    day, share = np.divmod(np.cumsum(rng.exponential(1 / rows_a_day, len(i))), 1)
    return 86400 * (day + 2 * (day // 5)) + 3600 * (9 + 8 * share)


def _rates(i, rng, factor):
    return np.cumsum(np.where((i + rng.integers(3000)) // 3000 % 2, factor, 1.0))


# Each gives the times of the rows numbered i.
STAMPS = {
    "even": lambda i, rng: 1.0 * i,
    "at random": lambda i, rng: np.cumsum(rng.exponential(size=len(i))),
    "bursts": lambda i, rng: i // 100 * 3600.0 + i % 100,
    "small bursts": lambda i, rng: i // 10 * 3600.0 + i % 10,
    "ragged bursts": lambda i, rng: _by_spell(i, rng, (50, 150), (1000, 5000)),
    "shifts": lambda i, rng: i // 480 * 1440.0 + i % 480,
    "ragged shifts": lambda i, rng: _by_spell(i, rng, (400, 560), (800, 1100)),
    "weekends": lambda i, rng: (i // 480 + 2 * (i // 2400)) * 1440.0 + i % 480,
    "one pause": lambda i, rng: i + 50_000.0 * (i >= 5000),
    "ties of 5": lambda i, rng: 1.0 * (i // 5),
    "ties of 50": lambda i, rng: 1.0 * (i // 50),
    "ties of 200": lambda i, rng: 1.0 * (i // 200),
    "ragged ties": lambda i, rng: np.cumsum(rng.random(len(i)) < 1 / 40, dtype=float),
    "100 times as fast": lambda i, rng: np.cumsum(np.where(i < 5000, 1.0, 0.01)),
    "100 times as slow": lambda i, rng: np.cumsum(np.where(i < 5000, 1.0, 100.0)),
    "rates of 3 to 1": lambda i, rng: _rates(i, rng, 3.0),
    "rates of 10 to 1": lambda i, rng: _rates(i, rng, 10.0),
    "2% in 2099": lambda i, rng: _with_wild(1.77e9 + i, rng, 0.02, 4.07e9 + i),
    "2% in 1970": lambda i, rng: _with_wild(1.77e9 + i, rng, 0.02, 0.0),
    "300 in milliseconds": lambda i, rng: (1.77e9 + i) * np.where(abs(i - 5150) < 150, 1000, 1),
    "0.2% a month ahead": lambda i, rng: _with_wild(60.0 * i, rng, 0.002, 60.0 * i + 30 * 86400),
    "2% a day ahead": lambda i, rng: _with_wild(60.0 * i, rng, 0.02, 60.0 * i + 86400),
    "office hours": lambda i, rng: _office(i, rng, 400),
    "office dates": lambda i, rng: _office(i, rng, 1500) // 86400,
    "the end of summer time": lambda i, rng: i - 3600.0 * (i >= 5000),
    "a clock set back": lambda i, rng: 1.77e9 * (i < 5000) + i,
}
# Each gives the order in which one batch's labels come.
ORDERS = {
    "oldest first": lambda rows, y, rng: rows,
    "newest first": lambda rows, y, rng: rows[::-1],
    "by class": lambda rows, y, rng: rows[np.argsort(y[rows], kind="stable")],
    "shuffled": lambda rows, y, rng: rng.permutation(rows),
}


def with_delay(n, delay):
    """Row i is learnt just before row i + delay is predicted."""
    kinds = np.r_[np.full(n, PREDICT), np.full(n, LEARN)]
    order = np.argsort(np.r_[np.arange(n), np.arange(n) + delay - 0.5], kind="stable")
    return Events(kinds[order], np.tile(np.arange(n), 2)[order])


def in_batches(y, size, order, rng):
    """A batch of rows is predicted, and then all its labels come. `size` may list their starts."""
    batches = np.split(np.arange(len(y)), size if np.ndim(size) else range(size, len(y), size))
    kinds = np.concatenate([np.repeat([PREDICT, LEARN], len(rows)) for rows in batches])
    return Events(kinds, np.concatenate([np.r_[rows, order(rows, y, rng)] for rows in batches]))


def play(model, X, y, t, events, is_told=True):
    """Whether each row is got right. Unless it is told, the model is asked with no time."""
    asked = t if is_told else np.full(len(t), np.nan)
    batch = Batch.read(np.r_[X, X], np.r_[y, y], np.r_[asked, t])
    events = Events(events.kinds, events.rows + len(y) * (events.kinds == LEARN))
    return plan(model, batch, events).run().labels()[: len(y)] == y
