"""An audit as plain text."""

from collections.abc import Iterator

import pandas as pd

from robust_repr._core.output import terminal_safe
from robust_repr.auditing import findings
from robust_repr.auditing.results import Results


def summary(results: Results) -> str:
    lines: list[str] = []
    for model, rows in results.table.groupby("model", sort=False):
        clean = rows.iloc[0]
        lines.append(f"{model}: {_clean_score(clean)}{clean['examples']:,} clean texts")
        found = findings.weaknesses(results.table, results.by_class, model)
        lines += [*_headlines(results, found), "", *_table(rows, found), ""]
    lines += [f"Note: {note}" for note in results.notes]
    return "\n".join(map(terminal_safe, lines)).rstrip()


def _clean_score(clean: pd.Series) -> str:
    if "f1" in clean:
        return f"micro-F1 {clean['f1']:.1f}% and macro-F1 {clean['macro_f1']:.1f}% on "
    return f"{clean['accuracy']:.1f}% accurate on " if "accuracy" in clean else ""


def _headlines(results: Results, found: list[findings.Weakness]) -> Iterator[str]:
    if not found:
        yield f"  {findings.NOTHING_CLEAR}"
    for weakness in findings.headlines(found, noises=3, attacks=1):
        words = results.wording[weakness.overall["noise"]]
        yield f"  {words.title}. {findings.account(weakness, words)}"
        yield f"    {words.advice}"


def _table(rows: pd.DataFrame, found: list[findings.Weakness]) -> Iterator[str]:
    """Each noise at its most harmful level, and the class that it clearly harms most."""
    loss, worst = findings.loss_column(rows), findings.worst_levels(rows)
    in_class = {weakness.overall["noise"]: weakness.in_class for weakness in found}
    width = max(map(len, worst["noise"]))

    def line(*cells: str) -> str:
        name, level, accuracy, size, span, queries, harmed = cells
        accuracy = f"  {accuracy:>8}" if loss == "drop" else ""
        scores = f"{accuracy}  {size:>7}  {span:>14}  {queries:>7}"
        return f"  {name:{width}}  {level:<9}{scores}  {harmed}".rstrip()

    name = findings.score_name(rows)
    yield line("", "level", name, loss, "95% interval", "queries", "worst class")
    for _, row in worst.iterrows():
        harmed = in_class.get(row["noise"])
        yield line(
            row["noise"],
            findings.level(row),
            f"{row[findings.score_column(rows)]:.1f}",
            f"{row[loss]:.1f}",
            findings.interval(row, loss),
            f"{row['queries']:.0f}" if findings.is_attack(row) else "",
            "" if harmed is None else f"{harmed[loss]:4.1f} {harmed['label']}",
        )
