import numpy as np
import pytest
from numpy.testing import assert_array_equal

from river_extra_drift._core.storage import allocate
from river_extra_drift._kernels import timekeeping as kernel

from . import timekeeping

ROWS = np.arange(400.0)


def scattered(share, values):
    rng = np.random.default_rng(0)
    return np.where(rng.random(len(ROWS)) < share, rng.choice(values, len(ROWS)), ROWS)


STAMPS = {
    "none": ROWS * np.nan,
    "even": 1e9 + 60 * ROWS,
    "all tied, then a step": np.where(ROWS < 200, 5.0, 1e6),
    "reversed": -ROWS,
    "starting late": np.where(ROWS < 30, np.nan, 1e9 + ROWS),
    "some blank": scattered(0.2, [np.nan]),
    "some wild": scattered(0.1, [-1e9, 1e9, np.nan]),
    "about the edge of wild": scattered(0.15, np.linspace(-4000, 4000, 200)),
    "a leap forward": ROWS + 1e7 * (ROWS > 201),
    "a leap back": ROWS - 1e7 * (ROWS > 150),
}


@pytest.mark.parametrize("name", STAMPS)
def test_times_to_learn_and_to_predict(name):
    stamps, keeper = STAMPS[name], allocate(kernel.blueprint())[0]
    keeper.horizon = 7
    asked, learnt = np.array([np.nan, -3, 0, 0.5, 10, 11, 210, 211, 1e9]), []
    for n, stamp in enumerate(stamps):
        learnt.append(kernel.time_to_learn(keeper, stamp))
        if n % 20 == 0:
            expected = timekeeping.times_predicted(asked, stamps[: n + 1], horizon=7)
            assert_array_equal([kernel.time_to_predict(keeper, t) for t in asked], expected)
    assert_array_equal(learnt, timekeeping.times_learnt(stamps))
    assert keeper.n_rows == len(stamps)
