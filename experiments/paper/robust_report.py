"""Writes the robust recipe's tables in docs/results/models.md from the committed results."""

import argparse
from collections.abc import Sequence

import pandas as pd

from experiments.common import grid, publish
from experiments.paper import claims
from experiments.paper.claims import BASELINE
from robust_repr.evaluation.statistics import Estimate, estimate, select

NAMES = {"mr": "MR", "subj": "Subj", "cr": "CR", "sst": "SST"}


def _mean(found: Estimate, sign: str = "") -> str:
    return f"{found.mean:{sign}.1f} ± {found.margin():.1f}"


def _table(rows: Sequence[dict[str, str]]) -> str:
    return publish.markdown_table(pd.DataFrame(rows).fillna(""))


def _gain(robust: pd.DataFrame, ours: pd.DataFrame, alphas: Sequence[float]) -> Estimate:
    first, second = (claims.scores(rows, [BASELINE], alphas) for rows in (robust, ours))
    return claims.pooled(first - second, robust)


def against_the_paper(robust: pd.DataFrame, table1: pd.DataFrame) -> str:
    robust = robust[robust.dataset == robust.test_dataset]
    best, rows, leads = claims.columns(claims.published(1)).max(), [], {}
    for dataset, name in NAMES.items():
        ours, row = select(robust, {"dataset": dataset}), {"": name}
        for alpha in claims.ALPHAS:
            found = claims.pooled(claims.scores(ours, [BASELINE], [alpha]), ours)
            row[f"α = {alpha:g}"] = f"{_mean(found)} ({best[dataset, alpha]:.1f})"
            leads[f"{name}, α = {alpha:g}"] = found.mean - best[dataset, alpha]
        rows.append(
            row | {"Gain over our baseline": _mean(_gain(ours, table1, claims.ALPHAS), "+")}
        )
    worst, gain = min(leads, key=leads.get), _gain(robust, table1, claims.ALPHAS)
    mean = sum(leads.values()) / len(leads)
    return (
        f"{_table(rows)}\n\nOver the 16 columns the recipe is {mean:+.2f} points "
        f"from the paper's best, and its weakest column ({worst}) is {leads[worst]:+.2f}. Its gain "
        f"over our own baseline is {gain.mean:+.2f} ± {gain.margin():.2f}."
    )


def transfer(robust: pd.DataFrame, table2: pd.DataFrame) -> str:
    rows = []
    for source, target in (("mr", "cr"), ("cr", "mr")):
        pair = {"dataset": source, "test_dataset": target}
        ours = select(robust, pair)
        rows.append(
            {
                "": f"{NAMES[source]} → {NAMES[target]}",
                "Robust": _mean(estimate(ours.accuracy)),
                "Gain over our baseline": _mean(_gain(ours, table2, [0]), "+"),
                "Paper's best": f"{select(claims.published(2), pair).accuracy.max():.1f}",
            }
        )
    return _table(rows)


def unlabelled(results: pd.DataFrame) -> str:
    run = results.iloc[0]
    return (
        f"With unlabelled product reviews, MR → CR reaches {run.accuracy:.1f} (one seed). They are "
        f"drawn from the {run.reviews:,} of NLTK's `pros_cons`, less the {run.overlapping:,} that "
        "share a sentence or a run of eight words with CR."
    )


def blocks() -> dict[str, str]:
    robust = grid.read("robust")
    return {
        "tables": against_the_paper(robust, grid.read("table1")),
        "transfer": transfer(robust, grid.read("table2")),
        "unlabelled": unlabelled(grid.read("robust_unlabelled")),
    }


def main(argv: Sequence[str] | None = None) -> None:
    argparse.ArgumentParser(description=__doc__).parse_args(argv)
    for name, markdown in blocks().items():
        publish.fill("docs/results/models.md", name, markdown)


if __name__ == "__main__":
    main()
