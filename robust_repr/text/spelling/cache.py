"""One thread's cache of corrected chunks. A chunk is a run of text between spaces.

The cache keeps a chunk's tokens, their weighted candidate corrections and the resulting ids. It is
emptied when it is full, and what it holds never changes a result.
"""

from typing import NewType

from ..compiling import kernel, pointer
from .records import Record, field
from .scratch import PASSAGE, Numbers, Options
from .strings import String, append, emptied, option, string_in
from .tables import Tables

ChunkId = NewType("ChunkId", int)
TokenId = NewType("TokenId", int)
StringId = NewType("StringId", int)
NO_CHUNK = ChunkId(0)  # A chunk without tokens or flags.
NO_STRING = StringId(0)  # The empty string.

MOST_CHUNKS = 1 << 18
_SLOTS, _MOST_TOKENS, _MOST_READINGS = 1 << 19, 1 << 19, 1 << 20
_ID_BITS, _FINGERPRINT_MASK = 20, (1 << 43) - 1
_MOST_CODES, _MOST_LETTERS = 1 << 21, 1 << 23
# The most that one passage adds: codes or letters; chunks or tokens; and readings.
SPARE, _SPARE_TOKENS, _SPARE_READINGS = 2048 * PASSAGE, 8 * PASSAGE, 64 * PASSAGE


class Cache(Record):
    """One thread's cache of the corrections of chunks (runs of text between spaces).

    The arrays are flat: the items of one chunk or token end where the next one's start.
    """

    # A hash table. A slot has the low bits of the hash of a text and variant, then a `ChunkId`.
    seed = field("i8")  # Random, so that nobody can craft two chunks with one hash.
    slots = field("i8", _SLOTS)

    # By `ChunkId`.
    chunk_count = field("i8")
    flags = field("i4", MOST_CHUNKS + _SPARE_TOKENS)  # The flags of `chunks.py`.
    head = field("i4", MOST_CHUNKS + _SPARE_TOKENS)  # The `StringId` of its first letters,
    tail = field(
        "i4", MOST_CHUNKS + _SPARE_TOKENS
    )  # and of its last, if they could be half of a word.
    first_token = field("i4", MOST_CHUNKS + _SPARE_TOKENS)
    first_code = field("i4", MOST_CHUNKS + _SPARE_TOKENS)

    # By `TokenId`.
    token_count = field("i8")
    token_start = field("i4", _MOST_TOKENS + _SPARE_TOKENS)  # Within its chunk.
    token_end = field("i4", _MOST_TOKENS + _SPARE_TOKENS)
    is_tied = field(
        "u1", _MOST_TOKENS + _SPARE_TOKENS
    )  # Whether neighbours choose among its candidates.
    first_reading = field("i4", _MOST_TOKENS + _SPARE_TOKENS)

    reading_count = field("i8")
    readings = field("i4", _MOST_READINGS + _SPARE_READINGS)  # Each is a `StringId`.
    weights = field("f8", _MOST_READINGS + _SPARE_READINGS)
    code_count = field("i8")
    codes = field("i4", _MOST_CODES + SPARE)
    letter_count = field("i8")
    letters = field("i4", _MOST_LETTERS + SPARE)  # From a `StringId`: a size, an id, the letters.


@kernel
def make_room(cache: Cache) -> None:
    """Initialise a new cache, or empty a full one, so that the next text is sure to fit."""
    if (
        0 < cache.chunk_count < MOST_CHUNKS
        and cache.token_count < _MOST_TOKENS
        and cache.reading_count < _MOST_READINGS
        and cache.code_count < _MOST_CODES
        and cache.letter_count < _MOST_LETTERS
    ):
        return
    for slot in range(_SLOTS if cache.chunk_count else 0):
        cache.slots[slot] = 0
    cache.chunk_count, cache.letter_count = NO_CHUNK + 1, NO_STRING + 2
    cache.token_count = cache.reading_count = cache.code_count = 0


@kernel
def _slot_of(cache: Cache, hashed: int) -> int:
    """Return the hash table's slot that holds this hash, or else the free slot for it."""
    slot = hashed >> 43
    while cache.slots[slot] and cache.slots[slot] >> _ID_BITS != hashed & _FINGERPRINT_MASK:
        slot = slot + 1 & _SLOTS - 1
    return slot


@kernel
def find_chunk(cache: Cache, hashed: int) -> ChunkId:
    """Return the id of the cached run of text with this hash, or `NO_CHUNK` if there is none."""
    return cache.slots[_slot_of(cache, hashed)] & (1 << _ID_BITS) - 1


@kernel
def remember_chunk(cache: Cache, hashed: int, chunk: ChunkId) -> None:
    """Enter the id of a cached run of text in the hash table, under the hash `hashed`."""
    cache.slots[_slot_of(cache, hashed)] = (hashed & _FINGERPRINT_MASK) << _ID_BITS | chunk


@kernel
def store_string(cache: Cache, text: String) -> StringId:
    """Copy a string into the cache, and return its id."""
    start = cache.letter_count
    cache.letters[start], cache.letters[start + 1] = text.size, text.id
    for i in range(text.size):
        cache.letters[start + 2 + i] = text.letters[text.start + i]
    cache.letter_count = start + 2 + text.size
    return start


@kernel
def stored_string(tables: Tables, cache: Cache, string: StringId) -> String:
    """Return the string that `store_string` gave this id."""
    size, word = cache.letters[string], cache.letters[string + 1]
    return string_in(tables, pointer(cache.letters), string + 2, size, word)


@kernel
def store_token(
    tables: Tables, cache: Cache, start: int, end: int, readings: Options, is_tied: bool
) -> None:
    """Cache a token's position and its weighted candidate corrections, `readings`.

    `is_tied` says that the candidates are close, so the adjacent words choose among them.
    """
    for i in range(readings.size):
        cache.readings[cache.reading_count] = store_string(cache, option(tables, readings, i))
        cache.weights[cache.reading_count] = readings.values[i]
        cache.reading_count += 1
    token = cache.token_count
    cache.token_start[token], cache.token_end[token], cache.is_tied[token] = start, end, is_tied
    cache.first_reading[token + 1] = cache.reading_count
    cache.token_count += 1


@kernel
def store_codes(cache: Cache, codes: Numbers) -> None:
    """Append a token's ids (packed embedding rows and weights) to the unfinished cache entry."""
    for i in range(codes.size):
        cache.codes[cache.code_count + i] = codes.values[i]
    cache.code_count += codes.size


@kernel
def finish_chunk(cache: Cache, flags: int, head: StringId, tail: StringId) -> ChunkId:
    """Close the cache entry of the tokens stored since the last call, and return its id.

    `flags`, `head` and `tail` describe the text and its two ends; see `chunks.Edges`.
    """
    chunk = cache.chunk_count
    cache.flags[chunk], cache.head[chunk], cache.tail[chunk] = flags, head, tail
    cache.first_token[chunk + 1], cache.first_code[chunk + 1] = cache.token_count, cache.code_count
    cache.chunk_count += 1
    return chunk


@kernel
def likeliest_reading(tables: Tables, cache: Cache, token: TokenId) -> String:
    """Return the likeliest correction of a cached token, regardless of the adjacent words."""
    return stored_string(tables, cache, cache.readings[cache.first_reading[token]])


@kernel
def stored_readings(tables: Tables, cache: Cache, token: TokenId, readings: Options) -> Options:
    """Fill `readings` with a cached token's weighted candidate corrections, and return it."""
    emptied(readings)
    for i in range(cache.first_reading[token], cache.first_reading[token + 1]):
        append(readings, stored_string(tables, cache, cache.readings[i]), cache.weights[i])
    return readings
