"""The CNN's forward pass without TensorFlow, with the convolution folded into a table."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from robust_repr.inference.network import Weights
from robust_repr.text.codes import mixed, rows_of, vectors_of, word_offsets
from robust_repr.text.spelling.compiling import should_compile

if TYPE_CHECKING:
    import keras

CACHE_BYTES = 200_000_000


class FoldedCNN:
    """Multiplies a word by the kernel when it first appears, and afterwards only adds rows.

    `weights` are those of `build_cnn`. Their `word_scores`, if any, are those of a `WordEvidence`
    layer whose output is added to the logits. `mixtures` only decides the layers of `keras_model`.
    """

    words_a_second = 1_000_000

    def __init__(self, weights: Weights, widths: Sequence[int], mixtures: bool = False) -> None:
        self._mixtures = mixtures
        self._weights, self._scores = weights, weights.get("word_scores")
        self._table, self._kernel, self._bias = weights["table"], weights["kernel"], weights["bias"]
        self._head, self._head_bias = weights["head"], weights["head_bias"]
        self._widths = np.array(widths, np.int64)
        self._filters = len(self._bias) // len(widths)
        if (
            self._kernel.shape != (self._filters * sum(widths), self._table.shape[1])
            or self._bias.shape != (self._filters * len(widths),)
            or self._head.shape != (*self._bias.shape, *self._head_bias.shape)
            or (self._scores is not None and self._scores.shape[1:] != self._head_bias.shape)
        ):
            raise ValueError("its weights do not fit together")
        by_class = np.array(self._head.T, np.float32, order="C")
        self._layers = self._widths, self._bias.astype(np.float32), by_class
        capacity = min(len(self._table), CACHE_BYTES // (4 * len(self._kernel)))
        self._folded = np.empty((capacity, len(self._kernel)), np.float32)
        self._slot_of = np.full(len(self._table), -1, np.int32)
        self._used = 0
        self._lock = threading.Lock()

    def logits(
        self, ids: np.ndarray, offsets: np.ndarray, shift: np.ndarray | None = None
    ) -> np.ndarray:
        if not should_compile(len(ids)):
            return self._without_numba(ids, offsets, shift)
        from robust_repr.kernels import pooled_scores, word_evidence

        if shift is None:
            logits = pooled_scores(*self._from_cache(ids), offsets, *self._layers)
        else:
            projected = (vectors_of(self._table, ids) + shift).astype(np.float32) @ self._kernel.T
            rows = np.arange(len(projected), dtype=np.int32)
            logits = pooled_scores(projected, rows, word_offsets(ids, offsets), *self._layers)
        logits += self._head_bias
        if self._scores is not None:
            return logits + word_evidence(self._scores, ids, offsets)
        return logits

    def _without_numba(
        self, ids: np.ndarray, offsets: np.ndarray, shift: np.ndarray | None
    ) -> np.ndarray:
        vectors = vectors_of(self._table, ids) + (0 if shift is None else shift)
        pooled = pooled_windows(
            vectors @ self._kernel.T, word_offsets(ids, offsets), self._widths.tolist()
        )
        logits = np.maximum(pooled + self._bias, 0) @ self._head + self._head_bias
        if self._scores is not None:
            return logits + summed_scores(self._scores, ids, offsets)
        return logits

    def _from_cache(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The folded table, and `ids` as codes of its rows.

        A row is never written twice, so other threads can read the table without the lock.
        """
        rows = rows_of(ids)
        with self._lock:
            slots = self._slot_of.take(rows)
            if slots.min(initial=0) < 0:
                self._fold(np.unique(rows[slots < 0]), rows)
                slots = self._slot_of.take(rows)
            return self._folded, ids + (slots - rows)

    def _fold(self, words: np.ndarray, needed: np.ndarray) -> None:
        if self._used + len(words) > len(self._folded):  # Full: start again from this batch.
            words = np.unique(needed)
            self._slot_of[:], self._used = -1, 0
            capacity = max(len(words), len(self._folded))
            self._folded = np.empty((capacity, len(self._kernel)), np.float32)
        first, self._used = self._used, self._used + len(words)
        vectors = self._table[words].astype(np.float32, copy=False)
        np.matmul(vectors, self._kernel.T, out=self._folded[first : self._used])
        self._slot_of[words] = np.arange(first, self._used)

    def word_vectors(self) -> np.ndarray:
        return self._table.astype(np.float32)

    def weights(self) -> Weights:
        return self._weights

    def keras_model(self) -> "keras.Model":
        from robust_repr.models import build_cnn
        from robust_repr.models.embedding import with_evidence
        from robust_repr.models.weights import set_weights

        model = build_cnn(
            len(self._table),
            len(self._head_bias),
            dimension=self._table.shape[1],
            filters=self._filters,
            widths=self._widths.tolist(),
            seed=0,
            mixtures=self._mixtures,
        )
        set_weights(model, self._weights)
        return model if self._scores is None else with_evidence(model, self._scores)

    def __reduce__(self) -> tuple[Any, ...]:
        return FoldedCNN, (self._weights, self._widths.tolist(), self._mixtures)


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
