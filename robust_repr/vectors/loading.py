"""From the value of `--vectors` to the vectors of the words that are needed."""

import contextlib
import functools
import hashlib
import json
import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from robust_repr._core.downloads import DownloadError
from robust_repr.errors import InputError
from robust_repr.text.tokens import RESERVED
from robust_repr.vectors.downloads import gensim_file
from robust_repr.vectors.files import VectorFile
from robust_repr.vectors.sources import Source, UnusableVectors, WordTable

HUB_SOURCES = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
GENSIM_SOURCES = {"word2vec": "word2vec-google-news-300", "glove": "glove-wiki-gigaword-300"}


@dataclass(frozen=True, eq=False)
class Vectors:
    """Row i of `matrix` belongs to `words[i]`. `words` starts with `common`, commonest first."""

    source: str
    words: list[str] = field(repr=False)
    matrix: np.ndarray = field(repr=False)
    common: list[str] = field(default_factory=list, repr=False)

    @functools.cached_property
    def index(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    @functools.cached_property
    def fingerprint(self) -> str:
        """A hash of the words and their vectors, whatever the source is called."""
        digest = hashlib.sha256(json.dumps([self.words, len(self.common)]).encode())
        digest.update(np.ascontiguousarray(self.matrix).data)
        return digest.hexdigest()[:16]


def load_vectors(source: str | os.PathLike[str], words: Iterable[str], common: int = 0) -> Vectors:
    """The vectors of those `words` (tokens) that `source` knows, and of its `common` commonest.

    `source` is minilm, multilingual, word2vec, glove or a path. One factor scales the whole
    source, so that its first 50,000 vectors have a mean norm of 3.
    """
    name, wanted = os.fspath(source), set(words)
    with _reading(name):
        commonest, found, matrix = _open(name).read(wanted, common)
    return Vectors(name, found, matrix, commonest)


def word_list(source: str | os.PathLike[str], limit: int) -> list[str]:
    """The `limit` commonest tokens of a source, commonest first, without their vectors."""
    name = os.fspath(source)
    with _reading(name):
        return _open(name).commonest(limit)


@contextlib.contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (UnusableVectors, DownloadError, OSError, EOFError, ValueError, zlib.error) as error:
        reason = " ".join(str(error).split()).rstrip(".")
        if isinstance(error, EOFError | ValueError | zlib.error):
            reason = f"a file is cut short or damaged ({reason or type(error).__name__})"
        raise InputError(
            f"Cannot use the vectors '{name}': {reason}. "
            "Choose other --vectors, or train a classifier without any: --vectors=none."
        ) from error


def _open(name: str) -> Source:
    if name in HUB_SOURCES:
        from robust_repr.vectors.pieces import PieceTable

        return PieceTable(HUB_SOURCES[name], latin_only=name == "minilm")
    if name in GENSIM_SOURCES:
        return VectorFile(gensim_file(GENSIM_SOURCES[name]))
    path = Path(os.path.expanduser(name))
    if not name or not path.exists():
        names = ", ".join([*HUB_SOURCES, *GENSIM_SOURCES])
        raise UnusableVectors(f"there is no such file, and the names are {names}")
    if (path / "model.keras").is_file():
        path /= "model.keras"
    if path.is_dir():
        from robust_repr.vectors.spacy_folder import SpacyFolder

        return SpacyFolder(path)
    return _TrainedModel(path) if _is_model(path) else VectorFile(path)


def _is_model(path: Path) -> bool:
    with contextlib.suppress(zipfile.BadZipFile):
        if path.is_file():
            with zipfile.ZipFile(path) as archive:
                return "config.json" in archive.namelist()
    return False


class _TrainedModel(WordTable):
    """A saved classifier's vectors, as training left them."""

    def __init__(self, path: Path) -> None:
        from robust_repr.persistence.model_file import load_predictor

        predictor = load_predictor(path)
        self._matrix = predictor.word_vectors()
        self._words = predictor.encoder.words

    def entries(self) -> Iterator[tuple[str, Any]]:
        return ((word, row) for row, word in enumerate(self._words) if word not in RESERVED)

    def decode(self, handles: Sequence[Any]) -> np.ndarray:
        return self._matrix[list(handles)]
