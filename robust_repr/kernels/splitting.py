"""Cuts texts at their spaces and looks the chunks up, without making a Python string of each."""

from collections.abc import Callable

import numpy as np
from numba import uint64

from robust_repr.kernels.compiling import compiled

_SLOT_BITS = 18
_PROBES = 8  # A chunk that finds no room in so many slots is not kept.
_LONGEST = 23  # Bytes. With its length, a chunk fills three 64-bit words of a slot.
_END = 255  # Ends each text. UTF-8 never uses this byte.
_IS_GAP = np.array([byte == _END or (byte < 128 and chr(byte).isspace()) for byte in range(256)])


class ChunkCache:
    """A hash table from short chunks to their numbers, which must be positive."""

    def __init__(self) -> None:
        self._slots = np.zeros((1 << _SLOT_BITS, 4), np.uint64)

    def number(
        self, texts: list[str], ask: Callable[[list[str]], np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The number of each chunk that `str.split` gives, and the offsets that part the texts.

        Args:
            texts: The texts.
            ask: Gives the numbers of the chunks that are not in the table.
        """
        encoded = [
            (text if text.isascii() else " ".join(text.split())).encode("utf-8", "surrogatepass")
            for text in texts
        ]
        joined = bytes([_END]).join([*encoded, b""])
        data = np.frombuffer(joined, np.uint8)
        numbers, offsets, missed = _look_up(self._slots, data, len(texts))
        if len(missed):
            chunks = _spaced(data, missed).tobytes().decode("utf-8", "surrogatepass").split()
            numbers[missed[:, 0]] = ask(chunks)
            _enter(self._slots, data, missed, numbers)
        return numbers, offsets


@compiled
def _look_up(slots: np.ndarray, data: np.ndarray, texts: int) -> tuple[np.ndarray, ...]:
    """The numbers and offsets; and the place, first byte and end of each chunk that has none."""
    numbers, offsets = np.empty(len(data) // 2, np.int64), np.zeros(texts + 1, np.int64)
    missed = np.empty((len(numbers), 3), np.int64)
    count = misses = text = start = 0
    for end in range(len(data)):
        byte = data[uint64(end)]
        if not _IS_GAP[byte]:
            continue
        if end > start:
            slot = _slot(slots, _key(data, start, end)) if end - start <= _LONGEST else -1
            numbers[count] = slots[slot, 3] if slot >= 0 else 0
            if not numbers[count]:
                missed[misses, 0], missed[misses, 1], missed[misses, 2] = count, start, end
                misses += 1
            count += 1
        start = end + 1
        if byte == _END:
            text += 1
            offsets[text] = count
    return numbers[:count], offsets, missed[:misses]


@compiled
def _spaced(data: np.ndarray, missed: np.ndarray) -> np.ndarray:
    """The missed chunks, with a space after each."""
    result, size = np.empty(len(data), np.uint8), 0
    for i in range(len(missed)):
        for place in range(missed[i, 1], missed[i, 2]):
            result[size] = data[place]
            size += 1
        result[size] = 32
        size += 1
    return result[:size]


@compiled
def _enter(slots: np.ndarray, data: np.ndarray, missed: np.ndarray, numbers: np.ndarray) -> None:
    for i in range(len(missed)):
        place, start, end = missed[i, 0], missed[i, 1], missed[i, 2]
        if end - start <= _LONGEST:
            key = _key(data, start, end)
            slot = _slot(slots, key)
            if slot >= 0:
                slots[slot, 0], slots[slot, 1], slots[slot, 2] = key
                slots[slot, 3] = numbers[place]


@compiled
def _key(data: np.ndarray, start: int, end: int) -> tuple[int, int, int]:
    """A chunk's length and then its bytes, as one number of 192 bits."""
    low, middle, high = uint64(end - start), uint64(0), uint64(0)
    for place in range(uint64(start), uint64(end)):
        high = high << uint64(8) | middle >> uint64(56)
        middle = middle << uint64(8) | low >> uint64(56)
        low = low << uint64(8) | uint64(data[place])
    return low, middle, high


@compiled
def _slot(slots: np.ndarray, key: tuple[int, int, int]) -> int:
    """The slot that holds a key, or else a free one for it, or else −1."""
    low, middle, high = key
    odd = uint64(0x9E3779B97F4A7C15)
    first = np.int64(((high * odd + middle) * odd + low) * odd >> uint64(64 - _SLOT_BITS))
    for probe in range(_PROBES):
        slot = int(first + probe) & (len(slots) - 1)
        if slots[slot, 0] == low and slots[slot, 1] == middle and slots[slot, 2] == high:
            return slot
        if not slots[slot, 3]:
            return slot
    return -1
