"""What a written word may stand for.

One model explains every string. The writer chose a word, or a few, by their frequency; perhaps
misspelt it; and perhaps disguised the result. Or the string is a word that no list has. Each
explanation is a candidate with a cost, and a reading's weight follows from its cost.
"""

import math

from robust_repr.text.spelling.characters import ASCII, DIGIT, HANGUL, IN_WORD, LETTER, SPELLABLE
from robust_repr.text.spelling.compiling import kernel
from robust_repr.text.spelling.keys import FIRST_HASH, LONGEST_WORD, extended_hash
from robust_repr.text.spelling.search import (
    oddness,
    shortlist,
    shortlisted,
    start_search,
    typo_cost,
)
from robust_repr.text.spelling.strings import (
    APOSTROPHE,
    SPACE,
    STAR,
    Workspace,
    are_equal,
    at,
    begin,
    find,
    finish,
    is_a,
    is_all,
    occurrences,
    part,
    push,
    size,
    skip,
    spelt,
    word,
    word_in,
)
from robust_repr.text.spelling.tables import COMMON, IN_DOMAIN, LEARNED_SUFFIX, VOUCHED, Tables
from robust_repr.text.spelling.words import (
    STRETCHING,
    has_negative_affix,
    has_role,
    is_abbreviated,
    is_correct,
    is_number,
    list_plain_spellings,
    misspelling_odds,
    negated_stem,
    negates,
    stem_cost,
    without_accents,
)

MISSPELLING = 2.5  # The cost of misspelling a word at all.
DOUBT = 2.5  # Added to a rarer listed word, because lists count misspellings too.
LEAST_DOUBT = -0.5  # It is corrected if the log odds that it is one of those are above this,
NOISY_DOUBT = 2.75  # or this much less in a noisy text.
NOISY = 6.0  # In a noisy text, a string that no list has costs this much more.
OWN_SHARE = 0.15  # A word that is not corrected keeps at least this much of its own vector.
LETTERS = 0.8  # The weight of the letter model, which overrates the oddness of long words.
NEW_FORM = 3.0  # For a new form of a listed word,
RARER_THAN_LISTED = 22.0  # which would be listed itself if it cost much less than this.
FIRST_JOIN, JOIN = 7.5, 4.5  # For leaving out a space, and for each further one.
JOIN_APART = 2.0  # The same among letters set apart, where nothing shows a word's end.
OPPOSITE = 7.0  # For making a new word with a negative prefix or suffix.
CODE = 15.0  # A code such as `x4b0` costs at most this, and a nat a character.
# A word may be jargon unless its typo costs less than this: in any case; if the word meant is
# common or wins clearly; and if that is familiar from the training text.
NEAR, NEAR_IF_LIKELY, NEAR_IF_FAMILIAR = 5.0, 11.5, 13.0
LIKELY, CLEAR_LEAD, FAMILIAR = 11.0, 3.5, 9.0
LONGEST_WRITTEN = 64
SHORT = 6  # Typos often make words of no more letters.

_MOST_READINGS, _MOST_FITTING = 5, 14
_PHRASE = 19.0  # Two words that cost less together are too common to make an unlisted compound.
_INITIALS = 4.0  # Added to a rare string of one or two letters, as part of a longer one.
_ZERO, _A = map(ord, "0a")


@kernel
def read_word(t: Tables, w: Workspace, s: int, capitals: float, apart: bool, noisy: bool) -> None:
    """Choose the readings of a string, the likeliest first.

    Args:
        t: The tables.
        w: The workspace.
        s: The string's key.
        capitals: What its capitals are worth, in nats, as a sign that it is a name.
        apart: Whether its letters were set apart.
        noisy: Whether its text has many typos.
    """
    number, alias = word(w, s), t.alias[_without_apostrophes(t, w, s)]
    w.candidates = w.spellings = w.choices = 0
    is_long = size(w, s) > LONGEST_WRITTEN
    is_figure = is_number(t, w, s) and not (noisy and _may_be_letters(t, w, s))
    if alias or is_figure or (is_long and not apart) or is_a(t, w, s, 0, HANGUL):
        choose(w, spelt(t, w, alias) if alias else s, 1.0)
        return
    if not is_long and t.known[number] == math.inf:
        list_plain_spellings(t, w, s)
    searched = _offer_without_typos(t, w, s, capitals, apart, noisy)
    least = math.inf
    for i in range(w.candidates):
        least = min(least, w.cost[i])
    for i in range(-1, min(w.spellings, 2)):  # The string itself, and its likeliest spellings.
        spelling, disguise = (s, 0.0) if i < 0 else (w.spelling[i], w.disguise[i])
        if searched >> i + 1 & 1 and is_all(t, w, spelling, SPELLABLE):
            offer_typos(t, w, spelling, disguise + MISSPELLING, least + t.margin, t.margin)
    _weigh(t, w, s, capitals, apart, noisy)


@kernel
def choose(w: Workspace, s: int, weight: float) -> None:
    w.choice[w.choices], w.weight[w.choices] = s, weight
    w.choices += 1


@kernel
def normalise(w: Workspace, least: float) -> None:
    """Sort the choices, drop those under `least` times the first, and make the rest sum to 1."""
    for i in range(1, w.choices):
        while i and w.weight[i] > w.weight[i - 1]:
            w.choice[i], w.choice[i - 1] = w.choice[i - 1], w.choice[i]
            w.weight[i], w.weight[i - 1] = w.weight[i - 1], w.weight[i]
            i -= 1
    while w.weight[w.choices - 1] < least * w.weight[0]:
        w.choices -= 1
    total = 0.0
    for i in range(w.choices):
        total += w.weight[i]
    for i in range(w.choices):
        w.weight[i] /= total


@kernel
def offer_typos(t: Tables, w: Workspace, s: int, extra: float, limit: float, margin: float) -> None:
    """Offer the words that a string may be a typo of, for `extra` more than their own cost.

    None is offered that would cost more than `limit`, or `margin` more than the cheapest.
    """
    limit -= extra
    keys = start_search(
        t, w, s, 1 if t.listed[word(w, s)] < math.inf and size(w, s) <= SHORT else 2
    )
    for first, last in ((0, t.first_general), (t.first_general, t.ranks)):
        found = shortlist(t, w, keys, first, last, limit)
        for i in range(found):
            rank, w.shortlist_cost[i] = shortlisted(w, i), math.inf
            if t.ranked[rank] != word(w, s):
                w.shortlist_cost[i] = t.ranked_cost[rank] + typo_cost(t, w, size(w, s), rank)
                limit = min(limit, w.shortlist_cost[i] + margin)
        for i in range(found):
            if w.shortlist_cost[i] <= limit:
                number = t.ranked[shortlisted(w, i)]
                cost = w.shortlist_cost[i] + DOUBT * (not is_correct(t, number)) + extra
                _offer(w, spelt(t, w, t.alias[number] or number), cost)


@kernel
def _offer(w: Workspace, s: int, cost: float) -> None:
    for i in range(w.candidates):
        if are_equal(w, s, w.candidate[i]):
            w.cost[i] = min(w.cost[i], cost)
            return
    if cost < math.inf:
        w.candidate[w.candidates], w.cost[w.candidates] = s, cost
        w.candidates += 1


@kernel
def _offer_without_typos(
    t: Tables, w: Workspace, s: int, capitals: float, apart: bool, noisy: bool
) -> int:
    """Offer the string itself, and then what it disguises or runs together.

    Returns:
        Which spellings to seek typos in: a bit for the string, and one for each of its first two.
    """
    number, letters = word(w, s), skip(t, w, s, 0, LETTER)
    is_model = letters > 3 and letters < size(w, s) == skip(t, w, s, letters, DIGIT)  # `iphone5`
    is_usual = t.cost[number] < math.inf or is_correct(t, number) or is_model
    surcharge = NOISY * (noisy and not is_usual) - capitals
    is_spelt = is_all(t, w, s, SPELLABLE)
    is_listed = t.listed[number] < math.inf and is_all(t, w, s, ASCII)
    if t.known[number] < math.inf and not apart:
        _offer(w, s, t.known[number] + surcharge)
        return 1
    _offer(w, s, (_as_written(t, w, s) if is_spelt else _as_code(t, w, s)) + surcharge)
    if is_listed and not apart:
        for cut in range(1, min(size(w, s), 6)):
            left, right = word_in(t, w, s, 0, cut), word_in(t, w, s, cut, size(w, s))
            if t.listed[left] < COMMON and t.known[right] < math.inf:
                w.best_start[size(w, s)], w.best_start[cut] = cut, 0
                _offer(w, _with_spaces(t, w, s), t.known[left] + t.known[right] + FIRST_JOIN)
        w.spellings = 0
        return 1
    # Short codes that start or end with a digit, such as `b12`, spell too many words by chance.
    has_end_digit = is_a(t, w, s, 0, DIGIT) or is_a(t, w, s, 2, DIGIT)
    if not (is_spelt or noisy or size(w, s) > 2 + has_end_digit):
        return 0

    for i in range(w.spellings):
        alias, disguise = t.alias[word(w, w.spelling[i])], w.disguise[i]
        reading = spelt(t, w, alias) if alias else w.spelling[i]
        cost = t.cost[word(w, reading)]
        if is_spelt and disguise == STRETCHING:  # Names and new words get stretched too.
            cost = _as_written(t, w, reading) - capitals
        _offer(w, reading, cost + disguise)
    searched = int(is_spelt or apart) + 6 * (is_spelt or not capitals)
    to_cut = 1 + apart
    for i in range(-1, min(w.spellings, 2)):
        spelling, disguise = (s, 0.0) if i < 0 else (w.spelling[i], w.disguise[i])
        if occurrences(w, s, STAR):
            _offer_fitting(t, w, spelling, disguise + occurrences(w, s, STAR))
        if to_cut and searched >> i + 1 & 1:
            _offer_run_together(t, w, spelling, disguise, apart)
            to_cut -= 1
    return searched


@kernel
def _as_written(t: Tables, w: Workspace, s: int) -> float:
    """The cost of a string of letters being meant just as it is."""
    number = word(w, s)
    if t.roles[number] & IN_DOMAIN or t.known[number] < math.inf:
        return t.cost[number]
    new = t.novelty + t.shift + LETTERS * oddness(t, w, s)
    new = min(new, t.cost[negated_stem(t, w, s)] + OPPOSITE)
    if t.roles[number] & VOUCHED:
        return min(t.cost[number], new, RARER_THAN_LISTED + t.shift)
    if t.cost[number] == math.inf:
        new = min(new, max(stem_cost(t, w, s) + NEW_FORM, RARER_THAN_LISTED + t.shift))
    return min(t.cost[number] + DOUBT, new)


@kernel
def _as_code(t: Tables, w: Workspace, s: int) -> float:
    """The same for a string with digits or signs, such as `iphone5`."""
    cost, start = 0.0, 0
    for end in range(1, size(w, s) + 1):
        is_digit = is_a(t, w, s, start, DIGIT)
        if end == size(w, s) or is_a(t, w, s, end, DIGIT) != is_digit:
            cost += 4 + 2 * (end - start) if is_digit else t.cost[word_in(t, w, s, start, end)]
            start = end
    return min(cost, t.cost[word(w, s)], CODE + t.shift + size(w, s))


@kernel
def _offer_fitting(t: Tables, w: Workspace, s: int, extra: float) -> None:
    """Offer the commonest words that a string spells, where a star stands for any letter."""
    length = size(w, s)
    for first, last in ((0, t.first_general), (t.first_general, t.ranks)):
        found = 0
        for rank in range(first, last):
            if t.ranked_size[rank] == length and found < _MOST_FITTING:
                start, i = t.spelt_at[t.ranked[rank]], 0
                while i < length and (at(w, s, i) == STAR or at(w, s, i) == t.letters[start + i]):
                    i += 1
                if i == length:
                    _offer(w, spelt(t, w, t.ranked[rank]), t.cost[t.ranked[rank]] + extra)
                    found += 1


@kernel
def _offer_run_together(t: Tables, w: Workspace, s: int, extra: float, apart: bool) -> None:
    """Offer the cheapest way to cut a string into words."""
    length, join = size(w, s), JOIN_APART if apart else JOIN
    for end in range(length + 1):
        w.best_cost[end] = math.inf
    w.best_cost[0] = (JOIN_APART if apart else FIRST_JOIN) - 2 * join
    for start in range(length):
        if w.best_cost[start] == math.inf or (w.best_cost[start] > 4 * start + 10 and not apart):
            continue
        key, digits = FIRST_HASH, skip(t, w, s, start, DIGIT) if apart else 0
        for end in range(start + 1, min(start + LONGEST_WORD, length) + 1):
            key = extended_hash(key, at(w, s, end - 1))
            number = find(t, key)
            cost = t.known[number]
            if cost == math.inf and (apart or end - start > 5):
                cost = t.listed[number] + t.shift + DOUBT * (not apart)
            if cost == math.inf and end <= digits:
                cost = 4.0 + 2 * (end - start)
            is_initials = end - start < 3 and cost > 8 + t.shift
            cost += w.best_cost[start] + join + _INITIALS * is_initials
            if cost < w.best_cost[end]:
                w.best_cost[end], w.best_start[end] = cost, start
    if w.best_cost[length] < math.inf and w.best_start[length]:
        _offer(w, _with_spaces(t, w, s), w.best_cost[length] + extra)


@kernel
def _with_spaces(t: Tables, w: Workspace, s: int) -> int:
    """The string with a space before each word that `best_start` leads to from its end."""
    new, end = begin(w), size(w, s)
    while end:  # It is written backwards, and then turned round.
        for i in range(end - 1, w.best_start[end] - 1, -1):
            push(w, at(w, s, i))
        end = w.best_start[end]
        if end:
            push(w, SPACE)
    for i in range((w.top - new - 2) // 2):
        first, last = new + 2 + i, w.top - 1 - i
        w.heap[first], w.heap[last] = w.heap[last], w.heap[first]
    return finish(t, w, new)


@kernel
def _weigh(t: Tables, w: Workspace, s: int, capitals: float, apart: bool, noisy: bool) -> None:
    """Choose among the candidates, of which the first is the string itself."""
    is_opposite = w.candidates > 1 and not apart and negated_stem(t, w, s) > 0
    kept = 1
    for i in range(1, w.candidates):
        other, cost, place = w.candidate[i], w.cost[i], kept
        if (is_opposite and not has_negative_affix(t, w, other)) or (
            not apart and _drops_a(t, w, s, other)
        ):
            continue
        while place > 1 and w.cost[place - 1] > cost:
            w.candidate[place], w.cost[place] = w.candidate[place - 1], w.cost[place - 1]
            place -= 1
        w.candidate[place], w.cost[place] = other, cost
        kept += 1
    best = w.candidate[1]
    is_corrected = kept > 1 and _is_corrected(t, w, s, capitals, apart, noisy)
    # Several words cannot be mixed with one.
    is_several = is_corrected and occurrences(w, best, SPACE) + occurrences(w, best, APOSTROPHE) > 0
    if kept == 1 or is_several or occurrences(w, s, APOSTROPHE):
        choose(w, best if is_corrected else s, 1.0)
        return
    if not is_corrected:  # The word stays, but its vector leans toward what it may be a typo of.
        choose(w, s, 1.0)
    total, least = 0.0, math.exp(-t.margin)
    for i in range(1, min(kept, 1 + _MOST_READINGS)):
        other, odds = w.candidate[i], math.exp(min(w.cost[int(is_corrected)] - w.cost[i], 50.0))
        is_barred = occurrences(w, other, SPACE) > 0 if is_corrected else negates(t, w, other)
        if odds >= least and not is_barred and not occurrences(w, other, APOSTROPHE):
            choose(w, other, odds)
            total += odds
    if is_corrected:
        choose(w, s, math.exp(min(w.cost[1] - w.cost[0], 0.0)) / 4)
        normalise(w, least)
        return
    w.weight[0] = max(1 / (1 + total), OWN_SHARE)
    for i in range(1, w.choices):
        w.weight[i] *= (1 - w.weight[0]) / total


@kernel
def _is_corrected(
    t: Tables, w: Workspace, s: int, capitals: float, apart: bool, noisy: bool
) -> bool:
    """Whether a string is taken for its cheapest other candidate, rather than for itself."""
    number, best, cost = word(w, s), w.candidate[1], w.cost[1]
    is_disguised, is_one_word = apart, not occurrences(w, best, SPACE)
    for i in range(w.spellings):
        is_disguised |= are_equal(w, best, w.spelling[i])
    if not is_disguised and (is_correct(t, number) or is_abbreviated(t, w, s)):
        return False
    if not (is_disguised or (noisy and is_one_word)) and _may_be_derived(t, w, s, best):
        return False
    typo = cost - t.cost[word(w, best)] - MISSPELLING
    if t.spares_jargon and is_one_word and not (is_disguised or noisy):
        meant = t.cost[word(w, best)]
        near = NEAR_IF_LIKELY if meant < LIKELY or w.cost[0] - cost > CLEAR_LEAD else NEAR
        if typo > (NEAR_IF_FAMILIAR if meant < FAMILIAR else near):
            return False
    if t.listed[number] == math.inf or t.roles[number] & IN_DOMAIN or not is_one_word:
        return cost < w.cost[0]
    head_start = capitals / 2 - NOISY_DOUBT * noisy
    return misspelling_odds(t, w, s, best, typo) - head_start > LEAST_DOUBT


@kernel
def _may_be_derived(t: Tables, w: Workspace, s: int, reading: int) -> bool:
    """Whether a string could be a compound of its reading's words, or a form of its one."""
    spaces = occurrences(w, reading, SPACE)
    if spaces == 1:  # As `mudcrab`. Outside English, the words of grammar are also affixes.
        cut = skip(t, w, reading, 0, SPELLABLE | IN_WORD)
        left = t.cost[word_in(t, w, reading, 0, cut)]
        right = t.cost[word_in(t, w, reading, cut + 1, size(w, reading))]
        if t.keeps_ends:
            return max(left, right) > COMMON
        is_phrase = t.listed[word(w, s)] == math.inf and left + right < _PHRASE
        return min(left, right) > COMMON and not is_phrase
    if not t.keeps_ends or spaces or not is_all(t, w, s, SPELLABLE):
        return False
    written, meant = without_accents(t, w, s), without_accents(t, w, reading)
    ours, theirs = size(w, written), size(w, meant)
    is_longer_form = ours > theirs and are_equal(w, part(t, w, written, 0, theirs), meant)
    has_same_start = at(w, written, 0) == at(w, meant, 0)
    return (
        is_longer_form or not has_same_start or at(w, written, ours - 1) != at(w, meant, theirs - 1)
    )


@kernel
def _drops_a(t: Tables, w: Workspace, s: int, reading: int) -> bool:
    """Whether a reading loses the `a` of an opposite, such as `atraumatic`."""
    stem = word_in(t, w, s, 1, size(w, s))
    if not (t.spares_jargon and at(w, s, 0) == _A and size(w, s) > 6 and is_correct(t, stem)):
        return False
    is_learned = has_role(t, w, s, size(w, s) - 2, size(w, s), LEARNED_SUFFIX)  # Not `amovie`.
    return at(w, reading, 0) != _A or (at(w, reading, 1) == SPACE and is_learned)


@kernel
def _without_apostrophes(t: Tables, w: Workspace, s: int) -> int:
    key = FIRST_HASH
    for i in range(size(w, s)):
        if at(w, s, i) != APOSTROPHE:
            key = extended_hash(key, at(w, s, i))
    return find(t, key)


@kernel
def _may_be_letters(t: Tables, w: Workspace, s: int) -> bool:
    """Whether a number with a unit, such as `533m`, is long and odd enough to be a word."""
    for i in range(size(w, s)):
        if at(w, s, i) == _ZERO and at(w, s, i + 1) == _ZERO:
            return False
    return size(w, s) > 3 and is_a(t, w, s, 0, DIGIT)
