"""Scores of answers against true labels, in percent. An answer is a label, or a tuple of them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd
from scipy import special

from ..data.labels import flattened, is_multi_label, members


def overall_scores(truths: Sequence[Any], answers: Sequence[Any]) -> dict[str, float]:
    """Return `accuracy`, the share of answers that are wholly right, and `macro_f1`.

    Multi-label data also gets `micro_f1`. With one label for a text, that equals the accuracy.
    """
    right = sum(set(members(a)) == set(members(b)) for a, b in zip(truths, answers, strict=True))
    true, given, hits = _counts(truths, answers)
    f1 = [_percent(2 * hits[label], count) for label, count in (true + given).items()]
    scores = {"accuracy": _percent(right, len(truths)), "macro_f1": sum(f1) / max(len(f1), 1)}
    if is_multi_label(truths):
        scores["micro_f1"] = _percent(2 * hits.total(), true.total() + given.total())
    return scores


def class_scores(
    truths: Sequence[Any], answers: Sequence[Any], labels: Sequence[Any]
) -> pd.DataFrame:
    """Return each label's precision, recall, F1, number of examples and 95% interval of recall."""
    true, given, hits = _counts(truths, answers)
    rows = []
    for label in labels:
        low, high = exact_interval(hits[label], true[label])
        rows.append(
            {
                "label": label,
                "precision": _percent(hits[label], given[label]),
                "recall": _percent(hits[label], true[label]),
                "f1": _percent(2 * hits[label], true[label] + given[label]),
                "examples": true[label],
                "distinct": true[
                    label
                ],  # Callers count distinct texts. Run folders keep both keys.
                "recall_low": low,
                "recall_high": high,
            }
        )
    return pd.DataFrame(rows)


def exact_interval(right: float, count: int) -> tuple[float, float]:
    """Return the Clopper-Pearson 95% interval, in percent, for `right` successes in `count`."""
    low = special.betaincinv(right, count - right + 1, 0.025) if right else 0
    high = special.betaincinv(right + 1, count - right, 0.975) if right < count else 1
    return 100 * float(low), 100 * float(high)


def _counts(truths: Sequence[Any], answers: Sequence[Any]) -> list[Counter[Any]]:
    """Count how often each label is true, how often it is predicted, and how often both."""
    pairs = zip(truths, answers, strict=True)
    hits = [
        label for truth, answer in pairs for label in members(truth) if label in members(answer)
    ]
    return [Counter(flattened(truths)), Counter(flattened(answers)), Counter(hits)]


def _percent(part: int, whole: int) -> float:
    return 100 * (part / whole) if whole else 0.0
