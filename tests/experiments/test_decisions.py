from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from experiments.benchmark import decisions
from robust_repr.data.examples import Examples


def examples(labels):
    return Examples([f"text {i}" for i in range(len(labels))], labels, list(range(len(labels))))


def test_precision_counts_the_answers_given_and_the_bound_takes_the_best_threshold():
    test = examples(["a"] * 10 + ["b"] + ["a"] * 9 + ["b"] * 20)
    first = np.linspace(0.99, 0.51, 40)
    model = SimpleNamespace(
        classes_=np.array(["a", "b"]),
        predict=lambda texts, precision: np.array(["a"] * 16 + [None] * 24),
        predict_proba=lambda texts: np.column_stack([first, 1 - first]),
    )
    expected = {"precision": 100 * 15 / 16, "answered": 40, "answerable": 50}
    assert decisions.abstaining(model, test) == pytest.approx(expected)


def test_refusing_an_on_topic_text_is_a_mistake():
    answers = np.array(["a", "oos", "oos", "a", "a", "a"])
    model = SimpleNamespace(off_topic="oos", predict=lambda texts: answers)
    found = decisions.refusing(model, examples(["a", "a", "oos", "oos", "oos", "oos"]))
    assert found == {"on_topic_accuracy": 50, "off_topic_recall": 25}


def test_exactly_the_named_rows_are_changed():
    source = examples([*"abcde"] * 30)
    sample, changed = decisions.with_changed_labels(source, seed=0)
    assert set(Counter(source.labels[row] for row in sample.rows).values()) == {20}
    pairs = zip(sample.rows, sample.labels, strict=True)
    assert len(changed) == 5 and changed == {row for row, y in pairs if y != source.labels[row]}
