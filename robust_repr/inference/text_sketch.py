"""A Bloom filter of a model's training texts, so that later training does not test on them."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..data.duplicates import plain_text, stable_hash

_BITS_PER_TEXT = 8  # About one other text in eight then looks like a training text too.


@dataclass(frozen=True)
class TextSketch:
    """A Bloom filter with one hash. Digits are ignored, so it cannot confirm a guessed number."""

    bits: str = ""  # In Base64. It is empty for a model that has no record.

    @classmethod
    def of(cls, texts: Sequence[str]) -> "TextSketch":
        """Return a Bloom filter that holds these texts."""
        bits = np.zeros(_BITS_PER_TEXT * len(texts), bool)
        bits[_places(texts, len(bits))] = True
        return cls(base64.b64encode(np.packbits(bits).tobytes()).decode())

    def may_hold(self, texts: Sequence[str]) -> list[bool]:
        """Return whether each text may be in the Bloom filter. True can be a false positive."""
        bits = np.unpackbits(np.frombuffer(base64.b64decode(self.bits), np.uint8)).astype(bool)
        return bits[_places(texts, len(bits))].tolist() if len(bits) else [False] * len(texts)


def _places(texts: Sequence[str], size: int) -> list[int]:
    letters = ("".join(filter(str.isalpha, plain_text(text))) for text in texts)
    return [stable_hash(text) % size for text in letters]
