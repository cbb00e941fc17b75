"""The flags that say how to read a table, for every command that reads one."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from absl import flags

from robust_repr.cli.options import define_repeated, define_text, numbers

if TYPE_CHECKING:
    from robust_repr.data.tables import ReadOptions

READING_HELP = {
    "text_column": "The column of text. Repeat the flag, or use commas, to join several.",
    "encoding": "The encoding of the data, such as cp1251. By default it is detected.",
    "header_row": "The row that names the columns, or 0 if none does. By default it is detected.",
    "separator": "The character between columns, or tab, or none for one text on each line. "
    "By default it is detected.",
    "label_separator": "What parts several labels in one cell, such as '|', or space.",
}


def define_reading(values: flags.FlagValues) -> None:
    """Define each flag of `READING_HELP`. One that is left out stays None."""
    for name, text in READING_HELP.items():
        if name == "text_column":
            define_repeated(values, name, text)
        else:
            define_text(values, name, None, text)


def read_options(given: flags.FlagValues | Mapping[str, Any]) -> "ReadOptions":
    """What the reader needs, from parsed flags or from a mapping of their names to values."""
    from robust_repr.data.tables import ReadOptions

    if isinstance(given, flags.FlagValues):
        given = given.flag_values_dict()
    header_row = given.get("header_row")
    if header_row is not None:
        [header_row] = numbers("header_row", [str(header_row)], int, least=0)
    return ReadOptions(
        encoding=given.get("encoding"),
        header_row=header_row,
        separator=given.get("separator"),
        label_separator=given.get("label_separator"),
    )
