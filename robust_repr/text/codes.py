"""How a word that is a weighted mixture of table rows travels as int32 ids.

A word is one code, or several in a row. Its vector is the sum of their weights times their rows.

    bits 0 to 19    the row of the table
    bits 20 to 29   by how many 1024ths the weight is below 1
    bit 30          set if the code belongs to the same word as the one before it

So a plain row number is also the code of a word that is exactly that row.
"""

from collections.abc import Iterable

import numpy as np

ROWS = 1 << 20  # The most rows that a table can have.
STEPS = 1 << 10  # A weight is a multiple of 1 / STEPS.
CONTINUES = ROWS * STEPS


def mixture(parts: Iterable[tuple[int, float]]) -> list[int]:
    """The codes of one word, from its (row, weight) pairs. Weights lie above 0 and up to 1.

    >>> mixture([(7, 1.0)])
    [7]
    >>> weights_of(np.array(mixture([(7, 0.75), (9, 0.25)]))).tolist()
    [0.75, 0.25]
    """
    codes: list[int] = []
    for row, weight in parts:
        shortfall = STEPS - max(1, round(weight * STEPS))
        codes.append(row + shortfall * ROWS + (CONTINUES if codes else 0))
    return codes


def rows_of(codes: np.ndarray) -> np.ndarray:
    """The table row of each code."""
    return codes & (ROWS - 1)


def weights_of(codes: np.ndarray) -> np.ndarray:
    """The weight of each code, as float32."""
    shortfall = codes // ROWS % STEPS
    return (1 - shortfall / STEPS).astype(np.float32)


def starts_word(codes: np.ndarray) -> np.ndarray:
    """Whether each code is the first of its word."""
    return codes < CONTINUES
