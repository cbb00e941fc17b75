"""Callbacks that average the weights, score each epoch, keep the best one and show progress."""

import math
import time
from collections.abc import Callable
from typing import Any

import keras
import numpy as np

from .._core import messages
from ..errors import InputError
from ..inference.network import Network, Weights
from ..inference.tasks import Task
from ..models.weights import get_weights, set_weights
from .batches import Encoded

RECENCY = 3  # Sample k counts about as much as k ** RECENCY, so the start is soon forgotten.
_SAMPLES_PER_EPOCH = 6

_SCORING_BATCH = 2048


class WeightAverage:
    """A running average of weights with polynomial decay, which has no time scale to tune."""

    def __init__(self) -> None:
        self.weights: Weights = {}
        self._samples = 0

    def add(self, weights: Weights) -> None:
        """Add one sample of the weights to the average. Its arrays are overwritten."""
        self._samples += 1
        keep = 1 - (RECENCY + 1) / (self._samples + RECENCY)
        for name, old in self.weights.items():
            weights[name] += np.float32(keep) * (old - weights[name])
        self.weights = weights


class AverageWeights(keras.callbacks.Callback):
    """Swaps the averaged weights into the model between epochs, for later callbacks to score."""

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


def logits_of(network: Network, data: Encoded, num_classes: int) -> np.ndarray:
    """Return the network's logits for each example, computed in batches."""
    if not len(data):
        return np.zeros((0, num_classes), np.float32)
    parts = np.array_split(np.arange(len(data)), math.ceil(len(data) / _SCORING_BATCH))
    batches = (data.take(part) for part in parts)
    return np.concatenate([network.logits(batch.ids, batch.offsets) for batch in batches])


class ScoreEpochs(keras.callbacks.Callback):
    """Records each epoch in `history`, and logs `val_accuracy` and `val_loss` for later callbacks.

    Both are NaN without validation data. `watched` is scored for the record and is not logged, so
    it decides nothing.
    """

    def __init__(
        self,
        live_network: Callable[[], Network],
        task: Task,
        validation: Encoded,
        watched: Encoded | None = None,
    ) -> None:
        super().__init__()
        self.live_network, self.task = live_network, task
        self.validation, self.watched = validation, watched
        self.history: list[dict[str, float]] = []
        self._seconds = self._epoch_began = 0.0

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._epoch_began = time.perf_counter()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._seconds += time.perf_counter() - self._epoch_began
        if not math.isfinite(logs["loss"]):
            raise InputError(
                f"Training diverged in epoch {epoch + 1}. Lower --learning_rate or --lambda."
            )
        network = self.live_network()
        logs["val_accuracy"], logs["val_loss"] = self._score(network, self.validation)
        record = {
            "epoch": epoch + 1,
            "seconds": round(self._seconds, 3),
            "task_loss": float(logs["task_loss"]),
            "penalty": float(logs["penalty"]),
            "accuracy": 100 * float(logs["accuracy"]),
            "val_accuracy": logs["val_accuracy"],
            "val_loss": logs["val_loss"],
        }
        if self.watched is not None:
            record["test_accuracy"], _ = self._score(network, self.watched)
        self.history.append(record)

    def _score(self, network: Network, data: Encoded) -> tuple[float, float]:
        if not len(data):
            return math.nan, math.nan
        logits = logits_of(network, data, len(self.task.labels))
        return self.task.score(logits, data.targets, data.weights)


class KeepBest(keras.callbacks.Callback):
    """Keeps the weights of the best epoch, and stops after `patience` epochs with no progress.

    Accuracy decides, and loss breaks ties. Training goes on while either improves, since accuracy
    on a small validation set moves in jumps. Without validation data the last epoch is kept, as it
    is with a `patience` of None.
    """

    def __init__(self, patience: int | None) -> None:
        super().__init__()
        self.patience = patience
        self.weights: Weights = {}
        self.epoch = 0
        self._best_score = (-math.inf, -math.inf)
        self._lowest_loss, self._epoch_of_lowest_loss = math.inf, 0

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        number, accuracy, loss = epoch + 1, logs["val_accuracy"], logs["val_loss"]
        if self.patience is None:
            if number == self.params["epochs"]:
                self.epoch, self.weights = number, get_weights(self.model.model)
            return
        if math.isnan(accuracy) or (accuracy, -loss) > self._best_score:
            self._best_score, self.epoch = (accuracy, -loss), number
            self.weights = get_weights(self.model.model)
        if loss < self._lowest_loss:
            self._lowest_loss, self._epoch_of_lowest_loss = loss, number
        if number - max(self.epoch, self._epoch_of_lowest_loss) >= self.patience:
            self.model.stop_training = True


class Progress(keras.callbacks.Callback):
    """Shows a progress bar during each epoch, and a line with its loss at its end."""

    def __init__(self, task: Task) -> None:
        super().__init__()
        self._score_name = task.score_name

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._bar = messages.progress_bar(total=self.params["steps"], desc=f"epoch {epoch + 1}")

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._bar.update()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._bar.close()
        line = f"epoch {epoch + 1}: loss {logs['task_loss']:.3f}"
        if self.model.lambda_:
            line += f", penalty {logs['penalty']:.4f}"
        if math.isfinite(logs["val_accuracy"]):
            line += f", validation {self._score_name} {logs['val_accuracy']:.1f}%"
        messages.note(line)
