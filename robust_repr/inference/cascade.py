"""A cascade: a fast model that passes the texts it is unsure of to a slower, better one."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .architectures import CNN, CascadedCNN
from .predictor import Predictor


@dataclass(frozen=True, eq=False, kw_only=True)
class Cascade(Predictor):
    """Two predictors that answer as one. The inherited fields are those of the first.

    Attributes:
        second: The slower model. It reads the first model's corrected text.
        margin: The second model is asked where the first's lead over another answer is smaller.
        first_weight: The factor on the first model's logits when the second's are added to them.
    """

    second: Predictor  # type: ignore[assignment]  # TRANSITION
    margin: float
    first_weight: float

    @classmethod
    def of(cls, first: Predictor, second: Predictor, margin: float, first_weight: float) -> Self:
        """Return the cascade of two predictors that have the same labels."""
        if first.labels != second.labels:
            raise ValueError("its two stages have different labels")
        fields = _fields_of(first, CascadedCNN.name)
        return cls(**fields, second=second, margin=margin, first_weight=first_weight)

    @property
    def first(self) -> Predictor:
        """The CNN alone."""
        return Predictor(**_fields_of(self, CNN.name))

    @property
    def words_a_second(self) -> int:
        return self.second.words_a_second

    def final_logits(self, texts: Sequence[str], logits: np.ndarray) -> np.ndarray:
        unsure, logits = self.passed_on(logits), logits.copy()
        corrected = self.tokenizer.corrected([texts[i] for i in np.flatnonzero(unsure).tolist()])
        theirs = self.second.logits(corrected, warn=False)
        logits[unsure] = self.first_weight * logits[unsure] + theirs
        return logits

    def passed_on(self, logits: np.ndarray) -> np.ndarray:
        """Return, for each row of the first model's logits, whether the second model is asked."""
        return self.task.margins(self.task.probabilities(logits)) < self.margin


def _fields_of(predictor: Predictor, architecture: str) -> dict[str, Any]:
    fields = {spec.name: getattr(predictor, spec.name) for spec in dataclasses.fields(Predictor)}
    return fields | {"architecture": architecture}
