"""Giving a trained CNN a second stage: a frozen encoder that joins in where the CNN is unsure."""

import dataclasses

import numpy as np

from robust_repr.fitting.distillation.members import EncoderMember, Member
from robust_repr.fitting.distillation.student import teacher_sample
from robust_repr.fitting.distillation.teacher import FittedMember, auditioned
from robust_repr.fitting.encoder_head import best_encoder, encoder_members, frozen_predictor
from robust_repr.fitting.heads import fit_blend
from robust_repr.fitting.job import Fit, Job, example_weights
from robust_repr.inference.architectures.cascade import Cascade
from robust_repr.inference.predictor import SecondStage
from robust_repr.inference.tasks import Task

KEPT_GAIN = 0.95  # Of what asking the encoder about every text would gain.
USUAL_MARGIN = 0.6  # Where there is no held-out row to choose one.


def teacher_encoders(fit: Fit) -> list[FittedMember]:
    """The encoders that the fit's teacher has, if it has a teacher."""
    members = fit.teacher.members if fit.teacher is not None else []
    return [fitted for fitted in members if isinstance(fitted.member, EncoderMember)]


def own_encoders(fit: Fit, job: Job) -> list[FittedMember]:
    """The encoders that `pretrained` names, fitted on the rows as the CNN corrects them."""
    sample, _ = teacher_sample(job.rows(), job.settings)
    rows = dataclasses.replace(sample, texts=fit.predictor.tokenizer.corrected(sample.texts))
    members: list[Member] = [*encoder_members(job.settings)]
    return auditioned(members, rows)


def with_second_stage(fit: Fit, encoders: list[FittedMember], prior: np.ndarray | None) -> Fit:
    """A cascade, with the held-out rows that both of its stages have answered without learning.

    Args:
        fit: A calibrated CNN.
        encoders: The candidates for the second stage.
        prior: The log of each class's weight, if they differ.
    """
    first, task, fitted = fit.predictor, fit.predictor.task, best_encoder(encoders)
    held_texts = (fitted.rows.texts[i] for i in np.flatnonzero(fitted.rows.held))
    place = {text: i for i, text in enumerate(held_texts)}
    corrected = first.tokenizer.corrected(fit.held_out.texts)
    fit = fit.keeping([i for i, text in enumerate(corrected) if text in place])
    scores = [fit.logits, fitted.held_scores[[place[text] for text in corrected if text in place]]]

    weights = example_weights(fit.held_out)
    blend = fit_blend(task, scores, task.indicator(fit.held_out.labels), weights, prior)
    joined = blend(scores)
    model = frozen_predictor(fitted, first.settings, None).rescaled(blend.factors[1], blend.offsets)
    second = SecondStage(model, _margin(task, fit.logits, joined, weights), float(blend.factors[0]))
    cascade = dataclasses.replace(first, architecture=Cascade.name, second=second)
    logits = np.where(cascade.passed_on(fit.logits)[:, None], joined, fit.logits)
    return dataclasses.replace(fit, predictor=cascade, logits=logits)


def _margin(task: Task, first: np.ndarray, joined: np.ndarray, weights: np.ndarray) -> float:
    """The least margin that keeps `KEPT_GAIN`.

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
