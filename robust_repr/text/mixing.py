"""Tokenizer 2, which gives a word the weighted mean vector of its candidate corrections."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from ..data.tokens import MAX_TOKENS, NO_RULES, BaseTokenizer, Occurrence, Rules, Word
from .codes import ROWS, starts_word
from .lexicon import Lexicon
from .reader import BATCH, Reader, batches_of


class MixingTokenizer(BaseTokenizer):
    """A tokenizer whose ids each pack an embedding row and a weight; see `codes.py`.

    Args:
        words: What each embedding row stands for: `RESERVED`, the training words, then other
            words and pieces of words.
        lexicon: The words that the speller knows, and its options.
        max_tokens: The most words of a text that are read.
        trained: How many of the first rows belong to reserved tokens or training words.
        rules: The user's spellings and phrases.
    """

    kind = "readings"
    mixes = True

    def __init__(
        self,
        words: Sequence[str],
        lexicon: Lexicon,
        max_tokens: int = MAX_TOKENS,
        trained: int = 0,
        rules: Rules = NO_RULES,
    ) -> None:
        super().__init__(words, max_tokens, trained)
        if len(self.words) > ROWS:
            raise ValueError(f"it has {len(self.words):,} words, and at most {ROWS:,} fit")
        self.reader, self.rules = Reader(lexicon, self.words, rules), rules

    def encode(self, texts: Iterable[str]) -> tuple[np.ndarray, np.ndarray, list[int]]:
        if type(texts) is list and len(texts) <= BATCH:
            codes, offsets = self.reader.codes(texts)
        else:
            found = [self.reader.codes(batch) for batch in batches_of(texts)]
            found = found or [self.reader.codes([])]
            codes = np.concatenate([part for part, _ in found])
            offsets = np.concatenate([[0], *(np.diff(part) for _, part in found)]).cumsum()
        return self._cut(codes, offsets) if len(codes) > self.max_tokens else (codes, offsets, [])

    def encode_and_find(
        self, texts: list[str]
    ) -> tuple[np.ndarray, np.ndarray, list[int], list[Occurrence]]:
        codes, hashes = self.reader.codes_and_hashes(texts)
        return *self._cut(*codes), self._phrase_index.find(*hashes)

    def read(self, text: str) -> list[Word]:
        return self.reader.read(text)[: self.max_tokens]

    def corrected(self, texts: Iterable[str]) -> list[str]:
        return self.reader.for_encoders(texts)

    def listed_spellings(self) -> list[str]:
        return [*self.reader.lexicon.aliases, *self.rules.spellings]

    def _apply_rules(self) -> None:
        self.reader = Reader(self.reader.lexicon, self.words, self.rules)

    def _word_hashes(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        return self.reader.word_hashes(texts)

    def _cut(
        self, codes: np.ndarray, offsets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, list[int]]:
        """Keep the first `max_tokens` words of each text.

        Return the remaining codes, their offsets, and the positions of the truncated texts.
        """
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
        return {**self.reader.lexicon.to_config(), **own, **self.rules.to_config()}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        lexicon = Lexicon.from_config(config)
        return cls(
            config["words"],
            lexicon,
            config["max_tokens"],
            config["trained"],
            Rules.from_config(config),
        )
