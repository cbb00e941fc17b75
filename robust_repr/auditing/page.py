"""The report as one page, with no script and nothing to fetch. Its markup is in `templates`."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup

from robust_repr._core.version import __version__
from robust_repr.auditing import curves, findings, markup
from robust_repr.auditing.results import Results
from robust_repr.data.labels import members

# Okabe and Ito's colours stay apart for colour-blind readers.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
_EXAMPLES = 4  # For each model and noise.
_EASY_LENGTH = 70  # Changes to a text of about this many characters are the easiest to judge.
_CLASSES_SHOWN = 15  # The other classes are folded away.


def document(results: Results) -> str:
    return _render("document.html", results)


def fragment(results: Results) -> str:
    """The page's content. Its styles are scoped, so a notebook can show it in place."""
    return _render("report.html", results)


@functools.cache
def environment() -> jinja2.Environment:
    """The templates, with autoescaping and the filters that they use."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("robust_repr.auditing"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "signed": _signed,
        "shade": _shade,
        "counted": _counted,
        "capitalised": findings.capitalised,
        "answer": _answer,
    }
    environment.globals |= {
        "findings": findings,
        "frame": curves,
        "marked": markup.marked,
        "version": __version__,
        "classes_shown": _CLASSES_SHOWN,
    }
    return environment


def _visible(value: Any) -> Any:
    is_plain_text = isinstance(value, str) and not isinstance(value, Markup)
    return markup.spelt_out(value) if is_plain_text else value


def _signed(value: float) -> str:
    return f"{value:+.1f}".replace("-", "−") if round(value, 1) else "0.0"


def _shade(loss: float) -> str:
    """The opacity of a cell's red."""
    return f"{0.42 * min(max(loss, 0) / 40, 1) ** 0.8:.2f}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def _answer(answer: Any) -> str:
    return ", ".join(map(str, members(answer))) or "no label"


def _render(template: str, results: Results) -> str:
    table = results.table
    models = list(table["model"].unique())
    found = {model: findings.weaknesses(table, results.by_class, model) for model in models}
    tested = table[table["noise"] != "clean"].drop_duplicates("noise")
    attacks = int(tested["edits"].notna().sum())
    context = {
        "counts": {
            "text": table["examples"].iloc[0],
            "model": len(models),
            "noise": len(tested) - attacks,
            "attack": attacks,
        },
        "labelled": "drop" in table,
        "score": findings.score_column(table),
        "score_name": findings.score_name(table),
        "class_score_name": findings.score_name(table, in_class=True),
        "loss": findings.loss_column(table),
        "notes": results.notes,
        "wording": results.wording,
        "colours": dict(zip(models, itertools.cycle(_COLOURS))),
        "clean": {row["model"]: row for row in _records(table[table["noise"] == "clean"])},
        "weaknesses": found,
        "overview": _overview(table, models),
        "charts": curves.charts(table),
        "classes": {model: _classes(results, model, found[model]) for model in models},
        "examples": dict(_examples(results)),
    }
    return environment().get_template(template).render(context)


def _records(rows: pd.DataFrame) -> list[dict[str, Any]]:
    return rows.to_dict("records")


def _overview(table: pd.DataFrame, models: list[str]) -> dict[str, list[dict[str, Any]]]:
    """For each noise, the worst first, each model's row at its most harmful level."""
    by_noise: dict[str, dict[str, Any]] = {}
    for row in _records(findings.worst_levels(table)):
        by_noise.setdefault(row["noise"], {})[row["model"]] = row
    return {noise: [rows[model] for model in models] for noise, rows in by_noise.items()}


def _classes(
    results: Results, model: str, found: list[findings.Weakness]
) -> tuple[list[pd.Series], list[tuple[dict[str, Any], list[Any]]]]:
    """The worst tests; and for each class, the most harmed first, its clean row and theirs."""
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
    lines.sort(key=lambda line: -max((row[loss] for row in line[1] if row), default=0))
    return tests, lines


def _examples(results: Results) -> Iterator[tuple[str, list[tuple[str, int, list[Any]]]]]:
    """For each model and noise: how many texts flipped, and a few of them."""
    table, flips = results.table, results.flips
    if "accuracy" in table:  # A set of labels that was partly right can be harmed too.
        flips = flips[flips["before"] == flips["label"]]
    for model, own in flips.groupby("model", sort=False):
        ranked = findings.worst_levels(table[table["model"] == model])["noise"]
        groups = []
        for noise in ranked[ranked.isin(own["noise"])]:
            # The first flip of a text is at the mildest level.
            found = own[own["noise"] == noise].drop_duplicates(own.filter(["file", "row"]).columns)
            found = found.assign(oddness=[abs(len(text) - _EASY_LENGTH) for text in found["text"]])
            shown = found.sort_values(["alpha", "edits", "oddness"]).head(_EXAMPLES)
            groups.append((noise, len(found), _records(shown)))
        yield model, groups
