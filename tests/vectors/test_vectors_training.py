import gzip
import json
import os
import signal
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from gensim.models import KeyedVectors, Word2Vec

from robust_repr.errors import InputWarning
from robust_repr.vectors import corpus, explore, load_vectors, skipgram
from robust_repr.vectors.settings import SkipGramSettings

LINES = ["The café doesn’t open early", "We like the tea, and the café"] * 5
TEXT = "\n".join(LINES)
COUNTS = {f"w{rank}": 3000 // rank for rank in range(1, 501)}


def train(texts, **settings):
    small = {"dimension": 8, "epochs": 1, "min_count": 1}
    return skipgram.train_skipgram(texts, SkipGramSettings(**small | settings))


def test_the_defaults_reach_gensim():
    model = skipgram.train_skipgram(LINES, SkipGramSettings())
    assert (model.sg, model.hs, model.vector_size, model.window) == (1, 0, 300, 5)
    assert (model.negative, model.ns_exponent, model.sample) == (5, 0.75, 0.001)


def test_a_word_is_predicted_from_each_neighbour_alone_as_in_skip_gram(monkeypatch):
    """From zero, b's output vector moves by rate/2 times each input: a + c, not CBOW's mean."""
    # Lines of one word make no pairs, and soak up the negatives.
    filler = [f"w{i}" for i in range(3000)]
    arguments = {"texts": ["a b c", *filler], "window": 1, "threshold": 0.0, "dimension": 50}
    model = train(**arguments)
    monkeypatch.setattr(Word2Vec, "train", lambda *_, **__: None)
    start = train(**arguments).wv
    moved = model.syn1neg[model.wv.key_to_index["b"]]
    np.testing.assert_allclose(moved, 0.025 / 2 * (start["a"] + start["c"]), atol=1e-5)
    touched = np.count_nonzero(model.syn1neg.any(axis=1))
    assert touched == 3 + 4 * 5  # Three centres, and five negatives for each of four pairs.


@pytest.mark.parametrize(("threshold", "exponent"), [(0.001, 0.75), (0.01, 0.5)])
def test_subsampling_and_negatives_follow_the_formulas(threshold, exponent):
    texts = [f"{word} " * count for word, count in COUNTS.items()]
    model = train(texts, threshold=threshold, exponent=exponent)
    counts = np.array([COUNTS[word] for word in model.wv.index_to_key])
    share = counts / sum(COUNTS.values())
    keep = np.minimum(1, (np.sqrt(share / threshold) + 1) * threshold / share)
    assert keep.min() < 0.4 and keep.max() == 1
    np.testing.assert_allclose(skipgram.keep_probabilities(model), keep, atol=1e-8)
    drawn = counts**exponent / (counts**exponent).sum()
    np.testing.assert_allclose(skipgram.negative_probabilities(model), drawn, atol=1e-8)


def test_words_with_the_same_contexts_become_neighbours(tmp_path):
    rng = np.random.default_rng(0)
    topics = [["cat", "dog", "horse", "cow", "goat"], ["red", "blue", "green", "pink", "grey"]]
    texts = [" ".join(rng.choice(topics[i % 2], 8)) for i in range(1000)]
    skipgram.save_word2vec(train(texts, threshold=0.0).wv, tmp_path / "v.bin")
    vectors = load_vectors(tmp_path / "v.bin", [], 10)
    for first, *others in topics:
        assert {word for word, _ in explore.nearest(vectors, [(1, first)], 4)} == set(others)


def test_workers_read_all_of_an_uneven_corpus_with_overlong_lines(monkeypatch):
    monkeypatch.setattr(skipgram, "_WORDS_PER_WORKER", 1000)
    long = " ".join(f"{'long' * 10}{i}" for i in range(25_000))
    short = " ".join(f"s{i}" for i in range(25_000))
    model = train([short, long], workers=2, threshold=0.0, window=1, negatives=1, exponent=0.0)
    assert model.workers == 2 and len(model.wv) == 50_000
    assert model.syn1neg.any(axis=1).all()


@pytest.mark.parametrize("name", ["v.bin", "v.txt", "v.vec.gz", "v.bin.gz"])
def test_the_output_is_word2vec_format_commonest_first(cli, tmp_path, name):
    (tmp_path / "corpus").write_text(TEXT, encoding="utf-8")
    flags = [f"--data={tmp_path / 'corpus'}", f"--output={tmp_path / name}", "--dimension=8"]
    status, out, err = cli("vectors", "train", *flags, "--epochs=1")
    assert (status, err) == (0, "") and "11 vectors" in out and "70 tokens" in out
    theirs = KeyedVectors.load_word2vec_format(str(tmp_path / name), binary="bin" in name)
    assert theirs.index_to_key[:2] == ["the", "café"] and "n't" in theirs
    np.testing.assert_allclose(theirs.vectors, train(LINES).wv.vectors, rtol=1e-5)
    assert load_vectors(tmp_path / name, [], 100).words == theirs.index_to_key
    assert "--overwrite" in cli("vectors", "train", *flags)[2]


def test_a_file_that_appears_during_training_is_kept(cli, tmp_path, monkeypatch):
    (tmp_path / "corpus").write_text(TEXT, encoding="utf-8")
    output, model = tmp_path / "v.bin", train(LINES)

    def train_beside_another_run(*_, **__):
        output.write_bytes(b"theirs")
        return model

    monkeypatch.setattr(skipgram, "train_skipgram", train_beside_another_run)
    status, _, err = cli("vectors", "train", f"--data={tmp_path / 'corpus'}", f"--output={output}")
    assert status == 2 and "v-2.bin" in err
    assert output.read_bytes() == b"theirs" and (tmp_path / "v-2.bin").stat().st_size > 100


@pytest.mark.slow
def test_sigterm_leaves_no_tokenised_corpus(tmp_path):
    program = """
import signal
from robust_repr.vectors.skipgram import SkipGramSettings, train_skipgram
train_skipgram(map(signal.raise_signal, [signal.SIGTERM]), SkipGramSettings())
"""
    done = subprocess.run([sys.executable, "-c", program], env=os.environ | {"TMPDIR": tmp_path})
    assert done.returncode == -signal.SIGTERM and not list(tmp_path.iterdir())


FORMS = {
    "plain.txt": TEXT.encode(),
    "packed.txt.gz": gzip.compress(TEXT.encode()),
    "windows.txt": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "wide.txt": TEXT.encode("utf-16"),
    "fasttext.txt": "\n".join(f"__label__a {line}" for line in LINES).encode(),
    "table.csv": ("id,text\n" + "\n".join(f'7,"{line}"' for line in LINES)).encode(),
    "rows.jsonl": "\n".join(json.dumps({"text": line, "label": 1}) for line in LINES).encode(),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_a_corpus_gives_the_same_texts(tmp_path, name):
    (tmp_path / name).write_bytes(FORMS[name])
    assert [text.strip() for text in corpus.stream_corpus([tmp_path / name])] == LINES


def test_a_folder_is_read_to_any_depth_without_its_clutter(tmp_path):
    (tmp_path / "a" / "b").mkdir(parents=True)
    for name, content in FORMS.items():
        (tmp_path / "a" / "b" / name).write_bytes(content)
    clutter = {".hidden": b"secret", "photo.png": bytes(range(256)), "out.txt": b"1 2\nthe 1 2"}
    for name, content in clutter.items():
        (tmp_path / name).write_bytes(content)
    with pytest.warns(InputWarning, match="1 binary file.*photo.png"):
        texts = Counter(map(str.strip, corpus.stream_corpus([tmp_path], skip=tmp_path / "out.txt")))
    assert texts == Counter(LINES * len(FORMS))


def test_a_corpus_on_one_line_streams_in_pieces(tmp_path):
    (tmp_path / "text8").write_text("anarchism originated " * 550_000)
    pieces = list(corpus.stream_corpus([tmp_path / "text8"]))
    assert max(map(len, pieces)) < 2_000_000
    assert " ".join(pieces) == (tmp_path / "text8").read_text()


@pytest.mark.parametrize(
    ("content", "flag", "cause"),
    [
        (b"", "--seed=0", "is empty"),
        (b" \n\n", "--seed=0", "is empty"),
        (np.random.default_rng(0).bytes(3000), "--seed=0", "binary file"),
        (gzip.compress(TEXT.encode())[:-12], "--seed=0", "Cannot read"),
        (b"far too too few few few words", "--seed=0", "lower --min_count to 2"),
        (b"echo " * 9, "--seed=0", "only one distinct word"),
        (b"text", "--threshold=nan", "--threshold"),
        (b"text", "--negatives=0", "--negatives"),
        (b"text", "--data=absent", "does not exist"),
        (b"text", "--output={data}", "the corpus itself"),
        (b"text", "--output={data}/v.bin", "not a writable folder"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_one_line_and_loses_nothing(cli, tmp_path, content, flag, cause):
    data, output = tmp_path / "corpus.txt", tmp_path / "v.bin"
    data.write_bytes(content)
    output.write_bytes(b"earlier")
    flags = [f"--data={data}", f"--output={output}", "--overwrite", flag.format(data=data)]
    status, out, err = cli("vectors", "train", *flags)
    [line] = [line for line in err.splitlines() if "The last is used" not in line]
    assert (status, out) == (2, "") and cause in line
    assert (data.read_bytes(), output.read_bytes()) == (content, b"earlier")


def test_help_loads_nothing_heavy():
    code = """
import sys
from robust_repr.cli.main import main
for command in "train neighbours analogy plot evaluate".split():
    assert main(["vectors", command, "--help"]) == 0
sys.exit(sorted({"gensim", "scipy", "pandas", "tensorflow"} & set(sys.modules)) or None)
"""
    subprocess.run([sys.executable, "-c", code], check=True, stdout=subprocess.DEVNULL)
