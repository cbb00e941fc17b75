"""Reads vector files: word2vec (binary or text), GloVe and fastText's .vec, compressed or not.

gensim's reader holds every vector in memory and misreads keys with spaces. This one streams.
"""

import codecs
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from .._core import messages
from ..data.tables.formats import unpacked
from . import records
from .records import Line, binary_records
from .sources import UnusableVectors, WordTable

_LONGEST_LINE = 1 << 20
_SAMPLE_LINES = 20
_HEADER = re.compile(rb"\s*(\d{1,12})\s+(\d{1,5})\s*")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_OTHER_FORMATS = {
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): (
        "it is a pickle, which can run code when loaded; write it with save_word2vec_format"
    ),
    (b"\xba\x16\x4f\x2f",): "it is a fastText model; give its .vec file",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "it is UTF-16; save it as UTF-8",
}


class VectorFile(WordTable):
    """A file of words and their vectors, whose format is detected from its content."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._binary = False
        self._promised: int | None = None  # The number of words in the header, if there is one.

    def entries(self) -> Iterator[tuple[str, Any]]:
        count = garbled = overlong = 0
        first_overlong: Line = (0, b"")
        with open(self._path, "rb") as raw, unpacked(raw, str(self._path)) as file:
            for key, handle in self._records(file):
                count += 1
                if self._promised is not None and count > self._promised:
                    raise UnusableVectors(
                        f"its header promises {self._promised:,} words but it holds more, "
                        "so it is damaged or was edited"
                    )
                if key is None:
                    first_overlong = first_overlong if overlong else handle
                    overlong += 1
                    continue
                try:
                    word = key.decode()
                except UnicodeDecodeError:  # The original word2vec cuts long words mid-character.
                    garbled += 1
                    continue
                yield word, handle
        if self._promised not in (None, count):
            raise UnusableVectors(
                f"its header promises {self._promised:,} words but it holds {count:,}, "
                "so it is cut short or was edited"
            )
        if overlong:
            self._report_overlong(first_overlong, overlong, count)
        if garbled:
            messages.warn(f"Left out {garbled:,} word(s) of {self._path} that are not UTF-8.")

    def decode(self, handles: Sequence[Any]) -> np.ndarray:
        if self._binary:
            return np.frombuffer(b"".join(handles), "<f4").reshape(len(handles), -1)
        return records.parse_values(handles, self._dimension)

    def _records(self, file: IO[bytes]) -> Iterator[tuple[bytes | None, Any]]:
        """Detect the format from the start of the file, and return an iterator over its records."""
        lines = _lines(file, 1)
        first = next(lines, None)
        if first is None:
            raise UnusableVectors("it is empty")
        header = _HEADER.fullmatch(first[1])
        if not header:
            sample = [first, *itertools.islice(lines, _SAMPLE_LINES)]
            self._dimension = records.infer_dimension(sample)
            return records.text_records(itertools.chain(sample, lines), self._dimension)

        self._promised, self._dimension = map(int, header.groups())
        if not self._dimension:
            raise UnusableVectors("its header gives the vectors no dimensions")
        start = file.read(4096) + file.readline(_LONGEST_LINE)
        self._binary = _is_binary(start, self._dimension)
        if self._binary:
            return binary_records(start, file, self._dimension)
        second = first[0] + 1
        rest = _lines(file, second + start.count(b"\n"))
        lines = itertools.chain(_lines(io.BytesIO(start), second), rest)
        return records.text_records(lines, self._dimension)

    def _report_overlong(self, first: Line, overlong: int, count: int) -> None:
        """Warn of lines with too many numbers, or raise an error if they are over half of the file.

        `overlong` of the file's `count` lines have too many, and `first` is the first of them.

        A few such lines are normal, because a key such as `route 66` ends in a number.
        """
        number, values = first
        if overlong > count / 2:
            raise records.wrong_length(number, len(values.split()), self._dimension)
        messages.warn(
            f"Left out {overlong:,} line(s) of {self._path} with more than {self._dimension} "
            f"numbers, first line {number}. They may be phrases that end in a number."
        )


def _lines(file: IO[bytes], first_number: int) -> Iterator[Line]:
    """Yield each line that is not blank, with its line number."""
    for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), b""), first_number):
        if number == 1:
            _refuse_other_formats(line)
        if b"\r" in line.strip():
            raise UnusableVectors("its lines end in a carriage return alone; save it with LF")
        if len(line) == _LONGEST_LINE:
            raise UnusableVectors(f"line {number} is too long for a word and its numbers")
        line = line.removeprefix(codecs.BOM_UTF8)
        if line.strip():
            yield number, line


def _refuse_other_formats(start: bytes) -> None:
    for marks, reason in _OTHER_FORMATS.items():
        if start.startswith(marks):
            raise UnusableVectors(reason)


def _is_binary(start: bytes, dimension: int) -> bool:
    """Return whether the bytes after a header are raw floats. Damaged text counts as text."""
    fields = start.lstrip().partition(b"\n")[0].split()
    if len(fields) >= max(dimension, 2) and all(map(records.is_number, fields[-dimension:])):
        return False
    return bool(_CONTROL.search(start)) or "\ufffd" in start.decode(errors="replace")
