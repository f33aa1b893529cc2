"""Decider: decisions by costs and by an alert rate."""

import copy
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from river import base, compose, naive_bayes, preprocessing, stream
from scipy import special

import river_extra_drift as red
from river_extra_drift import NBCD, Decider, Frozen, PerKey, progressive_predictions

from .helpers import messy_rows, snapshot, teach


class Echo(base.Classifier):
    """Answers with the row itself."""

    def learn_one(self, x, y):
        pass

    def predict_proba_one(self, x):
        return dict(x)


class Keeper(Echo):
    """Stands for a model whose predictions keep their rows."""

    def __init__(self, default_label=None):
        self.default_label, self.asked, self.labelled = default_label, [], []

    def predict_proba_one(self, x):
        self.asked.append(x)
        return dict(x)

    def label_one(self, id, y):
        self.labelled.append((id, y))

    def report(self):
        return len(self.asked)


def answer(p):
    return {"fraud": p, "ok": 1 - p}


def flags(scores, rate):
    model = Decider(Echo(), alert=("fraud", rate))
    return np.array([model.predict_one(answer(p)) == "fraud" for p in scores.tolist()])


def rare_rows(n_rows, n_copies=1):
    """3% are frauds. Copies of the one feature make naive Bayes overconfident."""
    rng = np.random.default_rng(0)
    is_fraud = rng.random(n_rows) < 0.03
    values = rng.normal(size=n_rows) + 2 * is_fraud
    X = pd.DataFrame({f"x{j}": values for j in range(n_copies)})
    return X, np.where(is_fraud, "fraud", "ok")


def test_the_least_expected_cost_wins():
    costs = {"a": 20, "c": 0.5}
    model, losses = Decider(Echo(), costs=costs), np.array([20, 1, 0.5]) * (1 - np.eye(3))
    before = snapshot(model)
    for p in np.random.default_rng(0).dirichlet([0.2, 1, 2], 300):
        row = dict(zip("abc", p.tolist(), strict=True))
        assert model.predict_one(row) == "abc"[(losses @ p).argmin()]
        assert model.predict_proba_one(row) == row
    assert model.predict_one({"z": 0.5, "b": 0.5}) == "b"
    assert model.predict_one({}) is None
    assert snapshot(model) == before
    assert Decider(Echo()).predict_one(answer(0.4)) == "ok"


@pytest.mark.parametrize("n_copies", [1, 6])
@pytest.mark.parametrize("delays", [(0, 0), (200, 1500)])
def test_the_cost_is_near_the_best_fixed_thresholds(n_copies, delays):
    X, y = rare_rows(60_000, n_copies)
    delay, is_fraud = np.where(y == "fraud", *delays), y == "fraud"

    def total(is_flagged):
        return (8 * (is_fraud & ~is_flagged) + (is_flagged & ~is_fraud))[5000:].sum()

    p = progressive_predictions(red.NaiveBayes(), X, y, delay, probabilities=True)["fraud"]
    best = min(total(p > threshold) for threshold in special.expit(np.arange(-20, 20, 0.1)))
    decided = progressive_predictions(Decider(red.NaiveBayes(), {"fraud": 8}), X, y, delay)
    assert total(decided == "fraud") < 1.05 * best
    assert (total(p > 1 / 9) > 1.05 * best) == (n_copies > 1)


def test_balanced_costs_follow_the_recent_weighted_shares():
    model = Decider(Echo(), costs="balanced")
    for share, n_rows in [(0.1, 1000), (0.7, 50_000)]:
        for _ in range(n_rows // 2):
            model.learn_one({}, "fraud", w=share)
            model.learn_one({}, "ok", w=1 - share)
        assert [model.predict_one(answer(share + gap)) for gap in (-0.01, 0.01)] == ["ok", "fraud"]


def test_balanced_costs_start_from_a_taught_models_shares():
    (X, y), taught = rare_rows(3000), red.NaiveBayes()
    taught.learn_many(X, y)
    is_likelier = taught.predict_proba_many(X)["fraud"] > (y == "fraud").mean()
    assert ((Decider(taught, "balanced").predict_many(X) == "fraud") == is_likelier).mean() > 0.99


ROWS = np.arange(30_000)
NOISE = np.random.default_rng(0).normal(size=len(ROWS))
SCORES = {
    "gradual": special.expit(NOISE - 8 + ROWS / 4000),
    "sudden": special.expit(NOISE - 7 + 6 * (ROWS // 7000 % 2)),
    "always rising": (ROWS + 1) / 40_000,
    "always falling": 1 - (ROWS + 1) / 40_000,
    "constant": np.full(len(ROWS), 0.3),
    "saturated": np.clip(1e9 * NOISE, 0, 1),
}


@pytest.mark.parametrize("scores", SCORES.values(), ids=SCORES)
@pytest.mark.parametrize("rate, most_off", [(0.1, 61), (0.01, 7), (0.001, 7)])
def test_no_run_of_rows_strays_from_the_rate(scores, rate, most_off):
    assert np.ptp(np.cumsum(flags(scores, rate) - rate)) < most_off


@pytest.mark.parametrize("rate", [0.1, 0.01])
def test_the_likeliest_rows_are_flagged(rate):
    for name in ("gradual", "sudden"):
        is_top = np.quantile(NOISE, 1 - 2 * rate) < NOISE
        assert is_top[flags(SCORES[name], rate)].mean() > 0.8
    assert SCORES["saturated"][flags(SCORES["saturated"], rate)].mean() > 0.99


def test_probabilities_that_round_to_one_are_told_apart():
    model, rest = Decider(Echo(), alert=("fraud", 0.1)), 1e-30 * np.exp(NOISE[:3000])
    is_flagged = [model.predict_one({"fraud": 1.0, "ok": p}) == "fraud" for p in rest]
    assert (rest[is_flagged] < np.quantile(rest, 0.2)).mean() > 0.95


def test_a_row_that_is_not_flagged_gets_another_label():
    model = Decider(Echo(), alert=("fraud", 0.001))
    rows = [{}, {"fraud": 1.0}, {"a": 1.0}, {"fraud": 0.7, "a": 0.1, "b": 0.2}, {"fraud": 1.0}]
    assert [model.predict_one(row) for row in rows] == [None, None, "a", "b", "b"]


def test_probabilities_and_previews_spend_no_alert():
    X, y = rare_rows(300)
    model = Decider(NBCD(), alert=("fraud", 0.3))
    model.learn_many(X, y)
    outer = Decider(model, costs={"fraud": 3})
    before = snapshot(model)
    assert model.predict_proba_many(X).equals(model.model.predict_proba_many(X))
    outer.predict_many(X)
    previewed = model._preview(model.predict_proba_one({"x0": 9.0}))
    assert snapshot(model) == before
    assert model.predict_one({"x0": 9.0}) == previewed
    assert snapshot(model) != before


def test_probabilities_spend_no_alert_through_other_wrappers():
    (X, y), decider = rare_rows(300), Decider(NBCD(), alert=("fraud", 0.3))
    progressive_predictions(Frozen(decider, 999), X, y, probabilities=True)
    Frozen(decider, 999).predict_proba_many(X)
    assert (decider.all_classes, decider.to_state()["rows"]) == (["fraud", "ok"], 0)


RULES = {
    "costs": {"costs": {"class -1": 6, "class -3": 0.3}},
    "balanced": {"costs": "balanced"},
    "alert": {"alert": ("class -2", 0.1)},
}
NESTS = {
    "alone": lambda rule: Decider(NBCD(), **rule),
    "in a fleet": lambda rule: PerKey(Decider(NBCD(), **rule), "device"),
    "around a fleet": lambda rule: Decider(PerKey(NBCD(), "device"), **rule),
    "frozen": lambda rule: Frozen(Decider(NBCD(), **rule), 200),
    "around frozen": lambda rule: Decider(Frozen(NBCD(), 200), **rule),
    "twice": lambda rule: Decider(Decider(NBCD(), alert=("class 0", 0.5)), **rule),
    "in a pipeline": lambda rule: compose.Discard("flag") | Decider(NBCD(), **rule),
    "around a pipeline": lambda rule: Decider(compose.Discard("flag") | NBCD(), **rule),
}
every_rule = pytest.mark.parametrize("rule", RULES.values(), ids=RULES)


@every_rule
@pytest.mark.parametrize("nest", NESTS.values(), ids=NESTS)
def test_batches_decide_as_rows_do(nest, rule):
    rows, one, many = list(messy_rows(0, 400, wild=False)), nest(rule), nest(rule)
    xs, ys, _, ws = zip(*rows, strict=True)
    X, expected = pd.DataFrame(xs), []
    for i, _, is_label in stream.simulate_qa(((i, True) for i in range(400)), None, 9):
        if not is_label:
            expected.append(one.predict_one(xs[i]))
        elif ys[i] is not None:
            one.learn_one(xs[i], ys[i], w=ws[i])
    expected += [one.predict_one(x) for x in xs]
    found = progressive_predictions(many, X, ys, delay=9, w=ws).tolist()
    if isinstance(many, compose.Pipeline):
        found += [many.predict_one(x) for x in xs]
    else:
        found += many.predict_many(X).tolist()
    assert [label if isinstance(label, str) else None for label in found] == expected
    assert len(set(expected)) > 3


def test_a_model_of_rivers_decides_alike_in_batches():
    X, y = rare_rows(600, 4)
    one = Decider(preprocessing.StandardScaler() | naive_bayes.GaussianNB(), {"fraud": 8})
    many, expected = one.clone(), []
    for x, label in zip(X.to_dict("records"), y.tolist(), strict=True):
        expected.append(one.predict_one(x))
        one.learn_one(x, label)
    assert progressive_predictions(many, X, y).tolist()[1:] == expected[1:]
    assert many.to_state() == one.to_state()
    assert any(one.to_state()["savings"])


@pytest.mark.parametrize(
    "rule", [{"costs": {"fraud": 8}}, {"costs": "balanced"}, {"alert": ("fraud", 0.05)}], ids=str
)
@pytest.mark.parametrize("stop", [0, 300, 2700])
def test_a_copy_continues_exactly(rule, stop, tmp_path):
    (X, y), model = rare_rows(4000, 6), Decider(NBCD(), **rule)
    progressive_predictions(model, X[:stop], y[:stop])
    red.save(model, tmp_path / "model.json")
    copies = [red.load(tmp_path / "model.json"), pickle.loads(snapshot(model)), copy.copy(model)]
    expected = progressive_predictions(model, X[stop:], y[stop:])
    for twin in copies:
        assert progressive_predictions(twin, X[stop:], y[stop:]).equals(expected)
        assert twin.to_state() == model.to_state()


@pytest.mark.parametrize(
    "rule, damage",
    [
        ({"alert": ("a", 0.1)}, {"rows": 5}),
        ({"alert": ("a", 0.1)}, {"credit": 1e9}),
        ({"costs": "balanced"}, {"total_weight": 1.0}),
        ({"costs": "balanced"}, {"savings": []}),
    ],
)
def test_an_impossible_state_is_refused(rule, damage):
    model = Decider(NBCD(), **rule)
    with pytest.raises(ValueError):
        model.from_state(model.to_state() | damage)


def test_threads_share_one_alert_rate():
    model, interval = Decider(Echo(), alert=("fraud", 0.1)), sys.getswitchinterval()

    def count(scores):
        return sum(model.predict_one(answer(p)) == "fraud" for p in scores.tolist())

    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            n_flagged = sum(pool.map(count, special.expit(NOISE[:8000]).reshape(8, -1)))
    finally:
        sys.setswitchinterval(interval)
    assert model.to_state()["rows"] == 8000
    assert model.to_state()["credit"] == pytest.approx(800 - n_flagged)


def test_memory_is_small_when_young_and_bounded():
    model, sizes = Decider(Echo(), alert=("fraud", 0.01)), []
    for n_rows in (10, 3000, 9000):
        for p in SCORES["gradual"][:n_rows].tolist():
            model.predict_one(answer(p))
        sizes.append(len(snapshot(model)))
    assert sizes[0] < 2000 and sizes[2] < sizes[1] + 10 < 20_000


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ({"costs": {"a": 2}, "alert": ("a", 0.1)}, "not both"),
        ({"costs": "balance"}, "costs must be 'balanced'"),
        ({"costs": [1, 20]}, "costs must be"),
        ({"costs": {"a": 0}}, "the cost of 'a'"),
        ({"costs": {"a": "20"}}, "the cost of 'a'"),
        ({"costs": {None: 2}}, "no label"),
        ({"alert": 0.01}, "a label and a share"),
        ({"alert": (0.01, "a")}, "the share in alert"),
        ({"alert": ("a", 1)}, "0.01 for 1%"),
        ({"alert": ("a", float("nan"))}, "the share in alert"),
        ({"alert": (["a"], 0.1)}, "a single label"),
        ({"costs": {"frod": 2}, "labels": ["fraud", "ok"]}, "'frod', which is not among"),
        ({"model": preprocessing.StandardScaler()}, "a River classifier"),
        ({"model": type("Blunt", (base.Classifier,), {"learn_one": print})()}, "Blunt does not"),
        ({"model": Keeper("ok"), "costs": "balanced"}, r"write Live\(Decider"),
    ],
)
def test_bad_arguments(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Decider(**{"model": NBCD()} | arguments)


@pytest.mark.parametrize("real, slip", [("fraud", "Fraud"), (1, "1"), (True, "True")])
@pytest.mark.parametrize("argument", ["costs", "alert"])
def test_a_slip_for_a_real_class(argument, real, slip):
    rule = {argument: {slip: 20} if argument == "costs" else (slip, 0.1)}
    model, cause = Decider(NBCD(), **rule), f"{argument} names {slip!r}, but .*{real!r}"
    before = snapshot(model)
    with pytest.raises(ValueError, match=cause):
        model.learn_one({"a": 1}, real)
    with pytest.raises(ValueError, match=cause):
        model.learn_many(pd.DataFrame({"a": [1, 2]}), ["other", real])
    assert snapshot(model) == before
    with pytest.raises(ValueError, match=cause):
        Decider(teach(NBCD(), [(1, real)]), **rule)
    with pytest.raises(ValueError, match=cause):
        Decider(Echo(), **rule).predict_one({real: 1.0})
    assert teach(Decider(NBCD(), labels=[real, slip], **rule), [(1, real)]).all_classes == [real]


@pytest.mark.parametrize("rule", [{"costs": {"fraud": 9}}, {"alert": ("fraud", 0.1)}], ids=str)
def test_a_model_that_keeps_its_rows_is_asked_once(rule):
    model = Decider(Keeper(), **rule)
    model.predict_one(answer(0.2))
    X, y = pd.DataFrame([answer(0.2)] * 10), ["fraud"] * 10
    progressive_predictions(model, X, y)
    progressive_predictions(compose.Discard("id") | model, X, y)
    model.label_one("A17", "ok")
    assert (model.report(), model.model.labelled) == (21, [("A17", "ok")])
    assert not hasattr(model, "drift_report")


def test_labels_by_id_count_towards_balanced_costs():
    model = Decider(Keeper(), "balanced")
    for i in range(100):
        model.label_one(i, "ok" if i % 10 else "fraud")
    assert [model.predict_one(answer(p)) for p in (0.08, 0.13)] == ["ok", "fraud"]


def test_only_what_the_model_has_is_forwarded():
    model = teach(Decider(NBCD()), [(1, "a")])
    assert model.drift_report().priors == {"a": 1.0}
    assert not any(hasattr(model, name) for name in ("label_one", "report", "to_label"))
