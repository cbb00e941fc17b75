"""The records of the text formats: on each line, a key and then its numbers."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from robust_repr.vectors.sources import UnusableVectors

Line = tuple[int, bytes]  # Its number in the file, and its content.


def infer_dimension(lines: Sequence[Line]) -> int:
    """How many numbers most of these lines end in. One alone may have a key like `route 66`."""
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
    """Each key with its line's number and values.

    The key is None where it seems to end in a number: `route 66` cannot be told from `route` with
    a value too many.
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
    """A row for the values of each line."""
    try:
        return _matrix([values for _, values in lines], dimension)
    except ValueError as error:
        number = next(number for number, values in lines if not _parses(values, dimension))
        raise UnusableVectors(f"line {number} holds a value that is not a number") from error


def wrong_length(number: int, values: int, dimension: int) -> UnusableVectors:
    return UnusableVectors(f"line {number} has {values} values where {dimension} are expected")


def is_number(field: bytes) -> bool:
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
