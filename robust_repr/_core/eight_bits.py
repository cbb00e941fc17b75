"""Matrices as 8-bit whole numbers, with a scale for each row."""

import numpy as np


def to_8_bits(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The whole numbers and the scales.

    A scale has 11 significant bits, so its products are exact in float32, and a matrix from
    `from_8_bits` goes through again unchanged.
    """
    fractions, exponents = np.frexp(np.abs(matrix).max(axis=1).astype(np.float32) / 127)
    scales = np.ldexp(np.rint(fractions * 2048) / 2048, exponents).astype(np.float32)
    return np.rint(matrix / np.where(scales > 0, scales, 1)[:, None]).astype(np.int8), scales


def from_8_bits(whole: np.ndarray, scales: np.ndarray) -> np.ndarray:
    return whole * scales[:, None]


def rounded_to_8_bits(matrix: np.ndarray) -> np.ndarray:
    """The nearest matrix that 8 bits hold. An entry moves by 0.4% of its row's top at most."""
    return from_8_bits(*to_8_bits(matrix))
