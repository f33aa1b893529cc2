import numpy as np
import pytest
from numpy.testing import assert_array_equal

from river_extra_drift._core.storage import allocate
from river_extra_drift._kernels.adaptive import lateness as kernel
from river_extra_drift._kernels.common import Sizes

from . import clock

ROWS = np.arange(4000)
LABELS, CHANCE = (
    np.random.default_rng(0).integers(2, size=4000),
    np.random.default_rng(1).random(4000),
)
DUE = {
    "in reverse": ROWS // 400 - ROWS / 4000,
    "by class": ROWS // 400 + LABELS / 2,
    "shuffled": ROWS // 400 + CHANCE,
    "after any delay": ROWS + 800 * CHANCE,
}


def judged(due):
    """The true lateness of each label as it comes, and the lateness that the experts are told."""
    order, state = (
        np.argsort(due, kind="stable"),
        allocate(kernel.blueprint(Sizes(1, 1, 1)._replace(classes=2))),
    )
    behind = clock.rows_behind(order)
    told = [kernel.judge(state, n, LABELS[row], 0.0, behind[n])[1] for n, row in enumerate(order)]
    return behind, np.array(told)


@pytest.mark.parametrize("name", DUE)
def test_with_no_slow_class_lateness_counts_in_full(name):
    assert_array_equal(*judged(DUE[name]))


def test_with_a_slow_class_labels_count_as_they_come():
    behind, told = judged(ROWS + 600 * LABELS + 100 * CHANCE)
    assert behind[1500:].mean() > 250
    assert not told[1500:].any()
