"""The interface of a task. Nothing outside this package assumes how logits become labels."""

import abc
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np


class Task(abc.ABC):
    """A kind of question about a text. A network has one logit for each of its `labels`."""

    name: ClassVar[str]
    multi_label: ClassVar[bool]  # Whether an answer is a tuple of labels.
    score_name: ClassVar[str]  # What `score` measures.

    def __init__(self, labels: Sequence[Any]) -> None:
        self.labels = list(labels)

    def to_config(self) -> dict[str, Any]:
        """What it needs beside its labels, as plain data."""
        return {}

    @classmethod
    def from_config(cls, labels: Sequence[Any], config: dict[str, Any]) -> Self:
        return cls(labels, **config)

    def tuned(self, probabilities: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Self:
        """The same task, with its way of deciding fitted to held-out examples."""
        return self

    def starting_bias(self, targets: np.ndarray) -> np.ndarray:
        """Where the head's bias starts, for training on these targets."""
        return np.zeros(len(self.labels))

    @abc.abstractmethod
    def indicator(self, answers: Sequence[Any]) -> np.ndarray:
        """Whether each answer has each label. Labels that the task lacks are left out."""

    @abc.abstractmethod
    def targets(self, answers: Sequence[Any]) -> np.ndarray:
        """The examples' true answers as the array that the loss takes, with a row for each."""

    @abc.abstractmethod
    def balancing_weights(self, targets: np.ndarray) -> np.ndarray:
        """A weight for each example, with a mean of 1, that makes every class count equally."""

    @abc.abstractmethod
    def keras_loss(self, soft: bool = False) -> Any:
        """The loss on targets and logits. `soft` targets are rows of probabilities."""

    @abc.abstractmethod
    def keras_metric(self, soft: bool = False) -> Any:
        """The metric that is logged in training, under the name `accuracy`."""

    @abc.abstractmethod
    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """A row for each text and a column for each label."""

    @abc.abstractmethod
    def logits(self, probabilities: np.ndarray) -> np.ndarray:
        """Finite logits that give about these probabilities."""

    @abc.abstractmethod
    def log_odds(self, logits: np.ndarray) -> np.ndarray:
        """ln(p / (1 - p)) for each text and label."""

    @abc.abstractmethod
    def margins(self, probabilities: np.ndarray) -> np.ndarray:
        """For each text, how far it is from another answer, from 0 to 1."""

    @abc.abstractmethod
    def chosen(self, probabilities: np.ndarray) -> np.ndarray:
        """The `indicator` of `decide`."""

    @abc.abstractmethod
    def losses(self, logits: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Each text's cross-entropy, where `wanted` are rows of probabilities."""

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
    def favouring(self, given: np.ndarray, leads: np.ndarray) -> np.ndarray:
        """`given`, with the labels whose `leads` are above 0. The greatest wins where one must."""

    @abc.abstractmethod
    def loss_gradient(self, probabilities: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The derivative of each example's loss by its logits."""
