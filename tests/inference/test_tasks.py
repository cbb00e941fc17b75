import numpy as np
import pytest
from scipy.special import logit

from robust_repr.inference.tasks import MultiLabel, SingleLabel, task_for

LOGITS = np.random.default_rng(0).normal(0, 2, (50, 3))
CASES = [
    (SingleLabel("abc"), ["a", "c"] * 25),
    (MultiLabel("abc"), [("a", "c"), (), ("b",), ("a",), ("c",)] * 10),
]


@pytest.mark.parametrize(("task", "answers"), CASES)
def test_the_loss_its_gradient_and_keras_agree(task, answers):
    targets, label_matrix = task.targets(answers), task.indicator(answers).astype(float)
    losses = task.losses(LOGITS, label_matrix)
    for soft, wanted in ((False, targets), (True, label_matrix)):
        wanted = wanted.astype("float32") if wanted.ndim == 2 else wanted
        theirs = task.keras_loss(soft)(wanted, LOGITS.astype("float32"))
        assert np.mean(theirs) == pytest.approx(losses.mean(), rel=1e-5)
    slopes = [
        (task.losses(LOGITS + 1e-6 * step, label_matrix) - losses) / 1e-6 for step in np.eye(3)
    ]
    gradient = task.loss_gradient(task.probabilities(LOGITS), targets)
    np.testing.assert_allclose(gradient, np.transpose(slopes), atol=1e-4)
    np.testing.assert_allclose(task.log_odds(LOGITS), logit(task.probabilities(LOGITS)), atol=1e-6)
    assert type(task_for(answers)) is type(task)


def test_each_label_gets_a_threshold_between_its_own_examples_and_the_rest():
    label_matrix = np.tile([[1, 0], [0, 1]], (100, 1))
    probabilities = np.where(label_matrix, [0.35, 0.95], [0.05, 0.65])
    task = MultiLabel("ab").tuned(probabilities, label_matrix, np.ones(200))
    restored = MultiLabel.from_config("ab", task.to_config())
    assert restored.decide(probabilities) == [("a",), ("b",)] * 100
    assert MultiLabel("ab").decide(probabilities)[0] == ("b",)
