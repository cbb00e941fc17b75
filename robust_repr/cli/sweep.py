"""usage: robust-repr sweep [GRID.toml] [flags]

Train every combination of data sets, settings, folds and seeds into one results.csv. The flags of
settings take comma-separated lists. Repeat a command to resume it; finished runs are reused.

  robust-repr sweep --dataset=sst,cr --lambda=0,0.01,0.1 --seed=0,1,2 --output_dir=runs/lambda

A TOML file has the flags' names as keys, and may list settings one by one as [[settings]] tables.
A flag overrides the key of the same name.
"""

import dataclasses
import functools
import os
import sys
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from absl import flags

from robust_repr._core.checks import check_number
from robust_repr._core.output import check_output_dir, terminal_safe, write_csv
from robust_repr._core.settings import Settings, public_name
from robust_repr.cli.options import numbers, refuse_arguments
from robust_repr.data import corpora
from robust_repr.data.examples import Split
from robust_repr.errors import InputError
from robust_repr.evaluation.sweep import Run, Sweep, grid, sweep
from robust_repr.evaluation.sweep.plan import Noise
from robust_repr.evaluation.sweep.store import Store
from robust_repr.recipes import follows_recipe

_SETTINGS = {public_name(spec.name): spec for spec in dataclasses.fields(Settings)}
_OPTIONS = {
    "dataset": f"Benchmarks: any of {', '.join(corpora.DATASETS)}.",
    "test_dataset": "Benchmarks to test on. (default: the one trained on)",
    "folds": "Run only the first N of the 10 cross-validation folds.",
    "data_dir": "A folder that already holds the benchmarks.",
    "data": "A table of your own. Each seed holds out another test part.",
    "test_data": "A table to test on, in place of a held-out part of --data.",
    "text_column": "The columns of --data that hold the text.",
    "label_column": "The column of --data that holds the label.",
    "group_column": "Rows that share a value here stay on one side of the split.",
    "noise": "Test noises: gaussian, those of the audit, or file.py:function. (default: mask)",
    "alpha": "Levels of each noise. (default: 0,0.1,0.2,0.3)",
    "output_dir": "Where results and finished runs go. (default: runs/sweep)",
    "workers": "Local processes, of one thread each. (default: one a core)",
    "cluster": "The address of a Dask scheduler to use in place of local processes.",
}
_LISTS = ("dataset", "test_dataset", "text_column", "noise", "alpha")
_NUMBERS = {"folds": int, "workers": int, "alpha": float}
_OUTPUTS = ("results.csv", "history.csv", "summary.csv")


def define(values: flags.FlagValues) -> None:
    for name, text in _OPTIONS.items():
        flags.DEFINE_string(name, None, text, flag_values=values)
    flags.DEFINE_bool(
        "overwrite", False, "Replace results that no sweep wrote.", flag_values=values
    )
    for name, spec in _SETTINGS.items():
        text, shown = spec.metadata["help"], spec.default
        if "choices" in spec.metadata:
            text += f" Any of {', '.join(spec.metadata['choices'])}."
        if isinstance(shown, bool):
            text += " Give true, false or both."
        if isinstance(shown, tuple):
            text, shown = f"{text} One list; a TOML file takes several.", ",".join(map(str, shown))
        flags.DEFINE_string(name, None, f"{text} (default: {shown})", flag_values=values)


def main(values: flags.FlagValues, arguments: Sequence[str]) -> int:
    refuse_arguments(arguments[1:])
    given = (_read_toml(arguments[0]) if arguments else {}) | _read_flags(values)
    entries = [_fields(entry) for entry in given.get("settings", [{}])]
    settings = grid(entries, **_fields(given))
    noises = _noises(given.get("noise", ["mask"]), given.get("alpha", [0, 0.1, 0.2, 0.3]))
    _check_options(given)
    folder = Path(given.get("output_dir", "runs/sweep"))
    store = Store(folder).folder
    check_output_dir(folder, _OUTPUTS, values.overwrite or store.is_dir())

    if any(":" in str(each.penalty) for each in settings):
        from robust_repr._core import runtime

        runtime.configure()  # The penalty's file will import TensorFlow, which is noisy otherwise.
    splits = _load(given, list(dict.fromkeys(each.seed for each in settings)))
    runs = [
        Run(split, each, noises) for seed, split in splits for each in settings if each.seed == seed
    ]

    def save(so_far: Sweep) -> None:
        write_csv(folder / "results.csv", so_far.results)
        write_csv(folder / "history.csv", so_far.history)
        (folder / "summary.csv").unlink(missing_ok=True)

    outcome = sweep(
        runs,
        folder,
        workers=given.get("workers"),
        cluster=given.get("cluster"),
        progress=_say,
        checkpoint=save,
    )
    if len(outcome.results):
        _summarise(outcome, folder)
    if outcome.failures:
        _say(f"error: {len(outcome.failures)} run(s) failed. Repeat the command to try them again.")
        for line in outcome.failures[:10]:
            _say(f"  {line}")
    return 1 if outcome.failures else 0


def _read_flags(values: flags.FlagValues) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for name in (*_OPTIONS, *_SETTINGS):
        if (text := values[name].value) is None:
            continue
        spec = _SETTINGS.get(name)
        whole = not (spec or name in _LISTS) or (name != "alpha" and os.path.isfile(text))
        items: list[Any] = [text] if whole else [item.strip() for item in text.split(",")]
        kind = type(spec.default) if spec else _NUMBERS.get(name, str)
        if kind is bool:
            items = [{"true": True, "false": False}.get(item.lower(), item) for item in items]
        elif kind in (int, float, tuple):
            limits = spec.metadata if spec else {}
            items = numbers(name, items, float if kind is float else int, **limits)
        given[name] = items if spec or name in _LISTS else items[0]
    return given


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
    for table, known in [(given, [*_OPTIONS, *_SETTINGS, "settings"])] + [
        (entry, list(_SETTINGS)) for entry in entries
    ]:
        if unknown := [name for name in table if name not in known]:
            place = "" if table is given else " under [[settings]]"
            raise InputError(f"{path} has the key '{unknown[0]}'{place}. Use {', '.join(known)}.")
    for name in _OPTIONS.keys() & given.keys():
        if name in _LISTS and not isinstance(given[name], list):
            given[name] = [given[name]]
        items = given[name] if name in _LISTS else [given[name]]
        if not items or not (name in _NUMBERS or all(isinstance(item, str) for item in items)):
            raise InputError(f"In {path}, {name} cannot be {given[name]!r}. {_OPTIONS[name]}")
    return given


def _fields(table: dict[str, Any]) -> dict[str, Any]:
    return {_SETTINGS[name].name: value for name, value in table.items() if name in _SETTINGS}


def _noises(names: list[str], levels: list[Any]) -> list[Noise]:
    from robust_repr.noise import check_noise

    pairs: list[Noise] = []
    for name in names:
        limits = {} if name == "gaussian" else {"most": 1}
        if name != "gaussian" and ":" not in name:
            check_noise(name)
        pairs += [(name, check_number("--alpha", a, float, least=0, **limits)) for a in levels]
    return list(dict.fromkeys(pairs))


def _check_options(given: dict[str, Any]) -> None:
    if ("data" in given) == ("dataset" in given):
        raise InputError("Give either --dataset (benchmarks, such as sst,cr) or --data (a file).")
    needs = dict.fromkeys(("test_dataset", "folds"), "dataset")
    needs |= dict.fromkeys(("test_data", "text_column", "label_column", "group_column"), "data")
    for name, other in needs.items():
        if name in given and other not in given:
            raise InputError(f"--{name} goes with --{other}. Leave it out.")
    if "workers" in given:
        check_number("--workers", given["workers"], int, least=1)
        if "cluster" in given:
            raise InputError("--workers counts local processes. Leave it out with --cluster.")
    for dataset, other in _pairs(given):
        corpora.check_datasets(dataset, other, given.get("folds"))


def _pairs(given: dict[str, Any]) -> list[tuple[str, str]]:
    return [(a, b) for a in given.get("dataset", []) for b in given.get("test_dataset", [a])]


def _load(given: dict[str, Any], seeds: list[int]) -> list[tuple[int, Split]]:
    """The splits of each seed, as `robust-repr run --seed` would make them."""
    if "dataset" in given:
        load = functools.partial(
            corpora.load_splits, folds=given.get("folds"), data_dir=given.get("data_dir")
        )
        return [
            (seed, split)
            for dataset, other in _pairs(given)
            for seed in seeds
            for split in load(dataset, test_dataset=other, seed=seed)
        ]
    from robust_repr.data.splits import split_examples
    from robust_repr.data.tables import read_examples

    read = functools.partial(
        read_examples,
        text_columns=given.get("text_column", ()),
        label_column=given.get("label_column"),
        announce=_say,
    )
    examples = read(given["data"], group_column=given.get("group_column"))
    test = read(given["test_data"]) if "test_data" in given else None
    name, test_name = Path(given["data"]).name, Path(given.get("test_data", "")).name or None
    return [
        (seed, split_examples(name, examples, test=test, test_name=test_name, seed=seed))
        for seed in seeds
    ]


def _summarise(outcome: Sweep, folder: Path) -> None:
    from robust_repr.evaluation.statistics import summarise

    results = outcome.results
    by = [name for name in _SETTINGS if name != "seed" and results[name].nunique() > 1]
    rows = results.to_dict("records")
    by = [name for name in by if not follows_recipe(name, rows)]
    table = summarise(results, by, dict(results[by].iloc[0]) if by else None)
    write_csv(folder / "summary.csv", table)

    def interval(mean: float, margin: float, sign: str = "") -> str:
        return f"{mean:{sign}.1f}" + (f" ± {margin:.1f}" if margin == margin else "")

    names = ["dataset", "test_dataset", "noise", "alpha", *by, "runs"]
    if table["dataset"].equals(table["test_dataset"]):
        names.remove("test_dataset")
    shown = table[names].map(terminal_safe)
    shown["accuracy"] = list(map(interval, table["accuracy"], table["margin"]))
    if by:
        gains = zip(table["difference"], table["difference_margin"], strict=True)
        shown["difference"] = [interval(*gain, "+") for gain in gains]
    print(shown.to_string(index=False))
    print("\nAccuracy in percent, with 95% intervals where there are several runs.")
    if by:
        print("Differences are paired with the first setting; their intervals hold all together.")
    print(f"Wrote {', '.join(_OUTPUTS)} to {terminal_safe(folder)}")


def _say(line: str) -> None:
    print(terminal_safe(line), file=sys.stderr, flush=True)
