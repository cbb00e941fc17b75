"""Trains a model on the labelled rows alone, without a teacher."""

import dataclasses
import functools

import numpy as np

from .._core import messages
from ..data.examples import Examples
from ..inference import architectures
from ..training.lazy_adam import LazyAdam
from .batches import steps_per_epoch
from .job import ENOUGH_HELD, HeldOut, Job, Trained, TrainingSet
from .supervised import Schedule, encode, train_model
from .vocabulary import Vocabulary, build_vocabulary

_LEAST_STEPS = 40  # The least steps in an epoch under `fit_head`. Fewer would change nothing.


class LabelledSet(TrainingSet):
    """The labelled rows. A first model chooses the epoch, and `refit` then trains on all rows.

    Args:
        job: What to train.
        first: The result of `train_to_best_epoch`, if an earlier stage has it already.
    """

    def __init__(self, job: Job, first: Trained | None) -> None:
        self._first = first or train_to_best_epoch(job)
        self._refits = job.settings.refit and len(job.validation) > 0
        settings = dataclasses.replace(job.settings, epochs=self._first.best_epoch)
        self._job = dataclasses.replace(job, settings=settings, watched=None)
        if self._refits and not job.has_enough_validation:
            is_cheap = architectures.find(settings.model).uses_word_vectors  # A transformer is not.
            if is_cheap and len(job.labelled.distinct()) >= ENOUGH_HELD:
                self.folds = job.rows().folds

    def train(self) -> Trained:
        if not self._refits:
            return self._first
        job, first = self._job, self._first
        messages.note(f"training again to epoch {first.best_epoch}, with the validation set")
        with messages.without_warnings():  # The first training has given them all.
            last = _train(job.without_validation(), self._vocabulary, job.labelled)
        return Trained(last.predictor, first.held_out, first.best_epoch)

    def predict_fold(self, fold: int) -> HeldOut:
        used, held = self._job.labelled.parted(np.flatnonzero(self.folds == fold).tolist())
        return _train(self._job.validated_on(held), self._vocabulary, used).held_out

    @functools.cached_property
    def _vocabulary(self) -> Vocabulary:
        return build_vocabulary(self._job.labelled, self._job.settings, self._job.vectors)


def train_to_best_epoch(job: Job) -> Trained:
    """Train on the training set, and keep the epoch that scores best on the validation set."""
    vocabulary = build_vocabulary(job.train, job.settings, job.vectors)
    return _train(job, vocabulary, job.train, chooses_epoch=True)


def _train(
    job: Job, vocabulary: Vocabulary, examples: Examples, chooses_epoch: bool = False
) -> Trained:
    settings, train = job.settings, encode(examples, vocabulary.tokenizer, job.task)
    steps = max(steps_per_epoch(train, settings), _LEAST_STEPS if settings.fit_head else 0)
    rate = architectures.find_trainable(settings.model).learning_rate(settings, steps)
    schedule = Schedule(steps, functools.partial(LazyAdam, rate), chooses_epoch)
    return train_model(job, vocabulary, train, schedule)
