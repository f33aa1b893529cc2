"""What the labels of the waiting rows are likely to be, from their answers and the scored labels.

`past` holds the probabilities of the scored rows, oldest first, and `truth` their weights by class.
"""

from collections.abc import Callable

import numpy as np

from .humps import read_humps

LEAST_PROBABILITY = 1e-12
FEWEST_LABELS = 30  # with fewer, the answers are taken at face value
SHRINKAGE = 2.0  # pulls a calibration towards face value, with the weight of a few labels
CLEAR_GAIN = 8.0  # nats on held-out labels, at which a calibration gets half the say
MOST_STEPS = 50


def _normalised(weights: np.ndarray) -> np.ndarray:
    weights = weights + LEAST_PROBABILITY
    return weights / weights.sum(axis=1, keepdims=True)


def _softmax(logits: np.ndarray) -> np.ndarray:
    return _normalised(np.exp(logits - logits.max(axis=1, keepdims=True)))


def _terms(probabilities: np.ndarray) -> np.ndarray:
    """Each class's log odds against the likeliest, and their log, which tames a very sure model."""
    logs = np.log(probabilities.clip(LEAST_PROBABILITY))
    behind = logs.max(axis=1, keepdims=True) - logs
    return -np.stack([behind, np.log1p(behind)], axis=-1)


def _fit_calibration(past: np.ndarray, truth: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A softmax regression with a slope for each term and an intercept for each class."""
    from scipy.optimize import minimize

    terms, weights = _terms(past), truth.sum(axis=1, keepdims=True)
    face_value = np.r_[1.0, 0.0, np.zeros(past.shape[1])]

    def loss(fit: np.ndarray) -> tuple[float, np.ndarray]:
        found, change = _softmax(terms @ fit[:2] + fit[2:]), fit - face_value
        errors = found * weights - truth
        slope = np.r_[np.tensordot(errors, terms, 2), errors.sum(axis=0)] + SHRINKAGE * change
        return SHRINKAGE / 2 * change @ change - (truth * np.log(found)).sum(), slope

    fit = minimize(loss, face_value, jac=True, method="L-BFGS-B", options={"maxfun": MOST_STEPS}).x
    return lambda probabilities: _softmax(_terms(probabilities) @ fit[:2] + fit[2:])


def _recalibrated(found: np.ndarray, past: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """As far as a calibration on the older half of the labels would have helped on the newer.

    One that would not is noise, or a lag that the model has since made up by itself.
    """
    half = len(past) // 2
    tried = _fit_calibration(past[:half], truth[:half])(past[half:])
    gain = (truth[half:] * np.log(tried / _normalised(past[half:]))).sum()
    if gain <= 0:
        return found
    say = gain**2 / (gain**2 + CLEAR_GAIN**2)
    return say * _fit_calibration(past, truth)(found) + (1 - say) * found


def believe(
    found: np.ndarray, still_waiting: np.ndarray, past: np.ndarray, truth: np.ndarray
) -> np.ndarray:
    """Each waiting row's chance of each class.

    `still_waiting` is the chance that a label of that class would not have come yet.
    """
    if len(past) < FEWEST_LABELS:
        return _normalised(found * still_waiting)
    truth = truth.clip(0)
    weights = truth.sum(axis=1)
    truth = truth * weights.sum() / (weights @ weights)  # uneven weights are worth fewer labels
    beliefs = _normalised(_recalibrated(found, past, truth) * still_waiting)
    if found.shape[1] != 2:
        return beliefs
    usual = _normalised(truth.sum(axis=0) * still_waiting)[:, 1]
    second = read_humps(_log_odds(found), beliefs[:, 1], usual, _log_odds(past), truth)
    return np.column_stack([1 - second, second])


def _log_odds(probabilities: np.ndarray) -> np.ndarray:
    return np.diff(np.log(probabilities.clip(LEAST_PROBABILITY)))[:, 0]
