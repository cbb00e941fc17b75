"""Training under a teacher, and the decision to go without one."""

import dataclasses
import math
import warnings
from collections.abc import Callable

import numpy as np

from robust_repr._core import messages
from robust_repr.errors import InputWarning
from robust_repr.fitting.distillation.choosing import fit_teacher, members_for
from robust_repr.fitting.distillation.dataset import SOFTENING, prepare_lessons
from robust_repr.fitting.distillation.members import EncoderMember
from robust_repr.fitting.distillation.student import train_student, try_students
from robust_repr.fitting.distillation.teacher import Teacher
from robust_repr.fitting.folds import ENOUGH_HELD
from robust_repr.fitting.job import Job
from robust_repr.fitting.monitor import logits_of
from robust_repr.fitting.outcome import Judged, Trained
from robust_repr.fitting.plain import refitted, train_plain
from robust_repr.fitting.stage import encode
from robust_repr.fitting.vocabulary import Vocabulary, build_vocabulary
from robust_repr.inference import architectures
from robust_repr.text.mixing import MixingEncoder

PLENTY = 4  # With this many times `teacher_texts` labelled rows, `auto` does without a teacher.


def train_taught(job: Job) -> Trained:
    """A student of the teacher that the settings name, unless `auto` finds that it cannot help."""
    settings, is_auto = job.settings, job.settings.teacher == "auto"
    if is_auto and len(job.train) > PLENTY * settings.teacher_texts:
        return _untaught(train_plain(job), job, "there are labelled rows enough")
    members = members_for(settings, job.task)
    has_encoder = any(isinstance(member, EncoderMember) for member in members)
    plain = None
    if is_auto and (len(job.validation) >= ENOUGH_HELD or not has_encoder):
        plain = train_plain(job)
        if not has_encoder and not _can_be_beaten(plain.judged, job):
            return _untaught(plain, job, "the validation part shows no need of one")

    rows = job.rows()
    texts = [rows.texts[i] for i in np.flatnonzero(rows.taught(None))]
    with warnings.catch_warnings():
        if plain is not None:
            warnings.simplefilter("ignore", InputWarning)  # It has given them all.
        vocabulary = build_vocabulary(texts, settings, job.vectors, job.unlabelled)
        labelled = encode(job.labelled, vocabulary.encoder, job.task)
    mend = _mender(vocabulary)
    sample, judged = rows.sample(settings.teacher_texts, settings.seed)
    sample = dataclasses.replace(sample, texts=list(map(mend, sample.texts)))
    teacher = fit_teacher(members, sample, mend)
    _describe(teacher, labelled.targets[judged][sample.held])
    if plain is not None and not _beats(teacher, judged, plain.judged, job, has_encoder):
        return _untaught(plain, job, f"{teacher.name} does no better on the validation part")
    del plain

    lessons = prepare_lessons(teacher, rows, judged, job.unlabelled, vocabulary, mend, settings)
    held = labelled.take(np.flatnonzero(rows.held))
    watched = [] if job.watched is None else [encode(job.watched, vocabulary.encoder, job.task)]
    if rows.refit:
        logits, history = try_students(lessons, vocabulary, settings, labelled, watched)
        scored = [held.take(np.zeros(0, int))]
        stage = train_student(lessons, vocabulary, settings, scored=scored, progress=job.progress)
        history = history or stage.history
    else:
        scored = [held, *watched]
        stage = train_student(lessons, vocabulary, settings, scored=scored, progress=job.progress)
        network = architectures.find(settings.model).network(stage.blueprint, stage.weights)
        logits, history = logits_of(network, held), stage.history
    verdict = Judged(job.labelled.take(np.flatnonzero(rows.held)), logits, rows.weights[rows.held])
    model = stage.encoder, stage.blueprint, stage.weights
    return Trained(*model, verdict, history, len(history), teacher, temperature=1 / SOFTENING)


def _untaught(plain: Trained, job: Job, reason: str) -> Trained:
    unused = ", so the unlabelled texts go unused" if job.unlabelled else ""
    messages.note(f"no teacher, since {reason}{unused}")
    return refitted(plain, job)


def _mender(vocabulary: Vocabulary) -> Callable[[str], str]:
    encoder = vocabulary.encoder
    return encoder.reader.corrected if isinstance(encoder, MixingEncoder) else str


def _describe(teacher: Teacher, targets: np.ndarray) -> None:
    parts = zip(teacher.voices, teacher.shares, strict=True)
    line = "teacher: " + " + ".join(f"{voice.member.name} {share:.0%}" for voice, share in parts)
    if len(targets):
        task = teacher.rows.task
        score, _ = task.score(teacher.held_logits, targets)
        line += f", {task.score_name} {score:.1f}% on {len(targets):,} held-out rows"
    messages.note(line)


def _can_be_beaten(plain: Judged, job: Job) -> bool:
    """Whether the model errs on more than one validation row, so that a lead could be shown."""
    task = job.task
    wrong = task.chosen(task.probabilities(plain.logits)) != task.indicator(plain.examples.labels)
    return bool(wrong.any(axis=1).sum() > 1)


def _beats(
    teacher: Teacher, judged: np.ndarray, plain: Judged, job: Job, has_encoder: bool
) -> bool:
    """Whether the teacher leads on the validation rows that both have answered without learning.

    An encoder brings knowledge of its own, so any lead in score or loss will do. TF-IDF brings
    none, and must lead by a standard error.
    """
    task, places = job.task, judged[teacher.rows.held] - len(job.train)
    shared = places >= 0
    if not shared.any():
        return has_encoder
    theirs, ours = teacher.held_logits[shared], plain.logits[places[shared]]
    targets = task.targets(plain.examples.labels)[places[shared]]
    ours = ours / task.temperature(ours, targets)
    (their_score, their_loss), (score, loss) = (task.score(x, targets) for x in (theirs, ours))
    if has_encoder:
        return their_score > score or their_loss < loss
    differing = task.chosen(task.probabilities(theirs)) != task.chosen(task.probabilities(ours))
    return their_score - score > 100 * math.sqrt(differing.any(axis=1).sum()) / len(targets)
