"""The clean test predictions of a run: by method, class, row and confidence, in percent."""

import dataclasses
import itertools
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..data.examples import Examples, Split
from ..data.labels import NO_LABEL, flattened, members
from ..inference.abstention import TARGETS, PrecisionCurve, Predictions
from ..inference.predictor import Predictor
from ..inference.tasks import Task
from . import baselines
from .scores import (
    class_scores,
    exact_interval,
    overall_scores,
    recall_intervals,
)
from .wording import CASCADE, OURS, REFUTED

_BINS = 10
_CLEAR_LEAD = 2.0  # Points.


def breakdown(
    split: Split, predictor: Predictor, teacher: Any = None, cascade: Predictor | None = None
) -> dict[str, pd.DataFrame]:
    """The tables that a run on one split adds to its folder. Scores are in percent.

    Args:
        split: The data, whose test part is scored.
        predictor: The model that was trained on it.
        teacher: Its teacher, if it had one, to be scored beside it.
        cascade: The same model with a second stage, to be scored if the teacher is well ahead.

    Returns:
        Each table, by the name of its file.
    """
    test = split.test
    probabilities = predictor.task.probabilities(predictor.logits(test.texts, warn=False))
    predicted = predictor.decide(test.texts, probabilities)
    labels = list(
        dict.fromkeys([*predictor.labels, *flattened(test.labels), *flattened(predicted)])
    )
    rows = pd.DataFrame(
        {
            **test.places(),
            "text": pd.Series(test.texts, dtype=object),
            "label": test.labels,
            "prediction": predicted,
            "confidence": probabilities.max(axis=1).round(4),
        }
    )
    wrong = rows[[bool(confusions(*pair)) for pair in zip(test.labels, predicted, strict=True)]]
    found = {
        "baselines": _comparison(split, predictor, probabilities, teacher, cascade),
        "classes": class_scores(test.labels, predicted, labels).join(
            recall_intervals(test, predicted, labels)
        ),
        "confused_pairs": _confused_pairs(test.labels, predicted),
        "precision": curve_table(predictor.abstention.curve),
        "promises": promise_table(predictor, probabilities, test),
        "calibration": calibration_table(predictor, probabilities, test.labels),
        "test_part": rows.drop(columns=["prediction", "confidence"]),
        "misclassified": wrong.sort_values("confidence", ascending=False, kind="stable"),
    }
    if not predictor.task.multi_label:
        found["confusion"] = _confusion_matrix(test.labels, predicted, labels)
    if predictor.abstention.off_topic is not None:
        found["off_topic"] = off_topic_table(predictor, probabilities, test)
    return found


def confusions(truth: Any, answer: Any) -> list[tuple[Any, Any]]:
    """Each true label that an answer lacks, paired with each that it has in its place."""
    missed = [label for label in members(truth) if label not in members(answer)]
    added = [label for label in members(answer) if label not in members(truth)]
    if not missed and not added:
        return []
    return list(itertools.product(missed or [NO_LABEL], added or [NO_LABEL]))


def _comparison(
    split: Split,
    predictor: Predictor,
    probabilities: np.ndarray,
    teacher: Any,
    cascade: Predictor | None,
) -> pd.DataFrame:
    """Only our model can refuse, so all are compared on the on-topic rows, and all must answer."""
    task, off_topic = predictor.task, predictor.abstention.off_topic

    def on_topic(examples: Examples) -> list[int]:
        return [i for i, label in enumerate(examples.labels) if label != off_topic]

    def decided(found: np.ndarray, task: Task = predictor.task) -> list[Any]:
        columns = Predictions.from_probabilities(found, task, off_topic=off_topic).on_topic
        allowed = np.zeros_like(found)
        allowed[:, columns] = found[:, columns]
        return task.decide(allowed)

    methods = {OURS: decided(probabilities[on_topic(split.test)])}
    parts = {name: getattr(split, name) for name in ("train", "validation", "test")}
    split = dataclasses.replace(split, **{k: v.take(on_topic(v)) for k, v in parts.items()})
    if len(split.test) and len(set(split.train.labels)) > 1:
        if teacher is not None:
            theirs = np.asarray(teacher.predict_proba(split.test.texts))
            methods[f"teacher ({teacher.name})"] = decided(theirs)
            ours, its = (_score(split.test, answers) for answers in methods.values())
            if cascade is not None and its - ours >= _CLEAR_LEAD:
                first = predictor.logits(split.test.texts, warn=False)
                joined = cascade.task.probabilities(
                    cascade.with_second_stage(split.test.texts, first)
                )
                name = f"{CASCADE}, asking its encoder about {cascade.passed_on(first).mean():.0%}"
                methods[name] = decided(joined, cascade.task)
        name = "TF-IDF, linear SVM" + (", tuned thresholds" if task.multi_label else "")
        methods[name] = baselines.tfidf_svm(split, predictor.settings.class_weight == "balanced")
        methods["majority class"] = baselines.majority_class(split)
    return pd.DataFrame(
        {"method": name, **overall_scores(split.test.labels, answers)}
        for name, answers in methods.items()
    )


def _score(test: Examples, answers: list[Any]) -> float:
    scores = overall_scores(test.labels, answers)
    return scores.get("micro_f1", scores["accuracy"])


def _confused_pairs(truths: list[Any], answers: list[Any]) -> pd.DataFrame:
    pairs = itertools.chain.from_iterable(map(confusions, truths, answers))
    rows = [(*pair, count) for pair, count in Counter(pairs).most_common()]
    return pd.DataFrame(rows, columns=["label", "prediction", "examples"], dtype=object)


def _confusion_matrix(truths: list[Any], answers: list[Any], labels: list[Any]) -> pd.DataFrame:
    counts = Counter(zip(truths, answers, strict=True))
    rows = [[truth, *(counts[truth, answer] for answer in labels)] for truth in labels]
    return pd.DataFrame(rows, columns=["true \\ predicted", *labels])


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
