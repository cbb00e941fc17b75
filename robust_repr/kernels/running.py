"""The max-pooled convolution for prediction, which need not remember where each maximum was."""

import numpy as np
from numba import uint64

from robust_repr.kernels.compiling import compiled


@compiled
def running_max(
    projected: np.ndarray, rows: np.ndarray, offsets: np.ndarray, widths: np.ndarray
) -> np.ndarray:
    """The sums that `max_pool` gives, for `rows` without padding.

    A large `projected` lies outside the processor's caches, so each token's row is read once, from
    end to end. For each width, block k of `old` is the sum of the window that has had k tokens.
    """
    filters = uint64(projected.shape[1] // widths.sum())
    pooled = np.zeros((len(offsets) - 1, len(widths) * np.int64(filters)), projected.dtype)
    old = np.zeros(projected.shape[1] + pooled.shape[1], projected.dtype)
    new = np.zeros_like(old)
    for text, best in enumerate(pooled):
        if offsets[text] == offsets[text + 1]:
            continue
        best[:], old[:] = -np.inf, 0
        for t in range(offsets[text], offsets[text + 1]):
            row, tap, out = projected[rows[t]], uint64(0), uint64(0)
            for width in widths:
                span = uint64(width) * filters
                for i in range(span):
                    new[tap + out + filters + i] = old[tap + out + i] + row[tap + i]
                for f in range(filters):
                    window, so_far = new[tap + out + span + f], best[out + f]
                    best[out + f] = window if window > so_far else so_far
                tap, out = tap + span, out + filters
            old, new = new, old
        tap, out = uint64(0), uint64(0)
        for width in widths:  # The windows that hang over the text's end.
            for _ in range(width):
                tap += filters
                for f in range(filters):
                    window, so_far = old[tap + out + f], best[out + f]
                    best[out + f] = window if window > so_far else so_far
            out += filters
    return pooled
