"""Reads JSON Lines and JSON documents as tables, with nested keys as columns."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..._core import messages
from ..._core.checks import without_half_characters
from ...errors import InputError
from ..labels import quoted
from . import headers
from .annotation_tools import Record, with_plain_labels
from .columns import TEXT_NAMES, plain
from .lines import MAX_CHARACTERS, too_long
from .table import Row, Table, peek

SUFFIXES = (".jsonl", ".ndjson", ".json")
MAX_DOCUMENT_LINE = 20 * MAX_CHARACTERS  # pandas writes a whole table on one line.

_ONE_LINE = re.compile(r'\[?\s*\{\s*"[^"]*"\s*:.*[}\]],?|\[\[".*\]\]')
_INDENTED = re.compile(r'(\[|\[?\s*\{)\n(\{\n?)?"[^"]*"\s*:')


def looks_like(filled: Sequence[str]) -> bool:
    """Return whether a file whose first non-blank lines are these seems to be JSON."""
    return bool(_ONE_LINE.fullmatch(filled[0]) or _INDENTED.match("\n".join(filled[:3])))


def read(name: str, lines: Iterator[str], wanted: Sequence[str], header_row: int | None) -> Table:
    """Read JSON Lines as a stream of rows, or else one JSON document as a whole."""
    filled = ((row, line) for row, line in enumerate(lines, 1) if line.strip())
    top = list(itertools.islice(filled, 1))
    if _is_whole_value(top[0][1]):
        top += itertools.islice(filled, 1)
        if len(top) == 2:
            values = ((row, _parse(name, line, row)) for row, line in itertools.chain(top, filled))
            return _from_values(name, values, wanted, header_row)
    start, first = top[0]
    document = _parse(name, "\n".join(itertools.chain([first], lines)), start)
    note = ""
    if isinstance(document, dict):
        document, note = _rows_of(name, document, wanted)
    if not isinstance(document, list):
        document = [document]
    return _from_values(name, enumerate(document, 1), wanted, header_row, note)


def _from_values(
    name: str,
    values: Iterator[tuple[int, Any]],
    wanted: Sequence[str],
    header_row: int | None,
    note: str = "",
) -> Table:
    top = list(itertools.islice(values, 1))
    values = itertools.chain(top, values)
    if top and isinstance(top[0][1], list):
        rows = ((row, cells if isinstance(cells, list) else [cells]) for row, cells in values)
        # A list of lists seldom has a header, so only known names make one.
        if header_row is None and headers.evidence(top[0][1], wanted) < min(2, len(top[0][1])):
            header_row = 0
        return headers.under_header(name, rows, wanted, header_row, typed=True)
    objects = ((row, _as_object(name, row, value)) for row, value in values)
    return as_table(name, objects, note)


def _rows_of(name: str, document: dict[str, Any], wanted: Sequence[str]) -> tuple[list[Any], str]:
    """Find the rows in a JSON object. Return them, and a note that says where they were."""
    match document:
        case {"columns": list(columns), "data": list(rows)} if _all(rows, list):
            names = [each.get("name") if isinstance(each, dict) else each for each in columns]
            if len(set(map(str, names))) < len(names) or {*map(len, rows)} - {len(names)}:
                raise InputError(f"{name} needs one distinct name in 'columns' for each cell.")
            return [dict(zip(map(str, names), row, strict=True)) for row in rows], ""
        case {"schema": dict(), "data": list(rows)}:
            return rows, ""
    values = list(document.values())
    if values and _all(values, dict) and set(values[0]).intersection(*values):
        return _rows_of_grid(name, document, wanted), ""
    if _are_numbers(document):
        return values, ""
    cells = dict(dotted(document))
    strings = [key for key, value in cells.items() if isinstance(value, str)]
    lists = {key: value for key, value in cells.items() if isinstance(value, list) and value}
    tables = [key for key, items in lists.items() if _all(items, dict) or _all(items, list)]
    with_text = [key for key in tables if _names_text(_keys(lists[key][0]), wanted)]
    # A wrapper may describe itself, but an object with a text of its own is a row.
    if _names_text(strings, wanted, {"text"} if with_text else TEXT_NAMES) or not lists:
        return [document], ""
    if not with_text and (len(tables) < len(lists) or _names_text(lists, wanted)):
        if len({*map(len, lists.values())}) == 1:
            across = zip(*lists.values(), strict=True)
            return [dict(zip(lists, row, strict=True)) for row in across], ""
    elif len(found := with_text or tables) == 1:
        return lists[found[0]], f"rows from {found[0]!r}"
    raise InputError(
        f"{name} holds several lists that are not the columns of one table: {quoted(lists)}. "
        "Save the one that you want as a file of its own."
    )


def _rows_of_grid(name: str, grid: dict[str, Any], wanted: Sequence[str]) -> list[Any]:
    """Return the rows of an object of objects, whose outer keys name either rows or columns."""
    inner = list(dict.fromkeys(key for value in grid.values() for key in value))
    outer_signs = (not _are_numbers(grid), headers.evidence(list(grid), wanted))
    inner_signs = (not _are_numbers(inner), headers.evidence(inner, wanted))
    by_column = outer_signs >= inner_signs
    if outer_signs == inner_signs:
        by_column = len(grid) <= len(inner)
        messages.warn(
            f"{name}: {quoted(grid if by_column else inner)} are taken for the columns. "
            "If they are rows, name a column with --text_column."
        )
    if not by_column:
        return list(grid.values())
    return [{column: cells.get(key) for column, cells in grid.items()} for key in inner]


def _names_text(
    keys: Iterable[str], wanted: Sequence[str], names: Iterable[str] = TEXT_NAMES
) -> bool:
    asked = {*map(plain, wanted), *names}
    return any({plain(key), plain(key.rpartition(".")[2])} & asked for key in keys)


def _keys(item: Any) -> list[str]:
    return [key for key, _ in dotted(item)] if isinstance(item, dict) else []


def _all(items: list[Any], kind: type) -> bool:
    return all(isinstance(item, kind) for item in items)


def _are_numbers(keys: Iterable[str]) -> bool:
    return all(key.isdigit() for key in keys)


def _is_whole_value(line: str) -> bool:
    try:
        json.loads(line, strict=False)
    except ValueError:
        return False
    return True


def _parse(name: str, text: str, row: int) -> Any:
    try:
        return json.loads(without_half_characters(text), strict=False)
    except ValueError as error:
        line = row + getattr(error, "lineno", 1) - 1
        raise InputError(
            f"{name}, line {line}, is not valid JSON ({getattr(error, 'msg', 'too large')}). "
            "Save it as strict JSON, with no comments or trailing commas, or one object a line."
        ) from error


def _as_object(name: str, row: int, value: Any) -> dict[str, Any]:
    record = {"text": value} if value is None or isinstance(value, str) else value
    if not isinstance(record, dict):
        raise InputError(
            f'{name}, row {row}, is not an object. Write one like {{"text": ..., "label": ...}}.'
        )
    if any(isinstance(cell, str) and len(cell) > MAX_CHARACTERS for cell in record.values()):
        raise too_long(name, f"row {row}")
    return record


def as_table(name: str, records: Iterator[Record], note: str = "") -> Table:
    """Return JSON records as a table, whose columns are the keys of the first 1,000 records."""
    flat = ((row, dict(dotted(record))) for row, record in with_plain_labels(name, records))
    head, rest = peek(flat, lambda item: len(str(item[1])))
    known = dict.fromkeys(key for _, record in head for key in record)
    cells = [cell for _, record in head for cell in record.items()]
    parents = {key for key, value in cells if isinstance(value, dict)}
    parents -= {key for key, value in cells if value is not None and not isinstance(value, dict)}
    columns = [key for key in known if key not in parents]
    if not columns:
        raise headers.empty(name)

    def rows() -> Iterator[Row]:
        warned = False
        for row, record in rest:
            if not warned and (late := [key for key in record if key not in known]):
                warned = True
                messages.warn(
                    f"{name}, row {row}: keys that the first rows lack, such as {quoted(late)}, "
                    "are left out. To keep one, add it to the first row."
                )
            yield row, [record.get(column) for column in columns]

    return Table(name, columns, rows(), typed=True, note=note)


def dotted(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield every value of a nested object with its dotted name, such as `data.text`."""
    for key, value in record.items():
        yield f"{prefix}{key}", value
        if isinstance(value, dict):
            yield from dotted(value, f"{prefix}{key}.")
