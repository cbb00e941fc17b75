"""A user's function that labels texts and may be costly, such as a call to an LLM."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from robust_repr._core import messages
from robust_repr._core.functions import fingerprint
from robust_repr.data.duplicates import stable_hash
from robust_repr.data.labels import label_key, quoted
from robust_repr.errors import InputError
from robust_repr.inference.tasks import Task
from robust_repr.sentence.cache import VectorCache

USUAL_BOUND = 2000  # Texts, where `teacher_queries` sets none.
BATCH = 32
_TRUST = 0.99  # The probability that a bare label stands for.


class Oracle:
    """Asks a function about texts in small batches, and keeps each answer on disk.

    Args:
        name: What messages call it.
        function: From a list of texts to their labels or probabilities.
        task: Gives the labels.
        bound: The most texts that it is asked about. 0 means real texts only, and not very many.
    """

    def __init__(self, name: str, function: Callable[..., Any], task: Task, bound: int) -> None:
        self.name, self._function, self._task, self._bound = name, function, task, bound
        identity = fingerprint(function, stateless=True), task.name, task.labels
        self._cache = VectorCache(repr(identity), "answers.db")

    def choose(self, real: Sequence[str]) -> tuple[list[str], int]:
        """The real texts to ask about, and how many augmented ones the bound leaves room for.

        The choice follows the texts' content, so a rerun on more of them repeats most of it.
        """
        chosen = sorted(set(real), key=stable_hash)[: self._bound or USUAL_BOUND]
        spare = max(self._bound - len(chosen), 0)
        messages.note(
            f"{self.name} will be asked about at most {len(chosen) + spare:,} texts, "
            f"{len(chosen):,} of them yours. --teacher_queries sets that bound."
        )
        return chosen, spare

    def logits(self, texts: Sequence[str]) -> np.ndarray:
        """A row for each text."""
        known = self._cache.get(list(texts))
        if known:
            messages.note(f"{len(known):,} answers of {self.name} are kept from an earlier run")
        missing = [text for text in dict.fromkeys(texts) if text not in known]
        for start in messages.progress_bar(range(0, len(missing), BATCH), desc=self.name):
            batch = missing[start : start + BATCH]
            logits = self._task.logits(self._ask(batch)).astype(np.float16)
            self._cache.put(answers := dict(zip(batch, logits, strict=True)))
            known |= answers
        rows = np.array([known[text] for text in texts], np.float32)
        return rows.reshape(len(texts), len(self._task.labels))

    def _ask(self, texts: list[str]) -> np.ndarray:
        try:
            answers = list(self._function(list(texts)))
        except InputError:
            raise
        except Exception as error:  # The user's code may raise anything.
            reason = str(error).strip().partition("\n")[0].rstrip(".")
            raise self._fault(f"failed ({type(error).__name__}: {reason})") from error
        if len(answers) != len(texts):
            raise self._fault(f"gave {len(answers):,} answers for {len(texts):,} texts")
        return np.array([self._probabilities(answer) for answer in answers])

    def _probabilities(self, answer: Any) -> np.ndarray:
        """One text's, from a label, a collection of labels, or a row of numbers."""
        task, count = self._task, len(self._task.labels)
        row = np.array(list(answer) if isinstance(answer, set | frozenset) else answer)
        is_numbers = row.ndim > 0 and row.size > 0 and row.dtype.kind in "biuf"
        if is_numbers and (row.dtype.kind == "f" or (row.size == count and row.max() <= 1)):
            if row.shape != (count,):
                raise self._fault(f"gave a row of shape {row.shape} for {count} labels")
            sums_to_1 = task.multi_label or abs(row.sum() - 1) <= 0.02
            if not (np.all((row >= 0) & (row <= 1 + 1e-6)) and sums_to_1):
                raise self._fault("gave numbers that are not probabilities")
            return row.astype(float)
        given = {_loosely(label): label for label in row.ravel().tolist()}
        keys = [_loosely(label) for label in task.labels]
        if unknown := [label for key, label in given.items() if key not in keys]:
            raise self._fault(f"gave {quoted(unknown[:1])}, which is not a label")
        if len(given) != 1 and not task.multi_label:
            raise self._fault(f"gave {len(given)} labels for one text")
        doubt = (1 - _TRUST) / (1 if task.multi_label else count - 1)
        return np.where([key in given for key in keys], _TRUST, doubt)

    def _fault(self, what: str) -> InputError:
        return InputError(
            f"The teacher {self.name} {what}. It must take a list of texts and give a label for "
            f"each, or a row of probabilities in the order {quoted(self._task.labels)}. "
            "Its answers so far are kept."
        )


def _loosely(label: Any) -> str:
    """Equal for `card_arrival` and an LLM's `Card arrival.`"""
    return re.sub(r"[\s_]+", " ", label_key(label)).strip(" .\"'")
