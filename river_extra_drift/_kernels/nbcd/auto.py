"""`forecast="auto"`: each closed window is a test of what one class's feature had forecast.

The tests settle how far the line is followed, and whether the class's lasting summary, a fading one
of its last rows, predicts better than its latest windows. Each test has a bounded say and no unit,
so a wild value is soon outvoted.
"""

import math

from ..arrays import Record
from ..jit import kernel

FADING = 0.95  # about twenty tests count: fewer are noisy, and more are slow to see a turn
# A test looks one window ahead, where the noise of the line's level counts against it. Late labels
# need it further ahead, where only its slope matters.
GENEROSITY = 1.5
LARGEST_CHANGE = 1.0  # deviations; a larger change has no more say, since it may be a wild value
UNTESTED = 1e-12  # a squared change so small is rounding, and leaves the line followed in full
LASTING_ROWS = 100.0  # of one class, or a window if that is more: a mean to a tenth of a deviation
LARGEST_MARGIN = 1.0  # log likelihood a row; a one-row window can lose by any amount
LEAST_LEAD = 1e-6  # the first test is a tie, which rounding must not decide
HOPELESS_LEAD = -6.0  # several clear losses: the summary holds an old concept or a wild value
RARE_COUNT = 1.0  # rows a window; with fewer, one window says next to nothing about a share
BURST_COUNT = 3.0  # by chance, a rare class has more rows in under 2% of windows


@kernel
def trust(cell: Record) -> float:
    """How far the line is followed, from 0 to 1: the regression of real on forecast changes.

    An untested line, as in every published setting, is followed in full.
    """
    ratio = (cell.real_change + UNTESTED) / (cell.forecast_change + UNTESTED)
    return min(max(GENEROSITY * ratio, 0.0), 1.0)


@kernel
def judge_line(cell: Record, product: float, forecast_square: float, real_square: float) -> None:
    """Take in the product and squares of the forecast and real changes since the last window.

    Changes are in shares, or in the feature's deviations.
    """
    size = max(forecast_square + real_square, LARGEST_CHANGE**2)
    if size < math.inf:
        cell.real_change = FADING * cell.real_change + product / size
        cell.forecast_change = FADING * cell.forecast_change + forecast_square / size


@kernel
def judge_lasting(cell: Record, margin: float) -> None:
    """Take in how much higher the log likelihood of a row was under the lasting summary."""
    if not math.isnan(margin):
        margin = min(max(margin, -LARGEST_MARGIN), LARGEST_MARGIN)
        cell.lasting_lead = FADING * cell.lasting_lead + margin


@kernel
def prefers_lasting(cell: Record) -> bool:
    return cell.lasting_lead > LEAST_LEAD


@kernel
def fade_lasting(cell: Record, feature: Record) -> float:
    """Make room in the lasting summary for the open window. Return the share that is kept."""
    memory = max(LASTING_ROWS, feature.window)
    kept = memory / (memory + cell.count)
    if cell.lasting_lead < HOPELESS_LEAD:
        kept = 0.0
    cell.lasting_count *= kept
    cell.lasting_windows *= kept
    return kept


@kernel
def prior_count(cell: Record) -> float:
    """The rows for which a class counts in the prior: a rare one's mean over many windows."""
    is_rare = cell.lasting_count < RARE_COUNT * cell.lasting_windows
    if is_rare and cell.closed_count <= BURST_COUNT:
        return cell.lasting_count / cell.lasting_windows
    return cell.closed_count
