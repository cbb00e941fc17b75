"""The clean test predictions of a user's own data, looked at by class and by row."""

from typing import Any

import pandas as pd
from sklearn.metrics import accuracy_score, confusion_matrix, f1_score
from sklearn.metrics import precision_recall_fscore_support as class_scores

from robust_repr.data.examples import Split
from robust_repr.evaluation import baselines
from robust_repr.inference.predictor import Predictor


def breakdown(split: Split, predictor: Predictor) -> dict[str, pd.DataFrame]:
    """The tables that a run on a user's data adds to its folder. Scores are in percent."""
    test = split.test
    probabilities = predictor.predict_proba(test.texts, test.rows)
    predicted = predictor.task.decide(probabilities)
    labels = list(dict.fromkeys([*predictor.labels, *test.labels]))

    def numbered(values: list[Any]) -> list[int]:
        number = {label: i for i, label in enumerate(labels)}
        return [number[value] for value in values]

    truth, every = numbered(test.labels), range(len(labels))
    balanced = predictor.settings.class_weight == "balanced"
    methods = {
        "this model": predicted,
        "TF-IDF, logistic regression": baselines.tfidf_logistic_regression(split, balanced),
        "majority class": baselines.majority_class(split),
    }
    comparison = [
        {
            "method": name,
            "accuracy": 100 * accuracy_score(truth, numbered(answers)),
            "macro_f1": 100 * f1_score(truth, numbered(answers), average="macro", zero_division=0),
        }
        for name, answers in methods.items()
    ]
    precision, recall, f1, support = class_scores(
        truth, numbered(predicted), labels=every, zero_division=0
    )
    classes = {"precision": 100 * precision, "recall": 100 * recall, "f1": 100 * f1}
    counts = confusion_matrix(truth, numbered(predicted), labels=every)
    rows = pd.DataFrame(
        {
            "row": test.rows,
            "text": pd.Series(test.texts, dtype=object),
            "label": test.labels,
            "prediction": predicted,
            "confidence": probabilities.max(axis=1).round(4),
        }
    )
    wrong = rows[[a != b for a, b in zip(test.labels, predicted, strict=True)]]
    return {
        "baselines": pd.DataFrame(comparison),
        "classes": pd.DataFrame({"label": labels, **classes, "examples": support.astype(int)}),
        "confusion": pd.DataFrame(
            [[label, *row] for label, row in zip(labels, counts.tolist(), strict=True)],
            columns=["true \\ predicted", *labels],
        ),
        "test_part": rows[["row", "text", "label"]],
        "misclassified": wrong.sort_values("confidence", ascending=False, kind="stable"),
    }
