from random import Random
from string import ascii_lowercase

import pytest

from robust_repr.inference.legibility import Legibility


@pytest.fixture(scope="module")
def bank(build):
    return Legibility(build(["ok thanks , i lost the pin of my card", "好 please"] * 20))


@pytest.mark.parametrize("text", ["Ok thanx", "thx", "teh pni", "looooost caaaard", "crad", "很好"])
def test_a_confidently_corrected_word_is_known(bank, text):
    assert bank.knows(text)


@pytest.mark.parametrize("text", ["", "...", "xkcvb", "zzzzzzzz", "电影。电影"])
def test_a_text_without_a_known_word_is_not(bank, text):
    assert not bank.knows(text)


def test_random_letters_are_seldom_known(bank):
    chance = Random(0)
    texts = ["".join(chance.choices(ascii_lowercase, k=chance.randint(3, 8))) for _ in range(200)]
    assert sum(map(bank.knows, texts)) <= 2


def test_an_unknown_script_cannot_be_read_but_punctuation_can(bank):
    assert (bank.reads("电影,电影"), bank.reads(","), bank.reads("电影好")) == (False, True, True)


@pytest.mark.parametrize("word", ["card", "mp3", "किताब"])
def test_a_text_with_a_word_of_the_vocabulary_is_not_tokenized_again(build, monkeypatch, word):
    tokenizer = build([f"{word} please"] * 20)
    monkeypatch.setattr(type(tokenizer), "read", None)
    legibility = Legibility(tokenizer)
    assert legibility.reads(f"xkcvb {word}") and legibility.knows(f"xkcvb {word}")
