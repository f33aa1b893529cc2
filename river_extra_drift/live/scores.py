"""Scores of probabilities against labels that are weighted, or only believed."""

import dataclasses

import numpy as np

LEAST_PROBABILITY = 1e-6  # keeps one confident miss from deciding a log loss


@dataclasses.dataclass(frozen=True)
class Scores:
    """How well some rows were answered. `auc` is None unless they hold two classes."""

    n_rows: int
    accuracy: float
    auc: float | None
    log_loss: float


def _auc(scores: np.ndarray, positive: np.ndarray, negative: np.ndarray) -> float:
    """The chance that a positive row scores above a negative one. A tie counts a half."""
    places = np.unique(scores, return_inverse=True)[1]
    positive, negative = np.bincount(places, positive), np.bincount(places, negative)
    return positive @ (negative.cumsum() - negative / 2) / (positive.sum() * negative.sum())


def score(probabilities: np.ndarray, decisions: np.ndarray, truth: np.ndarray) -> Scores:
    """`truth[i, k]` is the weight with which row i has class k. `decisions` are classes' places.

    The AUC is that of each class against the rest, weighted by the classes' shares.
    """
    shares, weights = truth.sum(axis=0) / truth.sum(), truth.sum(axis=1)
    present = np.flatnonzero(shares)
    aucs = [
        _auc(probabilities[:, k], truth[:, k], weights - truth[:, k])
        for k in (present if len(present) > 1 else ())
        if (weights > truth[:, k]).any()
    ]
    return Scores(
        n_rows=len(truth),
        accuracy=float(truth[np.arange(len(truth)), decisions].sum() / truth.sum()),
        auc=float(shares[present] @ aucs) if len(aucs) == len(present) else None,
        log_loss=float(
            -(truth * np.log(probabilities.clip(LEAST_PROBABILITY))).sum() / truth.sum()
        ),
    )
