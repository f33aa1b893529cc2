"""How the text of one cell becomes a number, a time or a category. Most of it is SQL."""

import re
from collections.abc import Sequence
from typing import Any

from .source import quoted

MISSING = ("", "na", "n/a", "#n/a", "nan", "nat", "null", "<na>", "\\n", "?")
# Among text, "none" or "-" may well be a category, so these count only among numbers and times.
MISSING_NUMBERS = ("none", "nil", "missing", "-", "--", "–", "—", ".")
SPREADSHEET_ERRORS = ("#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
_BLANKS = " \t\r\n\u00a0\u202f\u200b\ufeff"
_GROUPERS = " \u00a0\u202f'’"
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")
# Each day-first spelling with a slash or dash has a month-first rival.
DAYS = (
    *("%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y"),
    *(f"%{a}{mark}%{b}{mark}%{year}" for mark in "/-" for year in "Yy" for a, b in ("dm", "md")),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y"),
)
ISO = "ISO 8601"
LOOKS_LIKE_DATE = (
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){1,2}"
    r"|\d\d?[ -][A-Za-z]{3,9}[ -](\d\d){1,2}|[A-Za-z]{3,9} \d\d?,? \d{4})([ T]\d.*)?"
)
HAS_ZONE = r".*:\d\d(\.\d+)? ?(Z|UTC|[+-]\d\d(:?\d\d)?)"
LOOKS_LIKE_QUANTITY = r"[$€£<>]? ?[+-]?\d[\d.,]* ?[\pL%°$€£/²³]{0,6}"


def _unless_among(text: str, markers: Sequence[str]) -> str:
    listed = ", ".join(quoted(marker.lower()) for marker in markers)
    return f"CASE WHEN lower({text}) IN ({listed}) THEN NULL ELSE {text} END"


def trimmed(cell: str) -> str:
    # Nearly every cell needs nothing, and these two checks are far quicker than the cure.
    is_clean = f"strlen({cell}) = length({cell}) AND {cell} >= '!' AND NOT suffix({cell}, ' ')"
    return (
        f"CASE WHEN {is_clean} THEN {cell} ELSE nfc_normalize(trim({cell}, {quoted(_BLANKS)})) END"
    )


def as_text(cell: str, markers: Sequence[str]) -> str:
    return _unless_among(cell, (*MISSING, *markers))


def as_value(cell: str, markers: Sequence[str]) -> str:
    """The cell if it should hold a number or a time, or NULL if it marks a missing one."""
    return _unless_among(cell, (*MISSING, *MISSING_NUMBERS, *SPREADSHEET_ERRORS, *markers))


def matches(cell: str, pattern: str) -> str:
    return f"regexp_full_match({cell}, {quoted(pattern)})"


def as_number(cell: str, decimal: str) -> str:
    """The number, with this decimal mark and any grouping of thousands, or NULL."""
    groupers = _GROUPERS + (",", ".")[decimal == ","]
    whole = rf"[1-9]\d{{0,2}}([{groupers}]\d{{3}})+"
    pattern = rf"[+\-−]?({whole}|\d*)([{decimal}]\d*)?([eE][+-]?\d+)?|[+-]?(?i:inf|infinity)"
    plain = f"translate({cell}, {quoted(decimal + '−' + groupers)}, '.-')"
    spelled = f"CASE WHEN {matches(cell, pattern)} THEN try_cast({plain} AS DOUBLE) END"
    if decimal == ",":
        return spelled
    # DuckDB would also read 1_2 as twelve.
    quick = f"CASE WHEN NOT contains({cell}, '_') THEN try_cast({cell} AS DOUBLE) END"
    return f"coalesce({quick}, {spelled})"


def as_time(cell: str, spelling: str) -> str:
    """Microseconds since 1970, or NULL."""
    if spelling == ISO:
        parsed = (
            f"CASE WHEN {matches(cell, r'[0-9]{4}-.*')} THEN try_cast({cell} AS TIMESTAMPTZ) END"
        )
    elif spelling in DAYS:
        spellings = ", ".join(quoted(spelling + clock) for clock in _CLOCKS)
        parsed = f"try_strptime({cell}, [{spellings}])"
    else:
        parsed = f"try_strptime({cell}, {quoted(spelling)})"
    # %Y would take a year of two digits for one in antiquity.
    return f"nullif(greatest(coalesce(epoch_us({parsed}), {-(2**55)}), {-(2**55)}), {-(2**55)})"


_WHOLE = re.compile(r"(-?(?:0|[1-9][0-9]{0,30}))(?:[.,]0{1,2})?")


def to_category(text: str | None) -> Any:
    return text and {"true": True, "false": False}.get(text.lower(), text)


def to_label(text: str | None) -> Any:
    """A label or key. The rule looks at this cell alone, so that all files agree."""
    whole = _WHOLE.fullmatch(text or "")
    return int(whole[1]) if whole else to_category(text)
