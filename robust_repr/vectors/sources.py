"""The interface of a source of word vectors, and the matching of our tokens to its words."""

import itertools
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from ..data.tokens import RESERVED, tokenize

MEAN_NORM = 3.0
SCALE_SAMPLE = 50_000  # A source's first entries set its scale, whichever words are asked for.
_BLOCK = 1000
_OUTLIER = 1e5  # A vector this many times the median length marks the file as damaged.


class UnusableVectors(Exception):
    """A source of vectors cannot be used. The caller adds the source's name and the remedy."""


class Source(Protocol):
    """Anything that word vectors can be loaded from."""

    def commonest(self, limit: int) -> list[str]:
        """Return up to `limit` tokens, commonest first."""

    def read(self, wanted: set[str], common: int) -> tuple[list[str], list[str], np.ndarray]:
        """Return the `common` commonest tokens, all tokens loaded, and a matrix of their vectors.

        The tokens loaded are the commonest ones, followed by those of `wanted` that were found.
        """


class WordTable(ABC):
    """A source that lists whole words, commonest first. It is read in one streaming pass."""

    @abstractmethod
    def entries(self) -> Iterator[tuple[str, Any]]:
        """Yield each word as the source spells it, with a handle for `decode` to get its vector."""

    @abstractmethod
    def decode(self, handles: Sequence[Any]) -> np.ndarray:
        """Return a matrix with the vector of each handle that `entries` gave."""

    def commonest(self, limit: int) -> list[str]:
        return first_tokens((spelling for spelling, _ in self.entries()), limit)

    def read(self, wanted: set[str], common: int) -> tuple[list[str], list[str], np.ndarray]:
        norms: list[np.ndarray] = []
        commonest: dict[str, None] = {}
        best: dict[str, tuple[int, Any]] = {}
        for spelling, handle in self._measured_entries(norms):
            word = fold(spelling)
            if len(commonest) < common and is_token(word):
                commonest[word] = None
            if word in wanted or word in commonest:
                distance = _case_distance(spelling, word)
                if word not in best or distance < best[word][0]:
                    best[word] = distance, handle
        if not norms:
            raise UnusableVectors("it holds no vectors")
        words = [*commonest, *sorted(best.keys() - commonest.keys())]
        matrix = np.empty((len(words), self._dimension), np.float32)
        for start in range(0, len(words), _BLOCK):
            block = [(word, best.pop(word)[1]) for word in words[start : start + _BLOCK]]
            matrix[start : start + _BLOCK] = self._finite_vectors(block)
        sample = np.concatenate(norms)
        factor = scale_factor(sample)
        largest = max(sample.max(), matrix.max(initial=0), -matrix.min(initial=0))
        if largest > _OUTLIER * np.quantile(sample[sample > 0], 0.5, method="lower"):
            raise UnusableVectors(
                f"it is damaged: one vector reaches {largest:.0e}, far beyond the others"
            )
        matrix *= factor
        return list(commonest), words, matrix

    def _measured_entries(self, norms: list[np.ndarray]) -> Iterator[tuple[str, Any]]:
        """Yield all entries, and append the lengths of the first 50,000 vectors to `norms`."""
        entries = self.entries()
        sample = itertools.islice(entries, SCALE_SAMPLE)
        while block := list(itertools.islice(sample, _BLOCK)):
            vectors = self._finite_vectors(block)
            self._dimension = vectors.shape[1]
            norms.append(np.linalg.norm(vectors.astype(np.float64), axis=1))
            yield from block
        yield from entries

    def _finite_vectors(self, block: Sequence[tuple[str, Any]]) -> np.ndarray:
        vectors = self.decode([handle for _, handle in block])
        broken = np.flatnonzero(~np.isfinite(vectors).all(axis=1))
        if broken.size:
            word = block[broken[0]][0]
            raise UnusableVectors(f"the vector of {word[:40]!r} holds NaN or infinity")
        return vectors


def scale_factor(norms: np.ndarray) -> np.float32:
    """Return the factor that gives vectors of these lengths a mean length of `MEAN_NORM`."""
    if norms.mean() < 1e-30:
        raise UnusableVectors("its vectors are all zero")
    return np.float32(MEAN_NORM / norms.mean())


def fold(spelling: str) -> str:
    """Return a word in lower case and NFC, the form that the tokenizer gives it."""
    word = spelling.lower()
    return word if word.isascii() else unicodedata.normalize("NFC", word)


def is_token(word: str) -> bool:
    """Return whether the tokenizer would keep this word as one token, and it is not reserved."""
    plain = word.isascii() and word.isalnum()
    return (plain or tokenize(word) == [word]) and word not in RESERVED


def first_tokens(spellings: Iterable[str], limit: int) -> list[str]:
    """Return, in lower case, the first `limit` distinct words that tokenize as a single token."""
    tokens: dict[str, None] = {}
    for word in map(fold, spellings):
        if len(tokens) >= limit:
            break
        if is_token(word):
            tokens[word] = None
    return list(tokens)


def _case_distance(spelling: str, word: str) -> int:
    """Rank a spelling of `word`, lowest best: `paris`, then `Paris`, then `PARIS`, then others."""
    forms = (word, word.capitalize(), word.upper())
    return forms.index(spelling) if spelling in forms else len(forms)


def principal_axes(centred: np.ndarray, count: int) -> np.ndarray:
    """Return the first `count` PCA axes as columns, each with its largest entry positive."""
    axes = np.linalg.eigh((centred.T @ centred).astype(np.float64))[1][:, ::-1][:, :count]
    signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    return np.ascontiguousarray(axes * signs, np.float32)
