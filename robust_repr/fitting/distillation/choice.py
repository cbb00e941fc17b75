"""Chooses the teacher, or decides that the model is better trained on the labels alone."""

import contextlib
import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from ..._core import messages
from ...inference.architectures import FrozenEncoder
from ..heads import fit_blend
from ..job import Job, Trained, example_weights
from ..labels_only import train_to_best_epoch
from ..supervised import encode
from ..vocabulary import Vocabulary
from .dataset import budget_for
from .members import EncoderMember, Member
from .teacher import (
    Teacher,
    fit_teacher,
    members_for,
    select_members,
    teacher_sample,
)

PLENTY = 4  # With this many times `teacher_texts` labelled rows, `auto` uses no teacher.
_WORDS_READ = 22  # The time that each text of the budget takes, in words that an encoder reads.


@dataclass(frozen=True)
class TeacherChoice:
    """The outcome of `choose_teacher`.

    Attributes:
        teacher: The fitted teacher, or None if the model should learn from the labels alone.
        vocabulary: The student's vocabulary. The teacher reads texts with its corrections.
        baseline: A model of the labels alone, if one was trained and can be used again.
    """

    teacher: Teacher | None = None
    vocabulary: Vocabulary | None = None
    baseline: Trained | None = None


def choose_teacher(job: Job) -> TeacherChoice:
    """Fit the teacher that the settings name. `auto` drops one that does not beat a baseline."""
    settings, is_auto = job.settings, job.settings.teacher == "auto"
    if settings.teacher == "none":
        if job.unlabelled and settings.model != FrozenEncoder.name:
            messages.warn("The unlabelled texts go unused without a teacher. Add --teacher=auto.")
        return TeacherChoice()
    if is_auto and len(job.train) > PLENTY * settings.teacher_texts:
        return _no_teacher(job, None, "there are enough labelled rows")
    members = members_for(settings, job.task)
    has_encoder = any(isinstance(member, EncoderMember) for member in members)
    _announce_time(job, members)
    baseline = None
    if is_auto and (job.has_enough_validation or not has_encoder):
        baseline = train_to_best_epoch(_without_worst_case(job))
        if not has_encoder and _errors(job, baseline) <= 1:
            return _no_teacher(job, baseline, "the validation set shows no need of one")

    rows = job.rows()
    training = job.labelled.take(np.flatnonzero(rows.training(None)))
    with contextlib.nullcontext() if baseline is None else messages.without_warnings():
        vocabulary = Vocabulary.of(job, training, job.unlabelled)
        targets = encode(job.labelled, vocabulary.tokenizer, job.task).targets
    correct = vocabulary.tokenizer.corrected
    sample, sampled = teacher_sample(rows, settings)
    corrected = dataclasses.replace(sample, texts=correct(sample.texts))
    if is_auto:
        teacher = Teacher(select_members(members, corrected), corrected, correct)
    else:
        real = [*job.labelled.written().texts, *job.unlabelled]
        teacher = fit_teacher(members, corrected, correct, real)
    messages.note(teacher.description(targets[sampled][sample.held]))
    if baseline is not None and not _beats(teacher, sampled, baseline, job, has_encoder):
        return _no_teacher(job, baseline, f"{teacher.name} does no better on the validation set")
    return TeacherChoice(teacher, vocabulary)


def _announce_time(job: Job, members: list[Member]) -> None:
    """Tell the user how long training will take, if the slowest encoder needs a minute or more."""
    encoders = [member.encoder for member in members if isinstance(member, EncoderMember)]
    if not (job.progress and encoders):
        return
    sample, _ = teacher_sample(job.rows(), job.settings)
    words = sum(len(text.split()) for text in (*sample.texts, *job.unlabelled))
    words += _WORDS_READ * budget_for(len(sample.texts) + len(job.unlabelled), job.settings)
    if minutes := round(words / min(each.words_a_second() for each in encoders) / 60):
        messages.note(f"training takes about {minutes} min, and less once its vectors are cached")


def _without_worst_case(job: Job) -> Job:
    """Return the training job without the penalty `worst_case`, which a baseline cannot afford."""
    if job.settings.penalty != "worst_case":
        return job
    settings = dataclasses.replace(job.settings, penalty="l2", penalty_layer="h", lambda_=0.0)
    return dataclasses.replace(job, settings=settings)


def _no_teacher(job: Job, baseline: Trained | None, reason: str) -> TeacherChoice:
    unused = ", so the unlabelled texts go unused" if job.unlabelled else ""
    messages.note(f"no teacher, since {reason}{unused}")
    return TeacherChoice(baseline=None if job.settings.penalty == "worst_case" else baseline)


def _errors(job: Job, baseline: Trained) -> int:
    chosen = job.task.chosen(job.task.probabilities(baseline.logits))
    return int((chosen != job.task.indicator(job.validation.labels)).any(axis=1).sum())


def _beats(
    teacher: Teacher, sampled: np.ndarray, baseline: Trained, job: Job, has_encoder: bool
) -> bool:
    """Return whether the teacher beats the baseline on the validation rows that both held out.

    A sentence encoder brings knowledge of its own, so any lead in score or loss is enough. TF-IDF
    brings none, and must lead by a standard error.
    """
    task, places = job.task, sampled[teacher.rows.held] - len(job.train)
    shared = places >= 0
    if not shared.any():
        return has_encoder
    theirs, ours = teacher.held_logits[shared], baseline.logits[places[shared]]
    held = job.validation.take(places[shared])
    targets, weights = task.targets(held.labels), example_weights(held)
    ours = fit_blend(task, [ours], task.indicator(held.labels), weights)([ours])
    their_score, their_loss = task.score(theirs, targets, weights)
    score, loss = task.score(ours, targets, weights)
    if has_encoder:
        return their_score > score or their_loss < loss
    differing = task.chosen(task.probabilities(theirs)) != task.chosen(task.probabilities(ours))
    return their_score - score > 100 * math.sqrt(differing.any(axis=1).sum()) / len(targets)
