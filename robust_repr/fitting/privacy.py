"""Rules that limit what a model file stores of the user's text.

Secrets are removed from the text first. Of the remaining words, a model stores only those that a
public list has or that several texts share.
"""

import functools
import re
import unicodedata
from collections.abc import Iterable
from typing import TypeVar

import regex

from ..data.tokens import UNSPACED

T = TypeVar("T")

# The pattern is matched against folded text, in which `é` stands for any non-ASCII letter and `字`
# for any letter of a script that is written without spaces.
_AT = r"(?:@|%40|&\#0*64;|&\#x0*40;|&commat;|[ ]?[(\[]at[)\]][ ]?)"
_SECRET = re.compile(
    rf"""(?<![!-~é])[!-~é]*?[\wé]{_AT}[\wé字-]++\.[\wé字][!-~é]*     # an e-mail address
    | (?<!字)字++@[\wé字-]++\.[\wé字.-]+                              # the same, in such a script
    | (?<=://)[!-~é]+ | (?<=\bwww\.)[!-~é]+                          # the rest of a web address
    | (?<![\wé])@[\wé]+                                              # a user name
    | (?<![\w+/=-])(?=[\w+/=-]{{12}})(?=(?:[a-z_+/=-]*+\d){{2}})[\w+/=-]+   # a key
    | \b(?=\w{{8}})(?=(?:[a-z_]*+\d){{3}})\w+                        # a shorter code
    | \b(?=\w*?\d{{4}})\w+                                           # four digits in a row
    """,
    re.VERBOSE | re.ASCII | re.IGNORECASE,
)
# Six digits or more, however they are grouped: a card, phone or account number.
_LONG_NUMBER = re.compile(
    r"\(?\d(?:(?:&\#?\w++;|[^a-zé字\d]){0,5}+\d){5,}", re.ASCII | re.IGNORECASE
)
_UNSPACED_LETTER = regex.compile(f"[{UNSPACED}]")


def without_secrets(text: str) -> str:
    """Return the text with a space in place of each address, key, code and long number.

    Any group of four digits or more counts as a long number. Secrets are looked for after Unicode
    folding, so full-width, accented and invisible characters do not hide them. The rest of the
    text is returned as it was written.

    >>> without_secrets("Card 4111–1111–1111–1111 of zoë＠example.com, 2 times").split()
    ['Card', 'of', '2', 'times']
    """
    folded = text if text.isascii() else "".join(map(_folded, text))
    patterns = _SECRET, _LONG_NUMBER
    spans = sorted(found.span() for pattern in patterns for found in pattern.finditer(folded))
    if not spans:
        return text
    origins = [i for i, character in enumerate(text) for _ in _folded(character)]
    kept, done = [], 0
    for start, end in spans:
        if origins[start] >= done:
            kept.append(text[done : origins[start]])
        done = max(done, origins[end - 1] + 1)
    return " ".join([*kept, text[done:]])


@functools.lru_cache(20_000)
def _folded(character: str) -> str:
    """Return a character's plain form for matching secrets, or "" if it is invisible."""
    category = unicodedata.category(character)
    if category == "Cf" or "\ufe00" <= character <= "\ufe0f" or character == "\u20e3":
        return ""
    if (plain := unicodedata.normalize("NFKC", character)).isascii():
        return plain
    if character.isdigit():
        return "0"
    if category == "Pd":
        return "-"
    if character in "。｡":
        return "."
    if category[0] in "LM":
        return "字" if _UNSPACED_LETTER.match(character) else "é"
    # Signs of Latin-1 are often half of a letter that was decoded wrongly, as in `josÃ©`.
    return "~" if character <= "\xff" else character


def shared(items_of_texts: Iterable[Iterable[T]], copies: Iterable[int]) -> set[T]:
    """Return the items that occur in at least two texts that are not near-copies of each other.

    Args:
        items_of_texts: The words, or pairs of words, of each text.
        copies: A group number for each text, from `duplicate_groups`. Near-copies share a number.
    """
    first_seen: dict[T, int] = {}
    return {
        item
        for items, group in zip(items_of_texts, copies, strict=True)
        for item in items
        if first_seen.setdefault(item, group) != group
    }
