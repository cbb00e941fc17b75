"""usage: robust-repr sweep [GRID.toml] [flags]

Train every combination of data sets, settings, folds and seeds into one results.csv. The flags of
settings take comma-separated lists. Repeat a command to resume it; finished runs are reused.

  robust-repr sweep --dataset=sst,cr --lambda=0,0.01,0.1 --seed=0,1,2 --output_dir=runs/lambda

A TOML file has the flags' names as keys, and may list settings one by one as [[settings]] tables.
A flag overrides the key of the same name.
"""

import functools
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

from robust_repr import runtime
from robust_repr._core import messages
from robust_repr._core.folders import atomic_folder
from robust_repr._core.output import check_output_dir, terminal_safe, write_csv
from robust_repr.cli.options import define_switch, refuse_arguments
from robust_repr.cli.sweep_grid import SETTINGS, benchmark_pairs, define_grid, read_grid
from robust_repr.data import corpora
from robust_repr.data.examples import Split
from robust_repr.evaluation.sweep import Run, Sweep, sweep
from robust_repr.evaluation.sweep.runner import main_score
from robust_repr.evaluation.sweep.store import Store
from robust_repr.recipes import follows_recipe

if TYPE_CHECKING:
    import pandas as pd

_SCORE_NAMES = {"accuracy": "Accuracy", "macro_f1": "Macro-F1"}
_OUTPUTS = ("results.csv", "history.csv", "summary.csv")


def define(values: flags.FlagValues) -> None:
    define_grid(values)
    define_switch(values, "overwrite", "Replace results that no sweep wrote.")


def main(values: flags.FlagValues, arguments: Sequence[str]) -> int:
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
    """Replace the tables together. An earlier summary goes, as it is of other results."""
    with atomic_folder(folder, _OUTPUTS, overwrite=True) as scratch:
        write_csv(scratch / "results.csv", outcome.results)
        write_csv(scratch / "history.csv", outcome.history)
        if summary is not None:
            write_csv(scratch / "summary.csv", summary)


def _load_splits(options: dict[str, Any], seeds: list[int]) -> list[tuple[int, Split]]:
    """The splits of each seed, as `robust-repr run --seed` would make them."""
    if "data" in options:
        from robust_repr.cli.own_data import own_splits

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
    from robust_repr.evaluation.statistics import summarise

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
