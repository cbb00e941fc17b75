"""Writing things out safely: atomic files, and users' text that stays text."""

import contextlib
import csv
import json
import os
import re
import unicodedata
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from robust_repr.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_DIRECTION_CONTROLS = frozenset(map(chr, [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]))


@contextlib.contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` if the block succeeds."""
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Give a file name.")
    if os.path.exists(path) and not os.path.isfile(path):
        yield Path(path)  # A pipe or device, such as /dev/stdout, must not be replaced.
        return
    scratch = target.with_name(f".{uuid.uuid4().hex}.partial{''.join(target.suffixes[-2:])}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with open(scratch, "rb+") as written:
            os.fsync(written.fileno())
        os.replace(scratch, target)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Free some space or choose another "
            "place; any earlier file is unchanged."
        ) from error
    finally:
        with contextlib.suppress(OSError):
            scratch.unlink()


def write_text(path: PathLike, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace", newline="")


def write_json(path: PathLike, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")


def write_csv(path: PathLike, table: "pd.DataFrame") -> None:
    """Write a table, without its index, so that no cell becomes a spreadsheet formula."""
    cells = table.astype(object).where(table.notna(), "")
    with (
        atomic_path(path) as scratch,
        open(scratch, "w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(spreadsheet_safe, table.columns))
        writer.writerows(map(spreadsheet_safe, row) for row in cells.to_numpy())


def spreadsheet_safe(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would evaluate. Numbers stay as they are."""
    if not isinstance(cell, str) or _NUMBER.fullmatch(cell):
        return cell
    risky = cell.startswith(("\t", "\r")) or cell.lstrip().startswith(("=", "+", "-", "@"))
    return "'" + cell if risky else cell


def without_guard(cell: str) -> str:
    """The cell without the apostrophe that `spreadsheet_safe` would have put there."""
    return cell[1:] if spreadsheet_safe(cell[1:]) == cell else cell


def terminal_safe(value: object) -> str:
    """One line of text with its control characters spelt out."""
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
    remedy: str = "Choose another --output_dir, or add --overwrite.",
) -> None:
    """Fail before any work is done if `folder` is unusable or already holds one of `names`."""
    folder = Path(folder)
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(
            f"Cannot write to {folder}: {existing} is not a writable folder. "
            "Choose another place for the output."
        )
    present = [name for name in names if (folder / name).exists()]
    if present and not overwrite:
        raise InputError(f"{folder} already holds {present[0]}. {remedy}")
