"""Trains a model on the labelled rows alone, without a teacher."""

import dataclasses
import functools

import numpy as np

from .._core import messages
from ..data.examples import Examples
from ..inference import architectures
from ..training.lazy_adam import LazyAdam
from .batches import steps_per_epoch
from .job import CORRECTION_REPEATS, ENOUGH_HELD, Job, Trained, TrainingSet
from .supervised import Schedule, encode, train_model
from .vocabulary import Vocabulary

_LEAST_STEPS = 40  # The least steps in an epoch under `fit_head`. Fewer would change nothing.


class LabelledSet(TrainingSet):
    """The labelled rows. A first model chooses the epoch, and `refit` then trains on all rows.

    Args:
        job: The training data and settings.
        first: The result of `train_to_best_epoch`, if an earlier stage has it already.
    """

    def __init__(self, job: Job, first: Trained | None) -> None:
        self._first = first or train_to_best_epoch(job)
        self._refits = job.settings.refit and len(job.validation) > 0
        settings = dataclasses.replace(job.settings, epochs=self._first.best_epoch)
        self._job = dataclasses.replace(job, settings=settings, watched=None)
        is_cheap = architectures.find(settings.model).uses_word_vectors  # A transformer is not.
        wants_folds = self._refits and is_cheap and not job.has_enough_validation
        self._cross_validates = wants_folds and len(job.labelled.distinct()) >= ENOUGH_HELD
        self.folds = job.rows().folds if self._cross_validates else job.validation_fold

    def train(self) -> Trained:
        if not self._refits:
            return self._first
        job, first = self._job, self._first
        messages.note(f"training again to epoch {first.best_epoch}, with the validation set")
        with messages.without_warnings():  # The first training has given them all.
            last = _train(job.without_validation(), self._vocabulary, job.labelled)
        return dataclasses.replace(first, predictor=last.predictor)

    def train_without(self, fold: int) -> Trained:
        if not self._cross_validates:
            return self._first
        used, held = self._job.labelled.parted(np.flatnonzero(self.folds == fold).tolist())
        return _train(self._job.validated_on(held), self._vocabulary, used)

    @functools.cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary.of(self._job, self._job.labelled)


def train_to_best_epoch(job: Job) -> Trained:
    """Train on the training set, and keep the epoch that scores best on the validation set."""
    return _train(job, Vocabulary.of(job, job.train), job.train, chooses_epoch=True)


def _train(
    job: Job, vocabulary: Vocabulary, examples: Examples, chooses_epoch: bool = False
) -> Trained:
    if job.corrections:
        examples += job.train.take(CORRECTION_REPEATS * list(job.corrections))
    settings, train = job.settings, encode(examples, vocabulary.tokenizer, job.task)
    steps = max(steps_per_epoch(train, settings), _LEAST_STEPS if settings.fit_head else 0)
    rate = architectures.find_trainable(settings.model).learning_rate(settings, steps)
    schedule = Schedule(steps, functools.partial(LazyAdam, rate), chooses_epoch)
    return train_model(job, vocabulary, train, schedule)
