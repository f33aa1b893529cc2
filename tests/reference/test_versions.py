import copy

import numpy as np
from numpy.testing import assert_array_equal

from river_extra_drift import DriftForecastingClassifier
from river_extra_drift._core.storage import allocate
from river_extra_drift._kernels.adaptive import horizons, versions
from river_extra_drift._kernels.adaptive.horizons import PRESENT
from river_extra_drift._kernels.adaptive.readings import GAP
from river_extra_drift._kernels.common import Sizes

from .direct import shared_of, votes_of

# What the votes read that has no snapshots, and so is always the present's.
TIMELESS = {"categories": ["counts"], "linear": [], "additive": ["factors", "knots"]}
N_CLASSES, N_CATEGORIES = 2, 12


def row_of(state, slot, snapshot):
    values, sizes = np.array([float(slot)]), Sizes(N_CLASSES, 1, N_CATEGORIES)
    categories = allocate(versions.workspace(sizes))
    assert versions.list_categories(state.index.columns, values, categories) == 1
    versions.choose(state.changed_at, state.snapshots, snapshot, categories)
    return shared_of(
        index=state.index,
        values=values,
        numbers=np.array([np.nan]),
        readings=np.array([GAP, GAP, GAP, slot], np.float32),
        categories=categories,
    )


def test_an_old_snapshot_votes_on_categories_as_a_copy_taken_then_does():
    rng, model, copies = np.random.default_rng(0), DriftForecastingClassifier(), {}
    kinds = [*range(N_CATEGORIES), *rng.zipf(1.7, 90) % N_CATEGORIES]
    used_copy = []
    for n, kind in enumerate(kinds, 1):
        model.learn_one(
            {"kind": f"k{kind}"}, n % 2 if n < 3 else int(rng.random() < 0.2 + kind % 2 / 2)
        )
        if snapshot := horizons.snapshot_to_renew(n):
            copies[snapshot] = copy.deepcopy(model)
        for snapshot, then in copies.items() if n % 17 == 0 else ():
            for slot in range(len(then._schema.slot_columns)):
                row = row_of(model._state, slot, snapshot)
                old_row = row_of(then._state, slot, PRESENT)._replace(index=row.index)
                used_copy.append(row.categories[0].version == snapshot)
                for (expert, own, _), (_, old, _) in zip(
                    model._experts(), then._experts(), strict=True
                ):
                    if expert.name in TIMELESS:
                        work = allocate(expert.workspace(Sizes(N_CLASSES, 1, N_CATEGORIES)))
                        old = old._replace(**{f: getattr(own, f) for f in TIMELESS[expert.name]})
                        assert_array_equal(
                            votes_of(expert, own, work, row, N_CLASSES, snapshot),
                            votes_of(expert, old, work, old_row, N_CLASSES),
                        )
    assert 30 < sum(used_copy) < len(used_copy) - 30
