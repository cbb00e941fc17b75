"""Decodes a stream of bytes into lines of text, in bounded memory and as they arrive."""

import codecs
import io
import re
from collections.abc import Iterator

from ..._core import messages
from ...errors import InputError

MAX_CHARACTERS = 10_000_000  # In one line, record or cell.

_CHUNK = 1 << 18
_LOOK_AHEAD = 1 << 22  # Bytes of a file, from the first that is not ASCII, that show its encoding.
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19]")
_HALF_EMOJI = re.compile(rb"\xf0\x9f|\xed\xa0[\xbc-\xbe]")  # As cut in UTF-8, or in UTF-16.
_UNDECODED = "\udfff"  # A lone surrogate, which no decoded text holds.
_MARK_UNDECODED = "robust_repr.mark"
codecs.register_error(_MARK_UNDECODED, lambda error: (_UNDECODED, error.end))  # type: ignore[attr-defined]


def too_long(name: str, place: str, limit: int = MAX_CHARACTERS) -> InputError:
    """Return the error for a line, row or cell that exceeds the limit of characters."""
    return InputError(
        f"{name}, {place}, is longer than the limit of {limit:,} characters. Split or shorten it."
    )


def is_binary(start: bytes) -> bool:
    """Return whether a file that starts with these bytes is not text in any encoding."""
    return _CONTROL.search(start) is not None and _encoding_of(start[:1024]) is None


def _encoding_of(content: bytes) -> str | None:
    """Return the name of the encoding that chardet detects, or None for binary content."""
    import chardet

    # One character that was cut in half makes chardet rule out UTF-8, and guess wildly. So it is
    # not shown the broken bytes where they are fewer than the non-ASCII characters that are whole.
    whole = content.decode("utf-8", "ignore")
    broken = len(content.decode("utf-8", "replace")) - len(whole)
    non_ascii = len(whole) - len(whole.encode("ascii", "ignore"))
    if 0 < broken <= non_ascii + 3 * len(_HALF_EMOJI.findall(content)) and b"\0" not in content:
        content = f"{whole}é".encode()  # The accent stands for the characters that were dropped.
    return chardet.detect(content, max_bytes=len(content), prefer_superset=True)["encoding"]


class LineReader:
    """Decodes streams in the given `encoding`, or detects each one's. Warnings are not repeated."""

    def __init__(self, encoding: str | None = None, limit: int = MAX_CHARACTERS) -> None:
        self._encoding = encoding
        self._limit = limit
        self._announced = {"utf-8", "utf-8-sig"}
        self._warned = False

    def lines(self, stream: io.BufferedIOBase, name: str) -> Iterator[str]:
        """Yield the lines of a stream, without their line ends."""
        for batch in self.batches(stream, name):
            yield from batch

    def batches(
        self, stream: io.BufferedIOBase, name: str, *, cr_ends_line: bool = True
    ) -> Iterator[list[str]]:
        """Yield a list of the lines that each read of the stream completes, without their ends."""
        newlines = io.IncrementalNewlineDecoder(None, translate=cr_ends_line)
        pending, done = "", 0
        for text in self._decoded(stream, name):
            first, *others = newlines.decode(text).split("\n")
            pending += first
            if len(pending) > self._limit:
                raise too_long(name, f"line {done + 1}", self._limit)
            if others:
                *lines, pending = pending, *others
                yield [self._tidied(line, name, row) for row, line in enumerate(lines, done + 1)]
                done += len(lines)
        pending += newlines.decode("", final=True)
        if not done and "\r" in pending.strip("\r"):
            messages.warn(
                f"{name} has carriage returns but no line feed, so it is read as one text. "
                "If they end its lines, save it as a file and give --data=FILE."
            )
        if pending.strip("\x1a"):  # DOS tools end a file with Ctrl-Z.
            yield [self._tidied(pending.removesuffix("\n"), name, done + 1)]

    def _decoded(self, stream: io.BufferedIOBase, name: str) -> Iterator[str]:
        chunk = stream.read1(_CHUNK)
        while 0 < len(chunk) < 4 and b"\n" not in chunk and (more := stream.read1(_CHUNK)):
            chunk += more
        encoding = self._encoding
        if encoding is None:
            while chunk and chunk.isascii() and b"\0" not in chunk:  # The same whatever follows.
                yield chunk.decode("ascii")
                chunk = stream.read1(_CHUNK)
            chunk += stream.read(_LOOK_AHEAD) if stream.seekable() else b""
            if chunk and not chunk.endswith((b"\n", b"\r", b"\0")):  # It may end inside a letter.
                chunk += stream.readline(_CHUNK)
            encoding = self._detected(chunk, name) if chunk else "utf-8"
        decoder = codecs.getincrementaldecoder(encoding)(_MARK_UNDECODED)
        try:
            while chunk:
                yield decoder.decode(chunk)
                chunk = stream.read1(_CHUNK)
            yield decoder.decode(b"", final=True)
        except UnicodeError as error:
            raise InputError(
                f"{name} is not {encoding} ({error}). Set --encoding to the file's encoding."
            ) from error

    def _detected(self, chunk: bytes, name: str) -> str:
        encoding = _encoding_of(chunk) or "utf-8"
        if encoding.lower() not in self._announced:
            self._announced.add(encoding.lower())
            say = messages.note if encoding.lower().startswith("utf") else messages.warn
            say(f"{name} is read as {encoding}. If that is wrong, set --encoding.")
        return encoding

    def _tidied(self, line: str, name: str, row: int) -> str:
        line = line.removesuffix("\r")
        if line.isascii():
            return line
        if _UNDECODED in line and not self._warned:
            self._warned = True
            messages.warn(
                f"{name}, line {row}, is the first that does not decode. Such bytes are read as "
                "U+FFFD. Save it all as UTF-8, or set --encoding."
            )
        # Joined files have byte-order marks in the middle.
        return line.replace(_UNDECODED, "\ufffd").lstrip("\ufeff")
