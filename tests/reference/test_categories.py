import numpy as np
from numpy.testing import assert_allclose

from . import categories
from .recording import lessons_of, record
from .streams import CATEGORY_COLUMN


def test_shares_and_votes():
    steps = record()
    slots = np.array([step.values[CATEGORY_COLUMN] for step in steps])
    for n, step in enumerate(steps, 1):
        learnt, n_slots = step.experts["categories"], len(step.slot_columns)
        shares, counts = categories.tables(lessons_of(steps[:n]), slots[:n], n_slots)
        assert_allclose(learnt.shares[..., :n_slots], shares, atol=1e-12)
        assert_allclose(learnt.counts[:, CATEGORY_COLUMN], counts)

        n_categories = np.sum(step.slot_columns == CATEGORY_COLUMN)
        votes = categories.votes(shares, counts, step.probe.values[CATEGORY_COLUMN], n_categories)
        assert_allclose(step.probe.votes["categories"], votes, atol=1e-12)
