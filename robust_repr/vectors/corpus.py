"""Unlabelled text from files, gzip, folders and tables, in constant memory."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from robust_repr._core import messages
from robust_repr.data.tables import is_table, stream_texts
from robust_repr.data.tables.encodings import is_binary
from robust_repr.data.tables.lines import LineReader
from robust_repr.errors import InputError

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
) -> Iterator[str]:
    """Each line of a text file and each row of a table. Folders are read to any depth."""
    reader = LineReader()
    for path in paths:
        in_folder, binary = path.is_dir(), []
        for file in _files(path, skip) if in_folder else [path]:
            if is_table(file) or (text_columns and not in_folder):
                yield from stream_texts(file, text_columns=text_columns, announce=announce)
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
    """Files in a fixed order, without hidden ones or `skip`, which is an earlier output."""

    def fail(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for file in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if file.is_file() and not (skip and skip.exists() and file.samefile(skip)):
                yield file


def _lines(path: Path, reader: LineReader) -> Iterator[str]:
    try:
        with open(path, "rb") as raw:
            file = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
            if is_binary(file.peek(1024)):
                raise _NotText(
                    f"{path} is a binary file, not text. "
                    "Give --data plain or gzipped text, a table, or a folder of them."
                )
            for line in reader.lines(_Wrapped(file), str(path)):
                yield _FASTTEXT_LABEL.sub("", line) if "__label__" in line else line
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {reason}. Check that the file is whole.") from error


class _Wrapped(io.BufferedIOBase):
    """Breaks an endless line at a space. Corpora such as text8 are a single line."""

    def __init__(self, file: io.BufferedIOBase) -> None:
        self._file = file
        self._length = 0

    def read1(self, size: int = -1) -> bytes:
        chunk = self._file.read1(size)
        self._length = 0 if b"\n" in chunk else self._length + len(chunk)
        if self._length > _LONGEST_LINE and b" " in chunk:
            self._length = 0
            return chunk.replace(b" ", b"\n", 1)
        return chunk
