"""Replacing a file in one step."""

import contextlib
import os
import secrets
import stat
from collections.abc import Iterator
from pathlib import Path


def check_writable(path: str | os.PathLike[str]) -> None:
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"{path} is not a regular file")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"the folder of {path} does not exist")
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(f"the folder of {path} cannot be written to")


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A file to write beside `path`, which takes its place once it is whole and on disk."""
    check_writable(path)
    target = Path(path).resolve()
    temporary = target.with_name(f".{secrets.token_hex(8)}{target.suffix}")
    try:
        temporary.touch(exist_ok=False)
        if target.exists():
            temporary.chmod(stat.S_IMODE(target.stat().st_mode) | stat.S_IWUSR)
        yield temporary
        with open(temporary, "rb+") as file:
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
