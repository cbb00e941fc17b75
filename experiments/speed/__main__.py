"""Times us and our peers in turn, and fills docs/speed.md. Run it on an idle Linux machine.

It needs fasttext-wheel and model2vec, and takes about ten minutes once it has a model. A part that
speed.csv already has is not run again; delete the file to start afresh.
"""

import argparse
import contextlib
import functools
import multiprocessing
import os
import pickle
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

from experiments.benchmark import models
from experiments.common import datasets, publish, resumable
from experiments.speed import predicting, report
from robust_repr._core.output import write_csv
from robust_repr.data.corpora import load_splits
from robust_repr.evaluation.baselines import TfidfBaseline

Record = tuple[str, str, float]  # Measure, contender, value.
Pipes = dict[str, Connection]

_THREAD_LIMITS = (
    "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "RAYON_NUM_THREADS",
    "TF_NUM_INTRAOP_THREADS", "TF_NUM_INTEROP_THREADS",
)  # fmt: skip
_INPUTS = {
    "One line with typos, on a new install": 1,
    "5,000 lines, on a new install": 5000,
    "5,000 lines, from then on": 5000,
}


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
        processes.append(context.Process(target=predicting.serve, args=(theirs, make), daemon=True))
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
        return self.options.model or models.model_file("sst")

    @functools.cached_property
    def _makers(self) -> dict[str, Callable[[], Any]]:
        [split] = load_splits("sample" if self.quick else "sst")
        if self.quick:
            texts = predicting.Texts(*(split.test.texts[i::4] for i in range(4)))
        else:
            tweets, [subj] = datasets.load("emotion").train.texts, load_splits("subj", folds=1)
            sentences = (subj.train + subj.validation + subj.test).texts
            texts = predicting.Texts(
                tweets[:1000], tweets[1000:2000], datasets.tweet_stream(), sentences
            )
        kinds: dict[str, tuple[Any, ...]] = {"Ours": (predicting.Ours, self.model)}
        for name, subwords in ((report.SUBWORDS, True), ("fastText", False)):
            rows, path = (split.train.texts, split.train.labels), self.folder / f"{subwords}.bin"
            kinds[name] = predicting.FastText, predicting.train_fasttext(*rows, path, subwords)
        if not self.quick:
            (tfidf := self.folder / "tfidf").write_bytes(
                pickle.dumps(TfidfBaseline(split.train, split.validation))
            )
            kinds |= {
                "model2vec": (predicting.Model2Vec, Path()),
                "TF-IDF": (predicting.Tfidf, tfidf),
                "Frozen MiniLM": (predicting.Frozen, Path("minilm")),
                "Frozen e5": (predicting.Frozen, Path("e5")),
                "Encoder": (predicting.OurEncoder, models.model_file("sst-100", 0, models.ENCODER)),
            }
        if self.options.against:
            kinds[report.OTHER] = predicting.OtherCheckout, *self.options.against
        return {name: functools.partial(*kind, texts) for name, kind in kinds.items()}

    def predicting(self, cores: int) -> list[Record]:
        makers = self._makers
        fast = [
            name for name in makers if name in report.FAST and (cores == 1 or name != report.OTHER)
        ]
        with _on_cores(cores), _started(makers) as pipes:
            _in_turn({"Ours": pipes["Ours"]}, ["singles"], 1)  # A new install compiles once.
            measures = list(report.RATES) if cores == 1 else ["stream"]
            records = _in_turn({name: pipes[name] for name in fast}, measures, self.rounds(5))
            slow = {name: pipe for name, pipe in pipes.items() if name not in report.FAST}
            return records + _in_turn(slow, ["stream"], self.rounds(3) if cores == 1 else 0)

    def cascade(self) -> list[Record]:
        """Against the same sentence encoder, on texts of the kind that set its threshold."""
        split = datasets.load("sst")
        texts = predicting.Texts(split.validation.texts[:100], [], split.test.texts[::3], [])
        paths = {
            "Ours": models.model_file("sst", 0, models.CASCADE),
            "Encoder": models.model_file("sst-100", 0, models.ENCODER),
        }
        makers: dict[str, Callable[[], Any]] = {
            name: functools.partial(predicting.Ours, path, texts) for name, path in paths.items()
        }
        with _on_cores(1), _started(makers) as pipes:
            return _in_turn(pipes, ["stream"], self.rounds(3))

    def memory(self) -> list[Record]:
        with _on_cores(1), _started({"Ours": self._makers["Ours"]}) as pipes:
            return _in_turn(pipes, ["memory"], 1)

    def process(self) -> list[Record]:
        """Seconds for a whole `robust-repr predict`. A new install has no compiled code."""
        records = []
        for _ in range(self.rounds(3)):
            with tempfile.TemporaryDirectory() as cache:
                for measure, lines in _INPUTS.items():
                    seconds = _predict(self.model, "a wondreful flim\n" * lines, cache)
                    records.append((measure, "Ours", seconds))
        return records

    def training(self) -> list[Record]:
        from experiments.speed.training import TRAINERS

        makers = {name: functools.partial(kind, self.quick) for name, kind in TRAINERS.items()}
        with _on_cores(2), _started(makers) as pipes:
            return _in_turn(pipes, ["training"], 1 + self.rounds(7))[len(pipes) :]


def _predict(model: Path, text: str, cache: str) -> float:
    command = [sys.executable, "-m", "robust_repr", "predict", f"--model={model}"]
    began, environment = time.perf_counter(), {**os.environ, "NUMBA_CACHE_DIR": cache}
    subprocess.run(command, input=text, capture_output=True, text=True, env=environment, check=True)
    return time.perf_counter() - began


def _frame(part: Callable[[], list[Record]]) -> pd.DataFrame:
    rows = pd.DataFrame(part(), columns=["measure", "contender", "value"])
    return rows.assign(hardware=publish.hardware())


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="A robust model of SST. By default, trains one.")
    text = "Also time another checkout with its model. That is printed, and not published."
    parser.add_argument("--against", type=Path, nargs=2, metavar=("CHECKOUT", "MODEL"), help=text)
    parser.add_argument("--parts", nargs="+", choices=report.PARTS, help="By default, all.")
    options = resumable.parse(parser, argv)
    wanted = options.parts or [p for p in report.PARTS if not (options.quick and p == "cascade")]
    path = options.output_dir / "speed.csv"
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(options, Path(folder))
        parts = {
            "one_core": functools.partial(benchmark.predicting, 1),
            "two_cores": functools.partial(benchmark.predicting, 2),
            "cascade": benchmark.cascade,
            "memory": benchmark.memory,
            "process": benchmark.process,
            "training": benchmark.training,
        }
        for name in wanted:
            resumable.once(path, {"part": name}, functools.partial(_frame, parts[name]))
    table, is_published = pd.read_csv(path), options.output_dir == publish.RESULTS
    write_csv(path, table[table.contender != report.OTHER])
    for name, markdown in report.blocks(table).items():
        print(markdown, end="\n\n")
        if is_published:
            publish.fill("docs/speed.md", name, markdown)
    if options.against:
        print(report.ratios(table, [report.OTHER]))
    if is_published and set(table.part) == set(report.PARTS):
        publish.fill("README.md", "speed", report.headline(table))


if __name__ == "__main__":
    main()
