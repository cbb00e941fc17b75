"""Labels with several levels, such as a category and a subcategory.

The model is trained on the combined labels, such as `Hardware > Laptop`. The probability of an
upper level is the sum of the probabilities of the labels under it.
"""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..data.labels import split_levels
from .abstention import DECIMALS, PrecisionCurve, Predictions

_Prefix = tuple[str | None, ...]  # The first levels of a combined label.


@dataclass(frozen=True)
class Levels:
    """The levels of a label hierarchy, such as category and subcategory. Flat labels have none.

    Attributes:
        names: The label columns that the model was trained on, top level first.
        curves: The held-out precision curve of each level but the lowest.
    """

    names: tuple[str, ...] = ()
    curves: tuple[PrecisionCurve, ...] = ()

    def __post_init__(self) -> None:
        if len(self.curves) != len(self.names[1:]) or not all(type(n) is str for n in self.names):
            raise ValueError("its levels of labels are impossible")

    @classmethod
    def measure(
        cls,
        names: Sequence[str],
        labels: Sequence[Any],
        probabilities: np.ndarray,
        truths: Sequence[Any],
        off_topic: Any = None,
    ) -> Self:
        """Measure the held-out precision curve of each upper level of a label hierarchy.

        Args:
            names: The name of each level, top level first. Empty for ordinary labels.
            labels: The model's combined labels, in the order of the probabilities' columns.
            probabilities: The calibrated class probabilities of the held-out rows.
            truths: The true combined label of each held-out row.
            off_topic: The label of texts that should be refused, if any.

        Returns:
            The names with their curves.
        """
        curves = []
        for depth in range(1, len(names)):
            prefixes, confidences = _likeliest(labels, probabilities, len(names), depth, off_topic)
            true = [split_levels(truth, len(names))[:depth] for truth in truths]
            right = np.array([a == b for a, b in zip(prefixes, true, strict=True)], bool)
            answered = confidences > 0
            curves.append(PrecisionCurve.measure(confidences[answered], right[answered], len(true)))
        return cls(tuple(names), tuple(curves))

    def answers(
        self,
        predictions: Predictions,
        precision: float | None = None,
        is_legible: Callable[[int], bool] = lambda position: True,
        off_topic: Any = None,
    ) -> dict[str, list[str | None]]:
        """Map each level of the label hierarchy to its predicted label, or None, for each text.

        A text that got a combined label gets all of its levels. Under a precision target, a text
        that got no label still gets the upper levels that reach the target.

        Args:
            predictions: The combined labels that the texts got, and their probabilities.
            precision: The precision target in percent, if one was asked for.
            is_legible: Tells whether the model can read the text at a position.
            off_topic: The label of texts that should be refused, if any.
        """
        count, labels = len(self.names), predictions.task.labels
        if not count:
            return {}
        found: list[_Prefix] = [
            () if label is None else split_levels(label, count) for label in predictions.answers()
        ]
        for depth in range(count - 1, 0, -1) if precision is not None else ():
            assert precision is not None
            threshold = self.curves[depth - 1].threshold(precision).confidence
            prefixes, confidences = _likeliest(
                labels, predictions.probabilities, count, depth, off_topic
            )
            for i in np.flatnonzero((confidences >= threshold) & (confidences > 0)).tolist():
                if not found[i] and is_legible(i):
                    found[i] = prefixes[i]
        return {
            name: [levels[depth] if depth < len(levels) else None for levels in found]
            for depth, name in enumerate(self.names)
        }

    def to_config(self) -> dict[str, Any]:
        """Return the label hierarchy's level names and precision curves as plain data."""
        return dataclasses.asdict(self)

    @classmethod
    def from_config(cls, config: dict[str, Any] | None) -> Self:
        """Rebuild a label hierarchy's levels from a model file's data. None gives no levels."""
        if not config:
            return cls()
        return cls(tuple(config["names"]), tuple(map(PrecisionCurve.from_config, config["curves"])))


def _likeliest(
    labels: Sequence[Any], probabilities: np.ndarray, count: int, depth: int, off_topic: Any
) -> tuple[list[_Prefix], np.ndarray]:
    """Return each text's likeliest path to `depth` in a label hierarchy, and its probability.

    The hierarchy has `count` levels.
    The probability is 0 for a text whose likeliest answer is the off-topic label.
    """
    of_label = [() if y == off_topic else split_levels(y, count)[:depth] for y in labels]
    prefixes = list(dict.fromkeys(of_label))
    belongs = np.array([[own == prefix for prefix in prefixes] for own in of_label], float)
    sums = np.minimum(probabilities @ belongs, 1).round(DECIMALS)
    best = [prefixes[i] for i in sums.argmax(axis=1).tolist()]
    return best, sums.max(axis=1) * np.array([bool(prefix) for prefix in best], bool)
