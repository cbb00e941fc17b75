"""Renders the report from `templates` as one HTML page that has no script and fetches nothing."""

import itertools
from collections.abc import Iterator
from typing import Any

import pandas as pd
from markupsafe import Markup

from .._core import pages
from ..data.labels import answer_text, members
from . import findings, markup
from .charts import Chart, chart
from .results import Results

# Okabe and Ito's colours stay apart for colour-blind readers.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
_EXAMPLES = 4  # Example texts shown for each model and noise.
_EASY_LENGTH = 70  # Changes to a text of about this many characters are the easiest to judge.
_NOTABLE = 2  # The chart of a loss under this many points is flat, so it starts collapsed.
_FAILURES_SHOWN = 100
_CLASSES_SHOWN = 15  # The other classes start collapsed.


def document(results: Results) -> str:
    """Return the report as a complete HTML document."""
    return _render("document.html", results)


def fragment(results: Results) -> str:
    """Return the report as an HTML fragment with scoped styles, for a notebook to show."""
    return _render("report.html", results)


def _signed(value: float) -> str:
    return f"{value:+.1f}".replace("-", "−") if round(value, 1) else "0.0"


def _breakable(answer: Any) -> Markup:
    """Return an answer as escaped HTML that may wrap after each underscore."""
    return Markup("_<wbr>").join(pages.spelt_out(answer_text(answer)).split("_"))


def _shade(loss: float) -> str:
    """Return the opacity of the red background of an HTML cell that shows this fall in score."""
    return f"{0.42 * min(max(loss, 0) / 40, 1) ** 0.8:.2f}"


def _render(template: str, results: Results) -> str:
    table = results.table
    models = list(table["model"].unique())
    found = {model: findings.weaknesses(table, results.by_class, model) for model in models}
    tested = table[table["noise"] != "clean"].drop_duplicates("noise")
    attacks = int(tested["edits"].notna().sum())
    templates = pages.environment("auditing")
    templates.filters |= {"signed": _signed, "shade": _shade, "answer": _breakable}
    return templates.get_template(template).render(
        vars(results),
        findings=findings,
        marked=markup.marked,
        counts={
            "text": table["examples"].iloc[0],
            "noise": len(tested) - attacks,
            "attack": attacks,
        },
        verdict=list(_verdict(results, found)),
        labelled="drop" in table,
        score=findings.score_column(table),
        score_name=findings.score_name(table),
        class_score_name=findings.score_name(table, in_class=True),
        loss=findings.loss_column(table),
        colours=dict(zip(models, itertools.cycle(_COLOURS))),
        clean={row["model"]: row for row in _records(table[table["noise"] == "clean"])},
        comparisons=list(_comparisons(results)),
        weaknesses={model: list(_illustrated(results, found[model])) for model in models},
        overview=_overview(table, models),
        charts=list(_charts(table)),
        classes={model: _classes(results, model, found[model]) for model in models},
        failures_shown=_records(results.failures.head(_FAILURES_SHOWN)),
        classes_shown=_CLASSES_SHOWN,
        examples=dict(_examples(results)),
    )


def _verdict(results: Results, found: dict[str, list[findings.Weakness]]) -> Iterator[str]:
    """Yield the sentences of the summary at the top of the page."""
    for row in _records(results.comparison[results.comparison["label"].isna()]):
        yield findings.difference(row)
    for model, rows in results.table.groupby("model", sort=False):
        name, clean = "The model" if len(found) == 1 else f"'{model}'", rows.iloc[0]
        if "accuracy" in clean and len(found) == 1:
            yield f"{name} labels {clean['accuracy']:.1f}% of the clean texts correctly."
        if "f1" in clean and len(found) == 1:
            yield (
                f"{name} scores {clean['f1']:.1f} out of 100 on the clean texts. That is micro-F1, "
                "which falls with each label that is missed or wrongly given."
            )
        if len(rows) > 1:
            yield f"{name} {findings.overall(rows, found[model], results.wording)}"


def _comparisons(results: Results) -> Iterator[tuple[Any, list[Any], int, list[Any]]]:
    """Compare each model with the first: yield its result row, worse classes, and worse texts."""
    for row in _records(results.comparison[results.comparison["label"].isna()]):
        classes = findings.worse_classes(results.comparison, row["model"]).head(_CLASSES_SHOWN)
        worse = results.worse[results.worse["model"] == row["model"]]
        yield row, _records(classes), len(worse), _records(worse.head(2 * _EXAMPLES))


def _illustrated(
    results: Results, found: list[findings.Weakness]
) -> Iterator[tuple[findings.Weakness, list[Any]]]:
    """Yield the most harmful noises and attacks, each with texts whose prediction it changed."""
    for weakness in findings.headlines(found, noises=3, attacks=1):
        flips = findings.same_test(_harmful(results), weakness.overall)
        if weakness.in_class is not None:
            flips = findings.same_test(_harmful(results), weakness.in_class)
            label = weakness.in_class["label"]
            moved = [
                (label in members(before)) != (label in members(after))
                for before, after in zip(flips["before"], flips["after"], strict=True)
            ]
            flips = flips.loc[moved]
        yield weakness, _records(_easiest(flips).head(_EXAMPLES // 2))


def _charts(table: pd.DataFrame) -> Iterator[tuple[str, str, Chart | None, bool]]:
    """Yield for each noise its name, axis label, chart and whether it does clear harm."""
    score, loss = findings.score_column(table), findings.loss_column(table)
    clean = table[table["noise"] == "clean"].assign(edits=0)
    with_levels = table.dropna(subset=["alpha", "edits"], how="all")
    for noise in findings.worst_levels(with_levels)["noise"].unique():
        rows = table[table["noise"] == noise]
        axis = "edits" if findings.is_attack(rows.iloc[0]) else "alpha"
        same_scale = pd.concat([clean, table[table[axis].notna()]])
        reach = same_scale[f"{score}_low"].min(), same_scale[f"{score}_high"].max()
        lines, bands = {}, {}
        for model, own in pd.concat([clean, rows]).groupby("model", sort=False):
            low, lines[model], high = (
                list(zip(own[axis], own[score + end], strict=True)) for end in ("_low", "", "_high")
            )
            bands[model] = low + high[::-1]
        is_harmful = (findings.is_clear(rows) & (rows[loss] >= _NOTABLE)).any()
        across = "words edited" if axis == "edits" else "level α"
        yield noise, across, chart(lines, bands, axis == "edits", reach), bool(is_harmful)


def _records(rows: pd.DataFrame) -> list[dict[str, Any]]:
    return rows.to_dict("records")


def _overview(table: pd.DataFrame, models: list[str]) -> dict[str, list[dict[str, Any]]]:
    """Map each noise, the worst first, to each model's results at its most harmful strength."""
    by_noise: dict[str, dict[str, Any]] = {}
    for row in _records(findings.worst_levels(table)):
        by_noise.setdefault(row["noise"], {})[row["model"]] = row
    return {noise: [rows[model] for model in models] for noise, rows in by_noise.items()}


def _classes(
    results: Results, model: str, found: list[findings.Weakness]
) -> tuple[list[pd.Series], list[tuple[dict[str, Any], list[Any]]]]:
    """Return the worst noises and attacks, and each class's scores without and with them."""
    tests = [weakness.overall for weakness in findings.headlines(found, noises=2, attacks=2)]
    if not tests:
        worst = findings.worst_levels(results.table[results.table["model"] == model])
        tests = [row for _, row in worst.head(2).iterrows()]
    scores = results.by_class[results.by_class["model"] == model]
    columns = [
        {row["label"]: row for row in _records(findings.same_test(scores, test))} for test in tests
    ]
    lines = [
        (clean, [column.get(clean["label"]) for column in columns])
        for clean in _records(scores[scores["noise"] == "clean"])
    ]
    loss = findings.loss_column(scores)
    # Weighting by size keeps a class of a few texts from leading.
    lines.sort(key=lambda line: -max((r[loss] * r["examples"] for r in line[1] if r), default=0))
    return tests, lines


def _examples(results: Results) -> Iterator[tuple[str, list[tuple[str, int, list[Any]]]]]:
    """Yield each model with, for each noise, the count of changed answers and a few examples."""
    for model, own in _harmful(results).groupby("model", sort=False):
        ranked = findings.worst_levels(results.table[results.table["model"] == model])["noise"]
        groups = []
        for noise in ranked[ranked.isin(own["noise"])]:
            # The first flip of a text is at the mildest level.
            found = own[own["noise"] == noise].drop_duplicates(own.filter(["file", "row"]).columns)
            groups.append((noise, len(found), _records(_easiest(found).head(_EXAMPLES))))
        yield model, groups


def _harmful(results: Results) -> pd.DataFrame:
    """Return the changed predictions that were right on clean text, or all if multi-label."""
    flips = results.flips
    return flips[flips["before"] == flips["label"]] if "accuracy" in results.table else flips


def _easiest(flips: pd.DataFrame) -> pd.DataFrame:
    """Sort changed answers so that the mildest noise and the most readable length come first."""
    distance = [abs(len(text) - _EASY_LENGTH) for text in flips["noisy_text"]]
    return flips.assign(distance=distance).sort_values(["alpha", "edits", "distance"])
