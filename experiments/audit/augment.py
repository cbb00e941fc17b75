"""Measures whether training on `robust-repr augment`'s output helps TF-IDF with misspellings.

It trains on SST and tests on SST's test sentences with the misspellings of TOEFL-Spell (Flor et
al., 2019; CC BY-SA 4.0). No pair of that list is trained on. It writes audit_augment.csv.
"""

import argparse
import dataclasses
import functools
import tempfile
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from experiments.common import datasets, peers, publish, resumable
from robust_repr._core.output import write_csv
from robust_repr.auditing.scores import drop_interval
from robust_repr.cli.main import main as command
from robust_repr.data.examples import Examples, Split
from robust_repr.data.tables import read_examples
from robust_repr.noise import apply_noise, misspelling_from
from robust_repr.noise.misspellings import Pair, public_list

NOISES = ("none", "typo", "misspelling")


def augmented(train: Examples, noise: str, held_out: Sequence[Pair]) -> Examples:
    """Run `robust-repr augment` on the training set with its defaults, and read its output."""
    with tempfile.TemporaryDirectory() as folder:
        data, pairs, output = (Path(folder, f"{name}.csv") for name in ("data", "pairs", "output"))
        write_csv(data, pd.DataFrame({"text": train.texts, "label": train.labels}))
        if noise == "misspelling":
            unseen = {wrong for wrong, _ in held_out}
            public = [(wrong, right) for right, wrongs in public_list().items() for wrong in wrongs]
            kept = [(wrong, right) for wrong, right in public if wrong not in unseen]
            write_csv(pairs, pd.DataFrame(kept, columns=["misspelling", "correction"]))
            noise = f"misspelling={pairs}"
        if command(["augment", f"--data={data}", f"--noise={noise}", f"--output={output}"]):
            raise SystemExit(1)
        return read_examples(output)


def scores(split: Split, pairs: list[Pair], noise: str, quick: bool) -> pd.DataFrame:
    """Train TF-IDF with one kind of copies. Return which clean and misspelt texts it gets right."""
    test = split.test
    misspelt = apply_noise(misspelling_from(pairs), test.texts, alpha=1.0)
    train = split.train if noise == "none" else augmented(split.train, noise, pairs)
    model = peers.train_tfidf(dataclasses.replace(split, train=train), quick=quick)
    rows = []
    for name, texts in (("clean", test.texts), ("toefl_spell", misspelt)):
        rows.append((name, len(train), model.predict(texts) == test.labels))
    return pd.DataFrame(rows, columns=["test", "training_rows", "right"])


def compared(split: Split, pairs: list[Pair], quick: bool) -> pd.DataFrame:
    results = {noise: scores(split, pairs, noise, quick) for noise in NOISES}
    rows = []
    for noise, table in results.items():
        for row, before in zip(table.itertuples(), results["none"]["right"], strict=True):
            won, lost = int((row.right > before).sum()), int((row.right < before).sum())
            gain = (0.0,) * 3 if noise == "none" else drop_interval(won, lost, len(before))
            rows.append((noise, row.training_rows, row.test, 100 * row.right.mean(), *gain))
    columns = ["copies", "training_rows", "test", "accuracy", "gain", "gain_low", "gain_high"]
    return pd.DataFrame(rows, columns=columns)


def markdown(results: pd.DataFrame) -> str:
    headings = {"clean": "Clean", "toefl_spell": "Misspelt"}
    lines: dict[str, dict[str, str]] = {}
    for row in results.itertuples():
        is_original = row.copies == "none"
        name = "None" if is_original else f"`--noise={row.copies}`"
        line = lines.setdefault(name, {"Copies": name, "Rows": f"{row.training_rows:,}"})
        gain = f" ({row.gain:+.1f}; {row.gain_low:+.1f} to {row.gain_high:+.1f})"
        line[headings[row.test]] = f"{row.accuracy:.1f}" + ("" if is_original else gain)
    return publish.markdown_table(pd.DataFrame(lines.values()))


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    options = resumable.parse(parser, argv)
    split, pairs = resumable.sst(options.quick), datasets.toefl_pairs()
    run = functools.partial(compared, split, pairs, options.quick)
    results = resumable.once(options.output_dir / "audit_augment.csv", {"model": "TF-IDF"}, run)
    print(markdown(results))
    if not options.quick:
        publish.fill("docs/results/audit.md", "audit_augment", markdown(results))


if __name__ == "__main__":
    main()
