"""A pretrained transformer from keras-hub with a linear head, and the loading of its weights."""

import contextlib
import functools
import json
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from .._core.output import cleanup_before_termination
from ..errors import InputError, require
from ..sentence.checkpoint import FILES, checkpoint_file, piece_tokenizer
from ..text.pieces import PieceEncoder

# The `model_type` of huggingface.co, and keras-hub's class for it. A saved model can name no other.
BACKBONES = {"bert": "BertBackbone", "distilbert": "DistilBertBackbone"}
SIZES = ("num_layers", "num_heads", "hidden_dim", "intermediate_dim", "max_sequence_length")


def backbone_class(model_type: str) -> Any:
    """Return keras-hub's backbone class for a Hugging Face `model_type`."""
    keras_hub = require("keras_hub", "transformer", "A transformer")
    return getattr(keras_hub.models, BACKBONES[model_type])


@keras.saving.register_keras_serializable(package="robust_repr")
class PooledTransformer(keras.layers.Layer):
    """Maps word-piece ids (0 pads, on the right) to the mean of the last layer's token states."""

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
        """Do nothing, since the constructor has already built the backbone."""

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
    """Build a randomly initialised transformer classifier, from word-piece ids to logits.

    `beta` is the dropout rate before the linear head. `sizes` holds the hyperparameters in `SIZES`.
    """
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


@dataclass(frozen=True, eq=False)
class Pretrained:
    """A pretrained sentence encoder's tokenizer, sizes and weights."""

    tokenizer: PieceEncoder
    layout: dict[str, Any]  # The keywords of `build_transformer` that the encoder decides.
    table: np.ndarray  # A row for each of the encoder's ids.
    other_weights: list[np.ndarray]  # The backbone's weights after the table, in order.


@functools.lru_cache(maxsize=1)
def load_pretrained(name: str) -> Pretrained:
    """Load a BERT or DistilBERT checkpoint from a folder or by its name on Hugging Face."""
    require("keras_hub", "transformer", "--model=transformer")
    try:
        return _read(name)
    except MemoryError:
        raise
    except Exception as error:  # The hub's client, tokenizers and keras-hub each have their own.
        reason = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise InputError(
            f"Cannot use the encoder {name}: {reason}. Give --pretrained a BERT or DistilBERT "
            f"model on huggingface.co, or a folder that holds {', '.join(FILES)}."
        ) from error


def _read(name: str) -> Pretrained:
    fetch = functools.partial(checkpoint_file, name)
    config_file = fetch("config.json")
    model_type = json.loads(config_file.read_bytes()).get("model_type")
    if model_type not in BACKBONES:
        raise ValueError(f"its model_type is {model_type!r}")
    tokenizer_file = fetch("tokenizer.json")

    # Given a folder, keras-hub never asks the network, so a cached encoder works offline.
    with _preset_folder(config_file, fetch("model.safetensors")) as folder:
        backbone = backbone_class(model_type).from_preset(str(folder))
    sizes = {size: getattr(backbone, size) for size in SIZES}
    tokenizer = piece_tokenizer(tokenizer_file, sizes["max_sequence_length"])
    table, *others = backbone.get_weights()
    layout = {"model_type": model_type, "sizes": sizes}
    return Pretrained(tokenizer, layout, table[tokenizer.order], others)


@contextlib.contextmanager
def _preset_folder(config_file: Path, weights: Path) -> Iterator[Path]:
    """Yield one folder that holds both the config and the weights, as keras-hub requires.

    keras-hub demands BERT's pooler, which we never use and which BertForMaskedLM does not save.
    A temporary copy of such a checkpoint gets one of zeros.
    """
    config = json.loads(config_file.read_bytes())
    with safe_open(weights, "np") as file:
        names = file.keys()
    pooler = {}
    if config["model_type"] == "bert" and not any("pooler.dense." in name for name in names):
        size = config["hidden_size"]
        pooler["pooler.dense.weight"] = np.zeros((size, size), np.float32)
        pooler["pooler.dense.bias"] = np.zeros(size, np.float32)
    if not pooler and config_file.parent == weights.parent:
        yield weights.parent
        return
    with cleanup_before_termination(), tempfile.TemporaryDirectory() as folder:
        shutil.copyfile(config_file, Path(folder, "config.json"))
        save_file(load_file(weights) | pooler, Path(folder, "model.safetensors"))
        yield Path(folder)
