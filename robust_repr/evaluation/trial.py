"""A trained model with the split that it is scored on."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data.examples import Examples, Split
from ..inference.abstention import Policy, Predictions
from ..inference.cascade import Cascade
from ..inference.predictor import Predictor


@dataclass(frozen=True, eq=False)
class Trial:
    """One model and its split. Under cross-validation, a run has a trial for each fold.

    Attributes:
        split: The data that the model was trained and is tested on.
        predictor: The model.
        teacher: The model's teacher, if it had one, with a `name` and `predict_proba`.
        build_cascade: Builds the cascade of the model and its teacher's encoder, if there is one.
    """

    split: Split
    predictor: Predictor
    teacher: Any = None
    build_cascade: Callable[[], Cascade | None] = lambda: None

    @functools.cached_property
    def test(self) -> Examples:
        """The test examples that count in a score: one for each group of near-copies."""
        return self.split.test.take(self.split.test.scored())

    @functools.cached_property
    def probabilities(self) -> np.ndarray:
        """The model's class probabilities for `test`."""
        return self.predictor.task.probabilities(self.predictor.logits(self.test.texts, warn=False))

    def predictions(self, policy: Policy | None = None) -> Predictions:
        """Return the test set's predicted labels, under `policy` or the default thresholds."""
        return self.predictor.predictions(self.test.texts, self.probabilities, policy)

    def answers(self, policy: Policy | None = None) -> list[Any]:
        """Return what `Predictor.predict` answers for `test`. A refusal is the off-topic label."""
        return self.predictions(policy).answers(self.predictor.abstention.off_topic)


def pooled_test(trials: Sequence[Trial]) -> Examples:
    """Return the scored test examples of all the trials, in order."""
    return sum((trial.test for trial in trials[1:]), trials[0].test)
