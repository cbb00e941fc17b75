"""Tokenizers that give the word-piece ids of a pretrained sentence encoder."""

import math
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import regex

from ..data.tokens import MASK, MASK_ID, BaseTokenizer, Rules, Word, check_version
from .lexicon import Lexicon
from .reader import Reader

PIECES_VERSION = 1
_UNKNOWN = frozenset(["[UNK]", "<unk>"])
_SURROGATE = regex.compile(r"\p{Cs}")

_OTHER_SCRIPT = regex.compile(r"(?!\p{Latin})\p{L}")


class PieceEncoder(BaseTokenizer):
    """A checkpoint's own tokenizer. Each text starts and ends with the checkpoint's markers.

    Pieces are renumbered so that, as everywhere here, 0 pads and 1 masks; `order[i]` is the
    checkpoint's number for id `i`. The word that masking noise writes becomes the mask piece.
    """

    kind = "pieces"
    marks_ends = True

    def __init__(self, tokenizer: str, pad: str, mask: str, max_tokens: int) -> None:
        import tokenizers  # Here, so that loading a model of words does not wait for it.

        self._config = {"tokenizer": tokenizer, "pad": pad, "mask": mask, "max_tokens": max_tokens}
        self._tokenizer = tokenizers.Tokenizer.from_str(tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # "[PAD]" in a user's text is only text.

        numbers = self._tokenizer.get_vocab()
        words = [pad, mask, *sorted(numbers.keys() - {pad, mask}, key=numbers.__getitem__)]
        super().__init__(words, max_tokens)
        self.order = np.array([numbers[word] for word in words])

        self._tokenizer.add_tokens([tokenizers.AddedToken(MASK, single_word=True, lstrip=True)])
        self._id_of_number = np.full(self.order.max() + 2, MASK_ID, np.int32)
        self._id_of_number[self.order] = np.arange(len(words))

    def encode(self, texts: Iterable[str]) -> tuple[np.ndarray, np.ndarray, list[int]]:
        numbers: list[int] = []
        offsets, cut = [0], []
        for position, text in enumerate(self.rules.respelt(texts)):
            pieces = self._tokenizer.encode(text.encode("utf-8", "ignore").decode()).ids
            if len(pieces) > self.max_tokens:
                del pieces[self.max_tokens - 1 : -1]
                cut.append(position)
            numbers += pieces
            offsets.append(len(numbers))
        return self._id_of_number[np.array(numbers, np.int64)], np.array(offsets), cut

    def read(self, text: str) -> list[Word]:
        """Return each word piece and its position. A special token such as `[CLS]` is empty."""
        return self.rules.read(text, self._read)

    def _read(self, text: str) -> list[Word]:
        kept = [i for i, character in enumerate(text) if not _SURROGATE.match(character)]
        pieces = self._tokenizer.encode("".join(text[i] for i in kept))
        words, end = [], 0
        for reading, (first, last) in zip(pieces.tokens, pieces.offsets, strict=True):
            start, end = (kept[first], kept[last - 1] + 1) if last > first else (end, end)
            words.append(Word(text[start:end], start, end, reading))
        if len(words) > self.max_tokens:
            del words[self.max_tokens - 1 : -1]
        return words

    def can_read(self, word: str) -> bool:
        pieces = self._tokenizer.encode(_SURROGATE.sub("", word), add_special_tokens=False).tokens
        return word not in _UNKNOWN and not _UNKNOWN.issuperset(pieces)

    def spells_out(self, word: str) -> bool:
        """Return whether a word splits into pieces of under two letters each, on average."""
        pieces = self._tokenizer.encode(_SURROGATE.sub("", word), add_special_tokens=False)
        return 2 * len(pieces) > len(word)

    def to_config(self) -> dict[str, Any]:
        return {"version": PIECES_VERSION, **self._config, **self.rules.to_config()}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        check_version(config, PIECES_VERSION)
        plain = cls(config["tokenizer"], config["pad"], config["mask"], config["max_tokens"])
        rules = Rules.from_config(config)
        return plain.with_spellings(rules.spellings, rules.phrases)


class CorrectedPieceTokenizer(BaseTokenizer):
    """The tokenizer of `--model=encoder`: it corrects a text, and then cuts it into pieces.

    Args:
        pieces: The checkpoint's own tokenizer.
        prefix: What the checkpoint expects before each text.
        reader: Corrects the words. With None, only the user's spellings are applied.
    """

    kind = "mended_pieces"

    def __init__(self, pieces: PieceEncoder, prefix: str, reader: Reader | None) -> None:
        super().__init__(pieces.words, pieces.max_tokens)
        self.pieces, self.prefix, self.reader = pieces, prefix, reader
        self.marks_ends = reader is None
        if reader is not None:
            self.rules = reader.rules

    def encode(self, texts: Iterable[str]) -> tuple[np.ndarray, np.ndarray, list[int]]:
        corrected = (
            self.corrected(texts) if self.reader is None else self.reader.for_encoders(texts)
        )
        return self.pieces.encode(self.prefix + text for text in corrected)

    def read(self, text: str) -> list[Word]:
        return (
            self.rules.read(text, self.pieces.read)
            if self.reader is None
            else self.reader.read(text)
        )

    def listed_spellings(self) -> list[str]:
        return [
            *(() if self.reader is None else self.reader.lexicon.aliases),
            *self.rules.spellings,
        ]

    def _apply_rules(self) -> None:
        if self.reader is not None:
            self.reader = Reader(self.reader.lexicon, rules=self.rules)

    def _word_hashes(self, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
        return (
            super()._word_hashes(texts) if self.reader is None else self.reader.word_hashes(texts)
        )

    def can_read(self, word: str) -> bool:
        """Return whether the encoder knows a word's pieces. An English one lacks other scripts."""
        is_english = self.reader is not None and self.reader.lexicon.languages == ["en"]
        if is_english and _OTHER_SCRIPT.search(word) and self.pieces.spells_out(word):
            return self.reader is not None and self.reader.costs([word])[0] < math.inf
        return self.pieces.can_read(word)

    def to_config(self) -> dict[str, Any]:
        reader = None if self.reader is None else self.reader.lexicon.to_config()
        own = {"pieces": self.pieces.to_config(), "prefix": self.prefix, "reader": reader}
        return own | self.rules.to_config()

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        rules, reader = Rules.from_config(config), None
        if config["reader"] is not None:
            reader = Reader(Lexicon.from_config(config["reader"]), rules=rules)
        tokenizer = cls(PieceEncoder.from_config(config["pieces"]), str(config["prefix"]), reader)
        tokenizer.rules = rules
        return tokenizer
