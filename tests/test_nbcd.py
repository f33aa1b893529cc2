"""NBCD against closed forms and scikit-learn, and the faults that it must not have."""

import math

import numpy as np
import pytest
from river import drift
from scipy import stats
from sklearn.naive_bayes import CategoricalNB

from river_extra_drift import NBCD, NaiveBayes, progressive_predictions, synth

from .helpers import accuracy, assert_valid, teach


def level(model, feature, label, category=None):
    key = feature, category, label
    return next(trend for trend in model.drift_report().trends if trend[:3] == key)


def teach_shares(model, shares, size=10):
    """Windows in which class A's share of "u" is as given, and B's is one half."""
    for t, share in enumerate(shares):
        for i in range(size):
            model.learn_one({"c": "u" if i < share * size else "v"}, "A", t=t)
            model.learn_one({"c": "uv"[i % 2]}, "B", t=t)
    return model


def odds(model, x, **options):
    answer = model.predict_proba_one(x, **options)
    return answer["A"] / answer["B"]


def test_naive_bayes_is_the_product_of_normal_densities():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=300)
    X = rng.normal(size=(300, 4)) * (1 + y[:, None]) + y[:, None]
    model = NaiveBayes()
    model.learn_many(X, y)
    joint = np.transpose([
        stats.norm.pdf(X, X[y == k].mean(0), X[y == k].std(0, ddof=1)).prod(1) * (y == k).mean()
        for k in range(3)
    ])  # fmt: skip
    assert model.predict_proba_many(X) == pytest.approx(joint / joint.sum(1, keepdims=True))


def test_laplace_smoothing_matches_scikit_learn():
    rng = np.random.default_rng(1)
    X, y = rng.integers(4, size=(200, 3)), rng.integers(3, size=200)
    model = NaiveBayes(laplace=1.0, categorical=[0, 1, 2])
    model.learn_many(X, y)
    assert model.predict_proba_many(X) == pytest.approx(CategoricalNB().fit(X, y).predict_proba(X))


def test_a_value_on_a_cut_goes_to_the_lower_bin():
    model = teach(NaiveBayes(cuts={"a": [1.0]}), [(0.5, "A"), (1.5, "B")])
    assert [model.predict_one({"a": a}) for a in (1.0, 1.0001)] == ["A", "B"]


@pytest.mark.parametrize("n_windows", [4, None])
def test_cells_are_forecast_from_all_their_windows(n_windows):
    model = teach_shares(
        NBCD(window=20, forecast="mean", n_windows=n_windows), [0.2, 0.8, 0.4, 0.6]
    )
    assert odds(model, {"c": "u"}, t=4) == pytest.approx(0.7 / 0.5)


def test_forecast_cells_stay_a_distribution():
    model = teach_shares(NBCD(window=20, forecast="mean"), [0.8, 0.2])
    assert odds(model, {"c": "v"}, t=2) == pytest.approx(1 / 0.5)
    assert odds(model, {"c": "u"}, t=2) == pytest.approx(0.001 / 0.5)


def test_a_new_category_smooths_the_closed_windows_anew():
    model = teach_shares(NBCD(window=20, forecast="mean", laplace=1.0), [0.2, 0.4])
    model.learn_one({"c": "new"}, "A", t=2)
    assert odds(model, {"c": "u"}, t=2) == pytest.approx((7 / 13) / (6 / 13))
    assert level(model, "c", "A", "new").level == pytest.approx(1 / 13)


def test_all_windows_is_the_least_squares_line_of_a_long_history():
    rng = np.random.default_rng(2)
    times, means = np.cumsum(rng.exponential(size=200)), rng.normal(size=200)
    model = NBCD(window=2, n_windows=None)
    for t, mean in zip(times, means, strict=True):
        model.learn_many(np.array([[mean - 1], [mean + 1]]), ["A", "A"], t=t)
    slope, intercept = np.polyfit(times, means, 1)
    assert level(model, 0, "A")[3:5] == pytest.approx((intercept + slope * times[-1], slope))


@pytest.mark.parametrize(
    "counts, expected",
    [
        ((5, 5), 3),
        ((5, 3, 2), 6.6547619),
        ((2,) * 6, 14.7),
        ((9, 9, 1, 1), 30.0749601),
        ((1,) * 40, 171.1417216),
        ((10**6, 1), 10**6 + 1 + 1e-6),
    ],
)
def test_the_waiting_time_is_the_coupon_collectors(counts, expected):
    factor = 1 if expected == 3 else 1000
    settings = {"first_window": sum(counts), "window": 10**10, "window_factor": factor}
    model = NBCD(auto_window=True, min_window=1, **settings)
    for i, count in enumerate(counts):
        model.learn_one({"c": f"v{i // 2}"}, i % 2, w=count)
    assert model.windows["c"][1] == pytest.approx(factor * expected, abs=1 if factor > 1 else 0)


def test_waiting_for_a_class_ignores_other_features_and_gives_up():
    model = NBCD(window=6, min_window=6, auto_window=True)
    teach(model, [({"c": "u", "x": -5.0 - i}, "AB"[i % 2]) for i in range(12)])
    assert model.windows["c"][0] == 0
    teach(model, [({"c": "u", "x": -5.0}, "A")] * 59)
    assert model.windows == {"c": (59, 6), "x": (5, 6)}
    assert teach(model, [({"c": "u"}, "A")]).windows["c"][0] == 0


def test_a_negative_forecast_deviation_falls_back_on_the_latest():
    rows = [
        (t, y, m + sign * sd)
        for t, sd in enumerate([3, 1])
        for y, m in (("A", 0), ("B", 4))
        for sign in (-1, 1)
    ]
    both, mean = NBCD(window=4, forecast="both"), NBCD(window=4, forecast="mean")
    for t, y, a in rows:
        both.learn_one({"a": a}, y, t=t)
        mean.learn_one({"a": a}, y, t=t)
    assert odds(both, {"a": 1}, t=3) == pytest.approx(odds(mean, {"a": 1}, t=3))


def test_the_nearer_class_wins_where_densities_underflow():
    model = teach(NaiveBayes(), [(-1, "A"), (1, "A"), (9, "B"), (11, "B")])
    assert model.predict_proba_one({"a": 400})["B"] == 1


def test_reach_clips_the_forecast():
    model = NBCD(window=10, forecast="mean", reach=2)
    for t in range(30):
        model.learn_one({"a": t + 3.0 * (t % 2) + t % 3}, "AB"[t % 2], t=t)
    assert (
        odds(model, {"a": 70}, t=1e6)
        == odds(model, {"a": 70}, t=66)
        != odds(model, {"a": 70}, t=60)
    )


def test_without_a_time_it_is_the_row_number():
    rows = list(synth.RotatingGaussians(speed=1, seed=0).take(100))
    untimed, timed = teach(NBCD(window=20, horizon=15), rows), NBCD(window=20)
    for t, (x, y) in enumerate(rows, start=1):
        timed.learn_one(x, y, t=t)
    x = rows[0][0]
    assert untimed.predict_proba_one(x) == timed.predict_proba_one(x, t=115)
    assert untimed.predict_proba_one(x, t=130) == timed.predict_proba_one(x, t=130)
    assert untimed.predict_proba_one(x, t=1.7e9) == untimed.predict_proba_one(x)


def test_an_absent_class_keeps_its_parameters_and_half_a_row():
    model = teach(
        NBCD(window=4, forecast="mean", n_windows=2), [(0, "A"), (1, "A"), (10, "B"), (11, "B")]
    )
    teach(model, [(0, "A"), (1, "A")] * 6)
    assert odds(model, {}) == pytest.approx(4 / 0.5)
    assert model.predict_one({"a": 10.5}) == "B"


def test_a_feature_in_its_first_window_predicts_from_all_its_rows():
    rng = np.random.default_rng(3)
    rows = [({"a": 1.0, "b": rng.normal(i % 2)}, "AB"[i % 2]) for i in range(40)]
    model = teach(NBCD(window={"a": 4, "b": 1000}), rows)
    assert odds(model, {"b": 0.2}) == pytest.approx(odds(teach(NaiveBayes(), rows), {"b": 0.2}))


def test_a_missing_value_keeps_its_share_of_the_prior():
    rows = [({"a": i, "b": -i}, "B" if i % 10 == 0 else "A") for i in range(20)]
    assert odds(teach(NBCD(window=20), rows), {"a": None}) == pytest.approx(9)


def test_a_vanished_feature_leaves_the_prior():
    model = teach(NBCD(window=10), [({"old": i}, "AAAAB"[i % 5]) for i in range(10)])
    teach(model, [({"new": i}, "AB"[i % 2]) for i in range(90)])
    assert odds(model, {}) == pytest.approx(2)
    assert odds(teach(model, [({"new": i}, "AB"[i % 2]) for i in range(10)]), {}) == pytest.approx(
        1
    )


def test_a_class_with_one_row_takes_a_quarter_of_the_overall_deviation():
    values = [0.0, 1.0, 2.0, 10.0]
    model = teach(NaiveBayes(), zip(values, "AAAB", strict=True))
    expected = 3 * stats.norm.pdf(5, 1, 1) / stats.norm.pdf(5, 10, np.std(values, ddof=1) / 4)
    assert odds(model, {"a": 5}) == pytest.approx(expected)


def test_a_class_that_never_had_a_feature_takes_the_pooled_distribution():
    model = teach(NaiveBayes(), [({"a": 0, "c": "u"}, "A"), ({"a": 2, "c": "v"}, "A"), ({}, "B")])
    assert odds(model, {"a": 7, "c": "u"}) == pytest.approx(2)


def test_ties_go_to_the_first_class_in_sorted_order():
    assert teach(NBCD(), [(1, "z"), (1, "m"), (1, "q")]).predict_one({"a": 1}) == "m"


def test_the_forecast_pays_with_late_labels():
    X, y = synth.RotatingGaussians(speed=0.1, seed=0, time="t").to_frame(8000)
    scores = [
        accuracy(NBCD(window=200, forecast=forecast, time="t"), X, y, skip=1000, delay=400)
        for forecast in ("mean", "none")
    ]
    assert scores[0] > 0.95 > 0.9 > scores[1]


@pytest.mark.parametrize(
    "detector", [drift.ADWIN(), drift.PageHinkley(), drift.KSWIN(seed=0)], ids=str
)
def test_a_detector_speeds_up_recovery_from_a_swap(detector):
    rng = np.random.default_rng(4)
    y = rng.integers(2, size=1400)
    X = rng.normal(size=(1400, 2)) + 3 * (y ^ (np.arange(1400) >= 1000))[:, None]
    watched = NBCD(window=500, drift_detector=detector)
    errors = [
        (progressive_predictions(model, X, y) != y)[1000:].sum()
        for model in (watched, NBCD(window=500))
    ]
    assert errors[0] < 80 and errors[1] > 350
    assert_valid(watched.predict_proba_one({0: math.nan}), [0, 1])
