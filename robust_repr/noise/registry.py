"""Every built-in noise and attack: what it does, what it needs and what helps against it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from robust_repr.errors import InputError
from robust_repr.noise import characters, misspellings, rewording, searches, typos, words

Kind = Literal["noise", "attack", "vectors"]


@dataclass(frozen=True)
class Entry:
    """A noise on text, an attack, or a noise on the word vectors of one of our models."""

    name: str
    kind: Kind
    function: Any  # A noise function or a search. A noise on vectors has none.
    family: str
    summary: str
    is_spelling: bool = False  # Whether `--readings` helps against it.
    augment_with: str | None = None  # The noise whose copies any model can train on.
    load: Callable[[], object] = lambda: None  # Reads its word list, or raises InputError.
    exact: bool = False  # Whether an attack tries every edit, and not a sample.


def _noise(function: Any, family: str, summary: str, **details: Any) -> Entry:
    name = function.__name__
    return Entry(name, "noise", function, family, summary, augment_with=name, **details)


def _attack(function: Any, family: str, summary: str, **details: Any) -> Entry:
    return Entry(function.__name__, "attack", function, family, summary, **details)


def _load_wordnet() -> None:
    rewording.load()


_MISSING, _TYPOS, _WRITING = "missing words", "typos", "casual writing"
_UNICODE, _WORDING = "Unicode tricks", "rewording"
_DISGUISE, _MACHINE = "disguised spelling", "machine transcription"

_ENTRIES = (
    _noise(words.mask, _MISSING, "words replaced by a non-word"),
    _noise(words.delete, _MISSING, "words left out"),
    _noise(typos.typo, _TYPOS, "keyboard typos", is_spelling=True),
    _noise(typos.inner_typo, _TYPOS, "typos inside words", is_spelling=True),
    _noise(characters.case, _WRITING, "words in the wrong case"),
    _noise(characters.punctuation, _WRITING, "punctuation left out or added"),
    _noise(words.join, _TYPOS, "spaces left out", is_spelling=True),
    _noise(words.split, _TYPOS, "spaces inside words", is_spelling=True),
    _noise(characters.lookalike, _UNICODE, "look-alike letters", is_spelling=True),
    _noise(characters.invisible, _UNICODE, "invisible characters", is_spelling=True),
    _noise(rewording.chat, _WRITING, "chat spellings"),
    _noise(words.swap, _WORDING, "neighbouring words swapped"),
    _noise(rewording.synonym, _WORDING, "synonyms", load=_load_wordnet),
    _noise(rewording.distract, _WORDING, "an irrelevant sentence added"),
    _noise(characters.stretch, _DISGUISE, "stretched vowels", is_spelling=True),
    _noise(characters.leet, _DISGUISE, "digits for letters", is_spelling=True),
    _noise(characters.spaced, _DISGUISE, "spaced-out letters", is_spelling=True),
    _noise(characters.starred, _DISGUISE, "stars for letters", is_spelling=True),
    _noise(misspellings.apostrophe, _WRITING, "apostrophes left out", is_spelling=True),
    _noise(misspellings.ocr, _MACHINE, "letters misread by a scanner"),
    _noise(misspellings.sounds_alike, _MACHINE, "words that sound alike"),
    _noise(
        misspellings.misspelling,
        _TYPOS,
        "human misspellings",
        is_spelling=True,
        load=misspellings.public_list,
    ),
    _attack(
        searches.worst_typo,
        _TYPOS,
        "the worst of some sampled typos",
        is_spelling=True,
        augment_with="inner_typo",
    ),
    _attack(
        searches.worst_synonym,
        _WORDING,
        "the worst of some sampled synonyms",
        augment_with="synonym",
        load=_load_wordnet,
    ),
    _attack(
        searches.every_typo,
        _TYPOS,
        "the worst of all single typos inside a word",
        is_spelling=True,
        augment_with="inner_typo",
        exact=True,
    ),
    Entry("gaussian", "vectors", None, "noisy vectors", "Gaussian noise on the word vectors"),
)
REGISTRY = {entry.name: entry for entry in _ENTRIES}


def names(*kinds: Kind) -> list[str]:
    """The names of the entries of these kinds."""
    return [entry.name for kind in kinds for entry in _ENTRIES if entry.kind == kind]


def why_unavailable(name: str) -> str | None:
    """What a built-in noise or attack lacks here and how to get it, or None if it can run."""
    try:
        REGISTRY[name].load()
    except InputError as error:
        return str(error)
    return None
