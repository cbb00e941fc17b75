"""Objects with nested keys as rows with dotted columns."""

from collections.abc import Iterator
from typing import Any

from robust_repr._core import messages
from robust_repr.data.labels import quoted
from robust_repr.data.tables import headers
from robust_repr.data.tables.table import Row, Table, peek

Record = tuple[int, dict[str, Any]]


def as_table(name: str, records: Iterator[Record], note: str = "") -> Table:
    """A table whose columns are the keys of the first records."""
    flat = ((row, dict(dotted(record))) for row, record in records)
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
    """Every value at any depth of objects, under a name such as `data.text`."""
    for key, value in record.items():
        yield f"{prefix}{key}", value
        if isinstance(value, dict):
            yield from dotted(value, f"{prefix}{key}.")
