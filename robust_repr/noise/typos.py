"""Keyboard typos. Published results depend on these outputs, so they never change."""

import string
from collections.abc import Iterator
from random import Random

from .words import LETTERS, LONG_WORD, change_words

_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")


def _keyboard() -> dict[str, str]:
    """Map each key to its neighbours. Each QWERTY row starts half a key right of the one above."""
    at = {(r, c): key for r, row in enumerate(_ROWS) for c, key in enumerate(row)}
    steps = ((0, -1), (0, 1), (-1, 0), (-1, 1), (1, -1), (1, 0))
    near = {
        key: "".join(at.get((r + down, c + right), "") for down, right in steps)
        for (r, c), key in at.items()
    }
    return near | {key.upper(): keys.upper() for key, keys in near.items()}


NEIGHBOURS = _keyboard()


def typo(text: str, alpha: float, rng: Random) -> str:
    """Give each word a keyboard typo with probability `alpha`.

    A letter is swapped, dropped or repeated, or a neighbouring key replaces or follows it.
    """
    return change_words(text, alpha, rng, misspell)


def inner_typo(text: str, alpha: float, rng: Random) -> str:
    """Give each word of four letters or more, with probability `alpha`, a typo inside it.

    The first and last letters never change.
    """
    return change_words(text, alpha, rng, misspell_inside)


def misspell(word: str, bits: int) -> str:
    """Make one typo at any letter, chosen by random `bits`. A word without letters is unchanged."""
    places = range(len(word)) if word.isalpha() else [i for i, c in enumerate(word) if c.isalpha()]
    if not places:
        return word
    bits, kind = bits // 5, bits % 5
    bits, i = bits // len(places), places[bits % len(places)]
    letter = word[i]
    if kind < 2:  # A neighbouring key in place of the letter (0), or after it (1).
        # Off the QWERTY keyboard, the word's other letters stand in for neighbours.
        keys = NEIGHBOURS.get(letter) or [word[j] for j in places if word[j] != letter]
        if keys:
            return word[: i + kind] + keys[bits % len(keys)] + word[i + 1 :]
    elif kind == 2:
        pairs = [j for j in places if j + 1 in places and word[j] != word[j + 1]]
        if pairs:
            return _swapped(word, pairs[bits % len(pairs)])
    elif kind == 3 and len(places) > 1:
        return word[:i] + word[i + 1 :]
    return word[: i + 1] + word[i:]


def misspell_inside(word: str, bits: int) -> str:
    """Make one typo, chosen by random `bits`, inside a run of four letters or more."""
    if len(word) < 4:
        return word
    if word.isalpha():
        return _edit_inside(word, bits)
    runs = [run for run in LETTERS.finditer(word) if len(run[0]) >= 4]
    if not runs:
        return word
    bits, which = divmod(bits, len(runs))
    start, end = runs[which].span()
    return word[:start] + _edit_inside(word[start:end], bits) + word[end:]


def _edit_inside(word: str, bits: int) -> str:
    bits, kind = divmod(bits, 4)
    if kind == 0:
        pairs = [i for i in range(1, len(word) - 2) if word[i] != word[i + 1]]
        if pairs:
            return _swapped(word, pairs[bits % len(pairs)])
        bits, kind = divmod(bits, 3)  # As in "good": a swap would change nothing.
        kind += 1
    bits, i = divmod(bits, len(word) - (1 if kind == 2 else 2))
    i += 1
    alphabet = string.ascii_uppercase if word.isupper() else string.ascii_lowercase
    if not any(letter in NEIGHBOURS for letter in word):
        alphabet = word[1:]
    if kind == 2:
        return word[:i] + alphabet[bits % len(alphabet)] + word[i:]
    others = alphabet.replace(word[i], "")
    if kind == 3 and others:
        return word[:i] + others[bits % len(others)] + word[i + 1 :]
    return word[:i] + word[i + 1 :]


def long_words(text: str) -> list[tuple[int, int]]:
    """Return the start and end of each run of four letters or more."""
    return [match.span() for match in LONG_WORD.finditer(text)]


def inner_typos(word: str) -> Iterator[str]:
    """Yield each distinct swap, drop, insertion and replacement (a to z) inside the word."""
    for i in range(1, len(word)):
        # Beside an equal letter, an insertion or a drop gives what it gave one place earlier.
        previous = word[i - 1] if i > 1 else ""
        for letter in string.ascii_lowercase:
            if letter != previous:
                yield word[:i] + letter + word[i:]
        if i == len(word) - 1:
            break
        if word[i] != previous:
            yield word[:i] + word[i + 1 :]
        for letter in string.ascii_lowercase:
            if letter != word[i]:
                yield word[:i] + letter + word[i + 1 :]
        if i < len(word) - 2 and word[i] != word[i + 1]:
            yield _swapped(word, i)


def count_inner_typos(word: str) -> int:
    """Return how many words `inner_typos` yields, without making them."""
    inside = word[1:-1]
    replacements = sum(26 - (letter in string.ascii_lowercase) for letter in inside)
    insertions = 26 + replacements
    swaps = sum(map(str.__ne__, inside, inside[1:]))
    drops = 1 + swaps
    return replacements + insertions + swaps + drops


def _swapped(word: str, i: int) -> str:
    return word[:i] + word[i + 1] + word[i] + word[i + 2 :]
