"""Write a saved model as a SavedModel or ONNX, which run without this package.

usage: robust-repr export --model=model.keras --format=onnx --output=FOLDER

The exported model takes `ids` and gives `probabilities`. Beside it go tokens.py and
vocabulary.json, which turn text into ids, and labels.json and decision.json, which turn
probabilities into labels.
"""

import os
from pathlib import Path

from absl import flags

from robust_repr._core.folders import atomic_folder
from robust_repr._core.output import check_output_dir, terminal_safe
from robust_repr.cli import options
from robust_repr.cli.flag_kinds import define_switch, define_text
from robust_repr.errors import InputError, require

FORMATS = ("savedmodel", "onnx")

# An export replaces all of an earlier one, so that no model is left with another's vocabulary.
# The files that a server looks for come last, since they appear in this order.
_WRITTEN = (
    *("labels.json", "decision.json", "vocabulary.json", "tokens.py", "pieces.py"),
    *("variables", "assets", "fingerprint.pb", "saved_model.pb", "model.onnx"),
)
_REMEDY = "Choose another --output, or add --overwrite."


def define(values: flags.FlagValues) -> None:
    define_text(values, "model", None, "The model.keras that robust-repr run saved.")
    define_text(values, "format", "savedmodel", "savedmodel, or onnx, which needs the onnx extra.")
    define_text(values, "output", None, "The folder to write.")
    define_switch(values, "overwrite", "Replace an earlier export.")


def main(values: flags.FlagValues, arguments: list[str]) -> None:
    options.refuse_arguments(arguments)
    if values.format not in FORMATS:
        raise InputError(f"--format must be one of {', '.join(FORMATS)}, not {values.format!r}.")
    if not values.model:
        raise InputError("--model is missing. Give the model.keras that robust-repr run saved.")
    if not values.output:
        raise InputError("--output is missing. Give the folder to write.")
    folder = Path(values.output)
    _check_folder(folder, values.overwrite)
    if values.format == "onnx":
        require("onnx", "onnx", "Export to ONNX")

    from robust_repr import runtime
    from robust_repr.inference.model_file import load_predictor

    runtime.configure()
    predictor = load_predictor(values.model)

    from robust_repr.inference.export import export

    with atomic_folder(folder, _WRITTEN, values.overwrite, _REMEDY) as scratch:
        export(predictor, values.format, scratch)
    print(terminal_safe(f"Wrote the model, its labels and its tokeniser to {folder}"))


def _check_folder(folder: Path, overwrite: bool) -> None:
    if folder.is_file() or (folder.suffix == ".onnx" and not folder.is_dir()):
        raise InputError(
            f"--output must name a folder, not {folder}: the model comes with its vocabulary."
        )
    check_output_dir(folder, _WRITTEN, overwrite, _REMEDY)
    present = [name for name in _WRITTEN if os.path.lexists(folder / name)]
    if present and "vocabulary.json" not in present:
        raise InputError(
            f"{folder} holds {present[0]}, but not from an export. Choose another --output."
        )
