"""Train a classifier and measure its accuracy under noise.

robust-repr run                                     a bundled sample, to see it work
robust-repr run --dataset=sst --lambda=0.01         the paper's experiment
robust-repr run --data=FILE --output_dir=my_model   your own text
"""

import itertools
import sys
from collections.abc import Sequence
from pathlib import Path

from absl import flags

from robust_repr._core import messages, runtime
from robust_repr._core.output import check_output_dir, terminal_safe
from robust_repr._core.plugins import load_function
from robust_repr._core.settings import Settings
from robust_repr.cli import options
from robust_repr.cli.flag_kinds import define_list
from robust_repr.data import corpora
from robust_repr.data.examples import Examples, Split
from robust_repr.errors import InputError
from robust_repr.evaluation import run_folder
from robust_repr.noise import NOISES, check_noise

_BENCHMARK_FLAGS = {
    "dataset": f"A benchmark: {', '.join(corpora.DATASETS)}. Without it or --data: sample.",
    "test_dataset": "Another benchmark to test on.",
    "folds": "Run only the first N of the 10 cross-validation folds.",
    "data_dir": "A folder that holds the corpora; also ROBUST_REPR_DATA.",
}
_TABLE_FLAGS = {
    "data": "Your labelled text: CSV, TSV, xlsx, JSON Lines, Parquet, fastText lines, or a folder "
    "for each class. The default recipe is then robust.",
    "test_data": "A file to test on. Without it, a fifth of --data is held out.",
    "label_column": "The column of labels, where that is not obvious.",
    "group_column": "A column, such as the customer, whose rows must stay within one part.",
}


def define(values: flags.FlagValues) -> None:
    for name, text in {**_BENCHMARK_FLAGS, **_TABLE_FLAGS}.items():
        flags.DEFINE_string(name, None, text, flag_values=values)
    text = "The column of text. Repeat the flag, or use commas, to join several."
    flags.DEFINE_multi_string("text_column", None, text, flag_values=values)
    text = f"Noises to test under: gaussian, {', '.join(NOISES)}, or your own as file.py:function."
    define_list(values, "noise", "mask", text)
    text = "Levels of noise, from 0 to 1; for gaussian, multiples of the vectors' deviation."
    define_list(values, "alpha", "0,0.1,0.2,0.3", text)
    text = "Where results and the model go. By default a new folder under runs/."
    flags.DEFINE_string("output_dir", None, text, flag_values=values)
    text = "Replace the results that --output_dir already holds."
    flags.DEFINE_bool("overwrite", False, text, flag_values=values)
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
    splits = [_own_split(values, settings)] if own_data else _benchmark_splits(values, settings)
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

    first = splits[0]
    sizes = len(first.train), len(first.validation), len(first.test)
    _say("{}: {:,} training, {:,} validation and {:,} test examples".format(first.dataset, *sizes))
    vectors = vectors_for(splits, settings)
    if vectors is not None:
        distinct, running = coverage(count_words(first.train.texts), vectors)
        _say(f"vectors: {vectors.source} covers {distinct:.1%} of words, {running:.1%} of text")
    runtime.configure()
    if isinstance(settings.penalty, str) and ":" in settings.penalty:
        load_function(settings.penalty)

    parts: dict[str, list[pd.DataFrame]] = {"results": [], "predictions": [], "history": []}
    for split in splits:
        if len(splits) > 1:
            _say(f"fold {split.fold + 1} of {len(splits)}")
        outcome = run_experiment(split, settings, noises, vectors, progress=True)
        outcome.history.insert(0, "fold", split.fold)
        for name, frames in parts.items():
            frames.append(getattr(outcome, name))
    tables = {name: pd.concat(frames, ignore_index=True) for name, frames in parts.items()}

    print(f"\n{run_summary.accuracy_table(tables['results'], settings, values.data is None)}")
    if values.data is not None:
        tables |= breakdown(first, outcome.predictor)
        print(f"\n{run_summary.breakdown_tables(tables)}")
    elif first.dataset == "sample":
        print("\nThe sample is tiny and model-labelled. For real figures, try --dataset=sst.")

    folder = Path(values.output_dir) if values.output_dir else _new_folder(first.dataset)
    inputs = (*_BENCHMARK_FLAGS, *_TABLE_FLAGS, "text_column", "noise", "alpha")
    config = {"flags": {name: values[name].value for name in inputs}}
    config["settings"] = settings.to_dict()
    single = (
        corpora.count_splits(first.dataset, first.test_dataset) == 1 if not values.data else True
    )
    run_folder.write_run(folder, tables, config, outcome.predictor if single else None)
    print(f"\nWrote the results{' and model.keras' if single else ''} to {terminal_safe(folder)}")


def _refuse_flags_of_the_other_kind(values: flags.FlagValues, own_data: bool) -> None:
    for name in _BENCHMARK_FLAGS if own_data else (*_TABLE_FLAGS, "text_column"):
        if values[name].value is not None:
            reason = "is for benchmarks, so drop it or --data" if own_data else "needs --data=FILE"
            raise InputError(f"--{name} {reason}.")


def _read_noises(values: flags.FlagValues) -> list[tuple[str, float]]:
    names = list(dict.fromkeys(values.noise or [""]))
    for name in names:
        if name != "gaussian":
            check_noise(name)
    limits = {"least": 0} if names == ["gaussian"] else {"least": 0, "most": 1}
    levels = dict.fromkeys(options.numbers("alpha", values.alpha, float, **limits))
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


def _own_split(values: flags.FlagValues, settings: Settings) -> Split:
    from robust_repr.data.splits import repeated_texts, split_examples
    from robust_repr.data.tables import read_examples

    def read(path: str) -> Examples:
        return read_examples(
            path,
            text_columns=values.text_column or (),
            label_column=values.label_column,
            group_column=values.group_column,
            announce=_say,
        )

    split = split_examples(
        Path(values.data).absolute().name,
        read(values.data),
        test=None if values.test_data is None else read(values.test_data),
        test_name=values.test_data and Path(values.test_data).absolute().name,
        seed=settings.seed,
    )
    if repeated := repeated_texts(split):
        messages.warn(
            f"{repeated:,} validation or test texts are repeated from another part, which can "
            "flatter the scores. Remove the repeats, or keep them together with --group_column."
        )
    return split


def _new_folder(name: str) -> Path:
    for number in itertools.count(1):
        folder = Path("runs", f"{Path(name).stem}-{number}")
        try:
            folder.mkdir(parents=True)
            break
        except FileExistsError:
            continue
    return folder


def _say(line: str) -> None:
    print(terminal_safe(line), file=sys.stderr)
