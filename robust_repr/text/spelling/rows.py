"""Which rows of the word table make up a word's vector, and the codes that say so."""

from robust_repr.data.tokens import MASK_ID
from robust_repr.text.codes import CONTINUES, ROWS, STEPS
from robust_repr.text.spelling.characters import ASCII, IN_WORD, LETTER, SIGN, STARTS_WORD
from robust_repr.text.spelling.compiling import kernel
from robust_repr.text.spelling.keys import FIRST_HASH, extended_hash
from robust_repr.text.spelling.speller import normalise
from robust_repr.text.spelling.strings import (
    SPACE,
    Workspace,
    at,
    begin,
    extend_by_letters,
    find,
    finish,
    is_a,
    is_all,
    part,
    size,
    skip,
    word,
    word_in,
)
from robust_repr.text.spelling.tables import NEGATIVE_SUFFIX, Tables
from robust_repr.text.spelling.words import has_role, without_accents, word_end

INNER = "##"  # Marks a piece that continues a word.
_INNER_HASH = extended_hash(extended_hash(FIRST_HASH, ord("#")), ord("#"))
_MOST_PIECES, _LONGEST_PIECE = 8, 20
_MOST_MIXED, _LEAST_MIXED = 3, 0.1  # Readings; and as a share of the likeliest one's weight.
_MOST_IF_FLATTER = 5


@kernel
def add_codes(t: Tables, w: Workspace) -> None:
    """Add the codes of the chosen readings: a mixture of them, or each word of the only one."""
    is_mixed = w.choices > 1
    w.choices = min(w.choices, _MOST_MIXED if t.mixing_power == 1 else _MOST_IF_FLATTER)
    for i in range(w.choices):
        w.weight[i] **= t.mixing_power
    normalise(w, _LEAST_MIXED)
    rows = 0
    for i in range(w.choices):
        reading, start, first = w.choice[i], 0, rows
        while start < size(w, reading):
            end = word_end(t, w, reading, start)
            rows = add_rows(t, w, part(t, w, reading, start, end), rows)
            for row in range(first, rows):
                w.row_weight[row] = w.weight[i] / (rows - first)
            if not is_mixed:
                add_mixture(w, rows)
                rows = 0
            start = end + (at(w, reading, end) == SPACE)
    add_mixture(w, rows)


@kernel
def add_mixture(w: Workspace, rows: int) -> None:
    """Add the codes of one word, which is the weighted sum of the listed rows."""
    for i in range(rows):
        shortfall = STEPS - max(1, round(w.row_weight[i] * STEPS))
        w.codes[w.coded] = w.rows[i] + shortfall * ROWS + CONTINUES * (i > 0)
        w.coded += 1


@kernel
def add_rows(t: Tables, w: Workspace, s: int, rows: int) -> int:
    """List the rows of a word: its own, or those of its pieces, its stem or its name.

    An emoji has the words of its Unicode name. A word with none of these has the mask's row.
    Each of these functions takes the length of the list, and returns its new length.
    """
    first = rows
    if t.row[word(w, s)] or is_a(t, w, s, 0, LETTER | STARTS_WORD) or is_all(t, w, s, ASCII):
        rows = _add_spelt(t, w, s, rows)
    else:
        for i in range(min(size(w, s), _MOST_PIECES)):
            name, start = begin(w), 0
            extend_by_letters(t, w, t.name[at(w, s, i)])
            finish(t, w, name)
            while start < size(w, name) and rows < first + _MOST_PIECES:
                end = word_end(t, w, name, start)
                rows, start = _add_spelt(t, w, part(t, w, name, start, end), rows), end + 1
    if rows == first:
        w.rows[rows] = MASK_ID
    return min(max(rows, first + 1), first + _MOST_PIECES)


@kernel
def _add_spelt(t: Tables, w: Workspace, s: int, rows: int) -> int:
    if t.row[word(w, s)]:
        w.rows[rows] = t.row[word(w, s)]
        return rows + 1
    for _ in range(2):
        found = _add_pieces(t, w, s, rows) if t.has_pieces else _add_stem(t, w, s, rows)
        if found > rows:
            return found
        bare = without_accents(t, w, s)
        start = skip(t, w, bare, 0, SIGN)
        s = part(t, w, bare, start, skip(t, w, bare, start, LETTER | IN_WORD))
    return rows


@kernel
def _add_pieces(t: Tables, w: Workspace, s: int, rows: int) -> int:
    """The longest pieces that spell a word, from the left; none if it cannot be spelt."""
    first, start = rows, 0
    while start < size(w, s) and rows < first + _MOST_PIECES:
        key, longest = _INNER_HASH if start else FIRST_HASH, start
        for end in range(start + 1, min(size(w, s), start + _LONGEST_PIECE) + 1):
            key = extended_hash(key, at(w, s, end - 1))
            row = t.row[find(t, key)]
            if row:
                w.rows[rows], longest = row, end
        if longest == start and is_a(t, w, s, start, LETTER):
            return first
        rows, start = rows + (longest > start), max(longest, start + 1)
    return rows


@kernel
def _add_stem(t: Tables, w: Workspace, s: int, rows: int) -> int:
    """The word without a short ending, or the two words that it is made of."""
    length = size(w, s)
    if length > 64 or has_role(t, w, s, length - 4, length, NEGATIVE_SUFFIX):
        return rows
    for end in range(length, 3, -1):
        w.rows[rows] = t.row[word_in(t, w, s, 0, end)]
        w.rows[rows + 1] = t.row[word_in(t, w, s, end, length)]
        if w.rows[rows] and w.rows[rows + 1] and length - end > 3:
            return rows + 2
        if w.rows[rows] and length - end <= min(4, end - 2):
            return rows + 1
    return rows
