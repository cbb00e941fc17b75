import ast
import gc
import json
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robust_repr.data.tokens import MASK, MASK_ID, RESERVED
from robust_repr.inference.large_jobs import prepare_for
from robust_repr.noise.typos import typo
from robust_repr.noise.words import split
from robust_repr.text import chunks
from robust_repr.text.codes import rows_of, starts_word, weights_of
from robust_repr.text.encoders import describe_encoder, encoder_from_description, write_standalone
from robust_repr.text.mixing import MixingEncoder

FRAGMENTS = [
    *"abdinost13 '.*$@!-\n", " ", " ", "n't", "good", "Film", "terible", "wond", "erful", "İ", "ß",
    "\u0301", "\u200d", "\u200b", "\ud800", "\0", "…", "ｇ", "ﷺ", "о", "好", "😊", "🏽", "🇫",
    "\u20e3",
]  # fmt: skip
TEXTS = st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join) | st.text(max_size=30)
NOISY = [
    split(typo("The film was terrible. Wonderful story, b a d cast", 0.4, rng), 0.2, rng)
    for rng in map(Random, range(60))
]


def fresh(encoder):
    return encoder_from_description(describe_encoder(encoder))


def shares(encoder, text):
    codes = encoder.encode([text])[0]
    names = [encoder.words[row] for row in rows_of(codes)]
    return dict(zip(names, weights_of(codes).tolist(), strict=True))


def with_rows(encoder, *words):
    return MixingEncoder([*RESERVED, *words], fresh(encoder).reader)


@settings(max_examples=300)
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
    assert isinstance(english.corrected(text), str)


def test_a_texts_codes_depend_on_neither_batch_nor_memory(english, monkeypatch):
    texts = ["wond", "erful", "", "b", "a", "d", "good.", "Terible", *NOISY]
    codes, offsets, _ = fresh(english).encode(texts)
    together = [part.tolist() for part in np.split(codes, offsets[1:-1])]
    one = fresh(english)
    assert [one.encode([text])[0].tolist() for text in reversed(texts)] == together[::-1]
    monkeypatch.setattr(chunks, "_MOST_ENTRIES", 30)
    monkeypatch.setattr(chunks, "_SLOT_BITS", 2)
    forgetful = fresh(english)
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda text: forgetful.encode([text])[0].tolist(), texts)
    assert list(found) == together


def test_compiled_loops_change_no_code(english):
    texts = [*NOISY, "", " ", "ｇood\u2003b a d\ud800", "th15 f1lm w0uld 533m b4d"]
    plain, fast = fresh(english), fresh(english)
    prepare_for(texts * 10, fast)
    assert fast.reader.speller.slips.compiled_distances
    for _ in range(2):
        assert fast.padded(texts).tolist() == plain.padded(texts).tolist()
    assert gc.isenabled()


def test_an_error_in_a_batch_leaves_the_encoder_sound(english):
    encoder = fresh(english)
    with pytest.raises(TypeError):
        encoder.encode(["terible", None])
    assert shares(encoder, "terible") == shares(english, "terible")


def test_close_readings_are_mixed(build):
    found = shares(build(["a card", "a cart"] * 20), "carf")
    assert min(found["card"], found["cart"]) > 0.1


def test_a_rare_short_word_stays_but_leans_toward_the_domains_own(build):
    encoder = with_rows(build(["my card is lost"] * 200), "card", "cad")
    assert encoder.corrected("cad") == "cad"
    assert 0 < shares(encoder, "cad")["cad"] < shares(encoder, "cad")["card"]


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
    encoder = with_rows(english, "smiling", "finger", "face", "thumbs")
    assert [shares(encoder, emoji) for emoji in ("😊", "🖕", "👍🏽")] == [
        {"smiling": 0.5}, {"finger": 1}, {"thumbs": 1},
    ]  # fmt: skip


def test_the_mask_is_never_read_as_a_word(english):
    assert english.encode([f"{MASK} {MASK.upper()}"])[0].tolist() == [MASK_ID, MASK_ID]


def test_long_texts_are_cut_between_words(english):
    encoder = with_rows(english, "good", "un", "##beat", "##able")
    encoder.max_tokens = 2
    texts = ["good", "good unbeatable good", "unbeatable unbeatable", ""]
    codes, offsets, cut = encoder.encode(texts)
    assert (np.diff(offsets).tolist(), cut, len(codes)) == ([1, 4, 6, 0], [1], 11)
    assert len(encoder.read(texts[1])) == 2


@pytest.mark.parametrize(
    "unit", ["aB3+/x", "🇫🇷", "\u0301\u0316", "a ", "a.", "a!", "1\u20e3", "\u200c", "x", "é@", "好"]
)
def test_long_runs_are_read_to_their_end(english, unit):
    text = unit * 3000 + " terible"
    words = english.read(text)
    assert (words[-1].reading, words[-1].end) == ("terrible", len(text))
    assert starts_word(english.encode([text])[0]).sum() == len(words)


def test_the_standalone_file_defines_each_name_once(english, tmp_path):
    write_standalone(english, tmp_path)
    names = Counter()
    for node in ast.parse((tmp_path / "tokens.py").read_text(encoding="utf-8")).body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            names[node.name] += 1
        elif isinstance(node, ast.Assign):
            targets = [part for target in node.targets for part in ast.walk(target)]
            names.update(target.id for target in targets if isinstance(target, ast.Name))
    # These two of tokeniser 1 give way to tokeniser 2's.
    assert {name for name, count in names.items() if count > 1} == {"Encoder", "Speller"}


def test_the_standalone_file_needs_only_numpy_and_regex(english, tmp_path):
    write_standalone(english, tmp_path)
    (tmp_path / "vocabulary.json").write_text(json.dumps(english.to_config()))
    program = f"""
import sys
sys.modules.update(robust_repr=None, wordfreq=None)
from tokens import Encoder
print(Encoder.load("vocabulary.json").padded({NOISY!r}).tolist())
"""
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert json.loads(printed) == english.padded(NOISY).tolist()
    assert [path.name for path in tmp_path.glob("*.py")] == ["tokens.py"]
