"""Saved models: versioned JSON that runs no code when it is loaded."""

import contextlib
import gzip
import hashlib
import io
import json
import os
import zlib
from pathlib import Path
from typing import IO, Any

from .._core.files import replacing
from . import migrate, streaming
from .models import dump_model, load_model, read_state

FORMAT = "river-extra-drift model"
VERSION = 2


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write one of this package's classifiers to a JSON file, gzipped if its name ends in `.gz`.

    Any earlier file is replaced only once the new one is whole. A model with a part that cannot be
    stored as plain data raises TypeError, and nothing is written.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from river_extra_drift import NBCD, load, save
    >>> model = NBCD()
    >>> model.learn_one({"a": 1.0}, "yes")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(model, pathlib.Path(folder, "model.json.gz"))
    ...     load(pathlib.Path(folder, "model.json.gz")).predict_one({"a": 2.0})
    'yes'
    """
    with replacing(path) as temporary, open(temporary, "wb") as file:
        write_model(model, file, path)


def write_model(model: Any, file: IO[bytes], name: str | os.PathLike[str]) -> None:
    """Write what `save` would to a file of this name, a piece at a time."""
    checksum = hashlib.sha256()
    with _unzipped(file, name, "wb") as plain:
        head = json.dumps({"format": FORMAT, "version": VERSION})
        plain.write(f'{head[:-1]}, "model": '.encode())
        for piece in streaming.pieces(dump_model(model)):
            checksum.update(piece)
            plain.write(piece)
        plain.write(f', "sha256": "{checksum.hexdigest()}"}}\n'.encode())


def check_savable(model: Any) -> None:
    """Refuse an untaught model that could not be saved once it has learnt."""
    write_model(model, io.BytesIO(), "")


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. It continues exactly as if it had never stopped.

    A file that is truncated, edited, or from a newer release raises ValueError.
    """
    with open(path, "rb") as file:
        return read_model(file, path)


def read_model(file: IO[bytes], name: str | os.PathLike[str]) -> Any:
    """What `load` would read from a file of this name."""
    with streaming.scratch_file() as scratch:
        try:
            with _unzipped(file, name, "rb") as plain:
                document = streaming.parse(plain, scratch)
        except (ValueError, EOFError, gzip.BadGzipFile, zlib.error, RecursionError) as error:
            raise ValueError(f"{name} is truncated, or is not a saved model: {error}") from None
        return _build(document, name)


def _build(document: Any, name: str | os.PathLike[str]) -> Any:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{name} is not a saved model")
    if document.get("version") not in (1, VERSION):
        raise ValueError(
            f"{name} has format version {document.get('version')!r}, and this release reads up to"
            f" {VERSION}: upgrade to a newer river_extra_drift"
        )
    try:
        checksum = hashlib.sha256()
        for piece in streaming.pieces(document["model"]):
            checksum.update(piece)
        if checksum.hexdigest() != document["sha256"]:
            raise ValueError("its checksum does not match")
        is_old = document["version"] == 1
        return load_model(document["model"], migrate.read_state if is_old else read_state)
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise ValueError(f"{name} is damaged or was edited: {cause}") from None


def _unzipped(file: IO[bytes], name: str | os.PathLike[str], mode: str) -> Any:
    if Path(name).suffix.lower() != ".gz":
        return contextlib.nullcontext(file)
    return gzip.GzipFile("", mode, compresslevel=1, fileobj=file, mtime=0)
