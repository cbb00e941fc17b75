"""What held-out rows show of when a model should not answer."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from robust_repr.data.label_sets import is_multi_label
from robust_repr.data.labels import match_labels, quoted
from robust_repr.errors import InputError
from robust_repr.inference.precision import DECIMALS, PrecisionCurve
from robust_repr.inference.predictions import Abstention, Predictions
from robust_repr.inference.tasks import Task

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
