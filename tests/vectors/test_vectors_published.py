"""The named sources. Their downloads are mocked, except in the slow tests."""

import numpy as np
import pytest
from safetensors.numpy import save_file
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits
from tokenizers import Tokenizer, models, pre_tokenizers

from robust_repr.data.tokens import tokenize
from robust_repr.errors import InputError
from robust_repr.vectors import explore, load_vectors, pieces, word_list

WORDPIECES = ["[UNK]", "[unused0]", "!", ".", "a", "д", "##а", "the", "play", "##ing", "good"]
UNIGRAMS = ["<unk>", "▁", "▁the", "ing", "好", "▁Play", "▁play", "▁да", "!"]


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Puts a tiny model in the place of the published one; returns its reference vectors."""
    monkeypatch.setattr(pieces, "DIMENSION", 4)
    monkeypatch.setattr(pieces, "_BLOCK", 4)
    monkeypatch.setattr(pieces, "hub_file", lambda _, name: tmp_path / name)

    def publish(vocabulary):
        if vocabulary is WORDPIECES:
            tokenizer = Tokenizer(models.WordPiece({p: i for i, p in enumerate(vocabulary)}))
        else:
            tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in vocabulary], 0))
            tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
        tokenizer.add_special_tokens(vocabulary[:1])
        tokenizer.enable_padding(length=8, pad_id=2)
        tokenizer.save(str(tmp_path / "tokenizer.json"))
        table = np.random.default_rng(0).normal(1, size=(len(vocabulary), 6)).astype(np.float32)
        save_file({"embeddings.word_embeddings.weight": table}, tmp_path / "model.safetensors")
        reduced = PCA(4, svd_solver="full").fit_transform(table)
        reduced *= 3 / np.linalg.norm(reduced, axis=1).mean()
        return dict(zip(vocabulary, reduced, strict=True))

    return publish


def test_a_word_is_the_mean_of_its_pieces_after_pca(hub):
    piece = hub(WORDPIECES)
    vectors = load_vectors("minilm", ["playing", "good", "zzz", "да", "\ud800"])
    assert vectors.words == ["good", "playing"]
    expected = [piece["good"], (piece["play"] + piece["##ing"]) / 2]
    np.testing.assert_allclose(vectors.matrix, expected, atol=1e-4)
    assert word_list("minilm", 10) == [".", "a", "the", "play", "good", "!"]


def test_multilingual_leaves_the_word_start_mark_out_of_a_character(hub):
    piece = hub(UNIGRAMS)
    vectors = load_vectors("multilingual", ["坏"], 10)
    assert vectors.words == ["the", "好", "play", "да", "!"]
    np.testing.assert_allclose(vectors.matrix[1], piece["好"], atol=1e-4)


def test_truncated_weights_get_one_line(hub, tmp_path):
    hub(WORDPIECES)
    weights = tmp_path / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-8])
    with pytest.raises(InputError, match="damaged.*--vectors=none"):
        load_vectors("minilm", ["good"])


def test_a_word_built_from_pieces_is_pointed_out(hub, cli):
    hub(WORDPIECES)
    status, _, err = cli("vectors", "neighbours", "playing")
    assert status == 0 and "mean of its pieces. Did you mean play?" in err


@pytest.mark.slow
def test_real_minilm_is_meaningful_and_the_same_on_any_number_of_threads():
    many = load_vectors("minilm", ["unputdownable", "café", "хорошо", "😀"], 50_000)
    with threadpool_limits(1):
        alone = load_vectors("minilm", ["unputdownable"])
    assert np.array_equal(alone.matrix[0], many.matrix[many.index["unputdownable"]])
    assert many.words[len(many.common) :] == ["café", "unputdownable"]
    assert many.matrix.shape[1] == 300 and "the" in many.common[:10]
    assert explore.nearest(many, explore.parse_terms(["man", "king", "woman"]))[0][0] == "queen"


@pytest.mark.slow
def test_real_multilingual_covers_other_scripts_and_aligns_them():
    words = tokenize("这部电影很好 とても悪い 정말 좋아요 очень хорошо ممتاز ดีมาก good bad 😀")
    vectors = load_vectors("multilingual", words)
    assert set(vectors.words) == set(words)
    similarity = (
        explore.unit_vectors(vectors, ["好", "悪"])
        @ explore.unit_vectors(vectors, ["good", "bad"]).T
    )
    assert similarity.argmax(axis=1).tolist() == [0, 1]
