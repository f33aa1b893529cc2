"""Whether an export's labels may join those of a model that exists."""

from collections.abc import Collection, Iterable
from typing import Any

from .._core.labels import Vocabulary


def check_labels(
    labels: Iterable[Any], known: Collection[Any], allowed: Collection[Any] | None, option: str
) -> None:
    """As `Vocabulary.check`, but a taught model cannot be given `option`, the list of classes."""
    try:
        Vocabulary(allowed, known).check(labels)
    except ValueError as error:
        if allowed is not None or not known:
            raise
        cause = str(error).rpartition(": ")[0]
        raise ValueError(
            f"{cause}: mend the label, or start a new model with all the classes in {option}"
        ) from None
