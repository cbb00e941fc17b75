"""Naive Bayes on single words. It errs differently from the CNN, so their sum beats either."""

import numpy as np

from robust_repr.data.tokens import RESERVED
from robust_repr.fitting.batches import Encoded

MOST_SCORES = 500_000  # With many classes only the commonest words count, to keep the file small.


def word_scores(data: Encoded, words: int, num_classes: int) -> np.ndarray:
    """ln P(word | class) with add-one smoothing, minus its mean over the classes.

    A word counts once in a text. Ids are in order of frequency, and `words` of them were seen.
    """
    words = max(min(words, MOST_SCORES // num_classes), len(RESERVED))
    texts = np.repeat(np.arange(len(data)), np.diff(data.offsets))
    kept = (data.ids >= len(RESERVED)) & (data.ids < words)
    texts, ids = np.divmod(np.unique(texts[kept] * words + data.ids[kept]), words)
    counts = np.ones((words, num_classes))
    np.add.at(
        counts, (ids, data.targets[texts]), 1 if data.weights is None else data.weights[texts]
    )
    scores = np.log(counts / counts.sum(axis=0))
    scores -= scores.mean(axis=1, keepdims=True)
    scores[: len(RESERVED)] = 0
    return scores.astype(np.float32)
