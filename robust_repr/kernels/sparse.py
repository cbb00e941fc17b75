"""The product of a sparse matrix and a dense one, which is most of the backward pass."""

from typing import Any

import numpy as np
from numba import void
from numba.core import cgutils
from numba.extending import intrinsic

from robust_repr.kernels.compiling import compiled
from robust_repr.kernels.dense import aligned
from robust_repr.kernels.registers import INDEX, VectorCode

_LANES = 16
_PANEL = 5 * _LANES  # As many columns as the registers of AVX2, AVX-512 and NEON all hold.


@compiled
def weighted_sums(
    bounds: np.ndarray, rows: np.ndarray, factors: np.ndarray, matrix: np.ndarray
) -> np.ndarray:
    """Row r is the sum of `factors[i] * matrix[rows[i]]` over `range(*bounds[r : r + 2])`."""
    size, columns = len(bounds) - 1, matrix.shape[1]
    result, total = aligned(size, columns, matrix), np.empty(_PANEL, matrix.dtype)
    # A panel of columns at a time, aligned to cache lines, stays in the core's own cache.
    panel = aligned(len(matrix), _PANEL, matrix)
    if columns < _PANEL:
        panel[:] = 0
    for first in range(0, columns, _PANEL):
        whole = columns >= _PANEL
        left = min(first, columns - _PANEL) if whole else 0  # The last overlaps the one before.
        for row in range(len(matrix)):
            if whole:
                _copy(panel, row * _PANEL, matrix, row * columns + left)
            else:
                for d in range(columns):
                    panel[row, d] = matrix[row, d]
        for row in range(size):
            start, stop = bounds[row], bounds[row + 1]
            if whole:
                _sum_rows(result, row * columns + left, panel, rows, factors, start, stop)
            else:
                _sum_rows(total, 0, panel, rows, factors, start, stop)
                for d in range(columns):
                    result[row, d] = total[d]
    return result


@intrinsic
def _copy(typing: Any, target: Any, to: Any, source: Any, start: Any) -> Any:
    """`target.flat[to : to + _PANEL] = source.flat[start : start + _PANEL]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code = VectorCode(context, builder, signature, arguments)
        target, to, source, start = code.arguments
        code.store(code.load(source, start, _PANEL), target, to)

    return void(target, to, source, start), generate


@intrinsic
def _sum_rows(
    typing: Any, total: Any, at: Any, panel: Any, rows: Any, factors: Any, start: Any, stop: Any
) -> Any:
    """`total.flat[at : at + _PANEL] = Σ factors[i] * panel[rows[i]]` for i from start to stop."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code = VectorCode(context, builder, signature, arguments)
        total, at, panel, rows, factors, start, stop = code.arguments
        sums = [code.running_sum(_LANES) for _ in range(0, _PANEL, _LANES)]
        with cgutils.for_range(builder, stop, start=start) as loop:
            row = builder.zext(builder.load(builder.gep(rows, [loop.index])), INDEX)
            factor = code.spread(factors, loop.index, _LANES)
            for number, running in enumerate(sums):
                place = code.place(row, _PANEL, number * _LANES)
                code.add_product(running, factor, code.load(panel, place, _LANES))
        for number, running in enumerate(sums):
            code.store(builder.load(running), total, code.place(number, _LANES, at))

    return void(total, at, panel, rows, factors, start, stop), generate
