"""What a model knows of words: the plain data that its file holds and the reader works from."""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from robust_repr.data.tokens import check_version

Groups = tuple[tuple[int, str], ...]  # A cost in tenths of a nat and its words, cheapest first.

VERSION = 2
TRUSTED = 13.0  # A listed word that costs less than this (1 in 440,000) is taken as written.
CREDIT = (
    "Word frequencies are from wordfreq by Robyn Speer, under CC BY-SA 4.0, which draws on the "
    "SUBTLEX lists of Marc Brysbaert and colleagues, on OpenSubtitles and on other sources. "
    "English spellings were checked with pyspellchecker by Tyler Barrus, under the MIT licence."
)
_OF_SPELLER = ("general", "domain", "shift", "novelty", "aliases", "keeps_ends", "vouched")


@dataclass(frozen=True)
class Lexicon:
    """Words and their costs, and the habits of the reader. A cost is −ln of a frequency.

    Attributes:
        error_model: The costs of typos. `spelling.search` describes its parts.
        general: The words of the text's languages.
        domain: The words of the training text, with costs that count both sources.
        shift: What a general word costs more for not being in the training text.
        novelty: The cost of writing a word that no list has, before its letters are paid for.
        aliases: Spellings that always stand for something else, such as `dont`.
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
        mixing_power: Raises the weights of a word's readings. Under 1, its mixture is flatter.
        margin: A candidate that costs this much more than the likeliest is no reading.
        trusts_domain: Whether every word of `domain` is taken as written. It is, once fitted.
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
    mixing_power: float = 1.0
    margin: float = -math.log(0.02)
    trusts_domain: bool = True

    def to_config(self) -> dict[str, Any]:
        """Plain data for `from_config`."""
        config = {spec.name: getattr(self, spec.name) for spec in dataclasses.fields(self)}
        speller = {name: config.pop(name) for name in _OF_SPELLER}
        speller["slips"] = config.pop("error_model")
        return {"version": VERSION, "credit": CREDIT, **config, "speller": speller}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """The lexicon that gave this `to_config`, in this version or an earlier one."""
        check_version(config, VERSION)
        stored = {**config, **config["speller"], "error_model": config["speller"]["slips"]}
        for name in ("general", "domain", "pairs"):
            stored[name] = tuple((int(tenths), str(words)) for tenths, words in stored[name])
        return cls(**{s.name: stored[s.name] for s in dataclasses.fields(cls) if s.name in stored})


def grouped(costs: Mapping[str, float], separator: str = " ") -> Groups:
    """Strings gathered by their costs, which is how a model file holds them.

    >>> grouped({"cat": 9.0, "the": 3.02, "dog": 8.98})
    ((30, 'the'), (90, 'cat dog'))
    """
    groups: dict[int, list[str]] = {}
    for word, cost in costs.items():
        groups.setdefault(round(10 * cost), []).append(word)
    return tuple((tenths, separator.join(sorted(groups[tenths]))) for tenths in sorted(groups))


def ungrouped(groups: Iterable[tuple[int, str]], separator: str = " ") -> dict[str, float]:
    """The costs that `grouped` was given, to a tenth, cheapest first."""
    costs: dict[str, float] = {}
    for tenths, words in groups:
        costs.update(zip(words.split(separator), itertools.repeat(tenths / 10)))
    return costs
