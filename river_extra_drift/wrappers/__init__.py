"""Classifiers that hold other classifiers."""

from .base import allowed_labels, innermost, time_column
from .decider import Decider
from .frozen import Frozen
from .per_key import PerKey

__all__ = ["Decider", "Frozen", "PerKey", "allowed_labels", "innermost", "time_column"]
