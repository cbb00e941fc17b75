"""The speller's word lists and options, as plain data that a model file stores."""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from ..data.tokens import check_version

Groups = tuple[tuple[int, str], ...]  # A cost in tenths of a nat and its words, cheapest first.

VERSION = 2
RULE_WORD = 10.0  # The cost of a new word that a user's rule has.
TRUSTED = 13.0  # A listed word that costs less than this (1 in 440,000) is taken as written.
CREDIT = (
    "Word frequencies are from wordfreq by Robyn Speer, under CC BY-SA 4.0, which draws on the "
    "SUBTLEX lists of Marc Brysbaert and colleagues, on OpenSubtitles and on other sources. "
    "English spellings were checked with pyspellchecker by Tyler Barrus, under the MIT licence."
)
_OF_SPELLER = ("general", "domain", "shift", "novelty", "aliases", "keeps_ends", "vouched")


@dataclass(frozen=True)
class Lexicon:
    """The speller's words with their costs (−ln frequency), and its options.

    Every switch is off by default, so a model that was stored before a switch existed keeps its
    answers. `fitting/lexicon.py` turns the switches on for new models.

    Attributes:
        error_model: The costs of typos. `spelling.search` describes its parts.
        general: The words of the text's languages.
        domain: The words of the training text, with costs that count both sources.
        shift: What a general word costs more for not being in the training text.
        novelty: The cost of writing a word that no list has, before its letters are paid for.
        aliases: Spellings that always stand for something else, such as `dont`.
        aliases_in_capitals: The short aliases that are not taken for acronyms in capitals: `PLS`.
        vouched: Rare words that are certainly correct, with spaces between them.
        keeps_ends: Whether a word's first and last letters are never corrected. In most languages
            but English, a string that differs there from a listed word is another form of it.
        languages: The codes of the text's languages, the chief one first.
        pairs: Pairs of words, parted by tabs, and by how many nats they are likelier together.
        spellings: How to show each word whose key is not its usual spelling, such as `mäßig`.
        fold_unicode: Whether to see through look-alike and invisible characters.
        recover_words: Whether to correct words at all.
        reads_markup: Whether to undo HTML, mojibake, hashtags and emoticons.
        spares_jargon: Whether an unknown word in a well-spelt text is corrected only with care.
        spares_abbreviations: Whether a short listed word such as `otp` stays in a well-spelt text.
        spares_elisions: Whether a word stays if an apostrophe marks its dropped letters: `goin'`.
        spares_labels: Whether a lone capital stays apart from a common word, as in `plan B and`.
        reads_dropped_vowels: Whether consonants such as `frm` may be a common word less a vowel.
        reads_inner_at: Whether `@` among digits, or twice in a word, may be an `a`: `7h@7`.
        reads_bare_entities: Whether to decode HTML entities that lack their semicolon: `&amp`.
        mixing_power: The exponent of each candidate correction's weight. Under 1, they even out.
        margin: A candidate that costs this much more than the cheapest is dropped.
        trusts_domain: Whether every word of `domain` is taken as written, as in a fitted model.
    """

    error_model: dict[str, Any]
    general: Groups = ()
    domain: Groups = ()
    shift: float = 0.0
    novelty: float = 0.0
    aliases: dict[str, str] = field(default_factory=dict)
    vouched: str = ""
    keeps_ends: bool = False
    languages: list[str] = field(default_factory=list)
    pairs: Groups = ()
    spellings: dict[str, str] = field(default_factory=dict)
    fold_unicode: bool = True
    recover_words: bool = True
    reads_markup: bool = False
    spares_jargon: bool = False
    spares_abbreviations: bool = False
    spares_elisions: bool = False
    spares_labels: bool = False
    reads_dropped_vowels: bool = False
    reads_inner_at: bool = False
    reads_bare_entities: bool = False
    aliases_in_capitals: list[str] = field(default_factory=list)
    mixing_power: float = 1.0
    margin: float = -math.log(0.02)
    trusts_domain: bool = True

    def with_words(self, words: Iterable[str], aliases: Mapping[str, str]) -> Self:
        """Return this lexicon with more known words, which typos can be corrected to.

        Args:
            words: Lower-case words. Those that are known already keep their costs.
            aliases: Further aliases. One that stands for itself removes the alias.
        """
        domain = ungrouped(self.domain)
        trusted = ungrouped(group for group in self.general if group[0] < 10 * TRUSTED)
        for word in words:
            is_known = word in domain or word in trusted or word in self.aliases
            if word[0].isalnum() and not (is_known or word.isdigit() or "'" in word):
                domain[word] = RULE_WORD
        merged = {text: to for text, to in {**self.aliases, **aliases}.items() if text != to}
        return dataclasses.replace(self, domain=grouped(domain), aliases=merged)

    def to_config(self) -> dict[str, Any]:
        """Return plain data for `from_config`."""
        config = {spec.name: getattr(self, spec.name) for spec in dataclasses.fields(self)}
        speller = {name: config.pop(name) for name in _OF_SPELLER}
        speller["slips"] = config.pop("error_model")
        return {"version": VERSION, "credit": CREDIT, **config, "speller": speller}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """Return the lexicon that `to_config` described, in this release or an earlier one."""
        check_version(config, VERSION)
        stored = {**config, **config["speller"], "error_model": config["speller"]["slips"]}
        for name in ("general", "domain", "pairs"):
            stored[name] = tuple((int(tenths), str(words)) for tenths, words in stored[name])
        return cls(**{s.name: stored[s.name] for s in dataclasses.fields(cls) if s.name in stored})


def grouped(costs: Mapping[str, float], separator: str = " ") -> Groups:
    """Return (cost in tenths, joined strings) for each distinct cost, as a model file has them.

    >>> grouped({"cat": 9.0, "the": 3.02, "dog": 8.98})
    ((30, 'the'), (90, 'cat dog'))
    """
    groups: dict[int, list[str]] = {}
    for word, cost in costs.items():
        groups.setdefault(round(10 * cost), []).append(word)
    return tuple((tenths, separator.join(sorted(groups[tenths]))) for tenths in sorted(groups))


def ungrouped(groups: Iterable[tuple[int, str]], separator: str = " ") -> dict[str, float]:
    """Undo `grouped`: return each string's cost (−ln frequency), the lowest first."""
    costs: dict[str, float] = {}
    for tenths, words in groups:
        costs.update(zip(words.split(separator), itertools.repeat(tenths / 10)))
    return costs
