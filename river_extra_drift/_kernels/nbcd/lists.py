"""Which categories of a feature a class has had in its open or kept windows.

Only they are ever walked, so a row's cost does not depend on how many categories there are. The
lists are linked through the slots, and walked by their length: a damaged file cannot make one
endless.
"""

import numpy as np

from ..arrays import Integers, Record, Records
from ..jit import kernel
from .state import Tables

# Most categories of a large feature came once or twice, and share a few lines. Rows with unequal
# weights share none, so the search for a like one must end.
LONGEST_SEARCH = 32


@kernel
def enlist(table: Record, categories: Records, slot: int) -> None:
    category = categories[slot]
    category.is_listed, category.next_listed = 1.0, table.first_listed
    table.first_listed = slot
    table.n_listed += 1


@kernel
def add_line(table: Record, categories: Records, slot: int) -> None:
    """Count a category's line in the list of distinct lines."""
    category, other = categories[slot], table.first_line
    for _ in range(min(table.n_lines, LONGEST_SEARCH)):
        line = categories[other]
        if line.level == category.level and line.slope == category.slope:
            line.n_alike += 1.0
            return
        other = line.next_line
    category.n_alike, category.next_line = 1.0, table.first_line
    table.first_line = slot
    table.n_lines += 1


def relink(tables: Tables, j: int, slots: Integers) -> None:
    """Build feature j's lists anew from its `slots`, after their contents were changed outside."""
    for k, table in enumerate(tables.lists[:, j]):
        categories, history = tables.categories[k], tables.history[k]
        is_listed = (categories["count"][slots] > 0) | history[slots].any(axis=1)
        listed = slots[is_listed]
        categories["is_listed"][slots] = categories["n_alike"][slots] = is_listed
        categories["next_listed"][listed] = categories["next_line"][listed] = np.roll(listed, -1)
        table["first_listed"] = table["first_line"] = listed[0] if len(listed) else 0
        table["n_listed"] = len(listed)
        table["n_lines"] = len(listed) if table["n_lines"] else 0
