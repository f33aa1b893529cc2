"""`learn` reads each export as it read the first, and learns each row once."""

import json
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import river_extra_drift as red
from river_extra_drift._core.files import locked
from river_extra_drift.cli import saved_model
from river_extra_drift.cli.reading import source
from river_extra_drift.provenance import ledger

from .samples import (
    CLEAN,
    DATA,
    FORMS,
    NBCD,
    as_csv,
    assert_taught,
    learn,
    refusal,
    sample,
    write,
)

LESSON = ("--time", "time", *NBCD)
FULL = DATA.assign(state=DATA.state.fillna("ok"))
ORDERS = FULL.assign(order=[f"A{i}" for i in range(300)])[["order", *FULL.columns]]


def export(frame, name="export.csv", **options):
    return write(name, as_csv(frame, **options))


def without_labels(frame, rows):
    return frame.assign(state=frame.state.mask(frame.index.isin(rows)))


def test_it_says_what_became_of_every_row(run):
    learn(run, export(DATA[:100]), *LESSON)
    status, out, _ = run("learn", write("a.csv", CLEAN + ",,,,,\n"), "m.json")
    old, new = DATA.state[:100].count(), DATA.state[100:].count()
    assert status == 0 and out.splitlines() == [
        f"Learnt {new} rows. NBCD is saved in m.json.",
        f"Read 301 rows, and skipped {301 - new}: {301 - new - old} with no label,"
        f" {old} already learnt.",
    ]


def test_the_target_and_the_dropped_columns_are_remembered(run):
    frame = FULL.assign(shift=["day", "night"] * 150)
    learn(run, export(frame[:100]), *LESSON, "--target", "state", "--drop", "shift")
    learn(run, export(frame[100:200]))
    learn(run, export(FULL[200:]))
    assert_taught(FULL)
    assert "target is 'state'" in refusal(
        run, "learn", export(frame), "m.json", "--target", "shift"
    )
    assert "lacks the saved model's target 'state'" in refusal(
        run, "learn", export(frame.drop(columns="state")), "m.json"
    )


def test_the_spelling_of_cells_is_remembered(run):
    frame = FULL.assign(
        time=pd.date_range("2026-03-01", periods=300, freq="min"),
        heat=(FULL.heat * 100).round(),
        pressure=FULL.pressure.clip(1000).round(),
        site=FULL.site.map({"north": 1, "south": 2, "São Paulo": 3}),
        state=FULL.state.map({"ok": "Łódź", "fault": "fault"}),
    )
    grouped = frame[["heat", "pressure"]].map(lambda v: f"{v / 1000:.3f}", na_action="ignore")
    spelled = {"sep": ";", "na_rep": "ERR", "date_format": "%d/%m/%Y %H:%M"}
    first, second = (
        as_csv(frame.assign(**grouped)[part], **spelled).encode("cp1250")
        for part in (slice(150), slice(150, None))
    )
    options = "--decimal , --na ERR --date-format %d/%m/%Y --categorical site --encoding cp1250"
    learn(run, write("1.csv", first), *LESSON, *options.split())
    learn(run, write("2.csv", second))
    assert_taught(frame, red.NBCD(window=30, time="time", categorical=["site"]))


def test_what_the_first_export_showed_settles_what_a_later_leaves_open(run):
    frame = FULL.assign(time=pd.date_range("2026-03-28", periods=300, freq="h"))
    for part in (frame[:150], frame[150:]):
        learn(run, export(part, date_format="%d/%m/%Y %H:%M"), *LESSON)
    assert_taught(frame)


@pytest.mark.parametrize(
    "later, options, cause",
    [
        (as_csv(FULL.drop(columns="heat")), (), "lacks 'heat'"),
        (as_csv(FULL.assign(note="x")), (), "new 'note'"),
        (as_csv(FULL.rename(columns={"heat": "warmth"})), (), "lacks 'heat'"),
        (as_csv(FULL.assign(heat="high")), (), "'heat' holds numbers, but row 1 has 'high'"),
        (as_csv(FULL, decimal=","), (), "decimal mark '.', but column 'heat'"),
        (as_csv(FULL, date_format="%m/%d/%Y %H:%M"), (), "as %d/%m/%Y, but this file fits only"),
        (as_csv(FULL.assign(time=range(300))), (), "cannot be mixed with numbers"),
        (as_csv(FULL.assign(state=FULL.state.str.upper())), (), "'fault' and 'FAULT'"),
        (CLEAN, ("--categorical", "heat"), "'heat' as numbers"),
        (CLEAN, ("--key", "site"), "no key column"),
        (CLEAN, ("--id", "pressure"), "no id column"),
        (CLEAN, ("--time", "pressure"), "time column 'time'"),
        (CLEAN, ("--model", "LVQ1"), "already holds"),
        (CLEAN, ("--labels", "ok,fault"), "other labels"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "",
)
def test_an_export_that_no_longer_fits_is_refused(run, later, options, cause):
    learn(run, export(FULL, date_format="%d/%m/%Y %H:%M"), *LESSON)
    assert cause in refusal(run, "learn", write("later.csv", later), "m.json", *options)


def test_a_feature_can_be_added_and_given_up(run):
    frame = FULL.assign(zone=[10, 20, 30] * 100)
    learn(run, export(FULL[:100]), *LESSON)
    counts = learn(run, export(frame[:200]), "--add", "zone", "--categorical", "zone")
    assert counts == {"learnt": 100, "already_learnt": 100}
    fewer = frame.drop(columns="heat")
    assert learn(run, export(fewer), "--drop", "heat") == {"learnt": 100, "too_old": 200}
    assert learn(run, export(fewer)) == {"already_learnt": 100, "too_old": 200}
    assert_taught(
        pd.concat(
            [FULL[:100], frame[100:200].astype({"zone": str}), fewer[200:].astype({"zone": str})]
        )
    )


def test_json_rows_may_leave_out_keys(run):
    rows = [{"a": 1, "y": "p"}, {"b": 2, "y": "q"}, {"a": 3, "c": 1, "y": "p"}, {"a": 4, "y": "q"}]
    for part in (rows[:2], rows[2:]):
        learn(run, write("a.jsonl", "\n".join(map(json.dumps, part))), "--target", "y", *NBCD)
    assert list(red.load("m.json").features) == ["a", "b", "c"]
    renamed = write("a.jsonl", '{"A2": 1, "b": 2, "y": "p"}\n{"A2": 1, "y": "p"}')
    assert "new 'A2'" in refusal(run, "learn", renamed, "m.json")


def test_a_model_that_does_not_know_its_target(run):
    model, frame = red.NBCD(window=30, time="time"), FULL.assign(shift=["day", "night"] * 150)
    model.learn_many(FULL.drop(columns="state")[:100], FULL.state[:100])
    red.save(model, "m.json")
    assert "--target" in refusal(run, "learn", export(frame), "m.json")
    assert "--target" in refusal(run, "learn", export(FULL.replace("ok", "fine")), "m.json")
    assert learn(run, export(FULL[50:])) == {"learnt": 200, "too_old": 50}
    assert_taught(FULL)


def test_what_is_remembered_outlives_a_save_from_python(run):
    learn(run, "clean.csv", *LESSON)
    red.save(red.load("m.json"), "copy.json.gz")
    assert "learnt" not in learn(run, "clean.csv", model="copy.json.gz")


@pytest.mark.parametrize("name", ["LVQ1(noise=0.01)", "NBCD(drift_detector=KSWIN())"])
def test_a_model_that_draws_random_numbers_continues(run, name):
    for part in (FULL[:150], FULL[150:]):
        assert learn(run, export(part), "--time", "time", "--model", name) == {"learnt": 150}


@pytest.mark.parametrize("options", [(), ("--id", "order"), ("--key", "site")])
def test_the_same_an_overlapping_and_an_older_export(run, options):
    frame = ORDERS if "--id" in options else FULL
    assert learn(run, export(frame[:200]), *LESSON, *options) == {"learnt": 200}
    assert learn(run, export(frame[:200])) == {"already_learnt": 200}
    assert learn(run, export(frame[120:])) == {"learnt": 100, "already_learnt": 80}
    assert learn(run, export(frame[:150])) == {"already_learnt": 150}
    model = red.NBCD(window=30, time="time")
    assert_taught(FULL, red.PerKey(model, "site") if "--key" in options else model)


def test_an_export_from_before_the_first_does_not_set_the_model_back(run):
    learn(run, export(FULL[150:]), *LESSON)
    assert learn(run, export(FULL[:200])) == {"already_learnt": 50, "too_old": 150}
    assert_taught(FULL[150:])
    assert learn(run, export(FULL[:150]), "--as-new") == {"learnt": 150}


def test_a_new_key_has_no_rows_that_are_too_old(run):
    learn(run, export(FULL[150:].assign(site="north")), *LESSON, "--key", "site")
    assert learn(run, export(FULL[:150].assign(site="south"))) == {"learnt": 150}


@pytest.mark.parametrize(
    "columns, options",
    [
        ([], ("--id", "order", "--time", "time")),
        (["order"], ("--time", "time")),
        (["time"], ("--id", "order")),
        (["order", "time"], ()),
    ],
)
def test_an_old_row_that_has_gained_its_label_is_new(run, columns, options):
    frame, late = ORDERS.drop(columns=columns), list(range(0, 200, 3))
    counts = learn(run, export(without_labels(frame[:200], late)), *NBCD, *options)
    assert counts == {"learnt": 133, "no_label": 67}
    assert learn(run, export(frame)) == {"learnt": 167, "already_learnt": 133}
    order = [*(i for i in range(200) if i not in late), *late, *range(200, 300)]
    model = red.NBCD(window=30, time=None if "time" in columns else "time")
    assert_taught(frame.drop(columns="order", errors="ignore").loc[order], model)


def test_equal_rows_are_counted_whatever_the_order_of_their_labels(run):
    def lesson(labels):
        rows = "".join(f"2026-03-01,1,{label.strip()}\n" for label in labels)
        return learn(run, write("a.csv", "time,a,y\n" + rows), *LESSON)

    assert lesson("B  ") == {"learnt": 1, "no_label": 2}
    assert lesson("AB") == {"learnt": 1, "already_learnt": 1}
    assert lesson("BAB") == {"learnt": 1, "already_learnt": 2}
    assert lesson("AAB") == {"already_learnt": 2, "label_changed": 1}
    assert red.load("m.json").predict_proba_one({}) == pytest.approx({"A": 1 / 3, "B": 2 / 3})


def test_an_id_knows_a_row_whose_values_have_changed(run):
    learn(run, export(pd.concat([ORDERS[:100], ORDERS[90:100]])), *LESSON, "--id", "order")
    assert learn(run, export(ORDERS[:100].assign(heat=1.5))) == {"already_learnt": 100}
    assert_taught(FULL[:100])
    shared = export(ORDERS.replace("A7", "A2"))
    assert "rows 3 and 8 have the same id" in refusal(run, "learn", shared, "m.json")


def test_with_no_time_or_id_only_a_beginning_is_known(run):
    frame = FULL.drop(columns="time")
    learn(run, export(frame[:100]), *NBCD)
    assert learn(run, export(frame[:60])) == {"already_learnt": 60}
    assert learn(run, export(frame[:150])) == {"learnt": 50, "already_learnt": 100}
    assert learn(run, export(frame[140:160])) == {"learnt": 20}
    by_chance = pd.concat([frame[:2], frame[200:]])
    assert learn(run, export(by_chance)) == {"learnt": 102}
    assert learn(run, export(by_chance)) == {"already_learnt": 102}


def test_a_short_file_with_no_time_may_grow(run):
    learn(run, write("a.csv", "a,y\n1,p\n2,q\n"), *NBCD)
    assert learn(run, write("a.csv", "a,y\n1,p\n2,q\n1,p\n")) == {"learnt": 1, "already_learnt": 2}
    assert learn(run, write("a.csv", "a,y\n1,q\n2,p\n")) == {"learnt": 2}


def test_rows_older_than_the_span_are_skipped_and_counted(run):
    learn(run, export(without_labels(FULL[:200], [10, 190])), *LESSON, "--remember", 50)
    assert len(red.load("m.json").provenance.ledger.entries) == 50
    assert learn(run, export(FULL)) == {"learnt": 101, "already_learnt": 50, "too_old": 149}
    assert learn(run, export(FULL)) == {"already_learnt": 50, "too_old": 250}


@pytest.mark.parametrize("seed", range(12))
def test_any_forms_order_and_overlaps_give_the_clean_tables_model(run, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(source, "_BLOCK_CELLS", rng.choice([1, 10_000]))
    monkeypatch.setattr(ledger, "BLOCK_ROWS", rng.choice([10, 10_000]))
    frame = sample(seed, rng.randrange(150, 400))
    frame = frame[["time", *rng.sample(list(frame.columns[1:-1]), rng.randint(2, 4)), "state"]]
    done = n_learnt = 0
    while done < len(frame):
        start, done = rng.randint(0, done), min(done + rng.randint(20, 150), len(frame))
        part = frame[start:done].sample(frac=1, random_state=rng.randrange(100))
        name = rng.choice(list(FORMS))
        n_learnt += learn(run, write(name, FORMS[name](part)), *LESSON).get("learnt", 0)
    assert n_learnt == frame.state.count()
    assert_taught(frame)


@pytest.mark.parametrize("seed", range(4))
def test_ties_and_gaps_in_time_are_learnt_once_across_blocks(run, monkeypatch, seed):
    monkeypatch.setattr(source, "_BLOCK_CELLS", 1)
    monkeypatch.setattr(ledger, "BLOCK_ROWS", 10)
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "time": np.where(rng.random(600) < 0.05, np.nan, np.arange(600) // 70),
            "a": rng.integers(3, size=600),
            "state": rng.choice(["p", "q"], 600),
        }
    )
    assert learn(run, export(frame[:333]), *LESSON) == {"learnt": 333}
    shuffled = frame.sample(frac=1, random_state=seed)
    assert learn(run, export(shuffled)) == {"learnt": 267, "already_learnt": 333}


def test_dates_newest_first_give_the_sorted_files_model(run):
    days = [sample(day, 50).assign(time=pd.Timestamp(2026, 3, day)) for day in range(1, 12)]
    learn(run, export(pd.concat(days[::-1])), *LESSON)
    assert_taught(pd.concat(days))


def test_two_runs_at_once_lose_no_row(run):
    learn(run, export(FULL[:100]), *LESSON)
    command = [sys.executable, "-c", "from river_extra_drift.cli import main; main()", "learn"]
    files = [export(FULL[100:][half::2], f"{half}.csv") for half in (0, 1)]
    with locked("m.json"):
        runs = [subprocess.Popen([*command, f, "m.json"], stderr=subprocess.PIPE) for f in files]
        assert all(b"Waiting" in process.stderr.readline() for process in runs)
    assert [(process.communicate(), process.returncode)[1] for process in runs] == [0, 0]
    assert learn(run, export(FULL)) == {"already_learnt": 300}
    assert not list(Path().glob(".*"))


def test_an_interrupted_lesson_leaves_the_saved_model(run, monkeypatch):
    learn(run, export(FULL[:100]), *LESSON)
    before = Path("m.json").read_bytes()

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(saved_model, "plan", interrupt)
    assert run("learn", "clean.csv", "m.json")[0] == 130
    assert Path("m.json").read_bytes() == before


def test_both_messages_about_a_label_in_another_case_give_one_cure(run):
    learn(run, "clean.csv", *LESSON)
    later, labels = export(FULL.replace("ok", "OK")), ("--labels", "ok,OK,fault")
    assert refusal(run, "learn", later, "m.json").endswith(
        "or type: mend the label, or start a new model with all the classes in --labels"
    )
    assert "start a new model with --labels" in refusal(run, "learn", later, "m.json", *labels)
    assert learn(run, later, *LESSON, *labels, model="new.json") == {"learnt": 300}


@pytest.mark.parametrize("name", [name for name in FORMS if "arff" not in name] + ["blank.csv"])
def test_a_quiet_night(run, name):
    forms = FORMS | {"blank.csv": lambda frame: as_csv(frame) + ",,,,,\n" * (not len(frame))}
    learn(run, write(name, forms[name](FULL)), *LESSON, "--key", "site")
    before, n_blank = Path("m.json").read_bytes(), int(name == "blank.csv")
    assert sum(learn(run, write(name, forms[name](FULL[:0]))).values()) == n_blank
    assert Path("m.json").read_bytes() == before
    status, out, _ = run("predict", name, "m.json")
    header, *lines = out.splitlines()
    assert (status, header, len(lines)) == (0, "row,time,site,prediction,p(fault),p(ok)", n_blank)
    refusal(run, "learn", name, "new.json", *LESSON)
    assert "lacks 'heat'" in refusal(run, "learn", export(FULL[:0].drop(columns="heat")), "m.json")


def test_a_quiet_night_does_not_settle_the_target(run):
    model = red.NBCD(window=30, time="time")
    model.learn_many(FULL.drop(columns="state"), FULL.state)
    red.save(model, "m.json")
    assert learn(run, export(FULL[:0])) == {}
    assert red.load("m.json").provenance is None
