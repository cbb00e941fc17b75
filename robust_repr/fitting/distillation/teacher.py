"""A teacher: its members' heads, fitted for each fold, and blended by their held-out scores."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from robust_repr.fitting.distillation.members import FunctionMember, Member
from robust_repr.fitting.folds import Rows
from robust_repr.fitting.heads import Blend, Head, fit_blend

_LEAST_SHARE = 0.1  # A member with less say is not worth its time.


class Voice:
    """A member with the decay that suits the rows, and a head without each fold.

    Attributes:
        held_scores: For each held row, the scores of the head that did not learn from it.
        blend: What calibrates those scores when this member is alone.
    """

    def __init__(self, member: Member, rows: Rows) -> None:
        self.member, self._rows = member, rows
        self._features = member.study(rows.texts, rows.task)
        best = None
        for decay in member.decays:
            heads = {fold: self._fit(fold, decay) for fold in rows.fold_numbers}
            scores = np.zeros(rows.marks.shape, np.float32)
            for fold, head in heads.items():
                scores[rows.folds == fold] = head(self._features[rows.folds == fold])
            blend = _blend(rows, [scores[rows.held]])
            if best is not None and blend.loss > best[0].loss:
                break
            best = blend, decay, heads, scores[rows.held]
        assert best is not None
        self.blend, self._decay, self._heads, self.held_scores = best

    def head(self, fold: int | None) -> Head:
        """The head that did not learn from `fold`; for None, the finished one."""
        return self._finished if fold is None else self._heads[fold]

    @functools.cached_property
    def _finished(self) -> Head:
        return self._fit(None, self._decay)

    def _fit(self, fold: int | None, decay: float) -> Head:
        rows, taught = self._rows, self._rows.taught(fold)
        known = self._features[taught], rows.marks[taught], rows.weights[taught]
        return self.member.fit(rows.task, *known, decay)


class Teacher:
    """Several voices in one.

    Args:
        voices: The candidates. Those that add little are left out.
        rows: What they were fitted on.
        mend: Gives a text as the teacher should read it.
    """

    def __init__(self, voices: list[Voice], rows: Rows, mend: Callable[[str], str] = str) -> None:
        self.voices, self.rows, self._mend = list(voices), rows, mend
        self.blend = self._fitted_blend()
        while self.shares.min() < _LEAST_SHARE:
            del self.voices[self.shares.argmin()]
            self.blend = self._fitted_blend()

    @property
    def shares(self) -> np.ndarray:
        """Each voice's say: how far it moves the held rows' logits, as a share of all voices'."""
        if not self.rows.held.any():
            return self.blend.factors / self.blend.factors.sum()
        spreads = [voice.held_scores.std(axis=0).mean() + 1e-9 for voice in self.voices]
        says = self.blend.factors * spreads
        return says / says.sum()

    @property
    def name(self) -> str:
        return "+".join(voice.member.name for voice in self.voices)

    @property
    def held_logits(self) -> np.ndarray:
        """For each held row, the logits of the teacher that did not learn from it."""
        return self.blend([voice.held_scores for voice in self.voices])

    def logits(
        self, corrected: Sequence[str], folds: Sequence[int | None] = (None,)
    ) -> dict[int | None, np.ndarray]:
        """The logits of texts that are already mended, from the teacher without each fold."""
        shape = len(corrected), len(self.rows.task.labels)
        logits = {fold: np.full(shape, self.blend.offset, np.float32) for fold in folds}
        for voice, factor in zip(self.voices, self.blend.factors, strict=True):
            for start in range(0, len(corrected), step := voice.member.block):
                features = voice.member.features(corrected[start : start + step])
                for fold in folds:
                    logits[fold][start : start + step] += factor * voice.head(fold)(features)
        return logits

    def predict_proba(self, texts: Sequence[str]) -> np.ndarray:
        """A row for each text and a column for each label."""
        return self.rows.task.probabilities(self.logits(list(map(self._mend, texts)))[None])

    def _fitted_blend(self) -> Blend:
        if len(self.voices) == 1 and isinstance(self.voices[0].member, FunctionMember):
            return Blend(np.ones(1), 0.0, self.voices[0].blend.loss)  # It is taken at its word.
        return _blend(self.rows, [voice.held_scores for voice in self.voices])


def _blend(rows: Rows, held_scores: list[np.ndarray]) -> Blend:
    return fit_blend(rows.task, held_scores, rows.marks[rows.held], rows.weights[rows.held])
