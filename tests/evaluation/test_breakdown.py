from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer

from robust_repr.auditing.charts import chart
from robust_repr.cli.run_summary import summary
from robust_repr.data.examples import Examples
from robust_repr.evaluation.baselines import TfidfBaseline
from robust_repr.evaluation.breakdown import confusions
from robust_repr.evaluation.scores import class_scores, overall_scores
from robust_repr.evaluation.targets import precision_targets
from robust_repr.evaluation.wording import losses, weakest_classes
from robust_repr.inference.abstention import Abstention, PrecisionCurve
from robust_repr.inference.tasks import task_for

LABEL = st.sampled_from("abcd")
LABEL_SET = st.sets(LABEL).map(sorted).map(tuple)


def examples(texts, labels):
    return Examples(texts, labels, list(range(len(texts))))


@given(st.lists(st.tuples(LABEL, LABEL), min_size=1))
def test_scores_of_one_label_are_scikit_learns(pairs):
    truths, answers = zip(*pairs, strict=True)
    assert overall_scores(truths, answers) == pytest.approx(
        {
            "accuracy": 100 * metrics.accuracy_score(truths, answers),
            "macro_f1": 100 * metrics.f1_score(truths, answers, average="macro"),
        }
    )


@given(st.lists(st.tuples(LABEL_SET, LABEL_SET)))
def test_scores_of_label_sets_are_scikit_learns(pairs):
    truths, answers = zip(*pairs, (tuple("abcd"), ()), strict=True)
    true, found = map(MultiLabelBinarizer(classes=list("abcd")).fit_transform, (truths, answers))
    expected = {f"{a}_f1": metrics.f1_score(true, found, average=a) for a in ("macro", "micro")}
    expected["accuracy"] = metrics.accuracy_score(true, found)
    assert overall_scores(truths, answers) == pytest.approx(
        {k: 100 * expected[k] for k in expected}
    )
    *shares, support = metrics.precision_recall_fscore_support(true, found, zero_division=0)
    table = class_scores(truths, answers, "abcd")
    np.testing.assert_allclose(table[["precision", "recall", "f1"]].T / 100, shares)
    assert table.examples.tolist() == support.tolist()


def test_a_confusion_pairs_what_was_missed_with_what_came_instead():
    assert confusions("a", "a") == confusions(("a", "b"), ("b", "a")) == []
    assert confusions("a", "b") == confusions(("a", "c"), ("b", "c")) == [("a", "b")]
    assert confusions(("a",), ()) == [("a", "(no label)")]


def test_the_baseline_reads_characters_and_learns_from_validation_rows_too():
    train = examples(["refund please", "late delivery"], ["money", "post"])
    baseline = TfidfBaseline(train, examples(["broken screen"], ["repair"]))
    assert baseline.predict(["refnds", "delivry", "screeen"]) == ["money", "post", "repair"]


def test_the_baseline_gives_a_rare_label_by_its_tuned_threshold():
    texts = ["rare thing"] * 5 + ["a usual thing"] * 200 + ["nothing"] * 200
    data = examples(texts, [("rare", "thing")] * 5 + [("thing",)] * 200 + [()] * 200)
    answers = TfidfBaseline(data, data).predict(["rare thing", "a usual thing", "nothing"])
    assert answers == [("rare", "thing"), ("thing",), ()]


def test_it_is_said_plainly_when_another_method_wins():
    methods = ["this model", "teacher (e5)", "TF-IDF", "majority class"]
    table = pd.DataFrame({"method": methods, "accuracy": [80, 85.5, 80.01, 50]})
    [sentence] = losses(table)
    assert sentence.startswith("This model loses to teacher (e5) by 5.5 points of accuracy")
    multi_label = pd.DataFrame({"method": methods[::2], "micro_f1": [52, 46], "macro_f1": [25, 29]})
    assert losses(multi_label) == [
        "This model loses to TF-IDF by 4.0 points of macro-F1 on clean test text."
    ]


def test_one_test_text_does_not_make_the_weakest_class():
    truths = ["tiny"] + ["weak"] * 30 + ["fine"] * 200
    answers = ["fine"] * 21 + ["weak"] * 10 + ["fine"] * 200
    classes = class_scores(truths, answers, ["untested", "tiny", "weak", "fine"])
    assert weakest_classes(classes, 9).label.tolist() == ["weak", "tiny", "fine"]


def targets_after(right, tested, held_out=2000):
    """The precision targets of a model that was always right on its held-out rows."""
    abstention = Abstention(PrecisionCurve((0.6,), (held_out,), (held_out,), held_out))
    model = SimpleNamespace(
        abstention=abstention,
        task=task_for(["a", "b"]),
        policy=lambda target: abstention.policy(["a", "b"], target),
    )
    trial = SimpleNamespace(
        test=examples([""] * tested, ["a"] * right + ["b"] * (tested - right)),
        predictions=lambda _: SimpleNamespace(given=np.tile([True, False], (tested, 1))),
    )
    return precision_targets(model, trial)


@pytest.mark.parametrize(
    ("right", "tested", "held_out", "promised", "verdict"),
    [
        (10, 11, 2000, "yes", "Met: 90.9% of 11 test answers"),
        (8, 11, 2000, "unconfirmed", "Not confirmed: 72.7% of 11 test answers"),
        (50, 100, 2000, "refuted", "Missed: only 50.0% of 100 test answers"),
        (0, 0, 2000, "yes", "Expected: 100.0% of 2,000 held-out answers"),
        (10, 11, 5, "too few rows", "Unknown: 100.0% of 5 held-out answers"),
    ],
)
def test_each_verdict_names_the_figure_behind_it(right, tested, held_out, promised, verdict):
    row = targets_after(right, tested, held_out).iloc[0]
    assert (row.target, row.promised) == (80, promised) and row.verdict.startswith(verdict)


def test_rare_classes_are_one_short_table_after_the_scores():
    truths = ["usual"] * 100 + [f"rare{i}" for i in range(8) for _ in range(2)]
    scores = {**overall_scores(truths, truths), "accuracy_low": 97, "accuracy_high": 100}
    tables = {
        "baselines": pd.DataFrame([{"method": "this model", "examples": 116, **scores}]),
        "classes": class_scores(truths, truths, sorted(set(truths))),
        "confused_pairs": pd.DataFrame(columns=["label", "prediction"]),
        "promises": targets_after(116, 116),
    }
    first, advice, rare = summary(tables).split("\n\n")
    assert "this model" in first and advice.startswith("With --precision=95")
    assert rare.startswith("Weakest of 8 rare classes") and len(rare.splitlines()) == 4
    assert "16 to 100" in rare  # 0.025 ** (1 / 2) is the exact bound for two of two.


@given(st.lists(st.tuples(st.integers(1, 50), st.floats(0, 100)), min_size=1, max_size=5))
def test_a_chart_holds_its_points_between_its_ticks(points):
    drawn = chart({"line": [*points, (1, float("nan"))]}, whole_x=True)
    assert len(drawn.lines["line"]) == len(points)
    for x, y in drawn.lines["line"]:
        assert min(drawn.x_ticks) <= x <= max(drawn.x_ticks)
        assert min(drawn.y_ticks) <= y <= max(drawn.y_ticks)
