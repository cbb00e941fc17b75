"""Noises that leave the spelling alone: case, punctuation and Unicode that deceives the eye."""

import unicodedata
from random import Random

import regex

from robust_repr.noise.words import change_words, insert_inside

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


def case(text: str, alpha: float, rng: Random) -> str:
    """Words in the wrong case."""
    return change_words(text, alpha, rng, _recase)


def punctuation(text: str, alpha: float, rng: Random) -> str:
    """Punctuation left out or added."""
    return change_words(text, alpha, rng, _repunctuate)


def lookalike(text: str, alpha: float, rng: Random) -> str:
    """Letters replaced by their twins from another alphabet."""
    return change_words(text, alpha, rng, _disguise)


def invisible(text: str, alpha: float, rng: Random) -> str:
    """Invisible characters inside words."""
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
