"""A seeded stream with all that makes an expert branch."""

import numpy as np

N_CLASSES = 3
CATEGORY_COLUMN = 1  # a model sorts its features by name
THIRD_CLASS_FROM, FOURTH_CATEGORY_FROM = 12, 45  # rows; both make the state grow


def awkward_rows(n_rows, n_numbers, has_category):
    """Rows of (x, label, time, weight), in the order in which they are learnt."""
    rng = np.random.default_rng(0)
    times = np.arange(n_rows)
    labels = rng.choice(N_CLASSES, n_rows, p=[0.5, 0.35, 0.15])
    labels[:THIRD_CLASS_FROM] = times[:THIRD_CLASS_FROM] % 2
    labels[THIRD_CLASS_FROM] = 2

    centres, speeds = rng.normal(size=(2, N_CLASSES, n_numbers))
    mixing = np.eye(n_numbers) + rng.normal(size=(n_numbers, n_numbers)) / np.sqrt(n_numbers)
    numbers = centres[labels] + speeds[labels] * times[:, None] / 200
    numbers += rng.normal(size=numbers.shape) @ mixing
    numbers[40::53] *= 30  # outliers
    has_gaps = (rng.random(n_rows) < 0.4) & (times > 1)
    numbers[has_gaps[:, None] & (rng.random(numbers.shape) < 0.25)] = np.nan
    numbers[(labels == 2) & (times < 35), 0] = np.nan  # a feature that a class meets late

    rows = [{f"x{j:02}": value for j, value in enumerate(row)} for row in numbers.tolist()]
    if has_category:
        for t, row in enumerate(rows):
            kind = (
                labels[t] if rng.random() < 0.5 else rng.integers(3 + (t >= FOURTH_CATEGORY_FROM))
            )
            is_gap = t > 1 and rng.random() < 0.1
            row["x00_kind"] = None if is_gap else "abcd"[kind]

    weights = rng.choice([0.25, 1, 3, 15], n_rows, p=[0.25, 0.5, 0.15, 0.1])
    # The longest delay is beyond the recent store, and the reach of the fastest line.
    delays = rng.choice([0, 3.5, 20.5, 60.5, 300.5], n_rows, p=[0.88, 0.04, 0.03, 0.02, 0.03])
    delays[: THIRD_CLASS_FROM + 1] = 0
    order = np.argsort(times + delays)
    return [(rows[t], int(labels[t]), float(t), float(weights[t])) for t in order]
