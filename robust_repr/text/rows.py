"""Which rows of a table make up a word's vector."""

import contextlib
import unicodedata
from collections.abc import Sequence

from robust_repr.data.tokens import MASK_ID
from robust_repr.text.letters import without_accents, word_key

INNER = "##"  # Marks a piece that continues a word.

_MOST_PIECES = 8
_LONGEST_PIECE = 20
_FILLERS = {
    "with", "and", "of", "a", "the", "in", "on", "sign", "symbol", "mark", "face", "black", "white",
    "heavy", "small", "large", "letter", "regional", "indicator",
}  # fmt: skip


class Rows:
    """Finds rows for any word: its own, those of its pieces, of its name or of its stem.

    Args:
        words: What each row of the table stands for.
    """

    def __init__(self, words: Sequence[str]) -> None:
        self.own = {word: row for row, word in enumerate(words)}
        for word in [word for word in words if not word.isascii()]:
            self.own.setdefault(word_key(word), self.own[word])
        self._has_pieces = any(word.startswith(INNER) for word in reversed(words))

    def of(self, word: str) -> list[int]:
        """The rows whose mean is this word's vector; the mask's row if there are none."""
        if word in self.own:
            return [self.own[word]]
        if not word[0].isalnum() and not word.isascii():
            return self._by_name(word) or [MASK_ID]
        word = word[: _MOST_PIECES * _LONGEST_PIECE]
        find = self.pieces if self._has_pieces else self._stem
        return find(word) or find(without_accents(word).strip("$*")) or [MASK_ID]

    def pieces(self, word: str) -> list[int]:
        """The longest pieces that spell a word, from the left; none if it cannot be spelt."""
        own, start, mark = self.own, 0, ""
        rows: list[int] = []
        while start < len(word) and len(rows) < _MOST_PIECES:
            for end in range(min(len(word), start + _LONGEST_PIECE), start, -1):
                if (piece := mark + word[start:end]) in own:
                    rows.append(own[piece])
                    break
            else:
                if word[start].isalpha():
                    return []
                end = start + 1
            start, mark = end, INNER
        return rows

    def _stem(self, word: str) -> list[int]:
        """The word without a short ending, or the two words that it is made of."""
        if word.endswith("less"):
            return []
        for end in range(len(word), 3, -1):
            if (stem := self.own.get(word[:end])) is not None:
                rest = word[end:]
                if len(rest) > 3 and rest in self.own:
                    return [stem, self.own[rest]]
                if len(rest) <= min(4, end - 2):
                    return [stem]
        return []

    def _by_name(self, symbol: str) -> list[int]:
        """The rows of the words in an emoji's Unicode name, such as `pouting` for 😡."""
        names: list[str] = []
        for character in symbol[:_MOST_PIECES]:
            if unicodedata.category(character)[0] in "SP":
                with contextlib.suppress(ValueError):  # It is newer than this Python.
                    names += unicodedata.name(character).lower().replace("-", " ").split()
        telling = [name for name in names if name not in _FILLERS] or names
        rows = [row for name in telling for row in self.of(name) if row != MASK_ID]
        return rows[:_MOST_PIECES]
