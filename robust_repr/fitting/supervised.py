"""Trains one Keras model on any targets, by calling `fit` on a `RobustRegularizer`."""

import contextlib
import functools
import gc
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from .._core.eight_bits import rounded_to_8_bits
from ..data.examples import Examples
from ..data.tokens import RESERVED, BaseTokenizer, pad
from ..errors import InputError
from ..inference import architectures
from ..inference.network import Weights
from ..inference.predictor import Predictor, warn_of_cut
from ..inference.tasks import Task
from ..models.weights import set_weights
from ..settings import Settings
from ..training import penalties
from ..training.regularizer import RobustRegularizer
from .batches import CompactTable, Encoded, training_batches
from .callbacks import AverageWeights, KeepBest, Progress, ScoreEpochs, logits_of
from .heads import logistic_head
from .job import Job, Trained
from .vocabulary import Vocabulary

MOST_CPU_DEVICES = 64
MOST_SCORES = 500_000  # The most naive Bayes scores. With many classes, rare words get none.
_HEAD_ROWS, _HEAD_DECAY, _HEAD_BATCH = 4000, 0.1, 32


@dataclass(frozen=True)
class Schedule:
    """How long to train, with which optimiser, and from which weights."""

    steps: int  # The steps in an epoch.
    optimizer: Callable[[], keras.optimizers.Optimizer]
    chooses_epoch: bool = False  # Whether to keep the best epoch, rather than the last.
    soft: bool = False  # Whether the targets are probabilities.
    start: Weights | None = None  # The weights of an earlier model to go on from.


def train_model(job: Job, vocabulary: Vocabulary, train: Encoded, schedule: Schedule) -> Trained:
    """Train a fresh model on `train`, scoring each epoch on the validation and watched rows."""
    gc.collect()  # Keras models hold cycles, and an earlier one's optimiser state is large.
    task, settings, tokenizer = job.task, job.settings, vocabulary.tokenizer
    architecture, num_classes = architectures.find_trainable(settings.model), len(task.labels)
    parts = [job.validation] if job.watched is None else [job.validation, job.watched]
    scored = [encode(part, tokenizer, task) for part in parts]
    penalty, neighbours = penalties.get(settings.penalty), None
    if penalty is penalties.worst_case:
        neighbours = vocabulary.neighbours(settings.against, train.ids)
    table = vocabulary.table if schedule.start is None else schedule.start["table"]
    compact = CompactTable(
        table.astype(np.float32, copy=False), [train, *scored], neighbours and neighbours[0]
    )
    if neighbours:
        penalty = functools.partial(penalty, **compact.compacted(*neighbours))
    examples, held, *watched = compact.parts

    with device_scope(settings.devices):
        model = architecture.starting_model(settings, compact.start, num_classes)
    if schedule.start is not None:
        set_weights(model, schedule.start | {"table": compact.start})
    elif settings.fit_head:
        start_from_fitted_head(model, task, examples)
    else:
        model.get_layer("logits").bias.assign(task.starting_bias(examples.targets))
    config = architecture.config(settings, compact.start, num_classes)
    scoring = ScoreEpochs(architecture.live_network(model, config), task, held, *watched)
    best = KeepBest(settings.patience if schedule.chooses_epoch else None)
    callbacks = compact.callbacks()
    # Thresholds are tuned on one model and kept for the refitted one, so both must be steady.
    shares_thresholds = task.multi_label and settings.refit and not schedule.soft
    if settings.average_weights or shares_thresholds:
        callbacks.append(AverageWeights())
    callbacks += [scoring, best, Progress(task)] if job.progress else [scoring, best]
    batches = training_batches(
        examples,
        settings,
        bucketed=architecture.computes_on_padding,
        spare_ends=tokenizer.marks_ends,
    )
    _train(model, penalty, task, batches, schedule, settings, callbacks)

    table = table.astype(
        np.float16
    )  # This halves the file. It is done now so that saving is exact.
    table[compact.used] = compact.own_rows(best.weights["table"])
    weights = {**best.weights, "table": table}
    if settings.naive_bayes and not (task.multi_label or schedule.soft):
        scores = word_scores(train, tokenizer.trained, num_classes)
        weights["word_scores"] = settings.naive_bayes * scores
    config = architecture.config(settings, table, num_classes)
    if tokenizer.mixes:
        config["mixtures"] = True
    logits = logits_of(architecture.network(config, weights), scored[0], num_classes)
    if tokenizer.mixes:
        weights["table"] = rounded_to_8_bits(table)
    network = architecture.network(config, weights)
    predictor = Predictor(tokenizer, network, task, architecture.name, config, settings)
    return Trained(predictor, logits, scoring.history, best.epoch)


def _train(
    model: keras.Model,
    penalty: penalties.Penalty,
    task: Task,
    batches: tf.data.Dataset,
    schedule: Schedule,
    settings: Settings,
    callbacks: list[keras.callbacks.Callback],
) -> None:
    if penalty is penalties.adversarial:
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
        # A step that has to make variables is traced twice.
        trainer.optimizer.build(trainer.trainable_weights)
    trainer.fit(
        batches,
        steps_per_epoch=schedule.steps,
        epochs=settings.epochs,
        callbacks=callbacks,
        shuffle=False,
        verbose=0,
    )


def encode(examples: Examples, tokenizer: BaseTokenizer, task: Task) -> Encoded:
    """Return the examples as token ids and targets, with a warning if any text was cut."""
    ids, offsets, cut = tokenizer.encode(examples.texts)
    warn_of_cut(cut, examples.rows, tokenizer)
    weights = None if examples.weights is None else np.array(examples.weights)
    return Encoded(ids, offsets, task.targets(examples.labels), weights)


def start_from_fitted_head(model: keras.Model, task: Task, data: Encoded) -> None:
    """Set the layer `logits` to a logistic regression on the present output of the layer `h`."""
    chosen = np.random.default_rng(0).permutation(len(data))[:_HEAD_ROWS]
    data = data.take(chosen[np.argsort(np.diff(data.offsets)[chosen], kind="stable")])
    layers = keras.Model(model.input, model.get_layer("h").output)
    represent = tf.function(layers, [tf.TensorSpec((None, None), tf.int32)], autograph=False)
    parts = map(
        data.take, np.split(np.arange(len(data)), range(_HEAD_BATCH, len(data), _HEAD_BATCH))
    )
    vectors = np.concatenate([represent(pad(part.ids, part.offsets)) for part in parts])
    label_matrix = data.targets
    if label_matrix.ndim == 1:
        label_matrix = label_matrix[:, None] == np.arange(len(task.labels))
    weights = np.ones(len(data)) if data.weights is None else data.weights
    head = logistic_head(task, vectors, label_matrix, weights, _HEAD_DECAY)
    model.get_layer("logits").set_weights([head.matrix, head.bias])


def word_scores(data: Encoded, words: int, num_classes: int) -> np.ndarray:
    """Return naive Bayes scores: ln P(word | class), smoothed, minus its mean over the classes.

    A word counts once in a text. Ids are in order of frequency, and `words` of them were seen.
    """
    words = max(min(words, MOST_SCORES // num_classes), len(RESERVED))
    texts = np.repeat(np.arange(len(data)), np.diff(data.offsets))
    kept = (data.ids >= len(RESERVED)) & (data.ids < words)
    texts, ids = np.divmod(np.unique(texts[kept] * words + data.ids[kept]), words)
    counts = np.ones((words, num_classes))
    np.add.at(
        counts, (ids, data.targets[texts]), 1 if data.weights is None else data.weights[texts]
    )
    scores = np.log(counts / counts.sum(axis=0))
    scores -= scores.mean(axis=1, keepdims=True)
    scores[: len(RESERVED)] = 0
    return scores.astype(np.float32)


def device_scope(count: int) -> AbstractContextManager[Any]:
    """Return the scope in which to build and compile a model that trains on `count` devices."""
    return contextlib.nullcontext() if count == 1 else mirrored(count).scope()


@functools.cache
def mirrored(count: int) -> tf.distribute.MirroredStrategy:
    """Return a `MirroredStrategy` over `count` GPUs, or over logical CPU devices if it has none."""
    kind = "GPU" if tf.config.get_visible_devices("GPU") else "CPU"
    if kind == "CPU":
        if count > MOST_CPU_DEVICES:
            raise InputError(f"devices must be at most {MOST_CPU_DEVICES} on a CPU, not {count}.")
        with contextlib.suppress(RuntimeError):  # Too late once TensorFlow has run anything.
            tf.config.set_logical_device_configuration(
                tf.config.list_physical_devices("CPU")[0],
                [tf.config.LogicalDeviceConfiguration()] * count,
            )
    devices = tf.config.list_logical_devices(kind)
    if len(devices) < count:
        remedy = "" if kind == "GPU" else ", or train in a process that has not yet used TensorFlow"
        raise InputError(
            f"devices is {count}, but TensorFlow has {len(devices)} {kind} "
            f"device{'s' * (len(devices) > 1)}. Lower --devices{remedy}."
        )
    return tf.distribute.MirroredStrategy(devices[:count])
