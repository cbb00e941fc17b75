"""Predicts the held-out rows, each with a model that was not trained on it."""

import numpy as np

from .._core import messages
from .job import NEVER, HeldOut, Job, TrainingSet


def predict_out_of_fold(job: Job, training_set: TrainingSet) -> HeldOut:
    """Return each distinct held-out row with its logits from the model of its fold."""
    folds = training_set.folds
    logits, models = np.zeros((len(folds), len(job.task.labels)), np.float32), {}
    for fold in messages.progress_bar(np.unique(folds[folds != NEVER]).tolist(), desc="folds"):
        with messages.without_warnings():  # The main training has given them all.
            models[fold] = training_set.train_without(fold)
        logits[folds == fold] = models[fold].logits
    held = np.flatnonzero(folds != NEVER)
    held = held[job.labelled.take(held).distinct()]
    history = [
        {name: float(np.mean([record[name] for record in records])) for name in records[0]}
        | {"epoch": records[0]["epoch"]}
        for records in zip(*(model.history for model in models.values()), strict=True)
    ]
    predictors = [models[fold].predictor for fold in folds[held]]
    return HeldOut(job.labelled.take(held), logits[held], predictors, history)
