"""The CNN's forward pass without TensorFlow, with the convolution folded into a table."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from robust_repr.inference.network import Weights
from robust_repr.kernels import pooled_scores, word_evidence

if TYPE_CHECKING:
    import keras

CACHE_BYTES = 200_000_000


class FoldedCNN:
    """Multiplies a word by the kernel when it first appears, and afterwards only adds rows.

    `weights` are those of `build_cnn`. Their `word_scores`, if any, are those of a `WordEvidence`
    layer whose output is added to the logits.
    """

    def __init__(self, weights: Weights, widths: Sequence[int]) -> None:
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
        if shift is None:
            logits = self._from_cache(ids, offsets)
        else:
            projected = (self._table[ids] + shift).astype(np.float32) @ self._kernel.T
            rows = np.arange(len(ids), dtype=np.int32)
            logits = pooled_scores(projected, rows, offsets, *self._layers)
        logits += self._head_bias
        if self._scores is not None:
            return logits + word_evidence(self._scores, ids, offsets)
        return logits

    def _from_cache(self, ids: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        with self._lock:
            rows = self._slot_of[ids]
            if rows.min(initial=0) < 0:
                self._fold(np.unique(ids[rows < 0]), ids)
                rows = self._slot_of[ids]
            return pooled_scores(self._folded, rows, offsets, *self._layers)

    def _fold(self, words: np.ndarray, needed: np.ndarray) -> None:
        if self._used + len(words) > len(self._folded):  # Full: start again from this batch.
            words = np.unique(needed)
            self._slot_of[:], self._used = -1, 0
            if len(words) > len(self._folded):
                self._folded = np.empty((len(words), len(self._kernel)), np.float32)
        first, self._used = self._used, self._used + len(words)
        vectors = self._table[words].astype(np.float32, copy=False)
        np.matmul(vectors, self._kernel.T, out=self._folded[first : self._used])
        self._slot_of[words] = np.arange(first, self._used)

    def word_vectors(self) -> np.ndarray:
        return self._table.astype(np.float32)

    def head(self) -> np.ndarray:
        return self._head

    def keras_model(self) -> "keras.Model":
        from robust_repr.models import build_cnn
        from robust_repr.models.evidence import with_evidence
        from robust_repr.models.weights import set_weights

        model = build_cnn(
            len(self._table),
            len(self._head_bias),
            dimension=self._table.shape[1],
            filters=self._filters,
            widths=self._widths.tolist(),
            seed=0,
        )
        set_weights(model, self._weights)
        return model if self._scores is None else with_evidence(model, self._scores)

    def __reduce__(self) -> tuple[Any, ...]:
        return FoldedCNN, (self._weights, self._widths.tolist())
