"""Decides when a model answers, from the precision and recall measured on held-out rows."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from .._core.checks import check_number
from ..data.labels import match_labels, quoted
from ..data.rules_file import Rule
from ..errors import InputError
from .drift import WordProfile
from .tasks import Task

DECIMALS = 6  # Confidences are rounded first, so that a threshold agrees with the printed figure.
TARGETS = (80, 90, 95, 99)  # The precisions that reports and exports give thresholds for.

_MOST_POINTS, _RECALL_POINTS = 500, 200
_MARGIN = 1.0  # Held-out precision must clear its target by so many standard errors.
_RECALL_MARGIN = 0.5  # Held-out recall must clear its target by so many standard errors.
_OFF_TOPIC = "refusal_curve", "on_topic_curve"
_Z_95 = 1.96
_MOST_SHORTFALL = 0.03  # A target that could be missed by more comes with a warning.


@dataclass(frozen=True)
class Threshold:
    """The least confidence at which to answer, with a warning if the evidence for it is thin."""

    confidence: float
    caveat: str | None = None


@dataclass(frozen=True)
class PrecisionCurve:
    """Held-out precision by confidence: `answered[i]` answers reach `thresholds[i]`.

    Of those, `right[i]` are right. The thresholds fall, and `total` counts all held-out answers.
    With several labels for a text, each label that is given counts as an answer.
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
        """Return the curve of answers with these confidences. `total` also counts refused rows."""
        if not len(confidences):
            return cls(total=total)
        order = np.argsort(-confidences, kind="stable")
        falling, hits = confidences[order].round(DECIMALS), np.cumsum(is_right[order])
        ends = np.flatnonzero(np.append(falling[1:] < falling[:-1], True))  # Ties stay together.
        ends = ends[np.unique(np.linspace(0, len(ends) - 1, _MOST_POINTS).round().astype(int))]
        columns = falling[ends], ends + 1, hits[ends]
        thresholds, answered, right = (tuple(column.tolist()) for column in columns)
        return cls(thresholds, answered, right, total)

    @classmethod
    def of_label(cls, probabilities: np.ndarray, chosen: np.ndarray, has_label: np.ndarray) -> Self:
        """Return a label's precision curve, if it is predicted where `chosen` or over a threshold.

        It has a point at the probability of each row that has the label, or of a sample of them.
        """
        rounded = probabilities.round(DECIMALS)
        falling = np.unique(rounded[has_label])[::-1]
        if len(falling):
            falling = falling[
                np.unique(np.linspace(0, len(falling) - 1, _RECALL_POINTS, dtype=int))
            ]
        given = chosen | (rounded >= falling[:, None])
        columns = falling, given.sum(axis=1), (given & has_label).sum(axis=1)
        thresholds, answered, right = (tuple(column.tolist()) for column in columns)
        return cls(thresholds, answered, right, len(chosen))

    def threshold(self, precision: float) -> Threshold:
        """Return the lowest confidence at which new texts should reach `precision`, in percent."""
        target = check_percentage("precision", precision) / 100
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
            f"{self.answered[point]:,} answers were right, so the precision could be as low as "
            f"{worst:.0%}. "
            "Train on more rows to be sure.",
        )

    def at(self, confidence: float) -> tuple[int, int]:
        """Return how many held-out answers reached this confidence, and how many were right."""
        reached = sum(threshold >= confidence for threshold in self.thresholds)
        return (self.answered[reached - 1], self.right[reached - 1]) if reached else (0, 0)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """Return the curve that a model file stored as plain data."""
        columns = (tuple(config[name]) for name in ("thresholds", "answered", "right"))
        thresholds, answered, right = columns
        return cls(thresholds, answered, right, config["total"])

    def _lower_bounds(self, z: float) -> np.ndarray:
        """Return the lower end of Wilson's interval for the precision at each threshold."""
        n, k = np.array(self.answered, float), np.array(self.right, float)
        return (k + z**2 / 2 - z * np.sqrt(k * (n - k) / n + z**2 / 4)) / (n + z**2)

    def _guess(self, target: float) -> Threshold:
        """Return a cautious confidence threshold for a precision that no held-out one reached."""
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


@dataclass(frozen=True)
class Policy:
    """The thresholds by which probabilities become labels, or become no answer.

    Attributes:
        min_confidence: A label that is less likely is withheld.
        favoured: For each label column with a recall target, the probability that predicts it.
        refuses_blank: Whether a text in which the model can read nothing gets no label.
        refuses_nonsense: Whether a text in which the model knows no word gets no label.
        caveat: Why the precision or recall that was asked for cannot be promised.
        outlook: What precision or accuracy to expect at that recall.
        precision: The precision target in percent, if one was asked for.
        ignores_off_topic: Whether only `min_confidence` refuses texts, even where the off-topic
            label is the likeliest.
    """

    min_confidence: float = 0.0
    favoured: Mapping[int, float] = field(default_factory=dict)
    refuses_blank: bool = False
    refuses_nonsense: bool = False
    caveat: str | None = None
    outlook: str | None = None
    precision: float | None = None
    ignores_off_topic: bool = False


@dataclass(frozen=True)
class Abstention:
    """The held-out precision and recall from which a model decides when to refuse to answer.

    Attributes:
        curve: The precision of its held-out answers.
        off_topic: The label, if any, of texts to refuse. It need not be one of the classes.
        floor: With `off_topic`, the confidence below which it never answers.
        label_curves: For each label, the curve of `PrecisionCurve.of_label`.
        expects_words: Whether nearly every held-out text had a word that the model knows. If so,
            the curves say nothing of a text that has none.
        profile: The word frequencies of the labelled texts.
        refusal_curve: How many off-topic texts are refused, by 1 minus the least confidence.
        on_topic_curve: How many on-topic texts get the right answer, by the least confidence.
    """

    curve: PrecisionCurve = field(default_factory=PrecisionCurve)
    off_topic: Any = None
    floor: float = 0.0
    label_curves: tuple[PrecisionCurve, ...] = ()
    expects_words: bool = False
    profile: WordProfile = field(default_factory=WordProfile)
    refusal_curve: PrecisionCurve = field(default_factory=PrecisionCurve)
    on_topic_curve: PrecisionCurve = field(default_factory=PrecisionCurve)

    def policy(
        self,
        labels: Sequence[Any],
        precision: float | None = None,
        recall: Mapping[Any, float] | None = None,
    ) -> Policy:
        """Return the policy that reaches a `precision`, or each label's `recall`, in percent."""
        if precision is not None and recall:
            raise InputError(
                "Ask for a precision or for a recall, not both: raising one lowers the other."
            )
        threshold = self.threshold(precision)
        promises = precision is not None or self.off_topic is not None
        policy = Policy(
            threshold.confidence,
            refuses_blank=promises,
            refuses_nonsense=promises and self.expects_words,
            caveat=threshold.caveat,
            precision=precision,
        )
        return policy if recall in (None, {}) else self._with_recall(policy, labels, recall)

    def threshold(self, precision: float | None = None) -> Threshold:
        """Return the least confidence for a precision target, or for refusing off-topic texts."""
        found = Threshold(0.0) if precision is None else self.curve.threshold(precision)
        return Threshold(max(found.confidence, self.floor), found.caveat)

    def to_config(self) -> dict[str, Any]:
        """Return the held-out precision and recall curves and the other fields as plain data."""
        return dataclasses.asdict(self)

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """Rebuild an `Abstention` from the plain data in a model file of any release."""
        return cls(
            PrecisionCurve.from_config(config["curve"]),
            config["off_topic"],
            float(config["floor"]),
            tuple(map(PrecisionCurve.from_config, config.get("label_curves", ()))),
            bool(config.get("expects_words")),
            WordProfile(**{key: tuple(value) for key, value in config.get("profile", {}).items()}),
            *(PrecisionCurve.from_config(config[name]) for name in _OFF_TOPIC if name in config),
        )

    def _with_recall(
        self, policy: Policy, labels: Sequence[Any], recall: Mapping[Any, float]
    ) -> Policy:
        if not isinstance(recall, Mapping):
            raise InputError(f"recall takes labels and percentages, as in {{{labels[0]!r}: 95}}.")
        known = [*labels, *[self.off_topic] * (self.off_topic not in (None, *labels))]
        favoured, outlooks, caveats = {}, [], []
        for label, percent in zip(match_labels(list(recall), known), recall.values(), strict=True):
            if label not in known:
                raise InputError(f"recall names {label!r}, but the labels are {quoted(known)}.")
            curves = dict(zip(labels, self.label_curves, strict=False))
            curve = self.refusal_curve if label == self.off_topic else curves.get(label)
            if curve is None or not curve.right:
                raise InputError(
                    f"The model has no record of held-out rows of {label!r}, so it cannot aim at "
                    "a recall. Train it again, with more rows of that label if it has few."
                )
            threshold, outlook = _for_recall(
                curve, label, check_percentage("recall", percent) / 100
            )
            if label == self.off_topic:
                least = 1 - threshold.confidence + 10**-DECIMALS
                policy = dataclasses.replace(policy, min_confidence=least, ignores_off_topic=True)
                outlook = self._cost_of_refusing(percent, least)
            else:
                favoured[labels.index(label)] = threshold.confidence
            outlooks.append(outlook)
            caveats.append(threshold.caveat)
        caveat, outlook = (" ".join(filter(None, each)) for each in (caveats, outlooks))
        return dataclasses.replace(
            policy, favoured=favoured, caveat=caveat or None, outlook=outlook or None
        )

    def _cost_of_refusing(self, percent: float, confidence: float) -> str:
        curve = self.on_topic_curve
        kept, unrefused = (curve.at(least)[1] / max(curve.total, 1) for least in (confidence, 0))
        return (
            f"To refuse {percent:g}% of off-topic texts, the model answers only at a confidence of "
            f"{confidence:.3g} or more. Expect an accuracy of about {kept:.0%} on on-topic texts, "
            f"against {unrefused:.0%} if it refused nothing."
        )


def check_percentage(name: str, value: Any) -> float:
    """Return `value` as a precision or recall in percent. Raise `InputError` if it is not one."""
    if isinstance(value, float) and 0 < value < 1:
        raise InputError(f"{name} is in percent. Write {100 * value:g}, not {value:g}.")
    return check_number(name, value, float, above=1, below=100)


def _for_recall(curve: PrecisionCurve, label: Any, target: float) -> tuple[Threshold, str]:
    """Return the threshold that reaches a label's `target` recall, and a sentence on its precision.

    A new text is as likely to take any rank among n held-out ones, so a threshold that keeps k of
    them keeps k / (n + 1) of new texts on average. A small margin is added for the sample's luck.
    """
    size = curve.right[-1]
    margin = _RECALL_MARGIN * math.sqrt(target * (1 - target) * size)
    needed = math.ceil(target * (size + 1))
    needed = max(needed, min(round(target * (size + 1) + margin), size))
    point = next((i for i, found in enumerate(curve.right) if found >= needed), -1)
    probability = curve.thresholds[point] if needed <= size else curve.thresholds[-1] / 2
    outlook = (
        f"{label!r} is given from a probability of {probability:.3g}. Expect a precision of "
        f"{'about' if needed <= size else 'under'} {curve.right[point] / curve.answered[point]:.0%}"
        ", where it is as common as in the held-out rows."
    )
    caveat = None
    if needed > size or _Z_95 * math.sqrt(target * (1 - target) / size) > 2 * _MOST_SHORTFALL:
        caveat = (
            f"Too few held-out rows of {label!r} ({size:,}) to promise {100 * target:g}% recall. "
            "Train on more of them to be sure."
        )
    return Threshold(probability, caveat), outlook


@dataclass(frozen=True)
class Predictions:
    """The predicted labels of a batch. Matrices have a row per text and a column per label."""

    task: Task
    probabilities: np.ndarray
    given: np.ndarray  # Whether the text gets the label.
    on_topic: np.ndarray  # The columns that are not the off-topic label.
    rules: list[str | None]  # The phrase of the label rule that decided each text, if one did.

    @classmethod
    def from_probabilities(
        cls,
        probabilities: np.ndarray,
        task: Task,
        policy: Policy | None = None,
        off_topic: Any = None,
    ) -> Self:
        """Turn class probabilities into predicted labels, refusing where the `policy` says so."""
        is_on_topic = np.array([label != off_topic for label in task.labels])
        allowed = (
            probabilities * is_on_topic if policy and policy.ignores_off_topic else probabilities
        )
        given = task.chosen(allowed) & is_on_topic
        if policy and policy.min_confidence:
            given &= probabilities.round(DECIMALS) >= policy.min_confidence
        if policy and policy.favoured:
            leads = np.zeros_like(probabilities)
            for column, least in policy.favoured.items():
                found = probabilities[:, column].round(DECIMALS)
                leads[:, column] = np.where(found >= least, (found + 1e-9) / (least + 1e-9), 0)
            given = task.favouring(given, leads)
        return cls(task, probabilities, given, is_on_topic.nonzero()[0], [None] * len(given))

    def overrule(self, matches: Mapping[int, Sequence[Rule]], off_topic: Any) -> None:
        """Give the text at each position its rules' labels, whatever its probabilities are."""
        if not self.task.multi_label:
            self.given[list(matches)] = False
        for row, rules in matches.items():
            self.rules[row] = rules[0].text
            for rule in rules:
                if rule.label != off_topic:
                    self.given[row, self.task.labels.index(rule.label)] = True

    def answers(self, refusal: Any = None) -> list[Any]:
        """Return each text's label, or `refusal` if it got none. Multi-label answers are tuples."""
        labels = self.task.labels
        if self.task.multi_label:
            return [tuple(labels[i] for i in np.flatnonzero(row)) for row in self.given]
        columns = np.where(self.given.any(axis=1), self.given.argmax(axis=1), len(labels))
        return list(map([*labels, refusal].__getitem__, columns.tolist()))

    def confidences(self) -> list[Any]:
        """Return the probability of each text's label, or of its likeliest label if it got none."""
        if self.task.multi_label:
            rows = zip(self.probabilities.round(DECIMALS), self.given, strict=True)
            return [tuple(row[given].tolist()) for row, given in rows]
        likeliest = self.probabilities[:, self.on_topic].max(axis=1)
        of_given = (self.probabilities * self.given).sum(axis=1)
        return np.where(self.given.any(axis=1), of_given, likeliest).round(DECIMALS).tolist()

    def ranked(self, count: int, given_first: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Return each text's `count` likeliest label columns, and their probabilities.

        With `given_first`, the predicted labels come first whatever their probabilities.
        """
        ranks = self.probabilities + self.given if given_first else self.probabilities
        order = np.argsort(-ranks[:, self.on_topic], axis=1, kind="stable")
        columns = self.on_topic[order[:, :count]]
        return columns, np.take_along_axis(self.probabilities, columns, 1).round(DECIMALS)
