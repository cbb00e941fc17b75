"""Word tables: one that is stored small when that loses nothing, and one that mixes its rows."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from robust_repr._core.eight_bits import from_8_bits, to_8_bits
from robust_repr.text.codes import CONTINUES, ROWS, STEPS


@keras.saving.register_keras_serializable(package="robust_repr")
class CompactEmbedding(keras.layers.Embedding):
    """An `Embedding` that saves in 8 or 16 bits if every value fits, as in a finished model."""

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
    """From padded codes to a vector for each word. The words come first, and then zeros."""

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
        """Which places of the output hold a word."""
        starts = word_starts(codes)
        return ops.cumsum(ops.ones_like(starts), axis=1) <= ops.sum(starts, axis=1, keepdims=True)


def word_starts(codes: Any) -> Any:
    """1 where a word starts, and 0 elsewhere."""
    return ops.cast(ops.logical_and(codes > 0, codes < CONTINUES), "int32")


def code_weights(codes: Any, dtype: Any) -> Any:
    """`text.codes.weights_of` on a tensor. Padding weighs nothing."""
    shortfall = ops.cast(codes // ROWS % STEPS, dtype)
    return (1 - shortfall / STEPS) * ops.cast(codes > 0, dtype)
