"""Builds a student's training set: the labelled rows, and many texts that its teacher labels."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..._core import messages
from ...inference.tasks import Task
from ...settings import Settings
from ...text.normalise import with_emoji_named
from ..batches import Encoded
from ..job import CORRECTION_REPEATS, NEVER, Job, LabelledRows
from ..languages import is_english
from ..vocabulary import EMOJI, Vocabulary, common_words
from .augmentation import make_texts, synonyms_of, with_other_polarity
from .general_text import negated, overlap_key
from .student_noise import MISHEARD_REPEATS, StudentNoise
from .teacher import Teacher, teacher_sample

TEXTS_PER_ROW = 120  # With very few rows, more texts than this only repeat one another.
UNLABELLED_SHARE = 0.8  # Unlabelled texts take at most this share of `teacher_texts`.
AUGMENTED_SHARE = 0.5  # Augmented texts take this share. Twice as many gain under a point.
GENERAL_SAMPLE = 2000  # So many general sentences show whether the rest are worth labelling.
_LEAST_VARIANCE = 0.4  # Their probabilities must vary this much, relative to the held-out rows'.
COMMON_WORDS, _EVERYDAY_WORDS = 20_000, 5000
EMOJI_REPEATS = 8  # An emoji is in no augmented text, so it is shown alone so many times.
TRUE_LABEL = 0.5  # The true label's share in a labelled row's target.
_MOST_REPEATS, _STRESSED_SHARE = 100, 0.5  # Limits on a stressed row, and on all of them together.
_MOST_FLIPPED = 1500  # So many augmented texts have a negation added or removed.
NO_ROW = -1  # The source of a text that came from no labelled row.


@dataclass(frozen=True, eq=False)
class DistillationSet:
    """Encoded texts, the labelled rows first, with the teacher's logits for each.

    Attributes:
        encoded: The texts as the student reads them. Its targets are unused.
        sources: For each text, the positions of the two labelled rows that it came from.
        logits: The logits of the teacher without each fold, and under None the finished teacher's.
        label_share: For each text, the share of its target that is its first source's true label.
        is_single_word: Which texts are words of the vocabulary, shown on their own.
    """

    rows: LabelledRows
    encoded: Encoded
    sources: np.ndarray
    logits: dict[int | None, np.ndarray]
    label_share: np.ndarray
    is_single_word: np.ndarray

    def comes_from(self, fold: int) -> np.ndarray:
        """Return a mask of the texts that are labelled rows of this fold, or were made from one."""
        return (np.append(self.rows.folds, NEVER)[self.sources] == fold).any(axis=1)

    def without(self, fold: int | None) -> Encoded:
        """Return the texts and soft targets made without the rows of `fold`, or all for None."""
        task, share = self.rows.task, self.label_share[:, None]
        taught = task.probabilities(self.logits[fold] / softening(task))
        targets = (1 - share) * taught + share * self.rows.label_matrix[self.sources[:, 0]]
        texts = dataclasses.replace(self.encoded, targets=targets.astype(np.float32))
        return texts if fold is None else texts.take(np.flatnonzero(~self.comes_from(fold)))

    def stressing(self, is_stressed: np.ndarray) -> "DistillationSet":
        """Return a copy that repeats the rows marked in `is_stressed`, with their true labels.

        The augmented texts that came from them are left out, since the teacher mislabels those.
        """
        is_kept = ~np.append(is_stressed, False)[self.sources].any(axis=1)
        most = int(_STRESSED_SHARE * len(is_kept) / is_stressed.sum())
        repeats = np.flatnonzero(is_stressed).repeat(np.clip(most, 1, _MOST_REPEATS))
        is_kept[: len(is_stressed)] = True
        return self.with_true_labels(repeats, np.flatnonzero(is_kept))

    def with_true_labels(self, rows: np.ndarray, kept: np.ndarray) -> "DistillationSet":
        """Return the texts at `kept`, then the labelled `rows` again with their true labels."""
        order = np.append(kept, rows).astype(int)
        return DistillationSet(
            self.rows,
            self.encoded.take(order),
            self.sources[order],
            {fold: logits[order] for fold, logits in self.logits.items()},
            np.append(self.label_share[kept], np.ones(len(rows))),
            self.is_single_word[order],
        )


def softening(task: Task) -> float:
    """Return the distillation temperature, which divides the teacher's logits."""
    return 2.0 if task.multi_label else float(np.clip(0.7 * np.log(len(task.labels)), 2, 3))


def budget_for(texts: int, settings: Settings) -> int:
    """Return how many augmented or general texts the teacher may label, given `texts` real ones."""
    return min(settings.teacher_texts, TEXTS_PER_ROW * texts)


def usable_unlabelled(
    unlabelled: Sequence[str], labelled: Sequence[str], tested: Sequence[str], settings: Settings
) -> list[str]:
    """Return a sample of the distinct unlabelled texts that are neither labelled nor tested on."""
    if not unlabelled:
        return []
    keyed = [(overlap_key(text), text) for text in unlabelled]
    test_keys = set(map(overlap_key, tested)) - {""}
    if dropped := sum(key in test_keys for key, _ in keyed):
        messages.warn(f"Dropped {dropped:,} unlabelled texts that are also in the test set.")
    known = test_keys | set(map(overlap_key, labelled)) | {""}
    texts = list({key: text for key, text in keyed if key not in known}.values())
    most = int(UNLABELLED_SHARE * settings.teacher_texts)
    if len(texts) > most:
        messages.note(f"using {most:,} of {len(texts):,} unlabelled texts; see --teacher_texts")
        chosen = np.random.default_rng(0).permutation(len(texts))[:most]  # Seeds share a cache.
        texts = [texts[i] for i in np.sort(chosen)]
    return texts


def build_dataset(job: Job, teacher: Teacher, vocabulary: Vocabulary) -> DistillationSet:
    """Have the teacher label the user's texts, common words, general and augmented texts."""
    rows, settings, unlabelled = job.rows(), job.settings, job.unlabelled
    _, sampled = teacher_sample(rows, settings)
    budget = budget_for(len(sampled) + len(unlabelled), settings)
    corrected, words = teacher.correct(unlabelled), common_words(vocabulary.tokenizer, COMMON_WORDS)
    parts = [
        _labelled(teacher, rows, sampled),
        _Part.unrelated(unlabelled, _ask(teacher, corrected)),
    ]
    uses_general_text = False
    if general_teacher := teacher.general_text_teacher():
        emoji = sorted(set(EMOJI).intersection(vocabulary.tokenizer.words))
        singles = _read(general_teacher, (EMOJI_REPEATS * emoji)[: budget // 10] + words[:budget])
        sample = _read(general_teacher, job.general_text[: min(2 * budget, GENERAL_SAMPLE)])
        parts += [dataclasses.replace(singles, is_single_word=True), sample]
        if uses_general_text := _teaches(sample, general_teacher):
            everyday = words[: min(budget, _EVERYDAY_WORDS)]
            denials = negated(_most_informative(general_teacher, everyday, budget // 240))
            general = job.general_text[GENERAL_SAMPLE : 2 * budget]
            parts.append(_read(general_teacher, [*general, *denials]))
    count = min(int(AUGMENTED_SHARE * budget), budget - len(unlabelled))
    english, sources = is_english(rows.texts), _sources(teacher, sampled, corrected)
    synonyms = synonyms_of(sources.texts, words, vocabulary)
    augmented, noise = _augmented(teacher, sources, count, synonyms), StudentNoise(job, english)
    if english and general_teacher:
        flipped, most = _with_other_polarity(sources), min(count // 2, _MOST_FLIPPED)
        parts += 2 * [_augmented(teacher, flipped, most, synonyms, keeps_order=True)]
        if repeats := most // len(flipped.texts):  # With few rows, show each one unchanged too.
            unchanged = dataclasses.replace(flipped, logits=_ask(teacher, flipped.texts))
            parts.append(unchanged.take(np.arange(len(flipped.texts)).repeat(2 * repeats)))
    for showing in range(1 if uses_general_text else 2):
        noisy = noise.scattered(augmented.texts, settings.seed + showing)
        parts.append(dataclasses.replace(augmented, texts=noisy))
    if noise.mishears:
        spoken = augmented.take(np.arange(0, len(augmented.texts), 2 if uses_general_text else 1))
        repeats = np.clip(count // (2 * len(sampled)), 1, MISHEARD_REPEATS)
        for part in (spoken, parts[0].take(sampled.repeat(repeats))):
            parts.append(dataclasses.replace(part, texts=noise.misheard(part.texts)))

    texts = [text for part in parts for text in part.texts]
    messages.note(f"the student learns from {len(texts):,} texts and words")
    ids, offsets, _ = vocabulary.tokenizer.encode(texts)
    weights = np.concatenate([part.weights for part in parts])
    label_share = np.zeros(len(texts))
    label_share[: len(rows.texts)] = 1  # The teacher has not read the rows outside its sample.
    label_share[sampled] = TRUE_LABEL
    dataset = DistillationSet(
        rows,
        Encoded(ids, offsets, np.zeros(len(texts)), weights),
        np.concatenate([part.sources for part in parts]),
        {fold: np.concatenate([part.logits[fold] for part in parts]) for fold in parts[0].logits},
        label_share,
        np.repeat([part.is_single_word for part in parts], [len(part.texts) for part in parts]),
    )
    corrections = np.repeat(job.corrections, CORRECTION_REPEATS)
    return dataset.with_true_labels(corrections, np.arange(len(texts)))


@dataclass(frozen=True)
class _Part:
    """One kind of training text, such as the augmented texts, with the teacher's logits."""

    texts: list[str]
    logits: dict[int | None, np.ndarray]
    weights: np.ndarray
    sources: np.ndarray
    is_single_word: bool = False

    @classmethod
    def unrelated(cls, texts: list[str], logits: dict[int | None, np.ndarray]) -> "_Part":
        """Return a `_Part` of texts that were not made from any labelled row."""
        return cls(texts, logits, np.ones(len(texts)), np.full((len(texts), 2), NO_ROW))

    def take(self, chosen: np.ndarray) -> "_Part":
        logits = {fold: each[chosen] for fold, each in self.logits.items()}
        texts = [self.texts[i] for i in chosen]
        return _Part(texts, logits, self.weights[chosen], self.sources[chosen])


def _ask(teacher: Teacher, texts: list[str]) -> dict[int | None, np.ndarray]:
    """Map each fold to the logits of the teacher fitted without it, and None to the full one's."""
    return teacher.logits(texts, [None, *teacher.rows.fold_numbers])


def _labelled(teacher: Teacher, rows: LabelledRows, sampled: np.ndarray) -> _Part:
    logits = {}
    for fold, of_sample in _ask(teacher, teacher.rows.texts).items():
        logits[fold] = np.zeros(rows.label_matrix.shape, np.float32)
        logits[fold][sampled] = of_sample
    return _Part(rows.texts, logits, rows.weights, np.arange(len(rows.texts))[:, None].repeat(2, 1))


def _read(teacher: Teacher, texts: list[str]) -> _Part:
    """Have the teacher label general texts, uncorrected so that all tasks share cached vectors."""
    return _Part.unrelated(texts, _ask(teacher, list(map(with_emoji_named, texts))))


def _teaches(sample: _Part, teacher: Teacher) -> bool:
    """Return whether the teacher's probabilities vary enough on general text to be worth learning.

    They do for sentiment, but not for a bank's intents, where all general text is off-topic.
    """
    if not sample.texts or not teacher.rows.held.any():
        return bool(sample.texts)
    theirs, own = (
        teacher.rows.task.probabilities(logits).var(axis=0).sum()
        for logits in (sample.logits[None], teacher.held_logits)
    )
    return bool(theirs > _LEAST_VARIANCE * own)


def _most_informative(teacher: Teacher, words: list[str], count: int) -> list[str]:
    """Return the `count` words whose logits are furthest from the mean logits of all words."""
    logits = teacher.logits(words)[None]
    distances = np.linalg.norm(logits - logits.sum(axis=0) / max(len(words), 1), axis=1)
    return [words[i] for i in np.argsort(-distances, kind="stable")[:count]]


def _sources(teacher: Teacher, sampled: np.ndarray, unlabelled: list[str]) -> _Part:
    """Return the corrected texts that augmented texts are made from. They have no logits."""
    seen = teacher.rows
    own = np.flatnonzero(seen.training(None))
    rows = np.append(sampled[own], np.full(len(unlabelled), NO_ROW))
    weights = np.append(seen.weights[own], np.ones(len(unlabelled)))
    return _Part(
        [*(seen.texts[i] for i in own), *unlabelled], {}, weights, rows[:, None].repeat(2, 1)
    )


def _with_other_polarity(sources: _Part) -> _Part:
    variants = [with_other_polarity(text) for text in sources.texts]
    repeated = sources.take(np.arange(len(variants)).repeat(list(map(len, variants))))
    return dataclasses.replace(repeated, texts=[text for each in variants for text in each])


def _augmented(
    teacher: Teacher,
    sources: _Part,
    count: int,
    synonyms: dict[str, list[str]],
    keeps_order: bool = False,
) -> _Part:
    made = make_texts(sources.texts, count, synonyms, keeps_order)
    weights = sources.weights[made.sources[:, 0]]
    return _Part(made.texts, _ask(teacher, made.texts), weights, sources.sources[made.sources, 0])
