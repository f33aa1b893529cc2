"""Scores on five generated tables that came after the defaults: python benchmarks/held_out.py

They were designed before any model was run on them. Tuning on them, or adjusting them to the
results, would end their use. Only `chargebacks` has led to a change: the trees' intercepts allow
for uneven delays. The protocol and the peers are those of real_tables.py.
"""

import numpy as np
import pandas as pd
from real_tables import measure, print_scores, score
from scipy import special

from river_extra_drift import synth

N_ROWS, SEED = 30_000, 1109
STEPS = np.arange(N_ROWS)
PROGRESS = STEPS / N_ROWS
USUAL_DELAY = 600  # 2% of the rows, as in the other benchmarks
Generated = tuple[pd.DataFrame, np.ndarray]  # a table, and its rows' true probabilities


def labelled(
    rng: np.random.Generator, columns: dict, label_time: np.ndarray, truth: np.ndarray
) -> Generated:
    labels = rng.multinomial(1, truth).argmax(axis=1)
    return pd.DataFrame(columns | {"label_time": label_time, "label": labels}), truth


def two_classes(probability: np.ndarray) -> np.ndarray:
    return np.c_[1 - probability, probability]


def numbered(X: np.ndarray) -> dict[str, np.ndarray]:
    return {f"x{j + 1}": column for j, column in enumerate(X.T)}


def chargebacks(rng: np.random.Generator) -> Generated:
    """Rare frauds, whose labels come weeks before the others'."""
    stream = synth.Transactions(n_samples=N_ROWS, seed=int(rng.integers(2**32)), id=None)
    X, y = stream.to_frame(label_time="label_time")
    return X.assign(label=(y == "fraud").astype(int)), two_classes(stream.fraud_probabilities(X))


def interactions(rng: np.random.Generator) -> Generated:
    """No feature says anything alone. Four are noise, and one pair fades as another grows."""
    X, plan = rng.normal(size=(N_ROWS, 12)), rng.integers(4, size=N_ROWS)
    log_odds = (
        1.5 * np.sign(X[:, 0] * X[:, 1])
        + 1.5 * (1 - PROGRESS) * X[:, 2] * X[:, 3]
        + 1.5 * PROGRESS * X[:, 4] * X[:, 5]
        + np.where(plan % 2, 1, -1) * (X[:, 6] - 0.5 * X[:, 7])
    )
    columns = {"time": STEPS, "plan": np.array(list("abcd"))[plan]} | numbered(X)
    return labelled(rng, columns, STEPS + USUAL_DELAY, two_classes(special.expit(log_odds)))


def small_clusters(rng: np.random.Generator) -> Generated:
    """Three classes share 300 clusters, each of which moves by about three of its deviations."""
    n_clusters, n_features, n_classes, deviation, flipped = 300, 5, 3, 0.06, 0.05
    starts = rng.random((n_clusters, n_features))
    moves = rng.normal(0, 3 * deviation / np.sqrt(n_features), starts.shape)
    own = rng.integers(n_clusters, size=N_ROWS)
    X = rng.normal(starts[own] + PROGRESS[:, None] * moves[own], deviation)
    densities = np.zeros((N_ROWS, n_classes))
    for cluster, (start, move) in enumerate(zip(starts, moves, strict=True)):
        squares = ((X - start - PROGRESS[:, None] * move) ** 2).sum(axis=1)
        densities[:, cluster % n_classes] += np.exp(-squares / (2 * deviation**2))
    truth = (1 - flipped) * densities / densities.sum(axis=1, keepdims=True) + flipped / n_classes
    return labelled(rng, {"time": STEPS} | numbered(X), STEPS + USUAL_DELAY, truth)


def weekly_cycles(rng: np.random.Generator) -> Generated:
    """Half a year of three classes, whose shares and boundary follow the hour and the weekday."""
    seconds = np.sort(rng.integers(26 * 7 * 86_400, size=N_ROWS))
    times = pd.Timestamp("2025-03-03") + pd.to_timedelta(seconds, unit="s")
    X, hour, weekday = rng.normal(size=(N_ROWS, 5)), times.hour.values, times.day_of_week.values
    is_weekend = weekday >= 5
    is_rush = ~is_weekend & np.isin(hour, [7, 8, 16, 17, 18])
    scores = np.c_[
        X[:, 0] + np.cos(2 * np.pi * hour / 24) + PROGRESS - 0.5,
        np.where(is_weekend, -1, 1) * X[:, 1] + 2 * is_rush - 0.5,
        0.7 * X[:, 2] + 1.5 * ((weekday == 4) & (hour >= 18)) + is_weekend - 0.5,
    ]
    label_time = times + pd.to_timedelta(rng.integers(24, 96, size=N_ROWS), unit="h")
    truth = special.softmax(scores, axis=1)
    return labelled(rng, {"time": times} | numbered(X), label_time.to_numpy(), truth)


def shifting_categories(rng: np.random.Generator) -> Generated:
    """Products come and go, shops' effects wander, and the channels' effects swap halfway."""
    n_shops, rows_per_launch, mean_product_age = 40, 20, 100
    ages = rng.geometric(1 / mean_product_age, N_ROWS)
    product = pd.factorize(STEPS // rows_per_launch - ages)[0]
    shop, channel = rng.integers(n_shops, size=N_ROWS), rng.integers(3, size=N_ROWS)
    # A shop's effect turns from one random value to another and on to the first one's opposite.
    first, second = rng.normal(0, 0.8, (2, n_shops))[:, shop]
    price = rng.lognormal(3, 1, N_ROWS)
    log_odds = (
        rng.normal(size=product.max() + 1)[product]
        + first * np.cos(np.pi * PROGRESS)
        + second * np.sin(np.pi * PROGRESS)
        + np.where(PROGRESS < 0.5, 0.7, -0.7) * (channel - 1)
        - 0.4 * np.log(price)
    )
    codes = {"product": product, "shop": shop, "channel": channel}
    texts = {name: np.strings.add(name, own.astype(str)) for name, own in codes.items()}
    label_time = STEPS + rng.geometric(1 / USUAL_DELAY, N_ROWS)
    columns = {"time": STEPS, "price": price} | texts
    return labelled(rng, columns, label_time, two_classes(special.expit(log_odds)))


GENERATORS = (chargebacks, interactions, small_clusters, weekly_cycles, shifting_categories)


def main() -> None:
    scores = {}
    for generate in GENERATORS:
        table, truth = generate(np.random.default_rng(SEED))
        scores[generate.__name__.replace("_", " ")] = own = score(table)
        own.loc["True probabilities"] = measure(truth, table)
    print_scores(scores)


if __name__ == "__main__":
    main()
