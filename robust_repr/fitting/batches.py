"""Encoded examples, and the endless stream of batches that `fit` trains on."""

import copy
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from robust_repr.data.tokens import MASK_ID
from robust_repr.settings import Settings


@dataclass(frozen=True)
class Encoded:
    """Texts as ids that lie end to end, their task's targets, and how much each counts."""

    ids: np.ndarray
    offsets: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, chosen: np.ndarray) -> "Encoded":
        lengths = self.offsets[chosen + 1] - self.offsets[chosen]
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        positions = np.repeat(self.offsets[chosen] - offsets[:-1], lengths) + np.arange(offsets[-1])
        weights = None if self.weights is None else self.weights[chosen]
        return Encoded(self.ids[positions], offsets, self.targets[chosen], weights)


def steps_per_epoch(data: Encoded, settings: Settings) -> int:
    return math.ceil(len(data) / settings.batch_size)


def training_batches(
    data: Encoded, settings: Settings, *, bucketed: bool = False, spare_ends: bool = False
) -> tf.data.Dataset:
    """(ids, targets, weights), shuffled anew each epoch by the seed alone.

    If `bucketed`, a batch holds texts of about one length. With `spare_ends`, masking leaves each
    text's first and last ids alone.
    """
    generators = {0: np.random.default_rng([settings.seed, 1])}  # As each epoch finds it.

    def arrays(number: np.ndarray) -> tuple[np.ndarray, ...]:
        random = copy.deepcopy(generators[int(number)])
        order = random.permutation(len(data))
        if bucketed:
            order = _bucketed(order, np.diff(data.offsets), settings.batch_size, random)
        epoch = data.take(order)
        if settings.train_mask:
            _mask(epoch, settings.train_mask, spare_ends, random)
        generators[int(number) + 1] = random
        weights = np.ones(len(epoch)) if epoch.weights is None else epoch.weights
        return epoch.ids, epoch.offsets, epoch.targets, weights.astype(np.float32)

    # Python runs once an epoch, not once a step, since the step's own loops need it too.
    def batches(ids: Any, offsets: Any, targets: Any, weights: Any) -> tf.data.Dataset:
        def batch(start: tf.Tensor) -> tuple[tf.Tensor, ...]:
            stop = start + settings.batch_size
            bounds = offsets[start : stop + 1]
            tokens = ids[bounds[0] : bounds[-1]]
            texts = tf.RaggedTensor.from_row_splits(tokens, bounds - bounds[0], validate=False)
            columns = tf.reduce_max(texts.row_lengths())
            padded = texts.to_tensor(shape=tf.stack([texts.nrows(), tf.maximum(columns, 1)]))
            return tf.ensure_shape(padded, (None, None)), targets[start:stop], weights[start:stop]

        return tf.data.Dataset.range(0, len(data), settings.batch_size).map(batch)

    def epoch(number: tf.Tensor) -> tf.data.Dataset:
        types = (tf.int32, tf.int64, tf.as_dtype(data.targets.dtype), tf.float32)
        shapes = ((None,), (None,), (None, *data.targets.shape[1:]), (None,))
        parts = tf.numpy_function(arrays, [number], types)
        return batches(*map(tf.ensure_shape, parts, shapes))

    # Not `from_generator`, which retunes malloc for the whole process and slows every step.
    return without_autotuning(tf.data.Dataset.counter().flat_map(epoch))


def without_autotuning(dataset: tf.data.Dataset) -> tf.data.Dataset:
    """tf.data's autotuner sleeps for longer and longer, and an epoch ends only when it wakes."""
    options = tf.data.Options()
    options.autotune.enabled = False
    return dataset.with_options(options)


def _mask(data: Encoded, share: float, spare_ends: bool, random: np.random.Generator) -> None:
    masked = random.random(len(data.ids)) < share
    if spare_ends:
        masked[data.offsets[:-1]] = masked[data.offsets[1:] - 1] = False
    data.ids[masked] = MASK_ID


def _bucketed(
    order: np.ndarray, lengths: np.ndarray, size: int, random: np.random.Generator
) -> np.ndarray:
    """`order` rearranged so that each full batch holds texts of about one length."""
    whole, rest = np.split(order, [len(order) - len(order) % size])
    pools = np.arange(len(whole)) // (50 * size)
    batches = whole[np.lexsort((lengths[whole], pools))].reshape(-1, size)
    return np.concatenate([random.permutation(batches).ravel(), rest])
