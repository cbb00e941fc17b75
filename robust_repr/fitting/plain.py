"""Training on the labels alone."""

import dataclasses
import gc
import warnings

import numpy as np

from robust_repr._core import messages
from robust_repr.errors import InputWarning
from robust_repr.fitting.job import Job
from robust_repr.fitting.monitor import logits_of
from robust_repr.fitting.outcome import Judged, Trained
from robust_repr.fitting.stage import train_stage
from robust_repr.inference import architectures


def train_plain(job: Job) -> Trained:
    """The epoch that does best on the validation part."""
    parts = job.train, job.validation, job.watched
    stage = train_stage(*parts, job.task, job.settings, job.vectors, job.progress)
    logits = np.zeros((0, len(job.task.labels)))
    if len(job.validation):
        network = architectures.find(job.settings.model).network(stage.blueprint, stage.weights)
        logits = logits_of(network, stage.validation)
    judged = Judged(job.validation, logits, stage.validation.weights)
    return Trained(
        stage.encoder, stage.blueprint, stage.weights, judged, stage.history, stage.best_epoch
    )


def refitted(first: Trained, job: Job) -> Trained:
    """With `refit`, a model that is trained as long as `first`, on the validation part too."""
    if not (job.settings.refit and len(job.validation)):
        return first
    first.weights.clear()
    gc.collect()  # Keras models hold cycles, and the first one's optimiser state is large.
    if job.progress:
        messages.note(f"training again to epoch {first.best_epoch}, with the validation part")
    settings, examples = dataclasses.replace(job.settings, epochs=first.best_epoch), job.labelled
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InputWarning)  # The first stage has given them all.
        parts = examples, examples.take([]), None
        stage = train_stage(*parts, job.task, settings, job.vectors, job.progress)
    return dataclasses.replace(
        first, encoder=stage.encoder, blueprint=stage.blueprint, weights=stage.weights
    )
