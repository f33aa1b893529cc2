"""Alarms that need no labels: shifts in the features and in a model's answers."""

from .monitor import Monitor
from .shifts import Shift

__all__ = ["Monitor", "Shift"]
