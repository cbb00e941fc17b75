"""The inner loops of a max-pooled wide convolution.

The convolution's weights are one matrix, `kernel`, with a row (a "tap") for each width, offset
within the window and filter, in that order. `rows[text, t]` says which row of `vectors` holds
token t, or is -1 for padding.

Unsigned indices spare Numba its check for negative ones, which would stop vectorisation.
"""

import numpy as np
from numba import uint64

from .products import BLOCK, aligned, multiply, weighted_sums
from .simd import compiled


@compiled
def pool_block(
    vectors: np.ndarray,
    kernel: np.ndarray,
    rows: np.ndarray,
    widths: np.ndarray,
    which: int,
    first: int,
    pooled: np.ndarray,
    picks: np.ndarray,
) -> None:
    """Convolve and max-pool up to `BLOCK` filters of width `widths[which]`, from filter `first`.

    `pooled[text, filter]` receives the maximum over windows. For each row of `kernel`, `picks[row,
    text]` receives the row of `vectors` that it multiplied in the best window, or -1.
    """
    width, filters = widths[which], len(kernel) // widths.sum()
    count = min(BLOCK, filters - first)
    taps = widths[:which].sum() * filters + first + np.arange(width) * filters
    products = aligned(width * len(vectors), BLOCK, vectors).reshape((width, len(vectors), BLOCK))
    for offset in range(width):
        multiply(vectors, kernel[taps[offset] : taps[offset] + count], products[offset])

    best, starts = np.empty(BLOCK, vectors.dtype), np.empty(BLOCK, np.int32)
    window = np.empty_like(best)
    all_starts = np.empty((BLOCK, len(rows)), np.int32)
    for text in range(len(rows)):
        _best_windows(products, rows[text], window, best, starts)
        for f in range(count):
            pooled[text, uint64(which * filters + first + f)] = best[f]
            all_starts[f, text] = starts[f]

    for offset in range(width):
        for f in range(count):
            tap = uint64(taps[offset] + f)
            for text in range(len(rows)):
                place = all_starts[f, text] + offset
                row = rows[text, uint64(max(min(place, rows.shape[1] - 1), 0))]
                picks[tap, text] = row if (place >= 0) & (place < rows.shape[1]) else -1


@compiled
def _best_windows(
    products: np.ndarray, rows: np.ndarray, window: np.ndarray, best: np.ndarray, starts: np.ndarray
) -> None:
    """For one text, put each filter's best sum in `best`, and where its window starts in `starts`.

    A window counts if it holds a token; a text with no tokens pools to zero.
    """
    width, end = len(products), len(rows)
    while end > 0 and rows[end - 1] < 0:
        end -= 1
    best[:], starts[:] = 0, 0
    seen = False
    for start in range(1 - width, end):
        empty = True
        for t in range(max(start, 0), min(start + width, end)):
            if rows[t] < 0:
                continue
            offset, row = uint64(t - start), uint64(rows[t])
            if empty:
                for f in range(len(window)):
                    window[f] = products[offset, row, f]
            else:
                for f in range(len(window)):
                    window[f] += products[offset, row, f]
            empty = False
        if empty:
            continue
        for f in range(len(window)):
            value, where = best[f], starts[f]
            better = (window[f] > value) | (not seen)
            best[f] = window[f] if better else value
            starts[f] = np.int32(start) if better else where
        seen = True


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
    tap_bounds, rows, weights = _terms(upstream, picks, outputs)
    bounds = np.zeros(size + 2, np.int64)  # A counting sort brings each row's terms together.
    for row in rows:
        bounds[row + uint64(2)] += 1
    for i in range(size):
        bounds[i + 2] += bounds[i + 1]
    taps, factors = np.empty_like(rows), np.empty_like(weights)
    for tap in range(len(picks)):
        for term in range(uint64(tap_bounds[tap]), uint64(tap_bounds[tap + 1])):
            following = rows[term] + uint64(1)
            place = uint64(bounds[following])
            bounds[following] += 1
            taps[place], factors[place] = tap, weights[term]
    return weighted_sums(bounds[:-1], taps, factors, kernel)


@compiled
def by_kernel(
    upstream: np.ndarray, vectors: np.ndarray, picks: np.ndarray, outputs: np.ndarray
) -> np.ndarray:
    bounds, rows, weights = _terms(upstream, picks, outputs)
    return weighted_sums(bounds, rows, weights, vectors)


@compiled
def _terms(
    upstream: np.ndarray, picks: np.ndarray, outputs: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the nonzero terms of the convolution's gradient, as a sparse matrix in CSR form.

    The arrays are the offsets for each row of the convolution weights, and each term's word-vector
    row and weight. ReLU zeroes terms at random, so the loop avoids a branch.
    """
    rows, weights = np.empty(picks.size, np.uint32), np.empty(picks.size, upstream.dtype)
    bounds, count = np.zeros(len(picks) + 1, np.int64), uint64(0)
    by_output = np.empty((upstream.shape[1], len(upstream)), upstream.dtype)
    for output in range(len(by_output)):
        for text in range(len(upstream)):
            by_output[output, text] = upstream[text, output]
    for tap in range(len(picks)):
        fed = uint64(outputs[tap])
        for text in range(picks.shape[1]):
            row, weight = picks[tap, text], by_output[fed, text]
            rows[count], weights[count] = row, weight
            count += uint64((row >= 0) & (weight != 0))
        bounds[tap + 1] = count
    return bounds, rows[:count], weights[:count]
