"""A table, the forms in which users save it, and helpers that run the command on it."""

import csv
import gzip
import io
import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd

import river_extra_drift as red

NBCD = ("--model", "NBCD(window=30)")
USUAL = ("--time", "time", "--delay", "3h", *NBCD)


def sample(seed=0, n=300):
    rng = np.random.default_rng(seed)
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


def scores(run, *arguments):
    status, out, err = run("evaluate", *arguments, "--json")
    assert status == 0, err
    return [
        (r["accuracy"], r["balanced_accuracy"], r["rows_scored"])
        for r in json.loads(out)["results"]
    ]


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


def write(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def as_workbook(frame=DATA, title=False, other_sheet=None):
    book = openpyxl.Workbook()
    if title:
        book.active.append(["Export"])
        book.active.append([])
    book.active.append(list(frame.columns))
    for row in frame.astype(object).where(frame.notna(), None).itertuples(index=False):
        book.active.append(row)
    if other_sheet:
        book.copy_worksheet(book.active).title = other_sheet
    book.create_sheet("Read me", 0).append(["a note"])
    book.create_sheet("empty")
    book.save(content := io.BytesIO())
    return content.getvalue()


def as_arff(frame=DATA, is_sparse=False):
    lines, zeros = ["% An export", "@RELATION readings"], []
    for name, column in frame.items():
        values = sorted(column.dropna().unique())
        kind, zero = "{" + ",".join(f"'{value}'" for value in values) + "}", values[0]
        if column.dtype.kind in "fiM":
            kind, zero = 'date "yyyy-MM-dd HH:mm:ss"' if column.dtype.kind == "M" else "numeric", 0
        lines.append(f"@ATTRIBUTE\t{name} {kind}")
        zeros.append(zero)
    lines.append("@DATA")
    for row in frame.itertuples(index=False):
        cells = ["?" if pd.isna(value) else f"'{value}'" for value in row]
        kept = [f"{j} {cell}" for j, cell in enumerate(cells) if row[j] != zeros[j]]
        lines.append("{" + ",".join(kept) + "}" if is_sparse else ",".join(cells))
    return "\n".join(lines)


def as_r_table(frame=DATA, sep=","):
    """As R's write.table has it: quoted text, a bare NA, and no name for the row names."""

    def cell(value):
        if isinstance(value, bool):
            return str(value).upper()
        return "NA" if pd.isna(value) else f'"{value}"' if isinstance(value, str) else str(value)

    rows = [list(frame.columns), *([str(i + 1), *row] for i, *row in frame.itertuples())]
    return "".join(sep.join(map(cell, row)) + "\n" for row in rows)


# By a file's name, what gives its content from any frame like DATA.
FORMS = {
    "plain.csv": as_csv,
    "excel.csv": lambda frame: as_csv(frame, lineterminator="\r\n").encode("cp1252"),
    "unicode.txt": lambda frame: as_csv(frame, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "german.csv": lambda frame: as_csv(frame, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M"),
    "quoted.csv.gz": lambda frame: gzip.compress(as_csv(frame, quoting=csv.QUOTE_ALL).encode()),
    "r.csv": as_r_table,
    "book.xlsx": as_workbook,
    "dense.arff": as_arff,
    "sparse.arff": lambda frame: as_arff(frame, is_sparse=True),
    "rows.jsonl": lambda frame: frame.to_json(orient="records", lines=True, date_format="iso"),
    "array.json": lambda frame: frame.to_json(orient="records", date_format="iso"),
    "frame.parquet": lambda frame: frame.to_parquet(),
    "indexed.parquet": lambda frame: frame.set_index("time").to_parquet(),
}


def learn(run, file, *options, model="m.json"):
    """The tally of a lesson that must succeed, less the reasons that no row had."""
    status, out, err = run("learn", file, model, *options, "--json")
    assert status == 0, err
    counts = json.loads(out)["rows"]
    assert counts.pop("read") == sum(counts.values())
    return {reason: count for reason, count in counts.items() if count}


def refusal(run, *arguments):
    """The one line of a command that must fail, with no result and no change to m.json."""
    before = Path("m.json").exists() and Path("m.json").read_bytes()
    status, out, err = run(*arguments)
    assert status and not out and len(err.strip().splitlines()) == 1, err
    assert before == (Path("m.json").exists() and Path("m.json").read_bytes())
    return err


def predictions(run, file, *options, model="m.json"):
    status, out, err = run("predict", file, model, *options)
    assert status == 0, err
    return list(csv.DictReader(io.StringIO(out)))


def learnt_state(path="m.json"):
    """All that a saved model holds, but for how it was taught."""
    saved = json.loads(Path(path).read_text())["model"]
    saved.pop("provenance", None)
    return saved


def assert_taught(frame, model=None, path="m.json"):
    """The saved model is, bit for bit, the library's after learning this frame."""
    model = model or red.NBCD(window=30, time="time")
    model.learn_many(frame.drop(columns="state"), frame["state"])
    red.save(model, "expected.json")
    assert learnt_state(path) == learnt_state("expected.json")
