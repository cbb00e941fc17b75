"""Prediction by a frozen sentence encoder and its head, without TensorFlow."""

from typing import TYPE_CHECKING, Any

import numpy as np

from robust_repr._core.eight_bits import from_8_bits
from robust_repr.inference.network import Weights
from robust_repr.sentence.layers import Layers

if TYPE_CHECKING:
    import keras


class FrozenNetwork:
    """A `Network` of a checkpoint's weights, `head` and `head_bias`.

    It multiplies in floats, so that it computes the same function as its Keras model.
    """

    def __init__(self, shape: dict[str, Any], weights: Weights) -> None:
        own = dict(weights)
        self._head, self._bias = (
            own.pop(name).astype(np.float32) for name in ("head", "head_bias")
        )
        self._layers = Layers(shape, own, integers=False)

    def logits(
        self, ids: np.ndarray, offsets: np.ndarray, shift: np.ndarray | None = None
    ) -> np.ndarray:
        vectors = self._layers.vectors(ids, offsets, shift)
        # Not BLAS, whose order of sums depends on the number of rows.
        return np.einsum("td,dc->tc", vectors, self._head) + self._bias

    def word_vectors(self) -> np.ndarray:
        return from_8_bits(self._layers.weights["table"], self._layers.weights["table_scales"])

    def head(self) -> np.ndarray:
        return self._head

    def keras_model(self) -> "keras.Model":
        from robust_repr.models.frozen import build_frozen

        weights = self._layers.weights
        sizes = {name: list(array.shape) for name, array in weights.items()}
        model = build_frozen(len(self._bias), self._layers.shape, sizes)
        model.get_layer("h").load_own_variables(weights)
        model.get_layer("logits").set_weights([self._head, self._bias])
        return model
