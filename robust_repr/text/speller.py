"""What a written word may stand for.

One model explains every string. The writer chose a word, or a few, by their frequency; perhaps
misspelt it; and perhaps disguised the result. Or the string is a word that no list has. Each
explanation has a cost, its improbability in nats, and a reading's weight follows from its cost.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
import regex

from robust_repr.text.disguises import is_number, plain_spellings
from robust_repr.text.letters import letter_matrix, without_accents
from robust_repr.text.lexicon import BY_SOUND, LONGEST_WORD, Lexicon, general_lexicon, search_keys
from robust_repr.text.negation import has_negative_affix, negated_stem, negates
from robust_repr.text.slips import Slips

Readings = tuple[tuple[str, float], ...]  # With their weights, likeliest first.

TRUSTED = 13.0  # A listed word that costs less than this (1 in 440,000) is taken as written.
MISSPELLING = 2.0  # The cost of misspelling a word at all.
DOUBT = 2.0  # Added to a rarer listed word, because word lists count misspellings too.
NAME = 5.0  # How much cheaper a string is as written when it has capitals.
JOIN = 6.5  # For leaving out a space.
JOIN_APART = 2.0  # The same among letters set apart, where nothing shows a word's end.
SPLIT = 5.5  # For a space inside a word.
OPPOSITE = 7.0  # For making a new word with a negative prefix or suffix.
CODE = 15.0  # A code such as `x4b0` costs at most this, and a nat a character.
LONGEST_WRITTEN = 64

_CANDIDATES = 16  # From each lexicon, so many of the nearest words get their exact cost.
_MOST_READINGS = 5
_LEAST_WEIGHT = 0.02
_MARGIN = -math.log(_LEAST_WEIGHT)
_BLOCK = 1000
# A Korean character is a whole syllable, so changing one is no slip.
_SPELLABLE = regex.compile(r"(?V1)[[\p{L}\p{M}']--\p{Hangul}]+")
_LETTERS_OR_DIGITS = regex.compile(r"\d+|\D+")


class Written(NamedTuple):
    """A string to be read: its key, whether it had capitals, and whether its letters were apart."""

    word: str
    capitals: bool = False
    apart: bool = False


class Speller:
    """Weighs the readings of words.

    Args:
        general: The words of the text's languages.
        domain: The words of the training text, with costs that count both sources.
        shift: What a general word costs more for not being in the training text.
        novelty: The cost of writing a word that no list has, before its letters are paid for.
        aliases: Spellings that always stand for something else, such as `dont`.
        slips: The costs of misspellings.
        trusts_domain: Whether every word of `domain` is taken as written.
    """

    def __init__(
        self,
        general: Lexicon,
        domain: Lexicon,
        shift: float,
        novelty: float,
        aliases: dict[str, str],
        slips: Slips,
        trusts_domain: bool = True,
    ) -> None:
        self.general, self.domain, self.shift, self.novelty = general, domain, shift, novelty
        self.aliases, self.slips, self._trusts_domain = aliases, slips, trusts_domain

    @functools.cached_property
    def known(self) -> dict[str, float]:
        """The cost of each word that is taken as written."""
        trusted = itertools.takewhile(lambda item: item[1] < TRUSTED, self.general.costs.items())
        known = {word: cost + self.shift for word, cost in trusted}
        ours = self.domain.costs
        known.update(ours if self._trusts_domain else {w: ours[w] for w in ours if w in known})
        return known

    def cost(self, word: str) -> float:
        """A word's cost; infinite if no list has it."""
        return self.domain.costs.get(word) or self.general.costs.get(word, math.inf) + self.shift

    def read(self, strings: list[Written]) -> list[Readings]:
        """The readings of each string. They do not depend on the other strings."""
        blocks = (strings[start : start + _BLOCK] for start in range(0, len(strings), _BLOCK))
        return [readings for block in blocks for readings in self._read_block(block)]

    def gain_of_joining(self, left: str, right: str) -> float:
        """By how many nats two strings are likelier the halves of a known word than two words."""
        whole = left + right
        if (negates(left) or negates(right)) and not negates(whole):
            other = right if negates(left) else left
            if other in self.known:
                return -math.inf
        apart = sum(
            min(self.cost(half), self.novelty + 3 * len(half) + 6) for half in (left, right)
        )
        both_words = all(len(half) > 2 and half in self.known for half in (left, right))
        return apart - self.cost(whole) - SPLIT * (2 if both_words else 1)

    def misspelt(
        self, words: list[str], limits: list[float], margin: float = _MARGIN
    ) -> list[dict[str, float]]:
        """For each string, the words that it may be a misspelling of.

        Args:
            words: The strings.
            limits: For each, the cost above which a word is of no interest.
            margin: Nor is one that costs this much more than the cheapest.

        Returns:
            For each string, words with the cost of choosing them and of their slips.
        """
        found: list[dict[str, float]] = [{} for _ in words]
        alike: dict[tuple[int, int], list[int]] = {}
        for i, word in enumerate(words):
            if 2 < len(word) <= LONGEST_WORD:
                depth = 1 if word in self.general.costs else 2
                alike.setdefault((len(word), depth), []).append(i)
        for (length, depth), members in alike.items():
            letters = letter_matrix([words[i] for i in members], length)
            ceilings = np.array([limits[i] for i in members])
            for row, word, cost in self._candidates(letters, depth, ceilings, margin):
                found[members[row]].setdefault(word, cost)
        return found

    def _candidates(
        self, letters: np.ndarray, depth: int, limits: np.ndarray, margin: float
    ) -> Iterator[tuple[int, str, float]]:
        """Rows of `letters` with words near them and their costs, the domain's words first."""
        keys, depths = search_keys(letters, depth)
        limits = limits.copy()
        for lexicon, shift in ((self.domain, 0.0), (self.general, self.shift)):
            rows, words = _shortlist(lexicon, keys, depths, limits - shift)
            if len(rows):
                meant = lexicon.letters[words, : lexicon.lengths[words].max()]
                costs = lexicon.word_costs[words] + shift + self.slips.costs(letters[rows], meant)
                differs = (lexicon.lengths[words] != letters.shape[1]) | (
                    lexicon.letters[words, : letters.shape[1]] != letters[rows]
                ).any(axis=1)
                np.minimum.at(limits, rows[differs], costs[differs] + margin)
                close = differs & (costs <= limits[rows])
                names = map(lexicon.words.__getitem__, words[close].tolist())
                yield from zip(rows[close].tolist(), names, costs[close].tolist(), strict=True)

    def _read_block(self, strings: list[Written]) -> list[Readings]:
        model = self.general if self.general.groups else self.domain
        spelling_costs = model.spelling_costs([string.word for string in strings]).tolist()
        explained, owners, searches, limits, extras = [], [], [], [], []
        for string, spelling_cost in zip(strings, spelling_costs, strict=True):
            costs, doubtful = self._without_slips(string, spelling_cost)
            explained.append(costs)
            limit = min(costs.values()) + _MARGIN
            for spelling, disguise in doubtful:
                owners.append(costs)
                searches.append(spelling)
                extras.append(disguise + MISSPELLING)
                limits.append(limit - extras[-1])
        for costs, extra, found in zip(
            owners, extras, self.misspelt(searches, limits), strict=True
        ):
            for word, cost in found.items():
                _offer(costs, self.aliases.get(word, word), cost + extra)
        return list(map(self._weighed, strings, explained))

    def _without_slips(
        self, string: Written, spelling_cost: float
    ) -> tuple[dict[str, float], list[tuple[str, float]]]:
        """The costs of readings that need no misspelling, and the spellings to search around."""
        word = string.word
        if is_number(word) or (len(word) > LONGEST_WRITTEN and not string.apart):
            return {word: 0.0}, []
        if alias := self.aliases.get(word.replace("'", "")):
            return {alias: 0.0}, []
        letters_only = word.isalpha() or _SPELLABLE.fullmatch(word)
        own = self._as_written(word, spelling_cost) if letters_only else self._as_code(word)
        costs = {word: own - NAME * (string.capitals and not string.apart)}
        spellings = plain_spellings(word) if len(word) <= LONGEST_WRITTEN else {}
        if not word.isascii() and (bare := without_accents(word)) != word:
            spellings[bare] = MISSPELLING + 1
        if not letters_only and not _may_hide_a_word(word):
            return costs, []
        for spelling, disguise in spellings.items():
            reading = self.aliases.get(spelling, spelling)
            _offer(costs, reading, self.cost(reading) + disguise)
        for pattern, disguise in [(word, 0.0), *spellings.items()][:3] if "*" in word else ():
            for match in self.domain.fitting(pattern) + self.general.fitting(pattern):
                _offer(costs, match, self.cost(match) + disguise + word.count("*"))

        doubtful = [(word, 0.0)] if letters_only else []
        if letters_only or not string.capitals:
            doubtful += itertools.islice(spellings.items(), 2)
        doubtful = [item for item in doubtful if _SPELLABLE.fullmatch(item[0])]
        for spelling, disguise in doubtful[:1]:
            cost, words = self._run_together(spelling, string.apart)
            _offer(costs, words, cost + disguise)
        return costs, doubtful

    def _as_written(self, word: str, spelling_cost: float) -> float:
        """The cost of a string of letters being meant just as it is."""
        cost = self.cost(word)
        if word not in self.domain.costs and word not in self.known:
            cost += DOUBT
        if stem := negated_stem(word, self.known):
            cost = min(cost, self.known[stem] + OPPOSITE)
        return min(cost, self.novelty + self.shift + spelling_cost)

    def _as_code(self, word: str) -> float:
        """The same for a string with digits or signs, such as `iphone5`."""
        parts = _LETTERS_OR_DIGITS.findall(word)
        cost = sum(4 + 2 * len(part) if part.isdigit() else self.cost(part) for part in parts)
        return min(cost, self.cost(word), CODE + self.shift + len(word))

    def _run_together(self, string: str, apart: bool) -> tuple[float, str]:
        """The cheapest way to cut a string into words: its cost, and the words with spaces."""
        costs = self.general.costs if apart else self.known
        join = JOIN_APART if apart else JOIN
        best = {0: (-join, 0)}  # For each end of a word: the cost so far, and the word's start.
        for start in range(len(string)):
            if start in best:
                so_far = best[start][0] + join
                for end in range(start + 1, min(start + LONGEST_WORD, len(string)) + 1):
                    word = string[start:end]
                    if word in costs or (apart and word in self.known):
                        cost = so_far + self.cost(word)
                        if end - start < 3 and cost - so_far > 8:  # An initial or an abbreviation.
                            cost += 4
                        if end not in best or cost < best[end][0]:
                            best[end] = cost, start
        end, words = len(string), []
        if end not in best:
            return math.inf, string
        while end:
            words.append(string[best[end][1] : end])
            end = best[end][1]
        return best[len(string)][0] if len(words) > 1 else math.inf, " ".join(reversed(words))

    def _weighed(self, string: Written, costs: dict[str, float]) -> Readings:
        word = string.word
        if len(costs) > 1 and not string.apart and negated_stem(word, self.known):
            costs = {r: cost for r, cost in costs.items() if r == word or has_negative_affix(r)}
        if len(costs) == 1:
            return ((next(iter(costs)), 1.0),)
        ranked = sorted(costs, key=costs.__getitem__)[:_MOST_READINGS]
        best = ranked[0]
        if " " in best or "'" in best:  # Several words cannot be mixed with one.
            return ((best, 1.0),)
        odds = {
            reading: math.exp(costs[best] - costs[reading])
            for reading in ranked
            if " " not in reading and "'" not in reading
            if not (best == word and negates(reading) and reading != word)
        }
        return weighted(odds, _LEAST_WEIGHT)

    def to_config(self) -> dict[str, Any]:
        """Plain data for `from_config`."""
        return {
            "general": [list(group) for group in self.general.groups],
            "domain": [list(group) for group in self.domain.groups],
            "shift": self.shift,
            "novelty": self.novelty,
            "aliases": self.aliases,
            "slips": self.slips.weights,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """The speller that gave this `to_config`."""
        general, domain = (
            tuple((int(tenths), str(words)) for tenths, words in config[name])
            for name in ("general", "domain")
        )
        return cls(
            general_lexicon(general),
            domain_lexicon(domain),
            float(config["shift"]),
            float(config["novelty"]),
            {str(alias): str(reading) for alias, reading in config["aliases"].items()},
            Slips(config["slips"]),
        )


def domain_lexicon(groups: tuple[tuple[int, str], ...]) -> Lexicon:
    """The lexicon of a training text."""
    return Lexicon(groups, searched=30_000, deep=6_000)


def weighted(odds: dict[str, float], least: float) -> Readings:
    """Readings with weights that sum to 1, without those under `least` times the likeliest."""
    floor = least * max(odds.values())
    kept = sorted((item for item in odds.items() if item[1] >= floor), key=lambda item: -item[1])
    total = sum(value for _, value in kept)
    return tuple((reading, value / total) for reading, value in kept)


def _offer(costs: dict[str, float], reading: str, cost: float) -> None:
    if cost < costs.get(reading, math.inf):
        costs[reading] = cost


def _may_hide_a_word(code: str) -> bool:
    """Short codes that start or end with a digit, such as `b12`, spell too many words by chance."""
    return len(code) > 3 or (len(code) == 3 and not (code[0].isdigit() or code[-1].isdigit()))


def _shortlist(
    lexicon: Lexicon, keys: np.ndarray, depths: np.ndarray, limits: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a string's row and a word, chosen by a rough and low estimate of their cost."""
    rows, words, extra, missing = lexicon.near(keys, depths)
    slips = 3.0 * np.maximum(extra, missing) + np.minimum(extra, missing)
    rough = lexicon.word_costs[words] + np.where(extra == BY_SOUND, 5.0, slips)
    possible = rough - 2 < limits[rows]
    # One integer holds a row, a word and a cost, so that a plain sort orders them.
    packed = rows << 36 | words << 12 | (10 * rough).astype(int).clip(0, 4095)
    packed = np.sort(packed[possible])
    packed = packed[np.diff(packed >> 12, prepend=-1) > 0]  # Each pair once, at its cheapest.
    packed = np.sort(packed >> 36 << 36 | (packed & 4095) << 24 | packed >> 12 & 0xFFFFFF)
    rows = packed >> 36
    among_best = np.arange(len(rows)) - np.searchsorted(rows, rows) < _CANDIDATES
    return rows[among_best], packed[among_best] & 0xFFFFFF
