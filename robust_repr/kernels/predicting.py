"""The inner loops of prediction, which need not remember where each maximum was."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numba
import numpy as np
from numba import uint64

from robust_repr.kernels.simd import LANES, add, compiled, larger, load, load_one, prefetch, store
from robust_repr.text.codes import CONTINUES, ROWS, STEPS

_TOKENS_A_THREAD = 10_000  # Some milliseconds of work, which repay starting a thread.
_PASSAGE = 48  # Words whose rows stay in the processor's cache while each filter visits them.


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


def running_max(
    projected: np.ndarray, codes: np.ndarray, offsets: np.ndarray, widths: np.ndarray
) -> np.ndarray:
    """For each text and filter, the sum of its best window; zero for a text without words.

    Args:
        projected: For each word, its product with each tap of each width, a block of filters each.
        codes: Rows of `projected`, or mixtures of them.
        offsets: Where each text starts in `codes`, and where the last ends.
        widths: The windows' widths.
    """
    return _running_max(np.ascontiguousarray(projected, np.float32), codes, offsets, widths)


@compiled
def _running_max(
    projected: np.ndarray, codes: np.ndarray, offsets: np.ndarray, widths: np.ndarray
) -> np.ndarray:
    """Takes a text in passages, and notes where in memory each of their words has its row."""
    size, gap = projected.shape[1], widths.max() - 1
    filters = size // widths.sum()
    pooled = np.zeros((len(offsets) - 1, len(widths) * filters), np.float32)
    # A ring of rows for mixed words, and then a row of zeros for beyond a text's ends.
    spare = np.zeros((gap + _PASSAGE + 1, size), np.float32)
    table, ring = np.int64(projected.ctypes.data), np.int64(spare.ctypes.data)
    zeros, turn = ring + (gap + _PASSAGE) * 4 * size, 0
    rows = np.empty(gap + _PASSAGE + gap, np.int64)
    for text in range(len(pooled)):
        t, end = offsets[text], offsets[text + 1]
        if t < end:
            pooled[text] = -np.inf
        rows[:gap] = zeros
        while t < end:
            count = gap
            while t < end and count < gap + _PASSAGE:
                if codes[t] < ROWS and (t + 1 == end or codes[t + 1] < CONTINUES):
                    rows[count] = table + np.int64(codes[t]) * 4 * size
                    for line in range(0, 4 * size, 64):
                        prefetch(rows[count] + line)
                    t += 1
                else:
                    turn = (turn + 1) % (gap + _PASSAGE)
                    rows[count] = ring + turn * 4 * size
                    t = _mix(spare[turn], projected, codes, t, end)
                count += 1
            rows[count : count + gap] = zeros
            tap = 0
            for i, width in enumerate(widths):
                last = count + (width - 1) * (t == end)  # Windows hang over the text's end.
                best = pooled[text, i * filters : (i + 1) * filters]
                _raise_to_windows(best, rows[gap - width + 1 : last], width, tap)
                tap += width * filters
            for i in range(gap):  # The next passage's first windows start in this one.
                rows[i] = rows[count - gap + i]
    spare[0, 0] = 0  # It is used through its address, so must not be freed before now.
    return pooled


@compiled
def _raise_to_windows(best: np.ndarray, rows: np.ndarray, width: int, tap: int) -> None:
    """Raise `best` to each window's sum. `rows` are addresses, and `tap` is a column."""
    filters, windows = len(best), len(rows) - width + 1
    if filters < LANES:
        for first in range(windows):
            for f in range(filters):
                total = np.float32(0)
                for k in range(width):
                    total += load_one(rows[first + k] + 4 * (tap + k * filters + f))
                best[f] = max(best[f], total)
        return
    for start in range(0, filters, LANES):
        f = min(start, filters - LANES)  # The last block may overlap the one before it.
        address, column = np.int64(best.ctypes.data) + 4 * f, 4 * (tap + f)
        so_far = load(address)
        for first in range(windows):
            window = load(rows[uint64(first)] + column)
            for k in range(1, width):
                window = add(window, load(rows[uint64(first + k)] + column + 4 * k * filters))
            so_far = larger(window, so_far)
        store(address, so_far)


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


@compiled
def word_evidence(scores: np.ndarray, codes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For each text, the sum of its words' rows of `scores` over the root of its length."""
    result = np.zeros((len(offsets) - 1, scores.shape[1]), scores.dtype)
    for text in range(len(result)):
        words = 0
        for code in codes[offsets[text] : offsets[text + 1]]:
            words += code < CONTINUES
            if code % ROWS < len(scores):
                weight = 1 - code // ROWS % STEPS / STEPS
                for column in range(scores.shape[1]):
                    result[text, column] += weight * scores[code % ROWS, column]
        result[text] /= np.sqrt(max(words, 1))
    return result
