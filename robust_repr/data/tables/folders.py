"""A folder with one text in each file."""

import io
from collections.abc import Callable, Iterator
from pathlib import Path

from robust_repr._core import messages
from robust_repr.data.labels import quoted
from robust_repr.data.tables.encodings import is_binary
from robust_repr.data.tables.lines import MAX_CHARACTERS, LineReader, too_long
from robust_repr.data.tables.table import Row, Table
from robust_repr.data.tables.unpacking import is_clutter
from robust_repr.errors import InputError


def read(name: str, folder: Path, reader: LineReader, is_table: Callable[[Path], bool]) -> Table:
    """Each text is labelled by its subfolder; with no subfolders, there are no labels."""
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
