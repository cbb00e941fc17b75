"""Makes word vectors from a transformer's embedding table, as the mean of a word's pieces."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import regex
from safetensors import SafetensorError, safe_open
from threadpoolctl import threadpool_limits
from tokenizers import Tokenizer

from .._core.downloads import hub_file
from ..data.tokens import UNSPACED
from ..text.spelling.characters import word_key
from ..text.spelling.rows import INNER
from .sources import (
    SCALE_SAMPLE,
    UnusableVectors,
    first_tokens,
    principal_axes,
    scale_factor,
)

DIMENSION = 300
_TENSOR = "embeddings.word_embeddings.weight"
_WORD_START = "▁"
_UNSPACED_CHARACTER = regex.compile(rf"[{UNSPACED}]\p{{M}}*")
_OTHER_SCRIPT = regex.compile(r"(?!\p{Latin})\p{L}")
_SYMBOL = regex.compile(r"[\p{P}\p{S}]")
_SPECIAL = regex.compile(r"\[\w+\]|</?\w+>")
_BLOCK = 2000


class PieceTable:
    """A Hugging Face model's embedding table, as a source of word vectors.

    With `latin_only`, words in other scripts count as not found. An English table can spell them,
    but its pieces then carry no meaning, and the user should be warned of low coverage.
    """

    def __init__(self, repository: str, latin_only: bool) -> None:
        self._latin_only = latin_only
        self._repository = repository
        self._definition = hub_file(repository, "tokenizer.json").read_text(encoding="utf-8")

    def commonest(self, limit: int) -> list[str]:
        return first_tokens(filter(self._is_in_script, self._whole_words()), limit) if limit else []

    def read(self, wanted: set[str], common: int) -> tuple[list[str], list[str], np.ndarray]:
        commonest = self.commonest(common)
        pieces = self._pieces(
            [*commonest, *filter(self._is_in_script, sorted(wanted - set(commonest)))]
        )
        counts = np.array([len(ids) for ids in pieces.values()], np.int64)
        flat = np.array([i for ids in pieces.values() for i in ids], np.int64)
        needed, positions = np.unique(flat, return_inverse=True)
        table = self.vectors(needed)
        starts = np.cumsum(counts) - counts
        matrix = table[positions[starts]]
        for place in range(1, counts.max(initial=0)):
            longer = np.flatnonzero(counts > place)
            matrix[longer] += table[positions[starts[longer] + place]]
        matrix /= counts[:, None].astype(np.float32)
        return [word for word in commonest if word in pieces], list(pieces), matrix

    def names(self) -> dict[str, int]:
        """Return each word piece's id by its lower-case form. `##` marks a piece inside a word."""
        vocabulary = json.loads(self._definition)["model"]["vocab"]
        if isinstance(vocabulary, dict):
            named = [(p, n) for p, n in vocabulary.items() if not _SPECIAL.fullmatch(p)]
        else:
            named = []
            for number, (piece, _) in enumerate(vocabulary):
                if piece.startswith(_WORD_START):
                    named.append((piece[1:], number))
                elif _UNSPACED_CHARACTER.fullmatch(piece) or _SYMBOL.fullmatch(piece):
                    named.append((piece, number))
                elif not _SPECIAL.fullmatch(piece):
                    named.append((INNER + piece, number))
        numbers: dict[str, int] = {}
        for name, number in named:  # Of `Haus` and `haus`, the commoner comes first.
            if name:
                numbers.setdefault(word_key(name), number)
        return numbers

    def vectors(self, numbers: np.ndarray) -> np.ndarray:
        """Return the vectors of the pieces with these ids, which must be in ascending order."""
        weights = hub_file(self._repository, "model.safetensors")
        try:
            return _reduced_rows(weights, numbers)
        except SafetensorError as error:
            raise UnusableVectors(f"{weights} is damaged ({error}); delete it") from error

    def _is_in_script(self, word: str) -> bool:
        return not self._latin_only or word.isascii() or not _OTHER_SCRIPT.search(word)

    def _whole_words(self) -> Iterator[str]:
        """Yield the pieces that are words by themselves, roughly commonest first."""
        vocabulary = json.loads(self._definition)["model"]["vocab"]
        if isinstance(vocabulary, dict):
            # WordPiece lists its alphabet apart, by code point: all but the commonest go last.
            pieces = sorted(vocabulary, key=vocabulary.__getitem__)
            yield from (piece for piece in ".,ai" if piece in vocabulary)
            yield from (p for p in pieces if len(p) > 1 and not p.startswith(("##", "[")))
            yield from (piece for piece in pieces if len(piece) == 1)
            return
        for piece, _ in vocabulary:
            if piece.startswith(_WORD_START):
                yield piece[1:]
            elif _UNSPACED_CHARACTER.fullmatch(piece) or (len(piece) == 1 and not piece.isalpha()):
                yield piece

    def _pieces(self, words: list[str]) -> dict[str, list[int]]:
        """Return the piece ids of each word, leaving out words that have no known piece."""
        tokenizer = Tokenizer.from_str(self._definition)
        tokenizer.no_padding()
        # A bare word-start mark precedes most Chinese characters, and would make them all alike.
        empty = {*tokenizer.get_added_tokens_decoder(), tokenizer.token_to_id(_WORD_START)}
        pieces = {}
        for word in words:  # Not encode_batch, whose threads make a later fork unsafe.
            text = word.encode(errors="ignore").decode()
            ids = tokenizer.encode(text, add_special_tokens=False).ids
            if known := [i for i in ids if i not in empty]:
                pieces[word] = known
        return pieces


def _reduced_rows(weights: Path, rows: np.ndarray) -> np.ndarray:
    """Return these rows (ascending) of the embedding table after centring, PCA and scaling.

    One thread and fixed blocks make the result identical whatever the machine's cores and the other
    rows asked for.
    """
    with safe_open(weights, "np") as file, threadpool_limits(1, "blas"):
        table = file.get_slice(_TENSOR)
        size = table.get_shape()[0]
        sample = table[: min(size, SCALE_SAMPLE)].astype(np.float32, copy=False)
        if not np.isfinite(sample).all():
            raise UnusableVectors(f"{weights} holds NaN or infinity; delete it")
        mean = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
        sample -= mean
        axes = principal_axes(sample, DIMENSION)
        axes *= scale_factor(np.linalg.norm(sample @ axes, axis=1))
        reduced = np.empty((len(rows), axes.shape[1]), np.float32)
        for start in np.unique(rows // _BLOCK * _BLOCK).tolist():
            low, high = np.searchsorted(rows, [start, start + _BLOCK])
            block = (table[start : min(start + _BLOCK, size)] - mean) @ axes
            reduced[low:high] = block[rows[low:high] - start]
    return reduced
