"""`learn` knows a row that is spelled anew, and takes no other row for a learnt one."""

import numpy as np
import pandas as pd
import pytest

import river_extra_drift as red
from river_extra_drift.provenance import ledger

from .samples import NBCD, as_csv, assert_taught, learn, predictions, refusal, sample, write

LESSON = ("--time", "time", *NBCD)
BY_ID = ("--id", "id", "--target", "state", *NBCD)


def labelled(seed=0, n=300):
    frame = sample(seed, n)
    return frame.assign(state=frame.state.fillna("ok"))


FULL = labelled()
FINE = FULL.assign(
    time=FULL.time + pd.to_timedelta(np.random.default_rng(0).integers(10**6, size=300), "us")
)
OVERLAP = {"learnt": 100, "already_learnt": 100}


def export(frame):
    return write("export.csv", as_csv(frame))


@pytest.mark.parametrize("cut, unit", [("floor", "ms"), ("round", "ms"), ("floor", "s")])
@pytest.mark.parametrize("is_first_cut", [False, True])
def test_dates_that_are_cut_short(run, cut, unit, is_first_cut):
    coarse = FINE.assign(time=getattr(FINE.time.dt, cut)(unit))
    first, second = (coarse, FINE) if is_first_cut else (FINE, coarse)
    learn(run, export(first[:200]), *LESSON)
    assert learn(run, export(second[100:])) == OVERLAP
    for frame in (first, second):
        assert learn(run, export(frame)) == {"already_learnt": 300}
    assert_taught(pd.concat([first[:200], second[200:]]))


@pytest.mark.parametrize("step", ["100us", "100ms", "500ms"])
@pytest.mark.parametrize("end", [40, 41])
def test_equal_rows_of_a_quick_stream_are_all_learnt(run, step, end):
    frame = pd.DataFrame({"time": pd.date_range("2026-03-01", periods=80, freq=step)})
    frame = frame.assign(a=1, state="ok")
    assert learn(run, export(frame[:end]), *LESSON) == {"learnt": end}
    assert learn(run, export(frame[end:])) == {"learnt": 80 - end}


@pytest.mark.parametrize("key", [(), ("--key", "site")])
def test_some_values_with_fewer_digits(run, key):
    precise = FINE.assign(heat=FINE.heat + (FINE.index % 4 == 0) * 0.00123)
    learn(run, export(precise[:200]), *LESSON, *key)
    assert learn(run, export(FINE[100:].assign(time=FINE.time.dt.floor("ms")))) == OVERLAP


def test_a_mark_of_gaps_that_is_named_later(run):
    frame = FULL.fillna({"heat": -999})
    learn(run, export(frame[:200]), *LESSON)
    assert learn(run, export(frame[100:]), "--na", "-999") == OVERLAP
    assert_taught(pd.concat([frame[:200], FULL[200:]]))


@pytest.mark.parametrize("times", [FULL.time, FULL.time.dt.floor("12h")], ids=["distinct", "tied"])
def test_learnt_rows_whose_values_all_differ_are_refused(run, times):
    frame = FULL.assign(time=times)
    learn(run, export(frame.assign(pressure=frame.pressure + 0.0123)[:250]), *LESSON)
    said = refusal(run, "learn", export(frame[:250]), "m.json")
    assert "250 rows seem to be learnt ones with other values" in said and "--as-new" in said
    assert learn(run, "export.csv", "--as-new") == {"learnt": 250}


@pytest.mark.parametrize("unit", ["min", "12h", "7D"])
@pytest.mark.parametrize("share_of_faults", [0, 0.02, 0.5])
def test_other_sites_at_the_same_times_are_learnt(run, unit, share_of_faults):
    for seed in range(3):
        is_fault = np.random.default_rng(seed).random(300) < share_of_faults
        frame = labelled(seed).assign(
            time=FULL.time.dt.floor(unit), state=np.where(is_fault, "fault", "ok")
        )
        frame["pressure"] += seed / 100
        assert learn(run, export(frame), *LESSON) == {"learnt": 300}


def test_late_labels_are_not_taken_for_another_sites_rows(run):
    learn(run, export(FULL.assign(state=FULL.state.mask(FULL.index % 5 == 0))), *LESSON)
    learn(run, export(labelled(1)[:200]))
    assert learn(run, export(FULL)) == {"learnt": 60, "already_learnt": 240}


def test_late_labels_are_not_taken_for_rows_that_left_the_export(run):
    frame = FULL.assign(time=FULL.time.dt.floor("D"))
    learn(run, export(frame.drop(range(3, 14))), *LESSON)
    assert learn(run, export(frame[3:])) == {"learnt": 11, "already_learnt": 286}


@pytest.mark.parametrize("time", [("--time", "time"), ("--drop", "time")])
def test_ids_that_lose_their_zeros(run, time):
    learn(run, export(FULL.assign(id=FULL.index.map("{:05}".format))[:200]), *time, *BY_ID)
    assert learn(run, export(FULL.assign(id=FULL.index)[100:])) == OVERLAP


@pytest.mark.parametrize("block_rows", [10, 1000])
def test_ids_that_differ_only_in_zeros_are_different_rows(run, monkeypatch, block_rows):
    monkeypatch.setattr("river_extra_drift.cli.reading.source._BLOCK_CELLS", 1)
    monkeypatch.setattr(ledger, "BLOCK_ROWS", block_rows)
    frame = FULL.assign(id=["0" * (2 - i // 100) + str(i % 100) for i in range(300)])
    assert learn(run, export(frame[:100]), "--time", "time", *BY_ID) == {"learnt": 100}
    assert learn(run, export(frame)) == {"learnt": 200, "already_learnt": 100}
    assert learn(run, export(frame[200:])) == {"already_learnt": 100}
    assert_taught(FULL)


@pytest.mark.parametrize("time", [("--time", "time"), ("--drop", "time")])
def test_ids_that_start_again_are_refused(run, time):
    first, *others = (FULL[i : i + 100].assign(id=range(100)) for i in (0, 100, 200))
    learn(run, export(first), *time, *BY_ID)
    for part in others:
        assert "ids seem to start again" in refusal(run, "learn", export(part), "m.json")
        assert learn(run, "export.csv", "--as-new") == {"learnt": 100}
        assert learn(run, "export.csv") == {"already_learnt": 100}


def test_corrections_are_no_new_start_of_the_ids(run):
    frame = FULL.assign(id=FULL.index)
    learn(run, export(frame), "--time", "time", *BY_ID)
    flipped = frame.state.map({"ok": "fault", "fault": "ok"})
    assert learn(run, export(frame.assign(state=flipped))) == {"label_changed": 300}
    moved = frame.assign(
        time=frame.time + pd.Timedelta("1h"), state=frame.state.mask(frame.id < 30, flipped)
    )
    assert learn(run, export(moved)) == {"already_learnt": 270, "label_changed": 30}


def teach_in_python(model, frame):
    model.learn_many(frame.drop(columns="state"), frame.state)
    red.save(model, "m.json")


@pytest.mark.parametrize("is_north_first", [False, True])
def test_each_key_of_a_fleet_from_python_has_its_own_last_time(run, is_north_first):
    north, south = FULL.assign(site="n"), labelled(1).assign(site="s")
    fleet = red.PerKey(red.NBCD(window=30, time="time"), "site")
    teach_in_python(fleet.clone(), pd.concat([north[:200], south[:50]]))
    if is_north_first:
        assert learn(run, export(north[190:])) == {"learnt": 100, "too_old": 10}
    assert learn(run, export(south[:200])) == {"learnt": 150, "too_old": 50}
    counts = learn(run, export(pd.concat([north, south])))
    assert (counts["too_old"], counts["learnt"]) == (250, 100 if is_north_first else 200)
    assert_taught(pd.concat([north, south]), fleet)


@pytest.mark.parametrize("key", [(), ("--key", "site")])
def test_rows_taught_in_python_between_two_runs(run, key):
    learn(run, export(FULL[:100].drop(7)), *LESSON, *key)
    teach_in_python(red.load("m.json"), FULL[100:200])
    assert learn(run, export(FULL)) == {"learnt": 101, "already_learnt": 99, "too_old": 100}
    assert learn(run, export(FULL)) == {"already_learnt": 200, "too_old": 100}


@pytest.mark.parametrize(
    "first, second",
    [((True, False), (1, 0)), ((True, False), (1.0, 0.0)), (("Yes", "No"), ("YES", "no"))],
)
def test_a_category_that_is_spelled_anew(run, first, second):
    old, new = (FULL.assign(open=np.where(FULL.open, *pair)) for pair in (first, second))
    learn(run, export(old[:200]), *LESSON)
    assert learn(run, export(new[100:])) == OVERLAP
    assert_taught(old)
    expected = red.load("m.json").predict_many(old.drop(columns="state")).tolist()
    assert [row["prediction"] for row in predictions(run, export(new))] == expected


def test_a_category_that_is_like_two_known_ones_is_a_third(run):
    frame = FULL.assign(site=["ab", "AB"] * 100 + ["Ab"] * 100)
    for part in (frame[:200], frame[200:]):
        learn(run, export(part), *LESSON)
    assert_taught(frame)


def test_the_index_that_pandas_read_back_is_no_feature(run):
    def numbered(frame):
        return export(frame.reset_index(drop=True).reset_index(names="Unnamed: 0"))

    learn(run, numbered(FULL[:200]), *LESSON)
    assert learn(run, numbered(FULL[100:])) == OVERLAP
    assert_taught(FULL)
    frame = FULL.reset_index(names="Unnamed: 0")
    teach_in_python(red.NBCD(window=30, time="time"), frame[:200])
    learn(run, export(frame[200:]))
    assert_taught(frame)
