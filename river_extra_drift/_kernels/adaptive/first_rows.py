"""A young model's rows. They are far smaller than its state, so a file holds them in its place."""

from typing import Any

import numpy as np

from ..arrays import Floats, Record, block
from ..common import Sizes, is_present
from ..jit import kernel

MOST_ROWS = 64
TIME, LABEL, WEIGHT, FIRST_COLUMN = range(4)


def blueprint(capacity: Sizes) -> Any:
    n_rows = capacity.rows if capacity.rows <= MOST_ROWS else 0
    return block(row=n_rows, cell=FIRST_COLUMN + capacity.columns, fill=np.nan, has_gaps=True)


@kernel
def note(
    rows: Floats, place: int, keeper: Record, row: Floats, t: float, label: int, weight: float
) -> None:
    if place < len(rows):
        rows[place, TIME] = t if keeper.has_times else np.nan
        rows[place, LABEL], rows[place, WEIGHT] = label, weight
        for j in range(len(row)):
            rows[place, FIRST_COLUMN + j] = row[j] if is_present(row[j]) else np.nan
