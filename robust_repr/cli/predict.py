"""Label new text with a saved model.

usage: robust-repr predict --model=model.keras [--data=FILE] [--output=FILE.csv]

Without --data, each line of standard input is a text. The output is CSV: the input's columns,
then label and confidence, one row for each text.
"""

from absl import flags

from robust_repr._core import messages
from robust_repr.cli import model_io, options
from robust_repr.cli.flag_kinds import define_text


def define(values: flags.FlagValues) -> None:
    model_io.define_model(values)
    model_io.define_texts(values)
    text = "How many labels to give: label, label_2 and so on, likeliest first."
    define_text(values, "top_k", "1", text)
    text = "Leave doubtful rows unlabelled, so that this percentage of the labels given is right."
    define_text(values, "precision", None, text)
    text = "Leave the labels empty where the confidence is below this."
    define_text(values, "min_confidence", "0", text)
    text = "Add this many likeliest labels to every row, labelled or not, for a reviewer."
    define_text(values, "suggestions", "0", text)
    model_io.define_output(values, "The CSV file to write, in place of standard output.")


def main(values: flags.FlagValues, arguments: list[str]) -> None:
    options.refuse_arguments(arguments, "Give texts on standard input, or as --data=FILE.")
    [top_k] = options.numbers("top_k", [values.top_k], int, least=1)
    [suggestions] = options.numbers("suggestions", [values.suggestions], int, least=0)
    [least] = options.numbers("min_confidence", [values.min_confidence], least=0, most=1)
    precision = _precision(values.precision)
    model_io.check_model(values)
    paths = model_io.text_paths(values)
    model_io.check_output(values, model=[values.model], data=paths)

    from robust_repr.cli.predictions_csv import write_predictions

    with model_io.open_texts(values, paths) as source:
        predictor = options.load_model(values.model)
        threshold = predictor.abstention.threshold(precision)
        if threshold.caveat:
            messages.warn(threshold.caveat)
        least = max(least, threshold.confidence)
        with model_io.open_output(values) as file:
            write_predictions(predictor, source, file, top_k, least, suggestions)


def _precision(text: str | None) -> float | None:
    if text is None:
        return None
    from robust_repr.inference.precision import check_precision

    [number] = options.numbers("precision", [text.removesuffix("%")])
    return check_precision("--precision", number)
