"""Predicts the held-out rows, each with a model that was not trained on it."""

import numpy as np

from .._core import messages
from .job import NEVER, HeldOut, Job, Trained, TrainingSet


def predict_out_of_fold(job: Job, training_set: TrainingSet, trained: Trained) -> HeldOut:
    """Return the logits of the distinct held-out rows, from fold models if there are folds."""
    folds, held_out = training_set.folds, trained.held_out
    if folds is not None and (folds != NEVER).any():
        logits, histories = np.zeros((len(folds), len(job.task.labels)), np.float32), []
        for fold in messages.progress_bar(np.unique(folds[folds != NEVER]).tolist(), desc="folds"):
            with messages.without_warnings():  # The main training has given them all.
                result = training_set.predict_fold(fold)
            logits[folds == fold] = result.logits
            histories.append(result.history)
        history = held_out.history if len(held_out.rows) else _mean_history(histories)
        rows = job.labelled.take(np.flatnonzero(folds != NEVER))
        held_out = HeldOut(rows, logits[folds != NEVER], history)
    return held_out.take(held_out.rows.distinct())


def _mean_history(histories: list[list[dict[str, float]]]) -> list[dict[str, float]]:
    return [
        {name: float(np.mean([record[name] for record in records])) for name in records[0]}
        | {"epoch": records[0]["epoch"]}
        for records in zip(*histories, strict=True)
    ]
