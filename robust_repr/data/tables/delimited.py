"""Reads CSV and TSV files with any separator, including files with stray quotes."""

import collections
import csv
import re
import statistics
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..._core import messages
from ..._core.output import without_guard
from ...errors import InputError
from . import headers
from .lines import MAX_CHARACTERS, too_long
from .table import NO_SEPARATOR, ReadOptions, Row, Table, peek

SUFFIXES = {".csv": ",", ".tsv": "\t", ".tab": "\t"}
_SEPARATORS = "\t;,|"
_EXCEL_HINT = re.compile(r'"?sep=([^"\\])"?\W*')
_R_HEADER = re.compile(r'"[\w.]+"( "[\w.]+")+')  # R's write.table parts cells with a space.


def read(
    name: str, lines: Iterator[str], suffix: str, wanted: Sequence[str], options: ReadOptions
) -> Table:
    """Read lines as a delimited table. If nothing suggests columns, each line is one text."""
    head, lines = peek(lines, len)
    if not head:
        raise headers.empty(name)
    given = options.delimiter
    if hint := _EXCEL_HINT.fullmatch(head[0]):
        next(lines)
        head, given = head[1:], given or hint[1]
    elif _R_HEADER.fullmatch(head[0]):
        given = given or " "
    filled = [line for line in head[(options.header_row or 1) - 1 :] if line.strip()]
    if given:
        widths = [len(cells) for _, cells in _records("", filled, given, None)]
        separator, width = given, statistics.mode(widths or [1])
    else:
        # A stated header promises a table, as a suffix does.
        promised = ".csv" if options.header_row and suffix not in SUFFIXES else suffix
        separator, width = _layout(filled, promised, wanted)
    if separator == NO_SEPARATOR and suffix not in SUFFIXES and not options.header_row:
        rows = ((row, [line]) for row, line in enumerate(lines, 1))
        return Table(name, ["text"], rows, note="one text on each line")
    records = _records(name, lines, separator, width)
    unguarded = ((row, list(map(_unguarded, cells))) for row, cells in records)
    return headers.under_header(name, unguarded, wanted, options.header_row, typed=False)


def _unguarded(cell: str) -> str:
    return without_guard(cell) if "'" in cell else cell


def _layout(filled: list[str], suffix: str, wanted: Sequence[str]) -> tuple[str, int]:
    """Detect the separator and the number of columns from a file's first non-blank lines."""
    alone = bool(filled) and headers.evidence([filled[0].strip('"')], wanted) > 0
    best, layout = (0, 0.0, False), (NO_SEPARATOR, 1)
    for separator in _SEPARATORS:
        grid = [cells for _, cells in _records("", filled, separator, None)]
        wide = [cells for cells in grid if len(cells) > 1]
        if not wide:
            continue
        header = max(wide[:30], key=lambda cells: headers.evidence(cells, wanted))
        signs = headers.evidence(header, wanted)
        width, count = collections.Counter(map(len, wide)).most_common(1)[0]
        evenness = count / len(grid)
        position = grid.index(header)
        if position == 0:
            is_clear = signs > 1 or (signs == 1 and suffix in SUFFIXES)
        else:  # Among texts, a line such as "question, topic" is one more.
            below = grid[position + 1 :]
            is_clear = signs > 1 and sum(len(cells) > 1 for cells in below) > len(below) / 3
        # Prose has commas too, so without a clear header they must be regular to count.
        if not is_clear:
            regular = evenness >= (0.9 if signs == 0 and suffix not in SUFFIXES else 0.6)
            plausible = suffix in SUFFIXES or separator == "\t" or (signs and evenness == 1)
            if not regular or not plausible or (alone and not signs):
                continue
            signs = 0
        # A .tsv suffix wins a tie for the tab. A .csv is not always parted by commas.
        is_promised = separator == "\t" and SUFFIXES.get(suffix) == "\t"
        score = (signs, round(evenness, 1), is_promised)
        if score > best:
            best, layout = score, (separator, len(header) if signs else width)
    return layout


def _records(name: str, source: Iterable[str], separator: str, width: int | None) -> Iterator[Row]:
    """Yield the rows by the rules of CSV. A line with a stray quote is split at each separator.

    With `width` None, this only tries out a separator, and never raises an error.
    """
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_CHARACTERS))
    lines = _Lines(source)
    number, warned = 0, False
    while (line := lines.start()) is not None:
        number += 1
        if '"' not in line:
            yield number, line.split(separator)
            continue
        cells = _parse(lines, separator) or _parse(lines, separator, escapechar="\\")
        if cells and separator == "\t" and _are_whole_rows(lines.record, width):
            cells = None
            if not warned:
                warned = True
                messages.warn(
                    f"{name}, row {number}: quotes enclose several whole rows, "
                    "so they are read as part of the text."
                )
        if cells is None:
            overflowed = lines.size > MAX_CHARACTERS
            lines.rewind()
            cells, unclosed = _split(line, separator)
            stray = len(cells) == width if separator == "\t" else not unclosed
            if width and not stray and overflowed:
                raise too_long(name, f"row {number}, up to its closing quote")
            if width and not stray:
                raise InputError(
                    f"{name}, row {number}, opens a quote that does not close at the end of a "
                    'cell. Close it, and write a quote inside a quoted text as "".'
                )
        yield number, cells


def _are_whole_rows(record: list[str], width: int | None) -> bool:
    """Return whether a TSV record of several lines is really rows joined by two stray quotes."""
    return len(record) > 1 and {record[end].count("\t") + 1 for end in (0, -1)} == {width}


def _parse(lines: "_Lines", separator: str, **options: Any) -> list[str] | None:
    lines.rewind()
    reader = csv.reader(
        lines.feed(), delimiter=separator, strict=True, skipinitialspace=separator != " ", **options
    )
    try:
        return next(reader)
    except csv.Error:
        return None


def _split(line: str, separator: str) -> tuple[list[str], bool]:
    """Split a line that is not valid CSV. Return its cells, and whether a quote is left open."""
    end = re.escape(separator)
    found = re.findall(rf' *"((?:[^"]++|"")*+)" *{end}|([^{end}]*){end}', line + separator)
    unclosed = any(bare.lstrip().startswith('"') and bare.count('"') % 2 for _, bare in found)
    return [bare or quoted.replace('""', '"') for quoted, bare in found], unclosed


class _Lines:
    """An iterator over lines that can rewind, so that a record can be parsed in another way."""

    def __init__(self, source: Iterable[str]) -> None:
        self._source = iter(source)
        self._returned: list[str] = []
        self.record: list[str] = []
        self.size = 0

    def start(self) -> str | None:
        line = self._next()
        self.record = [] if line is None else [line]
        return line

    def feed(self) -> Iterator[str]:
        self.size = len(self.record[0])
        yield self.record[0] + "\n"
        while (line := self._next()) is not None:
            self.record.append(line)
            self.size += len(line) + 1
            if self.size > MAX_CHARACTERS:
                return
            yield line + "\n"

    def rewind(self) -> None:
        """Go back to just after the record's first line."""
        self._returned += self.record[:0:-1]
        del self.record[1:]

    def _next(self) -> str | None:
        return self._returned.pop() if self._returned else next(self._source, None)
