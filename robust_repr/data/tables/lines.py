"""Bytes to lines of text, in bounded memory and as soon as they arrive."""

import codecs
import io
import re
from collections.abc import Iterator

from robust_repr._core import messages
from robust_repr.errors import InputError

MAX_CHARACTERS = 10_000_000  # In one line, record or cell.

_CHUNK = 1 << 18
_UNDECODED = re.compile("[\udc80-\udcff]")
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def too_long(name: str, place: str) -> InputError:
    return InputError(
        f"{name}, {place}, is longer than the limit of {MAX_CHARACTERS:,} characters. "
        "Split or shorten it."
    )


def encoding_of(start: bytes) -> str:
    """UTF-8, unless a byte-order mark or the zero bytes of Latin letters show a wider encoding."""
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    even, odd = start[0:256:2], start[1:256:2]
    for zeros, letters, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if len(zeros) > 3 and zeros.count(0) > len(zeros) / 2 > 4 * letters.count(0):
            return encoding
    return "utf-8-sig"


def is_binary(start: bytes) -> bool:
    controls = re.findall(rb"[\x00-\x08\x0e-\x19]", start[:1024])
    return encoding_of(start) == "utf-8-sig" and len(controls) > 2 + len(start[:1024]) // 50


class LineReader:
    """Reads streams. A line that is not UTF-8 is read as Windows-1252, with one warning."""

    def __init__(self) -> None:
        self._warned = False

    def batches(
        self, stream: io.BufferedIOBase, name: str, *, cr_ends_line: bool = True
    ) -> Iterator[list[str]]:
        """The lines, without their ends, that each read of the stream completes."""
        chunk = stream.read1(_CHUNK)
        while 0 < len(chunk) < 4 and b"\n" not in chunk and (more := stream.read1(_CHUNK)):
            chunk += more
        encoding = encoding_of(chunk)
        errors = "surrogateescape" if encoding == "utf-8-sig" else "replace"
        decoder = codecs.getincrementaldecoder(encoding)(errors)
        newlines = io.IncrementalNewlineDecoder(None, translate=cr_ends_line)
        pending, done = "", 0
        while True:
            *lines, pending = (
                pending + newlines.decode(decoder.decode(chunk, not chunk), not chunk)
            ).split("\n")
            if len(lines[0] if lines else pending) > MAX_CHARACTERS:
                raise too_long(name, f"line {done + 1}")
            if not chunk and pending.strip("\x1a"):  # DOS tools end a file with Ctrl-Z.
                lines.append(pending)
            if lines:
                yield [
                    (line if line.isascii() else self._mended(line, name, row)).removesuffix("\r")
                    for row, line in enumerate(lines, done + 1)
                ]
            if not chunk:
                return
            done += len(lines)
            chunk = stream.read1(_CHUNK)

    def lines(self, stream: io.BufferedIOBase, name: str) -> Iterator[str]:
        for batch in self.batches(stream, name):
            yield from batch

    def _mended(self, line: str, name: str, row: int) -> str:
        if not _UNDECODED.search(line):
            return line.lstrip("\ufeff")  # Joined files have marks in the middle.
        if not self._warned:
            self._warned = True
            messages.warn(
                f"{name}, line {row}, is not UTF-8, so such lines are read as Windows-1252. "
                "If they are not in a Western European language, save the file as UTF-8."
            )
        return line.encode("utf-8", "surrogateescape").decode("cp1252", "replace")
