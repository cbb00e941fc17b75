"""Decides whether to correct a word, and gives weights to its candidate corrections."""

import math

from ..compiling import kernel
from .candidates import MISSPELLING, Context, is_rare_but_listed, list_candidates
from .characters import CONSONANT, DIGIT, HANGUL, IN_WORD, SPELLABLE, VOWEL
from .disguises import as_written_only, plain_spellings
from .keys import EMPTY_HASH, extended_hash
from .scratch import Options, Scratch
from .strings import (
    APOSTROPHE,
    SPACE,
    String,
    append,
    are_equal,
    at,
    emptied,
    exchange,
    find,
    id_of,
    is_a,
    is_all,
    occurrences,
    option,
    skip,
    spelling_of,
    view,
)
from .tables import COMMON, IN_DOMAIN, LEARNED_SUFFIX, LONGEST_WRITTEN, UNLISTED, Tables, WordId
from .words import (
    has_negative_affix,
    has_role,
    is_abbreviated,
    is_correct,
    is_number,
    misspelling_odds,
    negated_stem,
    negates,
    without_accents,
)

LEAST_ODDS = -0.5  # A rare listed word is corrected if its `misspelling_odds` are above this.
NOISY_ODDS = 2.75  # A noisy text adds so much to those odds.
OWN_SHARE = 0.15  # A word that is not corrected keeps at least this much of its own vector,
ABBREVIATION_SHARE = 0.8  # and an abbreviation this much.

# In a clean text, an unknown word may be jargon. It is corrected only if the typo costs under:
NEAR = 5.0  # in any case;
NEAR_IF_LIKELY = 11.5  # if the correction costs under LIKELY, or leads by CLEAR_LEAD;
NEAR_IF_FAMILIAR = 13.0  # if the correction costs under FAMILIAR.
LIKELY, CLEAR_LEAD, FAMILIAR = 11.0, 3.5, 9.0

# A word of three letters is an abbreviation if the general list has it at under ABBREVIATION, and
# under TYPO_RARITY above its correction. Typos such as `teh` are rarer than that.
ABBREVIATION, TYPO_RARITY = 16.0, 8.5
# Consonants may be a word less a vowel if the word costs under VOWEL_DROPPED_FROM, and the general
# list has the consonants at over DROPPED_VOWEL_RARITY above it. So `hrs` is not `hers`.
VOWEL_DROPPED_FROM, DROPPED_VOWEL_RARITY = 9.5, 5.0

_AS_WRITTEN, _BEST = 0, 1  # Places among the sorted candidates: the word, and its best correction.
_MOST_READINGS = 5
_PHRASE = 19.0  # Two words that cost less together are too common to make an unlisted compound.
_ZERO, _A = map(ord, "0a")


@kernel
def read_word(tables: Tables, scratch: Scratch, word: String, context: Context) -> Options:
    """Return a word's candidate corrections, likeliest first, with weights that sum to 1.

    The word as it is written may be one of them.

    Args:
        tables: The speller's lookup arrays.
        scratch: The thread's temporary space.
        word: A token in lower case.
        context: The word's surroundings.
    """
    alias = tables.alias[_without_apostrophes(tables, word)]
    if alias:
        return only_reading(scratch, spelling_of(tables, alias))
    is_long = word.size > LONGEST_WRITTEN
    is_figure = is_number(tables, word) and not (context.is_noisy and _may_be_letters(word))
    if is_figure or (is_long and not context.is_spaced_out) or is_a(word, 0, HANGUL):
        return only_reading(scratch, word)

    is_listed = is_rare_but_listed(tables, word) and not context.is_spaced_out
    if is_long or is_listed or tables.known[word.id] < math.inf:
        spellings = as_written_only(scratch, word)
    else:
        spellings = plain_spellings(tables, scratch, word)
    candidates = list_candidates(tables, scratch, word, spellings, context)
    if not context.is_spaced_out:
        _drop_lost_opposites(tables, candidates, word)
    if candidates.size == 1:
        return only_reading(scratch, word)
    _sort_corrections(candidates)

    best = option(tables, candidates, _BEST)
    if is_listed and not context.is_noisy and _is_listed_abbreviation(tables, word, best):
        return _leaning_readings(tables, scratch, candidates, ABBREVIATION_SHARE)
    if not _is_corrected(tables, scratch, candidates, spellings, context):
        if occurrences(word, APOSTROPHE):
            return only_reading(scratch, word)
        return _leaning_readings(tables, scratch, candidates, OWN_SHARE)
    if _is_several_words(best) or occurrences(word, APOSTROPHE):  # These cannot be mixed.
        return only_reading(scratch, best)
    return _corrected_readings(tables, scratch, candidates)


@kernel
def only_reading(scratch: Scratch, reading: String) -> Options:
    """Return a list of candidate corrections that holds only `reading`, with weight 1."""
    readings = emptied(scratch.readings)
    append(readings, reading, 1.0)
    return readings


@kernel
def normalise(readings: Options, least: float) -> None:
    """Sort candidates by weight, drop any under `least` times the top, and scale to sum 1."""
    weights = readings.values
    for i in range(1, readings.size):
        while i and weights[i] > weights[i - 1]:
            exchange(readings, i, i - 1)
            i -= 1
    while weights[readings.size - 1] < least * weights[0]:
        readings.size -= 1
    total = 0.0
    for i in range(readings.size):
        total += weights[i]
    for i in range(readings.size):
        weights[i] /= total


# ---- Preparing the candidates


@kernel
def _drop_lost_opposites(tables: Tables, candidates: Options, word: String) -> None:
    """Remove the candidates that lose a word's negating affix, as `funny` does for `unfunny`."""
    is_opposite = candidates.size > 1 and negated_stem(tables, word) != UNLISTED
    kept = 1
    for i in range(1, candidates.size):
        reading = option(tables, candidates, i)
        loses_affix = is_opposite and not has_negative_affix(tables, reading)
        if not (loses_affix or _loses_negative_a(tables, word, reading)):
            exchange(candidates, kept, i)
            kept += 1
    candidates.size = kept


@kernel
def _loses_negative_a(tables: Tables, word: String, reading: String) -> bool:
    """Return whether the correction `reading` drops a negating prefix `a`, as in `atraumatic`."""
    if not (tables.spares_jargon and at(word, 0) == _A and word.size > 6):
        return False
    if not is_correct(tables, id_of(tables, word, 1, word.size)):
        return False
    is_learned = has_role(tables, word, word.size - 2, word.size, LEARNED_SUFFIX)  # Not `amovie`.
    return at(reading, 0) != _A or (at(reading, 1) == SPACE and is_learned)


@kernel
def _sort_corrections(candidates: Options) -> None:
    """Sort all candidates but the first by cost, the cheapest first."""
    for i in range(_BEST + 1, candidates.size):
        while i > _BEST and candidates.values[i - 1] > candidates.values[i]:
            exchange(candidates, i, i - 1)
            i -= 1


# ---- Deciding whether to correct


@kernel
def _is_corrected(
    tables: Tables, scratch: Scratch, candidates: Options, spellings: Options, context: Context
) -> bool:
    """Return whether the written word (the first candidate) is replaced by its best correction."""
    word, best = option(tables, candidates, _AS_WRITTEN), option(tables, candidates, _BEST)
    own_cost, cost = candidates.values[_AS_WRITTEN], candidates.values[_BEST]
    typo_cost = cost - tables.cost[best.id] - MISSPELLING
    is_one_word, is_disguised = not occurrences(best, SPACE), context.is_spaced_out
    for i in range(1, spellings.size):
        is_disguised |= are_equal(best, option(tables, spellings, i))
    if not is_disguised:
        if is_correct(tables, word.id):
            return False
        if is_abbreviated(word):
            return not context.name_bonus and _drops_a_vowel(tables, word, best)
        if not (context.is_noisy and is_one_word) and _may_be_derived(tables, scratch, word, best):
            return False
        is_careful = is_one_word and not context.is_noisy
        if is_careful and _may_be_jargon(tables, best, typo_cost, own_cost - cost):
            return False
    if tables.listed[word.id] == math.inf or tables.roles[word.id] & IN_DOMAIN or not is_one_word:
        return cost < own_cost
    head_start = context.name_bonus / 2 - (NOISY_ODDS if context.is_noisy else 0.0)
    return misspelling_odds(tables, scratch, word, best, typo_cost) - head_start > LEAST_ODDS


@kernel
def _may_be_jargon(tables: Tables, best: String, typo_cost: float, lead: float) -> bool:
    """Return whether an unknown word is so unlike its correction `best` that it may be jargon.

    `typo_cost` is −ln of the typo's probability, and `lead` is the log odds of `best` over the
    word.
    """
    meant_cost = tables.cost[best.id]
    near = NEAR_IF_LIKELY if meant_cost < LIKELY or lead > CLEAR_LEAD else NEAR
    return tables.spares_jargon and typo_cost > (
        NEAR_IF_FAMILIAR if meant_cost < FAMILIAR else near
    )


@kernel
def _is_listed_abbreviation(tables: Tables, word: String, best: String) -> bool:
    """Return whether a short word, such as `otp`, is written too often to be a typo of `best`."""
    if not tables.spares_abbreviations or word.size != 3 or is_correct(tables, word.id):
        return False
    limit = min(ABBREVIATION, tables.listed[best.id] + TYPO_RARITY)
    return tables.listed[word.id] < limit and not _drops_a_vowel(tables, word, best)


@kernel
def _drops_a_vowel(tables: Tables, word: String, best: String) -> bool:
    """Return whether consonants such as `frm` are the common word `best` less a vowel."""
    if not (tables.reads_dropped_vowels and is_abbreviated(word) and best.size == word.size + 1):
        return False
    cut = skip(best, 0, CONSONANT)
    return (
        0 < cut < word.size
        and is_a(best, cut, VOWEL)
        and are_equal(view(word, 0, cut), view(best, 0, cut))
        and are_equal(view(word, cut, word.size), view(best, cut + 1, best.size))
        and tables.cost[best.id] < VOWEL_DROPPED_FROM
        and tables.listed[word.id] > tables.listed[best.id] + DROPPED_VOWEL_RARITY
    )


@kernel
def _may_be_derived(tables: Tables, scratch: Scratch, word: String, reading: String) -> bool:
    """Return whether `word` may be a compound or inflection of the correction `reading`."""
    spaces = occurrences(reading, SPACE)
    if spaces == 1:  # Such as `mudcrab`. Outside English, function words are also affixes.
        cut = skip(reading, 0, SPELLABLE | IN_WORD)
        left = tables.cost[id_of(tables, reading, 0, cut)]
        right = tables.cost[id_of(tables, reading, cut + 1, reading.size)]
        if tables.keeps_ends:
            return max(left, right) > COMMON
        is_phrase = tables.listed[word.id] == math.inf and left + right < _PHRASE
        return min(left, right) > COMMON and not is_phrase
    if not tables.keeps_ends or spaces or not is_all(word, SPELLABLE):
        return False
    written = without_accents(tables, scratch, word)
    meant = without_accents(tables, scratch, reading)
    if written.size > meant.size and are_equal(view(written, 0, meant.size), meant):
        return True
    has_same_end = at(written, written.size - 1) == at(meant, meant.size - 1)
    return not has_same_end or at(written, 0) != at(meant, 0)


# ---- Weighing the readings


@kernel
def _corrected_readings(tables: Tables, scratch: Scratch, candidates: Options) -> Options:
    """Return a misspelt word's likeliest corrections with weights, and at a low weight itself."""
    readings, costs = emptied(scratch.readings), candidates.values
    least = math.exp(-tables.margin)
    for i in range(_BEST, min(candidates.size, _BEST + _MOST_READINGS)):
        reading, odds = option(tables, candidates, i), math.exp(costs[_BEST] - costs[i])
        if odds >= least and not _is_several_words(reading):
            append(readings, reading, odds)
    own_odds = math.exp(min(costs[_BEST] - costs[_AS_WRITTEN], 0.0))
    append(readings, option(tables, candidates, _AS_WRITTEN), own_odds / 4)
    normalise(readings, least)
    return readings


@kernel
def _leaning_readings(
    tables: Tables, scratch: Scratch, candidates: Options, own_share: float
) -> Options:
    """Return an uncorrected word and the words that it may be a typo of, all with weights.

    The word itself comes first, with a weight of at least `own_share`.
    """
    readings = only_reading(scratch, option(tables, candidates, _AS_WRITTEN))
    costs, weights, total = candidates.values, readings.values, 0.0
    for i in range(_BEST, min(candidates.size, _BEST + _MOST_READINGS)):
        reading = option(tables, candidates, i)
        odds = math.exp(min(costs[_AS_WRITTEN] - costs[i], 50.0))
        if odds < math.exp(-tables.margin):
            break
        if not (occurrences(reading, APOSTROPHE) or negates(tables, reading)):
            append(readings, reading, odds)
            total += odds
    weights[0] = max(1 / (1 + total), own_share)
    for i in range(1, readings.size):
        weights[i] *= (1 - weights[0]) / total
    return readings


@kernel
def _is_several_words(reading: String) -> bool:
    return occurrences(reading, SPACE) + occurrences(reading, APOSTROPHE) > 0


@kernel
def _without_apostrophes(tables: Tables, word: String) -> WordId:
    if not occurrences(word, APOSTROPHE):
        return word.id
    hashed = EMPTY_HASH
    for i in range(word.size):
        if at(word, i) != APOSTROPHE:
            hashed = extended_hash(hashed, at(word, i))
    return find(tables, hashed)


@kernel
def _may_be_letters(number: String) -> bool:
    """Return whether a seeming quantity may be a word with digits for letters: `533m` (seem)."""
    for i in range(number.size):
        if at(number, i) == _ZERO and at(number, i + 1) == _ZERO:
            return False
    return number.size > 3 and is_a(number, 0, DIGIT)
