"""Training a model on a teacher's probabilities."""

import dataclasses
import gc
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from robust_repr._core import messages
from robust_repr.fitting.batches import Encoded, steps_per_epoch
from robust_repr.fitting.distillation.dataset import Lessons
from robust_repr.fitting.monitor import logits_of
from robust_repr.fitting.stage import Schedule, Stage, fit_stage
from robust_repr.fitting.vocabulary import Vocabulary
from robust_repr.inference import architectures
from robust_repr.settings import Settings
from robust_repr.training.lazy_adam import LazyAdam

EPOCHS = 3
MASKED = 0.05  # The least share of words that the student does not see.
RATE, TABLE_RATE = 2.0, 5.0  # Times `learning_rate`, at the first step. Both fall to 0.
TRIAL = 1 / 3  # The share of the steps that a student takes if it only serves to be judged.


class _StudentAdam(LazyAdam):
    """A word is met seldom, so the table takes longer steps than the other weights."""

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        factor = TABLE_RATE / RATE if isinstance(gradient, tf.IndexedSlices) else 1
        super().update_step(gradient, variable, factor * learning_rate)


def train_student(
    lessons: Lessons,
    vocabulary: Vocabulary,
    settings: Settings,
    *,
    fold: int | None = None,
    scored: list[Encoded],
    share: float = 1.0,
    progress: bool = False,
) -> Stage:
    """A student that never met `fold`, trained for a `share` of the usual steps.

    `scored` are its validation part and perhaps a watched one. They choose nothing.
    """
    gc.collect()  # Keras models hold cycles, and an earlier one's optimiser state is large.
    taught = lessons.without(fold)
    settings = dataclasses.replace(
        settings,
        epochs=min(settings.epochs, EPOCHS),
        train_mask=max(settings.train_mask, MASKED),
        naive_bayes=0.0,
        class_weight="none",  # The lessons' weights have it.
    )
    steps = max(1, round(share * steps_per_epoch(taught, settings)))

    def optimizer() -> LazyAdam:
        rate = architectures.find(settings.model).learning_rate(settings, steps)
        if not isinstance(rate, float):  # The architecture has a schedule of its own.
            return LazyAdam(rate)
        total = steps * settings.epochs
        return _StudentAdam(keras.optimizers.schedules.PolynomialDecay(RATE * rate, total, 0.0))

    schedule = Schedule(steps, optimizer, soft=True)
    return fit_stage(vocabulary, [taught, *scored], lessons.rows.task, settings, progress, schedule)


def try_students(
    lessons: Lessons,
    vocabulary: Vocabulary,
    settings: Settings,
    labelled: Encoded,
    watched: list[Encoded],
) -> tuple[np.ndarray, list[dict[str, float]]]:
    """Each held row's logits from a briefly trained student without it, and their mean history."""
    rows, architecture = lessons.rows, architectures.find(settings.model)
    logits, histories = np.zeros(rows.marks.shape, np.float32), []
    for fold in messages.progress_bar(rows.fold_numbers, desc="trial students"):
        held = labelled.take(np.flatnonzero(rows.folds == fold))
        scored = [held, *watched]
        stage = train_student(lessons, vocabulary, settings, fold=fold, scored=scored, share=TRIAL)
        network = architecture.network(stage.blueprint, stage.weights)
        logits[rows.folds == fold] = logits_of(network, held)
        histories.append(stage.history)
    means = [
        {name: float(np.mean([record[name] for record in records])) for name in records[0]}
        for records in zip(*histories, strict=True)
    ]
    return logits[rows.held], [{**record, "epoch": int(record["epoch"])} for record in means]
