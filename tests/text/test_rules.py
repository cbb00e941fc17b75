import json
import pickle
from random import Random

import numpy as np
import pytest

from robust_repr.data.tokens import RESERVED, Encoder
from robust_repr.text.codes import starts_word
from robust_repr.text.pieces import CorrectedPieceTokenizer, PieceEncoder
from robust_repr.text.registry import describe_tokenizer, tokenizer_from_description
from robust_repr.text.spelling.scratch import PASSAGE

SPELLINGS = {
    "wd": "withdrawal", "nto": "nto", "a/c": "account", "pay tm": "paytm", "cc": "Credit card",
    "cc fee": "charge", "pls": "pls", "好": "good", "one": "1", "don": "ron",
}  # fmt: skip
PHRASES = ["zorblix", "bad film", "film", "don't love", "withdrawal", "film"]
CASES = [
    ("wd", "withdrawal"),
    ("(WD), wd's Wd!", "( withdrawal ) , withdrawal 's withdrawal !"),
    ("my A/C: cc", "my account : credit card"),
    ("Pay \t TM", "paytm"),
    ("cc  fee", "charge"),
    ("nto pls one", "nto pls 1"),
    ("crowd don't", "crowd do n't"),
    ("好 好", "good good"),
]


@pytest.fixture(scope="module")
def speller(english):
    return english.with_spellings(SPELLINGS, PHRASES)


@pytest.fixture(scope="module", params=["speller", "plain"])
def ruled(request):
    if request.param == "speller":
        return request.getfixturevalue("speller")
    words = sorted({word for _, meant in CASES for word in meant.split()})
    return Encoder([*RESERVED, *words]).with_spellings(SPELLINGS, PHRASES)


def found(tokenizer, texts):
    return sorted(set(tokenizer.find_phrases(texts)))


@pytest.mark.parametrize(("text", "meant"), CASES)
def test_spellings_apply_to_whole_words_in_any_case(ruled, text, meant):
    words = ruled.read(text)
    assert [word.reading for word in words] == meant.split()
    assert all(text[word.start : word.end] == word.written for word in words)
    assert starts_word(ruled.encode([text])[0]).sum() == len(words)


def test_a_spelling_gives_the_ids_and_the_text_of_its_meaning(ruled):
    assert ruled.padded(["my wd, 好"]).tolist() == ruled.padded(["my withdrawal, good"]).tolist()
    assert ruled.corrected(["my wd, one cc (nto)"]) == ["my withdrawal, 1 Credit card (nto)"]


def test_rules_are_stored_and_replaced(ruled):
    stored = json.loads(json.dumps(describe_tokenizer(ruled)))
    for copy in (tokenizer_from_description(stored), pickle.loads(pickle.dumps(ruled))):
        assert copy.corrected(["wd"]) == ["withdrawal"]
        assert found(copy, ["a zorblix"]) == [(0, 0)]
    plain = ruled.with_spellings({})
    assert (plain.corrected(["wd"]), found(plain, ["film"])) == (["wd"], [])
    assert "rules" not in plain.to_config()


def test_phrases_are_whole_words_within_one_text(ruled):
    texts = ["A BAD film!", "bad", "film", "films", "I don't love my wd", ""]
    assert found(ruled, texts) == [(0, 1), (0, 2), (0, 5), (2, 2), (2, 5), (4, 3), (4, 4)]


def test_phrases_match_a_plain_search():
    chance, words = Random(0), ["good", "bad", "film", "story"]
    phrases, texts = (
        [" ".join(chance.choices(words, k=chance.randint(1, most))) for _ in range(count)]
        for most, count in ((4, 30), (7, 2100))
    )
    expected = [
        (i, j)
        for i, text in enumerate(texts)
        for j, p in enumerate(phrases)
        if f" {p} " in f" {text} "
    ]
    assert found(Encoder(RESERVED).with_spellings({}, phrases), texts) == expected


def test_the_words_of_rules_join_the_speller(english, speller):
    text = "is paytmm or zorblixx down"
    assert english.corrected([text]) != speller.corrected([text]) == ["is paytm or zorblix down"]
    assert found(speller, ["<b>Bad</b> flim", "dont lovee zorblxi"]) == [
        (0, 1), (0, 2), (0, 5), (1, 0), (1, 3),
    ]  # fmt: skip


def test_a_protected_word_stays_in_a_noisy_text(english, speller):
    assert english.corrected(["teh flim is nto good"]) == ["the film is not good"]
    assert speller.corrected(["teh flim is nto good"]) == ["the film is nto good"]


def test_other_texts_keep_their_codes(english, speller):
    texts = ["Terible flim, it isnt b a d", "wond erful crowd https://x.org/a"]
    np.testing.assert_array_equal(english.padded(texts), speller.padded(texts))


@pytest.mark.parametrize("spellings", [{"": "a"}, {"a": " "}, {"a": "b" * 201}, {"a": None}])
def test_a_blank_or_long_rule_is_refused(spellings):
    with pytest.raises(ValueError, match="1 to 200 characters"):
        Encoder(RESERVED).with_spellings(spellings)


def test_one_reading_gives_the_ids_and_the_phrases_of_two(english):
    tokenizer = english.with_spellings({"wd": "good"}, ["good", "terrible film", "🦓", "n't"])
    texts = ["wd", "so", "teriible flim", "terr ible film", "g o o d", "a 🦓", "isnt", "film", ""]
    texts.append("so " * (PASSAGE // 3 - 3) + "terrible film so")  # The phrase spans two passages.
    ids, offsets, cut, phrases = tokenizer.encode_and_find(texts)
    assert sorted(phrases) == found(tokenizer, texts)
    assert sorted(text for text, _ in phrases) == [0, 2, 3, 4, 5, 6, 9]
    np.testing.assert_equal((ids, offsets, cut), tokenizer.encode(texts))


@pytest.mark.parametrize("spellings", [{"<b>": "a"}, {"a": "<b>"}, {"a": "ﷺ" * 100}])
def test_a_rule_that_normalising_empties_or_swells_is_refused(english, spellings):
    with pytest.raises(ValueError, match="only markup, or too long"):
        english.with_spellings(spellings)


def test_tokenizers_of_word_pieces_apply_spellings(english):
    from tokenizers import Tokenizer, models, pre_tokenizers

    words = ["[PAD]", "[MASK]", "[UNK]", "my", "with", "##drawal"]
    plain = Tokenizer(models.WordPiece({word: i for i, word in enumerate(words)}))
    plain.pre_tokenizer = pre_tokenizers.Whitespace()
    pieces = PieceEncoder(plain.to_str(), "[PAD]", "[MASK]", 16)
    readers = (None, english.reader)
    for tokenizer in (pieces, *(CorrectedPieceTokenizer(pieces, "", each) for each in readers)):
        ruled = tokenizer.with_spellings({"wd": "withdrawal"}, ["my withdrawal"])
        stored = tokenizer_from_description(describe_tokenizer(ruled))
        assert (
            stored.padded(["my wd"]).tolist() == [[3, 4, 5]] != tokenizer.padded(["my wd"]).tolist()
        )
        assert stored.read("my wd")[-1][:3] == ("wd", 3, 5)
        assert found(stored, ["wd", "my WD"]) == [(1, 0)]
