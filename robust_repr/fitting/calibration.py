"""Fits a model's confidence, and its thresholds for several labels, to held-out predictions."""

import dataclasses

from ..inference.predictor import Predictor
from ..inference.tasks import Task
from .heads import fit_blend
from .job import HeldOut, Job, example_weights


def calibrate(job: Job, predictor: Predictor, held_out: HeldOut) -> tuple[Predictor, HeldOut]:
    """Return the model and its held-out logits, both after temperature scaling.

    A network that fits every training row is hardly moved by the rows' weights. So where classes
    are weighted, each class's bias is fitted again, starting from the log of its weight.
    """
    prior = job.log_class_weights if len(held_out.rows) else None
    if job.settings.calibrate or prior is not None:
        truth, weights = job.task.indicator(held_out.rows.labels), example_weights(held_out.rows)
        blend = fit_blend(job.task, [held_out.logits], truth, weights, prior)
        scale = 1 if job.settings.calibrate else blend.factors[0]
        factor, offsets = blend.factors[0] / scale, blend.offsets / scale
        predictor = predictor.rescaled(factor, offsets)
        held_out = held_out.with_logits(factor * held_out.logits + offsets)
    return dataclasses.replace(predictor, task=tuned_task(job.task, held_out)), held_out


def tuned_task(task: Task, held_out: HeldOut) -> Task:
    """Return the task with each label's decision threshold, if it has any, tuned on `held_out`."""
    rows = held_out.rows
    probabilities = task.probabilities(held_out.logits)
    return task.tuned(probabilities, task.targets(rows.labels), example_weights(rows))
