"""Decisions by costs or by an alert rate, around any classifier with probabilities."""

from .classifier import Decider

__all__ = ["Decider"]
