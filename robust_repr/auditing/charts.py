"""Computes the coordinates of the reports' small line charts, which `chart.html` draws."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

Point = tuple[float, float]
Series = Mapping[str, Sequence[Point]]
_LEFT, _RIGHT, _TOP, _BOTTOM = 42, 226, 8, 128
_MOST_STEPS = 5


@dataclass(frozen=True)
class Chart:
    """A chart in SVG coordinates. The ticks map a coordinate to the value that is printed there."""

    x_ticks: dict[float, float]
    y_ticks: dict[float, float]
    lines: Series
    bands: Series


def chart(
    lines: Series, bands: Series | None = None, whole_x: bool = False, reach: Sequence[float] = ()
) -> Chart | None:
    """Lay out a chart that holds every finite point. Return None if there is no such point.

    Args:
        lines: The points of each line, by its name.
        bands: The outline of each line's confidence band.
        whole_x: Whether x counts something, and so has no ticks between whole numbers.
        reach: Further values that the y axis must hold, so that charts can share a scale.

    Returns:
        The positions of the ticks, the lines and the bands.
    """
    lines = {name: [p for p in points if math.isfinite(sum(p))] for name, points in lines.items()}
    points = [point for line in lines.values() for point in line]
    if not points:
        return None
    across = _ticks([x for x, _ in points], whole_x)
    up = _ticks([*(y for _, y in points), *reach], False)

    def place(value: float, ticks: list[float], first: int, last: int) -> float:
        return round(first + (last - first) * (value - ticks[0]) / (ticks[-1] - ticks[0]), 1)

    def placed(series: Series) -> Series:
        return {
            name: [(place(x, across, _LEFT, _RIGHT), place(y, up, _BOTTOM, _TOP)) for x, y in line]
            for name, line in series.items()
            if line
        }

    return Chart(
        {place(tick, across, _LEFT, _RIGHT): tick for tick in across},
        {place(tick, up, _BOTTOM, _TOP): tick for tick in up},
        placed(lines),
        placed(bands or {}),
    )


def _ticks(values: list[float], whole: bool) -> list[float]:
    """Return evenly spaced round numbers that cover the range of `values`."""
    low, high = min(values), max(values)
    least_step = max((high - low) / _MOST_STEPS or abs(high) / 100, 1 if whole else 1e-6)
    unit = 10 ** math.floor(math.log10(least_step))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least_step)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [round(number * step, 9) for number in range(min(first, last - 1), last + 1)]
