"""Turning TensorFlow's complaint about a missing gradient into advice about a layer."""

import contextlib
import re
from collections.abc import Iterator

import keras
import tensorflow as tf

from robust_repr.errors import InputError
from robust_repr.training import layer_paths


@contextlib.contextmanager
def explained(model: keras.Model) -> Iterator[None]:
    """Wraps the outer backward pass. That is traced before any weight moves, so this is free."""
    try:
        yield
    except LookupError as error:
        missing = re.search(r"(?:no entry for:|op type:) (\w+)", str(error))
        if not missing:
            raise
        operation = missing[1]
        remedy = "Build it with use_cudnn=False, choose" if "Cudnn" in operation else "Choose"
        raise InputError(
            f"{_owner(model, operation)} has no second derivative (TensorFlow cannot differentiate "
            f"{operation}). {remedy} a layer= at or after it, or use penalty='adversarial', which "
            "needs none."
        ) from error


def _owner(model: keras.Model, operation: str) -> str:
    """The layer that made an operation of this type, told by the scopes in its name."""
    names = {path[-1].name for path in layer_paths.walk(model)}
    made = [op for op in tf.compat.v1.get_default_graph().get_operations() if op.type == operation]
    for op in reversed(made):
        for scope in reversed(op.name.split("/")[:-1]):
            # Keras opens a layer's scope twice, so TensorFlow numbers it.
            for name in (re.sub(r"_\d+$", "", scope), scope):
                if name in names:
                    return f"Layer {name!r}"
    return "A layer between h and the loss"
