"""The self-tuning classifiers against Bayes errors and River's forest."""

import numpy as np
import pytest
from river import datasets, evaluate, forest, metrics

from river_extra_drift import (
    NBCD,
    AdaptiveNBCD,
    DriftForecastingClassifier,
    progressive_predictions,
    synth,
)
from river_extra_drift._kernels.adaptive.experts import gaussians

from ..helpers import ADAPTIVE, accuracy

N = 8000


def rotating(angles, seed=0):
    """Two Gaussians, opposite each other at these angles, whose Bayes error is 1.3%."""
    rng = np.random.default_rng(seed)
    y, radians = rng.integers(2, size=len(angles)), np.radians(angles)
    centres = np.c_[np.sin(radians), np.cos(radians)] * (2 * y - 1)[:, None]
    return centres + rng.normal(0, 0.2**0.5, centres.shape), y


@pytest.mark.parametrize("data", [datasets.Phishing, datasets.Bananas, datasets.ImageSegments])
def test_no_price_without_drift(data):
    ours, theirs = (
        evaluate.progressive_val_score(data(), model, metrics.Accuracy()).get()
        for model in (DriftForecastingClassifier(), forest.ARFClassifier(seed=1))
    )
    assert ours > theirs - 0.01


@pytest.mark.parametrize("make", [AdaptiveNBCD, DriftForecastingClassifier])
@pytest.mark.parametrize("delay, floor", [(1, 0.98), (400, 0.97)])
def test_it_forecasts_a_rotation(make, delay, floor):
    assert (
        accuracy(make(), *rotating(np.arange(N) / 10), skip=2000, delay=delay, t=np.arange(N))
        > floor
    )


def test_horizon_stands_in_for_a_time():
    X, y = rotating(np.arange(N) / 10)
    told, untold = (
        accuracy(DriftForecastingClassifier(horizon=h), X, y, 2000, delay=400) for h in (400, 1)
    )
    assert told > 0.97 > 0.95 > untold


def uneven_gaps(kind):
    gaps = np.random.default_rng(1).exponential(size=N)
    if kind == "burst":
        gaps[4000:5000] /= 100
    elif kind == "pause":
        gaps[4000] = 2880
    elif kind == "daily stamps":
        gaps = np.where(np.arange(N) % 50, 0, 50.0)
    return gaps


@pytest.mark.parametrize("kind", ["poisson", "burst", "pause", "daily stamps"])
@pytest.mark.parametrize("drifts_with", ["time", "rows"])
def test_uneven_times_do_not_throw_the_forecast(kind, drifts_with):
    t = np.cumsum(uneven_gaps(kind))
    X, y = rotating((t if drifts_with == "time" else np.arange(N)) / 10)
    right = progressive_predictions(DriftForecastingClassifier(), X, y, delay=200, t=t) == y
    # Nothing can tell where the classes are until the first labels from after a pause arrive.
    assert right[2000:4000].mean() > 0.97 and right[4250:].mean() > 0.955


def test_a_delay_that_varies_by_row():
    X, y = rotating(np.arange(N) / 10)
    delay = np.random.default_rng(2).integers(100, 800, N)
    assert accuracy(DriftForecastingClassifier(), X, y, 2000, delay=delay, t=np.arange(N)) > 0.97


@pytest.mark.parametrize("make", ADAPTIVE)
def test_it_recovers_from_a_swap(make):
    X, y = rotating(np.where(np.arange(4000) < 3000, 0, 180))
    assert (progressive_predictions(make(), X, y) != y)[3000:].sum() < 90


@pytest.mark.parametrize("make", ADAPTIVE)
def test_drifting_categories_beside_noise(make):
    rng = np.random.default_rng(3)
    codes = rng.integers(6, size=4000)
    y = (codes + np.arange(4000) // 1000) % 3
    X = np.c_[codes, rng.normal(size=4000)]
    assert accuracy(make(categorical=[0]), X, y) > 0.93


@pytest.mark.parametrize("delay", [1, 200])
def test_probabilities_are_near_the_true_ones(delay):
    stream = synth.RotatingGaussians(variance=1.0, n_classes=3, seed=4, time="t")
    X, y = stream.to_frame(N)
    found = progressive_predictions(
        DriftForecastingClassifier(time="t"), X, y, delay=delay, probabilities=True
    )
    truth = [list(stream.probabilities(x, x["t"]).values()) for x, _ in stream.take(N)]
    assert abs(found.to_numpy() - truth)[2000:].mean() < (0.045 if delay == 1 else 0.06)


def test_the_whitening_factor_inverts_the_covariance():
    rng = np.random.default_rng(5)
    X = rng.normal(size=(4000, 40)) @ (np.eye(40) + rng.normal(size=(40, 40)) / 12)
    model = AdaptiveNBCD()
    model.learn_many(X, np.zeros(4000, int))
    state, width = model._state, gaussians.WIDTH
    X = X[:, list(model._schema.columns)]
    z = ((X - state.features["origin"]) / state.features["unit"])[:, :width]
    [own] = (own for own in state.experts if isinstance(own, gaussians.State))
    white = z @ own.factors[0, gaussians.LONG_RUN, gaussians.ALL, :width]
    assert np.cov(white.T) == pytest.approx(np.eye(width), abs=0.06)


@pytest.mark.parametrize("make", [lambda: NBCD(window=150), *ADAPTIVE])
@pytest.mark.parametrize("seed", range(3))
def test_the_report_names_the_moving_features_and_their_speed(make, seed):
    X, y = synth.RotatingGaussians(speed=0.1, n_features=40, seed=seed).to_frame(2400)
    model = make()
    model.learn_many(X, y, t=np.datetime64("2026-01-01") + np.arange(2400).astype("m8[m]"))
    report = model.drift_report()
    assert sorted(report.drifting) == ["x1", "x2"] and report.unit == "second"
    moving = report.to_frame().set_index(["feature", "label"]).loc["x2", "a"]
    assert moving.level == pytest.approx(np.cos(np.radians(240)), abs=0.25)
    assert moving.speed == pytest.approx(-np.sin(np.radians(240)) * np.radians(0.1) / 60, rel=0.6)
    assert moving.prior == pytest.approx(0.5, abs=0.15)
    assert report.memory["x2"] <= report.memory["x9"] and "x2" in str(report)


@pytest.mark.parametrize("make", [NBCD, AdaptiveNBCD])
def test_still_streams_seldom_raise_a_report(make):
    alarms = 0
    for seed in range(60):
        model = make()
        model.learn_many(
            *synth.RotatingGaussians(0, n_features=10, seed=seed).to_arrays(300 + 30 * seed)[:2]
        )
        alarms += bool(model.drift_report().drifting)
    assert alarms <= 3


@pytest.mark.parametrize("make", [lambda **k: NBCD(window=400, **k), AdaptiveNBCD])
def test_the_report_names_a_moving_category(make):
    rng = np.random.default_rng(6)
    X = np.c_[rng.random(1200) < np.linspace(0.05, 0.95, 1200), rng.integers(4, size=(1200, 5))]
    model = make(categorical=list(range(6)))
    model.learn_many(X, np.zeros(1200, int))
    assert model.drift_report().drifting == [0]
    share = next(trend for trend in model.drift_report().trends if trend[:2] == (0, 1))
    assert share.speed == pytest.approx(0.9 / 1200, rel=0.3)
