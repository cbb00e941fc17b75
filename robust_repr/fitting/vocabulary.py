"""Builds a classifier's tokenizer, and the word vectors that its training starts from."""

import dataclasses
import functools
import itertools
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import regex

from .._core import messages
from .._core.downloads import DownloadError
from ..data.duplicates import duplicate_groups
from ..data.examples import Examples
from ..data.tokens import MASK, MASK_ID, RESERVED, BaseTokenizer, Encoder, tokenize
from ..inference import architectures
from ..sentence.checkpoint import checkpoint_files
from ..settings import Settings
from ..text.lexicon import Lexicon, ungrouped
from ..text.mixing import MixingTokenizer
from ..text.normalise import EMOTICONS
from ..text.reader import Reader
from ..text.spelling.characters import word_key
from ..text.spelling.rows import INNER
from ..vectors import Vectors, load_vectors
from ..vectors.loading import GENSIM_SOURCES, HUB_SOURCES, piece_names, piece_vectors
from .job import Job
from .languages import count_keys, detect_languages, is_english, word_list
from .lexicon import FittedLexicon, error_model, fit_lexicon
from .neighbours import neighbours_under
from .privacy import shared, without_secrets

PUBLISHED_SOURCES = (
    *HUB_SOURCES,
    *GENSIM_SOURCES,
)  # Their words reveal nothing of the user's text.
LOW_COVERAGE = 0.7
RAREST = 17.0  # A string that costs more than this, in nats, is hardly a word.

_EMOJI_BLOCKS = (0x1F600, 0x1F650), (0x1F910, 0x1F930), (0x1F970, 0x1F97B), (0x1F44A, 0x1F451)
EMOJI = list(
    dict.fromkeys(
        [chr(code) for block in _EMOJI_BLOCKS for code in range(*block)]
        + [*EMOTICONS.values(), *"💕💖💗💙💚💛💜💯💩💀💪🔥🎉🖕✅❌⭐✨☺☹♥"]
    )
)
MOST_ROWS = 50_000  # Training words past this many rows are read as the mean of their pieces.
MOST_PIECES = 30_000
_SPELT = 30_000  # So many of the commonest words choose the pieces of a multilingual table.
_NOT_LATIN = regex.compile(r"(?!\p{Latin})[\p{L}\p{M}]")


@dataclass(frozen=True)
class Vocabulary:
    """A tokenizer, and the initial embedding of each of its words."""

    tokenizer: BaseTokenizer
    table: np.ndarray
    _neighbours: dict[str, Any] = dataclasses.field(default_factory=dict)

    @classmethod
    def of(cls, job: Job, examples: Examples, unlabelled: Sequence[str] = ()) -> "Vocabulary":
        """Build the vocabulary of these texts, with the user's spelling rules from `job`."""
        built = build_vocabulary(examples, job.settings, job.vectors, unlabelled)
        return cls(job.rules.applied_to(built.tokenizer), built.table) if job.rules else built

    def neighbours(self, noise: str, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the embeddings that a noise can turn each word into, cached across fold models."""
        if noise not in self._neighbours:
            self._neighbours[noise] = neighbours_under(noise, self.tokenizer, ids)
        return self._neighbours[noise]


def count_words(texts: Iterable[str]) -> Counter[str]:
    """Return how often each token occurs in the texts."""
    counts = Counter(token for text in texts for token in tokenize(text))
    del counts[MASK]
    return counts


def for_language(
    settings: Settings, texts: Sequence[str], loaded: Vectors | None = None
) -> Settings:
    """Return the settings with `vectors="auto"` replaced by vectors for the texts' language."""
    if settings.vectors != "auto":
        return settings
    name = "minilm" if loaded is None else loaded.source
    if loaded is None and not is_english(texts):
        messages.note(
            "The text is not English, so the vectors and encoders are multilingual. The first use "
            "downloads 470 MB; --vectors=minilm goes without."
        )
        try:
            checkpoint_files(HUB_SOURCES["multilingual"])
            name = "multilingual"
        except DownloadError as error:
            messages.warn(f"Going on with English vectors, which will cost accuracy: {error}.")
    return dataclasses.replace(settings, vectors=name)


def vectors_for_texts(texts: Sequence[str], settings: Settings) -> Vectors | None:
    """Load the word vectors that training on `texts` can need. Return None if it needs none."""
    if settings.vectors == "none" or not architectures.find(settings.model).uses_word_vectors:
        return None
    settings = for_language(settings, texts)
    by_pieces = settings.readings and settings.vectors in HUB_SOURCES  # They spell any other word.
    common = 0 if by_pieces else settings.extra_words
    return load_vectors(settings.vectors, count_words(texts), common)


def coverage(counts: Counter[str], vectors: Vectors) -> tuple[float, float]:
    """Return the shares of distinct words and of running words that have a vector."""
    words = {word: count for word, count in counts.items() if any(map(str.isalpha, word))}
    found = [count for word, count in words.items() if word in vectors.index]
    return (len(found) / len(words), sum(found) / sum(words.values())) if words else (1.0, 1.0)


def common_words(tokenizer: BaseTokenizer, limit: int) -> list[str]:
    """Return up to `limit` real words that have an embedding of their own, commonest first."""
    words = [word for word in tokenizer.words[len(RESERVED) :] if word[0].isalpha()]
    if isinstance(tokenizer, MixingTokenizer):
        costs = tokenizer.reader.costs(words)
        words = [words[i] for i in np.argsort(costs, kind="stable") if costs[i] < RAREST]
    return words[:limit]


def build_vocabulary(
    examples: Examples, settings: Settings, vectors: Vectors | None, unlabelled: Sequence[str] = ()
) -> Vocabulary:
    """Return a vocabulary of the training words, and then the vectors' commonest other words.

    With `settings.readings`, the frequent words of the `unlabelled` texts get rows too.
    """
    architecture = architectures.find_trainable(settings.model)
    if not architecture.uses_word_vectors:
        return Vocabulary(*architecture.vocabulary(settings))
    listed, common = {}, []
    if vectors is not None:
        _warn_of_poor_fit(count_words(examples.texts), vectors)
        common = vectors.common[: settings.extra_words]
        # Pieces spell any string, so that a word has their vectors does not make it public.
        listed = dict.fromkeys(vectors.common if vectors.source in HUB_SOURCES else vectors.words)
    is_public = examples.is_public and not unlabelled
    if not is_public and vectors is not None and vectors.source not in PUBLISHED_SOURCES:
        common = [word for word in common if without_secrets(word) == word]
    if settings.readings:
        found = fit_lexicon(examples.texts, settings, unlabelled, is_public, listed)
        return _mixing_vocabulary(found, settings, vectors, common)
    counts = count_words(examples.texts) if is_public else _storable_words(examples.texts, listed)
    return _plain_vocabulary(counts, settings, vectors, common)


def _storable_words(texts: Sequence[str], listed_elsewhere: Container[str]) -> Counter[str]:
    """Count only the words that a model file may store without revealing private text."""
    safe = list(map(without_secrets, texts))
    counts, common = count_words(safe), shared(map(tokenize, safe), duplicate_groups(texts))
    if rare := {word for word in counts if word not in common and word not in listed_elsewhere}:
        listed = word_list(tuple(detect_languages(count_keys(safe)[0])))
        for word in rare:
            if word_key(word) not in listed:
                del counts[word]
    return counts


def _plain_vocabulary(
    counts: Counter[str], settings: Settings, vectors: Vectors | None, common: list[str]
) -> Vocabulary:
    """Return the paper's whole-word vocabulary. A word with no vector gets a random embedding."""
    words = [*RESERVED, *(word for word, _ in counts.most_common())]
    trained = len(words)
    words += [word for word in common if word not in counts and word != MASK]
    dimension = settings.dimension if vectors is None else vectors.matrix.shape[1]
    table = np.empty((len(words), dimension), np.float32)
    generator = np.random.default_rng(settings.seed)
    table[:trained] = generator.uniform(-0.25, 0.25, (trained, dimension))
    if vectors is not None:
        rows = np.array([vectors.index.get(word, -1) for word in words])
        table[rows >= 0] = vectors.matrix[rows[rows >= 0]]
    table[: len(RESERVED)] = 0
    return Vocabulary(Encoder(words, fold_unicode=settings.fold_unicode, trained=trained), table)


def _warn_of_poor_fit(counts: Counter[str], vectors: Vectors) -> None:
    share = coverage(counts, vectors)[1]
    if share < LOW_COVERAGE:
        advice = "" if vectors.source == "multilingual" else "--vectors=multilingual, or "
        messages.warn(
            f"The vectors know only {share:.0%} of the words in the training text. "
            f"Try {advice}vectors from `robust-repr vectors train`."
        )


def _mixing_vocabulary(
    found: FittedLexicon, settings: Settings, vectors: Vectors | None, common: list[str]
) -> Vocabulary:
    """Return a vocabulary in which a word with no vector gets the mean of its word pieces."""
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
        spare = list(map(word_key, common))

    emoji = [] if vectors is None else EMOJI  # Each starts as its name, and a teacher may label it.
    words = list(dict.fromkeys([*RESERVED, *wanted, *spare, *emoji]))
    trained = len(RESERVED) + sum(word in found.labelled for word in wanted)
    tokenizer = MixingTokenizer(words, found.lexicon, trained=trained)
    # Vectors that were loaded for other texts, such as test texts, must not reach the table.
    kept = set(words)
    usable = [i for i, name in enumerate(names) if word_key(name) in kept]
    matrix_rows = np.array([0, 0, *usable])
    table = np.zeros((len(words), matrix.shape[1]), np.float32)
    generator = np.random.default_rng(settings.seed)
    for row, parts in enumerate(_rows_in([names[i] for i in usable], words[2:]), len(RESERVED)):
        if parts == [MASK_ID]:
            table[row] = generator.uniform(-0.25, 0.25, table.shape[1])
        elif len(parts) == 1:
            table[row] = matrix[matrix_rows[parts[0]]]
        else:
            table[row] = matrix[matrix_rows[parts]].mean(axis=0)
    return Vocabulary(tokenizer, table)


def _rows_in(names: list[str], words: list[str]) -> list[list[int]]:
    """Return the ids of each word's pieces, in a vocabulary of `RESERVED` followed by `names`."""
    return Reader(Lexicon(error_model(), recover_words=False), [*RESERVED, *names]).rows(words)


def _pieces(source: str, wanted: list[str], found: FittedLexicon) -> tuple[list[str], np.ndarray]:
    """Return the word pieces of the model `source` that get an embedding, and their vectors."""
    numbers = piece_names(source)
    if source == "minilm":  # Its pieces in other scripts mean nothing.
        names = [name for name in numbers if name.isascii() or not _NOT_LATIN.search(name)]
    else:
        common = itertools.islice(ungrouped(found.lexicon.general), _SPELT)
        names = _most_used(list(numbers), [*wanted, *common])
        if not found.lexicon.languages:  # With no word list, take the script's commonest pieces.
            usable = (name for name in numbers if found.letters >= set(name.removeprefix(INNER)))
            names = list(dict.fromkeys([*names, *usable]))[:MOST_PIECES]
    return names, _cached_vectors(source, tuple(numbers[name] for name in names))


def _most_used(names: list[str], words: list[str]) -> list[str]:
    """Return the word pieces to keep of `names`: single characters, and those used in `words`."""
    alphabet = Counter("".join(words)).keys()
    single = [
        name
        for name in names
        if len(letter := name.removeprefix(INNER)) == 1
        if letter in alphabet or not (name.startswith(INNER) or letter.isalpha())
    ]
    if any("\u4e00" <= letter <= "\u9fff" for letter in alphabet):  # No list covers Chinese.
        single += [name for name in names if len(name) == 1 and "\u3040" <= name <= "\u9fff"][:6000]
    used = (names[row - 2] for rows in _rows_in(names, words) for row in rows if row != MASK_ID)
    return list(dict.fromkeys(itertools.chain(single, used)))[:MOST_PIECES]


@functools.lru_cache(1)
def _cached_vectors(source: str, numbers: tuple[int, ...]) -> np.ndarray:
    """Return the vectors of the word pieces with these ids in the model `source`, with caching."""
    return piece_vectors(source, np.array(numbers))
