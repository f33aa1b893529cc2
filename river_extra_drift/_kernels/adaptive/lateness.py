"""How much a late label's lateness should count against it.

A label that comes after newer ones should count for less in a short memory. But where labels are
steadily later for some classes than for others, that would favour the quick classes. There labels
are taken in the order in which they come, unless they are far later than usual.

A class is slow if its labels are later than those that come just before them. So a batch that is
merely in reverse, shuffled or sorted by class has no slow class.
"""

from typing import NamedTuple

from ..arrays import Floats, Records, block, record
from ..common import Sizes
from ..jit import kernel
from .floors import NOT_SUBNORMAL

MEMORY = 512.0  # rows, of the means
# The classes differ if the deviation of their excess is this share of the mean lateness, plus so
# many rows. Chance gives about a third of that share.
UNEVEN, SLACK = 0.1, 4.0
HOLD = 8192.0  # rows; classes whose mean lateness crosses are not alike for that
TAIL = 8.0  # times the mean: delays have long tails

HEADER = record("last usual variance rows_left")


class Lateness(NamedTuple):
    header: Records
    excess: Floats  # each class's mean lateness over that of the label before


def blueprint(capacity: Sizes) -> Lateness:
    return Lateness(block(HEADER), block(label=capacity.classes))


@kernel
def judge(
    state: Lateness, rows: int, label: int, step: float, behind: float
) -> tuple[float, float]:
    """The step and the lateness of the row after this many, as the experts are to take them."""
    header, excess = state.header[0], state.excess
    excess[label] += (behind - header.last - excess[label]) / MEMORY + NOT_SUBNORMAL
    header.usual += (behind - header.usual) / min(rows + 1.0, MEMORY) + NOT_SUBNORMAL
    header.variance += (excess[label] ** 2 - header.variance) / MEMORY + NOT_SUBNORMAL
    is_uneven = header.variance > (UNEVEN * header.usual + SLACK) ** 2
    header.last, header.rows_left = behind, HOLD if is_uneven else max(header.rows_left - 1.0, 0.0)
    if header.rows_left == 0.0:
        return step, behind
    return 1.0, max(behind - TAIL * header.usual, 0.0)
