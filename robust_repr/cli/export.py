"""Write a saved model in a form that runs without this package.

usage: robust-repr export --model=model.keras --format=package --name=NAME --output=FOLDER
       robust-repr export --model=model.keras --format=onnx --output=FOLDER

A package is a wheel: install it, and NAME.load() gives the model, with no need of TensorFlow.
A SavedModel or ONNX file takes `ids` and gives `probabilities`. Beside it go tokens.py, reader and
vocabulary.json, which turn text into ids, and labels.json and decision.json, which turn
probabilities into labels.
"""

import contextlib
import os
from pathlib import Path

from absl import flags

from .._core.folders import atomic_folder
from .._core.output import check_output_dir, terminal_safe
from ..errors import InputError, require
from . import options
from .options import define_switch, define_text

FORMATS = ("savedmodel", "onnx", "package")

# An export replaces all of an earlier one, so that no model is left with another's vocabulary.
# The files that a server looks for come last, since they appear in this order.
_WRITTEN = (
    *("labels.json", "decision.json", "vocabulary.json", "tokens.py", "pieces.py", "reader"),
    *("variables", "assets", "fingerprint.pb", "saved_model.pb", "model.onnx"),
)
_REMEDY = "Choose another --output, or add --overwrite."


def define(values: flags.FlagValues) -> None:
    options.define_model(values)
    define_text(
        values, "format", "savedmodel", "savedmodel, package, or onnx, which needs the onnx extra."
    )
    define_text(values, "name", None, "What a package is imported as, such as ticket_router.")
    define_text(values, "output", None, "The folder to write.")
    define_switch(values, "overwrite", "Replace an earlier export.")


def main(values: flags.FlagValues, arguments: list[str]) -> None:
    options.refuse_arguments(arguments)
    if values.format not in FORMATS:
        raise InputError(f"--format must be one of {', '.join(FORMATS)}, not {values.format!r}.")
    options.check_model(values)
    if not values.output:
        raise InputError("--output is missing. Give the folder to write.")
    folder = Path(values.output)
    if (values.format == "package") != bool(values.name):
        raise InputError("--format=package and --name go together, as in --name=ticket_router.")
    if values.name:
        return _export_package(values.model, values.name, folder, values.overwrite)
    _check_folder(folder, values.overwrite)
    if values.format == "onnx":
        require("onnx", "onnx", "Export to ONNX")

    from .. import runtime
    from ..inference.model_file import load_predictor

    runtime.prepare()
    runtime.import_tensorflow()
    import tensorflow as tf

    with contextlib.suppress(RuntimeError):  # Too late once TensorFlow has run anything.
        tf.config.set_visible_devices([], "GPU")  # Its shorter floats would fail the check.
    runtime.configure()
    predictor = load_predictor(values.model)
    if predictor.second is not None:
        raise InputError(
            "A cascade chooses between two networks with two tokenisers, which one graph cannot "
            "hold. Use --format=package."
        )

    from ..inference.export import export

    with atomic_folder(folder, _WRITTEN, values.overwrite, _REMEDY) as scratch:
        export(predictor, values.format, scratch)
    print(terminal_safe(f"Wrote the model, its labels and its tokeniser to {folder}"))


def _export_package(model: str, name: str, folder: Path, overwrite: bool) -> None:
    from ..inference.model_file import model_path
    from ..inference.wheel import check_package_name, write_wheel

    check_package_name(name)
    earlier = [path.name for path in folder.glob(f"{name.lower()}-*.whl")]
    check_output_dir(folder, earlier, overwrite, _REMEDY)
    path = model_path(model)
    predictor = options.load_model(str(path))
    with atomic_folder(folder, earlier, overwrite, _REMEDY) as scratch:
        wheel = write_wheel(predictor, path, name, scratch)
    print(terminal_safe(f"Wrote {folder / wheel.name}. Install it, and call {name}.load()."))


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
