from dataclasses import replace

import numpy as np
import pytest

from robust_repr.data.tokens import RESERVED
from robust_repr.fitting import tables
from robust_repr.fitting.blending import blend_typos
from robust_repr.fitting.vocabulary import build_vocabulary, common_words, vectors_for_texts
from robust_repr.settings import Settings
from robust_repr.vectors import Vectors

SETTINGS = Settings(vectors="none", dimension=3, readings=True, recover_words=True)
PIECES = ["the", "film", "un", "##beat", "##able", "##s", "table", "я"]


@pytest.fixture
def pieces(monkeypatch):
    """Stands in for MiniLM, with one axis for each piece."""
    monkeypatch.setattr(tables, "piece_names", lambda _: {p: i for i, p in enumerate(PIECES)})
    monkeypatch.setattr(tables, "_cached_vectors", lambda _, n: np.eye(len(PIECES))[list(n)])
    return Vectors("minilm", ["the", "film", "unbeatable", "films"], np.zeros((4, len(PIECES))))


def test_training_words_come_first_and_start_as_their_pieces(pieces):
    texts = ["the the the the film film film", "unbeatable unbeatable films"]
    vocabulary = build_vocabulary(texts, SETTINGS, pieces)
    encoder = vocabulary.encoder
    assert encoder.words[: encoder.trained] == [*RESERVED, "the", "film", "unbeatable", "films"]
    assert encoder.words[encoder.trained :] == ["un", "##beat", "##able", "##s", "table"]
    rows = dict(zip(encoder.words, vocabulary.table, strict=True))
    assert rows["film"].tolist() == np.eye(8)[1].tolist()
    assert rows["unbeatable"] == pytest.approx(np.eye(8)[2:5].mean(axis=0))
    assert (vocabulary.table.dtype, vocabulary.table[:2].any()) == (np.float32, False)
    assert common_words(encoder, 3) == ["the", "film", "unbeatable"]


def test_the_rarest_training_words_fall_back_on_pieces(pieces, monkeypatch):
    monkeypatch.setattr(tables, "MOST_ROWS", 8)
    encoder = build_vocabulary(["the unbeatable unbeatable films"], SETTINGS, pieces).encoder
    assert "unbeatable" in encoder.words
    assert [encoder.words[row] for row in encoder.rows.of("films")] == ["film", "##s"]


def test_frequent_unlabelled_words_get_rows():
    also = ["use paymo"] * 3 + ["a giraffe"]
    encoder = build_vocabulary(["the film"], SETTINGS, None, also).encoder
    assert encoder.words[encoder.trained :] == ["use", "paymo"]
    assert encoder.corrected("paymo") == "paymo"


def test_whole_word_vectors_keep_their_commonest_and_none_loaded_for_other_texts():
    words = ["the", "of", "and", "film", "charm"]
    vectors = Vectors("file", words, np.eye(5, dtype=np.float32), common=words[:3])
    vocabulary = build_vocabulary(
        ["film film film charming"], replace(SETTINGS, extra_words=2), vectors
    )
    assert vocabulary.encoder.words[2:] == ["film", "charming", "the", "of"]
    assert vocabulary.table[[2, 4, 5]].tolist() == np.eye(5)[[3, 0, 1]].tolist()
    assert vocabulary.table[3].max() <= 0.25


def test_blending_moves_a_likely_typo_but_no_negation():
    texts = ["good note"] * 500 + ["god not table"] * 2
    encoder = build_vocabulary(texts, SETTINGS, None).encoder
    table = np.eye(len(encoder.words))
    blend_typos(encoder, table, None)
    row = encoder.words.index
    assert table[row("god"), row("good")] > 0.3
    assert table[row("good"), row("good")] > 0.99
    assert table[row("not"), row("not")] == table[row("table"), row("table")] == 1


@pytest.mark.slow
def test_the_multilingual_table_keeps_the_pieces_of_its_languages():
    texts = ["der Film ist großartig und das Essen war nicht gut"] * 2
    settings = replace(SETTINGS, vectors="multilingual")
    vocabulary = build_vocabulary(texts, settings, vectors_for_texts(texts, settings))
    encoder = vocabulary.encoder
    assert len(encoder.words) < 32_000
    assert "хорошо" not in encoder.words
    assert vocabulary.table[encoder.rows.of("xylophonspieler")].any(axis=1).all()
