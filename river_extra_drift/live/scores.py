"""Scores of probabilities against labels that are weighted, or only believed."""

import dataclasses

import numpy as np

LEAST_PROBABILITY = 1e-6  # keeps one confident miss from deciding a log loss
LEAST_SHARE = 1e-9  # less is rounding, and no class


@dataclasses.dataclass(frozen=True)
class Scores:
    """How well some rows were answered. `auc` is None unless they hold two classes."""

    n_rows: int
    accuracy: float
    auc: float | None
    log_loss: float


def auc(scores: np.ndarray, positive: np.ndarray, negative: np.ndarray) -> float:
    """The chance that a positive row scores above a negative one. A tie counts a half."""
    places = np.unique(scores, return_inverse=True)[1]
    positive, negative = np.bincount(places, positive), np.bincount(places, negative)
    return float(positive / positive.sum() @ (negative.cumsum() - negative / 2) / negative.sum())


def score(probabilities: np.ndarray, decisions: np.ndarray, truth: np.ndarray) -> Scores:
    """`truth[i, k]` is the weight with which row i has class k. `decisions` are classes' places.

    The AUC is that of each class against the rest, weighted by the classes' shares. A weight may be
    negative, to take back a part of some others, so the results are clipped.
    """
    truth = truth / truth.sum()
    shares, weights = truth.sum(axis=0), truth.sum(axis=1)
    present = [k for k, share in enumerate(shares) if LEAST_SHARE < share < 1 - LEAST_SHARE]
    aucs = [auc(probabilities[:, k], truth[:, k], weights - truth[:, k]) for k in present]
    return Scores(
        n_rows=len(truth),
        accuracy=float(truth[np.arange(len(truth)), decisions].sum().clip(0, 1)),
        auc=float(np.average(aucs, weights=shares[present]).clip(0, 1)) if aucs else None,
        log_loss=max(0.0, float(-(truth * np.log(probabilities.clip(LEAST_PROBABILITY))).sum())),
    )
