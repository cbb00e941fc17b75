"""Which words led to a prediction, found by deleting each from the text and predicting again.

That asks nothing of the network but its scores, so it holds for every architecture and tokenizer.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..data.tokens import Word
from ..errors import InputError
from .legibility import words_of
from .predictor import Predictor

PASSAGE = 200  # A text of more words is explained in passages, so that time stays linear.


class WeightedWord(NamedTuple):
    """`word` is `text[start:end]`. Without it, the label's log-odds are lower by `weight`."""

    word: str
    read_as: str
    start: int
    end: int
    weight: float


@dataclass(frozen=True)
class Explanation:
    """The words of one text, weighted by their push toward `label`."""

    label: Any
    probability: float
    words: list[WeightedWord]


def explain(predictor: Predictor, text: str, label: Any = None, row: int = 1) -> Explanation:
    """Weigh each word of a text.

    Args:
        predictor: The model.
        text: Any text.
        label: The label to explain. By default, the likeliest.
        row: What a warning calls the text.

    Returns:
        The label, its probability and the words.
    """
    if label is not None and label not in predictor.labels:
        raise InputError(f"{label!r} is not one of the model's labels, so it cannot be explained.")
    [probabilities] = predictor.predict_proba([text], [row])
    column = int(probabilities.argmax()) if label is None else predictor.labels.index(label)
    words = words_of(predictor.tokenizer, text)
    weights: list[float] = []
    passages = -(-len(words) // PASSAGE)
    for number in range(passages):
        passage = words[number * len(words) // passages : (number + 1) * len(words) // passages]
        weights += _pushes(predictor, text, passage, column).tolist()
    weighted = [
        WeightedWord(word.written, word.reading, word.start, word.end, weight)
        for word, weight in zip(words, weights, strict=True)
    ]
    return Explanation(predictor.labels[column], float(probabilities[column]), weighted)


def _pushes(predictor: Predictor, text: str, passage: list[Word], column: int) -> np.ndarray:
    first, last = passage[0].start, passage[-1].end
    without = [f"{text[first : word.start]} {text[word.end : last]}" for word in passage]
    logits = predictor.logits([text[first:last], *without], warn=False)
    log_odds = predictor.task.log_odds(logits)[:, column]
    return log_odds[0] - log_odds[1:]


def words_to_read(predictor: Predictor, texts: list[str], explained: bool = False) -> int:
    """About how many words the network will read, to label these texts or to explain them too."""
    if explained:
        counts = np.diff(predictor.tokenizer.encode(texts)[1])
        return int(counts @ np.minimum(counts, PASSAGE))
    return sum(
        min(len(text.encode("utf-8", "replace")) // 4 + 2, predictor.tokenizer.max_tokens)
        for text in texts
    )
