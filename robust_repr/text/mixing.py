"""Tokeniser 2: text to codes, where a word is a weighted mixture of its readings' rows."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from robust_repr.data.tokens import MAX_TOKENS, BaseEncoder, Word
from robust_repr.text.chunks import Chunks
from robust_repr.text.codes import ROWS, mixture, starts_word
from robust_repr.text.lexicon import ranges
from robust_repr.text.reader import Reader, batches_of
from robust_repr.text.rows import Rows
from robust_repr.text.scanning import words_of
from robust_repr.text.speller import Readings, weighted

_MOST_MIXED = 3
_LEAST_MIXED = 0.1  # As a share of the likeliest reading's weight.


def _mean(rows: list[int]) -> list[int]:
    return rows if len(rows) == 1 else mixture([(row, 1 / len(rows)) for row in rows])


class MixingEncoder(BaseEncoder):
    """An encoder whose ids are the codes of `codes.py`.

    Args:
        words: What each row of the table stands for: `RESERVED`, the training words, then other
            words and pieces of words.
        reader: Finds the words of a text. It serves this encoder only.
        max_tokens: The most words of a text that are read.
        trained: How many of the first rows are reserved or those of training words.
    """

    kind = "readings"
    mixes = True
    source_files = (
        "tokens.py", "codes.py", "letters.py", "lexicon.py", "slips.py", "disguises.py",
        "listed.py", "negation.py", "searching.py", "speller.py", "scanning.py", "chunks.py",
        "context.py", "reader.py", "rows.py", "mixing.py",
    )  # fmt: skip

    def __init__(
        self, words: Sequence[str], reader: Reader, max_tokens: int = MAX_TOKENS, trained: int = 0
    ) -> None:
        super().__init__(words, max_tokens, trained)
        if len(self.words) > ROWS:
            raise ValueError(f"it has {len(self.words):,} words, and at most {ROWS:,} fit")
        self.reader, self.rows = reader, Rows(self.words)

    def encode(self, texts: Iterable[str]) -> tuple[np.ndarray, np.ndarray, list[int]]:
        parts, sizes = [np.zeros(0, np.int32)], [np.zeros(1, np.int64)]
        for batch in batches_of(texts):
            with self.reader.resolved(batch) as (chunks, numbers, offsets):
                self._code_new_chunks(chunks)
                starts = np.frombuffer(chunks.code_starts, np.int64).take(numbers)
                counts = np.frombuffer(chunks.code_starts, np.int64)[1:].take(numbers) - starts
                parts.append(np.frombuffer(chunks.codes, np.int32).take(ranges(starts, counts)))
            sizes.append(np.diff(np.concatenate(([0], np.cumsum(counts)))[offsets]))
        return self._cut(np.concatenate(parts), np.cumsum(np.concatenate(sizes)))

    def read(self, text: str) -> list[Word]:
        return self.reader.read(text)[: self.max_tokens]

    def corrected(self, texts: Iterable[str]) -> list[str]:
        return list(self.reader.all_corrected(texts))

    def _code_new_chunks(self, chunks: Chunks) -> None:
        own, codes, first = self.rows.own, chunks.codes, len(chunks.code_starts) - 1
        for number, written in enumerate(chunks.written[first:], first):
            if number in chunks.parsed:
                for stretch in chunks.parsed[number]:
                    codes.extend(self._codes(stretch.readings))
            elif written in own:
                codes.append(own[written])
            else:
                codes.extend(_mean(self.rows.of(written)))
            chunks.code_starts.append(len(codes))

    def _codes(self, readings: Readings) -> list[int]:
        if len(readings) == 1:
            if "'" not in readings[0][0] and readings[0][0] in self.rows.own:
                return [self.rows.own[readings[0][0]]]
            return [code for word in words_of(readings[0][0]) for code in _mean(self.rows.of(word))]
        weights: dict[int, float] = {}
        for reading, weight in weighted(dict(readings[:_MOST_MIXED]), _LEAST_MIXED):
            rows = [row for word in words_of(reading) for row in self.rows.of(word)]
            for row in rows:
                weights[row] = weights.get(row, 0) + weight / len(rows)
        return mixture(weights.items())

    def _cut(
        self, codes: np.ndarray, offsets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, list[int]]:
        """Keep the first `max_tokens` words of each text."""
        sizes, cut = np.diff(offsets), []
        for position in np.flatnonzero(sizes > self.max_tokens).tolist():
            starts = np.flatnonzero(starts_word(codes[offsets[position] : offsets[position + 1]]))
            if len(starts) > self.max_tokens:
                sizes[position] = starts[self.max_tokens]
                cut.append(position)
        if not cut:
            return codes, offsets, cut
        return codes[ranges(offsets[:-1], sizes)], np.concatenate(([0], np.cumsum(sizes))), cut

    def to_config(self) -> dict[str, Any]:
        own = {"max_tokens": self.max_tokens, "trained": self.trained, "words": self.words}
        return {**self.reader.to_config(), **own}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        reader = Reader.from_config(config)
        return cls(config["words"], reader, config["max_tokens"], config["trained"])
