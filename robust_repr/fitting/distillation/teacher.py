"""The teacher: an ensemble of linear heads, fitted for each fold and weighted by held-out loss."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..._core import messages
from ..._core.functions import load_function
from ...data.examples import Examples
from ...errors import InputError
from ...inference.tasks import Task
from ...settings import Settings
from ..heads import Blend, Head, fit_blend
from ..job import LabelledRows, deal_folds
from ..vocabulary import for_language
from .members import (
    Correct,
    EncoderMember,
    Member,
    SavedMember,
    TfidfMember,
    TrainedMember,
)
from .oracle import Oracle

_LEAST_SHARE = 0.1  # A member with less weight is not worth its time.
_WORTH_ITS_TIME = 0.015  # The share of the held-out loss that a second encoder must save.
_SELECTION_WORDS, _SELECTION_LENGTH = 24_000, 40  # The most words in all, and in one row.
_LONG = 40  # Words past this many in a row count against the teacher's budget.

ENGLISH_ENCODERS = ("minilm", "e5")
_DOWNLOADED_VECTORS = ("minilm", "word2vec", "glove")


class FittedMember:
    """An ensemble member with its weight decay chosen, and with a head fitted without each fold.

    Attributes:
        held_scores: Each held-out row's scores, from the head that was fitted without it.
        blend: The temperature that calibrates those scores, if this member is used alone.
    """

    def __init__(self, member: Member, rows: LabelledRows) -> None:
        self.member, self.rows = member, rows
        self.features = member.labelled_features(rows.texts, rows.task)
        best = None
        for decay in member.decays:
            heads = {fold: self._fit(fold, decay) for fold in rows.fold_numbers}
            scores = np.zeros(rows.label_matrix.shape, np.float32)
            for fold, head in heads.items():
                scores[rows.folds == fold] = head(self.features[rows.folds == fold])
            blend = _blend(rows, [scores[rows.held]])
            if best is not None and blend.loss > best[0].loss:
                break
            best = blend, decay, heads, scores[rows.held]
        assert best is not None
        self.blend, self._decay, self._heads, self.held_scores = best

    def head(self, fold: int | None) -> Head:
        """Return the linear head fitted without `fold`, or for None the one fitted on all rows."""
        return self._finished if fold is None else self._heads[fold]

    @functools.cached_property
    def _finished(self) -> Head:
        return self._fit(None, self._decay)

    def _fit(self, fold: int | None, decay: float) -> Head:
        rows, used = self.rows, self.rows.training(fold)
        known = self.features[used], rows.label_matrix[used], rows.weights[used]
        return self.member.fit(rows.task, *known, decay)


class Teacher:
    """An ensemble of fitted members.

    Args:
        members: The candidates. Those that add little are left out.
        rows: The labelled rows that they were fitted on.
        correct: Gives texts as the teacher should read them.
    """

    def __init__(
        self, members: list[FittedMember], rows: LabelledRows, correct: Correct = list
    ) -> None:
        self.members, self.rows, self.correct = list(members), rows, correct
        self.blend = self._fitted_blend()
        while self.shares.min() < _LEAST_SHARE:
            del self.members[self.shares.argmin()]
            self.blend = self._fitted_blend()

    @property
    def shares(self) -> np.ndarray:
        """Each member's share of the ensemble, measured by how far it moves the held-out logits."""
        if not self.rows.held.any():
            return self.blend.factors / self.blend.factors.sum()
        spreads = [fitted.held_scores.std(axis=0).mean() + 1e-9 for fitted in self.members]
        moves = self.blend.factors * spreads
        return moves / moves.sum()

    @property
    def name(self) -> str:
        """The members' names, joined by `+`."""
        return "+".join(fitted.member.name for fitted in self.members)

    @property
    def held_logits(self) -> np.ndarray:
        """The logits of each held-out row, from the teacher that was fitted without its fold."""
        return self.blend([fitted.held_scores for fitted in self.members])

    def general_text_teacher(self) -> "Teacher | None":
        """Return a teacher of only the member with the largest weight, or None if TF-IDF is alone.

        TF-IDF is left out because it knows only the training vocabulary. A second sentence encoder
        would double the time for little gain.
        """
        ranked = (self.members[i] for i in np.argsort(-self.shares, kind="stable"))
        best = next((each for each in ranked if not isinstance(each.member, TfidfMember)), None)
        return best and Teacher([best], self.rows, self.correct)

    def logits(
        self, corrected: Sequence[str], folds: Sequence[int | None] = (None,)
    ) -> dict[int | None, np.ndarray]:
        """Map each of `folds` to the texts' logits from the teacher fitted without that fold."""
        shape = len(corrected), len(self.rows.task.labels)
        logits = {fold: np.full(shape, self.blend.offsets, np.float32) for fold in folds}
        for fitted, factor in zip(self.members, self.blend.factors, strict=True):
            for start in range(0, len(corrected), step := fitted.member.block):
                features = fitted.member.features(corrected[start : start + step])
                for fold in folds:
                    logits[fold][start : start + step] += factor * fitted.head(fold)(features)
        return logits

    def predict_proba(self, texts: Sequence[str]) -> np.ndarray:
        """Return a probability for each text and label."""
        return self.rows.task.probabilities(self.logits(self.correct(texts))[None])

    def description(self, targets: np.ndarray) -> str:
        """Return a line that gives the members' weights, and the teacher's held-out score."""
        parts = zip(self.members, self.shares, strict=True)
        line = "teacher: " + " + ".join(f"{each.member.name} {share:.0%}" for each, share in parts)
        if len(targets):
            score, _ = self.rows.task.score(self.held_logits, targets)
            line += f", {self.rows.task.score_name} {score:.1f}% on {len(targets):,} held-out rows"
        return line

    def _fitted_blend(self) -> Blend:
        if len(self.members) == 1 and isinstance(self.members[0].member, TrainedMember):
            return Blend(np.ones(1), np.zeros(1), self.members[0].blend.loss)  # Left as it is.
        return _blend(self.rows, [fitted.held_scores for fitted in self.members])


class OracleMember(TrainedMember):
    """A costly teacher function. Texts beyond its budget go to a model fitted on its answers."""

    def __init__(self, oracle: Oracle, task: Task, settings: Settings) -> None:
        self.name, self.oracle, self._task, self._settings = oracle.name, oracle, task, settings

    def prepare(self, real: Sequence[str], correct: Correct) -> None:
        texts, self._spare = self.oracle.choose(real)
        answers = self.oracle.answers(texts)
        self._known = dict(zip(correct(list(answers)), answers.values(), strict=True))

    def features(self, texts: Sequence[str]) -> np.ndarray:
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        asked = new[: self._spare]
        self._spare -= len(asked)
        self._known |= self.oracle.answers(asked)
        others = [text for text in new if text not in self._known]
        spread = (
            dict(zip(others, self._stand_in.logits(others)[None], strict=True)) if others else {}
        )
        rows = [spread[text] if text in spread else self._known[text] for text in texts]
        return np.array(rows, np.float32).reshape(len(texts), len(self._task.labels))

    @functools.cached_property
    def _stand_in(self) -> Teacher:
        task, texts = self._task, list(self._known)
        labels = task.decide(task.probabilities(np.array(list(self._known.values()))))
        examples = Examples(texts, labels, list(range(1, len(texts) + 1)))
        rows = LabelledRows.of(examples, task, deal_folds(examples, self._settings.seed))
        return fit_teacher(_auto_members(self._settings), rows)


def teacher_sample(rows: LabelledRows, settings: Settings) -> tuple[LabelledRows, np.ndarray]:
    """Return the sample of rows to fit a teacher on, and their positions. Long texts shrink it."""
    excess = np.mean([max(len(text.split()) - _LONG, 0) for text in rows.texts])
    return rows.sample(int(settings.teacher_texts / max(excess / 4, 1)), settings.seed)


def _blend(rows: LabelledRows, held_scores: list[np.ndarray]) -> Blend:
    return fit_blend(rows.task, held_scores, rows.label_matrix[rows.held], rows.weights[rows.held])


def auto_encoders(settings: Settings) -> tuple[str, ...]:
    """Return the sentence encoders that `--teacher=auto` tries.

    There are none with `--vectors=none` or local vectors, so that such a fit downloads nothing.
    """
    if settings.vectors == "multilingual":
        return ("multilingual",)
    return ENGLISH_ENCODERS if settings.vectors in _DOWNLOADED_VECTORS else ()


def teacher_names(settings: Settings) -> list[str]:
    """Return the model names in the `teacher` setting, or [] if the teacher is a function."""
    teacher = settings.teacher
    if callable(teacher):
        return []
    return [teacher] if Path(teacher).exists() else list(dict.fromkeys(teacher.split("+")))


def is_saved_model(name: str) -> bool:
    """Return whether a teacher's name is one of our model files, or a run's folder."""
    return name.endswith(".keras") or Path(name, "model.keras").is_file()


def members_for(settings: Settings, task: Task) -> list[Member]:
    """Return the ensemble members that the `teacher` setting names."""
    teacher = settings.teacher
    if callable(teacher):
        return [_oracle(getattr(teacher, "__name__", "function"), teacher, task, settings)]
    if teacher == "auto":
        return _auto_members(settings)
    members = [_named(name, task, settings) for name in teacher_names(settings)]
    if all(isinstance(each, SavedMember) and each.missing.any() for each in members):
        members += _auto_members(settings)  # They teach the new classes.
    return members


def _auto_members(settings: Settings) -> list[Member]:
    return [*_encoders(settings), TfidfMember()]


def first_encoder(settings: Settings) -> Member | None:
    """Return the fastest sentence encoder that `--teacher=auto` tries, or None if none loads."""
    return next(_encoders(settings), None)


def _encoders(settings: Settings) -> Iterator[Member]:
    for name in auto_encoders(settings):
        try:
            yield EncoderMember(name)
        except InputError as error:
            cause = str(error).partition(". Name a ")[0]
            messages.warn(f"{cause}. Going on without this encoder, which may cost accuracy.")


def select_members(members: list[Member], rows: LabelledRows) -> list[FittedMember]:
    """Fit the members, and drop each extra sentence encoder that hardly lowers the held-out loss.

    The members are given fastest first, and the slowest is the first to be dropped.
    """
    encoders = [member for member in members if isinstance(member, EncoderMember)]
    sample = _selection_sample(rows) if len(encoders) > 1 else rows

    def loss(fitted: list[FittedMember]) -> float:
        return _blend(sample, [each.held_scores for each in fitted]).loss

    kept = [FittedMember(member, sample) for member in members]
    for encoder in reversed(encoders):
        others = [each for each in kept if each.member is not encoder]
        has_another = any(each.member in encoders for each in others)
        if has_another and loss(others) <= loss(kept) * (1 + _WORTH_ITS_TIME):
            kept = others
    return kept if sample is rows else [FittedMember(each.member, rows) for each in kept]


def _selection_sample(rows: LabelledRows) -> LabelledRows:
    """Return the rows to compare encoders on. Above a word budget, texts are cut and sampled."""
    if sum(len(text.split()) for text in rows.texts) <= _SELECTION_WORDS:
        return rows
    starts = [" ".join(text.split()[:_SELECTION_LENGTH]) for text in rows.texts]
    size = _SELECTION_WORDS * len(starts) // sum(len(text.split()) for text in starts)
    return dataclasses.replace(rows, texts=starts).sample(size, seed=0)[0]


def fit_teacher(
    members: list[Member], rows: LabelledRows, correct: Correct = list, real: Sequence[str] = ()
) -> Teacher:
    """Fit each candidate model, and return an ensemble of those that help on held-out rows.

    Args:
        members: The candidates.
        rows: The labelled rows, already corrected.
        correct: Gives texts as the teacher should read them.
        real: The user's texts as they were written; by default, those of `rows`.
    """
    for member in members:
        member.prepare(real or rows.texts, correct)
    return Teacher([FittedMember(member, rows) for member in members], rows, correct)


def out_of_fold_probabilities(examples: Examples, task: Task, settings: Settings) -> np.ndarray:
    """Return each text's class probabilities, from a teacher that was fitted on the other texts."""
    settings = for_language(settings, examples.texts)
    rows = LabelledRows.of(examples, task, deal_folds(examples, settings.seed, enough=None))
    if not rows.held.any():
        return task.probabilities(np.zeros(rows.label_matrix.shape))
    members = [TfidfMember()] if settings.teacher == "none" else members_for(settings, task)
    teacher = fit_teacher(list(members), rows)
    messages.note(f"the labels are checked against {teacher.name}")
    logits = np.empty(rows.label_matrix.shape, np.float32)
    logits[rows.held] = teacher.held_logits
    logits[~rows.held] = teacher.logits([rows.texts[i] for i in np.flatnonzero(~rows.held)])[None]
    return task.probabilities(logits)


def _named(name: str, task: Task, settings: Settings) -> Member:
    if name in ("", "auto", "none"):
        raise InputError(f"--teacher cannot combine {name!r} with others. Try e5+tfidf.")
    if name == "tfidf":
        return TfidfMember()
    if is_saved_model(name):
        return SavedMember(name, task)
    if ":" in name and not Path(name).is_dir():
        return _oracle(name, load_function(name), task, settings)
    return EncoderMember(name)


def _oracle(name: str, function: Callable[..., Any], task: Task, settings: Settings) -> Member:
    return OracleMember(Oracle(name, function, task, settings.teacher_queries), task, settings)
