"""Measures whether a saved model meets its precision and recall targets on new text.

    python -m experiments.benchmark.thresholds

The models are those of `experiments.benchmark.models`, which trains any that it has not stored.
Each threshold comes from held-out training rows, and the test set only scores it.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from experiments.benchmark.models import trained
from experiments.common import datasets, resumable
from robust_repr import TextClassifier
from robust_repr.data.examples import Examples

Figures = dict[str, float]
PRECISION = 95


def at_precision(model: TextClassifier, test: Examples) -> Figures:
    """Return the precision and the share of answered texts under the precision target."""
    answers = model.predict(test.texts, precision=PRECISION)
    given = pd.notna(answers)
    return {
        "Precision": 100 * np.mean(answers[given] == np.array(test.labels, object)[given]),
        "Share answered": 100 * given.mean(),
    }


def refusing(model: TextClassifier, test: Examples, share: float | None = None) -> Figures:
    """Return how many off-topic texts are refused, and the accuracy on the others."""
    truths, recall = np.array(test.labels, object), share and {model.off_topic: share}
    right = model.predict(test.texts, recall=recall) == truths
    is_off_topic, asked = truths == model.off_topic, f"asked for {share}" if share else "by default"
    return {
        f"Off-topic texts refused, {asked}": 100 * right[is_off_topic].mean(),
        f"On-topic accuracy, {asked}": 100 * right[~is_off_topic].mean(),
    }


def precision(task: str, seed: int) -> Figures:
    """Return `at_precision`, and the share of answered texts that the model itself reports."""
    model = trained(task, seed)
    abstention = model.predictor_.abstention
    answered, _ = abstention.curve.at(abstention.threshold(PRECISION).confidence)
    reported = {"Share answered, as reported": 100 * answered / abstention.curve.total}
    return at_precision(model, datasets.load(task).test) | reported


def recall(task: str, labels: Sequence[Any] | None, targets: Sequence[int], seed: int) -> Figures:
    """Ask for each recall of each label in turn, and pool the labels. None takes ten of them."""
    model, test, figures = trained(task, seed), datasets.load(task).test, {}
    labels = labels or np.random.default_rng(seed).choice(model.classes_, 10, False).tolist()
    is_true = np.array(test.labels) == np.array(labels)[:, None]
    for target in targets:
        given = np.array([model.predict(test.texts, recall={y: target}) == y for y in labels])
        figures[f"Recall, asked for {target}"] = 100 * given[is_true].mean()
        figures[f"Precision at that recall of {target}"] = 100 * is_true[given].mean()
    return figures


def off_topic(task: str, shares: Sequence[int | None], seed: int) -> Figures:
    """Return `refusing` for each share of off-topic texts to refuse."""
    model, test = trained(task, seed), datasets.load(task).test
    return {name: value for n in shares for name, value in refusing(model, test, n).items()}


CASES: resumable.Cases = {
    "Ten-shot Banking77, `--precision=95`": (functools.partial(precision, "banking77-10"), 3),
    "SST, `--precision=95`": (functools.partial(precision, "sst"), 2),
    "5,000 offensive tweets, `--recall`": (
        functools.partial(recall, "offensive-5000", ["offensive"], (70, 85, 95)),
        3,
    ),
    "Ten-shot Banking77, `--recall` for ten classes in turn": (
        functools.partial(recall, "banking77-10", None, (85,)),
        3,
    ),
    "Text messages, `--recall` of spam": (functools.partial(recall, "spam", ["spam"], (95,)), 1),
    "CLINC150 with 600 off-topic rows, `--off_topic`": (
        functools.partial(off_topic, "clinc150-oos", (None, 50, 70, 90)),
        1,
    ),
}

if __name__ == "__main__":
    resumable.run_cases(CASES, "thresholds", "docs/results/thresholds.md", __doc__)
