"""Trains a student, and its fold models, on a teacher's probabilities.

Thresholds are measured on fold models, so those must be as confident as the saved student. With
several folds, each fold model takes fewer but longer steps, and converges as far as the student.
With one fold, its model is trained in full, and the student is that model after a brief last pass.
"""

import dataclasses
import functools
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from ..._core import messages
from ...inference import architectures
from ...inference.network import Weights
from ...settings import Settings
from ...training.lazy_adam import LazyAdam
from ..batches import Encoded, steps_per_epoch
from ..job import NEVER, Job, Trained, TrainingSet
from ..supervised import Schedule, train_model
from ..vocabulary import Vocabulary
from .dataset import DistillationSet, softening

EPOCHS = 3
MASKED = 0.05  # The least share of words that are masked in training.
# The first step's learning rate, as a multiple of the setting. It then falls to 0.
RATE, FOLD_RATE, LAST_PASS_RATE = 2.0, 4.0, 0.5
# The embeddings' rate as a multiple of that, by the number of labelled rows. With few rows, the
# pretrained vectors know more than the student can learn, and moving them only overfits.
TABLE_RATES = {1000: 0.25, 7000: 2.5}
FOLD_STEPS = 800  # Several fold models together take at most so many steps in an epoch.
_FOLD_WORDS = 0.25  # They see this share of the single words, which teach less than sentences.
_LAST_PASS_TEXTS = 0.2  # The last pass repeats this share of the texts that are not new to it.


class StudentSet(TrainingSet):
    """The labelled rows and many more texts, each with the teacher's probabilities."""

    def __init__(self, job: Job, dataset: DistillationSet, vocabulary: Vocabulary) -> None:
        self.job, self.dataset, self.vocabulary = job, dataset, vocabulary
        self.folds, self._fold_count = dataset.rows.folds, len(dataset.rows.fold_numbers)
        self._models: dict[int | None, Trained] = {}

    def train(self) -> Trained:
        return self.train_without(None)

    def train_without(self, fold: int | None) -> Trained:
        if fold not in self._models:
            self._models[fold] = self._student() if fold is None else self._fold_model(fold)
        return self._models[fold]

    def _student(self) -> Trained:
        job, texts = self.job.without_validation(), self.dataset.without(None)
        if self._fold_count != 1:
            return self._train(job, texts, RATE)
        fold_model = self.train_without(0)
        if not self.dataset.rows.refit:
            return fold_model
        is_new = self.dataset.comes_from(0)
        is_repeated = np.random.default_rng(0).random(len(texts)) < _LAST_PASS_TEXTS
        held_rows = np.flatnonzero(self.folds != NEVER).repeat(EPOCHS - 1)
        texts = texts.take(np.append(np.flatnonzero(is_new | is_repeated), held_rows))
        start = fold_model.predictor.rescaled(1 / softening(job.task)).network.weights()
        job = dataclasses.replace(job, progress=False)
        last = self._train(job, texts, LAST_PASS_RATE, epochs=1, start=start)
        return dataclasses.replace(fold_model, predictor=last.predictor)

    def _fold_model(self, fold: int) -> Trained:
        held = self.job.labelled.take(np.flatnonzero(self.folds == fold))
        texts = self.dataset.without(fold)
        if self._fold_count == 1:
            return self._train(dataclasses.replace(self.job, validation=held), texts, RATE)
        is_shown = np.random.default_rng(fold).random(len(texts)) < _FOLD_WORDS
        is_shown |= ~self.dataset.is_single_word[~self.dataset.comes_from(fold)]
        texts, most = texts.take(np.flatnonzero(is_shown)), FOLD_STEPS // self._fold_count
        return self._train(self.job.validated_on(held), texts, FOLD_RATE, most_steps=most)

    def _train(
        self,
        job: Job,
        texts: Encoded,
        rate: float,
        epochs: int = EPOCHS,
        most_steps: int | None = None,
        start: Weights | None = None,
    ) -> Trained:
        epochs, masked = min(job.settings.epochs, epochs), max(job.settings.train_mask, MASKED)
        settings = dataclasses.replace(job.settings, epochs=epochs, train_mask=masked)
        steps = min(steps_per_epoch(texts, settings), most_steps or len(texts))
        optimizer = functools.partial(_optimizer, settings, rate, steps, len(self.folds))
        schedule = Schedule(steps, optimizer, soft=True, start=start)
        job, factor = dataclasses.replace(job, settings=settings), softening(job.task)
        with messages.without_warnings():  # Choosing the teacher has given them all.
            trained = train_model(job, self.vocabulary, texts, schedule)
        predictor = trained.predictor.rescaled(factor)
        return dataclasses.replace(trained, predictor=predictor, logits=factor * trained.logits)


class _StudentAdam(LazyAdam):
    """Adam with a learning rate `table_rate` times as high for the embedding table."""

    def __init__(self, learning_rate: Any, table_rate: float) -> None:
        super().__init__(learning_rate)
        self._table_rate = table_rate

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        factor = self._table_rate if isinstance(gradient, tf.IndexedSlices) else 1
        super().update_step(gradient, variable, factor * learning_rate)


def _optimizer(settings: Settings, factor: float, steps: int, labelled_rows: int) -> LazyAdam:
    rate = architectures.find_trainable(settings.model).learning_rate(settings, steps)
    if not isinstance(rate, float):  # The architecture has a schedule of its own.
        return LazyAdam(rate)
    falling = keras.optimizers.schedules.PolynomialDecay(factor * rate, steps * settings.epochs, 0)
    table_rate = np.interp(labelled_rows, [*TABLE_RATES], [*TABLE_RATES.values()])
    return _StudentAdam(falling, float(table_rate))
