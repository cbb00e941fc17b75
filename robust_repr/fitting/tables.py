"""The rows of tokeniser 2's table, and the vectors that they start from."""

import functools
import itertools
from collections import Counter

import numpy as np
import regex

from robust_repr.data.tokens import MASK_ID, RESERVED
from robust_repr.fitting.reading import Study
from robust_repr.settings import Settings
from robust_repr.text.letters import word_key
from robust_repr.text.mixing import MixingEncoder
from robust_repr.text.rows import INNER, Rows
from robust_repr.vectors import Vectors
from robust_repr.vectors.loading import HUB_SOURCES, piece_names, piece_vectors

MOST_ROWS = 50_000  # With pieces. Rarer training words are the mean of theirs.
MOST_PIECES = 30_000
_SPELT = 30_000  # So many of the commonest words choose the pieces of a multilingual table.
_NOT_LATIN = regex.compile(r"(?!\p{Latin})[\p{L}\p{M}]")


def encoder_and_table(
    found: Study, settings: Settings, vectors: Vectors | None
) -> tuple[MixingEncoder, np.ndarray]:
    """An encoder around a study's reader, and a float32 row for each of its `words`.

    A word that the vectors lack starts as the mean of its pieces, or else at random.
    """
    wanted = [word for word, _ in found.labelled.most_common()]
    wanted += [word for word, _ in found.unlabelled.most_common() if word not in found.labelled]
    names: list[str]
    if vectors is None:
        names, matrix, spare = [], np.zeros((0, settings.dimension), np.float32), []
    elif vectors.source in HUB_SOURCES:
        names, matrix = _pieces(vectors.source, wanted, found)
        own = set(names)
        whole = [word for word in wanted if word not in own][: MOST_ROWS - len(names)]
        own.update(whole)
        wanted, spare = [word for word in wanted if word in own], names
    else:
        names, matrix = vectors.words, vectors.matrix
        spare = list(map(word_key, vectors.common[: settings.extra_words]))

    words = list(dict.fromkeys([*RESERVED, *wanted, *spare]))
    trained = len(RESERVED) + sum(word in found.labelled for word in wanted)
    encoder = MixingEncoder(words, found.reader, trained=trained)
    # Vectors that were loaded for other texts, such as test texts, must not reach the table.
    kept = set(words)
    usable = [i for i, name in enumerate(names) if word_key(name) in kept]
    source = Rows([*RESERVED, *(names[i] for i in usable)])
    matrix_rows = np.array([0, 0, *usable])

    table = np.zeros((len(words), matrix.shape[1]), np.float32)
    own_rows = np.array([source.own.get(word, MASK_ID) for word in words])
    has_own = own_rows > MASK_ID
    table[has_own] = matrix[matrix_rows[own_rows[has_own]]]
    generator = np.random.default_rng(settings.seed)
    for row in np.flatnonzero(~has_own)[len(RESERVED) :].tolist():
        parts = source.of(words[row])
        if MASK_ID in parts:
            table[row] = generator.uniform(-0.25, 0.25, table.shape[1])
        else:
            table[row] = matrix[matrix_rows[parts]].mean(axis=0)
    return encoder, table


def _pieces(source: str, wanted: list[str], found: Study) -> tuple[list[str], np.ndarray]:
    """The pieces that are worth a row, and their vectors."""
    numbers = piece_names(source)
    if source == "minilm":  # Its pieces in other scripts mean nothing.
        names = [name for name in numbers if name.isascii() or not _NOT_LATIN.search(name)]
    else:
        common = itertools.islice(found.reader.speller.general.costs, _SPELT)
        names = _most_used(list(numbers), [*wanted, *common])
    return names, _cached_vectors(source, tuple(numbers[name] for name in names))


def _most_used(names: list[str], words: list[str]) -> list[str]:
    """The letters and symbols, and the pieces that spell the first of these words."""
    rows = Rows(names)
    alphabet = Counter("".join(words)).keys()
    single = [
        name
        for name in names
        if len(letter := name.removeprefix(INNER)) == 1
        if letter in alphabet or not (name.startswith(INNER) or letter.isalpha())
    ]
    if any("\u4e00" <= letter <= "\u9fff" for letter in alphabet):  # No list covers Chinese.
        single += [name for name in names if len(name) == 1 and "\u3040" <= name <= "\u9fff"][:6000]
    used = (names[row] for word in words for row in rows.pieces(word))
    return list(dict.fromkeys(itertools.chain(single, used)))[:MOST_PIECES]


@functools.lru_cache(1)
def _cached_vectors(source: str, numbers: tuple[int, ...]) -> np.ndarray:
    """Training again with the validation part usually needs the same pieces."""
    return piece_vectors(source, np.array(numbers))
