"""What held-out rows show of when a model should not answer."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core import messages
from ..data.labels import is_multi_label, match_labels, quoted
from ..errors import InputError
from ..inference.abstention import DECIMALS, Abstention, PrecisionCurve, Predictions
from ..inference.drift import WordProfile
from ..inference.predictor import Predictor
from .job import HeldOut, Job
from .privacy import without_secrets

# The share of on-topic texts whose right answer is given up in order to refuse off-topic ones.
COST_OF_REFUSING = 0.015
_MOST_WORDLESS = (
    0.1  # With more held-out texts like `xkcvb`, such texts are what the task is about.
)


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


def measure_abstention(job: Job, predictor: Predictor, held_out: HeldOut) -> Abstention:
    """Return the precision and recall curves of a calibrated model, and its rule for refusing."""
    distinct = job.labelled.take(job.labelled.distinct()).written().texts
    profile, off_topic = WordProfile.of(map(without_secrets, distinct)), job.off_topic
    if not job.has_true_labels:  # Guessed labels cannot measure precision, so there are no curves.
        return Abstention(off_topic=off_topic, expects_words=True, profile=profile)
    task, held = predictor.task, held_out.rows + job.off_topic_rows
    on_topic = [text for text, y in zip(held.texts, held.labels, strict=True) if y != off_topic]
    wordless = sum(not predictor.legibility.knows(text) for text in on_topic)
    expects_words = wordless <= _MOST_WORDLESS * len(on_topic)
    if not len(held):
        return Abstention(off_topic=off_topic, expects_words=expects_words, profile=profile)
    logits = np.concatenate([held_out.logits, predictor.logits(job.off_topic_rows.texts)])
    probabilities = task.probabilities(logits)
    chosen, label_matrix = task.chosen(probabilities), task.indicator(held.labels)
    given = Predictions.from_probabilities(probabilities, task, off_topic=off_topic).given
    confidences, is_right = probabilities[given].round(DECIMALS), label_matrix[given]
    return Abstention(
        PrecisionCurve.measure(confidences, is_right, int(chosen.sum())),
        off_topic,
        0.0 if off_topic is None else _floor(confidences[is_right], len(on_topic)),
        tuple(map(PrecisionCurve.of_label, probabilities.T, chosen.T, label_matrix.T)),
        expects_words,
        profile,
    )


def _floor(right_confidences: np.ndarray, on_topic: int) -> float:
    """The confidence under which `COST_OF_REFUSING` of new on-topic texts lose a right answer.

    A new text falls below the k-th lowest of n held-out ones k times in n + 1.
    """
    rank = min(int(COST_OF_REFUSING * (on_topic + 1)), len(right_confidences))
    if not rank:
        messages.warn(
            f"{on_topic:,} held-out on-topic texts are too few to show which confidence is too "
            f"low; that takes {int(1 / COST_OF_REFUSING)}. So a text is refused only if the "
            "off-topic label is its likeliest, or no word of it is known. Add more rows."
        )
        return 0.0
    return float(np.sort(right_confidences)[rank - 1])
