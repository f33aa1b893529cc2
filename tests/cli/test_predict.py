"""`predict` writes one line for each row, in the file's own order and words."""

import csv
import io

import pandas as pd
import pytest

import river_extra_drift as red

from .samples import (
    DATA,
    NBCD,
    as_csv,
    learn,
    predictions,
    refusal,
    write,
)


@pytest.mark.parametrize("key", [(), ("--key", "site")])
def test_learning_in_two_files_then_predicting_equals_the_library(run, key):
    second = as_csv(DATA[150:].rename(columns=str.upper), sep=";", decimal=",")
    assert (
        run(
            "learn",
            write("1.csv", as_csv(DATA[:150])),
            "m.json.gz",
            "--time",
            "time",
            *key,
        )[0]
        == 0
    )
    assert run("learn", write("2.csv", second), "m.json.gz")[0] == 0
    status, out, _ = run(
        "predict",
        write("new.csv", as_csv(DATA.iloc[:, -2::-1].assign(note="x"))),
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


def test_labels_stay_text_in_a_spreadsheet(run):
    labels = ["=1+1", "@SUM(A1)", "+x", "-1"]
    write("a.csv", as_csv(pd.DataFrame({"a": range(4), "y": labels})))
    run("learn", "a.csv", "m.json", "--model", "LVQ1")
    rows = list(csv.DictReader(io.StringIO(run("predict", "a.csv", "m.json")[1])))
    assert [row["prediction"] for row in rows] == ["'=1+1", "'@SUM(A1)", "'+x", "-1"]


def test_a_blank_row_keeps_its_number(run):
    learn(run, write("a.csv", "x1,x2,y\n1,1,low\n9,9,high\n2,1,low\n"), *NBCD)
    found = predictions(run, write("b.csv", "x1,x2\n1,1\n,\n9,9\n"))
    assert [(row["row"], row["prediction"]) for row in found] == [
        ("1", "low"),
        ("2", "low"),
        ("3", "high"),
    ]


def test_in_one_column_an_empty_line_is_a_row(run):
    learn(run, write("a.csv", "x,y\n1,low\n9,high\n2,low\n"), *NBCD)
    found = predictions(run, write("b.csv", "x\n9\n\n1\n"))
    assert [row["prediction"] for row in found] == ["high", "low", "low"]


@pytest.mark.parametrize(
    "times",
    [
        ["1772323200", "1772323100", "-5"],
        ["2026-03-01T10:00:00+01:00", "2026-03-01T08:00Z", ""],
        ["13/03/2026", "1/2/2026", "02/02/2026 5:00 PM"],
    ],
)
def test_ids_times_and_keys_are_copied_as_written(run, times):
    rows = {"order": ["007", "8.0", "9"], "time": times, "shop": ["2.0", "TRUE", "new"]}
    frame = pd.DataFrame(rows).assign(a=1.5, y=["ok", "fault", None])
    learn(
        run,
        write("a.csv", as_csv(frame)),
        "--time",
        "time",
        "--key",
        "shop",
        "--id",
        "order",
        *NBCD,
    )
    found = pd.DataFrame(predictions(run, "a.csv"))
    assert found[list(rows)].to_dict("list") == rows
    assert found.prediction.tolist() == ["ok", "fault", ""]
    assert found[["p(fault)", "p(ok)"]].values.tolist() == [
        ["0.0", "1.0"],
        ["1.0", "0.0"],
        ["", ""],
    ]


def test_renamed_or_missing_features_are_refused(run):
    learn(run, "clean.csv", "--time", "time", *NBCD)
    renamed = write("a.csv", as_csv(DATA.add_prefix("new ").rename(columns={"new time": "time"})))
    said = refusal(run, "predict", renamed, "m.json")
    assert "'heat'" in said and "'new heat'" in said
    fewer = write("b.csv", as_csv(DATA.drop(columns="heat")))
    assert "lacks 'heat'" in refusal(run, "predict", fewer, "m.json")
    expected = red.load("m.json").predict_many(DATA.drop(columns=["heat", "state"]))
    found = predictions(run, fewer, "--drop", "heat")
    assert [row["prediction"] for row in found] == expected.tolist()


def test_another_kind_of_time_is_refused_before_any_line(run):
    learn(run, "clean.csv", "--time", "time", *NBCD)
    counted = write("a.csv", as_csv(DATA.assign(time=range(300))))
    assert "cannot be mixed with numbers" in refusal(run, "predict", counted, "m.json")


@pytest.mark.parametrize("command", ["learn", "predict"])
def test_a_saved_live_is_refused(run, command):
    red.save(red.Live(red.NBCD(), id="order"), "m.json")
    status, _, errors = run(command, "clean.csv", "m.json")
    assert status == 1 and "holds a Live model" in errors
