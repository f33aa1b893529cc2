"""How kernels are compiled and cached."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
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
    return register_jitable(_nrt=False, error_model="numpy", no_cfunc_wrapper=True)(function)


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
def _view_as_floats(typing_context: Any, buffer: Any) -> Any:
    floats = numba.float64[::1]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_array(buffer)(context, builder, arguments[0])
        view = context.make_array(floats)(context, builder)
        width = context.get_constant(numba.intp, 8)
        length = builder.udiv(builder.mul(source.nitems, source.itemsize), width)
        data = builder.bitcast(source.data, view.data.type)
        context.populate_array(
            view, data=data, shape=[length], strides=[width], itemsize=width, meminfo=None
        )
        return view._getvalue()

    return floats(buffer), generate


# Numba's own `np.frombuffer` needs its runtime, which doubles the cost of entering a kernel.
as_floats: Any = np.frombuffer if numba.config.DISABLE_JIT else _view_as_floats
