"""Which labels may become classes."""

import unicodedata
from collections.abc import Collection, Iterable
from typing import Any

from .values import check_hashable, is_missing, show, show_all


def checked_labels(labels: Any) -> Collection[Any] | None:
    """The argument `labels`, with an array or series turned into a list that can be saved."""
    if labels is None:
        return None
    is_list = isinstance(labels, Collection) and not isinstance(labels, (str, bytes))
    if not (is_list and len(labels)):
        raise ValueError(f"labels must be a list of the labels that are allowed, not {labels!r}")
    for label in labels:
        check_hashable(label, "each of labels")
        if is_missing(label):
            raise ValueError(f"labels cannot hold {label!r}, which marks a row with no label")
    return labels if type(labels) in (list, tuple, set, frozenset, range) else list(labels)


def _spellings(label: Any) -> set[str]:
    """The ways to write a label, less its case, padding and final full stop."""
    text = label.decode(errors="replace") if isinstance(label, bytes) else str(label)
    spelling = unicodedata.normalize("NFKC", text).casefold().strip().removesuffix(".")
    whole = spelling.removesuffix(".0")
    if not isinstance(label, (str, bytes)) and whole.lstrip("-").isdigit():
        return {whole, f"{whole}.0"}
    return {spelling}


class Vocabulary:
    """The labels met so far. A slip of the pen must not become a class for good.

    With `allowed`, exactly those labels pass. Without, any that does not look like another does.
    """

    def __init__(self, allowed: Collection[Any] | None, known: Iterable[Any] = ()):
        self._allowed = allowed
        self.known: set[Any] = set()
        self._by_spelling: dict[str, Any] = {}
        self.add(known)

    def add(self, labels: Iterable[Any]) -> None:
        for label in labels:
            if label not in self.known:
                self.known.add(label)
                self._by_spelling.update(dict.fromkeys(_spellings(label), label))

    def check(self, labels: Iterable[Any]) -> None:
        """Refuse these labels if one of them may not join the known ones, or the others."""
        new = [label for label in dict.fromkeys(labels) if label not in self.known]
        if self._allowed is not None:
            allowed = set(self._allowed)
            for label in new:
                if label not in allowed:
                    raise ValueError(
                        f"the label {show(label)} is not among the allowed labels,"
                        f" {show_all(self._allowed)}"
                    )
            return
        earlier: dict[str, Any] = {}
        for label in new:
            for spelling in _spellings(label):
                twin = self._by_spelling.get(spelling, earlier.setdefault(spelling, label))
                if twin is not label:
                    raise ValueError(
                        f"the labels {show(twin)} and {show(label)} differ only in case, spacing,"
                        " a final full stop or type: mend one, or list all the classes in labels="
                        " (for the command, --labels)"
                    )
