"""How often a model was right on held-out rows, for each confidence that it could insist on."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from robust_repr._core.checks import check_number
from robust_repr.errors import InputError

DECIMALS = 6  # Confidences are rounded first, so that a threshold agrees with the printed figure.
TARGETS = (80, 90, 95, 99)  # The precisions that reports and exports give thresholds for.

_MOST_POINTS = 500
_MARGIN = 1.0  # The standard errors by which held-out precision must clear the target.
_Z_95 = 1.96
_MOST_SHORTFALL = 0.03  # A promise that could be missed by more comes with a warning.


@dataclass(frozen=True)
class Threshold:
    """The least confidence to answer at, and a sentence on why to doubt it, if there is cause."""

    confidence: float
    caveat: str | None = None


@dataclass(frozen=True)
class PrecisionCurve:
    """Of `total` held-out answers, `answered[i]` reached `thresholds[i]` and `right[i]` were right.

    The thresholds fall. With several labels for a text, each label given counts as an answer.
    """

    thresholds: tuple[float, ...] = ()
    answered: tuple[int, ...] = ()
    right: tuple[int, ...] = ()
    total: int = 0

    def __post_init__(self) -> None:
        points = zip(self.thresholds, self.answered, self.right, strict=True)
        if not all(0 <= at <= 1 and 0 <= k <= n and 0 < n <= self.total for at, n, k in points):
            raise ValueError("its precision curve is impossible")

    @classmethod
    def measure(cls, confidences: np.ndarray, is_right: np.ndarray, total: int) -> Self:
        """The curve of answers with these confidences. `total` also counts refused rows."""
        if not len(confidences):
            return cls(total=total)
        order = np.argsort(-confidences, kind="stable")
        falling, right = confidences[order].round(DECIMALS), np.cumsum(is_right[order])
        ends = np.flatnonzero(np.append(falling[1:] < falling[:-1], True))  # Ties stay together.
        ends = ends[np.unique(np.linspace(0, len(ends) - 1, _MOST_POINTS).round().astype(int))]
        thresholds = (*falling[ends[:-1]].tolist(), 0.0)
        return cls(thresholds, tuple((ends + 1).tolist()), tuple(right[ends].tolist()), total)

    def threshold(self, precision: float) -> Threshold:
        """The lowest confidence at which `precision`, in percent, can be expected of new texts."""
        target = check_precision("precision", precision) / 100
        enough = np.flatnonzero(self._lower_bounds(_MARGIN) >= target)
        if not len(enough):
            return self._guess(target)
        point = enough[-1]
        worst = self._lower_bounds(_Z_95)[point]
        if target - worst <= min(_MOST_SHORTFALL, (1 - target) / 2):
            return Threshold(self.thresholds[point])
        return Threshold(
            self.thresholds[point],
            f"Too few held-out rows to promise {precision:g}% precision: {self.right[point]:,} of "
            f"{self.answered[point]:,} answers were right, so it could be as low as {worst:.0%}. "
            "Train on more rows to be sure.",
        )

    def at(self, confidence: float) -> tuple[int, int]:
        """How many held-out answers reached this confidence, and how many of them were right."""
        reached = sum(threshold >= confidence for threshold in self.thresholds)
        return (self.answered[reached - 1], self.right[reached - 1]) if reached else (0, 0)

    def to_config(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        columns = (tuple(config[name]) for name in ("thresholds", "answered", "right"))
        thresholds, answered, right = columns
        return cls(thresholds, answered, right, config["total"])

    def _lower_bounds(self, z: float) -> np.ndarray:
        """The lower end of Wilson's interval for the precision at each point."""
        n, k = np.array(self.answered, float), np.array(self.right, float)
        return (k + z**2 / 2 - z * np.sqrt(k * (n - k) / n + z**2 / 4)) / (n + z**2)

    def _guess(self, target: float) -> Threshold:
        """Where no point shows the target: trust a confidence that high, above every mistake."""
        points = zip(self.thresholds, self.answered, self.right, strict=True)
        faultless = [threshold for threshold, n, k in points if k == n]
        confidence = max(target, min(faultless, default=1.0)) if self.answered else target
        if not self.total:
            cause = "The model has no record of held-out rows, so it cannot promise"
        elif self.total < _MARGIN**2 * target / (1 - target):
            cause = f"Too few held-out rows ({self.total:,}) to promise"
        else:
            cause = (
                f"The model's {self.total:,} held-out answers are too few or too poor to promise"
            )
        return Threshold(
            confidence,
            f"{cause} {100 * target:g}% precision. It answers only at a confidence of "
            f"{confidence:g} or more. Train it again on more rows, or ask for less.",
        )


def check_precision(name: str, value: Any) -> float:
    """`value` as a precision in percent."""
    if isinstance(value, float) and 0 < value < 1:
        raise InputError(f"{name} is in percent. Write {100 * value:g}, not {value:g}.")
    return check_number(name, value, float, above=1, below=100)
