"""The edit distance of `text.slips`, compiled. Exports use the NumPy version there."""

import numpy as np

from robust_repr.kernels.compiling import compiled
from robust_repr.text.slips import ACCENT, KINDS, REPEAT, START

_SIZE = len(KINDS)


@compiled
def edit_distances(
    written: np.ndarray, meant: np.ndarray, bases: np.ndarray, kinds: np.ndarray, prices: np.ndarray
) -> np.ndarray:
    """The price of the cheapest edits that turn each row of `meant` into that row of `written`.

    Args:
        written: A letter matrix without padding.
        meant: A letter matrix.
        bases: Each letter without its accents.
        kinds: The kind of each of those.
        prices: A flat table for each of `EDITS`.
    """
    replace, drop, add, swap = prices[0], prices[1], prices[2], prices[3]
    result = np.empty(len(written), np.int64)
    # best[i, j] is the price of writing the first j letters meant as the first i written.
    best = np.zeros((written.shape[1] + 1, meant.shape[1] + 1), np.int64)
    ours, theirs = (
        np.empty((3, written.shape[1]), np.int64),
        np.empty((3, meant.shape[1]), np.int64),
    )
    for pair in range(len(written)):
        height = _describe(ours, written[pair], bases, kinds, add, written.shape[1])
        width = _describe(theirs, meant[pair], bases, kinds, drop, np.count_nonzero(meant[pair]))
        for j in range(width):
            best[0, j + 1] = best[0, j] + theirs[2, j]
        for i in range(height):
            best[i + 1, 0] = best[i, 0] + ours[2, i]
            for j in range(width):
                if ours[0, i] == theirs[0, j]:
                    price = best[i, j] + ACCENT * (written[pair, i] != meant[pair, j])
                else:
                    price = best[i, j] + replace[theirs[1, j] * _SIZE + ours[1, i]]
                price = min(price, best[i, j + 1] + ours[2, i], best[i + 1, j] + theirs[2, j])
                if i and j and ours[0, i] == theirs[0, j - 1] and ours[0, i - 1] == theirs[0, j]:
                    swapping = swap[theirs[1, j - 1] * _SIZE + theirs[1, j]]
                    price = min(price, best[i - 1, j - 1] + swapping)
                best[i + 1, j + 1] = price
        result[pair] = best[height, width]
    return result


@compiled
def _describe(
    out: np.ndarray,
    letters: np.ndarray,
    bases: np.ndarray,
    kinds: np.ndarray,
    prices: np.ndarray,
    length: int,
) -> int:
    """Fill the rows of `out` with each letter's base, kind, and price to add or drop."""
    for i in range(length):
        out[0, i] = bases[letters[i]]
        out[1, i] = kinds[out[0, i]]
        before = START if i == 0 else REPEAT if out[0, i] == out[0, i - 1] else out[1, i - 1]
        out[2, i] = prices[before * _SIZE + out[1, i]]
    return length
