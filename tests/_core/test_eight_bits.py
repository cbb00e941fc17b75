import numpy as np

from robust_repr._core.eight_bits import rounded_to_8_bits


def test_rounding_moves_an_entry_little_and_only_once():
    chance = np.random.default_rng(0)
    matrix = (chance.normal(size=(200, 30)) * 10 ** chance.uniform(-4, 4, (200, 1))).astype("f")
    matrix[0] = 0
    rounded = rounded_to_8_bits(matrix)
    assert (np.abs(rounded - matrix) <= 0.004 * np.abs(matrix).max(axis=1, keepdims=True)).all()
    np.testing.assert_array_equal(rounded_to_8_bits(rounded), rounded)
