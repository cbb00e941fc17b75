"""The inner loops of a max-pooled wide convolution.

The convolution's weights are one matrix, `kernel`, with a row (a "tap") for each width, offset
within the window and filter, in that order. Texts lie end to end in `rows`, parted by `offsets`;
`rows[t]` says which row of `vectors` holds token t, or is -1 for padding.

Unsigned indices spare Numba its check for negative ones, which would stop vectorisation.
"""

import numpy as np
from numba import uint64

from robust_repr.kernels.compiling import compiled
from robust_repr.kernels.sparse import weighted_sums


@compiled
def max_pool(
    projected: np.ndarray, rows: np.ndarray, offsets: np.ndarray, widths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each text and filter, the best window's sum and its start within the text.

    `projected` is `vectors @ kernel.T`. A window counts if it holds a token; a text with no
    tokens pools to zero.
    """
    texts, filters = len(offsets) - 1, uint64(projected.shape[1] // widths.sum())
    pooled = np.zeros((texts, len(widths) * np.int64(filters)), projected.dtype)
    starts = np.zeros(pooled.shape, np.int32)
    window = np.empty(filters, projected.dtype)
    for text in range(texts):
        first, end = offsets[text], offsets[text + 1]
        while end > first and rows[end - 1] < 0:
            end -= 1
        tap, out, i = uint64(0), uint64(0), uint64(text)
        for width in widths:
            seen = False
            for start in range(first - width + 1, end):
                empty = True
                for t in range(max(start, first), min(start + width, end)):
                    if rows[t] < 0:
                        continue
                    row, column = uint64(rows[t]), tap + uint64(t - start) * filters
                    if empty:
                        for f in range(filters):
                            window[f] = projected[row, column + f]
                    else:
                        for f in range(filters):
                            window[f] += projected[row, column + f]
                    empty = False
                if empty:
                    continue
                here = np.int32(start - first)
                for f in range(filters):
                    best, where = pooled[i, out + f], starts[i, out + f]
                    better = (window[f] > best) | (not seen)
                    pooled[i, out + f] = window[f] if better else best
                    starts[i, out + f] = here if better else where
                seen = True
            tap += uint64(width) * filters
            out += filters
    return pooled, starts


@compiled
def winning_rows(
    starts: np.ndarray, rows: np.ndarray, offsets: np.ndarray, widths: np.ndarray
) -> np.ndarray:
    """`picks[tap, text]`: the row of `vectors` under that tap in the best window, or -1."""
    texts, filters = starts.shape[0], starts.shape[1] // len(widths)
    picks = np.empty((widths.sum() * filters, texts), np.int32)
    tap = 0
    for w, width in enumerate(widths):
        for offset in range(width):
            for out in range(w * filters, (w + 1) * filters):
                for text in range(texts):
                    t = offsets[text] + starts[text, out] + offset
                    picks[tap, text] = rows[t] if offsets[text] <= t < offsets[text + 1] else -1
                tap += 1
    return picks


# Once the windows are fixed, with `outputs[tap]` the filter that a tap feeds,
#
#     S = Σ over taps and texts of  upstream[text, outputs[tap]] · vectors[pick] · kernel[tap]
#
# is linear in each of upstream, vectors and kernel. The three functions below are its three
# partial derivatives, so together they give derivatives of any order. Each touches one window
# for a text and filter, where a dense backward pass would multiply by zero for all the others.


@compiled
def by_upstream(
    vectors: np.ndarray, kernel: np.ndarray, picks: np.ndarray, outputs: np.ndarray
) -> np.ndarray:
    result = np.zeros((picks.shape[1], outputs.max() + 1), vectors.dtype)
    for tap in range(uint64(picks.shape[0])):
        for text in range(picks.shape[1]):
            if picks[tap, text] >= 0:
                row, total = uint64(picks[tap, text]), vectors.dtype.type(0)
                for d in range(uint64(vectors.shape[1])):
                    total += vectors[row, d] * kernel[tap, d]
                result[text, outputs[tap]] += total
    return result


@compiled
def by_vectors(
    upstream: np.ndarray, kernel: np.ndarray, picks: np.ndarray, outputs: np.ndarray, size: int
) -> np.ndarray:
    taps, rows, weights = _terms(upstream, picks, outputs)
    return weighted_sums(rows, taps, weights, kernel, size)


@compiled
def by_kernel(
    upstream: np.ndarray, vectors: np.ndarray, picks: np.ndarray, outputs: np.ndarray
) -> np.ndarray:
    taps, rows, weights = _terms(upstream, picks, outputs)
    return weighted_sums(taps, rows, weights, vectors, len(picks))


@compiled
def _terms(
    upstream: np.ndarray, picks: np.ndarray, outputs: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The tap, row and weight of each term of S that is not zero. ReLU zeroes many, at random, so
    the loop always writes and only sometimes advances, in place of a branch."""
    taps, rows = np.empty(picks.size, np.uint32), np.empty(picks.size, np.uint32)
    weights, count = np.empty(picks.size, upstream.dtype), uint64(0)
    by_output = np.ascontiguousarray(upstream.T)
    for tap in range(uint64(picks.shape[0])):
        output = uint64(outputs[tap])
        for text in range(uint64(picks.shape[1])):
            row, weight = picks[tap, text], by_output[output, text]
            taps[count], rows[count], weights[count] = tap, row, weight
            count += uint64((row >= 0) & (weight != 0))
    return taps[:count], rows[:count], weights[:count]
