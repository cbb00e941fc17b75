"""Predicts through Keras, for the BiLSTM and the transformer, which need TensorFlow."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from ..data.tokens import pad
from ..models.weights import get_weights, set_weights
from ..runtime import refuse_forked_process
from ..text.codes import word_offsets
from ..training import layer_paths
from ..training.probe import Recording, Site
from .network import Weights

_BATCH_SLOTS = 4096  # Texts times the longest of them, so that memory is bounded.


class KerasNetwork:
    """A `Network` that calls a Keras model. `build` makes a new model of the same shape."""

    words_a_second = 8000
    uses_one_core = False

    def __init__(self, model: keras.Model, build: Callable[[], keras.Model]) -> None:
        self._built: keras.Model | None = model
        self._build = build
        self._unpickled_weights: Weights = {}

    @classmethod
    def from_weights(cls, build: Callable[[], keras.Model], weights: Weights) -> "KerasNetwork":
        """Return the network of a newly built model that is given these weights."""
        refuse_forked_process()
        model = build()
        set_weights(model, weights)
        return cls(model, build)

    @property
    def _model(self) -> keras.Model:
        """The Keras model. It is built on first use, since an error in unpickling hangs a pool."""
        refuse_forked_process()
        if self._built is None:
            self._built = self.from_weights(self._build, self._unpickled_weights)._built
            self._unpickled_weights = {}
        return self._built

    @functools.cached_property
    def _embedding(self) -> Any:
        return layer_paths.find(self._model, "embedding")

    def logits(
        self, ids: np.ndarray, offsets: np.ndarray, shift: np.ndarray | None = None
    ) -> np.ndarray:
        lengths, words = np.diff(offsets), word_offsets(ids, offsets)
        logits = np.empty((len(lengths), self._model.output_shape[1]), np.float32)
        for texts in _batches_by_length(lengths):
            positions = np.concatenate([np.arange(offsets[i], offsets[i + 1]) for i in texts])
            rows = pad(ids[positions], np.concatenate([[0], np.cumsum(lengths[texts])]))
            if shift is None:
                logits[texts] = self._plain(rows)
            else:
                shifts = np.zeros((*rows.shape, shift.shape[1]), np.float32)
                for row, i in zip(shifts, texts, strict=True):
                    row[: words[i + 1] - words[i]] = shift[words[i] : words[i + 1]]
                logits[texts] = self._shifted(rows, shifts)
        return logits

    @functools.cached_property
    def _plain(self) -> Any:
        signature = [tf.TensorSpec((None, None), tf.int32)]
        return tf.function(lambda rows: self._model(rows), signature, autograph=False)

    @functools.cached_property
    def _shifted(self) -> Any:
        def run(rows: tf.Tensor, shifts: tf.Tensor) -> tf.Tensor:
            with Recording(Site((self._embedding,))).shifted([shifts]):
                return self._model(rows)

        vectors = tf.TensorSpec((None, None, self._embedding.output_dim))
        return tf.function(run, [tf.TensorSpec((None, None), tf.int32), vectors], autograph=False)

    def word_vectors(self) -> np.ndarray:
        return self._embedding.embeddings.numpy()

    def weights(self) -> Weights:
        return self._unpickled_weights or get_weights(self._model)

    def keras_model(self) -> keras.Model:
        """Return a copy of the Keras model, so that training it leaves this network unchanged."""
        return self.from_weights(self._build, get_weights(self._model))._model

    def __getstate__(self) -> dict[str, Any]:
        return {"_built": None, "_build": self._build, "_unpickled_weights": self.weights()}


def _batches_by_length(lengths: np.ndarray) -> Iterator[np.ndarray]:
    """Yield batches of the positions of texts of similar length, to save work on padding."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        size = max(1, _BATCH_SLOTS // max(1, lengths[order[0]]))
        yield order[:size]
        order = order[size:]
