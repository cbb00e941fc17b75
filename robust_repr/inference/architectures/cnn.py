"""`--model=cnn`: the paper's sentence CNN, which predicts without TensorFlow."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from ...settings import Settings
from ..folded import FoldedCNN
from ..network import Network, Weights, WeightsFile
from .architecture import KerasArchitecture, NetworkConfig

if TYPE_CHECKING:
    import keras

# Where Keras stores each weight of `build_cnn`, and of the naive Bayes vote if there is one.
_STORED_AT = {
    "kernel": "layers/sentence_convolution/vars/0",
    "bias": "layers/sentence_convolution/vars/1",
    "head": "layers/dense/vars/0",
    "head_bias": "layers/dense/vars/1",
}
_TABLE_AT = "layers/sentence_convolution/embedding"
_WORD_SCORES_AT = "layers/word_evidence/vars/0"


class CNN(KerasArchitecture):
    """Kim's CNN: convolutions over word vectors, max-pooled into the text's vector `h`."""

    name = "cnn"
    unsupported = opt_in = ()
    requirements: ClassVar[tuple[str, ...]] = ()
    computes_on_padding = False

    def layout(self, settings: Settings, dimension: int) -> dict[str, Any]:
        return {
            "dimension": dimension,
            "filters": settings.filters,
            "widths": list(settings.widths),
        }

    def build(
        self, vocabulary_size: int, num_classes: int, beta: float, seed: int, **layout: Any
    ) -> "keras.Model":
        from ...models.cnn import build_cnn

        return build_cnn(vocabulary_size, num_classes, beta, seed=seed, **layout)

    def live_network(self, model: "keras.Model", config: NetworkConfig) -> Callable[[], Network]:
        from ...models.weights import get_weights

        return lambda: self.network(config, get_weights(model))

    def network(self, config: NetworkConfig, weights: Weights) -> Network:
        return FoldedCNN(weights, config["widths"], config.get("mixtures", False))

    def stored_network(self, config: NetworkConfig, file: WeightsFile) -> Network:
        weights = {name: file.array(place) for name, place in _STORED_AT.items()}
        weights["table"] = file.table(_TABLE_AT)
        if _WORD_SCORES_AT in file.names():
            weights["word_scores"] = file.array(_WORD_SCORES_AT)
        sizes = len(weights["table"]), len(weights["head_bias"])
        if sizes != (config["vocabulary_size"], config["num_classes"]):
            raise ValueError("its weights do not fit its vocabulary and labels")
        return self.network(config, weights)
