"""95% intervals, in percent, for the uncertainty that comes from having only so many texts."""

import math

import numpy as np

Interval = tuple[float, float, float]  # The estimate, and the low and high ends.
Z = 1.959963984540054
_FOUND, _MISSED = (2, 2), (0, 1)  # What a text with one label adds to F1's fraction.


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
    return _around(_f1(terms), centre, effects, weights, least=0.0)


def f1_drop_interval(truths: np.ndarray, before: np.ndarray, after: np.ndarray) -> Interval:
    """The fall in micro-F1 on the same texts, with half a text added as in `drop_interval`."""
    was, now = _f1_terms(truths, before), _f1_terms(truths, after)
    weights = np.r_[np.ones(len(was)), [0.5] * 4]
    first, first_effects = _linearised(np.vstack([was, _FOUND, _FOUND, _MISSED, _MISSED]), weights)
    last, last_effects = _linearised(np.vstack([now, _FOUND, _MISSED, _FOUND, _MISSED]), weights)
    drop = _f1(was) - _f1(now)
    return _around(drop, first - last, first_effects - last_effects, weights, least=-1.0)


def _f1_terms(truths: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """What each text adds to the numerator and to the denominator of F1."""
    hits = (truths & answers).sum(axis=1)
    return np.column_stack([2 * hits, truths.sum(axis=1) + answers.sum(axis=1)])


def _f1(terms: np.ndarray) -> float:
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
