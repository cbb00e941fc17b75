"""Label new text with a saved model.

usage: robust-repr predict --model=model.keras [--data=FILE] [--output=FILE.csv]

Without --data, each line of standard input is a text. The output is CSV: the input's columns,
then label and confidence, one row for each text.
"""

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from absl import flags

from robust_repr._core import messages
from robust_repr._core.output import atomic_text_file
from robust_repr.cli import options
from robust_repr.cli.flag_kinds import define_repeated, define_switch, define_text
from robust_repr.cli.table_flags import define_reading, read_options
from robust_repr.errors import InputError

if TYPE_CHECKING:
    from robust_repr.data.streaming import Source

_NOT_CSV = (".xlsx", ".parquet", ".jsonl", ".json", ".tsv", ".gz", ".bz2", ".xz", ".zip")


def define(values: flags.FlagValues) -> None:
    define_text(values, "model", None, "The model.keras that robust-repr run saved.")
    text = "A file or folder of texts, in any format that run reads. Repeat it for several."
    define_repeated(values, "data", text)
    define_reading(values)
    define_text(values, "output", None, "The CSV file to write, in place of standard output.")
    text = "How many labels to give: label, label_2 and so on, likeliest first."
    define_text(values, "top_k", "1", text)
    text = "Leave the labels empty where the confidence is below this."
    define_text(values, "min_confidence", "0", text)
    define_switch(values, "overwrite", "Replace an existing --output.")


def main(values: flags.FlagValues, arguments: list[str]) -> None:
    options.refuse_arguments(arguments, "Give texts on standard input, or as --data=FILE.")
    [top_k] = options.numbers("top_k", [values.top_k], int, least=1)
    [threshold] = options.numbers("min_confidence", [values.min_confidence], least=0, most=1)
    paths = [] if values.data in (None, ["-"]) else values.data
    output = None if values.output == "-" else values.output
    if not values.model:
        raise InputError("--model is missing. Give the model.keras that robust-repr run saved.")
    if "-" in paths:
        raise InputError("--data=- is standard input, which cannot be joined to files. Drop one.")
    if not paths:
        _check_standard_input(values)
    if output:
        _check_output(output, values.overwrite, model=[values.model], data=paths)
    elif sys.stdout is None:
        raise InputError("Standard output is closed. Name a file with --output=FILE.csv.")

    from robust_repr.cli.predictions_csv import write_predictions

    with _source(values, paths) as source:
        predictor = options.load_model(values.model)
        if not paths and sys.stdin.isatty():
            messages.note("Type one text on each line. End with Ctrl-D.")
        with _opened(output, values.overwrite) as file:
            write_predictions(predictor, source, file, top_k, threshold)


def _check_standard_input(values: flags.FlagValues) -> None:
    for name in ("text_column", "header_row", "separator"):
        if values[name].value is not None:
            raise InputError(f"--{name} needs --data: each line of standard input is one text.")
    if sys.stdin is None:
        raise InputError("Standard input is closed. Pipe texts to it, or give --data=FILE.")


def _check_output(output: str, overwrite: bool, **inputs: Sequence[str]) -> None:
    if Path(output).suffix.lower() in _NOT_CSV:
        raise InputError(f"--output is written as CSV, so {output} would mislead. End it in .csv.")
    if not os.path.isfile(output):
        return
    for flag, paths in inputs.items():
        if any(os.path.isfile(path) and os.path.samefile(path, output) for path in paths):
            raise InputError(f"--output would replace --{flag}. Choose another file name.")
    if not overwrite:
        raise InputError(f"{output} exists. Choose another --output, or add --overwrite.")


def _source(
    values: flags.FlagValues, paths: list[str]
) -> "contextlib.AbstractContextManager[Source]":
    from robust_repr.data import streaming

    reading = read_options(values)
    if paths:
        return streaming.from_file(paths, values.text_column or (), messages.note, options=reading)
    lines = streaming.from_lines(sys.stdin.buffer, "Standard input", encoding=reading.encoding)
    return contextlib.nullcontext(lines)


@contextlib.contextmanager
def _opened(output: str | None, overwrite: bool) -> Iterator[TextIO]:
    if output:
        with atomic_text_file(output, overwrite=overwrite) as file:
            yield file
        return
    if hasattr(sys.stdout, "reconfigure") and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="")
    yield sys.stdout
