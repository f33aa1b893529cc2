"""Which waiting rows are most worth a label."""

import itertools
from typing import Any

import numpy as np

from .join import Join

CANDIDATES_PER_PICK = 35  # the newest rows, as an old label says little under drift
# Of the mean doubt. So a confident mistake is found too, and no row's emphasis is large.
LEAST_CHANCE = 0.5


def _chances(worth: np.ndarray, n: int) -> np.ndarray:
    """In proportion to `worth` as far as none is above 1, and adding up to `n`."""
    falling = np.sort(worth)[::-1]
    factors = (n - np.arange(n)) / falling[::-1].cumsum()[::-1][:n]  # if so many are certain
    return np.minimum(worth * factors[np.argmax(factors * falling[:n] <= 1)], 1.0)


def pick(rows: Join, n: int) -> list[Any]:
    """Draw rows with chances that rise with their doubt, and weigh each by its inverse.

    The rows are lined up by their answers, and drawn at even steps (Madow's systematic sampling),
    so that every class and every degree of doubt gets its part. The oldest comes first.
    """
    n = min(n, len(rows.waiting))
    if not n:
        return []
    candidates = list(itertools.islice(reversed(rows.waiting.values()), CANDIDATES_PER_PICK * n))
    answers = [row.probabilities or (0.0,) for row in candidates]
    likeliest = np.array([own.index(max(own)) for own in answers])
    doubts = 1 - np.nan_to_num(np.array([max(own) for own in answers], float)).clip(0, 1)
    chances = _chances(doubts + max(LEAST_CHANCE * doubts.mean(), 1e-12), n)

    line = np.lexsort((doubts, likeliest))
    # The same rows give the same picks. The margins keep rounding from drawing a row twice.
    start = np.random.default_rng(rows.clock.n_rows).uniform(1e-6, 1 - 1e-6)
    drawn = line[np.searchsorted(chances[line].cumsum(), start + np.arange(n))]
    picked = sorted(drawn.tolist(), reverse=True)
    for i in picked:
        candidates[i].emphasis = n / len(candidates) / float(chances[i])
    return [candidates[i].id for i in picked]
