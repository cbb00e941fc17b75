"""Show what breaks a text classifier: noise that people really type, and deliberate attacks.

usage: robust-repr audit --model=MODEL [--model=OTHER] (--data=FILE | --dataset=NAME)

The command prints a summary and writes audit.csv, classes.csv, flips.csv, failures.csv, junit.xml
and report.html. With several models, it starts with the difference between them.

To score clean text only, add --noise=none --attack=none. With --min_accuracy=100 as well, every
example must pass, and each one that fails is printed.

The exit status is 1 if a model fails --min_accuracy, --max_drop or --max_class_drop. It is 2 if the
input is bad, or if a noise or attack that you named could not run.
"""

import dataclasses
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

from .._core import messages
from .._core.functions import load_function
from .._core.output import OVERWRITE_REMEDY, check_output_dir, terminal_safe
from ..data.examples import Examples
from ..data.tokens import MASK
from ..errors import InputError
from ..evaluation import run_folder
from ..noise import NOISES, OWN_MISSPELLINGS, check_noise
from ..noise.attacks import ATTACK_NAMES, check_attack
from .options import (
    define_list,
    define_reading,
    define_repeated,
    define_switch,
    define_text,
    load_model,
    numbers,
    read_options,
    refuse_arguments,
)

if TYPE_CHECKING:
    import pandas as pd

    from ..auditing import Report
    from ..auditing.gate import Check

_LIMITS = {
    "min_accuracy": "Exit with status 1 if the accuracy on clean text is under this percentage. "
    "For multi-label data, the limit is on micro-F1.",
    "max_drop": "Exit with status 1 if a noise or attack costs more points of accuracy than this "
    "(without labels: flips a greater percentage of predictions).",
    "max_class_drop": "Exit with status 1 if any one class loses more points of recall than this.",
}
_SETS = ("all", "none")
_EXAMPLES_SHOWN = 20


def define(values: flags.FlagValues) -> None:
    define_repeated(
        values,
        "model",
        "A saved model of ours, of fastText or of Keras (if it takes strings); hf:NAME for one of "
        "Hugging Face; or file.py:function from a list of texts to labels or probabilities. "
        "Repeat it to compare each later model with the first.",
    )
    define_repeated(
        values, "data", "A table of texts that the model was not trained on; labels are optional."
    )
    define_reading(values)
    define_text(values, "label_column", None, "The column of the labels, if it is not found.")
    define_list(values, "noisy_column", None, "Columns that hold noisy versions of the texts.")
    define_text(values, "dataset", None, "A benchmark corpus, such as sst, in place of --data.")
    define_text(values, "data_dir", None, "A folder that already holds the corpora.")
    noises = f"{', '.join(NOISES)}, {OWN_MISSPELLINGS}FILE and file.py:function"
    define_list(values, "noise", "all", f"Any of {noises}; or all, or none.")
    levels = (
        "Levels of noise, from 0 to 1. By default, 0.1, 0.2 and 0.3 of the words are changed; "
        "noises that add text, such as signature, change every text."
    )
    define_list(values, "alpha", None, levels)
    attacks = f"Any of {', '.join(ATTACK_NAMES)}; or all, which leaves out every_typo; or none."
    define_list(values, "attack", "all", attacks)
    define_text(values, "target_class", None, "Attack only the texts of this class.")
    define_list(
        values, "edits", "1,2", "How many words a sampled attack may change; each is scored."
    )
    define_text(values, "tries", "8", "How many edits a sampled attack tries for each word.")
    define_text(values, "max_queries", "1000", "The most queries of a sampled attack on a text.")
    define_list(values, "classes", None, "A function's labels, in the order of its probabilities.")
    define_text(values, "mask_token", MASK, "The word that --noise=mask writes in place of others.")
    define_text(values, "seed", "0", "Seed of the noises and attacks.")
    for name, text in _LIMITS.items():
        define_text(values, name, None, text)
    whole = "--noselect makes our models read whole texts, without sentence selection."
    flags.DEFINE_bool("select", True, whole, flag_values=values)
    define_text(values, "output_dir", "runs/audit", "The folder for the results.")
    define_switch(values, "overwrite", "Replace earlier results.")


def main(values: flags.FlagValues, arguments: list[str]) -> int:
    refuse_arguments(arguments)
    if not values.model:
        raise InputError("Name a model: --model=model.keras, or --model=file.py:function.")
    if bool(values.data) == bool(values.dataset):
        raise InputError("Give the texts with either --data=FILE or --dataset=NAME.")
    if values.noisy_column and not values.data:
        raise InputError("--noisy_column names a column of --data, so it cannot go with --dataset.")
    options = _options(values)
    limits = {
        name: numbers(name, [values[name].value], least=0, most=100)[0]
        for name in _LIMITS
        if values[name].value is not None
    }

    from ..auditing import audit, gate
    from ..auditing.foreign import PickleError
    from ..auditing.report import FILES, write_folder

    folder = Path(values.output_dir)
    if (folder / "model.keras").exists() and not (folder / "audit.csv").exists():
        folder /= "audit"
        messages.note(f"The audit goes in {folder}, since a run has files of the same names.")
    check_output_dir(folder, FILES, values.overwrite)
    try:
        models = {name: _load(path, values.select) for name, path in _named(values.model).items()}
    except PickleError as error:
        _say(f"error: {error}", *(f"    {line}" for line in error.lines))
        return 2
    examples = _read(values, models)
    labelled = any(label is not None for label in examples.labels)
    if "min_accuracy" in limits and not labelled:
        raise InputError("--min_accuracy needs labels. Name their column with --label_column.")

    report = audit(
        models,
        examples.texts,
        examples.labels if labelled else None,
        noisy_texts=examples.extras or None,
        progress=sys.stderr.isatty(),
        **options,
    )
    for table in (report.flips, report.failures, report.worse):
        _name_rows(table, examples)
    report = _with_origins(report, _named(values.model), examples, values)
    verdicts = gate.checks(report, gate.Limits(**limits))
    write_folder(report, verdicts, folder, values.overwrite, OVERWRITE_REMEDY)
    print(f"{report}\n\nThe full report is {terminal_safe(folder / 'report.html')}", flush=True)
    # Under a lower limit many wrong texts are expected, and they would bury the other failures.
    _say_failures(verdicts, None if limits.get("min_accuracy") == 100 else _EXAMPLES_SHOWN, folder)
    _say(*{f"error: {check.message}": None for check in verdicts if check.outcome == "error"})
    return gate.exit_status(verdicts)


def _say_failures(verdicts: list["Check"], most: int | None, folder: Path) -> None:
    """Print each failed check, and at most `most` of each model's wrong texts."""
    counts: Counter[str] = Counter()
    for check in verdicts:
        counts[check.model] += check.is_example
        if check.outcome == "failure" and not check.is_example:
            _say(check.message)
        elif check.is_example and (most is None or counts[check.model] <= most):
            _say(f"  {check.message}")
    if counts.total():
        _say(f"All the wrong texts are in {folder / 'failures.csv'}")


def _say(*lines: str) -> None:
    for line in lines:
        print(terminal_safe(line), file=sys.stderr)


def _options(values: flags.FlagValues) -> dict[str, Any]:
    for name in values.attack:
        if name not in _SETS:
            check_attack(name)
    for name in values.noise:
        is_users_own = ":" in name or name.startswith(OWN_MISSPELLINGS)
        if name not in (*_SETS, *NOISES) and not is_users_own:
            check_noise(name)
    return {
        "noises": values.noise,
        "alphas": None if values.alpha is None else numbers("alpha", values.alpha, least=0, most=1),
        "attacks": values.attack,
        "target_class": values.target_class,
        "edits": numbers("edits", values.edits, int, least=1, most=100),
        "tries": numbers("tries", [values.tries], int, least=1)[0],
        "max_queries": numbers("max_queries", [values.max_queries], int, least=1)[0],
        "classes": values.classes or None,
        "mask_token": values.mask_token,
        "seed": numbers("seed", [values.seed], int, least=0)[0],
    }


def _named(references: list[str]) -> dict[str, str]:
    """Map a short, distinct name to each --model value: its file name, its folder or all of it."""
    paths = {Path(reference): reference for reference in references}
    for shorten in (lambda path: path.name.removesuffix(".keras"), lambda path: path.parent.name):
        names = [shorten(path) for path in paths]
        if all(names) and len(set(names)) == len(names):
            return dict(zip(names, paths.values(), strict=True))
    return {reference: reference for reference in paths.values()}


def _load(reference: str, select: bool = True) -> Any:
    """Load a model of ours or of another library, or import the user's function."""
    from ..auditing.foreign import load_foreign

    _, colon, function = reference.rpartition(":")
    is_function = colon and function.isidentifier() and not Path(reference).exists()
    # "hf:predict" may be a function of the user's own module hf.
    if is_function and (not reference.startswith("hf:") or Path("hf.py").exists()):
        return load_function(reference)
    foreign = load_foreign(reference)
    if foreign is not None:
        return foreign
    predictor = load_model(reference)
    return predictor if select else predictor.reading_whole()


def _read(values: flags.FlagValues, models: dict[str, Any]) -> Examples:
    if values.dataset:
        from ..data.corpora import load_test_examples

        return load_test_examples(values.dataset, data_dir=values.data_dir)
    from ..auditing.multi_label import thresholds_of
    from ..data.tables import read_examples

    gives_sets = any(thresholds_of(model) is not None for model in models.values())
    declared = [getattr(model, "classes_", values.classes) for model in models.values()]
    known = [label for labels in declared if labels is not None for label in labels]
    return read_examples(
        values.data,
        text_columns=values.text_column or (),
        label_column=values.label_column,
        extra_columns=values.noisy_column or (),
        need_labels=False,
        known_labels=known or None,
        multi_label=gives_sets or None,
        options=read_options(values),
        announce=messages.note,
    )


def _with_origins(
    report: "Report", references: dict[str, str], examples: Examples, values: flags.FlagValues
) -> "Report":
    """Add the files' names to the report, and a note if a model was trained on these texts."""
    for name, reference in references.items():
        _, seen = run_folder.training_of(reference, examples.texts)
        report.origins[name] = dataclasses.replace(report.origins[name], file=reference)
        if seen:
            report.notes.append(
                f"The model '{name}' was trained on {seen:,} of these {len(examples):,} texts, "
                "so expect lower scores on new texts."
            )
            messages.warn(report.notes[-1])
    return dataclasses.replace(report, data_name=values.dataset or ", ".join(values.data))


def _name_rows(flips: "pd.DataFrame", examples: Examples) -> None:
    """Replace the text positions in `flips` by row numbers, with file names if several."""
    positions = [position - 1 for position in flips["row"]]
    flips["row"] = [examples.rows[i] for i in positions]
    if examples.files:
        flips.insert(flips.columns.get_loc("row"), "file", [examples.files[i] for i in positions])
