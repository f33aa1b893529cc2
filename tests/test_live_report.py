"""`Live.report()` and `Live.to_label()`, against the truth of streams whose labels are known."""

import copy
import dataclasses
import datetime as dt
import enum
import json
import math

import numpy as np
import pytest
from river import base, feature_extraction, naive_bayes
from scipy.special import expit, logit
from sklearn import metrics

from river_extra_drift import NBCD, Decider, DriftForecastingClassifier, Live, schedules, synth
from river_extra_drift.live.scores import score

pytestmark = pytest.mark.filterwarnings("error")


class Echo(base.Classifier):
    """It answers with a row's `p`, and notes the weights of its lessons."""

    def __init__(self):
        self.weights = {}

    def learn_one(self, x, y, w=1.0):
        self.weights[x["p"]] = w

    def predict_proba_one(self, x):
        return {0: 1 - x["p"], 1: x["p"]}


def two_humps(n_rows, share=0.3, apart=1.5, believed=None, seed=0):
    """Labels, and the probabilities that are true if the share is the believed one."""
    rng = np.random.default_rng(seed)
    y = (rng.random(n_rows) < share).astype(int)
    prior = logit(share if believed is None else believed)
    return expit(apart * (rng.normal(size=n_rows) + apart * (y - 0.5)) + prior), y


def play(p, y, delays, **options):
    """A `Live` that has answered `p`, and whether each row's label has yet to come."""
    live, due = Live(Echo(), id="id", **options), np.arange(len(y)) + delays
    order = np.argsort(due).tolist()[::-1]
    for i, own in enumerate(p.tolist()):
        live.predict_proba_one({"id": i, "p": own})
        while order and due[order[-1]] <= i:
            live.label_one(order[-1], int(y[order.pop()]))
    return live, due > len(y) - 1


def assert_near(scores, p, y, within=0.02):
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(y, p > 0.5), abs=within)
    assert scores.auc == pytest.approx(metrics.roc_auc_score(y, p), abs=within)


def stopping_at(row, n_rows):
    return np.where(np.arange(n_rows) < row, 0, math.inf)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_scores_equal_scikit_learns(n_classes):
    rng = np.random.default_rng(0)
    p = rng.integers(1, 5, (300, n_classes)).astype(float)  # with ties
    p /= p.sum(axis=1, keepdims=True)
    y, w = rng.integers(n_classes, size=300), rng.random(300)
    found = score(p, p.argmax(axis=1), np.eye(n_classes)[y] * w[:, None])
    auc = metrics.roc_auc_score(np.eye(n_classes)[y], p, average="weighted", sample_weight=w)
    assert found.auc == pytest.approx(auc)
    assert found.log_loss == pytest.approx(metrics.log_loss(y, p, sample_weight=w))
    assert found.accuracy == pytest.approx(np.average(p.argmax(axis=1) == y, weights=w))


def test_labels_that_all_come_at_once_are_all_scored():
    p, y = two_humps(500)
    scores = play(p, y, 499 - np.arange(500))[0].report().scores
    assert scores.n_rows == 500
    assert_near(scores, p, y, 1e-9)
    assert scores.log_loss == pytest.approx(metrics.log_loss(y, p))


@pytest.mark.parametrize("spread", [0.0, 1.5])
def test_early_labels_do_not_bias_the_scores(spread):
    p, y = two_humps(6000)
    delays = np.where(y, 100, 4000) * np.random.default_rng(1).lognormal(0, spread, 6000)
    live, waits = play(p, y, delays)
    report = live.report()
    assert ((p > 0.5) == y)[~waits].mean() < ((p > 0.5) == y).mean() - 0.04
    assert_near(report.scores, p, y)
    assert report.estimates.n_rows == waits.sum()
    assert report.estimates.accuracy == pytest.approx(((p > 0.5) == y)[waits].mean(), abs=0.02)
    assert report.delays[1].median == pytest.approx(100, rel=0.15)


def test_delays_allow_for_the_rows_that_are_too_young():
    p, y = two_humps(6000)
    delays = np.random.default_rng(1).uniform(0, 5000, 6000)
    live, waits = play(p, y, delays)
    assert np.median(delays[~waits]) < 1900
    assert live.report().delays[0].median == pytest.approx(2500, rel=0.1)
    assert live.report().delays[0].percentile_90 == pytest.approx(4500, rel=0.1)


@pytest.mark.parametrize("options", [{}, {"wait": 5000, "default_label": 0}])
def test_nothing_is_scored_while_only_the_quick_class_has_come(options):
    p, y = two_humps(1000)
    assert play(p, y, np.where(y, 10, math.inf), **options)[0].report().scores is None


def test_corrections_that_are_yet_to_come_are_allowed_for():
    p, y = two_humps(8000)
    delays = np.where(y, np.random.default_rng(1).uniform(0, 3000, 8000), math.inf)
    report = play(p, y, delays, wait=500, default_label=0)[0].report()
    assert_near(report.scores, p, y)
    assert report.delays[1].median == pytest.approx(1500, rel=0.1)
    assert report.delays[0].median == report.delays[0].percentile_90 == 500


def test_a_prompt_label_is_one_row_late():
    live, hour = Live(Echo(), id="id", time="at"), dt.timedelta(hours=1)
    for i in range(50):
        live.predict_one({"id": i, "p": 0.4, "at": dt.datetime(2024, 1, 1) + i * hour})
        live.label_one(i, i % 2)
    assert live.report().delays[0].median == hour
    assert live.report().to_dict()["delays"][1]["median"] == 3600


def test_an_overconfident_model_is_recalibrated():
    p, y = two_humps(5000, apart=0.5)
    sure = expit(10 * logit(p))
    live, waits = play(sure, y, stopping_at(2000, 5000))
    assert np.maximum(sure, 1 - sure).mean() > 0.9
    assert_near(live.report().estimates, p[waits], y[waits], 0.03)


def test_the_estimates_follow_the_class_shares():
    shares = np.where(np.arange(6000) < 2000, 0.8, 0.2)
    p, y = two_humps(6000, shares, apart=2.2, believed=0.8)
    live, waits = play(p, y, stopping_at(2000, 6000))
    assert live.report().scores.accuracy > ((p > 0.5) == y)[waits].mean() + 0.1
    assert_near(live.report().estimates, p[waits], y[waits])


@pytest.mark.parametrize("slope", [2.0, 4.0])
@pytest.mark.parametrize(("move", "stretch"), [(0.7, 1.0), (0.0, 0.5)])
def test_features_that_move_are_not_taken_for_class_shares(slope, move, stretch):
    rng = np.random.default_rng(0)
    x = rng.normal(size=8000)
    x[2000:] = x[2000:] * stretch + move
    p = expit(slope * x)
    y = rng.random(8000) < p
    live, waits = play(p, y, stopping_at(2000, 8000))
    assert_near(live.report().estimates, p[waits], y[waits])


def test_the_estimates_for_the_self_tuning_model_under_prior_drift():
    X, y = synth.PriorDrift(schedules.Linear(0.9, 200, 500), 10, seed=0).to_frame(6000)
    live, p = Live(DriftForecastingClassifier(time="t"), id="id"), []
    for i, x in enumerate(X.to_dict("records")):
        p.append(live.predict_proba_one(x | {"id": i, "t": i}).get(1))
        if i >= 2000:
            live.label_one(i - 2000, int(y[i - 2000]))
    assert_near(live.report().estimates, np.array(p[4000:]), y[4000:] == 1)


def test_picks_are_doubtful_and_their_weights_undo_that():
    p, y = two_humps(20_000, 0.1, apart=2.0)
    live = Live(Echo(), id="id")
    for i, own in enumerate(p.tolist()):
        live.predict_proba_one({"id": i, "p": own})
        for picked in live.to_label(50) if i % 1000 == 999 else ():
            live.label_one(picked, int(y[picked]))
    picked, weights = np.array(list(live.model.weights.items())).T
    assert len(picked) == 1000
    assert picked.mean() > 1.5 * p.mean()
    assert np.average(picked, weights=weights) == pytest.approx(p.mean(), rel=0.05)
    assert_near(live.report().scores, p, y, 0.025)


@pytest.mark.parametrize("n", [0, 1, 7, 150, 299, 300, 10**9])
def test_picks_are_distinct_and_repeatable(n):
    live = play(*two_humps(300, apart=4.0), math.inf)[0]
    picks = live.to_label(n)
    assert len(set(picks)) == len(picks) == min(n, 300)
    assert set(picks) <= set(range(300))
    assert live.to_label(n) == picks


def assert_sound(live):
    report = live.report()
    assert len(str(report).splitlines()) < 40
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["waiting"] == live.n_waiting
    for scores in filter(None, (report.scores, report.estimates)):
        assert 0 <= scores.accuracy <= 1 and 0 <= (scores.auc or 0) <= 1 and scores.log_loss >= 0
    assert len(live.to_label(2)) == min(live.n_waiting, 2)
    return report


@dataclasses.dataclass(frozen=True)
class Grade:
    name: str


class Colour(enum.Enum):
    RED = 1


class Mute(base.Classifier):
    def learn_one(self, x, y):
        pass

    def predict_proba_one(self, x):
        return {}


def numbers(i):
    return {"id": i, "a": i % 3 + math.sin(i)}


def at(times):
    return lambda i: numbers(i) | {"at": times(i)}


def text_model():
    return feature_extraction.BagOfWords(on="text") | naive_bayes.MultinomialNB()


ODD_LABELS = [Grade("A"), Colour.RED, (1, "x"), dt.date(2024, 1, 1), b"\xff", "two\nlines", 2.5]
DATES = [dt.datetime.min, dt.datetime.max]
# The `Live`'s model and options, a row by its number, and its label.
CASES = {
    "one class": (NBCD, {}, numbers, lambda i: "ok"),
    "odd labels": (NBCD, {}, numbers, lambda i: ODD_LABELS[i % 7]),
    "ever more classes": (NBCD, {}, numbers, lambda i: i // 4),
    "decider": (lambda: Decider(NBCD(), alert=(1, 0.1)), {}, numbers, lambda i: i % 2),
    "default": (NBCD, {"wait": 3, "default_label": "ok"}, numbers, lambda i: "bad"),
    "let go": (NBCD, {"wait": 30}, numbers, lambda i: i % 2),
    "no answers": (Mute, {}, numbers, lambda i: i % 2),
    "sure": (Echo, {}, lambda i: {"id": i, "p": float(i % 2)}, lambda i: i % 2),
    "constant": (Echo, {}, lambda i: {"id": i, "p": 0.5}, lambda i: i % 2),
    "text": (text_model, {}, lambda i: {"id": i, "text": f"word{i % 3} hi"}, lambda i: i % 3),
    "one time": (NBCD, {"time": "at"}, at(lambda i: 5), lambda i: i % 2),
    "backwards": (NBCD, {"time": "at"}, at(lambda i: -i), lambda i: i % 2),
    "wild": (NBCD, {"time": "at"}, at(lambda i: i if i % 9 else (-1) ** i * 1e30), lambda i: i % 2),
    "last date": (Mute, {"time": "at"}, at(lambda i: DATES[i > 5]), lambda i: i % 2),
}


@pytest.mark.parametrize("case", CASES)
def test_the_report_is_always_sound(case):
    model, options, row, label = CASES[case]
    live = Live(model(), id="id", **options)
    assert assert_sound(live).scores is None
    for i in range(500):
        live.predict_one(row(i))
        if i >= 10 and i % 5 != 1:
            live.label_one(i - 10, label(i - 10))
        if i in (0, 1, 10, 12, 60):
            assert_sound(live)
    assert assert_sound(live).settled >= 392


def test_rows_that_were_never_answered_have_delays_and_no_scores():
    live = Live(NBCD(), id="id")
    for i in range(50):
        live.learn_one(numbers(i), None)
    for i in range(30):
        live.label_one(i, i % 2)
    report = assert_sound(live)
    assert (report.scores, report.estimates, report.delays[0].n_labels) == (None, None, 15)


def test_many_classes_and_shifts_fit_on_the_page():
    live, rng = Live(NBCD(), id="id"), np.random.default_rng(0)
    for i, values in enumerate(rng.normal(size=(1600, 15))):
        live.predict_one({f"x\n{k}": v + 9 * (i > 1200) for k, v in enumerate(values)} | {"id": i})
        if i % 10:
            live.label_one(i, i % 23)
    report = assert_sound(live)
    assert len(report.shifts) >= 15 and len(report.delays) == 23


@pytest.mark.parametrize(
    "model", [DriftForecastingClassifier, lambda: Decider(NBCD(), alert=(1, 0.1))]
)
def test_a_report_changes_no_later_answer(model):
    live = Live(model(), id="id")
    twin = copy.deepcopy(live)
    for i in range(600):
        assert live.predict_proba_one(numbers(i)) == twin.predict_proba_one(numbers(i))
        assert live.predict_one(numbers(i)) == twin.predict_one(numbers(i))
        for own in (live, twin) if i >= 20 else ():
            own.label_one(i - 20, i % 2)
        if i % 130 == 0:
            live.report()
