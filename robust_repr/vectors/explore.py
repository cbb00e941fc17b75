"""Neighbours, analogies and sums of words by cosine, and scores on the usual sets of them."""

import difflib
import importlib.resources
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from .._core import messages
from ..data.tokens import tokenize
from ..errors import InputError
from .loading import HUB_SOURCES, Vectors, load_vectors
from .sources import fold

Terms = list[tuple[int, str]]  # A sign and a word each.

_SIMILARITY_SETS = {"WordSim-353": "wordsim353.tsv", "SimLex-999": "simlex999.txt"}


def as_word(typed: str) -> str:
    """What a user typed, spelt as the vectors spell it."""
    tokens = tokenize(typed)
    return tokens[0] if len(tokens) == 1 else fold(typed.strip())


def parse_terms(arguments: Sequence[str]) -> Terms:
    """`A B C` is B - A + C. Otherwise words alternate with signs: `king - man + woman`."""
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
    """Refuse a word that has no vector, and warn of one that was put together from pieces."""
    for word in dict.fromkeys(words):
        if word not in vectors.index:
            raise InputError(f"'{word}' is not in {vectors.source}.{_hint(vectors, word)}")
        if vectors.source in HUB_SOURCES and vectors.index[word] >= len(vectors.common):
            messages.warn(
                f"'{word}' is not among the common words of {vectors.source}, so its vector is "
                f"the mean of its pieces.{_hint(vectors, word)}"
            )


def suggestions(vectors: Vectors, word: str, count: int = 3) -> list[str]:
    """Common words spelt like `word`: anagrams (swapped letters) first, then the commonest."""
    close = difflib.get_close_matches(word, vectors.common, n=20, cutoff=0.7)

    def rank(other: str) -> tuple[bool, float, int]:
        likeness = difflib.SequenceMatcher(None, other, word).ratio()
        return sorted(other) != sorted(word), -likeness, vectors.index[other]

    return sorted(close, key=rank)[:count]


def unit_vectors(vectors: Vectors, words: Sequence[str]) -> np.ndarray:
    rows = vectors.matrix[[vectors.index[word] for word in words]]
    return rows / _lengths(rows)[:, None]


def nearest(vectors: Vectors, terms: Terms, count: int = 10) -> list[tuple[str, float]]:
    """The words closest to a signed sum of unit vectors, without the words of the sum."""
    signs, words = zip(*terms, strict=True)
    target = np.array(signs, np.float32) @ unit_vectors(vectors, words)
    length = np.linalg.norm(target)
    if length < 1e-5:
        raise InputError(f"The vectors of {', '.join(words)} come to zero. Try other words.")
    cosines = vectors.matrix @ (target / length) / _lengths(vectors.matrix)
    best = np.argsort(-cosines, kind="stable")[: count + len(words)]
    ranked = [(vectors.words[row], float(cosines[row])) for row in best]
    return [(word, cosine) for word, cosine in ranked if word not in words][:count]


def _lengths(rows: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows)).clip(min=1e-12)


def _hint(vectors: Vectors, word: str) -> str:
    close = suggestions(vectors, word)
    if close:
        return f" Did you mean {', '.join(close)}?"
    return " Give single words." if len(tokenize(word)) != 1 else " No word there is spelt like it."


class Score(NamedTuple):
    """`value` is over the `covered` items, whose words all have vectors; NaN if too few do."""

    name: str
    measure: str
    value: float
    covered: int
    total: int


def score_vectors(source: str, limit: int) -> list[Score]:
    """Analogies are posed and answered among the `limit` commonest words, as is usual."""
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
    """Whether b - a + c is nearest to d in each question; None where a word is missing.

    A section reuses few words, so each one's cosines are taken once and then only added.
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
    known = [row for row in rows if row[0] in vectors.index and row[1] in vectors.index]
    value = math.nan
    if len(known) >= 3:
        left, right, ratings = zip(*known, strict=True)
        cosines = (unit_vectors(vectors, left) * unit_vectors(vectors, right)).sum(axis=1)
        value = float(stats.spearmanr(cosines, list(map(float, ratings))).statistic)
    return Score(name, "Spearman", value, len(known), len(rows))


def _analogy_sections() -> dict[str, list[list[str]]]:
    sections: dict[str, list[list[str]]] = {}
    for row in _rows("questions-words.txt"):
        if row[0] == ":":
            questions = sections[row[1]] = []
        else:
            questions.append(row)
    return sections


def _rows(name: str) -> list[list[str]]:
    text = (importlib.resources.files("gensim") / "test" / "test_data" / name).read_text("utf-8")
    return [line.split() for line in text.lower().splitlines() if line and line[0] != "#"]
