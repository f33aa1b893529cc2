"""Fleets and sweeps on the user's own Dask `Client`."""

from .fleet import load_fleet, run_fleet
from .sweeps import sweep

__all__ = ["load_fleet", "run_fleet", "sweep"]
