"""Features with many categories against a dense table, and slots that are given up."""

import numpy as np
import pytest

from river_extra_drift import NBCD, NaiveBayes, load, save

WINDOW, N_ROWS, THRESHOLD = 60, 620, 0.001


def zipf_rows(seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=N_ROWS)
    return (rng.zipf(1.3, N_ROWS) + y) % 400, y


def taught(model, values, y, start=0, w=None):
    model.learn_many(values[:, None], y, t=start + np.arange(len(y)), w=w)
    return model


def dense_probabilities(values, y, w, n_windows, laplace, t):
    """Each category's probability of class 1, from lines through whole tables of shares."""
    categories = np.unique(values)
    windows, start = [], 0
    for row in range(N_ROWS):
        if w[start : row + 1].sum() >= WINDOW:
            windows, start = [*windows, np.arange(start, row + 1)], row + 1
    joint = []
    for k in (0, 1):
        own = [rows[y[rows] == k] for rows in windows[-(n_windows or 0) :]]
        counts = np.array([w[rows] @ (values[rows, None] == categories) for rows in own]) + laplace
        times = [(rows[0] + rows[-1]) / 2 for rows in own]
        slope, intercept = np.polyfit(times, counts / counts.sum(axis=1, keepdims=True), 1)
        shares = (intercept + slope * t).clip(0)
        joint.append(w[own[-1]].sum() * np.where(shares > 1e-12, shares / shares.sum(), THRESHOLD))
    return categories, joint[1] / sum(joint)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("n_windows, laplace", [(2, 0.0), (3, 0.0), (3, 0.5), (None, 0.0)])
def test_many_categories_give_the_dense_tables_answers(n_windows, laplace, is_weighted):
    values, y = zipf_rows()
    w = np.random.default_rng(1).uniform(0.5, 1.5, N_ROWS) if is_weighted else np.ones(N_ROWS)
    model = NBCD(WINDOW, forecast="mean", n_windows=n_windows, laplace=laplace, categorical=[0])
    categories, expected = dense_probabilities(values, y, w, n_windows, laplace, t=700)
    found = taught(model, values, y, w=w).predict_proba_many(categories[:, None], t=700)
    assert found[:, 1] == pytest.approx(expected, abs=1e-9)


def test_only_the_categories_of_the_kept_windows_are_walked():
    model = NBCD(WINDOW, forecast="mean", categorical=[0])
    lists = taught(model, np.arange(600), np.arange(600) % 2)._state.tables.lists
    assert lists["n_listed"].sum() == 3 * WINDOW and lists["n_lines"].max() == 3


def forget(model, categories):
    """Free these categories' slots, as the schema does when it needs room."""
    slots = np.array([model._schema.tables[0][category] for category in categories])
    model._state.tables.categories[:, slots] = model._state.tables.history[:, slots] = 0
    model._forget_slots(slots)
    return model


@pytest.mark.parametrize("forecast", ["none", "mean", "auto", None])
def test_a_model_goes_on_after_slots_are_freed(forecast, tmp_path):
    values, y = zipf_rows()
    model = NBCD(WINDOW, forecast=forecast, categorical=[0]) if forecast else None
    model = taught(model or NaiveBayes(categorical=[0]), values, y)
    freed = np.unique(values)[3::2]
    answers = forget(model, freed).predict_proba_many(freed[:, None], t=N_ROWS)
    assert answers[:, 1] == pytest.approx(model.predict_proba_one({})[1])
    save(model, tmp_path / "model.json")
    twin, later = load(tmp_path / "model.json"), zipf_rows(2)
    found, expected = (
        taught(own, *later, N_ROWS).predict_proba_many(values[:, None]) for own in (model, twin)
    )
    assert (found == expected).all()


def test_freed_slots_leave_no_trace_once_their_windows_have_gone():
    (values, y), later = zipf_rows(), zipf_rows(2)
    whole, cut = (taught(NBCD(WINDOW, forecast="mean", categorical=[0]), values, y) for _ in "ab")
    forget(cut, np.unique(values)[3::2])
    found, expected = (
        taught(model, *later, N_ROWS).predict_proba_many(values[:, None]) for model in (cut, whole)
    )
    assert found == pytest.approx(expected, abs=1e-12)
