"""Streams unlabelled text from files, archives, folders and tables, in constant memory."""

import contextlib
import io
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from .._core import messages
from ..data.tables import is_table, stream_texts
from ..data.tables.formats import explained, unpacked
from ..data.tables.lines import LineReader, is_binary
from ..data.tables.table import DETECT, ReadOptions
from ..errors import InputError

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__\S+")
_LONGEST_LINE = 1_000_000


class _NotText(InputError):
    pass


def stream_corpus(
    paths: Sequence[Path],
    *,
    text_columns: Sequence[str] = (),
    skip: Path | None = None,
    announce: Callable[[str], object] | None = None,
    options: ReadOptions = DETECT,
) -> Iterator[str]:
    """Yield each line of the text files and each row's text of the tables among `paths`.

    Args:
        paths: Files or folders. Folders are read to any depth.
        text_columns: The names or numbers of a table's text columns. Detected if empty.
        skip: A file to leave out, such as an earlier output.
        announce: Called with a line that names the columns in use.
        options: The encoding, header row and separator, where they should not be detected.
    """
    reader = LineReader(options.encoding)
    says_table = bool(text_columns or options.separator or options.header_row)
    for path in paths:
        in_folder, binary = path.is_dir(), []
        for file in _files(path, skip) if in_folder else [path]:
            if is_table(file) or (says_table and not in_folder):
                yield from stream_texts(
                    file, text_columns=text_columns, options=options, announce=announce
                )
                continue
            try:
                yield from _lines(file, reader)
            except _NotText:
                if not in_folder:
                    raise
                binary.append(file.name)
        if binary:
            message = f"{path}: skipped {len(binary)} binary file(s), such as {binary[0]}."
            messages.warn(message)


def _files(folder: Path, skip: Path | None) -> Iterator[Path]:
    """Yield the files under a folder in a fixed order, except hidden ones and `skip`."""

    def fail(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for file in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if file.is_file() and not (skip and skip.exists() and file.samefile(skip)):
                yield file


def _lines(path: Path, reader: LineReader) -> Iterator[str]:
    name = str(path)
    with explained(name), open(path, "rb") as raw, contextlib.ExitStack() as stack:
        try:
            file = stack.enter_context(unpacked(raw, name))
        except InputError as error:  # An archive of other things, which a folder may well hold.
            raise _NotText(str(error)) from error
        if is_binary(file.peek(1024)):
            raise _NotText(
                f"{path} is a binary file, not text. "
                "Give --data plain or compressed text, a table, or a folder of them."
            )
        for line in reader.lines(_Wrapped(file), name):
            yield _FASTTEXT_LABEL.sub("", line) if "__label__" in line else line


class _Wrapped(io.BufferedIOBase):
    """A stream that breaks very long lines at a space, since a corpus may be one single line."""

    def __init__(self, file: io.BufferedIOBase) -> None:
        self._file = file
        self._length = 0

    def seekable(self) -> bool:
        """Return whether the file is seekable, which tells `LineReader` that it may read ahead."""
        return self._file.seekable()

    def read(self, size: int | None = -1) -> bytes:
        return self._wrapped(self._file.read(size))

    def readline(self, size: int | None = -1) -> bytes:
        return self._wrapped(self._file.readline(size))

    def read1(self, size: int = -1) -> bytes:
        return self._wrapped(self._file.read1(size))

    def _wrapped(self, chunk: bytes) -> bytes:
        self._length = 0 if b"\n" in chunk else self._length + len(chunk)
        if self._length > _LONGEST_LINE and b" " in chunk:
            self._length = 0
            return chunk.replace(b" ", b"\n", 1)
        return chunk
