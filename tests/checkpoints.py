"""A tiny random checkpoint, its plain NumPy forward pass, and a task in its words."""

import json
import random

import numpy as np
import tokenizers
from safetensors.numpy import save_file
from scipy.special import erf, softmax

GOOD, BAD = ["good", "great", "lovely", "superb"], ["bad", "awful", "dreadful", "poor"]
FILLERS = ["the", "phone", "film", "was", "really", "battery", "story", "seems"]
PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *GOOD, *BAD, *FILLERS]
SIZE, HEADS, LAYERS, PLACES = 16, 2, 2, 24


def reviews(count, seed=0):
    chance = random.Random(seed)
    labels = [("good", "bad")[i % 2] for i in range(count)]
    words = [
        [*chance.sample(FILLERS, 4), chance.choice(GOOD if y == "good" else BAD)] for y in labels
    ]
    return [" ".join(chance.sample(each, 5)) for each in words], labels


def tensors():
    chance, found = np.random.default_rng(0), {}
    for name, rows in {"word": len(PIECES), "position": PLACES, "token_type": 2}.items():
        spread = 1 if name == "word" else 0.1
        found[f"embeddings.{name}_embeddings.weight"] = chance.normal(0, spread, (rows, SIZE))
    table = found["embeddings.word_embeddings.weight"]
    table[5:9, 0], table[9:13, 0] = 6, -6  # So that it knows good words from bad ones.
    norms = ["embeddings"]
    for layer in (f"encoder.layer.{i}" for i in range(LAYERS)):
        shapes = {f"attention.self.{part}": (SIZE, SIZE) for part in ("query", "key", "value")}
        shapes["attention.output.dense"] = SIZE, SIZE
        shapes |= {"intermediate.dense": (2 * SIZE, SIZE), "output.dense": (SIZE, 2 * SIZE)}
        for name, shape in shapes.items():
            found[f"{layer}.{name}.weight"] = chance.normal(0, 0.15, shape)
            found[f"{layer}.{name}.bias"] = chance.normal(0, 0.1, shape[0])
        norms += [f"{layer}.attention.output", f"{layer}.output"]
    for name in norms:
        found[f"{name}.LayerNorm.weight"] = chance.normal(1, 0.1, SIZE)
        found[f"{name}.LayerNorm.bias"] = chance.normal(0, 0.1, SIZE)
    return {name: value.astype(np.float32) for name, value in found.items()}


def write_checkpoint(folder):
    vocabulary = {piece: i for i, piece in enumerate(PIECES)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.add_special_tokens(PIECES[:5])
    tokenizer.save(str(folder / "tokenizer.json"))
    config = {"model_type": "bert", "num_hidden_layers": LAYERS, "num_attention_heads": HEADS}
    config |= {"vocab_size": len(PIECES), "hidden_size": SIZE, "intermediate_size": 2 * SIZE}
    (folder / "config.json").write_text(json.dumps(config | {"max_position_embeddings": PLACES}))
    save_file(tensors(), folder / "model.safetensors")
    return folder


def reference_vector(text, biases=None, first=False):
    """BERT as its paper defines it, one head at a time, on weights that are not rounded.

    `biases` are MPNet's, for each distance under 8; with `first`, the first piece's state is taken.
    """
    weights = tensors()

    def dense(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def norm(x, name):
        scaled = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
        return scaled * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    ids = [2, *map(PIECES.index, text.split()), 3]
    kinds = {"word": ids, "position": list(range(len(ids))), "token_type": [0]}
    parts = (weights[f"embeddings.{kind}_embeddings.weight"][rows] for kind, rows in kinds.items())
    x = norm(sum(parts), "embeddings")
    after = np.arange(len(ids)) - np.arange(len(ids))[:, None]
    bias = np.zeros(HEADS) if biases is None else biases[abs(after) + 16 * (after > 0)]
    for layer in (f"encoder.layer.{i}" for i in range(LAYERS)):
        q, k, v = (
            np.hsplit(dense(x, f"{layer}.attention.self.{part}"), HEADS)
            for part in ("query", "key", "value")
        )
        scores = [q[h] @ k[h].T / np.sqrt(SIZE / HEADS) + bias[..., h] for h in range(HEADS)]
        heads = [softmax(scores[h], 1) @ v[h] for h in range(HEADS)]
        mixed = dense(np.hstack(heads), f"{layer}.attention.output.dense")
        x = norm(x + mixed, f"{layer}.attention.output")
        up = dense(x, f"{layer}.intermediate.dense")
        down = dense(up * (1 + erf(up / np.sqrt(2))) / 2, f"{layer}.output.dense")
        x = norm(x + down, f"{layer}.output")
    pooled = x[0] if first else x.mean(axis=0)
    return pooled / np.linalg.norm(pooled)
