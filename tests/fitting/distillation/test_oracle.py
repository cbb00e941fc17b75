"""A costly teacher of the user's own."""

import itertools
import re

import numpy as np
import pytest

from robust_repr.errors import InputError, InputWarning
from robust_repr.fitting.distillation.oracle import BATCH, MOST_RECHECKED, Oracle
from robust_repr.fitting.distillation.teacher import members_for
from robust_repr.inference.tasks import MultiLabel, SingleLabel
from robust_repr.recipes import resolve_settings
from tests.checkpoints import GOOD, reviews

TASK = SingleLabel(["bad", "good"])


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ROBUST_REPR_CACHE", str(tmp_path))


TEXTS = [f"{'good' if i % 2 else 'poor'} {i}" for i in range(100)]
LABELS = ["bad", "good"] * 50


def truth(text):
    return "Good." if set(GOOD) & set(text.split()) else "bad"


def labeller(calls):
    def label(texts):
        calls.append(texts)
        return list(map(truth, texts))

    return label


def labels_from(function, texts=TEXTS, task=TASK):
    answers = Oracle("mine", function, task, 0).answers(texts)
    return task.decide(task.probabilities(np.array(list(answers.values()))))


def test_a_rerun_asks_only_a_few_texts_again():
    calls = []
    assert labels_from(labeller([])) == labels_from(labeller(calls)) == LABELS
    assert sum(map(len, calls)) == MOST_RECHECKED


def test_every_rerun_under_a_quota_makes_progress():
    def limited(texts):
        if (left := quota.pop() - len(texts)) < 0:
            quota.append(0)
            raise ConnectionError("429")
        quota.append(left)
        return map(truth, texts)

    for _ in range(8):
        quota = [30]
        try:
            assert labels_from(limited) == LABELS
            return
        except InputError as error:
            assert re.search(
                "429.* for the text '(good|poor) .*answers so far are kept", str(error)
            )
    pytest.fail("eight runs of 30 requests did not label 100 texts")


def test_a_passing_failure_loses_no_text_and_a_generator_no_paid_answer():
    paid, requests = [], itertools.count(1)

    def flaky(texts):
        for text in texts:
            if next(requests) % 7 == 0:
                raise TimeoutError
            paid.append(text)
            yield truth(text)

    assert labels_from(flaky) == LABELS and sorted(paid) == sorted(TEXTS)


def test_odd_replies_are_read_or_else_skipped_and_counted():
    odd = ["**Bad**", "`good`\n", "Sentiment: bad", '"GOOD!"', "Neutral", None, "not bad", [[1], 2]]
    replies = dict(zip(TEXTS, odd, strict=False))

    def label(texts):
        if TEXTS[50] in texts:
            raise ValueError("refused by the content filter")
        return [replies.get(text, truth(text)) for text in texts]

    with pytest.warns(InputWarning, match="Skipped 5 of 100 texts.*content filter.*'poor 50'"):
        assert labels_from(label) == LABELS[:4] + LABELS[8:50] + LABELS[51:]


def test_a_function_that_answers_differently_is_asked_afresh():
    prompt = {}

    def label(texts):
        return [prompt.get(truth(text), truth(text)) for text in texts]

    assert labels_from(label) == LABELS
    prompt["bad"] = "good"
    assert labels_from(label, TEXTS[:10]) == ["good"] * 10
    assert labels_from(label) == ["good"] * 100
    assert labels_from(label, task=SingleLabel(["good", "poor"])) == ["good"] * 100


def test_a_change_is_noticed_although_some_requests_fail():
    requests = itertools.count(1)

    def flaky(texts):
        return ["good" if next(requests) % 7 else 1 / 0 for _ in texts]

    assert labels_from(labeller([])) == LABELS
    assert labels_from(flaky) == ["good"] * 100


def test_a_function_that_answers_at_random_keeps_its_cache():
    calls = []

    def wavering(texts):
        calls.append(texts)
        is_first_look = sum(map(len, calls)) <= MOST_RECHECKED
        return ["bad"] * len(texts) if is_first_look else list(map(truth, texts))

    assert labels_from(labeller([])) == labels_from(wavering) == LABELS
    assert sum(map(len, calls)) < 2 * MOST_RECHECKED


def test_cached_answers_serve_while_the_service_is_down():
    labels_from(labeller([]))
    with pytest.warns(InputWarning, match="ZeroDivisionError.*without a check"):
        assert labels_from(lambda texts: 1 / 0) == LABELS


def test_a_function_that_names_no_label_is_stopped_early():
    asked = []
    with pytest.raises(InputError, match="'maybe', which is not a label"):
        labels_from(lambda texts: asked.extend(texts) or ["maybe"] * len(texts))
    assert len(asked) < 2 * BATCH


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
    replies = {"w": ["c", "a"], "x": [], "y": {"b"}, "z": "A, **b**"}
    found = labels_from(lambda texts: map(replies.get, texts), [*replies], MultiLabel([*"abc"]))
    assert found == [("a", "c"), (), ("b",), ("a", "b")]
    assert labels_from(lambda texts: np.array(texts, int), "10", SingleLabel([0, 1])) == [1, 0]


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda texts: 1 / 0, r"failed \(ZeroDivisionError"),
        (lambda texts: ["fine"] * len(texts), "'fine', which is not a label"),
        (lambda texts: [], "too few answers"),
        (lambda texts: np.ones((len(texts), 3)) / 3, r"shape \(3,\) for 2 labels"),
        (lambda texts: [[-1.0, 2.0]] * len(texts), "not probabilities"),
        (lambda texts: [[np.nan, 1.0]] * len(texts), "not probabilities"),
    ],
)
def test_a_faulty_function_gets_one_line(function, cause):
    with pytest.raises(InputError, match=f"^The teacher mine .*{cause}.*'bad', 'good'"):
        Oracle("mine", function, TASK, 0).answers(["a", "b"])
