"""The CNN's forward pass without TensorFlow, from cached products of embeddings and the kernel."""

import functools
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..text.codes import mixed, rows_of, vectors_of, word_offsets
from ..text.compiling import Program
from .network import Weights

if TYPE_CHECKING:
    import keras

CACHE_BYTES = 200_000_000
_SECONDS_A_CODE = 2e-5  # Without Numba.


class FoldedCNN:
    """A CNN that caches each embedding's product with the kernel, so that convolving only adds.

    `weights` are those of `build_cnn`. Their `word_scores`, if any, are those of a `WordEvidence`
    layer whose output is added to the logits. `mixtures` only decides the layers of `keras_model`.
    """

    words_a_second = 1_000_000
    uses_one_core = True

    def __init__(self, weights: Weights, widths: Sequence[int], mixtures: bool = False) -> None:
        self._mixtures = mixtures
        self._weights, self._scores = weights, weights.get("word_scores")
        if self._scores is not None:
            self._scores = _as_compiled_for(self._scores, np.float32)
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
        self._cache = self._empty_cache(CACHE_BYTES // (4 * len(self._kernel)))
        self._lock = threading.Lock()

    def logits(
        self, ids: np.ndarray, offsets: np.ndarray, shift: np.ndarray | None = None
    ) -> np.ndarray:
        kernels = _PROGRAM.code_for(len(ids) * _SECONDS_A_CODE)
        if kernels is None:
            return self._without_numba(ids, offsets, shift)
        ids, offsets = _as_compiled_for(ids, np.int32), _as_compiled_for(offsets, np.int64)
        pooled_scores = kernels.pooled_scores
        if shift is None:
            logits = pooled_scores(*self._cache_with(kernels, ids), ids, offsets, *self._layers)
        else:
            vectors = vectors_of(self._table, ids) + shift
            projected = np.matmul(vectors, self._kernel.T, dtype=np.float32)
            rows = np.arange(len(projected), dtype=np.int32)
            logits = pooled_scores(projected, rows, rows, word_offsets(ids, offsets), *self._layers)
        logits += self._head_bias
        if self._scores is not None:
            return logits + kernels.word_evidence(self._scores, ids, offsets)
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

    def _cache_with(self, kernels: Any, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Cache the kernel products of `ids`. Return all cached rows, and each word's row number.

        A row is never written twice, so other threads can read them without the lock.
        """
        with self._lock:
            while not kernels.fold(ids, *self._factors, *self._cache):
                needed = len(np.unique(rows_of(ids)))  # Full: start again from this batch.
                self._cache = self._empty_cache(max(needed, len(self._cache[0])))
            return self._cache

    def _empty_cache(self, words: int) -> tuple[np.ndarray, np.ndarray]:
        slot_of = np.full(len(self._table) + 1, -1, np.int32)
        slot_of[-1] = 0
        return np.empty((min(words, len(self._table)), len(self._kernel)), np.float32), slot_of

    @functools.cached_property
    def _factors(self) -> tuple[np.ndarray, np.ndarray]:
        from ..kernels import in_blocks

        return _as_compiled_for(self._table, np.float32), in_blocks(self._kernel)

    def word_vectors(self) -> np.ndarray:
        return self._table.astype(np.float32)

    def weights(self) -> Weights:
        return self._weights

    def keras_model(self) -> "keras.Model":
        from ..models import build_cnn
        from ..models.embedding import with_evidence
        from ..models.weights import set_weights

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


def _load_kernels() -> Any:
    """Return the module `kernels`, with the functions that prediction calls compiled."""
    from .. import kernels

    matrix, vector = np.zeros((1, 1), np.float32), np.zeros(1, np.float32)
    codes, slot_of, offsets = np.zeros(0, np.int32), np.zeros(2, np.int32), np.zeros(1, np.int64)
    kernels.fold(codes, matrix, kernels.in_blocks(matrix), matrix, slot_of)
    kernels.pooled_scores(matrix, slot_of, codes, offsets, np.ones(1, np.int64), vector, matrix)
    kernels.word_evidence(matrix, codes, offsets)
    return kernels


_PROGRAM = Program(_load_kernels, compile_seconds=5)


def _as_compiled_for(array: np.ndarray, dtype: type) -> np.ndarray:
    """Return the array in the dtype and layout that the Numba kernels were compiled for."""
    return (
        array if array.dtype == dtype and array.flags.carray else np.array(array, dtype, order="C")
    )


def pooled_windows(projected: np.ndarray, offsets: np.ndarray, widths: Sequence[int]) -> np.ndarray:
    """Return each filter's max-pooled value per text, from each word's products with the kernel."""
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
    """Sum the class scores of each text's words, and divide by the square root of its length."""
    rows = rows_of(codes)
    of_words = mixed(scores[np.where(rows < len(scores), rows, 0)], codes)
    lengths = np.diff(word_offsets(codes, offsets))
    totals = np.zeros((len(lengths), scores.shape[1]))
    np.add.at(totals, np.repeat(np.arange(len(lengths)), lengths), of_words)
    return (totals / np.sqrt(np.maximum(lengths, 1))[:, None]).astype(np.float32)
