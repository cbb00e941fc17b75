import re

import numpy as np
import pytest

from robust_repr.errors import InputError, InputWarning
from robust_repr.fitting.thresholds import COST_OF_REFUSING, find_off_topic, measure
from robust_repr.inference.abstention import Abstention, Policy, Predictions
from robust_repr.inference.tasks import MultiLabel, SingleLabel


def measured(probabilities, labels, task, off_topic=None):
    """The abstention of a model that gave these probabilities to held-out rows."""
    count, abstention = len(labels), Abstention(off_topic=off_topic)
    return measure(abstention, task, probabilities, labels, np.ones(count, bool), count)


def test_an_answer_to_an_off_topic_text_is_wrong_and_a_few_rows_set_no_floor():
    task = SingleLabel(["a", "b", "other"])
    probabilities = np.array([[0.9, 0.1, 0], [0.1, 0.8, 0.1], [0.7, 0.1, 0.2], [0, 0.05, 0.95]])
    with pytest.warns(InputWarning, match="2 held-out on-topic texts are too few"):
        found = measured(probabilities, ["a", "other", "a", "other"], task, "other")
    curve = found.curve
    assert (curve.answered, curve.right, curve.total, found.floor) == ((1, 2, 3), (1, 1, 2), 4, 0)
    predictions = Predictions.from_probabilities(probabilities, task, Policy(0.8), "other")
    assert predictions.answers() == ["a", "b", None, None]
    assert predictions.confidences() == [0.9, 0.8, 0.7, 0.05]
    assert predictions.ranked(3)[0][3].tolist() == [1, 0]


def test_refusing_costs_on_topic_texts_what_it_says():
    first = np.linspace(0.501, 1, 1000)
    probabilities, task = np.column_stack([first, 1 - first]), SingleLabel(["a", "b"])
    policy = measured(probabilities, ["a"] * 1000, task, "other").policy(task.labels)
    answers = Predictions.from_probabilities(probabilities, task, policy, "other").answers()
    assert answers.count(None) == pytest.approx(1000 * COST_OF_REFUSING, abs=1)
    assert measured(probabilities, ["a"] * 1000, task).floor == 0


def test_with_several_labels_each_one_given_is_an_answer():
    task = MultiLabel(["a", "b"], [0.5, 0.3])
    probabilities = np.array([[0.9, 0.4], [0.45, 0.2], [0.6, 0.1]])
    curve = measured(probabilities, [("a", "b"), ("a",), ()], task).curve
    assert (curve.answered, curve.right, curve.total) == ((1, 2, 3), (1, 1, 2), 3)
    predictions = Predictions.from_probabilities(probabilities, task, Policy(0.7))
    assert predictions.answers() == [("a",), (), ()]
    assert predictions.confidences() == [(0.9,), (), ()]


@pytest.mark.parametrize("target", [60, 90])
def test_a_recall_from_held_out_rows_holds_on_new_ones(target):
    def draw(seed):
        chance = np.random.default_rng(seed)
        spam = chance.beta(0.3, 2, 20_000)
        return np.column_stack([1 - spam, spam]), np.where(
            chance.random(20_000) < spam, "spam", "ham"
        )

    task, (held, labels), (new, truths) = SingleLabel(["ham", "spam"]), draw(0), draw(1)
    policy = measured(held, labels.tolist(), task).policy(task.labels, recall={"spam": target})
    given = Predictions.from_probabilities(new, task, policy).given[:, 1]
    assert 100 * given[truths == "spam"].mean() == pytest.approx(target + 1, abs=2.5)
    [stated] = re.findall(r"precision[^\d]*(\d+)", policy.outlook) or re.findall(
        r"(\d+)% prec", policy.outlook
    )
    assert 100 * np.mean(truths[given] == "spam") == pytest.approx(int(stated), abs=3)


def test_the_off_topic_label_is_found_as_the_data_spells_it():
    assert find_off_topic("flag", "-1", [0, 1, -1]) == -1
    assert find_off_topic("flag", "oos", ["a", "OOS"]) == "OOS"
    with pytest.raises(InputError, match="no label"):
        find_off_topic("flag", "a", [("a",), ()])


@pytest.mark.parametrize("labels", [["a", "b"], ["a", "b", "other"]])
def test_a_recall_of_the_off_topic_label_refuses_that_share_and_states_its_cost(labels):
    task = SingleLabel(labels)

    def draw(seed):
        chance = np.random.default_rng(seed)
        truths = chance.choice(["a", "b", "other"], 6000)
        logits = chance.normal(size=(6000, len(labels))) + 2 * (truths[:, None] == np.array(labels))
        return task.probabilities(logits), truths

    (held, known), (new, truths) = draw(0), draw(1)
    abstention, accuracies = measured(held, known.tolist(), task, "other"), []
    for share in (30, 70, 95):
        policy = abstention.policy(labels, recall={"other": share})
        answers = Predictions.from_probabilities(new, task, policy, "other").answers("other")
        is_right = np.array(answers) == truths
        assert 100 * is_right[truths == "other"].mean() == pytest.approx(share, abs=3)
        accuracies.append(100 * is_right[truths != "other"].mean())
        [stated] = re.findall(r"accuracy of about (\d+)", policy.outlook)
        assert accuracies[-1] == pytest.approx(int(stated), abs=3)
    assert accuracies == sorted(accuracies, reverse=True)
