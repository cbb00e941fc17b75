"""Reading a pretrained encoder from huggingface.co, or from a folder laid out as it is there."""

import contextlib
import functools
import json
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from robust_repr._core.signals import cleanup_before_termination
from robust_repr.errors import InputError, require
from robust_repr.models.transformer import BACKBONES, SIZES, backbone_class
from robust_repr.sentence.checkpoint import FILES, checkpoint_file, piece_encoder
from robust_repr.text.pieces import PieceEncoder


@dataclass(frozen=True, eq=False)
class Pretrained:
    """An encoder's tokeniser, shape and weights."""

    encoder: PieceEncoder
    layout: dict[str, Any]  # The keywords of `build_transformer` that the encoder decides.
    table: np.ndarray  # A row for each of the encoder's ids.
    other_weights: list[np.ndarray]  # The backbone's weights after the table, in order.


@functools.lru_cache(maxsize=1)
def load_pretrained(name: str) -> Pretrained:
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
    encoder = piece_encoder(tokenizer_file, sizes["max_sequence_length"])
    table, *others = backbone.get_weights()
    layout = {"model_type": model_type, "sizes": sizes}
    return Pretrained(encoder, layout, table[encoder.order], others)


@contextlib.contextmanager
def _preset_folder(config_file: Path, weights: Path) -> Iterator[Path]:
    """One folder with both files, as keras-hub wants them.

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
