"""From labelled texts to a `Predictor`. Every command and the estimator train through here."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from robust_repr._core import messages
from robust_repr._core.eight_bits import rounded_to_8_bits
from robust_repr.data.examples import Examples
from robust_repr.data.labels import flattened
from robust_repr.data.splits import hold_out
from robust_repr.data.stratified import VALIDATION
from robust_repr.errors import InputError
from robust_repr.fitting.cascade import own_encoders, teacher_encoders, with_second_stage
from robust_repr.fitting.distillation.class_names import (
    Classes,
    pseudo_labelled,
    telling_texts,
    with_class_names,
)
from robust_repr.fitting.distillation.dataset import usable_unlabelled
from robust_repr.fitting.distillation.student import distil
from robust_repr.fitting.encoder_head import fit_frozen
from robust_repr.fitting.heads import fit_blend
from robust_repr.fitting.job import Fit, Job, example_weights
from robust_repr.fitting.neighbours import GUARDED
from robust_repr.fitting.privacy import without_secrets
from robust_repr.fitting.supervised import device_scope, fit_supervised, refitted
from robust_repr.fitting.thresholds import measure_abstention
from robust_repr.fitting.vocabulary import for_language, vectors_for_texts
from robust_repr.inference import architectures
from robust_repr.inference.abstention import Abstention
from robust_repr.inference.architectures.cnn import CNN
from robust_repr.inference.architectures.encoder import FrozenEncoder
from robust_repr.inference.drift import WordProfile
from robust_repr.inference.tasks import Task, task_for
from robust_repr.settings import Settings
from robust_repr.vectors import Vectors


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
    classes: Classes | None = None,
) -> Fit:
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
        tested: Texts that the model will be tested on. They are dropped from `unlabelled`, and
            from the general text.
        off_topic: The label of texts to refuse. It becomes a class if `train` has it. If only
            `validation` does, those rows count toward the thresholds alone.
        classes: Classes with their descriptions. With them, there need be no labelled row.

    Returns:
        The model, its history, its held-out predictions and its teacher.
    """
    if classes and not len(train):
        return _fit_without_labels(classes, unlabelled, tested, settings, progress, off_topic)
    strays = validation.take([])
    if off_topic is not None and off_topic not in train.labels:
        positions = (i for i, label in enumerate(validation.labels) if label == off_topic)
        validation, strays = validation.parted(positions)
    task = _task_of([*train.labels, *validation.labels], labels)
    if classes or settings.recipe != "paper":
        train = with_class_names(train, validation, classes or {})
        task = task_for(
            train.labels + validation.labels, sorted({*task.labels, *flattened(train.labels)})
        )
    if settings.class_weight == "balanced":
        train, validation = _balanced(train, validation, task)
    architecture = architectures.find(settings.model)
    architecture.check(settings)
    device_scope(settings.devices)  # First: devices are fixed once TensorFlow has run.

    with messages.showing_notes(progress):
        if settings.penalty == "worst_case" and settings.lambda_:
            messages.note(f"worst_case guards against {GUARDED[settings.against]}; see --against")
        texts = [*train.texts, *validation.texts]
        others = usable_unlabelled(unlabelled, texts, tested, settings)
        settings = for_language(settings, texts, vectors)
        if vectors is None:
            vectors = vectors_for_texts([*texts, *others], settings)
        job = Job(train, validation, watched, others, task, settings, vectors, progress, tested)
        fit = _train(architecture, job)
        fit = _calibrated(fit.keeping(fit.held_out.distinct()), job)
        fit = _with_cascade(_tuned(fit), job)
        abstention = measure_abstention(fit, strays.take(strays.distinct()), off_topic)
    distinct = job.labelled.take(job.labelled.distinct()).written().texts
    abstention = dataclasses.replace(
        abstention, profile=WordProfile.of(map(without_secrets, distinct))
    )
    predictor = dataclasses.replace(fit.predictor, abstention=abstention, settings=settings)
    return dataclasses.replace(fit, predictor=predictor)


def _fit_without_labels(
    classes: Classes,
    unlabelled: Sequence[str],
    tested: Sequence[str],
    settings: Settings,
    progress: bool,
    off_topic: Any,
) -> Fit:
    """A model of guessed labels. They are no evidence, so it promises nothing."""
    if len(classes) < 2:
        raise InputError(
            f"A classifier needs at least two classes, but there is only {[*classes]}."
        )
    with messages.showing_notes(progress):
        texts = usable_unlabelled(unlabelled, (), tested, settings)
        if not texts:
            raise InputError("With no labelled row, there must be unlabelled texts to learn from.")
        rows, settings = pseudo_labelled(texts, classes, for_language(settings, texts))
    mute = classes.keys() - telling_texts(classes).keys() - set(rows.labels)
    fit = fit_predictor(
        *hold_out(rows, VALIDATION, settings.seed),
        settings,
        labels=sorted(classes),
        progress=progress,
        unlabelled=texts,
        classes={label: text for label, text in classes.items() if label not in mute},
    )
    abstention = Abstention(
        off_topic=off_topic, expects_words=True, profile=fit.predictor.abstention.profile
    )
    predictor = dataclasses.replace(fit.predictor, abstention=abstention)
    return dataclasses.replace(fit, predictor=predictor).keeping([])


@functools.singledispatch
def _train(architecture: architectures.Architecture, job: Job) -> Fit:
    """Any model that is trained by gradient descent. The others are registered below."""
    if job.settings.teacher != "none":
        fit = distil(job)
    else:
        if job.unlabelled:
            messages.warn("The unlabelled texts go unused without a teacher. Add --teacher=auto.")
        fit = refitted(fit_supervised(job), job)
    tokenizer, weights = fit.predictor.tokenizer, fit.predictor.network.weights()
    if not tokenizer.mixes:
        return fit
    weights["table"] = rounded_to_8_bits(weights["table"])
    return dataclasses.replace(fit, predictor=fit.predictor.with_weights(weights))


@_train.register
def _train_frozen(architecture: FrozenEncoder, job: Job) -> Fit:
    return fit_frozen(job)


def _task_of(answers: list[Any], labels: list[Any] | None) -> Task:
    present = task_for(answers).labels
    if len(present) < 2:
        raise InputError(
            f"A classifier needs at least two classes, but the training labels are {present}. "
            "Add examples of another class, or check which column holds the labels."
        )
    return task_for(answers, labels)


def _balanced(train: Examples, validation: Examples, task: Task) -> tuple[Examples, Examples]:
    """As in scikit-learn, a class's weight multiplies an example's own."""
    both = train + validation
    weights = (example_weights(both) * task.balancing_weights(task.targets(both.labels))).tolist()
    return (
        dataclasses.replace(train, weights=weights[: len(train)]),
        dataclasses.replace(validation, weights=weights[len(train) :]),
    )


def _calibrated(fit: Fit, job: Job) -> Fit:
    """The fit with the scale of its logits and its biases suited to held-out rows.

    A network that fits every training row is hardly moved by their weights. So where classes are
    weighted, each one's bias is fitted again, starting from the log of its weight.
    """
    task, weights = job.task, example_weights(fit.held_out)
    prior = _log_class_weights(job.labelled, task) if len(fit.held_out) else None
    if job.settings.calibrate or prior is not None:
        label_matrix = task.indicator(fit.held_out.labels)
        blend = fit_blend(task, [fit.logits], label_matrix, weights, prior)
        [factor] = blend.factors
        scale = 1 if job.settings.calibrate else factor
        fit = fit.rescaled(factor / scale, blend.offsets / scale)
    return fit


def _tuned(fit: Fit) -> Fit:
    """The fit with its labels' thresholds suited to held-out rows, if its task has any."""
    task, held = fit.predictor.task, fit.held_out
    task = task.tuned(fit.probabilities, task.targets(held.labels), example_weights(held))
    return dataclasses.replace(fit, predictor=dataclasses.replace(fit.predictor, task=task))


def _with_cascade(fit: Fit, job: Job) -> Fit:
    """The cascade, if that is the model. Otherwise the fit, with the cascade that it could be."""
    encoders, prior = teacher_encoders(fit), _log_class_weights(job.labelled, job.task)
    if architectures.find(job.settings.model).has_second_stage:
        if job.settings.pretrained != "auto" or not encoders:
            encoders = own_encoders(fit, job)
        return _tuned(with_second_stage(fit, encoders, prior))
    if job.settings.model != CNN.name or not encoders:
        return fit
    cascade = _tuned(with_second_stage(fit, encoders, prior)).predictor
    return dataclasses.replace(fit, cascade=cascade)


def _log_class_weights(examples: Examples, task: Task) -> np.ndarray | None:
    """The log of the mean weight of each class's examples; None if they hardly differ."""
    label_matrix = task.indicator(examples.labels)
    sizes = label_matrix.sum(axis=0)
    totals = example_weights(examples) @ label_matrix
    logs = np.log(np.where(sizes > 0, totals / np.maximum(sizes, 1), 1))
    return logs if np.ptp(logs) > 0.2 else None
