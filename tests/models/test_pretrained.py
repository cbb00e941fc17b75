import json

import numpy as np
import pytest
import tokenizers
from safetensors.numpy import save_file

from robust_repr.models.transformer import load_pretrained

PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "good"]
CONFIG = {
    "model_type": "bert",
    "vocab_size": len(PIECES),
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "hidden_size": 4,
    "intermediate_size": 4,
    "max_position_embeddings": 8,
}


def encoder_tensors():
    shapes = {}
    for name, rows in {"word": len(PIECES), "position": 8, "token_type": 2}.items():
        shapes[f"embeddings.{name}_embeddings.weight"] = (rows, 4)
    block = "encoder.layer.0."
    attention = [f"attention.self.{part}" for part in ("query", "key", "value")]
    for name in [*attention, "attention.output.dense", "intermediate.dense", "output.dense"]:
        shapes |= {f"{block}{name}.weight": (4, 4), f"{block}{name}.bias": (4,)}
    for name in ("embeddings", f"{block}attention.output", f"{block}output"):
        shapes |= {f"{name}.LayerNorm.weight": (4,), f"{name}.LayerNorm.bias": (4,)}
    random = np.random.default_rng(0)
    return {name: random.normal(size=shape).astype("float32") for name, shape in shapes.items()}


def load(folder, tensors):
    folder.mkdir()
    vocabulary = {piece: i for i, piece in enumerate(PIECES)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.add_special_tokens(PIECES[:-1])
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "config.json").write_text(json.dumps(CONFIG))
    save_file(tensors, folder / "model.safetensors")
    return load_pretrained(str(folder))


@pytest.mark.slow
def test_a_checkpoint_of_bert_for_masked_lm_loads_without_a_pooler(tmp_path):
    pytest.importorskip("keras_hub")
    tensors = encoder_tensors()
    zeros = np.zeros((4, 4), "float32")
    plain = tensors | {"pooler.dense.weight": zeros, "pooler.dense.bias": zeros[0].copy()}
    masked = {f"bert.{name}": tensor for name, tensor in tensors.items()}
    masked["cls.predictions.bias"] = np.ones(len(PIECES), "float32")
    expected, loaded = load(tmp_path / "plain", plain), load(tmp_path / "masked", masked)
    np.testing.assert_array_equal(loaded.table, expected.table)
    for ours, theirs in zip(loaded.other_weights, expected.other_weights, strict=True):
        np.testing.assert_array_equal(ours, theirs)
