"""The max-pooled convolution as a TensorFlow function that spends nothing on padding."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from robust_repr import kernels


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

    def pool(projected: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        layout = rows.ravel(), np.arange(len(rows) + 1) * rows.shape[1], sizes
        pooled, starts = kernels.max_pool(projected, *layout)
        return pooled, kernels.winning_rows(starts, *layout)

    projected = tf.matmul(tf.stop_gradient(vectors), tf.stop_gradient(kernel), transpose_b=True)
    pooled, picks = tf.numpy_function(
        pool, [tf.stop_gradient(projected), rows], [dtype, tf.int32], stateful=False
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
