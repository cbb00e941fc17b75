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
from robust_repr.fitting.distillation.dataset import SOFTENING, DistillationSet, build_dataset
from robust_repr.fitting.distillation.members import EncoderMember
from robust_repr.fitting.distillation.teacher import Teacher, fit_teacher, members_for
from robust_repr.fitting.heads import fit_blend
from robust_repr.fitting.job import Fit, Job, example_weights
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
from robust_repr.training.lazy_adam import LazyAdam

PLENTY = 4  # With this many times `teacher_texts` labelled rows, `auto` does without a teacher.
EPOCHS = 3
MASKED = 0.05  # The least share of words that the student does not see.
RATE, TABLE_RATE = 2.0, 5.0  # Times `learning_rate`, at the first step. Both fall to 0.
TRIAL = 1 / 3  # The share of the steps that a student takes if it only serves to be judged.


class _StudentAdam(LazyAdam):
    """A word is met seldom, so the table takes longer steps than the other weights."""

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        factor = TABLE_RATE / RATE if isinstance(gradient, tf.IndexedSlices) else 1
        super().update_step(gradient, variable, factor * learning_rate)


def distil(job: Job) -> Fit:
    """A student of the teacher that the settings name, unless `auto` finds that it cannot help."""
    settings, is_auto = job.settings, job.settings.teacher == "auto"
    if is_auto and len(job.train) > PLENTY * settings.teacher_texts:
        return _without_teacher(fit_supervised(job), job, "there are labelled rows enough")
    members = members_for(settings, job.task)
    has_encoder = any(isinstance(member, EncoderMember) for member in members)
    rival = None  # A model of the labels alone.
    if is_auto and (job.has_enough_validation or not has_encoder):
        rival = fit_supervised(job)
        if not has_encoder and not _can_be_beaten(rival):
            return _without_teacher(rival, job, "the validation part shows no need of one")

    rows = job.rows()
    training = job.labelled.take(np.flatnonzero(rows.training(None)))
    with contextlib.nullcontext() if rival is None else messages.without_warnings():
        vocabulary = build_vocabulary(training, settings, job.vectors, job.unlabelled)
        targets = encode(job.labelled, vocabulary.encoder, job.task).targets
    correct = vocabulary.encoder.corrected
    sample, sampled = rows.sample(settings.teacher_texts, settings.seed)
    corrected = dataclasses.replace(sample, texts=correct(sample.texts))
    teacher = fit_teacher(
        members, corrected, correct, [*job.labelled.written().texts, *job.unlabelled]
    )
    messages.note(teacher.description(targets[sampled][sample.held]))
    if rival is not None and not _beats(teacher, sampled, rival, job, has_encoder):
        return _without_teacher(rival, job, f"{teacher.name} does no better on the validation part")
    del rival

    dataset = build_dataset(teacher, rows, sampled, job.unlabelled, vocabulary, settings)
    with messages.without_warnings():
        fit = _fit_student(job, dataset, vocabulary)
    return dataclasses.replace(fit.rescaled(SOFTENING), teacher=teacher)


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
    steps = max(1, round((1 if fold is None else TRIAL) * steps_per_epoch(train, settings)))

    def optimizer() -> LazyAdam:
        rate = architectures.find_trainable(settings.model).learning_rate(settings, steps)
        if not isinstance(rate, float):  # The architecture has a schedule of its own.
            return LazyAdam(rate)
        falling = keras.optimizers.schedules.PolynomialDecay(RATE * rate, steps * epochs, 0.0)
        return _StudentAdam(falling)

    job = dataclasses.replace(job, settings=settings)
    return train_model(job, vocabulary, train, Schedule(steps, optimizer, soft=True))


def _without_teacher(fit: Fit, job: Job, reason: str) -> Fit:
    unused = ", so the unlabelled texts go unused" if job.unlabelled else ""
    messages.note(f"no teacher, since {reason}{unused}")
    return refitted(fit, job)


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
