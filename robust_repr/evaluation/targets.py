"""Measures how well precision targets and off-topic refusal work, on held-out and test rows."""

import contextlib
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..data.labels import split_levels
from ..errors import InputError
from ..inference.abstention import TARGETS, Policy, PrecisionCurve
from ..inference.predictor import Predictor
from .scores import exact_interval
from .trial import Trial, pooled_test
from .wording import REFUTED, SUPPORTED, TOO_FEW, UNCONFIRMED, USUAL_TARGET, target_verdict

_REFUSAL_TARGETS = (50, 70, 90)  # Percentages of off-topic texts to refuse.


def curve_table(curve: PrecisionCurve) -> pd.DataFrame:
    """Return the held-out share answered, and its precision, at each confidence threshold."""
    answers = np.array(curve.answered, int)
    return pd.DataFrame(
        {
            "min_confidence": np.array(curve.thresholds, float),
            "answered": 100 * answers / max(curve.total, 1),
            "precision": 100 * np.array(curve.right) / answers,
            "answers": answers,
        }
    )


def precision_targets(predictor: Predictor, trial: Trial | None = None) -> pd.DataFrame:
    """Return a row for each usual precision target, with a verdict and the figures behind it.

    Args:
        predictor: The saved model.
        trial: The same model with its test set, unless the model was trained on that set.

    Returns:
        The table of `promises.csv`. `answered` and `precision` are measured on held-out training
        rows, and `on_test` is the precision of the `test_answers` answers to the test set.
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
            "answers": answered,
            "on_test": math.nan,
            "test_answers": 0,
            "promised": TOO_FEW if policy.caveat else SUPPORTED,
        }
        if trial is not None:
            is_right = predictor.task.indicator(trial.test.labels)[trial.predictions(policy).given]
            on_test = _percent(is_right.sum(), len(is_right))
            row |= {"on_test": on_test, "test_answers": len(is_right)}
            if exact_interval(is_right.sum(), len(is_right))[1] < target:
                row["promised"] = REFUTED
            elif on_test < target and not policy.caveat:
                row["promised"] = UNCONFIRMED
        rows.append(row | {"verdict": target_verdict(row)})
    return pd.DataFrame(rows)


def off_topic_table(trials: Sequence[Trial]) -> pd.DataFrame:
    """Return what each setting of `predict` does to the off-topic and the on-topic test texts.

    The first row is the default. Every refusal counts, whatever its cause: as a success in
    `off_topic_recall`, and as a mistake in `on_topic_accuracy`.
    """
    off_topic, truths = trials[0].predictor.abstention.off_topic, pooled_test(trials).labels
    is_off_topic = np.array([truth == off_topic for truth in truths])

    def row(setting: str, target: Any, **asked: Any) -> dict[str, Any]:
        policies = [trial.predictor.policy(**asked) for trial in trials]
        answers = [y for trial, p in zip(trials, policies, strict=True) for y in trial.answers(p)]
        right = np.array([answer == truth for answer, truth in zip(answers, truths, strict=True)])
        refused = np.array([answer == off_topic for answer in answers])
        return {
            "target": target,
            "min_confidence": np.mean([policy.min_confidence for policy in policies]),
            "on_topic_accuracy": _percent(right[~is_off_topic].sum(), (~is_off_topic).sum()),
            "off_topic_recall": _percent(refused[is_off_topic].sum(), is_off_topic.sum()),
            "on_topic_refused": _percent(refused[~is_off_topic].sum(), (~is_off_topic).sum()),
            "setting": setting,
        }

    rows = [row("default", "default")]
    rows += [row(f"predict --precision={target}", target, precision=target) for target in TARGETS]
    with contextlib.suppress(InputError):  # No off-topic row was held out to set a threshold by.
        rows += [
            row(f"predict --recall={off_topic}:{n}", "", recall={off_topic: n})
            for n in _REFUSAL_TARGETS
        ]
    return pd.DataFrame(rows)


def level_table(trials: Sequence[Trial]) -> pd.DataFrame:
    """Return the test accuracy and precision-target results at each level of a label hierarchy."""
    names, off_topic = trials[0].predictor.levels.names, trials[0].predictor.abstention.off_topic
    truths = [split_levels(y, len(names)) for y in pooled_test(trials).labels]
    if off_topic is not None:
        refusal = (None,) * len(names)
        truths = [refusal if y == split_levels(off_topic, len(names)) else y for y in truths]

    def answers(trial: Trial, policy: Policy) -> list[tuple[Any, ...]]:
        columns = trial.predictor.level_answers(trial.test.texts, trial.predictions(policy), policy)
        return list(zip(*columns.values(), strict=True))

    always, when_sure = (
        [each for trial in trials for each in answers(trial, trial.predictor.policy(target))]
        for target in (None, USUAL_TARGET)
    )
    rows = []
    for depth, name in enumerate(names, 1):
        right = sum(a[:depth] == b[:depth] for a, b in zip(always, truths, strict=True))
        pairs = zip(when_sure, truths, strict=True)
        given = [a[:depth] == b[:depth] for a, b in pairs if a[depth - 1] is not None]
        rows.append(
            {
                "level": name,
                "accuracy": _percent(right, len(truths)),
                "target": USUAL_TARGET,
                "answered": _percent(len(given), len(truths)),
                "precision": _percent(sum(given), len(given)),
            }
        )
    return pd.DataFrame(rows)


def _percent(part: int, whole: int) -> float:
    return 100 * part / whole if whole else math.nan
