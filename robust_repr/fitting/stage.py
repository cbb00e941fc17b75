"""One pass of training: a vocabulary, a fresh model, and `fit` on a `RobustRegularizer`."""

import dataclasses
import functools
from collections.abc import Callable
from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf

from robust_repr.data.examples import Examples
from robust_repr.data.tokens import BaseEncoder
from robust_repr.fitting.averaging import AverageWeights
from robust_repr.fitting.batches import Encoded, steps_per_epoch, training_batches
from robust_repr.fitting.compact import CompactTable
from robust_repr.fitting.devices import device_scope
from robust_repr.fitting.head_start import LEAST_STEPS, start_from_fitted_head
from robust_repr.fitting.monitor import KeepBest, Progress, ScoreEpochs
from robust_repr.fitting.naive_bayes import word_scores
from robust_repr.fitting.vocabulary import Vocabulary, build_vocabulary
from robust_repr.inference import architectures
from robust_repr.inference.architectures.architecture import NetworkConfig
from robust_repr.inference.network import Weights
from robust_repr.inference.predictor import warn_of_cut
from robust_repr.inference.tasks import Task
from robust_repr.settings import Settings
from robust_repr.training import penalties
from robust_repr.training.lazy_adam import LazyAdam
from robust_repr.training.regularizer import RobustRegularizer
from robust_repr.vectors import Vectors


@dataclass(frozen=True)
class Stage:
    """The best epoch's weights, with what it takes to make a network of them and to score it."""

    encoder: BaseEncoder
    blueprint: NetworkConfig
    weights: Weights
    validation: Encoded
    history: list[dict[str, float]]
    best_epoch: int


@dataclass(frozen=True)
class Schedule:
    """How to train. With `soft` targets, which are probabilities, the last epoch is kept."""

    steps: int  # In an epoch.
    optimizer: Callable[[], keras.optimizers.Optimizer]
    soft: bool = False


def train_stage(
    train: Examples,
    validation: Examples,
    watched: Examples | None,
    task: Task,
    settings: Settings,
    vectors: Vectors | None,
    progress: bool,
) -> Stage:
    """Train on the labels of `train`."""
    vocabulary = build_vocabulary(train.texts, settings, vectors)
    parts = [train, validation] if watched is None else [train, validation, watched]
    encoded = [encode(part, vocabulary.encoder, task) for part in parts]
    steps = max(steps_per_epoch(encoded[0], settings), LEAST_STEPS if settings.fit_head else 0)
    rate = architectures.find(settings.model).learning_rate(settings, steps)
    schedule = Schedule(steps, functools.partial(LazyAdam, rate))
    return fit_stage(vocabulary, encoded, task, settings, progress, schedule)


def fit_stage(
    vocabulary: Vocabulary,
    encoded: list[Encoded],
    task: Task,
    settings: Settings,
    progress: bool,
    schedule: Schedule,
) -> Stage:
    """Train a fresh model. `encoded` are the training, validation and perhaps watched parts."""
    architecture, num_classes = architectures.find(settings.model), len(task.labels)
    encoder, compact = vocabulary.encoder, CompactTable(vocabulary.table, encoded)
    taught, held, *others = compact.parts
    if settings.class_weight == "balanced":
        taught, held = _balanced(taught, task), _balanced(held, task)

    with device_scope(settings.devices):
        model = architecture.starting_model(settings, compact.start, num_classes)
    if settings.fit_head:
        start_from_fitted_head(model, task, taught)
    else:
        model.get_layer("logits").bias.assign(task.starting_bias(taught.targets))
    blueprint = architecture.blueprint(settings, compact.start, num_classes)
    network = architecture.live_network(model, blueprint)
    scoring = ScoreEpochs(network, task, held, others[0] if others else None)
    best = KeepBest(None if schedule.soft else settings.patience)
    callbacks = compact.callbacks()
    # Thresholds are tuned on one model and kept for the refitted one, so both must be steady.
    shares_thresholds = task.multi_label and settings.refit and not schedule.soft
    if settings.average_weights or shares_thresholds:
        callbacks.append(AverageWeights())
    callbacks += [scoring, best, Progress(task)] if progress else [scoring, best]
    batches = training_batches(
        taught,
        settings,
        bucketed=architecture.computes_on_padding,
        spare_ends=encoder.marks_ends,
    )
    _train(model, task, batches, schedule, settings, callbacks)

    table = vocabulary.table.astype(np.float16)  # Halves the file; done now so saving is exact.
    table[compact.used] = compact.own_rows(best.weights["table"])
    weights = {**best.weights, "table": table}
    if settings.naive_bayes and not task.multi_label:
        scores = word_scores(encoded[0], encoder.trained, num_classes)
        weights["word_scores"] = settings.naive_bayes * scores
    blueprint = architecture.blueprint(settings, table, num_classes)
    if encoder.mixes:
        blueprint["mixtures"] = True
    return Stage(encoder, blueprint, weights, encoded[1], scoring.history, best.epoch)


def _train(
    model: keras.Model,
    task: Task,
    batches: tf.data.Dataset,
    schedule: Schedule,
    settings: Settings,
    callbacks: list[keras.callbacks.Callback],
) -> None:
    penalty = settings.penalty
    if penalty == "adversarial":
        penalty = functools.partial(penalties.adversarial, epsilon=settings.epsilon)
    with device_scope(settings.devices):
        trainer = RobustRegularizer(
            model, layer=settings.penalty_layer, lambda_=settings.lambda_, penalty=penalty
        )
        trainer.compile(
            optimizer=schedule.optimizer(),
            loss=task.keras_loss(schedule.soft),
            metrics=[task.keras_metric(schedule.soft)],
            jit_compile=False,  # XLA would compile again for each length of batch.
        )
    trainer.fit(
        batches,
        steps_per_epoch=schedule.steps,
        epochs=settings.epochs,
        callbacks=callbacks,
        shuffle=False,
        verbose=0,
    )


def encode(examples: Examples, encoder: BaseEncoder, task: Task) -> Encoded:
    ids, offsets, cut = encoder.encode(examples.texts)
    for position in cut:
        warn_of_cut(examples.rows[position], encoder)
    weights = None if examples.weights is None else np.array(examples.weights)
    return Encoded(ids, offsets, task.targets(examples.labels), weights)


def _balanced(data: Encoded, task: Task) -> Encoded:
    """As in scikit-learn, a class's weight multiplies an example's own."""
    weights = task.balancing_weights(data.targets)
    if data.weights is not None:
        weights = weights * data.weights
    return dataclasses.replace(data, weights=weights)
