"""Label new text with a saved model.

usage: robust-repr predict --model=model.keras [--data=FILE] [--output=FILE]

Without --data, each line of standard input is a text. The output has the input's columns, then
label and confidence, one row for each text. It is CSV, unless --output ends in .jsonl or .parquet.
A model whose labels have levels adds a column for each level. A model with label rules adds the
column rule, which has the phrase of the rule that decided a row.
"""

import dataclasses
from pathlib import Path

from absl import flags

from .._core import messages
from .._core.output import atomic_path
from ..errors import InputError
from . import model_io, options
from .options import define_repeated, define_switch, define_text


def define(values: flags.FlagValues) -> None:
    options.define_model(values)
    model_io.define_texts(values)
    text = "How many labels to give: label, label_2 and so on, likeliest first."
    define_text(values, "top_k", "1", text)
    text = "Leave doubtful rows unlabelled, so that this percentage of the labels given is right."
    define_text(values, "precision", None, text)
    text = (
        "LABEL:PERCENT gives that label often enough to find this share of its texts. Repeatable."
    )
    define_repeated(values, "recall", text)
    text = "Leave the labels empty where the confidence is below this."
    define_text(values, "min_confidence", "0", text)
    text = "Add this many likeliest labels to every row, labelled or not, for a reviewer."
    define_text(values, "suggestions", "0", text)
    text = (
        "Keep the labels that --data has, and fill only its blanks. The column labelled_by says "
        "whether a label came from the file, the model or a rule."
    )
    define_switch(values, "fill", text)
    define_text(values, "label_column", None, "The column to --fill, where that is not obvious.")
    text = "--noselect reads each text whole, even if the model would skip parts of it."
    flags.DEFINE_bool("select", True, text, flag_values=values)
    model_io.define_output(values, "A .csv, .jsonl or .parquet file, in place of standard output.")


def main(values: flags.FlagValues, arguments: list[str]) -> None:
    options.refuse_arguments(arguments, "Give texts on standard input, or as --data=FILE.")
    [top_k] = options.numbers("top_k", [values.top_k], int, least=1)
    [suggestions] = options.numbers("suggestions", [values.suggestions], int, least=0)
    [least] = options.numbers("min_confidence", [values.min_confidence], least=0, most=1)
    precision = None if values.precision is None else _percentage("precision", values.precision)
    recall = dict(map(_label_and_recall, values.recall or ()))
    options.check_model(values)
    paths = model_io.text_paths(values)
    if (values.fill and not paths) or (values.label_column and not values.fill):
        raise InputError(
            "--fill needs --data, and --label_column needs --fill. Add the missing flag."
        )
    model_io.check_output(values, (".jsonl", ".parquet"), model=[values.model], data=paths)

    from . import prediction_files as files

    label_column = (values.label_column or "") if values.fill else None
    with model_io.open_texts(values, paths, label_column) as source:
        predictor = options.load_model(values.model)
        predictor = predictor if values.select else predictor.reading_whole()
        policy = predictor.policy(precision, recall)
        if policy.caveat:
            messages.warn(policy.caveat)
        if policy.outlook:
            messages.note(policy.outlook)
        least = max(least, policy.min_confidence)
        policy = dataclasses.replace(policy, min_confidence=least, refuses_blank=True)
        output = files.predicted(predictor, source, policy, top_k, suggestions)
        suffix = Path(values.output or "").suffix.lower()
        if suffix == ".parquet":
            with atomic_path(values.output, overwrite=values.overwrite) as path:
                files.write_parquet(output, path)
            return
        with model_io.open_output(values) as file:
            (files.write_json_lines if suffix == ".jsonl" else files.write_csv)(output, file)


def _label_and_recall(text: str) -> tuple[str, float]:
    label, colon, percent = text.rpartition(":")
    if not colon:
        raise InputError(f"--recall takes a label and a percentage, as in spam:95, not {text!r}.")
    return label, _percentage("recall", percent)


def _percentage(flag: str, text: str) -> float:
    from ..inference.abstention import check_percentage

    [number] = options.numbers(flag, [text.removesuffix("%")])
    return check_percentage(f"--{flag}", number)
