"""Train a classifier and measure its accuracy under noise.

robust-repr run                                     a bundled sample, to see it work
robust-repr run --dataset=sst --lambda=0.01         the paper's experiment
robust-repr run --data=FILE --output_dir=my_model   your own text
robust-repr run --classes=FILE --unlabelled=FILE    your own text, with no labels yet
"""

import contextlib
import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

from .. import runtime
from .._core import messages
from .._core.functions import load_function
from .._core.output import check_output_dir, terminal_safe
from ..data import corpora
from ..data.examples import Split
from ..errors import InputError
from ..evaluation import run_folder
from ..noise import check_test_noise, level_limits, registry
from ..settings import Settings
from . import options, own_data
from .options import (
    READING_HELP,
    define_list,
    define_reading,
    define_repeated,
    define_switch,
    define_text,
)

if TYPE_CHECKING:
    from ..evaluation.experiment import Outcome
    from ..inference.predictor import Predictor

_BENCHMARK_FLAGS = {
    "dataset": f"A benchmark: {', '.join(corpora.DATASETS)}. Without it or --data: sample.",
    "test_dataset": "Another benchmark to test on.",
    "folds": "Run only the first N of the 10 cross-validation folds.",
    "data_dir": "A folder that holds the corpora; also ROBUST_REPR_DATA.",
}
_FILE_FLAGS = {
    "data": "Your labelled text: CSV, TSV, xlsx, JSON, Parquet, fastText lines, or a folder for "
    "each class. Repeat it for several files. The default recipe is then robust.",
    "test_data": "A file to test on; repeat it for several. Without it, a fifth of --data is "
    "held out.",
    "validation_data": "A file that chooses the epoch and the thresholds; repeat it for several. "
    "Without it, a tenth of the training rows is held out.",
}
_COLUMN_FLAGS = {
    "label_column": "The column of labels, where that is not obvious. Several, as a,b,c or a:c, "
    "are a 0/1 column for each label.",
    "group_column": "A column, such as the customer, whose rows must stay within one part.",
}
_OWN_FLAGS = (*_FILE_FLAGS, *_COLUMN_FLAGS, *READING_HELP)
HELP_SECTIONS = {
    "main flags": """data text_column label_column test_data unlabelled classes off_topic
        class_weight model train_on_all output_dir overwrite""".split(),  # noqa: SIM905
    "more on your data": [
        *("validation_data", "group_column", "teacher", "teacher_queries", "teacher_texts"),
        *(name for name in READING_HELP if name != "text_column"),
    ],
}
_LONGEST_NAME = 60  # Of a default folder, which is named after all the files of --data.
_NO_SCORE = (
    "No row had a label, so this model has no score, and no precision to promise. To get both, "
    "label the rows that `robust-repr suggest` lists, and add them as --data."
)
_TRAINED_ON_ALL = (
    "The saved model was trained again on every row. The scores are those of the model that had "
    "not seen the test part."
)


def define(values: flags.FlagValues) -> None:
    for name, text in _BENCHMARK_FLAGS.items():
        define_text(values, name, None, text)
    for name, text in _FILE_FLAGS.items():
        define_repeated(values, name, text)
    for name, text in _COLUMN_FLAGS.items():
        define_text(values, name, None, text)
    define_reading(values)
    own_data.define_without_labels(values)
    text = "The label of texts that the model should refuse. Any part of the data may have it."
    define_text(values, "off_topic", None, text)
    text = "Once the model is scored, train it again on every row, and save that one."
    define_switch(values, "train_on_all", text)
    names = ", ".join(registry.names("vectors", "noise"))
    text = f"Noises to test under: {names}, or your own as file.py:function."
    define_list(values, "noise", "mask", text)
    text = "Levels of noise, from 0 to 1; for gaussian, multiples of the vectors' deviation."
    define_list(values, "alpha", "0,0.1,0.2,0.3", text)
    text = "Where results and the model go. By default a new folder under runs/."
    define_text(values, "output_dir", None, text)
    define_switch(values, "overwrite", "Replace the results that --output_dir already holds.")
    options.define_fields(values, Settings)


def main(values: flags.FlagValues, arguments: Sequence[str]) -> None:
    options.refuse_arguments(arguments)
    is_own = _has_own_data(values)
    _refuse_flags_of_the_other_kind(values, is_own)
    settings = options.read_settings(values, "robust" if is_own else "paper")
    noises = _read_noises(values)
    if values.output_dir:
        check_output_dir(values.output_dir, run_folder.FILES, values.overwrite)
    else:
        check_output_dir("runs", (), False)
    if is_own:
        splits = own_data.own_splits(values.flag_values_dict(), [settings.seed])
    else:
        splits = _benchmark_splits(values, settings)
    if values.train_on_all and _is_cross_validated(values, splits[0]):
        raise InputError("--train_on_all needs a model to save, and cross-validation saves none.")
    given = values.flag_values_dict()
    extras: dict[str, Any] = {
        "classes": own_data.read_classes(given),
        "unlabelled": own_data.read_unlabelled(given),
    }
    extras["off_topic"] = _off_topic(values, splits[0], extras["classes"])
    if len(splits[0].test):
        _run(values, splits, settings, noises, extras)
    else:
        _run_without_labels(values, splits[0], settings, extras)


def _has_own_data(values: flags.FlagValues) -> bool:
    return values.data is not None or values.classes is not None


def _run_without_labels(
    values: flags.FlagValues, split: Split, settings: Settings, extras: dict[str, Any]
) -> None:
    runtime.configure()
    predictor = _trained_on_all(split, settings, extras)
    config = {"flags": _recorded_flags(values), "settings": predictor.settings.to_dict()}
    with _output_folder(values.output_dir, split.dataset) as folder:
        run_folder.write_run(folder, {}, config, predictor, overwrite=values.overwrite)
    print(f"\n{_NO_SCORE}\n\nWrote model.keras to {terminal_safe(folder)}")


def _run(
    values: flags.FlagValues,
    splits: list[Split],
    settings: Settings,
    noises: list[tuple[str, float]],
    extras: dict[str, Any],
) -> None:
    import pandas as pd

    from ..evaluation.breakdown import breakdown, curve_table, promise_table
    from ..evaluation.run_page import document
    from ..evaluation.wording import rare_classes
    from . import run_summary

    first, is_own = splits[0], _has_own_data(values)
    parts: dict[str, list[pd.DataFrame]] = {"results": [], "predictions": [], "history": []}
    for outcome in _outcomes(splits, settings, noises, extras):
        for name, frames in parts.items():
            frames.append(getattr(outcome, name))
    tables = {name: pd.concat(frames, ignore_index=True) for name, frames in parts.items()}
    predictor = None if _is_cross_validated(values, first) else outcome.predictor
    if predictor is not None:
        tables |= breakdown(first, predictor, outcome.teacher, outcome.cascade)
        for line in rare_classes(tables["classes"]):
            print(f"\n{terminal_safe(line)}")
    print(f"\n{run_summary.accuracy_table(tables['results'], settings, not is_own)}")

    page, notes = None, []
    if predictor is not None:
        if is_own or settings.recipe != "paper":
            print(f"\n{run_summary.breakdown_tables(tables)}")
        if values.train_on_all:
            messages.note("training the model to be saved, on every row")
            predictor, notes = _trained_on_all(first, settings, extras), [_TRAINED_ON_ALL]
            tables["precision"] = curve_table(predictor.abstention.curve)
            tables["promises"] = promise_table(predictor)
            del tables["test_part"]  # An audit on it would flatter a model that has seen it.
        print(f"\n{run_summary.precision_table(predictor, tables['promises'])}")
        page = document(first.dataset, tables, predictor, notes)

    config = {"flags": _recorded_flags(values), "settings": settings.to_dict()}
    seen = first.train + first.validation
    if values.train_on_all:
        seen += first.test
    with _output_folder(values.output_dir, first.dataset) as folder:
        run_folder.write_run(
            folder,
            tables,
            config,
            predictor,
            overwrite=values.overwrite,
            page=page,
            trained_on=seen.texts if is_own else (),
        )
    if remark := _closing_remark(values, first):
        print(f"\n{remark}")
    written = "the results" if predictor is None else "report.html, the results and model.keras"
    print(f"\nWrote {written} to {terminal_safe(folder)}")


def _outcomes(
    splits: list[Split], settings: Settings, noises: list[tuple[str, float]], extras: dict[str, Any]
) -> Iterator["Outcome"]:
    from ..evaluation.experiment import run_experiment, vectors_for
    from ..fitting.vocabulary import count_words, coverage
    from ..vectors.loading import HUB_SOURCES

    first = splits[0]
    messages.note(
        f"{first.dataset}: {len(first.train):,} training, {len(first.validation):,} validation "
        f"and {len(first.test):,} test examples"
    )
    vectors = vectors_for(splits, settings, extras["unlabelled"])
    if (
        len(first.train) and vectors is not None and vectors.source not in HUB_SOURCES
    ):  # Pieces spell every word.
        distinct, running = coverage(count_words(first.train.texts), vectors)
        messages.note(
            f"vectors: {vectors.source} covers {distinct:.1%} of words, {running:.1%} of text"
        )
    runtime.configure()
    if isinstance(settings.penalty, str) and ":" in settings.penalty:
        load_function(settings.penalty)
    for split in splits:
        if len(splits) > 1:
            messages.note(f"fold {split.fold + 1} of {len(splits)}")
        outcome = run_experiment(split, settings, noises, vectors, progress=True, **extras)
        outcome.history.insert(0, "fold", split.fold)
        yield outcome


def _trained_on_all(split: Split, settings: Settings, extras: dict[str, Any]) -> "Predictor":
    """A model whose training part also holds the test rows. Validation data keeps its role."""
    from ..fitting.fit import fit_predictor

    both, extras = split.train + split.test, dict(extras)
    extras["unlabelled"] = [*split.unlabelled, *extras["unlabelled"]]
    settings = dataclasses.replace(settings, refit=True)
    return fit_predictor(both, split.validation, settings, progress=True, **extras).predictor


def _closing_remark(values: flags.FlagValues, split: Split) -> str | None:
    if values.train_on_all:
        return _TRAINED_ON_ALL
    if values.data and not values.test_data:
        return (
            f"The saved model was not trained on the {len(split.test):,} test rows. "
            "--train_on_all adds them once it is scored."
        )
    if not _has_own_data(values) and split.dataset == "sample":
        return "The sample is tiny and model-labelled. For real figures, try --dataset=sst."
    return None


def _is_cross_validated(values: flags.FlagValues, split: Split) -> bool:
    return not _has_own_data(values) and corpora.count_splits(split.dataset, split.test_dataset) > 1


def _off_topic(values: flags.FlagValues, split: Split, classes: dict[str, str]) -> Any:
    from ..fitting.thresholds import find_off_topic

    answers = [*split.train.labels, *split.validation.labels, *split.test.labels, *classes]
    label = values.off_topic
    if label is None and not _has_own_data(values):
        label = corpora.off_topic_label(split.dataset)
    return find_off_topic("--off_topic", label, answers)


def _recorded_flags(values: flags.FlagValues) -> dict[str, Any]:
    """The flags that chose the data and the noise. One file is recorded as a string."""
    names = (*_BENCHMARK_FLAGS, *_OWN_FLAGS, "unlabelled", "classes", "off_topic", "train_on_all")
    recorded = {name: getattr(values, name) for name in (*names, "noise", "alpha")}
    for name in (*_FILE_FLAGS, "unlabelled"):
        if recorded[name] and len(recorded[name]) == 1:
            [recorded[name]] = recorded[name]
    return recorded


def _output_folder(chosen: str | None, dataset: str) -> contextlib.AbstractContextManager[Path]:
    if chosen:
        return contextlib.nullcontext(Path(chosen))
    return run_folder.numbered_folder(Path("runs"), Path(dataset).stem[:_LONGEST_NAME])


def _refuse_flags_of_the_other_kind(values: flags.FlagValues, is_own: bool) -> None:
    for name in _BENCHMARK_FLAGS if is_own else _OWN_FLAGS:
        if values[name].value is not None:
            reason = "is for benchmarks, so drop it or --data" if is_own else "needs --data=FILE"
            raise InputError(f"--{name} {reason}.")


def _read_noises(values: flags.FlagValues) -> list[tuple[str, float]]:
    names = list(dict.fromkeys(values.noise or [""]))
    for name in names:
        check_test_noise(name)
    levels = dict.fromkeys(options.numbers("alpha", values.alpha, float, **level_limits(names)))
    return list(itertools.product(names, levels))


def _benchmark_splits(values: flags.FlagValues, settings: Settings) -> list[Split]:
    folds = None if values.folds is None else options.numbers("folds", [values.folds], int)[0]
    return corpora.load_splits(
        "sample" if values.dataset is None else values.dataset,
        test_dataset=values.test_dataset,
        folds=folds,
        seed=settings.seed,
        data_dir=values.data_dir,
    )
