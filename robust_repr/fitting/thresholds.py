"""Measures, on held-out rows, the confidence at which a model should answer."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core import messages
from ..data.labels import is_multi_label, match_labels, quoted
from ..errors import InputError
from ..inference.abstention import DECIMALS, Abstention, PrecisionCurve, Predictions
from ..inference.drift import WordProfile
from ..inference.levels import Levels
from ..inference.predictor import Predictor
from ..inference.tasks import Task
from .job import HeldOut, Job
from .privacy import without_secrets

# The share of on-topic texts whose right answer is given up in order to refuse off-topic ones.
COST_OF_REFUSING = 0.015
# If more of the held-out texts have no known word, such texts are what the task is about.
_MOST_WORDLESS = 0.1


def find_off_topic(name: str, label: Any, answers: Sequence[Any]) -> Any:
    """Return the off-topic `label` as spelt in `answers`. `name` is the flag to cite in errors."""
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


def with_thresholds(job: Job, predictor: Predictor, held_out: HeldOut) -> Predictor:
    """Return a calibrated model with its precision and recall curves, and its rule for refusing."""
    task, off_topic, texts = predictor.task, job.off_topic, job.labelled.written().texts
    abstention = Abstention(
        off_topic=off_topic, expects_words=True, profile=WordProfile.of(map(without_secrets, texts))
    )
    rows = held_out.rows + job.off_topic_rows
    logits = np.concatenate([held_out.logits, predictor.logits(job.off_topic_rows.texts)])
    probabilities = task.probabilities(logits)
    # Off-topic rows that were set aside from a class would make that class look too common.
    count = len(held_out.rows) if off_topic in task.labels else len(rows)
    if not job.has_true_labels:  # Guessed labels cannot measure precision, so there are no curves.
        count = 0
    elif len(rows):
        is_legible = np.array([predictor.legibility.knows(text) for text in rows.texts])
        abstention = measure(abstention, task, probabilities, rows.labels, is_legible, count)
    truths = rows.labels[:count]
    levels = Levels.measure(job.levels, task.labels, probabilities[:count], truths, off_topic)
    return dataclasses.replace(predictor, abstention=abstention, levels=levels)


def measure(
    abstention: Abstention,
    task: Task,
    probabilities: np.ndarray,
    truths: list[Any],
    is_legible: np.ndarray,
    count: int,
) -> Abstention:
    """Return `abstention` with precision and recall curves measured on held-out predictions.

    Args:
        abstention: Names the off-topic label, if there is one.
        task: The model's task.
        probabilities: The calibrated probabilities of distinct held-out rows.
        truths: The true label of each row.
        is_legible: Whether the model knows a word in each row.
        count: How many of the first rows are a fair sample. The rest are further off-topic rows.
    """
    off_topic, label_matrix = abstention.off_topic, task.indicator(truths)
    is_on_topic = np.array([truth != off_topic for truth in truths])
    expects_words = bool((is_on_topic & ~is_legible).sum() <= _MOST_WORDLESS * is_on_topic.sum())
    sample, is_right, chosen = (
        probabilities[:count],
        label_matrix[:count],
        task.chosen(probabilities),
    )
    given = Predictions.from_probabilities(sample, task, off_topic=off_topic).given
    confidences, hits = sample[given].round(DECIMALS), is_right[given]
    abstention = dataclasses.replace(
        abstention,
        curve=PrecisionCurve.measure(confidences, hits, int(chosen[:count].sum())),
        label_curves=tuple(map(PrecisionCurve.of_label, sample.T, chosen[:count].T, is_right.T)),
        expects_words=expects_words,
    )
    if off_topic is None:
        return abstention
    allowed = probabilities * [label != off_topic for label in task.labels]
    best = allowed.max(axis=1) * (is_legible | (not expects_words))
    is_best_right = (task.chosen(allowed) & label_matrix).any(axis=1)
    return dataclasses.replace(
        abstention,
        floor=_floor(confidences[hits], int(is_on_topic.sum())),
        refusal_curve=PrecisionCurve.of_label(1 - best, np.zeros(len(best), bool), ~is_on_topic),
        on_topic_curve=PrecisionCurve.measure(
            best[is_on_topic], is_best_right[is_on_topic], int(is_on_topic.sum())
        ),
    )


def _floor(right_confidences: np.ndarray, on_topic: int) -> float:
    """Return the confidence threshold that costs `COST_OF_REFUSING` of on-topic accuracy, or 0.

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
