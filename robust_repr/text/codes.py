"""The int32 codes that stand for a word whose vector is a weighted mixture of table rows.

A word is one code, or several in a row. Its vector is the sum of their weights times their rows.

    bits 0 to 19    the row of the table
    bits 20 to 29   by how many 1024ths the weight is below 1
    bit 30          set if the code belongs to the same word as the one before it

So a plain row number is also the code of a word that is exactly that row.
"""

import numpy as np

ROWS = 1 << 20  # The most rows that a table can have.
STEPS = 1 << 10  # A weight is a multiple of 1 / STEPS.
CONTINUES = ROWS * STEPS


def rows_of(codes: np.ndarray) -> np.ndarray:
    """Return the embedding row that is packed in each token id of `codes`."""
    return codes & (ROWS - 1)


def weights_of(codes: np.ndarray) -> np.ndarray:
    """Return the mixing weight that is packed in each token id of `codes`, as float32."""
    shortfall = codes // ROWS % STEPS
    return (1 - shortfall / STEPS).astype(np.float32)


def starts_word(codes: np.ndarray) -> np.ndarray:
    """Return whether each token id starts a word. A word that mixes rows has several ids."""
    return codes < CONTINUES


def word_offsets(codes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Convert text offsets from a count of token ids to a count of words, which may be fewer."""
    return np.concatenate([[0], np.cumsum(starts_word(codes))])[offsets]


def mixed(rows: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return each word's vector: the sum of its embedding `rows`, weighted as `codes` says.

    `rows` has one vector for each code, and a word may have several codes.
    """
    weighted = rows * weights_of(codes)[:, None]
    starts = np.flatnonzero(starts_word(codes))
    return weighted if len(starts) == len(codes) else np.add.reduceat(weighted, starts)


def vectors_of(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return each word's float32 vector, from the embedding table and the packed token ids."""
    return mixed(table[rows_of(codes)].astype(np.float32, copy=False), codes)
