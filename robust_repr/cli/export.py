"""Write a saved model in a form that runs without this package.

usage: robust-repr export --model=model.keras --format=portable --output=FOLDER [--data=FILE]
       robust-repr export --model=model.keras --format=package --name=NAME --output=FOLDER
       robust-repr export --model=model.keras --format=onnx --output=FOLDER

portable    A standard tokenizer.json and model.onnx, for browsers and any language. It corrects
            only the misspellings that it lists.
package     A Python wheel that does all that the model does, without TensorFlow. Install it, and
            call NAME.load().
onnx, savedmodel
            The network, with our tokenizer as Python code beside it.

Only a package selects sentences and applies label rules.
"""

import contextlib
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags

from .. import runtime
from .._core import messages
from .._core.folders import atomic_folder
from .._core.output import check_output_dir, terminal_safe
from ..errors import InputError
from . import options
from .options import define_repeated, define_switch, define_text

if TYPE_CHECKING:
    from ..data.examples import Examples
    from ..inference.predictor import Predictor

FORMATS = ("savedmodel", "onnx", "package", "portable")

# An export replaces all of an earlier one, so that no model is left with another's vocabulary.
# The files appear in this order, so the ones that a server watches for come last.
_PORTABLE_FILES = ("README.md", "config.json", "tokenizer.json")
_FILES = (
    *("labels.json", "decision.json", "vocabulary.json", "tokens.py", "pieces.py", "reader"),
    *("variables", "assets", "fingerprint.pb", "saved_model.pb", "model.onnx"),
)
_PORTABLE_FLAGS = ("data", "label_column", "cnn_only", *options.READING_HELP)
_REMEDY = "Choose another --output, or add --overwrite."


def define(values: flags.FlagValues) -> None:
    options.define_model(values)
    text = "portable, package, savedmodel, or onnx, which needs the onnx extra."
    define_text(values, "format", "savedmodel", text)
    define_text(values, "output", None, "The folder to write.")
    define_switch(values, "overwrite", "Replace an earlier export.")
    text = "For a package: the name under which it is imported, such as ticket_router."
    define_text(values, "name", None, text)
    text = "For a portable export of a cascade: export its CNN, and leave out its encoder."
    define_switch(values, "cnn_only", text)
    text = (
        "For a portable export: a labelled file that the model was not trained on. The export is "
        "scored on it beside the full model, and gets precision thresholds. Repeatable."
    )
    define_repeated(values, "data", text)
    define_text(values, "label_column", None, "The label column of --data, if it is not obvious.")
    options.define_reading(values)


def main(values: flags.FlagValues, arguments: list[str]) -> None:
    options.refuse_arguments(arguments)
    if values.format not in FORMATS:
        raise InputError(f"--format must be one of {', '.join(FORMATS)}, not {values.format!r}.")
    options.check_model(values)
    if not values.output:
        raise InputError("--output is missing. Give the folder to write.")
    if (values.format == "package") != bool(values.name):
        raise InputError("--format=package and --name go together, as in --name=ticket_router.")
    for name in _PORTABLE_FLAGS:
        if values[name].present and values.format != "portable":
            raise InputError(f"--{name} applies only to --format=portable. Leave it out.")
    export = {"package": _export_package, "portable": _export_portable}
    export.get(values.format, _export_network)(values, Path(values.output))


def _export_package(values: flags.FlagValues, folder: Path) -> None:
    from ..inference.model_file import model_path
    from ..inference.wheel import check_package_name, write_wheel

    name = values.name
    check_package_name(name)
    earlier = [path.name for path in folder.glob(f"{name.lower()}-*.whl")]
    check_output_dir(folder, earlier, values.overwrite, _REMEDY)
    path = model_path(values.model)
    predictor = options.load_model(str(path))
    with atomic_folder(folder, earlier, values.overwrite, _REMEDY) as scratch:
        wheel = write_wheel(predictor, path, name, scratch)
    print(terminal_safe(f"Wrote {folder / wheel.name}. Install it, and call {name}.load()."))


def _export_portable(values: flags.FlagValues, folder: Path) -> None:
    names = _replaced_files(values, folder)

    from ..evaluation.portable import compare_with_full
    from ..inference.card import supported_thresholds
    from ..inference.portable.folder import build_portable, write_portable

    full = options.load_model(values.model)
    cnn = _portable_part(full, values.cnn_only)
    examples = _unseen_examples(values, full) if values.data else None
    model = build_portable(cnn)
    scores, curve = compare_with_full(model, full, examples) if examples else (None, None)
    with atomic_folder(folder, names, values.overwrite, _REMEDY) as scratch:
        write_portable(cnn, model, scratch, scores, curve)
        size = sum(path.stat().st_size for path in scratch.iterdir())
    print(terminal_safe(f"Wrote a portable model of {size / 1e6:.1f} MB to {folder}"))
    print("It corrects only the misspellings that it lists.")
    _report_omissions(full)
    if scores is None or curve is None:
        print("To measure what that costs, and to get precision thresholds, add --data=FILE.")
        return
    print(scores.method)
    for title, row in scores.percentages.items():
        print(f"  {title}: " + ", ".join(f"{name.lower()} {row[name]:.1f}" for name in row))
    if targets := ", ".join(map(str, supported_thresholds(curve))):
        print(f"min_confidence in config.json has thresholds for these precisions: {targets}.")
    else:
        print("--data has too few right answers to set a threshold for any precision.")


def _portable_part(predictor: "Predictor", cnn_only: bool) -> "Predictor":
    """Return the CNN to export. Raise InputError if the model is not one."""
    from ..inference.architectures import CNN
    from ..inference.cascade import Cascade

    if isinstance(predictor, Cascade):
        if cnn_only:
            return predictor.first
        raise InputError(
            "A portable model cannot hold a cascade's encoder. Add --cnn_only to export its CNN "
            "alone, which is less accurate, or use --format=package."
        )
    if predictor.architecture != CNN.name:
        raise InputError(
            f"Only a CNN can be portable, and this model was trained with "
            f"--model={predictor.architecture}. Use --format=onnx, or train with --model=cnn."
        )
    return predictor


def _unseen_examples(values: flags.FlagValues, predictor: "Predictor") -> "Examples":
    """Read --data, without the rows that the model may have been trained on."""
    from ..data.labels import flattened, quoted
    from ..data.tables import read_examples
    from ..data.trained_on import was_trained_on

    examples = read_examples(
        values.data,
        text_columns=values.text_column or (),
        label_column=values.label_column,
        known_labels=predictor.labels,
        multi_label=predictor.task.multi_label,
        options=options.read_options(values),
        announce=messages.note,
    )
    found = set(flattened(examples.labels))
    if found.isdisjoint(predictor.labels):
        raise InputError(
            f"--data has none of the model's labels, which are {quoted(predictor.labels)}. "
            "Give another file, or name its --label_column."
        )
    if unknown := found - {*predictor.labels, predictor.abstention.off_topic}:
        messages.warn(
            f"The model lacks the labels {quoted(unknown)}, so their rows count as wrong."
        )
    seen = was_trained_on(values.model, examples.texts)
    if seen is None and not predictor.trained_on.bits:
        messages.warn(
            "The model has no record of its training texts, so --data cannot be checked for them. "
            "Any such text inflates the scores and lowers the thresholds."
        )
    reason = "the model was trained on."
    if seen is None:
        seen = predictor.trained_on.may_hold(examples.texts)
        reason = (
            "may be training texts. Outside its run's folder, a model has only a rough record of "
            "those, which also matches about one new text in eight."
        )
    if all(seen):
        raise InputError(
            "The model was trained on every text of --data, so its scores would mislead. Give "
            "new labelled texts, or the test_part.csv in the run's folder."
        )
    if any(seen):
        messages.note(f"Leaving out {sum(seen):,} rows of --data that {reason}")
    return examples.take(i for i, was_seen in enumerate(seen) if not was_seen)


def _export_network(values: flags.FlagValues, folder: Path) -> None:
    names = _replaced_files(values, folder)

    from ..inference.cascade import Cascade
    from ..inference.model_file import load_predictor

    runtime.prepare()
    runtime.import_tensorflow()
    import tensorflow as tf

    with contextlib.suppress(RuntimeError):  # It is too late once TensorFlow has run anything.
        tf.config.set_visible_devices([], "GPU")  # A GPU's rounding would fail the export's check.
    runtime.configure()
    predictor = load_predictor(values.model)
    if isinstance(predictor, Cascade):
        raise InputError(
            "A cascade chooses between two networks with two tokenizers, which one graph cannot "
            "hold. Use --format=package."
        )

    from ..inference.export import export

    with atomic_folder(folder, names, values.overwrite, _REMEDY) as scratch:
        export(predictor, values.format, scratch)
    print(terminal_safe(f"Wrote the model, its labels and its tokenizer to {folder}"))
    _report_omissions(predictor)


def _report_omissions(predictor: "Predictor") -> None:
    """Say that the export lacks the model's sentence selection and label rules, if it has any."""
    if predictor.selector is not None:
        print("It lacks sentence selection, so signatures and quoted messages count too.")
    if count := len(predictor.rules.labelling):
        messages.warn(
            f"The export does not apply the model's label rules ({count:,}). Apply them in your "
            "own code, or use --format=package."
        )


def _replaced_files(values: flags.FlagValues, folder: Path) -> tuple[str, ...]:
    """Return the names that the export replaces or removes in `folder`.

    Raise InputError if one of them is there and does not come from an earlier export.
    """
    if folder.is_file() or (folder.suffix == ".onnx" and not folder.is_dir()):
        raise InputError(
            f"--output must name a folder, not {folder}: the model comes with its vocabulary."
        )
    exported: tuple[str, ...] = _FILES if (folder / "vocabulary.json").exists() else ()
    if _holds_portable_model(folder):
        exported += (*_PORTABLE_FILES, "model.onnx")
    is_portable = values.format == "portable" or "config.json" in exported
    names = (*_PORTABLE_FILES, *_FILES) if is_portable else _FILES
    for name in names:
        if os.path.lexists(folder / name) and name not in exported:
            raise InputError(
                f"{folder} holds {name}, but not from an export. Choose another --output."
            )
    check_output_dir(folder, names, values.overwrite, _REMEDY)
    return names


def _holds_portable_model(folder: Path) -> bool:
    try:
        return "portable_format_version" in json.loads((folder / "config.json").read_bytes())
    except (OSError, ValueError, TypeError):
        return False
