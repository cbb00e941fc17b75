"""Finds neighbours and analogies by cosine, and scores vectors on the standard test sets."""

import difflib
import importlib.resources
import math
from collections.abc import Sequence
from importlib.resources.abc import Traversable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._core import messages
from ..data.tokens import tokenize
from ..errors import InputError
from .loading import HUB_SOURCES, Vectors, load_vectors
from .sources import fold

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

Terms = list[tuple[int, str]]  # Pairs of a sign (1 or -1) and a word.

_SIMILARITY_SETS = {"WordSim-353": "wordsim353.tsv", "SimLex-999": "simlex999.txt"}


def as_word(typed: str) -> str:
    """Return a word that the user typed in the lower-case form that the vectors use."""
    tokens = tokenize(typed)
    return tokens[0] if len(tokens) == 1 else fold(typed.strip())


def parse_terms(arguments: Sequence[str]) -> Terms:
    """Parse an analogy or a sum of words into the (sign, word) pairs that `nearest` takes.

    Three words `A B C` mean B - A + C. Otherwise words alternate with signs, as in `king - man +
    woman`. The arguments are joined with spaces first.
    """
    parts = " ".join(arguments).replace("−", "-").split()
    signs = {"+": 1, "-": -1}
    if len(parts) == 3 and not signs.keys() & parts:
        a, b, c = map(as_word, parts)
        return [(1, b), (-1, a), (1, c)]
    operators, words = ["+", *parts[1::2]], parts[::2]
    if len(parts) < 3 or len(parts) % 2 == 0 or set(operators) - set(signs) or signs.keys() & words:
        raise InputError(
            "Give three words (man king woman: man is to king as woman is to what?), "
            "or a sum with spaces around its signs (king - man + woman)."
        )
    return [(signs[sign], as_word(word)) for sign, word in zip(operators, words, strict=True)]


def check_known(vectors: Vectors, words: Sequence[str]) -> None:
    """Raise `InputError` for a word without a vector, and warn of one built from word pieces."""
    for word in dict.fromkeys(words):
        if word not in vectors.index:
            raise InputError(f"'{word}' is not in {vectors.source}.{_hint(vectors, word)}")
        if vectors.source in HUB_SOURCES and vectors.index[word] >= len(vectors.common):
            messages.warn(
                f"'{word}' is not among the common words of {vectors.source}, so its vector is "
                f"the mean of its pieces.{_hint(vectors, word)}"
            )


def suggestions(vectors: Vectors, word: str, count: int = 3) -> list[str]:
    """Return common words spelt like `word`: those with swapped letters first, then the closest."""
    close = difflib.get_close_matches(word, vectors.common, n=20, cutoff=0.7)

    def rank(other: str) -> tuple[bool, float, int]:
        likeness = difflib.SequenceMatcher(None, other, word).ratio()
        return sorted(other) != sorted(word), -likeness, vectors.index[other]

    return sorted(close, key=rank)[:count]


def unit_vectors(vectors: Vectors, words: Sequence[str]) -> np.ndarray:
    """Return a matrix with the vector of each of `words`, scaled to length 1."""
    rows = vectors.matrix[[vectors.index[word] for word in words]]
    return rows / _lengths(rows)[:, None]


def nearest(vectors: Vectors, terms: Terms, count: int = 10) -> list[tuple[str, float]]:
    """Return the words nearest to a signed sum of unit vectors, leaving out the words of the sum.

    Args:
        vectors: The words to search, from `load_vectors`. They must include those of `terms`.
        terms: Pairs of a sign (1 or -1) and a word, as `parse_terms` returns them.
        count: How many words to return.

    Returns:
        Pairs of a word and its cosine with the sum, nearest first.
    """
    signs, words = zip(*terms, strict=True)
    if np.linalg.norm(np.array(signs) @ unit_vectors(vectors, words)) < 1e-5:
        raise InputError(f"The vectors of {', '.join(words)} come to zero. Try other words.")
    return _in_gensim(vectors).most_similar(list(zip(words, signs, strict=True)), topn=count)


def _in_gensim(vectors: Vectors) -> "KeyedVectors":
    """Return gensim's view of the vectors, which shares their memory."""
    from gensim.models import KeyedVectors

    view = KeyedVectors(vectors.matrix.shape[1])
    view.index_to_key, view.key_to_index = vectors.words, vectors.index
    view.vectors, view.norms = vectors.matrix, _lengths(vectors.matrix)
    return view


def _lengths(rows: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows)).clip(min=1e-12)


def _hint(vectors: Vectors, word: str) -> str:
    close = suggestions(vectors, word)
    if close:
        return f" Did you mean {', '.join(close)}?"
    return " Give single words." if len(tokenize(word)) != 1 else " No word there is spelt like it."


class Score(NamedTuple):
    """The result on one test set.

    `value` is measured on the `covered` items, whose words all have vectors, out of `total`. It is
    NaN if too few items are covered.
    """

    name: str
    measure: str
    value: float
    covered: int
    total: int


def score_vectors(source: str, limit: int) -> list[Score]:
    """Score a source of vectors on gensim's analogy and similarity sets.

    Analogies are posed and answered among the `limit` commonest words.
    """
    pair_sets = {name: _rows(file) for name, file in _SIMILARITY_SETS.items()}
    wanted = {word for rows in pair_sets.values() for row in rows for word in row[:2]}
    vectors = load_vectors(source, wanted, limit)
    candidates = unit_vectors(vectors, vectors.common)

    outcomes: dict[str, list[bool | None]] = {"semantic": [], "syntactic": []}
    for section, questions in _analogy_sections().items():
        kind = "syntactic" if section.startswith("gram") else "semantic"
        outcomes[kind] += _answer(vectors, candidates, questions)
    scores = []
    for kind, results in outcomes.items():
        posed = [result for result in results if result is not None]
        accuracy = 100 * sum(posed) / len(posed) if posed else math.nan
        scores.append(Score(f"Analogies, {kind}", "accuracy %", accuracy, len(posed), len(results)))
    return scores + [_correlate(vectors, name, rows) for name, rows in pair_sets.items()]


def _answer(
    vectors: Vectors, candidates: np.ndarray, questions: Sequence[list[str]]
) -> list[bool | None]:
    """Return whether each analogy (a, b, c, d) is solved, or None if one of its words is missing.

    It is solved if d is the nearest to b - a + c among the unit vectors `candidates`.

    The results are those of gensim's `evaluate_word_analogies`, which makes a pass over all words
    for each question and takes minutes. Here each word's cosines are computed once for a section.
    """
    size = len(candidates)
    rows = [[vectors.index.get(word, size) for word in question] for question in questions]
    used = sorted({row for question in rows for row in question if row < size})
    cosines = dict(zip(used, candidates[used] @ candidates.T, strict=True))
    results: list[bool | None] = []
    for a, b, c, d in rows:
        if max(a, b, c, d) >= size:
            results.append(None)
            continue
        scores = cosines[b] - cosines[a] + cosines[c]
        scores[[a, b, c]] = -np.inf
        results.append(bool(scores.argmax() == d))
    return results


def _correlate(vectors: Vectors, name: str, rows: list[list[str]]) -> Score:
    covered = sum(row[0] in vectors.index and row[1] in vectors.index for row in rows)
    value = math.nan
    if covered >= 3:
        path = str(_path(_SIMILARITY_SETS[name]))
        _, spearman, _ = _in_gensim(vectors).evaluate_word_pairs(
            path, restrict_vocab=len(vectors.words)
        )
        value = float(spearman.statistic)
    return Score(name, "Spearman", value, covered, len(rows))


def _analogy_sections() -> dict[str, list[list[str]]]:
    sections: dict[str, list[list[str]]] = {}
    for row in _rows("questions-words.txt"):
        if row[0] == ":":
            questions = sections[row[1]] = []
        else:
            questions.append(row)
    return sections


def _path(name: str) -> Traversable:
    return importlib.resources.files("gensim") / "test" / "test_data" / name


def _rows(name: str) -> list[list[str]]:
    text = _path(name).read_text("utf-8")
    return [line.split() for line in text.lower().splitlines() if line and line[0] != "#"]
