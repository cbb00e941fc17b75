"""The baselines that a model is compared with: simple methods, and the paper's figures.

published.csv holds the figures of Yitong Li, Trevor Cohn and Timothy Baldwin, "Learning Robust
Representations of Text", EMNLP 2016. They are the authors' measurements, not ours.
"""

import csv
import functools
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import precision_recall_curve
from sklearn.pipeline import FeatureUnion, make_union
from sklearn.svm import LinearSVC

from ..data.examples import Examples, Split
from ..data.labels import flattened, is_multi_label, label_set
from ..data.tokens import tokenize

_MOST_WEIGHTS = 20_000_000  # Features times labels, so that memory is bounded.
_FEWEST_TO_TUNE = 5  # A label with fewer validation examples uses one shared threshold.

PUBLISHED = Path(__file__).with_name("published.csv")


class TfidfBaseline:
    """TF-IDF of word 1- and 2-grams and of character 2- to 5-grams, under a linear SVM.

    With one label for a text it is fitted on `train` and `validation`, as the robust recipe is.
    With several, `validation` chooses each label's threshold instead.

    Args:
        train: The training examples.
        validation: The validation examples; there may be none.
        balanced: Whether each class counts equally.
    """

    def __init__(self, train: Examples, validation: Examples, balanced: bool = False) -> None:
        self._labels = list(dict.fromkeys(flattened([*train.labels, *validation.labels])))
        self._features = _features(len(self._labels))
        self._thresholds: np.ndarray | None = None
        if is_multi_label(train.labels):
            self._fit_each_label(train, validation if len(validation) else train)
            return
        features = self._features.fit_transform([*train.texts, *validation.texts])
        number = {label: i for i, label in enumerate(self._labels)}
        classes = [number[label] for label in (*train.labels, *validation.labels)]
        self._svm = LinearSVC(class_weight="balanced" if balanced else None, random_state=0)
        self._svm.fit(features, classes)

    def predict(self, texts: Sequence[str]) -> list[Any]:
        """Return a label for each text, or a tuple of labels in multi-label data."""
        if self._thresholds is None:
            return [self._labels[i] for i in self._svm.predict(self._features.transform(texts))]
        given = self._margins(texts) >= self._thresholds
        return [label_set(self._labels[i] for i in np.flatnonzero(row)) for row in given]

    def _fit_each_label(self, train: Examples, validation: Examples) -> None:
        features = self._features.fit_transform(train.texts)
        self._weights = np.zeros((features.shape[1], len(self._labels)), np.float32)
        self._biases = np.zeros(len(self._labels))
        for i, has_label in enumerate(self._indicator(train).T):
            if has_label.all() or not has_label.any():
                self._biases[i] = 1 if has_label.any() else -2
                continue
            # Only the order of the margins counts here, and a soft margin orders them better.
            svm = LinearSVC(C=0.1, random_state=0).fit(features, has_label)
            self._weights[:, i], self._biases[i] = svm.coef_[0], svm.intercept_[0]
        margins, truths = self._margins(validation.texts), self._indicator(validation)
        shared = _best_threshold(truths.ravel(), margins.ravel()) if truths.any() else 0.0
        self._thresholds = np.full(len(self._labels), shared)
        for i in np.flatnonzero(truths.sum(axis=0) >= _FEWEST_TO_TUNE).tolist():
            self._thresholds[i] = _best_threshold(truths[:, i], margins[:, i])

    def _margins(self, texts: Sequence[str]) -> np.ndarray:
        return self._features.transform(texts) @ self._weights + self._biases

    def _indicator(self, examples: Examples) -> np.ndarray:
        return np.array([[label in each for label in self._labels] for each in examples.labels])


def tfidf_svm(split: Split, balanced: bool = False) -> list[Any]:
    """Fit `TfidfBaseline` on a split, and return its answers for the test set."""
    if not any(map(tokenize, split.train.texts)):
        return majority_class(split)
    return TfidfBaseline(split.train, split.validation, balanced).predict(split.test.texts)


def majority_class(split: Split) -> list[Any]:
    """Return the commonest training answer once for each test example."""
    return [Counter(split.train.labels).most_common(1)[0][0]] * len(split.test)


def _features(labels: int) -> FeatureUnion:
    shared = {"sublinear_tf": True, "max_features": min(200_000, _MOST_WEIGHTS // (2 * labels))}
    return make_union(
        TfidfVectorizer(tokenizer=tokenize, token_pattern=None, ngram_range=(1, 2), **shared),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), **shared),
    )


def _best_threshold(truths: np.ndarray, margins: np.ndarray) -> float:
    """Return the threshold with the highest F1, halfway between two margins."""
    precision, recall, thresholds = precision_recall_curve(truths, margins)
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-12)
    best = int(f1[:-1].argmax())
    return float(thresholds[max(best - 1, 0) : best + 1].mean())


def published_accuracy(
    dataset: str, test_dataset: str, beta: float, lambda_: float, alpha: float
) -> float | None:
    """Return the paper's accuracy in percent under word masking, or None if it reports none.

    >>> published_accuracy("mr", "mr", 0, 0, 0.3)
    76.5
    """
    return _cells().get((dataset, test_dataset, beta, lambda_, alpha))


@functools.cache
def _cells() -> dict[tuple[str, str, float, float, float], float]:
    with open(PUBLISHED, encoding="utf-8", newline="") as file:
        return {
            (
                row["dataset"],
                row["test_dataset"],
                float(row["beta"]),
                float(row["lambda"]),
                float(row["alpha"]),
            ): float(row["accuracy"])
            for row in csv.DictReader(file)
        }
