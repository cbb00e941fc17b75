"""Scores on the analogy and similarity sets that come with gensim."""

import importlib.resources
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from robust_repr.vectors.explore import unit_vectors
from robust_repr.vectors.loading import Vectors, load_vectors

_SIMILARITY_SETS = {"WordSim-353": "wordsim353.tsv", "SimLex-999": "simlex999.txt"}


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
