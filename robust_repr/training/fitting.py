"""From labelled texts to a `Predictor`. Every command and the estimator train through here."""

import dataclasses
import functools
import warnings
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np

from robust_repr.data.examples import Examples
from robust_repr.data.tokens import RESERVED, Encoder
from robust_repr.errors import InputError, InputWarning
from robust_repr.inference.predictor import Predictor, warn_of_cut
from robust_repr.models import architectures
from robust_repr.settings import Settings
from robust_repr.training import penalties
from robust_repr.training.batches import Encoded, steps_per_epoch, training_batches
from robust_repr.training.calibration import fit_temperature
from robust_repr.training.devices import device_scope
from robust_repr.training.lazy_adam import LazyAdam
from robust_repr.training.monitor import KeepBest, Progress
from robust_repr.training.regularizer import RobustRegularizer
from robust_repr.training.vocabulary import build_vocabulary, vectors_for_texts
from robust_repr.vectors import Vectors


@dataclass(frozen=True)
class Fitted:
    predictor: Predictor
    history: list[dict[str, float]]
    best_epoch: int


def fit_predictor(
    train: Examples,
    validation: Examples,
    settings: Settings,
    vectors: Vectors | None = None,
    *,
    watched: Examples | None = None,
    progress: bool = False,
) -> Fitted:
    """Train, and keep the epoch that does best on `validation`.

    `watched` is scored after each epoch for the history, and has no effect on the model.
    """
    labels = sorted({*train.labels, *validation.labels})
    if len(labels) < 2:
        raise InputError(
            f"A classifier needs at least two classes, but the training labels are {labels}. "
            "Add examples of another class, or check which column holds the labels."
        )
    device_scope(settings.devices)  # First: devices are fixed once TensorFlow has run.
    if vectors is None:
        vectors = vectors_for_texts([*train.texts, *validation.texts], settings)
    encoder, best = _fit_once(train, validation, watched, labels, settings, vectors, progress)
    history, best_epoch, temperature = best.history, best.best_epoch, 1.0
    if settings.calibrate and len(validation):
        temperature = fit_temperature(best.best_logits, best.validation.classes)
    if settings.refit and len(validation):
        del best  # It holds a whole model and its optimiser.
        names = ("texts", "labels", "rows")
        both = Examples(*(getattr(train, name) + getattr(validation, name) for name in names))
        fixed = dataclasses.replace(settings, epochs=best_epoch)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", InputWarning)  # The first pass has given them all.
            encoder, best = _fit_once(both, both.take([]), None, labels, fixed, vectors, progress)

    *body, head, head_bias = best.best_weights
    weights = [*body, head / temperature, head_bias / temperature]
    network = architectures.finished_network(weights, settings)
    return Fitted(Predictor(encoder, network, labels, settings), history, best_epoch)


def _fit_once(
    train: Examples,
    validation: Examples,
    watched: Examples | None,
    labels: list[Any],
    settings: Settings,
    vectors: Vectors | None,
    progress: bool,
) -> tuple[Encoder, KeepBest]:
    """The encoder, and the record of training, whose best weights cover all its words."""
    vocabulary = build_vocabulary(train.texts, settings, vectors)
    parts = [train, validation] if watched is None else [train, validation, watched]
    encoded = [_encode(part, vocabulary.encoder, labels) for part in parts]

    # Most of the vocabulary never occurs here. Leaving those rows out of the model while it
    # trains changes no result, and saves their copies and their optimiser state.
    present = np.zeros(len(vocabulary.table), bool)
    for ids in (np.arange(len(RESERVED)), *(part.ids for part in encoded)):
        present[ids] = True
    encoded = [part.renumbered(np.cumsum(present, dtype=np.int32) - 1) for part in encoded]

    with device_scope(settings.devices):
        model = architectures.build_model(settings, vocabulary.table[present], len(labels))
    best = KeepBest(
        lambda model: architectures.live_network(model, settings),
        encoded[1],
        None if watched is None else encoded[2],
        settings,
    )
    _train(model, encoded[0], settings, [best, Progress()] if progress else [best])

    weights, position = best.best_weights, architectures.table_position(model)
    table = vocabulary.table.astype(np.float16)  # Halves the file; done now so saving is exact.
    table[present] = weights[position]
    weights[position] = table
    return vocabulary.encoder, best


def _train(
    model: keras.Model, data: Encoded, settings: Settings, callbacks: list[keras.callbacks.Callback]
) -> None:
    steps, penalty = steps_per_epoch(data, settings), settings.penalty
    if penalty == "adversarial":
        penalty = functools.partial(penalties.adversarial, epsilon=settings.epsilon)
    with device_scope(settings.devices):
        trainer = RobustRegularizer(
            model, layer=settings.penalty_layer, lambda_=settings.lambda_, penalty=penalty
        )
        trainer.compile(
            optimizer=LazyAdam(architectures.learning_rate(settings, steps)),
            loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True),
            metrics=[keras.metrics.SparseCategoricalAccuracy(name="accuracy")],
            jit_compile=False,  # XLA would compile again for each length of batch.
        )
    trainer.fit(
        training_batches(data, settings),
        steps_per_epoch=steps,
        epochs=settings.epochs,
        callbacks=callbacks,
        shuffle=False,
        verbose=0,
    )


def _encode(examples: Examples, encoder: Encoder, labels: list[Any]) -> Encoded:
    ids, offsets, cut = encoder.encode(examples.texts)
    for position in cut:
        warn_of_cut(examples.rows[position], encoder)
    number = {label: i for i, label in enumerate(labels)}
    classes = np.array([number.get(label, -1) for label in examples.labels], np.int32)
    return Encoded(ids, offsets, classes)
