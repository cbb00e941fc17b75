"""The inner loops of prediction, which need not remember where each maximum was."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numba
import numpy as np
from numba import uint64

from robust_repr.kernels.compiling import compiled

_TOKENS_A_THREAD = 4000  # Some milliseconds of work, which repay starting a thread.


def pooled_scores(
    projected: np.ndarray,
    rows: np.ndarray,
    offsets: np.ndarray,
    widths: np.ndarray,
    bias: np.ndarray,
    by_class: np.ndarray,
) -> np.ndarray:
    """`relu(running_max(...) + bias) @ by_class.T`, on as many cores as pay.

    Numba's own parallel loops are not used, because some of their back ends fail after a fork.
    """

    def score(part: np.ndarray) -> np.ndarray:
        return _head(running_max(projected, rows, part, widths), bias, by_class)

    threads = min(len(rows) // _TOKENS_A_THREAD, getattr(numba.config, "NUMBA_NUM_THREADS", 1))
    if threads < 2:
        return score(offsets)
    cuts = np.searchsorted(offsets, np.arange(1, threads) * len(rows) // threads).tolist()
    first, *others = (offsets[a : b + 1] for a, b in pairwise([0, *cuts, len(offsets) - 1]))
    with ThreadPoolExecutor(len(others)) as pool:
        rest = pool.map(score, others)
        return np.concatenate([score(first), *rest])


@compiled
def _head(pooled: np.ndarray, bias: np.ndarray, by_class: np.ndarray) -> np.ndarray:
    """Not by BLAS, whose threads go on spinning after a product and would slow ours."""
    scores = np.empty((len(pooled), len(by_class)), pooled.dtype)
    for text, h in enumerate(pooled):
        for i in range(uint64(len(h))):
            h[i] = max(h[i] + bias[i], 0)
        for label, weights in enumerate(by_class):
            total = pooled.dtype.type(0)
            for i in range(uint64(len(h))):
                total += h[i] * weights[i]
            scores[text, label] = total
    return scores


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
