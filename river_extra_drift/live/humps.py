"""The shares of two classes among rows with no labels, from the two humps of their log odds.

The labelled rows show each class's hump. For a stretch of waiting rows, the humps' sizes are fitted
by maximum likelihood, as in Saerens, Latinne and Decaestecker (2002). Their common place and width
are fitted too, because a model that learns moves all its answers as it follows the shares.

Rows whose features have moved can pass for a change of shares, so the fit has a say only where the
classes lie apart, and it explains the log odds well, and better than one hump does.
"""

from typing import NamedTuple

import numpy as np

from .scores import auc

FEWEST_OF_A_CLASS, FEWEST_ROWS = 50, 200
STRETCH_ROWS, MOST_STRETCHES = 500, 12
PAST_STRETCHES, CENTRING_ROUNDS = 8, 10
# Log odds are measured in standard deviations within a class.
EDGES = np.linspace(-8, 8, 65)
BIN_WIDTH, CENTRES = EDGES[1] - EDGES[0], (EDGES[1:] + EDGES[:-1]) / 2
SMOOTHING, LEAST_DENSITY = 0.25, 1e-4
SHARE_LOG_ODDS = np.linspace(-4.5, 4.5, 46)
SHARES = 1 / (1 + np.exp(-SHARE_LOG_ODDS))
LOG_SCALES = np.linspace(-0.4, 0.4, 17)
USUAL_LOG_SCALE = 0.1
USUAL_SURPRISE = (
    1.0  # in a share's log odds; it keeps a large hump from passing for the other class
)
PEAK_WIDTH = 0.7
# Evidence is in nats for each stretch, beyond what chance gives.
CLEAR_SECOND_HUMP, CLEAR_CHANGE = 2.0, 1.0
POOR_FIT = 0.03  # nats a row
APART = 0.87, 0.91  # between these AUCs, two normal humps begin to show as two


class Evidence(NamedTuple):
    """How much likelier a stretch's fit is than some others, in nats."""

    over_one_hump: float
    over_believed_share: float
    over_usual_share: float
    over_histogram: float


class Humps:
    """Each class's density of log odds, less the model's drift among the labelled rows."""

    def __init__(self, log_odds: np.ndarray, truth: np.ndarray):
        weights, totals = truth.sum(axis=1), truth.sum(axis=0)
        stretches = np.arange(len(truth)) * PAST_STRETCHES // len(truth)
        labels = truth.argmax(axis=1)
        for _ in range(CENTRING_ROUNDS):
            means = log_odds @ truth / totals
            residuals = log_odds - means[labels]
            drift = np.bincount(stretches, weights * residuals) / np.bincount(stretches, weights)
            log_odds = log_odds - drift[stretches]
        self.unit = max(float(np.sqrt(weights @ residuals**2 / weights.sum())), 1e-9)
        self._means = (means - means.mean()) / self.unit
        self.auc = auc(log_odds, truth[:, 1], truth[:, 0])
        # Drawn in a little, as the smoothing widens them again.
        points = self._means[labels] + residuals / self.unit * np.sqrt(1 - SMOOTHING**2)
        kernel = _normal((CENTRES[:, None] - points) / SMOOTHING) / SMOOTHING
        self._densities = (kernel @ truth / totals).T + LEAST_DENSITY

    def _mix(self, points: np.ndarray, share: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each class's part of the density, at points that are measured from the mixture's mean."""
        points = points + self._means[0] + share * (self._means[1] - self._means[0])
        first, second = (np.interp(points, CENTRES, density) for density in self._densities)
        return (1 - share) * first, share * second

    def fit(
        self, log_odds: np.ndarray, believed: float, usual: float
    ) -> tuple[np.ndarray, Evidence]:
        """One stretch's beliefs in the second class, and the evidence for them."""
        points = ((log_odds - log_odds.mean()) / self.unit).clip(EDGES[0], EDGES[-1])
        counts = np.histogram(points, EDGES)[0]
        centres, counts = CENTRES[counts > 0], counts[counts > 0]
        scales = np.exp(LOG_SCALES)[:, None]
        densities = scales * np.add(*self._mix(centres * scales, SHARES[:, None, None]))
        likelihoods = np.log(densities) @ counts - (LOG_SCALES / USUAL_LOG_SCALE) ** 2 / 2
        surprises = (SHARE_LOG_ODDS - np.interp(believed, SHARES, SHARE_LOG_ODDS)) / USUAL_SURPRISE
        # The believed share only chooses among the peaks, so that it does not bias the fit.
        peak = SHARE_LOG_ODDS[(likelihoods.max(axis=1) - surprises**2 / 2).argmax()]
        nearby = np.where(abs(SHARE_LOG_ODDS - peak)[:, None] < PEAK_WIDTH, likelihoods, -np.inf)
        share, scale = np.unravel_index(nearby.argmax(), nearby.shape)
        first, second = self._mix(points * scales[scale], SHARES[share])

        best, by_share = likelihoods[share, scale], likelihoods.max(axis=1)
        spread = max(float(np.sqrt(counts @ centres**2 / len(points))), BIN_WIDTH)
        one_hump = counts @ np.log(_normal(centres / spread) / spread + LEAST_DENSITY)
        histogram = counts @ np.log(counts / len(points) / BIN_WIDTH)
        # By chance, each free parameter gains half a nat.
        return second / (first + second), Evidence(
            over_one_hump=best - one_hump,
            over_believed_share=best - np.interp(believed, SHARES, by_share) - 0.5,
            over_usual_share=best - np.interp(usual, SHARES, by_share) - 0.5,
            over_histogram=best - histogram + len(counts) / 2,
        )


def _normal(points: np.ndarray) -> np.ndarray:
    return np.exp(-(points**2) / 2) / np.sqrt(2 * np.pi)


def _probability(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds))


def read_humps(
    log_odds: np.ndarray,
    beliefs: np.ndarray,
    usual: np.ndarray,
    past_log_odds: np.ndarray,
    truth: np.ndarray,
) -> np.ndarray:
    """Revise the `beliefs` in the second class. `usual` is what the labels' shares suggest."""
    if len(log_odds) < FEWEST_ROWS or (truth > 0).sum(axis=0).min() < FEWEST_OF_A_CLASS:
        return beliefs
    humps = Humps(past_log_odds, truth)
    n_stretches = min(max(len(log_odds) // STRETCH_ROWS, 1), MOST_STRETCHES)
    stretches = np.array_split(np.arange(len(log_odds)), n_stretches)
    fits = [humps.fit(log_odds[own], beliefs[own].mean(), usual[own].mean()) for own in stretches]
    evidence = Evidence(*np.mean([own for _, own in fits], axis=0))

    # Humps of the usual sizes that have only moved are the features' doing, unless the model's
    # answers were off before and are catching up with the labels.
    weights = truth.sum(axis=1)
    was_off = abs(weights @ _probability(past_log_odds) - truth[:, 1].sum()) / weights.sum()
    is_catching_up = abs(_probability(log_odds).mean() - usual.mean()) < was_off
    conditions = [
        np.interp(humps.auc, APART, [0, 1]),
        evidence.over_one_hump / CLEAR_SECOND_HUMP,
        evidence.over_believed_share / CLEAR_CHANGE,
        1.0 if is_catching_up else evidence.over_usual_share / CLEAR_CHANGE,
        2 + evidence.over_histogram * n_stretches / len(log_odds) / POOR_FIT,
    ]
    say = np.clip(conditions, 0, 1).prod()
    revised = beliefs.copy()
    for rows, (fitted, own) in zip(stretches, fits, strict=True):
        if own.over_one_hump > 0:
            revised[rows] += say * (fitted - beliefs[rows])
    return revised
