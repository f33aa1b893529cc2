"""The row methods beside River's: python benchmarks/rows.py [FOLDER OF STREAMS]"""

import collections
import datetime as dt
import functools
import random
import sys

import numpy as np
from common import OURS, print_table, read_streams
from river import compose, evaluate, forest, metrics, naive_bayes, tree
from timing import Rows, best_time, gaussian_rows, row_time, times

import river_extra_drift as red

TREE, FOREST = tree.HoeffdingTreeClassifier, functools.partial(forest.ARFClassifier, seed=1)
SIZES = [(2, 2), (10, 2), (30, 6), (100, 10), (1000, 2), (10, 100)]
NAMES = [kind.__name__ for kind in OURS]


def with_time(rows: Rows, stamp=lambda i: i) -> Rows:
    return [(x | {"t": stamp(i)}, y) for i, (x, y) in enumerate(rows)]


def by_size() -> None:
    published, tuning = [], []
    for n_features, n_classes in SIZES:
        size, rows = f"{n_features} x {n_classes}", gaussian_rows(n_features, n_classes, 10_000)
        bayes, hoeffding = row_time(naive_bayes.GaussianNB, rows[:1000]), row_time(TREE, rows)
        for kind in (red.NBCD, red.LVQ1):
            plain, timed = (
                row_time(kind, rows),
                row_time(functools.partial(kind, time="t"), with_time(rows)),
            )
            ratios = bayes / plain, bayes / timed, hoeffding / plain, hoeffding / timed
            published.append([size, kind.__name__, f"{plain:.2f}", *map(times, ratios)])
        trees = row_time(FOREST, rows[:3000])
        own = [row_time(kind, rows[:3000]) for kind in (*OURS[:3], red.NaiveBayes)]
        tuning.append(
            [
                size,
                *(
                    f"{t:.1f} µs, {times(peer / t)}"
                    for t, peer in zip(own, [trees] * 3 + [bayes], strict=True)
                ),
            ]
        )
    header = [
        "Features x classes",
        "Model",
        "µs",
        "To GaussianNB",
        "With time",
        "To Hoeffding tree",
        "With time",
    ]
    print_table(header, published)
    print_table(
        [header[0], *(f"{name}, to ARF" for name in NAMES[:3]), "NaiveBayes, to GaussianNB"], tuning
    )


def kinds_of_row(clean: Rows) -> dict[str, Rows]:
    rng, start, names = random.Random(0), dt.datetime(2026, 1, 1), list(clean[0][0])
    texts = set(names[: round(0.3 * len(names))])

    def changed(change) -> Rows:
        return [(dict(filter(None, map(change, x.items()))), y) for x, y in clean]

    return {
        "30% text": changed(
            lambda cell: (cell[0], f"c{int(cell[1]) % 5}") if cell[0] in texts else cell
        ),
        "10% None": changed(lambda cell: (cell[0], None) if rng.random() < 0.1 else cell),
        "10% NaN": changed(lambda cell: (cell[0], np.nan) if rng.random() < 0.1 else cell),
        "10% of keys absent": changed(lambda cell: None if rng.random() < 0.1 else cell),
        "datetimes": with_time(clean, lambda i: start + dt.timedelta(seconds=i)),
        "sparse, of 1,000 keys": changed(lambda cell: (f"k{rng.randrange(1000)}", cell[1])),
    }


def by_kind() -> None:
    lines = []
    for n_features, n_classes in SIZES[1:4:2]:
        clean = gaussian_rows(n_features, n_classes, 5000)
        models = red.NBCD, red.LVQ1, OURS[0]
        usual = [row_time(kind, clean) for kind in models]
        for name, rows in kinds_of_row(clean).items():
            time = "t" if name == "datetimes" else None
            own = [row_time(functools.partial(kind, time=time), rows) for kind in models]
            suits_tree = "keys" in name  # it takes no None, and no text unless told
            peer = times(row_time(TREE, rows) / own[0]) if suits_tree else ""
            lines.append(
                [
                    f"{n_features} x {n_classes}",
                    name,
                    *(times(a / b) for a, b in zip(own, usual, strict=True)),
                    peer,
                ]
            )
    print_table(
        ["Size", "Rows", "NBCD's cost", "LVQ1's", f"{NAMES[0]}'s", "NBCD's speed to the tree's"],
        lines,
    )


def by_interface() -> None:
    rows = gaussian_rows(10, 2, 10_000)

    def scored(make, **options) -> float:
        return best_time(
            lambda: evaluate.progressive_val_score(rows, make(), metrics.Accuracy(), **options)
        )

    interfaces = {
        "Pipeline": lambda make: row_time(lambda: compose.Discard("id") | make(), rows),
        "progressive_val_score": scored,
        "the same, with a delay": functools.partial(scored, delay=100),
        "Frozen": lambda make: row_time(lambda: red.Frozen(make(), 10**6), rows),
        "PerKey": lambda make: row_time(lambda: red.PerKey(make(), "id"), rows),
    }
    lines = [
        [
            name,
            *(
                times(timer(peer) / timer(kind))
                for kind, peer in ((red.NBCD, TREE), (red.LVQ1, TREE), (OURS[0], FOREST))
            ),
        ]
        for name, timer in interfaces.items()
    ]
    print_table(
        ["Through, at 10 x 2", "NBCD to the tree", "LVQ1 to the tree", f"{NAMES[0]} to ARF"], lines
    )


def by_content() -> None:
    """Text beside River's text model, and many categories beside few."""
    rng, lines = np.random.default_rng(0), []
    words = np.minimum(rng.zipf(1.2, (10_000, 20)), 50_000)
    text = [(dict(collections.Counter(map(str, own))), int(own.sum() % 2)) for own in words]

    def shops(n_shops: int) -> Rows:
        names = rng.integers(n_shops, size=50_000)
        rows = zip(gaussian_rows(10, 2, len(names)), names, strict=True)
        return [(x | {"shop": f"shop {name}"}, y) for (x, y), name in rows]

    few, many, bayes = shops(5), shops(5000), row_time(naive_bayes.MultinomialNB, text)
    for kind in OURS:
        speed = times(bayes / row_time(kind, text)) if kind in OURS[:3] else ""
        lines.append([kind.__name__, speed, times(row_time(kind, many) / row_time(kind, few))])
    print_table(
        ["Model", "Text, to MultinomialNB", "Cost of 5,000 categories, to that of 5"], lines
    )


def on_streams(folder: str) -> None:
    ratios = {}
    for name, (X, y) in read_streams(folder).items():
        rows = list(zip(X.to_dict("records"), y.tolist(), strict=True))
        ratios[name] = row_time(FOREST, rows) / row_time(
            functools.partial(OURS[0], time="t"), with_time(rows)
        )
    listed = ", ".join(
        f"{name} {times(ratios[name])}" for name in sorted(ratios, key=ratios.__getitem__)
    )
    print(f"\n{NAMES[0]} to ARF: median {np.median(list(ratios.values())):.2f}x; {listed}.")


if __name__ == "__main__":
    by_size()
    by_kind()
    by_content()
    by_interface()
    if len(sys.argv) > 1:
        on_streams(sys.argv[1])
