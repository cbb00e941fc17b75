"""The convolution layer that turns word ids into the sentence representation h."""

import functools
import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import keras
import numba
import numpy as np
import tensorflow as tf
from keras import ops

from .. import kernels
from .._core.taps import is_tapped
from ..kernels.products import BLOCK
from ..training import keras_internals
from .embedding import CompactEmbedding, MixingEmbedding


def max_pooled_convolution(
    vectors: tf.Tensor, kernel: tf.Tensor, rows: tf.Tensor, widths: Sequence[int]
) -> tf.Tensor:
    """Return each filter's maximum over each text's windows. It is differentiable to any order.

    `rows[text, position]` is that word's row in `vectors`, or -1 for padding. A convolution is
    linear in each word, so a word that recurs needs only one row, and is multiplied only once.
    """
    sizes = np.array(widths, np.int64)
    filters = kernel.shape[0] // sum(widths)
    outputs = np.concatenate(
        [np.tile(np.arange(filters) + i * filters, width) for i, width in enumerate(widths)]
    )
    dtype, dimension = vectors.dtype, kernel.shape[1]
    pooled_shape = (None, len(widths) * filters)

    pooled, picks = tf.numpy_function(
        functools.partial(_best_windows, widths=sizes, threads=_threads()),
        [tf.stop_gradient(vectors), tf.stop_gradient(kernel), rows],
        [dtype, tf.int32],
        stateful=False,
    )
    pooled.set_shape(pooled_shape)
    size = tf.shape(vectors)[0]

    def call(loop: Callable[..., Any], a: tf.Tensor, b: tf.Tensor, shape: Any, *more: Any) -> Any:
        result = tf.numpy_function(
            lambda a, b, picks, *more: loop(a, b, picks, outputs, *map(int, more)),
            [a, b, picks, *more],
            dtype,
            stateful=False,
        )
        result.set_shape(shape)
        return result

    @tf.custom_gradient
    def by_upstream(vectors: tf.Tensor, kernel: tf.Tensor) -> Any:
        result = call(kernels.by_upstream, vectors, kernel, pooled_shape)
        return result, lambda up: (by_vectors(up, kernel), by_kernel(up, vectors))

    @tf.custom_gradient
    def by_vectors(upstream: tf.Tensor, kernel: tf.Tensor) -> Any:
        result = call(kernels.by_vectors, upstream, kernel, (None, dimension), size)
        return result, lambda up: (by_upstream(up, kernel), by_kernel(upstream, up))

    @tf.custom_gradient
    def by_kernel(upstream: tf.Tensor, vectors: tf.Tensor) -> Any:
        result = call(kernels.by_kernel, upstream, vectors, kernel.shape)
        return result, lambda up: (by_upstream(vectors, up), by_vectors(upstream, up))

    @tf.custom_gradient
    def differentiable(vectors: tf.Tensor, kernel: tf.Tensor) -> Any:
        return tf.identity(pooled), lambda up: (by_vectors(up, kernel), by_kernel(up, vectors))

    return differentiable(vectors, kernel)


def _best_windows(
    vectors: np.ndarray, kernel: np.ndarray, rows: np.ndarray, widths: np.ndarray, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each filter's maximum over each text, and the `vectors` rows in the best windows.

    The blocks of filters are shared among `threads`, whose number does not change the result.
    """
    filters = len(kernel) // int(widths.sum())
    pooled = np.zeros((len(rows), len(widths) * filters), vectors.dtype)
    picks = np.empty((len(kernel), len(rows)), np.int32)
    if not rows.size:
        return pooled, np.full_like(picks, -1)
    widest_first = np.argsort(-widths).tolist()
    blocks = [(which, first) for which in widest_first for first in range(0, filters, BLOCK)]
    remaining = iter(blocks)

    def work() -> None:
        for which, first in remaining:
            kernels.pool_block(vectors, kernel, rows, widths, which, first, pooled, picks)

    others = [_pool().submit(work) for _ in range(min(threads, len(blocks)) - 1)]
    work()
    for other in others:
        if not other.cancel():
            other.result()
    return pooled, picks


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_name_prefix="robust_repr")


def _threads() -> int:
    """Return the number of threads that TensorFlow gives to one operation."""
    asked = os.environ.get("TF_NUM_INTRAOP_THREADS", "")
    from_environment = int(asked) if asked.isdecimal() else 0
    chosen = tf.config.threading.get_intra_op_parallelism_threads() or from_environment
    return chosen or numba.config.NUMBA_DEFAULT_NUM_THREADS


@keras.saving.register_keras_serializable(package="robust_repr")
class SentenceConvolution(keras.layers.Layer):
    """Word vectors, wide convolutions, max-over-time pooling and ReLU.

    Id 0 is padding, on either side, and never changes the result. The layer computes one function
    in two ways: packed, by compiled loops, and plain, by stock operations where those loops
    cannot run (XLA, a GPU, half precision, an exported graph). With `mixtures`, the ids are the
    codes of tokenizer 2, and the layer always uses stock operations.

    >>> SentenceConvolution(100, dimension=8, filters=4)(ops.array([[5, 7, 0]])).shape
    TensorShape([1, 12])
    """

    def __init__(
        self,
        vocabulary_size: int,
        dimension: int = 300,
        filters: int = 128,
        widths: Sequence[int] = (3, 4, 5),
        seed: int | None = None,
        mixtures: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size, self.dimension = vocabulary_size, dimension
        self.filters, self.widths, self.seed = filters, tuple(widths), seed
        self.mixtures = mixtures
        self.embedding = (MixingEmbedding if mixtures else CompactEmbedding)(
            vocabulary_size,
            dimension,
            embeddings_initializer=keras.initializers.RandomUniform(-0.25, 0.25, seed=seed),
            dtype=self.dtype_policy,
            name="embedding",
        )

    def build(self, input_shape: Any) -> None:
        self.embedding.build(input_shape)
        self.kernel = self.add_weight(
            shape=(sum(self.widths) * self.filters, self.dimension),
            initializer=self._glorot_for_each_width,
            name="kernel",
        )
        self.bias = self.add_weight(
            shape=(len(self.widths) * self.filters,), initializer="zeros", name="bias"
        )

    def _glorot_for_each_width(self, shape: Sequence[int], dtype: Any = None) -> Any:
        """Draw the initial kernel from the distribution that a `Conv1D` of each width would use."""
        limits = [
            [math.sqrt(6 / (width * (self.dimension + self.filters)))]
            for width in self.widths
            for _ in range(width * self.filters)
        ]
        seed = None if self.seed is None else self.seed + 1
        unit = keras.initializers.RandomUniform(-1, 1, seed=seed)(shape, dtype)
        return unit * ops.convert_to_tensor(limits, dtype)

    def call(self, ids: Any, training: bool = False) -> Any:
        ids = ops.cast(ids, "int32")
        pooled = self._packed(ids) if self._can_pack(training) else self._plain(ids)
        return ops.relu(pooled + self.bias)  # Both are monotonic, so they can follow the maximum.

    def _can_pack(self, training: bool) -> bool:
        if self.mixtures:
            return False
        if self.compute_dtype not in ("float32", "float64") or tf.config.get_visible_devices("GPU"):
            return False
        if tf.executing_eagerly():
            return True
        if keras_internals.in_xla():
            return False
        return bool(training) or keras_internals.in_keras_loop()

    def _packed(self, ids: tf.Tensor) -> tf.Tensor:
        real = tf.not_equal(ids, 0)
        if is_tapped(self.embedding):  # A penalty needs a vector for each token.
            vectors = tf.gather_nd(self.embedding(ids), tf.where(real))
            rows = tf.cumsum(tf.reshape(tf.cast(real, tf.int32), [-1])) - 1
        else:
            words, rows = tf.unique(tf.reshape(ids, [-1]))
            vectors = tf.gather(self.embedding.embeddings.value, words)
        rows = tf.where(real, tf.reshape(rows, tf.shape(ids)), -1)
        return max_pooled_convolution(vectors, tf.convert_to_tensor(self.kernel), rows, self.widths)

    def _plain(self, ids: Any) -> Any:
        has_word = self.embedding.has_word(ids) if self.mixtures else ops.not_equal(ids, 0)
        real = ops.cast(has_word, self.compute_dtype)[:, :, None]
        vectors = self.embedding(ids) * real
        any_real = ops.max(ops.pad(real, [(0, 0), (1, 0), (0, 0)]), axis=1)
        pooled, tap = [], 0
        for width in self.widths:
            taps = self.kernel[tap : tap + width * self.filters]
            tap += width * self.filters
            kernel = ops.transpose(ops.reshape(taps, (width, self.filters, -1)), (0, 2, 1))
            wide = [(0, 0), (width - 1, width), (0, 0)]  # One spare, for input with no columns.
            windows = ops.conv(ops.pad(vectors, wide), kernel)
            words = ops.conv(ops.pad(real, wide), ops.ones((width, 1, 1), self.compute_dtype))
            pooled.append(ops.max(ops.where(words > 0.5, windows, -1e4), axis=1))
        return ops.concatenate(pooled, axis=1) * any_real

    def compute_output_shape(self, input_shape: Sequence[int | None]) -> tuple[int | None, int]:
        return input_shape[0], len(self.widths) * self.filters

    def get_config(self) -> dict[str, Any]:
        names = ("vocabulary_size", "dimension", "filters", "widths", "seed", "mixtures")
        return {**super().get_config(), **{name: getattr(self, name) for name in names}}
