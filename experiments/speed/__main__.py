"""Times us and our peers in turn, and fills docs/results/speed.md. Run it on an idle Linux machine.

It needs fasttext-wheel and model2vec, and takes about ten minutes once it has a model. A part that
speed.csv already has is not run again; delete the file to start afresh.
"""

import argparse
import functools
import os
import pickle
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import pandas as pd

from experiments.benchmark import models
from experiments.common import datasets, publish, resumable
from experiments.speed import predicting, report
from experiments.speed.processes import Record, in_turn, on_cores, started
from robust_repr._core.output import write_csv
from robust_repr.data.corpora import load_splits
from robust_repr.evaluation.baselines import TfidfBaseline


class Benchmark:
    """Has a method for each part of the benchmark. `folder` holds the peers' models."""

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
        with on_cores(cores), started(makers) as pipes:
            measures = list(report.RATES) if cores == 1 else ["stream"]
            records = in_turn({name: pipes[name] for name in fast}, measures, self.rounds(5))
            slow = {name: pipe for name, pipe in pipes.items() if name not in report.FAST}
            return records + in_turn(slow, ["stream"], self.rounds(3) if cores == 1 else 0)

    def cascade(self) -> list[Record]:
        """Time the cascade and its sentence encoder alone, on SST's test sentences."""
        split = datasets.load("sst")
        texts = predicting.Texts(split.validation.texts[:100], [], split.test.texts[::3], [])
        paths = {
            "Ours": models.model_file("sst", 0, models.CASCADE),
            "Encoder": models.model_file("sst-100", 0, models.ENCODER),
        }
        makers: dict[str, Callable[[], Any]] = {
            name: functools.partial(predicting.Ours, path, texts) for name, path in paths.items()
        }
        with on_cores(1), started(makers) as pipes:
            return in_turn(pipes, ["stream"], self.rounds(3))

    def memory(self) -> list[Record]:
        with on_cores(1), started({"Ours": self._makers["Ours"]}) as pipes:
            return in_turn(pipes, ["memory"], 1)

    def training(self) -> list[Record]:
        from experiments.speed.training import TRAINERS

        makers = {name: functools.partial(kind, self.quick) for name, kind in TRAINERS.items()}
        with on_cores(2), started(makers) as pipes:
            return in_turn(pipes, ["training"], 1 + self.rounds(7))[len(pipes) :]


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
    compiled = mock.patch.dict(os.environ, ROBUST_REPR_COMPILE="1")  # Even on a new install.
    with compiled, tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(options, Path(folder))
        parts = {
            "one_core": functools.partial(benchmark.predicting, 1),
            "two_cores": functools.partial(benchmark.predicting, 2),
            "cascade": benchmark.cascade,
            "memory": benchmark.memory,
            "training": benchmark.training,
        }
        for name in wanted:
            resumable.once(path, {"part": name}, functools.partial(_frame, parts[name]))
    table, is_published = pd.read_csv(path), options.output_dir == publish.RESULTS
    write_csv(path, table[table.contender != report.OTHER])
    for name, markdown in report.blocks(table).items():
        print(markdown, end="\n\n")
        if is_published:
            publish.fill(report.PAGE, name, markdown)
    if options.against:
        print(report.ratios(table, [report.OTHER]))
    if is_published and set(table.part) == set(report.PARTS):
        publish.fill("README.md", "speed", report.headline(table))


if __name__ == "__main__":
    main()
