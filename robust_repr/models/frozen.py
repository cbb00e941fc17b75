"""A frozen sentence encoder as a Keras model, for saving and exporting it."""

import math
from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable(package="robust_repr")
class FrozenLayers(keras.layers.Layer):
    """Maps word-piece ids (0 pads, on the right) to a unit vector, with a `Checkpoint`'s weights.

    Args:
        shape: The checkpoint's `layers`, `heads`, `epsilon` and `pooling`.
        sizes: The shape of each weight, by name.
        **kwargs: The arguments of `keras.layers.Layer`.
    """

    def __init__(self, shape: dict[str, Any], sizes: dict[str, list[int]], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.layout = {"shape": dict(shape), "sizes": {k: list(v) for k, v in sizes.items()}}
        self._numbers = {name: number for number, name in enumerate(sizes)}
        for name, size in sizes.items():
            dtype = "int8" if f"{name}_scales" in sizes else "float32"
            self.add_weight(tuple(size), "zeros", dtype, trainable=False, name=name)

    def build(self, input_shape: Any) -> None:
        """Do nothing, since the constructor has already made the weights."""

    def call(self, ids: Any) -> Any:
        real = tf.cast(tf.not_equal(ids, 0), tf.float32)
        places = tf.range(tf.shape(ids)[1])
        rows = tf.cast(tf.gather(self._weight("table"), ids), tf.float32)
        states = rows * tf.gather(self._weight("table_scales"), ids)[:, :, None]
        states = self._normalised(states + tf.gather(self._weight("places"), places), "start")
        bias = (real[:, None, None, :] - 1) * 1e9
        if "distances" in self._numbers:
            after = places - places[:, None] + self.layout["sizes"]["places"][0] - 1
            bias += tf.transpose(tf.gather(self._weight("distances"), after), (2, 0, 1))
        for layer in range(self.layout["shape"]["layers"]):
            mixed = self._dense(self._attention(states, bias, layer), f"{layer}_mix")
            states = self._normalised(states + mixed, f"{layer}_attended")
            raised = self._dense(states, f"{layer}_up")
            raised *= (1 + tf.math.erf(raised / math.sqrt(2))) / 2
            states = self._normalised(states + self._dense(raised, f"{layer}_down"), f"{layer}_fed")
        if self.layout["shape"].get("pooling") == "cls":
            return tf.math.l2_normalize(states[:, 0], axis=1)
        return tf.math.l2_normalize(tf.reduce_sum(states * real[:, :, None], axis=1), axis=1)

    def compute_output_shape(self, input_shape: Any) -> tuple[int | None, int]:
        return input_shape[0], self.layout["sizes"]["table"][1]

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), **self.layout}

    def save_own_variables(self, store: Any) -> None:
        for variable in self.weights:
            store[variable.name] = variable.numpy()

    def load_own_variables(self, store: Any) -> None:
        for variable in self.weights:
            variable.assign(store[variable.name][()])

    def _weight(self, name: str) -> Any:
        return self.weights[self._numbers[name]].value

    def _dense(self, states: Any, name: str) -> Any:
        product = tf.matmul(states, tf.transpose(tf.cast(self._weight(name), tf.float32)))
        return product * self._weight(f"{name}_scales") + self._weight(f"{name}_bias")

    def _normalised(self, states: Any, name: str) -> Any:
        centred = states - tf.reduce_mean(states, axis=2, keepdims=True)
        variance = tf.reduce_mean(tf.square(centred), axis=2, keepdims=True)
        scaled = centred * tf.math.rsqrt(variance + self.layout["shape"]["epsilon"])
        return scaled * self._weight(f"{name}_gain") + self._weight(f"{name}_bias")

    def _attention(self, states: Any, bias: Any, layer: int) -> Any:
        heads, size = self.layout["shape"]["heads"], self.layout["sizes"]["table"][1]
        texts, length = tf.shape(states)[0], tf.shape(states)[1]
        projected = self._dense(states, f"{layer}_qkv")
        parts = tf.reshape(projected, (texts, length, 3, heads, size // heads))
        query, key, value = tf.unstack(tf.transpose(parts, (2, 0, 3, 1, 4)), 3)
        scores = tf.matmul(query, key, transpose_b=True) / math.sqrt(size // heads)
        attended = tf.matmul(tf.nn.softmax(scores + bias), value)
        return tf.reshape(tf.transpose(attended, (0, 2, 1, 3)), (texts, length, size))


def build_frozen(
    num_classes: int, shape: dict[str, Any], sizes: dict[str, list[int]]
) -> keras.Model:
    """Build a frozen sentence encoder with a linear head, from word-piece ids to logits.

    `shape` holds its hyperparameters, and `sizes` the shape of each weight. All weights start at 0.
    """
    ids = keras.Input((None,), dtype="int32", name="ids")
    h = FrozenLayers(shape, sizes, name="h")(ids)
    head = keras.layers.Dense(num_classes, kernel_initializer="zeros", name="logits")
    return keras.Model(ids, head(h), name="encoder")
