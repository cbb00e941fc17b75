"""Train a classifier and measure its accuracy under noise.

robust-repr run                                     a bundled sample, to see it work
robust-repr run --dataset=sst --lambda=0.01         the paper's experiment
robust-repr run --data=FILE --output_dir=my_model   your own text
"""

import contextlib
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absl import flags

from robust_repr._core import messages, runtime
from robust_repr._core.output import check_output_dir, terminal_safe
from robust_repr._core.plugins import load_function
from robust_repr._core.settings import Settings
from robust_repr.cli import options
from robust_repr.cli.flag_kinds import define_list, define_repeated, define_switch, define_text
from robust_repr.cli.own_data import own_splits
from robust_repr.cli.table_flags import READING_HELP, define_reading
from robust_repr.data import corpora
from robust_repr.data.examples import Split
from robust_repr.errors import InputError
from robust_repr.evaluation import run_folder
from robust_repr.noise import check_test_noise, level_limits, registry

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
}
_COLUMN_FLAGS = {
    "label_column": "The column of labels, where that is not obvious.",
    "group_column": "A column, such as the customer, whose rows must stay within one part.",
}
_OWN_FLAGS = (*_FILE_FLAGS, *_COLUMN_FLAGS, *READING_HELP)
_LONGEST_NAME = 60  # Of a default folder, which is named after all the files of --data.


def define(values: flags.FlagValues) -> None:
    for name, text in _BENCHMARK_FLAGS.items():
        define_text(values, name, None, text)
    for name, text in _FILE_FLAGS.items():
        define_repeated(values, name, text)
    for name, text in _COLUMN_FLAGS.items():
        define_text(values, name, None, text)
    define_reading(values)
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
    own_data = values.data is not None
    _refuse_flags_of_the_other_kind(values, own_data)
    settings = options.read_settings(values, "robust" if own_data else "paper")
    noises = _read_noises(values)
    if values.output_dir:
        check_output_dir(values.output_dir, run_folder.FILES, values.overwrite)
    else:
        check_output_dir("runs", (), False)
    if own_data:
        splits = own_splits(values.flag_values_dict(), [settings.seed])
    else:
        splits = _benchmark_splits(values, settings)
    _run(values, splits, settings, noises)


def _run(
    values: flags.FlagValues,
    splits: list[Split],
    settings: Settings,
    noises: list[tuple[str, float]],
) -> None:
    import pandas as pd

    from robust_repr.cli import run_summary
    from robust_repr.evaluation.breakdown import breakdown
    from robust_repr.evaluation.experiment import run_experiment, vectors_for
    from robust_repr.training.vocabulary import count_words, coverage

    first, own_data = splits[0], values.data is not None
    messages.note(
        f"{first.dataset}: {len(first.train):,} training, {len(first.validation):,} validation "
        f"and {len(first.test):,} test examples"
    )
    vectors = vectors_for(splits, settings)
    if vectors is not None:
        distinct, running = coverage(count_words(first.train.texts), vectors)
        messages.note(
            f"vectors: {vectors.source} covers {distinct:.1%} of words, {running:.1%} of text"
        )
    runtime.configure()
    if isinstance(settings.penalty, str) and ":" in settings.penalty:
        load_function(settings.penalty)

    parts: dict[str, list[pd.DataFrame]] = {"results": [], "predictions": [], "history": []}
    for split in splits:
        if len(splits) > 1:
            messages.note(f"fold {split.fold + 1} of {len(splits)}")
        outcome = run_experiment(split, settings, noises, vectors, progress=True)
        outcome.history.insert(0, "fold", split.fold)
        for name, frames in parts.items():
            frames.append(getattr(outcome, name))
    tables = {name: pd.concat(frames, ignore_index=True) for name, frames in parts.items()}

    print(f"\n{run_summary.accuracy_table(tables['results'], settings, not own_data)}")
    if own_data:
        tables |= breakdown(first, outcome.predictor)
        print(f"\n{run_summary.breakdown_tables(tables)}")
    elif first.dataset == "sample":
        print("\nThe sample is tiny and model-labelled. For real figures, try --dataset=sst.")

    cross_validated = not own_data and corpora.count_splits(first.dataset, first.test_dataset) > 1
    predictor = None if cross_validated else outcome.predictor
    config = {"flags": _recorded_flags(values), "settings": settings.to_dict()}
    with _output_folder(values.output_dir, first.dataset) as folder:
        run_folder.write_run(folder, tables, config, predictor, overwrite=values.overwrite)
    written = "the results" if cross_validated else "the results and model.keras"
    print(f"\nWrote {written} to {terminal_safe(folder)}")


def _recorded_flags(values: flags.FlagValues) -> dict[str, Any]:
    """The flags that chose the data and the noise. One file is recorded as a string."""
    recorded = {
        name: values[name].value for name in (*_BENCHMARK_FLAGS, *_OWN_FLAGS, "noise", "alpha")
    }
    for name in _FILE_FLAGS:
        if recorded[name] and len(recorded[name]) == 1:
            [recorded[name]] = recorded[name]
    return recorded


def _output_folder(chosen: str | None, dataset: str) -> contextlib.AbstractContextManager[Path]:
    if chosen:
        return contextlib.nullcontext(Path(chosen))
    return run_folder.numbered_folder(Path("runs"), Path(dataset).stem[:_LONGEST_NAME])


def _refuse_flags_of_the_other_kind(values: flags.FlagValues, own_data: bool) -> None:
    for name in _BENCHMARK_FLAGS if own_data else _OWN_FLAGS:
        if values[name].value is not None:
            reason = "is for benchmarks, so drop it or --data" if own_data else "needs --data=FILE"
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
