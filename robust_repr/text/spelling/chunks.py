"""Reads one chunk of text into the cache: its tokens' readings and codes, and flags for context."""

import math

from robust_repr.text.spelling.characters import (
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
from robust_repr.text.spelling.compiling import kernel
from robust_repr.text.spelling.rows import add_codes
from robust_repr.text.spelling.scanning import APART, FIXED, WORD, closed_up, in_one_alphabet, scan
from robust_repr.text.spelling.speller import SHORT, choose, read_word
from robust_repr.text.spelling.strings import (
    APOSTROPHE,
    DOT,
    HYPHEN,
    SPACE,
    Workspace,
    are_equal,
    at,
    begin,
    count,
    finish,
    is_a,
    is_all,
    is_upper,
    keep,
    key_of,
    occurrences,
    part,
    push,
    size,
    skip,
    spelt,
    word,
)
from robust_repr.text.spelling.tables import IN_DOMAIN, IS_MASK, VOUCHED, Tables
from robust_repr.text.spelling.words import is_abbreviated, is_correct

# The ways of reading a chunk, which add up.
OPENING = 1  # As the first of a sentence, where a capital does not mark a name.
IN_NOISE = 2  # As part of a noisy text, where one more typo is no surprise.
JOINED = 4  # Without the space that parts its two halves.

# What a chunk's neighbours may have to do with it.
STARTS_LONE, ENDS_LONE = 1, 2  # It starts or ends with a letter that stands alone.
ODD_HEAD, ODD_TAIL = 4, 8  # Its first or last letters may be half of a word that a space split.
TIED = 16  # It has a word whose readings are close.
NAMES = 32  # It starts with what is taken for a name, unless it opens a sentence.
CLOSES = 64  # It ends a sentence.
MISSPELT, CORRECTED = 128, 256  # It has what looks like a typo; and that was corrected.
DOUBTFUL = 512  # It has a word that might be read otherwise in a noisy text.
CAPITALISED, SHOUTED = 1024, 2048

NAME = 11.0  # How much cheaper a string is as written when its capitals mark a name,
CAPITALS = 5.0  # and when they may only open a sentence, or shout.
_AS_WRITTEN = -1.0
_RARE = 9.0  # Typos often make short words that cost more,
_VERY_RARE = 12.0  # such as `cad`, which in a text about cards is likelier a typo.
_ODD, _ODD_IF_SHORT = 11.5, 8.5  # A string that costs more may be half of a word.
_SURE = 0.95  # Neighbours are not asked about a reading with this much weight.
_LONGEST_HALF = 30
_ELLIPSIS, _COMMA = map(ord, "…,")


@kernel
def read_chunk(t: Tables, w: Workspace, start: int, end: int, variant: int) -> int:
    """Enter these characters of the passage into the cache, and return their number there."""
    chunk, s = w.chunks, begin(w)
    gap_at, gap = end - start, 0
    for i in range(start, end):
        if variant & JOINED and t.plain[w.text[i]] == SPACE:
            gap_at, gap = min(gap_at, i - start), gap + 1
        else:
            push(w, t.plain[w.text[i]])
    finish(t, w, s)
    flags = _note_edges(t, w, s, chunk)
    if t.folds and (t.is_cyrillic or not is_all(t, w, s, ASCII)):
        s = in_one_alphabet(t, w, s)
    treebank = t.treebank[word(w, s)]
    w.token_start[0], w.token_end[0], w.token_kind[0] = 0, size(w, s), FIXED
    for token in range(1 if treebank else scan(t, w, s)):
        first, last, mark = w.token_start[token], w.token_end[token], w.top
        w.choices = found = 0
        if treebank:
            choose(w, spelt(t, w, treebank), 1.0)
        else:
            found = _read_token(t, w, s, token, variant)
        flags |= found
        w.span_start[w.spans] = first + gap * (first >= gap_at)
        w.span_end[w.spans], w.is_tied[w.spans] = last + gap * (last > gap_at), found & TIED
        for i in range(w.choices):
            w.reading[w.readings], w.reading_weight[w.readings] = keep(w, w.choice[i]), w.weight[i]
            w.readings += 1
        add_codes(t, w)
        w.spans, w.top = w.spans + 1, mark
        w.first_reading[w.spans] = w.readings
    w.flags[chunk] = 0 if variant & JOINED else flags
    w.chunks, w.top = chunk + 1, 2
    w.first_span[w.chunks], w.first_code[w.chunks] = w.spans, w.coded
    return chunk


@kernel
def _read_token(t: Tables, w: Workspace, s: int, token: int, variant: int) -> int:
    """Choose a token's readings, and return the flags that they call for."""
    start, end, kind = w.token_start[token], w.token_end[token], w.token_kind[token]
    written, noisy = part(t, w, s, start, end), variant & IN_NOISE != 0
    key = closed_up(t, w, s, start, end) if kind == APART else key_of(t, w, s, start, end)
    if at(w, key, 0) == _ELLIPSIS:
        key = begin(w)
        for _ in range(3):
            push(w, DOT)
        finish(t, w, key)
    number, is_shouted = word(w, key), is_upper(t, w, written)
    capitals = _capitals(t, w, s, written, key) if kind == WORD else _AS_WRITTEN * (kind == FIXED)
    if variant & OPENING and token < 2 and not is_shouted:
        capitals = min(capitals, CAPITALS)
    if capitals == _AS_WRITTEN:
        is_rare = _RARE < t.known[number] < math.inf and 2 < size(w, key) <= SHORT
        is_doubtful = is_rare and is_all(t, w, key, LETTER)
        if not (noisy and is_doubtful and not is_shouted):
            choose(w, key, 1.0)
            return DOUBTFUL * is_doubtful
        capitals = 0.0
    read_word(t, w, key, capitals, kind == APART, noisy)

    is_changed, is_unknown = not are_equal(w, w.choice[0], key), not is_correct(t, number)
    # A word that is likeliest as written stays so. Neighbours only choose a correction.
    flags = DOUBTFUL | TIED * (w.weight[0] < _SURE and (is_changed or (noisy and is_unknown)))
    flags |= NAMES * (capitals == NAME and start < 2)
    is_innocent = kind == APART or t.alias[number] > 0 or is_abbreviated(t, w, key)
    if is_innocent or not is_unknown or occurrences(w, w.choice[0], SPACE):
        return flags
    if is_changed:
        return flags | MISSPELT | CORRECTED
    may_be_one = not capitals and not t.keeps_ends and is_all(t, w, key, LETTER)
    return flags | MISSPELT * (may_be_one and (w.choices > 1 or t.listed[number] == math.inf))


@kernel
def _capitals(t: Tables, w: Workspace, chunk: int, written: int, key: int) -> float:
    """What a word's capitals are worth to the speller; or `_AS_WRITTEN` if it needs none."""
    number, length, is_shouted = word(w, key), size(w, key), is_upper(t, w, written)
    if t.roles[number] & IS_MASK or not count(t, w, key, LETTER):
        return _AS_WRITTEN
    if t.alias[number]:  # `u` in `u-turn` is a letter, and `IM` an acronym.
        after = at(w, chunk, 1)
        is_alone = (
            size(w, chunk) == 1 or after == _COMMA or (after != DOT and is_a(t, w, chunk, 1, STOP))
        )
        is_initial = length == 1 and not (is_alone and at(w, chunk, 0) == at(w, key, 0))
        return _AS_WRITTEN if is_initial or (length < 4 and is_shouted) else 0.0
    if t.known[number] == math.inf:
        if length > SHORT and t.roles[number] & VOUCHED:
            return _AS_WRITTEN
    elif not 2 < length < 5 or t.roles[number] & IN_DOMAIN or t.known[number] < _VERY_RARE:
        return _AS_WRITTEN
    # Names have no digits inside, and codes such as `X4B0` no small letters.
    letters = skip(t, w, key, 0, SPELLABLE)
    may_be_name = letters > 0 and skip(t, w, key, letters, DIGIT) == length
    if not count(t, w, written, UPPER) or not (is_shouted or may_be_name):
        return 0.0
    is_shouted = is_shouted and (size(w, written) > 5 or not is_all(t, w, written, LETTER))
    is_name = is_a(t, w, written, 0, UPPER) and not is_shouted and not t.capitalises_nouns
    return NAME if is_name else CAPITALS


@kernel
def _note_edges(t: Tables, w: Workspace, s: int, chunk: int) -> int:
    """Keep the letters at each end of a chunk, and return the flags that they call for."""
    w.head[chunk] = w.tail[chunk] = 0
    if occurrences(w, s, SPACE):
        return 0
    length, is_capitalised = size(w, s), is_a(t, w, s, 0, UPPER)
    flags = CAPITALISED * is_capitalised | SHOUTED * is_upper(t, w, s)
    is_title = is_capitalised and length < 6 and at(w, s, length - 1) == DOT  # As `Mrs.`
    flags |= CLOSES * (is_a(t, w, s, length - 1, STOP) and not is_title)

    end = skip(t, w, s, 0, LETTER | MARK)
    starts_a_word = is_capitalised and is_a(t, w, s, 1, LOWER)
    if 0 < end <= _LONGEST_HALF and not starts_a_word and _is_free_after(t, w, s, end, HYPHEN):
        w.head[chunk] = keep(w, key_of(t, w, s, 0, end))
        flags |= ODD_HEAD * _is_odd(t, w, w.head[chunk])
    start = length
    while is_a(t, w, s, start - 1, LETTER | MARK):
        start -= 1
    if 0 < length - start <= _LONGEST_HALF and _is_free_before(t, w, s, start):
        w.tail[chunk] = keep(w, key_of(t, w, s, start, length))
        flags |= ODD_TAIL * _is_odd(t, w, w.tail[chunk])

    last = length - 1
    while is_a(t, w, s, last, MARK):
        last -= 1
    is_first_lone = _is_free_after(t, w, s, skip(t, w, s, 1, MARK), DOT) and _is_lone(t, w, s, 0)
    is_last_lone = _is_free_before(t, w, s, last) and _is_lone(t, w, s, last)
    return flags | STARTS_LONE * is_first_lone | ENDS_LONE * is_last_lone


@kernel
def _is_lone(t: Tables, w: Workspace, s: int, i: int) -> bool:
    """A Korean character is a syllable, and stands alone by right."""
    return is_a(t, w, s, i, LONE) and not is_a(t, w, s, i, HANGUL)


@kernel
def _is_free_after(t: Tables, w: Workspace, s: int, end: int, joiner: int) -> bool:
    is_joined = at(w, s, end) == joiner and is_a(t, w, s, end + 1, IN_WORD)
    return not is_joined and not is_a(t, w, s, end, CLINGS)


@kernel
def _is_free_before(t: Tables, w: Workspace, s: int, start: int) -> bool:
    before = at(w, s, start - 1)
    return before != APOSTROPHE and before != DOT and not is_a(t, w, s, start - 1, CLINGS)


@kernel
def _is_odd(t: Tables, w: Workspace, s: int) -> bool:
    if size(w, s) == 1:
        return not is_a(t, w, s, 0, IS_A_WORD)
    limit = _ODD if size(w, s) > 3 else _ODD_IF_SHORT
    return t.known[word(w, s)] > limit and not t.roles[word(w, s)] & IS_MASK
