"""Encoded examples, and the endless stream of batches that `fit` trains on."""

import copy
import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from robust_repr._core.settings import Settings
from robust_repr.text.tokens import MASK_ID


@dataclass(frozen=True)
class Encoded:
    """Texts as ids that lie end to end, and their class numbers (-1 for an unknown class)."""

    ids: np.ndarray
    offsets: np.ndarray
    classes: np.ndarray

    def __len__(self) -> int:
        return len(self.classes)

    def take(self, chosen: np.ndarray) -> "Encoded":
        lengths = self.offsets[chosen + 1] - self.offsets[chosen]
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        positions = np.repeat(self.offsets[chosen] - offsets[:-1], lengths) + np.arange(offsets[-1])
        return Encoded(self.ids[positions], offsets, self.classes[chosen])

    def renumbered(self, new_ids: np.ndarray) -> "Encoded":
        return dataclasses.replace(self, ids=new_ids[self.ids])


def steps_per_epoch(data: Encoded, settings: Settings) -> int:
    return math.ceil(len(data) / settings.batch_size)


def training_batches(data: Encoded, settings: Settings) -> tf.data.Dataset:
    """(ids, classes, weights), shuffled anew each epoch by the seed alone."""
    counts = np.bincount(data.classes)
    weights = np.ones(len(counts), np.float32)
    if settings.class_weight == "balanced":
        weights[:] = len(data) / (np.count_nonzero(counts) * np.maximum(counts, 1))

    generators = {0: np.random.default_rng([settings.seed, 1])}  # As each epoch finds it.

    def arrays(number: np.ndarray) -> tuple[np.ndarray, ...]:
        random = copy.deepcopy(generators[int(number)])
        epoch = _shuffled(data, settings, random)
        generators[int(number) + 1] = random
        return epoch.ids, epoch.offsets, epoch.classes, weights[epoch.classes]

    # Python runs once an epoch, not once a step, since the step's own loops need it too.
    def batches(ids: Any, offsets: Any, classes: Any, weights: Any) -> tf.data.Dataset:
        def batch(start: tf.Tensor) -> tuple[tf.Tensor, ...]:
            stop = start + settings.batch_size
            bounds = offsets[start : stop + 1]
            tokens = ids[bounds[0] : bounds[-1]]
            texts = tf.RaggedTensor.from_row_splits(tokens, bounds - bounds[0], validate=False)
            columns = tf.reduce_max(texts.row_lengths())
            padded = texts.to_tensor(shape=tf.stack([texts.nrows(), tf.maximum(columns, 1)]))
            return tf.ensure_shape(padded, (None, None)), classes[start:stop], weights[start:stop]

        return tf.data.Dataset.range(0, len(data), settings.batch_size).map(batch)

    def epoch(number: tf.Tensor) -> tf.data.Dataset:
        parts = tf.numpy_function(arrays, [number], (tf.int32, tf.int64, tf.int32, tf.float32))
        return batches(*(tf.ensure_shape(part, (None,)) for part in parts))

    # Not `from_generator`, which retunes malloc for the whole process and slows every step.
    return without_autotuning(tf.data.Dataset.counter().flat_map(epoch))


def without_autotuning(dataset: tf.data.Dataset) -> tf.data.Dataset:
    """The tuner sleeps for doubling spells, and a pass over the data ends only when it wakes."""
    options = tf.data.Options()
    options.autotune.enabled = False
    return dataset.with_options(options)


def _shuffled(data: Encoded, settings: Settings, random: np.random.Generator) -> Encoded:
    order = random.permutation(len(data))
    if settings.model != "cnn":  # The CNN spends nothing on padding.
        order = _bucketed(order, np.diff(data.offsets), settings.batch_size, random)
    epoch = data.take(order)
    if settings.train_mask:
        masked = random.random(len(epoch.ids)) < settings.train_mask
        if settings.model == "transformer":  # Spare the markers at each text's ends.
            masked[epoch.offsets[:-1]] = masked[epoch.offsets[1:] - 1] = False
        epoch.ids[masked] = MASK_ID
    return epoch


def _bucketed(
    order: np.ndarray, lengths: np.ndarray, size: int, random: np.random.Generator
) -> np.ndarray:
    """`order` rearranged so that each full batch holds texts of about one length."""
    whole, rest = np.split(order, [len(order) - len(order) % size])
    pools = np.arange(len(whole)) // (50 * size)
    batches = whole[np.lexsort((lengths[whole], pools))].reshape(-1, size)
    return np.concatenate([random.permutation(batches).ravel(), rest])
