"""The part of a vocabulary that training meets.

Most rows never occur in the training text. Leaving them out of the model while it trains changes
no result, and saves their copies and their optimiser state.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from scipy import sparse

from robust_repr.data.tokens import RESERVED
from robust_repr.fitting.batches import Encoded
from robust_repr.inference.mixtures import word_offsets
from robust_repr.models.weights import named_variables
from robust_repr.text.codes import ROWS, rows_of, starts_word, weights_of


class CompactTable:
    """The rows that `parts` use, and then a temporary row for each of their mixed words.

    Attributes:
        parts: The same examples, with one id of this table for each word.
        start: The vectors that training starts from.
        used: Which rows of the full table are here.
    """

    def __init__(self, table: np.ndarray, parts: Sequence[Encoded]) -> None:
        self.used = np.zeros(len(table), bool)
        self.used[: len(RESERVED)] = True
        for part in parts:
            self.used[rows_of(part.ids)] = True
        self._ids = np.cumsum(self.used, dtype=np.int32) - 1
        self._size = int(self.used.sum())
        self._mixtures: dict[bytes, int] = {}
        self.parts = [self._renumbered(part) for part in parts]

        codes = np.frombuffer(b"".join(self._mixtures), np.int32)
        bounds = np.append(np.flatnonzero(starts_word(codes)), len(codes))
        self._shares = sparse.csr_array(
            (weights_of(codes), self._ids[rows_of(codes)], bounds),
            shape=(len(self._mixtures), self._size),
        )
        self.start = self.remixed(table[self.used])

    def remixed(self, table: np.ndarray) -> np.ndarray:
        """`table`, with each temporary row worked out afresh from the rows that it mixes."""
        rows = self.own_rows(table)
        return np.concatenate([rows, self._shares @ rows]) if self._mixtures else rows

    def own_rows(self, table: np.ndarray) -> np.ndarray:
        return table[: self._size]

    def callbacks(self) -> list[keras.callbacks.Callback]:
        return [_Remix(self)] if self._mixtures else []

    def _renumbered(self, part: Encoded) -> Encoded:
        codes = part.ids
        bounds = np.append(np.flatnonzero(starts_word(codes)), len(codes))
        first_codes = codes[bounds[:-1]]
        ids = self._ids[rows_of(first_codes)]
        for word in np.flatnonzero((np.diff(bounds) > 1) | (first_codes >= ROWS)).tolist():
            mixture = codes[bounds[word] : bounds[word + 1]].tobytes()
            ids[word] = self._size + self._mixtures.setdefault(mixture, len(self._mixtures))
        return dataclasses.replace(part, ids=ids, offsets=word_offsets(codes, part.offsets))


class _Remix(keras.callbacks.Callback):
    """After each epoch, a mixed word is again what it will be in the finished model."""

    def __init__(self, compact: CompactTable) -> None:
        super().__init__()
        self._compact = compact

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        table = named_variables(self.model.model)["table"]
        table.assign(self._compact.remixed(table.numpy()))
