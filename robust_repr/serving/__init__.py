"""The HTTP server: `app` has the routes, which use `schemas` and `metrics`, and `server` runs it.

This package can be imported without any extra, but its modules need the `serve` extra.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    """The limits on one request. Each is a flag of `robust-repr serve`."""

    max_bytes: int = 1_000_000
    max_texts: int = 1000
    max_explained: int = 10_000  # Characters. An explanation costs a prediction for each word.
    max_seconds: int = 5  # The most work that a request is estimated to need.
    timeout: int = 20  # Seconds for a request's header to arrive, and again for its body.
