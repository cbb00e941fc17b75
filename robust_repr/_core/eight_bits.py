"""Quantises matrices to int8, with one scale for each row."""

import numpy as np


def to_8_bits(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the matrix quantised to int8, and the scale of each row.

    A scale has 11 significant bits, so its products are exact in float32. Quantising the result of
    `from_8_bits` again therefore changes nothing.
    """
    fractions, exponents = np.frexp(np.abs(matrix).max(axis=1).astype(np.float32) / 127)
    scales = np.ldexp(np.rint(fractions * 2048) / 2048, exponents).astype(np.float32)
    return np.rint(matrix / np.where(scales > 0, scales, 1)[:, None]).astype(np.int8), scales


def from_8_bits(whole: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Return the float matrix that int8 values and their row scales stand for."""
    return whole * scales[:, None]


def rounded_to_8_bits(matrix: np.ndarray) -> np.ndarray:
    """Return the matrix after quantising it to int8 and back.

    An entry moves by at most 0.4% of the largest magnitude in its row.
    """
    return from_8_bits(*to_8_bits(matrix))
