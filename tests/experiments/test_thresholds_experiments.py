from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from experiments.benchmark import negation, suspects, thresholds
from robust_repr.data.examples import Examples


def examples(labels):
    return Examples([f"text {i}" for i in range(len(labels))], labels, list(range(len(labels))))


def test_precision_counts_only_the_answers_given():
    test = examples(["a"] * 10 + ["b"] + ["a"] * 9 + ["b"] * 20)
    model = SimpleNamespace(predict=lambda texts, precision: np.array(["a"] * 16 + [None] * 24))
    expected = {"Precision": 100 * 15 / 16, "Share answered": 40}
    assert thresholds.at_precision(model, test) == pytest.approx(expected)


def test_a_negators_scope_ends_at_punctuation_or_but():
    marked = negation.with_scope("not very good but cheap, hardly new. Fine")
    assert marked == "not nay very nay good but cheap, hardly nay new. Fine"


def test_refusing_an_on_topic_text_is_a_mistake():
    answers = np.array(["a", "oos", "oos", "a", "a", "a"])
    model = SimpleNamespace(off_topic="oos", predict=lambda texts, recall: answers)
    found = thresholds.refusing(model, examples(["a", "a", "oos", "oos", "oos", "oos"]))
    assert list(found.values()) == [25, 50]


def test_exactly_the_named_rows_are_changed():
    source = examples([*"abcde"] * 30)
    sample, changed = suspects.with_changed_labels(source, seed=0)
    assert set(Counter(source.labels[row] for row in sample.rows).values()) == {20}
    pairs = zip(sample.rows, sample.labels, strict=True)
    assert len(changed) == 5 and changed == {row for row, y in pairs if y != source.labels[row]}
