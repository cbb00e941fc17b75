"""Which words a classifier knows, and the vectors that they start from."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from robust_repr._core import messages
from robust_repr.data.tokens import MASK, RESERVED, BaseEncoder, Encoder, tokenize
from robust_repr.fitting.reading import study
from robust_repr.fitting.tables import encoder_and_table
from robust_repr.inference import architectures
from robust_repr.settings import Settings
from robust_repr.text.mixing import MixingEncoder
from robust_repr.text.reader import Reader
from robust_repr.vectors import Vectors, load_vectors
from robust_repr.vectors.loading import HUB_SOURCES

LOW_COVERAGE = 0.7
RAREST = 17.0  # A string that costs more than this, in nats, is hardly a word.


@dataclass(frozen=True)
class Vocabulary:
    encoder: BaseEncoder
    table: np.ndarray


def count_words(texts: Iterable[str]) -> Counter[str]:
    counts = Counter(token for text in texts for token in tokenize(text))
    del counts[MASK]
    return counts


def vectors_for_texts(texts: Iterable[str], settings: Settings) -> Vectors | None:
    """The vectors that training on `texts`, or on any part of them, can need."""
    if settings.vectors == "none" or architectures.find(settings.model).has_own_vocabulary:
        return None
    by_pieces = settings.readings and settings.vectors in HUB_SOURCES  # They spell any other word.
    common = 0 if by_pieces else settings.extra_words
    return load_vectors(settings.vectors, count_words(texts), common)


def coverage(counts: Counter[str], vectors: Vectors) -> tuple[float, float]:
    """The shares of distinct words and of running words that have a vector, punctuation aside."""
    words = {word: count for word, count in counts.items() if any(map(str.isalpha, word))}
    found = [count for word, count in words.items() if word in vectors.index]
    return (len(found) / len(words), sum(found) / sum(words.values())) if words else (1.0, 1.0)


def build_reader(texts: Sequence[str], settings: Settings, also: Sequence[str] = ()) -> Reader:
    """A reader of text like `texts` and `also`, which mends words and needs no vectors."""
    return study(texts, settings, also).reader


def common_words(encoder: BaseEncoder, limit: int) -> list[str]:
    """Up to `limit` real words that have a row of their own, commonest first."""
    words = [word for word in encoder.words[len(RESERVED) :] if word[0].isalpha()]
    if isinstance(encoder, MixingEncoder):
        speller = encoder.reader.speller
        words = sorted((word for word in words if speller.cost(word) < RAREST), key=speller.cost)
    return words[:limit]


def build_vocabulary(
    texts: list[str], settings: Settings, vectors: Vectors | None, also: Sequence[str] = ()
) -> Vocabulary:
    """The training words, commonest first, then the vectors' commonest other words or pieces.

    With `settings.readings`, the frequent words of the unlabelled texts `also` get rows too.
    """
    architecture = architectures.find(settings.model)
    if architecture.has_own_vocabulary:
        return Vocabulary(*architecture.vocabulary(settings))
    if settings.readings:
        if vectors is not None:
            _warn_of_poor_fit(count_words(texts), vectors)
        return Vocabulary(*encoder_and_table(study(texts, settings, also), settings, vectors))
    counts = count_words(texts)
    words = [*RESERVED, *(word for word, _ in counts.most_common())]
    trained = len(words)
    if vectors is not None:
        _warn_of_poor_fit(counts, vectors)
        common = vectors.common[: settings.extra_words]
        words += [word for word in common if word not in counts and word != MASK]

    dimension = settings.dimension if vectors is None else vectors.matrix.shape[1]
    table = np.empty((len(words), dimension), np.float32)
    table[:trained] = np.random.default_rng(settings.seed).uniform(
        -0.25, 0.25, (trained, dimension)
    )
    if vectors is not None:
        rows = np.array([vectors.index.get(word, -1) for word in words])
        table[rows >= 0] = vectors.matrix[rows[rows >= 0]]
    table[: len(RESERVED)] = 0
    spelling = settings.recover_words or settings.blend_typos
    encoder = Encoder(
        words,
        fold_unicode=settings.fold_unicode,
        recover_words=settings.recover_words,
        rarity=_rarity(words, counts, vectors) if spelling else [],
        trained=trained,
    )
    return Vocabulary(encoder, table)


def _rarity(words: list[str], counts: Counter[str], vectors: Vectors | None) -> list[int]:
    """−10 ln of each word's frequency: mostly in the training text, partly by Zipf's law."""
    ranks = {word: rank for rank, word in enumerate(vectors.common if vectors else ())}
    here = np.array([counts[word] for word in words]) / max(counts.total(), 1)
    general = 0.1 / (10 + np.array([ranks.get(word, 1e6) for word in words]))
    return np.rint(-10 * np.log(0.8 * here + 0.2 * general)).astype(int).tolist()


def _warn_of_poor_fit(counts: Counter[str], vectors: Vectors) -> None:
    share = coverage(counts, vectors)[1]
    if share < LOW_COVERAGE:
        advice = "" if vectors.source == "multilingual" else "--vectors=multilingual, or "
        messages.warn(
            f"The vectors know only {share:.0%} of the words in the training text. "
            f"Try {advice}vectors from `robust-repr vectors train`."
        )
