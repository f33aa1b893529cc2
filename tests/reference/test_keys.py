import functools
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.naive_bayes import MultinomialNB

from river_extra_drift._core.storage import allocate
from river_extra_drift._kernels.adaptive.experts import keys as kernel
from river_extra_drift._kernels.adaptive.floors import HEAVIEST_ROW
from river_extra_drift._kernels.common import Sizes

from .direct import lesson_of, shared_of, votes_of
from .scores import soften

SIZES, N_ROWS, N_WORDS = Sizes(3, 0, 0, is_sparse=True), 200, 30
CODES = np.random.default_rng(0).integers(2**32, size=N_WORDS).astype(float)


class Table:
    def __init__(self):
        self.state = allocate(kernel.blueprint(SIZES))
        self.work, self.members = allocate(kernel.EXPERT.workspace(SIZES)), np.zeros(3)

    def shared(self, codes, values):
        keys = np.column_stack(np.broadcast_arrays(codes, values)).astype(float).ravel()
        return shared_of(keys=keys, history=SimpleNamespace(members=self.members))

    def vote(self, codes, values=1.0):
        return votes_of(kernel.EXPERT, self.state, self.work, self.shared(codes, values), 3)

    def learn(self, codes, label, n, values=1.0, weight=1.0):
        self.vote(codes, values)
        self.members[label] += 1
        lesson = lesson_of(label, n, 3, weight)
        kernel.learn(self.state, self.work, self.shared(codes, values), lesson)

    def holds(self, code):
        return kernel.find(self.state.keys, code) != kernel.NO_PLACE


@functools.cache
def taught():
    """A table, with the words [row, word], labels and weights that it has learnt."""
    rng, table = np.random.default_rng(1), Table()
    labels, weights = rng.choice(3, N_ROWS, p=[0.6, 0.3, 0.1]), rng.choice([0.5, 1, 15], N_ROWS)
    words = rng.random((N_ROWS, N_WORDS)) < rng.uniform(0.05, 0.5, (3, N_WORDS))[labels]
    assert words.any(axis=1).all()
    for n in range(N_ROWS):
        table.learn(CODES[words[n]], labels[n], n + 1, weight=weights[n])
    return table, words, labels, weights


def test_counts_fade_until_a_keys_last_row():
    table, words, labels, weights = taught()
    rows, by_class = np.arange(N_ROWS), np.eye(3)[labels] * weights[:, None]
    ages = N_ROWS - 1 - rows
    totals = (np.exp(-ages / kernel.MEMORY) * words.sum(axis=1)) @ by_class
    assert_allclose(table.state.totals, totals)
    for code, has_word in zip(CODES, words.T, strict=True):
        place = kernel.find(table.state.keys, code)
        left = has_word * np.exp((rows - rows[has_word][-1]) / kernel.MEMORY)
        assert_allclose(table.state.cells[place, :, kernel.COUNT], left @ by_class, 1e-4, 1e-20)
        assert table.state.keys[place].uses == pytest.approx(left.sum())
        presence = has_word @ np.exp(-ages / kernel.PRESENCE_MEMORY) / kernel.PRESENCE_MEMORY
        assert kernel.presence(table.state, code, N_ROWS) == pytest.approx(presence)
    assert kernel.presence(table.state, 12345.0, N_ROWS) == 0


def test_the_bayes_vote_is_multinomial_with_smoothing_by_class_size():
    table, words, labels, weights = taught()
    weights = weights * np.exp(-np.arange(N_ROWS)[::-1] / kernel.MEMORY)
    sizes = np.bincount(labels, weights * words.sum(axis=1))
    logs = [
        MultinomialNB(alpha=alpha).fit(words, labels, weights).feature_log_prob_[k]
        for k, alpha in enumerate(kernel.BORROWED * sizes / sizes.mean())
    ]
    for row in words[:20]:
        votes = table.vote([*CODES[row], 12345.0])[:, kernel.BAYES]  # the last is unknown
        assert_allclose(votes, soften(np.array(logs) @ row, kernel.LIMIT), atol=0.02)


def test_the_regression_is_adagrad_on_presence_and_standard_scores():
    rng, table, n_words = np.random.default_rng(0), Table(), 4
    weights, squares = np.zeros((2, 3, 2 * n_words))
    past, left, members = np.empty((0, n_words)), np.empty((0, n_words)), np.ones(3)
    for n in range(1, 120):
        label, weight = rng.integers(3), rng.choice([0.5, 1, 15])
        values, has_word = rng.normal(100 + label, 1, n_words), rng.random(n_words) < 0.7
        has_word[label] = True
        scores = np.zeros(n_words)
        for j in np.flatnonzero(has_word & (np.count_nonzero(left, axis=0) > 1)):
            mean, uses = np.average(past[:, j], weights=left[:, j]), left[:, j].sum()
            deviation = np.average((past[:, j] - mean) ** 2, weights=left[:, j]) ** 0.5
            score = np.clip((values[j] - mean) / deviation, -kernel.FENCE, kernel.FENCE)
            scores[j] = score * uses / (uses + kernel.CAUTIOUS_ROWS)
        inputs, codes = np.r_[has_word, scores], CODES[:n_words][has_word]
        votes = table.vote(codes, values[has_word])[:, kernel.REGRESSION]
        assert_allclose(votes, soften(weights @ inputs, kernel.LIMIT), atol=5e-3)

        table.learn(codes, label, n, values[has_word], weight)
        members[label] += 1
        errors = np.eye(3)[label] - softmax(weights @ inputs + np.log(members))
        gradients = np.outer(errors, inputs) * min(weight, HEAVIEST_ROW) / has_word.sum() ** 0.25
        squares += gradients**2 - kernel.STEP_FADING * abs(gradients) * squares
        weights += kernel.RATE * gradients / np.sqrt(1 + squares)
        past, left = np.r_[past, [values]], np.r_[left * np.exp(-1 / kernel.MEMORY), [has_word]]


@pytest.mark.parametrize(("wait", "loser"), [(0, 3), (3 * kernel.MEMORY, 0)])
def test_a_new_key_takes_the_place_of_the_rarest_or_else_of_an_old_one(wait, loser):
    table, rivals = Table(), 5.0 + kernel.N_PLACES * np.arange(kernel.WAYS + 1)
    for n in range(1, 6):
        table.learn(rivals[:1], 0, n, values=n)
    for n, codes in enumerate([rivals[1:-1], np.delete(rivals[1:-1], 2)], 6):
        table.learn(codes, 0, wait + n)
    table.learn(rivals[-1:], 1, wait + 8, values=7.0)
    assert [table.holds(code) for code in rivals] == [i != loser for i in range(len(rivals))]

    place = kernel.find(table.state.keys, rivals[-1])
    key, cells = table.state.keys[place], table.state.cells[place]
    assert (key.uses, key.average, key.variance) == (1, 7, 0)
    assert_allclose(cells[:, kernel.COUNT], [0, 1, 0], atol=1e-20)
    assert cells[:, kernel.WEIGHT].argmax() == 1 and not cells[:, kernel.VALUE_WEIGHT].any()
