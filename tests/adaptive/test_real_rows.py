"""What real tables bring: uneven delays, skew, interactions, many categories, and cycles."""

import numpy as np
import pandas as pd
import pytest
from river import evaluate, metrics
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score, log_loss

from river_extra_drift import DriftForecastingClassifier, progressive_predictions, synth

from ..helpers import ADAPTIVE


def chances(X, y, make=DriftForecastingClassifier, **options):
    """The probability of True that each row was given."""
    return np.asarray(progressive_predictions(make(), X, y, probabilities=True, **options))[:, 1]


def draw(rng, log_odds):
    truth = 1 / (1 + np.exp(-log_odds))
    return rng.random(len(truth)) < truth, truth


def excess_loss(y, found, truth, start):
    return log_loss(y[start:], found[start:]) - log_loss(y[start:], truth[start:])


def uneven_delays(slow_class, n_rows=30_000):
    rng = np.random.default_rng(0)
    y = rng.random(n_rows) < 0.2
    delay = rng.integers(100, 300, n_rows) + 300 * (y == slow_class)
    return rng.normal(size=n_rows) + y, y, delay


@pytest.mark.parametrize("make", ADAPTIVE)
@pytest.mark.parametrize("slow_class", [True, False])
def test_case_53_slow_labels_do_not_bias_the_probabilities(make, slow_class):
    a, y, delay = uneven_delays(slow_class)
    found = chances(a[:, None], y, make, delay=delay, t=np.arange(len(y)))
    assert found[3000:].mean() == pytest.approx(0.2, abs=0.02)


class MeanChance(metrics.LogLoss):
    """Over all but the first tenth of the labels: until a slow one comes, its class is unknown."""

    n_skipped = 0

    def update(self, y_true, y_pred, w=1.0):
        if self.n_skipped < 3000:
            self.n_skipped += 1
        else:
            super().update(y_true, y_pred, w)

    def _eval(self, y_true, y_pred):
        return y_pred.get(True, 0.0)


@pytest.mark.parametrize("slow_class", [True, False])
def test_case_53_through_rivers_own_loop(slow_class):
    a, y, delay = uneven_delays(slow_class)
    rows = (({"a": a[i], "t": i}, bool(y[i])) for i in range(len(y)))
    model, wait = DriftForecastingClassifier(time="t"), lambda x, y: int(delay[x["t"]])
    mean = evaluate.progressive_val_score(rows, model, MeanChance(), moment="t", delay=wait)
    assert mean.get() == pytest.approx(0.2, abs=0.02)


def test_chargebacks_that_come_a_month_before_the_other_labels():
    X, y = synth.Transactions(id=None, seed=1).to_frame(22_000, label_time="known")
    model = DriftForecastingClassifier(time="time")
    found = progressive_predictions(model, X, y, label_time="known", probabilities=True)
    assert found["fraud"][9000:15_000].mean() < 0.09  # the first "ok" comes at row 7,500
    assert found["fraud"][15_000:].mean() == pytest.approx((y == "fraud").mean(), abs=0.01)


def test_a_rotation_is_still_forecast_where_one_class_is_slow():
    rng, t = np.random.default_rng(1), np.arange(12_000)
    y, angles = rng.random(len(t)) < 0.5, np.radians(t / 10)
    X = np.c_[np.sin(angles), np.cos(angles)] * (2 * y - 1)[:, None]
    found = chances(X + rng.normal(0, 0.2**0.5, X.shape), y, delay=100 + 200 * y, t=t)
    assert ((found > 0.5) == y)[4000:].mean() > 0.97


def test_case_56_a_skewed_amount_needs_no_log():
    gaps = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        y = rng.random(40_000) < 0.008
        logged = rng.normal(size=(len(y), 4)) + y[:, None] * [2, 1.5, 0.5, 0]
        raw = np.c_[np.exp(logged[:, 0]), logged[:, 1:]]
        scores = [average_precision_score(y[4000:], chances(X, y)[4000:]) for X in (logged, raw)]
        gaps.append(scores[0] - scores[1])
    assert abs(np.mean(gaps)) < 0.02


def test_interactions_are_learnt_nearly_as_well_as_by_boosting():
    rng = np.random.default_rng(2)
    X = rng.normal(size=(20_000, 10))
    y, _ = draw(
        rng, 3 * (X[:, 0] > 0.5) * np.sign(X[:, 1]) + 2 * np.sin(2 * X[:, 2]) * (X[:, 3] > 0)
    )
    peer = HistGradientBoostingClassifier(random_state=0).fit(X[:15_000], y[:15_000])
    theirs = log_loss(y[15_000:], peer.predict_proba(X[15_000:]))
    assert log_loss(y[15_000:], chances(X, y)[15_000:]) < theirs + 0.04  # chance is 0.2 worse


def test_thousands_of_categories_beside_useless_ones():
    rng = np.random.default_rng(3)
    shop, noise = rng.integers(1000, size=(2, 30_000))
    y, truth = draw(rng, rng.normal(0, 1.5, 1000)[shop])
    found = chances(pd.DataFrame({"shop": shop, "noise": noise}).astype(str), y)
    assert excess_loss(y, found, truth, 20_000) < 0.035  # ignoring the shops would cost 0.16


def test_dates_give_the_hour_and_the_weekday():
    rng = np.random.default_rng(4)
    t = pd.Series(
        pd.Timestamp("2026-01-01") + pd.to_timedelta(np.sort(rng.random(15_000)) * 150, "D")
    )
    is_night, is_weekend = t.dt.hour < 6, t.dt.day_of_week >= 5
    y, truth = draw(rng, np.where(is_night ^ is_weekend, 1.5, -1.5))
    found = chances(rng.normal(size=(len(y), 1)), y, t=t, delay=500)
    assert excess_loss(y, found, truth, 7000) < 0.03  # ignoring the calendar would cost 0.21


@pytest.mark.parametrize("period", [7, 37.3, 290.5, 3100])
def test_it_finds_a_period_for_itself(period):
    rng, t = np.random.default_rng(5), np.arange(20_000)
    y, truth = draw(rng, 2 * np.sin(2 * np.pi * t / period))
    found = chances(rng.normal(size=(len(y), 1)), y, t=1e9 + 60 * t, delay=400)
    assert excess_loss(y, found, truth, 10_000) < 0.04  # ignoring the cycle would cost 0.18


def test_memory_is_flat_and_small():
    rng, model = np.random.default_rng(6), DriftForecastingClassifier()
    sizes = []
    for n_rows in (5000, 35_000):
        model.learn_many(rng.normal(size=(n_rows, 20)), rng.integers(2, size=n_rows))
        sizes.append(model._raw_memory_usage)
    assert sizes[1] == pytest.approx(sizes[0], rel=0.01) and sizes[1] < 20e6
