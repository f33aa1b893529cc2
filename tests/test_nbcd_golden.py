"""NBCD and its baselines against the posteriors of the original implementation."""

import pytest

from river_extra_drift import NBCD, Frozen, NaiveBayes

from .helpers import read_golden

FEATURES = {"x": float, "x1": float, "x2": float, "x3": float, "z": float, "c": str}
CUTS = {"z": [-0.5, 0.5]}
SETTINGS = {
    "three_classes": {"first_window": 24, "window": 30},
    "feature_windows": {"first_window": 20, "window": {"x1": 12, "x2": 20, "x3": 35}},
    "categorical": {"window": 60, "cuts": CUTS},
    "auto_wait": {"first_window": 16, "window": 36, "auto_window": True, "min_window": 8}
    | {"window_factor": 1.5, "wait_all_classes": False},
    "wait_all_classes": {"first_window": 10, "window": 6, "auto_window": True, "min_window": 6},
}
FORECASTS = {"none": {"forecast": "none"}} | {
    f"{forecast}{n or 'all'}": {"forecast": forecast, "n_windows": n, "reach": None}
    for forecast in ("mean", "both")
    for n in (2, 3, 4, None)
}
CASES = [
    (name, column)
    for name in SETTINGS
    for column in read_golden(name)[0]
    if column.split("_")[0] in FORECASTS
]


def features(row):
    return {name: kind(row[name]) for name, kind in FEATURES.items() if name in row}


def count_errors(model, name, column, label="a", block=1, shift=0.0):
    rows, errors, compared = read_golden(name), 0, 0
    for start in range(0, len(rows), block):
        for row in rows[start : start + block]:
            if row[column]:
                answer = model.predict_proba_one(features(row), t=float(row["t"]) + shift)
                assert answer[label] == pytest.approx(float(row[column]), abs=1e-9, rel=0)
                errors += max(answer, key=answer.get) != row["y"]
                compared += 1
        for row in rows[start : start + block]:
            model.learn_one(features(row), row["y"], t=float(row["t"]) + shift)
    assert compared > len(rows) / 2
    return errors


@pytest.mark.parametrize("name, column", CASES)
def test_posteriors(name, column):
    forecast, _, label = column.partition("_")
    count_errors(NBCD(**SETTINGS[name], **FORECASTS[forecast]), name, column, label or "a")


@pytest.mark.parametrize(
    "column, model, block, errors",
    [
        ("frozen", Frozen(NaiveBayes(), 15), 1, 95),
        ("cumulative", NaiveBayes(), 1, 99),
        ("cumulative_block", NaiveBayes(), 15, 112),
        ("window", NBCD(window=15, forecast="none"), 1, 7),
        ("nbcd", NBCD(window=15, forecast="mean", n_windows=2), 1, 5),
    ],
)
def test_published_error_counts(column, model, block, errors):
    assert count_errors(model, "vignette", column, block=block) == errors


def test_unix_time_keeps_the_trend():
    assert (
        count_errors(NBCD(window=15, forecast="mean", n_windows=2), "vignette", "nbcd", shift=1.7e9)
        == 5
    )


def test_discrete_baselines():
    count_errors(NaiveBayes(cuts=CUTS), "categorical", "cumulative")
    window = NBCD(window=60, forecast="none", laplace=1, cuts=CUTS)
    count_errors(window, "categorical", "window_laplace1")


@pytest.mark.parametrize("name", SETTINGS)
def test_windows_close_on_the_same_rows(name):
    model = NBCD(**SETTINGS[name])
    for row in read_golden(name):
        model.learn_one(features(row), row["y"], t=float(row["t"]))
        closed = {feature for feature, (filled, _) in model.windows.items() if filled == 0}
        assert closed == set(row["closed"].replace(";", " ").replace("+", " ").split())
        if row.get("next_wait") and "c" in closed:
            assert 0 <= model.windows["c"][1] - float(row["next_wait"]) + 1e-5 < 1
