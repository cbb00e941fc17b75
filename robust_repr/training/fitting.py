"""From labelled texts to a `Predictor`. Every command and the estimator train through here."""

from dataclasses import dataclass
from typing import Any

import keras
import numpy as np

from robust_repr.data.examples import Examples
from robust_repr.data.tokens import RESERVED, Encoder
from robust_repr.errors import InputError
from robust_repr.inference.predictor import Predictor, warn_of_cut
from robust_repr.models import architectures
from robust_repr.plugins import load_function
from robust_repr.settings import Settings
from robust_repr.training.batches import Encoded, steps_per_epoch, training_batches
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
    if vectors is None:
        vectors = vectors_for_texts(train.texts, settings)
    vocabulary = build_vocabulary(train.texts, settings, vectors)
    parts = [train, validation] if watched is None else [train, validation, watched]
    encoded = [_encode(part, vocabulary.encoder, labels) for part in parts]

    # Most of the vocabulary never occurs here. Leaving those rows out of the model while it
    # trains changes no result, and saves their copies and their optimiser state.
    present = np.zeros(len(vocabulary.table), bool)
    for ids in (np.arange(len(RESERVED)), *(part.ids for part in encoded)):
        present[ids] = True
    encoded = [part.renumbered(np.cumsum(present, dtype=np.int32) - 1) for part in encoded]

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
    network = architectures.finished_network(weights, settings)
    predictor = Predictor(vocabulary.encoder, network, labels, settings)
    return Fitted(predictor, best.history, best.best_epoch)


def _train(
    model: keras.Model, data: Encoded, settings: Settings, callbacks: list[keras.callbacks.Callback]
) -> None:
    penalty = settings.penalty
    if isinstance(penalty, str) and ":" in penalty:
        penalty = load_function(penalty)
    trainer = RobustRegularizer(
        model, layer=settings.penalty_layer, lambda_=settings.lambda_, penalty=penalty
    )
    trainer.compile(
        optimizer=LazyAdam(settings.learning_rate),
        loss=keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        metrics=[keras.metrics.SparseCategoricalAccuracy(name="accuracy")],
        jit_compile=False,  # XLA would compile again for each length of batch.
    )
    trainer.fit(
        training_batches(data, settings),
        steps_per_epoch=steps_per_epoch(data, settings),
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
