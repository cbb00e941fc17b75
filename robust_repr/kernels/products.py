"""The matrix products that are most of the forward and backward passes of training."""

from typing import Any

import numpy as np
from numba import void
from numba.core import cgutils
from numba.extending import intrinsic

from .simd import INDEX, VectorCode, compiled

BLOCK = 64  # Taps that are multiplied at a time.
WORDS = 6  # With 4 registers of sums for each, 24 of AVX-512's 32; with 2, 12 of AVX2's 16.
_CACHE_LINE = 64

_LANES = 16
_PANEL = 5 * _LANES  # As many columns as the registers of AVX2, AVX-512 and NEON all hold.


@compiled
def aligned(rows: int, columns: int, like: np.ndarray) -> np.ndarray:
    """Return an empty matrix that starts on a cache line, which TensorFlow need not copy."""
    space = np.empty(rows * columns + _CACHE_LINE, like.dtype)
    skip = (_CACHE_LINE - np.int64(space.ctypes.data % _CACHE_LINE)) // space.itemsize
    return space[skip : skip + rows * columns].reshape((rows, columns))


@compiled
def multiply(vectors: np.ndarray, taps: np.ndarray, products: np.ndarray) -> None:
    """Set `products[:, : len(taps)] = vectors @ taps.T`, where `products` has `BLOCK` columns."""
    words, dimension = vectors.shape
    columns = aligned(dimension, BLOCK, vectors)
    if len(taps) < BLOCK:
        columns[:] = 0
    for d in range(dimension):
        for tap in range(len(taps)):
            columns[d, tap] = taps[tap, d]
    for first in range(0, words, WORDS):
        tile(products, vectors, columns, first, words - 1, dimension)


@intrinsic
def tile(
    typing: Any, products: Any, vectors: Any, columns: Any, first: Any, last: Any, dimension: Any
) -> Any:
    """Set `products[r] = vectors[r] @ columns` for `WORDS` rows from `first`, up to `last`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code = VectorCode(context, builder, signature, arguments)
        products, vectors, columns, first, last, dimension = code.arguments
        lanes = (256 if code.has_wide_registers else 64) // code.number_size
        rows = [builder.add(first, INDEX(number)) for number in range(WORDS)]
        rows = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in rows]
        for left in range(0, BLOCK, lanes):
            sums = [code.running_sum(lanes) for _ in rows]
            with cgutils.for_range(builder, dimension) as loop:
                taps = code.load(columns, code.place(loop.index, BLOCK, left), lanes)
                for row, running in zip(rows, sums, strict=True):
                    number = code.spread(vectors, code.place(row, dimension, loop.index), lanes)
                    code.add_product(running, number, taps)
            for row, running in zip(rows, sums, strict=True):
                code.store(builder.load(running), products, code.place(row, BLOCK, left))

    return void(products, vectors, columns, first, last, dimension), generate


@compiled
def weighted_sums(
    bounds: np.ndarray, rows: np.ndarray, factors: np.ndarray, matrix: np.ndarray
) -> np.ndarray:
    """Return the product of a sparse matrix in CSR form and `matrix`.

    Row r sums `factors[i] * matrix[rows[i]]` for `bounds[r] <= i < bounds[r + 1]`.
    """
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
    """Set `target.flat[to : to + _PANEL] = source.flat[start : start + _PANEL]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code = VectorCode(context, builder, signature, arguments)
        target, to, source, start = code.arguments
        code.store(code.load(source, start, _PANEL), target, to)

    return void(target, to, source, start), generate


@intrinsic
def _sum_rows(
    typing: Any, total: Any, at: Any, panel: Any, rows: Any, factors: Any, start: Any, stop: Any
) -> Any:
    """Set `total.flat[at : at + _PANEL]` to Σ `factors[i] * panel[rows[i]]`, start ≤ i < stop."""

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
