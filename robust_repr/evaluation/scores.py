"""Scores of answers against true labels, in percent. An answer is a label, or a tuple of them."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import pandas as pd
from scipy import special

from ..data.examples import Examples
from ..data.labels import flattened, is_multi_label, members


def overall_scores(truths: Sequence[Any], answers: Sequence[Any]) -> dict[str, float]:
    """`accuracy`, the share of answers that are wholly right, and `macro_f1`.

    Several labels for a text add `micro_f1`, which for one label would repeat the accuracy.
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
    """For each of `labels`: its precision, recall, F1 and number of true examples."""
    true, given, hits = _counts(truths, answers)
    return pd.DataFrame(
        {
            "label": label,
            "precision": _percent(hits[label], given[label]),
            "recall": _percent(hits[label], true[label]),
            "f1": _percent(2 * hits[label], true[label] + given[label]),
            "examples": true[label],
        }
        for label in labels
    )


def recall_intervals(test: Examples, answers: Sequence[Any], labels: Sequence[Any]) -> pd.DataFrame:
    """For each of `labels`: its number of `distinct` texts, and a 95% interval of its recall."""
    hits: dict[Any, dict[int, list[bool]]] = {label: defaultdict(list) for label in labels}
    for group, truth, answer in zip(test.copies, test.labels, answers, strict=True):
        for label in members(truth):
            hits[label][group].append(label in members(answer))
    rows = [
        (len(groups), *exact_interval(sum(map(statistics.fmean, groups.values())), len(groups)))
        for groups in hits.values()
    ]
    return pd.DataFrame(rows, columns=["distinct", "recall_low", "recall_high"])


def exact_interval(right: float, count: int) -> tuple[float, float]:
    """Clopper and Pearson's 95% interval of a share, which holds however few the cases are."""
    low = special.betaincinv(right, count - right + 1, 0.025) if right else 0
    high = special.betaincinv(right + 1, count - right, 0.975) if right < count else 1
    return 100 * float(low), 100 * float(high)


def _counts(truths: Sequence[Any], answers: Sequence[Any]) -> list[Counter[Any]]:
    """For each label, how often it is true, how often it is given, and how often both."""
    pairs = zip(truths, answers, strict=True)
    hits = [
        label for truth, answer in pairs for label in members(truth) if label in members(answer)
    ]
    return [Counter(flattened(truths)), Counter(flattened(answers)), Counter(hits)]


def _percent(part: int, whole: int) -> float:
    return 100 * (part / whole) if whole else 0.0
