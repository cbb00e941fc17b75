"""Disguised spellings, which people write to slip past a filter or for emphasis."""

import functools
from collections.abc import Callable
from random import Random

from robust_repr.noise.words import LONG_WORD, change_words

_VOWELS = "aeiouAEIOU"
_DIGITS = str.maketrans("aeiosAEIOS", "4310543105")

_Disguise = Callable[[str, int], str]


def stretch(text: str, alpha: float, rng: Random) -> str:
    """A vowel written three to five times, as in "looong"."""
    return _disguise_words(text, alpha, rng, _stretched)


def leet(text: str, alpha: float, rng: Random) -> str:
    """Digits for the letters a, e, i, o and s, as in "n015y"."""
    return _disguise_words(text, alpha, rng, lambda letters, _: letters.translate(_DIGITS))


def spaced(text: str, alpha: float, rng: Random) -> str:
    """A space after each letter, as in "w i d e"."""
    return _disguise_words(text, alpha, rng, _spaced)


def starred(text: str, alpha: float, rng: Random) -> str:
    """A star for a letter inside a word, as in "d*rn"."""
    return _disguise_words(text, alpha, rng, _starred)


def _disguise_words(text: str, alpha: float, rng: Random, disguise: _Disguise) -> str:
    return change_words(text, alpha, rng, functools.partial(_in_long_runs, disguise))


def _in_long_runs(disguise: _Disguise, word: str, bits: int) -> str:
    return LONG_WORD.sub(lambda run: disguise(run[0], bits), word)


def _stretched(letters: str, bits: int) -> str:
    places = [i for i, letter in enumerate(letters) if letter in _VOWELS]
    if not places:
        return letters
    bits, extra = divmod(bits, 3)
    i = places[bits % len(places)]
    return letters[:i] + letters[i] * (3 + extra) + letters[i + 1 :]


def _spaced(letters: str, bits: int) -> str:
    # An accent that is a character of its own stays with its letter.
    return "".join(f" {letter}" if letter.isalpha() else letter for letter in letters).lstrip()


def _starred(letters: str, bits: int) -> str:
    inside = range(1, len(letters) - 1)
    places = [i for i in inside if letters[i] in _VOWELS] or list(inside)
    i = places[bits % len(places)]
    return letters[:i] + "*" + letters[i + 1 :]
