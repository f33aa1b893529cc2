"""The three commands and their options."""

import dataclasses
import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import numpy as np

from .._core.clock import ROWS
from .._core.extras import require
from .._core.files import check_writable
from .._core.replay import plan
from .._core.values import in_sorted_order
from .._scoring import innermost
from ..persistence import dumps, load, save
from ..persistence.models import have_same_arguments
from ..wrappers import Frozen, PerKey
from . import contest, output
from .models import COMPARED, Builder
from .reading import Layout, Table

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}
_EXISTING = click.Path(exists=True, dir_okay=False, path_type=Path)
_NEW = click.Path(dir_okay=False, path_type=Path)
_BUILT_IN_ROWS, _BUILT_IN_DELAY = 20_000, "400"


def _options(*options: Callable[..., Any]) -> Callable[..., Any]:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


_roles = _options(
    click.option("--target", metavar="COLUMN", help="The labels. By default, the last column."),
    click.option("--key", metavar="COLUMN", help="Keep one model for each value of this column."),
    click.option("--categorical", metavar="COLUMN", multiple=True, help="Read as categories."),
    click.option("--drop", metavar="COLUMN", multiple=True, help="Leave this column out."),
)
_spellings = _options(
    click.option("--time", metavar="COLUMN", help="Each row's time: dates or numbers."),
    click.option("--na", metavar="TEXT", multiple=True, help="Another mark of a missing value."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--date-format", metavar="FORMAT", help="The dates' spelling, as %d/%m/%Y."),
)


@click.group()
@click.version_option(package_name="river-extra-drift")
def commands() -> None:
    """Classify drifting streams from CSV, gzipped CSV, JSON Lines and Parquet files."""


def _read_delay(text: str, table: Table | None) -> tuple[float, bool]:
    """The delay in rows or microseconds, and whether it is the latter."""
    if re.fullmatch(r"[0-9]{1,15}", text):
        return int(text), False
    part = r"([0-9]{1,15}(?:\.[0-9]+)?) ?(ms|min|[smhdw])"
    if not re.fullmatch(f"(?:{part} ?)+", text):
        raise ValueError(f"--delay must be a number of rows or a duration such as 3h, not {text!r}")
    if table is None or table.time_spelling is None:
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


def _labelled_table(file: Path, layout: Layout) -> Table:
    table = Table(file, layout)
    if not table.n_labelled:
        raise ValueError(f"the target {table.target!r} holds no labels")
    table.check_order()
    return table


def _builder(table: Table) -> Builder:
    return Builder(table.time, table.key, table.categorical, table.categories)


@commands.command()
@click.argument("file", type=_EXISTING, required=False)
@_roles
@_spellings
@click.option("--delay", metavar="ROWS|DURATION", help="How late labels come, as 400 or 3h.")
@click.option("--model", "models", metavar="NAME", multiple=True, help="As 'NBCD(window=300)'.")
@click.option("--plot", type=_NEW, help="Draw the rolling accuracy to this .png, .svg or .pdf.")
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
        table, builder = None, Builder(None, None, (), ())
        stream, description, bayes_error = _built_in_stream()
    else:
        table = _labelled_table(file, Layout(**layout))
        builder, description, bayes_error = _builder(table), table.describe(), None
        stream = contest.Stream(table.chunks(), table.n_rows, table.target, table.time)
    delay = delay or ("0" if file else _BUILT_IN_DELAY)
    length, by_time = _read_delay(delay, table)
    entrants = [contest.Entrant(name, builder.build(name), stream) for name in models or COMPARED]
    description["delay"] = delay if by_time else f"{length:,} rows"
    output.say_how_it_was_read(description)

    with output.progress(stream.n_rows) as bar:
        for n_rows in contest.run(stream, entrants, length, by_time):
            bar.update(n_rows)
    output.say_if_labels_look_alike(entrants[0].card.labels)
    results = [{"model": entrant.name} | entrant.card.result() for entrant in entrants]
    print(
        json.dumps({"input": description, "results": results}, indent=2)
        if as_json
        else output.format_results(results)
    )
    if plot is not None:
        output.write_plot(plot, entrants, bayes_error)


def _members(model: Any) -> list[Any]:
    """The classifiers inside a saved model that have learnt rows."""
    if isinstance(model, PerKey):
        return [member for own in model.models.values() for member in _members(own)]
    return _members(model.model) if isinstance(model, Frozen) else [model]


def _layout_for(model: Any, layout: Layout) -> Layout:
    """The user's options, with what the saved model knows of its columns."""
    members, template = _members(model), innermost(model)
    fixed = {"time": template.time, "key": model.key if isinstance(model, PerKey) else None}
    is_timed = any(member._clock.kind != ROWS for member in members)
    if template.time is None and is_timed:  # it was taught with t=
        if layout.time is None:
            raise ValueError("the saved model has learnt times: name their column with --time")
        fixed["time"] = layout.time
    for role, name in fixed.items():
        given = getattr(layout, role)
        if given is not None and given.strip().casefold() != str(name).casefold():
            raise ValueError(f"the saved model's {role} column is {name!r}, not {given!r}")
    schemas = [member._schema for member in members]
    known = {name: s.takes_categories(name, None) for s in schemas for name in s.columns}
    categorical = [
        *layout.categorical,
        *(name for name in template.categorical or () if name in known),
    ]
    return dataclasses.replace(layout, **fixed, known=known, categorical=categorical)


def _batches(table: Table, model: Any) -> Any:
    stream = contest.Stream(table.chunks(), table.n_rows, table.target)
    output.say_how_it_was_read(table.describe())
    with output.progress(table.n_rows) as bar:
        for chunk in stream.chunks:
            batch = stream.batch(chunk)
            if table.time != innermost(model).time:
                batch.times = batch.columns.pop(table.time)
            yield chunk, batch
            bar.update(batch.n_rows)


def _classes(model: Any) -> list[Any]:
    return in_sorted_order(dict.fromkeys(k for member in _members(model) for k in member.classes))


@commands.command()
@click.argument("file", type=_EXISTING)
@click.argument("path", metavar="MODEL", type=_NEW)
@_roles
@_spellings
@click.option("--model", "name", metavar="NAME", help="The kind of a new model, as 'NBCD()'.")
def learn(file: Path, path: Path, name: str | None, **layout: Any) -> None:
    """Teach the labelled rows of FILE to the saved MODEL, which is started if it does not exist.

    MODEL is replaced only once every row has been learnt.
    """
    check_writable(path)
    if path.exists():
        model = load(path)
        table = _labelled_table(file, _layout_for(model, Layout(**layout)))
        if name is not None and not have_same_arguments(_builder(table).build(name), model):
            raise ValueError(f"{path} already holds another model than {name}: leave out --model")
    else:
        table = _labelled_table(file, Layout(**layout))
        model = _builder(table).build(name or COMPARED[0])
        dumps(model, path)  # a model that cannot be saved is refused before it learns
    for _, batch in _batches(table, model):
        plan(model, batch, ~np.arange(batch.n_rows))()
    output.say_if_labels_look_alike(_classes(model))
    save(model, path)
    print(f"Learnt {table.n_labelled:,} rows. {model} is saved in {click.format_filename(path)}.")


@commands.command()
@click.argument("file", type=_EXISTING)
@click.argument("path", metavar="MODEL", type=_EXISTING)
@_spellings
def predict(file: Path, path: Path, **layout: Any) -> None:
    """Write the saved MODEL's predictions for the rows of FILE to standard output, as CSV."""
    model = load(path)
    classes = _classes(model)
    if not classes:
        raise ValueError(f"{path} has not learnt any row")
    table = Table(file, _layout_for(model, Layout(**layout, has_target=False)))
    copied = [name for name in (table.time, table.key) if name is not None]
    writer = output.PredictionWriter(sys.stdout, copied, classes)
    for chunk, batch in _batches(table, model):
        writer.write(chunk, plan(model, batch, np.arange(batch.n_rows))())
