"""Cuts a chunk of text, which has no spaces or was put together on purpose, into tokens."""

import math

from robust_repr.text.spelling.characters import (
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
from robust_repr.text.spelling.compiling import kernel
from robust_repr.text.spelling.strings import (
    APOSTROPHE,
    AT,
    DOLLAR,
    DOT,
    HYPHEN,
    SPACE,
    STAR,
    Workspace,
    at,
    begin,
    count,
    finish,
    is_a,
    is_upper,
    key_of,
    occurrences,
    part,
    push,
    size,
    skip,
    word,
    word_in,
)
from robust_repr.text.spelling.tables import CLITIC, TOP_DOMAIN, Tables
from robust_repr.text.spelling.words import has_role, is_number, list_plain_spellings

FIXED, WORD, APART = range(3)  # A token stays as it is; may be corrected; has letters set apart.
_COLON, _SLASH, _TILDE, _BANG, _BAR, _N, _T, _W = map(ord, ":/~!|ntw")
_JOINER, _KEYCAP, _STYLE = 0x200D, 0x20E3, 0xFE0F
_PLAUSIBLE, _COMMON_ENOUGH = 16.0, 12.0  # Costs of a word that signs, or gaps, may be hiding.


@kernel
def scan(t: Tables, w: Workspace, s: int) -> int:
    """List the tokens of a chunk, and return how many there are."""
    may_correct = t.corrects and not _is_address(t, w, s)
    tokens = start = tried = 0
    while start < size(w, s):
        end, kind, mark = start, WORD, w.top
        if may_correct and start >= tried and not is_a(t, w, s, start - 1, IN_WORD):
            tried = _apart_end(t, w, s, start)
            if tried > start and _closes_up(t, w, s, start, tried):
                end, kind = tried, APART
            elif tried == start:
                tried = _signed_end(t, w, s, start)
                if tried > start and _hides_a_word(t, w, key_of(t, w, s, start, tried)):
                    end = tried
        if end == start:
            end = _clitic_end(t, w, s, start)
            kind = FIXED
        if end == start:
            end = _word_end(t, w, s, start)
            kind = WORD if may_correct else FIXED
        if end == start:
            end, kind = _symbol_end(t, w, s, start), FIXED
        if end > start:
            w.token_start[tokens], w.token_end[tokens], w.token_kind[tokens] = start, end, kind
            tokens += 1
        start, w.top = max(end, start + 1), mark
    return tokens


@kernel
def closed_up(t: Tables, w: Workspace, s: int, start: int, end: int) -> int:
    """The key of letters that are set apart, without their gaps."""
    new = begin(w)
    for i in range(start, end):
        if not is_a(t, w, s, i, GAP):
            push(w, at(w, s, i))
    return key_of(t, w, finish(t, w, new), 0, w.top - new - 2)


@kernel
def in_one_alphabet(t: Tables, w: Workspace, s: int) -> int:
    """The chunk, with look-alike letters exchanged or not, that has the fewest strange words."""
    best, fewest = s, _strangeness(t, w, s)
    for to_cyrillic in range(1 + (t.is_cyrillic or count(t, w, s, CYRILLIC) > 0) if fewest else 0):
        new = begin(w)
        for i in range(size(w, s)):
            push(w, t.cyrillic[at(w, s, i)] if to_cyrillic else t.latin[at(w, s, i)])
        strangeness = _strangeness(t, w, finish(t, w, new))
        if strangeness < fewest:
            best, fewest = new, strangeness
    return best


@kernel
def _strangeness(t: Tables, w: Workspace, s: int) -> int:
    """The unknown words, counted twice if they mix alphabets."""
    found = start = 0
    while start < size(w, s):
        end = skip(t, w, s, start, IN_WORD) if is_a(t, w, s, start, LETTER) else start
        key = key_of(t, w, s, start, end)
        if end > start and t.known[word(w, key)] == math.inf:
            found += 1 + (count(t, w, key, LATIN) * count(t, w, key, CYRILLIC | GREEK) > 0)
        start, w.top = max(end, start + 1), key
    return found


@kernel
def _is_address(t: Tables, w: Workspace, s: int) -> bool:
    """Whether a chunk is a web or e-mail address, a user name or a path."""
    first = int(at(w, s, 0) == _TILDE)
    if at(w, s, first) == _SLASH and is_a(t, w, s, first + 1, IN_WORD):
        return True
    has_at = False
    for i in range(size(w, s)):
        here, before, has_next = at(w, s, i), at(w, s, i - 1), is_a(t, w, s, i + 1, IN_WORD)
        follows_word = is_a(t, w, s, i - 1, IN_WORD)
        if here == AT and has_next and i < 2 and not follows_word:
            return not (t.reads_markup and _starts_with_a_sign(t, w, s, i))
        has_at |= here == AT and follows_word and has_next
        if here == _SLASH and before == _SLASH and at(w, s, i - 2) == _COLON:
            return True
        if here == DOT and follows_word:
            is_www = i < 5 and before == _W and at(w, s, i - 2) == _W and at(w, s, i - 3) == _W
            end = skip(t, w, s, i + 1, IN_WORD)
            if is_www or (has_at and has_next) or has_role(t, w, s, i + 1, end, TOP_DOMAIN):
                return True
    return False


@kernel
def _starts_with_a_sign(t: Tables, w: Workspace, s: int, start: int) -> bool:
    """Whether a `$` or `@` stands for a letter of a common word, and not for a price or a user."""
    end = skip(t, w, s, start + 1, IN_WORD)
    rest = key_of(t, w, s, start + 1, end)
    if not 2 < size(w, rest) < 20 or is_number(t, w, rest) or t.known[word(w, rest)] < math.inf:
        return False
    return _cheapest_spelling(t, w, key_of(t, w, s, start, end)) < _COMMON_ENOUGH


@kernel
def _cheapest_spelling(t: Tables, w: Workspace, key: int) -> float:
    least = math.inf
    list_plain_spellings(t, w, key)
    for i in range(w.spellings):
        least = min(least, t.cost[word(w, w.spelling[i])])
    return least


@kernel
def _clitic_end(t: Tables, w: Workspace, s: int, start: int) -> int:
    """Each of these gives the end of the token that starts here, or `start` if there is none."""
    apostrophe = start + (t.lower[at(w, s, start)] == _N)
    if at(w, s, apostrophe) != APOSTROPHE:
        return start
    end = skip(t, w, s, apostrophe + 1, IN_WORD)
    is_clitic = end - start < 4 and t.roles[word(w, key_of(t, w, s, start, end))] & CLITIC
    return end if is_clitic else start


@kernel
def _word_end(t: Tables, w: Workspace, s: int, start: int) -> int:
    is_keycap = at(w, s, start + 1 + (at(w, s, start + 1) == _STYLE)) == _KEYCAP
    if not is_a(t, w, s, start, STARTS_WORD) or (is_keycap and is_a(t, w, s, start, DIGIT)):
        return start
    end = skip(t, w, s, start, IN_WORD)
    if end - 1 > start and _clitic_end(t, w, s, end - 1) >= end:
        return end - 1
    is_nt = at(w, s, end) == APOSTROPHE and at(w, s, end + 1) == _N and at(w, s, end + 2) == _T
    return end + 3 if is_nt and not is_a(t, w, s, end + 3, IN_WORD) else end  # As `did'nt`.


@kernel
def _symbol_end(t: Tables, w: Workspace, s: int, start: int) -> int:
    """A run of dots or dashes, a flag, or a character with its marks and joined pictures."""
    first, end = at(w, s, start), start + 1
    if first in (DOT, HYPHEN):
        while at(w, s, end) == first:
            end += 1
        return end if end - start > 1 + (first == DOT) else start + 1
    if is_a(t, w, s, start, FLAG_HALF) and is_a(t, w, s, end, FLAG_HALF):
        return end + 1
    end = skip(t, w, s, end, ATTACHES)
    while at(w, s, end) == _JOINER and is_a(t, w, s, end + 1, PICTURE):
        end = skip(t, w, s, end + 2, ATTACHES)
    return start if is_a(t, w, s, start, HIDDEN) else end


@kernel
def _apart_end(t: Tables, w: Workspace, s: int, start: int) -> int:
    """Three or more letters with the same gap between them."""
    is_clitic = at(w, s, start - 1) == APOSTROPHE and is_a(t, w, s, start - 2, IN_WORD)
    first_gap = skip(t, w, s, start + 1, MARK)
    if is_clitic or not is_a(t, w, s, first_gap, GAP):
        return start
    end, place, letters = start, start, 0
    while is_a(t, w, s, place, LONE):
        place, letters = skip(t, w, s, place + 1, MARK), letters + 1
        has_t = at(w, s, place) == APOSTROPHE and at(w, s, place + 1) == _T
        has_t = has_t and not is_a(t, w, s, place + 2, IN_WORD)
        if letters > 2 and not is_a(t, w, s, place, IN_WORD):
            end = place + 2 * has_t
        if at(w, s, place) != at(w, s, first_gap):
            break
        place = max(skip(t, w, s, place, BLANK), place + 1)
    return end


@kernel
def _closes_up(t: Tables, w: Workspace, s: int, start: int, end: int) -> bool:
    """Whether letters set apart are a word, and not initials or a formula."""
    key, gap = closed_up(t, w, s, start, end), at(w, s, skip(t, w, s, start + 1, MARK))
    length, cost = size(w, key), t.cost[word(w, key)]
    if 2 * count(t, w, key, DIGIT) > length or (gap != SPACE and length < 4):
        return False
    for cut in range(1, 3 if length == 3 else 0):
        cost = min(cost, t.cost[word_in(t, w, key, 0, cut)] + t.cost[word_in(t, w, key, cut, 3)])
    is_initials = gap == DOT and is_upper(t, w, part(t, w, s, start, end))
    return cost <= _COMMON_ENOUGH or not (length == 3 or is_initials)


@kernel
def _signed_end(t: Tables, w: Workspace, s: int, start: int) -> int:
    """A word with signs in it, before it or after it: `id*ot`, `$tupid`, `a$$`, `f***`."""
    has_sign = at(w, s, start) == DOLLAR or (t.reads_markup and at(w, s, start) == AT)
    end = letters_end = skip(t, w, s, start + has_sign, IN_WORD)
    if end == start + has_sign:
        return start
    while is_a(t, w, s, end, SIGN) and is_a(t, w, s, skip(t, w, s, end, SIGN), IN_WORD):
        end = skip(t, w, s, skip(t, w, s, end, SIGN), IN_WORD)
        if _clitic_end(t, w, s, end - 1) >= end and not is_a(t, w, s, end - 2, SIGN):
            end -= 1
    is_whole = end > letters_end or (at(w, s, start) == DOLLAR and is_a(t, w, s, start + 1, LOWER))
    is_whole = is_whole or (has_sign and t.reads_markup and _starts_with_a_sign(t, w, s, start))
    last, sign = end, at(w, s, end)
    while at(w, s, last) == sign and (sign == DOLLAR or (sign == STAR and not is_whole)):
        last += 1
    if is_whole:
        return last
    if not is_a(t, w, s, start, LETTER) or at(w, s, start - 1) == STAR:
        return start
    if sign == STAR:
        return last if 2 <= last - end <= 3 else start
    is_word = end - start > 2 and skip(t, w, s, end - 3, LOWER) >= end
    return last if last - end >= 2 - is_word else start


@kernel
def _hides_a_word(t: Tables, w: Workspace, key: int) -> bool:
    """Whether the signs in a string are letters. In `great!really` and `US$20m` they are not."""
    has_dollar, letters = int(at(w, key, 0) == DOLLAR), skip(t, w, key, 0, LETTER)
    if is_a(t, w, key, has_dollar, DIGIT) and count(t, w, key, LETTER) < 3:
        return t.reads_markup and has_dollar == 1 and _starts_with_a_sign(t, w, key, 0)
    digits = skip(t, w, key, letters + 1, DIGIT)
    is_price = letters > 0 and at(w, key, letters) == DOLLAR and digits > letters + 1
    if is_price and skip(t, w, key, digits, LETTER) == size(w, key) <= digits + 2:
        return False
    if not occurrences(w, key, _BANG) + occurrences(w, key, _BAR):
        return True
    return size(w, key) < 30 and _cheapest_spelling(t, w, key) < _PLAUSIBLE
