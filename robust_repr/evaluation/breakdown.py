"""The clean test predictions of a run, looked at by method, by class and by row."""

import dataclasses
import itertools
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from robust_repr.data.examples import Examples, Split
from robust_repr.data.labels import NO_LABEL, flattened, members
from robust_repr.evaluation import baselines
from robust_repr.evaluation import confidence as tables
from robust_repr.evaluation.scores import class_scores, overall_scores, recall_intervals
from robust_repr.evaluation.wording import OURS
from robust_repr.inference.predictions import Predictions
from robust_repr.inference.predictor import Predictor


def breakdown(split: Split, predictor: Predictor, teacher: Any = None) -> dict[str, pd.DataFrame]:
    """The tables that a run on one split adds to its folder. Scores are in percent.

    Args:
        split: The data, whose test part is scored.
        predictor: The model that was trained on it.
        teacher: Its teacher, if it had one, to be scored beside it.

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
        "baselines": _comparison(split, predictor, probabilities, teacher),
        "classes": class_scores(test.labels, predicted, labels).join(
            recall_intervals(test, predicted, labels)
        ),
        "confused_pairs": _confused_pairs(test.labels, predicted),
        "precision": tables.curve_table(predictor.abstention.curve),
        "promises": tables.promise_table(predictor, probabilities, test),
        "calibration": tables.calibration_table(predictor, probabilities, test.labels),
        "test_part": rows.drop(columns=["prediction", "confidence"]),
        "misclassified": wrong.sort_values("confidence", ascending=False, kind="stable"),
    }
    if not predictor.task.multi_label:
        found["confusion"] = _confusion_matrix(test.labels, predicted, labels)
    if predictor.abstention.off_topic is not None:
        found["off_topic"] = tables.off_topic_table(predictor, probabilities, test)
    return found


def confusions(truth: Any, answer: Any) -> list[tuple[Any, Any]]:
    """Each true label that an answer lacks, paired with each that it has in its place."""
    missed = [label for label in members(truth) if label not in members(answer)]
    added = [label for label in members(answer) if label not in members(truth)]
    if not missed and not added:
        return []
    return list(itertools.product(missed or [NO_LABEL], added or [NO_LABEL]))


def _comparison(
    split: Split, predictor: Predictor, probabilities: np.ndarray, teacher: Any
) -> pd.DataFrame:
    """Only our model can refuse, so all are compared on the on-topic rows, and all must answer."""
    task, off_topic = predictor.task, predictor.abstention.off_topic

    def on_topic(examples: Examples) -> list[int]:
        return [i for i, label in enumerate(examples.labels) if label != off_topic]

    def decided(found: np.ndarray) -> list[Any]:
        columns = Predictions.from_probabilities(found, task, off_topic=off_topic).on_topic
        allowed = np.zeros_like(found)
        allowed[:, columns] = found[:, columns]
        return task.decide(allowed)

    methods = {OURS: decided(probabilities[on_topic(split.test)])}
    parts = {name: getattr(split, name) for name in ("train", "validation", "test")}
    split = dataclasses.replace(split, **{k: v.take(on_topic(v)) for k, v in parts.items()})
    if len(split.test) and len(set(split.train.labels)) > 1:
        if teacher is not None:
            taught = np.asarray(teacher.predict_proba(split.test.texts))
            methods[f"teacher ({teacher.name})"] = decided(taught)
        name = "TF-IDF, linear SVM" + (", tuned thresholds" if task.multi_label else "")
        methods[name] = baselines.tfidf_svm(split, predictor.settings.class_weight == "balanced")
        methods["majority class"] = baselines.majority_class(split)
    return pd.DataFrame(
        {"method": name, **overall_scores(split.test.labels, answers)}
        for name, answers in methods.items()
    )


def _confused_pairs(truths: list[Any], answers: list[Any]) -> pd.DataFrame:
    pairs = itertools.chain.from_iterable(map(confusions, truths, answers))
    rows = [(*pair, count) for pair, count in Counter(pairs).most_common()]
    return pd.DataFrame(rows, columns=["label", "prediction", "examples"], dtype=object)


def _confusion_matrix(truths: list[Any], answers: list[Any], labels: list[Any]) -> pd.DataFrame:
    counts = Counter(zip(truths, answers, strict=True))
    rows = [[truth, *(counts[truth, answer] for answer in labels)] for truth in labels]
    return pd.DataFrame(rows, columns=["true \\ predicted", *labels])
