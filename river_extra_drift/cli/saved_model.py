"""Teaching a table to a saved model, and asking that model about one."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from .._core.batch import Batch, read_times
from .._core.classifier import plan
from .._core.events import LEARN, PREDICT, Events
from .._core.times import check_same_kind, read_time
from ..persistence import check_savable, load, save
from ..persistence.models import have_same_arguments
from ..provenance import (
    DoubtfulRows,
    Provenance,
    Verdict,
    check_labels,
    ledger_for,
    mark_rows,
    tally,
)
from ..wrappers import PerKey, allowed_labels, innermost
from ..wrappers.keepers import find_live
from . import output
from .models import COMPARED, Builder
from .reading import Chunk, Options, Saved, Table


def check_room(models: list[Any], table: Table, labels: Any = None) -> None:
    """Refuse at once what the models would refuse only after learning much of the table."""
    allowed = next(filter(None, map(allowed_labels, models)), labels)
    for model in models:
        known, own = getattr(model, "all_classes", ()), allowed_labels(model) or allowed
        check_labels(table.layout.label_counts, known, own, "--labels")
        if isinstance(model, PerKey):
            # A key with no labelled row gets no model, and each row with no label may be one's.
            new_keys = [key for key in table.layout.keys if key not in model.models]
            n_sure = max(len(new_keys) - (table.n_filled - table.n_labelled), 0)
            model.check_new_keys(new_keys[:n_sure], table.layout.n_full_features)


def open_model(path: Path) -> Any:
    model = load(path)
    if find_live(model) is not None:  # its rows would be learnt twice, or left waiting
        raise ValueError(f"{path} holds a Live model, which only Python can run: use load()")
    return model


def _start(table: Table, name: str | None, options: Options) -> Any:
    model = Builder.for_table(table, options.labels).build(name or COMPARED[0])
    check_savable(model)
    return model


def _check_same_model(model: Any, name: str | None, options: Options, path: Path) -> None:
    template = innermost(model)
    if options.labels and set(options.labels) != set(allowed_labels(model) or ()):
        raise ValueError(
            f"{path} cannot be given other labels: start a new model with --labels, or leave it out"
        )
    key = model.key if isinstance(model, PerKey) else None
    builder = Builder(template.time, key, template.categorical or (), (), template.labels)
    if name is not None and not have_same_arguments(builder.build(name), model):
        raise ValueError(f"{path} already holds another model than {name}: leave out --model")


def _batches(model: Any, table: Table) -> Iterator[tuple[Chunk, Batch]]:
    roles = table.roles
    for chunk in table.chunks():
        columns = dict(chunk.columns)
        labels = columns.pop(roles.target, None)
        batch = Batch(columns, len(chunk.numbers))
        if labels is not None:
            batch.label(labels)
        if roles.time != innermost(model).time:
            batch.times = columns.pop(roles.time)
        yield chunk, batch


def _marks(model: Any, table: Table, features: list[Any]) -> Iterator[np.ndarray]:
    roles, known_keys = table.roles, getattr(model, "models", ())
    for chunk, batch in _batches(model, table):
        times = None if roles.time is None else read_times(chunk.columns[roles.time])[0]
        keys = chunk.columns.get(roles.key)
        marks = mark_rows(batch, features, times, chunk.ids, keys, known_keys)
        marks["number"] = chunk.numbers
        yield marks


def learn(
    file: Path, path: Path, name: str | None, options: Options, span: int | None, as_new: bool
) -> tuple[Any, dict[str, Any], dict[str, int]]:
    """Teach the rows that are new. Return the model, how the file was read, and the rows' tally."""
    model = open_model(path) if path.exists() else None
    if model is not None:
        _check_same_model(model, name, options, path)
    table = Table(file, options, Saved() if model is None else Saved.of(model))
    model = _start(table, name, options) if model is None else model
    check_room([model], table)

    ledger = ledger_for(model, table.roles.all_features, table.layout.time_kind)
    ledger = dataclasses.replace(ledger, span=span or ledger.span)
    verdicts = np.empty(0, np.int8)
    try:
        if table.n_filled:
            verdicts = ledger.sift(_marks(model, table, ledger.columns), table.last_time, as_new)
    except DoubtfulRows as doubt:
        raise ValueError(f"{doubt}, or pass --as-new if the rows are new") from None
    output.say_how_it_was_read(description := table.describe())
    is_new, reading = verdicts == Verdict.LEARNT, table.layout.reading()
    with output.progress(table.n_filled) as bar:
        for _, batch in _batches(model, table) if is_new.any() else ():
            plan(model, batch, Events.each(LEARN, np.flatnonzero(is_new[: batch.n_rows]))).run()
            is_new = is_new[batch.n_rows :]
            bar.update(batch.n_rows)
    counts = tally(np.r_[verdicts, np.full(table.n_rows - table.n_filled, Verdict.NO_LABEL)])
    # A file with no rows cannot show that a guess at the target is right.
    is_news = reading != model.provenance.reading if model.provenance else table.n_filled
    if counts["learnt"] or is_news or (span and model.provenance):
        model.provenance = Provenance(reading, ledger)
        save(model, path)
    return model, description, counts


def predict(model: Any, table: Table, file: TextIO) -> None:
    check_same_kind(read_time(model.last_time)[1], table.layout.time_kind)
    output.say_how_it_was_read(table.describe())
    writer = output.PredictionWriter(file, table.copied, model.all_classes)
    with output.progress(table.n_rows) as bar:
        for chunk, batch in _batches(model, table):
            events = Events.each(PREDICT, np.arange(batch.n_rows))
            writer.write(chunk, plan(model, batch, events).run())
            bar.update(batch.n_rows)
