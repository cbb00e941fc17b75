"""Reads the vectors in a spaCy model's folder, without spaCy."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from tokenize import TokenError
from typing import Any

import msgpack
import numpy as np

from .._core import messages
from .sources import UnusableVectors, WordTable

# spaCy gives the names of its own labels a small number in place of a hash. These are also words.
_SYMBOLS = {
    101: "X",
    401: "agent",
    411: "cop",
    423: "mark",
    424: "meta",
    432: "number",
    441: "possessive",
    443: "prep",
    449: "root",
}


class SpacyFolder(WordTable):
    """A spaCy model as a source of vectors. Unless it was pruned, it lists common words first."""

    def __init__(self, folder: Path) -> None:
        for depth in range(4):
            found = sorted(folder.glob("*/" * depth + "key2row"))
            if found:
                break
        if len(found) != 1:
            raise UnusableVectors(
                f"the folder holds {len(found) or 'no'} spaCy models with vectors; "
                "give one model's folder, or a vector file"
            )
        self._vocab = found[0].parent
        self._matrix = _open_table(self._vocab / "vectors")
        if self._matrix.ndim != 2 or not self._matrix.size:
            raise UnusableVectors(
                "this spaCy model has no word vectors; use one whose name ends in _md or _lg"
            )

    def entries(self) -> Iterator[tuple[str, Any]]:
        keys, rows = self._keys_and_rows()
        strings = json.loads((self._vocab / "strings.json").read_bytes())
        if not isinstance(strings, list) or set(map(type, strings)) != {str}:
            raise UnusableVectors("its strings.json is damaged: it is not a list of words")
        hashes = np.append(murmur_hashes(strings), np.array(list(_SYMBOLS), np.uint64))
        strings += _SYMBOLS.values()
        order = np.argsort(hashes)
        matches = order[np.searchsorted(hashes[order], keys).clip(max=len(order) - 1)]
        known = hashes[matches] == keys
        words = map(strings.__getitem__, matches[known].tolist())
        entries = zip(words, rows[known].tolist(), strict=True)
        return self._by_frequency(entries) if self._is_pruned(rows) else entries

    def decode(self, handles: Sequence[Any]) -> np.ndarray:
        return np.asarray(self._matrix[list(handles)], np.float32)

    def _keys_and_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the hash of each word, and the row of its vector."""
        content = (self._vocab / "key2row").read_bytes()
        try:
            table = msgpack.unpackb(content, strict_map_key=False)
            keys = np.fromiter(table.keys(), np.uint64)
            rows = np.fromiter(table.values(), np.int64)
        except (AttributeError, TypeError, OverflowError) as error:
            raise UnusableVectors("its key2row is damaged: it is not a table of numbers") from error
        if not rows.size:
            raise UnusableVectors("this spaCy model has no table from words to vectors")
        if rows.min() < 0 or rows.max() >= len(self._matrix):
            raise UnusableVectors("its key2row points outside its vectors")
        return keys, rows

    def _is_pruned(self, rows: np.ndarray) -> bool:
        """Return whether spaCy pruned the vectors, so that rare words share other words' `rows`."""
        kept = len(self._matrix)
        return len(rows) > kept and np.array_equal(rows[:kept], np.arange(kept))

    def _by_frequency(self, entries: Iterator[tuple[str, int]]) -> Iterator[tuple[str, int]]:
        """Sort the entries by wordfreq's frequencies, since a pruned model records none."""
        import wordfreq

        problem = f"{self._vocab.parent} has pruned vectors, which do not say what words are common"
        language = self._language()
        if language not in wordfreq.available_languages():
            messages.warn(f"{problem}, and wordfreq lacks its language. Prefer an _lg model.")
            return entries
        ranked = [".", ",", *wordfreq.iter_wordlist(language)]  # wordfreq lists no punctuation.
        ranks = {word: rank for rank, word in enumerate(ranked)}
        return iter(sorted(entries, key=lambda entry: ranks.get(entry[0].casefold(), len(ranked))))

    def _language(self) -> str | None:
        path = self._vocab.parent / "meta.json"
        meta = json.loads(path.read_bytes()) if path.is_file() else None
        return str(meta.get("lang")) if isinstance(meta, dict) else None


def _open_table(path: Path) -> np.ndarray:
    try:
        table = np.lib.format.open_memmap(path, "r")
    except (SyntaxError, TokenError, TypeError, OverflowError) as error:  # NumPy parses a header.
        raise UnusableVectors("the header of its file `vectors` is damaged") from error
    if table.dtype.kind not in "fiu":
        raise UnusableVectors("its file `vectors` does not hold numbers")
    return table


def murmur_hashes(strings: Sequence[str]) -> np.ndarray:
    """Return spaCy's key for each string, which is its MurmurHash64A with seed 1."""
    encoded = [string.encode(errors="replace") for string in strings]
    lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
    data = b"".join(encoded) + bytes(8)
    eight_bytes_at = np.ndarray((len(data) - 7,), "<u8", data, strides=(1,))
    starts = np.cumsum(lengths) - lengths
    factor, shift = np.uint64(0xC6A4A7935BD1E995), np.uint64(47)

    hashes = np.uint64(1) ^ (lengths.astype(np.uint64) * factor)
    active = np.arange(len(encoded))
    for offset in range(0, lengths.max(initial=0) - 7, 8):
        active = active[lengths[active] >= offset + 8]
        block = eight_bytes_at[starts[active] + offset] * factor
        hashes[active] = (hashes[active] ^ ((block ^ (block >> shift)) * factor)) * factor
    spare = lengths % 8
    mask = (np.uint64(1) << (8 * spare).astype(np.uint64)) - np.uint64(1)
    tail = eight_bytes_at[starts + lengths - spare] & mask
    hashes = np.where(spare > 0, (hashes ^ tail) * factor, hashes)
    hashes = (hashes ^ (hashes >> shift)) * factor
    return hashes ^ (hashes >> shift)
