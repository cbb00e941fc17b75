"""Neighbours, analogies and sums of words, by cosine similarity."""

import difflib
from collections.abc import Sequence

import numpy as np

from robust_repr._core import messages
from robust_repr.data.tokens import tokenize
from robust_repr.errors import InputError
from robust_repr.vectors.loading import HUB_SOURCES, Vectors
from robust_repr.vectors.sources import fold

Terms = list[tuple[int, str]]  # A sign and a word each.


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
