import numpy as np
import pytest

from robust_repr.errors import InputError
from robust_repr.fitting.thresholds import COST_OF_REFUSING, find_off_topic, measure_abstention
from robust_repr.inference.abstention import Predictions
from robust_repr.inference.tasks import MultiLabel, SingleLabel


def test_an_answer_to_an_off_topic_text_is_wrong_and_a_refusal_is_no_answer():
    task = SingleLabel(["a", "b", "other"])
    probabilities = np.array([[0.9, 0.1, 0], [0.1, 0.8, 0.1], [0.7, 0.1, 0.2], [0, 0.05, 0.95]])
    curve = measure_abstention(probabilities, ["a", "other", "a", "other"], task, "other").curve
    assert (curve.answered, curve.right, curve.total) == ((1, 2, 3), (1, 1, 2), 4)
    predictions = Predictions.from_probabilities(probabilities, task, 0.8, "other")
    assert predictions.answers() == ["a", "b", None, None]
    assert predictions.confidences() == [0.9, 0.8, 0.7, 0.05]
    assert predictions.ranked(3)[0][3].tolist() == [1, 0]


def test_refusing_costs_on_topic_texts_what_it_says():
    first = np.linspace(0.501, 1, 1000)
    probabilities, task = np.column_stack([first, 1 - first]), SingleLabel(["a", "b"])
    floor = measure_abstention(probabilities, ["a"] * 1000, task, "other").floor
    answers = Predictions.from_probabilities(probabilities, task, floor, "other").answers()
    assert answers.count(None) == 1000 * COST_OF_REFUSING
    assert measure_abstention(probabilities, ["a"] * 1000, task).floor == 0


def test_with_several_labels_each_one_given_is_an_answer():
    task = MultiLabel(["a", "b"], [0.5, 0.3])
    probabilities = np.array([[0.9, 0.4], [0.45, 0.2], [0.6, 0.1]])
    curve = measure_abstention(probabilities, [("a", "b"), ("a",), ()], task).curve
    assert (curve.answered, curve.right, curve.total) == ((1, 2, 3), (1, 1, 2), 3)
    predictions = Predictions.from_probabilities(probabilities, task, 0.7)
    assert predictions.answers() == [("a",), (), ()]
    assert predictions.confidences() == [(0.9,), (), ()]


def test_the_off_topic_label_is_found_as_the_data_spells_it():
    assert find_off_topic("flag", "-1", [0, 1, -1]) == -1
    assert find_off_topic("flag", "oos", ["a", "OOS"]) == "OOS"
    with pytest.raises(InputError, match="no label"):
        find_off_topic("flag", "a", [("a",), ()])
