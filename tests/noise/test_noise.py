import functools
import math
import os
import random
import subprocess
import sys
import types
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from robust_repr.data.tokens import MASK, tokenize
from robust_repr.errors import InputError
from robust_repr.noise import NOISES, apply_noise, check_noise, rewording
from robust_repr.noise.registry import REGISTRY
from robust_repr.noise.rewording import synonyms_of
from robust_repr.noise.typos import NEIGHBOURS

# Every noise can change each of these words, so the share changed should be alpha.
WORDS = ["great", "people", "please", "really"]
NEEDED_WORDS = {
    "apostrophe": ["don't", "it's", "we’re", "o'clock"],
    "sounds_alike": ["great", "their", "please", "week"],
}
PER_TEXT = {name for name, entry in REGISTRY.items() if entry.per_text}
INDEX = "".join(f"{word}%1:00:00:: 00000001 1 9\n" for word in WORDS) + (
    "film%1:10:01:: 00000002 1 38\nmovie%1:10:00:: 00000002 1 26\n"
    "moving_picture%1:10:00:: 00000002 1 30\npic%1:10:00:: 00000002 1 0\n"
    "film%1:06:00:: 00000003 2 1\ncoating%1:06:00:: 00000003 1 5\n"
    "are%1:23:00:: 00000004 1 0\nhectare%1:23:00:: 00000004 1 0\n"
)
AWKWARD = st.sampled_from("aAbe 1.'\n\x1c\x85\u200d\u0301ßİǅ我ー\u0e01\u0e33😀\ud800\x00я")
ANY_TEXT = st.text(st.characters(exclude_categories=[]) | AWKWARD, max_size=30)
ALPHAS, SEEDS = st.floats(0, 1), st.integers(0, 2**31)
every_noise = pytest.mark.parametrize("name", NOISES)


@pytest.fixture(scope="module", autouse=True)
def small_wordnet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nltk_data")
    (folder / "corpora").mkdir()
    with zipfile.ZipFile(folder / "corpora/wordnet.zip", "w") as archive:
        archive.writestr("wordnet/index.sense", INDEX)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NLTK_DATA", f"{folder / 'absent'}{os.pathsep}{folder}")
        yield


def sentences(count=300, words=WORDS):
    rng = random.Random(0)
    return list(dict.fromkeys(" ".join(rng.choices(words, k=11)) for _ in range(count)))


def edit_distance(a, b):
    """Insertions, deletions, replacements and swaps of neighbours."""

    @functools.cache
    def d(i, j):
        if not i or not j:
            return i + j
        best = min(d(i - 1, j) + 1, d(i, j - 1) + 1, d(i - 1, j - 1) + (a[i - 1] != b[j - 1]))
        swapped = i > 1 and j > 1 and a[i - 2 : i] == b[j - 2 : j][::-1]
        return min(best, d(i - 2, j - 2) + 1) if swapped else best

    return d(len(a), len(b))


@every_noise
@given(text=ANY_TEXT, seed=SEEDS)
def test_level_zero_changes_nothing(name, text, seed):
    assert apply_noise(name, [text], 0, seed) == [text]
    assert NOISES[name](text, 0, random.Random(seed)) == text


@every_noise
@given(texts=st.lists(ANY_TEXT, max_size=4), alpha=ALPHAS, seed=SEEDS)
def test_any_unicode_gets_the_same_noise_in_any_batch_or_order(name, texts, alpha, seed):
    together = apply_noise(name, texts, alpha, seed)
    assert together == apply_noise(name, texts[::-1], alpha, seed)[::-1]
    assert together == [apply_noise(name, [text], alpha, seed)[0] for text in texts]


@every_noise
@pytest.mark.parametrize("alpha", [0.1, 0.5, 1.0])
def test_measured_rate_matches_alpha(name, alpha):
    texts = sentences(1000 if name in PER_TEXT else 300)
    if name == "swap":
        texts = [" ".join(f"{i}-{k}" for k in range(11)) for i in range(300)]
    if name in NEEDED_WORDS:
        texts = sentences(words=NEEDED_WORDS[name])
    hits = 0
    for text, noisy in zip(texts, apply_noise(name, texts, alpha), strict=True):
        old, new = text.split(), noisy.split()
        if name in PER_TEXT:
            hits += text != noisy
        elif name == "speech":
            [noisy] = apply_noise(name, [text.replace(" ", "\t")], alpha)
            hits += sum(a != b for a, b in zip(old, noisy.split("\t"), strict=True))
        elif name == "spaced":
            hits += len(old) - sum(len(word) > 1 for word in new)
        elif name in ("delete", "join", "split"):
            hits += abs(len(old) - len(new))
        else:
            hits += sum(a != b for a, b in zip(old, new, strict=True)) / (1 + (name == "swap"))
    chances = len(texts) * (1 if name in PER_TEXT else {"join": 10, "swap": 5}.get(name, 11))
    assert abs(hits / chances - alpha) <= 4 * math.sqrt(alpha * (1 - alpha) / chances)


@pytest.mark.parametrize("name", sorted(set(NOISES) - {"delete", "join", "split", *PER_TEXT}))
def test_a_higher_level_keeps_the_damage_of_a_lower(name):
    texts = [text.replace(" ", "\t") for text in sentences(30, NEEDED_WORDS.get(name, WORDS))]
    clean, low, high = ("\t".join(apply_noise(name, texts, a)).split("\t") for a in (0, 0.2, 0.6))
    damaged = [i for i, word in enumerate(clean) if low[i] != word]
    assert damaged
    assert all(high[i] == low[i] for i in damaged)


def test_seeds_differ():
    assert apply_noise("typo", sentences(5), 0.5, 0) != apply_noise("typo", sentences(5), 0.5, 1)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("mask", "xqzxq quick brown foxes xqzxq xqzxq over xqzxq well-known xqzxq in Москва ."),
        ("typo", "he quic brownn foxes umped, tice, okver s well-nown café in Москва ."),
        ("inner_typo", "The quicck brwon fofxes jumped, twice, oxer a wvll-known caé in Моксва ."),
    ],
)
def test_the_noise_behind_published_results_never_changes(name, expected):
    text = "The quick brown foxes jumped, twice, over a well-known café in Москва ."
    assert apply_noise(name, [text], 0.6, seed=1) == [expected]


@given(word=st.text("abcXYé", min_size=1, max_size=8), seed=SEEDS)
def test_a_typo_is_exactly_one_edit(word, seed):
    assert edit_distance(word, apply_noise("typo", [word], 1, seed)[0]) == 1


@given(word=st.text("aoXéяж", min_size=1, max_size=8), seed=SEEDS)
def test_an_inner_typo_keeps_the_ends_and_spares_short_words(word, seed):
    noisy = apply_noise("inner_typo", [f"({word})"], 1, seed)[0][1:-1]
    assert edit_distance(word, noisy) == (len(word) >= 4)
    assert (noisy[0], noisy[-1]) == (word[0], word[-1])


def test_keyboard_neighbours():
    assert set(NEIGHBOURS["g"]) == set("tyfhvb")
    assert set(NEIGHBOURS["Q"]) == set("WA")


def test_mask_counts_punctuation_and_each_character_of_unspaced_scripts():
    assert apply_noise("mask", [" good ,\tfilm "], 1) == [f" {MASK} {MASK}\t{MASK} "]
    for seed in range(10):
        tokens = tokenize(apply_noise("mask", ["我爱abc电影"], 0.5, seed)[0])
        assert all(a in (b, MASK) for a, b in zip(tokens, [*"我爱", "abc", *"电影"], strict=True))


def test_another_mask_token_hits_the_same_words():
    other = functools.partial(NOISES["mask"], token="[UNK]")
    expected = [text.replace(MASK, "[UNK]") for text in apply_noise("mask", sentences(9), 0.3)]
    assert apply_noise(other, sentences(9), 0.3) == expected


def test_delete_keeps_the_other_words_apart():
    found = {apply_noise("delete", ["a 我b"], 0.5, seed)[0] for seed in range(100)}
    assert found == {"", "a", "我", "b", "a 我", "a b", "我b", "a 我b"}


def test_synonyms_keep_case_and_skip_rare_senses_phrases_and_function_words():
    assert synonyms_of('"Film,') == ['"Movie,', '"Pic,']
    assert synonyms_of("are") == synonyms_of("unlisted") == []


def test_missing_or_damaged_wordnet_is_explained(tmp_path, monkeypatch):
    monkeypatch.setenv("NLTK_DATA", str(tmp_path))
    monkeypatch.setattr(rewording, "_folders", lambda _: [tmp_path])
    with pytest.raises(InputError, match="nltk.downloader wordnet"):
        check_noise("synonym")
    (tmp_path / "corpora").mkdir()
    (tmp_path / "corpora/wordnet.zip").write_text("not a zip")
    with pytest.raises(InputError, match="damaged"):
        check_noise("synonym")


@pytest.mark.parametrize(
    ("platform", "wanted", "unwanted"),
    [
        ("win32", ["roaming", "C:/", "D:/", "E:/"], "/usr/share"),
        ("linux", ["/usr/share", "/usr/local/share", "/usr/lib", "/usr/local/lib"], "roaming"),
    ],
)
def test_wordnet_is_looked_for_where_nltk_looks(platform, wanted, unwanted, monkeypatch):
    monkeypatch.setattr(rewording, "sys", types.SimpleNamespace(platform=platform, prefix="venv"))
    monkeypatch.setenv("APPDATA", "roaming")
    roots = [Path.home(), "venv", "venv/share", "venv/lib", *wanted]
    folders = rewording._folders("mine")
    assert folders == [Path("mine"), *(Path(root, "nltk_data") for root in roots)]
    assert Path(unwanted, "nltk_data") not in folders


def test_own_function_from_a_file_is_seeded_like_the_others(tmp_path):
    (tmp_path / "mine.py").write_text("def tail(text, alpha, rng): return f'{text}{rng.random()}'")
    name = f"{tmp_path / 'mine.py'}:tail"
    first, second = apply_noise(name, ["a", "b"], 0.5)
    assert first[1:] != second[1:]
    assert apply_noise(name, ["b"], 0.5) == [second]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("typos", ["a"], 0.1), "Unknown noise 'typos'. Use mask"),
        (("typo", ["a"], 1.5), "alpha must be"),
        (("typo", ["a"], math.nan), "alpha must be"),
        (("typo", "one text", 0.1), "list or column of strings"),
        (("typo", ["a", None], 0.1), "Text 2 is None"),
        ((lambda text: text, ["a"], 0.1), r"noise\(text, alpha, rng\)"),
        ((lambda *_: None, ["a"], 0.1), "must return a string"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(InputError, match=message):
        apply_noise(*arguments)


def test_importing_noise_is_light():
    code = "import sys, robust_repr.noise; print({'pandas', 'sklearn', 'keras'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
