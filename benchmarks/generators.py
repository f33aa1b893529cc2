"""Errors on generators, on still data sets, and on kinds of drift that no default was tuned on."""

import itertools
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from common import PEERS, Stream, as_stream, late_delay, pair, print_table, score
from river import datasets

from river_extra_drift import schedules, synth

OUR_BEST = "DriftForecastingClassifier"
N_ROWS, SEED = 20_000, 2027
GENERATORS = {
    "RotatingGaussians": synth.RotatingGaussians(seed=SEED),
    "RotatingGaussians, 5 classes, 10 features": synth.RotatingGaussians(0.1, 5, 10, seed=SEED),
    "RotatingHyperplane": synth.RotatingHyperplane(seed=SEED),
    "ClassDrift": synth.ClassDrift(seed=SEED),
    "CovariateDrift": synth.CovariateDrift(seed=SEED),
    "PriorDrift, linear": synth.PriorDrift(schedules.Linear(0.8, 20, 200), seed=SEED),
    "PriorDrift, sudden": synth.PriorDrift(schedules.Sudden(0.75, 100), seed=SEED),
    "PriorDrift, periodic": synth.PriorDrift(schedules.Periodic(0.8, 50), seed=SEED),
}


def moving(
    path: Callable[[np.ndarray, np.ndarray], np.ndarray],
    shares: tuple[float, ...] = (1 / 3,) * 3,
    n_irrelevant: int = 0,
    flipped: float = 0.0,
) -> Stream:
    """Gaussian classes whose centres, as complex numbers, are `path(row number, class)`."""
    rng, n = np.random.default_rng(SEED), N_ROWS // 2
    y = rng.choice(len(shares), n, p=shares)
    centres = path(np.arange(n), y)
    X = np.c_[centres.real, centres.imag, np.zeros((n, n_irrelevant))]
    labels = np.where(rng.random(n) < flipped, rng.integers(len(shares), size=n), y)
    return as_stream(X + rng.normal(0, 0.4, X.shape), labels)


def turning(t: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.exp(2j * np.pi * (y / 3 + t / 5000))


def untuned_streams() -> dict[str, Stream]:
    return {
        "curved paths": moving(
            lambda t, y: 1.5 * (np.sin(t / 500 + 2 * y) + 1j * np.sin(t / 330 + y))
        ),
        "sudden swaps": moving(lambda t, y: turning(0 * t, y + t // 1700)),
        "recurring concepts": moving(lambda t, y: turning(1250 * (t // 800 % 2), y)),
        "a rare class": moving(turning, shares=(0.68, 0.3, 0.02)),
        "50 irrelevant features": moving(turning, n_irrelevant=50),
        "20% of labels at random": moving(turning, flipped=0.2),
    }


def still_streams() -> dict[str, Stream]:
    sets = (datasets.Phishing(), datasets.Bananas(), datasets.ImageSegments())
    return {type(rows).__name__: as_stream(*map(list, zip(*rows, strict=True))) for rows in sets}


def errors(streams: dict[str, Stream]) -> dict[str, dict[str, np.ndarray]]:
    """By stream and model: the per cent of predicted rows that are wrong, prompt and late."""
    runs = list(itertools.product(streams, [OUR_BEST, "LVQ1", *PEERS]))
    found: dict[str, dict[str, np.ndarray]] = {name: {} for name in streams}
    with ProcessPoolExecutor() as pool:
        scores = pool.map(score, [model for _, model in runs], [streams[name] for name, _ in runs])
        for (name, model), own in zip(runs, scores, strict=True):
            found[name][model] = own["error"].to_numpy()
    return found


def best_peer(by_model: dict[str, np.ndarray]) -> np.ndarray:
    return np.min([by_model[peer] for peer in PEERS], axis=0)


def bayes_errors(source: synth.DriftStream, delay: int) -> np.ndarray:
    """The error of the true probabilities on these very rows, which takes out the sample's luck."""
    truths = ((source.probabilities(x, i), y) for i, (x, y) in enumerate(source.take(N_ROWS)))
    is_wrong = np.array([max(p, key=p.__getitem__) != y for p, y in truths])
    return 100 * np.array([is_wrong[1:].mean(), is_wrong[delay + 1 :].mean()])


def main() -> None:
    streams = {name: as_stream(*source.to_frame(N_ROWS)) for name, source in GENERATORS.items()}
    rows = []
    for name, found in errors(streams).items():
        bayes = bayes_errors(GENERATORS[name], late_delay(streams[name]))
        excesses = (own - bayes for own in (found[OUR_BEST], best_peer(found), found["LVQ1"]))
        rows.append([name, pair(bayes, 2), *(pair(excess, 2) for excess in excesses)])
    print_table(["Generator", "Bayes error", "Our excess", "Best River model's", "LVQ1's"], rows)

    rows = [
        [
            name,
            *(
                pair(100 - own)
                for own in (found[OUR_BEST], found["ARFClassifier"], best_peer(found))
            ),
        ]
        for name, found in errors(still_streams() | untuned_streams()).items()
    ]
    print_table(["Stream", OUR_BEST, "ARFClassifier", "Best River model"], rows)


if __name__ == "__main__":
    main()
