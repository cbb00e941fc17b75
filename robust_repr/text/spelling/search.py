"""Finds the words that a string may be a typo of, and what each typo costs.

The cost is a weighted sum of `FEATURES`. The chief one is an edit distance in which each edit has
its own cost (Kernighan, Church and Gale, 1990). The error model has tables of those in tenths of
a nat: `replace[meant, written]`, `drop[before, meant]`, `add[before, written]` and
`swap[first meant, second meant]`.
"""

import math

from ..compiling import kernel, pointer
from .keys import (
    BY_SOUND,
    KEY_BITS,
    LONGEST_WORD,
    RUN_BITS,
    Spelling,
    extended_run,
    list_search_keys,
    sound_key,
)
from .scratch import SHORTLIST, Scratch, Search
from .strings import SPACE, String, at, string_in
from .tables import (
    BUCKET_BITS,
    FEATURES,
    KEY_FILTER_BITS,
    KINDS,
    RANK_BITS,
    REPEAT,
    START,
    Rank,
    Tables,
)

ACCENT = 8  # The cost, in tenths of a nat, of a letter that is right but for its accent.
FAR = 10_000  # An edit distance, in tenths of a nat, that no two words have.
REPLACE, DROP, ADD, SWAP = range(4)
(
    _EDITS, _FURTHER_EDITS, _FIRST_LETTER, _LAST_LETTER, _SOUND, _CONSONANTS, _LETTER_SET,
    _SAME_START, _LENGTH, _SHORTENING, _CONSTANT,
) = range(len(FEATURES))  # fmt: skip
_PER_KEY = 14  # Of the words that share a key, only the commonest are compared.
_ONE_EDIT = 7.0  # About the most that one typo costs.
_VOWELS = sum(1 << KINDS.index(letter) for letter in "aeiouy")
_RANK_MASK = (1 << RANK_BITS) - 1
_LOG_LENGTHS = tuple(math.log(max(size, 1) / 8) for size in range(LONGEST_WORD + 1))


@kernel
def ranked_word(tables: Tables, rank: Rank) -> String:
    """Return the word at index `rank` of the searchable words, which are sorted by frequency."""
    start, size = tables.ranked_start[rank], tables.ranked_size[rank]
    return string_in(tables, pointer(tables.letters), start, size, tables.ranked[rank])


@kernel
def describe(tables: Tables, spelling: Spelling, word: String, edit: int) -> None:
    """Fill `spelling` with a word's letters, and the typo cost of `edit` at each letter.

    `edit` is `ADD` (the letter was inserted) or `DROP` (the letter was left out).
    """
    before, bare_before = START, -1
    for i in range(word.size):
        letter = at(word, i)
        bare, kind = tables.bare[letter], tables.kind[letter]
        spelling.letters[i], spelling.bare[i], spelling.kinds[i] = letter, bare, kind
        spelling.costs[i] = tables.edit_costs[edit, REPEAT if bare == bare_before else before, kind]
        before, bare_before = kind, bare
    spelling.size, spelling.bare[word.size] = word.size, 0


@kernel
def start_search(tables: Tables, search: Search, word: String, depth: int) -> bool:
    """Prepare to find the words within `depth` typos of `word`. Return False if none can be."""
    if not 2 < word.size <= LONGEST_WORD:
        return False
    written, letter_set = search.written, 0
    describe(tables, written, word, ADD)
    for i in range(word.size):
        written.sounds[i] = tables.sound[written.letters[i]]
        letter_set |= 1 << written.kinds[i]
    written.letter_set, written.sound = letter_set, sound_key(written)
    list_search_keys(written, depth)
    kept = 0
    for i in range(written.key_count):  # Most keys are in no word. This loop has no branch.
        bit = written.keys[i] >> KEY_BITS - KEY_FILTER_BITS
        written.keys[kept], written.deletions[kept] = written.keys[i], written.deletions[i]
        kept += int(tables.key_filter[bit >> 3] & 1 << (bit & 7) != 0)
    written.key_count = kept
    for i in range(kept):  # A loop of its own lets the processor overlap these reads.
        place = tables.first_entry[written.keys[i] >> KEY_BITS - BUCKET_BITS]
        written.places[i] = place + (tables.index[place] >> RANK_BITS + 2 < written.keys[i])
    return kept > 0


@kernel
def fill_shortlist(tables: Tables, search: Search, first: Rank, last: Rank, limit: float) -> int:
    """Put the likeliest corrections in `search.shortlist`, and return how many there are.

    Only words from frequency rank `first` to just before `last` are searched. They are ordered by a
    low estimate of their cost (−ln probability), which must be under `limit`.
    """
    size = 0
    for k in range(search.written.key_count):
        key, extra = search.written.keys[k], search.written.deletions[k]
        cheapest = 6.0 if extra == BY_SOUND else 3.5 * extra
        if tables.ranked_cost[first] + cheapest - 0.5 >= limit:
            continue
        end = tables.first_entry[(key >> KEY_BITS - BUCKET_BITS) + 1]
        start = _first_entry(tables, key, first, search.written.places[k], end)
        for place in range(start, min(end, start + _PER_KEY)):
            entry = tables.index[place]
            rank, missing = entry >> 2 & _RANK_MASK, entry & 3
            if entry >> RANK_BITS + 2 != key or rank >= last:
                break
            if tables.ranked_cost[rank] + cheapest - 0.5 >= limit:
                break
            typos = 3.5 * max(extra, missing) + 1.5 * min(extra, missing)
            rough = tables.ranked_cost[rank] + (6.0 if extra == BY_SOUND else typos)
            if rough - 0.5 < limit:
                size = _insert(search, size, int(10 * rough) << RANK_BITS | rank)
    return size


@kernel
def _first_entry(tables: Tables, key: int, rank: Rank, low: int, high: int) -> int:
    """Binary-search the typo index from `low` to `high`, and return where (key, rank) belongs."""
    wanted = (key << RANK_BITS | rank) << 2
    while low < high:
        middle = (low + high) >> 1
        if tables.index[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def shortlisted(search: Search, i: int) -> Rank:
    """Return the frequency rank of the search's `i`-th likeliest correction."""
    return search.shortlist[i] & _RANK_MASK


@kernel
def _insert(search: Search, size: int, item: int) -> int:
    """Insert `item` in the sorted shortlist of `size` corrections, and return the new size.

    An item packs a cost and a word's rank. Each word is kept once, at its lowest cost.
    """
    shortlist = search.shortlist
    if size == SHORTLIST and item >= shortlist[size - 1]:
        return size
    place = 0
    while place < size and (shortlist[place] ^ item) & _RANK_MASK:
        place += 1
    if place < size and shortlist[place] <= item:
        return size
    size = min(max(size, place + 1), SHORTLIST)
    while place and shortlist[place - 1] > item:
        shortlist[place] = shortlist[place - 1]
        place -= 1
    shortlist[place] = item
    return size


@kernel
def typo_cost(tables: Tables, search: Search, rank: Rank, limit: float) -> float:
    """Return the cost (−ln probability) of mistyping the word of this rank as `search.written`.

    The result may be infinite if the cost is over `limit`. The `FEATURES` are left in
    `search.features`, for the script that fits their weights.
    """
    written, meant, features = search.written, ranked_word(tables, rank), search.features
    different = written.letter_set ^ tables.ranked_letter_set[rank]
    shared, most_shared = 0, min(written.size, meant.size, 4)
    while shared < most_shared and written.bare[shared] == tables.bare[at(meant, shared)]:
        shared += 1
    features[_FIRST_LETTER] = shared == 0
    features[_LAST_LETTER] = (
        written.bare[written.size - 1] != tables.bare[at(meant, meant.size - 1)]
    )
    features[_SOUND] = written.sound != tables.ranked_sound[rank]
    features[_CONSONANTS] = _bit_count(different & ~_VOWELS)
    features[_LETTER_SET] = _bit_count(different)
    features[_SAME_START] = shared
    features[_LENGTH] = _LOG_LENGTHS[meant.size]
    features[_SHORTENING] = meant.size > written.size
    features[_CONSTANT] = 1
    features[_EDITS] = features[_FURTHER_EDITS] = 0

    # The edit distance is the slow part, so work out the largest that could meet the limit.
    left, weights = limit - _weighted_sum(tables, search), tables.feature_weights
    beyond_one = (left - _ONE_EDIT * weights[_EDITS]) / (weights[_EDITS] + weights[_FURTHER_EDITS])
    most = int(min(10 * max(left / weights[_EDITS], _ONE_EDIT + beyond_one) + 1, FAR))
    if most < 0:
        return math.inf
    describe(tables, search.meant, meant, DROP)
    distance = edit_distance(tables, search, most)
    if distance > most:
        return math.inf
    features[_EDITS] = distance / 10
    features[_FURTHER_EDITS] = max(distance / 10 - _ONE_EDIT, 0.0)
    return _weighted_sum(tables, search)


@kernel
def _weighted_sum(tables: Tables, search: Search) -> float:
    total = 0.0
    for i in range(len(search.features)):
        total += tables.feature_weights[i] * search.features[i]
    return total


@kernel
def edit_distance(tables: Tables, search: Search, limit: int) -> int:
    """Return the weighted edit distance from `search.meant` to `search.written`.

    The unit is a tenth of a nat. If the distance is over `limit`, the large constant `FAR` may be
    returned instead.
    """
    written, meant, best = search.written, search.meant, search.distances
    for j in range(meant.size):
        best[0, j + 1] = best[0, j] + meant.costs[j]
    least_before = 0
    for i in range(written.size):
        bare, added = written.bare[i], written.costs[i]
        bare_before = written.bare[i - 1] if i else -1
        best[i + 1, 0] = least = left = best[i, 0] + added
        for j in range(meant.size):
            if bare == meant.bare[j]:
                cost = best[i, j] + (ACCENT if written.letters[i] != meant.letters[j] else 0)
            else:
                cost = best[i, j] + tables.edit_costs[REPLACE, meant.kinds[j], written.kinds[i]]
            cost = min(cost, best[i, j + 1] + added, left + meant.costs[j])
            if bare_before == meant.bare[j] and j > 0 and bare == meant.bare[j - 1]:
                swap = tables.edit_costs[SWAP, meant.kinds[j - 1], meant.kinds[j]]
                cost = min(cost, best[i - 1, j - 1] + swap)
            best[i + 1, j + 1] = left = cost
            least = min(least, cost)
        if min(least, least_before) > limit:  # A swap skips one row, but never two.
            return FAR
        least_before = least
    return best[written.size, meant.size]


@kernel
def oddness(tables: Tables, scratch: Scratch, word: String) -> float:
    """Return how unlike a word a string is: −ln of its probability in a letter 4-gram model."""
    hundredths = 0
    for i in range(-4, word.size + 1):
        letter = at(word, i) if 0 <= i < word.size else SPACE
        chance, seen, shorter = 1 / 40, tables.run_total, 0
        for length in range(4):  # Each longer run refines the estimate from the shorter ones.
            run = extended_run(shorter, letter)
            found = tables.run_counts[length, run & (1 << RUN_BITS) - 1]
            chance = (min(found, seen) + 8 * chance) / (seen + 8)
            shorter, seen = scratch.run_hashes[length], scratch.run_counts[length]
            scratch.run_hashes[length], scratch.run_counts[length] = run, found
        if i >= 0:
            hundredths += round(-100 * math.log(chance))
    return hundredths / 100


@kernel
def _bit_count(number: int) -> int:
    found = 0
    while number:
        number, found = number & number - 1, found + 1
    return found
