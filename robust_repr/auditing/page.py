"""The report as one page, with no script and nothing to fetch."""

from importlib import resources
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from robust_repr._core.version import __version__
from robust_repr.auditing import curves, findings
from robust_repr.auditing.markup import Html, marked, tag

if TYPE_CHECKING:
    from robust_repr.auditing.report import Report

_EXAMPLES = 4  # For each model and noise.
_CLASSES = 30


def document(report: "Report") -> str:
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src 'unsafe-inline'; img-src data:\">"
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        '<link rel="icon" href="data:,"><title>Robustness audit</title></head>'
        f'<body style="margin:0">{fragment(report)}</body></html>\n'
    )


def fragment(report: "Report") -> str:
    """The page's content. Its styles are scoped, so a notebook can show it in place."""
    table = report.table
    style = resources.files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    tested = table[table["noise"] != "clean"].drop_duplicates("noise")
    attacks = int(tested["edits"].notna().sum())
    counts = {
        "text": table["examples"].iloc[0],
        "model": table["model"].nunique(),
        "noise": len(tested) - attacks,
        "attack": attacks,
    }
    scope = " · ".join(f"{n:,} {noun}{'s' * int(n != 1)}" for noun, n in counts.items() if n)
    if "accuracy" not in table:
        scope += " · no labels, so only changes of prediction are counted"
    return tag(
        "div",
        tag("style", Html(style)),
        tag("header", tag("h1", "Robustness audit"), tag("p", scope, class_="quiet")),
        [tag("p", note, class_="note") for note in report.notes],
        _weaknesses(table),
        _overview(table),
        _curves(table),
        _by_class(report),
        _examples(report),
        tag(
            "footer",
            "Intervals are 95%, and show the uncertainty that comes from the number of texts. "
            "Every flip was confirmed by asking the model again. Noise can change what a text "
            "means, so read some examples before you blame the model. "
            f"Made by robust_repr {__version__}.",
        ),
        class_="rr-audit tex2jax_ignore mathjax_ignore",  # Dollars in a text are not mathematics.
    )


def _section(name: str, heading: str, lead: str, *content: Any) -> Html:
    return tag("section", tag("h2", heading), tag("p", lead, class_="quiet"), content, class_=name)


def _model(name: str, table: pd.DataFrame) -> Html:
    dot = tag("i", class_="dot", style=f"background:{curves.colours(table)[name]}")
    return tag("span", dot, name, class_="model")


def _grid(head: list[Any], rows: list[Any]) -> Html:
    header = tag("thead", tag("tr", [tag("th", cell, scope="col") for cell in head]))
    body = tag("tbody", [tag("tr", row) for row in rows])
    hint = tag("small", "Scroll sideways for more →", class_="hint") if len(head) > 3 else None
    return tag("div", hint, tag("div", tag("table", header, body), class_="scroll", tabindex=0))


def _cell(row: Any, loss: str) -> Html:
    """A score, shaded by the harm done."""
    score = "accuracy" if loss == "drop" else loss
    detail = _signed(-row[loss]) if loss == "drop" and row["noise"] != "clean" else None
    hint = f"95% interval: {row[f'{score}_low']:.1f} to {row[f'{score}_high']:.1f}"
    shade = 0.42 * min(max(row[loss], 0) / 40, 1) ** 0.8
    style = f"background:rgba(222,84,48,{shade:.2f})"
    change = detail and tag("small", detail)
    return tag("td", f"{row[score]:.1f}", change, style=style, title=hint)


def _signed(value: float) -> str:
    return f"{value:+.1f}".replace("-", "−") if round(value, 1) else "0.0"


def _weaknesses(table: pd.DataFrame) -> Html:
    loss, cards = findings.loss_column(table), []
    for model, rows in table.groupby("model", sort=False):
        found, items = findings.weaknesses(rows), []
        found = found.groupby(found["edits"].isna()).head(3 if len(table) == len(rows) else 2)
        for _, row in found.iterrows():
            size = _signed(-row[loss]) if loss == "drop" else f"{row[loss]:.1f}%"
            words = tag("span", tag("b", findings.title(row["noise"])), findings.sentence(row))
            items.append(tag("li", tag("strong", size), words))
        clean = f"{rows.iloc[0]['accuracy']:.1f}% on clean text" if loss == "drop" else None
        heading = tag("h3", _model(model, table), tag("span", clean, class_="quiet"))
        nothing = tag("p", "No loss is larger than the sampling error.")
        cards.append(tag("article", heading, tag("ol", items) if items else nothing))
    unit = "Points of accuracy lost" if loss == "drop" else "The share of predictions that change"
    lead = f"{unit} under the most harmful noises and attacks, the worst first."
    return _section("weaknesses", "Worst weaknesses", lead, tag("div", cards, class_="cards"))


def _overview(table: pd.DataFrame) -> Html:
    loss, models = findings.loss_column(table), table["model"].unique()
    lines = []
    if loss == "drop":
        cells = [_cell(row, loss) for _, row in table[table["noise"] == "clean"].iterrows()]
        lines.append([tag("th", "Clean text", scope="row"), cells])
    for noise in findings.worst_levels(table)["noise"].unique():
        rows = table[table["noise"] == noise].groupby("model", sort=False).tail(1)
        detail = findings.cause(rows.iloc[0])
        if findings.is_attack(rows.iloc[0]):
            detail += f"; {rows['queries'].mean():.0f} queries a text"
        elif rows.iloc[0]["changed"] == 0:
            detail = "changed none of these texts"
        name = tag("th", findings.title(noise), tag("small", detail), scope="row")
        lines.append([name, [_cell(row, loss) for _, row in rows.iterrows()]])
    unit = "Accuracy (%) and its change" if loss == "drop" else "Predictions flipped (%)"
    grid = _grid(["Noise or attack", *(_model(model, table) for model in models)], lines)
    return _section("overview", "Every test", f"{unit} at the highest level tried.", grid)


def _curves(table: pd.DataFrame) -> Html:
    score = "Accuracy" if "accuracy" in table else "Predictions flipped"
    lead = f"{score}, with 95% intervals. The noises share one scale, and the attacks another."
    legend = tag("p", [_model(model, table) for model in table["model"].unique()], class_="legend")
    charts = tag("div", curves.charts(table), class_="charts")
    return _section("curves", "As the damage grows", lead, legend, charts)


def _by_class(report: "Report") -> Html:
    table, loss = report.table, findings.loss_column(report.table)
    parts = []
    for model, scores in report.by_class.groupby("model", sort=False):
        worst = findings.worst_levels(table[table["model"] == model])
        worst = worst.groupby(worst["edits"].isna()).head(2)
        columns = [scores[scores["noise"] == "clean"]]
        columns += [_matching(scores, row) for _, row in worst.iterrows()]
        harm = np.sum([column[loss] for column in columns], axis=0)
        lines = []
        for i in sorted(range(len(harm)), key=lambda i: -harm[i])[:_CLASSES]:
            clean = columns[0].iloc[i]
            size = tag("small", f"{clean['examples']:,} of the texts")
            cells = [_cell(column.iloc[i], loss) for column in columns[loss != "drop" :]]
            lines.append([tag("th", clean["label"], size, scope="row"), cells])
        head: list[Any] = ["Class", "Clean"] if loss == "drop" else ["Predicted class"]
        for _, row in worst.iterrows():
            head.append([findings.title(row["noise"]), tag("small", findings.level(row))])
        parts += [tag("h3", _model(model, table)), _grid(head, lines)]
        if len(harm) > _CLASSES:
            rest = f"The {_CLASSES} most harmed of {len(harm):,} classes."
            parts.append(tag("p", rest, class_="quiet"))
    unit = "Accuracy (%) within each true" if loss == "drop" else "Flips (%) within each predicted"
    lead = f"{unit} class, under the worst noises and attacks. The most harmed class comes first."
    return _section("classes", "By class", lead, parts)


def _matching(rows: pd.DataFrame, row: Any) -> pd.DataFrame:
    level = "edits" if findings.is_attack(row) else "alpha"
    return rows[(rows["noise"] == row["noise"]) & (rows[level] == row[level])]


def _examples(report: "Report") -> Html:
    flips, parts = report.flips, []
    if "accuracy" in report.table:
        flips = flips[flips["before"] == flips["label"]]
    for model, own in flips.groupby("model", sort=False):
        parts.append(tag("h3", _model(model, report.table)))
        ranked = findings.worst_levels(report.table[report.table["model"] == model])["noise"]
        for rank, noise in enumerate(ranked[ranked.isin(own["noise"])]):
            found = own[own["noise"] == noise].drop_duplicates("row")  # Keeps the mildest level.
            # Small changes to texts of a sentence or so are the easiest to judge by eye.
            found = found.assign(oddness=[abs(len(text) - 70) for text in found["text"]])
            shown = found.sort_values(["alpha", "edits", "oddness"]).head(_EXAMPLES)
            count = tag("span", f"{len(found):,} of the texts", class_="quiet")
            heading = tag("summary", findings.title(noise), " ", count)
            items = [_example(flip) for _, flip in shown.iterrows()]
            parts.append(tag("details", heading, items, open="" if rank == 0 else None))
    what = "Right answers that became wrong" if "accuracy" in report.table else "Changed answers"
    lead = f"{what} at any level, with the changed characters marked. flips.csv lists every flip."
    return _section("examples", "Flipped examples", lead, parts or tag("p", "There were none."))


def _example(flip: Any) -> Html:
    before, after = marked(flip["text"], flip["noisy_text"])
    return tag(
        "div",
        tag("small", f"Row {flip['row']} · {findings.level(flip)}"),
        tag("span", flip["before"], class_="label"),
        tag("p", before, dir="auto"),
        tag("span", flip["after"], class_="label flipped"),
        tag("p", after, dir="auto"),
        class_="example",
    )
