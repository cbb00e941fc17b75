import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from random import Random
from string import ascii_lowercase
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robust_repr.data.tokens import MASK, MASK_ID, RESERVED
from robust_repr.inference.standalone import write_tokenizer
from robust_repr.noise.typos import typo
from robust_repr.noise.words import split
from robust_repr.text.codes import rows_of, starts_word, weights_of
from robust_repr.text.mixing import MixingTokenizer
from robust_repr.text.registry import describe_tokenizer, tokenizer_from_description
from robust_repr.text.spelling.strings import CHUNKS

FRAGMENTS = [
    *"abdinost13 '.*$@!-\n", " ", " ", "n't", "good", "Film", "terible", "wond", "erful", "İ", "ß",
    "\u0301", "\u200d", "\u200b", "\ud800", "\0", "…", "ｇ", "ﷺ", "о", "好", "😊", "🏽", "🇫",
    "\u20e3", "<b>", "&amp;", ":)", "#AaBb", "Ã©",
]  # fmt: skip
TEXTS = st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join) | st.text(max_size=30)
NOISY = [
    split(typo("The film was terrible. Wonderful story, b a d cast", 0.4, rng), 0.2, rng)
    for rng in map(Random, range(60))
]


def fresh(tokenizer):
    return tokenizer_from_description(describe_tokenizer(tokenizer))


def shares(tokenizer, text):
    codes = tokenizer.encode([text])[0]
    names = [tokenizer.words[row] for row in rows_of(codes)]
    return dict(zip(names, weights_of(codes).tolist(), strict=True))


def with_rows(tokenizer, *words):
    return MixingTokenizer([*RESERVED, *words], tokenizer.reader.lexicon)


@settings(max_examples=200)
@given(TEXTS)
def test_any_text_gives_whole_words_that_read_can_place(english, text):
    codes, offsets, cut = english.encode([text])
    words = english.read(text)
    assert (codes.dtype, offsets.tolist(), cut) == (np.int32, [0, len(codes)], [])
    assert starts_word(codes).sum() == len(words)
    assert all(0 < row < len(english.words) for row in rows_of(codes))
    sums = np.bincount(np.cumsum(starts_word(codes)) - 1, weights_of(codes))
    assert sums == pytest.approx(np.ones(len(words)), abs=0.02)
    assert all(text[word.start : word.end] == word.written for word in words)
    assert [word.start for word in words] == sorted(word.start for word in words)
    assert len(english.corrected([text])) == 1


def test_a_texts_codes_depend_on_neither_batch_nor_memory(english):
    texts = ["wond", "erful", "", "b", "a", "d", "good.", "Terible", *NOISY]
    codes, offsets, _ = fresh(english).encode(texts)
    together = [part.tolist() for part in np.split(codes, offsets[1:-1])]
    one = fresh(english)
    assert [one.encode([text])[0].tolist() for text in reversed(texts)] == together[::-1]
    shared = fresh(english)
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda text: shared.encode([text])[0].tolist(), texts)
    assert list(found) == together


@pytest.mark.slow
@settings(max_examples=500)
@given(st.lists(TEXTS | st.sampled_from(NOISY), max_size=5))
def test_compiling_changes_no_code_and_no_reading(english, texts):
    found = []
    for switch in "01":
        with mock.patch.dict(os.environ, ROBUST_REPR_COMPILE=switch):
            found.append((english.padded(texts).tolist(), list(map(english.read, texts))))
    assert found[0] == found[1]


@pytest.mark.slow
def test_a_full_cache_and_several_threads_change_no_code(english, monkeypatch):
    monkeypatch.setenv("ROBUST_REPR_COMPILE", "1")
    tokenizer, chance = fresh(english), Random(0)
    flood = [
        " ".join("".join(chance.choices(ascii_lowercase, k=7)) for _ in range(20))
        for _ in range(CHUNKS // 15)
    ]
    expected = tokenizer.encode([*NOISY, *flood, *NOISY])[0]
    size = len(fresh(english).encode(NOISY)[0])
    np.testing.assert_array_equal(expected[:size], expected[-size:])
    with ThreadPoolExecutor(3) as pool:
        for codes, _, _ in pool.map(tokenizer.encode, [NOISY] * 9):
            np.testing.assert_array_equal(codes, expected[:size])


def test_an_error_in_a_batch_leaves_the_encoder_sound(english):
    tokenizer = fresh(english)
    with pytest.raises(TypeError):
        tokenizer.encode(["terible", None])
    assert shares(tokenizer, "terible") == shares(english, "terible")


def test_close_readings_are_mixed(build):
    found = shares(build(["a card", "a cart"] * 20), "carf")
    assert min(found["card"], found["cart"]) > 0.1


def test_a_rare_short_word_stays_but_leans_toward_the_domains_own(build):
    tokenizer = with_rows(build(["my card is lost"] * 200), "card", "cad")
    assert tokenizer.corrected(["cad"]) == ["cad"]
    assert 0 < shares(tokenizer, "cad")["cad"] < shares(tokenizer, "cad")["card"]


def test_a_word_without_a_row_is_its_pieces_or_its_stem(english):
    pieces = with_rows(english, "un", "unb", "##eat", "##able", "##a")
    assert shares(pieces, "unbeatable") == pytest.approx(
        dict.fromkeys(["unb", "##eat", "##able"], 1 / 3), abs=0.01
    )
    whole = with_rows(english, "charm", "hope")
    assert shares(whole, "charmingly") == {MASK: 1}
    assert shares(whole, "charming") == {"charm": 1}
    assert shares(whole, "hopeless") == {MASK: 1}


def test_an_emoji_means_what_its_name_says(english):
    tokenizer = with_rows(english, "smiling", "finger", "face", "thumbs")
    assert [shares(tokenizer, emoji) for emoji in ("😊", "🖕", "👍🏽")] == [
        {"smiling": 0.5}, {"finger": 1}, {"thumbs": 1},
    ]  # fmt: skip


def test_the_mask_is_never_read_as_a_word(english):
    assert english.encode([f"{MASK} {MASK.upper()}"])[0].tolist() == [MASK_ID, MASK_ID]


def test_long_texts_are_cut_between_words(english):
    tokenizer = with_rows(english, "good", "un", "##beat", "##able")
    tokenizer.max_tokens = 2
    texts = ["good", "good unbeatable good", "unbeatable unbeatable", ""]
    codes, offsets, cut = tokenizer.encode(texts)
    assert (np.diff(offsets).tolist(), cut, len(codes)) == ([1, 4, 6, 0], [1], 11)
    assert len(tokenizer.read(texts[1])) == 2


@pytest.mark.parametrize(
    "unit", ["aB3+/x", "🇫🇷", "\u0301\u0316", "a ", "a.", "a!", "1\u20e3", "\u200c", "x", "é@", "好"]
)
def test_long_runs_are_read_to_their_end(english, unit):
    text = unit * 2100 + " terible"
    words = english.read(text)
    assert (words[-1].reading, words[-1].end) == ("terrible", len(text))
    assert starts_word(english.encode([text])[0]).sum() == len(words)


def test_an_exported_tokeniser_needs_only_numpy_and_regex(english, tmp_path):
    write_tokenizer(english, tmp_path)
    (tmp_path / "vocabulary.json").write_text(json.dumps(english.to_config()))
    program = f"""
import sys
sys.modules.update(robust_repr=None, numba=None, wordfreq=None)
from tokens import Encoder
print(Encoder.load("vocabulary.json").padded({NOISY!r}).tolist())
"""
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert json.loads(printed) == english.padded(NOISY).tolist()
