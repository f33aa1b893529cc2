"""Writing a file: one writer at a time, and in one step."""

import contextlib
import contextvars
import math
import os
import stat
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

# The files whose locks this thread holds, so that a save within `locked` does not wait for itself.
_HELD: contextvars.ContextVar[frozenset[Path]] = contextvars.ContextVar("held", default=frozenset())


def check_writable(path: str | os.PathLike[str]) -> None:
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"{path} is not a regular file")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"the folder of {path} does not exist")
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(f"the folder of {path} cannot be written to")


def _hidden_beside(target: Path, suffix: str) -> Path:
    # The target's own name may already be as long as the file system allows.
    checksum = zlib.crc32(os.fsencode(target.name))
    return target.with_name(f".{target.name[:40]}.{checksum:08x}{suffix}")


@contextlib.contextmanager
def locked(
    path: str | os.PathLike[str], before_waiting: Callable[[], None] = lambda: None
) -> Iterator[None]:
    """Keep other threads and processes from writing `path`. A process's death frees the lock."""
    import portalocker  # a program that only predicts should not wait for this import

    check_writable(path)
    target = Path(path).resolve()
    if target in _HELD.get():
        yield
        return
    lock = portalocker.TemporaryFileLock(_hidden_beside(target, ".lock"), timeout=math.inf)
    try:
        lock.acquire(fail_when_locked=True)
    except portalocker.AlreadyLocked:
        before_waiting()
        lock.acquire(check_interval=0.02, fail_when_locked=False)
    except portalocker.LockException as error:
        raise OSError(f"{path} cannot be locked: {error}") from None
    held = _HELD.set(_HELD.get() | {target})
    try:
        yield
    finally:
        _HELD.reset(held)
        lock.release()


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A file to write beside `path`, which takes its place once it is whole and on disk."""
    with locked(path):
        target = Path(path).resolve()
        temporary = _hidden_beside(target, ".part")
        temporary.unlink(missing_ok=True)  # what a killed writer left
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
