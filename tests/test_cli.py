"""The command, against River's own scores and on files as users save them."""

import csv
import datetime as dt
import gzip
import io
import json
import sys

import numpy as np
import pandas as pd
import pytest
from river import evaluate, metrics

import river_extra_drift as red
from river_extra_drift.cli import commands, main, models
from river_extra_drift.cli.reading import table

NBCD = ("--model", "NBCD(window=30)")
USUAL = ("--time", "time", "--delay", "3h", *NBCD)


def sample():
    rng, n = np.random.default_rng(0), 300
    y = rng.integers(2, size=n)
    return pd.DataFrame(
        {
            "time": pd.date_range("2026-03-01", periods=n, freq="97min"),
            "heat": np.where(rng.random(n) < 0.05, np.nan, rng.normal(20 + 2 * y)).round(2),
            "pressure": rng.normal(1500 + 200 * y, 150).round(1),
            "site": rng.choice(["north", "south", "São Paulo"], n),
            "open": rng.random(n) < 0.3 + 0.4 * y,
            "state": np.where(rng.random(n) < 0.05, None, np.where(y, "fault", "ok")),
        }
    )


DATA = sample()
CLEAN = DATA.to_csv(index=False)


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Runs the command in a folder that holds clean.csv. Returns its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "clean.csv").write_text(CLEAN, encoding="utf-8")

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["river-extra-drift", *map(str, arguments)])
        try:
            main()
            status = 0
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        return (1, out, err + status) if isinstance(status, str) else (status, out, err)

    return call


def scores(run, *arguments):
    status, out, err = run("evaluate", *arguments, "--json")
    assert status == 0, err
    return [
        (r["accuracy"], r["balanced_accuracy"], r["rows_scored"])
        for r in json.loads(out)["results"]
    ]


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
    monkeypatch.setattr(table, "_CELLS_PER_CHUNK", 1)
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


def as_csv(frame=DATA, **options):
    return frame.to_csv(index=False, **options)


def with_line(number, line):
    lines = CLEAN.splitlines()
    return "\n".join([*lines[:number], line, *lines[number:]])


def grouped(separator):
    return DATA.assign(
        pressure=[
            f"{p:,.1f}".replace(",", "_").replace(".", ",").replace("_", separator)
            for p in DATA.pressure
        ]
    )


SAME = {
    "semicolons.csv": as_csv(sep=";", decimal=","),
    "tabs.tsv": as_csv(sep="\t"),
    "quoted decimal commas.csv": as_csv(decimal=","),
    "thousands points.csv": as_csv(grouped("."), sep=";", decimal=","),
    "thousands spaces.csv": as_csv(grouped("\u00a0"), sep=";", decimal=","),
    "thousands commas.csv": as_csv(DATA.assign(pressure=DATA.pressure.map("{:,.1f}".format))),
    "windows.CSV": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mixed line ends.csv": CLEAN.replace("\n", "\r\n", 100),
    "blank rows.csv": with_line(9, "\n  \n,,,,,") + "\n\n",
    "title.csv": "Export, March\n\n" + as_csv(sep=";", decimal=","),
    "windows title.csv": ("\ufeffExport\n\n\n" + CLEAN).replace("\n", "\r\n"),
    "line breaks in text.csv": as_csv(DATA.assign(site=DATA.site + "\nside")),
    "bars in text.csv": as_csv(DATA.assign(site=DATA.site + "|a;b")),
    "padded title.csv": "Export,,,,,\n,,,,,\n" + CLEAN,
    "names.csv": as_csv(
        DATA.rename(
            columns=lambda name: f" {name.upper()} " if name < "p" or name == "time" else name
        )
    ),
    "padded cells.csv": CLEAN.replace(",", " , "),
    "markers.csv": as_csv(na_rep="N/A"),
    "all quoted.csv": as_csv(quoting=csv.QUOTE_ALL),
    "index.csv": DATA.to_csv(),
    "trailing separator.csv": CLEAN.replace("\n", ",\n"),
    "accents.csv": CLEAN.replace("ã", "a\u0303", 20).replace("True", "TRUE", 20),
    "day first.csv": as_csv(date_format="%d/%m/%Y %H:%M"),
    "month first.csv": as_csv(date_format="%m/%d/%y %I:%M %p"),
    "dots.csv": as_csv(date_format="%d.%m.%Y %H:%M:%S"),
    "month names.csv": as_csv(date_format="%d %b %Y %H:%M"),
    "zones.csv": as_csv(
        DATA.assign(time=DATA.time.dt.tz_localize("UTC").dt.tz_convert("America/New_York"))
    ),
    "it's [a] copy*.csv": CLEAN,
    "zipped.csv.gz": gzip.compress(CLEAN.encode()),
    "lines.jsonl": DATA.to_json(orient="records", lines=True, date_format="iso").rstrip(),
    "columns.parquet": DATA.to_parquet(),
}


def write(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


@pytest.mark.parametrize("name", SAME)
def test_a_file_as_users_save_it_gives_the_clean_result(run, tmp_path, name):
    assert scores(run, write(tmp_path, name, SAME[name]), *USUAL) == scores(
        run, "clean.csv", *USUAL
    )


def test_decimal_commas_in_every_feature(run, tmp_path):
    numbers = DATA[["heat", "pressure", "state"]].dropna()
    files = [
        write(tmp_path, f"{i}.csv", as_csv(numbers, **o))
        for i, o in enumerate([{}, {"sep": ";", "decimal": ","}])
    ]
    assert scores(run, files[0], *NBCD) == scores(run, files[1], *NBCD)


EARLY = as_csv(DATA[:100], date_format="%d/%m/%Y %H:%M")
UNCLEAR = as_csv(
    DATA.assign(heat=1, pressure=(DATA.pressure.clip(1000) / 1000).map("{:.3f}".format)), sep=";"
)
REFUSED = [
    (EARLY, USUAL, "day first or month first"),
    (UNCLEAR, USUAL, "--decimal"),
    (
        with_line(50, "2026-03-04,ERR,1500,north,True,ok"),
        USUAL,
        "'heat' holds numbers, but row 50 has 'ERR'",
    ),
    (as_csv(DATA.assign(heat=DATA.heat.map("{} °C".format))), USUAL, "numbers with units"),
    (with_line(50, "2026-03-04,20,5,1500,north,True,ok"), USUAL, "row 50"),
    (with_line(50, "2026-03-04,20,north,True,ok"), USUAL, "row 50"),
    (with_line(50, "noon,20,1500,north,True,ok"), USUAL, "'noon' in row 50"),
    (with_line(50, "2026-03-04 10:00+01:00,20,1500,north,True,ok"), USUAL, "time zone"),
    (as_csv(DATA[::-1]), USUAL, "oldest first"),
    (as_csv(DATA.assign(site=[f"id{i}" for i in range(300)])), USUAL, "--drop 'site'"),
    (as_csv(DATA.assign(state=None)), USUAL, "no labels"),
    (as_csv(header=False), NBCD, "no header"),
    ("a,,y\n1,2,ok\n3,4,fault\n5,6,ok\n", NBCD, "names each of its columns"),
    (CLEAN.replace("pressure", "HEAT"), USUAL, "two columns named"),
    (CLEAN.encode("cp1252"), USUAL, "UTF-8"),
    ("", NBCD, "empty"),
    (CLEAN.splitlines()[0], NBCD, "no rows"),
    (CLEAN, NBCD, "--time"),
    (CLEAN, ("--time", "tiem"), "'time', 'heat', 'pressure'"),
    (CLEAN, (*USUAL, "--target", "pressure"), "continuous"),
    (CLEAN, ("--drop", "time", "--delay", "3h"), "needs --time"),
    (CLEAN, ("--time", "time", "--delay", "soon"), "such as 3h"),
    (CLEAN, ("--time", "time", "--model", "NCBD"), "choose from"),
    (CLEAN, ("--time", "time", "--model", "NBCD(windw=3)"), "it takes window"),
    (CLEAN, ("--time", "time", "--model", "NBCD(forecast=all)"), "'none', 'mean', 'both'"),
    (CLEAN, ("--time", "time", "--model", "NBCD(window=open('x','w'))"), "no model 'open'"),
    (CLEAN, ("--time", "time", "--plot", "nowhere/p.png"), "does not exist"),
    (CLEAN, ("--tarket", "state"), "--target"),
]


@pytest.mark.parametrize("content, arguments, cause", REFUSED, ids=[case[2] for case in REFUSED])
def test_a_mistake_gets_one_line_that_names_it(run, tmp_path, content, arguments, cause):
    status, out, err = run("evaluate", write(tmp_path, "data.csv", content), *arguments)
    assert status and not out and cause in err and len(err.strip().splitlines()) == 1


def test_options_settle_what_is_ambiguous(run, tmp_path):
    expected = scores(run, write(tmp_path, "iso.csv", as_csv(DATA[:100])), *USUAL)
    assert (
        scores(run, write(tmp_path, "a.csv", EARLY), *USUAL, "--date-format", "%d/%m/%Y")
        == expected
    )
    assert (
        scores(
            run, write(tmp_path, "b.csv", as_csv(DATA[:100], na_rep="ERR")), *USUAL, "--na", "err"
        )
        == expected
    )
    unclear = write(tmp_path, "c.csv", UNCLEAR)
    assert scores(run, unclear, *USUAL, "--decimal", ".") == scores(
        run, unclear, *USUAL, "--decimal", ","
    )


def test_labels_that_look_alike_are_pointed_out(run, tmp_path):
    _, _, err = run(
        "evaluate", write(tmp_path, "a.csv", CLEAN.replace("fault", "Fault.", 1)), *USUAL
    )
    assert "look alike" in err


@pytest.mark.parametrize("key", [(), ("--key", "site")])
def test_learning_in_two_files_then_predicting_equals_the_library(run, tmp_path, key):
    second = as_csv(DATA[150:].rename(columns=str.upper), sep=";", decimal=",")
    assert (
        run(
            "learn",
            write(tmp_path, "1.csv", as_csv(DATA[:150])),
            "m.json.gz",
            "--time",
            "time",
            *key,
        )[0]
        == 0
    )
    assert run("learn", write(tmp_path, "2.csv", second), "m.json.gz")[0] == 0
    status, out, _ = run(
        "predict",
        write(tmp_path, "new.csv", as_csv(DATA.iloc[:, -2::-1].assign(note="x"))),
        "m.json.gz",
    )
    model = red.DriftForecastingClassifier(time="time")
    model = red.PerKey(model, "site") if key else model
    X, found = DATA.drop(columns="state"), pd.read_csv(io.StringIO(out))
    model.learn_many(X, DATA.state)
    assert status == 0 and found.prediction.tolist() == model.predict_many(X).tolist()
    assert found["p(ok)"].tolist() == pytest.approx(
        model.predict_proba_many(X)["ok"].tolist(), abs=1e-6
    )
    assert red.load("m.json.gz").predict_proba_many(X).equals(model.predict_proba_many(X))


def test_labels_stay_text_in_a_spreadsheet(run, tmp_path):
    labels = ["=1+1", "@SUM(A1)", "+x", "-1"]
    write(tmp_path, "a.csv", as_csv(pd.DataFrame({"a": range(4), "y": labels})))
    run("learn", "a.csv", "m.json", "--model", "LVQ1")
    rows = list(csv.DictReader(io.StringIO(run("predict", "a.csv", "m.json")[1])))
    assert [row["prediction"] for row in rows] == ["'=1+1", "'@SUM(A1)", "'+x", "-1"]


def test_an_interrupted_or_refused_lesson_leaves_the_saved_model(run, tmp_path, monkeypatch):
    run("learn", "clean.csv", "m.json", "--time", "time", *NBCD)
    before = (tmp_path / "m.json").read_bytes()
    assert "already holds" in run("learn", "clean.csv", "m.json", "--model", "LVQ1")[2]
    assert (
        "--target" in run("learn", write(tmp_path, "a.csv", as_csv(DATA.iloc[:, :-1])), "m.json")[2]
    )

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(commands, "plan", interrupt)
    assert run("learn", "clean.csv", "m.json")[0] == 130
    assert (tmp_path / "m.json").read_bytes() == before


@pytest.mark.parametrize("package, extra", [("duckdb", "cli"), ("matplotlib", "plot")])
def test_a_missing_extra_is_named(run, monkeypatch, package, extra):
    monkeypatch.setitem(sys.modules, package, None)
    status, _, err = run("evaluate", "--plot", "p.png")
    assert status and f'pip install ".[{extra}]"' in err and len(err.splitlines()) == 1
