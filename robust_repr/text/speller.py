"""What a written word may stand for.

One model explains every string. The writer chose a word, or a few, by their frequency; perhaps
misspelt it; and perhaps disguised the result. Or the string is a word that no list has. Each
explanation has a cost, its improbability in nats, and a reading's weight follows from its cost.
"""

import functools
import itertools
import math
import operator
import re
from collections.abc import Container
from typing import Any, NamedTuple, Self

import numpy as np
import regex

from robust_repr.text.disguises import STRETCHING, is_number, plain_spellings
from robust_repr.text.letters import letter_matrix, without_accents
from robust_repr.text.lexicon import LONGEST_WORD, Lexicon, general_lexicon
from robust_repr.text.listed import EVIDENCE, evidence
from robust_repr.text.negation import has_negative_affix, negated_stem, negates
from robust_repr.text.searching import candidates
from robust_repr.text.slips import Slips

Readings = tuple[tuple[str, float], ...]  # With their weights, likeliest first.

TRUSTED = 13.0  # A listed word that costs less than this (1 in 440,000) is taken as written.
MISSPELLING = 2.5  # The cost of misspelling a word at all.
DOUBT = 2.5  # Added to a rarer listed word, because lists count misspellings too.
LEAST_DOUBT = -0.5  # It is mended if the log odds that it is one of those are above this,
CARELESS_DOUBT = 2.75  # or this much less in a text with many slips.
OWN_SHARE = 0.15  # A word that is not mended keeps at least this much of its own vector.
ACCENTS = 3.0  # For adding accents to a word.
LETTERS = 0.8  # The weight of the letter model, which overrates the oddness of long words.
ENDING = 3.0  # For a new form of a listed word,
RARER_THAN_LISTED = 22.0  # which would be listed itself if it cost much less than this.
NAME = 11.0  # How much cheaper a string is as written when its capitals mark a name,
CAPITALS = 5.0  # and when they may only open a sentence, or shout.
FIRST_JOIN, JOIN = 7.5, 4.5  # For leaving out a space, and for each further one.
JOIN_APART = 2.0  # The same among letters set apart, where nothing shows a word's end.
SPLIT = 5.5  # For a space inside a word.
OPPOSITE = 7.0  # For making a new word with a negative prefix or suffix.
CODE = 15.0  # A code such as `x4b0` costs at most this, and a nat a character.
CARELESS = 6.0  # In a text with many slips, a string that no list has costs this much more.
LONGEST_WRITTEN = 64
ONE_LETTER_WORDS = "aiàyвискуяо"

_MOST_READINGS = 5
_LEAST_WEIGHT = 0.02
_MARGIN = -math.log(_LEAST_WEIGHT)
_BLOCK = 5000
_GRAMMATICAL = 7.5  # Words that cost less are mostly those of grammar.
_RARE, _SHORT = 9.0, 6  # Slips often make words that cost more, and have no more letters.
_VERY_RARE = 12.0  # As `cad`, which in a text about cards is likelier a slip.
_PHRASE = 19.0  # Two words that cost less together are too common to make an unlisted compound.
_INITIALS = 4.0  # Added to a rare string of one or two letters, as part of a longer one.
_ABBREVIATED = re.compile("[b-df-hj-np-tv-xz]{2,5}")  # As `dlrs`.
_ENDING = re.compile("(?<=....)(?:s|ed|ings?|ly|ness|ers?|est|ish|like|able|ism)$")
_MODEL_NUMBER = re.compile(r"[a-z]{4,}\d+")  # As `iphone5`.
_PREFIX = re.compile("(?:over|under|out|co|re|pre|sub|mis|anti|semi|super)(?=....)")
# A Korean character is a whole syllable, so changing one is no slip.
_KOREAN = re.compile("[가-힣]")
_SPELLABLE = regex.compile(r"[\p{L}\p{M}']+")
_LETTERS_OR_DIGITS = regex.compile(r"\d+|\D+")


class Written(NamedTuple):
    """A string to be read.

    Attributes:
        word: Its key.
        capitals: What its capitals are worth, in nats.
        apart: Whether its letters were set apart.
        careless: Whether its text has many slips.
    """

    word: str
    capitals: float = 0.0
    apart: bool = False
    careless: bool = False


class _Case(NamedTuple):
    """What is known of a string before any search for misspelt words."""

    costs: dict[str, float]  # Of its readings so far, itself among them.
    doubtful: list[tuple[str, float]]  # Spellings to search around, and their disguises' costs.
    plain: Container[str] = ()  # Its spellings without a disguise.


class Speller:
    """Weighs the readings of words.

    Args:
        general: The words of the text's languages.
        domain: The words of the training text, with costs that count both sources.
        shift: What a general word costs more for not being in the training text.
        novelty: The cost of writing a word that no list has, before its letters are paid for.
        aliases: Spellings that always stand for something else, such as `dont`.
        slips: The costs of misspellings.
        keeps_ends: Whether a word's first and last letters are never mended. In most languages
            but English, a string that differs there from a listed word is another form of it.
        trusts_domain: Whether every word of `domain` is taken as written.
        vouched: Rare words that are certainly correct, with spaces between them.
    """

    def __init__(
        self,
        general: Lexicon,
        domain: Lexicon,
        shift: float,
        novelty: float,
        aliases: dict[str, str],
        slips: Slips,
        keeps_ends: bool = False,
        trusts_domain: bool = True,
        vouched: str = "",
    ) -> None:
        self.general, self.domain, self.shift, self.novelty = general, domain, shift, novelty
        self.aliases, self.slips = aliases, slips
        self.keeps_ends, self._trusts_domain, self._vouched = keeps_ends, trusts_domain, vouched

    @functools.cached_property
    def known(self) -> dict[str, float]:
        """The cost of each word that is taken as written."""
        trusted = itertools.takewhile(lambda item: item[1] < TRUSTED, self.general.costs.items())
        known = {word: cost + self.shift for word, cost in trusted}
        ours = self.domain.costs
        known.update(ours if self._trusts_domain else {w: ours[w] for w in ours if w in known})
        return known

    @functools.cached_property
    def vouched(self) -> frozenset[str]:
        """Rare words that are never mended."""
        return frozenset(self._vouched.split())

    def is_correct(self, word: str) -> bool:
        """Whether a word is always read as itself, though its vector may lean toward others."""
        return word in self.known or word in self.vouched

    def is_plain(self, word: str) -> bool:
        """Whether a word needs no reading. Slips mostly make words that are short and rare."""
        if word not in self.known:
            return len(word) > _SHORT and word in self.vouched
        return not 2 < len(word) < 5 or word in self.domain.costs or self.known[word] < _VERY_RARE

    @functools.cached_property
    def _grammatical(self) -> set[str]:
        listed = self.general.costs
        return set(itertools.takewhile(lambda word: listed[word] < _GRAMMATICAL, listed))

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
            min(self.cost(self.aliases.get(half, half)), self.novelty + 3 * len(half) + 6)
            for half in (left, right)
        )
        words: float = sum(len(half) > 2 and half in self.known for half in (left, right))
        words += sum(len(half) < 3 and half in self._grammatical for half in (left, right)) * 0.6
        are_listed = all(
            half in self.general.costs or half in self.aliases for half in (left, right)
        )
        if are_listed and whole not in self.general.costs:
            apart -= 2 * SPLIT  # The training text has the two run together, as in a hashtag.
        apart += 3 * sum(len(half) == 1 and half not in ONE_LETTER_WORDS for half in (left, right))
        return apart - self.cost(whole) - SPLIT * max(words, 1)

    def shows_carelessness(self, string: Written, readings: Readings) -> bool:
        """Whether a string looks like a slip. A rare one need only be near a word."""
        word = string.word
        if string.apart or self.is_correct(word) or word in self.aliases:
            return False
        if _ABBREVIATED.fullmatch(word) or " " in readings[0][0]:
            return False
        if readings[0][0] != word:
            return True
        if string.capitals or self.keeps_ends or not word.isalpha():
            return False
        return len(readings) > 1 or word not in self.general.costs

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
                depth = 1 if word in self.general.costs and len(word) <= _SHORT else 2
                alike.setdefault((len(word), depth), []).append(i)
        lexicons = (self.domain, 0.0), (self.general, self.shift)
        for (length, depth), members in alike.items():
            letters = letter_matrix([words[i] for i in members], length)
            ceilings = np.array([limits[i] for i in members])
            near = candidates(lexicons, self.slips, letters, depth, ceilings, margin)
            for row, word, cost in near:
                found[members[row]].setdefault(word, cost + DOUBT * (not self.is_correct(word)))
        return found

    def _read_block(self, strings: list[Written]) -> list[Readings]:
        model = self.general if self.general.groups else self.domain
        plain = [self._undisguised(string.word) for string in strings]
        spelt = [*(string.word for string in strings), *itertools.chain.from_iterable(plain)]
        oddness = dict(zip(spelt, model.spelling_costs(spelt).tolist(), strict=True))
        cases = list(map(self._without_slips, strings, plain, itertools.repeat(oddness)))
        searches = [(case, *spelling) for case in cases for spelling in case.doubtful]
        limits = [
            min(case.costs.values()) + _MARGIN - disguise - MISSPELLING
            for case, _, disguise in searches
        ]
        found = self.misspelt([spelling for _, spelling, _ in searches], limits)
        for (case, _, disguise), costs in zip(searches, found, strict=True):
            for word, cost in costs.items():
                _offer(case.costs, self.aliases.get(word, word), cost + disguise + MISSPELLING)
        return list(map(self._weighed, strings, cases))

    def _undisguised(self, word: str) -> dict[str, float]:
        """The plain spellings of a string, with the costs of their disguises."""
        if len(word) > LONGEST_WRITTEN or word in self.known:
            return {}
        spellings = plain_spellings(word)
        if not word.isascii() and (bare := without_accents(word)) != word:
            spellings[bare] = ACCENTS
        return spellings

    def _without_slips(
        self, string: Written, spellings: dict[str, float], oddness: dict[str, float]
    ) -> _Case:
        """`oddness` has the `spelling_costs` of the string and of its plain `spellings`."""
        word = string.word
        too_long = len(word) > LONGEST_WRITTEN and not string.apart
        if too_long or _KOREAN.match(word):
            return _Case({word: 0.0}, [])
        if alias := self.aliases.get(word.replace("'", "")):
            return _Case({alias: 0.0}, [])
        if is_number(word) and not (string.careless and _may_be_letters(word)):
            return _Case({word: 0.0}, [])
        is_usual = (
            self.cost(word) < math.inf or word in self.vouched or _MODEL_NUMBER.fullmatch(word)
        )
        surcharge = CARELESS * (string.careless and not is_usual) - string.capitals
        if word in self.known and not string.apart:
            return _Case({word: self.known[word] + surcharge}, [(word, 0.0)])
        if word in self.general.costs and word.isascii() and not string.apart:  # The usual case.
            costs = {word: self._as_written(word, oddness[word]) + surcharge}
            for i in range(1, min(len(word), 6)):
                if word[:i] in self._grammatical and word[i:] in self.known:
                    cost = self.known[word[:i]] + self.known[word[i:]] + FIRST_JOIN
                    _offer(costs, f"{word[:i]} {word[i:]}", cost)
            return _Case(costs, [(word, 0.0)])
        letters_only = _SPELLABLE.fullmatch(word)
        own = self._as_written(word, oddness[word]) if letters_only else self._as_code(word)
        costs = {word: own + surcharge}
        if not (letters_only or _may_hide_a_word(word) or string.careless):
            return _Case(costs, [])

        for spelling, disguise in spellings.items():
            reading = self.aliases.get(spelling, spelling)
            cost = self.cost(reading)
            if letters_only and disguise == STRETCHING:  # Names and new words get stretched too.
                cost = self._as_written(reading, oddness[spelling]) - string.capitals
            _offer(costs, reading, cost + disguise)
        for pattern, disguise in [(word, 0.0), *spellings.items()][:3] if "*" in word else ():
            for match in self.domain.fitting(pattern) + self.general.fitting(pattern):
                _offer(costs, match, self.cost(match) + disguise + word.count("*"))

        doubtful = [(word, 0.0)] if letters_only or string.apart else []
        if letters_only or not string.capitals:
            doubtful += itertools.islice(spellings.items(), 2)
        for spelling, disguise in doubtful[: 1 + string.apart]:
            cost, words = self._run_together(spelling, string.apart)
            _offer(costs, words, cost + disguise)
        return _Case(costs, [item for item in doubtful if _SPELLABLE.fullmatch(item[0])], spellings)

    def _as_written(self, word: str, spelling_cost: float) -> float:
        """The cost of a string of letters being meant just as it is."""
        cost = self.cost(word)
        if word in self.domain.costs or word in self.known:
            return cost
        new = self.novelty + self.shift + LETTERS * spelling_cost
        if stem := negated_stem(word, self.is_correct):
            new = min(new, self.cost(stem) + OPPOSITE)
        if word in self.vouched:
            return min(cost, new, RARER_THAN_LISTED + self.shift)
        if cost == math.inf:
            stem_cost = min(self.cost(_ENDING.sub("", word)), self.cost(_PREFIX.sub("", word, 1)))
            new = min(new, max(stem_cost + ENDING, RARER_THAN_LISTED + self.shift))
        return min(cost + DOUBT, new)

    def _as_code(self, word: str) -> float:
        """The same for a string with digits or signs, such as `iphone5`."""
        parts = _LETTERS_OR_DIGITS.findall(word)
        cost = sum(4 + 2 * len(part) if part.isdigit() else self.cost(part) for part in parts)
        return min(cost, self.cost(word), CODE + self.shift + len(word))

    def _run_together(self, string: str, apart: bool) -> tuple[float, str]:
        """The cheapest way to cut a string into words: its cost, and the words with spaces."""
        known, listed, size = self.known, self.general.costs, len(string)
        first, join = (JOIN_APART, JOIN_APART) if apart else (FIRST_JOIN, JOIN)
        # For each end of a word: the cost so far, and the word's start.
        best = {0: (first - 2 * join, 0)}
        for start in range(size):
            if start not in best or (best[start][0] > 4 * start + 10 and not apart):
                continue
            so_far = best[start][0] + join
            for end in range(start + 1, min(start + LONGEST_WORD, size) + 1):
                word = string[start:end]
                if word in known:
                    cost = known[word]
                elif (apart or end - start > 5) and word in listed:
                    cost = listed[word] + self.shift + DOUBT * (not apart)
                elif apart and word.isdigit():
                    cost = 4 + 2 * len(word)
                else:
                    continue
                cost += so_far + _INITIALS * (end - start < 3 and cost > 8 + self.shift)
                if end not in best or cost < best[end][0]:
                    best[end] = cost, start
        if size not in best or best[size][1] == 0:
            return math.inf, string
        end, words = size, []
        while end:
            words.append(string[best[end][1] : end])
            end = best[end][1]
        return best[size][0], " ".join(reversed(words))

    def _weighed(self, string: Written, case: _Case) -> Readings:
        word, costs = string.word, case.costs
        if len(costs) > 1 and not string.apart and negated_stem(word, self.is_correct):
            costs = {r: cost for r, cost in costs.items() if r == word or has_negative_affix(r)}
        if len(costs) == 1:
            return ((next(iter(costs)), 1.0),)
        others = sorted(costs.keys() - {word}, key=lambda reading: (costs[reading], reading))
        best = others[0]
        corrected = self._is_mended(string, best, case)
        if corrected and (" " in best or "'" in best):  # Several words cannot be mixed with one.
            return ((best, 1.0),)
        if "'" in word:
            return ((best if corrected else word, 1.0),)
        others = [reading for reading in others[:_MOST_READINGS] if "'" not in reading]
        if corrected:
            single = [reading for reading in others if " " not in reading]
            odds = {r: math.exp(costs[best] - costs[r]) for r in single}
            odds[word] = math.exp(min(costs[best] - costs[word], 0)) / 4
            return weighted(odds, _LEAST_WEIGHT)
        # The word stays, but its vector leans toward what it may be a typo of.
        odds = {r: math.exp(min(costs[word] - costs[r], 50)) for r in others if not negates(r)}
        odds = {reading: value for reading, value in odds.items() if value >= _LEAST_WEIGHT}
        total = sum(odds.values())
        own = max(1 / (1 + total), OWN_SHARE)
        return (word, own), *((r, (1 - own) * value / total) for r, value in odds.items())

    def _is_mended(self, string: Written, reading: str, case: _Case) -> bool:
        """Whether a string is taken for its cheapest other reading, rather than for itself."""
        word, cost, listed = string.word, case.costs[reading], self.general.costs
        is_disguised = string.apart or (reading in case.plain and word not in self.known)
        if not is_disguised and (self.is_correct(word) or _ABBREVIATED.fullmatch(word)):
            return False
        is_doubted = string.careless and " " not in reading
        if not (is_doubted or is_disguised) and self._may_be_derived(word, reading):
            return False
        if word not in listed or word in self.domain.costs or " " in reading:
            return cost < case.costs[word]
        head_start = string.capitals / 2 - CARELESS_DOUBT * string.careless
        slips = cost - self.cost(reading) - MISSPELLING
        meant_cost = min(self.cost(reading), listed.get(reading, math.inf))
        signs = evidence(word, reading, meant_cost, slips, listed)
        weights = map(self.slips.weights["listed"].__getitem__, EVIDENCE)
        return sum(map(operator.mul, weights, signs)) - head_start > LEAST_DOUBT

    def _may_be_derived(self, word: str, reading: str) -> bool:
        """Whether a string could be a compound of its reading's words, or a form of its one."""
        parts = reading.split(" ")
        if len(parts) == 2:  # As `mudcrab`. Elsewhere, the words of grammar are also affixes.
            has_meaning = [self.cost(part) > _GRAMMATICAL for part in parts]
            if self.keeps_ends:
                return any(has_meaning)
            is_phrase = word not in self.general.costs and sum(map(self.cost, parts)) < _PHRASE
            return all(has_meaning) and not is_phrase
        if not self.keeps_ends or len(parts) > 2 or not _SPELLABLE.fullmatch(word):
            return False
        written, meant = without_accents(word), without_accents(reading)
        is_longer_form = written != meant and written.startswith(meant)
        return is_longer_form or (written[0], written[-1]) != (meant[0], meant[-1])

    def to_config(self) -> dict[str, Any]:
        """Plain data for `from_config`."""
        return {
            "general": [list(group) for group in self.general.groups],
            "domain": [list(group) for group in self.domain.groups],
            "shift": self.shift,
            "novelty": self.novelty,
            "aliases": self.aliases,
            "slips": self.slips.weights,
            "keeps_ends": self.keeps_ends,
            "vouched": self._vouched,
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
            bool(config["keeps_ends"]),
            vouched=str(config["vouched"]),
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


def may_be_a_slip(word: str, cost: float) -> bool:
    """Whether a known word is short and rare enough to be made by a slip in another."""
    return cost > _RARE and 2 < len(word) <= _SHORT and word.isalpha()


def _offer(costs: dict[str, float], reading: str, cost: float) -> None:
    if cost < costs.get(reading, math.inf):
        costs[reading] = cost


def _may_hide_a_word(code: str) -> bool:
    """Short codes that start or end with a digit, such as `b12`, spell too many words by chance."""
    return len(code) > 3 or (len(code) == 3 and not (code[0].isdigit() or code[-1].isdigit()))


def _may_be_letters(number: str) -> bool:
    """Whether a number with a unit, such as `533m`, is long and odd enough to be a word."""
    return len(number) > 3 and number[0].isdigit() and "00" not in number
