"""A variant of Adam that updates only the embedding rows that a batch used."""

from typing import Any

import keras
import tensorflow as tf

from ..errors import InputError
from .keras_internals import adam_moments, in_xla


@keras.saving.register_keras_serializable(package="robust_repr")
class LazyAdam(keras.optimizers.Adam):
    """Adam whose step costs the same however large the vocabulary is.

    Dense gradients get Adam's update. For an embedding, it differs from Keras in two ways: the
    gradients of a repeated id are summed before they are squared, and a row that the batch did
    not use keeps its value and its moments. It takes Adam's arguments, except `amsgrad`. Weight
    decay and `use_ema` still visit every row.

    On a GPU with `enable_op_determinism`, TensorFlow copies the whole table to the host for each
    update, so the cost grows with the vocabulary again.

    Args:
        learning_rate: A number or a Keras schedule.
        **kwargs: The other arguments of `keras.optimizers.Adam`.
    """

    def __init__(self, learning_rate: Any = 0.001, **kwargs: Any) -> None:
        if kwargs.get("amsgrad"):
            raise InputError("LazyAdam has no amsgrad. Use keras.optimizers.Adam for that.")
        super().__init__(learning_rate, **{"name": "lazy_adam", **kwargs})

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        m, v = adam_moments(self, variable)
        weights = variable.value if isinstance(variable, keras.Variable) else variable
        rate = _scalar(tf.convert_to_tensor(learning_rate), weights.dtype)
        beta_1 = _scalar(self.beta_1, weights.dtype)
        beta_2 = _scalar(self.beta_2, weights.dtype)
        epsilon = _scalar(self.epsilon, weights.dtype)
        step = _scalar(self.iterations + 1, weights.dtype)
        if not isinstance(gradient, tf.IndexedSlices):
            tf.raw_ops.ResourceApplyAdam(  # One pass over the weights, where Keras makes ten.
                var=weights.handle,
                m=m.handle,
                v=v.handle,
                beta1_power=beta_1**step,
                beta2_power=beta_2**step,
                lr=rate,
                beta1=beta_1,
                beta2=beta_2,
                epsilon=epsilon,
                grad=tf.cast(gradient, weights.dtype),
            )
            return

        rows, g = _summed_by_row(gradient)
        g = tf.cast(g, weights.dtype)
        new_m = beta_1 * tf.gather(m, rows) + (1 - beta_1) * g
        new_v = beta_2 * tf.gather(v, rows) + (1 - beta_2) * tf.square(g)
        rate *= tf.sqrt(1 - beta_2**step) / (1 - beta_1**step)
        new_weights = tf.gather(weights, rows) - rate * new_m / (tf.sqrt(new_v) + epsilon)
        for table, values in ((m, new_m), (v, new_v), (weights, new_weights)):
            table.scatter_update(tf.IndexedSlices(values, rows))


def _summed_by_row(gradient: tf.IndexedSlices) -> tuple[tf.Tensor, tf.Tensor]:
    rows, positions = tf.unique(gradient.indices)

    def summed() -> tf.Tensor:
        return tf.math.unsorted_segment_sum(gradient.values, positions, tf.size(rows))

    if in_xla():  # There, two branches need the same shape.
        return rows, summed()
    return rows, tf.cond(tf.size(rows) < tf.size(positions), summed, lambda: gradient.values)


def _scalar(value: Any, dtype: tf.DType) -> tf.Tensor:
    # `tf.cast` would round a Python float to float32 on its way to float64.
    return tf.cast(value, dtype) if tf.is_tensor(value) else tf.constant(value, dtype)
