"""The files of the two intent benchmarks, Banking77 and CLINC150."""

import csv
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from robust_repr.data.examples import Examples
from robust_repr.errors import InputError

OUT_OF_SCOPE = "oos"


def read_banking77(path: Path) -> Examples:
    """One of its CSV files. A row's number counts the header."""
    try:
        with open(path, encoding="utf-8", newline="") as file:
            return _examples(list(csv.reader(file))[1:], first_row=2)
    except (ValueError, csv.Error) as error:
        raise _unreadable(path) from error


def read_clinc150(path: Path, part: str) -> Examples:
    """The part `train`, `dev` or `test`, followed by its out-of-scope queries."""
    key = "val" if part == "dev" else part
    try:
        parts = json.loads(path.read_bytes())
        return _examples([*parts[key], *parts[f"oos_{key}"]], first_row=1)
    except (ValueError, KeyError, TypeError) as error:
        raise _unreadable(path) from error


def _examples(pairs: Iterable[Sequence[str]], first_row: int) -> Examples:
    texts, labels = map(list, zip(*pairs, strict=True))
    return Examples(texts, labels, list(range(first_row, first_row + len(texts))))


def _unreadable(path: Path) -> InputError:
    return InputError(
        f"{path} does not hold pairs of a text and a label. "
        "Replace the file, or delete it to have it downloaded."
    )
