"""Real time stamps and orders of labels must not fool the self-tuning models, or NBCD."""

import functools

import numpy as np
import pytest

from river_extra_drift import NBCD, DriftForecastingClassifier, synth
from river_extra_drift._core.events import LEARN, PREDICT, Events, with_late_labels

from ..helpers import ADAPTIVE
from .stamps import ORDERS, STAMPS, in_batches, play, with_delay

N, WARM_UP = 12_000, 1000
X, LABELS, _ = synth.RotatingGaussians(seed=0).to_arrays(N)
Y, ROWS = np.unique(LABELS, return_inverse=True)[1], np.arange(N)
SCHEDULES = {
    "prompt": with_delay(N, 1),
    "400 rows late": with_delay(N, 400),
    "480 at a time": in_batches(Y, 480, ORDERS["oldest first"], None),
}
every_model = pytest.mark.parametrize("make", ADAPTIVE)


def times(stamps, seed=0):
    return STAMPS[stamps](ROWS, np.random.default_rng(seed))


def points(make, t, events, is_told=True):
    return 100 * play(make(), X, Y, t, events, is_told)[WARM_UP:].mean()


@functools.cache
def with_even_times(make, schedule):
    return points(make, times("even"), SCHEDULES[schedule])


@every_model
@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("stamps", STAMPS)
def test_where_the_drift_follows_the_rows_no_stamps_do_harm(make, schedule, stamps):
    t, events = times(stamps, seed=2), SCHEDULES[schedule]
    found = points(make, t, events)
    assert found > with_even_times(make, schedule) - 3
    assert found > points(make, t, events, is_told=False) - 2


@every_model
@pytest.mark.parametrize("order", ["newest first", "by class", "shuffled"])
@pytest.mark.parametrize("stamps", ["even", "at random", "bursts", "shifts", "ties of 50"])
def test_the_order_of_labels_within_a_batch_hardly_matters(make, order, stamps):
    rng, size = np.random.default_rng(3), 480 if stamps == "shifts" else 400
    events, in_order = (in_batches(Y, size, ORDERS[own], rng) for own in (order, "oldest first"))
    found = points(make, times(stamps), events)
    assert found > points(make, times("even"), in_order) - (2 if stamps == "even" else 3)
    assert found > points(make, times(stamps), events, is_told=False) - 2


def test_bursts_are_forecast_as_well_as_even_times():
    assert points(DriftForecastingClassifier, times("bursts"), SCHEDULES["400 rows late"]) > 97.7


def rotating_with_time(t, degrees):
    rng, angles = np.random.default_rng(0), np.radians(t * degrees)
    centres = np.c_[np.sin(angles), np.cos(angles)] * (2 * Y - 1)[:, None]
    return centres + rng.normal(0, 0.2**0.5, centres.shape)


@pytest.mark.parametrize("degrees", [None, 1 / 30, 1 / 20, 1 / 10])
def test_learn_today_and_predict_tomorrow(degrees):
    """With `degrees` a minute, the drift runs on overnight. Without, it follows the rows."""
    t, model = times("shifts"), DriftForecastingClassifier()
    rows = X if degrees is None else rotating_with_time(t, degrees)
    least = 0.95 if degrees == 1 / 10 else 0.96  # that is a turn of 144 degrees to forecast
    model.learn_many(rows[:4800], Y[:4800], t[:4800])
    assert (model.predict_many(rows[4800:5280], t[4800:5280]) == Y[4800:5280]).mean() > least


@every_model
def test_a_first_long_pause_is_not_extrapolated_across(make):
    model = make()
    model.learn_many(X[:3000], Y[:3000], ROWS[:3000])
    after = model.predict_proba_many(X[3000:3200], 10_000 + ROWS[:200])
    assert (after == model.predict_proba_many(X[3000:3200])).all()


@every_model
@pytest.mark.parametrize("old", [np.arange(1000, 1256), np.arange(2000, 5000)], ids=len)
def test_old_labels_in_a_row_do_not_set_the_model_back(make, old):
    def tomorrow(learnt):
        events = Events(np.repeat([LEARN, PREDICT], [8000, 400]), np.r_[learnt, ROWS[8000:8400]])
        return 100 * play(make(), X, Y, times("even"), events)[8000:8400].mean()

    assert tomorrow(np.r_[np.setdiff1d(ROWS[:8000], old), old]) > tomorrow(ROWS[:8000]) - 2


@pytest.mark.parametrize("make", [*ADAPTIVE, lambda: NBCD(window=200)])
@pytest.mark.parametrize("stamps", ["300 in milliseconds", "a clock set back", "100 times as fast"])
def test_it_recovers_within_1000_rows(make, stamps):
    events, after = SCHEDULES["400 rows late"], slice(6300, 8300)
    right, usual = (play(make(), X, Y, times(own), events)[after] for own in (stamps, "even"))
    assert right.mean() > usual.mean() - 0.02


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("stamps", ["2% in 2099", "2% in 1970"])
def test_wild_stamps_do_not_spoil_nbcds_windows(schedule, stamps):
    found = points(NBCD, times(stamps), SCHEDULES[schedule])
    assert found > with_even_times(NBCD, schedule) - 2


def test_a_run_of_wild_stamps_does_not_let_later_ones_into_nbcd():
    t, events = times("2% in 2099"), SCHEDULES["400 rows late"]
    t[500:504] = 4.07e9
    assert points(NBCD, t, events) > with_even_times(NBCD, "400 rows late") - 3


@every_model
@pytest.mark.parametrize("order", ORDERS)
def test_an_office_sends_each_days_labels_at_night(make, order):
    t, rng = times("office hours", seed=1), np.random.default_rng(3)
    events = in_batches(Y, np.flatnonzero(np.diff(t // 86400)) + 1, ORDERS[order], rng)
    assert points(make, t, events) > with_even_times(make, "480 at a time") - 3


def test_a_class_with_slow_labels_is_not_forgotten():
    """The classes overlap and never move, so Bayes's rule gives the best accuracy: 69.1%."""
    rng = np.random.default_rng(0)
    rows, due = rng.normal(Y[:, None], 1), ROWS + 600 * Y + rng.uniform(1, 200, N)
    events = with_late_labels(times("even"), due)[0]
    assert play(DriftForecastingClassifier(), rows, Y, times("even"), events)[3000:].mean() > 0.66
