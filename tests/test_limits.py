"""Each stated limit, just under and just over, in a process with caps on its memory and time.

The caps are many times what a case needs. They catch a runaway, and measure no speed.
"""

import subprocess
import sys
import textwrap

import pandas as pd
import pytest

import river_extra_drift as red
from river_extra_drift import limits

from .helpers import snapshot, teach

PRELUDE = """
import os, resource, sys
os.environ["ARROW_DEFAULT_MEMORY_POOL"] = "system"  # as the command sets it, before pandas does
resource.setrlimit(resource.RLIMIT_DATA, ({memory}, {memory}))
resource.setrlimit(resource.RLIMIT_CPU, (240, 240))
import numpy as np, pandas as pd, pytest
import river_extra_drift as red
from river_extra_drift.cli import main
from river_extra_drift.limits import *
rng = np.random.default_rng(0)

def command(*arguments):
    sys.argv = ["river-extra-drift", *arguments]
    main()

def write(name, **columns):
    lines = [columns, *zip(*columns.values())]
    open(name, "w").writelines(",".join(map(str, line)) + "\\n" for line in lines)
"""


@pytest.fixture
def capped(tmp_path):
    def run(program, gibibytes):
        code = PRELUDE.format(memory=int(gibibytes * 2**30)) + textwrap.dedent(program)
        done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True)
        for file in tmp_path.iterdir():
            file.unlink()
        assert done.returncode == 0, done.stderr.decode()

    return run


@pytest.mark.parametrize("kind", ["DriftForecastingClassifier", "NBCD", "LVQ1"])
def test_features(capped, kind):
    program = f"""
        model, X = red.{kind}(), np.repeat([[0.0], [9.0], [1.0], [8.0]], MAX_FEATURES + 1, axis=1)
        with pytest.raises(ValueError, match="limit of 50,000 features"):
            model.learn_many(X, list("ABAB"))
        model.learn_many(X[:, 1:], list("ABAB"))
        assert model.predict_many(X[:, 1:]).tolist() == list("ABAB")
    """
    capped(program, 3.7)


def test_the_columns_of_a_file(capped):
    program = """
        def table(n_columns):
            write("a.csv", **{f"x{j}": [0.5, 9.5, 1.5] for j in range(n_columns - 1)}, y="ABA")

        table(MAX_FEATURES + 1)
        command("learn", "a.csv", "m.json", "--model", "NBCD")
        assert len(red.load("m.json").features) == MAX_FEATURES
        table(MAX_COLUMNS)
        command("predict", "a.csv", "m.json")
        table(MAX_FEATURES + 2)
        with pytest.raises(SystemExit, match="limit of 50,000 features"):
            command("learn", "a.csv", "new.json", "--model", "NBCD")
        table(MAX_COLUMNS + 1)
        with pytest.raises(SystemExit, match="to 100,000 columns"):
            command("predict", "a.csv", "m.json")
    """
    capped(program, 2)


def test_the_length_of_a_cell(capped):
    program = """
        write("a.csv", a=[1, 2], note=["x" * MAX_CELL_LENGTH, ""], y="AB")
        command("learn", "a.csv", "m.json", "--model", "NBCD", "--drop", "note")
        write("a.csv", a=[1, 2], note=["x" * MAX_CELL_LENGTH + "x", ""], y="AB")
        with pytest.raises(SystemExit, match="larger than field limit"):
            command("learn", "a.csv", "m.json")
    """
    capped(program, 2)


def test_classes(capped):
    program = """
        def table(n):
            write("a.csv", a=range(2 * n), c="pq" * n, y=[f"v{i}" for i in range(n)] * 2)

        table(MAX_CLASSES)
        command("learn", "a.csv", "m.json")
        table(MAX_CLASSES + 1)
        with pytest.raises(SystemExit, match="limit of 1,000 classes"):
            command("learn", "a.csv", "new.json")
    """
    capped(program, 2)


def test_more_categories_than_a_feature_holds(capped):
    program = """
        n = 3 * MAX_CATEGORIES
        write("a.csv", c=[f"shop-{i // 2}-x" for i in range(2 * n)], y="AB" * n)
        command("learn", "a.csv", "m.json", "--model", "LVQ1")
        assert len(red.load("m.json").features["c"]) <= MAX_CATEGORIES

        write("a.csv", c=[f"order-{i}-x" for i in range(2 * n)], y="AB" * n)
        with pytest.raises(SystemExit, match="like an ID .* --categorical 'c'"):
            command("learn", "a.csv", "new.json", "--model", "LVQ1")
        command("learn", "a.csv", "new.json", "--model", "LVQ1", "--categorical", "c")
        command("predict", "a.csv", "new.json")
    """
    capped(program, 2)


def test_the_bytes_of_one_model_and_saving_it(capped):
    program = """
        model, cell = red.NBCD(n_windows=10_000), 404_296  # bytes for one feature of one class
        n_features = MAX_MODEL_BYTES // cell
        with pytest.raises(ValueError, match="limit of 3 GiB"):
            model.learn_many(np.ones((1, n_features + 5)), ["A"])
        model.learn_many(np.ones((1, n_features - 5)), ["A"])
        del model

        model, X = red.DriftForecastingClassifier(), rng.normal(size=(250, 1000))
        model.learn_many(X[:2], [0, 1])
        model.learn_many(X[2:], range(2, 250))
        expected = model.predict_proba_many(X[:3])
        red.save(model, "m.json")
        del model
        assert (red.load("m.json").predict_proba_many(X[:3]) == expected).all()
    """
    capped(program, 3.7)


def test_the_keys_of_a_fleet(capped):
    program = """
        from river import dummy
        fleet = red.PerKey(dummy.NoChangeClassifier(), "key")
        for key in range(MAX_KEYS):
            fleet.learn_one({"key": key}, "A")
        with pytest.raises(ValueError, match="limit of 1,000,000 keys"):
            fleet.learn_one({"key": -1}, "A")
    """
    capped(program, 2)


def test_the_bytes_of_a_fleet(capped):
    program = """
        fleet, row = red.PerKey(red.NBCD(n_windows=10_000), "key"), dict.fromkeys(range(100), 1.0)
        for key in range(MAX_FLEET_BYTES // 40_020_000):
            fleet.learn_one(row | {"key": key}, "A")
        with pytest.raises(ValueError, match="fleet's limit of 4 GiB"):
            fleet.learn_one(row | {"key": -1}, "A")
    """
    capped(program, 5)


def test_a_small_file_of_many_keys(capped):
    program = """
        def table(n_keys):
            write("a.csv", key=range(n_keys), a=rng.integers(99, size=n_keys), y="AB" * n_keys)

        table(20_000)
        command("learn", "a.csv", "m.json", "--key", "key")
        assert len(red.load("m.json").models) == 20_000
        table(200_000)
        with pytest.raises(SystemExit, match="models of 200,000 keys would pass a fleet's limit"):
            command("learn", "a.csv", "new.json", "--key", "key")
    """
    capped(program, 3.7)


def test_small_models_are_small(capped):
    program = """
        import psutil
        fleet = red.PerKey(red.DriftForecastingClassifier(), "key")
        X = pd.DataFrame(rng.normal(size=(100_000, 10))).assign(key=np.arange(100_000) // 10)
        fleet.clone().learn_many(X[:10], [0, 1] * 5)  # the compiler's memory is not the fleet's
        before = psutil.Process().memory_info().rss
        fleet.learn_many(X, rng.integers(2, size=100_000))
        assert psutil.Process().memory_info().rss - before < 1e9
        red.save(fleet, "m.json")
        assert os.path.getsize("m.json") < 1e8
    """
    capped(program, 1.9)


def test_the_rows_that_are_remembered(capped):
    program = """
        def lesson(n):
            frame = pd.DataFrame({"t": np.arange(n), "a": np.arange(n) % 7, "y": np.arange(n) % 2})
            frame.to_parquet("a.parquet")
            command("learn", "a.parquet", "m.json", "--time", "t", "--model", "NBCD")
            return red.load("m.json").provenance.ledger

        assert lesson(REMEMBERED_ROWS).horizon < 0
        ledger = lesson(REMEMBERED_ROWS + 1)
        assert (ledger.horizon, len(ledger.entries)) == (1, REMEMBERED_ROWS)
    """
    capped(program, 2)


def test_a_weight():
    model = red.NBCD()
    model.learn_one({"a": 1}, "A", w=limits.MAX_WEIGHT)
    with pytest.raises(ValueError, match="weight"):
        model.learn_one({"a": 1}, "A", w=1.01 * limits.MAX_WEIGHT)


def test_a_model_near_its_limit_grows_without_spare_room(monkeypatch):
    whole = teach(red.NBCD(), [(dict.fromkeys(range(90), 1.0), "A")] * 1100)  # it is full grown
    monkeypatch.setattr(limits, "MAX_MODEL_BYTES", whole._n_bytes)
    model = teach(red.NBCD(), [({j: 1.0}, "A") for j in range(90)])
    with pytest.raises(ValueError, match="past its limit"):
        model.learn_one({90: 1.0}, "A")


@pytest.mark.parametrize("inner", [red.NBCD(), red.Frozen(red.NBCD(), 9)], ids=str)
def test_a_full_fleet_refuses_any_growth_and_stays_as_it_was(inner, monkeypatch, tmp_path):
    fleet = teach(red.PerKey(inner, "key"), [({"key": key, "a": 1.0}, "A") for key in range(5)])
    red.save(fleet, tmp_path / "m.json")
    monkeypatch.setattr(limits, "MAX_FLEET_BYTES", fleet._n_bytes)
    for own in (fleet, red.load(tmp_path / "m.json"), fleet.clone(include_attributes=True)):
        own.learn_one({"key": 0, "a": 2.0}, "A")
        before = snapshot(own)
        for x, y in [({"key": 9}, "A"), ({"key": 0, "b": 1.0}, "A"), ({"key": 0}, "B")]:
            with pytest.raises(ValueError, match="fleet's limit"):
                own.learn_one(x, y)
            with pytest.raises(ValueError, match="fleet's limit"):
                own.learn_many(pd.DataFrame([{"key": 1, "a": 3.0}, x]), ["A", y])
        assert snapshot(own) == before
        del own.models[4]
        own.learn_one({"key": 9, "a": 1.0}, "A")
