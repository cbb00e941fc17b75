"""Running a sweep: skip what is stored, train the rest, and gather one table."""

import contextlib
import datetime
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from robust_repr._core import messages
from robust_repr._core.checks import check_number
from robust_repr._core.output import PathLike
from robust_repr.errors import InputError
from robust_repr.evaluation.sweep import pools
from robust_repr.evaluation.sweep.jobs import Job, prepare
from robust_repr.evaluation.sweep.plan import Run
from robust_repr.evaluation.sweep.store import Record, Store
from robust_repr.recipes import follows_recipe

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Sweep:
    """A row for each measurement and for each epoch, joined by `run`; a line for each failure."""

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

    They run in `workers` processes (default: one a core) or on the Dask scheduler at `cluster`.
    `progress` gets a line for each run. `checkpoint` gets the sweep so far, about once a minute
    and when it ends or is interrupted.
    """
    from joblib import cpu_count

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
            name = " ".join([job.columns["dataset"], *(f"{c}={job.columns[c]}" for c in varied)])
            if "error" in record:
                failures.append(f"{name}: {record['error']}")
                outcome = f"FAILED: {record['error']}"
            else:
                store.put(job.key, {"configuration": job.configuration, **record})
                records[job.key] = record
                outcome = f"{record['results'][0]['accuracy']:.1f}%"
            for message in sorted(set(record.get("warnings", ())) - warned):
                warned.add(message)
                messages.warn(message)
            left = round((time.monotonic() - started) / done * (len(pending) - done))
            say(
                f"[{done}/{len(pending)}, {datetime.timedelta(seconds=left)} left] {name} {outcome}"
            )
            if time.monotonic() - saved > 60:
                save()
                saved = time.monotonic()
    return _gather(jobs, records, failures)


def _varied(jobs: Sequence[Job]) -> list[str]:
    return [
        column
        for column, value in jobs[0].columns.items()
        if column not in ("dataset", "test_part")
        and any(job.columns[column] != value for job in jobs)
        and not follows_recipe(column, (job.columns for job in jobs))
        and (
            column != "test_dataset" or any(j.columns[column] != j.columns["dataset"] for j in jobs)
        )
    ]


def _gather(jobs: Sequence[Job], records: dict[str, Record], failures: list[str]) -> Sweep:
    """The tables in the order of the jobs, under today's names: a file may have moved since."""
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
