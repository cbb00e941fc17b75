"""The scores of one test, with 95% intervals: accuracy, or F1 for multi-label data.

The intervals show the uncertainty that comes from having only so many texts.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

Scores = dict[str, Any]

Interval = tuple[float, float, float]  # The estimate, and the low and high ends.
Z = 1.959963984540054
_FOUND, _MISSED = (2, 2), (0, 1)  # What a text with one label adds to F1's fraction.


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


def as_difference(scores: Scores) -> Scores:
    """The same with the loss as a gain, for where the answers `after` are another model's."""
    gains = {"drop": "difference", "drop_high": "difference_low", "drop_low": "difference_high"}
    return {gains.get(name, name): 0 - v if name in gains else v for name, v in scores.items()}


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


def share_interval(count: int, total: int) -> Interval:
    """A share, and the ends of its Wilson interval."""
    share = count / total
    centre = (count + Z**2 / 2) / (total + Z**2)
    half = Z * math.sqrt(total * share * (1 - share) + Z**2 / 4) / (total + Z**2)
    low, high = max(centre - half, 0.0), min(centre + half, 1.0)
    return 100 * share, 100 * min(low, share), 100 * max(high, share)


def drop_interval(broken: int, corrected: int, total: int) -> Interval:
    """The fall in accuracy on the same texts, and the ends of its Agresti-Min paired interval."""
    size = total + 2  # Half a text is added to each cell of the 2 x 2 table.
    centre = (broken - corrected) / size
    half = Z * math.sqrt(broken + corrected + 1 - size * centre**2) / size
    drop = (broken - corrected) / total
    return 100 * drop, 100 * max(centre - half, -1.0), 100 * min(centre + half, 1.0)


def f1_interval(truths: np.ndarray, answers: np.ndarray) -> Interval:
    """Micro-F1 of flags with a row for each text, and the ends of its delta-method interval.

    As in Agresti and Coull's interval, two texts whose label is found and two whose label is
    missed are added, so that a rare label does not look certain.
    """
    terms = _f1_terms(truths, answers)
    weights = np.r_[np.ones(len(terms)), Z**2 / 2, Z**2 / 2]
    centre, effects = _linearised(np.vstack([terms, _FOUND, _MISSED]), weights)
    return _around(_pooled_f1(terms), centre, effects, weights, least=0.0)


def f1_drop_interval(truths: np.ndarray, before: np.ndarray, after: np.ndarray) -> Interval:
    """The fall in micro-F1 on the same texts, with half a text added as in `drop_interval`."""
    was, now = _f1_terms(truths, before), _f1_terms(truths, after)
    weights = np.r_[np.ones(len(was)), [0.5] * 4]
    first, first_effects = _linearised(np.vstack([was, _FOUND, _FOUND, _MISSED, _MISSED]), weights)
    last, last_effects = _linearised(np.vstack([now, _FOUND, _MISSED, _FOUND, _MISSED]), weights)
    drop = _pooled_f1(was) - _pooled_f1(now)
    return _around(drop, first - last, first_effects - last_effects, weights, least=-1.0)


def _f1_terms(truths: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """What each text adds to the numerator and to the denominator of F1."""
    hits = (truths & answers).sum(axis=1)
    return np.column_stack([2 * hits, truths.sum(axis=1) + answers.sum(axis=1)])


def _pooled_f1(terms: np.ndarray) -> float:
    numerator, denominator = terms.sum(axis=0).tolist()
    return numerator / max(denominator, 1)


def _linearised(terms: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """F1, and its derivative by the weight of each text."""
    numerator, denominator = (weights @ terms).tolist()
    f1 = numerator / denominator
    return f1, (terms[:, 0] - f1 * terms[:, 1]) / denominator


def _around(
    value: float, centre: float, effects: np.ndarray, weights: np.ndarray, least: float
) -> Interval:
    half = Z * math.sqrt(weights @ effects**2)
    low, high = max(centre - half, least), min(centre + half, 1.0)
    return 100 * value, 100 * min(low, value), 100 * max(high, value)
