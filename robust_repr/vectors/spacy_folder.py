"""The vectors in a spaCy model's folder, read without spaCy."""

import itertools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgpack
import numpy as np

from robust_repr.vectors.sources import UnusableVectors, WordTable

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
    """`key2row` lists the words commonest first. The rows of `vectors` are in no useful order."""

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
        self._matrix = np.lib.format.open_memmap(self._vocab / "vectors", "r")
        if self._matrix.ndim != 2 or not self._matrix.size:
            raise UnusableVectors("this spaCy model has no word vectors; take an _md or _lg one")

    def entries(self) -> Iterator[tuple[str, Any]]:
        rows = msgpack.unpackb((self._vocab / "key2row").read_bytes(), strict_map_key=False)
        strings = json.loads((self._vocab / "strings.json").read_bytes())
        if not isinstance(rows, dict) or not isinstance(strings, list) or not rows:
            raise UnusableVectors("this spaCy model has no table from words to vectors")
        if max(rows.values()) >= len(self._matrix):
            raise UnusableVectors("its key2row points past the end of its vectors")
        hashes = np.append(murmur_hashes(strings), np.array(list(_SYMBOLS), np.uint64))
        strings += _SYMBOLS.values()
        keys = np.fromiter(rows, np.uint64, len(rows))
        order = np.argsort(hashes)
        matches = order[np.searchsorted(hashes[order], keys).clip(max=len(order) - 1)]
        entries = zip(map(strings.__getitem__, matches.tolist()), rows.values(), strict=True)
        return itertools.compress(entries, (hashes[matches] == keys).tolist())

    def decode(self, handles: Sequence[Any]) -> np.ndarray:
        return np.asarray(self._matrix[list(handles)], np.float32)


def murmur_hashes(strings: Sequence[str]) -> np.ndarray:
    """MurmurHash64A with seed 1, which spaCy keys words by, for all the strings at once."""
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
