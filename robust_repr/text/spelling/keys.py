"""Hashes of words.

No function here branches on a letter, so NumPy can run each on many words at once. The tables are
thus built by the same code that later looks up one word. No product overflows 64 bits, so Python
and compiled code agree.
"""

from ..compiling import kernel
from .records import Record, field

LONGEST_WORD = 22  # Longer words can be known, but are never offered as corrections.
BY_SOUND = 3  # In place of a number of deleted letters, this marks the key of a word's sound.
HASH_BITS, KEY_BITS, RUN_BITS = 62, 39, 18
EMPTY_HASH = 0x2545F4914F6CDD1D

_WEIGHTS = tuple(pow(48271, 5 + 7 * i, 2**31 - 1) for i in range(LONGEST_WORD + 1))
_MOST_KEYS = 2 + LONGEST_WORD * (LONGEST_WORD + 1) // 2
_HALF = (1 << 31) - 1
_F, _H, _P = map(ord, "fhp")


class Spelling(Record):
    """A word that is being searched for or compared, letter by letter."""

    size = field("i8")
    letters = field("i8", LONGEST_WORD + 1)
    bare = field("i8", LONGEST_WORD + 1)  # The letters without accents, followed by 0.
    sounds = field("i8", LONGEST_WORD + 1)
    kinds = field("i8", LONGEST_WORD + 1)  # Each letter's place in `tables.KINDS`.
    costs = field("i8", LONGEST_WORD + 1)  # The cost of adding or dropping each letter.
    sound = field("i8")  # The word's `sound_key`.
    letter_set = field("i8")  # A bit for each of its kinds.
    # What `list_search_keys` writes.
    sums = field("i8", 3, LONGEST_WORD + 2)
    key_count = field("i8")
    keys = field("i8", _MOST_KEYS)
    deletions = field("i8", _MOST_KEYS)  # For each key, how many letters it lacks, or `BY_SOUND`.
    places = field("i8", _MOST_KEYS)  # For each key, its first entry in `Tables.index`.


@kernel
def extended_hash(so_far: int, character: int) -> int:
    """Return the 62-bit hash of a string, given the hash of all but its last character."""
    mixed = (so_far >> 31) + character
    product = mixed * 0x5BD1E995
    return ((product ^ product >> 29 ^ so_far) & _HALF) << 31 | mixed & _HALF


@kernel
def extended_run(so_far: int, character: int) -> int:
    """Return the 32-bit hash of a run of a few letters, given the hash of all but the last."""
    run = (so_far + character) * -1640531535 & 0xFFFFFFFF
    return run ^ run >> 15


@kernel
def sound_key(word: Spelling) -> int:
    """Return a phonetic hash of a word, which merges similar consonants and double letters."""
    key, before = EMPTY_HASH, 0
    for i in range(word.size):
        is_ph = (word.bare[i] == _P) & (word.bare[i + 1] == _H)
        sound = word.sounds[i] + is_ph * (_F - word.sounds[i])
        sound = sound + (i == 0) * (sound == 0)  # A first vowel is heard.
        is_heard = (sound != before) & (sound > 0)
        key, before = key + is_heard * (extended_hash(key, sound) - key), sound
    return key


@kernel
def list_search_keys(word: Spelling, depth: int) -> None:
    """Fill `word.keys` with its phonetic hash, and its hashes with up to `depth` deletions.

    Two strings that are at most `depth` typos apart share a key (Garbe's symmetric deletion).
    """
    size, mask = word.size, (1 << KEY_BITS) - 1
    depth = min(depth, max(size - 3, int(size > 2)))  # Very short keys would match everything.
    sums = word.sums  # Running sums of letters, weighted as if 0, 1 or 2 earlier ones were gone.
    for gone in range(3):
        for i in range(size):
            sums[gone, i + 1] = sums[gone, i] + word.bare[i] * _WEIGHTS[max(i - gone, 0)]
    word.keys[0], word.deletions[0] = sums[0, size] & mask, 0
    word.keys[1], word.deletions[1] = word.sound & mask, BY_SOUND
    count = 2
    for i in range(size if depth else 0):
        start = sums[0, i] - sums[1, i + 1]
        word.keys[count], word.deletions[count] = start + sums[1, size] & mask, 1
        count += 1
        for j in range(i + 1, size if depth > 1 else 0):
            word.keys[count] = start + sums[1, j] - sums[2, j + 1] + sums[2, size] & mask
            word.deletions[count] = 2
            count += 1
    word.key_count = count
