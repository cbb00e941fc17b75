"""A model behind HTTP: `app` has the routes, with `schemas` and `metrics`, and `server` runs it.

Importing this package needs no extra. Its modules need `serve`.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    """How much one request may ask. Each is a flag of `robust-repr serve`."""

    max_bytes: int = 1_000_000
    max_texts: int = 1000
    max_explained: int = 10_000  # Characters. An explanation costs a prediction for each word.
    max_seconds: int = 5  # Of work, as estimated beforehand.
    timeout: int = 20  # Seconds for a request's header to arrive, and again for its body.
