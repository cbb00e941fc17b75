"""Training a model together with its record of when not to answer."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from robust_repr.data.examples import Examples
from robust_repr.data.label_sets import is_multi_label
from robust_repr.data.labels import match_labels, quoted
from robust_repr.errors import InputError
from robust_repr.inference.precision import DECIMALS, PrecisionCurve
from robust_repr.inference.predictions import Abstention, Predictions
from robust_repr.inference.tasks import Task
from robust_repr.settings import Settings
from robust_repr.vectors import Vectors

if TYPE_CHECKING:
    from robust_repr.fitting.fit import Fitted

# The share of on-topic texts whose right answer is given up in order to refuse off-topic ones.
COST_OF_REFUSING = 0.015


def find_off_topic(name: str, label: Any, answers: Sequence[Any]) -> Any:
    """The off-topic `label`, if any, as the data spells it. `name` is its flag or argument."""
    if label is None:
        return None
    if is_multi_label(answers):
        raise InputError(
            f"{name} is for data with one label for each text. With several, give an off-topic "
            "text no label."
        )
    present = list(dict.fromkeys(answers))
    [found] = match_labels([label], present)
    if found not in present:
        raise InputError(f"{name} is {label!r}, but the data's labels are {quoted(present)}.")
    return found


def fit_abstaining(
    train: Examples,
    validation: Examples,
    settings: Settings,
    vectors: Vectors | None = None,
    *,
    off_topic: Any = None,
    **options: Any,
) -> "Fitted":
    """`fit_predictor`, whose `options` it takes, with the predictor's `abstention` filled in.

    The label `off_topic` becomes a class if `train` has it. If only `validation` does, those rows
    are not trained on, and count toward the precision curve alone.
    """
    from robust_repr.fitting.fit import fit_predictor

    strays: list[str] = []
    if off_topic is not None and off_topic not in train.labels:
        pairs = zip(validation.texts, validation.labels, strict=True)
        strays = [text for text, label in pairs if label == off_topic]
        validation = validation.take(i for i, y in enumerate(validation.labels) if y != off_topic)
    fitted = fit_predictor(train, validation, settings, vectors, **options)

    predictor, held = fitted.predictor, fitted.held_out
    parts = [held.probabilities, predictor.predict_proba(strays)]
    answers = [*held.labels, *[off_topic] * len(strays)]
    abstention = measure_abstention(np.concatenate(parts), answers, predictor.task, off_topic)
    predictor = dataclasses.replace(predictor, abstention=abstention)
    return dataclasses.replace(fitted, predictor=predictor)


def measure_abstention(
    probabilities: np.ndarray, answers: Sequence[Any], task: Task, off_topic: Any = None
) -> Abstention:
    """What held-out rows show of when to answer.

    Args:
        probabilities: A model's, for rows that it was not trained on.
        answers: Their true labels.
        task: The model's task.
        off_topic: The label of rows that should be refused, if any.

    Returns:
        The precision curve, and with `off_topic` the confidence below which to refuse.
    """
    if not len(answers):
        return Abstention(off_topic=off_topic)
    given = Predictions.from_probabilities(probabilities, task, off_topic=off_topic).given
    confidences, is_right = probabilities[given].round(DECIMALS), task.indicator(answers)[given]
    curve = PrecisionCurve.measure(confidences, is_right, int(task.chosen(probabilities).sum()))
    if off_topic is None or not is_right.any():
        return Abstention(curve, off_topic)
    spared = int(COST_OF_REFUSING * sum(answer != off_topic for answer in answers))
    rising = np.sort(confidences[is_right])
    return Abstention(curve, off_topic, float(rising[min(spared, len(rising) - 1)]))
