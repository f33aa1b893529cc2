"""The daily cycle: a signal's usual departure from its mean in each quarter of an hour.

It is updated once a round, which is a day or more, and used only where it has helped.
"""

import math

from ..arrays import Floats, Integers, Record, Records
from ..jit import kernel
from .state import BLOCK_ROWS, DAILY, LEVEL, N_BINS, PLAIN

SECONDS_A_DAY = 86_400.0
# Unix times in seconds stay below this until the year 5138, and in milliseconds passed it in 1973.
LARGEST_UNIX_SECONDS = 1e11
SHORTEST_ROUND = 5  # blocks; a slow stream needs several days to fill the bins
KEPT = 0.85  # of the earlier rounds' weight, so that the cycle can follow the seasons
# While a cycle is learnt anew: for how long, the weight kept, and the share of it that is in doubt.
UNSURE_ROUNDS, KEPT_IF_UNSURE, UNSURE_SWING = 2, 0.2, 0.5
# The cycle is taken up when it leaves this share of the squared error, and dropped at that one.
HELPS, HELPS_NO_MORE = 0.7, 1.0
AGREES, AGREES_NO_MORE = 3.5, 1.0  # the same for a round's correlation with it, in standard errors
FALSE_SWING = 2.0  # times the round's own variance between bins
UNEVEN = 1.15  # a share's noise follows its cycle, so the last hours may understate it
# A bin is rough if its blocks span this many times the usual range, and so many deviations.
ROUGH_RANGES, ROUGH_DEVIATIONS = 2.5, 0.5


@kernel
def _middle(a: float, b: float, c: float) -> float:
    """The median, which one wild or missing stamp does not spoil."""
    if a != a or c != c:
        return b if b == b else (a if a == a else c)
    return max(min(a, c), min(max(a, c), b)) if b == b else c


@kernel
def place_rows(moments: Floats, are_dates: bool, bins: Integers) -> tuple[float, float]:
    """Write each row's bin. Return the days at which the block starts and ends, or NaN."""
    start = end = math.nan
    for i in range(BLOCK_ROWS - 2):
        j = BLOCK_ROWS - 3 - i
        start = start if start == start else _middle(moments[i], moments[i + 1], moments[i + 2])
        end = end if end == end else _middle(moments[j], moments[j + 1], moments[j + 2])
    if not abs(start) + abs(end) < math.inf:
        return math.nan, math.nan
    day = 1e6 * SECONDS_A_DAY if are_dates else SECONDS_A_DAY
    while not are_dates and abs(end) / day >= LARGEST_UNIX_SECONDS / SECONDS_A_DAY:
        day *= 1000.0
    moment = start
    for i in range(BLOCK_ROWS):
        moment = moments[i] if abs(moments[i]) < math.inf else moment
        bins[i] = min(int(moment % day / (day / N_BINS)), N_BINS - 1)
    return start / day, end / day


@kernel
def is_round_over(header: Record, start: float, end: float) -> bool:
    """Also sets when the next round ends."""
    if not header.has_round or end < header.round_end - 2.0:  # or the clock was set back
        header.round_end, header.round_start, header.has_round = start + 1.0, header.n_blocks, 1
    # The next row may be the next day's first.
    reached = end + 2.0 * max(end - start, 0.0) / BLOCK_ROWS
    if reached < header.round_end or header.n_blocks + 1 - header.round_start < SHORTEST_ROUND:
        return False
    header.round_end += 1.0 + (reached - header.round_end) // 1.0
    header.round_start = header.n_blocks + 1
    return True


@kernel
def note_level(signal: Record, own: Record, level: float) -> None:
    """Widen the range of the bin `own` to hold this block's level and the last one's."""
    if not own.has_range:
        own.low, own.high, own.has_range = signal.last_level, signal.last_level, 1
    own.low, own.high = min(own.low, level), max(own.high, level)
    signal.last_level = level


@kernel
def _mark_rough_bins(bins: Records, variance: float) -> None:
    """In a rough bin the cycle itself jumps, so the bin's mean says little of any one block."""
    usual = math.inf
    for _ in range(2):  # the second pass leaves the widest out
        total, count = 0.0, 0
        for own in bins:
            if own.has_range and own.high - own.low <= ROUGH_RANGES * usual:
                total, count = total + own.high - own.low, count + 1
        usual = total / max(count, 1)
    widest = max(ROUGH_RANGES * usual, ROUGH_DEVIATIONS * math.sqrt(variance))
    for own in bins:
        is_long = 2 * own.count >= BLOCK_ROWS  # a short bin mostly lies whole in one block
        own.is_rough = is_long and own.has_range and own.high - own.low > widest


@kernel
def _smoothed(bins: Records, b: int) -> float:
    before, after = bins[b - 1 if b else N_BINS - 1], bins[b + 1 if b + 1 < N_BINS else 0]
    return (before.usual + bins[b].usual + after.usual) / 3.0


@kernel
def _choose_view(signal: Record, bins: Records, mean: float, offset: float, count: float) -> bool:
    """Compare this round's errors with the cycle and without. Return whether the cycle is false.

    It is false if it is unused and swings far more than the round did: a shift has got into it.
    """
    # A steady climb looks the same every day too, but it shows in the days' means.
    is_doubted = signal.in_view == PLAIN and signal.has_last_mean
    climb = count * (mean - signal.last_mean) ** 2 if is_doubted else 0.0
    swung = left = product = squares = n_bins = 0.0
    for b, own in enumerate(bins):
        if own.count and own.weight:
            level, smooth = own.total / own.count, _smoothed(bins, b) + offset - mean
            swung += own.count * (level - mean) ** 2
            left += own.count * (level - offset - own.usual) ** 2
            product += own.count * (level - mean) * smooth
            squares, n_bins = squares + own.count * smooth**2, n_bins + 1.0
    plain, daily = swung + climb, left + climb
    if plain > 0.0 or daily > 0.0:  # as shares, so that one wild round is soon forgotten
        signal.plain_error = KEPT * signal.plain_error + plain / (plain + daily)
        signal.daily_error = KEPT * signal.daily_error + daily / (plain + daily)
    is_plain = signal.in_view == PLAIN
    helps = signal.daily_error < (HELPS if is_plain else HELPS_NO_MORE) * signal.plain_error
    # A weak cycle is lost in each bin's noise, but shows in the correlation over all the bins.
    least = (AGREES if is_plain else AGREES_NO_MORE) * math.sqrt(plain) * math.sqrt(squares)
    signal.in_view = DAILY if helps or product * math.sqrt(n_bins) > least else PLAIN
    return signal.in_view == PLAIN and squares > FALSE_SWING * swung


@kernel
def end_round(signal: Record, bins: Records, variance: float) -> None:
    """Fold the round's rows into the cycle, less their mean, so that it absorbs no shift."""
    total = count = excess = known = 0.0
    for own in bins:
        total, count = total + own.total, count + own.count
        if own.weight:
            excess, known = excess + own.total - own.count * own.usual, known + own.count
    if count and not signal.is_spoilt:
        mean, kept = total / count, KEPT_IF_UNSURE if signal.unsure_rounds else KEPT
        offset = excess / known if known else mean
        if known and _choose_view(signal, bins, mean, offset, known):
            kept, offset = 0.0, mean
        _mark_rough_bins(bins, variance)
        for own in bins:
            if own.count:
                own.weight = kept * own.weight + own.count
                own.usual += (own.total - own.count * (offset + own.usual)) / own.weight
        signal.last_mean, signal.n_rounds = mean, kept * signal.n_rounds + 1.0
        signal.unsure_rounds = max(signal.unsure_rounds - 1, 0)
    signal.has_last_mean = count > 0.0 and not signal.is_spoilt
    signal.is_spoilt = 0
    for own in bins:
        own.total, own.count, own.has_range = 0.0, 0.0, 0


@kernel
def note_shift(signal: Record) -> None:
    """Keep a shift out of the cycle, and learn the cycle anew if its shape may have changed.

    A mean usually just moves, unless it does so in two rounds running. Shares cannot just move.
    """
    if signal.kind != LEVEL or not signal.has_last_mean:
        signal.unsure_rounds = UNSURE_ROUNDS
    signal.is_spoilt = signal.has_last_mean


@kernel
def caution(signal: Record, own: Record) -> float:
    """The factor on the standard error, since the cycle is itself a noisy mean of a few rounds.

    Where many bins make a block, the test sees that noise by itself.
    """
    unseen = min(own.weight / (signal.n_rounds * BLOCK_ROWS), 1.0)
    return math.sqrt(1.0 + unseen / signal.n_rounds) * (1.0 if signal.kind == LEVEL else UNEVEN)


@kernel
def doubt(signal: Record, bins: Records, latest: int, n_blocks: int) -> float:
    """How far the cycle may be wrong about the blocks up to the bin `latest`, noise aside."""
    if signal.unsure_rounds:
        return UNSURE_SWING * swing(bins)
    largest = 0.0  # it moves within a bin too, which matters where a bin has many rows
    for b in range(latest - 2, latest + 1):
        largest = max(largest, abs(bins[(b + 1) % N_BINS].usual - bins[b % N_BINS].usual))
    return largest * min(bins[latest].weight / (signal.n_rounds * n_blocks * BLOCK_ROWS), 1.0)


@kernel
def swing(bins: Records) -> float:
    """How far the cycle takes a block, from its lowest to its highest."""
    low = high = rough = 0.0
    for own in bins:
        low, high = min(low, own.usual), max(high, own.usual)
        rough = max(rough, own.high - own.low) if own.is_rough else rough
    return max(high - low, rough)
