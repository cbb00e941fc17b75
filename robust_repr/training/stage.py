"""One pass of training: a vocabulary, a fresh model, and `fit` on a `RobustRegularizer`."""

import functools
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np

from robust_repr._core.settings import Settings
from robust_repr.data.examples import Examples
from robust_repr.inference.network import Network
from robust_repr.inference.predictor import warn_of_cut
from robust_repr.models import architectures
from robust_repr.regularization import penalties
from robust_repr.regularization.lazy_adam import LazyAdam
from robust_repr.regularization.regularizer import RobustRegularizer
from robust_repr.text.tokens import RESERVED, Encoder
from robust_repr.training.batches import Encoded, steps_per_epoch, training_batches
from robust_repr.training.devices import device_scope
from robust_repr.training.monitor import KeepBest, Progress
from robust_repr.training.naive_bayes import word_scores
from robust_repr.training.vocabulary import build_vocabulary
from robust_repr.vectors import Vectors


@dataclass(frozen=True)
class Stage:
    """The best epoch's weights, with the head's two last. `table` is the one of word vectors."""

    encoder: Encoder
    weights: list[np.ndarray]
    table: np.ndarray
    scores: np.ndarray | None
    validation: Encoded
    history: list[dict[str, float]]
    best_epoch: int

    def network(self, settings: Settings, temperature: float = 1.0) -> Network:
        *body, head, head_bias = self.weights
        weights = [*body, head / temperature, head_bias / temperature]
        scores = None if self.scores is None else self.scores / temperature
        return architectures.finished_network(weights, settings, scores)


def train_stage(
    train: Examples,
    validation: Examples,
    watched: Examples | None,
    labels: list[Any],
    settings: Settings,
    vectors: Vectors | None,
    progress: bool,
) -> Stage:
    vocabulary = build_vocabulary(train.texts, settings, vectors)
    encoder = vocabulary.encoder
    parts = [train, validation] if watched is None else [train, validation, watched]
    encoded = [_encode(part, encoder, labels) for part in parts]

    # Most of the vocabulary never occurs here. Leaving those rows out of the model while it
    # trains changes no result, and saves their copies and their optimiser state.
    present = np.zeros(len(vocabulary.table), bool)
    for ids in (np.arange(len(RESERVED)), *(part.ids for part in encoded)):
        present[ids] = True
    compact = [part.renumbered(np.cumsum(present, dtype=np.int32) - 1) for part in encoded]
    start = vocabulary.table[present]
    table = vocabulary.table.astype(np.float16)  # Halves the file; done now so saving is exact.
    del vocabulary

    with device_scope(settings.devices):
        model = architectures.build_model(settings, start, len(labels))
    best = KeepBest(
        lambda model: architectures.live_network(model, settings),
        compact[1],
        None if watched is None else compact[2],
        settings,
    )
    _train(model, compact[0], settings, [best, Progress()] if progress else [best])

    weights, position = best.best_weights, architectures.table_position(model)
    table[present], weights[position] = weights[position], table
    scores = None
    if settings.naive_bayes:
        scores = settings.naive_bayes * word_scores(encoded[0], encoder.trained, len(labels))
    return Stage(encoder, weights, table, scores, encoded[1], best.history, best.best_epoch)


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
