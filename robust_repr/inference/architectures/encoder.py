"""`--model=encoder`: a frozen sentence encoder under a linear head."""

from typing import TYPE_CHECKING, Any

from robust_repr.inference.architectures.architecture import Architecture, NetworkConfig
from robust_repr.inference.frozen import FrozenNetwork
from robust_repr.inference.network import Network, Weights
from robust_repr.inference.weights_file import WeightsFile
from robust_repr.settings import Settings

if TYPE_CHECKING:
    import keras


class FrozenEncoder(Architecture):
    name = "encoder"
    presets = {"pretrained": "auto"}
    unsupported = (
        "naive_bayes",
        "blend_typos",
        "teacher",
        "lambda_",
        "beta",
        "train_mask",
        "average_weights",
    )
    is_frozen = True
    has_own_vocabulary = True
    predicts_with_tensorflow = False

    def layout(self, settings: Settings, dimension: int) -> dict[str, Any]:
        raise NotImplementedError("Its checkpoint decides the layout, once one is chosen.")

    def build(
        self, vocabulary_size: int, num_classes: int, beta: float, seed: int, **layout: Any
    ) -> "keras.Model":
        from robust_repr.models.frozen import build_frozen

        return build_frozen(num_classes, **layout)

    def network(self, blueprint: NetworkConfig, weights: Weights) -> Network:
        return FrozenNetwork(blueprint["shape"], weights)

    def stored_network(self, blueprint: NetworkConfig, file: WeightsFile) -> Network:
        sizes = blueprint["sizes"]
        weights = {name: file.array(f"layers/frozen_layers/vars/{name}") for name in sizes}
        weights["head"] = file.array("layers/dense/vars/0")
        weights["head_bias"] = file.array("layers/dense/vars/1")
        found = len(weights["table"]), len(weights["head_bias"])
        if found != (blueprint["vocabulary_size"], blueprint["num_classes"]):
            raise ValueError("its weights do not fit its vocabulary and labels")
        return self.network(blueprint, weights)
