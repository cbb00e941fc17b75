"""The default audit of four classifiers on SST's test sentences.

They are the paper's baseline, its regulariser, TF-IDF with logistic regression, and fastText.
Writes audit_example.csv and a picture of the report, which needs playwright and a Chromium.
"""

import argparse
import dataclasses
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from experiments import peers, publish
from robust_repr._core import runtime
from robust_repr._core.output import atomic_path, write_csv
from robust_repr.auditing import Report, audit, findings
from robust_repr.data.corpora import load_splits
from robust_repr.data.examples import Split
from robust_repr.recipes import resolve_settings

TINY: dict[str, Any] = {"vectors": "none", "dimension": 8, "filters": 4, "epochs": 1}
# The picture keeps the heading and the eight worst curves, and so no sentence of the corpus.
_CROP = "section:not(.curves), footer, figure:nth-of-type(n + 9) { display: none }"


def parse(parser: argparse.ArgumentParser, argv: Sequence[str] | None) -> argparse.Namespace:
    parser.add_argument("--quick", action="store_true", help="tiny models on the bundled sample")
    parser.add_argument("--output_dir", type=Path, help="default: experiments/results")
    options = parser.parse_args(argv)
    if options.quick and options.output_dir is None:
        parser.error("--quick needs --output_dir, so that it leaves the committed results alone")
    options.output_dir = options.output_dir or publish.RESULTS
    return options


def train_cnn(split: Split, recipe: str, quick: bool, **settings: Any) -> Any:
    runtime.configure()
    from robust_repr.evaluation.experiment import run_experiment

    chosen = resolve_settings(recipe, **settings, **(TINY if quick else {}))
    return run_experiment(split, chosen, [("mask", 0.0)]).predictor


def main(argv: Sequence[str] | None = None) -> None:
    options = parse(argparse.ArgumentParser(description=__doc__), argv)
    split = load_splits("sample" if options.quick else "sst")[0]
    if options.quick:
        split = dataclasses.replace(split, test=split.test.take(range(20)))
    models = {
        "CNN baseline": train_cnn(split, "paper", options.quick),
        "CNN, λ = 0.01": train_cnn(split, "paper", options.quick, lambda_=0.01),
        "TF-IDF": peers.train_tfidf(split, quick=options.quick),
        "fastText": peers.train_fasttext(split, quick=options.quick),
    }
    report = audit(models, split.test.texts, split.test.labels)
    print(report)
    write_csv(options.output_dir / "audit_example.csv", report.table.round(4))
    photograph(report, (options.output_dir if options.quick else publish.IMAGES) / "audit.png")
    if not options.quick:
        publish.fill("docs/audit.md", "audit_example", markdown(report.table))


def photograph(report: Report, path: Path) -> None:
    from playwright.sync_api import sync_playwright

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        report.save(folder)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1080, "height": 800}, device_scale_factor=1.5)
        page.goto(Path(folder, "report.html").as_uri())
        page.add_style_tag(content=_CROP)
        with atomic_path(path) as scratch:
            page.locator(".rr-audit").screenshot(path=scratch)


def markdown(table: pd.DataFrame) -> str:
    """Accuracy at the highest level of each noise and at each level of attack, the worst first."""
    order = ["clean", *findings.worst_levels(table)["noise"].unique()]
    rows = table[table["alpha"].isin([0, table["alpha"].max()]) | table["edits"].notna()]
    lines: dict[str, dict[str, str]] = {}
    for noise in order:
        for _, row in rows[rows["noise"] == noise].iterrows():
            name = "Clean" if noise == "clean" else f"`{noise}`, {findings.level(row)}"
            half = (row["accuracy_high"] - row["accuracy_low"]) / 2
            cell = f"{row['accuracy']:.1f} ± {half:.1f}"
            lines.setdefault(name, {"Text": name})[row["model"]] = cell
    return publish.markdown_table(pd.DataFrame(lines.values()))


if __name__ == "__main__":
    main()
