"""How much one request may ask."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    """Each is a flag of `robust-repr serve`. A request past one is refused with status 413."""

    max_bytes: int = 1_000_000
    max_texts: int = 1000
    max_explained: int = 10_000  # Characters. An explanation costs a prediction for each word.
