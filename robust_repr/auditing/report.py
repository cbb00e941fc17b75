"""What an audit found."""

from robust_repr._core.folders import atomic_folder
from robust_repr._core.output import PathLike, write_csv, write_text
from robust_repr.auditing import console, findings, gate, page
from robust_repr.auditing.results import Results

FILES = ("audit.csv", "classes.csv", "flips.csv", "junit.xml", "report.html")


class Report(Results):
    """Print it for a summary; a notebook shows the whole page. Scores are in percent.

    Attributes:
        table: A row for each model, noise and level, and one for its "clean" texts. For multi-label
            data, `f1` (micro) and `macro_f1` take the place of `accuracy`.
        by_class: The same scores within each true class (without labels, each predicted one).
        flips: Every prediction that changed, with the text before and after.
        notes: What was skipped, and what limits the results.
        skipped: For each noise or attack that could not run, the reason.
        missing: Those of the skipped that were asked for by name.
    """

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write audit.csv, classes.csv, flips.csv, junit.xml and the self-contained report.html.

        Args:
            folder: Where they go. Either all of them are written or none.
            overwrite: Whether earlier results may be replaced.
        """
        verdicts = gate.checks(self, gate.Limits())
        write_folder(
            self, verdicts, folder, overwrite, "Choose another folder, or pass overwrite=True."
        )

    def __repr__(self) -> str:
        return console.summary(self)

    def _repr_html_(self) -> str:
        return page.fragment(self)


def write_folder(
    results: Results, verdicts: list[gate.Check], folder: PathLike, overwrite: bool, remedy: str
) -> None:
    with atomic_folder(folder, FILES, overwrite, remedy) as scratch:
        by_class = findings.ranked_classes(results.by_class)
        write_csv(scratch / "audit.csv", results.table.round(4))
        write_csv(scratch / "classes.csv", by_class.round(4), for_people=True)
        write_csv(scratch / "flips.csv", results.flips, for_people=True)
        write_text(scratch / "junit.xml", gate.junit_xml(verdicts))
        write_text(scratch / "report.html", page.document(results))
