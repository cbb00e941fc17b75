"""The interface of a task. Nothing outside this package assumes how logits become labels."""

import abc
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np


class Task(abc.ABC):
    """A kind of question about a text. A network has one logit for each of its `labels`."""

    name: ClassVar[str]

    def __init__(self, labels: Sequence[Any]) -> None:
        self.labels = list(labels)

    @abc.abstractmethod
    def targets(self, answers: Sequence[Any]) -> np.ndarray:
        """The examples' true answers as the array that the loss takes, with a row for each."""

    @abc.abstractmethod
    def balancing_weights(self, targets: np.ndarray) -> np.ndarray:
        """A weight for each example, with a mean of 1, that makes every class count equally."""

    @abc.abstractmethod
    def keras_loss(self) -> Any:
        """The loss on targets and logits."""

    @abc.abstractmethod
    def keras_metric(self) -> Any:
        """The metric that is logged in training, under the name `accuracy`."""

    @abc.abstractmethod
    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """A row for each text and a column for each label."""

    @abc.abstractmethod
    def keras_probabilities(self, logits: Any) -> Any:
        """`probabilities` on a tensor, for exports."""

    @abc.abstractmethod
    def decide(self, probabilities: np.ndarray) -> list[Any]:
        """The answer for each row of probabilities."""

    @abc.abstractmethod
    def score(
        self, logits: np.ndarray, targets: np.ndarray, weights: np.ndarray | None = None
    ) -> tuple[float, float]:
        """The score in percent that chooses the epoch, and the mean loss."""

    @abc.abstractmethod
    def temperature(
        self, logits: np.ndarray, targets: np.ndarray, weights: np.ndarray | None = None
    ) -> float:
        """The divisor of the logits that calibrates the probabilities on held-out examples."""

    @abc.abstractmethod
    def loss_gradient(self, probabilities: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The derivative of each example's loss by its logits."""
