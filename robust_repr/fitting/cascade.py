"""Builds a `Cascade` from a trained CNN and a frozen sentence encoder."""

import dataclasses

import numpy as np

from ..inference.cascade import Cascade
from ..inference.predictor import Predictor
from ..inference.tasks import Task
from .calibration import tuned_task
from .distillation.members import EncoderMember, Member
from .distillation.teacher import (
    FittedMember,
    Teacher,
    select_members,
    teacher_sample,
)
from .encoder_head import best_encoder, encoder_members, frozen_predictor
from .heads import fit_blend
from .job import HeldOut, Job, example_weights

KEPT_GAIN = 0.95  # The cascade keeps this share of the gain from sending every text to the encoder.
USUAL_MARGIN = 0.6  # The margin where there is no held-out row to choose one.


def build_cascade(
    job: Job, first: Predictor, held_out: HeldOut, teacher: Teacher | None, reuse: bool = False
) -> tuple[Cascade, HeldOut]:
    """Put a sentence encoder behind a calibrated CNN.

    Args:
        job: The CNN's training data and settings.
        first: The CNN.
        held_out: The CNN's held-out predictions.
        teacher: The CNN's teacher, whose encoder is used unless `pretrained` names another.
        reuse: Whether to use the teacher's encoder whatever `pretrained` says.

    Returns:
        The cascade, and its predictions for the rows that both of its stages held out.
    """
    encoders = teacher_encoders(teacher) if reuse or job.settings.pretrained == "auto" else []
    task, fitted = first.task, best_encoder(encoders or _named_encoders(job, first))
    held_texts = (fitted.rows.texts[i] for i in np.flatnonzero(fitted.rows.held))
    place = {text: i for i, text in enumerate(held_texts)}
    corrected = first.tokenizer.corrected(held_out.rows.texts)
    held_out = held_out.take([i for i, text in enumerate(corrected) if text in place])
    own = held_out.logits
    scores = [own, fitted.held_scores[[place[text] for text in corrected if text in place]]]

    truth, weights = task.indicator(held_out.rows.labels), example_weights(held_out.rows)
    blend = fit_blend(task, scores, truth, weights, job.log_class_weights)
    joined = blend(scores)
    second = frozen_predictor(fitted, first.settings, None)
    second = second.rescaled(blend.factors[1], blend.offsets)
    cascade = Cascade.of(
        first, second, _margin(task, own, joined, weights), float(blend.factors[0])
    )
    is_asked = cascade.passed_on(own, first.kept(held_out.rows.texts))
    held_out = held_out.with_logits(np.where(is_asked[:, None], joined, own))
    return dataclasses.replace(cascade, task=tuned_task(task, held_out)), held_out


def teacher_encoders(teacher: Teacher | None) -> list[FittedMember]:
    """Return the sentence encoders in a teacher's ensemble."""
    members = teacher.members if teacher is not None else []
    return [fitted for fitted in members if isinstance(fitted.member, EncoderMember)]


def _named_encoders(job: Job, first: Predictor) -> list[FittedMember]:
    """Fit a head on each encoder in the `pretrained` setting, with the CNN's corrected texts."""
    sample, _ = teacher_sample(job.rows(), job.settings)
    rows = dataclasses.replace(sample, texts=first.tokenizer.corrected(sample.texts))
    members: list[Member] = [*encoder_members(job.settings)]
    return select_members(members, rows)


def _margin(task: Task, first: np.ndarray, joined: np.ndarray, weights: np.ndarray) -> float:
    """Return the smallest margin at which a cascade keeps `KEPT_GAIN` of its encoder's gain.

    A text goes to the encoder if the CNN's two likeliest answers are closer than the margin.
    The gain is the rise in accuracy that the joined probabilities expect, which is much steadier
    than a count of the few held-out rows whose answer changes.
    """
    if not len(first):
        return USUAL_MARGIN
    own, both = task.probabilities(first), task.probabilities(joined)
    changes = task.chosen(both).astype(float) - task.chosen(own)
    gains = weights * np.maximum((changes * (2 * both - 1)).sum(axis=1), 0)
    margins = task.margins(own)
    order = np.argsort(margins, kind="stable")
    last = np.searchsorted(np.cumsum(gains[order]), KEPT_GAIN * gains.sum())
    return float(np.append(margins[order], 1)[min(last + 1, len(order))])
