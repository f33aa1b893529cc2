import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from river_extra_drift._core.storage import allocate
from river_extra_drift._kernels.adaptive import delays
from river_extra_drift._kernels.adaptive.experts import trees as kernel
from river_extra_drift._kernels.adaptive.experts.trees import growth, questions, sampling
from river_extra_drift._kernels.adaptive.experts.trees.state import N_LEAVES, N_TREES
from river_extra_drift._kernels.adaptive.horizons import PRESENT
from river_extra_drift._kernels.adaptive.readings import N_CALENDAR
from river_extra_drift._kernels.common import COLUMN, Sizes

from . import trees
from .direct import history_of
from .recording import lessons_of, record
from .scores import soften
from .streams import N_CLASSES


def present_of(state):
    return SimpleNamespace(**{name: part[PRESENT] for name, part in state._asdict().items()})


def growths(steps):
    """For each new tree: the rows so far, its place, and the state before and after."""
    for n, (before, after) in enumerate(itertools.pairwise(s.experts["trees"] for s in steps), 2):
        if after.header["n_grown"] > before.header["n_grown"]:
            yield n, before.header["n_grown"][0] % N_TREES, before, after


def test_the_vote_is_a_plain_walk_of_the_trees():
    for step in record()[::4]:
        learnt = step.experts["trees"]
        scores = trees.summed_scores(learnt, trees.readings_of(step.probe.values))[0]
        expected = soften(scores, kernel.LIMIT) + learnt.intercepts
        assert_allclose(step.probe.votes["trees"][:, 0], expected, atol=1e-5)
    assert np.ptp(scores) > 0.5


def test_leaves_are_newton_steps_and_older_trees_fade():
    steps = record()
    readings, lessons = trees.readings_of([step.values for step in steps]), lessons_of(steps)
    for n, tree, before, after in list(growths(steps))[4:]:  # all the classes have come by then
        newest = trees.summed_scores(before, readings[n - 1 : n])
        found = softmax(np.r_[before.scores.T[: n - 1], newest] + after.intercepts, axis=1)
        members = np.eye(N_LEAVES)[trees.walk(after, tree, readings[:n])].T * lessons.weight[:n]
        gradients = members @ (np.eye(N_CLASSES)[lessons.label[:n]] - found)
        newton = gradients / (members @ (found * (1 - found)) + questions.PENALTY)
        rate = kernel.RATE * np.exp(after.header["boldness"]) * (1 - 1 / N_CLASSES)
        expected = growth.KEPT * before.leaves
        expected[tree] = rate * np.clip(newton, -growth.LARGEST_STEP, growth.LARGEST_STEP)
        assert_allclose(after.leaves[: len(expected)], expected, atol=1e-5)
    assert n > 450


def test_the_historys_scores_are_the_trees_sum_but_for_the_dropped_trees():
    # The count of trees leaps ahead, so that the first are soon dropped.
    rng, n_rows, sizes = np.random.default_rng(0), 12, Sizes(2, 0, 0, rows=N_TREES)
    past = history_of(np.arange(n_rows, dtype=float), np.arange(n_rows) % 2)
    past.readings[:] = rng.normal(size=past.readings.shape)
    state, lags = allocate(kernel.blueprint(sizes)), allocate(delays.blueprint(sizes))
    present = present_of(state)
    readings, dropped = past.readings.T, np.zeros((n_rows, 2))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(growth, "view", np.ndarray)  # the compiled form cannot be called from Python
        for n in [0, 1, 2, N_TREES, N_TREES + 1, N_TREES + 2, N_TREES + 3]:
            state.header[0].n_grown = n
            dropped = growth.KEPT * (dropped + trees.tree_scores(present, n % N_TREES, readings))
            growth.grow(state, past, lags, None, 2, (0, 1), kernel.RATE)
            expected = trees.summed_scores(present, readings) + dropped
            assert_allclose(state.scores.T[:n_rows], expected, atol=1e-6)
    assert abs(dropped).max() > 0.05


def test_a_models_history_has_the_trees_sum_for_every_row():
    steps = record()
    last = [step for step in steps if step.experts["trees"].header["n_grown"] <= N_TREES][-1]
    learnt, n = last.experts["trees"], int(last.lesson.rows)
    expected = trees.summed_scores(learnt, trees.readings_of([s.values for s in steps[:n]]))
    assert n > 200
    assert_allclose(learnt.scores.T[:n], expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_each_question_is_the_best_of_its_candidates(seed):
    # With so few values, each is among the thresholds that are drawn.
    rng, n_rows, sizes = np.random.default_rng(seed), 300, Sizes(2, 5, 5, rows=16)
    values = rng.integers(4, size=(n_rows, sizes.columns))
    gradients = rng.normal(size=(sizes.columns, 4))[np.arange(sizes.columns), values].sum(axis=1)
    curvatures, places = rng.uniform(0.5, 2, n_rows), rng.permutation(n_rows).astype(np.int32)
    readings = trees.readings_of(np.where(values == 0, np.nan, values))
    columns = np.zeros(sizes.columns, COLUMN)
    columns["n_categories"][:2] = 3
    state = allocate(kernel.blueprint(sizes))
    slopes = sampling.Slopes(places, *np.float32([gradients[places], curvatures[places]]))
    questions.choose(state, 3, readings.T, N_CALENDAR, columns, slopes, seed)

    candidates = [
        own == value if n_categories else own > value
        for own, n_categories in zip(values.T, columns["n_categories"], strict=True)
        for value in range(4)
    ]
    present = present_of(state)
    nodes = np.zeros(n_rows, int)
    for answer in trees.answers(present, 3, readings).T:
        best = max(trees.gain(2 * nodes + own, gradients, curvatures) for own in candidates)
        nodes = 2 * nodes + answer
        assert trees.gain(nodes, gradients, curvatures) == pytest.approx(best, rel=1e-5)


def test_drawn_rows_favour_a_rare_class_and_their_weights_undo_that(monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE", 200)
    rng, n_rows = np.random.default_rng(0), 1000
    labels, weights = rng.choice(3, n_rows, p=[0.8, 0.17, 0.03]), rng.choice([0.5, 2], n_rows)
    past = history_of(np.arange(n_rows, dtype=float), labels, weights)
    lags = allocate(delays.blueprint(Sizes(3, 0, 0)))
    intercepts, scores = rng.normal(size=3), rng.normal(size=(3, n_rows)).astype(np.float32)
    mean_weights = np.zeros(n_rows)
    for seed in map(sampling.scramble, range(40)):
        sample = sampling.draw(past, lags, intercepts, scores, seed)
        mean_weights[sample.places] += sample.weights * (n_rows / 200) / 40
    assert_allclose(sample.probabilities, softmax(intercepts + scores.T[sample.places], axis=1))
    assert 180 < len(sample.places) <= 200 and np.mean(labels[sample.places] == 2) > 0.12
    for groups in (labels, np.arange(n_rows) // 250):
        assert_allclose(np.bincount(groups, mean_weights), np.bincount(groups, weights), rtol=0.05)


def test_young_rows_are_drawn_with_their_ages_odds_and_trust():
    rng, times = np.random.default_rng(0), np.arange(100.0)
    past, lags = history_of(times, np.arange(100) % 2), allocate(delays.blueprint(Sizes(2, 0, 0)))
    lags.header[0].is_corrected, lags.header[0].longest, lags.header[0].start = 1, 50, 10
    lags.trust[:], lags.log_odds[:] = rng.random(delays.N_BINS), -rng.random(lags.log_odds.shape)
    sample = sampling.draw(past, lags, np.zeros(2), np.zeros((2, 100), np.float32), 0)
    bins = [delays.bin_of(lags, age) for age in 99 - times]
    assert_array_equal(sample.places, range(100))
    assert_allclose(sample.weights, np.where(times < 10, 0, lags.trust[bins]))
    assert_allclose(sample.probabilities, softmax(lags.log_odds[bins], axis=1))


def test_thinning_keeps_the_sums_of_the_slopes(monkeypatch):
    monkeypatch.setattr(sampling, "SPLIT_SAMPLE", 150)
    rng, n_rows = np.random.default_rng(0), 600
    labels, weights = rng.integers(2, size=n_rows), rng.choice([0.5, 2], n_rows)
    found = softmax(rng.normal(size=(n_rows, 2)) + 2 * np.eye(2)[labels], axis=1)
    sample, means = sampling.Sample(np.arange(n_rows), weights, found), np.zeros((2, n_rows))
    for seed in map(sampling.scramble, range(40)):
        slopes = sampling.thin(sample, labels, seed)
        means[:, slopes.places] += np.array([abs(slopes.gradients), slopes.curvatures]) / 40
    errors = 1 - found[np.arange(n_rows), labels]
    assert 130 < len(slopes.places) <= 150 and errors[slopes.places].mean() > 1.5 * errors.mean()
    groups = 2 * labels + (errors > 0.2)
    for mean, exact in zip(means, weights * [errors, errors * (1 - errors)], strict=True):
        assert_allclose(np.bincount(groups, mean), np.bincount(groups, exact), rtol=0.06)
