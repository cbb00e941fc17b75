"""The inner loops of prediction, which unlike training need not record where maxima lie.

They use neither BLAS, whose threads go on spinning after a product and would slow ours, nor
Numba's parallel loops, some of whose back ends fail after a fork.
"""

import numpy as np
from numba import uint64

from ..text.codes import CONTINUES, ROWS, STEPS
from .products import BLOCK, WORDS, tile
from .simd import LANES, add, compiled, larger, load, load_one, prefetch, store

_PASSAGE = 48  # Words whose rows stay in the processor's cache while each filter visits them.
_FOLDED_TOGETHER = 16 * WORDS  # Words that share one pass over the kernel, to spare the cache.


def in_blocks(kernel: np.ndarray) -> np.ndarray:
    """Rearrange convolution weights for `fold`, to the shape (blocks, dimension, `BLOCK`)."""
    padded = np.pad(kernel, [(0, -len(kernel) % BLOCK), (0, 0)])
    blocks = padded.reshape(-1, BLOCK, kernel.shape[1]).transpose(0, 2, 1)
    return np.ascontiguousarray(blocks, np.float32)


@compiled
def fold(
    codes: np.ndarray,
    table: np.ndarray,
    blocks: np.ndarray,
    folded: np.ndarray,
    slot_of: np.ndarray,
) -> bool:
    """Multiply new embedding rows by the convolution weights, and cache the results in `folded`.

    Args:
        codes: The token ids whose embedding rows are needed.
        table: The word vectors.
        blocks: The convolution weights, from `in_blocks`.
        folded: Gets a row for each new word. No row is written twice.
        slot_of: Where each row of `table` is in `folded`, or -1. Its last item counts them.

    Returns:
        Whether `folded` had room for all the new rows.
    """
    dimension, size = table.shape[1], folded.shape[1]
    vectors = np.empty((_FOLDED_TOGETHER, dimension), np.float32)
    products = np.empty((_FOLDED_TOGETHER, BLOCK), np.float32)
    t = 0
    while t < len(codes):
        first, words = slot_of[-1], 0
        while t < len(codes) and words < _FOLDED_TOGETHER and first + words < len(folded):
            row = codes[t] % ROWS
            if row >= len(table):
                raise IndexError("A token id names a row beyond the end of the embedding table.")
            if slot_of[row] < 0:
                for d in range(uint64(dimension)):
                    vectors[words, d] = table[row, d]
                slot_of[row] = first + words
                words += 1
            t += 1
        if not words:
            break
        for block in range(len(blocks)):
            for word in range(0, words, WORDS):
                tile(products, vectors, blocks[block], word, words - 1, dimension)
            start = uint64(block * BLOCK)
            for word in range(words):
                for i in range(uint64(min(BLOCK, size - block * BLOCK))):
                    folded[first + word, start + i] = products[word, i]
        slot_of[-1] = first + words
    while t < len(codes) and codes[t] % ROWS < len(table) and slot_of[codes[t] % ROWS] >= 0:
        t += 1
    return t == len(codes)


@compiled
def pooled_scores(
    folded: np.ndarray,
    slot_of: np.ndarray,
    codes: np.ndarray,
    offsets: np.ndarray,
    widths: np.ndarray,
    bias: np.ndarray,
    by_class: np.ndarray,
) -> np.ndarray:
    """Return each text's class scores from the CNN: `relu(pooled + bias) @ by_class.T`.

    `pooled` is each convolution filter's maximum over the text's windows of words.

    An empty text pools to zero. A long text is taken `_PASSAGE` words at a time.

    Args:
        folded: Each word's products with the convolution weights, as `fold` caches them.
        slot_of: For each row of the embedding table, its row of `folded`.
        codes: The texts' token ids end to end. Each packs an embedding row and a weight.
        offsets: Where each text starts in `codes`, and where the last ends.
        widths: The windows' widths.
        bias: The bias of each filter of each width.
        by_class: The output layer's weights, a row for each class.
    """
    size, filters, gap = folded.shape[1], len(bias) // len(widths), 0
    for width in widths:
        gap = max(gap, width - 1)
    scores = np.empty((len(offsets) - 1, len(by_class)), np.float32)
    # A ring of rows for mixed words, a row of zeros for beyond a text's ends, and the maxima.
    spare = np.empty((gap + _PASSAGE + 2, size), np.float32)
    table, ring = np.int64(folded.ctypes.data), np.int64(spare.ctypes.data)
    zeros, turn, pooled = ring + (gap + _PASSAGE) * 4 * size, 0, spare[-1]
    for i in range(uint64(size)):
        spare[-2, i] = 0
    rows = np.empty(gap + _PASSAGE + gap, np.int64)
    for text in range(len(scores)):
        t, end = offsets[text], offsets[text + 1]
        for i in range(uint64(len(bias))):
            pooled[i] = -np.inf if t < end else 0
        for place in range(gap):
            rows[place] = zeros
        while t < end:
            count = gap
            while t < end and count < gap + _PASSAGE:
                if codes[t] < ROWS and (t + 1 == end or codes[t + 1] < CONTINUES):
                    rows[count] = table + np.int64(slot_of[codes[t]]) * 4 * size
                    for line in range(0, 4 * size, 64):
                        prefetch(rows[count] + line)
                    t += 1
                else:
                    turn = (turn + 1) % (gap + _PASSAGE)
                    rows[count] = ring + turn * 4 * size
                    t = _mix(spare[turn], folded, slot_of, codes, t, end)
                count += 1
            for place in range(gap):
                rows[count + place] = zeros
            tap = 0
            for number, width in enumerate(widths):
                last = count + (width - 1) * (t == end)  # Windows hang over the text's end.
                best = pooled[number * filters : (number + 1) * filters]
                _raise_to_windows(best, rows[gap - width + 1 : last], width, tap)
                tap += width * filters
            for place in range(gap):  # The next passage's first windows start in this one.
                rows[place] = rows[count - gap + place]
        for label in range(uint64(len(by_class))):
            total = np.float32(0)
            for i in range(uint64(len(bias))):
                value = pooled[i] + bias[i]
                total += (value if value > 0 else np.float32(0)) * by_class[label, i]
            scores[text, label] = total
    return scores


@compiled
def _raise_to_windows(best: np.ndarray, rows: np.ndarray, width: int, tap: int) -> None:
    """Update `best`, each filter's running maximum, with every window of `width` words.

    `rows` holds the memory address of each word's products with the convolution weights, and `tap`
    is the first column of the products for this width.
    """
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
def _mix(
    mixture: np.ndarray,
    folded: np.ndarray,
    slot_of: np.ndarray,
    codes: np.ndarray,
    t: int,
    end: int,
) -> int:
    """Set `mixture` to the weighted sum of one word's rows of `folded`.

    The word starts at `codes[t]`, and its text ends at `end`. Return where the next word starts.
    """
    for i in range(uint64(len(mixture))):
        mixture[i] = 0
    while True:
        slot = uint64(slot_of[codes[t] % ROWS])
        weight = np.float32(1 - codes[t] // ROWS % STEPS / STEPS)
        for i in range(uint64(len(mixture))):
            mixture[i] += weight * folded[slot, i]
        t += 1
        if t == end or codes[t] < CONTINUES:
            return t


@compiled
def word_evidence(scores: np.ndarray, codes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return bag-of-words class scores: each text's sum of word `scores`, over √(its length).

    `codes` holds the texts' token ids end to end, and `offsets` separates the texts.
    """
    result = np.zeros((len(offsets) - 1, scores.shape[1]), scores.dtype)
    for text in range(len(result)):
        words = 0
        for code in codes[offsets[text] : offsets[text + 1]]:
            words += code < CONTINUES
            if code % ROWS < len(scores):
                weight = 1 - code // ROWS % STEPS / STEPS
                for column in range(scores.shape[1]):
                    result[text, column] += weight * scores[code % ROWS, column]
        for column in range(scores.shape[1]):
            result[text, column] /= max(words, 1) ** 0.5
    return result
