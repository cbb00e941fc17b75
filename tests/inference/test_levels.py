import json

import numpy as np

from robust_repr.inference.abstention import Policy, Predictions
from robust_repr.inference.levels import Levels
from robust_repr.inference.tasks import task_for

LABELS = ["a > x", "a > y", "b > x", "b > z", "junk"]
TASK = task_for(LABELS)


def calibrated(count, seed):
    """Probabilities, and true labels that are drawn from them."""
    chance = np.random.default_rng(seed)
    probabilities = chance.dirichlet([0.2] * len(LABELS), count)
    return probabilities, [chance.choice(LABELS, p=row) for row in probabilities]


def test_the_upper_level_reaches_the_precision_on_new_texts():
    levels = Levels.measure(("top", "low"), LABELS, *calibrated(2000, 0), off_topic="junk")
    assert Levels.from_config(json.loads(json.dumps(levels.to_config()))) == levels
    probabilities, truths = calibrated(2000, 1)
    refused = Predictions.from_probabilities(probabilities, TASK, Policy(1.1))
    top = levels.answers(refused, 90, off_topic="junk")["top"]
    right = [answer == truth[0] for answer, truth in zip(top, truths, strict=True) if answer]
    assert len(right) > 400 and 0.88 < np.mean(right) < 0.94


def test_a_text_that_is_doubtful_at_the_lower_level_gets_the_upper_one():
    levels = Levels.measure(("top", "low"), LABELS, *calibrated(500, 0), off_topic="junk")
    sure, torn, lost, junk = [1, 0, 0, 0, 0], [0, 0, 0.5, 0.5, 0], [0.5, 0, 0.5, 0, 0], np.eye(5)[4]
    probabilities = np.array([sure, torn, lost, junk, torn])
    found = Predictions.from_probabilities(probabilities, TASK, Policy(0.9), "junk")
    assert levels.answers(found, 90, lambda position: position != 4, "junk") == {
        "top": ["a", "b", None, None, None],
        "low": ["x", None, None, None, None],
    }
    assert levels.answers(found)["top"] == ["a", None, None, None, None]
    assert Levels.from_config(None).answers(found, 90) == {}
