"""Loads a BERT-style checkpoint, quantises it to int8 and gives its weights these names:

    table, table_scales    the embedding of each word piece
    places                 the position embeddings
    distances              in MPNet only, each head's bias for each distance between two pieces
    start_gain, start_bias the first layer normalisation

Layer `i` has the matrices `i_qkv`, `i_mix`, `i_up` and `i_down`, each with a row for an output and
with its `_scales` and `_bias`, and the normalisations `i_attended` and `i_fed`.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (It teaches NumPy bfloat16.)
import numpy as np
from safetensors import safe_open

from .._core import messages
from .._core.downloads import PINS, DownloadError, NoSuchFile, hub_file
from .._core.eight_bits import to_8_bits
from ..text.pieces import PieceEncoder

FILES = ("config.json", "tokenizer.json", "model.safetensors")
MOST_PIECES = 256
# Products of 8-bit inputs and weights up to this size cannot overflow, even on CPUs without VNNI.
_LARGEST_WEIGHT = 63
_PAD_AND_MASK = (("[PAD]", "[MASK]"), ("<pad>", "<mask>"))

_BERT = {
    "layer": "encoder.layer",
    "qkv": "attention.self.query attention.self.key attention.self.value",
    "mix": "attention.output.dense",
    "attended": "attention.output.LayerNorm",
    "up": "intermediate.dense",
    "down": "output.dense",
    "fed": "output.LayerNorm",
}
_MPNET = _BERT | {
    "qkv": "attention.attn.q attention.attn.k attention.attn.v",
    "mix": "attention.attn.o",
    "attended": "attention.LayerNorm",
}
_DISTILBERT = {
    "layer": "transformer.layer",
    "qkv": "attention.q_lin attention.k_lin attention.v_lin",
    "mix": "attention.out_lin",
    "attended": "sa_layer_norm",
    "up": "ffn.lin1",
    "down": "ffn.lin2",
    "fed": "output_layer_norm",
}
_FAMILIES = {
    "bert": _BERT,
    "distilbert": _DISTILBERT,
    "roberta": _BERT,
    "xlm-roberta": _BERT,
    "mpnet": _MPNET,
}
_POOLINGS = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls"}


@dataclass(frozen=True)
class Usage:
    """The pooling, prompt prefix and length limit that a checkpoint's authors prescribe."""

    pooling: str = "mean"  # Or "cls", which takes the state of the first piece.
    prefix: str = ""
    most_pieces: int = MOST_PIECES


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """A sentence encoder's tokenizer, hyperparameters and quantised weights."""

    pieces: PieceEncoder
    shape: dict[str, Any]  # `layers`, `heads`, `epsilon` and `pooling`.
    weights: dict[str, np.ndarray]


def checkpoint_file(name: str, file: str) -> Path:
    """Return the local path of one file of a checkpoint, given its folder or Hugging Face name."""
    if not Path(name).is_dir():
        return hub_file(name, file)
    if not Path(name, file).is_file():
        raise NoSuchFile(f"it has no {file}")
    return Path(name, file)


def checkpoint_files(name: str) -> list[Path]:
    """Return the local paths of the checkpoint's config, tokenizer and weights."""
    return [checkpoint_file(name, file) for file in FILES]


def read_usage(name: str) -> Usage:
    """Read a checkpoint's pooling, prefix and length limit from its configuration files.

    Raises `ValueError` if the checkpoint needs something that we cannot run.
    """
    config = json.loads(checkpoint_file(name, "config.json").read_bytes())
    if config.get("model_type") not in _FAMILIES:
        raise ValueError(f"its model_type is {config.get('model_type')!r}")
    if config.get("hidden_act", config.get("activation", "gelu")) != "gelu":
        raise ValueError("its activation is not GELU")
    if (positions := config.get("position_embedding_type") or "absolute") != "absolute":
        raise ValueError(f"its position_embedding_type is {positions!r}, not 'absolute'")
    # The e5 family was trained with this word before each text, and only its name says so.
    names = f"{Path(name).absolute().name} {Path(config.get('_name_or_path') or '').name}"
    prefix = "query: " if "e5" in re.split(r"[\W_]", names.lower()) else ""
    modules = [] if name in PINS else _optional(name, "modules.json") or []
    if not modules:
        return Usage(prefix=prefix)

    pooling = "mean"
    for module in modules:
        kind = module["type"].rpartition(".")[2]
        if kind == "Pooling":
            pooling = _pooling(_optional(name, f"{module['path']}/config.json") or {})
        elif kind not in ("Transformer", "Normalize"):
            raise ValueError(f"it has a {kind} module")
    limit = (_optional(name, "sentence_bert_config.json") or {}).get("max_seq_length")
    stated = _optional(name, "config_sentence_transformers.json") or {}
    prompts = {key.lower(): prompt for key, prompt in (stated.get("prompts") or {}).items()}
    wanted = "classification", str(stated.get("default_prompt_name")).lower(), "query"
    prefix = next(filter(None, map(prompts.get, wanted)), prefix)
    return Usage(pooling, prefix, min(limit or MOST_PIECES, MOST_PIECES))


def read_checkpoint(files: list[Path], usage: Usage) -> Checkpoint:
    """Load and quantise a checkpoint, given the local paths of its `FILES`."""
    config = json.loads(files[0].read_bytes())
    parts = _FAMILIES[config["model_type"]]
    first_place = 2 if config["model_type"] == "mpnet" else 0
    if config["model_type"].endswith("roberta"):
        first_place = config.get("pad_token_id", 1) + 1
    shape = {
        "layers": config.get("num_hidden_layers", config.get("n_layers")),
        "heads": config.get("num_attention_heads", config.get("n_heads")),
        "epsilon": config.get("layer_norm_eps", 1e-12),
        "pooling": usage.pooling,
    }
    with safe_open(files[2], "np") as file:
        names = {_plain_name(name): name for name in list(file.keys())}

        def tensor(name: str) -> np.ndarray:
            if name not in names:
                raise ValueError(f"its weights lack {name}")
            return file.get_tensor(names[name]).astype(np.float32, copy=False)

        places = tensor("embeddings.position_embeddings.weight")[first_place:]
        places = places[: usage.most_pieces]
        if "embeddings.token_type_embeddings.weight" in names:
            places = places + tensor("embeddings.token_type_embeddings.weight")[0]
        pieces = piece_tokenizer(files[1], len(places))
        table, scales = _table(file.get_slice(names["embeddings.word_embeddings.weight"]))
        weights = {
            "table": table[pieces.order],
            "table_scales": scales[pieces.order],
            "places": places,
            "start_gain": tensor("embeddings.LayerNorm.weight"),
            "start_bias": tensor("embeddings.LayerNorm.bias"),
        }
        if config["model_type"] == "mpnet":
            biases = tensor("encoder.relative_attention_bias.weight")
            weights["distances"] = biases[_buckets(len(places))]
        for layer in range(shape["layers"]):
            weights |= _layer(tensor, parts, layer)
    return Checkpoint(pieces, shape, weights)


def piece_tokenizer(tokenizer_file: Path, max_tokens: int) -> PieceEncoder:
    """Return the word-piece tokenizer that a checkpoint's `tokenizer.json` describes."""
    tokenizer = tokenizer_file.read_text(encoding="utf-8")
    special = {token["content"] for token in json.loads(tokenizer)["added_tokens"]}
    names = next((pair for pair in _PAD_AND_MASK if special.issuperset(pair)), None)
    if names is None:
        raise ValueError("its tokenizer has no padding token or no mask token")
    return PieceEncoder(tokenizer, *names, max_tokens=max_tokens)


def _optional(name: str, file: str) -> Any:
    """Return the parsed JSON of an optional file of a checkpoint, or None if it is unavailable."""
    try:
        return json.loads(checkpoint_file(name, file).read_bytes())
    except NoSuchFile:
        return None
    except DownloadError as error:
        messages.warn(f"Using mean pooling for {name}, since its settings cannot be read: {error}.")
        return None


def _pooling(config: dict[str, Any]) -> str:
    modes = [key for key, on in config.items() if key.startswith("pooling_mode_") and on]
    found = config.get("pooling_mode") or "+".join(_POOLINGS.get(mode, mode) for mode in modes)
    if found not in ("", *_POOLINGS.values()):
        raise ValueError(f"its pooling is {found!r}")
    if config.get("include_prompt") is False:
        raise ValueError("its pooling leaves out the prompt")
    return found or "mean"


def _plain_name(name: str) -> str:
    """Return a weight's name without the model's prefix, and with `gamma` and `beta` renamed."""
    prefix, _, rest = name.partition(".")
    name = rest if prefix in _FAMILIES else name
    return name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")


def _table(stored: Any) -> tuple[np.ndarray, np.ndarray]:
    """Quantise an embedding table in blocks, since a multilingual one takes 400 MB as floats."""
    rows = stored.get_shape()[0]
    starts = range(0, rows, 10_000)
    blocks = [to_8_bits(stored[i : min(i + 10_000, rows)].astype(np.float32)) for i in starts]
    whole, scales = zip(*blocks, strict=True)
    return np.concatenate(whole), np.concatenate(scales)


def _layer(
    tensor: Callable[[str], np.ndarray], parts: dict[str, str], layer: int
) -> dict[str, np.ndarray]:
    def joined(part: str, kind: str) -> np.ndarray:
        names = (f"{parts['layer']}.{layer}.{name}.{kind}" for name in parts[part].split())
        return np.concatenate([tensor(name) for name in names])

    weights = {}
    for part in ("qkv", "mix", "up", "down"):
        matrix = joined(part, "weight")
        scales = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / _LARGEST_WEIGHT
        weights[f"{layer}_{part}"] = np.rint(matrix / scales[:, None]).astype(np.int8)
        weights[f"{layer}_{part}_scales"] = scales
        weights[f"{layer}_{part}_bias"] = joined(part, "bias")
    for part in ("attended", "fed"):
        weights[f"{layer}_{part}_gain"] = joined(part, "weight")
        weights[f"{layer}_{part}_bias"] = joined(part, "bias")
    return weights


def _buckets(places: int) -> np.ndarray:
    """Return MPNet's relative-position bucket for each offset in a text of `places` tokens."""
    after = np.arange(1 - places, places)
    distance = np.abs(after)
    far = 8 + (2 * np.log2(np.maximum(distance, 8) / 8)).astype(int)
    return np.where(distance < 8, distance, np.minimum(far, 15)) + 16 * (after > 0)
