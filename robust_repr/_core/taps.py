"""Records which layers' outputs a penalty needs during the current forward pass.

A layer that fuses its sublayers for speed checks `is_tapped`, and calls a tapped sublayer
separately so that its output exists.
"""

import contextlib
import contextvars
from collections.abc import Iterable, Iterator

_tapped: contextvars.ContextVar[frozenset[int]] = contextvars.ContextVar(
    "tapped", default=frozenset()
)


@contextlib.contextmanager
def tapping(layers: Iterable[object]) -> Iterator[None]:
    """Mark these layers as watched by a penalty for the duration of the block."""
    token = _tapped.set(_tapped.get() | {id(layer) for layer in layers})
    try:
        yield
    finally:
        _tapped.reset(token)


def is_tapped(layer: object) -> bool:
    """Return whether a penalty is watching this layer's output in the current forward pass."""
    return id(layer) in _tapped.get()
