"""Arithmetic on words that are weighted mixtures of a table's rows, as `text.codes` packs them."""

import numpy as np

from robust_repr.text.codes import rows_of, starts_word, weights_of


def word_offsets(codes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """`offsets`, counted in words instead of codes."""
    return np.concatenate([[0], np.cumsum(starts_word(codes))])[offsets]


def mixed(rows: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """A row for each word, from a row for each code."""
    weighted = rows * weights_of(codes)[:, None]
    starts = np.flatnonzero(starts_word(codes))
    return weighted if len(starts) == len(codes) else np.add.reduceat(weighted, starts)


def vectors_of(table: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The vector of each word, as float32."""
    return mixed(table[rows_of(codes)].astype(np.float32, copy=False), codes)
