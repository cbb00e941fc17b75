"""Loads the vectors of chosen words from any source that `--vectors` can name."""

import contextlib
import functools
import hashlib
import json
import os
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.downloads import DownloadError, download
from .._core.output import terminal_safe
from ..data.tables.formats import DAMAGE
from ..data.tokens import RESERVED
from ..errors import InputError
from .files import VectorFile
from .sources import Source, UnusableVectors, WordTable

if TYPE_CHECKING:
    from .pieces import PieceTable

HUB_SOURCES = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}
GENSIM_SOURCES = {"word2vec": "word2vec-google-news-300", "glove": "glove-wiki-gigaword-300"}

BASE_URL = "https://github.com/RaRe-Technologies/gensim-data/releases/download"
MD5 = {  # From the collection's own list.
    "word2vec-google-news-300": "a5e5354d40acb95f9ec66d5977d140ef",
    "glove-wiki-gigaword-300": "29e9329ac2241937d55b852e8284e89b",
}


@dataclass(frozen=True, eq=False)
class Vectors:
    """Words and their vectors: row i of `matrix` belongs to `words[i]`.

    `words` starts with the source's commonest words, which `common` also lists. `index` maps each
    word to its row.
    """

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
    """Load the vectors of `words`, and of the source's `common` commonest words.

    One factor scales the whole source, so that its first 50,000 vectors have a mean norm of 3.

    Args:
        source: A published source's name, a vector file, a spaCy folder or a saved model.
        words: Lower-case tokens. Those that the source lacks are left out of the result.
        common: How many of the source's commonest words to add.

    Returns:
        The commonest words, then the other words found in sorted order, with their vectors.
    """
    name, wanted = os.fspath(source), set(words)
    with _reading(name):
        commonest, found, matrix = _open(name).read(wanted, common)
    return Vectors(name, found, matrix, commonest)


def word_list(source: str | os.PathLike[str], limit: int) -> list[str]:
    """Return the `limit` commonest tokens of a source, without their vectors.

    Args:
        source: As in `load_vectors`.
        limit: The most tokens to return.

    Returns:
        The tokens, commonest first.
    """
    name = os.fspath(source)
    with _reading(name):
        return _open(name).commonest(limit)


def piece_names(source: str) -> dict[str, int]:
    """Return the id of each word piece of a built-in Hugging Face source, such as `minilm`.

    A piece that continues a word starts with `##`.
    """
    with _reading(source):
        return _piece_table(source).names()


def piece_vectors(source: str, numbers: np.ndarray) -> np.ndarray:
    """Return the scaled vectors of the word pieces with the ids `numbers` in a built-in source."""
    ascending, positions = np.unique(numbers, return_inverse=True)
    with _reading(source):
        return _piece_table(source).vectors(ascending)[positions]


@contextlib.contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (UnusableVectors, DownloadError, OSError) as error:
        raise _refusal(name, str(error)) from error
    except (*DAMAGE, ValueError, RecursionError) as error:
        detail = str(error)[:200].rstrip(".") or type(error).__name__
        raise _refusal(name, f"a file is cut short or damaged ({detail})") from error
    except MemoryError as error:
        raise _refusal(name, "there is not enough memory for them") from error


def _refusal(name: str, reason: str) -> InputError:
    reason = terminal_safe(" ".join(reason.split()).rstrip("."))
    return InputError(
        f"Cannot use the vectors '{name}': {reason}. "
        "Choose other --vectors, or train a classifier without any: --vectors=none."
    )


def _piece_table(name: str) -> "PieceTable":
    from .pieces import PieceTable

    return PieceTable(HUB_SOURCES[name], latin_only=name == "minilm")


def _open(name: str) -> Source:
    if name in HUB_SOURCES:
        return _piece_table(name)
    if name in GENSIM_SOURCES:
        return VectorFile(gensim_file(GENSIM_SOURCES[name]))
    path = Path(os.path.expanduser(name))
    if not name or not path.exists():
        names = ", ".join([*HUB_SOURCES, *GENSIM_SOURCES])
        raise UnusableVectors(f"there is no such file, and the built-in names are {names}")
    if (path / "model.keras").is_file():
        path /= "model.keras"
    if path.is_dir():
        from .spacy_folder import SpacyFolder

        return SpacyFolder(path)
    return _TrainedModel(path) if _is_model(path) else VectorFile(path)


def _is_model(path: Path) -> bool:
    with contextlib.suppress(zipfile.BadZipFile):
        if path.is_file():
            with zipfile.ZipFile(path) as archive:
                return "config.json" in archive.namelist()
    return False


class _TrainedModel(WordTable):
    """The fine-tuned word vectors of a saved classifier, as a source of vectors."""

    def __init__(self, path: Path) -> None:
        from ..inference.model_file import load_predictor

        predictor = load_predictor(path)
        self._matrix = predictor.network.word_vectors()
        self._words = predictor.tokenizer.words

    def entries(self) -> Iterator[tuple[str, Any]]:
        return ((word, row) for row, word in enumerate(self._words) if word not in RESERVED)

    def decode(self, handles: Sequence[Any]) -> np.ndarray:
        return self._matrix[list(handles)]


def gensim_file(name: str) -> Path:
    """Return the path of a gensim-data file: gensim's cached copy, or else one that we download.

    gensim's downloader leaves its partial file behind when it is interrupted.
    """
    cache = Path(os.environ.get("GENSIM_DATA_DIR", "~/gensim-data")).expanduser()
    theirs = cache / name / f"{name}.gz"
    if theirs.is_file():
        return theirs
    # Not in gensim's folder for it, which gensim would then expect to hold its loading script.
    ours = cache / "robust_repr" / f"{name}.gz"
    if not ours.is_file():
        download(f"{BASE_URL}/{name}/{name}.gz", f"md5:{MD5[name]}", ours)
    return ours
