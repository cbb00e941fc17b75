"""Splitting a text into words, seeding its noise, and the noises that act on whole words."""

import hashlib
import re
from collections.abc import Callable
from random import Random

import regex

from ..data.tokens import MASK, UNSPACED

_ASCII_WORD = re.compile(r"(\S+)")
_WORD = regex.compile(rf"((?=[{UNSPACED}])\X|[^\s\x1c-\x1f{UNSPACED}]+)")
LETTERS = regex.compile(r"\p{L}[\p{L}\p{M}]*")
LONG_WORD = regex.compile(rf"(?![{UNSPACED}])\p{{L}}(?:(?![{UNSPACED}])[\p{{L}}\p{{M}}]){{3,}}")


def cut(text: str) -> list[str]:
    """Split a text into alternating gaps and words, which join to give the text back.

    Words have the odd positions. A word is a run of characters without spaces, or one character of
    a script that uses no spaces.
    """
    return (_ASCII_WORD if text.isascii() else _WORD).split(text)


def random_bits(rng: Random) -> int:
    """Return 53 random bits, from `random()`, whose output is the same in every Python version."""
    return int(rng.random() * 2**53)


def change_words(text: str, alpha: float, rng: Random, change: Callable[[str, int], str]) -> str:
    """Replace each word, with probability alpha, by `change(word, random bits)`."""
    words, draw = text.split(), rng.random
    plain = text.isascii() and " ".join(words) == text  # The usual case needs no slow `cut`.
    if not plain:
        parts = cut(text)
        words = parts[1::2]
    for i in range(len(words)):
        if draw() < alpha:
            words[i] = change(words[i], int(draw() * 2.0**53))
        else:
            draw()  # Every word draws twice, so a higher alpha keeps the damage of a lower one.
    if plain:
        return " ".join(words)
    parts[1::2] = words
    return "".join(parts)


def _chosen(parts: list[str], alpha: float, rng: Random) -> list[int]:
    return [i for i in range(1, len(parts), 2) if rng.random() < alpha]


def mask(text: str, alpha: float, rng: Random, token: str = MASK) -> str:
    """Replace each word, with probability `alpha`, by the non-word `token`."""
    parts = cut(text)
    for i in _chosen(parts, alpha, rng):
        parts[i] = token
        for gap in (i - 1, i + 1):  # Where a script has no spaces, the token still stands alone.
            if not parts[gap] and 0 < gap < len(parts) - 1:
                parts[gap] = " "
    return "".join(parts)


def delete(text: str, alpha: float, rng: Random) -> str:
    """Delete each word with probability `alpha`."""
    parts = cut(text)
    gone = set(_chosen(parts, alpha, rng))
    if not gone:
        return text
    kept: list[str] = []
    gap = ""
    for i in range(1, len(parts), 2):
        gap = gap or parts[i - 1]
        if i not in gone:
            kept += [gap if kept else "", parts[i]]
            gap = ""
    return "".join(kept)


def swap(text: str, alpha: float, rng: Random) -> str:
    """Swap each pair of neighbouring words with probability `alpha`. Pairs do not overlap."""
    parts = cut(text)
    start = 1 if len(parts) < 7 or rng.random() < 0.5 else 3  # Pairs do not overlap.
    for i in range(start, len(parts) - 2, 4):
        if rng.random() < alpha:
            parts[i], parts[i + 2] = parts[i + 2], parts[i]
    return "".join(parts)


def join(text: str, alpha: float, rng: Random) -> str:
    """Remove each space between words with probability `alpha`."""
    parts = cut(text)
    for gap in range(2, len(parts) - 1, 2):
        if rng.random() < alpha:
            parts[gap] = ""
    return "".join(parts)


def split(text: str, alpha: float, rng: Random) -> str:
    """Insert a space inside each word with probability `alpha`."""
    return change_words(text, alpha, rng, lambda word, bits: insert_inside(word, bits, " "))


def insert_inside(word: str, bits: int, character: str) -> str:
    """Put `character` between two adjacent letters, if any, that the random `bits` choose."""
    places = [i for i in range(1, len(word)) if word[i - 1 : i + 1].isalpha()]
    if not places:
        return word
    i = places[bits % len(places)]
    return word[:i] + character + word[i:]


def reseed(rng: Random, seed: int, name: str, text: str) -> None:
    """Seed `rng` from a seed, the name of a noise or attack, and a text."""
    key = f"{seed}\0{name}\0{text}".encode("utf-8", "surrogatepass")
    rng.seed(int.from_bytes(hashlib.blake2b(key, digest_size=16).digest()))
