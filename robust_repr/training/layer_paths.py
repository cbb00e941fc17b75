"""Finding layers inside a model by name, and naming them so that a reloaded model finds them."""

import re
from collections.abc import Iterator

import keras

from robust_repr.errors import InputError
from robust_repr.training.keras_internals import sublayers

Path = tuple[keras.Layer, ...]


def walk(model: keras.Layer) -> Iterator[Path]:
    """The path from `model` down to each layer inside it, shallowest first, each layer once."""
    seen: set[int] = set()
    paths: list[Path] = [(model,)]
    for path in paths:
        for child in _children(path[-1]):
            if id(child) not in seen:
                seen.add(id(child))
                paths.append((*path, child))
                yield paths[-1]


def find(model: keras.Layer, wanted: str | keras.Layer) -> keras.Layer:
    """The layer that a name, a path such as "encoder/dense" or the layer itself stands for."""
    paths = list(walk(model))
    matches = [path for path in paths if _matches(path, wanted)]
    if not matches:
        name = wanted.name if isinstance(wanted, keras.Layer) else wanted
        names = [_name(path) for path in paths]
        more = f" and {len(names) - 60} deeper ones" if len(names) > 60 else ""
        raise InputError(
            f"The model has no layer {name!r}. Its layers are: {', '.join(names[:60])}{more}."
        )
    rivals = [_name(path) for path in matches if len(path) == len(matches[0])]
    if len(rivals) > 1:
        raise InputError(f"Several layers are named {wanted!r}. Choose from: {', '.join(rivals)}.")
    return matches[0][-1]


def last_with_weights(model: keras.Layer) -> keras.Layer:
    """The model's head: its last layer with weights, looking inside nested models."""
    if not _has_graph(model):
        raise InputError(
            "The order of a subclassed model's layers is unknown. Pass layer=, or wrap "
            "keras.Sequential([encoder, head]) with layer=encoder."
        )
    for layer in reversed(_children(model)):
        if layer.weights:
            return last_with_weights(layer) if _has_graph(layer) else layer
    raise InputError("The model has no layer with weights, so there is nothing to train.")


def stable_name(model: keras.Layer, layer: keras.Layer) -> str:
    """A path that `find` resolves to the same layer after saving and loading."""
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
