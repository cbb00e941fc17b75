"""The first stage of training: check the inputs, and choose the labels, weights and vectors."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core import messages
from ..data.examples import Examples
from ..data.labels import flattened
from ..data.rules_file import Rule
from ..data.splits import hold_out, units_of
from ..data.stratified import VALIDATION
from ..data.trained_on import was_trained_on
from ..errors import InputError
from ..inference import architectures
from ..inference.model_file import load_predictor
from ..inference.rules import Rules
from ..inference.tasks import Task, task_for
from ..settings import Settings
from ..text.compiling import expect_large_job
from ..vectors import Vectors
from .distillation.class_names import Classes, pseudo_labelled, with_class_names
from .distillation.dataset import usable_unlabelled
from .distillation.general_text import general_sentences
from .distillation.teacher import ENGLISH_ENCODERS, auto_encoders, is_saved_model, teacher_names
from .job import ENOUGH_HELD, Job, example_weights
from .languages import is_english
from .neighbours import GUARDED
from .supervised import device_scope
from .vocabulary import for_language, vectors_for_texts

_CORRECTION_COPIES = 4
_OFF_TOPIC_EVIDENCE = 200  # With so many held-out off-topic rows, a recall is known to 3.5 points.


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
    corrections: Examples | None = None,
    rules: Sequence[Rule] = (),
) -> Job:
    """Check the arguments of `fit_predictor`, and return a `Job`. The optional ones are below.

    Args:
        watched: Rows that are scored after each epoch for the history. They choose nothing.
        labels: The model's classes. By default, they are the labels of the examples.
        unlabelled: Further texts for the teacher to label.
        tested: The texts of the test set. They are dropped from the unlabelled and general text.
        off_topic: The label of texts to refuse. It becomes a class if `train` has it. If only
            `validation` has it, those rows are used for the thresholds alone.
        classes: Classes with their descriptions. With them, there need be no labelled row.
        corrections: Rows that the model must learn. They are never held out.
        rules: The owner's spellings, protected words and label rules.
    """
    architectures.find(settings.model).check(settings)
    expect_large_job()  # Otherwise the last digits would depend on when compiling ends.
    device_scope(settings.devices)  # This comes first: devices are fixed once TensorFlow has run.
    if settings.penalty == "worst_case" and settings.lambda_:
        messages.note(f"worst_case guards against {GUARDED[settings.against]}; see --against")

    levels, has_true_labels = train.levels, bool(len(train)) or not classes
    if classes and not has_true_labels:
        unlabelled, labels = usable_unlabelled(unlabelled, (), tested, settings), sorted(classes)
        rows, classes, settings = pseudo_labelled(unlabelled, classes, settings)
        train, validation = hold_out(rows, VALIDATION, settings.seed)
    train, validation, off_topic_rows = _set_off_topic_rows_aside(train, validation, off_topic)
    never_held = _known_to_teacher([*train.texts, *validation.texts], settings)
    validation, known = validation.parted(
        i for i, t in enumerate(validation.texts) if t in never_held
    )
    train = train + known if known else train
    first_correction = len(train)
    if corrections:
        train = _with_corrections(train, corrections)
        never_held |= set(corrections.texts)
        labels = labels and sorted({*labels, *flattened(corrections.labels)})
    correction_rows = range(first_correction, len(train))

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
    wants_general_text = _wants_general_text(texts, settings)
    return Job(
        train=train,
        validation=validation,
        watched=watched,
        unlabelled=unlabelled,
        task=task,
        settings=settings,
        vectors=vectors or vectors_for_texts([*texts, *unlabelled], settings),
        progress=progress,
        general_text=general_sentences(tested) if wants_general_text else [],
        wants_general_text=wants_general_text,
        never_held=frozenset(never_held),
        corrections=correction_rows,
        rules=Rules.checked(rules, [*task.labels, *[off_topic] * (off_topic is not None)]),
        levels=levels,
        off_topic=off_topic,
        off_topic_rows=off_topic_rows.take(off_topic_rows.distinct()),
        has_true_labels=has_true_labels,
    )


def _set_off_topic_rows_aside(
    train: Examples, validation: Examples, off_topic: Any
) -> tuple[Examples, Examples, Examples]:
    """Return both sets without the off-topic rows that only set thresholds, and those rows.

    If the training set has no such rows, they are all in the validation set. If it has plenty but
    few would be held out, some more are set aside, so that `recall` can be met for this label.
    """
    own, held = ([i for i, y in enumerate(s.labels) if y == off_topic] for s in (train, validation))
    if not own:
        return train, *validation.parted(held)
    wanted = min(_OFF_TOPIC_EVIDENCE - len(held), len(own) // 4)
    if len(validation.distinct()) < ENOUGH_HELD or wanted <= 0:
        return train, validation, validation.take([])
    units = (
        each for _, each in sorted(units_of(train).items()) if train.labels[each[0]] == off_topic
    )
    aside = [i for unit in itertools.islice(units, wanted) for i in unit if i in own]
    train, rows = train.parted(aside)
    return train, validation, rows


def _known_to_teacher(texts: list[str], settings: Settings) -> set[str]:
    """Return the texts that a saved teacher was trained on. It would only repeat their labels."""
    known: set[str] = set()
    for name in filter(is_saved_model, teacher_names(settings)):
        if (flags := was_trained_on(name, texts)) is not None:
            known.update(itertools.compress(texts, flags))
        else:
            predictor = load_predictor(name)
            known.update(itertools.compress(texts, predictor.trained_on.may_hold(texts)))
    return known


def _with_corrections(train: Examples, corrections: Examples) -> Examples:
    """Append several copies of each correction. Copies move every kind of model; weights do not."""
    copies = corrections.take(np.arange(len(corrections)).repeat(_CORRECTION_COPIES).tolist())
    groups = [f"correction {row}" for row in copies.rows]
    files = copies.files or ["corrections"] * len(copies)
    return train + dataclasses.replace(
        copies, groups=groups, files=files, weights=[1.0] * len(copies)
    )


def _wants_general_text(texts: list[str], settings: Settings) -> bool:
    """Return whether to download general English text: only if an encoder may be downloaded too."""
    names = {*auto_encoders(settings), *teacher_names(settings)}
    has_use = settings.select or settings.teacher != "none"
    return has_use and not names.isdisjoint(ENGLISH_ENCODERS) and is_english(texts)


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
