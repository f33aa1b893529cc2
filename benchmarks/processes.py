"""What is measured across processes and files: starting up, saving, and the command."""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from common import OURS, print_table
from timing import best_time, gaussian_arrays, times

import river_extra_drift as red

FIRST_PREDICTION = "{}; m = M(); m.learn_one({{'a': 1.0}}, 1); m.predict_one({{'a': 1.0}})"
COMMAND = "from river_extra_drift.cli import main; main()"
RIVER_LOOP = """
import sys
from river import evaluate, metrics, stream, tree
rows = stream.iter_csv(sys.argv[1], target="y", converters={str(j): float for j in range(10)})
evaluate.progressive_val_score(rows, tree.HoeffdingTreeClassifier(), metrics.Accuracy(), delay=100)
"""


def run(folder: Path, code: str, *arguments: object, cache: str = "numba") -> float:
    """Run Python with bytecode cached, as after an ordinary install. Return its peak megabytes."""
    settings = {
        "PYTHONPYCACHEPREFIX": str(folder / "bytecode"),
        "NUMBA_CACHE_DIR": str(folder / cache),
    }
    environment = os.environ | settings | {"PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-c", f"{code}\n{PEAK}", *map(str, arguments)]
    output = subprocess.run(command, env=environment, check=True, capture_output=True).stdout
    return float(output.split()[-1]) / 1024


PEAK = "print(next(line for line in open('/proc/self/status') if 'VmHWM' in line).split()[1])"


def starts(folder: Path) -> None:
    peer = best_time(
        lambda: run(
            folder, FIRST_PREDICTION.format("from river.naive_bayes import GaussianNB as M")
        )
    )
    lines = []
    for kind in OURS:
        code = FIRST_PREDICTION.format(f"from river_extra_drift import {kind.__name__} as M")
        warm = best_time(lambda code=code: run(folder, code))
        cold = best_time(lambda code=code: run(folder, code, cache=tempfile.mkdtemp(dir=folder)), 1)
        lines.append(
            [
                kind.__name__,
                f"{warm:.2f} s",
                times(warm / peer),
                f"{cold:.1f} s",
                times(cold / warm),
            ]
        )
    print_table(
        [
            "Import to first prediction",
            "Warm",
            "Cost to GaussianNB's",
            "First ever",
            "Cost to warm",
        ],
        lines,
    )


def saving(folder: Path) -> None:
    lines, path = [], folder / "model.json"
    for kind in (red.NBCD, OURS[0]):
        for size in ((10, 2), (100, 10)):
            model = kind()
            model.learn_many(*gaussian_arrays(*size, 20_000))
            own = best_time(lambda m=model: (red.save(m, path), red.load(path)))
            megabytes = path.stat().st_size / 1e6
            peer = best_time(
                lambda m=model: (path.write_bytes(pickle.dumps(m)), pickle.loads(path.read_bytes()))
            )
            lines.append(
                [
                    kind.__name__,
                    "{} x {}".format(*size),
                    f"{megabytes:.2f} MB",
                    f"{1e3 * own:.1f} ms",
                    times(own / peer),
                ]
            )
    print_table(["save, then load", "Size", "File", "Time", "Cost to pickle's"], lines)


def command(folder: Path) -> None:
    lines, path, model = [], folder / "rows.csv", folder / "model.json"

    def measure(code: str, *arguments: object) -> tuple[float, float]:
        start = time.perf_counter()
        megabytes = run(folder, code, *arguments)
        return time.perf_counter() - start, megabytes

    for n_rows in (1000, 1000, 200_000, 2_000_000):  # the first run compiles
        X, y = gaussian_arrays(10, 2, n_rows)
        table = pd.DataFrame(X).round(5).assign(y=y)
        table.to_csv(path, index=False)
        peer, _ = measure(RIVER_LOOP, path)
        found = [measure(COMMAND, "evaluate", path, "--model", "NBCD", "--delay", 100)]
        table.sample(frac=1, random_state=0).to_csv(path, index_label="t")
        model.unlink(missing_ok=True)
        lesson = "learn", path, model, "--time", "t", "--model", "NBCD"
        found += [measure(COMMAND, *lesson), measure(COMMAND, "predict", path, model)]
        cells = (f"{own:.1f} s, {times(peer / own)}, {size:.0f} MB" for own, size in found)
        lines.append([f"{n_rows:,}", *cells])
    print_table(
        ["Rows of 10 features", "evaluate", "learn, from shuffled rows", "predict"], lines[1:]
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        for section in (starts, saving, command):
            section(Path(name))
