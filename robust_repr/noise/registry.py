"""Every built-in noise and attack: what it does, what it needs and what helps against it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from ..errors import InputError
from . import characters, messages, misspellings, rewording, searches, speech, typos, words

Kind = Literal["noise", "attack", "vectors"]
# A feature of our models that was measured to reduce a loss: see docs/results/audit.md.
Defence = Literal["spelling", "selection", "mishearing", "hardening"]


@dataclass(frozen=True)
class Entry:
    """A noise on text, an attack, or a noise on the word vectors of one of our models.

    Attributes:
        name: The name that flags and reports use.
        kind: "noise" (on text), "attack" or "vectors" (a noise on word vectors).
        function: The noise function, or an attack's search. A noise on vectors has none.
        family: The group that a report puts it in.
        summary: What it does, in a few words.
        defence: The feature of our models that helps against it, if one does.
        load: Reads the word list that it needs, and raises InputError if that is missing.
        exact: Whether an attack tries every edit instead of a sample.
        per_text: Whether a noise's level is a share of texts instead of a share of words.
    """

    name: str
    kind: Kind
    function: Any
    family: str
    summary: str
    defence: Defence | None = None
    load: Callable[[], object] = lambda: None
    exact: bool = False
    per_text: bool = False


def _noise(function: Any, *fields: Any, **details: Any) -> Entry:
    return Entry(function.__name__, "noise", function, *fields, **details)


def _attack(function: Any, *fields: Any, **details: Any) -> Entry:
    return Entry(function.__name__, "attack", function, *fields, **details)


def _load_wordnet() -> None:
    rewording.load()


_MISSING, _TYPOS, _WRITING = "missing words", "typos", "casual writing"
_UNICODE, _WORDING, _ADDED = "Unicode tricks", "rewording", "added text"
_DISGUISE, _MACHINE = "disguised spelling", "machine transcription"

_ENTRIES = (
    _noise(words.mask, _MISSING, "words replaced by a non-word"),
    _noise(words.delete, _MISSING, "words left out"),
    _noise(typos.typo, _TYPOS, "keyboard typos", "spelling"),
    _noise(typos.inner_typo, _TYPOS, "typos inside words", "spelling"),
    _noise(characters.case, _WRITING, "words in the wrong case"),
    _noise(characters.punctuation, _WRITING, "punctuation left out or added"),
    _noise(words.join, _TYPOS, "spaces left out", "spelling"),
    _noise(words.split, _TYPOS, "spaces inside words", "spelling"),
    _noise(characters.lookalike, _UNICODE, "look-alike letters", "spelling"),
    _noise(characters.invisible, _UNICODE, "invisible characters", "spelling"),
    _noise(rewording.chat, _WRITING, "chat spellings"),
    _noise(words.swap, _WORDING, "neighbouring words swapped"),
    _noise(rewording.synonym, _WORDING, "synonyms", load=_load_wordnet),
    _noise(rewording.distract, _ADDED, "an irrelevant sentence", per_text=True),
    _noise(characters.stretch, _DISGUISE, "stretched vowels", "spelling"),
    _noise(characters.leet, _DISGUISE, "digits for letters", "spelling"),
    _noise(characters.spaced, _DISGUISE, "spaced-out letters", "spelling"),
    _noise(characters.starred, _DISGUISE, "stars for letters", "spelling"),
    _noise(misspellings.apostrophe, _WRITING, "apostrophes left out", "spelling"),
    _noise(misspellings.ocr, _MACHINE, "letters misread by a scanner"),
    _noise(misspellings.sounds_alike, _MACHINE, "words that sound alike"),
    _noise(
        misspellings.misspelling,
        _TYPOS,
        "human misspellings",
        "spelling",
        load=misspellings.public_list,
    ),
    _noise(messages.signature, _ADDED, "an e-mail signature", "selection", per_text=True),
    _noise(messages.quoted_reply, _ADDED, "a quoted reply", "selection", per_text=True),
    _noise(messages.politeness, _ADDED, "a greeting and a closing", "selection", per_text=True),
    _noise(speech.speech, _MACHINE, "words misheard by a speech recogniser", "mishearing"),
    _attack(searches.worst_typo, _TYPOS, "the worst of some sampled typos", "hardening"),
    _attack(
        searches.worst_synonym, _WORDING, "the worst of some sampled synonyms", load=_load_wordnet
    ),
    _attack(
        searches.every_typo,
        _TYPOS,
        "the worst of all single typos inside a word",
        "hardening",
        exact=True,
    ),
    Entry("gaussian", "vectors", None, "noisy vectors", "Gaussian noise on the word vectors"),
)
REGISTRY = {entry.name: entry for entry in _ENTRIES}


def names(*kinds: Kind) -> list[str]:
    """Return the names of the registry's entries of these kinds."""
    return [entry.name for kind in kinds for entry in _ENTRIES if entry.kind == kind]


def why_unavailable(name: str) -> str | None:
    """Return what a built-in noise or attack lacks and how to get it, or None if it can run."""
    try:
        REGISTRY[name].load()
    except InputError as error:
        return str(error)
    return None
