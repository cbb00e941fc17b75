"""The CNN's forward pass in plain NumPy, for jobs that would not repay starting Numba."""

from collections.abc import Sequence

import numpy as np

from robust_repr.text.codes import mixed, rows_of, word_offsets


def pooled_windows(projected: np.ndarray, offsets: np.ndarray, widths: Sequence[int]) -> np.ndarray:
    """`kernels.predicting.running_max`, where `projected` has a row for each word in turn."""
    filters, lengths = projected.shape[1] // sum(widths), np.diff(offsets)
    gap = max(widths) - 1  # Zeros around each text, for the windows that hang over its ends.
    texts = np.repeat(np.arange(len(lengths)), lengths)
    spaced = np.zeros((len(projected) + gap * (len(lengths) + 2) + 1, projected.shape[1]), "f")
    spaced[np.arange(len(projected)) + gap * (texts + 1)] = projected
    firsts = offsets[:-1] + gap * np.arange(1, len(offsets))
    pooled, tap = [], 0
    for width in widths:
        windows = np.zeros((len(spaced) - gap, filters), np.float32)
        for offset in range(width):
            windows += spaced[offset : offset + len(windows), tap : tap + filters]
            tap += filters
        bounds = np.column_stack([firsts - width + 1, firsts + lengths]).ravel()
        pooled.append(np.maximum.reduceat(windows, bounds)[::2])
    return np.hstack(pooled) * (lengths > 0)[:, None]


def summed_scores(scores: np.ndarray, codes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """`kernels.word_evidence`."""
    rows = rows_of(codes)
    of_words = mixed(scores[np.where(rows < len(scores), rows, 0)], codes)
    lengths = np.diff(word_offsets(codes, offsets))
    totals = np.zeros((len(lengths), scores.shape[1]))
    np.add.at(totals, np.repeat(np.arange(len(lengths)), lengths), of_words)
    return (totals / np.sqrt(np.maximum(lengths, 1))[:, None]).astype(np.float32)
