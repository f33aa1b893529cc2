"""LVQ1 against a slow, literal reading of the paper's update."""

import numpy as np
import pytest
from river import datasets
from sklearn.metrics import roc_auc_score

from river_extra_drift import LVQ1, progressive_predictions, synth

from .helpers import accuracy, teach

# The factor f of prototype s on a row of class y, when `winner` is the nearer prototype.
RULES = {
    "lvq1": lambda s, y, winner: (s == winner) * s * y,
    "lvq_plus": lambda s, y, winner: s == winner == y,
    "lfm": lambda s, y, winner: (winner != y) * s * y,
    "lvq21": lambda s, y, winner: s * y,
}


def positions(model):
    return {k: np.array([list(p.values()) for p in ps]) for k, ps in model.prototypes.items()}


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("decay", [0.0, 0.003])
def test_the_exact_rules(rule, decay):
    X, y, _ = synth.PriorDrift(n_features=7, seed=0).to_arrays(300)
    model = LVQ1(learning_rate=0.02, weight_decay=decay, rule=rule, guard=False)
    model.learn_many(np.eye(2, 7), [1, -1])
    w = {k: p[0] for k, p in positions(model).items()}
    for x, label in zip(X, y, strict=True):
        winner = min(w, key=lambda s: ((x - w[s]) ** 2).sum())
        assert model.predict_one(dict(enumerate(x))) == winner
        w = {s: (1 - decay) * w[s] + 0.02 * RULES[rule](s, label, winner) * (x - w[s]) for s in w}
        model.learn_one(dict(enumerate(x)), label)
    assert all(positions(model)[s][0] == pytest.approx(w[s]) for s in w)


def test_many_classes_and_prototypes_move_only_the_winner():
    X, y, _ = synth.RotatingGaussians(n_classes=5, seed=1).to_arrays(400)
    model = LVQ1(n_prototypes=3, guard=False)
    model.learn_many(X[:100], y[:100])
    w = np.concatenate(list(positions(model).values()))
    for x, label in zip(X[100:], y[100:], strict=True):
        winner = ((x - w) ** 2).sum(axis=1).argmin()
        w[winner] += (0.05 if model.classes[winner // 3] == label else -0.05) * (x - w[winner])
    model.learn_many(X[100:], y[100:])
    assert np.concatenate(list(positions(model).values())) == pytest.approx(w)


def test_noise_is_a_seeded_random_walk_of_the_given_size():
    rows = [(dict.fromkeys(range(2000), 0.0), "A")] * 26
    ends = [
        positions(teach(LVQ1(1e-12, noise=0.1, seed=seed, guard=False), rows))["A"]
        for seed in (1, 1, 2)
    ]
    assert ends[0].std() == pytest.approx(0.1 * 25**0.5, rel=0.05)
    assert (ends[0] == ends[1]).all() and (ends[0] != ends[2]).all()


def test_the_random_start_has_the_papers_length():
    model = teach(LVQ1(1e-12, init="random", seed=0), [(dict.fromkeys(range(50), 1.0), "A")])
    assert (positions(model)["A"] ** 2).sum() == pytest.approx(1e-4)


def test_the_guard_stops_divergence_with_many_classes():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20_000, 5)), rng.integers(8, size=20_000)
    sizes = []
    for model in (LVQ1(), LVQ1(guard=False)):
        model.learn_many(X, y)
        sizes.append(max(abs(p).max() for p in positions(model).values()))
    assert sizes[0] < 6 and sizes[1] > 1e6


def test_the_guard_is_idle_on_the_papers_stream():
    X, y, _ = synth.PriorDrift(n_features=30, seed=2).to_arrays(3000)
    assert accuracy(LVQ1(), X, y) == pytest.approx(accuracy(LVQ1(guard=False), X, y), abs=0.005)


def test_categories_are_one_hot():
    model = teach(LVQ1(0.5), [({"c": "u", "a": 0}, "A"), ({"c": "v", "a": 0}, "A")])
    assert model.prototypes == {"A": [{"a": 0, "c": {"u": 0.5, "v": 0.5}}]}


def test_probabilities_rank_rows_almost_as_the_truth_does():
    stream = synth.PriorDrift(n_features=20, seed=3)
    X, y, _ = stream.to_arrays(4000)
    predicted = progressive_predictions(LVQ1(0.02), X, y, probabilities=True)[500:, 1]
    truth = X[500:, 0] - X[500:, 1]
    assert roc_auc_score(y[500:], predicted) > roc_auc_score(y[500:], truth) - 0.015


def test_predict_one_is_the_likeliest_class():
    model = LVQ1(n_prototypes=2)
    for x, y in datasets.ImageSegments().take(300):
        answer = model.predict_proba_one(x)
        assert model.predict_one(x) == max(answer, key=answer.get, default=None)
        model.learn_one(x, y)
