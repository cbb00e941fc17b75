"""The tables of docs/results/benchmark.md and the README's headline, from the committed results."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from experiments.benchmark import noises
from experiments.benchmark.baselines import PEERS
from experiments.benchmark.models import (
    ABLATION,
    CASCADE,
    COMPARED,
    DEFAULT,
    ENCODER,
    ENGLISH,
    FEW_SHOT,
    FURTHER,
    TRANSFORMER,
    UNDER_EVERY_NOISE,
    UNLABELLED,
)
from experiments.benchmark.timing import HEADLINE
from experiments.common import datasets, publish
from robust_repr._core.output import atomic_path

NAMES = {DEFAULT: "Ours", UNLABELLED: "With `--unlabelled`", ENCODER: "`--model=encoder`"}
NAMES[CASCADE] = "`--model=cascade`"
CONTENDERS = [DEFAULT, ENCODER, *PEERS]


def read(name: str) -> pd.DataFrame:
    table = pd.read_csv(publish.RESULTS / f"{name}.csv")
    if "macro_f1" in table:
        table["score"] = table.accuracy.mask(table.task == "goemotions", table.macro_f1)
    return table


def by_seed(results: pd.DataFrame, task: str, model: str, noise: str = "clean") -> pd.Series:
    """Each seed's score, as a mean over the draws of the noise."""
    chosen = (results.task == task) & (results.model == model) & (results.noise == noise)
    return results[chosen].groupby("seed").score.mean()


def mean_score(results: pd.DataFrame, model: str, noise: str) -> float:
    means = [by_seed(results, task, model, noise).mean() for task in ENGLISH]
    return sum(means) / len(means)


def _cell(scores: pd.Series) -> str:
    if scores.empty:
        return ""
    return f"{scores.mean():z.1f}" + (f" ({scores.std():.1f})" if len(scores) > 1 else "")


def _table(rows: Sequence[dict[str, str]]) -> str:
    return publish.markdown_table(pd.DataFrame(rows).fillna(""))


def scores(
    results: pd.DataFrame, noise: str, tasks: Sequence[str] = (*COMPARED, "goemotions")
) -> str:
    """A row for each task, with the best mean in bold."""
    rows = []
    for task in tasks:
        found = {
            m: by_seed(results, task, m, noise) for m in (DEFAULT, UNLABELLED, CASCADE, *CONTENDERS)
        }
        means = {model: round(each.mean(), 1) for model, each in found.items() if len(each)}
        row = {"": datasets.TITLES[task]}
        for model, each in found.items():
            is_best = model in means and means[model] == max(means.values())
            row[NAMES.get(model, model)] = f"**{_cell(each)}**" if is_best else _cell(each)
        rows += [row] if means else []
    return _table(
        [{name: row[name] for name in row if any(each[name] for each in rows)} for row in rows]
    )


def losses(results: pd.DataFrame) -> str:
    rows = []
    for noise, title in noises.TITLES.items():
        row = {"Points lost": title}
        for task in UNDER_EVERY_NOISE:
            for model in (DEFAULT, "TF-IDF"):
                lost = by_seed(results, task, model) - by_seed(results, task, model, noise)
                row[f"{datasets.TITLES[task]}: {NAMES.get(model, model)}"] = _cell(lost)
        rows.append(row)
    return _table(rows)


def hatecheck(results: pd.DataFrame) -> str:
    columns = {
        "clean": "Accuracy on the tweets",
        "hatecheck": "Recall, plain",
        "hatecheck_disguised": "Recall, disguised",
    }
    return _table([
        {"": NAMES.get(model, model)}
        | {title: _cell(by_seed(results, "offensive", model, n)) for n, title in columns.items()}
        for model in (DEFAULT, "TF-IDF")
    ])  # fmt: skip


def micro_f1(results: pd.DataFrame) -> str:
    rows = results[results.task == "goemotions"].set_index(["model", "noise"]).micro_f1
    ours, theirs = (
        f"{rows[m, 'clean']:.1f} and {rows[m, 'human']:.1f}" for m in (DEFAULT, "TF-IDF")
    )
    return (
        f"On GoEmotions, micro-F1 clean and misspelt is {ours} for ours, and {theirs} for TF-IDF."
    )


def transformer(results: pd.DataFrame) -> str:
    tuned, frozen = (_cell(by_seed(results, HEADLINE, m)) for m in (TRANSFORMER, "Frozen MiniLM"))
    return (
        f"With its defaults it scores {tuned} on [ten-shot Banking77](benchmark.md), where the "
        f"frozen MiniLM scores {frozen}."
    )


def ablation(results: pd.DataFrame) -> str:
    titles = {"clean": "clean", "human": "human", "leet": "digits"}
    first = results[(results.seed == 0) & (results.draw == 0)]
    return _table([
        {"": "The recipe" if model == DEFAULT else model}
        | {
            f"{datasets.TITLES[task]}: {title}": _cell(by_seed(first, task, model, noise))
            for task in FEW_SHOT
            for noise, title in titles.items()
        }
        for model in (DEFAULT, *ABLATION)
    ])  # fmt: skip


def costs(results: pd.DataFrame, timing: pd.DataFrame) -> str:
    sizes = results[results.seed == 0].groupby(["task", "model"]).megabytes.first()
    rows = [
        {
            "": NAMES.get(row.model, row.model) + ("" if row.task == HEADLINE else ", on IMDb"),
            "Cache": row.cache,
            "Training, s": f"{row.training_seconds:.0f}",
            "Peak memory, GB": f"{row.peak_gigabytes:.1f}",
            "File, MB": f"{sizes[row.task, row.model]:.0f}",
        }
        for row in timing.itertuples()
    ]
    return f"{_table(rows)}\n\nMeasured on {timing.hardware.iloc[0]}."


def stream_rates() -> pd.Series:
    """Each model's rate on new tweets, from `experiments.speed`."""
    table = read("speed")
    rounds = table[(table.part == "one_core") & (table.measure == "stream")]
    return rounds.groupby("contender").value.median().rename({"Ours": DEFAULT})


def summary(results: pd.DataFrame) -> str:
    rates = stream_rates()
    return _table([
        {
            "": NAMES.get(model, model),
            "Clean": f"{mean_score(results, model, 'clean'):.1f}",
            "Human misspellings": f"{mean_score(results, model, 'human'):.1f}",
            "New tweets a second, one core": _rate(rates[model]),
        }
        for model in CONTENDERS
    ])  # fmt: skip


def noise_headline(results: pd.DataFrame) -> str:
    ours, tfidf, frozen = (
        mean_score(results, model, "clean") - mean_score(results, model, "human")
        for model in (DEFAULT, "TF-IDF", "Frozen e5")
    )
    return (
        "With learners' misspellings from TOEFL-Spell in every word of four letters or more that "
        f"has one, our default loses {ours:.1f} points on those tasks, TF-IDF {tfidf:.1f} and the "
        f"frozen e5 {frozen:.1f}."
    )


def _rate(rate: float) -> str:
    return f"{float(f'{rate:.2g}'):,.0f}"


def picture(results: pd.DataFrame, path: Path) -> None:
    import matplotlib.pyplot as plt

    rates = stream_rates()
    labels = {DEFAULT: "robust_repr", ENCODER: "robust_repr, encoder"}
    figure, axes = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained", sharey=True)
    for axis, noise, title in zip(axes, ("clean", "human"), ("Clean", "Misspelt"), strict=True):
        for model in CONTENDERS:
            point = rates[model], mean_score(results, model, noise)
            colour = "#D55E00" if model in labels else "#444444"
            axis.plot(*point, "o", color=colour)
            is_slow = rates[model] < rates["TF-IDF"]
            shift, side = ((7, -3), "left") if is_slow else ((0, 7), "center")
            style = {"textcoords": "offset points", "ha": side, "color": colour, "size": 9}
            axis.annotate(labels.get(model, model), point, shift, **style)
        axis.set(xscale="log", title=title, xlabel="new tweets a second on one core")
        axis.margins(0.12)
        axis.spines[["top", "right"]].set_visible(False)
    axes[0].set_ylabel(f"accuracy, mean of {len(ENGLISH)} tasks")
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=130)


def blocks() -> dict[tuple[str, str], str]:
    """By page and name."""
    results, timing, page = read("real_tasks"), read("real_timing"), "docs/results/benchmark.md"
    return {
        (page, "clean"): scores(results, "clean"),
        (page, "human"): f"{scores(results, 'human')}\n\n{micro_f1(results)}",
        (page, "further"): scores(results, "clean", FURTHER),
        (page, "losses"): losses(results),
        (page, "hatecheck"): hatecheck(results),
        (page, "ablation"): ablation(results),
        (page, "costs"): costs(results, timing),
        ("docs/results/models.md", "few_shot"): transformer(results),
        ("README.md", "noise"): noise_headline(results),
        ("README.md", "summary"): summary(results),
    }


def write() -> None:
    for (page, name), markdown in blocks().items():
        publish.fill(page, name, markdown)
    picture(read("real_tasks"), publish.IMAGES / "headline.png")
