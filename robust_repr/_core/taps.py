"""Which layers a penalty is watching during the present forward pass.

A layer that fuses its sublayers for speed asks `is_tapped`, and calls the sublayer for real if so.
"""

import contextlib
import contextvars
from collections.abc import Iterable, Iterator

_tapped: contextvars.ContextVar[frozenset[int]] = contextvars.ContextVar(
    "tapped", default=frozenset()
)


@contextlib.contextmanager
def tapping(layers: Iterable[object]) -> Iterator[None]:
    token = _tapped.set(_tapped.get() | {id(layer) for layer in layers})
    try:
        yield
    finally:
        _tapped.reset(token)


def is_tapped(layer: object) -> bool:
    return id(layer) in _tapped.get()
