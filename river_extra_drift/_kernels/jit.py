"""How kernels are compiled and cached."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba's cache watches only the file that defines an entry point. A digest of every kernel file
# goes into the cache's file names, so that an upgrade never runs stale machine code.
_SOURCES = [*sorted(Path(__file__).parent.rglob("*.py")), Path(__file__).parents[1] / "limits.py"]
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).hexdigest()[:12]


def kernel(function: Function) -> Function:
    """Mark a function that compiled code may call. It allocates nothing.

    Without Numba's runtime, handing on an array costs no reference counting.
    """
    return register_jitable(
        _nrt=False, forceinline=True, error_model="numpy", no_cfunc_wrapper=True
    )(function)


def glue(function: Function) -> Function:
    """Mark a function that mostly calls kernels, and is pasted into its callers.

    Numba compiles each function together with all that it calls, so every layer that is left out
    saves compiling the layers below it once more.
    """
    return numba.njit(inline="always")(function)


def allocating_kernel(function: Function) -> Function:
    """Mark a function that compiled code may call, and that may create arrays."""
    return register_jitable(_nrt=True, error_model="numpy", no_cfunc_wrapper=True)(function)


def entry_point(function: Callable[..., Any], tag: str = "", **options: bool) -> Any:
    """Compile `function` for Python callers at its first call, and cache it on disk.

    Closures made from the same code need different tags.
    """
    function.__qualname__ = f"{function.__name__}_{tag}_{_DIGEST}"
    compiled = numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    if not numba.config.DISABLE_JIT:
        # With no writable folder, each process compiles for itself.
        with contextlib.suppress(RuntimeError):
            compiled.enable_caching()
    return compiled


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
