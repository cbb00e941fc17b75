"""Runs a sweep: skips the stored runs, trains the rest, and gathers all results in tables."""

import contextlib
import datetime
import time
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from loky import cpu_count

from ..._core import messages
from ..._core.checks import check_number
from ..._core.output import PathLike
from ...errors import InputError
from ...recipes import follows_recipe
from . import pools
from .plan import PreparedRun, Run, prepare
from .store import Record, Store

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Sweep:
    """The results of a sweep.

    Attributes:
        results: A row for each run, noise and alpha.
        history: A row for each run and epoch. Its column `run` joins it to `results`.
        failures: A line of text for each run that failed.
    """

    results: "pd.DataFrame"
    history: "pd.DataFrame"
    failures: list[str]


def sweep(
    runs: Sequence[Run],
    output_dir: PathLike,
    *,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Callable[[str], None] | None = None,
    checkpoint: Callable[[Sweep], None] | None = None,
) -> Sweep:
    """Train those of `runs` that `output_dir` does not hold yet, and return the results of all.

    Args:
        runs: What to train and score.
        output_dir: The folder that keeps finished runs.
        workers: The number of local processes. By default, one for each core.
        cluster: The address of a Dask scheduler to use in place of local processes.
        progress: Is called with a line of text for each run.
        checkpoint: Is called with the sweep so far, about once a minute and when it ends or is
            interrupted.

    Returns:
        The results and histories of all runs that finished, now or earlier, and the failures.
    """
    if not runs:
        raise InputError("The sweep has no runs. Give at least one data set and one setting.")
    count = cpu_count() if workers is None else check_number("workers", workers, int, least=1)
    say = progress or (lambda line: None)
    failures: list[str] = []
    with contextlib.ExitStack() as stack:
        client = stack.enter_context(pools.connect(cluster)) if cluster else None
        jobs, store = prepare(runs), Store(output_dir)
        records = {job.key: record for job in jobs if (record := store.get(job.key))}
        pending = [job for job in jobs if job.key not in records]
        varied = _varied(jobs)
        noun = "run" if len(jobs) == 1 else "runs"
        say(f"{len(jobs)} {noun}: {len(records)} already finished, {len(pending)} to do.")
        if client and pending and not client.nthreads():
            say("The cluster has no workers yet. Waiting for one.")

        def save() -> None:
            if checkpoint and records:
                checkpoint(_gather(jobs, records, failures))

        stack.callback(save)
        finished = (
            pools.run_on_cluster(pending, client) if client else pools.run_locally(pending, count)
        )
        stack.callback(finished.close)
        started = saved = time.monotonic()
        warned: set[str] = set()
        for done, (job, record) in enumerate(finished, 1):
            details = [f"{column}={job.columns[column]}" for column in varied]
            name = " ".join([job.columns["dataset"], *details])
            if "error" in record:
                failures.append(f"{name}: {record['error']}")
                outcome = f"FAILED: {record['error']}"
            else:
                store.put(job.key, {"configuration": job.configuration, **record})
                records[job.key] = record
                first = record["results"][0]
                outcome = f"{first[main_score(first)]:.1f}%"
            for message in sorted(set(record.get("warnings", ())) - warned):
                warned.add(message)
                messages.warn(message)
            seconds_each = (time.monotonic() - started) / done
            left = datetime.timedelta(seconds=round(seconds_each * (len(pending) - done)))
            say(f"[{done}/{len(pending)}, {left} left] {name} {outcome}")
            if time.monotonic() - saved > 60:
                save()
                saved = time.monotonic()
    return _gather(jobs, records, failures)


def main_score(columns: Container[str]) -> str:
    """Return the name of the score to report: `macro_f1` for multi-label data, else `accuracy`."""
    return "macro_f1" if "micro_f1" in columns else "accuracy"


def _varied(jobs: Sequence[PreparedRun]) -> list[str]:
    """Return the result columns, other than the data set, whose values differ between the runs."""
    rows = [job.columns for job in jobs]
    implied = {"dataset", "test_part"}
    if all(row["test_dataset"] == row["dataset"] for row in rows):
        implied.add("test_dataset")
    differing = [name for name, first in rows[0].items() if any(row[name] != first for row in rows)]
    return [name for name in differing if name not in implied and not follows_recipe(name, rows)]


def _gather(jobs: Sequence[PreparedRun], records: dict[str, Record], failures: list[str]) -> Sweep:
    """Join the runs' stored results into a `Sweep`, in order and under the runs' current names."""
    import pandas as pd

    results: list[dict[str, Any]] = []
    history: list[dict[str, Any]] = []
    for job in jobs:
        if record := records.get(job.key):
            results += [
                {**row, **job.columns, "noise": noise, "run": job.key}
                for row, noise in zip(record["results"], job.noises, strict=True)
            ]
            history += [{"run": job.key, **row} for row in record["history"]]
    return Sweep(pd.DataFrame(results), pd.DataFrame(history), list(failures))
