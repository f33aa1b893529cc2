"""`evaluate`, against River's own scores."""

import datetime as dt
import sys

import pytest
from river import evaluate, metrics

import river_extra_drift as red
from river_extra_drift.cli import commands, models
from river_extra_drift.cli.reading import source

from .samples import (
    DATA,
    NBCD,
    scores,
)


def river_rows():
    rows = DATA.astype(object).where(DATA.notna(), None).to_dict("records")
    return [(row, row.pop("state")) for row in rows]


class Labelled(metrics.Accuracy):
    def update(self, y_true, y_pred, w=1.0):
        if y_true is not None:
            super().update(y_true, y_pred, w)


@pytest.mark.parametrize("key", [(), ("--key", "site")])
@pytest.mark.parametrize(
    "text, delay",
    [("3h", {"delay": dt.timedelta(hours=3), "moment": "time"}), ("70", {"delay": 70})],
)
def test_evaluate_agrees_with_river_across_chunks(run, monkeypatch, key, text, delay):
    monkeypatch.setattr(source, "_BLOCK_CELLS", 1)
    model = red.NBCD(window=30, time="time")
    model = red.PerKey(model, "site") if key else model
    expected = evaluate.progressive_val_score(river_rows(), model, Labelled(), **delay)
    [(accuracy, balanced, n_rows)] = scores(
        run, "clean.csv", "--time", "time", "--delay", text, *NBCD, *key
    )
    assert (accuracy, n_rows) == (expected.get(), expected.cm.total_weight)
    assert balanced == pytest.approx(metrics.BalancedAccuracy(expected.cm).get())


def test_the_built_in_stream_and_its_plot(run, monkeypatch, tmp_path):
    monkeypatch.setattr(commands, "_BUILT_IN_ROWS", 4000)
    status, out, err = run("evaluate", "--plot", "accuracy.png")
    accuracies = {line.split()[0]: float(line.split()[1][:-1]) for line in out.splitlines()[1:]}
    assert status == 0 and "400 rows" in err and len(accuracies) == 6
    assert accuracies["DriftForecastingClassifier"] > accuracies["ARFClassifier"] + 10
    assert (tmp_path / "accuracy.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("peer", models.PEERS)
@pytest.mark.parametrize("options", [(), ("--key", "site"), ("--categorical", "heat")])
def test_each_peer_takes_text_booleans_and_gaps(run, peer, options):
    [(accuracy, _, _)] = scores(run, "clean.csv", "--time", "time", "--model", peer, *options)
    assert accuracy > 0.55


def test_it_says_how_it_read_the_file(run):
    status, out, err = run(
        "evaluate",
        "clean.csv",
        "--time",
        "TIME",
        "--model",
        "gaussiannb",
        "--model",
        "Frozen(NaiveBayes(), 50)",
    )
    said = dict(map(str.strip, line.split(":", 1)) for line in err.splitlines()[:6])
    assert (said["rows"], said["target"], said["time"]) == (
        "300",
        "state",
        "time (dates, ISO 8601)",
    )
    assert (said["numbers"], said["categories"]) == ("heat, pressure", "site, open")
    assert status == 0 and len(out.splitlines()) == 3


@pytest.mark.parametrize("package, extra", [("duckdb", "cli"), ("matplotlib", "plot")])
def test_a_missing_extra_is_named(run, monkeypatch, package, extra):
    monkeypatch.setitem(sys.modules, package, None)
    status, _, err = run("evaluate", "--plot", "p.png")
    assert status and f'pip install ".[{extra}]"' in err and len(err.splitlines()) == 1
