"""Means and paired differences with t intervals, for runs that may share training data."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from ..errors import InputError

CELL = ["dataset", "test_dataset", "noise", "alpha"]
PAIR = ["seed", "fold"]


@dataclass(frozen=True)
class Estimate:
    """A mean of `count` values, with its standard error and degrees of freedom.

    With only one value, the error and the interval are NaN.
    """

    mean: float
    error: float
    degrees: float
    count: int

    def margin(self, comparisons: int = 1) -> float:
        """Return half the width of the 95% interval, Bonferroni-corrected for `comparisons`."""
        return float(special.stdtrit(self.degrees, 1 - 0.025 / comparisons)) * self.error

    def interval(self, comparisons: int = 1) -> tuple[float, float]:
        """Return the ends of the 95% interval, Bonferroni-corrected for `comparisons`."""
        return self.mean - self.margin(comparisons), self.mean + self.margin(comparisons)

    @property
    def p_value(self) -> float:
        """The two-sided p-value of a t test against a true mean of zero."""
        if self.error == 0:
            return float(self.mean == 0)
        return float(2 * special.stdtr(self.degrees, -abs(self.mean) / self.error))


def estimate(values: ArrayLike, overlap: float = 0.0) -> Estimate:
    """Return the mean of `values`, which may be paired differences, with its standard error.

    Folds share most of their training data, so their scores vary less than independent ones would.
    `overlap`, the ratio of test to training examples, applies the correction of Nadeau and Bengio
    (2003): the variance of the mean is (1/n + overlap) s² in place of s²/n.

    >>> round(estimate([80, 81, 82]).margin(), 2)
    2.48
    """
    sample = np.asarray(values, dtype=float)
    count = len(sample)
    if count < 2:
        return Estimate(float(sample[0]) if count else math.nan, math.nan, math.nan, count)
    variance = (1 / count + overlap) * sample.var(ddof=1)
    return Estimate(float(sample.mean()), math.sqrt(variance), count - 1, count)


def average(estimates: Sequence[Estimate]) -> Estimate:
    """Return the mean of independent estimates, with Welch–Satterthwaite degrees of freedom."""
    variance = sum(each.error**2 for each in estimates)
    spread = sum(each.error**4 / each.degrees for each in estimates)
    return Estimate(
        sum(each.mean for each in estimates) / len(estimates),
        math.sqrt(variance) / len(estimates),
        variance**2 / spread if spread else min(each.degrees for each in estimates),
        sum(each.count for each in estimates),
    )


def holm(p_values: ArrayLike) -> np.ndarray:
    """Return p-values adjusted by Holm's step-down method. A NaN stays NaN and is not counted."""
    raw = np.asarray(p_values, dtype=float)
    order = np.argsort(raw)[: np.count_nonzero(~np.isnan(raw))]
    adjusted = np.full(len(raw), np.nan)
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def overlap_of(rows: pd.DataFrame) -> float:
    """Return the runs' ratio of test to training examples, or 0 if they all share one test set."""
    if rows["test_part" if "test_part" in rows else "fold"].nunique() < 2:
        return 0.0
    return float(rows["examples"].mean() / rows["train_examples"].mean())


def select(results: pd.DataFrame, wanted: Mapping[str, Any]) -> pd.DataFrame:
    """Return the rows of `results` that have the value `wanted[column]` in each named column."""
    keep = np.ones(len(results), bool)
    for column, value in wanted.items():
        keep &= (results[column] == value).to_numpy()
    return results[keep]


def paired_difference(
    rows: pd.DataFrame, baseline: pd.DataFrame, metric: str = "accuracy"
) -> Estimate:
    """Return the mean of `rows` minus `baseline`, paired by seed, fold, noise and alpha.

    Where a run has several rows, its differences are averaged first: they are not independent.
    """
    keys = [*CELL, *PAIR]
    if rows.duplicated(keys).any() or baseline.duplicated(keys).any():
        raise InputError("Cannot pair these rows: one side mixes several settings. Select one.")
    pairs = rows.merge(baseline[[*keys, metric]], on=keys, suffixes=("", "_baseline"))
    gaps = pairs.assign(gap=pairs[metric] - pairs[f"{metric}_baseline"]).groupby(PAIR)["gap"]
    return estimate(gaps.mean(), overlap_of(pairs))


def summarise(
    results: pd.DataFrame,
    by: Sequence[str],
    baseline: Mapping[str, Any] | None = None,
    metric: str = "accuracy",
) -> pd.DataFrame:
    """Return the mean of a metric for each data set, noise, alpha and setting.

    Args:
        results: The `results` of a sweep.
        by: The columns that distinguish the settings, such as `lambda`.
        baseline: The values of those columns for the setting that others are compared with.
        metric: The column to average.

    Returns:
        A table in which `margin` is half the width of the mean's 95% interval. With a baseline,
        `difference` is the paired gain over it. `difference_margin` and `p_holm` are corrected for
        the number of comparisons in the table.
    """
    records, gains = [], []
    for cell, group in results.groupby(CELL, sort=False):
        for _, rows in group.groupby([*CELL, *by], sort=False, dropna=False):
            mean = estimate(rows[metric], overlap_of(rows))
            setting = {column: rows[column].iloc[0] for column in by}
            names = dict(zip(CELL, cell, strict=True)) | setting
            records.append(names | {"runs": mean.count, metric: mean.mean, "margin": mean.margin()})
            if baseline is not None:
                gain = paired_difference(rows, select(group, baseline), metric)
                is_baseline = not select(rows, baseline).empty
                gains.append(dataclasses.replace(gain, error=math.nan) if is_baseline else gain)
    table = pd.DataFrame(records)
    if baseline is not None:
        comparisons = max(1, sum(not math.isnan(gain.error) for gain in gains))
        table["difference"] = [gain.mean for gain in gains]
        table["difference_margin"] = [gain.margin(comparisons) for gain in gains]
        table["p_holm"] = holm([gain.p_value for gain in gains])
    return table
