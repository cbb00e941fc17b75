"""A bag of words beside the CNN."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from robust_repr.models.embedding import code_weights, word_starts
from robust_repr.text.codes import ROWS


@keras.saving.register_keras_serializable(package="robust_repr")
class WordEvidence(keras.layers.Layer):
    """Each word's score for each class, summed and divided by the root of the text's length.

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
    """`model` with a bag of words added to its logits."""
    layer = WordEvidence(*scores.shape, name="evidence")
    logits = keras.layers.Add(name="sum")([model.output, layer(model.input)])
    layer.scores.assign(scores)
    return keras.Model(model.input, logits, name=model.name)
