"""What every source of vectors offers, and how our tokens are matched to a source's keys."""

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
_OUTLIER = 1e5  # So many times the usual length is damage, and would scale the others to nothing.


class UnusableVectors(Exception):
    """Why a source cannot be used. The caller adds its name and the way out."""


class Source(Protocol):
    def commonest(self, limit: int) -> list[str]:
        """Up to `limit` tokens, commonest first."""

    def read(self, wanted: set[str], common: int) -> tuple[list[str], list[str], np.ndarray]:
        """The commonest tokens; those and then the other wanted ones found; their vectors."""


class WordTable(ABC):
    """A source that lists whole words, commonest first. One pass keeps what is needed."""

    @abstractmethod
    def entries(self) -> Iterator[tuple[str, Any]]:
        """Each word as the source spells it, with a handle that `decode` turns into a vector."""

    @abstractmethod
    def decode(self, handles: Sequence[Any]) -> np.ndarray:
        """A row for each handle."""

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
        """All entries. The lengths of the first vectors are added to `norms` on the way."""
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
    """What gives vectors of these lengths a mean length of `MEAN_NORM`."""
    if norms.mean() < 1e-30:
        raise UnusableVectors("its vectors are all zero")
    return np.float32(MEAN_NORM / norms.mean())


def fold(spelling: str) -> str:
    """A word in the case and Unicode form that the tokeniser gives it."""
    word = spelling.lower()
    return word if word.isascii() else unicodedata.normalize("NFC", word)


def is_token(word: str) -> bool:
    plain = word.isascii() and word.isalnum()
    return (plain or tokenize(word) == [word]) and word not in RESERVED


def first_tokens(spellings: Iterable[str], limit: int) -> list[str]:
    """The first `limit` distinct words that are single tokens once folded."""
    tokens: dict[str, None] = {}
    for word in map(fold, spellings):
        if len(tokens) >= limit:
            break
        if is_token(word):
            tokens[word] = None
    return list(tokens)


def _case_distance(spelling: str, word: str) -> int:
    """`paris` is preferred to `Paris`, that to `PARIS`, and that to any other spelling."""
    forms = (word, word.capitalize(), word.upper())
    return forms.index(spelling) if spelling in forms else len(forms)


def principal_axes(centred: np.ndarray, count: int) -> np.ndarray:
    """The leading axes as columns, each signed so that its largest entry is positive."""
    axes = np.linalg.eigh((centred.T @ centred).astype(np.float64))[1][:, ::-1][:, :count]
    signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    return np.ascontiguousarray(axes * signs, np.float32)
