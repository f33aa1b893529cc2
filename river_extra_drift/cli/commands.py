"""The three commands and their options."""

import json
import re
import sys
from pathlib import Path
from typing import Any

import click

from .._core.extras import require
from .._core.files import check_writable, locked
from . import contest, options, output, saved_model
from .models import COMPARED, Builder
from .reading import Options, Saved, Table

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_BUILT_IN_ROWS, _BUILT_IN_DELAY = 20_000, "400"


@click.group()
@click.version_option(package_name="river-extra-drift")
def commands() -> None:
    """Classify drifting streams from CSV, Excel, ARFF, JSON Lines and Parquet files.

    A FILE may be gzipped, or - for standard input.
    """


def _read_delay(text: str, table: Table | None) -> tuple[float, bool]:
    """The delay in rows or microseconds, and whether it is the latter."""
    if re.fullmatch(r"[0-9]{1,15}", text):
        return int(text), False
    part = r"([0-9]{1,15}(?:\.[0-9]+)?) ?(ms|min|[smhdw])"
    if not re.fullmatch(f"(?:{part} ?)+", text):
        raise ValueError(f"--delay must be a number of rows or a duration such as 3h, not {text!r}")
    if table is None or table.layout.dates is None:
        raise ValueError(
            f"--delay {text} needs --time to name a column of dates; otherwise give rows"
        )
    return 1e6 * sum(float(count) * _SECONDS[unit] for count, unit in re.findall(part, text)), True


def _built_in_stream() -> tuple[contest.Stream, dict[str, Any], float]:
    from ..synth import RotatingGaussians

    source = RotatingGaussians(seed=0)
    X, y, _ = source.to_arrays(_BUILT_IN_ROWS)
    columns = dict(zip(source.features, X.T, strict=True)) | {"label": y.astype(object)}
    chunks = ({n: c[i : i + 1000] for n, c in columns.items()} for i in range(0, len(y), 1000))
    description = {
        "stream": "two Gaussian classes that rotate",
        "rows": len(y),
        "numbers": source.features,
    }
    return contest.Stream(chunks, len(y), "label"), description, source.bayes_error()


@commands.command()
@click.argument("file", type=options.TABLE, required=False)
@options.teaching
@options.reading
@click.option("--delay", metavar="ROWS|DURATION", help="How late labels come, as 400 or 3h.")
@click.option("--model", "models", metavar="NAME", multiple=True, help="As 'NBCD(window=300)'.")
@click.option("--plot", type=options.NEW, help="Draw the accuracy to this .png, .svg or .pdf.")
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
def evaluate(
    file: Path | None,
    delay: str | None,
    models: tuple[str, ...],
    plot: Path | None,
    as_json: bool,
    **layout: Any,
) -> None:
    """Predict each row of FILE, learn it when its label is due, and compare the models.

    With no FILE it runs on a built-in stream whose labels come 400 rows late.
    """
    if plot is not None:
        require("matplotlib")
        check_writable(plot)
        if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise ValueError(f"--plot must end in .png, .svg or .pdf, not {plot.name!r}")
    if file is None:
        if any(layout.values()):
            raise ValueError("the options that describe columns need a FILE")
        table, builder = None, Builder(None, None, (), (), None)
        stream, description, bayes_error = _built_in_stream()
    else:
        table = Table(file, Options(**layout), Saved())
        builder = Builder.for_table(table, layout["labels"])
        description, bayes_error = table.describe(), None
        chunks = (chunk.columns for chunk in table.chunks())
        stream = contest.Stream(chunks, table.n_filled, table.roles.target, table.roles.time)
    delay = delay or ("0" if file else _BUILT_IN_DELAY)
    length, by_time = _read_delay(delay, table)
    entrants = [contest.Entrant(name, builder.build(name), stream) for name in models or COMPARED]
    if table is not None:
        saved_model.check_room(
            [entrant.card.model for entrant in entrants], table, layout["labels"]
        )
    description["delay"] = delay if by_time else f"{length:,} rows"
    output.say_how_it_was_read(description)

    with output.progress(stream.n_rows) as bar:
        for n_rows in contest.run(stream, entrants, length, by_time):
            bar.update(n_rows)
    results = [{"model": entrant.name} | entrant.card.result() for entrant in entrants]
    print(
        json.dumps({"input": description, "results": results}, indent=2)
        if as_json
        else output.format_results(results)
    )
    if plot is not None:
        output.write_plot(plot, entrants, bayes_error)


@commands.command()
@click.argument("file", type=options.TABLE)
@click.argument("path", metavar="MODEL", type=options.NEW)
@options.teaching
@options.reading
@click.option("--model", "name", metavar="NAME", help="The kind of a new model, as 'NBCD()'.")
@click.option("--add", metavar="COLUMN", multiple=True, help="A feature that MODEL has not had.")
@click.option("--remember", metavar="ROWS", type=click.IntRange(1), help="Rows to know again.")
@click.option("--as-new", is_flag=True, help="Learn also the rows that seem learnt or too old.")
@click.option("--json", "as_json", is_flag=True, help="Print the count of rows as JSON.")
def learn(
    file: Path,
    path: Path,
    name: str | None,
    remember: int | None,
    as_new: bool,
    as_json: bool,
    **layout: Any,
) -> None:
    """Teach the new labelled rows of FILE to the saved MODEL, which is started if it is not there.

    MODEL remembers how its files are read and which rows it has learnt, so exports may overlap. It
    is replaced only once every row has been learnt.
    """
    with locked(path, lambda: output.say(f"Waiting for another program that writes {path}.")):
        model, description, counts = saved_model.learn(
            file, path, name, Options(**layout), remember, as_new
        )
    if as_json:
        print(json.dumps({"input": description, "rows": counts}, indent=2))
    else:
        where = click.format_filename(path)
        print(f"Learnt {counts['learnt']:,} rows. {model} is saved in {where}.")
        print(output.format_tally(counts))


@commands.command()
@click.argument("file", type=options.TABLE)
@click.argument("path", metavar="MODEL", type=options.EXISTING)
@options.reading
def predict(file: Path, path: Path, **layout: Any) -> None:
    """Write the saved MODEL's prediction for each row of FILE to standard output, as CSV."""
    model = saved_model.open_model(path)
    if not model.all_classes:
        raise ValueError(f"{path} has not learnt any row")
    table = Table(file, Options(**layout), Saved.of(model), has_target=False)
    saved_model.predict(model, table, sys.stdout)
