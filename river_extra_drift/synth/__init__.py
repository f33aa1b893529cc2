"""Seeded drifting streams of `(x, y)` pairs that know their true probabilities."""

from ._base import DriftStream
from ._prior import PriorDrift
from ._pure import ClassDrift, CovariateDrift
from ._rotating import RotatingGaussians, RotatingHyperplane
from ._transactions import Transactions

__all__ = [
    "ClassDrift",
    "CovariateDrift",
    "DriftStream",
    "PriorDrift",
    "RotatingGaussians",
    "RotatingHyperplane",
    "Transactions",
]
