"""Encoded examples, and the endless stream of batches that `fit` trains on."""

import dataclasses
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from robust_repr.data.tokens import MASK_ID, pad
from robust_repr.settings import Settings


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

    def generate() -> Iterator[tuple[np.ndarray, ...]]:
        random = np.random.default_rng([settings.seed, 1])
        while True:
            order = random.permutation(len(data))
            for start in range(0, len(data), settings.batch_size):
                batch = data.take(order[start : start + settings.batch_size])
                if settings.train_mask:
                    batch.ids[random.random(len(batch.ids)) < settings.train_mask] = MASK_ID
                yield pad(batch.ids, batch.offsets), batch.classes, weights[batch.classes]

    signature = (
        tf.TensorSpec((None, None), tf.int32),
        tf.TensorSpec((None,), tf.int32),
        tf.TensorSpec((None,), tf.float32),
    )
    return tf.data.Dataset.from_generator(generate, output_signature=signature)
