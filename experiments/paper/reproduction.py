"""Writes the tables and plots of docs/results/reproduction.md from the committed results."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from experiments.common.grid import read
from experiments.common.publish import IMAGES, fill, markdown_table
from experiments.paper import claims, plots
from experiments.paper.claims import ALPHAS, BASELINE, BOTH, SETTINGS, gain, label, pooled, scores
from experiments.paper.plots import NAMES
from robust_repr._core.output import atomic_path, write_text
from robust_repr.evaluation.statistics import Estimate, estimate, select, summarise

CLAIMS = {
    "The regulariser is best in 15 of 16 columns": (
        "best setting with λ minus best without, mean over α"
    ),
    "Accuracy falls less under noise than with dropout": (
        "accuracy lost at α = 0.3: dropout minus regulariser"
    ),
    "With dropout it is best at α = 0.3": "β = 0.5, λ = 0.01 minus β = 0.5 alone, at α = 0.3",
    "It transfers better across domains": "mean of the four λ minus the baseline, in Table 2",
    "It converges only a little later": "time to the chosen epoch, λ = 0.01 over λ = 0",
}


def show(found: Estimate, sign: str = "", comparisons: int = 1, digits: int = 1) -> str:
    return f"{found.mean:{sign}.{digits}f} ± {found.margin(comparisons):.{digits}f}"


def show_gain(found: Estimate, comparisons: int = 1) -> str:
    return show(found, "+", comparisons, 2)


def corpus(rows: pd.DataFrame) -> str:
    return " → ".join(dict.fromkeys(NAMES[rows[c].iloc[0]] for c in ("dataset", "test_dataset")))


def verdict_table(
    table1: pd.DataFrame, history: pd.DataFrame, table2: pd.DataFrame
) -> pd.DataFrame:
    found, rows = claims.verdicts(table1, history, table2), []
    for (claim, test), row in zip(CLAIMS.items(), found.itertuples(), strict=True):
        form = "{:.2f}×".format if row.Index == claims.CLAIMS else "{:+.2f}".format
        ours = f"{form(row.ours)} ({form(row.low)} to {form(row.high)})"
        rows.append((f"{row.Index}. {claim}", test, form(row.paper), ours, f"**{row.verdict}**"))
    return pd.DataFrame(rows, columns=["Claim", "Measured as", "Paper", "Ours", "Verdict"])


def counts(table1: pd.DataFrame, table2: pd.DataFrame) -> str:
    """Return a Markdown list of the claims counted as the paper counts them, and of cell tests."""
    won = (claims.lead_by_column(table1) > 0).sum()
    noisiest = claims.columns(table1).xs(0.3, axis=1, level="alpha")
    top = (noisiest.loc[BOTH] == noisiest.max()).sum()
    cells = summarise(
        select(table1, {"noise": "mask"}), ["beta", "lambda"], {"beta": 0, "lambda": 0}
    )
    clear = cells[cells["p_holm"] < 0.05]["difference"]
    transfer = pooled(gain(table2, claims.REGULARISER, claims.DROPOUT), table2)
    return (
        f"- Counted as the paper counts, the regulariser is best in {won} of 16 columns. It has "
        "five of the nine rows, so chance alone would give it about 9.\n"
        f"- β = 0.5, λ = 0.01 is the best row at α = 0.3 on {top} of 4 data sets.\n"
        f"- Of Table 1's {cells['p_holm'].count()} differences from the baseline, "
        f"{(clear > 0).sum()} are gains and {(clear < 0).sum()} are losses at the 5% level after "
        "Holm's correction.\n"
        f"- Across domains, the four λ lead the three β on average by {show_gain(transfer)}."
    )


def beside_paper(results: pd.DataFrame, paper: pd.DataFrame, dataset: str) -> pd.DataFrame:
    """Return one data set's table: our means with 95% intervals, and the paper's in brackets."""
    ours, theirs = (select(rows, {"dataset": dataset}) for rows in (results, paper))
    table = {corpus(ours): list(map(label, SETTINGS))}
    for alpha in sorted(set(theirs["alpha"])):
        table[f"α = {alpha:g}"] = [
            f"{show(pooled(scores(ours, [each], [alpha]), ours))} "
            f"({scores(theirs, [each], [alpha]).mean():.1f})"
            for each in SETTINGS
        ]
    return pd.DataFrame(table)


def transfer_table(table2: pd.DataFrame) -> pd.DataFrame:
    table = {"Setting": list(map(label, SETTINGS))}
    for dataset in ("mr", "cr"):
        cells = beside_paper(table2, claims.published(2), dataset)
        table[cells.columns[0]] = list(cells.iloc[:, 1])
    return pd.DataFrame(table)


def gain_table(table1: pd.DataFrame, table2: pd.DataFrame) -> pd.DataFrame:
    settings = SETTINGS[1:]
    table = {"Setting": list(map(label, settings))}
    for name, ours, number, alpha in [
        ("Clean", table1, 1, 0.0),
        ("α = 0.3", table1, 1, 0.3),
        ("Across domains", table2, 2, 0.0),
    ]:
        table[name] = [
            f"{show_gain(pooled(gain(ours, [each], alphas=[alpha]), ours), len(settings))} "
            f"({gain(claims.published(number), [each], alphas=[alpha]).mean():+.2f})"
            for each in settings
        ]
    return pd.DataFrame(table)


def inflation(results: pd.DataFrame, history: pd.DataFrame) -> pd.Series:
    """Return what choosing the epoch on the test set would add to each fold's clean accuracy."""
    epochs = history.merge(results[["run", "best_epoch"]].drop_duplicates())
    chosen = epochs[epochs["epoch"] == epochs["best_epoch"]].set_index("run")["test_accuracy"]
    bias = epochs.groupby("run")["test_accuracy"].max() - chosen
    return scores(results.assign(bias=results["run"].map(bias)), SETTINGS, [0], "bias")


def agreement(results: pd.DataFrame, history: pd.DataFrame, paper: pd.DataFrame) -> pd.DataFrame:
    ours, theirs = claims.columns(results), claims.columns(paper)
    gaps, rows = ours - theirs, []
    groups = [(corpus(part), [name], part) for name, part in results.groupby("dataset", sort=False)]
    for name, datasets, part in [*groups, ("All", list(results["dataset"].unique()), results)]:
        cells = gaps[datasets].to_numpy()
        rows.append(
            {
                "Data": name,
                "Our mean": f"{ours[datasets].to_numpy().mean():.2f}",
                "Paper's": f"{theirs[datasets].to_numpy().mean():.2f}",
                "Difference": f"{cells.mean():+.2f}",
                "Worst cell": f"{cells.min():+.1f}",
                "Cells more than 2 points below the paper": f"{(cells < -2).sum()} of {cells.size}",
                "Gain if test data chose the epoch": show_gain(
                    pooled(inflation(part, history), part)
                ),
            }
        )
    return pd.DataFrame(rows)


def noise_table(table1: pd.DataFrame, noise: str) -> pd.DataFrame:
    """Return the baseline's accuracy under `noise`, and each other setting's gain over it."""
    noisy = select(table1, {"noise": noise})
    table = {"Setting": list(map(label, SETTINGS))}
    cells = noisy.groupby(["dataset", "alpha"], sort=False)
    for (dataset, alpha), rows in cells:
        gains = [pooled(gain(rows, [each], alphas=[alpha], noise=noise), rows) for each in SETTINGS]
        table[f"{NAMES[dataset]}, α = {alpha:g}"] = [
            show(pooled(scores(rows, [BASELINE], [alpha], noise=noise), rows)),
            *(show(found, "+", len(SETTINGS) - 1) for found in gains[1:]),
        ]
    return pd.DataFrame(table)


def penalty_table(table1: pd.DataFrame, authors: pd.DataFrame) -> pd.DataFrame:
    rows = []
    settings = list(dict.fromkeys(zip(authors["beta"], authors["lambda"], strict=True)))
    for setting in settings:
        for name, results in (("Equation 1", table1), ("authors'", authors)):
            row = {"Setting": label(setting), "Penalty": name}
            for dataset in authors["dataset"].unique():
                part = select(results, {"dataset": dataset})
                for alpha in (0, 0.3):
                    gaps = scores(part, [setting], [alpha]) - scores(table1, [BASELINE], [alpha])
                    found = pooled(gaps, part)
                    row[f"{NAMES[dataset]}, α = {alpha:g}"] = show(found, "+", 2 * len(settings))
            rows.append(row)
    return pd.DataFrame(rows)


def schedule_table(slow: pd.DataFrame, history: pd.DataFrame, fast: pd.DataFrame) -> pd.DataFrame:
    """Compare the authors' slow schedule with ours. Runs are few, so means come with ranges."""

    def span(values: pd.Series, sign: str = "") -> str:
        values = values.dropna()
        form = f"{{:{sign}.1f}}".format
        return f"{form(values.mean())} ({form(values.min())} to {form(values.max())})"

    rows = []
    for _, part in slow.groupby(["dataset", "test_dataset"], sort=False):
        for alpha in sorted({0, 0.3} & set(part["alpha"])):
            baseline = scores(part, [BASELINE], [alpha])
            rows.append(
                {
                    "Data": f"{corpus(part)}, α = {alpha:g}",
                    "Runs": len(baseline),
                    "Baseline at 1e-4": span(baseline),
                    "Minus baseline at 1e-3": span(
                        baseline - scores(fast, [BASELINE], [alpha]), "+"
                    ),
                    "Gain of β = 0.5, λ = 0.01": span(gain(part, [BOTH], alphas=[alpha]), "+"),
                    "Mean epoch chosen": f"{part['best_epoch'].mean():.0f}",
                    "Gain if test data chose the epoch": ""
                    if alpha
                    else span(inflation(part, history), "+"),
                }
            )
    return pd.DataFrame(rows)


def prior_table(prior: pd.DataFrame) -> pd.DataFrame:
    names = {
        "predicted_positive_share": "Called positive",
        "positive_recall": "Right on positives",
        "negative_recall": "Right on negatives",
        "accuracy": "Accuracy",
        "accuracy_at_true_share": "Accuracy with the threshold moved",
    }
    cells = {name: [show(estimate(prior[column]))] for column, name in names.items()}
    return pd.DataFrame({"Truly positive": f"{prior['true_positive_share'][0]:.1f}", **cells})


def three_classes(sst3: pd.DataFrame, table1: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for name, results in (("three classes", sst3), ("two", select(table1, {"dataset": "sst"}))):
        found = [show(pooled(scores(results, [BASELINE], [a]), results)) for a in ALPHAS]
        rows.append([f"ours, {name}", *found])
    paper = select(claims.published(1), {"dataset": "sst"})
    rows.append(["paper", *(f"{scores(paper, [BASELINE], [a]).mean():.1f}" for a in ALPHAS)])
    return pd.DataFrame(rows, columns=["SST, baseline", *(f"α = {a:g}" for a in ALPHAS)])


def sections() -> dict[str, str]:
    table1, table2 = read("table1"), read("table2")
    history1, history2 = read("table1_history"), read("table2_history")
    paper1, paper2 = claims.published(1), claims.published(2)
    slow = read("best_chance_schedule"), read("best_chance_schedule_history")
    tables = {
        "verdicts": [verdict_table(table1, history1, table2)],
        "gains": [gain_table(table1, table2)],
        "agreement1": [agreement(table1, history1, paper1)],
        "table1": [beside_paper(table1, paper1, dataset) for dataset in NAMES],
        "table2": [transfer_table(table2)],
        "agreement2": [agreement(table2, history2, paper2)],
        "prior": [prior_table(read("best_chance_prior"))],
        "gaussian": [noise_table(table1, "gaussian")],
        "penalty": [penalty_table(table1, read("best_chance_penalty"))],
        "schedule": [schedule_table(*slow, pd.concat([table1, table2], ignore_index=True))],
        "sst3": [three_classes(read("best_chance_sst3"), table1)],
    }
    filled = {name: "\n\n".join(map(markdown_table, parts)) for name, parts in tables.items()}
    vectors = ", ".join(f"`{name}`" for name in sorted({*table1["vectors"], *table2["vectors"]}))
    return filled | {
        "counts": counts(table1, table2),
        "vectors": f"Our figures use the word vectors {vectors}; the paper's use Google News.",
    }


def main(argv: Sequence[str] | None = None) -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--output_dir", type=Path, help="write here, and leave the docs alone")
    folder = flags.parse_args(argv).output_dir
    for name, markdown in sections().items():
        if folder:
            write_text(folder / f"{name}.md", markdown + "\n")
        else:
            fill("docs/results/reproduction.md", name, markdown)
    table1 = read("table1")
    figures = {
        "reproduction": plots.gains(table1, read("table2")),
        "accuracy_by_alpha": plots.accuracy_by_alpha(table1),
        "figure1": plots.convergence(read("figure1"), read("figure1_history")),
        "lambda": plots.effect_of_lambda(table1),
    }
    for name, figure in figures.items():
        with atomic_path((folder or IMAGES) / f"{name}.png") as path:
            figure.savefig(path, dpi=110)


if __name__ == "__main__":
    main()
