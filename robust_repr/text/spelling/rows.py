"""Finds the embedding rows that make up a word's vector, and packs them into token ids."""

from ...data.tokens import MASK_ID
from ..codes import CONTINUES, ROWS, STEPS
from ..compiling import kernel, pointer
from .characters import ASCII, IN_WORD, LETTER, SIGN, STARTS_WORD
from .keys import EMPTY_HASH, extended_hash
from .scratch import Numbers, Options, Scratch
from .speller import normalise
from .strings import (
    String,
    at,
    find,
    id_of,
    is_a,
    is_all,
    may_start_word,
    option,
    part,
    skip,
    string_in,
)
from .tables import UNLISTED, Tables
from .words import has_negative_suffix, next_word, without_accents, word_end

INNER = "##"  # Marks a piece that continues a word.
_INNER_HASH = extended_hash(extended_hash(EMPTY_HASH, ord("#")), ord("#"))
_MOST_PIECES, _LONGEST_PIECE = 8, 20
_MOST_MIXED, _MOST_MIXED_IF_FLAT = 3, 5  # Readings in a mixture, by whether it is flattened.
_LEAST_MIXED = 0.1  # The least weight in a mixture, as a share of the largest.


@kernel
def add(numbers: Numbers, value: int) -> None:
    """Append a number to a list."""
    numbers.values[numbers.size] = value
    numbers.size += 1


@kernel
def codes_of(tables: Tables, scratch: Scratch, readings: Options) -> Numbers:
    """Return the ids (packed embedding rows and weights) for a token's candidate corrections.

    Several candidates are mixed into one word, and their weights in `readings` are changed. A
    single candidate gives one word for each of its words.
    """
    codes, rows, is_mixed = scratch.codes, scratch.rows, readings.size > 1
    codes.size = rows.size = 0
    if is_mixed:
        most = _MOST_MIXED if tables.mixing_power == 1 else _MOST_MIXED_IF_FLAT
        readings.size = min(readings.size, most)
        for i in range(readings.size):
            readings.values[i] **= tables.mixing_power
        normalise(readings, _LEAST_MIXED)
    for i in range(readings.size):
        reading, start, first_row = option(tables, readings, i), 0, rows.size
        while start < reading.size:
            end = word_end(tables, reading, start)
            add_rows(tables, scratch, rows, part(tables, reading, start, end))
            for row in range(first_row, rows.size):
                scratch.row_weights[row] = readings.values[i] / (rows.size - first_row)
            if not is_mixed:
                _move_rows_to_codes(scratch)
            start = next_word(reading, end)
    _move_rows_to_codes(scratch)
    return codes


@kernel
def _move_rows_to_codes(scratch: Scratch) -> None:
    """Pack one word's embedding rows and weights into `scratch.codes`; empty `scratch.rows`."""
    for i in range(scratch.rows.size):
        shortfall = STEPS - max(1, round(scratch.row_weights[i] * STEPS))
        add(scratch.codes, scratch.rows.values[i] + shortfall * ROWS + (CONTINUES if i else 0))
    scratch.rows.size = 0


@kernel
def add_rows(tables: Tables, scratch: Scratch, rows: Numbers, word: String) -> None:
    """Append a word's embedding rows to `rows`: its own, or those of its word pieces or stem.

    An emoji gets the rows of its Unicode name. A word with no rows gets the mask token's row.
    """
    first = rows.size
    if tables.row[word.id] or is_a(word, 0, LETTER | STARTS_WORD) or is_all(word, ASCII):
        _add_word(tables, scratch, rows, word)
    else:
        for i in range(min(word.size, _MOST_PIECES)):
            place, size = tables.name_start[at(word, i)], tables.name_size[at(word, i)]
            name, start = string_in(tables, pointer(tables.letters), place, size, UNLISTED), 0
            while start < name.size and rows.size < first + _MOST_PIECES:
                end = word_end(tables, name, start)
                _add_word(tables, scratch, rows, part(tables, name, start, end))
                start = end + 1
    if rows.size == first:
        add(rows, MASK_ID)
    rows.size = min(rows.size, first + _MOST_PIECES)


@kernel
def _add_word(tables: Tables, scratch: Scratch, rows: Numbers, word: String) -> None:
    """Append the embedding row of a word, or else the rows of its word pieces or stem.

    If there are none, try again without the word's accents and symbols.
    """
    if tables.row[word.id]:
        add(rows, tables.row[word.id])
        return
    first = rows.size
    for _ in range(2):
        if tables.has_pieces:
            _add_pieces(tables, rows, word)
        else:
            _add_stem(tables, rows, word)
        if rows.size > first:
            return
        bare = without_accents(tables, scratch, word)
        start = skip(bare, 0, SIGN)
        word = part(tables, bare, start, skip(bare, start, LETTER | IN_WORD))


@kernel
def _add_pieces(tables: Tables, rows: Numbers, word: String) -> None:
    """Append the embedding rows of a word's pieces, taking the longest match from the left.

    Nothing is appended if some letter is in no piece.
    """
    first, start = rows.size, 0
    while start < word.size and rows.size < first + _MOST_PIECES:
        hashed, longest, longest_row = _INNER_HASH if start else EMPTY_HASH, start + 1, 0
        for end in range(start + 1, min(word.size, start + _LONGEST_PIECE) + 1):
            hashed = extended_hash(hashed, at(word, end - 1))
            if not may_start_word(tables, hashed):
                break
            row = tables.row[find(tables, hashed)]
            if row:
                longest, longest_row = end, row
        if longest_row:
            add(rows, longest_row)
        elif is_a(word, start, LETTER):
            rows.size = first
            return
        start = longest


@kernel
def _add_stem(tables: Tables, rows: Numbers, word: String) -> None:
    """Append the embedding row of a word's stem, or the rows of a compound's two words."""
    if word.size > 64 or has_negative_suffix(tables, word):
        return
    for cut in range(word.size, 3, -1):
        left = tables.row[id_of(tables, word, 0, cut)]
        right = tables.row[id_of(tables, word, cut, word.size)]
        if left and right and word.size - cut > 3:
            add(rows, left)
            add(rows, right)
            return
        if left and word.size - cut <= min(4, cut - 2):
            add(rows, left)
            return
