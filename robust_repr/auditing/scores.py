"""The scores of one test, over all texts and by class: accuracy, or F1 for multi-label data."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from robust_repr.auditing.intervals import (
    Interval,
    drop_interval,
    f1_drop_interval,
    f1_interval,
    share_interval,
)

Scores = dict[str, Any]


@dataclass(frozen=True)
class Answers:
    """For the same texts: the truth, and the model's answers on the clean and the noisy copy.

    An answer is the number of a class or, in multi-label data, a row with a flag for each label.
    Unless the texts are `labelled`, `truths` are the clean answers.
    """

    truths: np.ndarray
    before: np.ndarray
    after: np.ndarray
    labelled: bool

    def part(self, index: Any) -> "Answers":
        return Answers(self.truths[index], self.before[index], self.after[index], self.labelled)


def accuracy_scores(answers: Answers) -> tuple[Scores, dict[int, Scores]]:
    """Accuracy over all texts, and within each true class, by its number."""
    numbers = np.unique(answers.truths).tolist()
    return _accuracy(answers), {n: _accuracy(answers.part(answers.truths == n)) for n in numbers}


def f1_scores(answers: Answers, numbers: list[int]) -> tuple[Scores, dict[int, Scores]]:
    """Micro-F1 and macro-F1 over all texts, and the F1 of each label in `numbers`."""
    by_label = {n: _f1(answers.part(np.s_[:, [n]])) for n in numbers}
    overall = _f1(answers) | {"examples": len(answers.truths)}
    if answers.labelled:
        overall["macro_f1"] = float(np.mean([scores["f1"] for scores in by_label.values()]))
    return overall, by_label


def without_doubt(scores: Scores) -> Scores:
    """The scores of clean text: nothing was changed, so there is no loss to be unsure of."""
    return {name: 0.0 if name.startswith(("drop", "flipped")) else v for name, v in scores.items()}


def _accuracy(answers: Answers) -> Scores:
    count, estimates = len(answers.truths), {}
    if answers.labelled:
        was, now = answers.before == answers.truths, answers.after == answers.truths
        estimates["accuracy"] = share_interval(int(now.sum()), count)
        estimates["drop"] = drop_interval(int((was > now).sum()), int((was < now).sum()), count)
    estimates["flipped"] = share_interval(int((answers.after != answers.before).sum()), count)
    return _spread_out(estimates) | {"examples": count}


def _f1(answers: Answers) -> Scores:
    estimates = {}
    if answers.labelled:
        estimates["f1"] = f1_interval(answers.truths, answers.after)
        estimates["drop"] = f1_drop_interval(answers.truths, answers.before, answers.after)
    changed = (answers.after != answers.before).any(axis=1)
    estimates["flipped"] = share_interval(int(changed.sum()), len(changed))
    return _spread_out(estimates) | {"examples": int(answers.truths.sum())}


def _spread_out(estimates: dict[str, Interval]) -> Scores:
    return {
        name + suffix: value
        for name, values in estimates.items()
        for suffix, value in zip(("", "_low", "_high"), values, strict=True)
    }
