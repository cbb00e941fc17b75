"""Callbacks that choose the epoch on validation data and show progress."""

import math
import sys
import time
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from tqdm import tqdm

from robust_repr._core.settings import Settings
from robust_repr.errors import InputError
from robust_repr.inference.network import Network, softmax
from robust_repr.training.averaging import WeightAverage
from robust_repr.training.batches import Encoded

_SCORING_BATCH = 2048
_AVERAGED_PER_EPOCH = 6


def logits_of(network: Network, data: Encoded) -> np.ndarray:
    parts = np.array_split(np.arange(len(data)), math.ceil(len(data) / _SCORING_BATCH))
    batches = (data.take(part) for part in parts)
    return np.concatenate([network.logits(batch.ids, batch.offsets) for batch in batches])


def score(logits: np.ndarray, classes: np.ndarray, balanced: bool = False) -> tuple[float, float]:
    """Accuracy in percent and cross-entropy; with `balanced`, each class counts equally."""
    right = logits.argmax(axis=1) == classes
    likelihood = np.where(classes >= 0, softmax(logits)[np.arange(len(classes)), classes], 0)
    weights = 1 / np.bincount(classes + 1)[classes + 1] if balanced else None
    loss = np.average(-np.log(np.maximum(likelihood, 1e-12)), weights=weights)
    return 100 * float(np.average(right, weights=weights)), float(loss)


class KeepBest(keras.callbacks.Callback):
    """Scores each epoch on validation data, keeps the best weights and stops when stuck.

    Accuracy decides, and loss breaks ties. Training goes on while either improves, since accuracy
    on a small part moves in jumps. Without validation data the last epoch is kept.
    `watched` is scored for the record and decides nothing.
    """

    def __init__(
        self,
        as_network: Callable[[keras.Model], Network],
        validation: Encoded,
        watched: Encoded | None,
        settings: Settings,
    ) -> None:
        super().__init__()
        self.as_network, self.settings = as_network, settings
        self.validation, self.watched = validation, watched
        self.history: list[dict[str, float]] = []
        self.best_weights: list[np.ndarray] = []
        self.best_epoch = 0
        self._average = WeightAverage()
        self._best_score = (-math.inf, -math.inf)
        self._best_likelihood, self._likeliest_epoch = -math.inf, 0
        self._seconds = self._epoch_began = 0.0

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._epoch_began = time.perf_counter()

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        steps = self.params["steps"]
        interval = math.ceil(steps / _AVERAGED_PER_EPOCH)
        if self.settings.average_weights and (steps - 1 - batch) % interval == 0:
            self._average.add(self.model.model.get_weights())

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._seconds += time.perf_counter() - self._epoch_began
        if not math.isfinite(logs["loss"]):
            raise InputError(
                f"Training diverged in epoch {epoch + 1}. Lower --learning_rate or --lambda."
            )
        record = {
            "epoch": epoch + 1,
            "seconds": round(self._seconds, 3),
            "task_loss": float(logs["task_loss"]),
            "penalty": float(logs["penalty"]),
            "accuracy": 100 * float(logs["accuracy"]),
            "val_accuracy": math.nan,
            "val_loss": math.nan,
        }
        model = self.model.model
        latest = model.get_weights()
        if self.settings.average_weights:
            model.set_weights(self._average.weights)
        network = self.as_network(model)
        if self.watched is not None:
            watched = score(logits_of(network, self.watched), self.watched.classes)
            record["test_accuracy"] = watched[0]
        current = (float(epoch), 0.0)
        if len(self.validation):
            logits, balanced = logits_of(network, self.validation), self.settings.class_weight
            accuracy, loss = score(logits, self.validation.classes, balanced == "balanced")
            record.update(val_accuracy=accuracy, val_loss=loss)
            current = (accuracy, -loss)
        if self.settings.average_weights:
            model.set_weights(latest)
        self.history.append(record)
        logs["val_accuracy"] = record["val_accuracy"]

        if current > self._best_score:
            self._best_score, self.best_epoch = current, epoch + 1
            self.best_weights = self._average.weights or latest
        if current[1] > self._best_likelihood:
            self._best_likelihood, self._likeliest_epoch = current[1], epoch + 1
        if epoch + 1 - max(self.best_epoch, self._likeliest_epoch) >= self.settings.patience:
            self.model.stop_training = True


class Progress(keras.callbacks.Callback):
    """A bar for each epoch on a terminal, and a line for each epoch in a log."""

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._bar = tqdm(
            total=self.params["steps"], desc=f"epoch {epoch + 1}", leave=False, disable=None
        )

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._bar.update()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._bar.close()
        line = f"epoch {epoch + 1}: loss {logs['task_loss']:.3f}, penalty {logs['penalty']:.4f}"
        if math.isfinite(logs["val_accuracy"]):
            line += f", validation accuracy {logs['val_accuracy']:.1f}%"
        print(line, file=sys.stderr)
