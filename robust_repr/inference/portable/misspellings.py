"""Chooses the misspellings that a portable model lists: likely typos of influential words."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping

from ...noise.typos import NEIGHBOURS

_VOWELS = "aeiouy"
_SOUND_ALIKE = """c=s c=k s=z ph=f ck=k ck=c t=d m=n l=r b=p v=f v=w g=j ou=o ou=u ou=ow ea=ee ee=i
    oo=u ti=si ti=sh ci=sh ch=sh le=el ie=y ght=t x=cs"""
_CONFUSIONS = [
    *((meant, written) for meant in _VOWELS for written in _VOWELS if meant != written),
    *(tuple(pair.split("="))[::step] for pair in _SOUND_ALIKE.split() for step in (1, -1)),
]
_SHORTEST, _LONGEST = 3, 24  # In letters. The speller does not correct shorter words.


def likeliest_misspellings(weights: Mapping[str, float], count: int) -> list[str]:
    """Return up to `count` misspellings, ranked by their chance times their word's weight.

    Args:
        weights: For each word, how much is lost on average by failing to correct it.
        count: The most misspellings to return.
    """
    words = [word for word in weights if word.isalpha() and _SHORTEST <= len(word) <= _LONGEST]
    scores: dict[str, float] = defaultdict(float)
    for word in heapq.nlargest(count // 25, words, key=weights.__getitem__):
        for misspelling, chance in single_edits(word):
            scores[misspelling] += weights[word] * chance
    return heapq.nlargest(count, scores, key=scores.__getitem__)


def single_edits(word: str) -> Iterator[tuple[str, float]]:
    """Yield each misspelling of `word` that is one edit away, with its relative probability.

    The chances are relative. Each kind of slip has a share, which its variants divide.
    """
    cuts = [(word[:i], word[i], word[i + 1 :]) for i in range(len(word))]
    keys = [(a, b, key, c) for a, b, c in cuts for key in NEIGHBOURS.get(b, "")]
    kinds = [
        (3.0, [a + c for a, _, c in cuts]),
        (2.0, [a + c[0] + b + c[1:] for a, b, c in cuts if c]),
        (2.0, [a + b + b + c for a, b, c in cuts]),
        (1.5, [a + key + c for a, _, key, c in keys]),
        (1.5, [a + b + key + c for a, b, key, c in keys]),
        (1.0, [a + b + vowel + c for a, b, c in cuts for vowel in "aeiou" if word.isascii()]),
        (2.0, list(_confused(word))),
    ]
    for share, variants in kinds:
        yield from ((variant, share / len(variants)) for variant in variants if variant != word)


def _confused(word: str) -> Iterator[str]:
    for meant, written in _CONFUSIONS:
        if meant in word:
            places = (i for i in range(len(word)) if word.startswith(meant, i))
            yield from (word[:i] + written + word[i + len(meant) :] for i in places)
