"""Small SVG charts of a score against the level of one noise, with its interval as a band."""

import math

import pandas as pd

from robust_repr.auditing import findings
from robust_repr.auditing.markup import Html, tag

# Okabe and Ito's colours stay apart for colour-blind readers.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
_LEFT, _RIGHT, _TOP, _BOTTOM = 42, 226, 8, 128


def colours(table: pd.DataFrame) -> dict[str, str]:
    return {name: _COLOURS[i % len(_COLOURS)] for i, name in enumerate(table["model"].unique())}


def charts(table: pd.DataFrame) -> list[Html]:
    """A chart for each noise, the worst first. Noises share one scale, and attacks another."""
    score = "accuracy" if "accuracy" in table else "flipped"
    clean = table[table["noise"] == "clean"].assign(edits=0)
    figures = []
    for noise in findings.worst_levels(table)["noise"].unique():
        rows = table[table["noise"] == noise]
        axis = "edits" if findings.is_attack(rows.iloc[0]) else "alpha"
        kin = pd.concat([clean, table[table[axis].notna()]])
        ticks = _ticks(kin[f"{score}_low"].min(), kin[f"{score}_high"].max())
        name = findings.title(noise)
        drawing = _drawing(pd.concat([clean, rows]), axis, score, ticks, colours(table))
        label = f"{name}: {score} against {axis}"
        svg = tag("svg", drawing, viewBox="0 0 240 162", role="img", aria_label=label)
        figures.append(tag("figure", tag("figcaption", name), svg))
    return figures


def _ticks(low: float, high: float) -> range:
    step = next(step for step in (1, 2, 5, 10, 20, 25) if (high - low) / step <= 4)
    first = math.floor(low / step) * step
    return range(first, max(math.ceil(high / step) * step, first + step) + 1, step)


def _drawing(
    rows: pd.DataFrame, axis: str, score: str, ticks: range, colour_of: dict[str, str]
) -> list[Html]:
    levels = sorted(rows[axis].unique())

    def x(level: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * level / levels[-1], 1)

    def y(value: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (value - ticks[0]) / (ticks[-1] - ticks[0]), 1)

    def points(own: pd.DataFrame, column: str) -> str:
        return " ".join(f"{x(a)},{y(b)}" for a, b in zip(own[axis], own[column], strict=True))

    shapes, lines, last = [], [], -math.inf
    for tick in ticks:
        shapes.append(tag("line", x1=_LEFT, x2=_RIGHT, y1=y(tick), y2=y(tick)))
        shapes.append(tag("text", f"{tick}%", x=_LEFT - 5, y=y(tick) + 3, text_anchor="end"))
    for level in levels:
        if x(level) - last > 26:  # Crowded levels keep their points but lose their labels.
            last = x(level)
            shapes.append(tag("text", f"{level:g}", x=last, y=_BOTTOM + 15, text_anchor="middle"))
    caption = "words edited" if axis == "edits" else "level α"
    shapes.append(tag("text", caption, x=(_LEFT + _RIGHT) / 2, y=158, text_anchor="middle"))
    for model, own in rows.groupby("model", sort=False):
        colour = colour_of[model]
        band = f"{points(own, f'{score}_low')} {points(own[::-1], f'{score}_high')}"
        shapes.append(tag("polygon", points=band, fill=colour))
        lines.append(tag("polyline", points=points(own, score), stroke=colour))
        for _, row in own.iterrows():
            span = f"{row[f'{score}_low']:.1f} to {row[f'{score}_high']:.1f}"
            hint = tag("title", f"{model}: {row[score]:.1f}% ({span})")
            lines.append(tag("circle", hint, cx=x(row[axis]), cy=y(row[score]), r=2.6, fill=colour))
    return shapes + lines
