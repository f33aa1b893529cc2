"""Files as users save them give the clean file's result, or one line that says why not."""

import csv
import gzip
import json
import os
import random
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import river_extra_drift as red
from river_extra_drift.cli.reading import formats

from .samples import (
    CLEAN,
    DATA,
    FORMS,
    NBCD,
    USUAL,
    as_arff,
    as_csv,
    as_r_table,
    as_workbook,
    assert_taught,
    grouped,
    learn,
    predictions,
    refusal,
    scores,
    with_line,
    write,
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
    "short years.csv": as_csv(date_format="%d/%m/%y %H:%M"),
    "newest first.csv": as_csv(DATA[::-1]),
    "separator after the rows.csv": CLEAN.replace("\n", ",\n").replace("state,", "state", 1),
    "separator after the names.csv": CLEAN.replace("state", "state,", 1),
    "unnamed index.csv": DATA.to_csv(index_label=False),
    "padded labels.csv": CLEAN.replace(",ok", ", ok\u00a0", 9),
    "big-endian.csv": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "spaces.txt": as_r_table(DATA.astype({"time": str}), sep=" "),
    "moa.arff": as_arff().replace("'\n", "',\n") + ",",
    "title.xlsx": as_workbook(title=True),
    "id index.parquet": DATA.set_index(pd.Index(np.arange(300) ** 2, name="id")).to_parquet(),
    "counting index.parquet": DATA.rename_axis("id").to_parquet(),
    "categories.parquet": DATA.astype({"site": "category", "state": "category"}).to_parquet(),
} | {name: form(DATA) for name, form in FORMS.items()}


@pytest.mark.parametrize("name", SAME)
def test_a_file_as_users_save_it_gives_the_clean_result(run, name):
    assert scores(run, write(name, SAME[name]), *USUAL) == scores(run, "clean.csv", *USUAL)


def test_decimal_commas_in_every_feature(run):
    numbers = DATA[["heat", "pressure", "state"]].dropna()
    files = [
        write(f"{i}.csv", as_csv(numbers, **o))
        for i, o in enumerate([{}, {"sep": ";", "decimal": ","}])
    ]
    assert scores(run, files[0], *NBCD) == scores(run, files[1], *NBCD)


EARLY = as_csv(DATA[:100], date_format="%d/%m/%Y %H:%M")
UNCLEAR = as_csv(
    DATA.assign(heat=1, pressure=(DATA.pressure.clip(1000) / 1000).map("{:.3f}".format)), sep=";"
)
ARFF = "@relation r\n@attribute a numeric\n@attribute y {ok,bad}\n@data\n1,ok\n"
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
    (as_csv(DATA.assign(site=[f"id{i}" for i in range(300)])), USUAL, "--drop 'site'"),
    (as_csv(DATA.assign(state=None)), USUAL, "no labels"),
    (as_csv(header=False), NBCD, "no header"),
    ("a,,y\n1,2,ok\n3,4,fault\n5,6,ok\n", NBCD, "names each of its columns"),
    (CLEAN.replace("pressure", "HEAT"), USUAL, "two columns named"),
    (CLEAN.encode("cp1252"), (*USUAL, "--encoding", "utf-8"), "another --encoding"),
    (CLEAN.encode("utf-16-le"), USUAL, "--encoding"),
    (CLEAN, (*USUAL, "--encoding", "klingon"), "no encoding 'klingon'"),
    ('a,b,y\n1,2,ok\n3,4,"big leak\n5,6,ok\n7,8,ok\n', NBCD, "row 2 has a stray or unclosed"),
    ('a,b,y\n1,2,ok\n3,4,"big leak\n5,6,"ok"\n7,8,ok\n', NBCD, "row 2 has a stray"),
    ('a,b,y\n1,2,ok\n3,4,"big leak\n5,6,pipe 5"\n7,8,ok\n', NBCD, "is a quote astray"),
    ("a,b,y\n1,2,a,,7\n3,4,b\n", NBCD, "row 1 has 5 fields"),
    ("a,b,y\n3,4,b\n5,6,a\n1,2,5,\n", NBCD, "row 3 has 4 fields"),
    ("a,b,y\n20,5,2,ok\n21,5,3,fault\n", NBCD, "row 1 has 4 fields"),
    ("3,7,ok\n4,8,fault\n5,9,fault\n", NBCD, "seems to have no header"),
    ("red,big,ok\nblue,big,fault\nred,small,ok\n", NBCD, "no header, as line 1"),
    ("time,a,y\n26-03-13,1,ok\n26-03-14,2,fault\n", USUAL, "day first or year first"),
    ("time,a,y\n2026-06-01 10:00 BST,1,ok\n", USUAL, "may mean several places"),
    ("a,y\n1,NA\n2,EU\n3,US\n", NBCD, "may be a class or a missing value"),
    ("a,y\n1,NA\n2,Europe\n", NBCD, "--not-na 'NA' or --na 'NA'"),
    ("a,y\n1,0\n2,1\n3,None\n", NBCD, "--na 'None'"),
    ("a,y\nNA,ok\nEU,fault\n", NBCD, "may be a category or a missing value"),
    ("a,y\nNat,ok\nTom,fault\n", NBCD, "--not-na 'Nat'"),
    (CLEAN.replace("fault", "Fault", 1), USUAL, "'Fault' and 'fault'"),
    (CLEAN.replace(",ok", ",ok.", 1), USUAL, "'ok.' and 'ok'"),
    (CLEAN, (*USUAL, "--labels", "ok,broken"), "'fault' is not among the allowed"),
    (as_csv(DATA[:250]) + as_csv(DATA[250:]), USUAL, "row 251 repeats the header"),
    ('\ufeff"a","y"\nred,ok\nblue,bad\n' * 2, NBCD, "row 3 repeats the header"),
    (as_csv(DATA.assign(site=[f"id{i}" for i in range(300)])), USUAL, "--categorical 'site'"),
    (DATA.to_json(date_format="iso"), ("--format", "json"), 'orient="records"'),
    (ARFF + "2,50%\n", ("--format", "arff"), "row 2: Data value 50% not found in nominal"),
    (ARFF + "% a note\n2,ok\nx,ok\n", ("--format", "arff"), "row 3: Invalid numerical value"),
    (ARFF + "2,3,ok\n", ("--format", "arff"), "row 2: Bad @DATA instance format: 2,3,ok"),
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
def test_a_mistake_gets_one_line_that_names_it(run, content, arguments, cause):
    assert cause in refusal(run, "evaluate", write("data.csv", content), *arguments)


def test_options_settle_what_is_ambiguous(run):
    expected = scores(run, write("iso.csv", as_csv(DATA[:100])), *USUAL)
    assert scores(run, write("a.csv", EARLY), *USUAL, "--date-format", "%d/%m/%Y") == expected
    assert (
        scores(run, write("b.csv", as_csv(DATA[:100], na_rep="ERR")), *USUAL, "--na", "err")
        == expected
    )
    unclear = write("c.csv", UNCLEAR)
    assert scores(run, unclear, *USUAL, "--decimal", ".") == scores(
        run, unclear, *USUAL, "--decimal", ","
    )


LESSON = ("--time", "time", *NBCD)


def description(run, file, *options, **streams):
    status, out, err = run("evaluate", file, *options, "--json", **streams)
    assert status == 0, err
    return json.loads(out)["input"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("word", ["€5", "Größe", "São", "ÉTÉ", "’", "½ °C"])
@pytest.mark.parametrize("n_plain", [0, 100])
def test_the_encoding_is_found_and_said(run, monkeypatch, encoding, word, n_plain):
    monkeypatch.setattr(formats, "_ENCODING_SAMPLE", 8)  # so that it ends within characters
    text = "a,y\n" + "1,ok\n" * n_plain + f"2,{word}\n3,{word}\n"
    status, _, err = run("learn", write("a.csv", text.encode(encoding)), "m.json", *NBCD)
    assert status == 0 and f"encoding:   {encoding}" in err
    assert word in red.load("m.json").classes


def test_standard_input_and_pipes(run):
    expected = description(run, "clean.csv", *USUAL)
    assert description(run, "-", *USUAL, stdin=CLEAN.encode()) == expected
    zipped = gzip.compress(FORMS["rows.jsonl"](DATA).encode())
    assert description(run, "-", *USUAL, "--format", "jsonl.gz", stdin=zipped) == expected
    os.mkfifo("pipe")
    writer = threading.Thread(target=write, args=("pipe", CLEAN))
    writer.start()
    assert description(run, "pipe", *USUAL) == expected
    writer.join()


def test_a_workbook_with_two_sheets_asks_once(run):
    write("a.xlsx", as_workbook(other_sheet="April"))
    assert "'Sheet', 'April', with --sheet" in refusal(run, "learn", "a.xlsx", "m.json", *LESSON)
    learn(run, "a.xlsx", *LESSON, "--sheet", "Sheet")
    assert len(predictions(run, "a.xlsx")) == len(DATA)


@pytest.mark.parametrize("is_sparse", [False, True])
def test_in_arff_a_zero_is_no_gap(run, is_sparse):
    frame = DATA.assign(heat=DATA.heat.where(DATA.heat.isna() | (DATA.heat > 21), 0.0))
    learn(run, write("a.arff", as_arff(frame, is_sparse)), *LESSON)
    assert_taught(frame)


def test_losses_in_brackets_and_a_number_that_marks_gaps(run):
    frame = DATA.assign(heat=(DATA.heat - 21).round(2))
    spelled = frame.heat.map(lambda heat: f"({-heat})" if heat < 0 else heat).fillna(-999.0)
    learn(run, write("a.csv", as_csv(frame.assign(heat=spelled))), *LESSON, "--na", "-999")
    assert_taught(frame)


@pytest.mark.parametrize("name", ["time", None])
def test_a_parquet_index_of_dates_is_the_time(run, name):
    learn(run, write("a.parquet", DATA.set_index("time").rename_axis(name).to_parquet()), *NBCD)
    name = name or "index"
    assert_taught(DATA.rename(columns={"time": name}), red.NBCD(window=30, time=name))


def test_parquet_keeps_its_types(run):
    frame = DATA.assign(
        site=DATA.site.map({"north": "NA", "south": "01", "São Paulo": "1"}),
        state=DATA.state.map({"ok": "NA", "fault": "0"}),
    )
    learn(run, write("a.parquet", frame[:200].to_parquet()), *LESSON)
    learn(run, write("b.csv", as_csv(frame[200:])))  # whose text is then read as the model has it
    assert_taught(frame)


@pytest.mark.parametrize("name", ["rows.jsonl", "book.xlsx"])
def test_text_with_a_leading_zero_is_no_number(run, name):
    frame = DATA.assign(site=DATA.site.map({"north": "01", "south": "1", "São Paulo": "12"}))
    learn(run, write(name, FORMS[name](frame)), *LESSON)
    assert_taught(frame)


@pytest.mark.parametrize("option, meaning", [("--not-na", "NA"), ("--na", None)])
def test_an_option_says_whether_na_is_a_class(run, option, meaning):
    def frame(north):
        return DATA.assign(
            site=DATA.site.map({"north": north, "south": "EU", "São Paulo": "SA"}),
            state=DATA.state.map({"ok": north, "fault": "EU"}),
        )

    learn(run, write("a.csv", as_csv(frame("NA")[:200])), *LESSON, option, "NA")
    learn(run, write("b.csv", as_csv(frame("NA")[200:])))
    assert_taught(frame(meaning))


@pytest.mark.parametrize("options", [("--labels", "a,A"), ("--model", "LVQ1(labels=[a, A])")])
def test_labels_allows_two_that_look_alike(run, options):
    learn(run, write("a.csv", "x,y\n1,a\n2,A\n"), *options)
    assert red.load("m.json").classes == ["A", "a"]
    assert "'b' is not among" in refusal(run, "learn", write("b.csv", "x,y\n3,b\n"), "m.json")


@pytest.mark.parametrize(
    "first, second, options, expected",
    [
        ("26-03-13", "26-03-14", ("--date-format", "%y-%m-%d"), "2026-03-14 00:00:00"),
        (
            "2026-06-01 09:00 UTC",
            "2026-06-01 11:00:00 Europe/London",
            (),
            "2026-06-01 10:00:00+00:00",
        ),
        ("2026-06-01T11:00+01:00", "2026-06-01T09:30Z", (), "2026-06-01 10:00:00+00:00"),
        ("20260531", "20260601", ("--date-format", "%Y%m%d"), "2026-06-01 00:00:00"),
    ],
)
def test_times_are_read_rightly(run, first, second, options, expected):
    learn(run, write("a.csv", f"time,a,y\n{first},1,ok\n{second},2,fault\n"), *LESSON, *options)
    assert str(red.load("m.json").last_time) == expected


@pytest.mark.parametrize("names", ["0,1,y", "2019,2020,y", "age,2020,y"])
def test_numbers_may_name_columns(run, names):
    found = description(run, write("a.csv", f"{names}\n3,7,ok\n4,9,fault\n5,8,ok\n"), *NBCD)
    assert (found["rows"], found["numbers"]) == (3, names.split(",")[:2])


def test_a_flipped_bit_in_a_gzipped_file_is_an_error(run):
    whole, rng = gzip.compress(CLEAN.encode()), random.Random(0)
    for _ in range(20):
        damaged = bytearray(whole)
        damaged[rng.randrange(10, len(whole) - 9)] ^= 1 << rng.randrange(8)
        assert "cannot be read" in refusal(
            run, "evaluate", write("a.csv.gz", bytes(damaged)), *USUAL
        )


SHRAPNEL = [
    *(bytes([byte]) for byte in b"\"',;\t\n\r\0\xff.-(){}[]?%@:e9 "),
    b"",
    b"NA",
    b"1e999",
    b"\xef\xbb\xbf",
]


@pytest.mark.parametrize("name", FORMS)
def test_any_damage_ends_in_a_result_or_one_line(run, name):
    whole, rng = FORMS[name](DATA[:12]), random.Random(name)
    whole = whole if isinstance(whole, bytes) else whole.encode()
    learn(run, write(name, whole), *LESSON)
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", 25))):
        damaged = bytearray(whole)
        for _ in range(rng.choice([1, 1, 2, 8])):
            place = rng.randrange(len(damaged) + 1)
            damaged[place : place + rng.choice([0, 1, 1, 5, 40])] = rng.choice(SHRAPNEL)
        write(name, bytes(damaged[: rng.choice([None, None, None, rng.randrange(200)])]))
        for arguments in (("learn", name, "new.json", *LESSON), ("predict", name, "m.json")):
            status, out, err = run(*arguments)
            assert (status == 0 and out) or (not out and err.count("Error: ") == 1), damaged
            assert not status or err.splitlines()[-1].lstrip().startswith("Error: ")
        Path("new.json").unlink(missing_ok=True)
