"""From the `teacher` setting to a fitted teacher."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from robust_repr._core import messages
from robust_repr._core.plugins import load_function
from robust_repr.data.examples import Examples
from robust_repr.errors import InputError
from robust_repr.fitting.distillation.members import (
    EncoderMember,
    FunctionMember,
    Member,
    TfidfMember,
    saved_member,
)
from robust_repr.fitting.distillation.teacher import Teacher, Voice
from robust_repr.fitting.folds import Rows, deal_folds
from robust_repr.inference.tasks import Task
from robust_repr.settings import Settings

ENGLISH_ENCODERS = ("minilm", "e5")
_DOWNLOADED_VECTORS = ("minilm", "word2vec", "glove")


def auto_encoders(settings: Settings) -> tuple[str, ...]:
    """The encoders that `auto` tries. With no vectors or local ones, nothing is downloaded."""
    if settings.vectors == "multilingual":
        return ("multilingual",)
    return ENGLISH_ENCODERS if settings.vectors in _DOWNLOADED_VECTORS else ()


def members_for(settings: Settings, task: Task) -> list[Member]:
    """The candidates that the `teacher` setting names."""
    teacher = settings.teacher
    if callable(teacher):
        return [FunctionMember(getattr(teacher, "__name__", "function"), teacher, task)]
    if teacher != "auto":
        names = [teacher] if Path(teacher).exists() else dict.fromkeys(teacher.split("+"))
        return [_named(name, task) for name in names]
    members: list[Member] = []
    for name in auto_encoders(settings):
        try:
            members.append(EncoderMember(name))
        except InputError as error:
            cause = str(error).partition(". Name a ")[0]
            messages.warn(f"{cause}. Going on without it, which may cost accuracy.")
    return [*members, TfidfMember()]


def fit_teacher(members: list[Member], rows: Rows, mend: Callable[[str], str] = str) -> Teacher:
    """Fit each member. Their held-out scores decide which of them stay."""
    return Teacher([Voice(member, rows) for member in members], rows, mend)


def out_of_fold_probabilities(
    texts: Sequence[str], answers: Sequence[Any], task: Task, settings: Settings
) -> np.ndarray:
    """For each text, the probabilities from a teacher that was fitted on other texts."""
    examples = Examples(list(texts), list(answers), list(range(len(texts))))
    folds = deal_folds(examples, settings.seed, enough=None)
    rows = Rows(task, examples.texts, task.indicator(answers), np.ones(len(texts)), folds)
    if not rows.held.all():
        return task.probabilities(np.zeros(rows.marks.shape))
    members = [TfidfMember()] if settings.teacher == "none" else members_for(settings, task)
    teacher = fit_teacher(list(members), rows)
    messages.note(f"judged by {teacher.name}")
    return task.probabilities(teacher.held_logits)


def _named(name: str, task: Task) -> Member:
    if name in ("", "auto", "none"):
        raise InputError(f"--teacher cannot join {name!r} with others. Write such as e5+tfidf.")
    if name == "tfidf":
        return TfidfMember()
    if name.endswith(".keras") or Path(name, "model.keras").is_file():
        return saved_member(name, task)
    if ":" in name and not Path(name).is_dir():
        return FunctionMember(name, load_function(name), task)
    return EncoderMember(name)
