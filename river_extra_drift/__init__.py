"""River classifiers that forecast concept drift instead of reacting to it."""

import importlib
from typing import TYPE_CHECKING, Any

from . import limits, schedules
from .adaptive import AdaptiveLVQ, AdaptiveNBCD, DriftForecastingClassifier
from .importance import feature_importance
from .live import Live, LiveReport
from .lvq import LVQ1
from .monitor import Shift
from .naive_bayes import NBCD, NaiveBayes
from .persistence import load, save
from .progressive import progressive_predictions
from .report import DriftReport
from .wrappers import Decider, Frozen, PerKey

if TYPE_CHECKING:
    from . import cluster, plot, synth, theory

__all__ = [
    "LVQ1",
    "NBCD",
    "AdaptiveLVQ",
    "AdaptiveNBCD",
    "Decider",
    "DriftForecastingClassifier",
    "DriftReport",
    "Frozen",
    "Live",
    "LiveReport",
    "NaiveBayes",
    "PerKey",
    "Shift",
    "cluster",
    "feature_importance",
    "limits",
    "load",
    "plot",
    "progressive_predictions",
    "save",
    "schedules",
    "synth",
    "theory",
]


def __getattr__(name: str) -> Any:
    # These import SciPy or an extra, which a program that only classifies should not wait for.
    if name in ("cluster", "plot", "synth", "theory"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
