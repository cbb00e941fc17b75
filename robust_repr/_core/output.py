"""Writes files atomically, and escapes users' text for spreadsheets and terminals."""

import contextlib
import json
import os
import re
import signal
import threading
import unicodedata
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING, Any, TextIO

from ..errors import InputError

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]

OVERWRITE_REMEDY = "Choose another --output_dir, or add --overwrite."

_NUMBER = re.compile(r"[+-]?(\d++[.,]?\d*+|[.,]\d++)([eE][+-]?\d++)?")
# Apostrophes before a formula count as part of it, so that adding one can always be undone.
_FORMULA = re.compile(r"'*+(?:[\t\r]|\s*+[=+\-@\uff1d\uff0b\uff0d\uff20])")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')  # Spreadsheets also split at semicolons and tabs.
_DIRECTION_CONTROLS = frozenset(map(chr, [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]))

_ENDING = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]


@contextlib.contextmanager
def atomic_path(path: PathLike, *, overwrite: bool = True) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` if the block succeeds.

    If `overwrite` is false and another process has created `path` meanwhile, that file stays. The
    new file is then saved under another name, which an `InputError` gives.
    """
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Give a file name.")
    if os.path.exists(path) and not os.path.isfile(path):
        yield Path(path)  # A pipe or device, such as /dev/stdout, must not be replaced.
        return
    scratch = target.with_name(f".{uuid.uuid4().hex}.partial{''.join(target.suffixes[-2:])}")
    with cleanup_before_termination():
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            yield scratch
            with open(scratch, "rb+") as written:
                os.fsync(written.fileno())
            place = target if overwrite else _claim_free_name(target)
            os.replace(scratch, place)
        except OSError as error:
            raise InputError(
                f"Cannot write {path}: {reason_of(error)}. Free some space or choose another "
                "place; any earlier file is unchanged."
            ) from error
        finally:
            with contextlib.suppress(OSError):
                scratch.unlink()
    if place != target:
        raise InputError(f"Another command wrote {path} meanwhile. The new results are in {place}.")


def _claim_free_name(target: Path) -> Path:
    """Create and return an empty file: `target` if it is free, else `name-2` and so on."""
    place, number = target, 1
    while True:
        try:
            place.touch(exist_ok=False)
            return place
        except FileExistsError:
            number += 1
            place = target.with_stem(f"{target.stem}-{number}")


def reason_of(error: OSError) -> str:
    """Return the operating system's message for an error, without its number or path."""
    return error.strerror or str(error)


@contextlib.contextmanager
def atomic_text_file(path: PathLike, *, overwrite: bool = True) -> Iterator[TextIO]:
    """Yield an open UTF-8 file that replaces `path` on success. Line ends are not translated."""
    with (
        atomic_path(path, overwrite=overwrite) as scratch,
        open(scratch, "w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        yield file


def write_text(path: PathLike, text: str) -> None:
    """Write text to a file atomically, as UTF-8."""
    with atomic_text_file(path) as file:
        file.write(text)


def write_json(path: PathLike, value: Any) -> None:
    """Write a value to a file atomically, as indented JSON."""
    write_text(path, json.dumps(value, indent=2) + "\n")


def write_csv(path: PathLike, table: "pd.DataFrame", *, for_people: bool = False) -> None:
    """Write a table as CSV, without its index, so that no cell becomes a spreadsheet formula.

    With `for_people`, the file starts with the byte-order mark that Excel needs to read UTF-8.
    Leave it off for files that scripts parse.
    """
    cells = table.astype(object).where(table.notna(), "")
    with atomic_text_file(path) as file:
        if for_people:
            file.write("\ufeff")
        file.write(csv_line(table.columns) + "\r\n")
        file.writelines(csv_line(row) + "\r\n" for row in cells.to_numpy())


def csv_line(cells: Iterable[object]) -> str:
    """Return one row of CSV, without a line end. A row of one empty cell is written as `""`."""
    return ",".join(map(csv_cell, cells)) or '""'


def csv_cell(value: object) -> str:
    """Return a value as one CSV cell, quoted if need be and never a spreadsheet formula.

    A tuple or list of labels is written as JSON, which our file readers parse back into a list.
    """
    if isinstance(value, tuple | list):
        value = json.dumps(value, ensure_ascii=False, default=str)
    text = spreadsheet_safe(value) if isinstance(value, str) else str(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def spreadsheet_safe(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would evaluate. Numbers stay as they are."""
    return "'" + cell if _needs_guard(cell) else cell


def without_guard(cell: str) -> str:
    """Remove the apostrophe that `spreadsheet_safe` adds. Call this once on each cell read."""
    return cell[1:] if cell.startswith("'") and _needs_guard(cell[1:]) else cell


def _needs_guard(cell: str) -> bool:
    return bool(_FORMULA.match(cell)) and not _NUMBER.fullmatch(cell.lstrip("'"))


def terminal_safe(value: object) -> str:
    """Return a value as one line of text, with control characters shown as escapes such as \\n."""
    return "".join(
        ascii(character)[1:-1]
        if unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp")
        or character in _DIRECTION_CONTROLS
        else character
        for character in str(value)
    )


def check_output_dir(
    folder: PathLike,
    names: Iterable[str],
    overwrite: bool,
    remedy: str = OVERWRITE_REMEDY,
) -> None:
    """Raise `InputError` if `folder` is unwritable, or has one of `names` and `overwrite` is off.

    `remedy` is the advice that ends the message about an existing entry.
    """
    folder = Path(folder)
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(
            f"Cannot write to {folder}: {existing} is not a writable folder. "
            "Choose another place for the output."
        )
    present = [name for name in names if os.path.lexists(folder / name)]
    if present and not overwrite:
        raise InputError(f"{folder} already holds {present[0]}. {remedy}")


@contextlib.contextmanager
def cleanup_before_termination() -> Iterator[None]:
    """On SIGTERM or SIGHUP, run the block's `finally` clauses and then exit with that signal.

    If the program already handles or ignores these signals, this changes nothing.
    """
    received = []

    def unwind(number: int, _: FrameType | None) -> None:
        received.append(number)
        if len(received) == 1:  # A second signal must not cut the cleanup short.
            raise SystemExit(128 + number)

    may_handle = threading.current_thread() is threading.main_thread()
    taken = [each for each in _ENDING if may_handle and signal.getsignal(each) is signal.SIG_DFL]
    try:
        for each in taken:
            signal.signal(each, unwind)
        yield
    finally:
        for each in taken:
            signal.signal(each, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
