"""Parses the entries of vector files: a word, a space, and numbers as text or raw 32-bit floats.

Only that space marks the end of the word (the key), so a key that contains spaces, such as `new
york`, is ambiguous.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

import numpy as np

from .._core import messages
from .sources import UnusableVectors

Line = tuple[int, bytes]  # Its number in the file, and its content.

_CHUNK = 1 << 20
_LONGEST_KEY = 1 << 16
_MORE_WORDS = re.compile(rb"[^\x00-\x1f]{0,1000} ")
_NEXT_KEY = re.compile(rb"\n?([^\x00-\x20]*)(?: |\Z)")
# Letters read as a float, and floats read from the wrong byte, seldom fall in this range.
_ORDINARY = 1e-12, 1e5
_USUAL = 1e-6, 1e2


def infer_dimension(lines: Sequence[Line]) -> int:
    """Return the size of the vectors: the count of numbers that most of these lines end in."""
    rows = [line.split() for _, line in lines]
    if all(is_number(row[0]) and b"." in row[0] for row in rows):
        raise UnusableVectors("its lines hold numbers but no words; put each word first")
    counts: Counter[int] = Counter()
    for (_, line), row in zip(lines, rows, strict=True):
        blank_key = line[:1].isspace() and is_number(row[0])
        values = row if blank_key else row[1:]
        counts[len(list(itertools.takewhile(is_number, reversed(values))))] += 1
    dimension = counts.most_common(1)[0][0]
    if dimension < 2:
        raise UnusableVectors(
            f"line {lines[0][0]} is neither a word2vec header nor a word and its numbers"
        )
    return dimension


def text_records(lines: Iterable[Line], dimension: int) -> Iterator[tuple[bytes | None, Line]]:
    """Yield each line's key (its word or phrase), with the line's number and its values.

    The key is None if it seems to end in a number, because the key `route 66` cannot be told from
    `route` with one value too many.
    """
    for number, whole in lines:
        line = whole.strip()
        if line.count(b" ") == dimension and b"\t" not in line and b"  " not in line:
            key, _, values = line.partition(b" ")
            yield key, (number, values)
            continue
        fields = line.split()
        if not fields:
            continue
        key_fields = len(fields) - dimension
        blank_key = key_fields == 0 and whole[:1].isspace() and is_number(fields[0])
        if key_fields < 1 and not blank_key:
            raise wrong_length(number, len(fields) - 1, dimension)
        if key_fields > 1 and is_number(fields[key_fields - 1]):
            yield None, (number, b" ".join(fields[1:]))
        else:
            yield b" ".join(fields[:key_fields]), (number, b" ".join(fields[key_fields:]))


def parse_values(lines: Sequence[Line], dimension: int) -> np.ndarray:
    """Parse the numbers on these lines into a matrix with one row for each line."""
    try:
        return _matrix([values for _, values in lines], dimension)
    except ValueError as error:
        number = next(number for number, values in lines if not _parses(values, dimension))
        raise UnusableVectors(f"line {number} holds a value that is not a number") from error


def wrong_length(number: int, values: int, dimension: int) -> UnusableVectors:
    """Return the error for line `number`, which has `values` numbers in place of `dimension`."""
    return UnusableVectors(f"line {number} has {values} values where {dimension} are expected")


def is_number(field: bytes) -> bool:
    """Return whether a field parses as a float."""
    try:
        float(field)
    except ValueError:
        return False
    return True


def _matrix(rows: list[bytes], dimension: int) -> np.ndarray:
    matrix = np.loadtxt(rows, np.float32, comments=None, delimiter=" ", ndmin=2)
    return matrix.reshape(len(rows), dimension)


def _parses(values: bytes, dimension: int) -> bool:
    try:
        _matrix([values], dimension)
    except ValueError:
        return False
    return True


def binary_records(start: bytes, file: IO[bytes], dimension: int) -> Iterator[tuple[bytes, bytes]]:
    """Yield each word and its vector's bytes. `start` holds the bytes already read from `file`."""
    size = 4 * dimension
    buffer, position, ended = start, 0, False
    while True:
        if not ended and len(buffer) - position < size + 2 * _LONGEST_KEY:
            more = file.read(_CHUNK)
            buffer, position, ended = buffer[position:] + more, 0, not more
            continue
        begin = buffer.find(b" ", position, position + _LONGEST_KEY) + 1
        if not begin or begin + size > len(buffer):
            if buffer[position:].strip() or not ended:
                raise UnusableVectors("it is cut short or damaged in the middle of a vector")
            return
        if words := _MORE_WORDS.match(buffer, begin):
            begin = _vector_start(buffer, begin, words.end(), dimension)
        yield buffer[position : begin - 1].lstrip(b"\n"), buffer[begin : begin + size]
        position = begin + size


def _vector_start(buffer: bytes, first: int, last: int, dimension: int) -> int:
    """Return where a binary vector begins, if it could follow any space from `first` to `last`.

    A position must give plausible floats. Among those, prefer one whose vector is followed by a
    key, then one whose floats have a typical size, and then the first.
    """
    size = 4 * dimension
    doubts = {}
    begin = first
    while begin and begin + size <= len(buffer):
        vector = np.frombuffer(buffer, "<f4", dimension, begin)
        if _is_within(vector, *_ORDINARY):
            is_usual = _is_within(vector, *_USUAL)
            doubts[begin] = (not _is_key_or_end(buffer, begin + size), not is_usual)
        begin = buffer.find(b" ", begin, last) + 1
    # Floats that are read from the wrong byte can all look usual only in a very short vector.
    # So can a whole record pass for the start of the next key, but it is then seldom UTF-8.
    plausible = [
        at for at, doubt in doubts.items() if not any(doubt) and _is_text(buffer[first:at])
    ]
    if len({begin % 4 for begin in plausible}) > 1:
        messages.warn(
            "A record of the binary vector file can be read in two ways, so a key with a space "
            "may be misread. If the file has phrases such as 'new york', save it as text."
        )
    return min(doubts, key=doubts.__getitem__, default=first)


def _is_within(vector: np.ndarray, smallest: float, largest: float) -> bool:
    sizes = np.abs(vector)
    return bool(((sizes == 0) | ((sizes > smallest) & (sizes < largest))).all())


def _is_key_or_end(buffer: bytes, position: int) -> bool:
    key = _NEXT_KEY.match(buffer, position)
    return key is not None and _is_text(key[1])


def _is_text(content: bytes) -> bool:
    return "\ufffd" not in content.decode(errors="replace")
