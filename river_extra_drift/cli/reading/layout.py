"""How each column of a file is to be read: as numbers, as dates, or as text."""

import dataclasses
from collections.abc import Callable, Collection
from typing import Any

from ... import limits
from ..._core.times import AWARE, NAIVE, NUMBER
from ..._core.values import show, show_all
from ...provenance import Reading
from . import cells, columns, dates
from .columns import Survey
from .formats import TEXT
from .roles import Options, Roles, Saved
from .source import Source


class Layout:
    """Looks over the whole file, and refuses one that could be misread."""

    def __init__(self, source: Source, options: Options, saved: Saved, has_target: bool):
        self._source, self._grid, self._options, self._saved = source, source.grid, options, saved
        self.roles = roles = Roles(source, options, saved, has_target)
        self.na = _merged(saved.reading.na, options.na, without=options.not_na)
        self._not_na = _merged(saved.reading.not_na, options.not_na, without=options.na)
        self.gap_marks = cells.gap_marks(self.na)
        self.decimals: dict[Any, str] = {}  # the mark of each numeric feature, or numeric time
        self.converters: dict[Any, Callable[[str], Any]] = {}  # of each column of text
        self.dates: dates.Dates | None = None
        self.time_kind: str | None = None
        self.label_counts: dict[Any, int] = {}
        self.keys: list[Any] = []

        self._surveys = self._survey()
        self._evident_decimal = options.decimal or columns.evident_decimal(self._surveys.values())
        self._usual_decimal = self._find_usual_decimal()
        if roles.target is not None:
            self._plan_target(self._surveys[roles.target])
        roles.check_fit()
        if roles.time is not None:
            self._plan_time(self._surveys[roles.time])
        if roles.key is not None:
            self._plan_text(roles.key, cells.to_label, saved.keys)
            self.keys = list(self._count_values(roles.key))
        if roles.id is not None:
            self._plan_text(roles.id, cells.to_label, ())
        for name in roles.features:
            self._plan_feature(self._surveys[name])

    def _survey(self) -> dict[Any, Survey]:
        roles, known = self.roles, self._saved.features
        texts = {roles.target, roles.key, *roles.categorical}
        surveys = {}
        for name in [*roles.roles, *roles.features]:
            is_declared = roles.places[name] in self._grid.declared and name != roles.time
            is_text = name in texts or (known[name] is not None if name in known else is_declared)
            has_own_numbers = not (is_text or self._grid.delimiter or self._grid.blocks)
            surveys[name] = Survey(name, is_text, has_own_numbers=has_own_numbers)
        surveys.pop(roles.id, None)
        if roles.key is not None:
            surveys[roles.key].most_texts = 2 * limits.MAX_KEYS
        for block in self._source.blocks():
            for name, survey in surveys.items():
                survey.add(block.numbers, block.columns[roles.places[name]], self.gap_marks)
        return surveys

    def _find_usual_decimal(self) -> str | None:
        """The mark for columns whose own cells leave it open, if anything tells."""
        delimiter, surveys = self._grid.delimiter, self._surveys.values()
        has_commas = any(survey.not_clear and "," in survey.not_clear[1] for survey in surveys)
        if delimiter is None:
            return "."
        return self._evident_decimal or ("." if delimiter == "," and not has_commas else None)

    def _decimal_of(self, found: Survey, is_known: bool) -> str | None:
        given, usual = self._grid.delimiter and self._options.decimal, self._saved.reading
        # Another delimiter means another program or locale, whose mark must speak for itself.
        if not given and usual.decimal and usual.delimiter == self._grid.delimiter:
            given = usual.decimal
            if found.decimals and given not in found.decimals:
                row, text = found.not_number[given]
                raise ValueError(
                    f"the model has read its files with the decimal mark {given!r}, but column"
                    f" {found.name!r} has {show(text)} in row {row:,}: mend it, or pass --decimal"
                    f" {found.decimals[0]}"
                )
        return columns.decimal_of(found, given, self._usual_decimal, is_known)

    def _plan_target(self, found: Survey) -> None:
        classes, allowed = self._saved.classes, self._options.labels or self._saved.labels or ()
        self._plan_text(found.name, cells.to_label, dict.fromkeys([*classes, *allowed]))
        self.label_counts = self._count_values(found.name)
        strangers = [label for label in self.label_counts if label not in classes]
        is_unproven = strangers or not (self.label_counts or self._source.is_empty)
        if self.roles.is_target_a_guess and classes and is_unproven:
            raise ValueError(
                f"the saved model does not say which column taught it, and the last,"
                f" {found.name!r}, holds {show_all(strangers, 3) or 'nothing'}, where its classes"
                f" are {show_all(classes, 10)}: name the labels with --target"
            )
        if strangers and not allowed:
            columns.check_target(found)
        for label in strangers:
            if "\n" in str(label):
                raise ValueError(f"the label {show(label)} has a line break: is a quote astray?")

    def _count_values(self, name: Any) -> dict[Any, int]:
        counts: dict[Any, int] = {}
        for text, count in self._surveys[name].texts.items():
            if (value := self.converters[name](text)) is not None:
                counts[value] = counts.get(value, 0) + count
        return counts

    def _plan_text(self, name: Any, convert: Callable[[str], Any], known: Collection[Any]) -> None:
        """Read a column of text, with each value as the saved model has it, where it does."""
        declared = self._grid.declared.get(self.roles.places[name])
        gaps = {"", *self.na, *(() if declared else cells.MISSING)} - set(self._not_na)
        if name in self._surveys and not declared:
            settled = {*self.na, *self._not_na}
            columns.check_gaps(self._surveys[name], settled, known, name == self.roles.target)
        by_spelling = {str(value): value for value in known}

        def read(text: str) -> Any:
            text = cells.clean_text(text)
            if text in known and text.lower() not in self.na:
                return text
            if text.lower() in gaps:
                return None
            value = convert(text)
            if value in known:
                return value
            return by_spelling.get(text, text if declared == TEXT else value)

        self.converters[name] = read

    def _plan_feature(self, found: Survey) -> None:
        name, saved = found.name, self._saved
        is_known = name in saved.features
        if not found.is_text and (decimal := self._decimal_of(found, is_known)):
            self.decimals[name] = decimal
            return
        is_chosen = name in self.roles.categorical
        if not (is_chosen or is_known):
            if self._grid.delimiter is None and found.share(lambda text: text[0] in "[{") > 0.5:
                raise ValueError(f"column {name!r} holds lists or objects: pass --drop {name!r}")
            columns.check_categories(found, self.roles.places[name] in self._grid.declared)
        # A model takes numbers as categories only in the columns that it was built to.
        takes_numbers = is_chosen and (saved.categorical is None or name in saved.categorical)
        known = dict.fromkeys(saved.features.get(name) or ())
        self._plan_text(name, cells.to_label if takes_numbers else cells.to_category, known)
        if known:
            self.converters[name] = cells.as_known_category(self.converters[name], known)

    def _plan_time(self, found: Survey) -> None:
        if self._source.is_empty and self._saved.exists:
            self.decimals[found.name] = "."
            return
        if not found.n_values:
            raise ValueError(f"the time column {found.name!r} is empty")
        given, usual = self._options.date_format, self._saved.reading.date_format
        is_numeric = found.decimals or found.n_uncounted or found.share(cells.is_number) > 0.5
        if is_numeric and not given and usual in (None, *dates.DAYS):
            self.decimals[found.name] = self._decimal_of(found, is_known=True) or "."
            self.time_kind = NUMBER
            return
        place = self.roles.places[found.name]
        blocks = (
            (block.numbers, cells.as_values(block.columns[place], self.gap_marks))
            for block in self._source.blocks()
        )
        self.dates = dates.Dates(found.name, blocks, given, usual)
        self.time_kind = AWARE if self.dates.has_zone else NAIVE

    @property
    def numbers(self) -> list[Any]:
        """The numeric features that are not empty."""
        return [n for n in self.roles.features if n in self.decimals and self._surveys[n].n_values]

    @property
    def categories(self) -> list[Any]:
        return [name for name in self.roles.features if name in self.converters]

    @property
    def n_full_features(self) -> int:
        """The numeric features with no gap."""
        return sum(not self._surveys[name].has_gaps for name in self.numbers)

    def reading(self) -> Reading:
        """How the file was read, for the model to remember beside what it already does."""
        roles, options, usual = self.roles, self._options, self._saved.reading
        changes: dict[str, Any] = {"sheet": self._grid.sheet or usual.sheet}
        if self._grid.delimiter and self._evident_decimal:
            changes |= {"decimal": self._evident_decimal, "delimiter": self._grid.delimiter}
        if self.dates and self.dates.is_certain and self.dates.spelling != dates.ISO:
            changes["date_format"] = self.dates.spelling
        if options.encoding and not options.encoding.startswith("utf"):
            changes["encoding"] = options.encoding
        return dataclasses.replace(
            usual,
            target=roles.target,
            time=roles.time,
            id=roles.id,
            features=roles.all_features,
            categorical=roles.categorical,
            drop=list(dict.fromkeys(roles.dropped)),
            na=self.na,
            not_na=self._not_na,
            **changes,
        )


def _merged(usual: Collection[str], given: Collection[str], without: Collection[str]) -> list[str]:
    """Marks in lower case, where today's options overrule what a model remembers."""
    overruled = {mark.strip().lower() for mark in without}
    return sorted({mark.strip().lower() for mark in given} | (set(usual) - overruled))
