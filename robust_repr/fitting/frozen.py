"""Fitting a head to a frozen sentence encoder, which is all that `--model=encoder` learns."""

import dataclasses
import time

import numpy as np

from robust_repr._core import messages
from robust_repr.fitting.distillation.choosing import ENGLISH_ENCODERS
from robust_repr.fitting.distillation.members import EncoderMember
from robust_repr.fitting.distillation.teacher import Voice
from robust_repr.fitting.job import Job
from robust_repr.fitting.outcome import Judged, Trained
from robust_repr.fitting.vocabulary import build_reader
from robust_repr.text.corrected_pieces import CorrectedPieceEncoder


def train_frozen(job: Job) -> Trained:
    """The encoder that `pretrained` names, or for `auto` the one with the least held-out loss."""
    began, settings, task, rows = time.perf_counter(), job.settings, job.task, job.rows()
    reader = None
    if settings.readings:
        taught = [rows.texts[i] for i in np.flatnonzero(rows.taught(None))]
        reader = build_reader(taught, settings, job.unlabelled)
        rows = dataclasses.replace(rows, texts=list(map(reader.corrected, rows.texts)))
    names: tuple[str, ...] = (settings.pretrained,)
    if settings.pretrained == "auto":
        names = ("multilingual",) if settings.vectors == "multilingual" else ENGLISH_ENCODERS
    candidates = [(member, Voice(member, rows)) for member in map(EncoderMember, names)]
    member, voice = min(candidates, key=lambda pair: pair[1].blend.loss)
    messages.note(f"encoder: {member.name}")

    checkpoint, head = member.encoder.checkpoint, voice.head(None)
    encoder = CorrectedPieceEncoder(checkpoint.pieces, member.encoder.prefix, reader)
    weights = {**checkpoint.weights, "head": head.matrix, "head_bias": head.bias}
    blueprint = {
        "vocabulary_size": len(encoder.words),
        "num_classes": len(task.labels),
        "beta": 0.0,
        "shape": checkpoint.shape,
        "sizes": {name: list(array.shape) for name, array in checkpoint.weights.items()},
    }
    examples, targets = job.labelled, task.targets(job.labelled.labels)
    score, loss = task.score(head(member.features(rows.texts)), targets)
    record = {"epoch": 1, "task_loss": loss, "penalty": 0.0, "accuracy": score}
    held = task.score(voice.held_scores, targets[rows.held]) if rows.held.any() else (np.nan,) * 2
    record["val_accuracy"], record["val_loss"] = held
    if job.watched is not None:
        texts = (
            job.watched.texts if reader is None else list(map(reader.corrected, job.watched.texts))
        )
        logits = head(member.features(texts))
        record["test_accuracy"], _ = task.score(logits, task.targets(job.watched.labels))
    record["seconds"] = round(time.perf_counter() - began, 3)
    judged = Judged(
        examples.take(np.flatnonzero(rows.held)), voice.held_scores, rows.weights[rows.held]
    )
    return Trained(encoder, blueprint, weights, judged, [record], 1)
