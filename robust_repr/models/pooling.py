"""The max-pooled convolution as a TensorFlow function that spends nothing on padding."""

import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np
import tensorflow as tf

from robust_repr import kernels
from robust_repr.kernels.dense import BLOCK


def max_pooled_convolution(
    vectors: tf.Tensor, kernel: tf.Tensor, rows: tf.Tensor, widths: Sequence[int]
) -> tf.Tensor:
    """The best window of each text and filter, differentiable to any order.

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
    """`kernels.pool_block` for every block. The result is the same on any number of threads."""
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
    """As many as TensorFlow gives to one operation."""
    asked = os.environ.get("TF_NUM_INTRAOP_THREADS", "")
    from_environment = int(asked) if asked.isdecimal() else 0
    chosen = tf.config.threading.get_intra_op_parallelism_threads() or from_environment
    return chosen or numba.config.NUMBA_DEFAULT_NUM_THREADS
