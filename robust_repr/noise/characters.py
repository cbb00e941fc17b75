"""Noises on characters: case, punctuation, deceptive Unicode and disguised spellings."""

import functools
import unicodedata
from collections.abc import Callable
from random import Random

import regex

from .words import LONG_WORD, change_words, insert_inside

_PUNCTUATION = regex.compile(r"\p{P}+")
_MARKS = (",", ".", "!", "?", "...", "!!")
_INVISIBLE = "\u200b\u200c\u200d\u2060\u00ad"  # Zero-width spaces and joiners, the soft hyphen.
_CYRILLIC = {
    "a": "A", "c": "ES", "e": "IE", "h": "SHHA", "i": "BYELORUSSIAN-UKRAINIAN I", "j": "JE",
    "o": "O", "p": "ER", "s": "DZE", "x": "HA", "y": "U",
}  # fmt: skip
_TWINS = {
    latin: unicodedata.lookup(f"CYRILLIC SMALL LETTER {name}") for latin, name in _CYRILLIC.items()
}
_TWINS |= {latin.upper(): twin.upper() for latin, twin in _TWINS.items() if latin != "h"}
_TWINS |= {twin: latin for latin, twin in _TWINS.items()}

_VOWELS = "aeiouAEIOU"
_DIGITS = str.maketrans("aeiosAEIOS", "4310543105")

_Disguise = Callable[[str, int], str]


def case(text: str, alpha: float, rng: Random) -> str:
    """Write each word, with probability `alpha`, in the wrong case."""
    return change_words(text, alpha, rng, _recase)


def punctuation(text: str, alpha: float, rng: Random) -> str:
    """With probability `alpha`, strip each word's punctuation, or add some if it has none."""
    return change_words(text, alpha, rng, _repunctuate)


def lookalike(text: str, alpha: float, rng: Random) -> str:
    """In each word, with probability `alpha`, swap a Latin and a Cyrillic look-alike letter."""
    return change_words(text, alpha, rng, _disguise)


def invisible(text: str, alpha: float, rng: Random) -> str:
    """Insert an invisible character inside each word with probability `alpha`."""
    return change_words(text, alpha, rng, _hide)


def _recase(word: str, bits: int) -> str:
    forms = [form for form in (word.upper(), word.capitalize(), word.lower()) if form != word]
    return forms[bits % len(forms)] if forms else word


def _repunctuate(word: str, bits: int) -> str:
    bare = _PUNCTUATION.sub("", word)
    return bare if bare != word else word + _MARKS[bits % len(_MARKS)]


def _disguise(word: str, bits: int) -> str:
    places = [i for i, letter in enumerate(word) if letter in _TWINS]
    if not places:
        return word
    i = places[bits % len(places)]
    return word[:i] + _TWINS[word[i]] + word[i + 1 :]


def _hide(word: str, bits: int) -> str:
    bits, which = divmod(bits, len(_INVISIBLE))
    return insert_inside(word, bits, _INVISIBLE[which])


def stretch(text: str, alpha: float, rng: Random) -> str:
    """In each long word, with probability `alpha`, repeat a vowel, as in "looong"."""
    return _disguise_words(text, alpha, rng, _stretched)


def leet(text: str, alpha: float, rng: Random) -> str:
    """In each long word, with probability `alpha`, write digits for letters, as in "n015y"."""
    return _disguise_words(text, alpha, rng, lambda letters, _: letters.translate(_DIGITS))


def spaced(text: str, alpha: float, rng: Random) -> str:
    """Space out the letters of each long word with probability `alpha`, as in "w i d e"."""
    return _disguise_words(text, alpha, rng, _spaced)


def starred(text: str, alpha: float, rng: Random) -> str:
    """In each long word, with probability `alpha`, write a star for a letter, as in "d*rn"."""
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
