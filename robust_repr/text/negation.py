"""English negations, which no reading may lose or invent."""

import re
from collections.abc import Callable

_NEGATIONS = frozenset(
    ("no", "not", "nor", "non", "none", "never", "neither", "nothing", "nobody", "nowhere")
) | {"cannot", "without"}
_NEGATIVE_PREFIX = re.compile("un|non|dis|in|im(?=[bmp])|ir(?=r)|il(?=l)")


def negates(reading: str) -> bool:
    """Whether a word, or any of several, is a negation."""
    return "n't" in reading or not _NEGATIONS.isdisjoint(reading.split(" "))


def negated_stem(word: str, is_word: Callable[[str], bool]) -> str | None:
    """The word that `word` is the opposite of by its prefix or suffix, if there is one.

    >>> is_word = {"funny", "plot"}.__contains__
    >>> negated_stem("unfunny", is_word), negated_stem("plotless", is_word)
    ('funny', 'plot')
    """
    if prefix := _NEGATIVE_PREFIX.match(word):
        stem = word[prefix.end() :]
        shortest = 6 if prefix[0] == "in" else 3  # `infact` is two words.
        if len(stem) >= shortest and is_word(stem):
            return stem
    stem = word.removesuffix("less")
    return stem if stem != word and len(stem) > 2 and is_word(stem) else None


def has_negative_affix(reading: str) -> bool:
    """Whether a reading is one word that starts or ends as an opposite does."""
    return " " not in reading and bool(_NEGATIVE_PREFIX.match(reading) or reading.endswith("less"))
