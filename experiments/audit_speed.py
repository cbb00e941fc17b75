"""How long the default audit of an SST model takes, and how fast typos are made beside nlpaug.

The audit is timed as a whole `robust-repr audit` process, from start to exit. Run it on an idle
machine that has WordNet. Writes audit_speed.csv, with a row for each repeat.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from experiments import publish
from experiments.audit_example import parse, train_cnn
from robust_repr._core.output import write_csv
from robust_repr.data.corpora import load_splits
from robust_repr.noise import apply_noise, check_noise

ALPHA = 0.3
OURS = "robust_repr `typo`"


def typo_makers() -> dict[str, Callable[[list[str]], list[str]]]:
    """Each makes one edit in about 30% of words."""
    from nlpaug.augmenter import char

    level = {"aug_word_p": ALPHA, "aug_word_max": None, "aug_char_max": 1, "min_char": 2}
    return {
        OURS: lambda texts: apply_noise("typo", texts, ALPHA),
        "nlpaug `KeyboardAug`": char.KeyboardAug(**level).augment,
        "nlpaug `RandomCharAug`, delete": char.RandomCharAug(action="delete", **level).augment,
    }


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="a saved SST model (default: train one, recipe robust)")
    options = parse(parser, argv)
    dataset, repeats = ("sample", 1) if options.quick else ("sst", 3)
    if not options.quick:
        check_noise("synonym")  # Without WordNet, the audit would skip work and look faster.
    split = load_splits(dataset)[0]
    makers, texts, rows = typo_makers(), split.train.texts, []
    for _ in range(repeats):
        for name, make in makers.items():
            began = time.perf_counter()
            make(texts)
            rows.append({"task": name, "texts": len(texts), "seconds": time.perf_counter() - began})

    with tempfile.TemporaryDirectory() as folder:
        model = options.model or Path(folder, "model.keras")
        if not options.model:
            train_cnn(split, "robust", options.quick).save(model)
        command = [sys.executable, "-m", "robust_repr", "audit", f"--model={model}"]
        command += [f"--dataset={dataset}", f"--output_dir={folder}", "--overwrite"]
        for _ in range(repeats):
            began = time.perf_counter()
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            seconds = time.perf_counter() - began
            rows.append({"task": "audit", "texts": len(split.test), "seconds": seconds})

    results = pd.DataFrame(rows).assign(hardware=publish.hardware())
    write_csv(options.output_dir / "audit_speed.csv", results.round(5))
    print(markdown(results))
    if not options.quick:
        publish.fill("docs/audit.md", "audit_speed", markdown(results))


def markdown(results: pd.DataFrame) -> str:
    audits, typos = results[results["task"] == "audit"], results[results["task"] != "audit"]
    rates = (typos["texts"] / typos["seconds"]).groupby(typos["task"], sort=False)
    means = rates.mean()
    table = pd.DataFrame(
        {
            "Typos in 30% of words": name,
            "Sentences a second": f"{rate.mean():,.0f} ({rate.min():,.0f} to {rate.max():,.0f})",
            "Ours is faster by": "" if name == OURS else f"{means[OURS] / rate.mean():.1f}×",
        }
        for name, rate in rates
    )
    seconds = audits["seconds"]
    return (
        f"On {results['hardware'].iloc[0]}, the default audit of {audits['texts'].iloc[0]:,} "
        f"sentences, attacks included, takes {seconds.mean():.1f} s ({seconds.min():.1f} to "
        f"{seconds.max():.1f}). Figures are the mean and range of {len(audits)} runs.\n\n"
        + publish.markdown_table(table)
    )


if __name__ == "__main__":
    main()
