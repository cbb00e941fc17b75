"""Embedding layers: one stored compactly, one that mixes corrections, and a bag of words."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from .._core.eight_bits import from_8_bits, to_8_bits
from ..text.codes import CONTINUES, ROWS, STEPS


@keras.saving.register_keras_serializable(package="robust_repr")
class CompactEmbedding(keras.layers.Embedding):
    """An `Embedding` that is saved 8-bit quantised or as float16, if that loses no precision."""

    def save_own_variables(self, store: Any) -> None:
        table = self.embeddings.numpy()
        with np.errstate(all="ignore"):
            halved = table.astype(np.float16)
            whole, scales = to_8_bits(table)
        if np.array_equal(from_8_bits(whole, scales), table):
            store["0"], store["1"] = whole, scales
        else:
            store["0"] = halved if np.array_equal(halved, table) else table

    def load_own_variables(self, store: Any) -> None:
        if store["0"].dtype == np.int8:
            store = {"0": from_8_bits(store["0"][()], store["1"][()])}
        super().load_own_variables(store)


@keras.saving.register_keras_serializable(package="robust_repr")
class MixingEmbedding(CompactEmbedding):
    """Maps token ids, which each pack an embedding row and a weight, to a vector for each word.

    A word's vector is the weighted sum of the rows of its ids.

    The output has the input's length, with the words first and zeros after them.
    """

    def call(self, codes: Any) -> Any:
        codes = ops.cast(codes, "int32")
        rows = ops.take(self.embeddings, codes % ROWS, axis=0)
        weighted = rows * code_weights(codes, rows.dtype)[:, :, None]
        words = tf.maximum(tf.cumsum(word_starts(codes), axis=1) - 1, 0)
        texts = tf.range(tf.shape(codes)[0])[:, None] + 0 * words
        places = tf.stack([texts, words], axis=2)
        return tf.tensor_scatter_nd_add(tf.zeros_like(weighted), places, weighted)

    def compute_mask(self, codes: Any, mask: Any = None) -> Any:
        return self.has_word(codes) if self.mask_zero else None

    def has_word(self, codes: Any) -> Any:
        """Return a mask that is true where this layer's output holds a word and not padding."""
        starts = word_starts(codes)
        return ops.cumsum(ops.ones_like(starts), axis=1) <= ops.sum(starts, axis=1, keepdims=True)


def word_starts(codes: Any) -> Any:
    """Return 1 for each token id that starts a word, and 0 for one that continues it or pads."""
    return ops.cast(ops.logical_and(codes > 0, codes < CONTINUES), "int32")


def code_weights(codes: Any, dtype: Any) -> Any:
    """Return the mixing weight that is packed in each token id. Padding has weight 0."""
    shortfall = ops.cast(codes // ROWS % STEPS, dtype)
    return (1 - shortfall / STEPS) * ops.cast(codes > 0, dtype)


@keras.saving.register_keras_serializable(package="robust_repr")
class WordEvidence(keras.layers.Layer):
    """A bag-of-words layer: sums each word's class scores, and divides by √(text length).

    Only the first `words` ids have scores. Row 0, which stands for padding and the rest, is zero.
    """

    def __init__(self, words: int, num_classes: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.words, self.num_classes = words, num_classes

    def build(self, input_shape: Any) -> None:
        shape = (self.words, self.num_classes)
        self.scores = self.add_weight(shape, "zeros", trainable=False, name="scores")

    def call(self, ids: Any) -> Any:
        rows = ids % ROWS  # An id is a row, or the code of one.
        scores = ops.take(self.scores, ops.where(rows < self.words, rows, 0), axis=0)
        scores *= code_weights(ids, scores.dtype)[:, :, None]
        lengths = ops.sum(ops.cast(word_starts(ids), scores.dtype), axis=1, keepdims=True)
        return ops.sum(scores, axis=1) / ops.sqrt(ops.maximum(lengths, 1))

    def compute_output_shape(self, input_shape: Sequence[int | None]) -> tuple[int | None, int]:
        return input_shape[0], self.num_classes

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "words": self.words, "num_classes": self.num_classes}


def with_evidence(model: keras.Model, scores: np.ndarray) -> keras.Model:
    """Return `model` with a bag-of-words layer added to its logits.

    `scores` has a row for each word and a column for each class.
    """
    layer = WordEvidence(*scores.shape, name="evidence")
    logits = keras.layers.Add(name="sum")([model.output, layer(model.input)])
    layer.scores.assign(scores)
    return keras.Model(model.input, logits, name=model.name)
