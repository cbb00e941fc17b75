"""The argument of a penalty function: one batch's forward pass, with its hidden tensors.

A layer's `call` is wrapped for the length of one forward pass. Unlike cutting the model's graph in
two, that also works inside nested models, shared layers and subclassed layers.
"""

import contextlib
import contextvars
import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import keras
import tensorflow as tf

from .._core import taps
from ..errors import InputError
from .keras_internals import copy_mask, mask_of

Hook = Callable[..., Any]  # hook(call, *args, **kwargs) runs in place of call(*args, **kwargs)

# Each replica runs in a thread, and they can take turns in the middle of a pass. So they share one
# wrapper on each layer, which looks up the hook of the thread that it runs in.
_hooks: contextvars.ContextVar[dict[int, Hook]] = contextvars.ContextVar("hooks")
_lock = threading.Lock()


@dataclass(frozen=True)
class Site:
    """Where a model's hidden representation h is taken: the outputs or inputs of `layers`."""

    layers: tuple[keras.Layer, ...]
    at_input: bool = False
    dropouts: tuple[keras.Layer, ...] = ()  # If one of these takes h, its output is h instead.

    def __str__(self) -> str:
        names = ", ".join(repr(layer.name) for layer in self.layers)
        return f"the {'input' if self.at_input else 'output'} of layer {names}"


class Recording:
    """The hidden tensors h that one forward pass produced at the chosen layers, in order."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.tensors: list[tf.Tensor] = []
        self.inputs: list[Any] = []  # What the site's layers were called on.
        self._visits: list[Any] = []

    @contextlib.contextmanager
    def watching(self, tape: tf.GradientTape) -> Iterator[None]:
        """Record the hidden tensors of a forward pass in the `with` block; watch them on `tape`."""
        outside = tf.compat.v1.get_default_graph()

        def watch(tensor: tf.Tensor) -> tf.Tensor:
            if tf.compat.v1.get_default_graph() is not outside:
                return tensor  # Keras is inferring shapes, or this is the inside of a loop.
            self.tensors.append(tf.identity(tensor))
            tape.watch(self.tensors[-1])
            return self.tensors[-1]

        def visit(compute: Callable[[], Any]) -> Any:
            self._visits.append(_map_floats(watch, compute()))
            return self._visits[-1]

        def past_dropout(call: Hook, inputs: Any, *args: Any, **kwargs: Any) -> Any:
            outputs = call(inputs, *args, **kwargs)
            others = [tensor for tensor in self.tensors if tensor is not inputs]
            if len(others) == len(self.tensors):
                return outputs
            self.tensors = others
            return _map_floats(watch, outputs)

        hooks = [(layer, past_dropout) for layer in self.site.dropouts]
        with _intercepting([*hooks, *self._hooks(visit)]), taps.tapping(self.site.layers):
            yield
        if not self.tensors:
            raise InputError(
                f"No floating-point tensor passed {self.site}: the layer is not called, runs "
                "inside a loop, or handles integers. Choose another with layer=."
            )

    @contextlib.contextmanager
    def shifted(self, shifts: Sequence[tf.Tensor]) -> Iterator[None]:
        """During a second pass over the same batch, add one of `shifts` to each hidden tensor."""
        remaining = iter(shifts)

        def visit(compute: Callable[[], Any]) -> Any:
            # Nothing below a lone h changes, so that part of the model need not run again.
            values = self._visits[0] if len(self._visits) == 1 else compute()
            return _map_floats(lambda h: h + tf.cast(next(remaining), h.dtype), values)

        with _intercepting(self._hooks(visit)), taps.tapping(self.site.layers):
            yield

    def _hooks(self, visit: Callable[[Callable[[], Any]], Any]) -> list[tuple[keras.Layer, Hook]]:
        def at_input(call: Hook, inputs: Any, *args: Any, **kwargs: Any) -> Any:
            return call(visit(lambda: inputs), *args, **kwargs)

        def at_output(call: Hook, *args: Any, **kwargs: Any) -> Any:
            self.inputs += args[:1]
            return visit(lambda: call(*args, **kwargs))

        hook = at_input if self.site.at_input else at_output
        return [(layer, hook) for layer in self.site.layers]


def is_float(value: Any) -> bool:
    """Return whether a value is a floating-point tensor."""
    return isinstance(value, tf.Tensor) and value.dtype.is_floating


def _map_floats(function: Callable[[tf.Tensor], tf.Tensor], values: Any) -> Any:
    def apply(value: Any) -> Any:
        if not is_float(value):
            return value
        result = function(value)
        copy_mask(value, result)
        return result

    return keras.tree.map_structure(apply, values)


class _Wrapper:
    """Replaces one layer's `call` while any thread has a hook on that layer."""

    def __init__(self, layer: keras.Layer) -> None:
        functools.update_wrapper(self, layer.call)  # Keras reads the signature.
        self.key = id(layer)
        self.call = layer.call
        self.users = 0
        self.was_own_attribute = "call" in vars(layer)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        hook = _hooks.get({}).get(self.key)
        return hook(self.call, *args, **kwargs) if hook else self.call(*args, **kwargs)


@contextlib.contextmanager
def _intercepting(hooks: Sequence[tuple[keras.Layer, Hook]]) -> Iterator[None]:
    token = _hooks.set({id(layer): hook for layer, hook in hooks})
    with _lock:
        for layer, _ in hooks:
            if not isinstance(layer.call, _Wrapper):
                vars(layer)["call"] = _Wrapper(layer)
            layer.call.users += 1
    try:
        yield
    finally:
        _hooks.reset(token)
        with _lock:
            for layer, _ in hooks:
                wrapper = layer.call
                wrapper.users -= 1
                if not wrapper.users:
                    del vars(layer)["call"]
                    if wrapper.was_own_attribute:
                        vars(layer)["call"] = wrapper.call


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

    def embedding(self) -> tuple[tf.Tensor, tf.Variable]:
        """Return the input ids and the table of the `Embedding` layer whose output is h."""
        layer, inputs = self._recording.site.layers[0], self._recording.inputs
        if not (isinstance(layer, keras.layers.Embedding) and inputs and len(self._gradients) == 1):
            raise InputError(
                f"neighbours are rows of an embedding, but h is {self._recording.site}. "
                "Name, with layer=, one Embedding that is called once."
            )
        return tf.cast(inputs[-1], tf.int32), layer.embeddings.value

    def pull_back(self, v: tf.Tensor) -> tf.Tensor:
        """Return the vector-Jacobian product vᵢᵀ ∂yᵢ/∂hᵢ, for `v` shaped like `outputs`."""
        h = self._recording.tensors
        parts = _split(v, self._outputs)
        return self._masked(self._tape.gradient(self._outputs, h, output_gradients=parts))

    def loss_at(self, shift: tf.Tensor) -> tf.Tensor:
        """Return the batch's mean loss with h + `shift` in place of h, by a second forward pass."""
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
