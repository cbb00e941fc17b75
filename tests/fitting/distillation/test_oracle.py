"""A costly teacher of the user's own."""

import numpy as np
import pytest

from robust_repr.errors import InputError
from robust_repr.fitting.distillation.oracle import BATCH, Oracle
from robust_repr.fitting.distillation.teacher import members_for
from robust_repr.inference.tasks import MultiLabel, SingleLabel
from robust_repr.recipes import resolve_settings
from tests.checkpoints import GOOD, reviews

TASK = SingleLabel(["bad", "good"])


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ROBUST_REPR_CACHE", str(tmp_path))


def labeller(calls, fails_at=()):
    fails_at = list(fails_at)

    def label(texts):
        calls.append(texts)
        if len(calls) in fails_at:
            raise ConnectionError("quota")
        return ["Good." if set(GOOD) & set(text.split()) else "bad" for text in texts]

    return label


def test_a_rerun_after_a_failure_asks_again_only_for_the_batch_in_flight():
    texts, calls = [f"good {i}" for i in range(100)], []
    with pytest.raises(InputError, match="quota.*answers so far are kept"):
        Oracle("mine", labeller(calls, [3]), TASK, 0).logits(texts)
    logits = Oracle("mine", labeller(calls), TASK, 0).logits(texts)
    assert TASK.decide(logits) == ["good"] * 100
    assert list(map(len, calls)) == [BATCH] * 4 + [100 - 3 * BATCH]


def test_other_code_another_prompt_or_other_classes_are_asked_afresh():
    def answering(prompt):
        return lambda texts: [prompt] * len(texts)

    def answer(function, task=TASK):
        return task.decide(Oracle("mine", function, task, 0).logits(["a text"]))[0]

    assert [answer(answering(prompt)) for prompt in ("good", "bad")] == ["good", "bad"]
    assert answer(answering("good"), SingleLabel(["good", "poor"])) == "good"
    assert answer(lambda texts: [[0.9, 0.1]]) == "bad"


@pytest.mark.parametrize(("bound", "asked"), [(0, 60), (40, 40), (70, 70)])
def test_it_gets_real_texts_up_to_the_bound_and_the_rest_is_spread(bound, asked, caplog):
    calls, real, (others, labels) = [], reviews(60)[0], reviews(40, 1)
    settings = resolve_settings(
        "robust", vectors="none", teacher=labeller(calls), teacher_queries=bound
    )
    [member] = members_for(settings, TASK)
    with caplog.at_level("INFO", "robust_repr"):
        member.prepare(real, list)
    assert f"at most {asked} texts" in caplog.text
    assert np.mean(np.array(TASK.decide(member.features(others))) == labels) > 0.85
    sent = [text for call in calls for text in call]
    assert len(sent) == asked and len(set(sent) - set(real)) == max(asked - 60, 0)


def test_sets_of_labels_and_numbered_classes():
    task = MultiLabel(["a", "b", "c"])
    logits = Oracle("mine", lambda _: [["c", "a"], [], {"b"}], task, 0).logits(["x", "y", "z"])
    assert task.decide(task.probabilities(logits)) == [("a", "c"), (), ("b",)]
    task = SingleLabel([0, 1])
    assert task.decide(Oracle("mine", lambda _: np.array([1, 0]), task, 0).logits(["x", "y"])) == [
        1,
        0,
    ]


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda texts: 1 / 0, r"failed \(ZeroDivisionError"),
        (lambda texts: ["fine"] * len(texts), "'fine', which is not a label"),
        (lambda texts: ["good"], "1 answers for 2 texts"),
        (lambda texts: np.ones((len(texts), 3)) / 3, r"shape \(3,\) for 2 labels"),
        (lambda texts: [[-1.0, 2.0]] * len(texts), "not probabilities"),
        (lambda texts: [[np.nan, 1.0]] * len(texts), "not probabilities"),
    ],
)
def test_a_faulty_function_gets_one_line(function, cause):
    with pytest.raises(InputError, match=f"^The teacher mine .*{cause}.*'bad', 'good'"):
        Oracle("mine", function, TASK, 0).logits(["a", "b"])
