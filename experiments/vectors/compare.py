"""No vectors, self-trained ones, minilm and en_core_web_lg on SST and CR, clean and noisy.

The self-trained vectors come from NLTK's corpora with the default settings, after every text that
overlaps a validation or test sentence has been dropped.
"""

import argparse
import itertools
import json
import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from experiments.common import grid, publish
from experiments.common.corpus import GENERAL, nltk_texts, without
from robust_repr._core.output import write_json
from robust_repr.data.corpora import load_splits
from robust_repr.evaluation.statistics import paired_difference, select, summarise
from robust_repr.evaluation.sweep import Run
from robust_repr.recipes import resolve_settings
from robust_repr.vectors.settings import SkipGramSettings
from robust_repr.vectors.skipgram import save_word2vec, train_skipgram

NAME = "vectors_compare"
CORPORA = (*GENERAL, "pros_cons")
NOISES = {("mask", 0.0): "Clean", ("mask", 0.3): "30% masked", ("typo", 0.3): "30% typos"}
SELF_TRAINED = "self-trained.bin"


def main(argv: Sequence[str] | None = None) -> None:
    flags = grid.parser(__doc__)
    flags.add_argument("--nltk_data", type=Path, default=os.environ.get("NLTK_DATA"))
    options = grid.options(flags, argv)
    if options.nltk_data is None:
        flags.error("give --nltk_data, or set NLTK_DATA")

    own = str(self_trained(options))
    sources = ["none", own] if options.quick else ["none", own, "minilm", options.vectors]
    bases = grid.runs(options, "cr", [{}], folds=5) + grid.runs(options, "sst", [{}], seeds=3)
    small = grid.QUICK if options.quick else {}
    runs = [
        Run(
            base.split,
            resolve_settings(**{**small, "vectors": source, "seed": base.settings.seed}),
            list(NOISES),
        )
        for base in bases
        for source in sources
    ]
    results = grid.run(NAME, runs, options).results
    corpus = json.loads((options.output_dir / f"{NAME}_corpus.json").read_text())
    report = (
        f"{publish.markdown_table(table(results))}\n\n"
        f"The self-trained vectors cover {corpus['words']:,} words and saw {corpus['tokens']:,} "
        f"tokens, after {corpus['dropped_texts']:,} of {corpus['texts']:,} texts were dropped."
    )
    print(report)
    if not options.quick:
        publish.fill("docs/results/vectors.md", "compare", report)


def self_trained(options: argparse.Namespace) -> Path:
    """Train skip-gram vectors on one thread, so that they repeat, and return their path."""
    root = publish.ROOT if options.output_dir == publish.RESULTS else options.output_dir
    path, record = root / "runs" / SELF_TRAINED, options.output_dir / f"{NAME}_corpus.json"
    if path.exists() and record.exists():
        return path
    sst = load_splits("sst")[0]
    # Cross-validation tests on every sentence of CR in turn.
    held_out = [text for fold in load_splits("cr") for text in fold.test.texts]
    held_out += [*sst.validation.texts, *sst.test.texts]
    limit = 2000 if options.quick else None
    texts = list(itertools.islice(nltk_texts(options.nltk_data, CORPORA), limit))
    kept = list(without(texts, held_out))
    small = {"dimension": 8, "epochs": 1} if options.quick else {}
    model = train_skipgram(kept, SkipGramSettings(workers=1, **small), progress=True)
    save_word2vec(model.wv, path)
    sizes = {"texts": len(texts), "dropped_texts": len(texts) - len(kept)}
    sizes |= {"tokens": model.corpus_total_words, "words": len(model.wv)}
    write_json(record, {"corpora": CORPORA, **sizes})
    return path


def table(results: pd.DataFrame) -> pd.DataFrame:
    """Return mean accuracy ± half its 95% interval, and the clean gain over no vectors."""
    summary = summarise(results, ["vectors"])
    rows = []
    for (dataset, source), cells in summary.groupby(["dataset", "vectors"], sort=False):
        name = "self-trained" if source == SELF_TRAINED else source
        row = {"Data": dataset.upper(), "Vectors": name, "Runs": cells["runs"].iloc[0]}
        for cell in cells.itertuples():
            row[NOISES[cell.noise, cell.alpha]] = f"{cell.accuracy:.1f} ± {cell.margin:.1f}"
        rows.append(row | {"Clean gain over none": _gain(results, dataset, source)})
    return pd.DataFrame(rows)


def _gain(results: pd.DataFrame, dataset: str, source: str) -> str:
    clean = select(results, {"dataset": dataset, "alpha": 0.0})
    gain = paired_difference(select(clean, {"vectors": source}), select(clean, {"vectors": "none"}))
    return "" if source == "none" else f"{gain.mean:+.1f} ± {gain.margin():.1f}"


if __name__ == "__main__":
    main()
