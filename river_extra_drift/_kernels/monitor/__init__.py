"""Alarms with no labels, raised block by block. `docs/alarms.md` gives the method."""
