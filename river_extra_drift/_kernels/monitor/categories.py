"""A feature's categories, each known by a code above 0: its group, and whether it is new."""

from ..arrays import Integers, Records
from ..jit import kernel
from .state import N_GROUPS, N_SETS, N_WAYS

NEW_BLOCKS = 4  # a category stays new so long, or a few new ones with many rows would be missed


@kernel
def group_of(founders: Integers, code: int) -> int:
    """The first categories get a group each, and the later ones are dealt among them by code."""
    for group in range(N_GROUPS):
        if founders[group] == 0:
            founders[group] = code
        if founders[group] == code:
            return group
    return code // N_SETS % N_GROUPS


@kernel
def is_new(table: Records, code: int, now: int) -> bool:
    """Note a category in block `now`. The longest unseen of its set makes way for it."""
    ways, oldest = table[code % N_SETS], 0
    for way in range(N_WAYS):
        if ways[way].code == code:
            ways[way].last_seen = now + 1
            return now - ways[way].first_seen < NEW_BLOCKS
        if ways[way].last_seen < ways[oldest].last_seen:
            oldest = way
    ways[oldest].code, ways[oldest].first_seen, ways[oldest].last_seen = code, now, now + 1
    return True
