"""The drift test: are new texts like the texts that a model's thresholds were measured on?

The test compares how often the commonest training words occur. Each of those words is in several
training texts, so the stored profile gives no text away. Both sides are counted in the same way:
near-copies count once, and numbers, addresses and links are left out.
"""

import collections
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ..data.duplicates import (
    Key,
    duplicate_groups,
    fixed_words,
    similar_groups,
    without_variables,
)
from ..data.tokens import tokenize

WARNING = (
    "These texts are clearly unlike the model's training texts, so a precision or recall target "
    "may be missed. Label some of them with `robust-repr suggest`, and train again."
)
WINDOW = 1000  # The test looks at this many of the latest texts.
_PROFILE_WORDS, _FEWEST_TEXTS = 200, 3
_CHARACTERS = 1000  # Only the start of a long text is read.
_ENOUGH_WORDS, _ENOUGH_TEXTS = 1500, 300  # The test waits until it has seen either.
_UNLIKE = 0.03  # A squared Hellinger distance. A fresh sample of a test set stays under 0.01.
_TYPICAL_SHARE = 0.4  # If its words make up this share of training text, most texts have one.
_LINK_WORDS = ("http", "https", "www")  # Profiles of earlier releases counted these.


@dataclass(frozen=True)
class WordProfile:
    """How often the commonest words occur in a set of texts.

    Attributes:
        words: The commonest words.
        counts: The number of texts that have each word, and last the sum for all other words.
    """

    words: tuple[str, ...] = ()
    counts: tuple[int, ...] = (0,)

    def __post_init__(self) -> None:
        if len(self.counts) != len(self.words) + 1 or min(self.counts) < 0:
            raise ValueError("its word profile is impossible")

    @classmethod
    def of(cls, texts: Iterable[str]) -> "WordProfile":
        """Count the commonest words in these texts. A text and its near-copies count once."""
        starts = [text[:_CHARACTERS] for text in texts]
        distinct = dict(zip(duplicate_groups(starts), starts, strict=True)).values()
        counts = collections.Counter(word for text in distinct for word in _words_of(text))
        common = {word: n for word, n in counts.most_common(_PROFILE_WORDS) if n >= _FEWEST_TEXTS}
        return cls(tuple(common), (*common.values(), counts.total() - sum(common.values())))


class DriftMonitor:
    """Compares recent texts' word frequencies with the training texts'. It stores only hashes."""

    def __init__(self, profile: WordProfile) -> None:
        pairs = zip(profile.words, profile.counts, strict=False)
        counts = {word: count for word, count in pairs if _words_of(word)}
        self._expected = np.array([*counts.values(), profile.counts[-1]])
        self._columns = {word: i for i, word in enumerate(counts)}
        self._recent: collections.deque[tuple[Key, list[int]]] = collections.deque(maxlen=WINDOW)
        self._added, self._judged_at, self._verdict = 0, 0, False

    def add(self, texts: Sequence[str], most: int = WINDOW) -> None:
        """Add texts to the stream. Of a long list, about `most` are taken, evenly spread."""
        other = len(self._columns)
        for text in texts[:: max(len(texts) // most, 1)] if other else ():
            start = text[:_CHARACTERS]
            words = _words_of(start)
            key = "", tuple(map(hash, fixed_words(start) or words))
            self._recent.append((key, [self._columns.get(word, other) for word in words]))
            self._added += 1

    def has_drifted(self) -> bool:
        """Return whether recent word frequencies differ from training by far more than chance.

        The answer is worked out again once a tenth of the recent texts are new.
        """
        if self._added - self._judged_at > len(self._recent) // 10:
            self._judged_at, self._verdict = self._added, self._judge()
        return self._verdict

    def _judge(self) -> bool:
        recent = self._recent.copy()  # Another thread may be adding texts.
        if len(recent) < _ENOUGH_TEXTS and sum(len(each) for _, each in recent) < _ENOUGH_WORDS:
            return False
        distinct = dict(recent)
        if not self._differs(list(distinct.values())):
            return False
        groups = similar_groups(set(distinct))  # This is slower, so it only confirms an alarm.
        return self._differs(list({groups[key]: each for key, each in distinct.items()}.values()))

    def _differs(self, texts: list[list[int]]) -> bool:
        """Return whether these texts, as indices of the profile's words, show drift from it."""
        columns = [column for text in texts for column in text]
        if not columns:
            return False
        found = np.bincount(columns, minlength=len(self._expected))
        expected = self._expected / self._expected.sum()
        # A few texts that repeat for ever are too few for the distance, but may be plainly foreign.
        if 1 - expected[-1] >= _TYPICAL_SHARE and found[-1] > 0.9 * found.sum():
            return True
        overlap = np.sqrt(found / found.sum() * expected).sum()
        by_chance = len(found) / 8 * (1 / found.sum() + 1 / self._expected.sum())
        return bool(1 - overlap - 1.5 * by_chance > _UNLIKE)


def _words_of(text: str) -> list[str]:
    """Return the distinct words that the drift test counts in a text."""
    tokens = dict.fromkeys(tokenize(without_variables(text)))
    return [word for word in tokens if word[0].isalpha() and word not in _LINK_WORDS]
