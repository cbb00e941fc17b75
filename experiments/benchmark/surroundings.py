"""Put a request inside a whole message: a signature, a quoted reply, politeness or small talk.

The signatures, closings and quoted replies in messages/ are model-written. Small talk is real:
harmless text messages from Almeida and Gómez Hidalgo (2011). The "development" part is for
tuning, and the "test" part is for final scores only. The two parts share no text.
"""

import functools
import tomllib
from collections.abc import Sequence
from pathlib import Path
from random import Random

from experiments.common import datasets

KINDS = ("signature", "quoted", "politeness", "small_talk")
PARTS = ("development", "test")
_SMALL_TALK_WORDS = range(8, 26)


def surrounded(kind: str, texts: Sequence[str], part: str, seed: int) -> list[str]:
    """Return each text with other text around it, drawn at random.

    Args:
        kind: One of `KINDS`. A signature or a quoted message follows the text. Politeness is a
            greeting and a closing. Small talk is two text messages before it, on the same line.
        texts: The requests, which are kept unchanged inside the result.
        part: One of `PARTS`.
        seed: Seeds the draw.
    """
    if kind not in KINDS or part not in PARTS:
        raise ValueError(f"kind must be one of {KINDS} and part one of {PARTS}: {kind}, {part}")
    rng = Random(f"{kind} {seed}")
    if kind == "small_talk":
        return [" ".join([*rng.sample(small_talk(part), 2), text]) for text in texts]
    return [rng.choice(templates(part)[kind]).replace("{text}", text) for text in texts]


@functools.cache
def templates(part: str) -> dict[str, list[str]]:
    """Return the part's messages by kind. In each, `{text}` stands for the request."""
    path = Path(__file__).with_name("messages") / f"{part}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))


@functools.cache
def small_talk(part: str) -> list[str]:
    """Return the part's half of the distinct harmless text messages of 8 to 25 words."""
    messages = datasets.spam()
    harmless = dict.fromkeys(
        text
        for text, label in zip(messages.texts, messages.labels, strict=True)
        if label == "ham" and len(text.split()) in _SMALL_TALK_WORDS
    )
    return list(harmless)[PARTS.index(part) :: 2]
