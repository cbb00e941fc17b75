"""What a student learns from: the labelled rows, and many more texts that its teacher labels.

An augmented text depends on its sources and on no seed, so folds, seeds and reruns mostly make the
same ones and find their vectors in the cache.
"""

import dataclasses
import hashlib
import itertools
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from robust_repr._core import messages
from robust_repr.data.tokens import tokenize
from robust_repr.fitting.batches import Encoded
from robust_repr.fitting.distillation.teacher import Teacher
from robust_repr.fitting.job import NEVER, LabelledRows
from robust_repr.fitting.vocabulary import EMOJI, Vocabulary, common_words
from robust_repr.noise import apply_noise
from robust_repr.settings import Settings
from robust_repr.text.normalise import with_emoji_named

TEXTS_PER_ROW = 120  # With very few rows, more texts than this only repeat one another.
UNLABELLED_SHARE = 0.8  # Of `teacher_texts`, at most.
COMMON_WORDS = 20_000
EMOJI_REPEATS = 8  # An emoji is in no augmented text, so it is shown alone so many times.
MISSPELT_TEXTS, MISSPELT_WORDS = 0.1, 0.3  # Shares of the augmented texts, and of their words.
TRUE_LABEL = 0.5  # The true label's share in a labelled row's target.
SOFTENING = 2.0  # Divides the teacher's logits, so that the less likely labels count too.

LONGEST = 14  # Words. Longer texts cost the teacher more, and teach no better.
SPLICED, CROPPED = 0.5, 0.25  # Shares of the texts.
DROPPED, SWAPPED, BORROWED = 0.1, 0.2, 0.05  # Shares of the words.
SYNONYMS = 30


@dataclass(frozen=True, eq=False)
class DistillationSet:
    """Encoded texts, the labelled rows first, with what the teacher says of each.

    Attributes:
        encoded: The texts as the student reads them. Its targets are unused.
        folds: For each text, the folds of the two rows that it came from.
        logits: The teacher's without each fold, and under None the finished teacher's.
        is_read: Which texts the teacher has read.
    """

    rows: LabelledRows
    encoded: Encoded
    folds: np.ndarray
    logits: dict[int | None, np.ndarray]
    is_read: np.ndarray

    def without(self, fold: int | None) -> Encoded:
        """The texts and soft targets that owe nothing to a fold. For None, all usable ones."""
        label_matrix = self.rows.label_matrix
        targets = np.zeros((len(self.encoded), label_matrix.shape[1]), np.float32)
        targets[self.is_read] = self.rows.task.probabilities(self.logits[fold] / SOFTENING)
        trust = np.where(self.is_read[: len(label_matrix), None], TRUE_LABEL, 1)
        targets[: len(label_matrix)] += trust * (label_matrix - targets[: len(label_matrix)])
        if fold is None:
            usable = (self.folds == NEVER).all(axis=1) | self.rows.refit
        else:
            usable = (self.folds != fold).all(axis=1)
        return dataclasses.replace(self.encoded, targets=targets).take(np.flatnonzero(usable))


def usable_unlabelled(
    unlabelled: Sequence[str], labelled: Sequence[str], tested: Sequence[str], settings: Settings
) -> list[str]:
    """A sample of the distinct unlabelled texts that are neither labelled nor being tested on."""
    if not unlabelled:
        return []
    keyed = [(_key(text), text) for text in unlabelled]
    test_keys = set(map(_key, tested)) - {""}
    if dropped := sum(key in test_keys for key, _ in keyed):
        messages.warn(f"Dropped {dropped:,} unlabelled texts that are also in the test part.")
    known = test_keys | set(map(_key, labelled)) | {""}
    texts = list({key: text for key, text in keyed if key not in known}.values())
    most = int(UNLABELLED_SHARE * settings.teacher_texts)
    if len(texts) > most:
        messages.note(f"using {most:,} of {len(texts):,} unlabelled texts; see --teacher_texts")
        chosen = np.random.default_rng(0).permutation(len(texts))[:most]  # Seeds share a cache.
        texts = [texts[i] for i in np.sort(chosen)]
    return texts


def build_dataset(
    teacher: Teacher,
    rows: LabelledRows,
    sampled: np.ndarray,
    unlabelled: list[str],
    vocabulary: Vocabulary,
    settings: Settings,
) -> DistillationSet:
    """Augment texts, and have the teacher label them. It reads clean text, and the student noisy.

    Args:
        teacher: What labels the texts.
        rows: All labelled rows, as they were written.
        sampled: The positions of those rows that the teacher was fitted on.
        unlabelled: The user's further texts.
        vocabulary: The student's.
        settings: They bound the work.
    """
    seen = teacher.rows
    budget = min(settings.teacher_texts, TEXTS_PER_ROW * (len(seen.texts) + len(unlabelled)))
    own = np.flatnonzero(seen.training(None))
    corrected = teacher.correct(unlabelled)
    sources = [*(seen.texts[i] for i in own), *corrected]
    words = common_words(vocabulary.encoder, COMMON_WORDS)
    made = make_texts(sources, budget - len(unlabelled), _synonyms(sources, words, vocabulary))
    emoji = sorted(set(EMOJI).intersection(vocabulary.encoder.words))
    words = (EMOJI_REPEATS * emoji)[: budget // 10] + words[:budget]
    messages.note(
        f"the teacher is labelling {len(made.texts):,} augmented texts, {len(unlabelled):,} "
        f"unlabelled ones and {len(words):,} words"
    )
    logits = teacher.logits(
        [*seen.texts, *made.texts, *corrected, *map(with_emoji_named, words)],
        [None, *seen.fold_numbers],
    )

    texts = [*rows.texts, *_misspelt(made.texts, settings.seed), *unlabelled, *words]
    ids, offsets, _ = vocabulary.encoder.encode(texts)
    others = len(unlabelled) + len(words)
    source_folds = np.concatenate([seen.folds[own], np.full(len(corrected), NEVER)])
    source_weights = np.concatenate([seen.weights[own], np.ones(len(corrected))])
    folds = [
        rows.folds[:, None].repeat(2, 1),
        source_folds[made.sources],
        np.full((others, 2), NEVER),
    ]
    weights = [rows.weights, source_weights[made.sources[:, 0]], np.ones(others)]
    is_read = np.arange(len(texts)) >= len(rows.texts)
    is_read[sampled] = True
    encoded = Encoded(ids, offsets, np.zeros(len(texts)), np.concatenate(weights))
    return DistillationSet(rows, encoded, np.concatenate(folds), logits, is_read)


def _synonyms(
    sources: list[str], candidates: list[str], vocabulary: Vocabulary
) -> dict[str, list[str]]:
    row = {word: i for i, word in enumerate(vocabulary.encoder.words)}
    counts = Counter(bare(word) for text in sources for word in text.split())
    words = [word for word, _ in counts.most_common(COMMON_WORDS) if word in row and word.isalpha()]
    vectors, theirs = (vocabulary.table[[row[w] for w in each]] for each in (words, candidates))
    return nearest_words(words, vectors, candidates, theirs)


def _misspelt(texts: list[str], seed: int) -> list[str]:
    chosen = np.flatnonzero(np.random.default_rng(seed).random(len(texts)) < MISSPELT_TEXTS)
    noisy = apply_noise("typo", [texts[i] for i in chosen], MISSPELT_WORDS, seed)
    replaced = dict(zip(chosen.tolist(), noisy, strict=True))
    return [replaced.get(i, text) for i, text in enumerate(texts)]


def _key(text: str) -> str:
    """Equal for texts that differ only in case, spaces and punctuation."""
    tokens = tokenize(text)
    return "".join(filter(str.isalnum, "".join(tokens))) or "".join(tokens)


@dataclass(frozen=True)
class AugmentedTexts:
    texts: list[str]
    sources: np.ndarray  # For each text, the positions of the two texts that it came from.


def make_texts(
    sources: Sequence[str], count: int, synonyms: Mapping[str, Sequence[str]]
) -> AugmentedTexts:
    """Up to `count` distinct texts, from each source in turn.

    Some join the start of a source to the end of another, and some are a part of one. Then words
    are dropped, swapped for one of their `synonyms`, or replaced by a word of another source.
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
                made.setdefault(_vary(words[own], words[other], synonyms, chance), (own, other))
    return AugmentedTexts(list(made), np.array(list(made.values()), int).reshape(-1, 2))


def nearest_words(
    words: Sequence[str], vectors: np.ndarray, candidates: Sequence[str], their_vectors: np.ndarray
) -> dict[str, list[str]]:
    """For each word, the candidates whose vectors have the greatest cosine with its own."""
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
    """A word as `synonyms` lists it."""
    return word.lower().strip(".,;:!?\"'()")


def _vary(
    own: list[str], other: list[str], synonyms: Mapping[str, Sequence[str]], chance: random.Random
) -> str:
    kind = chance.random()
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
