"""The interface of a task. Nothing outside this package assumes how logits become labels."""

import abc
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np


class Task(abc.ABC):
    """A kind of classification. It says how a network's logits, one for each label, are used."""

    name: ClassVar[str]
    multi_label: ClassVar[bool]  # Whether an answer is a tuple of labels.
    score_name: ClassVar[str]  # What `score` measures.

    def __init__(self, labels: Sequence[Any]) -> None:
        self.labels = list(labels)

    def to_config(self) -> dict[str, Any]:
        """Return what a model file must store beside the labels, as plain data."""
        return {}

    @classmethod
    def from_config(cls, labels: Sequence[Any], config: dict[str, Any]) -> Self:
        return cls(labels, **config)

    def tuned(self, probabilities: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Self:
        """Return the task with its decision thresholds, if any, fitted to held-out examples."""
        return self

    def starting_bias(self, targets: np.ndarray) -> np.ndarray:
        """Return the output layer's initial bias, for training on these targets."""
        return np.zeros(len(self.labels))

    @abc.abstractmethod
    def indicator(self, answers: Sequence[Any]) -> np.ndarray:
        """Return a Boolean matrix of which labels each answer has. Unknown labels are left out."""

    @abc.abstractmethod
    def targets(self, answers: Sequence[Any]) -> np.ndarray:
        """Return the true answers as the array that the loss takes, with a row for each."""

    @abc.abstractmethod
    def balancing_weights(self, targets: np.ndarray) -> np.ndarray:
        """Return a weight for each example, with a mean of 1, so that all classes count equally."""

    @abc.abstractmethod
    def keras_loss(self, soft: bool = False) -> Any:
        """Return the Keras loss on targets and logits. `soft` targets are probabilities."""

    @abc.abstractmethod
    def keras_metric(self, soft: bool = False) -> Any:
        """Return the Keras metric that is logged in training, under the name `accuracy`."""

    @abc.abstractmethod
    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """Turn logits into probabilities, with a row for each text and a column for each label."""

    @abc.abstractmethod
    def logits(self, probabilities: np.ndarray) -> np.ndarray:
        """Return finite logits that give approximately these probabilities."""

    @abc.abstractmethod
    def log_odds(self, logits: np.ndarray) -> np.ndarray:
        """Return ln(p / (1 - p)) for each text and label, where p is the label's probability."""

    @abc.abstractmethod
    def margins(self, probabilities: np.ndarray) -> np.ndarray:
        """Return, for each text, its likeliest answer's probability minus the runner-up's."""

    @abc.abstractmethod
    def chosen(self, probabilities: np.ndarray) -> np.ndarray:
        """Return a Boolean matrix of the predicted labels, with a row for each text."""

    @abc.abstractmethod
    def losses(self, logits: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Return each text's cross-entropy against the target probabilities `wanted`."""

    @abc.abstractmethod
    def keras_probabilities(self, logits: Any) -> Any:
        """Turn a tensor of logits into probabilities with TensorFlow, for exports."""

    @abc.abstractmethod
    def decide(self, probabilities: np.ndarray) -> list[Any]:
        """Return the answer for each row of probabilities: a label, or a tuple of labels."""

    @abc.abstractmethod
    def score(
        self, logits: np.ndarray, targets: np.ndarray, weights: np.ndarray | None = None
    ) -> tuple[float, float]:
        """Return the score in percent by which the best epoch is chosen, and the mean loss."""

    @abc.abstractmethod
    def favouring(self, given: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """Return the Boolean matrix of predicted labels, `given`, plus those a recall target adds.

        `leads` is a label's probability divided by its threshold, or 0 if it is below that. Where
        a text can have only one label, the greatest lead wins.
        """

    @abc.abstractmethod
    def loss_gradient(self, probabilities: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return the derivative of each example's loss with respect to its logits."""
