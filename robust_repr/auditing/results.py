"""The numbers and notes that an audit gathers."""

from dataclasses import dataclass

import pandas as pd

from robust_repr.auditing.wording import Wording


@dataclass(frozen=True, repr=False, eq=False)
class Results:
    """The fields of a `Report`, which the console, the page and the gate all read."""

    table: pd.DataFrame
    by_class: pd.DataFrame
    flips: pd.DataFrame
    notes: list[str]
    skipped: dict[str, str]
    missing: list[str]
    wording: dict[str, Wording]
