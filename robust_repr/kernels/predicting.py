"""The inner loops of prediction, which need not remember where each maximum was."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numba
import numpy as np
from numba import uint64

from robust_repr.kernels.compiling import compiled
from robust_repr.text.codes import CONTINUES, ROWS, STEPS

_TOKENS_A_THREAD = 4000  # Some milliseconds of work, which repay starting a thread.


def pooled_scores(
    projected: np.ndarray,
    codes: np.ndarray,
    offsets: np.ndarray,
    widths: np.ndarray,
    bias: np.ndarray,
    by_class: np.ndarray,
) -> np.ndarray:
    """`relu(running_max(...) + bias) @ by_class.T`, on as many cores as pay.

    Numba's own parallel loops are not used, because some of their back ends fail after a fork.
    """

    def score(part: np.ndarray) -> np.ndarray:
        return _head(running_max(projected, codes, part, widths), bias, by_class)

    threads = min(len(codes) // _TOKENS_A_THREAD, getattr(numba.config, "NUMBA_NUM_THREADS", 1))
    if threads < 2:
        return score(offsets)
    cuts = np.searchsorted(offsets, np.arange(1, threads) * len(codes) // threads).tolist()
    first, *others = (offsets[a : b + 1] for a, b in pairwise([0, *cuts, len(offsets) - 1]))
    with ThreadPoolExecutor(len(others)) as pool:
        rest = pool.map(score, others)
        return np.concatenate([score(first), *rest])


@compiled
def _head(pooled: np.ndarray, bias: np.ndarray, by_class: np.ndarray) -> np.ndarray:
    """Not by BLAS, whose threads go on spinning after a product and would slow ours."""
    scores = np.empty((len(pooled), len(by_class)), pooled.dtype)
    zero, size = pooled.dtype.type(0), uint64(pooled.shape[1])
    for text in range(uint64(len(pooled))):
        for i in range(size):
            value = pooled[text, i] + bias[i]
            pooled[text, i] = value if value > zero else zero
        for label in range(uint64(len(by_class))):
            total = zero
            for i in range(size):
                total += pooled[text, i] * by_class[label, i]
            scores[text, label] = total
    return scores


@compiled
def running_max(
    projected: np.ndarray, codes: np.ndarray, offsets: np.ndarray, widths: np.ndarray
) -> np.ndarray:
    """The sums that `max_pool` gives, for `codes` of the rows of `projected`, without padding.

    A large `projected` lies outside the processor's caches, so each word's row is read once, from
    end to end. For each width, block k of `old` is the sum of the window that has had k words.
    """
    filters = uint64(projected.shape[1] // widths.sum())
    pooled = np.zeros((len(offsets) - 1, len(widths) * np.int64(filters)), projected.dtype)
    old = np.zeros(projected.shape[1] + pooled.shape[1], projected.dtype)
    new, mixture = np.zeros_like(old), np.zeros(projected.shape[1], projected.dtype)
    for text, best in enumerate(pooled):
        t, end = offsets[text], offsets[text + 1]
        if t == end:
            continue
        best[:], old[:] = -np.inf, 0
        while t < end:
            if codes[t] < ROWS and (t + 1 == end or codes[t + 1] < CONTINUES):
                row = projected[codes[t]]
                t += 1
            else:
                row = mixture
                t = _mix(mixture, projected, codes, t, end)
            tap, out = uint64(0), uint64(0)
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


@compiled
def _mix(mixture: np.ndarray, projected: np.ndarray, codes: np.ndarray, t: int, end: int) -> int:
    """Fill `mixture` for the word that starts at code `t`, and return where the next starts."""
    mixture[:] = 0
    while True:
        row = uint64(codes[t] % ROWS)
        weight = projected.dtype.type(1 - codes[t] // ROWS % STEPS / STEPS)
        for i in range(uint64(len(mixture))):
            mixture[i] += weight * projected[row, i]
        t += 1
        if t == end or codes[t] < CONTINUES:
            return t
