"""The memory of 100,000 models, and one Dask worker against two."""

import tempfile
import time

import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import psutil
from common import print_table
from timing import gaussian_arrays, gaussian_rows, times

import river_extra_drift as red


def memory() -> None:
    rows, fleet = gaussian_rows(10, 2, 8), red.PerKey(red.NBCD(), "device")
    sizes = []
    for devices in (range(-1, 0), range(100_000)):  # the first model loads the kernels
        for device in devices:
            for x, y in rows:
                fleet.learn_one(x | {"device": device}, y)
        sizes.append(psutil.Process().memory_info().rss / 1e9)
    print(f"100,000 NBCD models of 10 x 2 add {sizes[1] - sizes[0]:.2f} GB to the process.")


def seconds_on(n_workers: int, model: red.PerKey, folder: str) -> float:
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=n_workers, **options) as local,
        local.get_client() as client,
    ):
        for _ in range(2):  # the first run warms the workers up
            start = time.perf_counter()
            red.cluster.run_fleet(
                client,
                model,
                f"{folder}/rows",
                "y",
                "t",
                tempfile.mkdtemp(dir=folder),
                1000,
                n_buckets=16,
            )
        return time.perf_counter() - start


def workers() -> None:
    X, y = gaussian_arrays(10, 2, 2_000_000)
    steps = np.arange(len(y))
    table = pd.DataFrame(X).add_prefix("x").assign(device=steps % 200, t=steps, y=y)
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        dd.from_pandas(table, npartitions=16).to_parquet(f"{folder}/rows")
        for kind in (red.NBCD, red.DriftForecastingClassifier):
            one, two = (seconds_on(n, red.PerKey(kind(time="t"), "device"), folder) for n in (1, 2))
            lines.append([kind.__name__, f"{one:.1f} s", f"{two:.1f} s", times(one / two)])
    print_table(["2,000,000 rows, 200 keys", "One worker", "Two", "Speed-up"], lines)


if __name__ == "__main__":
    memory()
    workers()
