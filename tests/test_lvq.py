"""LVQ1 against a slow, literal reading of the paper's update."""

import numpy as np
import pandas as pd
import pytest
from river import datasets, preprocessing
from sklearn.metrics import roc_auc_score

from river_extra_drift import LVQ1, Frozen, PerKey, limits, load, progressive_predictions, synth

from .helpers import ROOT, accuracy, teach

FORMAT_1 = ROOT / "tests" / "saved" / "format_1_lvq_categories.json.gz"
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


def test_with_no_rare_class_the_nearest_is_the_likeliest():
    model = LVQ1(n_prototypes=2)
    for x, y in datasets.ImageSegments().take(300):
        answer = model.predict_proba_one(x)
        assert model.predict_one(x) == max(answer, key=answer.get, default=None)
        model.learn_one(x, y)


# Any noise makes a model keep every one-hot coordinate in full. This much changes none.
NO_NOISE = 1e-300


def shops(n_rows):
    """A long tail of categories, with gaps, wrong labels and wild numbers."""
    rng = np.random.default_rng(0)
    for _ in range(n_rows):
        shop, size = int(rng.zipf(1.3)), 15 if rng.random() < 0.01 else 0.3
        x = {"shop": f"s{shop}", "till": f"t{rng.integers(3)}", "country": "same"}
        x = {name: value for name, value in x.items() if rng.random() > 0.2}
        yield x | {"a": rng.normal(0, size)}, int(shop + (rng.random() < 0.4) * rng.integers(4)) % 4


def assert_go_on_alike(model, twin, rows):
    for x, y in rows:
        assert model.predict_proba_one(x) == pytest.approx(twin.predict_proba_one(x), abs=1e-9)
        model.learn_one(x, y)
        twin.learn_one(x, y)
    for k in model.classes:
        own, expected = (pd.json_normalize(m.prototypes[k]) for m in (model, twin))
        pd.testing.assert_frame_equal(own, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"learning_rate": 1.0},
        {"learning_rate": 0.5, "n_prototypes": 3},
        {"weight_decay": 0.01, "rule": "lvq21"},
        {"weight_decay": 0.7, "learning_rate": 0.5},
        {"rule": "lfm"},
        {"rule": "lvq_plus", "learning_rate": 0.9, "guard": False},
    ],
    ids=str,
)
def test_scaled_categories_are_the_dense_one_hot_coordinates(settings):
    assert_go_on_alike(LVQ1(**settings), LVQ1(**settings, noise=NO_NOISE), shops(2000))


def test_the_exact_rule_on_categories():
    rng = np.random.default_rng(0)
    codes, labels = [0, 1, *rng.integers(30, size=500)], [0, 1, *rng.integers(2, size=500)]
    rows = [({"c": f"c{c}", "a": rng.normal()}, y) for c, y in zip(codes, labels, strict=True)]
    points = np.c_[[x["a"] for x, _ in rows], np.eye(30)[codes]]
    w = points[:2].copy()
    for x, y in zip(points[2:], labels[2:], strict=True):
        winner = ((x - w) ** 2).sum(axis=1).argmin()
        w[winner] += (0.05 if winner == y else -0.05) * (x - w[winner])
    for k, [found] in teach(LVQ1(guard=False), rows).prototypes.items():
        assert [found["a"], *(found["c"][f"c{c}"] for c in range(30))] == pytest.approx(w[k])


def test_distances_are_those_of_the_prototypes_through_sweeps(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CATEGORIES", 20)
    model = LVQ1(0.2)
    for x, y in shops(800):
        model.learn_one(x, y)
        if "shop" in x:
            lines = model.debug_one(x).splitlines()
            [line] = (line for line in lines if line.startswith("shop = "))
            expected = [
                sum((value - (shop == x["shop"])) ** 2 for shop, value in own["shop"].items())
                for [own] in model.prototypes.values()
            ]
            assert [*map(float, line.split()[3:])] == pytest.approx(expected, rel=1e-3, abs=1e-12)


def test_format_1_with_categories_goes_on_alike():
    """Release 0.1.0 saved it after 250 of these rows, with some coordinates still unknown."""
    rows = list(shops(600))
    twin = teach(LVQ1(n_prototypes=8, noise=NO_NOISE), rows[:250])
    assert_go_on_alike(load(FORMAT_1), twin, rows[250:])


def rare_class(share, n_rows=60_000, seed=0):
    rng = np.random.default_rng(seed)
    y = (rng.random(n_rows) < share).astype(int)
    return rng.normal(size=(n_rows, 4)) + 2 * y[:, None], y


@pytest.mark.parametrize("share", [1 / 5, 1 / 50, 1 / 500])
@pytest.mark.parametrize("seed", [10, 11, 12])
def test_case_57_a_rare_class_gets_about_its_share(share, seed):
    X, y = rare_class(share, seed=seed)
    predicted = progressive_predictions(LVQ1(), X, y, probabilities=True)[:, 1]
    assert 0.5 < predicted.mean() / y.mean() < 2


def test_a_class_that_stops_being_rare_loses_its_prior():
    model = LVQ1()
    model.learn_many(*rare_class(1 / 500))
    assert "rare" in model.debug_one({0: 1.0})
    model.learn_many(*rare_class(1 / 2, 400))
    assert "rare" not in model.debug_one({0: 1.0})


def test_the_nearest_prototype_wins_even_if_its_class_is_rare():
    model, (X, _) = LVQ1(), rare_class(1 / 2, 300)
    model.learn_many(*rare_class(1 / 500))
    w = np.concatenate(list(positions(model).values()))
    nearest = ((X[:, None] - w) ** 2).sum(axis=2).argmin(axis=1).tolist()
    assert [model.predict_one(dict(enumerate(x))) for x in X] == nearest
    assert model.predict_many(X).tolist() == nearest
    assert model.predict_proba_many(X).argmax(axis=1).tolist() != nearest


@pytest.mark.parametrize(
    "make",
    [
        LVQ1,
        lambda: Frozen(LVQ1(), 1000),
        lambda: PerKey(LVQ1(), "key"),
        lambda: preprocessing.StandardScaler() | LVQ1(),
    ],
)
def test_batches_give_the_labels_of_predict_one_with_a_rare_class(make):
    X, y = rare_class(1 / 100, 2000)
    table, model, expected = pd.DataFrame(X).assign(key=np.arange(2000) % 2), make(), []
    for x, label in zip(table.to_dict("records"), y.tolist(), strict=True):
        expected.append(model.predict_one(x))
        model.learn_one(x, label)
    assert progressive_predictions(make(), table, y).tolist() == expected
