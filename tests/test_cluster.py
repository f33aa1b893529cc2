"""Dask jobs on two real worker processes, against a single process."""

import datetime as dt
import os
import signal

import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import pytest
from river import evaluate, forest, metrics

from river_extra_drift import NBCD, PerKey, cluster, progressive_predictions, synth

DELAY = dt.timedelta(minutes=30)
MODEL = PerKey(NBCD(window=20, time="at"), "device")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **options) as local, local.get_client() as connected:
        yield connected


def fleet(n=4000, labels=(3, 7)):
    """Rows in no order, with tied times, text, gaps, missing keys and missing labels."""
    rng = np.random.default_rng(0)
    y, minutes = rng.integers(2, size=n), rng.integers(1500, size=n)
    device = rng.integers(25, size=n)
    return pd.DataFrame(
        {
            "device": pd.array(device, "Int64").map(lambda d: d or None).astype("Int64"),
            "at": pd.Timestamp("2026-01-01", tz="UTC") + pd.to_timedelta(minutes, "min"),
            "a": np.where(rng.random(n) < 0.1, np.nan, rng.normal(2 * y + device * minutes / 5000)),
            "c": rng.choice(["u", "v"], n),
            "y": pd.Series(pd.array(np.array(labels)[y])).where(rng.random(n) > 0.1),
        }
    )


def alone(model, rows):
    rows = rows.sort_values("at", kind="stable")
    predicted = progressive_predictions(model, rows.drop(columns="y"), rows["y"], DELAY, "at")
    return rows.assign(prediction=predicted.astype(rows["y"].dtype))


def assert_same(found, folder, expected, model):
    found, expected = (
        frame.sort_values("device", kind="stable")[["device", "at", "prediction"]]
        .astype(str)
        .values.tolist()
        for frame in (found.compute(), expected)
    )
    assert str(found) == str(expected)
    X = fleet().drop(columns="y")
    assert cluster.load_fleet(folder).predict_proba_many(X).equals(model.predict_proba_many(X))


@pytest.mark.parametrize("labels", [(3, 7), ("ok", "fault")])
def test_a_fleet_and_its_resumption_equal_one_process(client, tmp_path, labels):
    rows, model = fleet(labels=labels), MODEL.clone()
    is_early = rows["at"] < rows["at"].median()
    early, late = rows[is_early], rows[~is_early & (rows["device"].fillna(0) != 5)]
    dd.from_pandas(early, npartitions=3).to_parquet(tmp_path / "early")
    found = cluster.run_fleet(client, MODEL, tmp_path / "early", "y", "at", tmp_path / "1", DELAY)
    assert_same(found, tmp_path / "1", alone(model, early), model)
    more = dd.from_pandas(late, npartitions=2)
    found = cluster.run_fleet(
        client, MODEL, more, "y", "at", tmp_path / "2", DELAY, tmp_path / "1", n_buckets=20
    )
    assert_same(found, tmp_path / "2", alone(model, late), model)


class KillOnce(distributed.WorkerPlugin):
    """Kills the first worker to finish a bucket, before it can say so."""

    def __init__(self, mark):
        self.mark = mark

    def transition(self, key, start, finish, **_):
        if "_run_bucket" in str(key) and finish == "memory" and not self.mark.exists():
            self.mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)


def test_a_killed_worker_changes_nothing(client, tmp_path):
    rows, model = fleet(), MODEL.clone()
    client.register_plugin(KillOnce(tmp_path / "killed"), name="kill")
    found = cluster.run_fleet(
        client, MODEL, dd.from_pandas(rows, npartitions=8), "y", "at", tmp_path / "out", DELAY
    )
    assert (tmp_path / "killed").exists()
    assert_same(found, tmp_path / "out", alone(model, rows), model)


def test_mistakes_are_named_before_any_work(client, tmp_path):
    data = dd.from_pandas(fleet(50), npartitions=1)
    cluster.run_fleet(client, MODEL, data, "y", "at", tmp_path / "done")
    usual = {"model": MODEL, "data": data, "target": "y", "time": "at", "output": tmp_path / "new"}
    for change, cause in [
        ({"output": tmp_path / "done"}, "finished run"),
        ({"resume": tmp_path}, "no finished run"),
        ({"target": "label"}, "'device', 'at'"),
        ({"model": NBCD()}, "PerKey"),
        ({"model": PerKey(NBCD(), "device"), "resume": tmp_path / "done"}, "other arguments"),
    ]:
        with pytest.raises(ValueError, match=cause):
            cluster.run_fleet(client, **usual | change)


def test_a_sweep_equals_rivers_scores(client):
    def stream(seed):
        return synth.RotatingGaussians(speed=0.5, n_samples=300, seed=seed)

    models = {"NBCD": NBCD(), "forest": forest.ARFClassifier(n_models=2)}
    streams = {"drawn": stream(None), "table": stream(9).to_frame()}
    found = cluster.sweep(client, models, streams, {"NBCD": {"window": [20, 50]}}, [0, 30], [1, 2])
    assert len(found) == 3 * 2 * 2 * 2
    for line in found.itertuples():
        rows = list(stream(line.seed if line.stream == "drawn" else 9))
        model = forest.ARFClassifier(n_models=2, seed=line.seed)
        if line.model == "NBCD":
            model, rows = (
                NBCD(int(line.window)),
                [(x, y, {"t": t}) for t, (x, y) in enumerate(rows)],
            )
        assert (
            line.accuracy
            == evaluate.progressive_val_score(
                rows, model, metrics.Accuracy(), delay=line.delay
            ).get()
        )
