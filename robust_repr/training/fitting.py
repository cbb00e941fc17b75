"""From labelled texts to a `Predictor`. Every command and the estimator train through here."""

import dataclasses
import gc
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from robust_repr import architectures
from robust_repr._core import messages
from robust_repr._core.eight_bits import rounded_to_8_bits
from robust_repr._core.settings import Settings
from robust_repr.data.examples import Examples
from robust_repr.errors import InputError, InputWarning
from robust_repr.inference.network import Weights
from robust_repr.inference.predictor import Predictor
from robust_repr.tasks import Task, task_for
from robust_repr.training.blending import blend_typos
from robust_repr.training.devices import device_scope
from robust_repr.training.monitor import logits_of
from robust_repr.training.stage import Stage, train_stage
from robust_repr.training.vocabulary import vectors_for_texts
from robust_repr.vectors import Vectors


@dataclass(frozen=True)
class HeldOut:
    """Calibrated predictions for labelled texts, by models that were not trained on them."""

    probabilities: np.ndarray
    labels: list[Any]


@dataclass(frozen=True)
class Fitted:
    predictor: Predictor
    history: list[dict[str, float]]
    best_epoch: int
    held_out: HeldOut
    teacher: Any = None


def fit_predictor(
    train: Examples,
    validation: Examples,
    settings: Settings,
    vectors: Vectors | None = None,
    *,
    watched: Examples | None = None,
    labels: list[Any] | None = None,
    progress: bool = False,
    unlabelled: Sequence[str] = (),
    tested: Sequence[str] = (),
) -> Fitted:
    """Train, and keep the epoch that does best on `validation`.

    `watched` is scored after each epoch for the history, and has no effect on the model.
    `labels` are the model's classes; by default, those of the examples.
    """
    answers = [*train.labels, *validation.labels]
    present = task_for(answers).labels
    if len(present) < 2:
        raise InputError(
            f"A classifier needs at least two classes, but the training labels are {present}. "
            "Add examples of another class, or check which column holds the labels."
        )
    task = task_for(answers, labels)
    architecture = architectures.find(settings.model)
    architecture.check(settings)
    device_scope(settings.devices)  # First: devices are fixed once TensorFlow has run.

    with messages.showing_notes(progress):
        if vectors is None:
            vectors = vectors_for_texts([*train.texts, *validation.texts], settings)
        stage = train_stage(train, validation, watched, task, settings, vectors, progress)
        history, best_epoch = stage.history, stage.best_epoch
        temperature = _temperature(stage, task, settings)
        logits = np.zeros((0, len(task.labels)))
        if len(validation):
            network = architecture.network(stage.blueprint, stage.weights)
            logits = logits_of(network, stage.validation)
        held_out = HeldOut(task.probabilities(logits / temperature), validation.labels)
        task = task.tuned(held_out.probabilities, stage.validation.targets)
        if settings.refit and len(validation):
            del stage
            gc.collect()  # Keras models hold cycles, and the first one's optimiser state is large.
            fixed = dataclasses.replace(settings, epochs=best_epoch)
            stage = _refit(_joined(train, validation), task, fixed, vectors, progress)

    if settings.blend_typos:
        blend_typos(stage.encoder, stage.weights["table"], stage.weights.get("word_scores"))
    if stage.encoder.mixes:
        stage.weights["table"] = rounded_to_8_bits(stage.weights["table"])
    network = architecture.network(stage.blueprint, _with_temperature(stage.weights, temperature))
    predictor = Predictor(
        stage.encoder, network, task, architecture.name, stage.blueprint, settings
    )
    return Fitted(predictor, history, best_epoch, held_out)


def _temperature(stage: Stage, task: Task, settings: Settings) -> float:
    held = stage.validation
    if not (settings.calibrate and len(held)):
        return 1.0
    network = architectures.find(settings.model).network(stage.blueprint, stage.weights)
    return task.temperature(logits_of(network, held), held.targets, held.weights)


def _with_temperature(weights: Weights, temperature: float) -> Weights:
    """The weights whose logits are those of `weights` divided by `temperature`."""
    last = weights.keys() & {"head", "head_bias", "word_scores"}
    return {**weights, **{name: weights[name] / temperature for name in last}}


def _refit(
    examples: Examples, task: Task, settings: Settings, vectors: Vectors | None, progress: bool
) -> Stage:
    if progress:
        messages.note(f"training again to epoch {settings.epochs}, with the validation part")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InputWarning)  # The first stage has given them all.
        return train_stage(examples, examples.take([]), None, task, settings, vectors, progress)


def _joined(first: Examples, second: Examples) -> Examples:
    weights = None
    if first.weights is not None and second.weights is not None:
        weights = first.weights + second.weights
    texts, labels = first.texts + second.texts, first.labels + second.labels
    return Examples(texts, labels, first.rows + second.rows, weights=weights)
