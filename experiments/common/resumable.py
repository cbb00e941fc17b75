"""What the scripts share: flags, and a CSV that grows run by run."""

import argparse
import dataclasses
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from experiments.common import publish
from robust_repr import runtime
from robust_repr._core import messages
from robust_repr._core.output import write_csv
from robust_repr.data.corpora import load_splits
from robust_repr.data.examples import Split
from robust_repr.evaluation.statistics import select

# For each case: what measures it for a seed, and how many seeds it runs.
Cases = dict[str, tuple[Callable[[int], dict[str, float]], int]]


def parse(parser: argparse.ArgumentParser, argv: Sequence[str] | None) -> argparse.Namespace:
    parser.add_argument("--quick", action="store_true", help="A tiny run that leaves docs alone.")
    parser.add_argument("--output_dir", type=Path, help="By default, experiments/results.")
    parser.add_argument("--threads", type=int, help="By default, all cores.")
    options = parser.parse_args(argv)
    if options.quick and options.output_dir is None:
        parser.error("--quick needs --output_dir")
    options.output_dir = options.output_dir or publish.RESULTS
    return options


def sst(quick: bool) -> Split:
    (split,) = load_splits("sst")
    if not quick:
        return split
    parts = {name: getattr(split, name).take(range(16)) for name in ("train", "validation", "test")}
    return dataclasses.replace(split, **parts)


def once(path: Path, key: dict[str, Any], run: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    """The rows of `path` that have `key`'s values, made by `run` and stored if there are none."""
    stored = [pd.read_csv(path)] if path.exists() else []
    if not stored or select(stored[0], key).empty:
        print("Running", key, flush=True)
        rows = run().round(4)
        stored = (
            [pd.read_csv(path)] if path.exists() else []
        )  # Another process may have added some.
        write_csv(path, pd.concat([*stored, pd.DataFrame({**key, **rows.to_dict("list")})]))
    return select(pd.read_csv(path), key)


def run_cases(
    cases: Cases, name: str, page: str, about: str | None, argv: Sequence[str] | None = None
) -> None:
    """Measure each case into `name`.csv, and fill that table of a page. `--quick` runs one."""
    options = parse(argparse.ArgumentParser(description=about), argv)
    runtime.configure(options.threads)
    path = options.output_dir / f"{name}.csv"

    def measure(case: str, seed: int) -> pd.DataFrame:
        with messages.without_warnings():  # Of too few rows to promise; we see what came of it.
            figures = cases[case][0](seed)
        return pd.DataFrame({"measure": list(figures), "value": list(figures.values())})

    for case, (_, seeds) in list(cases.items())[: 1 if options.quick else None]:
        for seed in range(seeds):
            once(path, {"case": case, "seed": seed}, functools.partial(measure, case, seed))
    print(table := publish.ranges_table(pd.read_csv(path)))
    if options.output_dir == publish.RESULTS:
        publish.fill(page, name, table)
