"""Finds the words that led to a prediction, by deleting each one and predicting again.

That asks nothing of the network but its scores, so it holds for every architecture and tokenizer.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..data.tokens import Word
from ..errors import InputError
from .legibility import words_of
from .predictor import Predictor
from .selection import joined

PASSAGE = 200  # A text of more words is explained in passages, so that time stays linear.


class WeightedWord(NamedTuple):
    """The word `text[start:end]`. Deleting it lowers the label's log-odds by `weight`.

    A word is `skipped` if sentence selection left it out. Its weight is then 0.
    """

    word: str
    read_as: str
    start: int
    end: int
    weight: float
    skipped: bool


@dataclass(frozen=True)
class Explanation:
    """The words of one text, each weighted by how much it raises the odds of `label`."""

    label: Any
    probability: float
    words: list[WeightedWord]
    rule: str | None  # The phrase of the label rule that gave the label, if one did.


def explain(predictor: Predictor, text: str, label: Any = None, row: int = 1) -> Explanation:
    """Weigh each word of a text by how far deleting it lowers the log-odds of a label.

    Args:
        predictor: The model.
        text: Any text.
        label: The label to explain. By default, it is a label rule's, or else the likeliest.
        row: What a warning calls the text.

    Returns:
        The label, its probability and the words.
    """
    if label is not None and label not in predictor.labels:
        raise InputError(f"{label!r} is not one of the model's labels, so it cannot be explained.")
    spans = predictor.selector.select(predictor, [text]).get(0) if predictor.selector else None
    spans, predictor = spans or [(0, len(text))], predictor.reading_whole()
    kept = joined(text, spans)
    [probabilities] = predictor.predict_proba([kept], [row])
    rules = predictor.matching_rules([kept]).get(0, [])
    rule = next(
        (r for r in rules if r.label in predictor.labels and label in (None, r.label)), None
    )
    label = label if rule is None else rule.label
    column = int(probabilities.argmax()) if label is None else predictor.labels.index(label)

    is_kept = np.zeros(len(text) + 1, bool)
    for start, end in spans:
        is_kept[start:end] = True
    blanked = "".join(np.where(is_kept[:-1], np.array(list(text), object), " "))  # Offsets stay.
    words = words_of(predictor.tokenizer, text)
    read, weights = [word for word in words if is_kept[word.start]], []
    passages = -(-len(read) // PASSAGE)
    for number in range(passages):
        passage = read[number * len(read) // passages : (number + 1) * len(read) // passages]
        weights += _pushes(predictor, blanked, passage, column).tolist()
    weight_of = dict(zip(read, weights, strict=True))
    weighted = [
        WeightedWord(
            w.written, w.reading, w.start, w.end, weight_of.get(w, 0.0), w not in weight_of
        )
        for w in words
    ]
    probability = float(probabilities[column])
    return Explanation(predictor.labels[column], probability, weighted, rule and rule.text)


def _pushes(predictor: Predictor, text: str, passage: list[Word], column: int) -> np.ndarray:
    first, last = passage[0].start, passage[-1].end
    without = [f"{text[first : word.start]} {text[word.end : last]}" for word in passage]
    logits = predictor.logits([text[first:last], *without], warn=False)
    log_odds = predictor.task.log_odds(logits)[:, column]
    return log_odds[0] - log_odds[1:]


def words_to_read(predictor: Predictor, texts: list[str], explained: bool = False) -> int:
    """Estimate how many words the network reads to label these texts, or also to explain them."""
    if explained:
        counts = np.diff(predictor.tokenizer.encode(texts)[1])
        return int(counts @ np.minimum(counts, PASSAGE))
    return sum(
        min(len(text.encode("utf-8", "replace")) // 4 + 2, predictor.tokenizer.max_tokens)
        for text in texts
    )
