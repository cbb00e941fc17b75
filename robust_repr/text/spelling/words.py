"""What the shape of a word says: whether it is a number, a negation or a listed misspelling."""

import math

from ..compiling import kernel
from .characters import CONSONANT, DIGIT, VOWEL
from .keys import EMPTY_HASH, HASH_BITS, extended_hash
from .scratch import Scratch
from .strings import (
    APOSTROPHE,
    SPACE,
    String,
    at,
    find,
    finish,
    hash_of,
    id_of,
    is_a,
    is_all,
    occurrences,
    push,
    skip,
    spelling_of,
)
from .tables import (
    ASSIMILATED_PREFIX,
    CLITIC,
    ENDING,
    EVIDENCE,
    NEGATION,
    NEGATIVE_PREFIX,
    NEGATIVE_SUFFIX,
    NUMERAL,
    ORDINAL,
    PREFIX,
    ROLE_FILTER_BITS,
    SUFFIX,
    UNIT,
    UNLISTED,
    VOUCHED,
    Tables,
    WordId,
)

_E, _I, _N = map(ord, "ein")
_WITH_ENDING, _STEM, _STEM_AND_E = range(3)  # The relatives of `hoping`: `hopings`, `hop`, `hope`.
(
    _BIAS, _OWN_COST, _MEANT_COST, _TYPO_COST, _LENGTH, _HAS_FAMILY, _HAS_OWN_FAMILY, _IS_FORM,
    _ALIKE, _ALIKE_AND_LONG,
) = range(len(EVIDENCE))  # fmt: skip


@kernel
def is_correct(tables: Tables, word: WordId) -> bool:
    """Return whether a word is known to be spelt correctly, so that it is never replaced."""
    return tables.known[word] < math.inf or tables.roles[word] & VOUCHED != 0


@kernel
def has_role(tables: Tables, text: String, start: int, end: int, roles: int) -> bool:
    """Return whether `text[start:end]` is in any of the fixed word sets that `roles` selects.

    `roles` is a bit mask of sets such as `NEGATION` and `SUFFIX`.
    """
    if not 0 <= start < end <= text.size:
        return False
    hashed = hash_of(EMPTY_HASH, text, start, end)
    if not tables.role_filter[hashed >> HASH_BITS - ROLE_FILTER_BITS] & roles:
        return False
    return tables.roles[find(tables, hashed)] & roles != 0


@kernel
def is_number(tables: Tables, word: String) -> bool:
    """Return whether a word is a quantity such as `50ft`, an ordinal or a Roman numeral."""
    digits = skip(word, 0, DIGIT)
    if not digits:
        return word.size > 2 and tables.roles[word.id] & NUMERAL != 0
    is_quantity = digits == word.size or has_role(tables, word, digits, word.size, UNIT)
    return is_quantity or has_role(tables, word, digits - 1, word.size, ORDINAL)


@kernel
def is_abbreviated(word: String) -> bool:
    """Return whether a word is a few consonants, such as `dlrs`."""
    return 2 <= word.size <= 5 and is_all(word, CONSONANT)


@kernel
def word_end(tables: Tables, reading: String, start: int) -> int:
    """Return the end of the word at `start`. `i don't` has the words `i`, `do` and `n't`."""
    end, has_apostrophe = start, False
    while end < reading.size and at(reading, end) != SPACE:
        has_apostrophe |= at(reading, end) == APOSTROPHE
        end += 1
    if has_apostrophe:
        for cut in range(max(end - 3, start + 1), end - 1):
            if has_role(tables, reading, cut, end, CLITIC):
                return cut
    return end


@kernel
def next_word(reading: String, end: int) -> int:
    """Return where the next word of a string starts, after the word that ends at `end`."""
    return end + 1 if at(reading, end) == SPACE else end


@kernel
def negates(tables: Tables, reading: String) -> bool:
    """Return whether a string contains a negation, such as `not`, `never` or `n't`."""
    start = 0
    while start < reading.size:
        end = word_end(tables, reading, start)
        is_nt = at(reading, start) == _N and at(reading, start + 1) == APOSTROPHE
        if is_nt or has_role(tables, reading, start, end, NEGATION):
            return True
        start = next_word(reading, end)
    return False


@kernel
def _negative_prefix_size(tables: Tables, word: String) -> int:
    """Return the length of a word's negating prefix, such as `un` or `dis`, or 0 if none."""
    if has_role(tables, word, 0, 2, NEGATIVE_PREFIX):
        return 2
    if has_role(tables, word, 0, 3, ASSIMILATED_PREFIX):
        return 2
    return 3 if has_role(tables, word, 0, 3, NEGATIVE_PREFIX) else 0


@kernel
def has_negative_suffix(tables: Tables, word: String) -> bool:
    """Return whether a word ends in `less`."""
    return has_role(tables, word, word.size - 4, word.size, NEGATIVE_SUFFIX)


@kernel
def has_negative_affix(tables: Tables, reading: String) -> bool:
    """Return whether a string is one word with a negating prefix (`un`) or suffix (`less`)."""
    if occurrences(reading, SPACE):
        return False
    return has_negative_suffix(tables, reading) or _negative_prefix_size(tables, reading) > 0


@kernel
def negated_stem(tables: Tables, word: String) -> WordId:
    """Return the id of a word without its negating affix (`funny` for `unfunny`).

    Return `UNLISTED` if there is no such affix, or if the rest is not a known word.
    """
    prefix = _negative_prefix_size(tables, word)
    starts_with_in = prefix == 2 and at(word, 0) == _I and at(word, 1) == _N
    if prefix and word.size - prefix >= (6 if starts_with_in else 3):  # Not `infact`.
        stem = id_of(tables, word, prefix, word.size)
        if is_correct(tables, stem):
            return stem
    if word.size > 6 and has_negative_suffix(tables, word):
        stem = id_of(tables, word, 0, word.size - 4)
        if is_correct(tables, stem):
            return stem
    return UNLISTED


@kernel
def stem_cost(tables: Tables, word: String) -> float:
    """Return −ln of the frequency of a word without its prefix or suffix, or else infinity."""
    end, without_suffix, without_prefix = word.size, math.inf, math.inf
    for length in range(1, min(end - 4, 5) + 1):
        if has_role(tables, word, end - length, end, SUFFIX):
            without_suffix = tables.cost[id_of(tables, word, 0, end - length)]
        if has_role(tables, word, 0, length, PREFIX):
            without_prefix = tables.cost[id_of(tables, word, length, end)]
    return min(without_suffix, without_prefix)


@kernel
def without_accents(tables: Tables, scratch: Scratch, word: String) -> String:
    """Return a word without its accents."""
    start = scratch.used
    for i in range(word.size):
        if tables.bare[at(word, i)]:
            push(scratch, tables.bare[at(word, i)])
    return finish(tables, scratch, start)


@kernel
def misspelling_odds(
    tables: Tables, scratch: Scratch, word: String, meant: String, typo_cost: float
) -> float:
    """Return the log odds that a word of the frequency list is a misspelling of `meant`.

    A misspelling is much rarer than its word, is a cheap typo away, and often sounds alike. A real
    word tends to be short, and to have a stem or other forms that are about as common as itself.
    These features are left in `scratch.evidence`, for the script that fits their weights.
    """
    own_cost, evidence = tables.listed[word.id], scratch.evidence
    evidence[_HAS_FAMILY] = evidence[_HAS_OWN_FAMILY] = 0
    for ending_id in tables.endings:
        ending = spelling_of(tables, ending_id)
        stem, meant_stem = word.size - ending.size, meant.size - ending.size
        if id_of(tables, meant, meant_stem, meant.size) != ending_id:
            meant_stem = meant.size
        has_ending = stem > 2 and id_of(tables, word, stem, word.size) == ending_id
        for form in range(_STEM_AND_E + 1 if has_ending else _WITH_ENDING + 1):
            relative = _relative(tables, word, stem, ending, form)
            if tables.listed[relative] < own_cost + 2 and relative != meant.id:
                evidence[_HAS_FAMILY] = 1
                # `seperated` does not vouch for `seperate`: it is as much rarer than `separated`.
                meant_relative = _relative(tables, meant, meant_stem, ending, form)
                if tables.listed[meant_relative] > tables.listed[relative] - 2:
                    evidence[_HAS_OWN_FAMILY] = 1
    is_form = _adds_ending(tables, word, meant) or _adds_ending(tables, meant, word)
    evidence[_BIAS] = 1
    evidence[_OWN_COST] = own_cost
    evidence[_MEANT_COST] = min(tables.cost[meant.id], tables.listed[meant.id])
    evidence[_TYPO_COST] = typo_cost
    evidence[_LENGTH] = math.log(word.size)
    evidence[_IS_FORM] = is_form
    evidence[_ALIKE] = _skeleton(word) == _skeleton(meant) and not is_form
    evidence[_ALIKE_AND_LONG] = evidence[_LENGTH] * evidence[_ALIKE]
    odds = 0.0
    for i in range(len(evidence)):
        odds += tables.evidence_weights[i] * evidence[i]
    return odds


@kernel
def _adds_ending(tables: Tables, longer: String, shorter: String) -> bool:
    """Return whether `longer` is `shorter` with an ending such as `ed`."""
    has_same_stem = id_of(tables, longer, 0, shorter.size) == shorter.id
    return has_same_stem and has_role(tables, longer, shorter.size, longer.size, ENDING)


@kernel
def _relative(tables: Tables, word: String, stem_size: int, ending: String, form: int) -> WordId:
    """Return the id of a related word: `word` plus `ending`, its stem, or its stem plus `e`.

    `form` selects which: `_WITH_ENDING`, `_STEM` or `_STEM_AND_E`.
    """
    if form == _WITH_ENDING:
        whole = hash_of(EMPTY_HASH, word, 0, word.size)
        return find(tables, hash_of(whole, ending, 0, ending.size))
    stem = hash_of(EMPTY_HASH, word, 0, stem_size)
    return find(tables, stem if form == _STEM else extended_hash(stem, _E))


@kernel
def _skeleton(word: String) -> int:
    """Return a hash of a word without its inner vowels, and with double letters made single."""
    hashed = EMPTY_HASH
    for i in range(word.size):
        if not (i and is_a(word, i, VOWEL)) and at(word, i) != at(word, i + 1):
            hashed = extended_hash(hashed, at(word, i))
    return hashed
