import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from river_extra_drift._core.storage import allocate
from river_extra_drift._kernels.adaptive import means as kernel
from river_extra_drift._kernels.adaptive import scaling
from river_extra_drift._kernels.adaptive.horizons import MOST_BANDS, PRESENT
from river_extra_drift._kernels.common import Sizes

from . import means
from .recording import lessons_of, record
from .streams import N_CLASSES


def steps_of(label):
    return [step for step in record() if step.lesson.label == label]


@pytest.mark.parametrize("label", range(N_CLASSES))
def test_levels(label):
    steps = steps_of(label)
    numbers = np.array([step.numbers() for step in steps])
    for n, step in enumerate(steps, 1):
        levels = means.levels(lessons_of(steps[:n]), numbers[:n])
        learnt = step.means.levels[label, : kernel.N_LEVELS]
        assert_allclose(np.where(step.means.counts[label], learnt, np.nan), levels, atol=1e-11)


@pytest.mark.parametrize("label", range(N_CLASSES))
@pytest.mark.parametrize("place", range(kernel.N_LINES))
def test_lines(label, place):
    steps = steps_of(label)
    line = means.Line(kernel.LINE_MEMORIES[place], len(steps[0].values))
    for step in steps:
        line.learn(step.numbers(), step.lesson.moment, step.lesson.weight, step.features.scale)
        learnt, is_known, upper = step.means, line.counts > 0, np.triu_indices(2)
        level = learnt.levels[label, kernel.N_LEVELS + place]
        assert_allclose(level[is_known], line.state[0, is_known], atol=1e-10)
        assert_allclose(learnt.slopes[label, place], line.state[1], atol=1e-11)
        assert_allclose(learnt.moments[label], line.moment)
        covariances = line.covariance[upper]
        assert_allclose(learnt.gains[label, place].tolist(), covariances, rtol=1e-9, atol=1e-18)


def test_lines_across_a_jump_and_a_long_absence():
    """The recording has no slope that is steep enough, nor a gap long enough, to be capped."""
    sizes = Sizes(1, 1, 1, rows=1)
    state, features = allocate(kernel.blueprint(sizes)), allocate(scaling.blueprint(sizes))
    features["scale"] = 1
    lines = [means.Line(memory, 1) for memory in kernel.LINE_MEMORIES]
    for n in range(100):
        moment, numbers = 1.0 + n + 5000 * (n > 70), np.array([500.0 * (30 < n < 60)])
        kernel.learn(state, features, 0, 1, moment, numbers, numbers, 1.0)
        for line in lines:
            line.learn(numbers, moment, 1.0, features["scale"])
        learnt = state.levels[PRESENT, 0, kernel.N_LEVELS :], state.slopes[PRESENT, 0]
        assert_allclose(np.stack(learnt, axis=1), [line.state for line in lines], atol=1e-9)


def test_a_class_that_never_had_a_feature_is_at_its_centre():
    cases = [s for s in record() if s.lesson.refreshes and not s.means.counts[-1, 0]]
    assert cases
    for step in cases:
        assert_allclose(step.means.levels[-1, :, 0], step.features.centre[0])


def test_blend_and_precision_of_each_band():
    steps = record()
    bands = [means.Band(band, len(steps[0].values)) for band in range(MOST_BANDS)]
    for step in steps:
        for n_rows, position in step.scorings:
            forecasts = np.zeros_like(bands[0].blend)
            if n_rows:
                then = steps[n_rows - 1].means
                forecasts = means.trackers(then, step.lesson.label, step.lesson.moment)
            bands[round(position)].score(step.numbers() - forecasts, step.features)
        in_use = bands[: len(step.means.blend)]
        assert_allclose(step.means.blend, [band.blend for band in in_use], atol=1e-10)
        assert_allclose(step.means.precision, [band.precision for band in in_use], rtol=1e-10)
    assert len(bands[3].squares) > kernel.BLEND_ALWAYS_UNTIL


def test_what_the_experts_are_told_to_expect():
    for before, step in itertools.pairwise(record()):
        label, moment = step.lesson.label, step.lesson.moment
        expected = long_run = np.full(len(step.values), np.nan)
        if label < before.lesson.n_classes:
            known = np.where(before.means.counts[label], 1, np.nan)
            # The row has been scored by then, so the blend is already the new one.
            expected = known * np.sum(
                step.means.blend[0] * means.trackers(before.means, label, moment), axis=0
            )
            long_run = known * before.means.levels[label, kernel.LONG_RUN]
        assert_allclose(step.expected, expected, atol=1e-11)
        assert_allclose(step.long_run, long_run)


def test_noise_about_the_forecast():
    steps = record()
    errors = np.array([step.numbers() - step.expected for step in steps])
    variances = np.array([step.features.variance for step in steps])
    for j in np.flatnonzero(~steps[0].is_category):
        rows = ~np.isnan(errors[:, j])
        expected = means.noise(errors[rows, j], variances[rows, j]), rows.sum()
        assert_allclose(steps[-1].means.noise[j].tolist(), expected, rtol=1e-10)
