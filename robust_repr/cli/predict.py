"""Label new text with a saved model.

usage: robust-repr predict --model=model.keras [--data=FILE] [--output=FILE.csv]

Without --data, each line of standard input is a text. The output is CSV: the input's columns,
then label and confidence, one row for each text.
"""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from absl import flags

from robust_repr._core.output import atomic_path
from robust_repr.cli import options
from robust_repr.errors import InputError


def define(values: flags.FlagValues) -> None:
    for name, default, text in (
        ("model", None, "The model.keras that robust-repr run saved."),
        ("data", None, "A file or folder of texts, in any format that robust-repr run reads."),
        ("output", None, "The CSV file to write, in place of standard output."),
        ("top_k", "1", "How many labels to give: label, label_2 and so on, likeliest first."),
        ("min_confidence", "0", "Leave the labels empty where the confidence is below this."),
    ):
        flags.DEFINE_string(name, default, text, flag_values=values)
    text = "The column of text. Repeat the flag, or use commas, to join several."
    flags.DEFINE_multi_string("text_column", [], text, flag_values=values)
    flags.DEFINE_bool("overwrite", False, "Replace an existing --output.", flag_values=values)


def main(values: flags.FlagValues, arguments: list[str]) -> None:
    options.refuse_arguments(arguments, "Give texts on standard input, or as --data=FILE.")
    [top_k] = options.numbers("top_k", [values.top_k], int, least=1)
    [threshold] = options.numbers("min_confidence", [values.min_confidence], least=0, most=1)
    data = None if values.data == "-" else values.data
    output = None if values.output == "-" else values.output
    if not values.model:
        raise InputError("--model is missing. Give the model.keras that robust-repr run saved.")
    if values.text_column and data is None:
        raise InputError("--text_column needs --data: each line of standard input is one text.")
    if output:
        _check_output(output, values.overwrite, model=values.model, data=data)

    from robust_repr.data import streaming

    with contextlib.ExitStack() as stack:
        if data is None:
            source = streaming.from_lines(sys.stdin.buffer, "Standard input")
        else:
            source = stack.enter_context(streaming.from_file(data, values.text_column, _say))
        predictor = options.load_model(values.model)
        if data is None and sys.stdin.isatty():
            _say("Type one text on each line. End with Ctrl-D.")
        file = stack.enter_context(_opened(output))
        streaming.write_predictions(predictor, source, file, top_k, threshold)


def _check_output(output: str, overwrite: bool, **inputs: str | None) -> None:
    if Path(output).suffix.lower() in (".xlsx", ".parquet", ".jsonl", ".json", ".tsv", ".gz"):
        raise InputError(f"--output is written as CSV, so {output} would mislead. End it in .csv.")
    if not os.path.isfile(output):
        return
    for flag, path in inputs.items():
        if path and os.path.isfile(path) and os.path.samefile(path, output):
            raise InputError(f"--output would replace --{flag}. Choose another file name.")
    if not overwrite:
        raise InputError(f"{output} exists. Choose another --output, or add --overwrite.")


@contextlib.contextmanager
def _opened(output: str | None) -> Iterator[TextIO]:
    if output:
        with (
            atomic_path(output) as scratch,
            open(scratch, "w", encoding="utf-8", errors="replace", newline="") as file,
        ):
            yield file
        return
    if hasattr(sys.stdout, "reconfigure") and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="")
    yield sys.stdout


def _say(line: str) -> None:
    print(line, file=sys.stderr)
