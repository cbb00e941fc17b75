"""Turning TensorFlow's complaint about a missing gradient into advice about a layer."""

import contextlib
import re
from collections.abc import Iterator

import keras
import tensorflow as tf

from robust_repr.errors import InputError
from robust_repr.training import layer_paths


@contextlib.contextmanager
def checked(model: keras.Model, objective: tf.Tensor) -> Iterator[None]:
    """Wraps the outer backward pass. That is traced before any weight moves, so this is free."""
    if not tf.executing_eagerly() and (opaque := _gradient_made_in_numpy(objective)):
        custom = [op for op in opaque.graph.get_operations() if op.type == "IdentityN"]
        raise _refusal(model, opaque.type, custom if len(custom) == 1 else [])
    try:
        yield
    except LookupError as error:
        missing = re.search(r"(?:no entry for:|op type:) (\w+)", str(error))
        if not missing:
            raise
        operations = tf.compat.v1.get_default_graph().get_operations()
        made = [op for op in operations if op.type == missing[1]]
        raise _refusal(model, missing[1], made) from error


def _gradient_made_in_numpy(objective: tf.Tensor) -> tf.Operation | None:
    """TensorFlow would take such a gradient for a constant, and say nothing."""
    waiting, seen = [objective.op], set()
    while waiting:
        op = waiting.pop()
        if op in seen or op.type in ("StopGradient", "IdentityN"):  # The last is a custom gradient.
            continue
        seen.add(op)
        inputs = [tensor.op for tensor in op.inputs if tensor.dtype.is_floating]
        # The forward pass runs in the layers' name scopes, and a custom gradient in none.
        if inputs and op.type.startswith("PyFunc") and "/" not in op.name:
            return op
        waiting += inputs
    return None


def _refusal(model: keras.Model, operation: str, made: list[tf.Operation]) -> InputError:
    remedy = "Build it with use_cudnn=False, choose" if "Cudnn" in operation else "Choose"
    return InputError(
        f"{_owner(model, made)} has no second derivative (TensorFlow cannot differentiate "
        f"{operation}). {remedy} a layer= at or after it, or use penalty='adversarial', which "
        "needs none."
    )


def _owner(model: keras.Model, made: list[tf.Operation]) -> str:
    """The layer that made one of these operations, told by the scopes in its name."""
    names = {path[-1].name for path in layer_paths.walk(model)}
    for op in reversed(made):
        for scope in reversed(op.name.split("/")[:-1]):
            # Keras opens a layer's scope twice, so TensorFlow numbers it.
            for name in (re.sub(r"_\d+$", "", scope), scope):
                if name in names:
                    return f"Layer {name!r}"
    return "A layer between h and the loss"
