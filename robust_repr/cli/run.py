"""Train a classifier and measure its accuracy under noise.

robust-repr run                                     a bundled sample, to see it work
robust-repr run --dataset=sst --lambda=0.01         the paper's experiment
robust-repr run --data=FILE --output_dir=my_model   your own text
robust-repr run --classes=FILE --unlabelled=FILE    your own text, with no labels yet
"""

import contextlib
import dataclasses
import itertools
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

from .. import runtime
from .._core import messages
from .._core.functions import load_function
from .._core.output import check_output_dir, terminal_safe
from ..data import corpora
from ..data.examples import Examples, Split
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
    import pandas as pd

    from ..evaluation.trial import Trial
    from ..inference.predictor import Predictor

Noises = list[tuple[str, float]]  # Each noise to test under, with its level.
Inputs = dict[str, Any]  # Keyword arguments of `fit_predictor`.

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
    "corrections": "Labelled rows that are always trained on, with extra weight, and never scored. "
    "They override equal texts in --data. Repeat it for several files.",
}
_COLUMN_FLAGS = {
    "label_column": "The column of labels, where that is not obvious. Several, as a,b,c or a:c, "
    "are the levels of one label (top level first), "
    "or a 0/1 column for each label.",
    "group_column": "A column, such as the customer, whose rows must stay within one set.",
}
_OWN_FLAGS = (*_FILE_FLAGS, *_COLUMN_FLAGS, *READING_HELP)
HELP_SECTIONS = {
    "main flags": """data text_column label_column test_data unlabelled classes off_topic
        class_weight model train_on_all output_dir overwrite""".split(),  # noqa: SIM905
    "more on your data": [
        *(
            "corrections",
            "rules",
            "validation_data",
            "group_column",
            "teacher",
            "teacher_queries",
            "teacher_texts",
        ),
        *(name for name in READING_HELP if name != "text_column"),
    ],
}
_LONGEST_NAME = 60  # The default folder is named after all the files of --data, up to this.
_FOLD_TEXTS = 4000  # The most `teacher_texts` for a fold model of a small file.
_NO_SCORE = (
    "No row had a label, so this model has no score and no precision thresholds. To get both, "
    "label the rows that `robust-repr suggest` lists, and add them as --data."
)
_TRAINED_ON_ALL = (
    "The saved model was trained again on every row. The scores come from a model that was "
    "not trained on the test set."
)
_TOO_SMALL = (
    "The data is too small to spare a test set, so the saved model was trained on all rows."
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
    text = "The label of texts that the model should refuse. Any of the files may have it."
    define_text(values, "off_topic", None, text)
    text = "A table of spellings and label rules, with the columns text, read_as and label."
    define_text(values, "rules", None, text)
    text = "Once the model is scored, train it again on every row, and save that model."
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
    _check_data_flags(values, is_own)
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
    inputs: dict[str, Any] = {
        "classes": own_data.read_classes(given),
        "unlabelled": own_data.read_unlabelled(given),
    }
    inputs["off_topic"] = _off_topic(values, splits[0], inputs["classes"])
    inputs["rules"] = _read_rules(values)
    if not is_own:
        _run_benchmark(values, splits, settings, noises, inputs)
    elif len(splits[0].test):
        _run_own_data(values, splits[0], settings, noises, inputs)
    else:
        _run_without_labels(values, splits[0], settings, inputs)


def _run_benchmark(
    values: flags.FlagValues,
    splits: list[Split],
    settings: Settings,
    noises: Noises,
    inputs: Inputs,
) -> None:
    from ..evaluation.breakdown import breakdown
    from . import run_summary

    first, saves_model = splits[0], not _is_cross_validated(values, splits[0])
    tables, trials = _experiments(splits, settings, noises, inputs, keep_models=saves_model)
    print(f"\n{run_summary.accuracy_table(tables['results'], settings, benchmark=True)}")
    predictor, notes = None, []
    if saves_model:
        retrained = _train_on_all(first, settings, inputs) if values.train_on_all else None
        tables |= breakdown(trials, retrained)
        predictor = retrained or trials[0].predictor
        tables |= _rule_tables(predictor, first.train + first.validation + first.test)
        if settings.recipe != "paper" or "rules" in tables:
            print(f"\n{run_summary.summary(tables)}")
        notes = [_TRAINED_ON_ALL] if retrained else []
    folder = _save(values, first.dataset, settings, tables, predictor, notes)
    if first.dataset == "sample":
        notes.append("The sample is tiny and model-labelled. For real figures, try --dataset=sst.")
    written = "report.html, the results and model.keras" if saves_model else "the results"
    print("", *notes, f"Wrote {written} to {terminal_safe(folder)}", sep="\n")


def _run_own_data(
    values: flags.FlagValues, split: Split, settings: Settings, noises: Noises, inputs: Inputs
) -> None:
    from ..evaluation.breakdown import breakdown, training_mistakes
    from . import run_summary

    folds = own_data.folds_if_small(values.flag_values_dict(), split, settings.seed)
    own_data.warn_if_teacher_knows(values.flag_values_dict(), folds or [split])
    fold_settings = _fold_settings(settings, folds, inputs) if folds else settings
    tables, trials = _experiments(folds or [split], fold_settings, noises, inputs, keep_models=True)
    retrained = _train_on_all(split, settings, inputs) if folds or values.train_on_all else None
    predictor = retrained or trials[0].predictor
    labelled = _labelled_rows(values, split)
    training = labelled if retrained else labelled.take(range(len(labelled) - len(split.test)))
    tables |= breakdown(trials, retrained) | _rule_tables(predictor, labelled)
    tables["training_mistakes"], checked = training_mistakes(predictor, training)

    if values["noise"].present or values["alpha"].present:
        print(f"\n{run_summary.accuracy_table(tables['results'], settings, benchmark=False)}")
    print(f"\n{run_summary.summary(tables, len(trials))}")
    print()
    if checked:
        print(run_summary.training_mistakes(tables["training_mistakes"], checked))
    notes = [_TOO_SMALL if folds else _TRAINED_ON_ALL] if retrained else []
    folder = _save(values, split.dataset, settings, tables, predictor, notes, training.texts)
    if not retrained and not values.test_data:
        notes.append(
            f"It was not trained on the {len(split.test):,} test rows"
            + " (near-copies are scored once)" * (len(split.test.scored()) < len(split.test))
            + "; --train_on_all adds them."
        )
    print(
        *notes,
        f"Wrote report.html, the results and model.keras to {terminal_safe(folder)}",
        sep="\n",
    )
    print(run_summary.next_command(folder, tables))


def _run_without_labels(
    values: flags.FlagValues, split: Split, settings: Settings, inputs: Inputs
) -> None:
    runtime.configure()
    predictor = _train_on_all(split, settings, inputs)
    folder = _save(values, split.dataset, predictor.settings, {}, predictor)
    print(f"\n{_NO_SCORE}\n\nWrote model.keras to {terminal_safe(folder)}")


def _save(
    values: flags.FlagValues,
    dataset: str,
    settings: Settings,
    tables: "dict[str, pd.DataFrame]",
    predictor: "Predictor | None",
    notes: Sequence[str] = (),
    trained_on: Sequence[str] = (),
) -> Path:
    """Write the run folder, with the report and the model card if there is a model. Return it."""
    from ..evaluation.run_page import document, model_card_of
    from ..inference.card import model_card

    page = card = None
    if predictor is not None and tables:
        page, card = document(dataset, tables, predictor, notes), model_card_of(tables, predictor)
    elif predictor is not None:
        card = model_card(predictor)
    if values.train_on_all:  # An audit on the test set would flatter a model trained on it.
        tables = {name: table for name, table in tables.items() if name != "test_part"}
    config = {"flags": _recorded_flags(values), "settings": settings.to_dict()}
    with _output_folder(values.output_dir, dataset) as folder:
        run_folder.write_run(
            folder,
            tables,
            config,
            predictor,
            overwrite=values.overwrite,
            page=page,
            card=card,
            trained_on=trained_on,
        )
    return folder


def _experiments(
    splits: list[Split], settings: Settings, noises: Noises, inputs: Inputs, keep_models: bool
) -> "tuple[dict[str, pd.DataFrame], list[Trial]]":
    """Train and test on each split. Return the joined tables, and the models if they are kept."""
    import pandas as pd

    from ..evaluation.experiment import run_experiment, vectors_for
    from ..fitting.vocabulary import count_words, coverage
    from ..vectors.loading import HUB_SOURCES

    first = splits[0]
    messages.note(
        f"{first.dataset}: {len(first.train):,} training, {len(first.validation):,} validation "
        f"and {len(first.test):,} test examples" + (" in the first fold" if splits[1:] else "")
    )
    vectors = vectors_for(splits, settings, inputs["unlabelled"])
    # The Hub's vectors are made of word pieces, which cover every word.
    if len(first.train) and vectors is not None and vectors.source not in HUB_SOURCES:
        distinct, running = coverage(count_words(first.train.texts), vectors)
        messages.note(
            f"vectors: {vectors.source} covers {distinct:.1%} of words, {running:.1%} of text"
        )
    runtime.configure()
    if isinstance(settings.penalty, str) and ":" in settings.penalty:
        load_function(settings.penalty)
    parts: dict[str, list[pd.DataFrame]] = {"results": [], "predictions": [], "history": []}
    trials = []
    for split in splits:
        if len(splits) > 1:
            messages.note(f"fold {split.fold + 1} of {len(splits)}")
        is_quiet = keep_models and len(splits) > 1  # The fit of all rows gives the same messages.
        with _silenced() if is_quiet else contextlib.nullcontext():
            outcome = run_experiment(
                split, settings, noises, vectors, progress=not is_quiet, **inputs
            )
        outcome.history.insert(0, "fold", split.fold)
        for name, frames in parts.items():
            frames.append(getattr(outcome, name))
        if keep_models:
            trials.append(outcome.trial)
    return {name: pd.concat(frames, ignore_index=True) for name, frames in parts.items()}, trials


@contextlib.contextmanager
def _silenced() -> Iterator[None]:
    """Show no notes or warnings during the block."""
    level = messages.logger.level
    messages.logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        messages.logger.setLevel(level)


def _train_on_all(split: Split, settings: Settings, inputs: Inputs) -> "Predictor":
    """Train a model on all labelled rows of a split, including its test set."""
    from ..fitting.fit import fit_predictor

    messages.note("training the model to be saved, on every row")
    inputs = inputs | {"unlabelled": [*split.unlabelled, *inputs["unlabelled"]]}
    return fit_predictor(
        split.train + split.test,
        split.validation,
        dataclasses.replace(settings, refit=True),
        progress=True,
        corrections=split.corrections,
        **inputs,
    ).predictor


def _fold_settings(settings: Settings, folds: list[Split], inputs: Inputs) -> Settings:
    """Return cheaper settings for the cross-validation models of a small file.

    Without unlabelled text, the teacher labels fewer augmented texts. A teacher function, which may
    cost money, is asked only about texts that the saved model needs too. Its answers are cached.
    """
    unlabelled = {*folds[0].unlabelled, *inputs["unlabelled"]}
    if not unlabelled:
        fewer = min(settings.teacher_texts, _FOLD_TEXTS)
        settings = dataclasses.replace(settings, teacher_texts=fewer)
    if not settings.teacher_queries:
        return settings
    own = min(len(unlabelled.union(fold.train.texts, fold.validation.texts)) for fold in folds)
    bound = settings.teacher_queries - max(len(fold.test) for fold in folds)
    return dataclasses.replace(settings, teacher_queries=max(min(own, bound), 1))


def _labelled_rows(values: flags.FlagValues, split: Split) -> Examples:
    """Return all labelled rows, the test set last. Each names its file if there are several."""
    sets = [
        (split.corrections, values.corrections),
        (split.train, values.data),
        (split.validation, values.validation_data or values.data),
        (split.test, values.test_data or values.data),
    ]
    named = [
        dataclasses.replace(rows, files=rows.files or paths[:1] * len(rows))
        for rows, paths in sets
        if len(rows)
    ]
    labelled = sum(named[1:], named[0])
    has_several_files = len(set(labelled.files or ())) > 1
    return labelled if has_several_files else dataclasses.replace(labelled, files=None)


def _rule_tables(predictor: "Predictor", labelled: Examples) -> "dict[str, pd.DataFrame]":
    from ..evaluation.breakdown import rule_table

    return {"rules": rule_table(predictor, labelled)} if predictor.rules.labelling else {}


def _read_rules(values: flags.FlagValues) -> list[Any]:
    if values.rules is None:
        return []
    from ..data.rules_file import read_rules

    return read_rules(values.rules)


def _has_own_data(values: flags.FlagValues) -> bool:
    return values.data is not None or values.classes is not None


def _is_cross_validated(values: flags.FlagValues, split: Split) -> bool:
    return not _has_own_data(values) and corpora.count_splits(split.dataset, split.test_dataset) > 1


def _off_topic(values: flags.FlagValues, split: Split, classes: dict[str, str]) -> Any:
    from ..fitting.thresholds import find_off_topic

    answers = [*split.train.labels, *split.validation.labels, *split.test.labels]
    answers += [*split.corrections.labels, *classes]
    label = values.off_topic
    if label is None and not _has_own_data(values):
        label = corpora.off_topic_label(split.dataset)
    return find_off_topic("--off_topic", label, answers)


def _recorded_flags(values: flags.FlagValues) -> dict[str, Any]:
    """Return the flags that chose the data and the noise. A single file is recorded as a string."""
    names = (*_BENCHMARK_FLAGS, *_OWN_FLAGS, "unlabelled", "classes", "off_topic", "rules")
    recorded = {name: getattr(values, name) for name in (*names, "train_on_all", "noise", "alpha")}
    for name in (*_FILE_FLAGS, "unlabelled"):
        if recorded[name] and len(recorded[name]) == 1:
            [recorded[name]] = recorded[name]
    return recorded


def _output_folder(chosen: str | None, dataset: str) -> contextlib.AbstractContextManager[Path]:
    if chosen:
        return contextlib.nullcontext(Path(chosen))
    return run_folder.numbered_folder(Path("runs"), Path(dataset).stem[:_LONGEST_NAME])


def _check_data_flags(values: flags.FlagValues, is_own: bool) -> None:
    """Raise InputError for a benchmark's flag with --data, or a data file's flag without --data."""
    for name in _BENCHMARK_FLAGS if is_own else _OWN_FLAGS:
        if values[name].value is not None:
            reason = "is for benchmarks, so drop it or --data" if is_own else "needs --data=FILE"
            raise InputError(f"--{name} {reason}.")


def _read_noises(values: flags.FlagValues) -> Noises:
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
