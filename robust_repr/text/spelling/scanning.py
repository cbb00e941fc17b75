"""Splits a chunk (a run of text between spaces, or a spaced-out word) into tokens."""

import math
from typing import NewType

from ..compiling import kernel
from .characters import (
    ATTACHES,
    BLANK,
    CYRILLIC,
    DIGIT,
    FLAG_HALF,
    GAP,
    GREEK,
    HIDDEN,
    IN_WORD,
    LATIN,
    LETTER,
    LONE,
    LOWER,
    MARK,
    PICTURE,
    SIGN,
    STARTS_WORD,
)
from .disguises import plain_spellings
from .scratch import Scratch, Tokens
from .strings import (
    APOSTROPHE,
    AT,
    DOLLAR,
    DOT,
    HYPHEN,
    SPACE,
    STAR,
    String,
    at,
    count,
    id_of,
    is_a,
    is_upper,
    key_of,
    occurrences,
    push,
    pushed,
    skip,
    view,
)
from .tables import CLITIC, TOP_DOMAIN, Tables
from .words import has_role, is_number

TokenKind = NewType("TokenKind", int)
FIXED = TokenKind(0)  # Punctuation, a clitic, or a part of an address.
WORD = TokenKind(1)  # A word that may be corrected.
SPACED_OUT = TokenKind(2)  # Letters with gaps between them, such as `b.a.d`.

_COLON, _SLASH, _TILDE, _BANG, _BAR, _N, _T, _W = map(ord, ":/~!|ntw")
_JOINER, _KEYCAP, _STYLE = 0x200D, 0x20E3, 0xFE0F
_PLAUSIBLE = 16.0  # A word that costs less may be hidden by `!`, `|` or an inner `@`.
_COMMON_ENOUGH = 12.0  # A word that costs less may be hidden by gaps, or by a first `$` or `@`.


@kernel
def scan(tables: Tables, scratch: Scratch, chunk: String) -> Tokens:
    """Return the start, end and kind of each token in `chunk`, a run of text between spaces."""
    may_correct = tables.recover_words and not _is_address(tables, scratch, chunk)
    tokens = scratch.tokens
    tokens.size = start = checked = 0  # No disguise starts before `checked`.
    while start < chunk.size:
        end, kind, used = start, WORD, scratch.used
        if may_correct and start >= checked and not is_a(chunk, start - 1, IN_WORD):
            checked = _spaced_out_end(chunk, start)
            if checked > start:
                if _spells_a_word(tables, scratch, chunk, start, checked):
                    end, kind = checked, SPACED_OUT
            else:
                checked = _signed_word_end(tables, scratch, chunk, start)
                if checked > start and _hides_a_word(tables, scratch, view(chunk, start, checked)):
                    end = checked
        if end == start:
            end, kind = _clitic_end(tables, scratch, chunk, start), FIXED
        if end == start:
            end, kind = _word_end(tables, scratch, chunk, start), WORD if may_correct else FIXED
        if end == start:
            end, kind = _symbol_end(chunk, start), FIXED
        if end > start:
            tokens.starts[tokens.size], tokens.ends[tokens.size] = start, end
            tokens.kinds[tokens.size] = kind
            tokens.size += 1
        start, scratch.used = max(end, start + 1), used
    return tokens


@kernel
def key_without_gaps(
    tables: Tables, scratch: Scratch, chunk: String, start: int, end: int
) -> String:
    """Return `chunk[start:end]` in lower case and without separators: `B.a.d` gives `bad`."""
    new = scratch.used
    for i in range(start, end):
        if not is_a(chunk, i, GAP):
            push(scratch, at(chunk, i))
    letters = pushed(tables, scratch, new)
    return key_of(tables, scratch, letters, 0, letters.size)


# ---- Look-alike letters


@kernel
def in_one_alphabet(tables: Tables, scratch: Scratch, chunk: String) -> String:
    """Return the text with look-alike letters made all Latin or all Cyrillic, or unchanged.

    The version that has the fewest unknown words is chosen.
    """
    best, fewest = chunk, _strangeness(tables, scratch, chunk)
    if not fewest:
        return chunk
    for to_cyrillic in range(2 if tables.is_cyrillic or count(chunk, CYRILLIC) else 1):
        start = scratch.used
        for i in range(chunk.size):
            letter = at(chunk, i)
            push(scratch, tables.cyrillic[letter] if to_cyrillic else tables.latin[letter])
        rewritten = pushed(tables, scratch, start)
        strangeness = _strangeness(tables, scratch, rewritten)
        if strangeness < fewest:
            best, fewest = rewritten, strangeness
    return best


@kernel
def _strangeness(tables: Tables, scratch: Scratch, chunk: String) -> int:
    """Return the number of unknown words in a string. A word of mixed alphabets counts twice."""
    found = start = 0
    while start < chunk.size:
        end, used = skip(chunk, start, IN_WORD), scratch.used
        if end == start or not is_a(chunk, start, LETTER):
            start += 1
            continue
        key = key_of(tables, scratch, chunk, start, end)
        if tables.known[key.id] == math.inf:
            found += 2 if count(key, LATIN) and count(key, CYRILLIC | GREEK) else 1
        start, scratch.used = end, used
    return found


# ---- Plain tokens. Each `_end` function returns `start` if no such token starts there.


@kernel
def _is_address(tables: Tables, scratch: Scratch, chunk: String) -> bool:
    """Return whether a string is a web or e-mail address, a user name or a path."""
    first = 1 if at(chunk, 0) == _TILDE else 0
    if at(chunk, first) == _SLASH and is_a(chunk, first + 1, IN_WORD):
        return True
    has_at = False
    for i in range(chunk.size):
        here = at(chunk, i)
        if here == AT and is_a(chunk, i + 1, IN_WORD):
            if is_a(chunk, i - 1, IN_WORD):
                has_at = True
            elif i < 2:
                return not _starts_with_a_letter_sign(tables, scratch, chunk, i)
        elif here == _SLASH and at(chunk, i - 1) == _SLASH and at(chunk, i - 2) == _COLON:
            return True
        elif here == DOT and is_a(chunk, i - 1, IN_WORD):
            is_www = i < 5 and at(chunk, i - 1) == at(chunk, i - 2) == at(chunk, i - 3) == _W
            end = skip(chunk, i + 1, IN_WORD)
            is_email = has_at and end > i + 1
            if is_www or is_email or has_role(tables, chunk, i + 1, end, TOP_DOMAIN):
                return True
    return False


@kernel
def _clitic_end(tables: Tables, scratch: Scratch, chunk: String, start: int) -> int:
    """Return the end of the clitic (`n't`, `'ll`) at `start`, or `start` if there is none."""
    apostrophe = start + 1 if tables.lower[at(chunk, start)] == _N else start
    if at(chunk, apostrophe) != APOSTROPHE:
        return start
    end = skip(chunk, apostrophe + 1, IN_WORD)
    if end - start < 4 and tables.roles[key_of(tables, scratch, chunk, start, end).id] & CLITIC:
        return end
    return start


@kernel
def _word_end(tables: Tables, scratch: Scratch, chunk: String, start: int) -> int:
    """Return the end of the word at `start`, before any `n't` or `'ll`; or else `start`."""
    is_keycap = at(chunk, start + (2 if at(chunk, start + 1) == _STYLE else 1)) == _KEYCAP
    if not is_a(chunk, start, STARTS_WORD) or (is_keycap and is_a(chunk, start, DIGIT)):
        return start
    end = skip(chunk, start, IN_WORD)
    if at(chunk, end) != APOSTROPHE:
        return end
    if end - 1 > start and _clitic_end(tables, scratch, chunk, end - 1) >= end:
        return end - 1
    is_misplaced_nt = at(chunk, end + 1) == _N and at(chunk, end + 2) == _T  # As in `did'nt`.
    return end + 3 if is_misplaced_nt and not is_a(chunk, end + 3, IN_WORD) else end


@kernel
def _symbol_end(chunk: String, start: int) -> int:
    """Return the end of the symbol at `start`, or `start` if the character is invisible.

    A run of dots or dashes is one symbol, as is an emoji made of several characters.
    """
    first, end = at(chunk, start), start + 1
    if first in (DOT, HYPHEN):
        while at(chunk, end) == first:
            end += 1
        return end if end - start >= (3 if first == DOT else 2) else start + 1
    if is_a(chunk, start, FLAG_HALF) and is_a(chunk, end, FLAG_HALF):
        return end + 1
    end = skip(chunk, end, ATTACHES)
    while at(chunk, end) == _JOINER and is_a(chunk, end + 1, PICTURE):
        end = skip(chunk, end + 2, ATTACHES)
    return start if is_a(chunk, start, HIDDEN) else end


# ---- Spaced-out words


@kernel
def _spaced_out_end(chunk: String, start: int) -> int:
    """Return the end of a spaced-out word such as `b.a.d` at `start`, or else `start`.

    It needs three or more letters, with the same separator between them.
    """
    first_gap = skip(chunk, start + 1, MARK)
    if not is_a(chunk, first_gap, GAP):
        return start
    if at(chunk, start - 1) == APOSTROPHE and is_a(chunk, start - 2, IN_WORD):
        return start  # The first letter is a clitic.
    end, place, letters = start, start, 0
    while is_a(chunk, place, LONE):
        place, letters = skip(chunk, place + 1, MARK), letters + 1
        if letters > 2 and not is_a(chunk, place, IN_WORD):
            has_t = at(chunk, place) == APOSTROPHE and at(chunk, place + 1) == _T
            end = place + 2 if has_t and not is_a(chunk, place + 2, IN_WORD) else place
        if at(chunk, place) != at(chunk, first_gap):
            break
        place = max(skip(chunk, place, BLANK), place + 1)
    return end


@kernel
def _spells_a_word(tables: Tables, scratch: Scratch, chunk: String, start: int, end: int) -> bool:
    """Return whether spaced-out letters are a word, and not initials or a formula."""
    key = key_without_gaps(tables, scratch, chunk, start, end)
    gap, cost = at(chunk, skip(chunk, start + 1, MARK)), tables.cost[key.id]
    if 2 * count(key, DIGIT) > key.size or (gap != SPACE and key.size < 4):
        return False
    for cut in range(1, 3 if key.size == 3 else 0):
        left, right = id_of(tables, key, 0, cut), id_of(tables, key, cut, 3)
        cost = min(cost, tables.cost[left] + tables.cost[right])
    is_initials = gap == DOT and is_upper(view(chunk, start, end))
    return cost <= _COMMON_ENOUGH or not (key.size == 3 or is_initials)


# ---- Words with signs for letters


@kernel
def _signed_word_end(tables: Tables, scratch: Scratch, chunk: String, start: int) -> int:
    """Return the end of a word with symbols for letters at `start`, or else `start`.

    Examples are `id*ot`, `$tupid` and `f***`.
    """
    first = at(chunk, start)
    has_sign = first == DOLLAR or (tables.reads_markup and first == AT)
    letters_start = start + 1 if has_sign else start
    end = letters_end = skip(chunk, letters_start, IN_WORD)
    if end == letters_start:
        return start
    while is_a(chunk, end, SIGN) and is_a(chunk, skip(chunk, end, SIGN), IN_WORD):
        end = skip(chunk, skip(chunk, end, SIGN), IN_WORD)
        if _clitic_end(tables, scratch, chunk, end - 1) >= end and not is_a(chunk, end - 2, SIGN):
            end -= 1
    is_signed = (
        end > letters_end
        or (first == DOLLAR and is_a(chunk, start + 1, LOWER))
        or (has_sign and _starts_with_a_letter_sign(tables, scratch, chunk, start))
    )
    last, sign = end, at(chunk, end)
    while at(chunk, last) == sign and (sign == DOLLAR or (sign == STAR and not is_signed)):
        last += 1
    if is_signed:
        return last
    if not is_a(chunk, start, LETTER) or at(chunk, start - 1) == STAR:
        return start
    if sign == STAR:
        return last if 2 <= last - end <= 3 else start
    is_word = end - start > 2 and skip(chunk, end - 3, LOWER) >= end
    return last if last - end >= (1 if is_word else 2) else start


@kernel
def _starts_with_a_letter_sign(tables: Tables, scratch: Scratch, chunk: String, start: int) -> bool:
    """Return whether the `$` or `@` at `start` stands for a letter, as in `$tupid`."""
    end = skip(chunk, start + 1, IN_WORD)
    while tables.reads_inner_at and at(chunk, end) == AT and is_a(chunk, end + 1, IN_WORD):
        end = skip(chunk, end + 1, IN_WORD)
    rest = key_of(tables, scratch, chunk, start + 1, end)
    if not (tables.reads_markup and 2 < rest.size < 20):
        return False
    if is_number(tables, rest) or tables.known[rest.id] < math.inf:
        return False
    key = key_of(tables, scratch, chunk, start, end)
    limit = _PLAUSIBLE if occurrences(rest, AT) else _COMMON_ENOUGH
    return _cheapest_spelling(tables, scratch, key) < limit


@kernel
def _hides_a_word(tables: Tables, scratch: Scratch, written: String) -> bool:
    """Return whether a string's symbols stand for letters: in `id!ot`, but not in `US$20m`."""
    key = key_of(tables, scratch, written, 0, written.size)
    has_dollar, letters = at(key, 0) == DOLLAR, count(key, LETTER)
    if is_a(key, 1 if has_dollar else 0, DIGIT) and letters < 3:
        if has_dollar:
            return _starts_with_a_letter_sign(tables, scratch, key, 0)
        may_hide = tables.reads_inner_at and letters > 0 and occurrences(key, AT) > 0
        return may_hide and _cheapest_spelling(tables, scratch, key) < _PLAUSIBLE
    currency_end = skip(key, 0, LETTER)
    amount_end = skip(key, currency_end + 1, DIGIT)
    is_price = (
        currency_end > 0 and at(key, currency_end) == DOLLAR and amount_end > currency_end + 1
    )
    if is_price and skip(key, amount_end, LETTER) == key.size <= amount_end + 2:
        return False
    if not (occurrences(key, _BANG) or occurrences(key, _BAR)):
        return True
    return _cheapest_spelling(tables, scratch, key) < _PLAUSIBLE


@kernel
def _cheapest_spelling(tables: Tables, scratch: Scratch, key: String) -> float:
    """Return −ln of the frequency of the commonest word that `key` may disguise, or infinity."""
    if key.size >= 30:
        return math.inf
    spellings, least = plain_spellings(tables, scratch, key), math.inf
    for i in range(1, spellings.size):
        least = min(least, tables.cost[spellings.ids[i]])
    return least
