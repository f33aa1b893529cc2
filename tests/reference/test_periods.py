import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from river_extra_drift._kernels.adaptive import periods as kernel

from .direct import history_of

N_ROWS = 512
TIMES = {
    "even": lambda rng, n: np.arange(n, dtype=float),
    "uneven": lambda rng, n: np.cumsum(rng.exponential(size=n)),
    "out of order": lambda rng, n: np.arange(n) - rng.exponential(5, n),
    "tied in pairs": lambda rng, n: np.arange(n) // 2 * 2.0,
}


def search(times, labels, fewest_cycles=1.15):
    past = history_of(times, labels, n_places=N_ROWS + 50)
    return kernel.find_frequency(past, N_ROWS, labels.max() + 1, fewest_cycles, N_ROWS / 3)


def test_the_transform_is_numpys():
    sums = np.random.default_rng(0).normal(size=(kernel.N_CELLS, 2)) @ [1, 1j]
    spectrum = np.full(kernel.SIZE, np.nan, complex)
    kernel._transform(sums, spectrum)
    assert_allclose(spectrum, np.fft.fft(sums, kernel.SIZE), atol=1e-10)


@pytest.mark.parametrize("step", [5, 30.25, 600])
def test_a_wave_explains_what_least_squares_does(step):
    rng = np.random.default_rng(0)
    cells = rng.integers(kernel.N_CELLS, size=700)
    angles = 2 * np.pi * step * cells / kernel.SIZE
    points = np.exp(1j * (angles + rng.normal(size=len(cells))))
    points -= points.mean()
    sums, counts = np.zeros(kernel.N_CELLS, complex), np.bincount(cells, minlength=kernel.N_CELLS)
    np.add.at(sums, cells, points)
    # Two more rows pull the wave's weights to 0.
    design = np.r_[np.c_[np.cos(angles), np.sin(angles), np.ones(len(cells))], np.eye(2, 3)]
    residual = np.linalg.lstsq(design, np.r_[points, 0, 0], rcond=None)[1][0]
    expected = np.sum(abs(points) ** 2) - residual
    assert kernel._explained(sums, counts.astype(float), step) == pytest.approx(expected)


@pytest.mark.parametrize("kind", TIMES)
@pytest.mark.parametrize("period", [7, 48.5, 200])
def test_a_known_period_is_found(period, kind):
    rng = np.random.default_rng(0)
    times = TIMES[kind](rng, 700)
    labels = (rng.random(700) < expit(2 * np.sin(2 * np.pi * times / period))).astype(int)
    frequency = 60 * search(1.7e9 + 60 * times, labels)
    assert abs(frequency - 1 / period) * N_ROWS < 0.15  # cycles in the window


@pytest.mark.parametrize("direction", [1, -1])
def test_classes_that_take_turns_are_found_in_either_order(direction):
    labels = direction * (np.arange(N_ROWS) // 4) % 5
    assert 1 / search(np.arange(N_ROWS, dtype=float), labels) == pytest.approx(20, rel=0.005)


NO_CYCLE = {
    "noise": lambda rng: rng.integers(3, size=N_ROWS),
    "a rare class": lambda rng: rng.random(N_ROWS) < 0.03,
    "runs": lambda rng: np.cumsum(rng.random(N_ROWS) < 0.1) % 2,
    "a random walk": lambda rng: rng.random(N_ROWS) < expit(rng.normal(0, 0.1, N_ROWS).cumsum()),
}


@pytest.mark.parametrize(
    ("kind", "fewest_cycles", "most_found"),
    [
        ("noise", 1.15, 0),
        ("a rare class", 1.15, 0),
        ("a random walk", 8, 0),
        # Where the power is high in a whole band, chance does make some peaks prominent.
        ("a random walk", 1.15, 3),
        ("runs", 8, 5),
    ],
)
def test_chance_seldom_shows_a_period(kind, fewest_cycles, most_found):
    rng, times = np.random.default_rng(0), np.arange(N_ROWS, dtype=float)
    found = [search(times, NO_CYCLE[kind](rng).astype(int), fewest_cycles) for _ in range(15)]
    assert np.count_nonzero(found) <= most_found


def test_one_time_or_one_class_shows_no_period():
    assert search(np.zeros(N_ROWS), np.arange(N_ROWS) // 4 % 2) == 0
    assert search(np.arange(N_ROWS, dtype=float), np.zeros(N_ROWS, int)) == 0
