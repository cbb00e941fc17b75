import json
import shutil
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

from robust_repr.errors import InputError
from robust_repr.sentence import cache
from robust_repr.sentence.encoder import load_encoder
from robust_repr.sentence.layers import Layers
from tests import checkpoints
from tests.checkpoints import reference_vector, reviews

TEXTS = ["", "good", "the film was really awful", "the phone seems really poor", "lovely story"]


@pytest.fixture
def encoder(tiny_encoder, tmp_path, monkeypatch):
    monkeypatch.setenv("ROBUST_REPR_CACHE", str(tmp_path))
    return load_encoder(str(tiny_encoder))


@pytest.mark.parametrize("integers", [False, True])
def test_it_computes_bert_and_a_text_does_not_depend_on_its_batch(encoder, integers):
    checkpoint = encoder.checkpoint
    layers = Layers(checkpoint.shape, checkpoint.weights, integers)

    def vectors(texts):
        return layers.vectors(*checkpoint.pieces.encode(texts)[:2])

    together = vectors([*TEXTS, *reviews(50)[0]])[: len(TEXTS)]
    np.testing.assert_allclose(together, [reference_vector(text) for text in TEXTS], atol=0.01)
    np.testing.assert_array_equal(together, [vectors([text])[0] for text in TEXTS])


@pytest.fixture
def computed(encoder, monkeypatch):
    """The texts that were not found in the cache."""
    texts, compute = [], encoder.compute
    monkeypatch.setattr(encoder, "compute", lambda new, *a: texts.extend(new) or compute(new, *a))
    return texts


def test_the_cache_changes_no_vector_and_is_its_owners_alone(encoder, computed, tmp_path):
    first = encoder.vectors(TEXTS)
    np.testing.assert_array_equal(encoder.vectors([*TEXTS, "bad", "bad"])[: len(TEXTS)], first)
    assert computed == [*TEXTS, "bad"]
    assert b"awful" not in (tmp_path / "vectors.db").read_bytes()
    assert (tmp_path / "vectors.db").stat().st_mode & 0o777 == 0o600


def test_the_cache_is_bounded_in_bytes(tmp_path, monkeypatch):
    monkeypatch.setenv("ROBUST_REPR_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "MOST_BYTES", 3_000_000)
    wide = cache.VectorCache("wide")
    for block in range(10):
        wide.put({f"{block} {i}": np.ones(1024, np.float16) for i in range(200)})
    assert (tmp_path / "vectors.db").stat().st_size < 4_000_000
    assert list(wide.get(["0 0", "9 199"])) == ["9 199"]


def test_a_flipped_bit_is_recomputed_and_a_damaged_cache_rebuilt(encoder, computed, tmp_path):
    file, first = tmp_path / "vectors.db", encoder.vectors(["good"])
    content, vector = file.read_bytes(), first.astype(np.float16).tobytes()
    file.write_bytes(content.replace(vector, vector[:1] + bytes([vector[1] ^ 64]) + vector[2:]))
    np.testing.assert_array_equal(encoder.vectors(["good"]), first)
    file.write_text("not a database, but long enough to have a header" * 9)
    for _ in range(2):
        np.testing.assert_array_equal(encoder.vectors(["good"]), first)
    assert computed == ["good"] * 3


RENAMED = {
    "roberta": {},
    "distilbert": {
        "encoder.layer": "transformer.layer", "self.query": "q_lin", "self.key": "k_lin",
        "self.value": "v_lin", "attention.output.dense": "attention.out_lin",
        "attention.output.LayerNorm": "sa_layer_norm", "intermediate.dense": "ffn.lin1",
        "output.dense": "ffn.lin2", "output.LayerNorm": "output_layer_norm",
    },
    "mpnet": {
        "self.query": "attn.q", "self.key": "attn.k", "self.value": "attn.v",
        "attention.output.dense": "attention.attn.o", "attention.output.": "attention.",
    },
}  # fmt: skip


@pytest.mark.parametrize(
    ("family", "padding"), [("distilbert", -1), ("roberta", 0), ("roberta", 1), ("mpnet", 1)]
)
def test_each_family_computes_the_same_network(tiny_encoder, tmp_path, family, padding):
    """BERT's weights under that family's names, with its positions after the padding's."""
    folder, tensors = shutil.copytree(tiny_encoder, tmp_path / "copy"), checkpoints.tensors()
    name = "embeddings.position_embeddings.weight"
    places = tensors[name] + tensors.pop("embeddings.token_type_embeddings.weight")[0]
    tensors[name] = np.pad(places, [(padding + 1, 0), (0, 0)])
    biases = np.random.default_rng(0).normal(size=(32, checkpoints.HEADS)).astype(np.float32)
    tensors["encoder.relative_attention_bias.weight"] = biases
    for old, new in RENAMED[family].items():
        tensors = {key.replace(old, new): value for key, value in tensors.items()}
    save_file(
        {f"{family}.{key}": value for key, value in tensors.items()}, folder / "model.safetensors"
    )
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(
        json.dumps(config | {"model_type": family, "pad_token_id": padding})
    )
    expected = [reference_vector(text, biases if family == "mpnet" else None) for text in TEXTS]
    np.testing.assert_allclose(
        load_encoder(str(folder)).compute(TEXTS, exact=True), expected, atol=0.01
    )


def with_files(tiny_encoder, folder, **files):
    shutil.copytree(tiny_encoder, folder)
    (folder / "pool").mkdir()
    for name, content in files.items():
        (folder / f"{name.replace('__', '/')}.json").write_text(json.dumps(content))
    return str(folder)


def test_a_checkpoints_pooling_prompt_and_length_are_honoured(tiny_encoder, tmp_path):
    folder = with_files(
        tiny_encoder,
        tmp_path / "copy",
        modules=[{"type": "models.Pooling", "path": "pool"}],
        pool__config={"pooling_mode_cls_token": True},
        sentence_bert_config={"max_seq_length": 5},
        config_sentence_transformers={"prompts": {"query": "story "}},
    )
    [found] = load_encoder(folder).compute(["really good the film"], exact=True)
    np.testing.assert_allclose(found, reference_vector("story really good", first=True), atol=0.01)
    assert load_encoder(with_files(tiny_encoder, tmp_path / "e5_small")).prefix == "query: "


def test_what_cannot_be_honoured_is_refused_before_the_weights_are_needed(tiny_encoder, tmp_path):
    relative = {"model_type": "bert", "position_embedding_type": "relative_key"}
    for cause, files in {
        "Dense": {"modules": [{"type": "Dense"}]},
        "relative_key": {"config": relative},
    }.items():
        folder = with_files(tiny_encoder, tmp_path / str(len(cause)), **files)
        Path(folder, "model.safetensors").unlink()
        with pytest.raises(InputError, match=cause):
            load_encoder(folder)


def test_bfloat16_loads_and_floats_stand_in_where_8_bits_fail(tiny_encoder, tmp_path):
    folder, tensors = with_files(tiny_encoder, tmp_path / "copy"), checkpoints.tensors()
    tensors["embeddings.LayerNorm.bias"][1] = 3000  # One huge activation, as RoBERTa has.
    halves = {name: value.astype(ml_dtypes.bfloat16) for name, value in tensors.items()}
    save_file(halves, Path(folder, "model.safetensors"))
    encoder = load_encoder(folder)
    np.testing.assert_array_equal(encoder.compute(TEXTS), encoder.compute(TEXTS, exact=True))


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("config.json", '{"model_type": "gpt2"}', "its model_type is 'gpt2'"),
        ("model.safetensors", "cut", "header"),
        ("tokenizer.json", None, "it has no tokenizer.json"),
    ],
)
def test_an_unusable_folder_gets_one_line(tiny_encoder, tmp_path, file, content, cause):
    folder = shutil.copytree(tiny_encoder, tmp_path / "copy")
    (folder / file).unlink()
    if content:
        (folder / file).write_text(content)
    with pytest.raises(InputError, match=f"(?i)^Cannot use the encoder .*{cause}.*holds config"):
        load_encoder(str(folder))
