"""The statistical physics of LVQ under drift: exact learning curves, Monte Carlo, and tuning."""

from .clusters import bayes_error, best_linear_error
from .curve import DivergenceError, LearningCurve
from .monte_carlo import lvq1_arguments, simulate
from .ode import learning_curve
from .tuning import BestSettings, best_settings

__all__ = [
    "BestSettings",
    "DivergenceError",
    "LearningCurve",
    "bayes_error",
    "best_linear_error",
    "best_settings",
    "learning_curve",
    "lvq1_arguments",
    "simulate",
]
