"""A pretrained transformer from keras-hub, with a linear head on the mean of its outputs."""

from typing import Any

import keras
from keras import ops

from robust_repr.errors import require

# The `model_type` of huggingface.co, and keras-hub's class for it. A saved model can name no other.
BACKBONES = {"bert": "BertBackbone", "distilbert": "DistilBertBackbone"}
SIZES = ("num_layers", "num_heads", "hidden_dim", "intermediate_dim", "max_sequence_length")


def backbone_class(model_type: str) -> Any:
    keras_hub = require("keras_hub", "transformer", "A transformer")
    return getattr(keras_hub.models, BACKBONES[model_type])


@keras.saving.register_keras_serializable(package="robust_repr")
class PooledTransformer(keras.layers.Layer):
    """Piece ids (0 pads, on the right) to the mean of the last layer over the real pieces."""

    def __init__(
        self, vocabulary_size: int, model_type: str, sizes: dict[str, int], **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size, self.model_type = vocabulary_size, model_type
        self.sizes = {name: int(sizes[name]) for name in SIZES}
        self.backbone = backbone_class(model_type)(vocabulary_size=vocabulary_size, **self.sizes)
        self.backbone.token_embedding.name = "embedding"
        if model_type == "bert":
            self.backbone.pooled_dense.trainable = False  # The mean takes its place.

    def build(self, input_shape: Any) -> None:
        """Nothing to do: a backbone is built when it is made."""

    def call(self, ids: Any, training: bool = False) -> Any:
        real = ops.cast(ops.not_equal(ids, 0), "int32")
        inputs = {"token_ids": ids, "padding_mask": real}
        if self.model_type == "bert":
            inputs["segment_ids"] = ops.zeros_like(ids)
        outputs = self.backbone(inputs, training=training)
        states = outputs["sequence_output"] if isinstance(outputs, dict) else outputs
        weights = ops.cast(real, states.dtype)[:, :, None]
        return ops.sum(states * weights, axis=1) / ops.maximum(ops.sum(weights, axis=1), 1)

    def compute_output_shape(self, input_shape: Any) -> tuple[int | None, int]:
        return input_shape[0], self.sizes["hidden_dim"]

    def get_config(self) -> dict[str, Any]:
        own = {"vocabulary_size": self.vocabulary_size, "model_type": self.model_type}
        return {**super().get_config(), **own, "sizes": dict(self.sizes)}


def build_transformer(
    vocabulary_size: int,
    num_classes: int,
    beta: float = 0.0,
    *,
    model_type: str,
    sizes: dict[str, int],
    seed: int = 0,
) -> keras.Model:
    """A functional model from piece ids to logits, with random weights and a layer named `h`."""
    encoder = PooledTransformer(vocabulary_size, model_type, sizes, name="h")
    # keras-hub has no argument for the seeds of its dropout layers.
    for number, state in enumerate(v for v in encoder.variables if "seed_generator" in v.name):
        state.assign([seed, (number + 1) << 24])
    head = keras.layers.Dense(
        num_classes,
        kernel_initializer=keras.initializers.TruncatedNormal(stddev=0.02, seed=seed),
        name="logits",
    )
    ids = keras.Input((None,), dtype="int32", name="ids")
    logits = head(keras.layers.Dropout(beta, seed=seed, name="dropout")(encoder(ids)))
    return keras.Model(ids, logits, name="transformer")
