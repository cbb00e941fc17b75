"""Corrects one text: each chunk (run of text between spaces) alone, and then in context."""

import math

from ..compiling import kernel, pointer
from .cache import (
    NO_CHUNK,
    NO_STRING,
    Cache,
    ChunkId,
    find_chunk,
    finish_chunk,
    remember_chunk,
    stored_string,
)
from .characters import IN_WORD, IS_A_WORD, MARK
from .chunks import (
    BY_RULE,
    CAPITALISED,
    CLOSES,
    CORRECTED,
    DOUBTFUL,
    ENDS_LONE,
    HAS_KEY_WORD,
    IN_NOISE,
    JOINED,
    MISSPELT,
    ODD_HEAD,
    ODD_TAIL,
    OPENING,
    SHOUTED,
    STARTS_LONE,
    STARTS_WITH_NAME,
    has_key_word,
    read_chunk,
    store_fixed_token,
)
from .keys import EMPTY_HASH, extended_hash
from .records import Record, field
from .scratch import PASSAGE, Scratch
from .strings import (
    APOSTROPHE,
    SPACE,
    String,
    at,
    find,
    hash_of,
    is_a,
    may_start_word,
    skip,
    spelling_of,
    string_in,
    view,
)
from .tables import COMMON, RULE_MARK, UNLISTED, Tables
from .words import negates

SPLIT = 5.5  # The cost of a space inside a word.
_UNREAD = ChunkId(-1)
_CHUNKS_A_TYPO = 10  # A text that has a typo in every so many chunks is noisy.
_RULE_HASH = extended_hash(EMPTY_HASH, ord(RULE_MARK))
_T, _CAPITAL_T = map(ord, "tT")


class Passage(Record):
    """The text being corrected, and its chunks (the runs of text between spaces)."""

    letters = field("i4", PASSAGE + 1)
    size = field("i8")  # The number of chunks.
    starts = field("i4", PASSAGE + 1)
    ends = field("i4", PASSAGE + 1)
    variants = field("i4", PASSAGE + 1)  # The flags that select how each chunk is read.
    rules = field("i4", PASSAGE + 1)  # For a chunk that is read `BY_RULE`, its reading's `WordId`.
    hashes = field("i8", PASSAGE + 1)  # The hash of each chunk's text and variant.
    chunks = field("i4", PASSAGE + 1)  # `ChunkId`s. One that was joined to another is `NO_CHUNK`.
    flags = field("i4", PASSAGE + 1)  # A copy of each chunk's `Cache.flags`.
    gains = field("f8", PASSAGE + 1)  # What joining each chunk to the next would save, in nats.


@kernel
def read_passage(
    tables: Tables, scratch: Scratch, cache: Cache, passage: Passage, written: String
) -> None:
    """Split `written` at spaces, correct each part, and put the results in `passage`.

    Each later stage marks the parts that their neighbours affect, and those are corrected again.
    """
    for i in range(written.size):
        passage.letters[i] = tables.plain[written.letters[written.start + i]]
    text = string_in(tables, pointer(passage.letters), 0, written.size, UNLISTED)
    _split_into_chunks(tables, passage, text)
    _read_marked(tables, scratch, cache, passage, text)
    if not tables.recover_words:
        return
    if _mark_sentence_openings(passage):
        _read_marked(tables, scratch, cache, passage, text)
    if _join_spaced_out_letters(passage):
        _read_marked(tables, scratch, cache, passage, text)
    if _join_halves(tables, cache, passage):
        _read_marked(tables, scratch, cache, passage, text)
    if _mark_doubts_if_noisy(tables, passage):
        _read_marked(tables, scratch, cache, passage, text)


# ---- Cutting a text into chunks


@kernel
def _split_into_chunks(tables: Tables, passage: Passage, text: String) -> None:
    """Split `text` at spaces into `passage`. A match of a user's rule becomes one part."""
    passage.size = start = end = 0
    while end < text.size:
        if text.letters[end] == SPACE:
            _add_chunk(passage, start, end, 0)
            start = end + 1
        elif tables.has_rules and _is_word_boundary(text, end):
            rule_end = _match_rule(tables, passage, text, start, end)
            if rule_end > end:
                start, end = rule_end, rule_end - 1
            else:  # No rule starts inside a word, so pass over the rest of this one.
                end = max(end, skip(text, end, IN_WORD) - 1)
        end += 1
    _add_chunk(passage, start, text.size, 0)


@kernel
def _add_chunk(passage: Passage, start: int, end: int, variant: int) -> None:
    if end > start:
        i = passage.size
        passage.starts[i], passage.ends[i], passage.variants[i] = start, end, variant
        passage.chunks[i] = _UNREAD
        passage.size += 1


@kernel
def _is_word_boundary(text: String, i: int) -> bool:
    """Return whether position `i` is a word boundary: not inside a word such as `don't`."""
    if is_a(text, i, IN_WORD):
        is_clitic = at(text, i - 1) == APOSTROPHE and is_a(text, i - 2, IN_WORD)
        is_clitic = is_clitic and skip(text, i, IN_WORD) <= i + 2
        return not (is_a(text, i - 1, IN_WORD) or is_clitic or is_a(text, i, MARK))
    is_nt = at(text, i) == APOSTROPHE and at(text, i + 1) in (_T, _CAPITAL_T)
    return not (is_nt and is_a(text, i - 1, IN_WORD) and not is_a(text, i + 2, IN_WORD))


@kernel
def _match_rule(
    tables: Tables, passage: Passage, text: String, chunk_start: int, start: int
) -> int:
    """Return the end of the longest user's spelling rule that matches at `start`, or `start`.

    On a match, the text from `chunk_start` to `start` and the match are both added to `passage`.
    """
    hashed, rule_end, reading = _RULE_HASH, start, UNLISTED
    for i in range(start, text.size):
        small = tables.lower[text.letters[i]]
        if small and not (small == SPACE and text.letters[i - 1] == SPACE):
            hashed = extended_hash(hashed, small)
            if not may_start_word(tables, hashed):
                break
        if _is_word_boundary(text, i + 1) and tables.rule[find(tables, hashed)]:
            rule_end, reading = i + 1, tables.rule[find(tables, hashed)]
    if reading:
        _add_chunk(passage, chunk_start, start, 0)
        passage.rules[passage.size] = reading
        _add_chunk(passage, start, rule_end, BY_RULE)
    return rule_end


@kernel
def _read_marked(
    tables: Tables, scratch: Scratch, cache: Cache, passage: Passage, text: String
) -> None:
    """Correct each part of `passage` that is marked as unread, using the cache if possible."""
    hashes = passage.hashes
    for i in range(passage.size):
        if passage.chunks[i] == _UNREAD:
            seed = extended_hash(cache.seed, passage.variants[i])
            hashes[i] = hash_of(seed, text, passage.starts[i], passage.ends[i])
    for i in range(passage.size):  # A loop of its own lets the processor overlap the look-ups.
        if passage.chunks[i] == _UNREAD:
            passage.chunks[i] = find_chunk(cache, hashes[i]) or _UNREAD
    for i in range(passage.size):
        if passage.chunks[i] == _UNREAD:
            chunk = find_chunk(cache, hashes[i])  # The same text may have come just before.
            if chunk == NO_CHUNK:
                written = view(text, passage.starts[i], passage.ends[i])
                if passage.variants[i] & BY_RULE:
                    scratch.used = 0
                    store_fixed_token(tables, scratch, cache, written.size, passage.rules[i])
                    chunk = finish_chunk(cache, 0, NO_STRING, NO_STRING)
                else:
                    chunk = read_chunk(tables, scratch, cache, written, passage.variants[i])
                if tables.has_key_words and has_key_word(tables, cache, chunk):
                    cache.flags[chunk] |= HAS_KEY_WORD
                remember_chunk(cache, hashes[i], chunk)
            passage.chunks[i] = chunk
        passage.flags[i] = cache.flags[passage.chunks[i]]


# ---- What neighbours change


@kernel
def _mark(passage: Passage, first: int, last: int, variant: int) -> None:
    """Merge the parts `first` to `last` of a text, and mark the result to be corrected again.

    `variant` holds the bit flags, such as `JOINED`, that say how to correct it.
    """
    passage.ends[first], passage.variants[first] = passage.ends[last], variant
    passage.chunks[first] = _UNREAD
    for i in range(first + 1, last + 1):
        passage.chunks[i], passage.flags[i] = NO_CHUNK, 0


@kernel
def _mark_sentence_openings(passage: Passage) -> bool:
    """Mark for a second correction each supposed name that starts a sentence.

    Its capital letter is then no sign of a name. Return whether any word was marked.
    """
    is_changed = False
    for i in range(passage.size):
        if passage.flags[i] & STARTS_WITH_NAME and (i == 0 or passage.flags[i - 1] & CLOSES):
            _mark(passage, i, i, OPENING)
            is_changed = True
    return is_changed


@kernel
def _join_spaced_out_letters(passage: Passage) -> bool:
    """Merge each run of three or more spaced letters (`b a d`). Return whether there was one."""
    flags, first, is_changed = passage.flags, 0, False
    for i in range(passage.size):
        if i == passage.size - 1 or not (flags[i] & ENDS_LONE and flags[i + 1] & STARTS_LONE):
            if i > first + 1:
                _mark(passage, first, i, 0)
                is_changed = True
            first = i + 1
    return is_changed


@kernel
def _join_halves(tables: Tables, cache: Cache, passage: Passage) -> bool:
    """Rejoin words that a stray space has split, and return whether any were joined.

    Where two possible joins overlap, the likelier one is made.
    """
    flags, gains, is_changed = passage.flags, passage.gains, False
    for i in range(passage.size):
        gains[i] = 0
        if i + 1 < passage.size and (flags[i] & ODD_TAIL or flags[i + 1] & ODD_HEAD):
            # In `a CT scan` and `Dan E. Smith`, the capitals show where a word starts.
            may_continue = flags[i] & SHOUTED or not flags[i + 1] & CAPITALISED
            tail, head = cache.tail[passage.chunks[i]], cache.head[passage.chunks[i + 1]]
            if may_continue and tail != NO_STRING and head != NO_STRING:
                left, right = stored_string(tables, cache, tail), stored_string(tables, cache, head)
                is_label = left.size == 1 and flags[i] & SHOUTED and i and not flags[i - 1] & CLOSES
                if not (tables.spares_labels and is_label and tables.listed[right.id] < COMMON):
                    gains[i] = _gain_of_joining(tables, left, right)
    for i in range(passage.size - 1):
        if gains[i] > 0 and gains[i] >= gains[i + 1]:
            _mark(passage, i, i + 1, JOINED)
            gains[i + 1], is_changed = 0, True
    return is_changed


@kernel
def _gain_of_joining(tables: Tables, left: String, right: String) -> float:
    """Return the log odds that two strings are one known word rather than two words."""
    hashed = hash_of(hash_of(EMPTY_HASH, left, 0, left.size), right, 0, right.size)
    whole = find(tables, hashed) if may_start_word(tables, hashed) else UNLISTED
    if tables.known[whole] == math.inf or (tables.alias[left.id] and tables.alias[right.id]):
        return 0.0
    cost_apart, real_words, are_listed = 0.0, 0.0, True
    for half, other in ((left, right), (right, left)):
        is_negated_word = negates(tables, half) and tables.known[other.id] < math.inf
        if is_negated_word and not negates(tables, spelling_of(tables, whole)):
            return 0.0  # Such as `no table`.
        alias = tables.alias[half.id]
        word = alias if tables.cost[alias] < math.inf else half.id
        cost_apart += min(tables.cost[word], tables.novelty + 3 * half.size + 6)
        if half.size == 1 and not is_a(half, 0, IS_A_WORD):
            cost_apart += 3
        if half.size > 2 and tables.known[half.id] < math.inf:
            real_words += 1.0
        elif half.size < 3 and tables.listed[half.id] < COMMON:
            real_words += 0.6
        are_listed = are_listed and (tables.listed[half.id] < math.inf or alias != UNLISTED)
    if are_listed and tables.listed[whole] == math.inf:
        cost_apart -= 2 * SPLIT  # Only the training text has the two run together, as in a hashtag.
    return cost_apart - tables.cost[whole] - SPLIT * max(real_words, 1.0)


@kernel
def _mark_doubts_if_noisy(tables: Tables, passage: Passage) -> bool:
    """If a text has many typos, mark its rare and unknown words to be corrected more boldly.

    Return whether it has many. Unknown words alone, with none corrected, may be only jargon.
    """
    typos = corrected = 0
    for i in range(passage.size):
        typos += passage.flags[i] & MISSPELT != 0
        corrected += passage.flags[i] & CORRECTED != 0
    may_be_jargon = tables.spares_jargon and not corrected and passage.size > 1
    if may_be_jargon or typos * _CHUNKS_A_TYPO < passage.size:
        return False
    for i in range(passage.size):
        if passage.flags[i] & DOUBTFUL:
            _mark(passage, i, i, passage.variants[i] | IN_NOISE)
    return True
