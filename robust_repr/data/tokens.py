"""Text to word ids.

`robust-repr export` copies this file beside the model, so it imports nothing from robust_repr.
It needs only NumPy and regex:

    ids = Encoder.load("vocabulary.json").padded(["Don't buy it!"])

Saved models depend on these rules. A change to them needs a new `VERSION` that keeps the old.
"""

import json
import os
import struct
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import regex

VERSION = 1
PAD_ID = 0
MASK_ID = 1  # Stands for a masked word, and for any word outside the vocabulary.
MASK = "xqzxq"  # The non-word that masking noise writes.
RESERVED = ("<pad>", MASK)
MAX_TOKENS = 50_000

# Scripts that put no spaces between words are read one character (with its marks) at a time.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{UNSPACED}]]"
_INSIDE = rf"[{_LETTER}\p{{M}}\u200c\u200d]"
_TOKEN = regex.compile(
    rf"""(?:n't|'(?:s|m|d|re|ve|ll))(?!{_INSIDE})      # a clitic, as the Penn Treebank cuts it
    | (?![0-9]\ufe0f?\u20e3){_LETTER}(?:(?!n't(?!{_INSIDE})){_INSIDE})*
    | \.\.\.+ | --+
    | (?![\p{{Cc}}\p{{Cf}}\p{{Cs}}])\X                 # any other visible character or emoji
    """,
    regex.VERBOSE | regex.V1,
)
_QUOTES = str.maketrans({"’": "'", "‘": "'", "ʼ": "'", "´": "'", "“": '"', "”": '"', "…": "..."})
_TREEBANK = {"``": '"', "''": '"', "`": "'", "-lrb-": "(", "-rrb-": ")"}


def tokenize(text: str) -> list[str]:
    """Lower-cased words, punctuation and emoji.

    >>> tokenize("Don’t miss the café!")
    ['do', "n't", 'miss', 'the', 'café', '!']
    """
    return [token for chunk in text.split() for token in _tokens_of[chunk]]


def _tokenize_chunk(chunk: str) -> tuple[str, ...]:
    """The tokens of a stretch of text without spaces."""
    chunk = unicodedata.normalize("NFC", chunk.lower())
    if chunk.isascii() and chunk.isalnum():
        return (chunk,)
    return tuple(_TOKEN.findall(_TREEBANK.get(chunk, chunk).translate(_QUOTES)))


class _Memo(dict[str, Any]):
    """A function's results for short strings, in bounded memory. A hit costs one dict look-up."""

    def __init__(self, function: Callable[[str], Any]) -> None:
        self._function = function

    def __missing__(self, chunk: str) -> Any:
        value = self._function(chunk)
        if len(chunk) <= 64:
            if len(self) >= 200_000:
                self.clear()
            self[chunk] = value
        return value


_tokens_of = _Memo(_tokenize_chunk)


class Encoder:
    """Turns texts into ids. `words[i]` has id `i`, and the list starts with `RESERVED`."""

    def __init__(self, words: Sequence[str], max_tokens: int = MAX_TOKENS) -> None:
        self.words = list(words)
        self.max_tokens = max_tokens
        self._ids = {word: i for i, word in enumerate(self.words)}
        self._packed_ids_of = _Memo(self._pack_chunk)

    def encode(self, texts: Iterable[str]) -> tuple[np.ndarray, np.ndarray, list[int]]:
        """All ids end to end; the offsets that part them; the positions of texts that were cut."""
        look_up, limit = self._packed_ids_of.__getitem__, 4 * self.max_tokens
        packed = [b"".join(map(look_up, text.split())) for text in texts]
        sizes = np.fromiter(map(len, packed), np.int64, len(packed))
        cut = np.flatnonzero(sizes > limit).tolist()
        for position in cut:
            packed[position] = packed[position][:limit]
            sizes[position] = limit
        offsets = np.zeros(len(packed) + 1, np.int64)
        np.cumsum(sizes // 4, out=offsets[1:])
        return np.frombuffer(bytearray().join(packed), np.int32), offsets, cut

    def padded(self, texts: Iterable[str]) -> np.ndarray:
        """An int32 matrix with one row for each text, padded with zeros on the right."""
        ids, offsets, _ = self.encode(texts)
        return pad(ids, offsets)

    def _pack_chunk(self, chunk: str) -> bytes:
        ids = [self._ids.get(token, MASK_ID) for token in _tokenize_chunk(chunk)]
        return struct.pack(f"{len(ids)}i", *ids)

    def to_config(self) -> dict[str, Any]:
        return {"version": VERSION, "max_tokens": self.max_tokens, "words": self.words}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Encoder":
        if config["version"] > VERSION:
            raise ValueError(f"its tokeniser has version {config['version']}, newer than {VERSION}")
        return cls(**{name: value for name, value in config.items() if name != "version"})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Encoder":
        with open(path, encoding="utf-8") as file:
            return cls.from_config(json.load(file))

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_config, (self.to_config(),)


def pad(ids: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Texts that lie end to end, as rows padded with zeros. There is always one column."""
    lengths = np.diff(offsets)
    rows = np.zeros((len(lengths), lengths.max(initial=1)), np.int32)
    rows[np.arange(rows.shape[1]) < lengths[:, None]] = ids[offsets[0] : offsets[-1]]
    return rows
