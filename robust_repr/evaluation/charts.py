"""Where to draw the small charts of a run's page, in the frame of the audit's."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from robust_repr.auditing.curves import BOTTOM, LEFT, RIGHT, TOP

Point = tuple[float, float]
_MOST_STEPS = 5


@dataclass(frozen=True)
class Chart:
    """Lines by name, in the frame's coordinates. The ticks map a position to the value there."""

    x_ticks: dict[float, float]
    y_ticks: dict[float, float]
    lines: dict[str, list[Point]]


def chart(series: Mapping[str, Sequence[Point]], whole_x: bool = False) -> Chart | None:
    """A chart that holds every finite point, or None if there is none.

    Args:
        series: The points of each line, by its name.
        whole_x: Whether x counts something, and so has no ticks between whole numbers.

    Returns:
        The positions of the ticks and the lines.
    """
    finite = {name: [p for p in points if math.isfinite(sum(p))] for name, points in series.items()}
    points = [point for line in finite.values() for point in line]
    if not points:
        return None
    across, up = _ticks([x for x, _ in points], whole_x), _ticks([y for _, y in points], False)

    def place(value: float, ticks: list[float], first: int, last: int) -> float:
        return round(first + (last - first) * (value - ticks[0]) / (ticks[-1] - ticks[0]), 1)

    return Chart(
        {place(tick, across, LEFT, RIGHT): tick for tick in across},
        {place(tick, up, BOTTOM, TOP): tick for tick in up},
        {
            name: [(place(x, across, LEFT, RIGHT), place(y, up, BOTTOM, TOP)) for x, y in line]
            for name, line in finite.items()
            if line
        },
    )


def _ticks(values: list[float], whole: bool) -> list[float]:
    """Round numbers, evenly spaced, that reach from the lowest value to the highest."""
    low, high = min(values), max(values)
    least_step = max((high - low) / _MOST_STEPS or abs(high) / 100, 1 if whole else 1e-6)
    unit = 10 ** math.floor(math.log10(least_step))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least_step)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [round(number * step, 9) for number in range(min(first, last - 1), last + 1)]
