"""What processors do well and numba cannot say, written as LLVM instructions.

LLVM turns them into whatever the machine has. Arrays must be C-contiguous.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from recsys_core import Array

LANES = 8
LINE = 16
"""float32 values in a cache line."""
_INT, _EIGHT = ir.IntType(32), ir.VectorType(ir.FloatType(), LANES)
# Three rounds of these shuffles transpose 8 × 8. Each pairs the rows that are this far apart.
_ROUNDS = (
    (4, [0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15]),
    (2, [0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15]),
    (1, [0, 8, 2, 10, 4, 12, 6, 14], [1, 9, 3, 11, 5, 13, 7, 15]),
)


def aligned_zeros(rows: int, width: int) -> Array:
    """A float32 matrix that starts a cache line, so that a row spans as few as it can."""
    room = np.zeros(rows * width + LINE, np.float32)
    skip = -room.ctypes.data // room.itemsize % LINE
    return room[skip : skip + rows * width].reshape(rows, width)


def _data(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return context.make_array(kind)(context, builder, array).data


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, *kinds: Any) -> Any:
    """`prefetch(array, at)`: start to load this flat position into the cache, and do not wait."""

    def generate(context: Any, builder: Any, _: Any, packed: Any) -> None:
        array, at = cgutils.unpack_tuple(builder, packed[0])
        address = builder.gep(_data(context, builder, kinds[0], array), [at])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        to_read, to_keep, as_data = _INT(0), _INT(3), _INT(1)
        builder.call(function, [builder.bitcast(address, kind.args[0]), to_read, to_keep, as_data])

    return types.void(types.StarArgTuple(kinds)), generate


@intrinsic  # type: ignore[untyped-decorator]
def transpose_block(_: Any, *kinds: Any) -> Any:
    """`transpose_block(source, rows, n, k, target, at, stride)`, for float32 and int64 positions.

    For r and c below 8: `target[at + c * stride + r] = source.flat[rows[n + r] + k + c]`.
    """

    def generate(context: Any, builder: Any, _: Any, packed: Any) -> None:
        values = cgutils.unpack_tuple(builder, packed[0])
        source, rows, target = (_data(context, builder, kinds[i], values[i]) for i in (0, 1, 4))
        n, k, at, stride = (values[i] for i in (2, 3, 5, 6))

        def eight(array: Any, position: Any) -> Any:
            return builder.bitcast(builder.gep(array, [position]), _EIGHT.as_pointer())

        firsts = (builder.load(builder.gep(rows, [builder.add(n, n.type(r))])) for r in range(8))
        block = [builder.load(eight(source, builder.add(first, k)), align=4) for first in firsts]
        for apart, *masks in _ROUNDS:
            for r in (r for r in range(LANES) if not r & apart):
                block[r], block[r + apart] = [
                    builder.shuffle_vector(block[r], block[r + apart], ir.VectorType(_INT, 8)(mask))
                    for mask in masks
                ]
        for c, column in enumerate(block):
            position = builder.add(at, builder.mul(stride, stride.type(c)))
            builder.store(column, eight(target, position), align=4)

    return types.void(types.StarArgTuple(kinds)), generate
