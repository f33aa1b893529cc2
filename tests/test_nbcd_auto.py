"""`forecast="auto"` against the published settings, and against models that never forget."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score
from sklearn.naive_bayes import GaussianNB

from river_extra_drift import NBCD, NaiveBayes, progressive_predictions, synth

from .test_nbcd import level, odds, teach_shares


def scores(X, y, window=100, delay=400, skip=1000):
    """The accuracy of "auto", "mean" and "none"."""
    options = {"t": np.arange(len(y)), "delay": delay}
    models = (NBCD(window, forecast=forecast) for forecast in ("auto", "mean", "none"))
    return [(progressive_predictions(m, X, y, **options) == y)[skip:].mean() for m in models]


def test_a_straight_line_is_followed_in_full():
    auto, mean = NBCD(window=10), NBCD(window=10, forecast="mean")
    for t in range(300):
        for model in (auto, mean):
            model.learn_one({"a": t + 3 * (t % 2)}, "AB"[t % 2], t=t)
        if t:
            x = {"a": t + 31}
            assert odds(auto, x, t=t + 30) == pytest.approx(odds(mean, x, t=t + 30))


def test_a_straight_line_of_shares_is_followed_in_full():
    model = teach_shares(NBCD(window=20), [0.1, 0.2, 0.3, 0.4, 0.5, 0.6])
    assert odds(model, {"c": "u"}, t=7) == pytest.approx(0.8 / 0.5)


def test_a_line_that_has_misled_is_not_followed_but_still_reported():
    model = teach_shares(NBCD(window=20, n_windows=2), [0.2, 0.8] * 5)
    assert odds(model, {"c": "u"}, t=10) == odds(model, {"c": "u"}, t=12)
    assert level(model, "c", "A", "u").speed == pytest.approx(0.6)


def test_it_forecasts_means_where_lines_help():
    auto, mean, none = scores(*synth.RotatingGaussians(seed=3).to_frame(8000), window=200)
    assert auto > mean - 0.005 > none + 0.05


def test_it_forecasts_shares_where_lines_help():
    rng, angle = np.random.default_rng(0), np.arange(9000)[:, None] / 500 + np.arange(4) * np.pi / 4
    y = rng.integers(2, size=9000)
    share = 0.5 + 0.45 * np.sin(angle) * (2 * y[:, None] - 1)
    auto, mean, none = scores(np.where(rng.random(share.shape) < share, "u", "v"), y, window=200)
    assert auto > mean - 0.02 > none + 0.1


@pytest.mark.parametrize("read", [lambda X: X, lambda X: np.where(X > 0.5, "u", "v")])
def test_it_does_no_harm_where_nothing_moves(read):
    rng = np.random.default_rng(1)
    y = rng.integers(2, size=6000)
    auto, mean, none = scores(read(rng.normal(size=(6000, 4)) + y[:, None]), y, window=30)
    assert auto > none > mean + 0.05


def test_it_forgets_a_long_past_after_a_swap():
    rng = np.random.default_rng(2)
    y = rng.integers(2, size=6000)
    X = rng.normal(size=(6000, 2)) + 3 * (y ^ (np.arange(6000) >= 5000))[:, None]
    auto, _, none = scores(X, y, delay=0, skip=5300)
    assert auto > none - 0.01


@pytest.mark.parametrize("wild", [1e6, 1e99])
def test_a_wild_value_does_not_stop_the_forecast_for_long(wild):
    X, y = synth.RotatingGaussians(seed=3).to_frame(8000)
    X.iloc[2000] = wild
    auto, mean, _ = scores(X, y, window=200, skip=4000)
    assert auto > mean - 0.02


def test_the_unit_changes_nothing():
    X, y = synth.RotatingGaussians(seed=4).to_frame(2000)
    small, large = (
        progressive_predictions(NBCD(window=20), X * unit, y, probabilities=True).to_numpy()
        for unit in (1e-10, 1e10)
    )
    assert small == pytest.approx(large, abs=1e-6)


def test_a_rare_class_is_found_and_keeps_its_share():
    rng = np.random.default_rng(0)
    y = rng.random(60_000) < 1 / 500
    X = rng.normal(size=(60_000, 4)) + 2 * y[:, None]
    found = progressive_predictions(NBCD(), X, y, probabilities=True)[:, 1]
    hindsight = GaussianNB().fit(X, y).predict_proba(X)[:, 1]
    assert average_precision_score(y, found) > average_precision_score(y, hindsight) - 0.1
    assert 0.8 < found.mean() / y.mean() < 1.25


def test_a_rare_class_is_found_by_its_categories():
    rng = np.random.default_rng(0)
    y = rng.random(60_000) < 1 / 500
    X = np.where(rng.random((60_000, 5)) < 0.05 + 0.7 * y[:, None], "u", "v")
    found, cumulative = (
        average_precision_score(y, progressive_predictions(model, X, y, probabilities=True)[:, 1])
        for model in (NBCD(), NaiveBayes())
    )
    assert found > cumulative - 0.1


def test_a_rare_class_that_turns_common_has_its_new_share_at_once():
    y = np.r_[np.arange(20_000) % 500 == 0, np.arange(100) % 2 == 0]
    model = NBCD()
    model.learn_many(pd.DataFrame({"a": np.zeros(len(y))}), y)
    assert model.predict_proba_one({})[True] == pytest.approx(0.5)
