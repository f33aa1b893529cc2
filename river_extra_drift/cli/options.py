"""The options that several commands share."""

import codecs
import csv
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from .reading.cells import clean_text, to_label

TABLE = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
EXISTING = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW = click.Path(dir_okay=False, path_type=Path)


def _together(*options: Callable[..., Any]) -> Callable[..., Any]:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _to_labels(text: str) -> list[Any]:
    return [to_label(clean_text(cell)) for cell in next(csv.reader([text]), []) if cell.strip()]


def _to_encoding(text: str) -> str:
    try:
        "".encode(text)
    except LookupError:
        raise ValueError(f"there is no encoding {text!r}") from None
    return codecs.lookup(text).name


teaching = _together(
    click.option("--target", metavar="COLUMN", help="The labels. By default, the last column."),
    click.option("--key", metavar="COLUMN", help="Keep one model for each value of this column."),
    click.option("--categorical", metavar="COLUMN", multiple=True, help="Read as categories."),
    click.option("--labels", metavar="A,B,...", type=_to_labels, help="Refuse any other label."),
)
reading = _together(
    click.option("--time", metavar="COLUMN", help="Each row's time: dates or numbers."),
    click.option("--id", metavar="COLUMN", help="What names a row. It is never a feature."),
    click.option("--drop", metavar="COLUMN", multiple=True, help="Leave this column out."),
    click.option("--na", metavar="TEXT", multiple=True, help="Another mark of a missing value."),
    click.option("--not-na", metavar="TEXT", multiple=True, help="A class or category, as NA."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--date-format", metavar="FORMAT", help="The dates' spelling, as %d/%m/%Y."),
    click.option("--encoding", metavar="NAME", type=_to_encoding, help="The text's, as cp1250."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook that has several."),
    click.option("--format", metavar="SUFFIX", help="For a pipe, as parquet or csv.gz."),
)
