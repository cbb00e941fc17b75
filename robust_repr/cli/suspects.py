"""List the rows whose label is probably wrong.

usage: robust-repr suspects --data=FILE [--output=FILE.csv]

Each row is predicted by a quick model that was fitted on the other rows. The most doubtful rows
come first, each with a likelier label. Equal texts with different labels are listed too.
"""

from typing import TYPE_CHECKING

from absl import flags

from .. import runtime
from .._core import messages
from .._core.output import terminal_safe
from ..data.labels import answer_text
from ..errors import InputError
from ..recipes import resolve_settings
from . import model_io, options
from .options import define_reading, define_repeated, define_text
from .own_data import read_flag

if TYPE_CHECKING:
    import pandas as pd

_LONGEST_TEXT = 160


def define(values: flags.FlagValues) -> None:
    text = "Your labelled text, in any format that run reads. Repeat it for several files."
    define_repeated(values, "data", text)
    define_text(values, "label_column", None, "The column of labels, where that is not obvious.")
    define_reading(values)
    define_text(values, "top", "20", "How many rows to print. --output gets all of them.")
    text = "The sentence encoder that predicts the labels, as in run. With none, TF-IDF is used."
    define_text(values, "teacher", "auto", text)
    text = "Give multilingual for text that is not English, or none to download nothing."
    define_text(values, "vectors", None, text)
    define_text(values, "seed", "0", "The seed of the cross-validation folds.")
    model_io.define_output(values, "Write every suspect as CSV to this file; - is standard output.")


def main(values: flags.FlagValues, arguments: list[str]) -> None:
    options.refuse_arguments(arguments, "Give the file as --data=FILE.")
    if not values.data:
        raise InputError("--data is missing. Give a file of labelled texts.")
    [top] = options.numbers("top", [values.top], int, least=0)
    [seed] = options.numbers("seed", [values.seed], int, least=0, below=2**31)
    settings = resolve_settings("robust", teacher=values.teacher, vectors=values.vectors, seed=seed)
    model_io.check_output(values, data=values.data)
    examples = read_flag(values.flag_values_dict(), "data")

    runtime.import_tensorflow()  # Quietly, before the next imports would do it.
    from ..evaluation.labelling import find_suspects

    suspects = find_suspects(examples, settings)
    if values.output:
        model_io.write_table(values, suspects)
    if values.output != "-":
        print(_summary(suspects, len(examples), top))
    if not values.output and len(suspects) > top:
        messages.note("Add --output=suspects.csv to get all of these rows.")


def _summary(suspects: "pd.DataFrame", rows: int, top: int) -> str:
    from ..evaluation.wording import place_text, shortened

    lines = [f"{len(suspects):,} of {rows:,} rows may have the wrong label, most doubtful first."]
    for each in suspects.head(top).to_dict("records"):
        change = f"{answer_text(each['label'])} -> {answer_text(each['likelier_label'])}"
        lines.append(f"{place_text(each)}: {change} (doubt {each['doubt']:.2f})")
        lines.append(f"    {shortened(each['text'], _LONGEST_TEXT)}")
    conflicts = suspects[suspects["conflicts_with"] != ""]
    if len(conflicts):
        lines += ["", f"{len(conflicts):,} rows share their text with a row of another label."]
    for each in conflicts.head(top).to_dict("records"):
        label, others = answer_text(each["label"]), each["conflicts_with"].replace(" ", ", ")
        lines.append(f"{place_text(each)}: {label}, but row {others} has another label")
        lines.append(f"    {shortened(each['text'], _LONGEST_TEXT)}")
    return "\n".join(map(terminal_safe, lines))
