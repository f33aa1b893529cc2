"""Dask jobs on two real worker processes, against a single process."""

import datetime as dt
import json
import os
import signal

import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import pyarrow
import pytest
from pyarrow import parquet
from river import drift, ensemble, evaluate, forest, metrics, naive_bayes, preprocessing

from river_extra_drift import (
    LVQ1,
    NBCD,
    Decider,
    Live,
    PerKey,
    cluster,
    progressive_predictions,
    synth,
)
from river_extra_drift.cluster import sweeps

from .helpers import snapshot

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


def split(rows, n_parts=2):
    return dd.from_pandas(rows, npartitions=n_parts, sort=False)


def tally(folder):
    counts = json.loads((folder / "fleet.json").read_text())["rows"]
    assert counts.pop("read") == sum(counts.values())
    return {reason: count for reason, count in counts.items() if count}


@pytest.mark.parametrize("name", ["run", "run[1]", "day=1"])
def test_paths_mean_what_the_caller_meant(client, tmp_path, monkeypatch, name):
    rows, model = fleet(300), MODEL.clone()
    monkeypatch.chdir(tmp_path)  # the workers stay where they started
    (tmp_path / "rows" / name).mkdir(parents=True)
    rows.to_parquet(tmp_path / "rows" / name / "part.parquet")
    found = cluster.run_fleet(client, MODEL, f"rows/{name}", "y", "at", name, DELAY)
    monkeypatch.chdir(tmp_path / "rows")
    assert list(found.columns) == ["device", "at", "y", "prediction"]
    assert_same(found, tmp_path / name, alone(model, rows), model)
    assert set(cluster.load_fleet(tmp_path / name).features) == {"a", "c"}


def test_folders_below_the_data_are_columns(client, tmp_path):
    rows, model = fleet(300).sort_values("c", kind="stable"), MODEL.clone()
    rows.to_parquet(tmp_path / "rows", partition_cols=["c"], index=False)
    found = cluster.run_fleet(client, MODEL, tmp_path / "rows", "y", "at", tmp_path / "out", DELAY)
    assert_same(found, tmp_path / "out", alone(model, rows), model)


@pytest.mark.parametrize("labels", [(0, 1), ("0", "1"), (False, True)])
def test_labels_of_type_category(client, tmp_path, labels):
    rows, model = fleet(300, labels), MODEL.clone()
    data = split(rows).astype({"y": "category"})
    found = cluster.run_fleet(client, MODEL, data, "y", "at", tmp_path, DELAY)
    assert_same(found, tmp_path, alone(model, rows), model)
    assert {*map(repr, found.prediction.dropna().compute().tolist())} == {*map(repr, labels)}


@pytest.mark.parametrize("gaps_first", [False, True])
@pytest.mark.parametrize("read", [str, dd.read_parquet])
def test_integers_with_gaps_in_one_file(client, tmp_path, gaps_first, read):
    rows, model = fleet(600), MODEL.clone()
    parts = [rows[:300].dropna(subset=["device", "y"]), rows[300:]][:: -1 if gaps_first else 1]
    (tmp_path / "rows").mkdir()
    for number, part in enumerate(parts):
        table = pyarrow.Table.from_pandas(part, preserve_index=False).replace_schema_metadata()
        parquet.write_table(table, tmp_path / "rows" / f"{number}.parquet")
    data = read(tmp_path / "rows")
    found = cluster.run_fleet(client, MODEL, data, "y", "at", tmp_path / "out", DELAY)
    assert_same(found, tmp_path / "out", alone(model, pd.concat(parts)), model)
    loaded = cluster.load_fleet(tmp_path / "out")
    assert {type(k) for own in loaded.models.values() for k in own.classes} == {int}
    assert {type(key) for key in loaded.models} == {int, type(None)}


@pytest.mark.parametrize("id", [None, "order"])
def test_a_day_given_twice_is_learnt_once(client, tmp_path, id):
    rows, model = fleet(1200).sort_values("at", ignore_index=True), MODEL.clone()
    late = (rows.index < 600) & (rows.index % 7 == 0) & rows.y.notna()
    first = rows.assign(y=rows.y.mask(late))[:600]
    for number, part in enumerate([first, first, rows]):
        data = split(part.assign(order=part.index) if id else part)
        resume = tmp_path / str(number - 1) if number else None
        output = tmp_path / str(number)
        found = cluster.run_fleet(
            client, MODEL, data, "y", "at", output, DELAY, resume, 2 * number + 1, id
        )
        assert len(found.compute()) == len(part)
    assert tally(tmp_path / "1").keys() == {"no_label", "already_learnt"}
    assert tally(tmp_path / "2") == {
        "learnt": rows.y.count() - first.y.count(),
        "already_learnt": first.y.count(),
        "no_label": rows.y.isna().sum(),
    }
    alone(model, first)
    is_new = (rows.index >= 600) | late | rows.y.isna()
    expected = rows.assign(prediction=alone(model, rows[is_new]).prediction)
    assert_same(found, tmp_path / "2", expected, model)


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda rows: rows.astype({"device": "string"}), "and are now such as '"),
        (lambda rows: rows.astype({"y": "string"}), "differ only in"),
        (lambda rows: rows.rename(columns={"a": "b", "c": "d"}), "none of the models' features"),
        (lambda rows: rows.rename(columns={"a": "b"}), "lack 'a', and have the new 'b'"),
        (lambda rows: rows.drop(columns="c"), "lack 'c'. If that is meant, pass new_columns=True"),
        (lambda rows: rows.assign(d=1.0), "they have the new 'd'"),
    ],
)
def test_rows_that_do_not_fit_the_earlier_run(client, tmp_path, change, cause):
    cluster.run_fleet(client, MODEL, split(fleet(100)), "y", "at", tmp_path / "1")
    with pytest.raises(ValueError, match=cause):
        data = split(change(fleet(100)))
        cluster.run_fleet(client, MODEL, data, "y", "at", tmp_path / "2", resume=tmp_path / "1")


def test_a_change_of_columns_that_is_meant(client, tmp_path):
    rows, model = fleet(600).sort_values("at", ignore_index=True), MODEL.clone()
    wider = rows.assign(d=rows.index % 5.0)
    usual = {"target": "y", "time": "at", "delay": DELAY, "n_buckets": 2}
    for number, part in enumerate([rows[:200], wider[200:400], wider[400:]]):
        output, resume = tmp_path / str(number), tmp_path / str(number - 1) if number else None
        options = usual | {"output": output, "resume": resume, "new_columns": number == 1}
        found = cluster.run_fleet(client, MODEL, split(part), **options)
        assert_same(found, output, alone(model, part), model)


def test_rows_with_other_values_are_refused_unless_they_are_new(client, tmp_path):
    rows = fleet(600).dropna(subset="a")
    cluster.run_fleet(client, MODEL, split(rows), "y", "at", tmp_path / "1")
    again = client, MODEL, split(rows.round({"a": 2})), "y", "at"
    with pytest.raises(ValueError, match="learnt ones with other values.*as_new=True"):
        cluster.run_fleet(*again, tmp_path / "2", resume=tmp_path / "1")
    cluster.run_fleet(*again, tmp_path / "3", resume=tmp_path / "1", as_new=True)
    assert tally(tmp_path / "3")["learnt"] == rows.y.count()


@pytest.mark.parametrize("inner", [LVQ1(noise=0.01), NBCD(drift_detector=drift.KSWIN())], ids=str)
def test_models_that_draw_random_numbers_resume(client, tmp_path, inner):
    model, rows = PerKey(inner, "device"), fleet(200)
    cluster.run_fleet(client, model, split(rows[:100]), "y", "at", tmp_path / "1")
    cluster.run_fleet(client, model, split(rows), "y", "at", tmp_path / "2", resume=tmp_path / "1")
    assert tally(tmp_path / "2")["learnt"] == rows.y[100:].count()


def orders(n=600, labels=(3, 7)):
    """Rows in time order, some of them equal, with ids and with the time of each label."""
    rows = fleet(n, labels).sort_values("at", kind="stable", ignore_index=True)
    rows = rows.assign(device=rows.device % 6, c=rows.c.astype("string").mask(rows.index % 9 == 0))
    rows = rows.iloc[np.sort([*range(n), *range(5, n, 50)])]
    waits = pd.to_timedelta(np.random.default_rng(1).integers(-20, 400, len(rows)), "min")
    rows = rows.reset_index(drop=True)
    return rows.assign(order=rows.index, known=(rows["at"] + waits).where(rows.y.notna()))


def run_in_turn(client, folder, model, exports, **options):
    """Each run's lines. Each resumes from the one before, with more buckets."""
    found = []
    for number, rows in enumerate(exports):
        options |= {"resume": folder / str(number - 1) if number else None, "n_buckets": number + 1}
        output = folder / str(number)
        found.append(cluster.run_fleet(client, model, split(rows), "y", "at", output, **options))
    return [lines.compute() for lines in found]


def in_service(fleet, rows, due):
    """The row methods, with each label given at its time, up to that of the last row."""
    rows, answers, awaited = rows.assign(due=due).to_dict("records"), [], []
    for x in [*rows, None]:
        now = (x or rows[-1])["at"]
        awaited.sort(key=lambda label: label[0])
        while awaited and awaited[0][0] <= now:
            fleet.learn_one(*awaited.pop(0)[1:])
        if x:
            y, when, _ = x.pop("y"), x.pop("due"), x.pop("known", None)
            answers.append(fleet.predict_one(x))
            awaited += [] if pd.isna(y) else [(when, x, y)]
    return answers


def by_key(rows, answers):
    lines = rows.assign(prediction=pd.array(list(answers), rows.y.dtype))
    return str(lines.sort_values("device", kind="stable").prediction.tolist())


def assert_same_fleets(found, expected):
    waiting = [{key: own.n_waiting for key, own in f.models.items()} for f in (found, expected)]
    assert waiting[0] == waiting[1] and found.n_waiting > 0
    for key, own in expected.models.items():
        reports = [live.report() for live in (found.models[key], own)]
        assert len({(r.settled, r.defaulted, r.corrected, r.let_go) for r in reports}) == 1
    X = fleet(100).drop(columns="y").assign(order=range(-100, 0))
    X = X if expected.model.id else X.drop(columns="order")
    assert found.predict_proba_many(X).equals(expected.predict_proba_many(X))


@pytest.mark.parametrize(
    "id, schedule, patience",
    [
        ("order", {"label_time": "known"}, {"wait": 8 * DELAY, "default_label": 7}),
        (None, {"delay": 5 * DELAY}, {"wait": 3 * DELAY}),
    ],
)
def test_runs_with_live_equal_one_run_and_the_row_methods(client, tmp_path, id, schedule, patience):
    rows = orders()
    due = rows.known if "label_time" in schedule else rows["at"] + schedule["delay"]
    rows = rows.drop(columns=["order"] * (id is None) + ["known"] * ("delay" in schedule))
    inside = PerKey(Live(MODEL.model, id, **patience), "device")
    exports = [rows[:30], rows[30:400], rows[400:]]
    lines = pd.concat(run_in_turn(client, tmp_path, inside, exports, **schedule))
    outside = Live(MODEL, id, **patience)
    [at_once] = run_in_turn(client, tmp_path / "once", outside, [rows], **schedule)
    model = inside.clone()
    expected = by_key(rows, in_service(model, rows, due))
    assert by_key(lines, lines.prediction) == by_key(at_once, at_once.prediction) == expected
    found, whole = cluster.load_fleet(tmp_path / "2"), cluster.load_fleet(tmp_path / "once" / "0")
    assert set(found.features) == {"a", "c"}
    for key, own in whole.models.items():
        assert snapshot(found.models[key].model) == snapshot(own.model)
    assert_same_fleets(found, model)


@pytest.mark.parametrize("id", [None, "order"])
def test_an_overlapping_export_settles_each_waiting_row_once(client, tmp_path, id):
    rows = orders(labels=("ok", "fault")).drop(columns=[] if id else "order")
    model = PerKey(Live(MODEL.model, id, wait=6 * DELAY, default_label="ok"), "device")

    def export(n_rows):
        """The first rows, with the labels that have come by then."""
        return rows.assign(y=rows.y.where(rows.known <= rows["at"][n_rows - 1]))[:n_rows]

    unlabelled = export(300).assign(y=rows.y.mask(rows.index >= 0))
    exports = [export(300), unlabelled, export(450), export(len(rows))]
    lines = run_in_turn(client, tmp_path, model, exports, label_time="known")
    assert [len(own) for own in lines] == [len(own) for own in exports]
    answers = pd.Series(in_service(model, rows, rows.known))
    # A row that is still open repeats its first answer.
    expected = answers.mask(export(450).y.reindex(rows.index).notna())
    assert by_key(lines[-1], lines[-1].prediction) == by_key(rows, expected)
    assert_same_fleets(cluster.load_fleet(tmp_path / "3"), model)


def test_a_row_waits_through_a_change_of_columns(client, tmp_path):
    rows, model = orders(100).drop(columns=["order", "known"]), Live(MODEL)
    rows = rows.dropna(subset="y")
    first = rows.assign(y=rows.y.mask(rows.index >= 50))
    exports = [first, first.drop(columns="c").assign(a=-first.a), rows.drop(columns="c")]
    run_in_turn(client, tmp_path, model, exports, new_columns=True)
    waiting = [cluster.load_fleet(tmp_path / name).n_waiting for name in "012"]
    assert waiting == [(rows.index >= 50).sum()] * 2 + [0]


def test_label_time_without_live_is_that_of_progressive_predictions(client, tmp_path):
    rows, model = orders().drop(columns="order"), MODEL.clone()
    found = cluster.run_fleet(client, MODEL, split(rows), "y", "at", tmp_path, label_time="known")
    predicted = progressive_predictions(model, rows.drop(columns="y"), rows.y, label_time="known")
    assert_same(found, tmp_path, rows.assign(prediction=predicted.astype("Int64")), model)


def test_mistakes_with_live_and_label_time(client, tmp_path):
    rows, model = orders(50, ("ok", "fault")), Live(MODEL, "order")
    usual = {"model": model, "data": split(rows), "target": "y", "time": "at"}
    never = split(rows.assign(known=rows.known + 1000 * DELAY))
    cluster.run_fleet(client, **usual | {"data": never}, output=tmp_path / "1", label_time="known")
    usual |= {"output": tmp_path / "2", "label_time": "known"}
    for change, cause in [
        ({"id": "c"}, "the Live's id column is 'order'"),
        ({"delay": DELAY}, "not both"),
        ({"label_time": "when"}, "no column 'when'"),
        ({"data": split(rows.assign(known=1.0))}, "label_time is of the kind"),
        ({"data": split(rows.assign(known=rows.known.shift(9)))}, "a label but no label_time"),
        ({"model": Live(NBCD())}, "PerKey"),
        # No model has learnt a label yet.
        ({"data": split(rows.assign(y="OK")), "resume": tmp_path / "1"}, "differ only in"),
    ]:
        with pytest.raises(ValueError, match=cause):
            cluster.run_fleet(client, **usual | change)


class KillOnce(distributed.WorkerPlugin):
    """Kills the first worker to finish a bucket, before it can say so."""

    def __init__(self, mark):
        self.mark = mark

    def transition(self, key, start, finish, **_):
        if "run_bucket" in str(key) and finish == "memory" and not self.mark.exists():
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


def test_a_sweep_takes_models_whose_predictions_change_them(client):
    models = {
        "bare": NBCD(),
        "live": Live(NBCD(), id="order"),
        "alert": Decider(NBCD(), alert=("a", 0.1)),
    }
    before = [snapshot(model) for model in models.values()]
    streams = {"s": synth.RotatingGaussians(n_samples=300)}
    bare, live, alert = cluster.sweep(client, models, streams, delays=[10]).accuracy
    assert bare == live and alert == pytest.approx(0.6, abs=0.08)
    assert [snapshot(model) for model in models.values()] == before


def small_forest(seed=None):
    return forest.ARFClassifier(n_models=2, grace_period=10, seed=seed)


@pytest.mark.parametrize(
    "make",
    [
        lambda seed: preprocessing.StandardScaler() | small_forest(seed),
        lambda seed: ensemble.VotingClassifier([naive_bayes.GaussianNB(), small_forest(seed)]),
        lambda seed: PerKey(preprocessing.StandardScaler() | small_forest(seed), "device"),
    ],
)
def test_a_sweep_reseeds_every_part(client, make):
    stream = synth.RotatingGaussians(speed=0.5, variance=1.0, n_samples=300, seed=0)
    found = cluster.sweep(client, {"m": make(9)}, {"s": stream.to_frame()}, seeds=[1, 2, 3])
    assert found.accuracy.nunique() > 1
    assert found.accuracy.tolist() == [
        evaluate.progressive_val_score(stream, make(seed), metrics.Accuracy()).get()
        for seed in (1, 2, 3)
    ]


def test_an_ensembles_members_get_different_seeds():
    voting = ensemble.VotingClassifier([small_forest(7), small_forest(7)])
    seeds = [member.seed for member in sweeps._reseeded(voting, sweeps._seeds(1))]
    assert seeds[0] == 1 and seeds[1] not in (1, 7)
