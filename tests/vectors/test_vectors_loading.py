import codecs
import gzip
import json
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


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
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
        (b"2 2\na 1 2\nb 1 2 3\n", "line 3 has 3 values"),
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
        archive.writestr("glove.txt", "a 1 2")
    causes = {
        "minlm": "minilm, multilingual",
        tmp_path: "no spaCy",
        tmp_path / "glove.zip": "zip a",
    }
    for source, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            load_vectors(source, [])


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


def test_a_spacy_table_of_objects_is_not_unpickled(spacy_vocab):
    with open(spacy_vocab / "vectors", "wb") as file:
        np.save(file, np.array([[Trap()]]))
    with pytest.raises(InputError):
        load_vectors(spacy_vocab, ["the"])
