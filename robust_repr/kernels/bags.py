"""The inner loop of a bag of words."""

import numpy as np

from robust_repr.kernels.compiling import compiled
from robust_repr.text.codes import CONTINUES, ROWS, STEPS


@compiled
def word_evidence(scores: np.ndarray, codes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For each text, the sum of its words' rows of `scores` over the root of its length."""
    result = np.zeros((len(offsets) - 1, scores.shape[1]), scores.dtype)
    for text in range(len(result)):
        words = 0
        for code in codes[offsets[text] : offsets[text + 1]]:
            words += code < CONTINUES
            if code % ROWS < len(scores):
                weight = 1 - code // ROWS % STEPS / STEPS
                for column in range(scores.shape[1]):
                    result[text, column] += weight * scores[code % ROWS, column]
        result[text] /= np.sqrt(max(words, 1))
    return result
