"""NBCD's two kernels. NaiveBayes is NBCD with a window that never closes."""

import math

import numpy as np

from .. import sample
from ..arrays import Floats
from ..common import CLASSES, COLUMNS, count_categories, is_present
from ..entries import Family
from ..jit import entry_point, inlined, kernel, view
from ..timekeeping import time_to_learn, time_to_predict
from ..vectors import softmax
from . import auto, numbers, shares, tables, windows
from .numbers import ALL_CLASSES
from .state import State, Work, workspace

LEAST_SHARE = 1e-3  # rows, so that a class that has not come for long stays possible
ABSENT_WINDOWS = 10.0  # a feature unseen for so many windows leaves the prior
WEIGHT_ROUNDING = 1e-9  # ten weights of 0.1 must fill a window of 1
LEAST_WATCHED_ROWS = 5.0  # a deviation from fewer rows is so rough that it raises false alarms
LARGEST_SURPRISE = 1e6  # deviations; River's detectors square what they are fed


@inlined
def _refresh(state: State, j: int, changed: int) -> None:
    if count_categories(state.index.columns, j):
        tables.refresh(state, state.tables, j, changed)
    else:
        numbers.refresh(state, j, changed)
    for k in range(state.index.sizes[CLASSES]):
        if changed == ALL_CLASSES or changed == k:
            cell = state.cells[k, j]
            count = auto.prior_count(cell) if state.features[j].has_closed else cell.count
            cell.log_count = math.log(count if count > 0.0 else 0.5)


@kernel
def _refresh_prior(state: State) -> None:
    """The geometric mean of the features' class counts. Their totals cancel in the posterior."""
    voters = 0.0
    for j in range(state.index.sizes[COLUMNS]):
        voters += state.features[j].votes
    state.header[0].voters = voters
    for k in range(state.index.sizes[CLASSES]):
        total = 0.0
        for j in range(state.index.sizes[COLUMNS]):
            total += state.features[j].votes * state.cells[k, j].log_count
        state.classes[k].log_prior = total / max(voters, 1.0)


@inlined
def learn(state: State, work: Work, row: Floats, t: float, label: int, w: float) -> None:
    header = state.header[0]
    header.rows += w
    is_new_class = state.classes[label].share == 0.0
    is_rare = sample.is_rare(state.classes[label].share, header.share_memory, state.index)
    sample.keep(state.sample, state.timekeeper[0].n_rows, row, label, is_rare)
    forgets = header.share_memory < math.inf
    if forgets:
        fading = header.share_memory / (header.share_memory + w)
        for k in range(state.index.sizes[CLASSES]):
            state.classes[k].share = max(state.classes[k].share * fading, LEAST_SHARE)
    state.classes[label].share += w

    prior_is_stale, own_cells, rows = False, state.cells[label], header.rows
    for j in range(state.index.sizes[COLUMNS]):
        feature, value = state.features[j], row[j]
        is_stale, changed = is_new_class, label
        if is_present(value):
            cell = own_cells[j]
            numbers.add_value(cell, value, t, w)
            feature.filled += w
            feature.last_seen = rows
            is_stale = not cell.has_history
            if count_categories(state.index.columns, j) and tables.add_category(
                state, state.tables, j, label, int(value), w
            ):
                is_stale, changed = True, ALL_CLASSES
            if feature.filled >= feature.target - WEIGHT_ROUNDING and not windows.awaits_a_class(
                state, j
            ):
                windows.close(state, j)
                is_stale, changed = True, ALL_CLASSES
            if not feature.votes and forgets:
                feature.votes, is_stale, changed = 1.0, True, ALL_CLASSES
        elif feature.votes and rows - feature.last_seen >= ABSENT_WINDOWS * feature.window:
            feature.votes, prior_is_stale = 0.0, True
        if is_stale:
            _refresh(state, j, changed)
            prior_is_stale = True
    if prior_is_stale and forgets:
        _refresh_prior(state)


@kernel
def _log_prior(state: State, k: int) -> float:
    if state.header[0].voters:
        return state.classes[k].log_prior
    return math.log(state.classes[k].share)


@kernel
def _log_likelihood(state: State, j: int, k: int, value: float, t: float) -> float:
    if not is_present(value):
        return 0.0
    if count_categories(state.index.columns, j):
        return math.log(shares.likelihood(state, state.tables, j, k, value, t))
    return numbers.log_density(state.header[0], state.cells[k, j], value, t)


@inlined
def predict(state: State, work: Work, row: Floats, t: float) -> None:
    for k in range(state.index.sizes[CLASSES]):
        score = _log_prior(state, k)
        for j in range(state.index.sizes[COLUMNS]):
            if is_present(row[j]) and not count_categories(state.index.columns, j):
                score += numbers.log_density(state.header[0], state.cells[k, j], row[j], t)
        work.probabilities[k] = score
    shares.add_log_likelihoods(state, state.tables, row, t, work.probabilities)
    softmax(work.probabilities)


FAMILY = Family("nbcd", workspace, predict, learn)


@entry_point
def score_terms(state: State, packed: bytes, t: float) -> Floats:
    """The terms that `predict` adds up, by class: one for each column, then the prior."""
    row = view((len(packed) // 8,), np.float64, packed)
    t = time_to_predict(state.timekeeper[0], t)
    terms = np.empty((state.index.sizes[CLASSES], len(row) + 1))
    for k in range(len(terms)):
        for j in range(len(row)):
            terms[k, j] = _log_likelihood(state, j, k, row[j], t)
        terms[k, len(row)] = _log_prior(state, k)
    return terms


@entry_point
def surprises(state: State, packed: bytes, t: float, label: int) -> Floats:
    """Each value's distance from its class's forecast in deviations, or NaN without one."""
    row = view((len(packed) // 8,), np.float64, packed)
    t = time_to_learn(state.timekeeper.copy()[0], t)
    distances = np.full(len(row), np.nan)
    for j in range(len(row)):
        cell = state.cells[label, j]
        if (
            is_present(row[j])
            and numbers.summary(cell, state.history[label, j, 0])[0] >= LEAST_WATCHED_ROWS
        ):
            if count_categories(state.index.columns, j):
                share = shares.likelihood(state, state.tables, j, label, row[j], t)
                if state.features[j].n_categories < count_categories(state.index.columns, j):
                    share = state.header[0].threshold  # this very row brings the category
                distances[j] = math.sqrt(max(1.0 - share, 0.0) / share)
            else:
                distance = numbers.standardise(state.header[0], cell, row[j], t)[0]
                distances[j] = min(abs(distance), LARGEST_SURPRISE)
    return distances
