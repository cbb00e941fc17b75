"""Decompresses a file, detects its format and passes it to that format's reader."""

import bz2
import contextlib
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from ..._core import messages
from ..._core.output import PathLike
from ...errors import InputError, require
from ..labels import quoted
from . import binary, delimited, headers, json_tables
from .lines import MAX_CHARACTERS, LineReader, is_binary, too_long
from .parquet_parts import parquet_parts, read_parquet_parts
from .table import DETECT, ReadOptions, Row, Table, peek

_TABLE_SUFFIXES = (*delimited.SUFFIXES, *json_tables.SUFFIXES, ".xlsx", ".xlsm", ".xls", ".parquet")
_QUOTED = re.compile(r'"((?:[^"]++|"")*+)"')
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")

COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip", ".tar", ".tgz")
DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)

_BUFFER = 1 << 18
_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")


def is_table(path: PathLike) -> bool:
    """Return whether a path is a folder, or has a tabular file's suffix, such as `.csv`."""
    return Path(path).is_dir() or _suffix(path) in _TABLE_SUFFIXES


@contextlib.contextmanager
def open_table(
    path: PathLike, wanted: Sequence[str] = (), options: ReadOptions = DETECT
) -> Iterator[Table]:
    """Open any supported file as a stream of rows.

    `wanted` column names help to find the header.
    """
    name, location = str(path), Path(path).expanduser()
    if not name:
        raise InputError("The path of the data is empty. Give a file or a folder.")
    with contextlib.ExitStack() as stack:
        with explained(name):
            if location.is_dir() and (parts := parquet_parts(location)):
                table = read_parquet_parts(name, location, parts)
            elif location.is_dir():
                table = _read_folder(name, location, LineReader(options.encoding))
            else:
                file = stack.enter_context(open(location, "rb"))
                content, member = stack.enter_context(unpacked_member(file, name))
                table = _read_file(name, content, _suffix(member), wanted, options)
        table.rows = _explained_rows(name, table.rows)
        yield table


@contextlib.contextmanager
def explained(name: str) -> Iterator[None]:
    """Turn any error in reading the file `name` into an `InputError` with a one-line message."""
    try:
        yield
    except MemoryError as error:
        raise InputError(
            f"Ran out of memory while reading {name}. Use fewer rows, or free some memory."
        ) from error
    except RecursionError as error:
        raise InputError(f"{name} is nested too deeply. Save it as a flat table.") from error
    except DAMAGE as error:
        raise InputError(
            f"Cannot read {getattr(error, 'filename', None) or name}: "
            f"{getattr(error, 'strerror', None) or error}. Check the path and the file."
        ) from error


def _read_file(
    name: str, file: Any, suffix: str, wanted: Sequence[str], options: ReadOptions
) -> Table:
    start = file.peek(1024)
    if start.startswith(b"PK\x03\x04"):
        return binary.read_workbook(name, file, wanted, options.header_row)
    if start.startswith(b"PAR1\x15"):
        return binary.read_parquet(name, file)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(
            f"{name} is an old or password-protected Office file. Save it as plain xlsx or CSV."
        )
    if options.encoding is None and is_binary(start):
        raise InputError(f"{name} is not text. Give CSV, TSV, xlsx, JSON or Parquet.")
    limit = json_tables.MAX_DOCUMENT_LINE if suffix == ".json" else MAX_CHARACTERS
    head, lines = peek(LineReader(options.encoding, limit).lines(file, name), len)
    filled = [line.strip() for line in head if line.strip()]
    if filled and options.separator is None and not _is_header(filled[0]):
        if suffix in json_tables.SUFFIXES or json_tables.looks_like(filled):
            return json_tables.read(name, lines, wanted, options.header_row)
        if _is_fasttext(filled, suffix):
            return Table(name, ["text", "label"], _fasttext_rows(lines))
    return delimited.read(name, lines, suffix, wanted, options)


def _is_header(line: str) -> bool:
    if line.startswith(("{", "[")) or "__label__" in line:
        return False
    return headers.evidence(re.split("[,;\t]", line[:10_000]), ()) > 0


def _is_fasttext(filled: list[str], suffix: str) -> bool:
    marked = [_FASTTEXT_LABEL.search(_unquoted(line)) for line in filled]
    if suffix in delimited.SUFFIXES:
        return all(mark and not set(mark[1]) & set(",;") for mark in marked)
    return bool(marked[0]) or sum(map(bool, marked)) > len(marked) / 2


def _fasttext_rows(lines: Iterator[str]) -> Iterator[Row]:
    for number, line in enumerate(map(_unquoted, lines), 1):
        if line.strip():
            labels = list(dict.fromkeys(_FASTTEXT_LABEL.findall(line)))
            text = _FASTTEXT_LABEL.sub("", line).strip()
            yield number, [text, labels if len(labels) > 1 else "".join(labels)]


def _unquoted(line: str) -> str:
    """Remove the CSV quotes that doccano puts around some lines of its fastText export."""
    found = _QUOTED.fullmatch(line.strip())
    return found[1].replace('""', '"') if found else line


def _suffix(path: PathLike) -> str:
    """Return a path's last suffix, ignoring those of compression such as `.gz`."""
    suffixes = Path(str(path).lower()).suffixes
    return next((each for each in reversed(suffixes) if each not in COMPRESSED_SUFFIXES), "")


def _explained_rows(name: str, rows: Iterator[Row]) -> Iterator[Row]:
    with explained(name):
        yield from rows


def _read_folder(name: str, folder: Path, reader: LineReader) -> Table:
    """Read each file as one text, labelled by its subfolder's name if there are subfolders."""
    classes = [path for path in _entries(folder) if path.is_dir()]
    width = 3 if classes else 2
    if classes and (loose := [path.name for path in _entries(folder) if not path.is_dir()]):
        messages.warn(f"{name}: skipped files that are in no class's subfolder: {quoted(loose)}.")

    def rows() -> Iterator[Row]:
        number, skipped = 0, []
        for parent in classes or [folder]:
            for path in _entries(parent):
                if is_table(path):
                    raise InputError(
                        f"{path} is not a single text. Name one table, or a folder that has a "
                        "subfolder for each class with a file for each text."
                    )
                text = _file_text(path, reader)
                if text is None:
                    skipped.append(path.name)
                    continue
                number += 1
                yield number, [path.relative_to(folder).as_posix(), text, parent.name][:width]
        if skipped:
            messages.warn(f"{name}: skipped files that are not text: {quoted(skipped)}.")

    return Table(name, ["file", "text", "label"][:width], rows())


def _file_text(path: Path, reader: LineReader) -> str | None:
    if not path.is_file():
        return None
    with open(path, "rb") as file:
        content = file.read(4 * MAX_CHARACTERS + 8)
    if is_binary(content):
        return None
    text = "\n".join(reader.lines(io.BytesIO(content), str(path)))
    if len(text) > MAX_CHARACTERS:
        raise too_long(str(path), "as a whole")
    return text


def _entries(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not is_clutter(path.name))


def _open_zstandard(file: Any) -> Any:
    return require("pyarrow", "tables", "Reading Zstandard").CompressedInputStream(file, "zstd")


_COMPRESSIONS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    rb"\x28\xb5\x2f\xfd": _open_zstandard,
}


@contextlib.contextmanager
def unpacked(file: Any, name: str) -> Iterator[Any]:
    """Yield the decompressed content of a binary file. Reading it may raise any of `DAMAGE`."""
    with unpacked_member(file, name) as (content, _):
        yield content


@contextlib.contextmanager
def unpacked_member(file: Any, name: str) -> Iterator[tuple[Any, str]]:
    """Yield a binary file's decompressed content, and its name in its archive or else `name`."""
    with contextlib.ExitStack() as stack:

        def buffered(stream: Any) -> Any:
            return stack.enter_context(io.BufferedReader(stream, _BUFFER))

        start, member = file.peek(1024), name
        for signature, decompress in _COMPRESSIONS.items():
            if re.match(signature, start):
                file = buffered(decompress(file))
        start = file.peek(1024)
        if start[257:263] in (b"ustar\0", b"ustar ") and b"\0" in start[:257]:
            tar = stack.enter_context(tarfile.open(fileobj=file, mode="r:"))
            member = _only([entry.name for entry in tar if entry.isfile()], name)
            file = buffered(tar.extractfile(member))
        elif start.startswith(b"PK\x03\x04"):
            try:
                archive = stack.enter_context(zipfile.ZipFile(file))
                members = [entry for entry in archive.namelist() if not entry.endswith("/")]
                if "[Content_Types].xml" in members:  # A workbook is read as it is.
                    file.seek(0)
                else:
                    member = _only(members, name)
                    file = buffered(archive.open(member))
            except InputError:
                raise
            except (zipfile.BadZipFile, RuntimeError, ValueError) as error:
                raise InputError(
                    f"{name} is a damaged or password-protected zip or xlsx file "
                    f"({str(error)[:100]}). Save it again, or as CSV."
                ) from error
        yield file, member


def is_clutter(name: str) -> bool:
    """Return whether a file or folder is hidden, or is system litter such as `Thumbs.db`."""
    return name.startswith(".") or name.lower() in _CLUTTER


def _only(members: list[str], name: str) -> str:
    # pandas names the member after the archive, which may itself be hidden.
    if len(members) > 1:
        members = [each for each in members if not any(map(is_clutter, PurePosixPath(each).parts))]
    if len(members) != 1:
        raise InputError(
            f"{name} holds {len(members)} files ({quoted(members)}), not one table. "
            "Unpack it and name a file or folder; save a spreadsheet as xlsx or CSV."
        )
    return members[0]
