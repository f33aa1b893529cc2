"""The log prior that a rare class's probability is given.

The rule itself moves the boundary towards the smaller class, which is enough while the classes'
shares are of one order. It cannot keep up with a rare class, which would be far too likely.
"""

import math

from ..arrays import Record
from ..common import CLASSES
from ..jit import kernel
from .state import State

# A class's share is measured over about so many of its own rows, however far back they reach.
MEMORY = 20.0
UNSEEN_ROWS = 0.5  # added to each count, as in Jeffreys' prior
# In log odds against the commonest class: where the prior starts to count, and how steeply.
RARE, STEEPNESS = math.log(10.0), 1.6
MOST_SAY = 0.9  # the share of the log odds that counts at most: the rule has allowed for the rest


@kernel
def _share(own: Record) -> float:
    return (own.count + UNSEEN_ROWS) / (own.rows + UNSEEN_ROWS)


@kernel
def close_block(state: State) -> None:
    """Bring each class's `rarity` up to date."""
    classes, block_rows, top = state.classes[: state.index.sizes[CLASSES]], 0.0, 0.0
    for k in range(len(classes)):
        block_rows += classes[k].block_count
    for k in range(len(classes)):
        own = classes[k]
        kept = math.exp(-own.block_count / MEMORY)
        own.count, own.rows = kept * own.count + own.block_count, kept * own.rows + block_rows
        own.block_count, top = 0.0, max(top, _share(own))
    for k in range(len(classes)):
        odds = math.log(top / _share(classes[k]))
        classes[k].rarity = min(max(STEEPNESS * (odds - RARE), 0.0), MOST_SAY * odds)
