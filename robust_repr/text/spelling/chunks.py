"""Corrects one chunk (a run of text between spaces), and stores the result in the cache."""

import math
from typing import NamedTuple

from ..compiling import kernel
from .cache import (
    NO_STRING,
    Cache,
    ChunkId,
    StringId,
    finish_chunk,
    store_codes,
    store_string,
    store_token,
    stored_string,
)
from .candidates import SHORT, Context
from .characters import (
    ASCII,
    CLINGS,
    DIGIT,
    HANGUL,
    IN_WORD,
    IS_A_WORD,
    LETTER,
    LONE,
    LOWER,
    MARK,
    SPELLABLE,
    STOP,
    UPPER,
)
from .rows import codes_of
from .scanning import FIXED, SPACED_OUT, WORD, TokenKind, in_one_alphabet, key_without_gaps, scan
from .scratch import Options, Scratch
from .speller import only_reading, read_word
from .strings import (
    APOSTROPHE,
    DOT,
    HYPHEN,
    SPACE,
    String,
    append,
    are_equal,
    at,
    count,
    exchange,
    finish,
    id_of,
    is_a,
    is_all,
    is_upper,
    key_of,
    occurrences,
    option,
    part,
    push,
    pushed,
    skip,
    spelling_of,
    view,
)
from .tables import ALIAS_IN_CAPITALS, IN_DOMAIN, IS_MASK, KEY_WORD, VOUCHED, Tables, WordId
from .words import is_abbreviated, is_correct, next_word, word_end

# Bit flags that select how a chunk is read. Each combination is a variant, and is cached apart.
OPENING = 1 << 0  # It opens a sentence, where a capital does not mark a name.
IN_NOISE = 1 << 1  # It is part of a noisy text, where one more typo is no surprise.
JOINED = 1 << 2  # It is two halves of a word, and is read without the space between them.
BY_RULE = 1 << 3  # It is the text of one of the user's spelling rules.

# Bit flags that tell `passages.py` how a chunk and its neighbours may affect each other.
STARTS_LONE = 1 << 0  # It starts with a letter that stands alone.
ENDS_LONE = 1 << 1  # It ends with a letter that stands alone.
ODD_HEAD = 1 << 2  # Its first letters may be the second half of a word.
ODD_TAIL = 1 << 3  # Its last letters may be the first half of a word.
TIED = 1 << 4  # It has a word whose candidate corrections are nearly equally likely.
STARTS_WITH_NAME = 1 << 5  # It starts with a name, unless it opens a sentence.
CLOSES = 1 << 6  # It ends a sentence.
MISSPELT = 1 << 7  # It has what looks like a typo.
CORRECTED = 1 << 8  # It has a typo that was corrected.
DOUBTFUL = 1 << 9  # It has a word that might be read otherwise in a noisy text.
CAPITALISED = 1 << 10
SHOUTED = 1 << 11  # It is all in capitals.
HAS_KEY_WORD = 1 << 12  # One of its candidate corrections has a word with the role `KEY_WORD`.

NAME_BONUS = 11.0  # How much cheaper a string is as written when its capitals mark a name,
CAPITALS_BONUS = 5.0  # and when they may only open a sentence, or shout.
_RARE = 9.0  # Short known words that cost more are reconsidered in a noisy text.
_VERY_RARE = 12.0  # Those that cost more, such as `cad`, always lean toward the domain's words.
_ODD, _ODD_IF_SHORT = 11.5, 8.5  # A string that costs more may be half of a word.
_SURE = 0.95  # Neighbours are not consulted about a candidate with this much weight.
_LONGEST_HALF = 30
_ELLIPSIS, _COMMA = map(ord, "…,")


class Edges(NamedTuple):
    """The first and last letters of a run of text, which may be halves of split words.

    `head` and `tail` are the ids of those letters in the cache. `flags` has bits such as `CLOSES`.
    """

    flags: int
    head: StringId
    tail: StringId


@kernel
def read_chunk(
    tables: Tables, scratch: Scratch, cache: Cache, written: String, variant: int
) -> ChunkId:
    """Correct a run of text between spaces, cache the result, and return its id in the cache.

    `variant` holds bit flags for the context, such as `OPENING` at the start of a sentence.
    """
    scratch.used, gap_start, gap_size = 0, written.size, 0
    for i in range(written.size):
        character = at(written, i)
        if variant & JOINED and character == SPACE:
            gap_start, gap_size = min(gap_start, i), gap_size + 1
        else:
            push(scratch, character)
    chunk = pushed(tables, scratch, 0)
    edges = _edges(tables, scratch, cache, chunk)
    if tables.fold_unicode and (tables.is_cyrillic or not is_all(chunk, ASCII)):
        chunk = in_one_alphabet(tables, scratch, chunk)

    if at(chunk, 0) in (APOSTROPHE, HYPHEN):
        treebank = tables.treebank[id_of(tables, chunk, 0, chunk.size)]
        if treebank:
            store_fixed_token(tables, scratch, cache, written.size, treebank)
            return finish_chunk(cache, edges.flags, edges.head, edges.tail)

    tokens, flags, used = scan(tables, scratch, chunk), edges.flags, scratch.used
    for i in range(tokens.size):
        start, end, kind = tokens.starts[i], tokens.ends[i], tokens.kinds[i]
        token, key = view(chunk, start, end), _token_key(tables, scratch, chunk, start, end, kind)
        is_plain = kind == FIXED or (kind == WORD and _is_plain(tables, chunk, token, key))
        is_doubtful = is_plain and _is_rare_and_short(tables, key)
        if is_plain and not (is_doubtful and variant & IN_NOISE and not is_upper(token)):
            readings, token_flags = only_reading(scratch, key), DOUBTFUL if is_doubtful else 0
        else:
            bonus = 0.0
            if kind == WORD and not is_plain:
                bonus = _name_bonus(tables, token, key, variant & OPENING != 0 and i < 2)
            context = Context(bonus, kind == SPACED_OUT, variant & IN_NOISE != 0)
            readings = read_word(tables, scratch, key, context)
            token_flags = _flags_of_readings(tables, key, readings, context)
            if tables.spares_elisions and _is_elided(tables, chunk, start, end, readings):
                readings, token_flags = _with_word_first(tables, readings, key), 0
            if bonus == NAME_BONUS and start < 2:
                token_flags |= STARTS_WITH_NAME
        first = start + gap_size if start >= gap_start else start
        last = end + gap_size if end > gap_start else end
        is_tied = token_flags & TIED != 0 and not variant & JOINED
        store_token(tables, cache, first, last, readings, is_tied)
        store_codes(cache, codes_of(tables, scratch, readings))
        flags, scratch.used = flags | token_flags, used
    return finish_chunk(cache, 0 if variant & JOINED else flags, edges.head, edges.tail)


@kernel
def store_fixed_token(
    tables: Tables, scratch: Scratch, cache: Cache, size: int, reading: WordId
) -> None:
    """Cache a token of `size` characters whose only correction is the word `reading`."""
    readings = only_reading(scratch, spelling_of(tables, reading))
    store_token(tables, cache, 0, size, readings, False)
    store_codes(cache, codes_of(tables, scratch, readings))


@kernel
def has_key_word(tables: Tables, cache: Cache, chunk: ChunkId) -> bool:
    """Return whether a cached run of text may contain the rarest word of a user's phrase."""
    first_token, last_token = cache.first_token[chunk], cache.first_token[chunk + 1]
    for i in range(cache.first_reading[first_token], cache.first_reading[last_token]):
        reading, start = stored_string(tables, cache, cache.readings[i]), 0
        while start < reading.size:
            end = word_end(tables, reading, start)
            if tables.roles[part(tables, reading, start, end).id] & KEY_WORD:
                return True
            start = next_word(reading, end)
    return False


# ---- One token


@kernel
def _token_key(
    tables: Tables, scratch: Scratch, chunk: String, start: int, end: int, kind: TokenKind
) -> String:
    if kind == SPACED_OUT:
        return key_without_gaps(tables, scratch, chunk, start, end)
    if at(chunk, start) != _ELLIPSIS:
        return key_of(tables, scratch, chunk, start, end)
    new = scratch.used
    for _ in range(3):
        push(scratch, DOT)
    return finish(tables, scratch, new)


@kernel
def _is_plain(tables: Tables, chunk: String, token: String, key: String) -> bool:
    """Return whether a token needs no spelling correction.

    `key` is its lower-case form, and `chunk` is the run of text between spaces that holds it.
    """
    roles, cost = tables.roles[key.id], tables.known[key.id]
    if roles & IS_MASK or not count(key, LETTER):
        return True
    if tables.alias[key.id]:  # `u` in `u-turn` is a letter, and `IM` is an acronym.
        after = at(chunk, 1)
        is_alone = chunk.size == 1 or after == _COMMA or (after != DOT and is_a(chunk, 1, STOP))
        if key.size == 1 and not (is_alone and token.start == chunk.start):
            return True
        return key.size < 4 and is_upper(token) and not roles & ALIAS_IN_CAPITALS
    if cost == math.inf:
        return key.size > SHORT and roles & VOUCHED != 0
    return not 2 < key.size < 5 or roles & IN_DOMAIN != 0 or cost < _VERY_RARE


@kernel
def _is_rare_and_short(tables: Tables, key: String) -> bool:
    """Return whether a known word is of the kind that typos often make by accident."""
    return _RARE < tables.known[key.id] < math.inf and 2 < key.size <= SHORT and is_all(key, LETTER)


@kernel
def _name_bonus(tables: Tables, token: String, key: String, opens_sentence: bool) -> float:
    """Return the log odds that a token's capitals add to its being a name or an acronym.

    `key` is the token in lower case.
    """
    letters, is_capitals = skip(key, 0, SPELLABLE), is_upper(token)
    # Names have no digits inside, and codes such as `X4B0` have no small letters.
    may_be_name = letters > 0 and skip(key, letters, DIGIT) == key.size
    if tables.alias[key.id] or not count(token, UPPER) or not (is_capitals or may_be_name):
        return 0.0
    is_shouted = is_capitals and (token.size > 5 or not is_all(token, LETTER))
    is_name = is_a(token, 0, UPPER) and not is_shouted and not tables.capitalises_nouns
    return NAME_BONUS if is_name and (is_capitals or not opens_sentence) else CAPITALS_BONUS


@kernel
def _is_elided(tables: Tables, chunk: String, start: int, end: int, readings: Options) -> bool:
    """Return whether an apostrophe stands for a token's dropped letters: `goin'` or `'nough`."""
    token, meant = view(chunk, start, end), option(tables, readings, 0)
    dropped = meant.size - token.size
    if dropped <= 0:
        return False
    if at(chunk, end) == APOSTROPHE and not is_a(chunk, end + 1, IN_WORD):
        return are_equal(view(token, 1, token.size), view(meant, 1, token.size))
    has_same_end = at(token, token.size - 1) == at(meant, meant.size - 1)
    is_start_dropped = tables.lower[at(token, 0)] != at(meant, 0) and has_same_end
    return start == 1 and at(chunk, 0) == APOSTROPHE and is_start_dropped


@kernel
def _with_word_first(tables: Tables, readings: Options, key: String) -> Options:
    """Return the candidates with the written word `key` first, so that it stays uncorrected.

    If another candidate was first, the two are kept with equal weights.
    """
    if not are_equal(option(tables, readings, 0), key):
        readings.size, readings.values[0] = 1, 0.5
        append(readings, key, 0.5)
        exchange(readings, 0, 1)
    return readings


@kernel
def _flags_of_readings(tables: Tables, key: String, readings: Options, context: Context) -> int:
    """Return bit flags, such as `MISSPELT`, for the word `key` and its candidate corrections."""
    likeliest, flags = option(tables, readings, 0), DOUBTFUL
    is_changed, is_unknown = not are_equal(likeliest, key), not is_correct(tables, key.id)
    # A word that is likeliest as written stays so. Neighbours only choose among corrections.
    if readings.values[0] < _SURE and (is_changed or (context.is_noisy and is_unknown)):
        flags |= TIED
    is_deliberate = context.is_spaced_out or tables.alias[key.id] > 0 or is_abbreviated(key)
    if is_deliberate or not is_unknown or occurrences(likeliest, SPACE):
        return flags
    if is_changed:
        return flags | MISSPELT | CORRECTED
    may_be_typo = not context.name_bonus and not tables.keeps_ends and is_all(key, LETTER)
    if may_be_typo and (readings.size > 1 or tables.listed[key.id] == math.inf):
        flags |= MISSPELT
    return flags


# ---- The ends of a chunk


@kernel
def _edges(tables: Tables, scratch: Scratch, cache: Cache, chunk: String) -> Edges:
    """Inspect both ends of a run of text between spaces, for joining it to its neighbours.

    Return bit flags such as `CAPITALISED` and `CLOSES`. Also cache and return its first and last
    runs of letters, which may be halves of words that a stray space has split.
    """
    flags, head, tail = 0, NO_STRING, NO_STRING
    if occurrences(chunk, SPACE):
        return Edges(flags, head, tail)
    is_capitalised, last = is_a(chunk, 0, UPPER), chunk.size - 1
    if is_capitalised:
        flags |= CAPITALISED
    if is_upper(chunk):
        flags |= SHOUTED
    is_title = is_capitalised and chunk.size < 6 and at(chunk, last) == DOT  # Such as `Mrs.`
    if is_a(chunk, last, STOP) and not is_title:
        flags |= CLOSES

    end = skip(chunk, 0, LETTER | MARK)
    starts_a_word = is_capitalised and is_a(chunk, 1, LOWER)
    if 0 < end <= _LONGEST_HALF and not starts_a_word and _is_free_after(chunk, end, HYPHEN):
        half = key_of(tables, scratch, chunk, 0, end)
        head = store_string(cache, half)
        if _may_be_half(tables, half):
            flags |= ODD_HEAD
    start = chunk.size
    while is_a(chunk, start - 1, LETTER | MARK):
        start -= 1
    if 0 < chunk.size - start <= _LONGEST_HALF and _is_free_before(chunk, start):
        half = key_of(tables, scratch, chunk, start, chunk.size)
        tail = store_string(cache, half)
        if _may_be_half(tables, half):
            flags |= ODD_TAIL

    while is_a(chunk, last, MARK):
        last -= 1
    if _is_free_after(chunk, skip(chunk, 1, MARK), DOT) and _is_lone(chunk, 0):
        flags |= STARTS_LONE
    if _is_free_before(chunk, last) and _is_lone(chunk, last):
        flags |= ENDS_LONE
    return Edges(flags, head, tail)


@kernel
def _is_lone(chunk: String, i: int) -> bool:
    """Return whether a character may belong to a spaced-out word. Korean syllables do not."""
    return is_a(chunk, i, LONE) and not is_a(chunk, i, HANGUL)


@kernel
def _is_free_after(chunk: String, end: int, joiner: int) -> bool:
    """Return whether the letters before index `end` finish a word.

    They do not if a letter, digit or symbol such as `*` follows, or if the character `joiner` (a
    hyphen or a dot) links them to more letters.
    """
    is_joined = at(chunk, end) == joiner and is_a(chunk, end + 1, IN_WORD)
    return not is_joined and not is_a(chunk, end, CLINGS)


@kernel
def _is_free_before(chunk: String, start: int) -> bool:
    """Return whether a word begins at `start`, with no letter, dot or apostrophe before it."""
    before = at(chunk, start - 1)
    return before != APOSTROPHE and before != DOT and not is_a(chunk, start - 1, CLINGS)


@kernel
def _may_be_half(tables: Tables, key: String) -> bool:
    """Return whether a string is rare enough as a word that it may be half of another."""
    if key.size == 1:
        return not is_a(key, 0, IS_A_WORD)
    limit = _ODD if key.size > 3 else _ODD_IF_SHORT
    return tables.known[key.id] > limit and not tables.roles[key.id] & IS_MASK
