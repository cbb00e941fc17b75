"""List the unlabelled rows most worth labelling.

usage: robust-repr suggest --data=FILE --count=N --output=FILE.csv

It chooses doubtful and varied texts, and gives a likely label for each. Fill in the empty column
of labels, and give the file to run as a further --data.
"""

from absl import flags

from .. import runtime
from .._core import messages
from ..errors import InputError
from ..recipes import resolve_settings
from . import model_io, options, own_data
from .options import define_reading, define_repeated, define_text, read_options


def define(values: flags.FlagValues) -> None:
    text = "Your text, in any format that run reads, with blank labels where it has none yet."
    define_repeated(values, "data", f"{text} Repeat it for several files.")
    define_text(values, "count", "100", "How many rows to list.")
    model_io.define_output(values, "The CSV file to write. By default, standard output.")
    own_data.define_without_labels(values)
    define_text(values, "label_column", None, "The column of labels, where that is not obvious.")
    define_reading(values)
    define_text(
        values, "vectors", None, "As in run. With none, nothing is downloaded and TF-IDF is used."
    )
    define_text(values, "seed", "0", "The seed of the folds and the clusters.")


def main(values: flags.FlagValues, arguments: list[str]) -> None:
    options.refuse_arguments(arguments, "Give the file as --data=FILE.")
    if not (values.data or values.unlabelled):
        raise InputError("--data is missing. Give a file of texts, some of them without a label.")
    [count] = options.numbers("count", [values.count], int, least=1, most=5000)
    [seed] = options.numbers("seed", [values.seed], int, least=0, below=2**31)
    settings = resolve_settings("robust", vectors=values.vectors, seed=seed)
    model_io.check_output(values, data=values.data or (), unlabelled=values.unlabelled or ())
    given = values.flag_values_dict()
    classes, texts = own_data.read_classes(given), own_data.read_unlabelled(given)
    examples = own_data.read_partly_labelled(given, texts, need_labels=False)

    runtime.import_tensorflow()  # Quietly, before the next imports would do it.
    from ..data.tables.reading import column_names
    from ..evaluation.labelling import choose

    text_names, label_names = ["text"], ["label"]
    if values.data:
        named = values.text_column or (), values.label_column
        text_names, label_names = column_names(values.data[0], *named, read_options(values))
    table = choose(examples, texts, count, classes, settings).rename(
        columns={"text": text_names[0]}
    )
    for name in reversed([*text_names[1:], *(label_names or ["label"])]):
        table.insert(1, name, "")
    model_io.write_table(values, table)
    if len(table) < count:
        messages.note(f"There are only {len(table):,} distinct texts without a label.")
    if values.output and values.output != "-":
        messages.note(
            f"Fill in the labels of {values.output}, and add it to run as a further --data."
        )
