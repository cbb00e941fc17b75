"""The product of a sparse matrix and a dense one, which is most of the backward pass."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import uint64, void
from numba.core import cgutils
from numba.extending import intrinsic

from robust_repr.kernels.compiling import compiled

_LANES = 16
_PANEL = 5 * _LANES  # As many columns as the registers of AVX2, AVX-512 and NEON all hold.


@compiled
def weighted_sums(
    targets: np.ndarray, sources: np.ndarray, weights: np.ndarray, matrix: np.ndarray, size: int
) -> np.ndarray:
    """`size` rows, where `result[targets[i]] += weights[i] * matrix[sources[i]]` for each i."""
    bounds = np.zeros(size + 2, np.int64)  # A counting sort brings each target's terms together.
    for target in targets:
        bounds[target + 2] += 1
    for target in range(size):
        bounds[target + 2] += bounds[target + 1]
    rows, factors = np.empty_like(sources), np.empty_like(weights)
    for i, target in enumerate(targets):
        place = uint64(bounds[target + 1])
        rows[place], factors[place] = sources[i], weights[i]
        bounds[target + 1] += 1

    # A panel of columns at a time, aligned to cache lines, stays in the core's own cache.
    space = np.zeros(len(matrix) * _PANEL + 64, matrix.dtype)
    panel = space[(64 - np.int64(space.ctypes.data % 64)) // space.itemsize :]
    result, total = np.empty((size, matrix.shape[1]), matrix.dtype), np.empty(_PANEL, matrix.dtype)
    for first in range(0, matrix.shape[1], _PANEL):
        left, width = uint64(first), uint64(min(_PANEL, matrix.shape[1] - first))
        for row in range(uint64(len(matrix))):
            for d in range(width):
                panel[row * uint64(_PANEL) + d] = matrix[row, left + d]
        for target in range(size):
            _sum_rows(total, panel, rows, factors, bounds[target], bounds[target + 1])
            for d in range(width):
                result[uint64(target), left + d] = total[d]
    return result


@intrinsic
def _sum_rows(
    typing: Any, total: Any, panel: Any, rows: Any, factors: Any, start: Any, stop: Any
) -> Any:
    """`total[:] = Σ factors[i] * panel[rows[i]]` for i in `range(start, stop)`.

    Written in LLVM's portable vector type, because a Numba loop keeps the sum in memory and not
    in registers.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        total, panel, rows, factors = (
            context.make_array(kind)(context, builder, value).data
            for kind, value in zip(signature.args[:4], arguments[:4], strict=True)
        )
        vector = ir.VectorType(context.get_value_type(signature.args[0].dtype), _LANES)
        index, zeros = ir.IntType(64), ir.Constant(vector, None)
        first_lane = ir.Constant(ir.VectorType(ir.IntType(32), _LANES), None)
        sums = [cgutils.alloca_once_value(builder, zeros) for _ in range(_PANEL // _LANES)]

        def block(array: Any, offset: Any, number: int) -> Any:
            place = builder.gep(array, [builder.add(offset, index(number * _LANES))])
            return builder.bitcast(place, vector.as_pointer())

        with cgutils.for_range(builder, arguments[5], start=arguments[4]) as loop:
            row = builder.zext(builder.load(builder.gep(rows, [loop.index])), index)
            factor = builder.load(builder.gep(factors, [loop.index]))
            factor = builder.insert_element(zeros, factor, index(0))
            factor = builder.shuffle_vector(factor, zeros, first_lane)
            for number, running in enumerate(sums):
                term = builder.load(block(panel, builder.mul(row, index(_PANEL)), number), align=4)
                term = builder.fmul(factor, term, flags=["contract"])
                term = builder.fadd(builder.load(running), term, flags=["contract"])
                builder.store(term, running)
        for number, running in enumerate(sums):
            builder.store(builder.load(running), block(total, index(0), number), align=4)

    return void(total, panel, rows, factors, start, stop), generate
