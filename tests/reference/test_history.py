import numpy as np
import pytest
from numpy.testing import assert_array_equal

from river_extra_drift._core.storage import allocate
from river_extra_drift._kernels.adaptive import history as kernel
from river_extra_drift._kernels.adaptive.readings import GAP
from river_extra_drift._kernels.common import Sizes

from .direct import history_of


@pytest.mark.parametrize("n_rows", [10, 16, 17, 50])
def test_it_holds_the_last_rows(n_rows):
    rng = np.random.default_rng(0)
    times, labels = np.arange(n_rows) + rng.normal(0, 3, n_rows), rng.integers(3, size=n_rows)
    weights, readings = rng.random(n_rows), rng.normal(size=(n_rows, 4)).astype(np.float32)
    past = allocate(kernel.blueprint(Sizes(3, 2, 2, rows=16), is_long=True))
    for n in range(n_rows):
        kernel.add(past, readings[n], times[n], times[: n + 1].max(), labels[n], weights[n])

    expected = history_of(times, labels, weights, n_places=16)
    for name in ("n_added", "times", "arrivals", "labels", "weights", "members"):
        assert_array_equal(getattr(past, name), getattr(expected, name))
    places = [kernel.place_of(past, age) for age in range(kernel.count_rows(past))]
    assert_array_equal(past.readings[:4, places].T, readings[::-1][:16])
    assert (past.readings[4] == GAP).all()  # a feature that is yet to come
