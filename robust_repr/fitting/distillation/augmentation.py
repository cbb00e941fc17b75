"""Makes new training texts from the user's own, by splicing, cropping and swapping words.

A text depends on its sources and on no seed, so folds, seeds and reruns mostly make the same ones
and find their vectors in the cache.
"""

import hashlib
import itertools
import random
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..vocabulary import Vocabulary

LONGEST = 14  # The most words in a new text. Longer ones cost more, and teach no better.
SPLICED, CROPPED = 0.5, 0.25  # Shares of the texts.
DROPPED, SWAPPED, BORROWED = 0.1, 0.2, 0.05  # Shares of the words.
SYNONYMS = 30
_MOST_SWAPPED = 20_000  # The most distinct words that get synonyms.

_NEGATORS = "don't ", "do not ", "won't ", "never ", "no longer "
_NEGATED = re.compile(
    r"\b(do(es)?( not| ?n['’]?t)|no longer|never|not|(?P<verb>\w+?) ?n['’]t) ", re.IGNORECASE
)
_FULL_VERBS = {"wo": "will", "ca": "can", "ai": "is"}
_AUXILIARY = re.compile(r"(\b(am|is|are|was|were|will|would|should|has|have)|['’][ms]) ", re.I)
_SUBJECT = re.compile(r"\b(i|we|you|they|please) ", re.IGNORECASE)


@dataclass(frozen=True)
class AugmentedTexts:
    """New texts, with the positions of the texts that each was made from."""

    texts: list[str]
    sources: np.ndarray  # For each text, the positions of the two texts that it came from.


def make_texts(
    sources: Sequence[str],
    count: int,
    synonyms: Mapping[str, Sequence[str]],
    keeps_order: bool = False,
) -> AugmentedTexts:
    """Return up to `count` distinct new texts, made from each source text in turn.

    Some join the start of a source to the end of another, and some are a part of one. Then words
    are dropped, swapped for one of their `synonyms`, or replaced by a word of another source. With
    `keeps_order`, no text is spliced or cropped.
    """
    words = [text.split() for text in sources]
    usable = [i for i, each in enumerate(words) if each]
    made: dict[str, tuple[int, int]] = {}
    for turn in range(2 * count // max(len(usable), 1) + 1):
        seeds = {i: _hash(f"{turn} {sources[i]}") for i in usable}
        order = sorted(usable, key=seeds.__getitem__)
        for own, other in itertools.pairwise([*order, *order[:1]]):
            if len(made) < count:
                chance = random.Random(seeds[own])
                made.setdefault(
                    _vary(words[own], words[other], synonyms, chance, keeps_order), (own, other)
                )
    return AugmentedTexts(list(made), np.array(list(made.values()), int).reshape(-1, 2))


def with_other_polarity(text: str) -> list[str]:
    """Return variants of an English text whose negation is removed, reworded or newly added."""
    text = " ".join(text.split()[:LONGEST])
    if found := _NEGATED.search(text):
        before, after = text[: found.start()], text[found.end() :]
        if verb := found["verb"]:
            verb = _FULL_VERBS.get(verb.lower(), verb)
            return [f"{before}{verb} {word}{after}" for word in ("", "not ", "never ")]
        return [f"{before}{word}{after}" for word in ("", *_NEGATORS)]
    if found := _AUXILIARY.search(text):
        return [f"{text[: found.end()]}{word}{text[found.end() :]}" for word in ("not ", "never ")]
    place = found.end() if (found := _SUBJECT.search(text)) else 0
    return [f"{text[:place]}{word}{text[place:]}" for word in _NEGATORS]


def synonyms_of(
    sources: list[str], candidates: list[str], vocabulary: Vocabulary
) -> dict[str, list[str]]:
    """Return, for each word of the `sources`, the `candidates` with the nearest embeddings."""
    row = {word: i for i, word in enumerate(vocabulary.tokenizer.words)}
    counts = Counter(bare(word) for text in sources for word in text.split())
    words = [
        word for word, _ in counts.most_common(_MOST_SWAPPED) if word in row and word.isalpha()
    ]
    vectors, theirs = (vocabulary.table[[row[w] for w in each]] for each in (words, candidates))
    return nearest_words(words, vectors, candidates, theirs)


def nearest_words(
    words: Sequence[str], vectors: np.ndarray, candidates: Sequence[str], their_vectors: np.ndarray
) -> dict[str, list[str]]:
    """Return, for each word, the candidates whose vectors have the greatest cosine with its own."""
    count = min(SYNONYMS + 1, len(candidates))
    directions = their_vectors / (np.linalg.norm(their_vectors, axis=1, keepdims=True) + 1e-9)
    found = {}
    for start in range(0, len(words) if count > 1 else 0, 1000):
        closeness = vectors[start : start + 1000] @ directions.T
        nearest = np.argpartition(-closeness, count - 1, axis=1)[:, :count]
        for word, near, row in zip(words[start : start + 1000], nearest, closeness, strict=True):
            ranked = near[np.lexsort((near, -row[near]))]
            found[word] = [candidates[i] for i in ranked if candidates[i] != word][: count - 1]
    return found


def bare(word: str) -> str:
    """Return a word in lower case, without the punctuation around it."""
    return word.lower().strip(".,;:!?\"'()")


def _vary(
    own: list[str],
    other: list[str],
    synonyms: Mapping[str, Sequence[str]],
    chance: random.Random,
    keeps_order: bool,
) -> str:
    kind = SPLICED if keeps_order else chance.random()
    if kind < SPLICED:
        own = own[: chance.randint(1, len(own))] + other[chance.randrange(len(other)) :]
    size = chance.randint(min(2, len(own)), len(own)) if kind > 1 - CROPPED else len(own)
    size = min(size, LONGEST)
    start = chance.randint(0, len(own) - size)
    varied = []
    for word in own[start : start + size]:
        fate, pick = chance.random(), chance.random()
        if fate < SWAPPED and (near := synonyms.get(bare(word))):
            varied.append(near[int(pick * len(near))])
        elif SWAPPED <= fate < SWAPPED + BORROWED:
            varied.append(other[int(pick * len(other))])
        elif fate < 1 - DROPPED:
            varied.append(word)
    return " ".join(varied or own[:1])


def _hash(text: str) -> int:
    digest = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest)
