"""Operations on short vectors, spelled out in SIMD lanes.

LLVM's own vectoriser leaves loops of under some 32 elements scalar, and those are the lengths
here. Each element's arithmetic is in the order written, so results do not depend on the lanes.
All arrays must be contiguous and of one float type.
"""

from collections.abc import Iterator
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from .common import Array


def scale_add(target: Array, kept: float, source: Array, factor: float) -> None:
    """Scale the start of `target`, and add a multiple of `source` to it."""
    target[: len(source)] = kept * target[: len(source)] + factor * source


def weigh_lines(target: Array, weights: Array, matrix: Array) -> None:
    """Set `target` to the weighted sum of the first lines of `matrix`."""
    target[:] = weights @ matrix[: len(weights), : len(target)]


def copy_first(array: Array, index: int) -> None:
    """Copy `array[0]`, of any type and shape, to `array[index]`."""
    array[index] = array[0]


def _chunks(builder: Any, length: Any, element: Any) -> Iterator[tuple[Any, Any]]:
    """Emit loops over `length` elements, widest lanes first. Yield each one's index and type."""
    start = length.type(0)
    for lanes in (16, 4, 1):
        end = builder.and_(length, length.type(-lanes))
        with cgutils.for_range_slice(builder, start, end, length.type(lanes)) as (index, _):
            yield index, ir.VectorType(element, lanes)
        start = end


def _address(builder: Any, array: Any, index: Any, vector: Any) -> Any:
    return builder.bitcast(builder.gep(array.data, [index]), vector.as_pointer())


def _load(builder: Any, array: Any, index: Any, vector: Any) -> Any:
    return builder.load(_address(builder, array, index, vector), align=4)


def _times(builder: Any, scalar: Any, values: Any) -> Any:
    first = builder.insert_element(values.type(None), scalar, ir.IntType(32)(0))
    everywhere = ir.VectorType(ir.IntType(32), values.type.count)(None)
    return builder.fmul(builder.shuffle_vector(first, first, everywhere), values)


@intrinsic
def _scale_add(_: Any, target: Any, kept: Any, source: Any, factor: Any) -> Any:
    assert target.layout == source.layout == "C" and target.dtype == source.dtype

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        out = context.make_array(target)(context, builder, values[0])
        added = context.make_array(source)(context, builder, values[2])
        for i, vector in _chunks(builder, added.nitems, values[1].type):
            old = _times(builder, values[1], _load(builder, out, i, vector))
            new = builder.fadd(old, _times(builder, values[3], _load(builder, added, i, vector)))
            builder.store(new, _address(builder, out, i, vector), align=4)

    return numba.void(target, target.dtype, source, target.dtype), generate


@intrinsic
def _weigh_lines(_: Any, target: Any, weights: Any, matrix: Any) -> Any:
    assert all(a.layout == "C" and a.dtype == target.dtype for a in (target, weights, matrix))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        out, factors, lines = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, values, strict=True)
        )
        width = builder.extract_value(lines.shape, 1)
        for i, vector in _chunks(builder, out.nitems, context.get_value_type(target.dtype)):
            total = cgutils.alloca_once_value(builder, vector(None))
            with cgutils.for_range(builder, factors.nitems) as loop:
                line = _load(builder, lines, builder.add(builder.mul(loop.index, width), i), vector)
                term = _times(builder, builder.load(builder.gep(factors.data, [loop.index])), line)
                builder.store(builder.fadd(builder.load(total), term), total)
            builder.store(builder.load(total), _address(builder, out, i, vector), align=4)

    return numba.void(target, weights, matrix), generate


@intrinsic
def _copy_first(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        whole = context.make_array(array)(context, builder, values[0])
        size = builder.extract_value(whole.strides, 0)
        target = cgutils.pointer_add(builder, whole.data, builder.mul(size, values[1]))
        cgutils.raw_memmove(builder, target, whole.data, size, 1)

    return numba.void(array, numba.intp), generate


if not numba.config.DISABLE_JIT:
    scale_add, weigh_lines, copy_first = _scale_add, _weigh_lines, _copy_first  # noqa: F811
