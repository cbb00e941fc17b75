"""`robust-repr vectors train` against gensim alone: throughput, and memory on ten times the text.

We start from raw text. gensim starts from the same tokens already written out, in its faster
corpus_file mode, with the same settings and cores. Each timing is a fresh process, taken in turns.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from operator import itemgetter
from pathlib import Path

from gensim.models import Word2Vec

import robust_repr.vectors.corpus  # noqa: F401 (loaded before the clock starts, as gensim is)
from experiments.common.memory import peak_mb
from robust_repr.cli.main import main as command
from robust_repr.data.tokens import tokenize
from robust_repr.vectors.settings import SkipGramSettings
from robust_repr.vectors.skipgram import available_cores

MIN_COUNT = 5


def main(argv: Sequence[str] | None = None) -> None:
    import pandas as pd

    from experiments.common import publish
    from robust_repr._core.output import write_csv

    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--nltk_data", type=Path, default=os.environ.get("NLTK_DATA"))
    flags.add_argument(
        "--epochs", type=int, default=1, help="More epochs dilute the cost of tokenizing."
    )
    flags.add_argument("--rounds", type=int, default=3)
    flags.add_argument("--quick", action="store_true", help="a little text, and one round")
    flags.add_argument("--output_dir", type=Path, help="default: experiments/results")
    options = flags.parse_args(argv)
    if options.nltk_data is None or (options.quick and options.output_dir is None):
        flags.error("give --nltk_data (or set NLTK_DATA), and --output_dir with --quick")

    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        tokens = write_corpora(options.nltk_data, folder, 1000 if options.quick else None)
        for turn in range(1 if options.quick else options.rounds):
            for who in ("ours", "gensim")[:: -1 if turn % 2 else 1]:
                rows.append({"test": "speed", **measure(who, folder, options.epochs)})
        for copies in (1, 10):
            rows.append({"test": "memory", **measure("ours", folder, 1, copies, light=True)})
    results = pd.DataFrame(rows).assign(tokens=tokens, hardware=publish.hardware())
    write_csv((options.output_dir or publish.RESULTS) / "vectors_speed.csv", results.round(3))
    text = report(results.to_dict("records"))
    print(text)
    if not options.quick:
        publish.fill("docs/results/vectors.md", "speed", text)


def write_corpora(nltk_data: Path, folder: Path, limit: int | None) -> int:
    from experiments.common.corpus import GENERAL, nltk_texts

    count = 0
    with (
        open(folder / "raw.txt", "w", encoding="utf-8") as raw,
        open(folder / "tokens.txt", "w", encoding="utf-8") as tokenised,
    ):
        for text in itertools.islice(nltk_texts(nltk_data, GENERAL), limit):
            tokens = tokenize(text)
            count += len(tokens)
            print(text, file=raw)
            print(" ".join(tokens), file=tokenised)
    return count


def measure(who: str, folder: Path, epochs: int, copies: int = 1, light: bool = False) -> dict:
    call = f"child({who!r}, {str(folder)!r}, {epochs}, {copies}, {light})"
    code = f"from experiments.vectors.speed import child; {call}"
    root = Path(__file__).resolve().parents[2]
    output = subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True)
    return {"who": who, "epochs": epochs, "copies": copies, **json.loads(output.splitlines()[-1])}


def child(who: str, folder: str, epochs: int, copies: int, light: bool) -> None:
    """Time one training by `who`, from input file to output file. `light` cuts only the work."""
    train, figures = Word2Vec.train, {}

    def timed_train(model: Word2Vec, *arguments: object, **keywords: object) -> tuple[int, int]:
        began = time.perf_counter()
        trained, read = train(model, *arguments, **keywords)
        seconds = time.perf_counter() - began
        figures.update(training_seconds=seconds, trained_tokens=trained, words=len(model.wv))
        return trained, read

    Word2Vec.train = timed_train
    output, began = f"{folder}/vectors.bin", time.perf_counter()
    if who == "gensim":
        Word2Vec(
            corpus_file=f"{folder}/tokens.txt",
            sg=1,
            vector_size=300,
            min_count=MIN_COUNT,
            epochs=epochs,
            workers=available_cores(),
        ).wv.save_word2vec_format(output, binary=True)
    else:
        flags = [f"--data={repeated(Path(folder, 'raw.txt'), copies)}", f"--output={output}"]
        flags += [f"--epochs={epochs}", f"--min_count={MIN_COUNT * copies}", "--overwrite"]
        flags += ["--window=1", "--negatives=1", "--threshold=1e-6"] * light
        began = time.perf_counter()
        if command(["vectors", "train", *flags]):
            sys.exit(1)
    print(json.dumps({"seconds": time.perf_counter() - began, **figures, "peak_mb": peak_mb()}))


def repeated(path: Path, copies: int) -> Path:
    target = path.with_stem(f"raw{copies}")
    with open(target, "wb") as file:
        for _ in range(copies):
            with open(path, "rb") as source:
                file.writelines(source)
    return target


def report(rows: list[dict]) -> str:
    first = rows[0]
    lines = ["| Thousand tokens a second | Ours | gensim | Ratio |", "| --- | --- | --- | --- |"]
    default = SkipGramSettings().epochs

    def projected(row: dict) -> float:
        once = row["seconds"] - row["training_seconds"]
        return row["training_seconds"] + once * row["epochs"] / default

    times = {
        "Training alone": itemgetter("training_seconds"),
        "File to file": itemgetter("seconds"),
    }
    if first["epochs"] != default:
        times[f"File to file, projected to the default {default} epochs"] = projected
    for title, seconds in times.items():
        ours, peer = (
            [
                row["tokens"] * row["epochs"] / seconds(row) / 1000
                for row in rows
                if (row["test"], row["who"]) == ("speed", who)
            ]
            for who in ("ours", "gensim")
        )
        ratios = [a / b for a, b in zip(ours, peer, strict=True)]
        lines.append(
            f"| {title} | {_spread(ours, 0)} | {_spread(peer, 0)} | {_spread(ratios, 2)} |"
        )
    once, tenfold = (row["peak_mb"] for row in rows if row["test"] == "memory")
    return (
        "\n".join(lines)
        + f"\n\nMean (range) of {len(ours)} rounds with `--epochs={first['epochs']}` "
        f"over {first['tokens']:,} tokens, on {first['hardware']}. Peak memory is {once:.0f} MB on "
        f"the corpus and {tenfold:.0f} MB on ten copies of it."
    )


def _spread(values: list[float], digits: int) -> str:
    mean, low, high = (f"{f(values):.{digits}f}" for f in (statistics.mean, min, max))
    return f"{mean} ({low}–{high})"


if __name__ == "__main__":
    main()
