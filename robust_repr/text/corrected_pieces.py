"""A pretrained encoder's pieces, of a text whose misspelt and disguised words are mended first."""

import math
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import regex

from robust_repr.data.tokens import BaseEncoder, Word
from robust_repr.text.mixing import MixingEncoder
from robust_repr.text.pieces import PieceEncoder
from robust_repr.text.reader import Reader

_OTHER_SCRIPT = regex.compile(r"(?!\p{Latin})\p{L}")


class CorrectedPieceEncoder(BaseEncoder):
    """The encoder of `--model=encoder`.

    Args:
        pieces: The checkpoint's own tokeniser.
        prefix: What the checkpoint expects before each text.
        reader: Mends the words. With None, texts stay as they are.
    """

    kind = "mended_pieces"
    source_files = (*MixingEncoder.source_files, "pieces.py", "corrected_pieces.py")

    def __init__(self, pieces: PieceEncoder, prefix: str, reader: Reader | None) -> None:
        super().__init__(pieces.words, pieces.max_tokens)
        self.pieces, self.prefix, self.reader = pieces, prefix, reader
        self.marks_ends = reader is None

    def encode(self, texts: Iterable[str]) -> tuple[np.ndarray, np.ndarray, list[int]]:
        corrected = texts if self.reader is None else self.reader.all_corrected(texts)
        return self.pieces.encode(self.prefix + text for text in corrected)

    def read(self, text: str) -> list[Word]:
        return self.pieces.read(text) if self.reader is None else self.reader.read(text)

    def can_read(self, word: str) -> bool:
        """An English checkpoint can spell out other scripts, but their pieces mean nothing."""
        is_english = self.reader is not None and self.reader.languages == ["en"]
        if is_english and _OTHER_SCRIPT.search(word) and self.pieces.spells_out(word):
            return self.reader is not None and self.reader.speller.cost(word) < math.inf
        return self.pieces.can_read(word)

    def to_config(self) -> dict[str, Any]:
        reader = None if self.reader is None else self.reader.to_config()
        return {"pieces": self.pieces.to_config(), "prefix": self.prefix, "reader": reader}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        reader = None if config["reader"] is None else Reader.from_config(config["reader"])
        return cls(PieceEncoder.from_config(config["pieces"]), str(config["prefix"]), reader)
