"""The join: each row is learnt once, with its own values, by rows and by tables alike."""

import copy
import datetime as dt
import json
import pickle
import random
import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from river import (
    base,
    checks,
    evaluate,
    feature_extraction,
    metrics,
    naive_bayes,
    preprocessing,
    tree,
)

import river_extra_drift as red
from river_extra_drift import LVQ1, NBCD, Decider, DriftForecastingClassifier, Live, PerKey, limits

from .helpers import snapshot

DAY = dt.timedelta(days=1)


class Recorder(base.Classifier):
    """Notes what it is taught, and answers differently each time."""

    def __init__(self):
        self.lessons, self.n_asked = [], 0

    def learn_one(self, x, y, t=None, w=1.0):
        self.lessons.append((x, y, t, w))

    def predict_proba_one(self, x, t=None):
        self.n_asked += 1
        return {"no": 1 / (self.n_asked + 1), "yes": 1 - 1 / (self.n_asked + 1)}


def ask(live, ids, start=0):
    for t, id in enumerate(ids, start):
        live.predict_one({"id": id, "a": float(t)}, t=t)


def counts(live):
    report = live.report()
    return report.waiting, report.settled, report.defaulted, report.corrected, report.let_go


def test_a_label_is_learnt_with_the_row_as_it_was_asked():
    live, x = Live(Recorder(), id="id"), {"id": "A", "a": 1.0}
    first = live.predict_proba_one(x, t=5)
    x["a"] = 2.0
    assert live.predict_proba_one(x, t=6) == first and live.n_waiting == 1
    live.learn_one(x, "yes", w=3)
    assert live.model.lessons == [({"a": 1.0}, "yes", 5, 3.0)] and live.n_waiting == 0


def test_a_settled_id_takes_no_other_label_and_never_waits_again():
    live = Live(Recorder(), id="id")
    ask(live, [7])
    live.label_one(7, "yes")
    live.label_one(7, "yes")
    live.learn_one({"id": 7}, "yes")
    live.learn_one({"id": 7}, None)
    assert live.predict_one({"id": 7, "a": 0.0}) == "yes"
    with pytest.raises(ValueError, match="7 already has the label 'yes'"):
        live.label_one(7, "no")
    with pytest.raises(KeyError, match="of another type"):
        live.label_one("7", "yes")
    with pytest.raises(KeyError, match="never came"):
        live.label_one(8, "yes")
    assert len(live.model.lessons) == 1 and counts(live) == (0, 1, 0, 0, 0)


def test_a_row_never_asked_about_is_learnt_or_starts_to_wait():
    live = Live(Recorder(), id="id")
    live.learn_one({"a": 1}, "no")
    live.learn_one({"id": "B", "a": 2}, None, w=2)
    assert live.model.n_asked == 0 and live.n_waiting == 1
    live.label_one("B", "yes")
    assert live.model.lessons == [({"a": 1}, "no", None, 1.0), ({"a": 2}, "yes", None, 2.0)]


def test_without_ids_equal_rows_are_separate_and_gaps_match():
    live = Live(Recorder())
    for gap in (None, float("nan"), pd.NA):
        live.predict_one({"a": -1.0, "b": gap})
    live.learn_one({"a": -1.0}, None)
    live.learn_one({"a": -2.0}, "no")  # Python gives -1 and -2 the same hash
    assert live.n_waiting == 3
    for y in ("yes", "no", "yes"):
        live.learn_one({"b": np.nan, "a": -1.0}, y)
    assert live.n_waiting == 0 and len(live.model.lessons) == 4


@pytest.mark.parametrize("id", ["id", None])
def test_a_default_is_given_after_the_wait_and_can_be_corrected(id):
    live = Live(Recorder(), id=id, wait=10, default_label="no")
    ask(live, range(20))
    assert [(y, t) for _, y, t, _ in live.model.lessons] == [("no", t) for t in range(9)]
    live.learn_one({"id": 3, "a": 3.0}, "no", t=3)
    live.learn_one({"id": 4, "a": 4.0}, "yes", t=4)
    assert live.model.lessons[9][1:3] == ("yes", 4) and counts(live) == (11, 9, 9, 1, 0)
    with pytest.raises(ValueError, match="already has"):
        live.label_one(4, "no")


def test_with_no_default_a_row_is_let_go():
    live = Live(Recorder(), id="id", wait=5)
    for i in range(20):
        live.predict_one({"id": i, "a": 0})
    assert counts(live) == (6, 0, 0, 0, 14) and not live.model.lessons
    with pytest.raises(KeyError, match="let go"):
        live.label_one(0, "yes")


@pytest.mark.parametrize("wild", [150, 1e9, -1e9])
@pytest.mark.parametrize("place", [1, 5, 90])
def test_one_wild_stamp_settles_nothing_and_holds_nothing_up(wild, place):
    live = Live(Recorder(), id="id", wait=100, default_label="no")
    for i in range(300):
        live.predict_one({"id": i}, t=wild if i == place else i)
        assert i > 100 or not live.model.lessons
    assert 199 <= len(live.model.lessons) <= 201


def test_a_long_pause_is_believed_and_the_clock_goes_on_if_it_was_none():
    live = Live(Recorder(), id="id", wait=10, default_label="no")
    ask(live, range(100))
    ask(live, range(100, 106), start=1_000_000)
    assert live.n_waiting == 6
    ask(live, range(200, 300), start=106)
    assert live.n_waiting == 11


def test_time_may_be_a_column_of_dates_for_a_model_that_has_none():
    live = Live(naive_bayes.GaussianNB(), id="id", time="ts", wait=2 * DAY, default_label="ok")
    for i in range(10):
        live.predict_one({"id": i, "ts": dt.datetime(2026, 1, 1) + i * DAY, "a": 1.0})
    assert live.model.class_counts == {"ok": 7} and list(live.features) == ["a"]


def test_rows_past_the_limit_are_let_go_oldest_first(monkeypatch):
    assert limits.MAX_WAITING_ROWS > 1_000_000
    monkeypatch.setattr(limits, "MAX_WAITING_ROWS", 5)
    monkeypatch.setattr(limits, "REMEMBERED_IDS", 2)
    live = Live(NBCD(), id="id")
    ask(live, range(8))
    live.predict_many(pd.DataFrame({"id": [8, 9], "a": 0.0}))
    assert sorted(live.to_label(99)) == [5, 6, 7, 8, 9] and live.report().let_go == 5
    for id in (5, 6, 7):
        live.label_one(id, "yes")
    with pytest.raises(KeyError):
        live.label_one(5, "yes")


def test_until_the_default_is_learnt_it_has_the_share_of_the_unlabelled_rows():
    live = Live(NBCD(), id="id", wait=1000, default_label="ok")
    for i in range(500):
        answer = live.predict_proba_one({"id": i, "a": 1.0})
        if i % 10 == 0:
            live.label_one(i, "fraud")
    assert answer == pytest.approx({"fraud": 0.1, "ok": 0.9}, abs=0.005)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda live: live.predict_one({"ID": 1, "t": 9}), ValueError, "no id column 'id'"),
        (lambda live: live.predict_one({"id": None, "t": 9}), ValueError, "no value in the id"),
        (lambda live: live.predict_one({"id": [1], "t": 9}), TypeError, "an id must be"),
        (lambda live: live.predict_one({"id": 9, "t": 9, "a": "x"}), TypeError, "feature 'a'"),
        (lambda live: live.learn_one({"id": 9, "t": 9, "a": []}, None), TypeError, "feature 'a'"),
        (lambda live: live.predict_one({"id": 9, "t": dt.date.max}), TypeError, "cannot be mixed"),
        (lambda live: live.label_one(1, "YES"), ValueError, "differ only in case"),
        (lambda live: live.learn_one({"ID": 1, "t": 1}, "no"), ValueError, "no id column"),
        (lambda live: live.learn_one({"id": "1", "t": 1}, "no"), ValueError, "another type"),
        (
            lambda live: live.learn_many(pd.DataFrame({"id": ["1"]}), ["no"]),
            ValueError,
            "another type",
        ),
        (lambda live: live.label_one(1, None), ValueError, "is missing"),
        (lambda live: live.label_one(1, "no", w=-1), ValueError, "weight"),
        (
            lambda live: live.learn_many(pd.DataFrame({"id": [1, 0], "t": 9}), ["no", "no"]),
            ValueError,
            "0 already has",
        ),
        (
            lambda live: live.predict_many(pd.DataFrame({"id": [5, 6], "t": 99, "a": "x"})),
            TypeError,
            "feature 'a'",
        ),
    ],
)
def test_a_refusal_names_the_cause_and_changes_nothing(call, error, message):
    live = Live(NBCD(time="t"), id="id", wait=50, default_label="no")
    for i in range(3):
        live.predict_one({"id": i, "t": i, "a": float(i)})
    live.label_one(0, "yes")
    before = snapshot(live)
    with pytest.raises(error, match=message):
        call(live)
    assert snapshot(live) == before


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Live(NBCD(), wait=-1), "wait"),
        (lambda: Live(NBCD(), wait="3 days"), "timedelta"),
        (lambda: Live(NBCD(), default_label="ok"), "needs a wait"),
        (lambda: Live(NBCD(labels=["a"]), wait=1, default_label="b"), "allowed"),
        (lambda: Live(NBCD(time="t"), id="t"), "both the id and the time"),
        (lambda: Live(Live(NBCD())), "Live already"),
        (lambda: Live(NBCD(), wait=DAY).predict_one({"a": 1}), "no time"),
        (lambda: Live(NBCD(), wait=DAY).predict_one({"a": 1}, t=3), "must be a number"),
        (lambda: Live(NBCD(), wait=3).predict_one({}, t=dt.date.min), "must be a timedelta"),
        (lambda: Live(NBCD(time="tim")).predict_one({"time": 1}), "no time column 'tim'"),
    ],
)
def test_arguments_that_cannot_work_are_refused(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


def test_a_row_that_cannot_take_the_default_is_let_go():
    live = Live(NBCD(), id="id", wait=3, default_label="no")
    with pytest.warns(UserWarning, match="feature 'a' is numeric"):
        for i, a in enumerate([1.0, "text", 2.0, 3.0, 4.0, 5.0, 6.0]):
            live.predict_one({"id": i, "a": a})
    assert counts(live) == (4, 2, 2, 0, 1)


@pytest.mark.parametrize(
    "model",
    [
        NBCD(),
        DriftForecastingClassifier(),
        preprocessing.StandardScaler() | naive_bayes.GaussianNB(),
    ],
    ids=str,
)
def test_rivers_checks(model):
    checks.check_estimator(Live(model))


@pytest.mark.parametrize("model", [NBCD(time="t"), LVQ1(time="t"), tree.HoeffdingTreeClassifier()])
def test_a_model_that_does_not_tune_itself_scores_as_it_does_alone(model):
    rows = list(red.synth.RotatingGaussians(seed=0, time="t").take(1000))
    live = Live(model.clone())
    scores = [
        evaluate.progressive_val_score(rows, own, metrics.Accuracy(), delay=50).get()
        for own in (model.clone(), live)
    ]
    assert scores[0] == scores[1] and counts(live) == (0, 1000, 0, 0, 0)


def test_texts_wait_too():
    live = Live(feature_extraction.BagOfWords() | DriftForecastingClassifier())
    for i in range(100):
        for text, y in ((f"claim prize {1000 + i}", "spam"), (f"see room {2000 + i}", "ham")):
            live.predict_one(text)
            live.learn_one(text, y)
    assert live.predict_one("your prize") == "spam" and live.n_waiting == 1


MAKERS = {
    "NBCD": lambda: NBCD(time="t"),
    "LVQ1": lambda: LVQ1(time="t"),
    "flagship": lambda: DriftForecastingClassifier(time="t"),
    "fleet": lambda: PerKey(DriftForecastingClassifier(time="t"), "shop"),
    "alerts": lambda: Decider(DriftForecastingClassifier(time="t"), alert=("c", 0.1)),
    "costs": lambda: Decider(DriftForecastingClassifier(time="t"), costs={"c": 3}),
}


def random_calls(seed, has_ids):
    """Tables to ask about and to learn, whose rows repeat, lack labels, and have gaps."""
    rng, rows = random.Random(seed), []
    for i in range(900):
        y = rng.choice("abc"[: 2 + (i > 300)])
        x = {"t": i // 2, "a": round(rng.gauss(ord(y), 1)), "shop": rng.choice("pq")}
        x["b"] = rng.choice([0.5, 1.5, None]) if i > 100 else None
        rows.append((x | {"id": f"r{i}"} if has_ids else x, y))
    for start in range(0, len(rows), 60):
        new = rows[start : start + 60]
        yield "ask", new[:50] + rng.sample(rows[: start + 50], 5)
        yield "learn", [(x, rng.choice([y, None])) for x, y in new[50:]]
        yield "learn", rng.sample(rows[max(start - 200, 0) : start + 60], 30)
        yield "both", rng.sample(rows[: start + 60], 5) if has_ids else new[:5]


def play_rows(live, kind, rows):
    found = []
    for x, y in rows:
        found += [live.predict_one(x)] if kind != "learn" else []
        if kind != "ask":
            live.learn_one(x, y)
    return found


def play_table(live, kind, rows):
    X, y = pd.DataFrame([x for x, _ in rows]).astype({"b": float}), [y for _, y in rows]
    if kind == "learn":
        return live.learn_many(X, y) or []
    found = live.predict_many(X) if kind == "ask" else red.progressive_predictions(live, X, y)
    return [None if pd.isna(label) else label for label in found]


def answers_of(live):
    return {id: row.answer() for id, row in live._rows.waiting.items()}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
@pytest.mark.parametrize("id", ["id", None])
@pytest.mark.parametrize(
    "settings", [{}, {"wait": 40}, {"wait": 40, "default_label": "a"}], ids=str
)
def test_tables_rows_and_saved_models_agree(make, id, settings, tmp_path):
    by_row, by_table = (Live(make(), id=id, **settings) for _ in range(2))
    for step, (kind, rows) in enumerate(random_calls(0, id is not None)):
        assert play_table(by_table, kind, rows) == play_rows(by_row, kind, rows)
        if step in (0, 5, 30):
            red.save(by_table, tmp_path / "live.json")
            by_table = red.load(tmp_path / "live.json")
            by_row = pickle.loads(pickle.dumps(by_row))
    assert answers_of(by_table) == answers_of(by_row)
    assert by_table.report() == by_row.report()


@pytest.mark.parametrize("settings", [{}, {"id": "id"}, {"wait": 3 * DAY, "default_label": "ok"}])
def test_a_backtest_is_what_the_row_methods_give(settings):
    stream = red.synth.Transactions(n_samples=3000, wait=2, seed=1, id=settings.get("id"))
    X, y = stream.to_frame(label_time="known")
    live = Live(DriftForecastingClassifier(time="time"), **settings)
    twin = copy.deepcopy(live)
    found = red.progressive_predictions(live, X, y, label_time="known", probabilities=True)
    scored = evaluate.progressive_val_score(
        stream, twin, metrics.CrossEntropy(), moment="time", delay=stream.delay
    )
    given = found.to_numpy()[np.arange(len(y)), (y == "ok").astype(int)][found.any(axis=1)]
    assert scored.get() == pytest.approx(-np.log(given[given > 0]).sum() / len(given))
    assert live.report() == twin.report()


def test_a_waiting_row_takes_under_a_kilobyte():
    live, rng = Live(DriftForecastingClassifier(time="t"), id="id"), random.Random(0)

    def row(i):
        return {f"x{j}": rng.random() for j in range(10)} | {"t": float(i), "id": f"order-{i:08}"}

    for i in range(3000):
        live.predict_one(x := row(i))
        live.learn_one(x, "ab"[i % 2])
    tracemalloc.start()
    for i in range(3000, 13_000):
        live.predict_one(row(i))
    n_bytes = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert n_bytes / 10_000 < 1000


def test_threads_lose_no_row():
    live = Live(DriftForecastingClassifier(), id="id")

    def serve(thread):
        for i in range(300):
            live.predict_one({"id": (thread, i), "a": float(i % 2), f"own{thread}": 1.0})
            live.label_one((thread, i), i % 2)

    threads = [threading.Thread(target=serve, args=(n,)) for n in range(4)]
    for action in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            action(thread)
    assert counts(live) == (0, 1200, 0, 0, 0)


@pytest.mark.parametrize("make", [*MAKERS.values(), naive_bayes.GaussianNB])
def test_explaining_and_reporting_keep_nothing(make):
    live, x = Live(make(), id="id"), {"id": "x", "t": 99, "a": 1.0}
    for i in range(60):
        live.learn_one({"id": i, "t": i, "a": float(i % 3)}, "abc"[i % 3])
    answer = live.predict_proba_one(x)
    found = json.loads(json.dumps(live.explain_one(x)))
    live.explain_one(x | {"id": "y"}), live.debug_one(x | {"id": "z"})
    assert list(red.feature_importance(live, [x, x | {"a": 2.0}]))[0] == "a"
    assert found["answer_given"] == answer and live.n_waiting == 1


def test_a_row_that_was_let_go_does_not_wait_again_when_river_says_it_has_no_label():
    live, X = Live(NBCD(), id="id", wait=3), pd.DataFrame({"id": range(20), "a": 1.0})
    red.progressive_predictions(live, X, [None] * 20, delay=10)
    assert counts(live) == (4, 0, 0, 0, 16)
    live.learn_one({"id": 0, "a": 1.0}, "yes")
    assert counts(live) == (3, 1, 0, 0, 16)


@pytest.mark.parametrize("wait", [30 * DAY, pd.Timedelta("30D"), np.timedelta64(30, "D")])
def test_teaching_history_settles_nothing(wait, tmp_path):
    live, start = (
        Live(NBCD(time="t"), id="id", wait=wait, default_label="ok"),
        dt.datetime(2026, 1, 1),
    )
    for i in range(100):
        live.predict_one({"id": i, "t": start + i * DAY / 100})
    for i in range(-365, 0):
        live.learn_one({"id": i, "t": start + i * DAY}, "ok")
    red.save(live, tmp_path / "live.json")
    assert counts(red.load(tmp_path / "live.json")) == (100, 365, 0, 0, 0)


def test_without_ids_the_two_predictions_in_turn_are_one_row():
    live, x = Live(Recorder()), {"a": 1}
    for _ in range(3):
        live.predict_proba_one(x), live.predict_one(x)
    live.label_one(0, "yes", w=0)
    assert (live.n_waiting, live.model.n_asked, live.model.lessons) == (2, 3, [])
