"""Times us and our peers in turn, and fills docs/speed.md. Run it on an idle Linux machine.

It needs fasttext-wheel and model2vec, and takes about five minutes once it has a model. A part that
speed.csv already has is not run again; delete the file to start afresh.
"""

import argparse
import contextlib
import functools
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

from experiments.common import publish, resumable
from experiments.speed import report
from experiments.speed.predicting import CONTENDERS, train_fasttext
from robust_repr.data.corpora import load_splits
from robust_repr.noise import apply_noise

Record = tuple[str, str, float]  # Measure, contender, value.
Pipes = dict[str, Connection]

_THREAD_LIMITS = (
    "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "RAYON_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS",
)  # fmt: skip
_LINES = {"clean line": "a fine film\n", "line with typos": "a wondreful flim\n"}


def _serve(pipe: Connection, make: Callable[[], Any]) -> None:
    contender = make()
    pipe.send(None)
    with contextlib.suppress(EOFError):
        while True:
            pipe.send(getattr(contender, pipe.recv())())


@contextlib.contextmanager
def _on_cores(count: int) -> Iterator[None]:
    """Processes that are started within this have so many cores, and as many threads."""
    cores, limits = os.sched_getaffinity(0), dict.fromkeys(_THREAD_LIMITS, str(count))
    os.sched_setaffinity(0, sorted(cores)[:count])
    try:
        with mock.patch.dict(os.environ, limits, TOKENIZERS_PARALLELISM=str(count > 1).lower()):
            yield
    finally:
        os.sched_setaffinity(0, cores)


@contextlib.contextmanager
def _started(makers: dict[str, Callable[[], Any]]) -> Iterator[Pipes]:
    """Each contender in a new process, which runs the method that it is sent the name of."""
    context, pipes, processes = multiprocessing.get_context("spawn"), {}, []
    for name, make in makers.items():
        pipes[name], theirs = context.Pipe()
        processes.append(context.Process(target=_serve, args=(theirs, make), daemon=True))
        processes[-1].start()
        theirs.close()
    try:
        for pipe in pipes.values():
            pipe.recv()
        yield pipes
    finally:
        for process in processes:
            process.kill()
            process.join()


def _in_turn(pipes: Pipes, measures: Sequence[str], rounds: int) -> list[Record]:
    records = []
    for number in range(rounds):
        for name in np.roll(list(pipes), number).tolist():  # Nobody always follows the same rival.
            for measure in measures:
                pipes[name].send(measure)
                records.append((measure, name, pipes[name].recv()))
            time.sleep(0.05)  # Idle thread pools spin for a moment before they sleep.
    return records


class Benchmark:
    """A method for each part. `folder` holds the models that it has to train."""

    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.quick, self.options, self.folder = options.quick, options, folder

    def rounds(self, count: int) -> int:
        return 1 if self.quick else count

    @functools.cached_property
    def model(self) -> Path:
        return self.options.model or self._trained(publish.ROOT, "ours")

    def _trained(self, checkout: Path, name: str, *flags: str) -> Path:
        data = ["--vectors=none", "--epochs=1"] if self.quick else ["--dataset=sst"]
        output = f"--output_dir={self.folder / name}"
        _command(checkout, "run", "--recipe=robust", *data, *flags, output)
        return self.folder / name / "model.keras"

    @functools.cached_property
    def _makers(self) -> dict[str, Callable[[], Any]]:
        train = load_splits("sample" if self.quick else "sst")[0].train
        unseen = load_splits("sample" if self.quick else "subj", folds=1)[0]
        clean = [*unseen.test.texts, *unseen.validation.texts, *unseen.train.texts]
        noisy = apply_noise("typo", clean, alpha=0.3, seed=0)
        paths = {"Ours": self.model, "fastText": self.folder / "fasttext.bin"}
        train_fasttext(train.texts, train.labels, paths["fastText"])
        return {
            name: functools.partial(kind, paths.get(name, Path()), clean, noisy)
            for name, kind in CONTENDERS.items()
            if name in paths or not self.quick
        }

    def predicting(self, cores: int) -> list[Record]:
        makers = self._makers
        # Numba compiles its loops once for each installation, which is no part of a first pass.
        with _started({"Ours": makers["Ours"]}) as pipes:
            _in_turn(pipes, ["new_process"], 1)
        records = [("megabytes", "Ours", self.model.stat().st_size / 1e6)]
        fast = {name: make for name, make in makers.items() if name != "MiniLM"}
        with _on_cores(cores):
            for _ in range(self.rounds(3) - 1):
                with _started(fast) as pipes:
                    records += _in_turn(pipes, ["new_process"], 1)
            with _started(makers) as pipes:
                records += _in_turn(pipes, ["new_process"], 1)
                records += _in_turn({name: pipes[name] for name in fast}, ["first"], self.rounds(5))
                records += _in_turn(pipes, ["first_typos"], 1)
                records += _in_turn(pipes, ["warm", "typos", "one_at_a_time"], self.rounds(7))
        return records

    def process(self) -> list[Record]:
        """Seconds for a whole `robust-repr predict`, each checkout with a model of its own."""
        release = self.options.release.resolve()
        models = {
            "Ours": (publish.ROOT, self.model),
            "Release": (release, self._trained(release, "release", "--epochs=1")),
        }
        records = []
        for _ in range(1 + self.rounds(5)):
            for measure, line in _LINES.items():
                for name, (checkout, model) in models.items():
                    seconds = _command(checkout, "predict", f"--model={model.resolve()}", text=line)
                    records.append((measure, name, seconds))
        return records[len(_LINES) * len(models) :]

    def training(self) -> list[Record]:
        from experiments.speed.training import TRAINERS

        makers = {name: functools.partial(kind, self.quick) for name, kind in TRAINERS.items()}
        with _on_cores(2), _started(makers) as pipes:
            return _in_turn(pipes, ["training"], 1 + self.rounds(7))[len(pipes) :]


def _command(checkout: Path, *arguments: str, text: str = "") -> float:
    """Run a command of the package in this checkout, and give the seconds that it took."""
    began, environment = time.perf_counter(), {**os.environ, "PYTHONPATH": str(checkout)}
    done = subprocess.run(
        [sys.executable, "-m", "robust_repr", *arguments],
        input=text, capture_output=True, text=True, cwd=checkout, env=environment, check=False,
    )  # fmt: skip
    if done.returncode:
        sys.exit(f"robust-repr {' '.join(arguments)} failed in {checkout}:\n{done.stderr}")
    return time.perf_counter() - began


def _frame(part: Callable[[], list[Record]]) -> pd.DataFrame:
    rows = pd.DataFrame(part(), columns=["measure", "contender", "value"])
    return rows.assign(hardware=publish.hardware())


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="A robust model of SST. By default, trains one.")
    parser.add_argument("--release", type=Path, help="A checkout of release 0.1.0, for `process`.")
    parser.add_argument("--parts", nargs="+", choices=report.PARTS, help="By default, all.")
    options = resumable.parse(parser, argv)
    wanted = options.parts or report.PARTS
    if "process" in wanted and not options.release:
        parser.error("the part `process` needs --release; or choose others with --parts")
    path = options.output_dir / "speed.csv"
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(options, Path(folder))
        parts = {
            "one_core": functools.partial(benchmark.predicting, 1),
            "two_cores": functools.partial(benchmark.predicting, 2),
            "process": benchmark.process,
            "training": benchmark.training,
        }
        for name in wanted:
            resumable.once(path, {"part": name}, functools.partial(_frame, parts[name]))
    table, is_published = pd.read_csv(path), options.output_dir == publish.RESULTS
    for name, markdown in report.blocks(table).items():
        print(markdown, end="\n\n")
        if is_published:
            publish.fill("docs/speed.md", name, markdown)
    if is_published and set(table.part) == set(report.PARTS):
        publish.fill("README.md", "speed", report.headline(table))


if __name__ == "__main__":
    main()
