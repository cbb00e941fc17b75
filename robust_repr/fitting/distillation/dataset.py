"""What a student learns from: the labelled rows, and many more texts that its teacher labels."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..._core import messages
from ...inference.tasks import Task
from ...noise import apply_noise
from ...settings import Settings
from ...text.normalise import with_emoji_named
from ..batches import Encoded
from ..job import NEVER, LabelledRows
from ..vocabulary import EMOJI, Vocabulary, common_words
from .augmentation import make_texts, synonyms_of
from .general_text import negated, overlap_key
from .teacher import Teacher

TEXTS_PER_ROW = 120  # With very few rows, more texts than this only repeat one another.
UNLABELLED_SHARE = 0.8  # Of `teacher_texts`, at most.
AUGMENTED_SHARE = 0.5  # The same. Twice as many gain under a point, for twice the time.
GENERAL_SAMPLE = 2000  # Sentences that show whether the rest are worth labelling.
_LEAST_VARIANCE = 0.4  # Of the probabilities of those, as a share of that of the held-out rows.
COMMON_WORDS, _EVERYDAY_WORDS = 20_000, 5000
EMOJI_REPEATS = 8  # An emoji is in no augmented text, so it is shown alone so many times.
MISSPELT_TEXTS, MISSPELT_WORDS = 0.1, 0.3  # Shares of the augmented texts, and of their words.
TRUE_LABEL = 0.5  # The true label's share in a labelled row's target.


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
        targets[self.is_read] = self.rows.task.probabilities(
            self.logits[fold] / softening(self.rows.task)
        )
        trust = np.where(self.is_read[: len(label_matrix), None], TRUE_LABEL, 1)
        targets[: len(label_matrix)] += trust * (label_matrix - targets[: len(label_matrix)])
        if fold is None:
            usable = (self.folds == NEVER).all(axis=1) | self.rows.refit
        else:
            usable = (self.folds != fold).all(axis=1)
        return dataclasses.replace(self.encoded, targets=targets).take(np.flatnonzero(usable))


def softening(task: Task) -> float:
    """What divides the teacher's logits, so that the less likely labels count too."""
    return 2.0 if task.multi_label else float(np.clip(0.7 * np.log(len(task.labels)), 2, 3))


def budget_for(texts: int, settings: Settings) -> int:
    """What bounds the teacher's work, where the user has so many texts."""
    return min(settings.teacher_texts, TEXTS_PER_ROW * texts)


def usable_unlabelled(
    unlabelled: Sequence[str], labelled: Sequence[str], tested: Sequence[str], settings: Settings
) -> list[str]:
    """A sample of the distinct unlabelled texts that are neither labelled nor being tested on."""
    if not unlabelled:
        return []
    keyed = [(overlap_key(text), text) for text in unlabelled]
    test_keys = set(map(overlap_key, tested)) - {""}
    if dropped := sum(key in test_keys for key, _ in keyed):
        messages.warn(f"Dropped {dropped:,} unlabelled texts that are also in the test part.")
    known = test_keys | set(map(overlap_key, labelled)) | {""}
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
    general: list[str],
    vocabulary: Vocabulary,
    settings: Settings,
) -> DistillationSet:
    """Have the teacher label texts of every kind. It reads clean text, and the student noisy.

    Args:
        teacher: What labels the texts.
        rows: All labelled rows, as they were written.
        sampled: The positions of those rows that the teacher was fitted on.
        unlabelled: The user's further texts.
        general: Everyday sentences.
        vocabulary: The student's.
        settings: They bound the work.
    """
    seen, folds = teacher.rows, [None, *teacher.rows.fold_numbers]
    budget = budget_for(len(seen.texts) + len(unlabelled), settings)
    corrected, words = teacher.correct(unlabelled), common_words(vocabulary.tokenizer, COMMON_WORDS)
    row_folds = rows.folds[:, None].repeat(2, 1)
    parts = [
        _Part(rows.texts, teacher.logits(seen.texts, folds), rows.weights, row_folds),
        _Part.unrelated(unlabelled, teacher.logits(corrected, folds)),
    ]
    is_general = False
    if worldly := teacher.general_text_teacher():
        emoji = sorted(set(EMOJI).intersection(vocabulary.tokenizer.words))
        parts.append(_read(worldly, (EMOJI_REPEATS * emoji)[: budget // 10] + words[:budget]))
        parts.append(sample := _read(worldly, general[: min(2 * budget, GENERAL_SAMPLE)]))
        if is_general := _teaches(sample, worldly):
            denied = _most_telling(worldly, words[: min(budget, _EVERYDAY_WORDS)], budget // 240)
            parts.append(_read(worldly, [*general[GENERAL_SAMPLE : 2 * budget], *negated(denied)]))
    count = min(int(AUGMENTED_SHARE * budget), budget - len(unlabelled))
    augmented = _augmented(teacher, corrected, count, words, vocabulary)
    for showing in range(1 if is_general else 2):
        noisy = _misspelt(augmented.texts, settings.seed + showing)
        parts.append(dataclasses.replace(augmented, texts=noisy))

    texts = [text for part in parts for text in part.texts]
    messages.note(f"the student learns from {len(texts):,} texts and words")
    ids, offsets, _ = vocabulary.tokenizer.encode(texts)
    is_read = np.arange(len(texts)) >= len(rows.texts)
    is_read[sampled] = True
    weights = np.concatenate([part.weights for part in parts])
    return DistillationSet(
        rows,
        Encoded(ids, offsets, np.zeros(len(texts)), weights),
        np.concatenate([part.folds for part in parts]),
        {fold: np.concatenate([part.logits[fold] for part in parts]) for fold in folds},
        is_read,
    )


@dataclass(frozen=True)
class _Part:
    """Texts of one kind, with the fields of `DistillationSet`."""

    texts: list[str]
    logits: dict[int | None, np.ndarray]
    weights: np.ndarray
    folds: np.ndarray

    @classmethod
    def unrelated(cls, texts: list[str], logits: dict[int | None, np.ndarray]) -> "_Part":
        """Texts that came from no labelled row."""
        return cls(texts, logits, np.ones(len(texts)), np.full((len(texts), 2), NEVER))


def _read(teacher: Teacher, texts: list[str]) -> _Part:
    """Texts that are not the user's. They are not corrected, so all tasks share their vectors."""
    named = list(map(with_emoji_named, texts))
    return _Part.unrelated(texts, teacher.logits(named, [None, *teacher.rows.fold_numbers]))


def _teaches(sample: _Part, teacher: Teacher) -> bool:
    """Whether the teacher tells these texts apart nearly as it does the user's own.

    It does for sentiment, and does not for a bank's intents, to which they are all off-topic.
    """
    if not sample.texts or not teacher.rows.held.any():
        return bool(sample.texts)
    theirs, own = (
        teacher.rows.task.probabilities(logits).var(axis=0).sum()
        for logits in (sample.logits[None], teacher.held_logits)
    )
    return bool(theirs > _LEAST_VARIANCE * own)


def _most_telling(teacher: Teacher, words: list[str], count: int) -> list[str]:
    """The words whose logits are furthest from the usual ones."""
    logits = teacher.logits(words)[None]
    distances = np.linalg.norm(logits - logits.sum(axis=0) / max(len(words), 1), axis=1)
    return [words[i] for i in np.argsort(-distances, kind="stable")[:count]]


def _augmented(
    teacher: Teacher, unlabelled: list[str], count: int, words: list[str], vocabulary: Vocabulary
) -> _Part:
    seen = teacher.rows
    own = np.flatnonzero(seen.training(None))
    sources = [*(seen.texts[i] for i in own), *unlabelled]
    made = make_texts(sources, count, synonyms_of(sources, words, vocabulary))
    logits = teacher.logits(made.texts, [None, *seen.fold_numbers])
    folds = np.append(seen.folds[own], np.full(len(unlabelled), NEVER))
    weights = np.append(seen.weights[own], np.ones(len(unlabelled)))
    return _Part(made.texts, logits, weights[made.sources[:, 0]], folds[made.sources])


def _misspelt(texts: list[str], seed: int) -> list[str]:
    chosen = np.flatnonzero(np.random.default_rng(seed).random(len(texts)) < MISSPELT_TEXTS)
    noisy = apply_noise("typo", [texts[i] for i in chosen], MISSPELT_WORDS, seed)
    replaced = dict(zip(chosen.tolist(), noisy, strict=True))
    return [replaced.get(i, text) for i, text in enumerate(texts)]
