"""Vector files: word2vec (binary or text), GloVe and fastText's .vec, gzipped or not.

gensim's reader must be told the format and holds every vector in memory, so this one streams.
"""

import codecs
import gzip
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from robust_repr._core import messages
from robust_repr.vectors.sources import UnusableVectors, WordTable

_LONGEST_LINE = 1 << 20
_HEADER = re.compile(rb"\s*(\d{1,12})\s+(\d{1,5})\s*")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_OTHER_FORMATS = {
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): (
        "it is a pickle, which can run code when loaded; write it with save_word2vec_format"
    ),
    (b"\xba\x16\x4f\x2f",): "it is a fastText model; give its .vec file",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "it is UTF-16; save it as UTF-8",
    (b"PK\x03\x04",): "it is a zip archive or a damaged model; give the vector file inside",
}


class VectorFile(WordTable):
    def __init__(self, path: Path) -> None:
        self._path = path
        self._binary = False

    def entries(self) -> Iterator[tuple[str, Any]]:
        garbled = 0
        for word, handle in self._records():
            try:
                yield word.decode(), handle
            except UnicodeDecodeError:  # The original word2vec cuts long words mid-character.
                garbled += 1
        if garbled:
            messages.warn(f"Left out {garbled:,} word(s) of {self._path} that are not UTF-8.")

    def decode(self, handles: Sequence[Any]) -> np.ndarray:
        if self._binary:
            return np.frombuffer(b"".join(handles), "<f4").reshape(len(handles), -1)
        try:
            return np.loadtxt([text for _, text in handles], np.float32, comments=None, ndmin=2)
        except ValueError as error:
            suspects = (n for n, text in handles if not all(map(_is_number, text.split())))
            number = next(suspects, handles[0][0])
            raise UnusableVectors(f"line {number} holds a value that is not a number") from error

    def _records(self) -> Iterator[tuple[bytes, Any]]:
        with open(self._path, "rb") as raw:
            file: io.BufferedIOBase = raw
            if raw.peek(2).startswith(b"\x1f\x8b"):
                file = io.BufferedReader(gzip.GzipFile(fileobj=raw), 1 << 16)
            lines = enumerate(iter(lambda: file.readline(_LONGEST_LINE), b""), 1)
            stripped = ((n, line.removeprefix(codecs.BOM_UTF8)) for n, line in lines)
            first = next(((n, line) for n, line in stripped if line.strip()), None)
            if first is None:
                raise UnusableVectors("it is empty")
            for marks, reason in _OTHER_FORMATS.items():
                if first[1].startswith(marks):
                    raise UnusableVectors(reason)
            header = _HEADER.fullmatch(first[1])
            if not header:
                fields = first[1].split()[:0:-1]
                dimension = len(list(itertools.takewhile(_is_number, fields)))
                if dimension < 2:
                    raise UnusableVectors(
                        f"line {first[0]} is neither a word2vec header nor a word and its numbers"
                    )
                yield from _text_records(itertools.chain([first], lines), dimension)
                return
            promised, dimension = map(int, header.groups())
            if not dimension:
                raise UnusableVectors("its header gives the vectors no dimensions")
            start = file.read(4096) + file.readline(_LONGEST_LINE)
            self._binary = _is_binary(start, dimension)
            if self._binary:
                records = _binary_records(start, file, dimension)
            else:
                rest = itertools.chain(io.BytesIO(start), (line for _, line in lines))
                records = _text_records(enumerate(rest, first[0] + 1), dimension)
            count = 0
            for record in records:
                count += 1
                yield record
            if count != promised:
                raise UnusableVectors(
                    f"its header promises {promised:,} words but it holds {count:,}, "
                    "so it is cut short or was edited"
                )


def _text_records(
    lines: Iterable[tuple[int, bytes]], dimension: int
) -> Iterator[tuple[bytes, Any]]:
    for number, line in lines:
        line = line.strip()
        if b"\r" in line:
            raise UnusableVectors("its lines end in a carriage return alone; save it with LF")
        if line.count(b" ") == dimension and b"\t" not in line and b"  " not in line:
            word, _, values = line.partition(b" ")
            yield word, (number, values)
        elif fields := line.split():
            # Some GloVe words contain spaces, but those do not end in a number.
            size = len(fields) - dimension
            if size < 1 or (size > 1 and _is_number(fields[size - 1])):
                raise UnusableVectors(
                    f"line {number} has {len(fields) - 1} values where {dimension} are expected"
                )
            yield b" ".join(fields[:size]), (number, b" ".join(fields[size:]))


def _binary_records(
    buffer: bytes, file: io.BufferedIOBase, dimension: int
) -> Iterator[tuple[bytes, Any]]:
    position, size = 0, 4 * dimension
    while True:
        space = buffer.find(b" ", position)
        if space >= 0 and space + size < len(buffer):
            yield buffer[position:space].lstrip(b"\n"), buffer[space + 1 : space + 1 + size]
            position = space + 1 + size
        elif len(buffer) - position < _LONGEST_LINE and (more := file.read(_LONGEST_LINE)):
            buffer, position = buffer[position:] + more, 0
        elif buffer[position:].strip():
            raise UnusableVectors("it is cut short or damaged in the middle of a vector")
        else:
            return


def _is_binary(start: bytes, dimension: int) -> bool:
    """Whether the bytes after a header are raw floats. Damaged text is still called text."""
    values = start.lstrip().partition(b"\n")[0].split()[1:]
    if len(values) >= dimension and all(map(_is_number, values[-dimension:])):
        return False
    return bool(_CONTROL.search(start)) or "\ufffd" in start.decode(errors="replace")


def _is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True
