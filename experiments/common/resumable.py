"""The experiments' common flags, and CSV files of results that let a stopped script resume.

Each stored row records the revision of the code that measured it. This command lists the rows from
other revisions. With `--drop FILE` it deletes them, so that the file's script measures them again.

    python -m experiments.common.resumable
"""

import argparse
import dataclasses
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from experiments.common import publish
from robust_repr import __version__, fitting, runtime
from robust_repr._core import messages
from robust_repr._core.output import write_csv
from robust_repr.data.corpora import load_splits
from robust_repr.data.examples import Split
from robust_repr.evaluation.statistics import select

# The package's version, and the number that rises whenever the same settings train another model.
REVISION = f"{__version__}-{fitting.REVISION}"

# For each case: a function from a seed to its measurements, and the number of seeds.
Cases = dict[str, tuple[Callable[[int], dict[str, float]], int]]


def parse(parser: argparse.ArgumentParser, argv: Sequence[str] | None) -> argparse.Namespace:
    """Add the flags that every experiment takes to `parser`, and parse the command line."""
    parser.add_argument("--quick", action="store_true", help="A tiny run that leaves docs alone.")
    parser.add_argument("--output_dir", type=Path, help="By default, experiments/results.")
    parser.add_argument("--threads", type=int, help="By default, all cores.")
    options = parser.parse_args(argv)
    if options.quick and options.output_dir is None:
        parser.error("--quick needs --output_dir")
    options.output_dir = options.output_dir or publish.RESULTS
    return options


def sst(quick: bool) -> Split:
    """Return the split of binary SST. With `quick`, each set has only 16 rows."""
    (split,) = load_splits("sst")
    if not quick:
        return split
    parts = {name: getattr(split, name).take(range(16)) for name in ("train", "validation", "test")}
    return dataclasses.replace(split, **parts)


def once(path: Path, key: dict[str, Any], run: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    """Return the rows of the CSV file `path` that match `key`, measuring them if there are none.

    Args:
        path: The file of results.
        key: Column names and values that identify one run.
        run: Measures the rows. They are stored with `key` and the current `REVISION`.
    """
    if not path.exists() or select(pd.read_csv(path), key).empty:
        print("Running", key, flush=True)
        rows = pd.DataFrame({**key, **run().round(4).to_dict("list"), "revision": REVISION})
        stored = [pd.read_csv(path)] if path.exists() else []  # Others may have added rows.
        write_csv(path, pd.concat([*stored, rows]))
    rows = select(pd.read_csv(path), key)
    if is_stale(rows).any():
        print(f"Reusing rows from older code in {path.name}:", key, flush=True)
    return rows.drop(columns="revision", errors="ignore")


def is_stale(rows: pd.DataFrame) -> pd.Series:
    """Return whether each row was measured by another revision, or has no record of one."""
    return rows.reindex(columns=["revision"])["revision"] != REVISION


def run_cases(
    cases: Cases, name: str, page: str, about: str | None, argv: Sequence[str] | None = None
) -> None:
    """Measure each case into `name`.csv, and fill the table `name` of a page of the docs."""
    options = parse(argparse.ArgumentParser(description=about), argv)
    runtime.configure(options.threads)
    path = options.output_dir / f"{name}.csv"

    def measure(case: str, seed: int) -> pd.DataFrame:
        with messages.without_warnings():  # Small cases warn that they have too few rows.
            figures = cases[case][0](seed)
        return pd.DataFrame({"measure": list(figures), "value": list(figures.values())})

    for case, (_, seeds) in list(cases.items())[: 1 if options.quick else None]:
        for seed in range(seeds):
            once(path, {"case": case, "seed": seed}, functools.partial(measure, case, seed))
    print(table := publish.ranges_table(pd.read_csv(path)))
    if options.output_dir == publish.RESULTS:
        publish.fill(page, name, table)


def main(argv: Sequence[str] | None = None) -> None:
    """List the stale rows of each file of results, after dropping those of the files named."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=publish.RESULTS, help="Holds the results.")
    parser.add_argument(
        "--drop", nargs="+", default=[], metavar="FILE", help="Files in the folder."
    )
    options = parser.parse_args(argv)
    for name in options.drop:
        rows = pd.read_csv(path := options.folder / Path(name).name)
        if is_stale(rows).all():
            path.unlink()
        else:
            write_csv(path, rows[~is_stale(rows)])
    for path in sorted(options.folder.glob("*.csv")):
        rows = pd.read_csv(path)
        stale = rows[is_stale(rows)].reindex(columns=["revision"])["revision"].astype(object)
        for revision, count in stale.fillna("not recorded").value_counts().items():
            print(f"{path.name}: {count} of {len(rows)} rows are stale (revision {revision})")


if __name__ == "__main__":
    main()
