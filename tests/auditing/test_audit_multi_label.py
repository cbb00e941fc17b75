"""Audits of models that give each text a set of labels."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from robust_repr import audit
from robust_repr.auditing.scores import f1_drop_interval, f1_interval
from robust_repr.data.tables import read_examples
from robust_repr.errors import InputError

NAMES = ["broken", "late", "rude"]
MATRIX = np.array(list(itertools.product([0, 1], repeat=3)) * 5)
SETS = [list(itertools.compress(NAMES, row)) for row in MATRIX]
TEXTS = [f"it is {' '.join(labels)} no {i}" for i, labels in enumerate(SETS)]
TWINS = [text.replace("late", "l8") for text in TEXTS]
ONLY_TWINS = {"noises": [], "attacks": [], "noisy_texts": TWINS}


def lists(texts):
    return [[name for name in NAMES if name in text.split()] for text in texts]


def flags(texts):
    return [[int(name in text.split()) for name in NAMES] for text in texts]


def probabilities(texts):
    return 0.2 + 0.6 * np.array(flags(texts))


def by_name(texts):
    return [dict(zip(NAMES, row, strict=True)) for row in probabilities(texts)]


def fitted(head):
    return make_pipeline(CountVectorizer(vocabulary=NAMES), head).fit(TEXTS, MATRIX)


@pytest.mark.parametrize(
    "model",
    [
        lists,
        flags,
        probabilities,
        by_name,
        fitted(OneVsRestClassifier(LinearSVC())),
        fitted(DecisionTreeClassifier()),
    ],
)
def test_scores_are_scikit_learns_for_every_kind_of_answer(model):
    report = audit(model, TEXTS, SETS, **ONLY_TWINS)
    noisy, after = report.table.iloc[1], np.array(flags(TWINS))
    assert noisy["f1"] == pytest.approx(100 * f1_score(MATRIX, after, average="micro"))
    assert noisy["macro_f1"] == pytest.approx(100 * f1_score(MATRIX, after, average="macro"))
    assert (noisy["drop"], noisy["flipped"]) == (pytest.approx(20), 50)
    by_label = report.by_class.query("noise != 'clean'").set_index("label")["f1"]
    assert by_label.to_dict() == {"broken": 100, "late": 0, "rude": 100}
    assert "F1 of 'late' falls from 100.0% to 0.0%" in str(report)


def test_a_matrix_of_labels_is_named_by_classes():
    report = audit(lists, TEXTS, MATRIX, classes=NAMES, **ONLY_TWINS)
    assert report.table["f1"].tolist() == pytest.approx([100, 80])
    assert audit(flags, TEXTS, MATRIX, **ONLY_TWINS).by_class["label"].nunique() == 3


def test_without_labels_changed_sets_are_counted():
    report = audit(lists, TEXTS, **ONLY_TWINS)
    assert report.table["flipped"].tolist() == [0, 50]
    assert "50.0% of 'late' predictions change" in str(report)


def test_one_value_for_a_text_is_refused():
    with pytest.raises(InputError, match="multi-label. Return a list of labels"):
        audit(lambda texts: ["late"] * len(texts), TEXTS, SETS, **ONLY_TWINS)


@pytest.mark.parametrize("attack", ["worst_typo", "every_typo"])
def test_an_attack_removes_a_right_label_or_adds_a_wrong_one(attack):
    def model(texts):
        return [lists([text])[0] + ["spam"] * ("hello" not in text) for text in texts]

    texts, labels = ["hello", "late", "late"], [[], ["late", "spam"], ["rude"]]
    report = audit(model, texts, labels, noises=[], attacks=[attack], edits=[1])
    # A typo in the last text would only mend it.
    assert report.flips["after"].tolist() == [("spam",), ("spam",)]
    assert report.flips["row"].tolist() == [1, 2]


def test_an_aimed_attack_removes_only_that_label():
    aimed = {"attacks": ["worst_typo"], "edits": [1], "target_class": "rude"}
    report = audit(probabilities, TEXTS, SETS, noises=[], **aimed)
    drops = report.by_class.query("noise != 'clean'").set_index("label")["drop"]
    assert drops.to_dict() == {"broken": 0, "late": 0, "rude": 100}


def test_the_command_its_gate_and_its_files(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = f"def tag(texts): return [[n for n in {NAMES} if n in t.split()] for t in texts]"
    (tmp_path / "tagger.py").write_text(code)
    table = pd.DataFrame(
        {"text": TEXTS, "tags": ["|".join(each) or "[]" for each in SETS], "typed": TWINS}
    )
    table.to_csv("data.csv", index=False)
    given = "--data=data.csv --label_column=tags --label_separator=| --noisy_column=typed"
    limits = "--noise=none --attack=worst_typo --min_accuracy=100 --max_class_drop=99"
    status, out, err = cli("audit", "--model=tagger.py:tag", *given.split(), *limits.split())
    assert status == 1 and "micro-F1 100.0% and macro-F1 100.0% on 40 clean texts" in out
    assert "--max_class_drop=99" in err and "--min_accuracy" not in err
    page = (tmp_path / "runs/audit/report.html").read_text()
    assert "Micro-F1 (%)" in page and "F1 (%) of each" in page and "ccuracy" not in page
    flips = pd.read_csv("runs/audit/flips.csv", encoding="utf-8-sig")
    assert json.loads(flips["after"][0]) == []
    expected = [tuple(SETS[row - 2]) for row in flips["row"]]
    assert read_examples("runs/audit/flips.csv").labels == expected


def test_the_intervals_of_f1_are_the_bootstraps():
    rng = np.random.default_rng(0)
    truths = rng.random((1000, 4)) < 0.25
    before = truths ^ (rng.random(truths.shape) < 0.1)
    after = before ^ (rng.random((1000, 1)) < 0.15)  # A text's labels fail together.

    def f1(rows, answers):
        return 200 * (truths & answers)[rows].sum() / (truths[rows].sum() + answers[rows].sum())

    samples = rng.integers(1000, size=(2000, 1000))
    was, now = (np.array([f1(rows, each) for rows in samples]) for each in (before, after))
    ends = [2.5, 97.5]
    assert f1_interval(truths, after)[1:] == pytest.approx(np.percentile(now, ends), abs=0.3)
    drop = f1_drop_interval(truths, before, after)
    assert drop[1:] == pytest.approx(np.percentile(was - now, ends), abs=0.3)


def test_the_loss_of_a_labels_only_example_is_not_clear():
    truths = (np.arange(500) == 0)[:, None]
    drop, low, _ = f1_drop_interval(truths, truths, np.zeros_like(truths))
    assert drop == 100 and low < 0


def test_two_models_of_label_sets_are_compared():
    def without_rude(texts):
        return [[name for name in ("broken", "late") if name in text.split()] for text in texts]

    report = audit({"old": probabilities, "new": without_rude}, TEXTS, SETS, noises=[], attacks=[])
    differences = report.comparison.dropna(subset="label").set_index("label")["difference"]
    assert differences.to_dict() == {"broken": 0, "late": 0, "rude": -100}
    assert all("rude" in each for each in report.worse["before"]) and len(report.worse)
