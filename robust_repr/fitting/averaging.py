"""A running average of weights, which generalises better than any one step's."""

import math
from typing import Any

import keras
import numpy as np

from robust_repr.inference.network import Weights
from robust_repr.models.weights import get_weights, set_weights

RECENCY = 3  # Sample k counts about as much as k ** RECENCY, so the start is soon forgotten.
_SAMPLES_PER_EPOCH = 6


class WeightAverage:
    """Polynomial-decay averaging. Unlike a moving average it has no time scale to tune."""

    def __init__(self) -> None:
        self.weights: Weights = {}
        self._samples = 0

    def add(self, weights: Weights) -> None:
        """Take in a sample, whose arrays are used up."""
        self._samples += 1
        keep = 1 - (RECENCY + 1) / (self._samples + RECENCY)
        for name, old in self.weights.items():
            weights[name] += np.float32(keep) * (old - weights[name])
        self.weights = weights


class AverageWeights(keras.callbacks.Callback):
    """Puts the average in the model between epochs, where the callbacks after this one see it."""

    def __init__(self) -> None:
        super().__init__()
        self._average = WeightAverage()
        self._latest: Weights = {}

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        if self._latest:
            set_weights(self.model.model, self._latest)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        steps_left = self.params["steps"] - 1 - batch
        if steps_left % math.ceil(self.params["steps"] / _SAMPLES_PER_EPOCH) == 0:
            self._average.add(get_weights(self.model.model))

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._latest = get_weights(self.model.model)
        set_weights(self.model.model, self._average.weights)
