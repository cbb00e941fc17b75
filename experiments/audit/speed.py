"""Times audits of an SST model, and compares our speed of making typos with nlpaug's.

The default audit and `every_typo` are each timed as a whole `robust-repr audit` process. Run it on
an idle machine that has WordNet and the extra `misspellings`. It writes audit_speed.csv.
"""

import argparse
import functools
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from experiments.benchmark import models
from experiments.common import publish, resumable
from robust_repr._core.output import write_csv
from robust_repr.data.examples import Examples
from robust_repr.noise import NOISES, apply_noise, check_noise

ALPHA = 0.3
CERTIFIED = 200
AUDITS = {"audit": [], "every_typo": ["--noise=none", "--attack=every_typo"]}
OURS = "robust_repr `typo`"


def typo_makers() -> dict[str, Callable[[list[str]], list[str]]]:
    """Return functions by name that each make one edit in about 30% of a text's words."""
    from nlpaug.augmenter import char

    level = {"aug_word_p": ALPHA, "aug_word_max": None, "aug_char_max": 1, "min_char": 2}
    return {
        OURS: lambda texts: apply_noise("typo", texts, ALPHA),
        "nlpaug `KeyboardAug`": char.KeyboardAug(**level).augment,
        "nlpaug `RandomCharAug`, delete": char.RandomCharAug(action="delete", **level).augment,
    }


def timed(task: str, texts: int, work: Callable[[], object]) -> dict[str, Any]:
    began = time.perf_counter()
    work()
    return {"task": task, "texts": texts, "seconds": time.perf_counter() - began}


def timed_audit(task: str, model: Path, test: Examples, folder: Path) -> dict[str, Any]:
    data = folder / "data.csv"
    write_csv(data, pd.DataFrame({"text": test.texts, "label": test.labels}))
    command = [sys.executable, "-m", "robust_repr", "audit", f"--model={model}", f"--data={data}"]
    command += [f"--output_dir={folder / 'audit'}", "--overwrite", *AUDITS[task]]
    run = functools.partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)
    row = timed(task, len(test), run)
    accuracies = pd.read_csv(folder / "audit" / "audit.csv")["accuracy"]
    return row | {"clean": accuracies.iloc[0], "lowest": accuracies.min()}


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="A saved SST model. By default, our default's.")
    parser.add_argument("--repeats", type=int, default=3, help="Runs of each timing.")
    options = resumable.parse(parser, argv)
    if not options.quick:
        for noise in NOISES:
            check_noise(noise)  # Without its word list, the audit would skip work and look faster.
    split = resumable.sst(options.quick)
    texts, rows = split.train.texts, []
    first = split.test.take(range(min(CERTIFIED, len(split.test))))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model = options.model or folder / "model.keras"
        if not options.model:
            models.trained("sst", 0).save(model)
        for _ in range(options.repeats):
            for task, make in typo_makers().items():
                rows.append(timed(task, len(texts), functools.partial(make, texts)))
            rows.append(timed_audit("audit", model, split.test, folder))
            rows.append(timed_audit("every_typo", model, first, folder))

    results = pd.DataFrame(rows).assign(hardware=publish.hardware())
    write_csv(options.output_dir / "audit_speed.csv", results.round(5))
    print(markdown(results))
    if not options.quick:
        publish.fill("docs/results/audit.md", "audit_speed", markdown(results))


def _spread(values: pd.Series, form: str) -> str:
    return f"{values.mean():{form}} ({values.min():{form}} to {values.max():{form}})"


def markdown(results: pd.DataFrame) -> str:
    audits, exact = (results[results["task"] == task] for task in AUDITS)
    typos = results[~results["task"].isin(AUDITS)]
    rates = (typos["texts"] / typos["seconds"]).groupby(typos["task"], sort=False)
    means = rates.mean()
    table = pd.DataFrame(
        {
            "Typos in 30% of words": name,
            "Sentences a second": _spread(rate, ",.0f"),
            "Ours is faster by": "" if name == OURS else f"{means[OURS] / rate.mean():.1f}×",
        }
        for name, rate in rates
    )
    return (
        f"The default audit of our default SST model on {audits['texts'].iloc[0]:,} sentences, "
        f"attacks included, takes {_spread(audits['seconds'], '.0f')} seconds.\n"
        f"`every_typo` on the first {exact['texts'].iloc[0]} takes "
        f"{_spread(exact['seconds'], '.0f')}, and certifies {exact['lowest'].iloc[0]:.1f}% of them "
        f"(clean accuracy {exact['clean'].iloc[0]:.1f}%).\n"
        f"Times are the mean and range of {len(audits)} runs on {results['hardware'].iloc[0]}.\n\n"
        + publish.markdown_table(table)
    )


if __name__ == "__main__":
    main()
