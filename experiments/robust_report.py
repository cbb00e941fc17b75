"""The tables and the plot of docs/recipes.md, from the committed results. It trains nothing."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from experiments import claims, grid, publish
from experiments.claims import BASELINE, BOTH
from experiments.robust import ABLATION, ABLATION_NOISES
from robust_repr._core.output import atomic_path
from robust_repr._core.settings import public_name
from robust_repr.evaluation.statistics import Estimate, estimate, select
from robust_repr.recipes import RECIPES, resolve_settings

NAMES = {"mr": "MR", "subj": "Subj", "cr": "CR", "sst": "SST"}
HELD_OUT = "chat"
PEERS = ("TF-IDF", "fastText", "fastText, subwords")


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


def _contenders(audits: pd.DataFrame) -> dict[str, pd.DataFrame]:
    cnns = audits[audits.model.isin(RECIPES)].groupby(["vectors", "model"], sort=False)
    names = {"paper": "Baseline", "robust": "Robust"}
    return {f"{names[model]}, {vectors.split('-')[0]}": rows for (vectors, model), rows in cnns}


def losses(audits: pd.DataFrame) -> str:
    """Points lost to the noises that the recipe is built for."""
    conditions = {
        "An inner typo in every word of four letters or more": ("inner_typo", 1.0),
        "… in 30% of them": ("inner_typo", 0.3),
        "Every word in the wrong case": ("case", 1.0),
        "A look-alike letter in every word": ("lookalike", 1.0),
        "An invisible character in every word": ("invisible", 1.0),
        "The worst single typo, of 8 tries a word": ("worst_typo", None),
        "Chat spellings at α = 0.3 (held out)": (HELD_OUT, 0.3),
    }
    rows = []
    for title, (noise, alpha) in conditions.items():
        wanted = {"noise": noise} | ({} if alpha is None else {"alpha": alpha})
        cells = {
            n: _mean(estimate(select(r, wanted)["drop"])) for n, r in _contenders(audits).items()
        }
        rows.append({"Points lost": title, **cells})
    sizes = {name: f"{rows.megabytes.max():.0f}" for name, rows in _contenders(audits).items()}
    return _table([*rows, {"Points lost": "(Model file, MB)", **sizes}])


def against_peers(audits: pd.DataFrame) -> str:
    models = {name: rows for name, rows in _contenders(audits).items() if "Robust" in name}
    models |= {name: select(audits, {"model": name}) for name in PEERS}
    means = {
        name: rows[rows.alpha.isin([0, 0.3])].groupby("noise", sort=False).accuracy
        for name, rows in models.items()
    }
    cells = {
        name: groups.mean().map("{:.1f}".format) + groups.std().map(" ({:.1f})".format)
        for name, groups in means.items()
    }
    return publish.markdown_table(pd.DataFrame(cells).rename_axis("Noise").reset_index())


def ablation(results: pd.DataFrame) -> str:
    def runs(change: dict[str, object]) -> pd.DataFrame:
        settings = resolve_settings("robust", **change).to_dict()
        varied = {name for each in ABLATION.values() for name in each}
        return select(results, {public_name(name): settings[name] for name in varied})

    def by_seed(rows: pd.DataFrame, noise: str, alpha: float) -> pd.DataFrame:
        return select(rows, {"noise": noise, "alpha": alpha}).set_index("seed")

    titles, rows = ("Clean", "30% masked", "All words misspelt", "30% look-alikes"), []
    for name, change in ABLATION.items():
        row = {"": name}
        for title, level in zip(titles, ABLATION_NOISES, strict=True):
            ours, whole = (by_seed(runs(each), *level).accuracy for each in (change, {}))
            row[title] = _mean(estimate(ours - whole), "+") if change else _mean(estimate(ours))
        clean = by_seed(runs(change), "mask", 0)
        row["Confidence minus accuracy"] = (
            f"{(100 * clean.confidence - clean.accuracy).mean():+.1f}"
        )
        rows.append(row)
    return _table(rows)


def headline(robust: pd.DataFrame, table1: pd.DataFrame, path: Path) -> None:
    import matplotlib.pyplot as plt

    lines = {
        "baseline CNN": (table1, BASELINE, "#444444"),
        "the paper's best (β = 0.5, λ = 0.01)": (table1, BOTH, "#0072B2"),
        "--recipe=robust": (robust[robust.dataset == robust.test_dataset], BASELINE, "#D55E00"),
    }
    panels = {
        "mask": ("share of words masked", claims.ALPHAS),
        "inner_typo": ("share of longer words with a typo", (0, 0.3, 1)),
    }
    figure, axes = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
    for axis, (noise, (title, alphas)) in zip(axes, panels.items(), strict=True):
        for label, (rows, setting, colour) in lines.items():
            found = [
                claims.pooled(
                    claims.scores(rows, [setting], [a], noise=noise if a else "mask"), rows
                )
                for a in alphas
            ]
            axis.plot(alphas, [each.mean for each in found], "o-", color=colour, label=label, ms=4)
            bounds = zip(*(each.interval() for each in found), strict=True)
            axis.fill_between(alphas, *bounds, color=colour, alpha=0.15, linewidth=0)
        axis.set(xlabel=title, xticks=alphas)
        axis.spines[["top", "right"]].set_visible(False)
    axes[0].set_ylabel("accuracy, mean of MR, Subj, CR, SST")
    axes[1].legend(frameon=False, loc="lower left")
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=130)


def blocks() -> dict[str, str]:
    robust, audits = grid.read("robust"), grid.read("robust_audit")
    return {
        "tables": against_the_paper(robust, grid.read("table1")),
        "transfer": transfer(robust, grid.read("table2")),
        "losses": losses(audits),
        "peers": against_peers(audits),
        "ablation": ablation(grid.read("robust_ablation")),
    }


def main(argv: Sequence[str] | None = None) -> None:
    argparse.ArgumentParser(description=__doc__).parse_args(argv)
    for name, markdown in blocks().items():
        publish.fill("docs/recipes.md", name, markdown)
    headline(grid.read("robust"), grid.read("table1"), publish.IMAGES / "headline.png")


if __name__ == "__main__":
    main()
