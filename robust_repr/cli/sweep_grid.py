"""What `robust-repr sweep` is asked to run, from its flags and its TOML file."""

import dataclasses
import tomllib
from pathlib import Path
from typing import Any

from absl import flags

from robust_repr._core.checks import check_number
from robust_repr.cli.options import (
    define_fields,
    define_list,
    define_repeated,
    define_text,
    numbers,
    read_fields,
)
from robust_repr.cli.table_flags import READING_HELP
from robust_repr.data import corpora
from robust_repr.errors import InputError
from robust_repr.evaluation.sweep import grid
from robust_repr.evaluation.sweep.plan import NoiseLevel
from robust_repr.noise import check_test_noise, level_limits
from robust_repr.noise.registry import names
from robust_repr.settings import Settings, public_name

SETTINGS = {public_name(spec.name): spec.name for spec in dataclasses.fields(Settings)}
_OPTIONS = {
    "dataset": f"Benchmarks: any of {', '.join(corpora.DATASETS)}.",
    "test_dataset": "Benchmarks to test on. (default: the one trained on)",
    "folds": "Run only the first N of the 10 cross-validation folds.",
    "data_dir": "A folder that already holds the benchmarks.",
    "data": "A table of your own; repeat it for several. Each seed holds out another test part.",
    "test_data": "A table to test on, in place of a held-out part of --data.",
    **READING_HELP,
    "label_column": "The column of --data that holds the label, or a,b,c: one for each label.",
    "group_column": "Rows that share a value here stay on one side of the split.",
    "noise": f"Test noises: {', '.join(names('vectors', 'noise'))}, or file.py:function. "
    "(default: mask)",
    "alpha": "Levels of each noise. (default: 0,0.1,0.2,0.3)",
    "output_dir": "Where results and finished runs go. (default: runs/sweep)",
    "workers": "Local processes, of one thread each. (default: one a core)",
    "cluster": "The address of a Dask scheduler to use in place of local processes.",
}
_WITH_COMMAS = ("dataset", "test_dataset", "noise", "alpha")
_REPEATED = ("data", "test_data", "text_column")
_NUMBERS = ("folds", "workers", "alpha", "header_row")
_GOES_WITH = {
    "dataset": ("test_dataset", "folds"),
    "data": ("test_data", "label_column", "group_column", *READING_HELP),
}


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
    """The options that were given, the settings to train and the noises to test under."""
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
    """Each benchmark to train on, with each to test on."""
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
                raise InputError(f"--{name} goes with --{source}. Leave it out.")
    if "workers" in options:
        check_number("--workers", options["workers"], int, least=1)
        if "cluster" in options:
            raise InputError("--workers counts local processes. Leave it out with --cluster.")
    for dataset, test_dataset in benchmark_pairs(options):
        corpora.check_datasets(dataset, test_dataset, options.get("folds"))
