"""Finds the words that a string may be a typo of, and what each typo costs.

The cost is a weighted sum of `FEATURES`. The chief one is an edit distance in which each edit has
its own cost (Kernighan, Church and Gale, 1990). The error model has a table of those in tenths of
a nat: `replace[meant, written]`, `drop[before, meant]`, `add[before, written]` and
`swap[first meant, second meant]`.
"""

import math

from robust_repr.text.spelling.compiling import kernel
from robust_repr.text.spelling.keys import (
    BY_SOUND,
    KEY_BITS,
    LONGEST_WORD,
    RUN_BITS,
    Spelling,
    extended_run,
    search_keys,
    sound_key,
)
from robust_repr.text.spelling.strings import SHORTLIST, SPACE, Workspace, at, size
from robust_repr.text.spelling.tables import BUCKET_BITS, KINDS, RANK_BITS, REPEAT, START, Tables

ACCENT = 8  # The cost, in tenths of a nat, of a letter that is right but for its accent.
REPLACE, DROP, ADD, SWAP = range(4)
_PER_KEY = 14  # Of the words that share a key, only the commonest are worth a look.
_ONE_EDIT = 7.0  # About the most that one typo costs.
_VOWELS = sum(1 << KINDS.index(letter) for letter in "aeiouy")
_RANKS = (1 << RANK_BITS) - 1


@kernel
def describe(t: Tables, word: Spelling, length: int, edit: int) -> None:
    """Fill in the rest of a spelling from its `letters`, with the costs of adding or dropping."""
    for i in range(length):
        letter = word.letters[i]
        word.bare[i], word.sounds[i], word.kinds[i] = (
            t.bare[letter],
            t.sound[letter],
            t.kind[letter],
        )
        before = (
            START if i == 0 else REPEAT if word.bare[i] == word.bare[i - 1] else word.kinds[i - 1]
        )
        word.costs[i] = t.edit_costs[edit, before, word.kinds[i]]
    word.bare[length] = 0


@kernel
def start_search(t: Tables, w: Workspace, s: int, depth: int) -> int:
    """Make a string the `written` one. Returns its number of keys: 0 if it cannot be sought."""
    if not 2 < size(w, s) <= LONGEST_WORD:
        return 0
    for i in range(size(w, s)):
        w.written.letters[i] = at(w, s, i)
    describe(t, w.written, size(w, s), ADD)
    return search_keys(w.written, size(w, s), depth)


@kernel
def shortlist(t: Tables, w: Workspace, keys: int, first: int, last: int, limit: float) -> int:
    """List the nearest words of ranks `first` to `last`, by a rough and low estimate of cost."""
    found = 0
    for k in range(keys):
        key, extra, taken = w.written.keys[k], w.written.depths[k], 0
        bucket = key >> KEY_BITS - BUCKET_BITS
        for place in range(t.first_entry[bucket], t.first_entry[bucket + 1]):
            entry = t.index[place]
            rank, missing = entry >> 2 & _RANKS, entry & 3
            if entry >> RANK_BITS + 2 != key or not first <= rank < last:
                continue
            typos = 3.5 * max(extra, missing) + 1.5 * min(extra, missing)
            rough = t.ranked_cost[rank] + (6.0 if extra == BY_SOUND else typos)
            if rough - 0.5 < limit:
                found = _enlisted(w, found, int(10 * rough) << RANK_BITS | rank)
            taken += 1
            if taken == _PER_KEY:
                break
    return found


@kernel
def shortlisted(w: Workspace, i: int) -> int:
    """The rank of a word on the shortlist."""
    return w.shortlist[i] & _RANKS


@kernel
def _enlisted(w: Workspace, length: int, item: int) -> int:
    """Keep the list in order, with each word once at its cheapest. Returns its new length."""
    place = 0
    while place < length and shortlisted(w, place) != item & _RANKS:
        place += 1
    if place < length and w.shortlist[place] <= item:
        return length
    length = min(max(length, place + 1), SHORTLIST)
    while place and w.shortlist[place - 1] > item:
        w.shortlist[place] = w.shortlist[place - 1]
        place -= 1
    w.shortlist[place] = item
    return length


@kernel
def typo_cost(t: Tables, w: Workspace, written_size: int, rank: int) -> float:
    """The cost of writing the word of this rank as the `written` string."""
    written, meant, meant_size, features = w.written, w.meant, t.ranked_size[rank], w.features
    for i in range(meant_size):
        meant.letters[i] = t.letters[t.spelt_at[t.ranked[rank]] + i]
    describe(t, meant, meant_size, DROP)
    different = _letter_set(written, written_size) ^ _letter_set(meant, meant_size)
    shared = 0
    while shared < min(written_size, meant_size, 4) and written.bare[shared] == meant.bare[shared]:
        shared += 1
    features[0] = edit_distance(t, w, written_size, meant_size) / 10
    features[1] = max(features[0] - _ONE_EDIT, 0.0)
    features[2] = written.bare[0] != meant.bare[0]
    features[3] = written.bare[written_size - 1] != meant.bare[meant_size - 1]
    features[4] = sound_key(written, written_size) != sound_key(meant, meant_size)
    features[5], features[6] = _bits(different & ~_VOWELS), _bits(different)
    features[7], features[8] = shared, math.log(meant_size / 8)
    features[9], features[10] = meant_size > written_size, 1
    cost = 0.0
    for i in range(len(features)):
        cost += t.feature_weights[i] * features[i]
    return cost


@kernel
def edit_distance(t: Tables, w: Workspace, written_size: int, meant_size: int) -> int:
    """The cost of the cheapest edits from `meant` to `written`, in tenths of a nat."""
    written, meant, best = w.written, w.meant, w.distance
    for j in range(meant_size):
        best[0, j + 1] = best[0, j] + meant.costs[j]
    for i in range(written_size):
        best[i + 1, 0] = best[i, 0] + written.costs[i]
        for j in range(meant_size):
            if written.bare[i] == meant.bare[j]:
                cost = best[i, j] + ACCENT * (written.letters[i] != meant.letters[j])
            else:
                cost = best[i, j] + t.edit_costs[REPLACE, meant.kinds[j], written.kinds[i]]
            cost = min(cost, best[i, j + 1] + written.costs[i], best[i + 1, j] + meant.costs[j])
            is_crossed = i > 0 and j > 0 and written.bare[i] == meant.bare[j - 1]
            if is_crossed and written.bare[i - 1] == meant.bare[j]:
                swap = t.edit_costs[SWAP, meant.kinds[j - 1], meant.kinds[j]]
                cost = min(cost, best[i - 1, j - 1] + swap)
            best[i + 1, j + 1] = cost
    return best[written_size, meant_size]


@kernel
def oddness(t: Tables, w: Workspace, s: int) -> float:
    """How unlike a word a string is: its cost under a model of runs of up to four letters."""
    hundredths = 0
    for i in range(-4, size(w, s) + 1):
        letter = at(w, s, i) if 0 <= i < size(w, s) else SPACE
        chance, seen, shorter = 1 / 40, t.runs, 0
        for length in range(4):  # Each longer run refines the guess of the shorter ones.
            run = extended_run(shorter, letter)
            found = t.run_counts[length, run & (1 << RUN_BITS) - 1]
            chance = (min(found, seen) + 8 * chance) / (seen + 8)
            shorter, seen = w.run[length], w.run_count[length]
            w.run[length], w.run_count[length] = run, found
        if i >= 0:
            hundredths += round(-100 * math.log(chance))
    return hundredths / 100


@kernel
def _letter_set(word: Spelling, length: int) -> int:
    bits = 0
    for i in range(length):
        bits |= 1 << word.kinds[i]
    return bits


@kernel
def _bits(number: int) -> int:
    found = 0
    while number:
        number, found = number & number - 1, found + 1
    return found
