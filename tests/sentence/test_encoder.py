import shutil

import numpy as np
import pytest

from robust_repr.errors import InputError
from robust_repr.sentence.encoder import cache, load_encoder
from robust_repr.sentence.layers import Layers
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


def test_the_cache_changes_no_vector_holds_no_text_and_is_bounded(encoder, monkeypatch):
    first, computed = encoder.vectors(TEXTS), []
    compute = encoder.compute
    monkeypatch.setattr(encoder, "compute", lambda texts: computed.extend(texts) or compute(texts))
    monkeypatch.setattr(cache, "MOST_VECTORS", len(TEXTS))
    np.testing.assert_array_equal(encoder.vectors([*TEXTS, "bad", "bad"])[: len(TEXTS)], first)
    assert computed == ["bad"]
    assert b"awful" not in cache.cache_file().read_bytes()
    encoder.vectors(TEXTS)
    assert computed == ["bad", TEXTS[0]]


def test_a_damaged_cache_is_done_without(encoder):
    cache.cache_file().write_text("not a database, but long enough to have a header" * 9)
    np.testing.assert_allclose(encoder.vectors(TEXTS), encoder.compute(TEXTS), atol=1e-3)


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
