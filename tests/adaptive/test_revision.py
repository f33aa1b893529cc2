"""What a self-tuning model gains inside `Live`, against the bare model and the truth."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import river_extra_drift as red
from river_extra_drift import DriftForecastingClassifier, Live, synth

from ..helpers import ADAPTIVE, assert_valid, messy_rows, snapshot


def bare():
    return DriftForecastingClassifier(time="t")


def accuracies(X, y, has_label, **options):
    given = y.where(has_label)
    found = (red.progressive_predictions(m, X, given, **options) for m in (bare(), Live(bare())))
    return [(own == y).mean() for own in found]


@pytest.mark.parametrize("seed", range(3))
def test_turning_classes_are_followed_after_the_labels_stop(seed):
    X, y = synth.RotatingGaussians(seed=seed, time="t").to_frame(12_000)
    alone, in_live = accuracies(X, y, X.index < 600)
    assert alone < 0.7 and in_live > 0.96


def test_a_model_that_was_taught_elsewhere_is_followed_with_no_label_at_all():
    X, y = synth.RotatingGaussians(speed=0.03, seed=0, time="t").to_frame(14_000)
    model = bare()
    model.learn_many(X[:2000], y[:2000])
    assert (Live(model).predict_many(X[2000:]) == y[2000:]).mean() > 0.96


def test_scarce_labels_go_further():
    X, y = synth.RotatingGaussians(speed=0.3, seed=0, time="t").to_frame(15_000)
    alone, in_live = accuracies(X, y, np.random.default_rng(0).random(len(y)) < 0.02)
    assert in_live > alone + 0.01


@pytest.mark.parametrize(
    "stream",
    [
        synth.RotatingHyperplane(seed=0, time="t"),
        synth.CovariateDrift(seed=0, time="t"),
        synth.PriorDrift(seed=0, time="t"),
    ],
    ids=lambda stream: type(stream).__name__,
)
@pytest.mark.parametrize(("n_labels", "delay"), [(600, 0), (12_000, 0), (12_000, 300)])
def test_no_harm_is_done_where_classes_are_not_moving_clouds(stream, n_labels, delay):
    X, y = stream.to_frame(12_000)
    alone, in_live = accuracies(X, y, X.index < n_labels, delay=delay)
    assert in_live > alone - 0.01


def test_a_change_in_the_shares_is_not_taken_for_movement():
    X, y = synth.PriorDrift(red.schedules.Sudden(0.8, at=500), 10, seed=0, time="t").to_frame(
        12_000
    )
    alone, in_live = accuracies(X, y, X.index < 3000)
    assert in_live > alone - 0.01


def mean_answers(y, delays, has_label=True):
    rows = np.arange(len(y))
    X = pd.DataFrame({"t": rows, "a": np.random.default_rng(1).normal(size=len(y)) + y})
    given = np.where(has_label, y, np.nan)
    return [
        red.progressive_predictions(m, X, given, label_time=rows + delays, probabilities=True)[1]
        for m in (bare(), Live(bare()))
    ]


@pytest.mark.parametrize("slow", [0, 1])
def test_case_53_uneven_delays_bias_nothing(slow):
    rng = np.random.default_rng(0)
    y = (rng.random(30_000) < 0.2).astype(int)
    found = mean_answers(y, rng.integers(100, 300, len(y)) + 300 * (y == slow))[1]
    assert found[3000:].mean() == pytest.approx(0.2, abs=0.02)


def test_a_rare_class_stays_rare_when_late_labels_stop():
    y = (np.random.default_rng(0).random(30_000) < 0.02).astype(int)
    found = mean_answers(y, 200, np.arange(len(y)) < 20_000)[1]
    assert found[20_000:].mean() == pytest.approx(0.02, rel=0.25)


def test_a_wave_of_the_quick_class_shows_before_the_slow_labels_come():
    rng = np.random.default_rng(0)
    y = (rng.random(30_000) < np.where(np.arange(30_000) // 2500 % 2, 0.2, 0.04)).astype(int)
    alone, in_live = mean_answers(y, np.where(y, rng.geometric(1 / 200, len(y)), 2000))
    assert log_loss(y[3000:], in_live[3000:]) < log_loss(y[3000:], alone[3000:]) - 0.003


@pytest.mark.parametrize("make", ADAPTIVE)
@pytest.mark.parametrize("seed", range(3))
def test_messy_rows_give_valid_answers_and_a_model_that_saves(make, seed, tmp_path):
    live, rows = Live(make()), list(messy_rows(seed, 900))
    for i, (x, _, t, _) in enumerate(rows):
        answer = live.predict_proba_one(x, t=t)
        if answer:
            assert_valid(answer, live.model.classes)
        if 20 <= i < 500:
            live.learn_one(*rows[i - 20])
    red.save(live, tmp_path / "live.json")
    assert red.load(tmp_path / "live.json").predict_proba_one(x) == live.predict_proba_one(x)


def test_the_model_inside_is_the_bare_one_and_its_predictions_change_nothing():
    X, y = synth.RotatingGaussians(seed=0, time="t").to_frame(1500)
    alone, live = bare(), Live(bare())
    for model in (alone, live):
        red.progressive_predictions(model, X, y, delay=100)
    before = snapshot(live)
    assert live.model.predict_proba_many(X).equals(alone.predict_proba_many(X))
    assert snapshot(live) == before


def test_sparse_tables_are_revised_as_their_rows_are():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    rows = [{f"w{k}": 1.0 for k in [label, *rng.integers(2, 300, 4)]} for label in y]
    by_row, by_table = Live(DriftForecastingClassifier()), Live(DriftForecastingClassifier())
    found = red.progressive_predictions(by_table, pd.DataFrame(rows), y, 0, probabilities=True)
    for x, label in zip(rows, y.tolist(), strict=True):
        answer = by_row.predict_proba_one(x)
        by_row.learn_one(x, label)
    assert found.iloc[-1].to_dict() == answer
