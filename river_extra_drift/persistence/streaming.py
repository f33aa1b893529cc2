"""JSON whose arrays never sit in memory as text.

An array is one base64 string under the key "data", and can take gigabytes. JSON libraries hold each
string whole, so these strings are written a piece at a time, and cut out before the rest is parsed.
"""

import base64
import json
import re
import secrets
import tempfile
from collections.abc import Iterator
from typing import IO, Any

from .._core.named_arrays import NamedArray

_TEXT_PIECE = 2**20
# Within a JSON string a quote is escaped, and users' dicts are saved as lists, so only an array
# can start like this.
_ARRAY_START = re.compile(rb'"data": ?"')
_LONGEST_START = 9
_STAND_IN = secrets.token_hex(16)  # no user's text can equal it


class ArrayText:
    """An array's base64 text, in a scratch file."""

    def __init__(self, file: IO[bytes], start: int, end: int):
        self._file, self._start, self._end = file, start, end

    def __len__(self) -> int:
        return self._end - self._start

    def pieces(self, size: int = _TEXT_PIECE) -> Iterator[bytes]:
        for done in range(0, len(self), size):
            self._file.seek(self._start + done)
            yield self._file.read(min(size, len(self) - done))


def pieces(tree: Any) -> Iterator[bytes]:
    """A tree as compact JSON. An array becomes base64 text, and a generator a list."""
    held_back: list[Any] = []

    def hold_back(part: Any) -> str:
        held_back.append(part)
        return _STAND_IN

    text = json.dumps(tree, separators=(",", ":"), allow_nan=False, default=hold_back)
    first, *others = text.encode().split(f'"{_STAND_IN}"'.encode())
    yield first
    for part, following in zip(held_back, others, strict=True):
        yield from _list_pieces(part) if isinstance(part, Iterator) else _array_pieces(part)
        yield following


def _list_pieces(items: Iterator[Any]) -> Iterator[bytes]:
    yield b"["
    for place, item in enumerate(items):
        yield b"," if place else b""
        yield from pieces(item)
    yield b"]"


def _array_pieces(array: NamedArray | ArrayText) -> Iterator[bytes]:
    yield b'"'
    for piece in array.pieces():
        yield piece if isinstance(piece, bytes) else base64.b64encode(piece.tobytes())
    yield b'"'


def scratch_file() -> Any:
    return tempfile.SpooledTemporaryFile(max_size=2**26)


def parse(file: IO[bytes], scratch: IO[bytes]) -> Any:
    """The JSON in `file`, with each array's text moved to `scratch` as an `ArrayText`."""
    outline = bytearray()
    texts: list[ArrayText] = []
    start: int | None = None  # in `scratch`, of the array that is being read
    unread = b""
    while block := file.read(_TEXT_PIECE):
        block, place = unread + block, 0
        while place < len(block):
            if start is not None:
                quote = block.find(b'"', place)
                end = len(block) if quote < 0 else quote
                scratch.write(block[place:end])
                if quote >= 0:
                    outline += b'"%s":%d' % (_STAND_IN.encode(), len(texts))
                    texts.append(ArrayText(scratch, start, scratch.tell()))
                    start = None
                place = end + 1
            elif found := _ARRAY_START.search(block, place):
                outline += block[place : found.start()]
                start, place = scratch.tell(), found.end()
            else:  # an array may start across the block's end
                end = max(place, len(block) - _LONGEST_START)
                outline += block[place:end]
                place = end
                break
        unread = block[place:]

    def restore(part: dict[str, Any]) -> dict[str, Any]:
        if _STAND_IN in part:
            part["data"] = texts[part.pop(_STAND_IN)]
        return part

    outline += unread
    return json.loads(outline, object_hook=restore)
