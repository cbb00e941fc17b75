"""What a penalty is given: one batch's forward pass, as matrices with a row for each example."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from robust_repr.errors import InputError
from robust_repr.training.interception import Recording, is_float
from robust_repr.training.keras_internals import mask_of


class Probe:
    """The argument of a penalty function.

    Every matrix is float32 (float64 in a float64 model), with a row for each example. Where h is
    several tensors, they are flattened and joined. Gradients are zero where Keras masks h.
    """

    def __init__(
        self,
        recording: Recording,
        gradients: Sequence[tf.Tensor | None],
        outputs: Any,
        tape: tf.GradientTape,
        mean_loss: Callable[[], tf.Tensor],
        step_seed: Callable[[], tf.Tensor],
    ) -> None:
        if all(gradient is None for gradient in gradients):
            raise InputError(
                f"The loss has no gradient at {recording.site}. Choose, with layer=, a layer that "
                "the loss depends on."
            )
        self._recording = recording
        self._gradients = gradients
        self._outputs = list(filter(is_float, keras.tree.flatten(outputs)))
        self._tape = tape
        self._mean_loss = mean_loss
        self._step_seed = step_seed

    @property
    def h(self) -> tf.Tensor:
        """The hidden representation hᵢ."""
        return _join(self._recording.tensors)

    @property
    def gradient(self) -> tf.Tensor:
        """∂Lᵢ/∂hᵢ, the gradient of each example's own loss."""
        return self._masked(self._gradients)

    @property
    def outputs(self) -> tf.Tensor:
        """The model's output yᵢ."""
        return _join(self._outputs)

    @property
    def seed(self) -> tf.Tensor:
        """A seed for `tf.random.stateless_*` that is new at each step and on each replica."""
        return self._step_seed()

    def pull_back(self, v: tf.Tensor) -> tf.Tensor:
        """vᵢᵀ ∂yᵢ/∂hᵢ, for `v` shaped like `outputs`."""
        h = self._recording.tensors
        parts = _split(v, self._outputs)
        return self._masked(self._tape.gradient(self._outputs, h, output_gradients=parts))

    def loss_at(self, shift: tf.Tensor) -> tf.Tensor:
        """The batch's mean loss with h + `shift` in place of h. It costs a second forward pass."""
        # The scope discards what the pass would update, such as batch normalisation's averages.
        with (
            self._recording.shifted(_split(shift, self._recording.tensors)),
            keras.StatelessScope(),
        ):
            return self._mean_loss()

    def _masked(self, gradients: Sequence[tf.Tensor | None]) -> tf.Tensor:
        parts = []
        for h, gradient in zip(self._recording.tensors, gradients, strict=True):
            part = tf.zeros_like(h) if gradient is None else tf.convert_to_tensor(gradient)
            if (mask := mask_of(h)) is not None:
                new_axes = (tf.newaxis,) * (h.shape.rank - mask.shape.rank)
                part *= tf.cast(mask, part.dtype)[(..., *new_axes)]
            parts.append(part)
        return _join(parts)


def _width(tensor: tf.Tensor) -> int | tf.Tensor:
    # Not -1 in a reshape: a replica's share of the last batch may have no rows.
    known = tensor.shape[1:].num_elements()
    return tf.reduce_prod(tf.shape(tensor)[1:]) if known is None else known


def _join(tensors: Sequence[tf.Tensor]) -> tf.Tensor:
    dtype = tf.float64 if tensors[0].dtype == tf.float64 else tf.float32
    rows = [t if t.shape.rank == 2 else tf.reshape(t, [tf.shape(t)[0], _width(t)]) for t in tensors]
    rows = [tf.cast(part, dtype) for part in rows]
    return rows[0] if len(rows) == 1 else tf.concat(rows, axis=1)


def _split(matrix: tf.Tensor, like: Sequence[tf.Tensor]) -> list[tf.Tensor]:
    parts = [matrix] if len(like) == 1 else tf.split(matrix, [_width(t) for t in like], axis=1)
    return [
        tf.cast(tf.reshape(part, tf.shape(tensor)), tensor.dtype)
        for part, tensor in zip(parts, like, strict=True)
    ]
