"""The last rows learnt, in the order in which their labels came.

Every model keeps their times and labels, which show how late each class is. A model with trees
keeps more of them, and their readings too.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Integers, Singles, block
from ..common import Sizes
from ..jit import kernel
from .readings import GAP, N_CALENDAR

SHORT, LONG = 4096, 32_768  # rows
MOST_COLUMNS = 512  # whose readings are kept, which then take 64 MB


class History(NamedTuple):
    n_added: Integers
    times: Floats
    arrivals: Floats  # the latest time that was known when the label came
    labels: NDArray[np.int32]
    weights: Singles
    readings: Singles
    members: Floats  # the rows of each class


def count_places(capacity: Sizes, is_long: bool = True) -> int:
    return min(LONG if is_long else SHORT, capacity.rows)


def blueprint(capacity: Sizes, is_long: bool) -> History:
    n_places = count_places(capacity, is_long)
    n_readings = N_CALENDAR + min(capacity.columns, MOST_COLUMNS) if is_long else 0
    return History(
        n_added=block(np.int64, bounds=capacity.rows + 1),
        times=block(place=n_places),
        arrivals=block(place=n_places),
        labels=block(np.int32, place=n_places, bounds=max(capacity.classes, 1)),
        weights=block(np.float32, place=n_places),
        readings=block(np.float32, reading=n_readings, place=n_places, fill=GAP),
        members=block(label=capacity.classes),
    )


@kernel
def count_rows(history: History) -> int:
    return min(history.n_added[0], len(history.times))


@kernel
def place_of(history: History, age: int) -> int:
    """The place of the row that came this many before the newest."""
    return (history.n_added[0] - 1 - age) % len(history.times)


@kernel
def add(
    history: History, readings: Singles, t: float, latest: float, label: int, weight: float
) -> None:
    history.n_added[0] += 1
    place = place_of(history, 0)
    if history.n_added[0] > len(history.times):
        history.members[history.labels[place]] -= 1.0
    history.members[label] += 1.0
    history.times[place], history.arrivals[place] = t, latest
    history.labels[place], history.weights[place] = label, weight
    for i in range(min(len(readings), len(history.readings))):
        history.readings[i, place] = readings[i]
