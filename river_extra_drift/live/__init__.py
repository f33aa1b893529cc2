"""A classifier in service: rows that wait for their labels, and what they show meanwhile."""

from .classifier import Live
from .report import LiveReport

__all__ = ["Live", "LiveReport"]
