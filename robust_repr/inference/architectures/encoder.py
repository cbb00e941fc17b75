"""`--model=encoder`: a frozen sentence encoder under a linear head, run without TensorFlow."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..._core.eight_bits import from_8_bits
from ...sentence.layers import Layers
from ..network import Network, Weights, WeightsFile
from .architecture import Architecture, NetworkConfig

if TYPE_CHECKING:
    import keras


class FrozenEncoder(Architecture):
    """A pretrained sentence encoder whose weights stay fixed, with a trained linear head."""

    name = "encoder"
    presets = {"pretrained": "auto"}
    unsupported = (
        "naive_bayes",
        "teacher",
        "lambda_",
        "beta",
        "train_mask",
        "average_weights",
    )
    uses_word_vectors = False
    requirements = (
        "onnx>=1.18,<2",
        "onnxruntime>=1.20.1,<2",
        "threadpoolctl>=3.5,<4",
        "tokenizers>=0.22,<1",
    )

    def network(self, config: NetworkConfig, weights: Weights) -> Network:
        return FrozenNetwork(config["shape"], weights, config.get("integers", False))

    def stored_network(self, config: NetworkConfig, file: WeightsFile) -> Network:
        sizes = config["sizes"]
        weights = {name: file.array(f"layers/frozen_layers/vars/{name}") for name in sizes}
        weights["head"] = file.array("layers/dense/vars/0")
        weights["head_bias"] = file.array("layers/dense/vars/1")
        found = len(weights["table"]), len(weights["head_bias"])
        if found != (config["vocabulary_size"], config["num_classes"]):
            raise ValueError("its weights do not fit its vocabulary and labels")
        return self.network(config, weights)


class FrozenNetwork:
    """Predicts with a sentence encoder's weights and a linear head, on ONNX Runtime.

    In floats it computes the same function as its Keras model. With `integers` it is
    quantised to 8 bits, and twice as fast.
    """

    words_a_second = 4000
    uses_one_core = False

    def __init__(self, shape: dict[str, Any], weights: Weights, integers: bool) -> None:
        own = dict(weights)
        self._head, self._bias = (
            own.pop(name).astype(np.float32) for name in ("head", "head_bias")
        )
        self._layers = Layers(shape, own, integers)

    def logits(
        self, ids: np.ndarray, offsets: np.ndarray, shift: np.ndarray | None = None
    ) -> np.ndarray:
        vectors = self._layers.vectors(ids, offsets, shift)
        # Not BLAS, whose order of sums depends on the number of rows.
        return np.einsum("td,dc->tc", vectors, self._head) + self._bias

    def word_vectors(self) -> np.ndarray:
        return from_8_bits(self._layers.weights["table"], self._layers.weights["table_scales"])

    def weights(self) -> Weights:
        return {**self._layers.weights, "head": self._head, "head_bias": self._bias}

    def keras_model(self) -> "keras.Model":
        from ...models.frozen import build_frozen

        weights = self._layers.weights
        sizes = {name: list(array.shape) for name, array in weights.items()}
        model = build_frozen(len(self._bias), self._layers.shape, sizes)
        model.get_layer("h").load_own_variables(weights)
        model.get_layer("logits").set_weights([self._head, self._bias])
        return model
