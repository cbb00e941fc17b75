"""Where to draw small charts of a score against the level of a noise, with its interval."""

import math
from dataclasses import dataclass

import pandas as pd

from robust_repr.auditing import findings

LEFT, RIGHT, TOP, BOTTOM = 42, 226, 8, 128
_LABEL_WIDTH = 26


@dataclass(frozen=True)
class Curve:
    """One model's line, band and dots (x, y and a hint), in the chart's coordinates."""

    model: str
    line: str
    band: str
    dots: list[tuple[float, float, str]]


@dataclass(frozen=True)
class Chart:
    """`axis` is "alpha" or "edits". The ticks map a position to the value there."""

    noise: str
    axis: str
    x_ticks: dict[float, float]
    y_ticks: dict[float, int]
    curves: list[Curve]


def charts(table: pd.DataFrame) -> list[Chart]:
    """A chart for each noise, the worst first. Noises share one scale, and attacks another."""
    score = findings.score_column(table)
    clean = table[table["noise"] == "clean"].assign(edits=0)
    with_levels = table.dropna(subset=["alpha", "edits"], how="all")
    found = []
    for noise in findings.worst_levels(with_levels)["noise"].unique():
        rows = table[table["noise"] == noise]
        axis = "edits" if findings.is_attack(rows.iloc[0]) else "alpha"
        same_scale = pd.concat([clean, table[table[axis].notna()]])
        ticks = _ticks(same_scale[f"{score}_low"].min(), same_scale[f"{score}_high"].max())
        found.append(_chart(noise, pd.concat([clean, rows]), axis, score, ticks))
    return found


def _ticks(low: float, high: float) -> range:
    step = next(step for step in (1, 2, 5, 10, 20, 25) if (high - low) / step <= 4)
    first = math.floor(low / step) * step
    return range(first, max(math.ceil(high / step) * step, first + step) + 1, step)


def _chart(noise: str, rows: pd.DataFrame, axis: str, score: str, ticks: range) -> Chart:
    levels = sorted(rows[axis].unique())

    def x(level: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * level / levels[-1], 1)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (value - ticks[0]) / (ticks[-1] - ticks[0]), 1)

    def points(own: pd.DataFrame, column: str) -> str:
        return " ".join(f"{x(a)},{y(b)}" for a, b in zip(own[axis], own[column], strict=True))

    x_ticks: dict[float, float] = {}
    for level in levels:  # Crowded levels keep their dots but lose their labels.
        if x(level) - max(x_ticks, default=-math.inf) > _LABEL_WIDTH:
            x_ticks[x(level)] = level
    curves = []
    for model, own in rows.groupby("model", sort=False):
        band = f"{points(own, f'{score}_low')} {points(own[::-1], f'{score}_high')}"
        dots = [
            (x(row[axis]), y(row[score]), f"{row[score]:.1f}% ({findings.interval(row, score)})")
            for row in own.to_dict("records")
        ]
        curves.append(Curve(model, points(own, score), band, dots))
    return Chart(noise, axis, x_ticks, {y(tick): tick for tick in ticks}, curves)
