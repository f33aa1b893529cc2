"""A series of summaries: its recent blocks one by one, and its long past in cells that widen."""

from ..arrays import Record, Records
from ..jit import kernel
from .state import MOST_DOUBLINGS, N_CELLS, RECENT

FAST_BLOCKS, SLOW_BLOCKS = 4, 32  # the memories of two running means, which part after a shift


@kernel
def copy(target: Record, source: Record) -> None:
    target.level, target.variance = source.level, source.variance
    target.step, target.per_row, target.block = source.step, source.per_row, source.block


@kernel
def _merge(target: Record, source: Record, share: float) -> None:
    """Make `target` the summary of both, of which `source` is this share."""
    gap = source.level - target.level
    target.level += share * gap
    target.variance += share * (source.variance - target.variance + (1.0 - share) * gap * gap)
    target.step += share * (source.step - target.step)
    target.per_row = (1.0 - share) ** 2 * target.per_row + share**2 * source.per_row


@kernel
def cell_width(series: Record) -> int:
    """In blocks."""
    return 2 << series.doublings


@kernel
def _make_room(series: Record, cells: Records) -> None:
    if series.doublings < MOST_DOUBLINGS:
        for c in range(N_CELLS // 2):
            copy(cells[c], cells[2 * c])
            _merge(cells[c], cells[2 * c + 1], 0.5)
        series.n_cells, series.first_cell = N_CELLS // 2, (series.first_cell + 1) // 2
        series.doublings += 1
    else:
        for c in range(N_CELLS - 1):
            copy(cells[c], cells[c + 1])
        series.n_cells, series.first_cell = N_CELLS - 1, max(series.first_cell - 1, 0)


@kernel
def append(series: Record, entries: Records, cells: Records, summary: Record) -> None:
    copy(entries[series.n_entries % RECENT], summary)
    series.n_entries += 1
    age = max(series.n_entries - series.first_entry, 1)
    series.fast += (summary.level - series.fast) / min(age, FAST_BLOCKS)
    series.slow += (summary.level - series.slow) / min(age, SLOW_BLOCKS)
    series.cell_fill += 1
    if series.cell_fill == 1:
        copy(cells[series.n_cells], summary)
    else:
        _merge(cells[series.n_cells], summary, 1.0 / series.cell_fill)
    if series.cell_fill >= cell_width(series):
        series.n_cells, series.cell_fill = series.n_cells + 1, 0
        if series.n_cells == N_CELLS:
            _make_room(series, cells)


@kernel
def unroll(series: Record, entries: Records, summaries: Records) -> int:
    """Write the entries since the last restart into `summaries`, oldest first, and count them."""
    first = min(max(series.first_entry, series.n_entries - RECENT), series.n_entries)
    for i in range(first, series.n_entries):
        copy(summaries[i - first], entries[i % RECENT])
    return series.n_entries - first


@kernel
def latest_level(series: Record, entries: Records, n_blocks: int) -> float:
    first, total = max(series.n_entries - n_blocks, 0), 0.0
    for i in range(first, series.n_entries):
        total += entries[i % RECENT].level
    return total / max(series.n_entries - first, 1)


@kernel
def restart(series: Record, n_kept: int) -> None:
    """Compare what follows with no more of the past than the latest `n_kept` blocks."""
    series.first_entry = max(series.n_entries - n_kept, series.first_entry)
    series.first_cell = series.n_cells + 1
    series.slow = series.fast
