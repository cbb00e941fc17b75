"""Encoded examples, the rows of the embedding table that they use, and the batches to train on."""

import copy
import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from scipy import sparse

from ..data.tokens import MASK_ID, RESERVED
from ..models.weights import named_variables
from ..settings import Settings
from ..text.codes import ROWS, rows_of, starts_word, weights_of, word_offsets


@dataclass(frozen=True)
class Encoded:
    """Examples with targets and weights. Example i's tokens are `ids[offsets[i]:offsets[i+1]]`."""

    ids: np.ndarray
    offsets: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, chosen: np.ndarray) -> "Encoded":
        """Return the examples at the positions `chosen`, in that order."""
        lengths = self.offsets[chosen + 1] - self.offsets[chosen]
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        positions = np.repeat(self.offsets[chosen] - offsets[:-1], lengths) + np.arange(offsets[-1])
        weights = None if self.weights is None else self.weights[chosen]
        return Encoded(self.ids[positions], offsets, self.targets[chosen], weights)


def steps_per_epoch(data: Encoded, settings: Settings) -> int:
    """Return how many batches it takes to go through the data once."""
    return math.ceil(len(data) / settings.batch_size)


def training_batches(
    data: Encoded, settings: Settings, *, bucketed: bool = False, spare_ends: bool = False
) -> tf.data.Dataset:
    """Return endless batches of (ids, targets, weights), shuffled in each epoch by the seed.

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
    """Return the dataset with tf.data's autotuner off, since it delays the end of each epoch."""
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
    """Return the example positions in `order`, rearranged into batches of similar text length."""
    whole, rest = np.split(order, [len(order) - len(order) % size])
    pools = np.arange(len(whole)) // (50 * size)
    batches = whole[np.lexsort((lengths[whole], pools))].reshape(-1, size)
    return np.concatenate([random.permutation(batches).ravel(), rest])


class CompactTable:
    """A smaller embedding table for training: the rows in use, and a row for each mixed word.

    A mixed word's vector is a weighted mean of several rows, such as those of its word pieces.
    Most rows never occur in the training text. Leaving them out of the model while it trains
    changes no result, and saves their copies and their optimiser state.

    Attributes:
        parts: The same examples, with one id of the smaller table for each word.
        start: The vectors that training starts from.
        used: Which rows of the full embedding table are kept.
    """

    def __init__(
        self, table: np.ndarray, parts: Sequence[Encoded], also: np.ndarray | None = None
    ) -> None:
        self.used = np.zeros(len(table), bool)
        self.used[: len(RESERVED)] = True
        if also is not None:
            self.used[also[also >= 0]] = True
        for part in parts:
            self.used[rows_of(part.ids)] = True
        self._ids = np.cumsum(self.used, dtype=np.int32) - 1
        self._size = int(self.used.sum())
        self._mixtures: dict[bytes, int] = {}
        self.parts = [self._renumbered(part) for part in parts]

        codes = np.frombuffer(b"".join(self._mixtures), np.int32)
        bounds = np.append(np.flatnonzero(starts_word(codes)), len(codes))
        self._shares = sparse.csr_array(
            (weights_of(codes), self._ids[rows_of(codes)], bounds),
            shape=(len(self._mixtures), self._size),
        )
        self.start = self.remixed(table[self.used])

    def remixed(self, table: np.ndarray) -> np.ndarray:
        """Return the embedding `table` with each row that is a mean of other rows recomputed."""
        rows = self.own_rows(table)
        return np.concatenate([rows, self._shares @ rows]) if self._mixtures else rows

    def own_rows(self, table: np.ndarray) -> np.ndarray:
        """Return the embedding `table` without its temporary rows, which are means of others."""
        return table[: self._size]

    def compacted(self, rows: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
        """Return the `worst_case` penalty's keywords, with neighbours' ids in the smaller table."""
        gap = [(0, len(self._mixtures)), (0, 0), (0, 0)]
        neighbours = np.where(rows < 0, -1, self._ids[rows])[self.used]
        return {
            "neighbours": np.pad(neighbours, gap, constant_values=-1),
            "weights": np.pad(weights[self.used], gap),
        }

    def callbacks(self) -> list[keras.callbacks.Callback]:
        """Return the Keras callbacks that recompute the embeddings that are means of others."""
        return [_Remix(self)] if self._mixtures else []

    def _renumbered(self, part: Encoded) -> Encoded:
        codes = part.ids
        bounds = np.append(np.flatnonzero(starts_word(codes)), len(codes))
        first_codes = codes[bounds[:-1]]
        ids = self._ids[rows_of(first_codes)]
        for word in np.flatnonzero((np.diff(bounds) > 1) | (first_codes >= ROWS)).tolist():
            mixture = codes[bounds[word] : bounds[word + 1]].tobytes()
            ids[word] = self._size + self._mixtures.setdefault(mixture, len(self._mixtures))
        return dataclasses.replace(part, ids=ids, offsets=word_offsets(codes, part.offsets))


class _Remix(keras.callbacks.Callback):
    """After each epoch, recomputes the embeddings that are weighted means of other embeddings."""

    def __init__(self, compact: CompactTable) -> None:
        super().__init__()
        self._compact = compact

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        table = named_variables(self.model.model)["table"]
        table.assign(self._compact.remixed(table.numpy()))
