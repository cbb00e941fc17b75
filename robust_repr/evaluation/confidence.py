"""A model's confidence as tables: what it promises, and what test rows show. Shares are in %."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from robust_repr.data.examples import Examples
from robust_repr.evaluation.scores import exact_interval
from robust_repr.evaluation.wording import REFUTED
from robust_repr.inference.abstention import TARGETS, PrecisionCurve
from robust_repr.inference.predictor import Predictor

_BINS = 10


def curve_table(curve: PrecisionCurve) -> pd.DataFrame:
    """For each `min_confidence`: the held-out share `answered`, its `precision`, and its size."""
    answers = np.array(curve.answered, int)
    return pd.DataFrame(
        {
            "min_confidence": np.array(curve.thresholds, float),
            "answered": 100 * answers / max(curve.total, 1),
            "precision": 100 * np.array(curve.right) / answers,
            "answers": answers,
        }
    )


def promise_table(
    predictor: Predictor, probabilities: np.ndarray | None = None, test: Examples | None = None
) -> pd.DataFrame:
    """What each usual `target` precision means on the held-out rows, and if it is `promised`.

    Given a `test` part and its `probabilities`, `on_test` is the precision on its distinct texts.
    The promise is refuted if that falls short by more than chance explains.
    """
    curve, rows = predictor.abstention.curve, []
    for target in TARGETS:
        policy = predictor.policy(target)
        answered, right = curve.at(policy.min_confidence)
        row = {
            "target": target,
            "min_confidence": policy.min_confidence,
            "answered": _percent(answered, curve.total),
            "precision": _percent(right, answered),
            "on_test": math.nan,
            "promised": "too few rows" if policy.caveat else "yes",
        }
        if test is not None and probabilities is not None:
            given = predictor.predictions(test.texts, probabilities, policy).given
            distinct = test.distinct()
            is_right = predictor.task.indicator(test.labels)[distinct][given[distinct]]
            row["on_test"] = _percent(is_right.sum(), len(is_right))
            if exact_interval(is_right.sum(), len(is_right))[1] < target:
                row["promised"] = REFUTED
        rows.append(row)
    return pd.DataFrame(rows)


def off_topic_table(
    predictor: Predictor, probabilities: np.ndarray, test: Examples
) -> pd.DataFrame:
    """How on-topic and off-topic rows fare: first by default, then at each `target` precision.

    `on_topic_accuracy` counts a refusal as wrong, and `off_topic_recall` is the share refused.
    """
    off_topic, truths = predictor.abstention.off_topic, test.labels
    is_off_topic = np.array([truth == off_topic for truth in truths])
    rows = []
    for target in (None, *TARGETS):
        policy = predictor.policy(target)
        answers = predictor.predictions(test.texts, probabilities, policy).answers(off_topic)
        right = np.array([answer == truth for answer, truth in zip(answers, truths, strict=True)])
        rows.append(
            {
                "target": "default" if target is None else target,
                "min_confidence": policy.min_confidence,
                "on_topic_accuracy": _percent(right[~is_off_topic].sum(), (~is_off_topic).sum()),
                "off_topic_recall": _percent(right[is_off_topic].sum(), is_off_topic.sum()),
            }
        )
    return pd.DataFrame(rows)


def calibration_table(
    predictor: Predictor, probabilities: np.ndarray, truths: Sequence[Any]
) -> pd.DataFrame:
    """The answers in tenths of confidence: their mean `confidence`, share `right` and number."""
    chosen = predictor.task.chosen(probabilities)
    confidences, right = probabilities[chosen], predictor.task.indicator(truths)[chosen]
    answers = pd.DataFrame({"confidence": 100 * confidences, "right": 100.0 * right})
    bins = answers.groupby(np.minimum(confidences * _BINS, _BINS - 1).astype(int))
    return bins.mean().assign(answers=bins.size()).reset_index(drop=True)


def _percent(part: int, whole: int) -> float:
    return 100 * part / whole if whole else math.nan
