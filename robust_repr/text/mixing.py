"""Tokeniser 2: text to codes, where a word is a weighted mixture of its readings' rows."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from robust_repr.data.tokens import MAX_TOKENS, BaseTokenizer, Word
from robust_repr.text.codes import ROWS, starts_word
from robust_repr.text.lexicon import Lexicon
from robust_repr.text.reader import Reader, batches_of


class MixingTokenizer(BaseTokenizer):
    """A tokenizer whose ids are the codes of `codes.py`.

    Args:
        words: What each row of the table stands for: `RESERVED`, the training words, then other
            words and pieces of words.
        lexicon: What its reader knows of words.
        max_tokens: The most words of a text that are read.
        trained: How many of the first rows are reserved or those of training words.
    """

    kind = "readings"
    mixes = True

    def __init__(
        self, words: Sequence[str], lexicon: Lexicon, max_tokens: int = MAX_TOKENS, trained: int = 0
    ) -> None:
        super().__init__(words, max_tokens, trained)
        if len(self.words) > ROWS:
            raise ValueError(f"it has {len(self.words):,} words, and at most {ROWS:,} fit")
        self.reader = Reader(lexicon, self.words)

    def encode(self, texts: Iterable[str]) -> tuple[np.ndarray, np.ndarray, list[int]]:
        found = [self.reader.codes(batch) for batch in batches_of(texts)] or [self.reader.codes([])]
        codes, offsets = found[0]
        if len(found) > 1:
            codes = np.concatenate([theirs for theirs, _ in found])
            offsets = np.concatenate([[0], *(np.diff(theirs) for _, theirs in found)]).cumsum()
        return self._cut(codes, offsets) if len(codes) > self.max_tokens else (codes, offsets, [])

    def read(self, text: str) -> list[Word]:
        return self.reader.read(text)[: self.max_tokens]

    def corrected(self, texts: Iterable[str]) -> list[str]:
        return self.reader.for_encoders(texts)

    def listed_spellings(self) -> list[str]:
        return list(self.reader.lexicon.aliases)

    def _cut(
        self, codes: np.ndarray, offsets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, list[int]]:
        """Keep the first `max_tokens` words of each text."""
        sizes, kept, cut = np.diff(offsets), np.ones(len(codes), bool), []
        for position in np.flatnonzero(sizes > self.max_tokens).tolist():
            starts = np.flatnonzero(starts_word(codes[offsets[position] : offsets[position + 1]]))
            if len(starts) > self.max_tokens:
                sizes[position] = starts[self.max_tokens]
                kept[offsets[position] + sizes[position] : offsets[position + 1]] = False
                cut.append(position)
        return (codes[kept], np.r_[0, sizes.cumsum()], cut) if cut else (codes, offsets, cut)

    def to_config(self) -> dict[str, Any]:
        own = {"max_tokens": self.max_tokens, "trained": self.trained, "words": self.words}
        return {**self.reader.lexicon.to_config(), **own}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        lexicon = Lexicon.from_config(config)
        return cls(config["words"], lexicon, config["max_tokens"], config["trained"])
