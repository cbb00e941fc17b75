"""Puts generated tables into the docs, so that no figure there is typed by hand."""

import os
import platform
from pathlib import Path

import pandas as pd

from robust_repr._core.output import write_text

ROOT = Path(__file__).resolve().parents[2]
RESULTS = ROOT / "experiments" / "results"
IMAGES = ROOT / "docs" / "images"


def fill(page: str, name: str, markdown: str) -> None:
    """Replace the text between `<!-- name -->` and `<!-- /name -->` on a page of the docs."""
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    text = (ROOT / page).read_text(encoding="utf-8")
    before, after = text[: text.index(start)], text[text.index(end) :]
    write_text(ROOT / page, f"{before}{start}\n{markdown.strip()}\n{after}")


def markdown_table(table: pd.DataFrame) -> str:
    """Return a table of already formatted cells as Markdown, without its index."""
    rows = [list(table.columns), ["---"] * table.shape[1], *table.to_numpy().tolist()]
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in rows)


def hardware() -> str:
    """Return the processor's name and core count, to print beside a timing."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"{os.cpu_count()} cores of {names[0] if names else platform.processor()}"


def ranges_table(results: pd.DataFrame) -> str:
    """Return a Markdown table of the mean and range over seeds of each `case` and `measure`."""
    rows, last = [], None
    for (case, measure), values in results.groupby(["case", "measure"], sort=False)["value"]:
        spread = f" ({values.min():.1f} to {values.max():.1f})" if len(values) > 1 else ""
        rows.append([case * (case != last), measure, f"{values.mean():.1f}{spread}", len(values)])
        last = case
    return markdown_table(
        pd.DataFrame(rows, columns=["Case", "Measure", "Mean (range), %", "Seeds"])
    )
