"""The entry point of the speller: corrects a batch of texts, and writes out the result."""

import math
import secrets
from typing import Any

from ..compiling import kernel, pointer
from .cache import (
    NO_CHUNK,
    NO_STRING,
    SPARE,
    Cache,
    TokenId,
    likeliest_reading,
    make_room,
    stored_readings,
    stored_string,
)
from .chunks import HAS_KEY_WORD, TIED
from .keys import EMPTY_HASH, extended_hash
from .markup import AS_IT_ARRIVED, with_hashtags_split
from .passages import Passage, read_passage
from .records import Record, field, nested
from .rows import add_rows, codes_of
from .scratch import Numbers, Options, Scratch
from .speller import normalise
from .strings import SPACE, String, at, find, hash_of, option, part, string_in
from .tables import UNLISTED, Tables
from .words import next_word, word_end

# What `read_batch` writes for a passage.
AS_CODES = 0  # The codes of `text/codes.py`.
AS_READINGS = 1  # For each token: its start, its end, and its likeliest correction followed by 0.
AS_HASHES = 2  # For each word of the likeliest correction: its hash's two halves, bits inverted.
AS_ROWS = 3  # The passage is one word's key. Write its rows of the embedding table.
AS_CODES_AND_HASHES = 4  # The codes and, if the passage may hold a user's phrase, then the hashes.
BEFORE_CLITIC = 1  # In a written correction, this character parts `do` from `n't`.

_MOST_PASSAGES, _MOST_VALUES = 2048, 1 << 18  # A call stops once it has written so many.


class Output(Record):
    """What one call of `read_batch` has written."""

    size = field("i8")
    ends = field("i8", _MOST_PASSAGES + 1)  # 0, and then where each passage's values end.
    values = field("i4", _MOST_VALUES + 2 * SPARE)  # One passage may add codes and hashes.


class Workspace(Record):
    """All the memory that one thread writes to."""

    scratch = nested(Scratch)
    cache = nested(Cache)
    passage = nested(Passage)
    output = nested(Output)

    def __init__(self) -> None:
        super().__init__()
        self._block["cache"]["seed"] = secrets.randbits(62)
        self.use_huge_pages(self.cache.slots, self.cache.slots)


def read_batch(
    boxed_tables: Any, boxed_workspace: Any, letters: Any, bounds: Any, marks: Any, wanted: int
) -> int:
    """Correct texts into the workspace's `output` until it is full. Return how many were done.

    Args:
        boxed_tables: The lookup arrays, from `Tables.boxed`, which must cover all of `letters`.
        boxed_workspace: This thread's memory, from `Workspace.boxed`.
        letters: The code points of the texts, end to end.
        bounds: Where each text starts in `letters`, and where the last ends.
        marks: For each text, whether it is `AS_IT_ARRIVED`, with its hashtags still whole.
        wanted: The kind of output, such as `AS_CODES`.
    """
    tables, workspace = boxed_tables[0], boxed_workspace[0]
    scratch, cache, output = workspace.scratch, workspace.cache, workspace.output
    output.size = done = 0
    while done < min(len(marks), _MOST_PASSAGES) and output.size < _MOST_VALUES:
        size, scratch.used = bounds[done + 1] - bounds[done], 0
        text = string_in(tables, pointer(letters), bounds[done], size, UNLISTED)
        if wanted == AS_ROWS:
            scratch.rows.size = 0
            add_rows(tables, scratch, scratch.rows, part(tables, text, 0, size))
            _write_all(output, scratch.rows)
        else:
            if marks[done] == AS_IT_ARRIVED and tables.reads_markup:
                text = with_hashtags_split(tables, scratch, text)
            make_room(cache)
            read_passage(tables, scratch, cache, workspace.passage, text)
            wants_both = wanted == AS_CODES_AND_HASHES
            _write_passage(tables, workspace, AS_CODES if wants_both else wanted)
            # A normalised passage may be a piece of a long text, whose phrase ends in the next.
            if wants_both and (marks[done] != AS_IT_ARRIVED or _has_key_word(workspace.passage)):
                _write_passage(tables, workspace, AS_HASHES)
        done += 1
        output.ends[done] = output.size
    return done


@kernel
def _has_key_word(passage: Passage) -> bool:
    flags = 0
    for i in range(passage.size):
        flags |= passage.flags[i]
    return flags & HAS_KEY_WORD != 0


@kernel
def _write_passage(tables: Tables, workspace: Workspace, wanted: int) -> None:
    scratch, cache = workspace.scratch, workspace.cache
    passage, output = workspace.passage, workspace.output
    for i in range(passage.size):
        chunk = passage.chunks[i]
        if wanted == AS_CODES and not passage.flags[i] & TIED:
            for code in range(cache.first_code[chunk], cache.first_code[chunk + 1]):
                _write(output, cache.codes[code])
            continue
        for token in range(cache.first_token[chunk], cache.first_token[chunk + 1]):
            likeliest, scratch.used = likeliest_reading(tables, cache, TokenId(token)), 0
            if wanted == AS_CODES or cache.is_tied[token]:
                readings = stored_readings(tables, cache, TokenId(token), scratch.readings)
                if cache.is_tied[token]:
                    before = _neighbour(tables, cache, passage, i, TokenId(token), -1)
                    after = _neighbour(tables, cache, passage, i, TokenId(token), 1)
                    _settle_tie(tables, readings, before, after)
                    likeliest = option(tables, readings, 0)
                if wanted == AS_CODES:
                    _write_all(output, codes_of(tables, scratch, readings))
            if wanted == AS_READINGS:
                _write(output, passage.starts[i] + cache.token_start[token])
                _write(output, passage.starts[i] + cache.token_end[token])
                _write_reading(tables, output, likeliest)
            elif wanted == AS_HASHES:
                _write_hashes(tables, output, likeliest)


@kernel
def _neighbour(
    tables: Tables, cache: Cache, passage: Passage, i: int, token: TokenId, step: int
) -> String:
    """Return the corrected token before (`step` −1) or after (`step` 1) `token`.

    `i` is the index in `passage` of the part that holds `token`. The result is an empty string if
    there is no such neighbour.
    """
    chunk = passage.chunks[i]
    if cache.first_token[chunk] <= token + step < cache.first_token[chunk + 1]:
        return likeliest_reading(tables, cache, TokenId(token + step))
    chunk = passage.chunks[i + step] if 0 <= i + step < passage.size else NO_CHUNK
    first, last = cache.first_token[chunk], cache.first_token[chunk + 1] - 1
    if first > last:
        return stored_string(tables, cache, NO_STRING)
    return likeliest_reading(tables, cache, first if step > 0 else last)


@kernel
def _settle_tie(tables: Tables, readings: Options, before: String, after: String) -> None:
    """Reweight a word's candidate corrections by how well each fits the adjacent words."""
    last_start, total = 0, 0.0
    while word_end(tables, before, last_start) < before.size:
        last_start = next_word(before, word_end(tables, before, last_start))
    left_hash = extended_hash(hash_of(EMPTY_HASH, before, last_start, before.size), SPACE)
    for i in range(readings.size):
        reading = option(tables, readings, i)
        bonus = tables.bonus[find(tables, hash_of(left_hash, reading, 0, reading.size))]
        own_hash = extended_hash(hash_of(EMPTY_HASH, reading, 0, reading.size), SPACE)
        bonus += tables.bonus[find(tables, hash_of(own_hash, after, 0, word_end(tables, after, 0)))]
        readings.values[i] *= math.exp(bonus)
        total += bonus
    if total:
        normalise(readings, 0.0)


@kernel
def _write(output: Output, value: int) -> None:
    output.values[output.size] = value
    output.size += 1


@kernel
def _write_all(output: Output, numbers: Numbers) -> None:
    for i in range(numbers.size):
        _write(output, numbers.values[i])


@kernel
def _write_reading(tables: Tables, output: Output, reading: String) -> None:
    start = 0
    while start < reading.size:
        end = word_end(tables, reading, start)
        for i in range(start, end):
            _write(output, at(reading, i))
        start = next_word(reading, end)
        _write(output, 0 if end == reading.size else SPACE if start > end else BEFORE_CLITIC)


@kernel
def _write_hashes(tables: Tables, output: Output, reading: String) -> None:
    start = 0
    while start < reading.size:
        end = word_end(tables, reading, start)
        hashed = hash_of(EMPTY_HASH, reading, start, end)
        _write(output, ~(hashed >> 31))  # Inverted, they are negative, which no code is.
        _write(output, ~(hashed & (1 << 31) - 1))
        start = next_word(reading, end)
