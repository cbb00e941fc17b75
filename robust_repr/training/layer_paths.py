"""Finds layers inside a model by name, and reports a layer that has no second derivative."""

import contextlib
import re
from collections.abc import Iterator

import keras
import tensorflow as tf

from ..errors import InputError
from .keras_internals import sublayers

Path = tuple[keras.Layer, ...]


def walk(model: keras.Layer) -> Iterator[Path]:
    """Yield the path from `model` to each layer inside it, shallowest first and each layer once."""
    seen: set[int] = set()
    paths: list[Path] = [(model,)]
    for path in paths:
        for child in _children(path[-1]):
            if id(child) not in seen:
                seen.add(id(child))
                paths.append((*path, child))
                yield paths[-1]


def find(model: keras.Layer, wanted: str | keras.Layer) -> keras.Layer:
    """Return the layer of `model` given by a name, a path such as "block/dense" or the layer."""
    paths = list(walk(model))
    matches = [path for path in paths if _matches(path, wanted)]
    if not matches:
        name = wanted.name if isinstance(wanted, keras.Layer) else wanted
        names = [_name(path) for path in paths]
        more = f" and {len(names) - 60} deeper ones" if len(names) > 60 else ""
        raise InputError(
            f"The model has no layer {name!r}. Its layers are: {', '.join(names[:60])}{more}."
        )
    namesakes = [_name(path) for path in matches if len(path) == len(matches[0])]
    if len(namesakes) > 1:
        raise InputError(
            f"Several layers are named {wanted!r}. Choose from: {', '.join(namesakes)}."
        )
    return matches[0][-1]


def last_with_weights(model: keras.Layer) -> keras.Layer:
    """Return the model's last layer that has weights, looking inside nested models."""
    if not _has_graph(model):
        raise InputError(
            "The order of a subclassed model's layers is unknown. Pass layer=, or wrap "
            "keras.Sequential([body, head]) with layer=body."
        )
    for layer in reversed(_children(model)):
        if layer.weights:
            return last_with_weights(layer) if _has_graph(layer) else layer
    raise InputError("The model has no layer with weights, so there is nothing to train.")


def stable_name(model: keras.Layer, layer: keras.Layer) -> str:
    """Return a path that `find` resolves to the same layer after the model is saved and loaded."""
    return _name(next(path for path in walk(model) if path[-1] is layer), stable=True)


def _children(layer: keras.Layer) -> list[keras.Layer]:
    return [child for child in sublayers(layer) if not isinstance(child, keras.layers.InputLayer)]


def _has_graph(layer: keras.Layer) -> bool:
    return isinstance(layer, keras.Sequential | keras.Function)


def _matches(path: Path, wanted: object) -> bool:
    if not isinstance(wanted, str):
        return path[-1] is wanted
    return wanted in (path[-1].name, _name(path)) or (
        "#" in wanted and wanted == _name(path, stable=True)
    )


def _name(path: Path, stable: bool = False) -> str:
    steps = []
    for parent, layer in zip(path, path[1:], strict=False):
        # A layer that its parent's code makes without a name gets another number at each load.
        numbered = re.fullmatch(rf"{type(layer).__name__}\d*", layer.name.replace("_", ""), re.I)
        by_position = stable and numbered and not _has_graph(parent)
        steps.append(f"#{_children(parent).index(layer)}" if by_position else layer.name)
    return "/".join(steps)


@contextlib.contextmanager
def checked(model: keras.Model, objective: tf.Tensor) -> Iterator[None]:
    """Turn a missing second derivative in the block into an `InputError` that names the layer.

    The block is the outer backward pass. It is traced before training starts, so the check costs
    nothing per step.
    """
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
    """Return an operation that computes part of a gradient in NumPy, if `objective` has one.

    TensorFlow would silently treat such a gradient as a constant.
    """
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
    """Return a phrase such as "Layer 'lstm'" for the layer that created the operations `made`."""
    names = {path[-1].name for path in walk(model)}
    for op in reversed(made):
        for scope in reversed(op.name.split("/")[:-1]):
            # Keras opens a layer's scope twice, so TensorFlow numbers it.
            for name in (re.sub(r"_\d+$", "", scope), scope):
                if name in names:
                    return f"Layer {name!r}"
    return "A layer between h and the loss"
