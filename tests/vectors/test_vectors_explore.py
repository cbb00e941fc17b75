import numpy as np
import pytest
from gensim.models import KeyedVectors
from gensim.test.utils import datapath
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from robust_repr.vectors import explore, load_vectors, plotting

TOY = """king 1 0 1 0
queen 0 1 1 0
man 1 0 0 0.1
woman 0 1 0 0.1
great 0 0 0.1 1
grate 0.2 0 0 -1
good 0 0.1 0 1
$x^$ 1 1 1 1
好 0 0.3 0 1
\x1b[31m 0 0.2 0 1
"""


@pytest.fixture
def toy(tmp_path):
    (tmp_path / "toy.txt").write_text(TOY, encoding="utf-8")
    return f"--vectors={tmp_path / 'toy.txt'}"


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """Vectors that solve some of two sections of analogies, as a file and in gensim."""
    rng, table = np.random.default_rng(0), {}
    sections = explore._analogy_sections()
    for name in ("family", "gram8-plural"):
        offset = rng.normal(size=12)
        for first, second, *_ in sections[name]:
            table.setdefault(second, table.setdefault(first, rng.normal(size=12)) + offset)
    for first, second, _ in explore._rows("wordsim353.tsv")[:100]:
        table = {first: np.zeros(12), second: np.zeros(12)} | table
    theirs = KeyedVectors(12)
    theirs.add_vectors(list(table), list(table.values()) + rng.normal(0, 0.4, (len(table), 12)))
    path = str(tmp_path_factory.mktemp("reference") / "vectors.bin")
    theirs.save_word2vec_format(path, binary=True)
    return path, theirs


@pytest.mark.parametrize(
    ("terms", "positive", "negative"),
    [
        ([(1, "king")], ["king"], []),
        (explore.parse_terms(["man", "King", "woman"]), ["king", "woman"], ["man"]),
        (explore.parse_terms(["king - man + woman"]), ["king", "woman"], ["man"]),
        (explore.parse_terms(["boy", "+", "dog"]), ["boy", "dog"], []),
    ],
)
def test_rankings_are_by_cosine_with_the_sum_of_unit_vectors(reference, terms, positive, negative):
    path, theirs = reference
    ours = dict(explore.nearest(load_vectors(path, [], 1000), terms))
    units = dict(zip(theirs.index_to_key, normalize(theirs.vectors), strict=True))
    target = sum(map(units.pop, positive)) - sum(map(units.pop, negative))
    cosines = {word: unit @ target / np.linalg.norm(target) for word, unit in units.items()}
    expected = dict(sorted(cosines.items(), key=lambda item: -item[1])[:10])
    assert list(ours) == list(expected) and ours == pytest.approx(expected, abs=1e-5)


def test_scores_and_coverage_match_gensim(reference):
    path, theirs = reference
    semantic, syntactic, wordsim, _ = explore.score_vectors(path, 1000)
    sections = theirs.evaluate_word_analogies(datapath("questions-words.txt"))[1][:-1]
    for score, chosen in ((semantic, sections[:5]), (syntactic, sections[5:])):
        right, wrong = (sum(len(s[kind]) for s in chosen) for kind in ("correct", "incorrect"))
        assert right and wrong and score.covered == right + wrong
        assert score.value == pytest.approx(100 * right / (right + wrong))
    assert semantic.total + syntactic.total == 19_544
    _, spearman, unknown = theirs.evaluate_word_pairs(datapath("wordsim353.tsv"))
    assert wordsim.value == pytest.approx(spearman.statistic, abs=1e-3)
    assert 100 * wordsim.covered / wordsim.total == pytest.approx(100 - unknown)


def test_the_projection_is_pca_of_the_unit_vectors(reference):
    path, theirs = reference
    words = ["king", "queen", "boy", "girl", "dog"]
    points, explained = plotting.project(load_vectors(path, words), words)
    pca = PCA(2)
    expected = pca.fit_transform([theirs.get_vector(word, norm=True) for word in words])
    np.testing.assert_allclose(points, expected, atol=1e-5)
    np.testing.assert_allclose(explained, pca.explained_variance_ratio_, atol=1e-5)


def test_neighbours_command(cli, toy):
    status, out, _ = cli("vectors", "neighbours", "Good", "king", toy, "--top_k=1")
    assert status == 0
    assert out.split("\n")[:4] == ["good", "   0.990  great", "king", "   0.704  man"]
    assert "Cosine of good and king: 0.000" in out


@pytest.mark.parametrize("words", ["man king woman", "king - man + woman"])
def test_analogy_command(cli, toy, words):
    status, out, _ = cli("vectors", "analogy", *words.split(), toy)
    assert status == 0 and out.startswith("king - man + woman\n")
    assert out.split("\n")[1].endswith("queen")


def test_control_characters_in_words_stay_text(cli, toy):
    status, out, _ = cli("vectors", "neighbours", "\x1b[31m", toy)
    assert status == 0 and "\x1b" not in out and "\\x1b" in out


def test_evaluate_command_shows_no_score_without_coverage(cli, toy):
    status, out, _ = cli("vectors", "evaluate", toy)
    assert status == 0
    assert out.split("\n")[1].split()[-5:] == ["100.0", "0%", "(2", "of", "8869)"]
    assert out.split("\n")[2].split()[-5:] == ["-", "0%", "(0", "of", "10675)"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("neighbours graet", "Did you mean great, grate?"),
        ("neighbours zzz", "No word there is spelt like it"),
        ("neighbours", "at least one word"),
        ("neighbours good --top_k=0", "--top_k"),
        ("neighbours good --vectors=none", "nothing to look at"),
        ("analogy man king", "three words"),
        ("analogy man + +", "three words"),
        ("analogy man - man", "come to zero"),
        ("plot good", "--output=words.png"),
        ("plot good --output=words.jpg", ".png or .svg"),
        ("plot a:b:c --output=words.png", "neither a word nor a pair"),
    ],
)
def test_bad_input_gets_one_line(cli, toy, arguments, cause):
    command, *rest = arguments.split()
    status, out, err = cli("vectors", command, toy, *rest)
    [line] = [line for line in err.splitlines() if "The last is used" not in line]
    assert (status, out) == (2, "") and cause in line


@pytest.mark.slow
def test_plot_command(cli, toy, tmp_path):
    def plot(name, *words):
        return cli("vectors", "plot", toy, f"--output={tmp_path / name}", *words)

    words = ["man:woman", "king:queen", "$x^$", "好"]
    assert plot("words.svg", *words)[::2] == (0, "")
    assert all(f">{w}<" in (tmp_path / "words.svg").read_text("utf-8") for w in ("$x^$", "好"))
    assert "--overwrite" in plot("words.svg", *words)[2]
    assert "font lacks" in plot("words.png", *words)[2]
    assert (tmp_path / "words.png").read_bytes().startswith(b"\x89PNG")
    assert "three words" in plot("few.png", "man:woman")[2]
    assert "too few countries" in plot("capitals.png")[2]


@pytest.mark.slow
def test_an_arrow_runs_from_the_first_word_of_a_pair_to_the_second(reference):
    words = ["king", "queen", "dog"]
    vectors = load_vectors(reference[0], words)
    axes = plotting.plot_words(vectors, [words[:2], words[2:]]).axes[0]
    (arrow,) = [note for note in axes.texts if note.arrow_patch]
    np.testing.assert_allclose([arrow.xyann, arrow.xy], plotting.project(vectors, words)[0][:2])


@pytest.mark.slow
def test_a_trained_model_is_a_source(cli, tmp_path):
    from robust_repr import TextClassifier

    texts, labels = ["a good film", "a bad film"] * 20, ["yes", "no"] * 20
    classifier = TextClassifier(vectors="none", dimension=8, filters=4, epochs=1).fit(texts, labels)
    classifier.save(tmp_path / "model.keras")
    predictor = classifier.predictor_
    good, bad = (
        predictor.network.word_vectors()[predictor.tokenizer.words.index(w)]
        for w in ("good", "bad")
    )
    status, out, _ = cli("vectors", "neighbours", "good", "bad", f"--vectors={tmp_path}")
    assert status == 0 and "<pad>" not in out
    cosine = good @ bad / np.linalg.norm(good) / np.linalg.norm(bad)
    assert float(out.split()[-1]) == pytest.approx(cosine, abs=2e-3)
