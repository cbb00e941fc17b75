"""The inner loop of a bag of words."""

import numpy as np

from robust_repr.kernels.compiling import compiled


@compiled
def word_evidence(scores: np.ndarray, ids: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """For each text, the sum of its words' rows of `scores` over the root of its length."""
    result = np.zeros((len(offsets) - 1, scores.shape[1]), scores.dtype)
    for text in range(len(result)):
        scale = 1 / np.sqrt(max(offsets[text + 1] - offsets[text], 1))
        for word in ids[offsets[text] : offsets[text + 1]]:
            if word < len(scores):
                for column in range(scores.shape[1]):
                    result[text, column] += scale * scores[word, column]
    return result
