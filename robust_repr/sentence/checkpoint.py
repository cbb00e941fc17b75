"""A checkpoint of the BERT family, as small whole numbers under names of our own.

    table, table_scales    a vector for each piece
    places                 what is added at each position
    distances              in MPNet only, each head's bias for each distance between two pieces
    start_gain, start_bias the first normalisation

Layer `i` has the matrices `i_qkv`, `i_mix`, `i_up` and `i_down`, each with a row for an output and
with its `_scales` and `_bias`, and the normalisations `i_attended` and `i_fed`.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from robust_repr._core.downloads import hub_file
from robust_repr._core.eight_bits import to_8_bits
from robust_repr.text.pieces import PieceEncoder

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
# For each `model_type`, the names of a layer's parts and the number of its first position.
_FAMILIES = {
    "bert": (_BERT, 0),
    "distilbert": (_DISTILBERT, 0),
    "roberta": (_BERT, 2),
    "xlm-roberta": (_BERT, 2),
    "mpnet": (_MPNET, 2),
}


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """A tokeniser, the sizes that the weights do not show, and the weights."""

    pieces: PieceEncoder
    shape: dict[str, Any]  # `layers`, `heads` and `epsilon`.
    weights: dict[str, np.ndarray]


def checkpoint_files(name: str) -> list[Path]:
    """The local copies of `FILES`, from a folder or from huggingface.co."""
    if not Path(name).is_dir():
        return [hub_file(name, file) for file in FILES]
    if missing := [file for file in FILES if not Path(name, file).is_file()]:
        raise ValueError(f"it has no {missing[0]}")
    return [Path(name, file) for file in FILES]


def read_checkpoint(files: list[Path]) -> Checkpoint:
    config = json.loads(files[0].read_bytes())
    if config.get("model_type") not in _FAMILIES:
        raise ValueError(f"its model_type is {config.get('model_type')!r}")
    if config.get("hidden_act", config.get("activation", "gelu")) != "gelu":
        raise ValueError("its activation is not GELU")
    parts, first_place = _FAMILIES[config["model_type"]]
    shape = {
        "layers": config.get("num_hidden_layers", config.get("n_layers")),
        "heads": config.get("num_attention_heads", config.get("n_heads")),
        "epsilon": config.get("layer_norm_eps", 1e-12),
    }
    with safe_open(files[2], "np") as file:
        names = {_plain_name(name): name for name in list(file.keys())}

        def tensor(name: str) -> np.ndarray:
            if name not in names:
                raise ValueError(f"its weights lack {name}")
            return file.get_tensor(names[name]).astype(np.float32, copy=False)

        places = tensor("embeddings.position_embeddings.weight")[first_place:][:MOST_PIECES]
        if "embeddings.token_type_embeddings.weight" in names:
            places = places + tensor("embeddings.token_type_embeddings.weight")[0]
        pieces = piece_encoder(files[1], len(places))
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


def piece_encoder(tokenizer_file: Path, max_tokens: int) -> PieceEncoder:
    """The encoder of a checkpoint's `tokenizer.json`."""
    tokenizer = tokenizer_file.read_text(encoding="utf-8")
    special = {token["content"] for token in json.loads(tokenizer)["added_tokens"]}
    names = next((pair for pair in _PAD_AND_MASK if special.issuperset(pair)), None)
    if names is None:
        raise ValueError("its tokeniser has no padding piece or no mask piece")
    return PieceEncoder(tokenizer, *names, max_tokens=max_tokens)


def _plain_name(name: str) -> str:
    """Without the model's own prefix, and with today's names for a normalisation's weights."""
    prefix, _, rest = name.partition(".")
    name = rest if prefix in _FAMILIES else name
    return name.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")


def _table(stored: Any) -> tuple[np.ndarray, np.ndarray]:
    """Read in blocks, since a multilingual table takes 400 MB as floats."""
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
    """MPNet's bucket for a key that is 1 - places, ..., places - 1 pieces after its query."""
    after = np.arange(1 - places, places)
    distance = np.abs(after)
    far = 8 + (2 * np.log2(np.maximum(distance, 8) / 8)).astype(int)
    return np.where(distance < 8, distance, np.minimum(far, 15)) + 16 * (after > 0)
