"""What a model may keep of users' text: words that are public, or that several texts share."""

import re
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")

_SECRET = re.compile(
    r"""(?<![!-~])(?=[!-~]*?\w@[\w-]+\.\w)[!-~]+        # an e-mail address
    | (?<=://)[!-~]+ | (?<=\bwww\.)[!-~]+              # the rest of a web address
    | (?<!\w)@\w+                                      # a user name
    | \d(?:[ ./:()-]{0,2}\d){5,}                       # a card, phone or other long number
    | (?<![\w+/=-])(?=[\w+/=-]{12})(?=(?:[a-z_+/=-]*+\d){2})[\w+/=-]+   # a key
    | \b(?=\w{8})(?=(?:[a-z_]*+\d){3})\w+              # a shorter code
    """,
    re.VERBOSE | re.ASCII | re.IGNORECASE,
)
_DIGITS = re.compile(r"\d{6,}")  # In any script.


def without_secrets(text: str) -> str:
    """The text without anything that is shaped like an address, a key or a long number.

    >>> without_secrets("Card 4111 1111 1111 1111 of jo@example.com, 2 times").split()
    ['Card', 'of', '2', 'times']
    """
    return _DIGITS.sub(" ", _SECRET.sub(" ", text))


def shared(items_of_texts: Iterable[Iterable[T]], copies: Iterable[int]) -> set[T]:
    """The items that occur in two texts that are not near-copies.

    Args:
        items_of_texts: The words, or pairs of words, of each text.
        copies: The `duplicate_groups` of the texts.
    """
    first_seen: dict[T, int] = {}
    return {
        item
        for items, group in zip(items_of_texts, copies, strict=True)
        for item in items
        if first_seen.setdefault(item, group) != group
    }
