"""The audit's `Report`, its printed summary and its files."""

import textwrap
from collections.abc import Iterator

import pandas as pd

from .._core.folders import atomic_folder
from .._core.output import PathLike, terminal_safe, write_csv, write_text
from .._core.pages import counted
from ..data.labels import answer_text
from . import findings, gate, page
from .results import Results

FILES = (
    "audit.csv",
    "classes.csv",
    "flips.csv",
    "failures.csv",
    "junit.xml",
    "report.html",
    "comparison.csv",
    "worse.csv",
)
_WORSE_SHOWN = 5


class Report(Results):
    """The results of an audit, in percent. Print it for a summary; a notebook shows the full page.

    Attributes:
        table: A row for each model, noise and strength, and one for "clean" texts. For multi-label
            data, `f1` (micro) and `macro_f1` take the place of `accuracy`.
        by_class: The same scores within each true class (without labels, each predicted one).
        flips: Every prediction that changed, with the text before and after.
        failures: The clean texts that a model gets wrong, with the true (`expected`) and
            predicted (`given`) label.
        comparison: For each model after the first, its paired `difference` from the first on clean
            text: a row for all texts, whose `label` is None, and one for each class.
        worse: The clean texts that the first model gets right and a later one wrong.
        notes: What was skipped, and what limits the results.
        skipped: For each noise or attack that could not run, the reason.
        missing: The skipped noises and attacks that were asked for by name.
    """

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write audit.csv, classes.csv, flips.csv, junit.xml and the self-contained report.html.

        Labels add failures.csv. Several models add comparison.csv and worse.csv.

        Args:
            folder: Where the files go. Either all of them are written or none.
            overwrite: Whether earlier results may be replaced.
        """
        verdicts = gate.checks(self, gate.Limits())
        write_folder(
            self, verdicts, folder, overwrite, "Choose another folder, or pass overwrite=True."
        )

    def __repr__(self) -> str:
        return summary(self)

    def _repr_html_(self) -> str:
        return page.fragment(self)


def write_folder(
    results: Results, verdicts: list[gate.Check], folder: PathLike, overwrite: bool, remedy: str
) -> None:
    """Write all the audit's files, or none. `remedy` ends the error if earlier results exist."""
    with atomic_folder(folder, FILES, overwrite, remedy) as scratch:
        by_class = findings.ranked_classes(results.by_class)
        write_csv(scratch / "audit.csv", results.table.round(4))
        write_csv(scratch / "classes.csv", by_class.round(4), for_people=True)
        write_csv(scratch / "flips.csv", results.flips, for_people=True)
        if "drop" in results.table:
            write_csv(scratch / "failures.csv", results.failures, for_people=True)
        if len(results.comparison):
            write_csv(scratch / "comparison.csv", results.comparison.round(4))
            write_csv(scratch / "worse.csv", results.worse, for_people=True)
        write_text(scratch / "junit.xml", gate.junit_xml(verdicts))
        write_text(scratch / "report.html", page.document(results))


def summary(results: Results) -> str:
    """Return the printed summary: any comparison of models, then each model's weaknesses."""
    lines = list(_comparisons(results))
    for model, rows in results.table.groupby("model", sort=False):
        clean = rows.iloc[0]
        lines.append(f"{model}: {_clean_score(clean)}{counted(clean['examples'], 'clean text')}")
        found = findings.weaknesses(results.table, results.by_class, model)
        if len(rows) > 1:
            lines += [*_headlines(results, found, model), "", *_table(rows, found), ""]
    lines += [f"Note: {note}" for note in results.notes]
    return "\n".join(map(terminal_safe, lines)).rstrip()


def _comparisons(results: Results) -> Iterator[str]:
    for _, row in results.comparison[results.comparison["label"].isna()].iterrows():
        yield findings.difference(row)
        classes = findings.worse_classes(results.comparison, row["model"]).head(_WORSE_SHOWN)
        for _, each in classes.iterrows():
            yield (
                f"  {findings.score_name(each, in_class=True)} of '{each['label']}': "
                f"{each['difference']:+.1f} points ({findings.interval(each, 'difference')})"
            )
        worse = results.worse[results.worse["model"] == row["model"]]
        if "difference" in row and len(worse):
            yield f"  It newly gets {counted(len(worse), 'text')} wrong, such as:"
            for each in worse.head(_WORSE_SHOWN).itertuples():
                change = f"{answer_text(each.before)} -> {answer_text(each.after)}"
                yield f"    row {each.row}, {change}: {textwrap.shorten(each.text, 100)}"
        yield ""


def _clean_score(clean: pd.Series) -> str:
    if "f1" in clean:
        return f"micro-F1 {clean['f1']:.1f}% and macro-F1 {clean['macro_f1']:.1f}% on "
    return f"{clean['accuracy']:.1f}% accurate on " if "accuracy" in clean else ""


def _headlines(results: Results, found: list[findings.Weakness], model: str) -> Iterator[str]:
    if not found:
        yield f"  {findings.NOTHING_CLEAR}"
    for weakness in findings.headlines(found, noises=3, attacks=1):
        words = results.wording[weakness.overall["noise"]]
        yield f"  {words.title}"
        yield from (f"    {sentence}" for sentence in findings.account(weakness, words))
        if remedy := findings.remedy(words, results.origins[model]):
            yield f"    {remedy}"


def _table(rows: pd.DataFrame, found: list[findings.Weakness]) -> Iterator[str]:
    """Yield the lines of a text table: each noise's worst strength and its most harmed class."""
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
