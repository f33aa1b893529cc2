import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from river_extra_drift._core.storage import allocate
from river_extra_drift._kernels.adaptive import delays as kernel
from river_extra_drift._kernels.common import Sizes

from .direct import history_of

AT_ONCE = stats.uniform(0, 1e-9)


def learn(distributions, n_rows, n_places=None, pace=1.0):
    """The estimates from the labels that have come after `n_rows`, and those labels' delays."""
    rng, n_classes = np.random.default_rng(0), len(distributions)
    times, labels = np.arange(n_rows, dtype=float), rng.integers(n_classes, size=n_rows)
    lags = np.choose(labels, [own.rvs(n_rows, random_state=rng) for own in distributions])
    order = np.argsort(times + lags)
    order = order[(times + lags)[order] < n_rows]
    state = allocate(kernel.blueprint(Sizes(n_classes, 0, 0)))
    state.header[0].last_late = np.flatnonzero(np.diff(order) < 0)[-1] + 2
    kernel.learn(state, history_of(pace * times[order], labels[order], 1, n_places), n_classes)
    return state, lags[order], labels[order]


def test_bins_are_half_octaves_below_the_longest_delay():
    state = allocate(kernel.blueprint(Sizes(1, 0, 0)))
    state.header[0].longest = 1000.0
    edges = 1000 * 2 ** ((kernel.EDGE_SHIFT - np.arange(1, kernel.N_BINS)) / 2)
    ages = np.r_[-1, 0, 1000, np.geomspace(1e-9, 1e40, 500)]
    assert [kernel.bin_of(state, age) for age in ages] == np.digitize(ages, edges, True).tolist()


def test_the_odds_are_the_true_shares_that_have_come_despite_truncation():
    distributions = [AT_ONCE, stats.expon(0, 300), stats.uniform(0, 6000)]
    state, lags, labels = learn(distributions, 8000)
    assert state.header[0].is_corrected
    ages = np.geomspace(20, 7900, 300)
    bins = np.array([kernel.bin_of(state, age) for age in ages])
    for b in np.unique(bins):
        expected = [own.cdf(ages[bins == b]).mean() for own in distributions]
        assert_allclose(np.exp(state.log_odds[b]), expected, atol=0.08)
    # The plain shares of the labels that have come are far too high.
    assert np.mean(lags[labels == 2] < 3000) > distributions[2].cdf(3000) + 0.12


@pytest.mark.parametrize("pace", [1.0, 86_400e6])
def test_rows_mature_at_the_slow_classs_delay(pace):
    state, *_ = learn([stats.expon(0, 5), stats.uniform(300, 1)], 3000, pace=pace)
    assert abs(np.log2(state.header[0].maturity / 300)) < 1 / kernel.BINS_PER_OCTAVE
    young, old = (kernel.bin_of(state, age * pace) for age in (100, 500))
    assert state.log_odds[young, 1] < -4 and state.trust[young] < 1e-4
    assert_allclose(state.log_odds[old], 0, atol=1e-9)
    assert state.trust[old] == pytest.approx(1)


def test_trust_is_a_power_of_the_slow_classs_share():
    state, *_ = learn([AT_ONCE, stats.expon(0, 200)], 2000)
    bins = [kernel.bin_of(state, age) for age in (30, 100, 300)]
    shares = np.exp(state.log_odds[bins, 1])
    assert ((shares > 0.05) & (shares < 0.9)).all()
    assert_allclose(state.trust[bins], shares**kernel.CAUTION)


@pytest.mark.parametrize("n_rows", [300, 3000])
@pytest.mark.parametrize(
    "alike", [stats.expon(0, 50), stats.lognorm(2, 0, 20), stats.uniform(0, 200)]
)
def test_alike_delays_give_no_maturity(alike, n_rows):
    header = learn([alike] * 3, n_rows)[0].header[0]
    assert header.longest > 100
    assert header.maturity == header.is_corrected == 0


def test_a_history_that_is_shorter_than_the_delays_gives_a_maturity_but_no_odds():
    distributions = [AT_ONCE, stats.uniform(2000, 1)]
    header = learn(distributions, 6000, n_places=500)[0].header[0]
    assert not header.is_corrected
    assert header.maturity == pytest.approx(2000, rel=0.4)  # half an octave, and a noisy pace
    assert learn(distributions, 12_000, n_places=10_000)[0].header[0].is_corrected


def test_maturity_ends_when_the_late_rows_have_left_the_history():
    state, *_ = learn([AT_ONCE, stats.uniform(100, 1)], 1000)
    assert state.header[0].maturity
    times = np.arange(2000.0)
    kernel.learn(state, history_of(times, np.arange(2000) % 2, n_places=500), 2)
    assert state.header[0].maturity == state.header[0].is_corrected == 0
