"""The test of each of the paper's five claims. They were fixed before any result was seen.

A claim becomes one paired difference, positive where the claim is right. It is estimated on each
data set and averaged over them. The same difference in the paper's own table is its claimed size.
"""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from robust_repr.evaluation.baselines import PUBLISHED
from robust_repr.evaluation.statistics import Estimate, average, estimate, overlap_of

Setting = tuple[float, float]  # β and λ
BASELINE: Setting = (0, 0)
BOTH: Setting = (0.5, 0.01)
DROPOUT: list[Setting] = [(0.3, 0), (0.5, 0), (0.7, 0)]
REGULARISER: list[Setting] = [(0, 0.001), (0, 0.01), (0, 0.1), (0, 1)]
SETTINGS = [BASELINE, *DROPOUT, *REGULARISER, BOTH]
ALPHAS = (0.0, 0.1, 0.2, 0.3)
RUN = ["dataset", "test_dataset", "seed", "fold"]
CLAIMS = 5
SLOWEST_PUBLISHED = 40 / 30


def published(table: int) -> pd.DataFrame:
    """Return the paper's table 1 or 2, in the columns of our own results."""
    rows = pd.read_csv(PUBLISHED)
    return rows[rows["table"] == table].assign(noise="mask", seed=0, fold=0)


def label(setting: Setting) -> str:
    named = [f"{symbol} = {value:g}" for symbol, value in zip("βλ", setting, strict=True) if value]
    return ", ".join(named) or "baseline"


def rows_of(results: pd.DataFrame, settings: Sequence[Setting]) -> pd.DataFrame:
    pairs = zip(results["beta"], results["lambda"], strict=True)
    return results[[pair in settings for pair in pairs]]


def scores(
    results: pd.DataFrame,
    settings: Sequence[Setting],
    alphas: Sequence[float] = ALPHAS,
    column: str = "accuracy",
    noise: str = "mask",
) -> pd.Series:
    """Return each fold's and seed's mean score over these settings and noise levels."""
    rows = rows_of(results, settings)
    return rows[(rows["noise"] == noise) & rows["alpha"].isin(alphas)].groupby(RUN)[column].mean()


def pooled(values: pd.Series, results: pd.DataFrame) -> Estimate:
    """Return the mean over data sets of `values`, which has one entry for each fold and seed."""
    return average(
        [
            estimate(part, overlap_of(results[results["dataset"] == dataset]))
            for dataset, part in values.dropna().groupby("dataset")
        ]
    )


def gain(
    results: pd.DataFrame,
    settings: Sequence[Setting],
    over: Sequence[Setting] = (BASELINE,),
    alphas: Sequence[float] = ALPHAS,
    noise: str = "mask",
) -> pd.Series:
    first, second = (scores(results, side, alphas, noise=noise) for side in (settings, over))
    return first - second


def tuned(results: pd.DataFrame, settings: Sequence[Setting]) -> pd.Series:
    """Return each fold's test score with the setting that did best on its validation set."""
    rows = rows_of(results[results["noise"] == "mask"], settings)
    best = rows.groupby(RUN)["validation_accuracy"].transform("max")
    return rows[rows["validation_accuracy"] == best].groupby(RUN)["accuracy"].mean()


def columns(results: pd.DataFrame) -> pd.DataFrame:
    """Return mean accuracy with a row for each setting, and a column for each data set and α."""
    masked = results[results["noise"] == "mask"]
    return masked.pivot_table("accuracy", ["beta", "lambda"], ["dataset", "alpha"])


def lead_by_column(results: pd.DataFrame) -> pd.Series:
    """Return the best score with the regulariser minus the best without, by data set and α."""
    table = columns(results)
    return table.loc[[*REGULARISER, BOTH]].max() - table.loc[[BASELINE, *DROPOUT]].max()


def smaller_fall(results: pd.DataFrame) -> pd.Series:
    return gain(results, REGULARISER, DROPOUT, [0.3]) - gain(results, REGULARISER, DROPOUT, [0])


def log_time_ratio(results: pd.DataFrame, history: pd.DataFrame) -> pd.Series:
    """Return the log ratio of the time to the chosen epoch at λ = 0.01 to that at λ = 0.

    A run's time is its chosen epoch times its fastest epoch, which other load disturbs least.
    """
    fastest = history.groupby("run")["seconds"].agg(lambda seconds: seconds.diff().min())
    timed = results.assign(log_time=np.log(results["best_epoch"] * results["run"].map(fastest)))
    on, off = [(0, 0.01), BOTH], [BASELINE, (0.5, 0)]
    return scores(timed, on, column="log_time") - scores(timed, off, column="log_time")


def verdict(low: float, high: float, claimed: float) -> str:
    """Judge a claimed gain by our interval from `low` to `high`.

    It holds if the interval lies above 0, and does not hold if the interval is not above 0 and
    excludes the `claimed` size. Otherwise the result is undecided.
    """
    if low > 0:
        return "holds"
    return "does not hold" if high < max(claimed, 0) else "cannot be told apart"


def verdicts(table1: pd.DataFrame, history: pd.DataFrame, table2: pd.DataFrame) -> pd.DataFrame:
    """Return a table of the five claims, with simultaneous 95% intervals and a verdict on each."""
    paper1, paper2 = published(1), published(2)
    with_it, without = [*REGULARISER, BOTH], [BASELINE, *DROPOUT]
    tests = [
        (
            pooled(tuned(table1, with_it) - tuned(table1, without), table1),
            lead_by_column(paper1).mean(),
        ),
        (pooled(smaller_fall(table1), table1), smaller_fall(paper1).mean()),
        (
            pooled(gain(table1, [BOTH], [(0.5, 0)], [0.3]), table1),
            gain(paper1, [BOTH], [(0.5, 0)], [0.3]).mean(),
        ),
        (pooled(gain(table2, REGULARISER), table2), gain(paper2, REGULARISER).mean()),
    ]
    rows = []
    for ours, claimed in tests:
        low, high = ours.interval(CLAIMS)
        rows.append((claimed, ours.mean, low, high, verdict(low, high, claimed)))

    ratio = pooled(log_time_ratio(table1, history), table1)
    mean, low, high = map(math.exp, (ratio.mean, *ratio.interval(CLAIMS)))
    spare = SLOWEST_PUBLISHED - high, SLOWEST_PUBLISHED - low
    rows.append((SLOWEST_PUBLISHED, mean, low, high, verdict(*spare, 0)))
    names = ["paper", "ours", "low", "high", "verdict"]
    return pd.DataFrame(rows, columns=names, index=pd.RangeIndex(1, CLAIMS + 1, name="claim"))
