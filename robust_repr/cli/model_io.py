"""Shared flags, input and output for the commands that apply a saved model or write a CSV file."""

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from absl import flags

from .._core import messages
from .._core.output import atomic_text_file, csv_line, terminal_safe
from ..errors import InputError
from .options import (
    define_reading,
    define_repeated,
    define_switch,
    define_text,
    read_options,
)

if TYPE_CHECKING:
    import pandas as pd

    from ..data.streaming import Source

_NOT_CSV = (".xlsx", ".parquet", ".jsonl", ".json", ".tsv", ".gz", ".bz2", ".xz", ".zip")


def define_texts(values: flags.FlagValues) -> None:
    """Define --data and the flags that say how to read it."""
    text = "A file or folder of texts, in any format that run reads. Repeat it for several."
    define_repeated(values, "data", text)
    define_reading(values)


def text_paths(values: flags.FlagValues) -> list[str]:
    """Return the paths of --data, or an empty list if the texts come from standard input."""
    paths = [] if values.data in (None, ["-"]) else values.data
    if "-" in paths:
        raise InputError(
            "--data=- is standard input, which cannot be joined to files. Give one or the other."
        )
    if paths:
        return paths
    for name in ("text_column", "header_row", "separator"):
        if values[name].value is not None:
            raise InputError(f"--{name} needs --data: each line of standard input is one text.")
    if sys.stdin is None:
        raise InputError("Standard input is closed. Pipe texts to it, or give --data=FILE.")
    return paths


def open_texts(
    values: flags.FlagValues, paths: list[str], label_column: str | None = None
) -> "contextlib.AbstractContextManager[Source]":
    """Open the rows of these files or, if there are none, the lines of standard input."""
    from ..data import streaming

    reading = read_options(values)
    if paths:
        columns = values.text_column or ()
        return streaming.from_file(paths, columns, messages.note, reading, label_column)
    if sys.stdin.isatty():
        messages.note("Type one text on each line. End with Ctrl-D.")
    lines = streaming.from_lines(sys.stdin.buffer, "Standard input", encoding=reading.encoding)
    return contextlib.nullcontext(lines)


def define_output(values: flags.FlagValues, help: str) -> None:
    """Define --output, with this help, and --overwrite."""
    define_text(values, "output", None, help)
    define_switch(values, "overwrite", "Replace an existing --output.")


def check_output(
    values: flags.FlagValues, formats: Sequence[str] = (), **inputs: Sequence[str]
) -> None:
    """Raise InputError if --output has the wrong suffix or would replace a file that is needed.

    Args:
        values: The parsed flags.
        formats: The suffixes that the command can write, apart from `.csv`.
        **inputs: For each flag that names input, its paths.
    """
    output = values.output
    if not output or output == "-":
        if sys.stdout is None:
            raise InputError("Standard output is closed. Name a file with --output=FILE.csv.")
        return
    if Path(output).suffix.lower() in set(_NOT_CSV) - set(formats):
        endings = " or ".join([".csv", *formats])
        raise InputError(
            f"--output is written as CSV, so {output} would mislead. End it in {endings}."
        )
    for path in inputs.get("data", ()):
        if Path(path).resolve() in Path(output).resolve().parents:
            raise InputError(
                f"--output is inside --data={path}, so it would be read as data. "
                "Choose a place outside that folder."
            )
    if not os.path.isfile(output):
        return
    for flag, paths in inputs.items():
        if any(os.path.isfile(path) and os.path.samefile(path, output) for path in paths):
            raise InputError(f"--output would replace --{flag}. Choose another file name.")
    if not values.overwrite:
        raise InputError(f"{output} exists. Choose another --output, or add --overwrite.")


@contextlib.contextmanager
def open_output(values: flags.FlagValues) -> Iterator[TextIO]:
    """Open --output, or else standard output. The file appears only once it is complete."""
    if values.output and values.output != "-":
        with atomic_text_file(values.output, overwrite=values.overwrite) as file:
            yield file
        return
    if hasattr(sys.stdout, "reconfigure") and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="")
    yield sys.stdout


def write_table(values: flags.FlagValues, table: "pd.DataFrame") -> None:
    """Write a table to --output as CSV that a spreadsheet can open."""
    with open_output(values) as file:
        if values.output and values.output != "-":
            file.write("\ufeff")  # Excel needs the byte-order mark to read UTF-8.
        for cells in (table.columns, *table.itertuples(index=False)):
            line = csv_line(cells)
            file.write(f"{terminal_safe(line) if file.isatty() else line}\n")
