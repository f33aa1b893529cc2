"""How kernels are compiled, cached and entered. Every use of Numba's internals is in this file.

`tests/test_jit.py` checks each assumption, and `pyproject.toml` caps Numba at what is tested.
"""

import contextlib
import functools
import hashlib
import importlib.resources
import pickle
from collections.abc import Callable, Iterator, Sequence
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import caching, cgutils, serialize
from numba.extending import intrinsic, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Mark a function that compiled code may call. It allocates nothing.

    Without Numba's runtime, handing on an array costs no reference counting.
    """
    return register_jitable(
        _nrt=False, forceinline=True, error_model="numpy", no_cfunc_wrapper=True
    )(function)


def inlined(function: Function) -> Function:
    """Mark a function that mostly calls kernels, and is pasted into its callers.

    Numba compiles each function together with all that it calls, so every layer that is left out
    saves compiling the layers below it once more.
    """
    return numba.njit(inline="always")(function)


def allocating_kernel(function: Function) -> Function:
    """Mark a function that compiled code may call, and that may create arrays.

    Any kernel may call it, if it returns no array to that kernel. It suits seldom work, whose
    arrays would slow every call if they were part of the working memory.
    """
    return register_jitable(_nrt=True, error_model="numpy", no_cfunc_wrapper=True)(function)


def entry_point(function: Callable[..., Any], tag: str = "", **options: bool) -> Any:
    """Compile `function` for Python callers at its first call, and cache it on disk.

    Closures made from the same code need different tags.
    """
    function.__qualname__ = f"{function.__name__}_{tag}"
    compiled = numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    if not numba.config.DISABLE_JIT:
        # With no writable folder, each process compiles for itself.
        with contextlib.suppress(RuntimeError, OSError, ValueError):
            compiled._cache = _CheckedCache(function)
    return compiled


def compile_direct(
    function: Callable[..., Any], tag: str, arguments: Sequence[Any], allocates: bool
) -> Callable[..., Any]:
    """Compile `function` for arguments like these, to be called without Numba's type dispatch.

    Dispatch would take longer than a small kernel does. Without it nothing checks the types, so the
    result must only ever get arguments like these. A matrix may have any strides, and an integer
    may stand for a float.
    """
    if numba.config.DISABLE_JIT:
        return function
    signature = tuple(map(_type_of, arguments))
    return entry_point(function, tag, _nrt=allocates).compile(signature)


def _type_of(argument: Any) -> Any:
    if isinstance(argument, np.ndarray) and argument.ndim == 2:
        return numba.types.Array(numba.float64, 2, "A", readonly=True)
    return numba.typeof(argument)


def _sources(folder: Traversable) -> Iterator[bytes]:
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.name.endswith(".py"):
            yield entry.read_bytes()
        elif entry.is_dir() and entry.name != "__pycache__":
            yield from _sources(entry)


@functools.cache
def _toolchain() -> bytes:
    """A digest of all that shapes the machine code, beside the processor and the types.

    Numba's own cache watches only the file that defines an entry point.
    """
    package = importlib.resources.files(__name__.partition(".")[0])
    sources = [*_sources(package / "_kernels"), (package / "limits.py").read_bytes()]
    versions = f"{numba.__version__} {np.__version__}".encode()
    return hashlib.sha256(b"".join([versions, *sources])).digest()


class _CheckedCache(caching.FunctionCache):
    """One file for each signature, which holds its own signature and checksum.

    Numba's cache numbers its files in an index that it writes with no lock, so two processes can
    pair one signature with another's machine code. Here nothing is shared, and a file that is torn,
    stale or another signature's is only a miss.
    """

    def __init__(self, function: Callable[..., Any]):
        super().__init__(function)
        self._toolchain = _toolchain()

    def _key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        return signature, codegen.magic_tuple(), numba.config.BOUNDSCHECK

    def _path(self, key: tuple[Any, ...]) -> Path:
        # With no line number or version in the name, an upgrade overwrites the old files.
        name = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        python = self._impl.filename_base.rpartition(".")[2]
        return Path(self.cache_path, f"{self._py_func.__qualname__}.{name}.{python}.nbc")

    def _checksum(self, content: bytes) -> bytes:
        return hashlib.sha256(self._toolchain + content).hexdigest().encode()

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        key = self._key(signature, context.codegen())
        try:
            checksum, _, content = self._path(key).read_bytes().partition(b"\n")
        except OSError:
            return None
        if checksum != self._checksum(content):
            return None
        stored_key, code = pickle.loads(content)
        return self._impl.rebuild(context, code) if stored_key == key else None

    def save_overload(self, signature: Any, result: Any) -> None:
        if self._impl.check_cachable(result):
            key = self._key(signature, result.codegen)
            content = serialize.dumps((key, self._impl.reduce(result)))
            with contextlib.suppress(OSError):
                self._impl.locator.ensure_cache_path()
                self._path(key).write_bytes(self._checksum(content) + b"\n" + content)


@intrinsic
def _view(typing_context: Any, shape: Any, dtype: Any, buffer: Any) -> Any:
    result = numba.types.Array(dtype.dtype, len(shape), "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_array(buffer)(context, builder, arguments[2])
        array = context.make_array(result)(context, builder)
        lengths = cgutils.unpack_tuple(builder, arguments[0])
        strides = [context.get_constant(numba.intp, dtype.dtype.bitwidth // 8)]
        for length in lengths[:0:-1]:
            strides.insert(0, builder.mul(strides[0], length))
        data = builder.bitcast(source.data, array.data.type)
        context.populate_array(
            array, data=data, shape=lengths, strides=strides, itemsize=strides[-1], meminfo=None
        )
        return array._getvalue()

    return result(numba.types.UniTuple(numba.intp, len(shape)), dtype, buffer), generate


# `np.ndarray(shape, dtype, buffer)` for kernels. Numba's own `frombuffer` and `reshape` need its
# runtime, which doubles the cost of entering a kernel.
view: Any = np.ndarray if numba.config.DISABLE_JIT else _view
