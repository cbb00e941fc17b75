import bz2
import codecs
import gzip
import json
import lzma
import pickle
import zipfile

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robust_repr.errors import InputError, InputWarning
from robust_repr.vectors import load_vectors, sources, word_list
from robust_repr.vectors.spacy_folder import murmur_hashes

WORDS = ["the", "Paris", "GOOD", "good", "café", "New_York", "好", "NASA", "iPhone", "1999"]
TOKENS = ["the", "paris", "good", "café", "好", "nasa", "iphone", "1999"]
ROWS = [0, 1, 3, 4, 6, 7, 8, 9]
MATRIX = np.random.default_rng(0).normal(size=(len(WORDS), 5)).astype("<f4")
EXPECTED = MATRIX[ROWS] * 3 / np.linalg.norm(MATRIX, axis=1).mean()


def as_text(words=WORDS, matrix=MATRIX, header=True):
    lines = [" ".join([w, *map(repr, row)]) for w, row in zip(words, matrix.tolist(), strict=True)]
    return "\n".join([f"{len(words)} {matrix.shape[1]}"] * header + lines + [""]).encode()


def as_binary(words=WORDS, matrix=MATRIX, end=b"\n"):
    rows = [w.encode() + b" " + row.tobytes() + end for w, row in zip(words, matrix, strict=True)]
    return b"%d %d\n" % matrix.shape + b"".join(rows)


@pytest.fixture
def save(tmp_path):
    def write(content):
        (tmp_path / "vectors.dat").write_bytes(content)
        return str(tmp_path / "vectors.dat")

    return write


FORMS = {
    "text": as_text(),
    "glove": as_text(header=False),
    "binary": as_binary(),
    "binary without line ends": as_binary(end=b""),
    "vec": as_text().replace(b"\n", b" \n"),
    "windows": codecs.BOM_UTF8 + as_text().replace(b"\n", b"\r\n"),
    "windows glove": codecs.BOM_UTF8 + as_text(header=False).replace(b"\n", b"\r\n"),
    "tabs": as_text().replace(b" ", b"\t"),
    "blank lines": b"\n" + as_text().replace(b"\n", b"\n\n"),
    "no last line end": as_text().rstrip(),
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("form", FORMS)
def test_every_format_is_told_by_content_and_reads_alike(save, form, pack):
    path = save(pack(FORMS[form]))
    vectors = load_vectors(path, ["absent"], common=100)
    assert vectors.words == vectors.common == word_list(path, 100) == TOKENS
    assert vectors.matrix.dtype == np.float32
    np.testing.assert_allclose(vectors.matrix, EXPECTED, rtol=1e-6)


@pytest.mark.parametrize("binary", [False, True])
def test_a_large_file_from_gensim_reads_as_gensim_reads_it(tmp_path, binary):
    from gensim.models import KeyedVectors

    theirs = KeyedVectors(200)
    words = [f"w{i}" for i in range(1500)]
    theirs.add_vectors(words, np.random.default_rng(1).normal(size=(1500, 200)))
    theirs.save_word2vec_format(str(tmp_path / "v"), binary=binary)
    ours = load_vectors(tmp_path / "v", [], 10_000)
    assert ours.words == words
    scale = 3 / np.linalg.norm(theirs.vectors, axis=1).mean()
    np.testing.assert_allclose(ours.matrix, theirs.vectors * scale, rtol=1e-5)


@given(
    st.lists(st.text("abé好0", min_size=1, max_size=4), min_size=1, max_size=6, unique=True),
    st.integers(2, 6),
    st.integers(0, 1000),
)
def test_small_binary_and_text_files_agree(tmp_path_factory, words, dimension, seed):
    matrix = np.random.default_rng(seed).normal(size=(len(words), dimension)).astype("<f4")
    path, found = tmp_path_factory.mktemp("agree") / "v", set()
    for content in as_binary(words, matrix), as_text(words, matrix), as_text(words, matrix, False):
        path.write_bytes(content)
        vectors = load_vectors(path, words)
        assert vectors.words == sorted(words)
        found.add(vectors.fingerprint)
    assert len(found) == 1


def test_a_vector_does_not_depend_on_the_other_words_asked_for(save, monkeypatch):
    monkeypatch.setattr(sources, "SCALE_SAMPLE", 4)
    path = save(as_text())
    alone, many = load_vectors(path, ["nasa"]), load_vectors(path, ["nasa", "the"], common=3)
    assert (alone.words, many.words) == (["nasa"], ["the", "paris", "good", "nasa"])
    assert np.array_equal(alone.matrix[0], many.matrix[many.index["nasa"]])
    assert load_vectors(path, ["absent"]).matrix.shape == (0, 5)


def test_lower_case_is_preferred_to_capitalised_and_that_to_upper(save):
    matrix = np.eye(6, dtype="<f4")
    path = save(as_text(["US", "Us", "us", "mArS", "MARS", "Mars"], matrix))
    assert load_vectors(path, [], 5).matrix.argmax(axis=1).tolist() == [2, 5]


def test_glove_words_with_spaces_do_not_shadow_real_ones(save):
    path = save(b"the 1 0\nat name@domain.com 5 5\n. . . 5 5\nat 0 1\n")
    vectors = load_vectors(path, ["."], 10)
    assert vectors.words == ["the", "at"]
    assert vectors.matrix[1, 0] == 0


ODD_KEYS = ["new york", "route 66", "a day", "I am", "at the end", "à la", "", " "]


@pytest.mark.filterwarnings("ignore:Left out 1 line")
@pytest.mark.parametrize("form", ["binary", "text", "glove"])
@pytest.mark.parametrize("key", ODD_KEYS)
def test_a_phrase_or_blank_key_from_gensim_leaves_the_other_words_right(tmp_path, form, key):
    from gensim.models import KeyedVectors

    words = ["good", "bad", "fine"]
    for seed in range(20):
        keys = [*words[: seed % 4], key, *words[seed % 4 :]]
        dimension = (10, 50, 300)[seed % 3]
        theirs = KeyedVectors(dimension)
        theirs.add_vectors(keys, np.random.default_rng(seed).normal(size=(4, dimension)))
        path = str(tmp_path / "v")
        theirs.save_word2vec_format(path, binary=form == "binary", write_header=form != "glove")
        ours = load_vectors(path, [], 10)
        assert ours.words == words
        assert np.linalg.norm(ours.matrix, axis=1).mean() == pytest.approx(3, rel=0.25)
        scale = ours.matrix[0, 0] / theirs["good"][0]
        np.testing.assert_allclose(ours.matrix, theirs[words] * scale, rtol=1e-5)


def test_a_line_with_a_number_too_many_is_left_out_and_named(save):
    with pytest.warns(InputWarning, match="1 line.*more than 2 numbers, first line 3"):
        vectors = load_vectors(save(b"3 2\na 3 0\nroute 66 1 2\nb 0 3\n"), ["route"], 5)
    assert (vectors.words, vectors.matrix.tolist()) == (["a", "b"], [[3, 0], [0, 3]])


@pytest.mark.parametrize("end", [b"", b"\n"])
def test_binary_vectors_that_happen_to_start_like_words_stay_whole(save, end):
    matrix = np.random.default_rng(0).normal(size=(300, 4)).astype("<f4")
    matrix.view(np.uint8)[:, :2] = list(b"a ")
    words = [f"w{row}" for row in range(300)]
    vectors = load_vectors(save(as_binary(words, matrix, end)), [], 300)
    assert vectors.words == words
    scale = 3 / np.linalg.norm(matrix, axis=1).mean()
    np.testing.assert_allclose(vectors.matrix, matrix * scale, rtol=1e-5)


def test_words_that_are_not_utf8_are_reported(save):
    with pytest.warns(InputWarning, match="1 word"):
        assert word_list(save(b"2 2\ncaf\xe9 1 2\ntea 3 4\n"), 5) == ["tea"]


def test_vectors_pickle_and_the_fingerprint_follows_content(save):
    vectors = load_vectors(save(as_text()), ["good"], 2)
    assert pickle.loads(pickle.dumps(vectors)).fingerprint == vectors.fingerprint
    assert (
        load_vectors(save(as_text(matrix=-MATRIX)), ["good"], 2).fingerprint != vectors.fingerprint
    )


class Trap:
    def __reduce__(self):
        return pytest.fail, ("the file was unpickled",)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"0 300\n", "no vectors"),
        (as_binary()[:-9], "cut short"),
        (as_binary()[:-26], "promises 10 words but it holds 9"),
        (gzip.compress(as_text())[:-30], "cut short"),
        (as_text()[:-40], "line 11 has"),
        (b"2 2\na 1 2 3\nb 1 2 3\n", "line 2 has 3 values"),
        (b"0.5 0.1 0.2\n0.3 0.4 0.6\n", "numbers but no words"),
        (b"a 1 2\nb 1 2\nc 1e30 2\n", "far beyond the others"),
        (b"a 1e-44 1e-44\n", "all zero"),
        (b"a 1 2\nb 1 2\xa03\n", "line 2 holds a value"),
        (b"a 1 2\n" + b"b" * 2**20 + b" 1 2\n", "line 2 is too long"),
        (b"2 3\na 1 2\nb 1 2\n", "line 2 has 2 values"),
        (b"a 1 2\nb 1 two\n", "line 2 holds a value"),
        (b"a 1 2\nb 1 nan\n", "'b' holds NaN"),
        (b"a 1 2\nb 1 1e99\n", "'b' holds NaN or infinity"),
        (as_binary(matrix=MATRIX * np.float32("inf")), "NaN"),
        (as_text().replace(b"\n", b"\r"), "carriage return"),
        (b"a 0 0\nb 0 0\n", "all zero"),
        (b"Dear diary, it rained.\n", "line 1 is neither"),
        (as_text().decode().encode("utf-16"), "UTF-16"),
        (pickle.dumps(Trap()), "pickle"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_corrupt_file_gets_one_line_with_the_way_out(save, content, cause):
    with pytest.raises(InputError, match=cause) as caught:
        load_vectors(save(content), ["a"])
    assert "--vectors=none" in str(caught.value) and "\n" not in str(caught.value)


def test_paths_that_are_no_vectors(tmp_path):
    with zipfile.ZipFile(tmp_path / "glove.zip", "w") as archive:
        archive.writestr("glove.50d.txt", "a 1 2")
        archive.writestr("glove.100d.txt", "a 1 2 3")
    causes = {
        "minlm": "minilm, multilingual",
        tmp_path: "no spaCy",
        tmp_path / "glove.zip": "holds 2 files",
    }
    for source, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            load_vectors(source, [])


@pytest.mark.parametrize("pack", [gzip.compress, lzma.compress])
def test_damage_inside_a_compressed_file_gets_one_line(tmp_path, pack):
    content = pack(b"".join(b"w%d 1 %d\n" % (i, i) for i in range(500)))
    (tmp_path / "vectors").write_bytes(content[:40] + b"\xff" * 20 + content[60:])
    with pytest.raises(InputError, match="Cannot use the vectors"):
        load_vectors(tmp_path / "vectors", [])


def test_reading_stops_at_more_records_than_the_header_promises(tmp_path):
    (tmp_path / "vectors").write_bytes(b"2 2\na \0\0\x80?\0\0\x80?" + b" " * 2_000_000)
    with pytest.raises(InputError, match="promises 2 words but it holds more"):
        load_vectors(tmp_path / "vectors", [])


def test_a_phrase_before_a_short_vector_that_reads_in_two_ways_is_pointed_out(tmp_path):
    (tmp_path / "vectors").write_bytes(b"2 2\ni am ????????good " + b"\0\0\x80?" * 2)
    with pytest.warns(InputWarning, match="two ways"):
        load_vectors(tmp_path / "vectors", [])


def murmur(data):
    """MurmurHash64A with seed 1, one string at a time, in Python's integers."""
    factor, modulus = 0xC6A4A7935BD1E995, 2**64
    value = 1 ^ (len(data) * factor % modulus)
    while len(data) >= 8:
        block, data = int.from_bytes(data[:8], "little") * factor % modulus, data[8:]
        value = (value ^ ((block ^ block >> 47) * factor % modulus)) * factor % modulus
    if data:
        value = (value ^ int.from_bytes(data, "little")) * factor % modulus
    value = (value ^ value >> 47) * factor % modulus
    return value ^ value >> 47


@pytest.mark.filterwarnings("error")
def test_many_short_vectors_without_a_phrase_are_not_called_ambiguous(tmp_path):
    from gensim.models import KeyedVectors

    words = [f"w{i}" for i in range(2000)]
    theirs = KeyedVectors(8)
    theirs.add_vectors(words, np.random.default_rng(0).normal(size=(len(words), 8)))
    theirs.save_word2vec_format(str(tmp_path / "a.bin"), binary=True)
    assert set(load_vectors(tmp_path / "a.bin", words).words) == set(words)


@given(st.lists(st.text(max_size=30), max_size=8))
def test_hashes_match_a_plain_implementation(strings):
    assert murmur_hashes(strings).tolist() == [murmur(string.encode()) for string in strings]


def test_hashes_are_those_of_a_real_spacy_model():
    assert murmur_hashes([".", "the"]).tolist() == [12646065887601541794, 7425985699627899538]


@pytest.fixture
def spacy_vocab(tmp_path):
    vocab = tmp_path / "package" / "model-1.0" / "vocab"
    vocab.mkdir(parents=True)
    rows = {murmur(word.encode()): len(WORDS) - 1 - i for i, word in enumerate(WORDS)}
    (vocab / "key2row").write_bytes(msgpack.packb(rows | {12345: 0}))
    (vocab / "strings.json").write_text(json.dumps(sorted([*WORDS, "vectorless"])))
    with open(vocab / "vectors", "wb") as file:
        np.save(file, MATRIX[::-1])
    return vocab


def test_a_spacy_folder_is_read_at_any_level_in_the_order_of_its_keys(spacy_vocab):
    for folder in (spacy_vocab, *spacy_vocab.parents[:3]):
        vectors = load_vectors(folder, ["vectorless"], 100)
        assert vectors.words == TOKENS
        np.testing.assert_allclose(vectors.matrix, EXPECTED, rtol=1e-6)


def test_spacy_words_that_are_also_its_labels_are_found(spacy_vocab):
    (spacy_vocab / "key2row").write_bytes(msgpack.packb({432: 0, murmur(b"the"): 1}))
    assert word_list(spacy_vocab, 5) == ["number", "the"]


@pytest.mark.parametrize("name", ["vectors", "key2row", "strings.json"])
@pytest.mark.parametrize("keep", [0, -9])
def test_a_truncated_spacy_folder_gets_one_line(spacy_vocab, name, keep):
    (spacy_vocab / name).write_bytes((spacy_vocab / name).read_bytes()[:keep])
    with pytest.raises(InputError, match="damaged.*--vectors=none"):
        load_vectors(spacy_vocab, ["the"])


@pytest.fixture
def pruned_vocab(spacy_vocab):
    """As in en_core_web_md: rare words own the rows, and common ones borrow them."""
    rows = {"zzyzx": 0, "Aardvark": 1, "good": 1, "qwxz": 0, "the": 0, ".": 1}
    (spacy_vocab / "key2row").write_bytes(
        msgpack.packb({murmur(word.encode()): row for word, row in rows.items()})
    )
    (spacy_vocab / "strings.json").write_text(json.dumps(sorted(rows)))
    (spacy_vocab.parent / "meta.json").write_text('{"lang": "en"}')
    with open(spacy_vocab / "vectors", "wb") as file:
        np.save(file, 3 * np.eye(2, dtype="<f4"))
    return spacy_vocab


@pytest.mark.slow
def test_a_pruned_spacy_table_is_ranked_by_real_frequency(pruned_vocab):
    vectors = load_vectors(pruned_vocab, [], 4)
    assert vectors.common == word_list(pruned_vocab, 4) == [".", "the", "good", "aardvark"]
    assert vectors.matrix.argmax(axis=1).tolist() == [1, 0, 1, 1]
    (pruned_vocab.parent / "meta.json").write_text('{"lang": "xx"}')
    with pytest.warns(InputWarning, match="wordfreq lacks its language"):
        word_list(pruned_vocab, 4)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("key2row", msgpack.packb({432: -1})),
        ("key2row", msgpack.packb({432: None})),
        ("key2row", msgpack.packb({-1: 0})),
        ("key2row", msgpack.packb([1, 2])),
        ("strings.json", b'["the", null]'),
        ("strings.json", b"[" * 100_000),
        ("vectors", b"\x93NUMPY\x01\x00\x04\x00{'a\n"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_spacy_file_of_the_wrong_shape_gets_one_line(spacy_vocab, name, content):
    (spacy_vocab / name).write_bytes(content)
    with pytest.raises(InputError, match="--vectors=none"):
        load_vectors(spacy_vocab, ["the"])


def test_a_spacy_table_of_objects_is_not_unpickled(spacy_vocab):
    with open(spacy_vocab / "vectors", "wb") as file:
        np.save(file, np.array([[Trap()]]))
    with pytest.raises(InputError):
        load_vectors(spacy_vocab, ["the"])
