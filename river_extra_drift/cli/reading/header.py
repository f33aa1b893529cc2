"""Where a table starts among a file's first rows, and what parts its fields.

The libraries' own guesses take a file with a title, or with one odd line, for a single column.
"""

import collections
import csv
import itertools
import re
from typing import NamedTuple

from ..._core.values import show_all
from . import cells, dates

DELIMITERS = "\t;|,"  # the comma last, as a file with any other may have decimal commas
AROUND_NAMES = ' "\ufeff'  # in files that are joined, a byte-order mark keeps the quotes on
_QUOTED_AND_SPACED = re.compile(r'"[^"]*"( "[^"]*")+\s*')  # the header of R's write.table


class Header(NamedTuple):
    line: int
    names: list[str]
    lengths: frozenset[int]  # that a row may have: a separator may end the header or the rows alone
    n_misfits: int  # the other rows that are not of the usual length


def find_in_lines(lines: list[str]) -> tuple[str, Header]:
    """The delimiter under which most rows fit, and the header."""
    candidates = " " if _QUOTED_AND_SPACED.fullmatch(lines[0]) else DELIMITERS
    tables = {d: list(csv.reader(lines, delimiter=d, skipinitialspace=True)) for d in candidates}
    is_quoted = lines[0].startswith('"')
    found = {d: _locate(rows, is_quoted) for d, rows in tables.items()}
    split = [d for d in candidates if len(found[d].names) > 1]
    delimiter = min(split or candidates[-1], key=lambda d: found[d].n_misfits)
    return delimiter, _checked(found[delimiter], tables[delimiter])


def find(rows: list[list[str]]) -> Header:
    return _checked(_locate(rows, is_quoted=False), rows)


def _locate(rows: list[list[str]], is_quoted: bool) -> Header:
    filled = {
        line: own
        for line, row in enumerate(rows)
        if (own := {place for place, cell in enumerate(row) if cell.strip()})
    }
    if not filled:
        raise ValueError("it is empty")
    lengths = collections.Counter(len(rows[line]) for line in filled)
    usual = max(lengths, key=lambda length: (lengths[length], length))
    used = set().union(*(own for line, own in filled.items() if len(rows[line]) == usual))
    first, *others = filled
    is_one_short = 1 < len(rows[first]) == usual - 1 and usual - 1 in used
    if is_one_short and _has_row_names([rows[line] for line in others], is_quoted):
        return Header(first, ["", *rows[first]], frozenset(), len(others) - lengths[usual])
    # The header is the first row to name every column but an index. Failing that, the first row
    # with several names gets an error that says what is wrong with it or below it.
    named = [line for line, own in filled.items() if len(own) >= min(usual, 2)] or [first]
    line = next((line for line in named if filled[line] >= used - {0}), named[0])
    if _holds_values(rows, line):
        line = named[0]
    n_misfits = sum(other < line or len(rows[other]) != usual for other in filled)
    fits = usual > max(filled[line]) and max(used) < len(rows[line])
    return Header(line, rows[line], frozenset([usual] if fits else []), n_misfits)


def _has_row_names(rows: list[list[str]], is_quoted: bool) -> bool:
    """R writes no name above its row names, which are distinct, and quoted or else a count."""
    names = [row[0] for row in rows]
    counts = ([str(start + i) for i in range(len(names))] for start in (0, 1))
    return len(set(names)) == len(names) and (is_quoted or names in counts)


def _is_value(cell: str) -> bool:
    return cells.is_number(cell) or bool(re.fullmatch(dates.LOOKS_LIKE_DATE, cell))


def _repeats(row: list[str], names: list[str]) -> bool:
    return [cell.strip(AROUND_NAMES) for cell in row] == names


def _holds_values(rows: list[list[str]], line: int) -> bool:
    """Whether a row looks like those below it, and so is no header."""
    names = [cell.strip() for cell in rows[line]]
    # A header that is repeated gets an error of its own.
    below = [row for row in rows[line + 1 :] if len(row) == len(names) and not _repeats(row, names)]
    recurs = False
    for place, name in enumerate(names):
        if not (cells.marks_missing_number(name) or _is_value(name)):
            column = [row[place].strip() for row in below]
            if 2 * sum(map(_is_value, column[:10])) > len(column[:10]):
                return False  # a word above numbers
            recurs |= name in column
    values = [name for name in names if _is_value(name)]
    if recurs or len(values) == len(names):
        return True
    # Numbers can name columns: 0, 1, 2, years, or the wavelengths of a spectrum.
    numbers = [cells.to_number(value, ".") or 0.0 for value in values]
    steps = {b - a for a, b in itertools.pairwise(numbers)}
    is_spectrum = len(numbers) >= 8 and (min(steps) > 0 or max(steps) < 0)
    return bool(values) and not (steps == {1} or values == ["0"] or is_spectrum)


def _checked(found: Header, rows: list[list[str]]) -> Header:
    if _holds_values(rows, found.line):
        raise ValueError(
            f"it seems to have no header, as line {found.line + 1} holds values such as those below"
            f" it, {show_all(rows[found.line], 6)}: add a first line that names each of its columns"
        )
    unnamed = [place for place, name in enumerate(found.names) if place and not name.strip()]
    below = [row for row in rows[found.line + 1 :] if len(row) == len(found.names)]
    if any(row[place].strip() for row in below for place in unnamed):
        raise ValueError("it has no header that names each of its columns")
    return found
