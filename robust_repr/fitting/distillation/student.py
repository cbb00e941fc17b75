"""Training a model on a teacher's probabilities, and the decision to go without a teacher."""

import contextlib
import dataclasses
import functools
import math
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from robust_repr._core import messages
from robust_repr.fitting.batches import steps_per_epoch
from robust_repr.fitting.distillation.dataset import (
    DistillationSet,
    budget_for,
    build_dataset,
    softening,
)
from robust_repr.fitting.distillation.general_text import general_sentences
from robust_repr.fitting.distillation.members import EncoderMember, Member
from robust_repr.fitting.distillation.teacher import (
    ENGLISH_ENCODERS,
    Teacher,
    auditioned,
    auto_encoders,
    fit_teacher,
    members_for,
)
from robust_repr.fitting.heads import fit_blend
from robust_repr.fitting.job import Fit, Job, LabelledRows, example_weights
from robust_repr.fitting.languages import is_english
from robust_repr.fitting.supervised import (
    Schedule,
    cross_validated,
    encode,
    fit_supervised,
    refitted,
    train_model,
)
from robust_repr.fitting.vocabulary import Vocabulary, build_vocabulary
from robust_repr.inference import architectures
from robust_repr.settings import Settings
from robust_repr.training.lazy_adam import LazyAdam

PLENTY = 4  # With this many times `teacher_texts` labelled rows, `auto` does without a teacher.
EPOCHS = 3
MASKED = 0.05  # The least share of words that the student does not see.
RATE = 2.0  # Times `learning_rate`, at the first step. It falls to 0.
# The table's rate as a multiple of that, for so many labelled rows. With few, the pretrained
# vectors know more than the student can learn, and moving them only fits its texts.
TABLE_RATES = {1000: 0.25, 7000: 2.5}
TRIAL = 1 / 3  # The share of the steps that a student takes if it only serves to be judged.
TRIAL_STEPS = 500  # In an epoch, of all those students together.
_WORDS_READ = 22  # The work for each text of the budget, in words, with that of the student.
LONG = 40  # Words. The teacher reads a bounded number of those past so many in a row.


class _StudentAdam(LazyAdam):
    """Takes steps in the table that are `table_rate` times as long as those of other weights."""

    def __init__(self, learning_rate: Any, table_rate: float) -> None:
        super().__init__(learning_rate)
        self._table_rate = table_rate

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        factor = self._table_rate if isinstance(gradient, tf.IndexedSlices) else 1
        super().update_step(gradient, variable, factor * learning_rate)


def distil(job: Job) -> Fit:
    """A student of the teacher that the settings name, unless `auto` finds that it cannot help."""
    settings, is_auto = job.settings, job.settings.teacher == "auto"
    if is_auto and len(job.train) > PLENTY * settings.teacher_texts:
        return _without_teacher(None, job, "there are labelled rows enough")
    members = members_for(settings, job.task)
    has_encoder = any(isinstance(member, EncoderMember) for member in members)
    _announce_time(job, members)
    rival = None  # A model of the labels alone.
    if is_auto and (job.has_enough_validation or not has_encoder):
        rival = fit_supervised(_unhardened(job))
        if not has_encoder and not _can_be_beaten(rival):
            return _without_teacher(rival, job, "the validation part shows no need of one")

    rows = job.rows()
    training = job.labelled.take(np.flatnonzero(rows.training(None)))
    with contextlib.nullcontext() if rival is None else messages.without_warnings():
        vocabulary = build_vocabulary(training, settings, job.vectors, job.unlabelled)
        targets = encode(job.labelled, vocabulary.tokenizer, job.task).targets
    correct = vocabulary.tokenizer.corrected
    sample, sampled = teacher_sample(rows, settings)
    corrected = dataclasses.replace(sample, texts=correct(sample.texts))
    if is_auto:
        teacher = Teacher(auditioned(members, corrected), corrected, correct)
    else:
        real = [*job.labelled.written().texts, *job.unlabelled]
        teacher = fit_teacher(members, corrected, correct, real)
    messages.note(teacher.description(targets[sampled][sample.held]))
    if rival is not None and not _beats(teacher, sampled, rival, job, has_encoder):
        return _without_teacher(rival, job, f"{teacher.name} does no better on the validation part")
    del rival

    general = general_sentences(job.tested) if _takes_general_text(teacher, settings) else []
    dataset = build_dataset(teacher, rows, sampled, job.unlabelled, general, vocabulary, settings)
    with messages.without_warnings():
        fit = _fit_student(job, dataset, vocabulary)
    return dataclasses.replace(fit.rescaled(softening(job.task)), teacher=teacher)


def teacher_sample(rows: LabelledRows, settings: Settings) -> tuple[LabelledRows, np.ndarray]:
    """The rows that a teacher reads, and their positions. Of long documents it reads fewer."""
    excess = np.mean([max(len(text.split()) - LONG, 0) for text in rows.texts])
    return rows.sample(int(settings.teacher_texts / max(excess / 4, 1)), settings.seed)


def _takes_general_text(teacher: Teacher, settings: Settings) -> bool:
    """It is English, and a download, so only a fit that may download an encoder asks for it."""
    names = {*auto_encoders(settings), *(each.member.name for each in teacher.members)}
    may_download = not names.isdisjoint(ENGLISH_ENCODERS)
    return may_download and teacher.worldly() is not None and is_english(teacher.rows.texts)


def _announce_time(job: Job, members: list[Member]) -> None:
    """From how fast the slowest encoder reads on this machine, if that takes a minute or more."""
    encoders = [member.encoder for member in members if isinstance(member, EncoderMember)]
    if not (job.progress and encoders):
        return
    sample, _ = teacher_sample(job.rows(), job.settings)
    words = sum(len(text.split()) for text in (*sample.texts, *job.unlabelled))
    words += _WORDS_READ * budget_for(len(sample.texts) + len(job.unlabelled), job.settings)
    if minutes := round(words / min(each.words_a_second() for each in encoders) / 60):
        messages.note(f"this takes about {minutes} min, and less once its vectors are cached")


def _fit_student(job: Job, dataset: DistillationSet, vocabulary: Vocabulary) -> Fit:
    """Where the student learns from every row, brief trial students give the held-out logits."""
    rows = dataset.rows
    if not rows.refit:
        return train_student(job, dataset, vocabulary)
    last_job = dataclasses.replace(job, validation=job.validation.take([]), watched=None)
    fit = train_student(last_job, dataset, vocabulary)
    if not rows.held.any():
        return fit
    trial = functools.partial(train_student, dataset=dataset, vocabulary=vocabulary)
    judged = cross_validated(job, rows.folds, lambda job, fold: trial(job, fold=fold))
    return dataclasses.replace(judged, predictor=fit.predictor)


def train_student(
    job: Job, dataset: DistillationSet, vocabulary: Vocabulary, fold: int | None = None
) -> Fit:
    """The student or, given a `fold`, a briefly trained one that never met it."""
    train = dataset.without(fold)
    epochs, masked = min(job.settings.epochs, EPOCHS), max(job.settings.train_mask, MASKED)
    settings = dataclasses.replace(job.settings, epochs=epochs, train_mask=masked)
    steps = steps_per_epoch(train, settings)
    if fold is not None:
        steps = max(1, min(round(TRIAL * steps), TRIAL_STEPS // len(dataset.rows.fold_numbers)))

    def optimizer() -> LazyAdam:
        rate = architectures.find_trainable(settings.model).learning_rate(settings, steps)
        if not isinstance(rate, float):  # The architecture has a schedule of its own.
            return LazyAdam(rate)
        falling = keras.optimizers.schedules.PolynomialDecay(RATE * rate, steps * epochs, 0.0)
        table_rate = np.interp(len(dataset.rows.texts), [*TABLE_RATES], [*TABLE_RATES.values()])
        return _StudentAdam(falling, float(table_rate))

    job = dataclasses.replace(job, settings=settings)
    return train_model(job, vocabulary, train, Schedule(steps, optimizer, soft=True))


def _unhardened(job: Job) -> Job:
    """The job without `worst_case`, which is too costly for a model that may only be compared."""
    if job.settings.penalty != "worst_case":
        return job
    settings = dataclasses.replace(job.settings, penalty="l2", penalty_layer="h", lambda_=0.0)
    return dataclasses.replace(job, settings=settings)


def _without_teacher(rival: Fit | None, job: Job, reason: str) -> Fit:
    unused = ", so the unlabelled texts go unused" if job.unlabelled else ""
    messages.note(f"no teacher, since {reason}{unused}")
    if rival is None or rival.predictor.settings.penalty != job.settings.penalty:
        rival = fit_supervised(job)
    return refitted(rival, job)


def _can_be_beaten(rival: Fit) -> bool:
    """Whether the model errs on more than one validation row, so that a lead could be shown."""
    task = rival.predictor.task
    wrong = task.chosen(rival.probabilities) != task.indicator(rival.held_out.labels)
    return bool(wrong.any(axis=1).sum() > 1)


def _beats(teacher: Teacher, sampled: np.ndarray, rival: Fit, job: Job, has_encoder: bool) -> bool:
    """Whether the teacher leads on the validation rows that both have answered without learning.

    An encoder brings knowledge of its own, so any lead in score or loss will do. TF-IDF brings
    none, and must lead by a standard error.
    """
    task, places = job.task, sampled[teacher.rows.held] - len(job.train)
    shared = places >= 0
    if not shared.any():
        return has_encoder
    theirs, ours = teacher.held_logits[shared], rival.logits[places[shared]]
    held = rival.held_out.take(places[shared])
    targets, weights = task.targets(held.labels), example_weights(held)
    ours = fit_blend(task, [ours], task.indicator(held.labels), weights)([ours])
    their_score, their_loss = task.score(theirs, targets, weights)
    score, loss = task.score(ours, targets, weights)
    if has_encoder:
        return their_score > score or their_loss < loss
    differing = task.chosen(task.probabilities(theirs)) != task.chosen(task.probabilities(ours))
    return their_score - score > 100 * math.sqrt(differing.any(axis=1).sum()) / len(targets)
