"""Seeded drifting streams of `(x, y)` pairs that know their true probabilities and Bayes error."""

from ._base import DriftStream
from ._prior import PriorDrift
from ._pure import ClassDrift, CovariateDrift
from ._rotating import RotatingGaussians, RotatingHyperplane

__all__ = [
    "ClassDrift",
    "CovariateDrift",
    "DriftStream",
    "PriorDrift",
    "RotatingGaussians",
    "RotatingHyperplane",
]
