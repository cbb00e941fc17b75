"""What an audit found."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from robust_repr._core.output import PathLike, check_output_dir, write_csv, write_text
from robust_repr.auditing import findings, page


@dataclass(frozen=True, repr=False, eq=False)
class Report:
    """Print it for a summary; a notebook shows the whole page. Scores are in percent.

    Attributes:
        table: A row for each model, noise and level, and one for its "clean" texts.
        by_class: The same scores within each true class (without labels, each predicted one).
        flips: Every prediction that changed, with the text before and after.
        notes: What was skipped, and what limits the results.
    """

    table: pd.DataFrame
    by_class: pd.DataFrame
    flips: pd.DataFrame
    notes: list[str]

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write audit.csv, flips.csv and the self-contained report.html."""
        folder = Path(folder)
        remedy = "Choose another folder, or pass overwrite=True."
        check_output_dir(folder, ("audit.csv", "flips.csv", "report.html"), overwrite, remedy)
        write_csv(folder / "audit.csv", self.table.round(4))
        write_csv(folder / "flips.csv", self.flips)
        write_text(folder / "report.html", page.document(self))

    def __repr__(self) -> str:
        return findings.summary(self.table, self.notes)

    def _repr_html_(self) -> str:
        return page.fragment(self)
