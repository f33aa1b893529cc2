"""How far the tracker is left to itself, and when it takes over from a model that has no labels.

It takes over if the rows have moved away from where it was at the last label, by more than a change
in the classes' shares explains, and it was accurate, and the classes do not come in runs.
"""

import math

from ..arrays import Record, record
from ..jit import kernel

FRESH_ROWS = 16.0  # the tracker is frozen so long after the newest labelled row
YOUNG_ROWS = 100.0  # for which it only follows the answers
MOVE_MEMORY, LARGEST_MOVE = 100.0, 5.0  # rows, and nats a row
# The move that is clear, in nats a row. The worse the tracker was, the further the rows must move.
CLEAR_MOVE, MOVE_PER_REGRET, MOVE_PER_ERROR = 0.2, 8.0, 5.0
MOST_ERROR = 0.22  # classes that overlap more cannot be told apart without labels
LARGEST_TAKEOVER = 0.97  # which bounds the log loss of a tracker that has lost its way
# Regret is the accuracy that the tracker loses to the model. Few labels add a margin to it.
REGRET_MEMORY, MOST_REGRET, MARGIN = 200.0, 0.1, 0.6
LAPSE_MEMORY, CLEAR_LAPSE = 30.0, 0.2  # a short run of regret, which shows that it has lost its way
RUNS_MEMORY = 1000.0
MOST_RUNS = 0.1  # the share of the answers' variance that their recent mean may have
NOT_SUBNORMAL = 1e-30

TRUST = record("stale_rows newest_labelled moved regret error lapse n_regrets runs variety")


@kernel
def note_regret(trust: Record, own_error: float, error: float) -> None:
    """Compare the model's error on a row with the tracker's."""
    trust.n_regrets += 1.0
    regret = error - own_error + NOT_SUBNORMAL
    trust.error += (error + NOT_SUBNORMAL - trust.error) / min(trust.n_regrets, REGRET_MEMORY)
    trust.regret += (regret - trust.regret) / min(trust.n_regrets, REGRET_MEMORY)
    trust.lapse += (regret - trust.lapse) / min(trust.n_regrets, LAPSE_MEMORY)


@kernel
def note_runs(trust: Record, runs: float, variety: float) -> None:
    if trust.stale_rows <= FRESH_ROWS:
        trust.runs += (runs + NOT_SUBNORMAL - trust.runs) / RUNS_MEMORY
        trust.variety += (variety + NOT_SUBNORMAL - trust.variety) / RUNS_MEMORY


@kernel
def note_label(trust: Record, number: float) -> None:
    if number > trust.newest_labelled:
        trust.newest_labelled, trust.stale_rows, trust.moved = number, 0.0, 0.0


@kernel
def _doubt(trust: Record) -> float:
    return max(trust.regret, 0.0) + MARGIN / math.sqrt(trust.n_regrets + 1.0)


@kernel
def progress(trust: Record) -> float:
    """The rows' move, as a share of one that is clear."""
    return trust.moved / (
        CLEAR_MOVE + MOVE_PER_REGRET * _doubt(trust) + MOVE_PER_ERROR * trust.error
    )


@kernel
def note_move(trust: Record, lead: float) -> None:
    """`lead` is a row's log density by the tracker, less that by its frozen copy."""
    if progress(trust) < 1.0:  # it then stays, as classes that turn can come to look as they were
        trust.moved += (min(max(lead, -LARGEST_MOVE), LARGEST_MOVE) - trust.moved) / MOVE_MEMORY


@kernel
def takeover(trust: Record) -> float:
    """The share of the answer that goes to the tracker because the labels are stale."""
    has_runs = trust.runs > MOST_RUNS * trust.variety
    if has_runs or trust.error > MOST_ERROR or _doubt(trust) > MOST_REGRET:
        return 0.0
    return min(max(2.0 * progress(trust) - 1.0, 0.0), LARGEST_TAKEOVER)


@kernel
def guidance(trust: Record) -> float:
    """The share that the answer has in what the tracker learns, beside its own opinion."""
    return min(max(trust.lapse / CLEAR_LAPSE, 0.0), 1.0)
