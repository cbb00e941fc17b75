"""Write a training file with noisy copies of each row.

usage: robust-repr augment --data=FILE --noise=leet,stretch [--output=FILE.csv]

The output is CSV: each row, then its copies, with labels and other columns kept. A new column,
source_row, is the same for a row and its copies. Keep those together when you split the file, as
robust-repr run does with --group_column=source_row. Such copies gave no gain in our measurements,
so audit the model again after training on them.
"""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from absl import flags

from .._core import messages
from .._core.output import atomic_text_file, csv_line
from ..errors import InputError
from ..noise import NOISES, Noise, apply_noise, check_noise
from . import options
from .options import (
    define_list,
    define_reading,
    define_switch,
    define_text,
    read_options,
)

SOURCE_COLUMN = "source_row"


def define(values: flags.FlagValues) -> None:
    define_text(values, "data", None, "Your training data, in any format that run reads.")
    define_reading(values)
    text = f"Any of {', '.join(NOISES)}, misspelling=FILE and file.py:function."
    define_list(values, "noise", None, text)
    define_text(values, "alpha", "0.3", "The level of noise, above 0 and up to 1.")
    define_text(values, "copies", "1", "How many copies of a row to make with each noise.")
    define_text(values, "seed", "0", "The seed of the noise.")
    define_text(values, "output", "augmented.csv", "The CSV file to write.")
    define_switch(values, "overwrite", "Replace an existing --output.")


def main(values: flags.FlagValues, arguments: Sequence[str]) -> None:
    options.refuse_arguments(arguments, "Name the file as --data=FILE.")
    if not values.data:
        raise InputError("--data is missing. Give the file that you train on.")
    if not values.noise:
        raise InputError("--noise is missing. Name one or more noises, such as --noise=leet,typo.")
    [alpha] = options.numbers("alpha", [values.alpha], above=0, most=1)
    [copies] = options.numbers("copies", [values.copies], int, least=1, most=100)
    [seed] = options.numbers("seed", [values.seed], int, least=0)
    _check_output(values.output, values.data, values.overwrite)
    noises = [check_noise(name) for name in dict.fromkeys(values.noise)]

    from ..data.tables.columns import find_texts
    from ..data.tables.formats import open_table
    from ..data.tables.table import as_text

    wanted = values.text_column or ()
    rows = added = 0
    with (
        open_table(values.data, wanted, read_options(values)) as table,
        atomic_text_file(values.output, overwrite=values.overwrite) as file,
    ):
        if SOURCE_COLUMN in table.columns:
            raise InputError(
                f"{values.data} already has a column {SOURCE_COLUMN}. Augment the original "
                "file with all the noises at once, or rename the column."
            )
        text_columns = find_texts(table, wanted)
        names = " + ".join(repr(table.columns[column]) for column in text_columns)
        messages.note(f"{table.name}: text from {names}")
        file.write(csv_line([*table.columns, SOURCE_COLUMN]) + "\r\n")
        for number, cells in table.rows:
            row = [as_text(cell) for cell in cells]
            noisy = list(noisy_copies(row, text_columns, noises, alpha, copies, seed))
            file.writelines(csv_line([*each, number]) + "\r\n" for each in [row, *noisy])
            rows += 1
            added += len(noisy)
        if not rows:
            raise InputError(f"{values.data} has no rows of data. Give a file that holds texts.")
        if not added:
            raise InputError(
                f"The noise changed no text in {names}. Raise --alpha, or choose another "
                "--noise or --text_column."
            )
    messages.note(f"Wrote {rows:,} rows and {added:,} noisy copies to {values.output}")
    messages.note(f"To keep copies out of the test set, train with --group_column={SOURCE_COLUMN}")


def _check_output(output: str, data: str, overwrite: bool) -> None:
    if Path(output).suffix.lower() != ".csv":
        raise InputError(f"--output is written as CSV, so end {output!r} in .csv.")
    if not os.path.isfile(output):
        return
    source = Path(data).expanduser()
    if source.is_file() and source.samefile(output):
        raise InputError("--output would replace --data. Choose another file name.")
    if not overwrite:
        raise InputError(f"{output} exists. Choose another --output, or add --overwrite.")


def noisy_copies(
    cells: Sequence[str],
    text_columns: Sequence[int],
    noises: Sequence[Noise],
    alpha: float,
    copies: int = 1,
    seed: int = 0,
) -> Iterator[list[str]]:
    """Yield up to `copies` noisy copies of a row for each noise. Only the text columns change.

    A copy that repeats the row or an earlier copy, or has no text left, teaches nothing and is
    left out. So are the copies of a row that has no text.
    """
    texts = [cells[column] for column in text_columns]
    if not "".join(texts).strip():
        return
    seen = {tuple(texts)}
    for noise in noises:
        for number in range(copies):
            noisy = tuple(apply_noise(noise, texts, alpha, seed + number))
            if noisy not in seen and "".join(noisy).strip():
                seen.add(noisy)
                changes = dict(zip(text_columns, noisy, strict=True))
                yield [changes.get(column, cell) for column, cell in enumerate(cells)]
