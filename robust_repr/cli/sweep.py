"""usage: robust-repr sweep [GRID.toml] [flags]

Train every combination of data sets, settings, folds and seeds into one results.csv. The flags of
settings take comma-separated lists. Repeat a command to resume it; finished runs are reused.

  robust-repr sweep --dataset=sst,cr --lambda=0,0.01,0.1 --seed=0,1,2 --output_dir=runs/lambda

A TOML file has the flags' names as keys, and may list settings one by one as [[settings]] tables.
A flag overrides the key of the same name.
"""

import dataclasses
import functools
import math
import sys
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

from .. import runtime
from .._core import messages
from .._core.checks import check_number
from .._core.folders import atomic_folder
from .._core.output import check_output_dir, terminal_safe, write_csv
from ..data import corpora
from ..data.examples import Split
from ..errors import InputError
from ..evaluation.sweep import Run, Sweep, grid, sweep
from ..evaluation.sweep.plan import NoiseLevel
from ..evaluation.sweep.runner import main_score
from ..evaluation.sweep.store import Store
from ..noise import check_test_noise, level_limits
from ..noise.registry import names
from ..recipes import follows_recipe
from ..settings import Settings, public_name
from .options import (
    READING_HELP,
    define_fields,
    define_list,
    define_repeated,
    define_switch,
    define_text,
    numbers,
    read_fields,
    refuse_arguments,
)

if TYPE_CHECKING:
    import pandas as pd

_SCORE_NAMES = {"accuracy": "Accuracy", "macro_f1": "Macro-F1"}
_OUTPUTS = ("results.csv", "history.csv", "summary.csv")

SETTINGS = {public_name(spec.name): spec.name for spec in dataclasses.fields(Settings)}
_OPTIONS = {
    "dataset": f"Benchmarks: any of {', '.join(corpora.DATASETS)}.",
    "test_dataset": "Benchmarks to test on. (default: the one trained on)",
    "folds": "Run only the first N of the 10 cross-validation folds.",
    "data_dir": "A folder that already holds the benchmarks.",
    "data": "A table of your own; repeat it for several. Each seed draws a new test set.",
    "test_data": "A table to test on, in place of rows held out from --data.",
    **READING_HELP,
    "label_column": "The column of --data that holds the label, or a,b,c: one for each label.",
    "group_column": "Rows that share a value in this column stay on one side of the split.",
    "noise": f"Test noises: {', '.join(names('vectors', 'noise'))}, or file.py:function. "
    "(default: mask)",
    "alpha": "The levels of each noise, as shares of the words. (default: 0,0.1,0.2,0.3)",
    "output_dir": "The folder for results and finished runs. (default: runs/sweep)",
    "workers": "The number of local processes, each with one thread. (default: one a core)",
    "cluster": "The address of a Dask scheduler to use in place of local processes.",
}
_WITH_COMMAS = ("dataset", "test_dataset", "noise", "alpha")
_REPEATED = ("data", "test_data", "text_column")
_NUMBERS = ("folds", "workers", "alpha", "header_row")
_GOES_WITH = {
    "dataset": ("test_dataset", "folds"),
    "data": ("test_data", "label_column", "group_column", *READING_HELP),
}


def define(values: flags.FlagValues) -> None:
    """Define the command's flags."""
    define_grid(values)
    define_switch(
        values, "overwrite", "Replace results in --output_dir that another command wrote."
    )


def main(values: flags.FlagValues, arguments: Sequence[str]) -> int:
    """Run the sweep, print its summary, and return 1 if any run failed."""
    refuse_arguments(arguments[1:])
    options, settings, noises = read_grid(values, arguments[0] if arguments else None)
    folder = Path(options.get("output_dir", "runs/sweep"))
    resuming = Store(folder).folder.is_dir()
    check_output_dir(folder, _OUTPUTS, values.overwrite or resuming)

    if any(":" in f"{each.penalty}{each.teacher}" for each in settings):
        runtime.configure()  # A user's file may import TensorFlow, which is noisy otherwise.
    seeds = list(dict.fromkeys(each.seed for each in settings))
    runs = [
        Run(split, each, noises)
        for seed, split in _load_splits(options, seeds)
        for each in settings
        if each.seed == seed
    ]

    outcome = sweep(
        runs,
        folder,
        workers=options.get("workers"),
        cluster=options.get("cluster"),
        progress=messages.note,
        checkpoint=functools.partial(_save, folder),
    )
    if len(outcome.results):
        _summarise(outcome, folder)
    if outcome.failures:
        _say(f"error: {len(outcome.failures)} run(s) failed. Repeat the command to try them again.")
        for line in outcome.failures[:10]:
            _say(f"  {line}")
    return 1 if outcome.failures else 0


def _save(folder: Path, outcome: Sweep, summary: "pd.DataFrame | None" = None) -> None:
    """Replace all of the sweep's CSV files at once. Without `summary`, an older one is deleted."""
    with atomic_folder(folder, _OUTPUTS, overwrite=True) as scratch:
        write_csv(scratch / "results.csv", outcome.results)
        write_csv(scratch / "history.csv", outcome.history)
        if summary is not None:
            write_csv(scratch / "summary.csv", summary)


def _load_splits(options: dict[str, Any], seeds: list[int]) -> list[tuple[int, Split]]:
    """Return (seed, split) pairs, with the splits that `robust-repr run --seed` would make."""
    if "data" in options:
        from .own_data import own_splits

        return list(zip(seeds, own_splits(options, seeds), strict=True))
    found = []
    for dataset, test_dataset in benchmark_pairs(options):
        for seed in seeds:
            splits = corpora.load_splits(
                dataset,
                test_dataset=test_dataset,
                seed=seed,
                folds=options.get("folds"),
                data_dir=options.get("data_dir"),
            )
            found += [(seed, split) for split in splits]
    return found


def _summarise(outcome: Sweep, folder: Path) -> None:
    from ..evaluation.statistics import summarise

    results = outcome.results
    by = [name for name in SETTINGS if name != "seed" and results[name].nunique() > 1]
    rows = results.to_dict("records")
    by = [name for name in by if not follows_recipe(name, rows)]
    first_setting = dict(results[by].iloc[0]) if by else None
    score = main_score(results.columns)
    table = summarise(results, by, first_setting, score)
    _save(folder, outcome, table)

    names = ["dataset", "test_dataset", "noise", "alpha", *by, "runs"]
    if table["dataset"].equals(table["test_dataset"]):
        names.remove("test_dataset")
    shown = table[names].map(terminal_safe)
    shown[score] = list(map(_interval, table[score], table["margin"]))
    if by:
        gains = zip(table["difference"], table["difference_margin"], strict=True)
        shown["difference"] = [_interval(gain, margin, "+") for gain, margin in gains]
    print(shown.to_string(index=False))
    print(f"\n{_SCORE_NAMES[score]} in percent, with 95% intervals where there are several runs.")
    if by:
        print("Differences from the first setting are paired, with simultaneous 95% intervals.")
    print(f"Wrote {', '.join(_OUTPUTS)} to {terminal_safe(folder)}")


def _interval(mean: float, margin: float, sign: str = "") -> str:
    shown = f"{mean:{sign}.1f}"
    return shown if math.isnan(margin) else f"{shown} ± {margin:.1f}"


def _say(line: str) -> None:
    print(terminal_safe(line), file=sys.stderr, flush=True)


def define_grid(values: flags.FlagValues) -> None:
    """Define the flags that are also keys of a TOML file."""
    for name, text in _OPTIONS.items():
        if name in _WITH_COMMAS:
            define_list(values, name, None, text)
        elif name in _REPEATED:
            define_repeated(values, name, text)
        else:
            define_text(values, name, None, text)
    define_fields(values, Settings, several=True)


def read_grid(
    values: flags.FlagValues, path: str | None
) -> tuple[dict[str, Any], list[Settings], list[NoiseLevel]]:
    """Read the flags and the TOML file at `path`. Return the options, settings and test noises."""
    in_file = {} if path is None else _read_toml(path)
    options = {name: value for name, value in in_file.items() if name in _OPTIONS}
    options |= _read_options(values)
    axes = _fields(in_file) | read_fields(values, Settings, several=True)
    entries = [_fields(entry) for entry in in_file.get("settings", [{}])]
    settings = grid(entries, **axes)
    noises = _noises(options.get("noise", ["mask"]), options.get("alpha", [0, 0.1, 0.2, 0.3]))
    _check_options(options)
    return options, settings, noises


def benchmark_pairs(options: dict[str, Any]) -> list[tuple[str, str]]:
    """Return every pair of a benchmark to train on and a benchmark to test on."""
    return [
        (dataset, test_dataset)
        for dataset in options.get("dataset", [])
        for test_dataset in options.get("test_dataset", [dataset])
    ]


def _read_options(values: flags.FlagValues) -> dict[str, Any]:
    given = (name for name in _OPTIONS if values[name].value is not None)
    options: dict[str, Any] = {name: values[name].value for name in given}
    for name in _WITH_COMMAS:
        if options.get(name) == []:
            raise InputError(f"--{name} is empty. Give at least one value, or leave it out.")
    if "alpha" in options:
        options["alpha"] = numbers("alpha", options["alpha"])
    for name in ("folds", "workers"):
        if name in options:
            [options[name]] = numbers(name, [options[name]], int)
    return options


def _read_toml(path: str) -> dict[str, Any]:
    try:
        given = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot read {path} as a TOML grid ({getattr(error, 'strerror', error)}). "
            "Give a table of your own as --data=FILE, and other flags as --name=value."
        ) from error
    entries = given.get("settings", [{}])
    if not (isinstance(entries, list) and entries and all(isinstance(e, dict) for e in entries)):
        raise InputError(f"In {path}, start each listed setting with the line [[settings]].")
    _refuse_unknown_keys(path, given, [*_OPTIONS, *SETTINGS, "settings"])
    for entry in entries:
        _refuse_unknown_keys(path, entry, list(SETTINGS), " under [[settings]]")
    for name in _OPTIONS.keys() & given.keys():
        takes_list = name in (*_WITH_COMMAS, *_REPEATED)
        if takes_list and not isinstance(given[name], list):
            given[name] = [given[name]]
        items = given[name] if takes_list else [given[name]]
        right_type = name in _NUMBERS or all(isinstance(item, str) for item in items)
        if not items or not right_type:
            raise InputError(f"In {path}, {name} cannot be {given[name]!r}. {_OPTIONS[name]}")
    return given


def _refuse_unknown_keys(
    path: str, table: dict[str, Any], known: list[str], place: str = ""
) -> None:
    for name in table:
        if name not in known:
            raise InputError(f"{path} has the key '{name}'{place}. Use {', '.join(known)}.")


def _fields(table: dict[str, Any]) -> dict[str, Any]:
    return {SETTINGS[name]: value for name, value in table.items() if name in SETTINGS}


def _noises(noises: list[str], levels: list[Any]) -> list[NoiseLevel]:
    pairs: list[NoiseLevel] = []
    for noise in noises:
        if ":" not in noise:  # A user's file is run once, when the sweep is prepared.
            check_test_noise(noise)
        limits = level_limits([noise])
        pairs += [(noise, check_number("--alpha", level, float, **limits)) for level in levels]
    return list(dict.fromkeys(pairs))


def _check_options(options: dict[str, Any]) -> None:
    if ("data" in options) == ("dataset" in options):
        raise InputError("Give either --dataset (benchmarks, such as sst,cr) or --data (a file).")
    for source, dependents in _GOES_WITH.items():
        for name in dependents:
            if name in options and source not in options:
                raise InputError(f"--{name} can be used only with --{source}. Leave it out.")
    if "workers" in options:
        check_number("--workers", options["workers"], int, least=1)
        if "cluster" in options:
            raise InputError("--workers counts local processes. Leave it out with --cluster.")
    for dataset, test_dataset in benchmark_pairs(options):
        corpora.check_datasets(dataset, test_dataset, options.get("folds"))
