import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from river_extra_drift._core.storage import allocate
from river_extra_drift._kernels.adaptive import ranks as kernel
from river_extra_drift._kernels.common import Sizes

from . import ranks
from .recording import record

KNOTS = {
    "distinct": [-3, -1, 0, 0.5, 1, 2, 4, 9],
    "tied inside": [-3, -1, 0, 0, 0, 0, 4, 9],
    "tied at the ends": [0, 0, 0, 1, 2, 4, 4, 4],
    "blank": [0] * 8,
}


def learnt_knots(values):
    state = allocate(kernel.blueprint(Sizes(1, 1, 1)))
    for row in values[:, None]:
        kernel.learn(*state, row)
    return state[0][0]


def test_a_models_knots_are_the_mean_quantiles_of_its_batches():
    steps = record()
    numbers = np.array([step.numbers() for step in steps])
    for n in [*range(1, 70), *range(70, len(steps), 20)]:
        expected = [ranks.knots(column) for column in numbers[:n].T]
        assert_allclose(steps[n - 1].experts["additive"].knots, expected, atol=1e-9)


@pytest.mark.parametrize("distribution", [stats.norm(), stats.lognorm(1), stats.cauchy()])
def test_thinned_knots_settle_on_the_true_quantiles(distribution):
    knots = learnt_knots(distribution.rvs(8000, random_state=0))
    assert_allclose(distribution.cdf(knots), (kernel.ORDERS + 1) / (kernel.BATCH + 1), atol=0.035)


def test_old_batches_fade_exponentially():
    n_early, n_late = int(kernel.MEMORY), 10
    per_batch = kernel.BATCH * kernel.THINNING
    n_zeros = kernel.ALL_UNTIL + (n_early - kernel.ALL_UNTIL // kernel.BATCH) * per_batch
    knots = learnt_knots(np.repeat([0.0, 1.0], [n_zeros, n_late * per_batch]))
    assert_allclose(knots, 1 - (1 - 1 / kernel.MEMORY) ** n_late)


@pytest.mark.parametrize("name", KNOTS)
def test_a_values_place(name):
    knots = np.array(KNOTS[name], float)
    for value in [*np.arange(-6, 12, 0.25), -1e12, 1e12]:
        low, share, score = kernel.locate(knots, value)
        assert 0 <= low < kernel.N_KNOTS - 1 and 0 <= share <= 1
        assert (low + share, score) == pytest.approx(ranks.locate(knots, value))


def test_normal_values_are_their_own_scores():
    knots, values = learnt_knots(np.random.default_rng(0).normal(size=4000)), np.linspace(-2, 2, 17)
    assert_allclose([kernel.locate(knots, value)[2] for value in values], values, atol=0.2)
