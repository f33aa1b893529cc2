"""LVQ1's categories in format 1."""

from typing import Any

import numpy as np

from ..._core.schema import Schema
from ..._kernels.lvq.one_hot import MOST_VALUE


def one_hot(old: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """LVQ1's arrays had a coordinate for each slot, and categories had no state of their own."""
    columns, (n_classes, n_columns, n_slots) = np.array(schema.slot_columns), schema.sizes[:3]
    is_discrete = np.array([name in schema.tables for name in schema.columns])
    is_category, first_slots = is_discrete[columns], np.unique(columns, return_index=True)[1]

    def by_column(combine: np.ufunc, values: np.ndarray) -> np.ndarray:
        found = np.zeros((n_columns, *values.T.shape[1:]))
        combine.at(found, columns, values.T)
        return found.T

    prototypes = np.where(is_category, old["prototypes"][:n_classes, :, :n_slots], 0.0)
    is_unknown, values = (
        np.isnan(prototypes),
        np.nan_to_num(prototypes).clip(-MOST_VALUE, MOST_VALUE),
    )
    centre, hits, counts = (
        np.where(is_category, old[name][:n_slots], 0.0) for name in ("centre", "sums", "counts")
    )
    births, rows = is_category * np.arange(1, n_slots + 1), by_column(np.maximum, counts)
    rows_before = rows[columns] - counts
    is_recent = (centre > 0) | (hits > 0) | (rows_before > 0)
    blanks = {"prototypes": np.nan, "centre": np.nan, "sums": 0.0, "counts": 0.0}
    dense = {
        n: np.where(is_discrete, blank, old[n][..., first_slots]) for n, blank in blanks.items()
    }
    return dense | {
        "one_hot.header": {"n_births": [n_slots], "n_recent": [is_recent.sum()]},
        "one_hot.coordinates": {"value": values},
        "one_hot.vectors": {
            "square": by_column(np.add, values**2),
            "dot": by_column(np.add, values * centre),
            "unknown_square": by_column(np.add, is_unknown * centre**2),
            "unknown_until": by_column(np.maximum, is_unknown * births),
        },
        "one_hot.categories": {
            **{"centre": centre, "hits": hits, "rows_before": rows_before},
            **{"birth": births, "is_recent": is_recent},
        },
        "one_hot.features": {"square": by_column(np.add, centre**2), "hits": rows},
        "one_hot.recent": np.flatnonzero(is_recent),
    }
