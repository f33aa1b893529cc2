import numpy as np
from numpy.testing import assert_allclose

from river_extra_drift._kernels.adaptive.experts.categories import ALL, LONG

from . import categories
from .recording import lessons_of, record
from .streams import CATEGORY_COLUMN


def test_shares_and_votes():
    steps = record()
    slots = np.array([step.values[CATEGORY_COLUMN] for step in steps])
    for n, step in enumerate(steps, 1):
        learnt, n_slots = step.experts["categories"], len(step.slot_columns)
        shares, counts = categories.tables(lessons_of(steps[:n]), slots[:n], n_slots)
        logs = np.moveaxis(learnt.log_shares[:n_slots], 0, -1)
        found = np.exp(logs - learnt.fading[..., CATEGORY_COLUMN, None])
        assert_allclose(found[:, 1:], shares[:, 1:], atol=1e-11)
        assert_allclose(found[LONG, ALL], shares[LONG, ALL], atol=1e-11)
        assert_allclose(learnt.counts[:, CATEGORY_COLUMN], counts)

        n_categories = np.sum(step.slot_columns == CATEGORY_COLUMN)
        votes = categories.votes(shares, counts, step.probe.values[CATEGORY_COLUMN], n_categories)
        assert_allclose(step.probe.votes["categories"], votes, atol=1e-10)
