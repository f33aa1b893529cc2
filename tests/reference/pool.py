"""The pool as a Kalman filter in information form, with one matrix inverse for each step."""

import numpy as np
from scipy.special import softmax

from river_extra_drift._kernels.adaptive import pool as kernel
from river_extra_drift._kernels.adaptive.floors import HEAVIEST_ROW


def band_shares(position, n_bands):
    return np.array([np.interp(position, np.arange(n_bands), own) for own in np.eye(n_bands)])


def probabilities(weights, position, votes):
    return softmax(votes @ (band_shares(position, len(weights)) @ weights))


def sampled_weight(right, weight, n_rows):
    """A row that was foreseen well is seldom learnt, and then counts for those left out."""
    chance = min((1 - right) / kernel.SMALL_ERROR, 1) * (right <= kernel.CERTAINTY)
    is_drawn = np.modf(n_rows * kernel.SAMPLING_STEP)[0] < chance
    return min(weight, HEAVIEST_ROW) / chance if is_drawn else 0


def learn(weights, covariances, position, votes, label, weight, variances):
    """Every band's weights and covariance after one row."""
    weights, covariances = weights.copy(), covariances.copy()
    found = probabilities(weights, position, votes)
    right = found[label]
    # The label against the rest is a logistic regression on this input.
    others = np.arange(len(votes)) != label
    contrast = votes[label] - np.average(votes[others], axis=0, weights=found[others])
    gradient = (1 - right) * contrast
    hessian = (right + kernel.LEAST_CURVATURE) * (1 - right) * np.outer(contrast, contrast)
    shares = weight * band_shares(position, len(weights))
    for band in np.flatnonzero(shares):
        posterior = np.linalg.inv(np.linalg.inv(covariances[band]) + shares[band] * hessian)
        weights[band] += shares[band] * posterior @ gradient
        # The margin keeps the inverses' rounding from deciding for a vote that has been silent.
        has_room = np.diag(posterior) < variances * (1 - 1e-12)
        covariances[band] = posterior + kernel.WANDERING * kernel.CAUTION**band * np.diag(has_room)
    return weights, covariances
