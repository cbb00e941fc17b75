import json
import math
import pickle
import unicodedata
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robust_repr.data.tokens import MASK, MASK_ID, RESERVED, Encoder, tokenize

TRAINING = [
    "the battery is great and the screen is great but the sound is terrible",
    "a wonderful film , do n't miss it",
    "the greet and the cafe , a note in a book",
    "очень хорошо 👩‍👩‍👧 می‌خواهم",
] * 50
ANY_TEXT = st.text(st.characters(exclude_categories=()))


@pytest.fixture(scope="module")
def robust():
    """Tokeniser 1 with its corrections, as a stored model has it."""
    counts = Counter(token for text in TRAINING for token in tokenize(text))
    rarity = [round(-10 * math.log(count / counts.total())) for count in counts.values()]
    words = [*RESERVED, *counts]
    return Encoder(words, 256, True, True, [0, 0, *rarity], len(words))


def read(tokenizer, text):
    return " ".join(tokenizer.words[i] for i in tokenizer.encode([text])[0])


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Don't", ["do", "n't"]),
        ("don’t", ["do", "n't"]),
        ("do n't", ["do", "n't"]),
        ("it's well-made...", ["it", "'s", "well", "-", "made", "..."]),
        ("ÉTÉ cafe\u0301", ["été", "café"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("我爱iPhone了", ["我", "爱", "iphone", "了"]),
        ("ดีมาก", ["ดี", "ม", "า", "ก"]),
        ("ok👍🏽👩‍👩‍👧🇫🇷", ["ok", "👍🏽", "👩‍👩‍👧", "🇫🇷"]),
        ("a\x85b\x00c\u00a0d", ["a", "b", "c", "d"]),
        ("-lrb- `` so ''", ["(", '"', "so", '"']),
    ],
)
def test_tokens(text, tokens):
    assert tokenize(text) == tokens


@given(ANY_TEXT)
def test_no_letter_is_lost_and_normal_forms_agree(text):
    tokens = tokenize(text)
    assert all(tokens)
    expected = unicodedata.normalize("NFC", text.lower()).replace("ʼ", "'")
    if "-lrb-" not in expected and "-rrb-" not in expected:
        assert [*filter(str.isalpha, "".join(tokens))] == [*filter(str.isalpha, expected)]
    assert tokenize(unicodedata.normalize("NFD", text)) == tokens


@given(st.lists(ANY_TEXT, max_size=4))
def test_ids_spell_the_tokens(texts):
    tokenizer = Encoder([*RESERVED, *{token for text in texts for token in tokenize(text)}])
    for text, row in zip(texts, tokenizer.padded(texts), strict=True):
        assert [tokenizer.words[i] for i in row if i] == tokenize(text)


def test_unknown_words_are_masked_and_long_texts_cut():
    ids, offsets, cut = Encoder([*RESERVED, "a"], max_tokens=3).encode(["a b", "", "a a a a"])
    assert (ids.tolist(), offsets.tolist(), cut) == ([2, MASK_ID, 2, 2, 2], [0, 2, 2, 5], [2])


@pytest.mark.parametrize(
    ("noisy", "clean"),
    [
        ("graet", "great"),
        ("gret", "great"),  # Not "greet", which is rarer.
        ("batttery", "battery"),
        ("Wonderfol", "wonderful"),
        ("terrible!!", f"terrible {MASK} {MASK}"),
        ("soundisterrible", "sound is terrible"),
        ("ter rible sound", "terrible sound"),
        ("a wonder ful bat tery", "a wonderful battery"),
        ("gr\u0435at \u0410 \u0412\u041e\u041e\u041a", "great a book"),
        ("gr\u200beat ba\u00adttery scr\u200deen don\u200c't", "great battery screen do n't"),
        ("ｇｒｅａｔ café", "great cafe"),
        ("xорошо", "хорошо"),
    ],
)
def test_recovery(robust, noisy, clean):
    assert read(robust, noisy) == clean


def test_known_words_other_scripts_and_the_mask_are_left_alone(robust):
    for text in [*TRAINING[:4], f"{MASK} great {MASK} {MASK}", "note book"]:
        assert read(robust, text) == text
    assert read(robust, "Kowalski") == MASK


@given(st.lists(ANY_TEXT | st.sampled_from(["graet", "ter", "rible"]), max_size=5))
def test_recovery_depends_on_the_text_alone_and_survives_storing(robust, parts):
    text = " ".join(parts)
    stored = Encoder.from_config(json.loads(json.dumps(robust.to_config())))
    for other in (stored, pickle.loads(pickle.dumps(robust))):
        np.testing.assert_array_equal(other.padded([text]), robust.padded([text]))


def test_read_places_each_word_that_encode_gives():
    words = [*RESERVED, "a", "terrible", "film", "do", "n't", "...", "wonderful"]
    tokenizer = Encoder(words, fold_unicode=True, recover_words=True, rarity=[30] * 9, trained=9)
    text = " A terible  Film…Don’t wond erful Zyxxy afilm"
    found = tokenizer.read(text)
    assert [(word.written, word.reading) for word in found] == [
        ("A", "a"), ("terible", "terrible"), ("Film", "film"), ("…", "..."), ("Do", "do"),
        ("n’t", "n't"), ("wond erful", "wonderful"), ("Zyxxy", "Zyxxy"), ("a", "a"),
        ("film", "film"),
    ]  # fmt: skip
    assert all(text[word.start : word.end] == word.written for word in found)
    assert len(found) == len(tokenizer.encode([text])[0])
