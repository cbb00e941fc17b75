import json
from dataclasses import replace

import numpy as np
import pytest

from robust_repr._core.downloads import DownloadError
from robust_repr.data.examples import Examples
from robust_repr.data.tokens import RESERVED
from robust_repr.errors import InputWarning
from robust_repr.fitting import vocabulary as tables
from robust_repr.fitting.vocabulary import build_vocabulary, common_words, vectors_for_texts
from robust_repr.recipes import resolve_settings
from robust_repr.settings import Settings
from robust_repr.vectors import Vectors

SETTINGS = Settings(vectors="none", dimension=3, readings=True, recover_words=True)
PIECES = ["the", "film", "un", "##beat", "##able", "##s", "table", "я"]


def public(texts):
    return Examples(texts, [], [], is_public=True)


@pytest.fixture
def pieces(monkeypatch):
    """Stands in for MiniLM, with one axis for each piece."""
    monkeypatch.setattr(tables, "piece_names", lambda _: {p: i for i, p in enumerate(PIECES)})
    monkeypatch.setattr(tables, "_cached_vectors", lambda _, n: np.eye(len(PIECES))[list(n)])
    return Vectors("minilm", ["the", "film", "unbeatable", "films"], np.zeros((4, len(PIECES))))


def test_training_words_come_first_and_start_as_their_pieces(pieces):
    texts = ["the the the the film film film", "unbeatable unbeatable films"]
    vocabulary = build_vocabulary(public(texts), SETTINGS, pieces)
    tokenizer = vocabulary.tokenizer
    assert tokenizer.words[: tokenizer.trained] == [*RESERVED, "the", "film", "unbeatable", "films"]
    assert tokenizer.words[tokenizer.trained :] == [*PIECES[2:7], *tables.EMOJI]
    rows = dict(zip(tokenizer.words, vocabulary.table, strict=True))
    assert rows["film"].tolist() == np.eye(8)[1].tolist()
    assert rows["unbeatable"] == pytest.approx(np.eye(8)[2:5].mean(axis=0))
    assert (vocabulary.table.dtype, vocabulary.table[:2].any()) == (np.float32, False)
    assert common_words(tokenizer, 3) == ["the", "film", "unbeatable"]


def test_the_rarest_training_words_fall_back_on_pieces(pieces, monkeypatch):
    monkeypatch.setattr(tables, "MOST_ROWS", 8)
    tokenizer = build_vocabulary(
        public(["the unbeatable unbeatable films"]), SETTINGS, pieces
    ).tokenizer
    assert "unbeatable" in tokenizer.words
    assert [tokenizer.words[row] for row in tokenizer.reader.rows(["films"])[0]] == ["film", "##s"]


def test_frequent_unlabelled_words_get_rows():
    also = ["use paymo", "we use paymo", "paymo in use"] + ["a giraffe"]
    tokenizer = build_vocabulary(public(["the film"]), SETTINGS, None, also).tokenizer
    assert tokenizer.words[tokenizer.trained :] in (["use", "paymo"], ["paymo", "use"])
    assert tokenizer.corrected(["paymo"]) == ["paymo"]


def test_whole_word_vectors_keep_their_commonest_and_none_loaded_for_other_texts():
    words = ["the", "of", "and", "film", "charm"]
    vectors = Vectors("file", words, np.eye(5, dtype=np.float32), common=words[:3])
    vocabulary = build_vocabulary(
        public(["film film film charming"]), replace(SETTINGS, extra_words=2), vectors
    )
    assert vocabulary.tokenizer.words[2:] == ["film", "charming", "the", "of", *tables.EMOJI]
    assert vocabulary.table[[2, 4, 5]].tolist() == np.eye(5)[[3, 0, 1]].tolist()
    assert vocabulary.table[3].max() <= 0.25


SECRETS = (
    "4111 1111 1111 1111",
    "hunter2xq9",
    "jo.bloggs@example.com",
    "zxqvelt",
    "sk_live_51H8abc92kd",
)


@pytest.mark.parametrize("readings", [False, True])
def test_nothing_private_is_stored(readings):
    private = f"my card {SECRETS[0]} and password {' '.join(SECRETS[1:])} giraffe telescope"
    texts = [private, f"{private} ref 77", f"write to {SECRETS[2]}", "use paymo", "is paymo down"]
    settings = replace(SETTINGS, readings=readings, recover_words=readings)
    tokenizer = build_vocabulary(Examples(texts, [], []), settings, None).tokenizer
    stored = json.dumps(tokenizer.to_config())
    pieces = "4111", "hunter2", "jo.bloggs", "zxqvelt", "51h8abc", "giraffe telescope"
    assert [piece for piece in pieces if piece in stored.lower()] == []
    assert {"paymo", "giraffe"} <= set(tokenizer.words)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("wake me at seven tomorrow and tell me if it will rain", "minilm"),
        ("omg u r sooo funny lol cant wait 2 c u @user #blessed", "minilm"),
        ("weck mich morgen um sieben und sag mir ob es regnet", "multilingual"),
        ("明天早上七点叫醒我", "multilingual"),
        ("أيقظني غدا في السابعة وأخبرني هل ستمطر", "multilingual"),
    ],
)
def test_the_language_chooses_the_vectors_unless_they_are_named(text, expected, monkeypatch):
    monkeypatch.setattr(tables, "checkpoint_files", list)
    assert tables.for_language(resolve_settings("robust"), [text] * 9).vectors == expected
    named = resolve_settings("robust", vectors="minilm")
    assert tables.for_language(named, [text] * 9) == named


def test_without_the_download_it_goes_on_in_english(monkeypatch):
    def unreachable(_):
        raise DownloadError("no network")

    monkeypatch.setattr(tables, "checkpoint_files", unreachable)
    with pytest.warns(InputWarning, match="no network"):
        assert tables.for_language(resolve_settings("robust"), ["明天叫醒我"]).vectors == "minilm"


@pytest.mark.slow
def test_the_multilingual_table_keeps_the_pieces_of_its_languages():
    texts = ["der Film ist großartig und das Essen war nicht gut"] * 2
    settings = replace(SETTINGS, vectors="multilingual")
    vocabulary = build_vocabulary(public(texts), settings, vectors_for_texts(texts, settings))
    tokenizer = vocabulary.tokenizer
    assert len(tokenizer.words) < 32_000
    assert "хорошо" not in tokenizer.words
    assert vocabulary.table[tokenizer.reader.rows(["xylophonspieler"])[0]].any(axis=1).all()
