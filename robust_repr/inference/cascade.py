"""A cascade: a fast model that passes the texts it is unsure of to a slower, better one."""

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .architectures import CNN, CascadedCNN
from .predictor import Predictor

NEGATOR = re.compile(
    r"\b(not?|never|nothing|none|nobody|neither|nor|without|hardly|barely|scarcely|zero|far from"
    r"|cannot|(do|does|did|is|was|are|were|ca|wo|would|could|should|has|have)nt)\b|n ?['’]t\b",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Cascade(Predictor):
    """Two predictors that answer as one. The inherited fields are those of the first.

    Attributes:
        second: The slower model. It reads the first model's corrected text.
        margin: The second model is asked where the first's lead over another answer is smaller.
        first_weight: The factor on the first model's logits when the second's are added to them.
        asks_about_negation: Whether every negated text goes to the second model too. The CNN is
            often confidently wrong on those. Models of format 2 do not do this.
    """

    second: Predictor
    margin: float
    first_weight: float
    asks_about_negation: bool

    @classmethod
    def of(
        cls,
        first: Predictor,
        second: Predictor,
        margin: float,
        first_weight: float,
        asks_about_negation: bool = True,
    ) -> Self:
        """Return a cascade in which `first` passes doubtful texts to `second`. See the fields."""
        if first.labels != second.labels:
            raise ValueError("its two stages have different labels")
        fields = _fields_of(first, CascadedCNN.name)
        return cls(
            **fields,
            second=second,
            margin=margin,
            first_weight=first_weight,
            asks_about_negation=asks_about_negation,
        )

    @property
    def first(self) -> Predictor:
        """The cascade's first stage, the CNN, as a predictor of its own."""
        return Predictor(**_fields_of(self, CNN.name))

    @property
    def words_a_second(self) -> int:
        return self.second.words_a_second

    def final_logits(self, texts: Sequence[str], logits: np.ndarray) -> np.ndarray:
        unsure, logits = self.passed_on(logits, texts), logits.copy()
        corrected = self.tokenizer.corrected([texts[i] for i in np.flatnonzero(unsure).tolist()])
        theirs = self.second.logits(corrected, warn=False)
        logits[unsure] = self.first_weight * logits[unsure] + theirs
        return logits

    def passed_on(self, logits: np.ndarray, texts: Sequence[str]) -> np.ndarray:
        """Return a mask of the texts that go to the second model, from the first model's logits."""
        is_asked = self.task.margins(self.task.probabilities(logits)) < self.margin
        if self.asks_about_negation:
            is_asked[[i for i, text in enumerate(texts) if NEGATOR.search(text)]] = True
        return is_asked


def _fields_of(predictor: Predictor, architecture: str) -> dict[str, Any]:
    fields = {spec.name: getattr(predictor, spec.name) for spec in dataclasses.fields(Predictor)}
    return fields | {"architecture": architecture}
