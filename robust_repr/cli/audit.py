"""Show what breaks a text classifier: noise that people really type, and deliberate attacks.

usage: robust-repr audit --model=MODEL [--model=OTHER] (--data=FILE | --dataset=NAME)

Prints a summary and writes audit.csv, flips.csv and report.html. The exit status is 1 if a loss
exceeds --max_drop, and 2 on bad input.
"""

import dataclasses
import sys
from pathlib import Path
from typing import Any

from absl import flags

from robust_repr._core.output import check_output_dir, terminal_safe, without_guard
from robust_repr._core.plugins import load_function
from robust_repr.cli.options import load_model, numbers, refuse_arguments
from robust_repr.data.examples import Examples
from robust_repr.errors import InputError
from robust_repr.noise import NOISES, check_noise
from robust_repr.noise.attacks import ATTACKS, check_attack
from robust_repr.text.tokens import MASK


def define(values: flags.FlagValues) -> None:
    def text(name: str, default: str | None, help: str) -> None:
        flags.DEFINE_string(name, default, help, flag_values=values)

    def several(name: str, default: str | None, help: str) -> None:
        flags.DEFINE_list(name, default, help, flag_values=values)

    flags.DEFINE_multi_string(
        "model",
        None,
        "A saved model, or file.py:function from a list of texts to labels or probabilities. "
        "Repeat it to compare several.",
        flag_values=values,
    )
    text("data", None, "A table of texts that the model was not trained on; labels are optional.")
    several("text_column", None, "The column or columns of the text, if they are not found.")
    text("label_column", None, "The column of the labels, if it is not found.")
    text("dataset", None, "A benchmark corpus, such as sst, in place of --data.")
    text("data_dir", None, "A folder that already holds the corpora.")
    several("noise", "all", f"Any of {', '.join(NOISES)} and file.py:function; or all, or none.")
    several("alpha", "0.1,0.2,0.3", "Levels of noise, from 0 to 1.")
    several("attack", "all", f"Any of {', '.join(ATTACKS)}; or all, or none.")
    several("edits", "1,2", "Numbers of words that an attack may change.")
    text("tries", "8", "Candidates that an attack tries for a word.")
    text("max_queries", "1000", "The most queries that an attack spends on a text.")
    several("classes", None, "A function's labels, in the order of its probabilities.")
    text("mask_token", MASK, "What the noise mask writes in place of a word.")
    text("seed", "0", "Seed of the noises and attacks.")
    text(
        "max_drop",
        None,
        "Exit with status 1 if a chosen noise or attack costs more points of accuracy than this "
        "(without labels: flips a greater percentage of predictions).",
    )
    text("output_dir", "runs/audit", "Where the results go.")
    flags.DEFINE_bool("overwrite", False, "Replace earlier results.", flag_values=values)


def main(values: flags.FlagValues, arguments: list[str]) -> int:
    refuse_arguments(arguments)
    if not values.model:
        raise InputError("Name a model: --model=model.keras, or --model=file.py:function.")
    if bool(values.data) == bool(values.dataset):
        raise InputError("Give the texts with either --data=FILE or --dataset=NAME.")
    options = _options(values)
    limit = values.max_drop
    limit = None if limit is None else numbers("max_drop", [limit], least=0, most=100)[0]
    folder = Path(values.output_dir)
    check_output_dir(folder, ("audit.csv", "flips.csv", "report.html"), values.overwrite)

    models = {name: _load(reference) for name, reference in _named(values.model).items()}
    examples = _read(values)

    from robust_repr.auditing import audit, findings

    labels = examples.labels
    labelled = labels is not None and any(label is not None for label in labels)
    report = audit(
        models,
        examples.texts,
        labels if labelled else None,
        progress=sys.stderr.isatty(),
        **options,
    )
    report.flips["row"] = [examples.rows[position - 1] for position in report.flips["row"]]
    report.save(folder, overwrite=values.overwrite)
    print(f"{report}\n\nThe full report is {terminal_safe(folder / 'report.html')}")
    if limit is None:
        return 0
    worst = findings.worst_levels(report.table)
    over = worst[worst[findings.loss_column(worst)] > limit]
    for _, row in over.iterrows():
        message = f"Over --max_drop={limit:g}: {row['model']}. {findings.sentence(row)}"
        print(terminal_safe(message), file=sys.stderr)
    return int(not over.empty)


def _options(values: flags.FlagValues) -> dict[str, Any]:
    noises, attacks = _chosen(values.noise, NOISES), _chosen(values.attack, ATTACKS)
    for name in attacks:
        check_attack(name)
    return {
        "noises": [name if name in NOISES else check_noise(name) for name in noises],
        "alphas": numbers("alpha", values.alpha, least=0, most=1),
        "attacks": attacks,
        "edits": numbers("edits", values.edits, int, least=1, most=100),
        "tries": numbers("tries", [values.tries], int, least=1)[0],
        "max_queries": numbers("max_queries", [values.max_queries], int, least=1)[0],
        "classes": values.classes or None,
        "mask_token": values.mask_token,
        "seed": numbers("seed", [values.seed], int, least=0)[0],
    }


def _chosen(names: list[str], known: dict[str, Any]) -> list[str]:
    return [each for name in names for each in {"all": known, "none": []}.get(name, [name])]


def _named(references: list[str]) -> dict[str, str]:
    """Each model under the shortest name that tells it from the others."""
    paths = {Path(reference): reference for reference in references}
    for shorten in (lambda path: path.name.removesuffix(".keras"), lambda path: path.parent.name):
        names = [shorten(path) for path in paths]
        if all(names) and len(set(names)) == len(names):
            return dict(zip(names, paths.values(), strict=True))
    return {reference: reference for reference in paths.values()}


def _load(reference: str) -> Any:
    if (
        not Path(reference).exists()
        and reference.rpartition(":")[2].isidentifier()
        and ":" in reference
    ):
        return load_function(reference)
    return load_model(reference)


def _read(values: flags.FlagValues) -> Examples:
    if values.dataset:
        from robust_repr.data.corpora import load_test_examples

        return load_test_examples(values.dataset, data_dir=values.data_dir)
    from robust_repr.data.tables import read_examples

    examples = read_examples(
        values.data,
        text_columns=values.text_column or (),
        label_column=values.label_column,
        need_labels=False,
        announce=lambda note: print(terminal_safe(note), file=sys.stderr),
    )
    if Path(values.data).stem == "test_part":  # `run` wrote it, so the apostrophes are ours.
        return dataclasses.replace(examples, texts=list(map(without_guard, examples.texts)))
    return examples
