"""What the shape of a word says: if it is a number, a negation, a disguise or a misspelling."""

import math

from robust_repr.text.spelling.characters import ASCII, CONSONANT, DIGIT, VOWEL
from robust_repr.text.spelling.compiling import kernel
from robust_repr.text.spelling.keys import FIRST_HASH, extended_hash
from robust_repr.text.spelling.strings import (
    APOSTROPHE,
    SPACE,
    STAR,
    Workspace,
    are_equal,
    at,
    begin,
    extend,
    extend_by_letters,
    find,
    finish,
    hash_of,
    is_a,
    is_all,
    occurrences,
    push,
    size,
    skip,
    spelt,
    word,
    word_in,
)
from robust_repr.text.spelling.tables import (
    ASSIMILATED_PREFIX,
    CLITIC,
    ENDING,
    NEGATION,
    NEGATIVE_PREFIX,
    NEGATIVE_SUFFIX,
    NUMERAL,
    ORDINAL,
    PREFIX,
    SUFFIX,
    UNIT,
    VOUCHED,
    Tables,
)

STRETCHING = 1.5
SIGNS = 4.0  # For writing any of a word's letters as digits or signs.
ACCENTS = 3.0  # For adding accents to a word.
_MOST_SPELLINGS = 16
_E, _N, _T = map(ord, "ent")


@kernel
def is_correct(t: Tables, number: int) -> bool:
    """Whether a word is always read as itself, though its vector may lean toward others."""
    return t.known[number] < math.inf or t.roles[number] & VOUCHED != 0


@kernel
def has_role(t: Tables, w: Workspace, s: int, start: int, end: int, roles: int) -> bool:
    """Whether a part of a string is a word with any of these roles."""
    return t.roles[word_in(t, w, s, start, end)] & roles != 0


@kernel
def is_number(t: Tables, w: Workspace, s: int) -> bool:
    """Whether it is a quantity, ordinal or Roman numeral, some of which spell words: `50ft`."""
    digits, end = skip(t, w, s, 0, DIGIT), size(w, s)
    if not digits:
        return end > 2 and t.roles[word(w, s)] & NUMERAL != 0
    is_quantity = digits == end or has_role(t, w, s, digits, end, UNIT)
    return is_quantity or has_role(t, w, s, digits - 1, end, ORDINAL)


@kernel
def is_abbreviated(t: Tables, w: Workspace, s: int) -> bool:
    """As `dlrs` is."""
    return 2 <= size(w, s) <= 5 and is_all(t, w, s, CONSONANT)


@kernel
def word_end(t: Tables, w: Workspace, s: int, start: int) -> int:
    """Where the word ends that starts here in a reading. `i don't` is `i`, `do` and `n't`."""
    end, has_apostrophe = start, False
    while end < size(w, s) and at(w, s, end) != SPACE:
        has_apostrophe |= at(w, s, end) == APOSTROPHE
        end += 1
    for cut in range(max(end - 3, start + 1), end - 1 if has_apostrophe else 0):
        if has_role(t, w, s, cut, end, CLITIC):
            return cut
    return end


@kernel
def negates(t: Tables, w: Workspace, s: int) -> bool:
    """Whether a reading is or holds a negation, which no correction may lose or invent."""
    start = 0
    while start < size(w, s):
        end = word_end(t, w, s, start)
        is_nt = at(w, s, start) == _N and at(w, s, start + 1) == APOSTROPHE
        if is_nt or has_role(t, w, s, start, end, NEGATION):
            return True
        start = end + (at(w, s, end) == SPACE)
    return False


@kernel
def negative_prefix(t: Tables, w: Workspace, s: int) -> int:
    """The length of the `un`, `dis` or the like that a string starts with, or 0."""
    if has_role(t, w, s, 0, 2, NEGATIVE_PREFIX) or has_role(t, w, s, 0, 3, ASSIMILATED_PREFIX):
        return 2
    return 3 * has_role(t, w, s, 0, 3, NEGATIVE_PREFIX)


@kernel
def has_negative_affix(t: Tables, w: Workspace, s: int) -> bool:
    """Whether a reading is one word that starts or ends as an opposite does."""
    has_suffix = has_role(t, w, s, size(w, s) - 4, size(w, s), NEGATIVE_SUFFIX)
    return not occurrences(w, s, SPACE) and (has_suffix or negative_prefix(t, w, s) > 0)


@kernel
def negated_stem(t: Tables, w: Workspace, s: int) -> int:
    """The word that a string is the opposite of, as `funny` is of `unfunny`; or 0."""
    prefix, end = negative_prefix(t, w, s), size(w, s)
    shortest = 6 if prefix == 2 and at(w, s, 1) == _N and at(w, s, 0) < _N else 3  # `infact`
    stem = word_in(t, w, s, prefix, end)
    if prefix and end - prefix >= shortest and is_correct(t, stem):
        return stem
    stem = word_in(t, w, s, 0, end - 4) if has_role(t, w, s, end - 4, end, NEGATIVE_SUFFIX) else 0
    return stem if end > 6 and is_correct(t, stem) else 0


@kernel
def stem_cost(t: Tables, w: Workspace, s: int) -> float:
    """The cost of the word that is left without a common prefix or suffix."""
    end, by_suffix, by_prefix = size(w, s), math.inf, math.inf
    for length in range(1, min(end - 4, 5) + 1):
        if has_role(t, w, s, end - length, end, SUFFIX):
            by_suffix = t.cost[word_in(t, w, s, 0, end - length)]
        if has_role(t, w, s, 0, length, PREFIX):
            by_prefix = t.cost[word_in(t, w, s, length, end)]
    return min(by_suffix, by_prefix)


@kernel
def without_accents(t: Tables, w: Workspace, s: int) -> int:
    new = begin(w)
    for i in range(size(w, s)):
        if t.bare[at(w, s, i)]:
            push(w, t.bare[at(w, s, i)])
    return finish(t, w, new)


@kernel
def list_plain_spellings(t: Tables, w: Workspace, s: int) -> None:
    """List a word with its signs turned into letters and its stretches shortened, likeliest first.

    So `g000d` gives `good`, `god` and `goood`.
    """
    stretches = signs = w.spellings = 0
    for i in range(size(w, s)):
        stretches += _stretch_at(w, s, i) > 0
        signs += at(w, s, i) < 128 and t.stand_ins[at(w, s, i), 0] > 0
    shortenings = 1 << min(stretches, 4) if stretches else 0
    for choice in range(shortenings):
        shortened = _shortened(t, w, s, stretches, choice)
        if signs:
            _list_decoded(t, w, shortened, STRETCHING + SIGNS)
        else:
            _list(w, shortened, STRETCHING)
    if signs:
        _list_decoded(t, w, s, SIGNS)
    if not is_all(t, w, s, ASCII):
        bare = without_accents(t, w, s)
        if size(w, bare) and not are_equal(w, bare, s):
            _list(w, bare, ACCENTS)


@kernel
def _list(w: Workspace, s: int, cost: float) -> None:
    w.spelling[w.spellings], w.disguise[w.spellings] = s, cost
    w.spellings += 1


@kernel
def _stretch_at(w: Workspace, s: int, i: int) -> int:
    """The length of the run of three or more equal letters that starts here, or 0."""
    letter, end = at(w, s, i), i
    if letter == STAR or letter == at(w, s, i - 1):
        return 0
    while end < size(w, s) and at(w, s, end) == letter:
        end += 1
    return end - i if 2 < end - i < size(w, s) else 0


@kernel
def _shortened(t: Tables, w: Workspace, s: int, stretches: int, choice: int) -> int:
    """Each stretch becomes two letters, or one where `choice` has a bit for it."""
    new, i = begin(w), 0
    while i < size(w, s):
        length = _stretch_at(w, s, i)
        stretches -= length > 0
        extend(w, s, i, i + (2 - (choice >> stretches & 1) if length else 1))
        i += max(length, 1)
    return finish(t, w, new)


@kernel
def _list_decoded(t: Tables, w: Workspace, s: int, cost: float) -> None:
    """Each sign becomes its first meaning, or its second where `choice` has a bit for it."""
    for choice in range(_MOST_SPELLINGS - w.spellings):
        open_signs = 0
        for i in range(size(w, s)):
            open_signs += at(w, s, i) < 128 and t.stand_ins[at(w, s, i), 1] > 0
        if choice >> min(open_signs, 4):
            return
        new = begin(w)
        for i in range(size(w, s)):
            sign = at(w, s, i)
            if sign >= 128 or not t.stand_ins[sign, 0]:
                push(w, sign)
                continue
            is_open = t.stand_ins[sign, 1] > 0
            open_signs -= is_open
            meaning = choice >> min(open_signs, 4) & 1 if is_open else 0
            extend_by_letters(t, w, t.spelt_at[t.stand_ins[sign, meaning]])
        _list(w, finish(t, w, new), cost)


@kernel
def misspelling_odds(t: Tables, w: Workspace, s: int, meant: int, typo: float) -> float:
    """The log odds that a listed string is a misspelling, since a list of frequencies has those.

    A misspelling is much rarer than its word, a cheap typo away, and often sounds alike. A real
    word tends to be short, and to have a stem or other forms that are about as common as itself.
    The weights of this `EVIDENCE` are fitted.
    """
    own, evidence = t.listed[word(w, s)], w.evidence
    evidence[5] = evidence[6] = 0
    for ending in t.endings:
        end = spelt(t, w, ending)
        ours, theirs = size(w, s) - size(w, end), size(w, meant) - size(w, end)
        for form in range(3 if ours > 2 and word_in(t, w, s, ours, size(w, s)) == ending else 1):
            if word_in(t, w, meant, theirs, size(w, meant)) != ending:
                theirs = size(w, meant)
            relative = _form(t, w, s, ours, end, form)
            if t.listed[relative] < own + 2 and relative != word(w, meant):
                # `seperated` does not vouch for `seperate`: it is as much rarer than `separated`.
                evidence[5] = 1
                if t.listed[_form(t, w, meant, theirs, end, form)] > t.listed[relative] - 2:
                    evidence[6] = 1
    shorter, longer = (s, meant) if size(w, s) <= size(w, meant) else (meant, s)
    is_form = word_in(t, w, longer, 0, size(w, shorter)) == word(w, shorter)
    is_form = is_form and has_role(t, w, longer, size(w, shorter), size(w, longer), ENDING)
    is_alike = _skeleton(t, w, s) == _skeleton(t, w, meant) and not is_form
    evidence[0], evidence[1], evidence[3] = 1, own, typo
    evidence[2] = min(t.cost[word(w, meant)], t.listed[word(w, meant)])
    evidence[4], evidence[7], evidence[8] = math.log(size(w, s)), is_form, is_alike
    evidence[9] = evidence[4] * evidence[8]
    odds = 0.0
    for i in range(len(evidence)):
        odds += t.evidence_weights[i] * evidence[i]
    return odds


@kernel
def _form(t: Tables, w: Workspace, s: int, stem: int, ending: int, form: int) -> int:
    """The number of a string with an ending, of its stem, or of its stem with an `e`."""
    key = hash_of(w, FIRST_HASH, s, 0, stem if form else size(w, s))
    if form == 0:
        key = hash_of(w, key, ending, 0, size(w, ending))
    return find(t, extended_hash(key, _E) if form == 2 else key)


@kernel
def _skeleton(t: Tables, w: Workspace, s: int) -> int:
    """A hash of a word without its inner vowels, and with half of each double letter."""
    key = FIRST_HASH
    for i in range(size(w, s)):
        if not (i and is_a(t, w, s, i, VOWEL)) and at(w, s, i) != at(w, s, i + 1):
            key = extended_hash(key, at(w, s, i))
    return key
