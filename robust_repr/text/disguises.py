"""The plain spellings that a disguised word may stand for, each with the cost of its disguise."""

import itertools
import re
from collections.abc import Sequence

STRETCHING = 1.5
SIGNS = 4.0  # For writing any of a word's letters as digits or signs.

_STAND_INS = {
    "0": ("o",), "1": ("i", "l"), "3": ("e",), "4": ("a",), "5": ("s",), "7": ("t",),
    "8": ("b", "ate"), "9": ("g",), "6": ("g",), "@": ("a",), "$": ("s",), "!": ("i",),
    "|": ("l", "i"),
}  # fmt: skip
_STAND_IN = re.compile(f"([{re.escape(''.join(_STAND_INS))}])")
_STRETCH = re.compile(r"([^*])\1\1+")
_MOST_SPELLINGS = 16
# Quantities, ordinals and Roman numerals, some of which would otherwise spell words: `50ft`.
_NUMBER = re.compile(
    r"\d+(th|s|[km]|[kmgt]b|bn|[ap]m|[kcmn]m|[km]g|ml|ft|in|lbs?|oz|hrs?|mins?|[dghlpvwx])?"
    r"|\d*(1st|2nd|3rd)"
    r"|(?=[xvi]{3})x{0,3}v?i{0,3}"
)


def is_number(word: str) -> bool:
    """Whether a lower-case word is a number, with or without a unit."""
    return bool(_NUMBER.fullmatch(word))


def plain_spellings(word: str) -> dict[str, float]:
    """A word with its signs turned into letters and its stretches shortened, likeliest first.

    >>> plain_spellings("g000d")
    {'good': 5.5, 'god': 5.5, 'goood': 4.0}
    >>> plain_spellings("good")
    {}
    """
    spellings = {}
    if _STRETCH.search(word) and len(set(word)) > 1:
        parts = enumerate(_STRETCH.split(word))
        lengths = [(part * 2, part) if i % 2 else (part,) for i, part in parts]
        spellings = dict.fromkeys(_first_products(lengths), STRETCHING)
    if word.isalpha() or not _STAND_IN.search(word):
        return spellings
    found = {}
    for spelling, cost in [*spellings.items(), (word, 0.0)]:
        choices = [_STAND_INS.get(part, (part,)) for part in _STAND_IN.split(spelling)]
        found.update(dict.fromkeys(_first_products(choices), cost + SIGNS))
    return dict(itertools.islice(found.items(), _MOST_SPELLINGS))


def _first_products(choices: Sequence[tuple[str, ...]]) -> list[str]:
    return list(map("".join, itertools.islice(itertools.product(*choices), _MOST_SPELLINGS)))
