"""The flags of the scripts that train a grid, and their resuming from committed results.

options = grid.options(__doc__)
runs = grid.runs(options, "sst", [{}, {"beta": 0.5}], seeds=5)
results = grid.run("name", runs, options).results      # also in results/name.csv
"""

import argparse
import dataclasses
import functools
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from experiments.common.publish import RESULTS, ROOT
from robust_repr._core.output import write_csv
from robust_repr.data.corpora import load_splits
from robust_repr.data.examples import Examples, Split
from robust_repr.errors import InputError
from robust_repr.evaluation.sweep import Run, Sweep, grid, sweep
from robust_repr.evaluation.sweep.plan import MASKING, Noise
from robust_repr.evaluation.sweep.store import Store

PAPER_SETTINGS: list[dict[str, Any]] = [
    {},
    *({"beta": beta} for beta in (0.3, 0.5, 0.7)),
    *({"lambda_": weight} for weight in (0.001, 0.01, 0.1, 1.0)),
    {"beta": 0.5, "lambda_": 0.01},
]
# The baseline, dropout, the regulariser, and both.
ON_AND_OFF: list[dict[str, Any]] = [{}, {"beta": 0.5}, {"lambda_": 0.01}, PAPER_SETTINGS[-1]]
QUICK = {"vectors": "none", "dimension": 8, "filters": 4, "epochs": 2}


def parser(description: str | None, vectors: str | None = None) -> argparse.ArgumentParser:
    """Return a parser with the shared flags. `vectors` is the default of --vectors."""
    flags = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    flags.add_argument(
        "--vectors", default=vectors, help="the folder of en_core_web_lg, or word2vec, minilm, ..."
    )
    flags.add_argument("--quick", action="store_true", help="tiny models on a little of the data")
    flags.add_argument("--workers", type=int, help="processes (default: one a core)")
    flags.add_argument("--cluster", help="the address of a Dask scheduler")
    flags.add_argument("--output_dir", type=Path, help="default: experiments/results")
    return flags


def options(
    script: str | argparse.ArgumentParser | None, argv: Sequence[str] | None = None
) -> argparse.Namespace:
    """Parse the flags of a script, given its docstring or its `parser`."""
    flags = script if isinstance(script, argparse.ArgumentParser) else parser(script)
    values = flags.parse_args(argv)
    if values.quick and values.output_dir is None:
        flags.error("--quick needs --output_dir, so that it leaves the committed results alone")
    if not values.quick and values.vectors is None:
        flags.error("give --vectors: the folder of en_core_web_lg, or word2vec for Google News")
    values.output_dir = values.output_dir or RESULTS
    return values


def runs(
    options: argparse.Namespace,
    dataset: str,
    settings: Sequence[Mapping[str, Any]],
    *,
    test_dataset: str | None = None,
    seeds: int = 1,
    folds: int | None = None,
    noises: Sequence[Noise] = MASKING,
    track_test: bool = False,
) -> list[Run]:
    """Return a run for every setting, seed and fold, using the first `folds` folds or else all.

    The order is fold by fold, so that an unfinished grid is still paired. --quick keeps two seeds
    and two folds.
    """
    if options.quick:
        settings = [{**entry, **QUICK} for entry in settings]
        seeds, folds = min(seeds, 2), min(folds or 2, 2)
    return [
        Run(split, each, noises, track_test)
        for seed in range(seeds)
        for split in _splits(dataset, test_dataset, seed, options.quick)[:folds]
        for each in grid(settings, vectors=options.vectors, seed=seed)
    ]


def run(name: str, planned: Sequence[Run], options: argparse.Namespace) -> Sweep:
    """Train the planned runs that NAME.csv lacks, keeping it and NAME_history.csv up to date."""
    folder = options.output_dir

    def save(so_far: Sweep) -> None:
        write_csv(folder / f"{name}_history.csv", _portable(so_far.history))
        write_csv(folder / f"{name}.csv", _portable(so_far.results))

    finish(name, planned, options, save)
    return Sweep(read(name, folder), read(f"{name}_history", folder), [])


def finish(
    name: str,
    planned: Sequence[Run],
    options: argparse.Namespace,
    checkpoint: Callable[[Sweep], None] | None = None,
) -> Sweep:
    """Return the results of `planned`, reusing those in NAME.csv without rewriting that file."""
    folder = options.output_dir
    scratch = (ROOT if folder.resolve() == RESULTS.resolve() else folder) / "runs" / name
    _unpack(name, folder, Store(scratch))
    try:
        outcome = sweep(
            planned,
            scratch,
            workers=options.workers,
            cluster=options.cluster,
            progress=functools.partial(print, file=sys.stderr, flush=True),
            checkpoint=checkpoint,
        )
    except InputError as error:
        sys.exit(f"error: {error}")
    if outcome.failures:
        sys.exit(f"{len(outcome.failures)} runs failed. The first: {outcome.failures[0]}")
    return outcome


def read(name: str, folder: Path = RESULTS) -> pd.DataFrame:
    hashes = {"run": str, "test_part": str, "widths": str}
    return pd.read_csv(folder / f"{name}.csv", dtype=hashes)


@functools.cache
def _splits(dataset: str, test_dataset: str | None, seed: int, quick: bool) -> list[Split]:
    def thin(part: Examples) -> Examples:
        return part.take(range(0, len(part), max(1, len(part) // 100)))

    splits = load_splits(dataset, test_dataset=test_dataset, seed=seed)
    if not quick:
        return splits
    return [
        dataclasses.replace(
            s, train=thin(s.train), validation=thin(s.validation), test=thin(s.test)
        )
        for s in splits
    ]


def _unpack(name: str, folder: Path, store: Store) -> None:
    """Copy the runs of NAME.csv into the store, where they are reused if their keys still match."""
    if not all((folder / f"{table}.csv").exists() for table in (name, f"{name}_history")):
        return
    histories = dict(iter(read(f"{name}_history", folder).groupby("run")))
    for key, rows in read(name, folder).groupby("run"):
        if key in histories and store.get(key) is None:
            tables = {"results": rows, "history": histories[key]}
            store.put(key, {part: table.to_dict("records") for part, table in tables.items()})


def _portable(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table without local paths, and with its measurements rounded."""
    table = table.copy()
    for column in {"vectors", "pretrained"} & set(table):
        table[column] = [Path(v).name if os.path.exists(v) else v for v in table[column]]
    for column in table.select_dtypes("float"):
        table[column] = [float(f"{value:.6g}") for value in table[column]]
    return table
