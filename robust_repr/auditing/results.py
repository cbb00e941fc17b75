"""The results of an audit: one model's under each noise and attack, and all models' together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._core import messages
from ..noise.attacks import Budget, count_typos, run_attack
from ..noise.registry import REGISTRY
from .audited import AuditedModel
from .findings import Origin, Wording
from .scores import Answers, Scores, as_difference, with_zero_loss

_CONDITION = ["model", "noise", "alpha", "edits"]
FLIP_COLUMNS = [*_CONDITION, "row", "text", "noisy_text", "label", "before", "after"]
FAILURE_COLUMNS = ["model", "row", "text", "expected", "given"]
WORSE_COLUMNS = ["model", "reference", "row", "text", "before", "after"]


@dataclass(frozen=True, repr=False, eq=False)
class Results:
    """The data of an audit's `Report`, from which its summary, HTML page and CI checks are made."""

    table: pd.DataFrame
    by_class: pd.DataFrame
    flips: pd.DataFrame
    failures: pd.DataFrame
    notes: list[str]
    skipped: dict[str, str]
    missing: list[str]
    wording: dict[str, Wording]
    comparison: pd.DataFrame
    worse: pd.DataFrame
    origins: dict[str, Origin]
    commonest: dict[str, float]  # For each model, the score of always giving the commonest answer.
    data_name: str | None = None


class ModelResults:
    """Collects one model's results.

    Without labels, its answers on clean text count as the truth.
    """

    def __init__(self, model: AuditedModel, texts: list[str]) -> None:
        self.model, self.texts = model, texts
        self.rows: list[dict[str, Any]] = []
        self.class_rows: list[dict[str, Any]] = []
        self.flips: list[tuple[Any, ...]] = []
        self.clean = model.predict(texts)
        self.steady = self.clean == model.predict(texts)
        self.unconfirmed = 0
        self.labelled = model.truths is not None
        self.truths = self.clean if model.truths is None else model.truths
        self._record("clean", 0.0, math.nan, texts, self.clean.copy(), math.nan)

    def add_noise(self, name: str, alpha: float, noisy: list[str]) -> None:
        """Score the model on a noisy copy of every text."""
        self._record(name, alpha, math.nan, noisy, self._predictions(noisy), math.nan)

    def add_pairs(self, name: str, twins: list[str | None]) -> None:
        """Score the model on the user's noisy texts, leaving out rows that have none."""
        noisy = [twin or text for text, twin in zip(self.texts, twins, strict=True)]
        paired = np.array([twin is not None for twin in twins])
        self._record(name, math.nan, math.nan, noisy, self._predictions(noisy), math.nan, paired)

    def _predictions(self, noisy: list[str]) -> np.ndarray:
        changed = [i for i, text in enumerate(self.texts) if noisy[i] != text]
        predictions = self.clean.copy()
        predictions[changed] = self.model.predict([noisy[i] for i in changed])
        return predictions

    def cost_of_every_typo(self, target: int | None) -> str:
        """Return a sentence on how many queries the attack `every_typo` may take."""
        texts = [self.texts[i] for i in self.model.goals(self.clean, self.truths, target)]
        return (
            f"every_typo will ask the model '{self.model.name}' about up to "
            f"{count_typos(texts):,} copies of {len(texts):,} texts."
        )

    def add_attack(
        self,
        name: str,
        attack: str,
        edits: Sequence[int],
        budget: Budget,
        seed: int,
        target: int | None,
    ) -> None:
        """Run an attack, and score the model after each number of `edits`."""
        goals = self.model.goals(self.clean, self.truths, target)
        targets = [self.texts[i] for i in goals]
        judge, keys = self.model.judge, self.model.answer_keys
        results = run_attack(attack, judge, targets, list(goals.values()), budget, seed, keys)
        for count in [1] if REGISTRY[attack].exact else edits:
            noisy, predictions, queries = list(self.texts), self.clean.copy(), 0
            for (i, goal), steps in zip(goals.items(), results, strict=True):
                step = steps[count - 1]
                noisy[i] = step.text
                if step.prediction != goal:
                    predictions[i] = step.prediction
                queries += step.queries
            self._record(name, math.nan, count, noisy, predictions, queries / max(len(goals), 1))

    def failures(self) -> list[tuple[Any, ...]]:
        """Return a row of `FAILURE_COLUMNS` for each clean text that the model gets wrong."""
        name, answer = self.model.name, self.model.answer
        return [
            (name, i + 1, self.texts[i], answer(self.truths[i]), answer(self.clean[i]))
            for i in np.flatnonzero(self.clean != self.truths).tolist()
        ]

    def commonest_score(self) -> float:
        """Return the score of a baseline that always gives the commonest true answer."""
        always = np.full_like(self.truths, np.bincount(self.truths).argmax())
        scores, _ = self.model.scores(Answers(self.truths, always, always, labelled=True))
        return scores["f1" if "f1" in scores else "accuracy"]

    def compared_with(self, reference: "ModelResults") -> tuple[list[Scores], list[Scores]]:
        """Compare this model with `reference` on clean text.

        The first list has the paired differences, overall and by class. The second has the texts
        that only `reference` gets right.
        """
        before = self.model.renumbered(reference.model, reference.clean)
        truths = self.truths if self.labelled else before
        overall, by_class = self.model.scores(Answers(truths, before, self.clean, self.labelled))
        names = {"model": self.model.name, "reference": reference.model.name}
        rows = [{**names, "label": None, **as_difference(overall)}]
        for number, scores in by_class.items():
            rows.append(
                {**names, "label": self.model.classes.labels[number], **as_difference(scores)}
            )
        answer = self.model.answer
        worse = [
            {
                **names,
                "row": i + 1,
                "text": self.texts[i],
                "before": answer(before[i]),
                "after": answer(self.clean[i]),
            }
            for i in np.flatnonzero((before == truths) & (self.clean != truths)).tolist()
        ]
        return rows, worse

    def _confirm(self, noisy: list[str], predictions: np.ndarray) -> None:
        """Ask the model again about each changed answer, and undo any that it does not repeat."""
        flipped = np.flatnonzero(predictions != self.clean)
        again = self.model.predict([noisy[i] for i in flipped])
        doubtful = flipped[(again != predictions[flipped]) | ~self.steady[flipped]]
        predictions[doubtful] = self.clean[doubtful]
        self.unconfirmed += len(doubtful)

    def _record(
        self,
        name: str,
        alpha: float,
        edits: float,
        noisy: list[str],
        predictions: np.ndarray,
        queries: float,
        among: np.ndarray | None = None,
    ) -> None:
        """Record one noise's scores and changed predictions, for the texts in the mask `among`."""
        self._confirm(noisy, predictions)
        labels, answer = self.model.classes.labels, self.model.answer
        among = np.ones(len(noisy), bool) if among is None else among
        condition = (self.model.name, name, alpha, edits)
        row = dict(zip(_CONDITION, condition, strict=True))
        changed = 100 * sum(map(str.__ne__, self.texts, noisy)) / int(among.sum())
        answers = Answers(self.truths, self.clean, predictions, self.labelled)
        overall, by_class = self.model.scores(answers.part(among))
        adjusted = with_zero_loss if name == "clean" else dict
        self.rows.append({**row, **adjusted(overall), "changed": changed, "queries": queries})
        for number, scores in by_class.items():
            self.class_rows.append({**row, "label": labels[number], **adjusted(scores)})
        for i in np.flatnonzero(predictions != self.clean).tolist():
            label = answer(self.truths[i]) if self.labelled else None
            before, after = answer(self.clean[i]), answer(predictions[i])
            self.flips.append((*condition, i + 1, self.texts[i], noisy[i], label, before, after))

    def notes(self, sampled_attacks: bool) -> list[str]:
        """Return sentences on anything that makes this model's results misleading."""
        name, notes = self.model.name, []
        if self.unconfirmed or not self.steady.all():
            notes.append(
                f"The model '{name}' gave different answers to the same text. {self.unconfirmed:,} "
                "flips that it did not repeat are not counted, so its losses are understated. "
                "Turn off its dropout or sampling."
            )
            messages.warn(notes[-1])
        if len(set(self.clean)) == 1 and len(self.clean) > 1 and len(self.rows) > 1:
            notes.append(
                f"The model '{name}' gives every clean text the same label, so it has little to "
                "lose."
            )
        idle = {row["noise"] for row in self.rows if row["noise"] != "clean"}
        idle -= {row["noise"] for row in self.rows if row["changed"] or row["queries"] > 0}
        if idle:
            notes.append(
                f"No text was changed by {', '.join(sorted(idle))}, so that is no evidence of "
                "robustness."
            )
        if sampled_attacks and not self.model.gives_scores:
            notes.append(
                f"The model '{name}' gives labels without probabilities, so the attacks searched "
                "blindly and may understate its weakness."
            )
        return notes
