"""The generators against their closed forms."""

import itertools

import numpy as np
import pytest
from river import datasets
from scipy import stats

from river_extra_drift import schedules, synth

STREAMS = {
    "gaussians": lambda **k: synth.RotatingGaussians(speed=0.5, n_classes=5, n_features=3, **k),
    "blocks": lambda **k: synth.RotatingGaussians(speed=2, block_size=15, **k),
    "hyperplane": lambda **k: synth.RotatingHyperplane(noise=0.1, n_features=3, **k),
    "prior": lambda **k: synth.PriorDrift(schedules.Periodic(0.9, 300), n_features=5, **k),
    "variances": lambda **k: synth.PriorDrift(0.3, 6, lambda a: 1 + a / 999, (0.3, 0.8), **k),
    "diffusion": lambda **k: synth.PriorDrift(n_features=6, delta=0.3, **k),
    "class": synth.ClassDrift,
    "covariate": synth.CovariateDrift,
}
every_stream = pytest.mark.parametrize("make", STREAMS.values(), ids=STREAMS)


@every_stream
def test_iterators_are_seeded_and_independent(make):
    stream = make(seed=1)
    pairs = list(itertools.islice(zip(stream, stream, strict=True), 50))
    assert [a for a, _ in pairs] == [b for _, b in pairs] == list(make(seed=1).take(50))
    assert pairs[0][0] != next(iter(make(seed=2)))
    assert isinstance(stream, datasets.base.SyntheticDataset) and "seed" in repr(stream)


@every_stream
@pytest.mark.parametrize("backend", ["pandas", "polars"])
def test_a_frame_holds_the_rows_of_the_iterator(make, backend):
    stream = make(seed=3, time="t", n_samples=5000)
    X, y = stream.to_frame(backend=backend)
    rows = X.to_dict("records") if backend == "pandas" else X.to_dicts()
    assert list(zip(rows, y.to_list(), strict=True)) == list(stream)


@every_stream
def test_the_true_probabilities_are_calibrated_and_reach_the_bayes_error(make):
    stream, n = make(seed=4), 6000
    truths = [(stream.probabilities(x, i), y) for i, (x, y) in enumerate(stream.take(n))]
    bayes = np.mean([stream.bayes_error(i) for i in range(0, n, 20)])
    margin = 4 * (bayes * (1 - bayes) / n) ** 0.5
    assert np.mean([max(p, key=p.get) != y for p, y in truths]) == pytest.approx(bayes, abs=margin)
    assert np.mean([1 - max(p.values()) for p, _ in truths]) == pytest.approx(bayes, abs=margin)


def test_the_published_blocks():
    stream = synth.RotatingGaussians.published(seed=0, time="t")
    X, y = stream.to_frame()
    assert X["t"].tolist() == np.repeat(np.arange(0, 361, 30), 15).tolist()
    assert set((y == "a").groupby(X["t"]).sum()) == {7, 8}
    assert stream.bayes_error() == pytest.approx(stats.norm.cdf(-(0.2**-0.5)))


def test_gaussians_turn_clockwise_from_the_second_axis():
    X, y, _ = synth.RotatingGaussians(speed=90 / 5000, block_size=5000, seed=0).to_arrays(10_000)
    assert X[:5000][y[:5000] == "a"].mean(axis=0) == pytest.approx([0, 1], abs=0.04)
    assert X[5000:][y[5000:] == "a"].mean(axis=0) == pytest.approx([1, 0], abs=0.04)
    assert X[5000:][y[5000:] == "b"].var(axis=0) == pytest.approx([0.2, 0.2], abs=0.02)


@pytest.mark.parametrize("degrees, label", [(500, "a"), (-135, "b"), (45, "a")])
def test_the_hyperplane_is_right_at_any_angle(degrees, label):
    assert synth.RotatingHyperplane(speed=degrees).probabilities({"x1": 1, "x2": 0}, 1)[label] == 1


def test_the_prior_follows_its_schedule():
    _, y, _ = synth.PriorDrift(schedules.Sudden(0.75, 1000), n_features=10, seed=0).to_arrays(
        20_000
    )
    assert (y == 1).reshape(2, -1).mean(axis=1) == pytest.approx([0.75, 0.25], abs=0.02)


def test_diffusing_centres_stay_orthonormal_and_forget_their_past():
    stream = synth.PriorDrift(n_features=1000, delta=0.5, seed=0)
    late, start = stream.centres(2000), stream.centres(0)
    assert late @ late.T == pytest.approx(np.eye(2), abs=1e-10)
    assert np.diag(late @ start.T) == pytest.approx(np.exp([-1, -1]), abs=0.1)


def test_class_drift_changes_only_the_labels():
    X, y, _ = synth.ClassDrift(at=5000, seed=0).to_arrays(10_000)
    assert (y == "b").reshape(2, -1).mean(axis=1) == pytest.approx([0.5, 0.25], abs=0.03)
    assert stats.kstest(X[5000:].ravel(), stats.uniform(-1, 2).cdf).pvalue > 0.01


@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda: synth.RotatingGaussians(n_classes=1), "n_classes"),
        (lambda: synth.PriorDrift(1.5), "prior"),
        (lambda: synth.PriorDrift(n_features=3, delta=1), "at least 4"),
        (lambda: synth.PriorDrift(variance=lambda a: 1 - a).to_arrays(500), "variance at alpha"),
        (lambda: synth.ClassDrift().to_frame(), "n_rows"),
        (lambda: schedules.Linear(0.8, 20, 20), "end"),
    ],
)
def test_bad_settings_are_named(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
