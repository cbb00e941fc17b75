"""The first stage of a fit: check the inputs, and settle the labels, weights and vectors."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from .._core import messages
from ..data.examples import Examples
from ..data.labels import flattened
from ..data.splits import hold_out
from ..data.stratified import VALIDATION
from ..errors import InputError
from ..inference import architectures
from ..inference.tasks import Task, task_for
from ..settings import Settings
from ..vectors import Vectors
from .distillation.class_names import Classes, pseudo_labelled, with_class_names
from .distillation.dataset import usable_unlabelled
from .job import Job, example_weights
from .neighbours import GUARDED
from .supervised import device_scope
from .vocabulary import for_language, vectors_for_texts


def prepare(
    train: Examples,
    validation: Examples,
    settings: Settings,
    vectors: Vectors | None,
    progress: bool,
    *,
    watched: Examples | None = None,
    labels: list[Any] | None = None,
    unlabelled: Sequence[str] = (),
    tested: Sequence[str] = (),
    off_topic: Any = None,
    classes: Classes | None = None,
) -> Job:
    """Turn the arguments of `fit_predictor` into a `Job`. These ones are optional:

    Args:
        watched: Rows that are scored after each epoch for the history. They choose nothing.
        labels: The model's classes. By default, they are the labels of the examples.
        unlabelled: Further texts for the teacher to label.
        tested: The texts of the test set. They are dropped from the unlabelled and general text.
        off_topic: The label of texts to refuse. It becomes a class if `train` has it. If only
            `validation` has it, those rows are used for the thresholds alone.
        classes: Classes with their descriptions. With them, there need be no labelled row.
    """
    architectures.find(settings.model).check(settings)
    device_scope(settings.devices)  # This comes first: devices are fixed once TensorFlow has run.
    if settings.penalty == "worst_case" and settings.lambda_:
        messages.note(f"worst_case guards against {GUARDED[settings.against]}; see --against")

    has_true_labels = bool(len(train)) or not classes
    if classes and not has_true_labels:
        unlabelled, labels = usable_unlabelled(unlabelled, (), tested, settings), sorted(classes)
        rows, classes, settings = pseudo_labelled(unlabelled, classes, settings)
        train, validation = hold_out(rows, VALIDATION, settings.seed)
    is_unlearned = off_topic is not None and off_topic not in train.labels
    positions = (i for i, y in enumerate(validation.labels) if is_unlearned and y == off_topic)
    validation, off_topic_rows = validation.parted(positions)

    task = _task_of([*train.labels, *validation.labels], labels)
    if classes or settings.recipe != "paper":
        train = with_class_names(train, validation, classes or {})
        labels = sorted({*task.labels, *flattened(train.labels)})
        task = task_for(train.labels + validation.labels, labels)
    if settings.class_weight == "balanced":
        train, validation = _balanced(train, validation, task)

    texts = [*train.texts, *validation.texts]
    unlabelled = usable_unlabelled(unlabelled, texts, tested, settings)
    settings = for_language(settings, texts, vectors)
    return Job(
        train=train,
        validation=validation,
        watched=watched,
        unlabelled=unlabelled,
        task=task,
        settings=settings,
        vectors=vectors or vectors_for_texts([*texts, *unlabelled], settings),
        progress=progress,
        tested=tested,
        off_topic=off_topic,
        off_topic_rows=off_topic_rows.take(off_topic_rows.distinct()),
        has_true_labels=has_true_labels,
    )


def _task_of(answers: list[Any], labels: list[Any] | None) -> Task:
    present = task_for(answers).labels
    if len(present) < 2:
        raise InputError(
            f"A classifier needs at least two classes, but the training labels are {present}. "
            "Add examples of another class, or check which column holds the labels."
        )
    return task_for(answers, labels)


def _balanced(train: Examples, validation: Examples, task: Task) -> tuple[Examples, Examples]:
    """Multiply each example's weight by its class's balancing weight, as scikit-learn does."""
    both = train + validation
    weights = (example_weights(both) * task.balancing_weights(task.targets(both.labels))).tolist()
    return (
        dataclasses.replace(train, weights=weights[: len(train)]),
        dataclasses.replace(validation, weights=weights[len(train) :]),
    )
