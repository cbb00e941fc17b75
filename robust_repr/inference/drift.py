"""Whether new texts are like those that a model's promises were measured on.

The test compares how often the commonest words occur. Those words are each in several texts, so
the summary gives none of them away.
"""

import collections
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from robust_repr.data.tokens import tokenize

WARNING = (
    "These texts are clearly unlike those that the model was trained on, so the promised "
    "precision may not hold. Label some of them with `robust-repr suggest`, and train again."
)
WINDOW = 1000  # The latest texts that are judged.
_WORDS, _FEWEST_TEXTS = 200, 3
_FEWEST_TO_JUDGE = 1500  # Words.
_UNLIKE = 0.03  # A squared Hellinger distance. A fresh sample of a test set stays under 0.01.


@dataclass(frozen=True)
class WordProfile:
    """In how many texts each of the commonest `words` occurs; and last, the sum for all others."""

    words: tuple[str, ...] = ()
    counts: tuple[int, ...] = (0,)

    def __post_init__(self) -> None:
        if len(self.counts) != len(self.words) + 1 or min(self.counts) < 0:
            raise ValueError("its word profile is impossible")

    @classmethod
    def of(cls, texts: Iterable[str]) -> "WordProfile":
        """The profile of distinct texts."""
        counts = collections.Counter(word for text in texts for word in _words_of(text))
        common = {word: n for word, n in counts.most_common(_WORDS) if n >= _FEWEST_TEXTS}
        return cls(tuple(common), (*common.values(), counts.total() - sum(common.values())))


class DriftMonitor:
    """Follows a stream of texts. It keeps only which of the profile's words each one had."""

    def __init__(self, profile: WordProfile) -> None:
        self._expected = np.array(profile.counts)
        self._columns = {word: i for i, word in enumerate(profile.words)}
        self._recent: collections.deque[list[int]] = collections.deque(maxlen=WINDOW)
        self._added, self._verdict = 0, (0, False)  # The verdict holds until more are added.

    def add(self, texts: Sequence[str], most: int = WINDOW) -> None:
        """Take in about the `most` of these texts, evenly spread."""
        other = len(self._columns)
        for text in texts[:: max(len(texts) // most, 1)] if other else ():
            self._recent.append([self._columns.get(word, other) for word in _words_of(text)])
            self._added += 1

    def has_drifted(self) -> bool:
        """Whether the latest texts differ from the profile by far more than chance."""
        if self._verdict[0] != self._added:
            self._verdict = self._added, self._differs()
        return self._verdict[1]

    def _differs(self) -> bool:
        columns = [column for text in self._recent.copy() for column in text]
        if len(columns) < _FEWEST_TO_JUDGE:
            return False
        found, expected = np.bincount(columns, minlength=len(self._expected)), self._expected
        overlap = np.sqrt(found / found.sum() * expected / expected.sum()).sum()
        by_chance = len(found) / 8 * (1 / found.sum() + 1 / expected.sum())
        return bool(1 - overlap - 1.5 * by_chance > _UNLIKE)


def _words_of(text: str) -> list[str]:
    return [word for word in dict.fromkeys(tokenize(text[:1000])) if word[0].isalpha()]
