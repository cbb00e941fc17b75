"""Tells the formats apart, by content before suffix, and reads the simple ones."""

import contextlib
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from robust_repr._core import messages
from robust_repr._core.output import PathLike
from robust_repr.data.labels import quoted
from robust_repr.data.tables import binary, delimited, headers
from robust_repr.data.tables.lines import MAX_CHARACTERS, LineReader, is_binary, too_long
from robust_repr.data.tables.table import Row, Table, peek
from robust_repr.errors import InputError

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_SUFFIXES = (*delimited.SUFFIXES, *_JSON_SUFFIXES, ".xlsx", ".xlsm", ".xls", ".parquet")
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")
_CLUTTER = ("thumbs.db", "desktop.ini", "__macosx")


def is_table(path: PathLike) -> bool:
    """Whether a path is a folder, or has the suffix of a table rather than of plain text."""
    return Path(path).is_dir() or _suffix(path) in _SUFFIXES


@contextlib.contextmanager
def open_table(path: PathLike, wanted: Sequence[str] = ()) -> Iterator[Table]:
    """Any supported file as a stream of rows. `wanted` column names help to find the header."""
    name, location = str(path), Path(path).expanduser()
    if not name:
        raise InputError("The path of the data is empty. Give a file or a folder.")
    with contextlib.ExitStack() as stack:
        with _reading(name):
            if location.is_dir():
                table = _read_folder(name, location)
            else:
                file = stack.enter_context(open(location, "rb"))
                table = _read_file(name, file, wanted)
        table.rows = _guarded(name, table.rows)
        yield table


def _read_file(name: str, file: Any, wanted: Sequence[str]) -> Table:
    suffix, start = _suffix(name), file.peek(1024)
    if start.startswith(b"\x1f\x8b"):
        file = gzip.GzipFile(fileobj=file)
        start = file.peek(1024)
    if start.startswith(b"PK\x03\x04"):
        return binary.read_workbook(name, file, wanted)
    if start.startswith(b"PAR1\x15") or (suffix == ".parquet" and start):
        return binary.read_parquet(name, file)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(
            f"{name} is an old or password-protected Office file. Save it as plain xlsx or CSV."
        )
    if is_binary(start):
        raise InputError(f"{name} is not text. Give CSV, TSV, xlsx, JSON Lines or Parquet.")
    head, lines = peek(LineReader().lines(file, name), len)
    filled = [line.strip() for line in head if line.strip()]
    if filled and (suffix in _JSON_SUFFIXES or re.match(r'\{\s*"[^"]*"\s*:.*\}$', filled[0])):
        return _read_json(name, lines, is_array=filled[0].startswith("["))
    marked = [_FASTTEXT_LABEL.search(line) for line in filled]
    if suffix in delimited.SUFFIXES:
        is_fasttext = any(marked) and all(mark and not set(mark[1]) & set(",;") for mark in marked)
    else:
        is_fasttext = any(marked[:1]) or sum(map(bool, marked)) > len(marked) / 2
    if is_fasttext:
        return Table(name, ["text", "label"], _fasttext_rows(lines))
    return delimited.read(name, lines, suffix, wanted)


def _fasttext_rows(lines: Iterator[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            labels = list(dict.fromkeys(_FASTTEXT_LABEL.findall(line)))
            text = _FASTTEXT_LABEL.sub("", line).strip()
            yield number, [text, labels if len(labels) > 1 else "".join(labels)]


def _read_json(name: str, lines: Iterator[str], is_array: bool) -> Table:
    """JSON Lines, or one array. The columns are the keys of the first records."""
    if is_array:
        records: Iterator[tuple[int, Any]] = enumerate(_parse_json(name, "\n".join(lines), 1), 1)
    else:
        numbered = ((row, line) for row, line in enumerate(lines, 1) if line.strip())
        records = ((row, _parse_json(name, line, row)) for row, line in numbered)
    objects = ((row, _as_object(name, row, record)) for row, record in records)
    head, rest = peek(objects, lambda item: len(str(item[1])))
    columns = list(dict.fromkeys(key for _, record in head for key in record))
    if not columns:
        raise headers.empty(name)

    def rows() -> Iterator[Row]:
        known, warned = set(columns), False
        for row, record in rest:
            if not warned and (late := [key for key in record if key not in known]):
                warned = True
                messages.warn(
                    f"{name}, row {row}: keys that the first rows lack, such as {quoted(late)}, "
                    "are left out. To keep one, add it to the first row."
                )
            yield row, [record.get(column) for column in columns]

    return Table(name, columns, rows(), typed=True)


def _parse_json(name: str, text: str, row: int) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        line = row + getattr(error, "lineno", 1) - 1
        raise InputError(
            f"{name}, line {line}, is not valid JSON ({getattr(error, 'msg', 'too large')}). "
            "Write one object on each line."
        ) from error


def _as_object(name: str, row: int, record: Any) -> dict[str, Any]:
    if isinstance(record, str):
        return {"text": record}
    if not isinstance(record, dict):
        raise InputError(
            f'{name}, row {row}, is not an object. Write one like {{"text": ..., "label": ...}}.'
        )
    return record


def _read_folder(name: str, folder: Path) -> Table:
    """One text in each file, labelled by its subfolder; with no subfolders, unlabelled."""
    classes = [path for path in _entries(folder) if path.is_dir()]
    width = 3 if classes else 2

    def rows() -> Iterator[Row]:
        reader, number, skipped = LineReader(), 0, []
        for parent in classes or [folder]:
            for path in _entries(parent):
                if path.is_dir() or _suffix(path) in _SUFFIXES:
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
            message = f"{name}: skipped files that are not text: {quoted(skipped)}."
            messages.warn(message)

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
    return sorted(
        path
        for path in folder.iterdir()
        if not path.name.startswith(".") and path.name.lower() not in _CLUTTER
    )


def _suffix(path: PathLike) -> str:
    return Path(str(path).lower().removesuffix(".gz")).suffix


def _guarded(name: str, rows: Iterator[Row]) -> Iterator[Row]:
    with _reading(name):
        yield from rows


@contextlib.contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"Cannot read {getattr(error, 'filename', None) or name}: "
            f"{getattr(error, 'strerror', None) or error}. Check the path and the file."
        ) from error
