"""Lists what a written word may stand for.

One model explains every string. The writer chose a word, or a few, by their frequency; perhaps
misspelt it; and perhaps disguised the result. Or the string is a word that no list has. Each
explanation is a candidate with a cost. `speller.py` then chooses among the candidates.
"""

import math
from typing import NamedTuple

from ..compiling import kernel
from .characters import ASCII, DIGIT, LETTER, SPELLABLE
from .disguises import STRETCHING
from .keys import EMPTY_HASH, LONGEST_WORD, extended_hash
from .scratch import Options, Scratch
from .search import fill_shortlist, oddness, ranked_word, shortlisted, start_search, typo_cost
from .strings import (
    SPACE,
    STAR,
    String,
    append,
    are_equal,
    at,
    emptied,
    find,
    finish,
    id_of,
    is_a,
    is_all,
    may_start_word,
    occurrences,
    option,
    push,
    push_all,
    skip,
    spelling_of,
    view,
)
from .tables import (
    COMMON,
    IN_DOMAIN,
    INDEXED_PLACES,
    LONGEST_WRITTEN,
    VOUCHED,
    Rank,
    Tables,
)
from .words import is_correct, negated_stem, stem_cost

# Costs, in nats.
MISSPELLING = 2.5  # For misspelling a word at all.
DOUBT = 2.5  # Added to a rare listed word, because frequency lists count misspellings too.
NOISY = 6.0  # Added in a noisy text to a string that no list has.
NEW_FORM = 3.0  # For a new form of a listed word.
RARER_THAN_LISTED = 22.0  # An unlisted word costs at least this, or else a list would have it.
FIRST_JOIN, JOIN = 7.5, 4.5  # For leaving out a space, and for each further one.
JOIN_SPACED_OUT = 2.0  # The same among spaced-out letters, where nothing shows a word's end.
INITIALS = 4.0  # Added to a rare word of one or two letters within run-together words.
OPPOSITE = 7.0  # For making a new word with a negative prefix or suffix.
CODE = 15.0  # A code such as `x4b0` costs at most this, plus one for each character.

LETTER_MODEL_WEIGHT = 0.8  # That model overrates the oddness of long words.
SHORT = 6  # Typos often make real words of up to so many letters.
_SEARCHED_SPELLINGS = 3  # The word itself, and the first two spellings that it disguises.
_MOST_FITTING = 14  # From each word list, for a word with stars.


class Context(NamedTuple):
    """What the surroundings of a word say about it."""

    name_bonus: float  # How much cheaper its capitals make the word as written, as a name.
    is_spaced_out: bool  # Whether its letters were set apart, as in `b a d`.
    is_noisy: bool  # Whether its text has many typos.


@kernel
def is_rare_but_listed(tables: Tables, word: String) -> bool:
    """Return whether a word is ASCII and in the language's frequency list, so is no disguise."""
    return tables.listed[word.id] < math.inf and is_all(word, ASCII)


@kernel
def list_candidates(
    tables: Tables, scratch: Scratch, word: String, spellings: Options, context: Context
) -> Options:
    """Return a word's candidate corrections, each with its cost (−ln probability).

    The first candidate is the word itself.

    Args:
        tables: The speller's lookup arrays.
        scratch: The thread's temporary space.
        word: A token in lower case.
        spellings: The word, and the spellings that it may disguise; see `plain_spellings`.
        context: The word's surroundings.
    """
    candidates = emptied(scratch.candidates)
    append(candidates, word, _own_cost(tables, scratch, word, context))
    first, last = 0, 1  # The range of `spellings` that are searched for typos.
    if tables.known[word.id] < math.inf and not context.is_spaced_out:
        pass
    elif is_rare_but_listed(tables, word) and not context.is_spaced_out:
        _offer_after_function_word(tables, scratch, candidates, word)
    elif _is_short_code(word) and not context.is_noisy:
        return candidates
    else:
        is_letters = is_all(word, SPELLABLE)
        if not (is_letters or context.is_spaced_out):
            first = 1
        if is_letters or not context.name_bonus:
            last = min(spellings.size, _SEARCHED_SPELLINGS)
        _offer_undisguised(tables, scratch, candidates, spellings, context)
        _offer_starred(tables, candidates, spellings)
        for i in range(first, min(first + (2 if context.is_spaced_out else 1), last)):
            spelling, disguise = option(tables, spellings, i), spellings.values[i]
            _offer_run_together(tables, scratch, candidates, spelling, disguise, context)

    least = math.inf
    for i in range(candidates.size):
        least = min(least, candidates.values[i])
    for i in range(first, last):
        spelling, extra = option(tables, spellings, i), spellings.values[i] + MISSPELLING
        if is_all(spelling, SPELLABLE):
            _offer_typos(tables, scratch, candidates, spelling, extra, least + tables.margin)
    return candidates


@kernel
def _offer(tables: Tables, candidates: Options, reading: String, cost: float) -> None:
    """Add the candidate correction `reading`, or lower its cost if the list already has it."""
    for i in range(candidates.size):
        if candidates.ids[i] == reading.id and are_equal(reading, option(tables, candidates, i)):
            candidates.values[i] = min(candidates.values[i], cost)
            return
    if cost < math.inf:
        append(candidates, reading, cost)


@kernel
def _is_short_code(word: String) -> bool:
    """Return whether a string is a code such as `b12`, which would spell a word only by chance."""
    longest = 3 if is_a(word, 0, DIGIT) or is_a(word, 2, DIGIT) else 2
    return word.size <= longest and not is_all(word, SPELLABLE)


# ---- The word as it is written


@kernel
def _own_cost(tables: Tables, scratch: Scratch, word: String, context: Context) -> float:
    """Return the cost (−ln probability) that a word was meant just as it is written."""
    letters = skip(word, 0, LETTER)
    is_product = 3 < letters < word.size == skip(word, letters, DIGIT)  # Such as `iphone5`.
    is_usual = tables.cost[word.id] < math.inf or is_correct(tables, word.id) or is_product
    surcharge = (NOISY if context.is_noisy and not is_usual else 0.0) - context.name_bonus
    if tables.known[word.id] < math.inf and not context.is_spaced_out:
        return tables.known[word.id] + surcharge
    if is_all(word, SPELLABLE):
        return _cost_as_word(tables, scratch, word) + surcharge
    return _cost_as_code(tables, word) + surcharge


@kernel
def _cost_as_word(tables: Tables, scratch: Scratch, word: String) -> float:
    """Return the cost (−ln probability) of a string of letters as a known or a new word."""
    listed_cost = tables.cost[word.id]
    if tables.roles[word.id] & IN_DOMAIN or tables.known[word.id] < math.inf:
        return listed_cost
    new = tables.novelty + tables.shift + LETTER_MODEL_WEIGHT * oddness(tables, scratch, word)
    new = min(new, tables.cost[negated_stem(tables, word)] + OPPOSITE)
    if tables.roles[word.id] & VOUCHED:
        return min(listed_cost, new, RARER_THAN_LISTED + tables.shift)
    if listed_cost == math.inf:
        new = min(new, max(stem_cost(tables, word) + NEW_FORM, RARER_THAN_LISTED + tables.shift))
    return min(listed_cost + DOUBT, new)


@kernel
def _cost_as_code(tables: Tables, word: String) -> float:
    """Return the cost (−ln probability) of a string with digits or symbols, taken as written.

    It is explained either as words and numbers run together, or as a code such as `x4b0`.
    """
    cost, start = 0.0, 0
    for end in range(1, word.size + 1):
        is_digit = is_a(word, start, DIGIT)
        if end == word.size or is_a(word, end, DIGIT) != is_digit:
            if is_digit:
                cost += _number_cost(end - start)
            else:
                cost += tables.cost[id_of(tables, word, start, end)]
            start = end
    return min(cost, tables.cost[word.id], CODE + tables.shift + word.size)


@kernel
def _number_cost(digits: int) -> float:
    return 4.0 + 2 * digits


# ---- Disguises


@kernel
def _offer_undisguised(
    tables: Tables, scratch: Scratch, candidates: Options, spellings: Options, context: Context
) -> None:
    """Add to `candidates` each undisguised spelling that is a word, as `good` for `g00d`."""
    is_letters = is_all(option(tables, spellings, 0), SPELLABLE)
    for i in range(1, spellings.size):
        reading, disguise = option(tables, spellings, i), spellings.values[i]
        if tables.alias[reading.id]:
            reading = spelling_of(tables, tables.alias[reading.id])
        cost = tables.cost[reading.id]
        if is_letters and disguise == STRETCHING:  # Names and new words get stretched too.
            cost = _cost_as_word(tables, scratch, reading) - context.name_bonus
        _offer(tables, candidates, reading, cost + disguise)


@kernel
def _offer_starred(tables: Tables, candidates: Options, spellings: Options) -> None:
    """Add to `candidates` the commonest words that match a word with stars, such as `d*rn`."""
    stars = occurrences(option(tables, spellings, 0), STAR)
    for i in range(min(spellings.size, _SEARCHED_SPELLINGS) if stars else 0):
        pattern, extra = option(tables, spellings, i), spellings.values[i] + stars
        for word_list in range(2 if pattern.size <= LONGEST_WRITTEN else 0):
            _offer_fitting(tables, candidates, pattern, word_list, extra)


@kernel
def _offer_fitting(
    tables: Tables, candidates: Options, pattern: String, word_list: int, extra: float
) -> None:
    """Add to `candidates` the words that match `pattern`, in which a star is any letter.

    `word_list` is 0 for the training text's words and 1 for the language's. `extra` is added to
    each word's cost.
    """
    first = tables.first_of_size[word_list, pattern.size]
    last, found = tables.first_of_size[word_list, pattern.size + 1], 0
    for block in range(first // 32, (last + 31) // 32):
        possible = 0xFFFFFFFF  # A bit for each of 32 words.
        for i in range(min(pattern.size, INDEXED_PLACES)):
            if at(pattern, i) != STAR:
                possible &= tables.with_letter[i, at(pattern, i) % 32, block]
        place = 32 * block
        while possible:
            if possible & 1 and first <= place < last:
                word = ranked_word(tables, tables.by_size[place])
                if _fits(pattern, word):
                    _offer(tables, candidates, word, tables.cost[word.id] + extra)
                    found += 1
                    if found == _MOST_FITTING:
                        return
            possible, place = possible >> 1, place + 1


@kernel
def _fits(pattern: String, word: String) -> bool:
    i = 0
    while i < word.size and (at(pattern, i) == STAR or at(pattern, i) == at(word, i)):
        i += 1
    return i == word.size


# ---- Words run together


@kernel
def _offer_after_function_word(
    tables: Tables, scratch: Scratch, candidates: Options, word: String
) -> None:
    """Add to `candidates` each split into a function word and a known word: `of course`."""
    for cut in range(1, min(word.size, 6)):
        left = id_of(tables, word, 0, cut)
        if tables.listed[left] < COMMON:
            right = id_of(tables, word, cut, word.size)
            if tables.known[right] < math.inf:
                start = scratch.used
                push_all(scratch, view(word, 0, cut))
                push(scratch, SPACE)
                push_all(scratch, view(word, cut, word.size))
                cost = tables.known[left] + tables.known[right] + FIRST_JOIN
                _offer(tables, candidates, finish(tables, scratch, start), cost)


@kernel
def _offer_run_together(
    tables: Tables,
    scratch: Scratch,
    candidates: Options,
    word: String,
    extra: float,
    context: Context,
) -> None:
    """Add to `candidates` the likeliest split of a string into words, at `extra` more cost."""
    is_spaced_out, costs, starts = context.is_spaced_out, scratch.cut_costs, scratch.cut_starts
    join = JOIN_SPACED_OUT if is_spaced_out else JOIN
    for end in range(word.size + 1):
        costs[end] = math.inf
    costs[0] = (JOIN_SPACED_OUT if is_spaced_out else FIRST_JOIN) - 2 * join
    for start in range(word.size):
        if costs[start] == math.inf or (costs[start] > 4 * start + 10 and not is_spaced_out):
            continue
        hashed, digits_end = EMPTY_HASH, skip(word, start, DIGIT) if is_spaced_out else 0
        for end in range(start + 1, min(start + LONGEST_WORD, word.size) + 1):
            hashed = extended_hash(hashed, at(word, end - 1))
            if end > digits_end and not may_start_word(tables, hashed):
                break
            piece = find(tables, hashed)
            cost = tables.known[piece]
            if cost == math.inf and (is_spaced_out or end - start > 5):
                cost = tables.listed[piece] + tables.shift + (0.0 if is_spaced_out else DOUBT)
            if cost == math.inf and end <= digits_end:
                cost = _number_cost(end - start)
            is_initials = end - start < 3 and cost > 8 + tables.shift
            cost += costs[start] + join + (INITIALS if is_initials else 0.0)
            if cost < costs[end]:
                costs[end], starts[end] = cost, start
    if costs[word.size] < math.inf and starts[word.size]:
        _offer(tables, candidates, _with_spaces(tables, scratch, word), costs[word.size] + extra)


@kernel
def _with_spaces(tables: Tables, scratch: Scratch, word: String) -> String:
    """Return `word` with a space at each split point that `scratch.cut_starts` records."""
    start, end = scratch.used, word.size
    while end:  # The cuts are known from the end, so write backwards and then reverse.
        for i in range(end - 1, scratch.cut_starts[end] - 1, -1):
            push(scratch, at(word, i))
        end = scratch.cut_starts[end]
        if end:
            push(scratch, SPACE)
    letters = scratch.letters
    for i in range((scratch.used - start) // 2):
        first, last = start + i, scratch.used - 1 - i
        letters[first], letters[last] = letters[last], letters[first]
    return finish(tables, scratch, start)


# ---- Typos


@kernel
def _offer_typos(
    tables: Tables, scratch: Scratch, candidates: Options, word: String, extra: float, limit: float
) -> None:
    """Add to `candidates` the words that `word` may be a typo of, at `extra` more cost.

    A word is left out if its cost (−ln probability) is over `limit`, or is `tables.margin` above
    the lowest.
    """
    search, limit = scratch.search, limit - extra
    depth = 1 if tables.listed[word.id] < math.inf and word.size <= SHORT else 2
    if not start_search(tables, search, word, depth):
        return
    for first, last in ((0, tables.first_general), (tables.first_general, tables.ranks)):
        size = fill_shortlist(tables, search, Rank(first), Rank(last), limit)
        for i in range(size):
            rank, cost = shortlisted(search, i), math.inf
            if tables.ranked[rank] != word.id:
                cost = tables.ranked_cost[rank]
                cost += typo_cost(tables, search, rank, limit - cost)
                limit = min(limit, cost + tables.margin)
            search.exact_costs[i] = cost
        for i in range(size):
            if search.exact_costs[i] <= limit:
                meant = tables.ranked[shortlisted(search, i)]
                doubt = 0.0 if is_correct(tables, meant) else DOUBT
                reading = spelling_of(tables, tables.alias[meant] or meant)
                _offer(tables, candidates, reading, search.exact_costs[i] + doubt + extra)
