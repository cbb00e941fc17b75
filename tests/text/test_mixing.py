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
from robust_repr.text.normalise import composed, without_markup
from robust_repr.text.registry import describe_tokenizer, tokenizer_from_description
from robust_repr.text.spelling.cache import MOST_CHUNKS
from robust_repr.text.spelling.output import AS_CODES

FRAGMENTS = [
    *"abdinost13 '.*$@!-\n", " ", " ", "n't", "good", "Film", "terible", "wond", "erful", "İ", "ß",
    "\u0301", "\u200d", "\u200b", "\ud800", "\0", "…", "ｇ", "ﷺ", "о", "好", "😊", "🏽", "🇫",
    "\u20e3", "<b>", "&amp;", ":)", "#AaBb", "Ã©", "#", "AB", "_", "&", "#39", ";", "(", "^", "wd",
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


@settings(max_examples=300)
@given(TEXTS)
def test_the_way_past_normalising_gives_the_same_codes(english, text):
    plain = composed(without_markup(text), fold=True)
    expected = english.reader._run([plain], AS_CODES)[0]
    assert english.encode([text])[0].tolist() == expected.tolist()


def compiled_and_not(tokenizer, texts):
    found = []
    for switch in "01":
        with mock.patch.dict(os.environ, ROBUST_REPR_COMPILE=switch):
            phrases = tokenizer.find_phrases(texts), tokenizer.encode_and_find(texts)[3]
            found.append([tokenizer.padded(texts).tolist(), [*map(tokenizer.read, texts)], phrases])
    assert False not in map(bool, tokenizer.reader._idle.values())  # Both ways have run.
    return found


@pytest.fixture(scope="module")
def ruled(english):
    return english.with_spellings({"wd": "good film", "b a": "b a"}, ["good", "terrible film"])


@settings(max_examples=60)
@given(st.lists(TEXTS | st.sampled_from(NOISY), min_size=1, max_size=5))
def test_compiling_changes_nothing_in_english(ruled, texts):
    uncompiled, compiled = compiled_and_not(ruled, texts)
    assert uncompiled == compiled


def test_compiling_changes_nothing_in_russian(build):
    sentence = "Это очень хороший фильм, и я не знаю что сказать"
    noisy = [split(typo(sentence, 0.4, rng), 0.2, rng) for rng in map(Random, range(30))]
    texts = [*noisy, "xopoший х*роший фииильм х о р о ш и й", "хороший фиьлм"]
    uncompiled, compiled = compiled_and_not(build([sentence] * 3), texts)
    assert uncompiled == compiled
    assert [word.reading for word in compiled[1][-1]] == ["хороший", "фильм"]


def test_a_final_sigma_does_not_depend_on_earlier_texts(english):
    tokenizer = fresh(english)
    before = tokenizer.read("vvΣ"), tokenizer.padded(["vvΣ"]).tolist()
    tokenizer.read("ς")
    tokenizer.reader._idle[False].clear()
    assert (tokenizer.read("vvΣ"), tokenizer.padded(["vvΣ"]).tolist()) == before


@pytest.mark.slow
def test_a_full_cache_and_several_threads_change_no_code(english, monkeypatch):
    monkeypatch.setenv("ROBUST_REPR_COMPILE", "1")
    tokenizer, chance = fresh(english), Random(0)
    flood = [
        " ".join("".join(chance.choices(ascii_lowercase, k=7)) for _ in range(20))
        for _ in range(MOST_CHUNKS // 15)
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
