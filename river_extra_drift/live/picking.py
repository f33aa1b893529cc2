"""Which waiting rows are most worth a label."""

import itertools
from typing import Any

import numpy as np

from .join import Join

# The newest rows are the candidates, as an old label says little under drift.
LEAST_CANDIDATES, CANDIDATES_PER_PICK = 200, 20
LEAST_CHANCE = 0.15  # of the mean doubt, so that a confident mistake is found too


def pick(rows: Join, n: int) -> list[Any]:
    """Draw rows with chances that rise with their doubt, and weigh each by its inverse."""
    n_candidates = max(LEAST_CANDIDATES, CANDIDATES_PER_PICK * n)
    candidates = list(itertools.islice(reversed(rows.waiting.values()), n_candidates))
    if not (n and candidates):
        return []
    doubts = np.array([1 - max(row.probabilities, default=0.0) for row in candidates]).clip(0)
    chances = doubts + LEAST_CHANCE * doubts.mean() + 1e-12
    # Priority sampling (Duffield, Lund and Thorup, 2007). The same state gives the same picks.
    priorities = chances / np.random.default_rng(rows.clock.n_rows).random(len(chances))
    order = np.argsort(-priorities)
    threshold = priorities[order[n]] if n < len(order) else 0.0
    inverses = np.maximum(threshold / chances[order[:n]], 1.0)
    share = min(n / len(order), 1.0)
    for i, inverse in zip(order.tolist(), inverses.tolist(), strict=False):
        candidates[i].emphasis = share * inverse
    return [candidates[i].id for i in order[:n].tolist()]
