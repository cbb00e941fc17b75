"""The scores under one noise or attack, with 95% intervals: accuracy, or F1 if multi-label.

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
    """The true answers for some texts, and the model's answers before and after noise.

    An answer is a class number or, in multi-label data, a row with a flag for each label. If the
    texts are not `labelled`, `truths` holds the model's answers on the clean texts.
    """

    truths: np.ndarray
    before: np.ndarray
    after: np.ndarray
    labelled: bool

    def part(self, index: Any) -> "Answers":
        """Return the answers that a NumPy index selects."""
        return Answers(self.truths[index], self.before[index], self.after[index], self.labelled)


def accuracy_scores(answers: Answers) -> tuple[Scores, dict[int, Scores]]:
    """Return the accuracy over all texts, and the accuracy within each true class by its number."""
    numbers = np.unique(answers.truths).tolist()
    return _accuracy(answers), {n: _accuracy(answers.part(answers.truths == n)) for n in numbers}


def f1_scores(answers: Answers, numbers: list[int]) -> tuple[Scores, dict[int, Scores]]:
    """Return micro-F1 and macro-F1 over all texts, and the F1 of each label in `numbers`."""
    by_label = {n: _f1(answers.part(np.s_[:, [n]])) for n in numbers}
    overall = _f1(answers) | {"examples": len(answers.truths)}
    if answers.labelled:
        overall["macro_f1"] = float(np.mean([scores["f1"] for scores in by_label.values()]))
    return overall, by_label


def with_zero_loss(scores: Scores) -> Scores:
    """Return the scores with the harm figures and their intervals set to 0, as for clean text."""
    return {name: 0.0 if name.startswith(("drop", "flipped")) else v for name, v in scores.items()}


def as_difference(scores: Scores) -> Scores:
    """Turn `drop` and its interval into `difference`, with the opposite sign, to compare models."""
    gains = {"drop": "difference", "drop_high": "difference_low", "drop_low": "difference_high"}
    return {gains.get(name, name): 0 - v if name in gains else v for name, v in scores.items()}


def _accuracy(answers: Answers) -> Scores:
    count, estimates = len(answers.truths), {}
    if answers.labelled:
        was, now = answers.before == answers.truths, answers.after == answers.truths
        estimates["accuracy"] = share_interval(int(now.sum()), count)
        estimates["drop"] = drop_interval(int((was > now).sum()), int((was < now).sum()), count)
    estimates["flipped"] = share_interval(int((answers.after != answers.before).sum()), count)
    return _flattened(estimates) | {"examples": count}


def _f1(answers: Answers) -> Scores:
    estimates = {}
    if answers.labelled:
        estimates["f1"] = f1_interval(answers.truths, answers.after)
        estimates["drop"] = f1_drop_interval(answers.truths, answers.before, answers.after)
    changed = (answers.after != answers.before).any(axis=1)
    estimates["flipped"] = share_interval(int(changed.sum()), len(changed))
    return _flattened(estimates) | {"examples": int(answers.truths.sum())}


def _flattened(estimates: dict[str, Interval]) -> Scores:
    """Flatten each interval into the keys NAME, NAME_low and NAME_high."""
    return {
        name + suffix: value
        for name, values in estimates.items()
        for suffix, value in zip(("", "_low", "_high"), values, strict=True)
    }


def share_interval(count: int, total: int) -> Interval:
    """Return `count` as a percentage of `total`, and the ends of its 95% Wilson interval."""
    share = count / total
    centre = (count + Z**2 / 2) / (total + Z**2)
    half = Z * math.sqrt(total * share * (1 - share) + Z**2 / 4) / (total + Z**2)
    low, high = max(centre - half, 0.0), min(centre + half, 1.0)
    return 100 * share, 100 * min(low, share), 100 * max(high, share)


def drop_interval(broken: int, corrected: int, total: int) -> Interval:
    """Return the fall in accuracy on the same texts, and its 95% Agresti-Min paired interval.

    `broken` texts went from right to wrong, and `corrected` ones from wrong to right.
    """
    size = total + 2  # Half a text is added to each cell of the 2 x 2 table.
    centre = (broken - corrected) / size
    half = Z * math.sqrt(broken + corrected + 1 - size * centre**2) / size
    drop = (broken - corrected) / total
    return 100 * drop, 100 * max(centre - half, -1.0), 100 * min(centre + half, 1.0)


def f1_interval(truths: np.ndarray, answers: np.ndarray) -> Interval:
    """Return micro-F1 of Boolean label matrices, and the ends of its 95% delta-method interval.

    As in Agresti and Coull's interval, two texts whose label is found and two whose label is
    missed are added, so that a rare label does not look certain.
    """
    terms = _f1_terms(truths, answers)
    weights = np.r_[np.ones(len(terms)), Z**2 / 2, Z**2 / 2]
    centre, effects = _linearised(np.vstack([terms, _FOUND, _MISSED]), weights)
    return _around(_pooled_f1(terms), centre, effects, weights, least=0.0)


def f1_drop_interval(truths: np.ndarray, before: np.ndarray, after: np.ndarray) -> Interval:
    """Return the fall in micro-F1 on the same texts, and the ends of its 95% paired interval."""
    was, now = _f1_terms(truths, before), _f1_terms(truths, after)
    weights = np.r_[np.ones(len(was)), [0.5] * 4]
    first, first_effects = _linearised(np.vstack([was, _FOUND, _FOUND, _MISSED, _MISSED]), weights)
    last, last_effects = _linearised(np.vstack([now, _FOUND, _MISSED, _FOUND, _MISSED]), weights)
    drop = _pooled_f1(was) - _pooled_f1(now)
    return _around(drop, first - last, first_effects - last_effects, weights, least=-1.0)


def _f1_terms(truths: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """Return what each text adds to the numerator and to the denominator of F1."""
    hits = (truths & answers).sum(axis=1)
    return np.column_stack([2 * hits, truths.sum(axis=1) + answers.sum(axis=1)])


def _pooled_f1(terms: np.ndarray) -> float:
    numerator, denominator = terms.sum(axis=0).tolist()
    return numerator / max(denominator, 1)


def _linearised(terms: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the weighted F1, and its derivative with respect to each text's weight."""
    numerator, denominator = (weights @ terms).tolist()
    f1 = numerator / denominator
    return f1, (terms[:, 0] - f1 * terms[:, 1]) / denominator


def _around(
    value: float, centre: float, effects: np.ndarray, weights: np.ndarray, least: float
) -> Interval:
    half = Z * math.sqrt(weights @ effects**2)
    low, high = max(centre - half, least), min(centre + half, 1.0)
    return 100 * value, 100 * min(low, value), 100 * max(high, value)
