"""The product of a batch's words and a few taps of the kernel, which is most of a forward pass."""

from typing import Any

import numpy as np
from numba import void
from numba.core import cgutils
from numba.extending import intrinsic

from robust_repr.kernels.compiling import compiled
from robust_repr.kernels.registers import INDEX, VectorCode

BLOCK = 64  # Taps that are multiplied at a time.
_WORDS = 6  # With 4 registers of sums for each, 24 of AVX-512's 32; with 2, 12 of AVX2's 16.
_CACHE_LINE = 64


@compiled
def aligned(rows: int, columns: int, like: np.ndarray) -> np.ndarray:
    """An empty matrix that starts on a cache line. TensorFlow takes such a one without a copy."""
    space = np.empty(rows * columns + _CACHE_LINE, like.dtype)
    skip = (_CACHE_LINE - np.int64(space.ctypes.data % _CACHE_LINE)) // space.itemsize
    return space[skip : skip + rows * columns].reshape((rows, columns))


@compiled
def multiply(vectors: np.ndarray, taps: np.ndarray, products: np.ndarray) -> None:
    """`products[:, : len(taps)] = vectors @ taps.T`, where `products` has `BLOCK` columns."""
    words, dimension = vectors.shape
    columns = aligned(dimension, BLOCK, vectors)
    if len(taps) < BLOCK:
        columns[:] = 0
    for d in range(dimension):
        for tap in range(len(taps)):
            columns[d, tap] = taps[tap, d]
    for first in range(0, words, _WORDS):
        _tile(products, vectors, columns, first, words - 1, dimension)


@intrinsic
def _tile(
    typing: Any, products: Any, vectors: Any, columns: Any, first: Any, last: Any, dimension: Any
) -> Any:
    """`products[r] = vectors[r] @ columns` for `_WORDS` rows from `first`, up to `last`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code = VectorCode(context, builder, signature, arguments)
        products, vectors, columns, first, last, dimension = code.arguments
        lanes = (256 if code.has_wide_registers else 64) // code.number_size
        rows = [builder.add(first, INDEX(number)) for number in range(_WORDS)]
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
