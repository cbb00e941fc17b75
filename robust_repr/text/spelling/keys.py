"""Hashes of words. None branches on a letter, so each also takes a row of letters of many words.

That is how NumPy builds the tables with the same functions that later look one word up. No
product overflows 64 bits, which compiled code would not forgive.
"""

from robust_repr.text.spelling.compiling import Record, column, kernel

LONGEST_WORD = 22  # Longer words are known, but never searched for.
BY_SOUND = 3  # In place of a number of letters left out: the two strings sound alike.
KEY_BITS, RUN_BITS = 39, 18
FIRST_HASH = 0x2545F4914F6CDD1D

_WEIGHTS = tuple(pow(48271, 5 + 7 * i, 2**31 - 1) for i in range(LONGEST_WORD + 1))
_MOST_KEYS = 2 + LONGEST_WORD * (LONGEST_WORD + 1) // 2
_HALF = (1 << 31) - 1
_F, _H, _P = map(ord, "fhp")


class Spelling(Record):
    """A word that is being searched for or compared, and the keys that it is found under."""

    letters = column("i8", LONGEST_WORD + 1)
    bare = column("i8", LONGEST_WORD + 1)  # Without accents, and ending in 0.
    sounds = column("i8", LONGEST_WORD + 1)
    kinds = column("i8", LONGEST_WORD + 1)
    costs = column("i8", LONGEST_WORD + 1)  # Of adding or dropping each letter.
    sums = column("i8", 3, LONGEST_WORD + 2)
    keys = column("i8", _MOST_KEYS)
    depths = column("i8", _MOST_KEYS)


@kernel
def extended_hash(so_far: int, character: int) -> int:
    """The hash of a string, from that of all but its last character. It has 62 bits."""
    mixed = (so_far >> 31) + character
    product = mixed * 0x5BD1E995
    return ((product ^ product >> 29 ^ so_far) & _HALF) << 31 | mixed & _HALF


@kernel
def extended_run(so_far: int, character: int) -> int:
    """The same for a run of a few letters, in 32 bits."""
    run = (so_far + character) * -1640531535 & 0xFFFFFFFF
    return run ^ run >> 15


@kernel
def sound_key(word: Spelling, size: int) -> int:
    """A hash of the consonants, where like sounds and doubled letters count as one."""
    key, before = FIRST_HASH, 0
    for i in range(size):
        is_ph = (word.bare[i] == _P) & (word.bare[i + 1] == _H)
        sound = word.sounds[i] + is_ph * (_F - word.sounds[i])
        sound = sound + (i == 0) * (sound == 0)  # A first vowel is heard.
        is_heard = (sound != before) & (sound > 0)
        key, before = key + is_heard * (extended_hash(key, sound) - key), sound
    return key


@kernel
def search_keys(word: Spelling, size: int, depth: int) -> int:
    """Hash the word with up to `depth` letters left out, and its sound. Returns how many keys.

    Two strings that are `depth` typos apart share a key (Garbe's symmetric deletion).
    """
    depth = min(depth, max(size - 3, int(size > 2)))  # Very short keys would match everything.
    sums = word.sums  # Of the first letters, each weighted as if 0, 1 or 2 before it had gone.
    for gone in range(3):
        for i in range(size):
            sums[gone, i + 1] = sums[gone, i] + word.bare[i] * _WEIGHTS[max(i - gone, 0)]
    word.keys[0], word.depths[0] = sums[0, size], 0
    word.keys[1], word.depths[1] = sound_key(word, size), BY_SOUND
    count = 2
    for i in range(size if depth else 0):
        start = sums[0, i] - sums[1, i + 1]
        word.keys[count], word.depths[count] = start + sums[1, size], 1
        count += 1
        for j in range(i + 1, size if depth > 1 else 0):
            word.keys[count] = start + sums[1, j] - sums[2, j + 1] + sums[2, size]
            word.depths[count] = 2
            count += 1
    for i in range(count):
        word.keys[i] = word.keys[i] & (1 << KEY_BITS) - 1
    return count
