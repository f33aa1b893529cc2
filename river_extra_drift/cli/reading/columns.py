"""Decides from one pass over the file what each column holds, or says why that is unclear."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ... import limits
from ..._core.values import show
from . import cells
from .source import Source

_ROUGHLY = 1.3  # distinct values are counted only approximately


class Survey(NamedTuple):
    """Counts of one column's cells. Each `not_` field is the first such (row, text), or None."""

    n_texts: int
    n_values: int
    n_points: int  # numbers if "." is the decimal mark
    n_commas: int
    n_dates: int
    n_quantities: int
    n_distinct: int
    n_distinct_numbers: int
    not_point: Any
    not_comma: Any
    not_clear: Any  # a number either way, but not the same one
    example: str | None


def _first(condition: str) -> str:
    return f"arg_min((number, value), number) FILTER ({condition})"


def survey(
    source: Source, rows: str, places: Sequence[int], markers: Sequence[str]
) -> dict[int, Survey]:
    listed = ", ".join(f"c{place}" for place in places)
    value, text = cells.as_value("cell", markers), cells.as_text("cell", markers)
    is_whole = "point IS NOT NULL AND NOT contains(value, '.') AND NOT contains(value, ',')"
    is_date = cells.matches("value", cells.LOOKS_LIKE_DATE)
    is_quantity = cells.matches("value", cells.LOOKS_LIKE_QUANTITY)
    steps = f"""
        long AS (SELECT number, unnest({list(places)}) AS place, unnest([{listed}]) AS cell
            FROM ({rows})),
        cleaned AS (SELECT *, {text} AS text, {value} AS value FROM long),
        points AS (SELECT *, {cells.as_number("value", ".")} AS point FROM cleaned),
        numbers AS (SELECT *,
            CASE WHEN {is_whole} THEN point ELSE {cells.as_number("value", ",")} END AS comma
            FROM points)"""
    found = source.ask(
        f"""WITH {steps} SELECT place, count(text), count(value), count(point), count(comma),
            count(CASE WHEN point IS NULL THEN nullif({is_date}, false) END),
            count(CASE WHEN point IS NULL THEN nullif({is_quantity}, false) END),
            approx_count_distinct(text), approx_count_distinct(coalesce(point, comma)),
            {_first("value IS NOT NULL AND point IS NULL")},
            {_first("value IS NOT NULL AND comma IS NULL")},
            {_first("point <> comma")}, arg_min(value, number)
        FROM numbers GROUP BY place"""
    )
    return {place: Survey(*rest) for place, *rest in found}


def usual_decimal(source: Source, surveys: Sequence[Survey]) -> str | None:
    """The decimal mark that the file's unambiguous columns agree on."""
    has_points = any(s.not_comma and not s.not_point for s in surveys)
    has_commas = any(s.not_point and not s.not_comma for s in surveys)
    if has_points != has_commas:
        return "." if has_points else ","
    has_comma_groups = any(s.not_clear and "," in s.not_clear[1] for s in surveys)
    return "." if source.delimiter in (None, ",") and not has_comma_groups else None


def decimal_of(name: str, found: Survey, given: str | None, usual: str | None) -> str | None:
    """The decimal mark of a column of numbers, or None for a column of categories."""
    if not found.n_values:
        return "."
    fits = [mark for mark, odd in ((".", found.not_point), (",", found.not_comma)) if not odd]
    if (
        given in fits
        or (fits and not given and not found.not_clear)
        or (len(fits) == 1 and not given)
    ):
        return given or fits[0]
    if len(fits) == 2:
        if usual:
            return usual
        row, text = found.not_clear
        raise ValueError(
            f"column {name!r} has {show(text)} in row {row:,}, which may hold a decimal mark or a"
            " thousands mark: say which with --decimal . or --decimal ,"
        )
    n_numbers = max(found.n_points, found.n_commas)
    if 2 * n_numbers >= found.n_values or 2 * found.n_distinct_numbers > found.n_distinct + 1:
        is_comma = given == "," if given else found.n_commas > found.n_points
        row, text = found.not_comma if is_comma else found.not_point
        raise ValueError(
            f"column {name!r} holds numbers, but row {row:,} has {show(text)}: mend it, pass it to"
            f" --na if it marks a missing value, or pass --categorical {name!r}"
        )
    return None


def check_categories(name: str, found: Survey, is_chosen: bool) -> None:
    if not is_chosen and 2 * found.n_dates > found.n_values:
        raise ValueError(f"column {name!r} holds dates: pass it to --time or to --drop")
    has_fraction = any(mark in (found.example or "") for mark in ".,%")
    if (
        not is_chosen
        and 2 * found.n_quantities > found.n_values
        and (has_fraction or found.n_distinct > 20)
    ):
        raise ValueError(
            f"column {name!r} holds numbers with units, such as {show(found.example)}: remove the"
            f" units, or pass --categorical {name!r}"
        )
    is_unique = found.n_texts >= 200 and found.n_distinct > 0.7 * found.n_texts
    if found.n_distinct > _ROUGHLY * limits.MAX_CATEGORIES or (is_unique and not is_chosen):
        raise ValueError(
            f"column {name!r} has about {min(found.n_distinct, found.n_texts):,} different values,"
            f" like an ID or free text: pass --drop {name!r}"
        )


def check_target(name: str, found: Survey) -> None:
    is_unique = found.n_texts >= 50 and found.n_distinct > 0.6 * found.n_texts
    has_fractions = found.n_distinct_numbers > 50 and any(
        map(bool, (found.not_comma, found.not_point, found.not_clear))
    )
    if found.n_distinct > _ROUGHLY * limits.MAX_CLASSES or is_unique or has_fractions:
        raise ValueError(
            f"the target {name!r} has about {min(found.n_distinct, found.n_texts):,} different"
            " values, so it looks continuous or like an ID: name a column of classes with --target"
        )


def spelling_of(source: Source, values: str, name: str, given: str | None) -> str:
    """How the dates are spelled. `values` selects their `number` and `value`."""
    spellings = [given] if given else [cells.ISO, *cells.DAYS]
    hits = ", ".join(f"count({cells.as_time('value', spelling)})" for spelling in spellings)
    [counts] = source.ask(f"SELECT {hits} FROM ({values} LIMIT 200)")
    likely = [
        spelling
        for spelling, count in zip(spellings, counts, strict=True)
        if count and count == max(counts)
    ]
    times = [cells.as_time("value", spelling) for spelling in likely or spellings[:1]]
    misses = ", ".join(_first(f"{time} IS NULL") for time in times)
    [(unclear, *odd)] = source.ask(
        f"SELECT {_first(f'{times[0]} <> {times[-1]}')}, {misses} FROM ({values})"
    )
    fits = [spelling for spelling, miss in zip(likely, odd, strict=False) if not miss]
    if not fits:
        row, text = max(odd)
        raise ValueError(
            f"the time {show(text)} in row {row:,} of column {name!r} cannot be read: mend it, or"
            " give its spelling, such as --date-format '%d/%m/%Y %H:%M'"
        )
    if len(fits) > 1 and unclear:
        raise ValueError(
            f"column {name!r} has {show(unclear[1])} in row {unclear[0]:,}, which may be day"
            f" first or month first: pass --date-format {fits[0]} or --date-format {fits[-1]}"
        )
    return fits[0]
