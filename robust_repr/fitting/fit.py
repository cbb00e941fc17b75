"""From labelled texts to a `Predictor`. Every command and the estimator train through here."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from robust_repr._core import messages
from robust_repr._core.eight_bits import rounded_to_8_bits
from robust_repr.data.examples import Examples
from robust_repr.errors import InputError
from robust_repr.fitting.abstaining import measure_abstention
from robust_repr.fitting.blending import blend_typos
from robust_repr.fitting.devices import device_scope
from robust_repr.fitting.distillation.dataset import usable_unlabelled
from robust_repr.fitting.distillation.distil import train_taught
from robust_repr.fitting.distillation.teacher import Teacher
from robust_repr.fitting.frozen import train_frozen
from robust_repr.fitting.job import Job
from robust_repr.fitting.outcome import Trained
from robust_repr.fitting.plain import refitted, train_plain
from robust_repr.fitting.vocabulary import vectors_for_texts
from robust_repr.inference import architectures
from robust_repr.inference.network import Weights
from robust_repr.inference.predictor import Predictor
from robust_repr.inference.tasks import task_for
from robust_repr.settings import Settings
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
    teacher: Teacher | None = None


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
    off_topic: Any = None,
) -> Fitted:
    """Train a model by these settings.

    Args:
        train: The training part.
        validation: Chooses the epoch or the teacher, and calibrates. It may be empty.
        settings: How to train.
        vectors: Word vectors that are already loaded.
        watched: Scored after each epoch for the history. It has no effect on the model.
        labels: The model's classes; by default, those of the examples.
        progress: Whether to show notes and progress bars.
        unlabelled: Further texts for the teacher to label.
        tested: Texts that the model will be tested on. They are dropped from `unlabelled`.
        off_topic: The label of texts to refuse. It becomes a class if `train` has it. If only
            `validation` does, those rows count toward the thresholds alone.

    Returns:
        The model, its history, its held-out predictions and its teacher.
    """
    strays: list[str] = []
    if off_topic is not None and off_topic not in train.labels:
        pairs = zip(validation.texts, validation.labels, strict=True)
        strays = [text for text, label in pairs if label == off_topic]
        validation = validation.take(i for i, y in enumerate(validation.labels) if y != off_topic)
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
        texts = [*train.texts, *validation.texts]
        others = usable_unlabelled(unlabelled, texts, tested, settings)
        if vectors is None:
            vectors = vectors_for_texts([*texts, *others], settings)
        trained = _train(Job(train, validation, watched, others, task, settings, vectors, progress))

    judged, weights, temperature = trained.judged, trained.weights, trained.temperature
    targets = task.targets(judged.examples.labels)
    if settings.calibrate and len(targets):
        temperature = task.temperature(judged.logits, targets, judged.weights)
    held_out = HeldOut(task.probabilities(judged.logits / temperature), judged.examples.labels)
    task = task.tuned(held_out.probabilities, targets)
    if settings.blend_typos:
        blend_typos(trained.encoder, weights["table"], weights.get("word_scores"))
    if trained.encoder.mixes:
        weights["table"] = rounded_to_8_bits(weights["table"])
    network = architecture.network(trained.blueprint, _with_temperature(weights, temperature))
    predictor = Predictor(
        trained.encoder, network, task, architecture.name, trained.blueprint, settings
    )
    probabilities = np.concatenate([held_out.probabilities, predictor.predict_proba(strays)])
    answers = [*held_out.labels, *[off_topic] * len(strays)]
    abstention = measure_abstention(probabilities, answers, task, off_topic)
    predictor = dataclasses.replace(predictor, abstention=abstention)
    return Fitted(predictor, trained.history, trained.best_epoch, held_out, trained.teacher)


def _train(job: Job) -> Trained:
    if architectures.find(job.settings.model).is_frozen:
        return train_frozen(job)
    if job.settings.teacher != "none":
        return train_taught(job)
    if job.unlabelled:
        messages.warn("The unlabelled texts go unused without a teacher. Add --teacher=auto.")
    return refitted(train_plain(job), job)


def _with_temperature(weights: Weights, temperature: float) -> Weights:
    """The weights whose logits are those of `weights` divided by `temperature`."""
    last = weights.keys() & {"head", "head_bias", "word_scores"}
    return {**weights, **{name: weights[name] / temperature for name in last}}
