"""Trains a student, and its fold models, on a teacher's probabilities."""

import dataclasses
import functools
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from ..._core import messages
from ...inference import architectures
from ...settings import Settings
from ...training.lazy_adam import LazyAdam
from ..batches import steps_per_epoch
from ..job import HeldOut, Job, Trained, TrainingSet
from ..languages import is_english
from ..supervised import Schedule, train_model
from ..vocabulary import Vocabulary
from .dataset import build_dataset, softening
from .general_text import general_sentences
from .teacher import (
    ENGLISH_ENCODERS,
    Teacher,
    auto_encoders,
    teacher_sample,
)

EPOCHS = 3
MASKED = 0.05  # The least share of words that are masked in training.
RATE = 2.0  # The first step's learning rate, as a multiple of the setting. It falls to 0.
# The word table's rate as a multiple of that, by the number of labelled rows. With few rows, the
# pretrained vectors know more than the student can learn, and moving them only overfits.
TABLE_RATES = {1000: 0.25, 7000: 2.5}
FOLD_SHARE = 1 / 3  # A fold model takes at most this share of the student's steps.
FOLD_STEPS = 500  # All fold models together take at most so many steps in an epoch.


class StudentSet(TrainingSet):
    """The labelled rows and many more texts, each with the teacher's probabilities."""

    def __init__(self, job: Job, teacher: Teacher, vocabulary: Vocabulary) -> None:
        self._job, self._vocabulary, rows = job, vocabulary, job.rows()
        _, sampled = teacher_sample(rows, job.settings)
        wants_general = _takes_general_text(teacher, job.settings)
        general = general_sentences(job.tested) if wants_general else []
        self._dataset = build_dataset(
            teacher, rows, sampled, job.unlabelled, general, vocabulary, job.settings
        )
        self.folds = rows.folds if rows.refit else None

    def train(self) -> Trained:
        job = self._job if self.folds is None else self._job.without_validation()
        with messages.without_warnings():  # Choosing the teacher has given them all.
            return self._train(job, None)

    def predict_fold(self, fold: int) -> HeldOut:
        held = self._job.labelled.take(np.flatnonzero(self.folds == fold))
        return self._train(self._job.validated_on(held), fold).held_out

    def _train(self, job: Job, fold: int | None) -> Trained:
        train, rows = self._dataset.without(fold), self._dataset.rows
        epochs, masked = min(job.settings.epochs, EPOCHS), max(job.settings.train_mask, MASKED)
        settings = dataclasses.replace(job.settings, epochs=epochs, train_mask=masked)
        steps = steps_per_epoch(train, settings)
        if fold is not None:
            steps = max(1, min(round(FOLD_SHARE * steps), FOLD_STEPS // len(rows.fold_numbers)))
        optimizer = functools.partial(_optimizer, settings, steps, len(rows.texts))
        schedule = Schedule(steps, optimizer, soft=True)
        job = dataclasses.replace(job, settings=settings)
        trained, factor = train_model(job, self._vocabulary, train, schedule), softening(job.task)
        held_out = trained.held_out.with_logits(factor * trained.held_out.logits)
        return Trained(trained.predictor.rescaled(factor), held_out, trained.best_epoch)


class _StudentAdam(LazyAdam):
    """Adam whose steps in the word table are `table_rate` times as long as its other steps."""

    def __init__(self, learning_rate: Any, table_rate: float) -> None:
        super().__init__(learning_rate)
        self._table_rate = table_rate

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        factor = self._table_rate if isinstance(gradient, tf.IndexedSlices) else 1
        super().update_step(gradient, variable, factor * learning_rate)


def _optimizer(settings: Settings, steps: int, labelled_rows: int) -> LazyAdam:
    rate = architectures.find_trainable(settings.model).learning_rate(settings, steps)
    if not isinstance(rate, float):  # The architecture has a schedule of its own.
        return LazyAdam(rate)
    falling = keras.optimizers.schedules.PolynomialDecay(RATE * rate, steps * settings.epochs, 0.0)
    table_rate = np.interp(labelled_rows, [*TABLE_RATES], [*TABLE_RATES.values()])
    return _StudentAdam(falling, float(table_rate))


def _takes_general_text(teacher: Teacher, settings: Settings) -> bool:
    """General text is an English download, so only a fit that may download an encoder uses it."""
    names = {*auto_encoders(settings), *(each.member.name for each in teacher.members)}
    may_download = not names.isdisjoint(ENGLISH_ENCODERS)
    has_teacher = teacher.general_text_teacher() is not None
    return may_download and has_teacher and is_english(teacher.rows.texts)
