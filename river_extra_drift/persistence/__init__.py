"""Saved models: versioned JSON that runs no code when it is loaded."""

import gzip
import hashlib
import json
import os
import zlib
from pathlib import Path
from typing import Any

from .._core.files import replacing
from .models import dump_model, load_model

FORMAT = "river-extra-drift model"
VERSION = 1


def _canonical(model: Any) -> bytes:
    return json.dumps(model, separators=(",", ":"), allow_nan=False).encode()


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
    content = dumps(model, path)
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def dumps(model: Any, path: str | os.PathLike[str]) -> bytes:
    """What `save` would write to a file of this name."""
    body = _canonical(dump_model(model))
    head = {"format": FORMAT, "version": VERSION, "sha256": hashlib.sha256(body).hexdigest()}
    content = b'%s, "model": %s}\n' % (json.dumps(head).encode()[:-1], body)
    return gzip.compress(content, 1, mtime=0) if _is_zipped(path) else content


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. It continues exactly as if it had never stopped.

    A file that is truncated, edited, or from a newer release raises ValueError.
    """
    return loads(Path(path).read_bytes(), path)


def loads(content: bytes, path: str | os.PathLike[str]) -> Any:
    """What `load` would read from a file of this name."""
    try:
        document = json.loads(gzip.decompress(content) if _is_zipped(path) else content)
    except (ValueError, EOFError, OSError, zlib.error, RecursionError) as error:
        raise ValueError(f"{path} is truncated, or is not a saved model: {error}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{path} is not a saved model")
    if document.get("version") != VERSION:
        raise ValueError(
            f"{path} has format version {document.get('version')!r}, and this release reads up to"
            f" {VERSION}: upgrade to a newer river_extra_drift"
        )
    try:
        if hashlib.sha256(_canonical(document["model"])).hexdigest() != document["sha256"]:
            raise ValueError("its checksum does not match")
        return load_model(document["model"])
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        cause = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is damaged or was edited: {cause}") from None


def _is_zipped(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".gz"
