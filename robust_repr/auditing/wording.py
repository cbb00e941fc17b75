"""What a report calls each noise and attack, and what it says will help against it."""

import shlex
from dataclasses import dataclass

from robust_repr.noise.registry import REGISTRY

# What a level means for each test; `{level}` stands for "30%" or "2 typos".
_PHRASES = {
    "mask": "{level} of words masked",
    "delete": "{level} of words left out",
    "typo": "a typo in {level} of words",
    "inner_typo": "a typo inside {level} of longer words",
    "case": "{level} of words in the wrong case",
    "punctuation": "punctuation changed at {level} of words",
    "join": "{level} of spaces left out",
    "split": "{level} of words split in two",
    "lookalike": "a look-alike letter in {level} of words",
    "invisible": "an invisible character in {level} of words",
    "chat": "{level} of possible chat spellings used",
    "swap": "{level} of word pairs swapped",
    "synonym": "{level} of possible synonyms used",
    "distract": "an irrelevant sentence in {level} of texts",
    "stretch": "{level} of words stretched",
    "leet": "digits for letters in {level} of words",
    "spaced": "{level} of words spaced out",
    "starred": "stars for letters in {level} of words",
    "apostrophe": "{level} of apostrophes left out",
    "ocr": "a scanning error in {level} of words",
    "sounds_alike": "{level} of possible mishearings used",
    "misspelling": "{level} of possible misspellings used",
    "worst_typo": "up to {level} chosen by an attacker",
    "worst_synonym": "up to {level} chosen by an attacker",
    "every_typo": "the worst single typo",
}
_ATTACK_TITLES = {
    "worst_typo": "Typo attack",
    "worst_synonym": "Synonym attack",
    "every_typo": "Exhaustive typo attack",
}


@dataclass(frozen=True)
class Wording:
    """How to speak of one test.

    Attributes:
        title: Its heading.
        phrase: What was done to the texts, with `{level}` for how much.
        advice: What helps against it.
        edit: For an attack, what one edit is called.
    """

    title: str
    phrase: str
    advice: str
    edit: str = "edit"


def of_built_in(name: str) -> Wording:
    entry = REGISTRY[name]
    title = _ATTACK_TITLES.get(name, f"{entry.family.capitalize()}: {entry.summary}")
    phrase = _PHRASES.get(name, name + " at {level}")
    return Wording(title, phrase, entry.advice, edit=name.rpartition("_")[2])


def of_function(name: str, reference: str | None) -> Wording:
    """For a noise of the user's own, which a command line names as `reference`."""
    noise = shlex.quote(reference or f"FILE.py:{name}")
    advice = f"Train on the output of robust-repr augment --data=FILE --noise={noise}"
    return Wording(name, name + " at {level}", advice)


def of_pairs(name: str) -> Wording:
    advice = "Add noisy texts like these, from other rows, to the training data."
    return Wording(name, f"the noisy texts in '{name}'", advice)
